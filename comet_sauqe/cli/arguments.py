"""Flags that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from comet_sauqe.data.parallel import find_corpora
from comet_sauqe.errors import SauqeError
from comet_sauqe.io.atomic import check_outputs
from comet_sauqe.io.formats.document import Document, ReadOptions
from comet_sauqe.io.formats.registry import FORMATS, open_aligned_document, open_document
from comet_sauqe.storage.names import DEFAULT_MODEL, PRECISIONS
from comet_sauqe.text.languages import parse_language_pair

if TYPE_CHECKING:
    from comet_sauqe.jobs.session import ScoringSession


def add_source_argument(
    parser: ArgumentParser, *, required: bool, help: str = "one segment a line"
) -> None:
    """Add -s/--source."""
    parser.add_argument("-s", "--source", type=Path, required=required, help=help)


def add_translation_argument(parser: ArgumentParser, required: bool = True) -> None:
    """Add -t/--translation, for one file."""
    parser.add_argument(
        "-t", "--translation", type=Path, required=required, help="the MT, one segment a line"
    )


def add_encoding_argument(parser: ArgumentParser) -> None:
    """Add --encoding."""
    parser.add_argument("--encoding", help="of the input, if not UTF-8: gb18030, utf-16, ...")


def add_systems_argument(parser: ArgumentParser, required: bool) -> None:
    """Add -t/--translation, for one file from each system."""
    parser.add_argument(
        "-t",
        "--translation",
        "--translations",
        type=Path,
        nargs="+",
        action="extend",
        required=required,
        help="a file for each system, one segment a line",
    )


def add_input_arguments(parser: ArgumentParser, systems: bool = False) -> None:
    """Add the flags that `open_inputs` reads. With `systems`, -t accepts several files."""
    parser.add_argument(
        "files",
        type=Path,
        nargs="*",
        metavar="FILE",
        help="a table or a localisation file, gzipped or not; - is standard input",
    )
    add_source_argument(
        parser,
        required=False,
        help="instead of FILE: the source, one segment a line, or a catalogue to join by key",
    )
    (add_systems_argument if systems else add_translation_argument)(parser, required=False)
    parser.add_argument("--input-format", choices=FORMATS, help="default: from the suffix of FILE")
    parser.add_argument(
        "--columns",
        nargs=2,
        metavar=("SOURCE", "TRANSLATION"),
        help="their names, or numbers with --no-header, or languages in TMX",
    )
    parser.add_argument(
        "--no-header", action="store_true", help="the table's first row is a segment"
    )
    add_encoding_argument(parser)


def build_read_options(args: Namespace) -> ReadOptions:
    """Return the options that the flags of `add_input_arguments` describe."""
    return ReadOptions(args.encoding, args.input_format, args.columns, not args.no_header)


def open_inputs(args: Namespace) -> list[Document]:
    """Open each FILE, or the pair that -s and -t name.

    Raises:
        SauqeError: If both or neither are given, or a file's format is unknown.
    """
    aligned = [path for path in (args.source, args.translation) if path]
    if len(aligned) != (0 if args.files else 2):
        raise SauqeError("give either a FILE, or both -s and -t")
    if aligned:
        return [open_aligned_document(aligned, build_read_options(args))]
    return [open_document(path, build_read_options(args)) for path in args.files]


def add_corpus_arguments(parser: ArgumentParser, output: str = "a new directory") -> None:
    """Add the flags that `find_corpus_files` reads, and -o with `output` as its help."""
    parser.add_argument(
        "corpora",
        type=Path,
        nargs="*",
        metavar="CORPUS",
        help="a directory to search, or a prefix, of files such as NAME.zh.gz and NAME_en.txt",
    )
    add_source_argument(parser, required=False, help="a source file of any name")
    parser.add_argument("-t", "--target", type=Path, help="its translation")
    parser.add_argument("--pair", required=True, help="source and target language, such as zh-en")
    parser.add_argument("-o", "--output", type=Path, required=True, help=output)
    parser.add_argument(
        "--exclude",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        metavar="QE_DATA",
        help="drop pairs with a source or post-edit of this QE data, or a line of this .txt",
    )
    add_encoding_argument(parser)


def find_corpus_files(args: Namespace) -> list[tuple[Path, Path]]:
    """Return the source and target file of each corpus that the flags name.

    Raises:
        SauqeError: If there is no CORPUS, and not both of -s and -t.
    """
    if bool(args.source) != bool(args.target) or not (args.corpora or args.source):
        raise SauqeError("give a CORPUS, or both -s and -t")
    corpora = [
        files
        for path in args.corpora
        for files in find_corpora(path, parse_language_pair(args.pair))
    ]
    return corpora + ([(args.source, args.target)] if args.source else [])


def add_model_arguments(parser: ArgumentParser) -> None:
    """Add the flags that `build_session` reads: the model's, and those of the rule checks."""
    parser.add_argument(
        "--model", default=DEFAULT_MODEL, help=f"a name or a directory ({DEFAULT_MODEL})"
    )
    parser.add_argument(
        "--precision",
        choices=PRECISIONS,
        default="auto",
        help="auto selects the fastest one that agrees with fp32, which is the reference",
    )
    add_gpus_argument(parser)
    add_check_arguments(parser)


def add_check_arguments(parser: ArgumentParser) -> None:
    """Add --target-language and --glossary."""
    parser.add_argument(
        "--target-language",
        metavar="CODE",
        help="the language of the translations, such as de or pt-BR (default: from the file)",
    )
    parser.add_argument(
        "--glossary", type=Path, metavar="FILE", help="required terms, as CSV, TSV or TBX"
    )


def build_session(
    args: Namespace, words: bool | None = False, needs_hter: bool = False
) -> "ScoringSession":
    """Return the session that the flags of `add_model_arguments` describe.

    Raises:
        SauqeError: If the language or the glossary is invalid, or -o names the glossary.
    """
    from comet_sauqe.checks.verdict import Checker
    from comet_sauqe.jobs.session import ScoringSession

    if args.glossary and (output := getattr(args, "output", None)):
        paths = map(Path, output if isinstance(output, list) else [output])
        check_outputs([path for path in paths if path.is_file()], [args.glossary])
    checker = Checker.load(args.target_language, args.glossary)
    model = args.model or DEFAULT_MODEL
    return ScoringSession(model, words, args.precision, args.gpus, needs_hter, checker)


def add_gpus_argument(parser: ArgumentParser) -> None:
    """Add --gpus."""
    parser.add_argument(
        "--gpus", type=int, default=1, help="the maximum number of GPUs; 0 uses the CPU"
    )


def add_name_arguments(parser: ArgumentParser) -> None:
    """Add --name and --replace, for a command that saves a model."""
    parser.add_argument("--name", required=True, help="the name to save the model under")
    parser.add_argument("--replace", action="store_true", help="overwrite a model of that name")


def parse_fraction(text: str) -> float:
    """Parse an argument that is greater than 0 and less than 1."""
    if not 0 < float(text) < 1:
        raise ArgumentTypeError("must be between 0 and 1")
    return float(text)


def parse_positive_int(text: str) -> int:
    """Parse an integer argument that is at least 1."""
    if int(text) < 1:
        raise ArgumentTypeError("must be 1 or more")
    return int(text)
