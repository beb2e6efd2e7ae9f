"""Reading the output of `sauqe score`: its JSON lines, or the columns that it added to a copy."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from comet_sauqe.errors import SauqeError
from comet_sauqe.estimate import Estimate, Finding, Word
from comet_sauqe.io.formats.json_lines import parse_json
from comet_sauqe.io.inputs import MAX_IN_MEMORY_BYTES, InputFile, strip_bom_and_newline
from comet_sauqe.io.lines import MAX_SEGMENT_CHARACTERS
from comet_sauqe.io.results import RESULT_COLUMNS, compute_text_digest
from comet_sauqe.segment import Segment
from comet_sauqe.text.numbers import parse_hter, parse_number
from comet_sauqe.text.tags import TAG_KINDS, WORDS

_RESULT_KEYS = {
    "id",
    "score",
    "hter",
    "interval",
    "calibrated",
    "skip_review",
    "flag",
    "skipped",
    "mqm",
    "p_critical",
    "findings",
    "digest",
}
_BOOLEANS = {"yes": True, "True": True, "no": False, "False": False}
_FLAT_FINDING = re.compile(r"(?:^|; )([\w-]+): (.*?)(?=; [\w-]+: |\Z)", re.DOTALL)
_FLAT_WORD = re.compile(r"(\S+?)\[(\d{1,6}):(\d{1,6})\]")


def read_estimates(file: InputFile) -> Iterator[tuple[Segment, Estimate]]:
    """Yield each estimate of a JSON Lines file, with as much of its text as the line contains.

    The digest of the text that was scored is `fields["sauqe_digest"]`, for `has_text_changed`.
    A file that is not the output of `sauqe score` yields nothing.

    Raises:
        SauqeError: If a later line is malformed.
    """
    stripped = (
        strip_bom_and_newline(line).strip() for line in file.read_raw_lines(MAX_IN_MEMORY_BYTES)
    )
    lines = ((number, line) for number, line in enumerate(stripped, 1) if line)
    for index, (number, line) in enumerate(lines):
        fields = parse_json(line, file, number) if line.startswith("{") and line != "{" else {}
        is_result = "hter" in fields and (WORDS in fields or fields.keys() <= _RESULT_KEYS)
        if index == 0 and not is_result:
            return
        location = f"{file}, line {number}"
        try:
            yield _parse_json_object(fields, location)
        except (KeyError, TypeError, ValueError):
            raise SauqeError(f"{location}: not a line of sauqe score's output") from None


def _parse_json_object(fields: Mapping[str, Any], location: str) -> tuple[Segment, Estimate]:
    skipped = fields.get("skipped")
    hter = None if skipped or fields["hter"] is None else parse_hter(str(fields["hter"]), location)
    score = math.nan if skipped else _parse_score(str(fields.get("score")), hter, location)
    interval = _parse_interval(fields["interval"]) if "interval" in fields else None
    estimate = Estimate(
        score=score,
        hter=hter,
        interval=_orient_interval(interval, score) if hter is None else interval,
        calibrated=bool(fields.get("calibrated")),
        skip_review=fields.get("skip_review"),
        flag=fields.get("flag"),
        mqm=fields.get("mqm"),
        p_critical=fields.get("p_critical"),
        findings=[Finding(**finding) for finding in fields.get("findings", ())],
        skipped=skipped,
        **parse_tagged_words(fields),
    )
    src = fields.get("src") or _reconstruct_text(estimate.source_words or ())
    mt = fields.get("mt") or _reconstruct_text(estimate.words or ())
    digest = {"sauqe_digest": str(fields.get("digest", ""))}
    return Segment(str(src), str(mt), location, fields.get("id"), skipped, fields=digest), estimate


def _parse_score(text: str, hter: float | None, location: str) -> float:
    return parse_number(text, location) if hter is None else 1 - hter


def _orient_interval(bounds: Sequence[float] | None, score: float) -> tuple[float, float] | None:
    """Return the interval of `score`, which is the negated label if lower labels are better."""
    if not bounds:
        return None
    low, high = bounds[0], bounds[-1]
    return (-high, -low) if low <= -score <= high and not low < score < high else (low, high)


def _parse_interval(bounds: Sequence[Any]) -> tuple[float, float]:
    low, high = map(float, bounds)
    return low, high


def parse_tagged_words(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `Word` lists of a JSON object of `sauqe score --words`, by kind of tag.

    Raises:
        KeyError, TypeError, ValueError: If an entry is malformed.
    """
    return {
        kind: [
            Word(
                w["text"],
                int(w["start"]),
                int(w["end"]),
                w.get("p_bad", math.nan),
                w["tag"],
                w.get("severity"),
            )
            for w in fields[kind]
        ]
        for kind in TAG_KINDS
        if fields.get(kind) is not None
    }


def _reconstruct_text(words: Sequence[Word]) -> str:
    text = ""
    for word in words:
        text = text.ljust(min(word.start, MAX_SEGMENT_CHARACTERS)) + word.text
    return text


def has_text_changed(segment: Segment, digest: str | None) -> bool:
    """Return whether `segment` was edited after the result with this `digest` was computed.

    A result with no digest, as earlier releases wrote it, counts as unchanged.
    """
    return bool(digest) and digest != compute_text_digest(segment)


def parse_result_columns(segment: Segment) -> Estimate | None:
    """Return the estimate in a scored copy's columns. Of the tags, it has only BAD `words`.

    Returns:
        None if the segment has no prediction, or if its text was edited after scoring.

    Raises:
        SauqeError: If a cell is malformed.
    """
    cells = {name.removeprefix("sauqe_"): segment.fields.get(name, "") for name in RESULT_COLUMNS}
    if not (cells["hter"] or cells["score"]) or has_text_changed(segment, cells["digest"].strip()):
        return None
    location = segment.location
    try:
        words = _parse_words_cell(cells[WORDS], location)
        findings = _parse_findings_cell(cells["findings"], location)
    except (KeyError, TypeError, ValueError):
        raise SauqeError(f"{location}: sauqe_words or sauqe_findings is malformed") from None
    if any(segment.mt[word.start : word.end] != word.text for word in words):
        return None
    hter = parse_hter(cells["hter"], location) if cells["hter"] else None
    score = _parse_score(cells["score"], hter, location)
    bounds = [parse_number(n, location) for n in re.findall(r"-?\d[\d.e-]*", cells["interval"])]
    interval = (bounds[0], bounds[-1]) if bounds else None
    mqm, p_critical = (  # both are below 1,000, so a comma is the decimal separator
        parse_number(cells[name].replace(",", "."), location) if cells[name] else None
        for name in ("mqm", "p_critical")
    )
    return Estimate(
        score=score,
        hter=hter,
        interval=_orient_interval(interval, score) if hter is None else interval,
        calibrated=bool(bounds),
        skip_review=_BOOLEANS.get(cells["skip_review"]),
        mqm=mqm,
        p_critical=p_critical,
        findings=findings,
        flag=cells["flag"] or None,
        words=words,
    )


def _parse_words_cell(cell: str, location: str) -> list[Word]:
    if cell.startswith('[{"'):  # in a copy of a JSON file
        words: list[Word] = parse_tagged_words({WORDS: parse_json(cell, location, 1)})[WORDS]
        return words
    matches = _FLAT_WORD.findall(cell)
    return [Word(text, int(start), int(end), math.nan, "BAD") for text, start, end in matches]


def _parse_findings_cell(cell: str, location: str) -> list[Finding]:
    """Parse JSON objects, or `check: message` items, which have no offsets."""
    if cell.startswith("["):
        return [
            Finding(**fields | {"start": int(fields["start"]), "end": int(fields["end"])})
            for fields in parse_json(cell, location, 1)
        ]
    return [Finding(check, message) for check, message in _FLAT_FINDING.findall(cell)]
