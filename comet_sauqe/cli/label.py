"""Compute HTER, and OK/BAD tags, from translations and their post-edits.

HTER goes to standard output, one a line. Each kind of tag goes to the file that its option names.

Example: sauqe label -t dev.target -p dev.pe --lang zh --tags tags.txt > dev.hter
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from comet_sauqe.cli.arguments import (
    add_encoding_argument,
    add_source_argument,
    add_translation_argument,
)
from comet_sauqe.errors import SauqeError
from comet_sauqe.io.atomic import check_outputs, write_lines
from comet_sauqe.io.lines import read_aligned
from comet_sauqe.text.languages import is_chinese, parse_language_code
from comet_sauqe.text.segmentation import is_mostly_chinese, strip_eos_token
from comet_sauqe.text.tags import format_tag_line, interleave_tags
from comet_sauqe.text.tokenization import tokenize_pair

_OUTPUT_HELP = {
    "word_tags": "a tag for each token of the translation",
    "gap_tags": "a tag for each gap, the two ends included",
    "tags": "both, alternating from a gap, as WMT and MLQE-PE have them",
    "source_tags": "a tag for each source token; needs -s and --alignments",
    "tokens": "the translation's tokens, which the tags refer to",
}


def add_arguments(parser: ArgumentParser) -> None:
    """Add the flags of `sauqe label` to `parser`."""
    add_translation_argument(parser)
    parser.add_argument("-p", "--post-edit", type=Path, required=True, help="one segment a line")
    parser.add_argument(
        "--lang", help="the language of the translations, such as en or zh, to validate the input"
    )
    parser.add_argument(
        "--unit", choices=["char", "word"], help="what to count in Chinese (default: char)"
    )
    parser.add_argument(
        "--tokenized", action="store_true", help="count the text's own space-separated tokens"
    )
    for name, help_text in _OUTPUT_HELP.items():
        flag = f"--{name.replace('_', '-')}"
        parser.add_argument(flag, type=Path, metavar="FILE", help=help_text)
    add_source_argument(parser, required=False, help="the source, as space-separated tokens")
    parser.add_argument("--alignments", type=Path, help="links such as 0-0 1-2, from the source")
    parser.add_argument(
        "--aligned-to",
        choices=["pe", "mt"],
        help="whether the links lead to the post-edit, as in WMT's definition, or to the MT",
    )
    add_encoding_argument(parser)


def run(args: Namespace) -> None:
    """Run `sauqe label` with the parsed `args`."""
    from comet_sauqe.process_pool import map_in_processes
    from comet_sauqe.progress import track_progress
    from comet_sauqe.text.edits import check_alignable, compute_hter

    if args.source_tags and not (args.source and args.alignments and args.aligned_to):
        raise SauqeError("--source-tags needs -s, --alignments and --aligned-to")
    inputs = [args.translation, args.post_edit]
    inputs += [args.source, args.alignments] if args.source_tags else []
    outputs = {name: path for name in _OUTPUT_HELP if (path := getattr(args, name))}
    check_outputs(outputs.values(), inputs)
    translations, post_edits, *source_columns = read_aligned(*inputs, encoding=args.encoding)

    _check_language(args, post_edits)
    pairs = [_tokenize_line(args, *texts) for texts in zip(translations, post_edits, strict=True)]
    for number, (mt, pe) in enumerate(pairs, 1):
        check_alignable(mt, f"{args.translation}, line {number}")
        check_alignable(pe, f"{args.post_edit}, line {number}")
    files = _build_tag_files(args, pairs, source_columns) if outputs else {}
    rates = list(
        track_progress(map_in_processes(lambda pair: compute_hter(*pair), pairs), len(pairs))
    )
    for name, path in outputs.items():
        write_lines(path, files[name])
    for rate in rates:
        print(f"{rate:.6f}")


def _check_language(args: Namespace, post_edits: Sequence[str]) -> None:
    if not args.lang or is_chinese(args.lang):
        return
    is_japanese = parse_language_code(args.lang) in ("ja", "jpn")
    if args.unit == "char" and not is_japanese:
        raise SauqeError(f"--unit char applies to Chinese, but --lang is {args.lang}")
    if not is_japanese and not args.tokenized and is_mostly_chinese(post_edits):
        raise SauqeError(f"{args.post_edit} is in Chinese, but --lang is {args.lang}")


def _tokenize_line(args: Namespace, mt: str, pe: str) -> tuple[list[str], list[str]]:
    if args.tokenized and args.unit != "char":
        return strip_eos_token(mt).split(), strip_eos_token(pe).split()
    return tokenize_pair(mt, pe, args.unit or "char")


def _build_tag_files(
    args: Namespace, pairs: Sequence[tuple[list[str], list[str]]], source_columns: list[list[str]]
) -> dict[str, list[str]]:
    from comet_sauqe.text.alignments import parse_links
    from comet_sauqe.text.edits import compute_edit_tags, compute_source_tags

    tags = [compute_edit_tags(*pair) for pair in pairs]
    files = {
        "tokens": [" ".join(translation) for translation, _ in pairs],
        "word_tags": [format_tag_line(row.words) for row in tags],
        "gap_tags": [format_tag_line(row.gaps) for row in tags],
        "tags": [format_tag_line(interleave_tags(row.gaps, row.words)) for row in tags],
        "source_tags": [],
    }
    for number, (source, line) in enumerate(zip(*source_columns, strict=True), 1):
        row, source_length = tags[number - 1], len(strip_eos_token(source).split())
        bad = row.post_edit if args.aligned_to == "pe" else row.words
        links = parse_links(line, source_length, len(bad), f"{args.alignments}, line {number}")
        files["source_tags"].append(format_tag_line(compute_source_tags(source_length, links, bad)))
    return files
