"""The flags that specify the text, the extras and the features of a `sauqe quest` command."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from comet_sauqe.cli.arguments import (
    add_encoding_argument,
    add_source_argument,
    add_translation_argument,
)
from comet_sauqe.errors import SauqeError
from comet_sauqe.io.lines import (
    check_aligned,
    read_aligned,
    read_document_ids,
    read_lines,
    strip_trailing_blank_lines,
)
from comet_sauqe.text.alignments import parse_links
from comet_sauqe.text.numbers import parse_number

if TYPE_CHECKING:
    from comet_sauqe.quest.features.sets import FeatureExtractor
    from comet_sauqe.quest.resources.bundle import Resources
    from comet_sauqe.quest.texts import Texts

_FILE_FLAG_HELP = {
    "documents": "the document that each segment belongs to",
    "alignments": "links such as 0-0 1-2, instead of the aligner's; needs --tokenized",
    "word_probabilities": "the decoder's probability, or its log, for each word or subword",
    "columns": "a table of any numbers of your own, with a row for each segment",
    "word_tags": "for the sentence level: a tag, OK or not, for each word",
    "sentence_scores": "for the document level: a number for each segment",
}
_DEFAULT_SETS = {
    "word": ["word40", "word-general"],
    "sentence": ["baseline17"],
    "document": ["baseline17", "document9"],
}


def add_text_arguments(parser: ArgumentParser) -> None:
    """Add the flags that `read_texts` reads."""
    add_source_argument(parser, required=False)
    add_translation_argument(parser, required=False)
    add_tokenized_argument(parser)
    for name, description in _FILE_FLAG_HELP.items():
        parser.add_argument(
            f"--{name.replace('_', '-')}", type=Path, metavar="FILE", help=description
        )
    parser.add_argument(
        "--pseudo-references",
        type=Path,
        nargs="+",
        default=[],
        metavar="FILE",
        help="other systems' translations",
    )
    add_encoding_argument(parser)


def add_tokenized_argument(parser: ArgumentParser) -> None:
    """Add --tokenized."""
    parser.add_argument(
        "--tokenized", action="store_true", help="use the text's own space-separated tokens"
    )


def add_feature_arguments(parser: ArgumentParser) -> None:
    """Add the flags that `build_extractor` reads."""
    parser.add_argument("--resources", type=Path, help="the output of `sauqe quest resources`")
    parser.add_argument(
        "--set",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="single features, or baseline17, blackbox79, syntax, glass-box, word40, word-general, "
        "document9",
    )
    parser.add_argument(
        "--level", choices=_DEFAULT_SETS, help="default: that of the sets, or else sentence"
    )
    parser.add_argument(
        "--skip-missing", action="store_true", help="skip features that lack a resource"
    )


def read_texts(args: Namespace, pairs: Sequence[tuple[str, str]] | None = None) -> "Texts":
    """Read the segments and their extras. If given, `pairs` replaces -s and -t.

    Raises:
        SauqeError: If a file is malformed, or the files differ in length.
    """
    from comet_sauqe.quest import texts

    if pairs is None and args.source and args.translation:
        sides = read_aligned(args.source, args.translation, encoding=args.encoding)
        pairs = list(zip(*sides, strict=True))
    elif args.source or args.translation or (pairs is None and not args.columns):
        raise SauqeError("give the text once, with both -s and -t")
    inputs: dict[str, tuple[object, Sequence[Any]]] = {}  # each extra, with its origin
    columns = texts.read_columns(args.columns, args.encoding) if args.columns else {}
    row_count = len(pairs or next(iter(columns.values()), ()))

    def read_located_lines(path: Path) -> list[tuple[str, str]]:
        lines = strip_trailing_blank_lines(read_lines(path, args.encoding), row_count)
        return [(line, f"{path}, line {number}") for number, line in enumerate(lines, 1)]

    if pairs is not None:
        inputs[texts.TEXT] = args.translation or "the data", pairs
    if path := args.documents:
        inputs[texts.DOCUMENTS] = path, read_document_ids(path, args.encoding)
    if path := args.word_probabilities:
        inputs[texts.WORD_PROBABILITIES] = (
            path,
            texts.read_word_probabilities(path, args.encoding, row_count),
        )
    if path := args.word_tags:
        tags = texts.read_tags(path, args.encoding, row_count)
        if pairs and [2 * len(mt.split()) + 1 for _, mt in pairs] == list(map(len, tags)):
            tags = [row[1::2] for row in tags]  # WMT's format interleaves gap tags
        inputs[texts.WORD_TAGS] = path, list(map(texts.count_bad_tags, tags))
    if path := args.sentence_scores:
        inputs[texts.SENTENCE_SCORES] = (
            path,
            [parse_number(*line) for line in read_located_lines(path)],
        )
    inputs |= {name: (args.columns, column) for name, column in columns.items()}
    if paths := args.pseudo_references:
        references = read_aligned(*paths, encoding=args.encoding)
        inputs[texts.PSEUDO_REFERENCES] = paths[0], list(zip(*references, strict=True))
    if path := args.alignments:
        if not (args.tokenized and pairs is not None):
            raise SauqeError("--alignments index the text's own tokens, so --tokenized is required")
        check_aligned([inputs[texts.TEXT], (path, lines := read_located_lines(path))])
        inputs[texts.ALIGNMENTS] = (
            path,
            [
                parse_links(line, len(src.split()), len(mt.split()), location)
                for (line, location), (src, mt) in zip(lines, pairs, strict=True)
            ],
        )
    check_aligned(inputs.values())
    return texts.Texts({name: values for name, (_, values) in inputs.items()}, args.tokenized)


def build_extractor(args: Namespace, texts: "Texts", lower: bool = False) -> "FeatureExtractor":
    """Return the extractor that the flags select, or raise `SauqeError` if it lacks an input.

    `lower` means that a lower-level model will supply word tags or sentence scores.
    """
    from comet_sauqe.quest.features.sets import FeatureExtractor, get_features, get_sets_for_extras
    from comet_sauqe.quest.resources.bundle import Resources
    from comet_sauqe.quest.texts import LOWER_MODEL_EXTRAS, TEXT

    levels = {feature.level for feature in get_features(args.set or ())}
    level = args.level or next(
        (name for name in ("word", "document") if name in levels), "sentence"
    )
    if lower and (level == "word" or LOWER_MODEL_EXTRAS[level] in texts.extras):
        raise SauqeError(
            "--lower cannot be combined with --level word, --word-tags or --sentence-scores"
        )
    supplied = [*texts.extras, *([LOWER_MODEL_EXTRAS[level]] if lower else [])]
    names = args.set or (_DEFAULT_SETS[level] if TEXT in texts.extras else [])
    resources = Resources.load(args.resources) if args.resources else None
    extractor = FeatureExtractor(
        level, get_features([*names, *get_sets_for_extras(supplied)]), resources
    )
    if args.skip_missing:
        extractor = extractor.drop_unavailable_features(supplied)
    extractor.check_requirements(supplied)
    check_languages(texts, resources)
    return extractor


def check_languages(texts: "Texts", resources: "Resources | None") -> None:
    """Run `Resources.check_languages` on a sample of `texts`."""
    from comet_sauqe.quest.texts import TEXT

    if resources and TEXT in texts.extras:
        resources.check_languages(texts.pairs[:: len(texts) // 500 + 1])
