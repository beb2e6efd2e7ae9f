"""The submission formats of WMT's quality estimation task.

Fields are separated by tabs, and indices count from 0. A file starts with header lines: the model's
size in bytes, its parameter count and, from 2022, the number of models in its ensemble.

    pair  method  segment  score
    pair  method  MT|GAP|SRC  segment  token index  token  OK|BAD
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import dropwhile
from typing import NamedTuple

from comet_sauqe.errors import SauqeError
from comet_sauqe.text.numbers import parse_number
from comet_sauqe.text.tags import GAPS, SOURCE_WORDS, WORDS, format_tag

SCORES = "scores"
METADATA_FILE = "metadata.txt"
_SCORE_FIELD_COUNT, _TAG_FIELD_COUNT = 4, 7
_TYPE_BY_KIND = {WORDS: "MT", GAPS: "GAP", SOURCE_WORDS: "SRC"}
# WMT 2021's gold files have the types mt, gap and source.
_KIND_BY_TYPE = {name: kind for kind, name in _TYPE_BY_KIND.items()} | {"SOURCE": SOURCE_WORDS}


class SubmissionLayout(NamedTuple):
    """What one year's task expects."""

    paths: Mapping[str, str]  # for SCORES, and for each kind of tag
    header_line_count: int
    scores_are_hter: bool  # otherwise higher is better
    is_zipped: bool  # each subdirectory, with METADATA_FILE


_LAYOUT_2021 = SubmissionLayout(
    {
        SCORES: "predictions.txt",
        WORDS: "predictions_mt.txt",
        GAPS: "predictions_gaps.txt",
        SOURCE_WORDS: "predictions_src.txt",
    },
    header_line_count=2,
    scores_are_hter=True,
    is_zipped=False,
)
_LAYOUT_2022 = SubmissionLayout(
    {SCORES: "sentences/predictions.txt", WORDS: "words/predictions.txt"},
    header_line_count=3,
    scores_are_hter=False,
    is_zipped=True,
)
LAYOUTS = {"2021": _LAYOUT_2021, "2022": _LAYOUT_2022, "2023": _LAYOUT_2022}


class TaggedToken(NamedTuple):
    """One line of a tag submission."""

    text: str
    is_bad: bool


def format_score_lines(pair: str, method: str, values: Iterable[float]) -> Iterator[str]:
    """Yield a line for each of `values`, the scores of the language `pair`."""
    return (f"{pair}\t{method}\t{segment}\t{value:.6f}" for segment, value in enumerate(values))


def format_tag_lines(
    pair: str, method: str, kind: str, texts: Sequence[str], tags: Sequence[Sequence[bool]]
) -> Iterator[str]:
    """Yield a line for each space-separated token of `texts`, or for each gap."""
    prefix = f"{pair}\t{method}\t{_TYPE_BY_KIND[kind]}"
    for segment, (text, row) in enumerate(zip(texts, tags, strict=True)):
        tokens = ["gap"] * len(row) if kind == GAPS else text.split()
        for index, (token, is_bad) in enumerate(zip(tokens, row, strict=True)):
            yield f"{prefix}\t{segment}\t{index}\t{token}\t{format_tag(is_bad)}"


def is_score_submission(lines: Sequence[str]) -> bool:
    """Return whether the first record of `lines` is a sentence score."""
    return _has_first_record(lines, _SCORE_FIELD_COUNT, segment_field=2)


def is_tag_submission(lines: Sequence[str]) -> bool:
    """Return whether the first record of `lines` is a tag."""
    return _has_first_record(lines, _TAG_FIELD_COUNT, segment_field=3)


def _has_first_record(lines: Sequence[str], field_count: int, segment_field: int) -> bool:
    _, fields = next(_split_body(lines[:4]), (0, []))
    return len(fields) == field_count and fields[segment_field].isdecimal() and "-" in fields[0]


def has_2022_header(lines: Sequence[str]) -> bool:
    """Return whether a submission has three header lines, and so higher scores are better."""
    return next(_split_body(lines))[0] > _LAYOUT_2022.header_line_count


def parse_scores(lines: Sequence[str], name: object, pair: str | None = None) -> list[float]:
    """Return the scores of the file `name`, in segment order.

    Raises:
        SauqeError: If a line is malformed, a segment is missing or repeated, or `pair` does not
            select one language pair.
    """
    scores: dict[int, float] = {}
    for location, (_, _, segment, score) in _select_records(lines, _SCORE_FIELD_COUNT, name, pair):
        _insert_item(scores, segment, parse_number(score, location), location)
    return _list_in_order(scores, f"{name}: segment")


def parse_tag_submission(
    lines: Sequence[str], name: object, pair: str | None = None
) -> dict[str, dict[int, list[TaggedToken]]]:
    """Return the tokens of the file `name`, by kind and segment. An empty segment has no entry.

    Raises:
        SauqeError: As `parse_scores` does.
    """
    tokens: dict[str, dict[int, dict[int, TaggedToken]]] = defaultdict(lambda: defaultdict(dict))
    for location, fields in _select_records(lines, _TAG_FIELD_COUNT, name, pair):
        _, _, type_name, segment, index, text, tag = fields
        kind = _KIND_BY_TYPE.get(type_name.upper())
        if not kind or tag not in ("OK", "BAD"):
            raise SauqeError(f"{location}: expected MT, GAP or SRC, and then OK or BAD")
        if not _is_index(segment):
            raise SauqeError(f"{location}: {segment[:20]!r} is not a segment number")
        _insert_item(tokens[kind][int(segment)], index, TaggedToken(text, tag == "BAD"), location)
    return {
        kind: {n: _list_in_order(row, f"{name}: in segment {n}, word") for n, row in rows.items()}
        for kind, rows in tokens.items()
    }


def _split_body(lines: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and fields of each line after the header, whose length varies by year."""
    numbered = dropwhile(lambda line: line[1].strip().isdecimal(), enumerate(lines, 1))
    return ((number, line.strip().split("\t")) for number, line in numbered if line.strip())


def _select_records(
    lines: Sequence[str], field_count: int, name: object, pair: str | None
) -> list[tuple[str, list[str]]]:
    records_by_pair = defaultdict(list)
    for number, fields in _split_body(lines):
        location = f"{name}, line {number}"
        if len(fields) != field_count:
            raise SauqeError(f"{location}: {len(fields)} fields, but {field_count} are expected")
        records_by_pair[fields[0].lower()].append((location, fields))
    if pair is None and len(records_by_pair) == 1:
        (pair,) = records_by_pair
    if pair is None or pair.lower() not in records_by_pair:
        pairs = ", ".join(records_by_pair)[:200]
        raise SauqeError(f"{name} has the language pairs {pairs}; select one with --pair")
    return records_by_pair[pair.lower()]


def _is_index(text: str) -> bool:
    return text.isdecimal() and len(text) < 8


def _insert_item[T](items: dict[int, T], index: str, item: T, location: str) -> None:
    if not _is_index(index) or int(index) in items:
        raise SauqeError(f"{location}: {index[:20]!r} is not a number, or has come before")
    items[int(index)] = item


def _list_in_order[T](items: Mapping[int, T], description: str) -> list[T]:
    if missing := set(range(len(items))) - items.keys():
        raise SauqeError(f"{description} {min(missing)} is missing")
    return [items[index] for index in range(len(items))]
