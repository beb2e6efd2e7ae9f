"""Measure predictions against labels, with bootstrap intervals.

A file has one number a line, or is a table, a WMT submission, or the output of sauqe score or
comet-score. Rows are joined by id if both files have ids. With several systems, each is also tested
against the first.

A --gold file that ends in .tags, .word_tags, .gap_tags or .source_tags, or has tags in WMT's
submission format, gives MCC and F1. It tags the space-separated tokens of -t, or of -s.

Examples: sauqe evaluate --pred scores.jsonl --gold dev.hter -s dev.source --plot dev.png
          sauqe evaluate --pred scores.jsonl --gold test.mqm_z_score --quantity mqm
          sauqe evaluate --pred words.jsonl --gold dev.tags -t dev.mt
"""

import json
import logging
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from comet_sauqe.cli.arguments import (
    add_encoding_argument,
    add_source_argument,
    add_translation_argument,
    parse_fraction,
    parse_positive_int,
)
from comet_sauqe.data.submissions import is_tag_submission, parse_tag_submission
from comet_sauqe.errors import SauqeError
from comet_sauqe.io.atomic import check_outputs
from comet_sauqe.io.formats.document import ReadOptions
from comet_sauqe.io.formats.registry import detect_format, get_suffix, open_document
from comet_sauqe.io.lines import check_line_counts, read_lines, strip_trailing_blank_lines
from comet_sauqe.text.segmentation import normalize_text
from comet_sauqe.text.tags import GAPS, SOURCE_WORDS, TAG_FILES, WORDS

if TYPE_CHECKING:
    from comet_sauqe.data.predictions import Series
    from comet_sauqe.evaluation.comparison import Comparison

_SPANS = "spans"


def add_arguments(parser: ArgumentParser) -> None:
    """Add this command's flags to `parser`."""
    parser.add_argument(
        "--pred", type=Path, nargs="+", action="extend", required=True, help="predictions"
    )
    parser.add_argument("--gold", type=Path, required=True, help="the true labels")
    parser.add_argument(
        "--quantity",
        choices=["hter", "score", "mqm", "p_critical", _SPANS],
        help="what the labels are (default: what their column says, or else hter)",
    )
    parser.add_argument("--pred-column", metavar="NAME", help="the column or JSON key to read")
    parser.add_argument("--gold-column", metavar="NAME", help="the same, for the labels")
    parser.add_argument(
        "--gold-direction",
        choices=["higher", "lower"],
        help="which end of score or MQM labels is better (default: inferred, and reported)",
    )
    parser.add_argument(
        "--threshold", type=parse_fraction, default=0.5, help="of p_critical (default: %(default)s)"
    )
    parser.add_argument(
        "--systems",
        type=Path,
        metavar="FILE",
        help="each label's MT system, one a line, for pairwise accuracy (default: a system column)",
    )
    parser.add_argument("--pair", help="the language pair, if a WMT submission has several")
    add_source_argument(
        parser, required=False, help="resample by source, since its translations are correlated"
    )
    add_translation_argument(parser, required=False)
    parser.add_argument("--format", choices=["text", "json"], default="text")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="a .png, .svg or .pdf to write")
    parser.add_argument(
        "--resamples", type=parse_positive_int, default=1000, help="default: %(default)s"
    )
    parser.add_argument("--seed", type=_parse_seed, default=1, help="default: %(default)s")
    add_encoding_argument(parser)


def _parse_seed(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError("must be an integer, 0 or more")
    return int(text)


def run(args: Namespace) -> None:
    """Print the report, and write the plot if there is one."""
    from comet_sauqe.evaluation.comparison import format_report

    check_outputs([args.plot], [*args.pred, args.gold, args.source, args.translation, args.systems])
    has_tags = args.quantity != _SPANS and _has_tags(args.gold, args.encoding)
    groups: Sequence[Hashable]
    if has_tags or args.quantity == _SPANS:
        if args.plot:
            raise SauqeError("--plot applies to sentence scores, not to tags or spans")
        sources = _read_sources(args)[0] if args.source else None
        comparisons = _compare_tags(args, sources) if has_tags else [_compare_spans(args)]
        groups = _group_rows(args, sources, comparisons[0].gold.shape[-1])
    else:
        comparison, groups = _compare_scores(args)
        comparisons = [comparison]
    reports = {c.quantity: c.build_report(groups, args.resamples, args.seed) for c in comparisons}
    if args.plot:
        from comet_sauqe.evaluation.plots import save_figure

        save_figure(comparisons[0].build_figure(), args.plot)
    if args.format == "json":
        print(json.dumps(reports if has_tags else reports[comparisons[0].quantity], indent=2))
    else:
        print(*map(format_report, reports.values()), sep="\n\n")


def _has_tags(path: Path, encoding: str | None) -> bool:
    if get_suffix(path) in TAG_FILES:
        return True
    if detect_format(path) or not path.is_file():  # a pipe can be read only once
        return False
    from comet_sauqe.data.predictions import read_whole_lines

    return is_tag_submission(read_whole_lines(path, encoding))


def _read_sources(args: Namespace) -> tuple[list[str], list[str] | None]:
    """Return the sources, and their ids if they have any."""
    if not detect_format(args.source):
        return read_lines(args.source, args.encoding), None
    document = open_document(args.source, ReadOptions(args.encoding))
    segments = [segment for segment in document.read_segments() if not segment.skipped]
    ids = [(segment.id or "").strip() for segment in segments]
    return [segment.src for segment in segments], ids if any(ids) else None


def _group_rows(args: Namespace, sources: list[str] | None, row_count: int) -> Sequence[Hashable]:
    if sources is None:
        return range(row_count)
    sources = strip_trailing_blank_lines(sources, row_count)
    check_line_counts([(args.gold, row_count), (args.source, len(sources))])
    return list(map(normalize_text, sources))


@contextmanager
def _hide_column_messages() -> Iterator[None]:
    """The table reader would report a column of labels as the source that it chose."""
    logger = logging.getLogger("comet_sauqe.io")
    previous_level = logger.level
    logger.setLevel(max(logging.WARNING, logger.getEffectiveLevel()))
    try:
        yield
    finally:
        logger.setLevel(previous_level)


@_hide_column_messages()
def _compare_scores(args: Namespace) -> tuple["Comparison", Sequence[Hashable]]:
    from comet_sauqe.data.predictions import SeriesOptions, read_gold, read_predictions
    from comet_sauqe.evaluation.comparison import Comparison
    from comet_sauqe.evaluation.joins import match_rows
    from comet_sauqe.evaluation.quantities import infer_quantity

    options = SeriesOptions(args.encoding, args.quantity, args.gold_column, args.pair)
    gold = _add_mt_systems(args, read_gold(args.gold, options))
    quantity = args.quantity or infer_quantity(gold, args.gold_column, args.pred_column)
    if args.gold_direction == "higher" and quantity in ("hter", "p_critical"):
        raise SauqeError(f"lower {quantity} is better; give --quantity score or --quantity mqm")
    options = replace(options, quantity=quantity, column=args.pred_column)
    systems = [series for path in args.pred for series in read_predictions(path, options)]
    higher_is_better = args.gold_direction == "higher" if args.gold_direction else None
    comparison = Comparison.from_series(systems, gold, quantity, higher_is_better, args.threshold)
    sources, ids = _read_sources(args) if args.source else (None, None)
    if sources and ids:
        sources = [sources[index] for index in match_rows(gold, args.source, len(sources), ids)]
    return comparison, _group_rows(args, sources, len(gold))


def _add_mt_systems(args: Namespace, gold: "Series") -> "Series":
    if not args.systems:
        return gold
    names = strip_trailing_blank_lines(map(normalize_text, read_lines(args.systems, args.encoding)))
    check_line_counts([(args.gold, len(gold)), (args.systems, len(names))])
    if "" in names or len(set(names)) < 2:
        raise SauqeError(
            f"{args.systems} must name a system on every line, and at least two in all"
        )
    return replace(gold, mt_systems=names)


def _compare_tags(args: Namespace, sources: list[str] | None) -> list["Comparison"]:
    from comet_sauqe.data.predicted_tags import TaggedText, parse_tag_rows
    from comet_sauqe.data.predictions import read_whole_lines
    from comet_sauqe.evaluation.comparison import compare_tags

    files = [(path, read_whole_lines(path, args.encoding)) for path in (args.gold, *args.pred)]
    gold_lines, gold_texts = files[0][1], None
    if is_tag_submission(gold_lines):
        tokens = parse_tag_submission(gold_lines, args.gold, args.pair)
        kinds: Sequence[str] = [kind for kind in tokens if kind != SOURCE_WORDS] or [SOURCE_WORDS]
        row_count = max(max(tokens[kind]) for kind in kinds) + 1
        rows = tokens[WORDS if WORDS in kinds else kinds[0]]
        first_index = list(kinds) == [GAPS]  # there is one gap more than there are tokens
        gold_texts = [
            " ".join(token.text for token in rows.get(index, [])[first_index:])
            for index in range(row_count)
        ]
    else:
        kinds = TAG_FILES[get_suffix(args.gold)]
        row_count = len(strip_trailing_blank_lines(gold_lines))
    flag, text_path = ("-s", args.source) if SOURCE_WORDS in kinds else ("-t", args.translation)
    if text_path:
        lines = sources or [] if flag == "-s" else read_lines(text_path, args.encoding)
        text = TaggedText(text_path, strip_trailing_blank_lines(lines, row_count))
    elif gold_texts:
        text = TaggedText(args.gold, gold_texts)
    else:
        raise SauqeError(f"give the text that {args.gold} tags, with {flag}")
    if not text.lines:
        raise SauqeError(f"{text.path} is empty")
    gold, *systems = (parse_tag_rows(*file, kinds, text, args.pair) for file in files)
    return compare_tags(list(map(str, args.pred)), systems, gold)


def _compare_spans(args: Namespace) -> "Comparison":
    import numpy as np

    from comet_sauqe.data.predictions import read_whole_lines
    from comet_sauqe.evaluation.comparison import Comparison
    from comet_sauqe.evaluation.spans import SPAN_METRICS, count_span_characters, parse_annotations

    gold = parse_annotations(args.gold, read_whole_lines(args.gold, args.encoding))
    if not gold:
        raise SauqeError(f"{args.gold} has no rows")
    counts = []
    for path in args.pred:
        lines = strip_trailing_blank_lines(read_whole_lines(path, args.encoding))
        counts.append(count_span_characters(path, lines, args.gold, gold))
    names, read_as = list(map(str, args.pred)), [_SPANS] * len(counts)
    return Comparison(_SPANS, names, read_as, np.array(counts), counts[0][1], SPAN_METRICS)
