"""Labelled examples, and the JSON Lines format that holds all of their labels."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.atomic import write_lines
from comet_sauqe.io.formats.json_lines import parse_json
from comet_sauqe.io.inputs import MAX_IN_MEMORY_BYTES, InputFile, strip_bom_and_newline
from comet_sauqe.io.lines import check_segment_text
from comet_sauqe.text.segmentation import Span, find_word_spans, is_mostly_chinese, normalize_text
from comet_sauqe.text.tags import GAPS, SOURCE_WORDS, TAG_KINDS, WORDS, TagLabels

MAJOR_ERRORS = "major_errors"  # a kind of tag: whether a word is part of a major error
MQM, P_CRITICAL, DIRECT_ASSESSMENT = "mqm", "p_critical", "da"
EXTRA_LABEL_MAXIMA = {MQM: 25.0, P_CRITICAL: 1.0, DIRECT_ASSESSMENT: 100.0}  # each starts at 0
SEVERITY_PENALTIES = {"minor": 1.0, "major": 5.0, "critical": 10.0}

ErrorSpan = tuple[int, int, str]  # the start and end in a translation, and the severity


@dataclass(frozen=True)
class Example:
    """A segment with its labels."""

    src: str
    mt: str
    label: float  # HTER or a score. NaN if the example has other labels only.
    pe: str | None = None
    tags: Mapping[str, TagLabels] = field(default_factory=dict)  # by kind, where they are known
    extras: Mapping[str, float] = field(default_factory=dict)  # any of EXTRA_LABEL_MAXIMA


@dataclass(frozen=True)
class Corpus:
    """The examples of one data set."""

    name: str
    rows: list[Example]
    kind: str | None  # of `Example.label`: "hter" or "score", or None if no example has one
    layout_unit: str | None = None  # what HTER counts in Chinese, if the file layout implies it

    @property
    def has_chinese_target(self) -> bool:
        """Whether most of the translations are Chinese."""
        return is_mostly_chinese([row.mt for row in self.rows])


def label_error_spans(src: str, mt: str, raters: Sequence[Sequence[ErrorSpan]]) -> Example:
    """Return an example with the mean MQM penalty and word tags of each rater's error spans.

    An empty span, such as an omission, counts towards the penalty and tags no word.
    """
    words = find_word_spans(mt)

    def compute_fractions(severities: set[str]) -> TagLabels:
        spans = [[span[:2] for span in errors if span[2] in severities] for errors in raters]
        counts = (sum(_has_overlap(word, own) for own in spans) for word in words)
        return TagLabels(find_word_spans(normalize_text(mt)), [n / len(raters) for n in counts])

    tags = {
        WORDS: compute_fractions(set(SEVERITY_PENALTIES)),
        MAJOR_ERRORS: compute_fractions({"major", "critical"}),
    }
    penalties = [sum(SEVERITY_PENALTIES[span[2]] for span in errors) for errors in raters]
    extras = {MQM: sum(min(p, EXTRA_LABEL_MAXIMA[MQM]) for p in penalties) / len(raters)}
    if all(span[2] == "minor" for errors in raters for span in errors):
        extras[P_CRITICAL] = 0.0
    is_aligned = len(tags[WORDS].spans) == len(words)  # normalizing can remove or join words
    return Example(src, mt, math.nan, None, tags if is_aligned else {}, extras)


def parse_severity(value: object) -> str:
    """Return `value` as a key of SEVERITY_PENALTIES, or raise `ValueError`."""
    severity = str(value).strip().lower()
    if severity not in SEVERITY_PENALTIES:
        raise ValueError(f"{severity[:40]!r} is not a severity: {', '.join(SEVERITY_PENALTIES)}")
    return severity


def _has_overlap(word: Span, spans: Iterable[Span]) -> bool:
    return any(start < word[1] and word[0] < end and start < end for start, end in spans)


def write_examples(path: Path, examples: Iterable[Example]) -> None:
    """Write `examples` as JSON Lines. Labels must be HTER, and tags be for `find_word_spans`."""
    write_lines(path, (json.dumps(_build_record(e), ensure_ascii=False) for e in examples))


def _build_record(example: Example) -> dict[str, Any]:
    hter = None if math.isnan(example.label) else round(example.label, 6)
    tags = {kind: [round(v, 3) or 0 for v in tags.bad] for kind, tags in example.tags.items()}
    record = {"src": example.src, "mt": example.mt, "pe": example.pe, "hter": hter}
    return record | dict(example.extras) | {"tags": tags}


def read_annotated_examples(path: Path, encoding: str | None) -> Corpus | None:
    """Read JSON Lines that have tags, error spans or extra labels. Return None for any others.

    Raises:
        SauqeError: If a line is malformed, or a label is out of its range.
    """
    examples: list[Example] = []
    kinds: set[str | None] = set()
    for number, line in enumerate(InputFile(path, encoding).read_raw_lines(MAX_IN_MEMORY_BYTES), 1):
        if not (line := strip_bom_and_newline(line).strip()):
            continue
        record, location = parse_json(line, path, number), f"{path}, line {number}"
        is_annotated = isinstance(record.get("tags"), dict) or "annotations" in record
        if not examples and not (is_annotated or record.keys() & EXTRA_LABEL_MAXIMA):
            return None
        kind = next((key for key in ("hter", "score") if record.get(key) is not None), None)
        kinds |= {kind} - {None}
        if len(kinds) > 1:
            raise SauqeError(f"{location}: some lines have an hter label and others a score")
        try:
            examples.append(_parse_record(record, kind, location))
        except KeyError as error:
            raise SauqeError(f"{location}: the key {error} is missing") from None
        except (TypeError, ValueError, AttributeError) as error:
            raise SauqeError(f"{location}: {error}") from None
    return Corpus(str(path), examples, next(iter(kinds), None))


def _parse_record(record: Mapping[str, Any], kind: str | None, location: str) -> Example:
    src, mt = record["src"], record["mt"]
    for text in src, mt:
        if not isinstance(text, str):
            raise TypeError(f"src and mt must be text, not {text!r:.40}")
        check_segment_text(text, location)
    tags, extras = _parse_tag_lists(record.get("tags") or {}, src, mt), {}
    if (annotations := record.get("annotations")) is not None:  # COMET's layout
        annotated = label_error_spans(src, mt, [list(map(_parse_span, annotations))])
        tags, extras = {**annotated.tags, **tags}, dict(annotated.extras)
    for name, maximum in EXTRA_LABEL_MAXIMA.items():
        if record.get(name) is not None:
            extras[name] = _parse_label(record, name, 0, maximum)
    bounds = (0, 1) if kind == "hter" else (-1e12, 1e12)
    label = _parse_label(record, kind, *bounds) if kind else math.nan
    return Example(src, mt, label, record.get("pe") or None, tags, extras)


def _parse_span(annotation: Mapping[str, Any]) -> ErrorSpan:
    start, end = annotation["start"], annotation["end"]
    try:
        offsets = int(start), int(end)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(
            f"start and end must be integers, not {start!r:.20} and {end!r:.20}"
        ) from None
    return *offsets, parse_severity(annotation["severity"])


def _parse_label(record: Mapping[str, Any], name: str, low: float, high: float) -> float:
    if not low <= (value := float(record[name])) <= high:
        raise ValueError(f"{name} must be from {low:g} to {high:g}, not {value:g}")
    return value


def _parse_tag_lists(lists: Mapping[str, Any], src: str, mt: str) -> dict[str, TagLabels]:
    tags, target_spans = {}, find_word_spans(normalize_text(mt)) if lists else []
    for kind, values in lists.items():
        if kind not in (*TAG_KINDS, MAJOR_ERRORS):
            raise ValueError(f"{kind!r} is not a kind of tag")
        spans = find_word_spans(normalize_text(src)) if kind == SOURCE_WORDS else target_spans
        count = len(spans) + (kind == GAPS)
        if len(values) != count or not 0 <= min(values, default=0) <= max(values, default=0) <= 1:
            raise ValueError(f"tags.{kind} must be {count} numbers from 0 to 1")
        tags[kind] = TagLabels(spans, values)
    return tags


def promote_mqm_labels(corpus: Corpus) -> Corpus:
    """Return a corpus that has no main labels with its MQM penalties as `score` labels."""
    if corpus.kind:
        return corpus
    rows = [replace(row, label=row.extras.get(MQM, math.nan)) for row in corpus.rows]
    if all(math.isnan(row.label) for row in rows):
        raise SauqeError(f"{corpus.name} has no hter, score, pe or MQM labels")
    return replace(corpus, rows=rows, kind="score")


def select_labelled_examples(corpus: Corpus) -> Corpus:
    """Return the examples that have a main label, which is the MQM penalty if none has another."""
    corpus = promote_mqm_labels(corpus)
    return replace(corpus, rows=[row for row in corpus.rows if not math.isnan(row.label)])
