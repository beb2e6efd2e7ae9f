"""The flags that specify the labels of `sauqe quest train`."""

import unicodedata
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from comet_sauqe.data.labels import LabelScale
from comet_sauqe.errors import SauqeError
from comet_sauqe.io.lines import check_aligned, read_lines, strip_trailing_blank_lines
from comet_sauqe.text.numbers import parse_hter, parse_number
from comet_sauqe.text.tags import format_tag

if TYPE_CHECKING:
    from comet_sauqe.data.examples import Corpus
    from comet_sauqe.quest.features.sets import FeatureExtractor
    from comet_sauqe.quest.texts import Texts


def add_label_arguments(parser: ArgumentParser) -> None:
    """Add --data, --labels and --labels-are."""
    parser.add_argument(
        "--data", type=Path, help="QE data as comet-train takes it, instead of -s, -t and --labels"
    )
    parser.add_argument(
        "--labels", type=Path, help="one for each sentence or document, or a line of tags for words"
    )
    parser.add_argument(
        "--labels-are",
        choices=["hter", "higher-is-better", "lower-is-better", "classes"],
        help="needed unless they are word tags, or are named as HTER",
    )


def read_word_labels(
    args: Namespace, corpus: "Corpus | None", texts: "Texts", extractor: "FeatureExtractor"
) -> list[list[str]]:
    """Return each translation's tags, from --labels or else from the post-edits in `corpus`.

    Raises:
        SauqeError: If neither is available, or the tags do not match the tokens.
    """
    from comet_sauqe.quest.features.batch import FeatureBatch
    from comet_sauqe.quest.texts import read_tags
    from comet_sauqe.text.edits import check_alignable, compute_edit_tags

    batch = FeatureBatch(texts, extractor.resources, ())
    tokens = batch.target.tokens
    if args.labels:
        tags = read_tags(args.labels, args.encoding, len(tokens), list(map(len, tokens)))
        check_aligned([(args.translation or args.data, texts), (args.labels, tags)])
        return tags
    if not corpus or any(row.pe is None for row in corpus.rows):
        raise SauqeError("the word level needs --labels, or --data with a post-edit in every row")
    tags = []
    for number, (row, words) in enumerate(zip(corpus.rows, tokens, strict=True), 1):
        edited = batch.tokenize_text("target", row.pe or "")
        check_alignable(max(words, edited, key=len), f"{corpus.name}, row {number}")
        tags.append(list(map(format_tag, compute_edit_tags(words, edited).words)))
    return tags


def read_row_labels(
    args: Namespace, corpus: "Corpus | None", texts: "Texts", level: str
) -> tuple[list[Any], LabelScale]:
    """Return the label of each sentence or document, and the labels' scale.

    Raises:
        SauqeError: If the labels are missing, malformed or of an unspecified kind.
    """
    from comet_sauqe.quest.texts import DOCUMENTS, TEXT
    from comet_sauqe.text.segmentation import is_mostly_chinese

    if not args.labels and (not corpus or level == "document"):
        raise SauqeError("give --labels")
    is_hter_file = (
        args.labels.suffix == ".hter" if args.labels else corpus and corpus.kind == "hter"
    )
    kind = args.labels_are or ("hter" if is_hter_file else None)
    if kind is None:
        raise SauqeError("specify the kind of label with --labels-are")
    lines = (
        strip_trailing_blank_lines(read_lines(args.labels, args.encoding)) if args.labels else []
    )
    if corpus and not args.labels:
        lines = [f"{row.label:.15g}" for row in corpus.rows]
    row_count = len(set(texts.extras.get(DOCUMENTS, ()))) if level == "document" else len(texts)
    if len(lines) != row_count:
        raise SauqeError(f"{args.labels} has {len(lines)} labels for {row_count} {level}s")
    parse = {"hter": parse_hter, "classes": _parse_class}.get(kind, parse_number)
    labels = [parse(x, f"{args.labels or args.data}, line {n}") for n, x in enumerate(lines, 1)]

    if kind == "hter":
        is_chinese = is_mostly_chinese([mt for _, mt in texts.extras.get(TEXT, ())])
        unit = (corpus and corpus.layout_unit) or ("word" if texts.tokenized else "char")
        return labels, LabelScale(chinese_unit=unit if is_chinese else None)
    if kind == "classes":
        return labels, LabelScale("score")
    return labels, LabelScale.from_scores(labels, kind == "higher-is-better")


def _parse_class(text: str, location: str) -> Any:
    if not text.strip():
        raise SauqeError(f"{location}: the label is empty")
    return unicodedata.normalize("NFC", text.strip())
