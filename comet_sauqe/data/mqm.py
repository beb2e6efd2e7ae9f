"""MQM error spans, in the tab-separated layouts of WMT's QE task and of Google's evaluations."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from comet_sauqe.data.examples import (
    SEVERITY_PENALTIES,
    Corpus,
    ErrorSpan,
    label_error_spans,
    parse_severity,
)
from comet_sauqe.errors import SauqeError
from comet_sauqe.io.formats.delimited import MAX_ROW_CHARACTERS
from comet_sauqe.io.formats.table_parsing.headers import MAX_HEADER_SEARCH_ROWS
from comet_sauqe.io.formats.table_parsing.tsv_quoting import TsvSplitter
from comet_sauqe.io.inputs import MAX_IN_MEMORY_BYTES, InputFile, strip_bom_and_newline

_OFFSET_HEADER = ["start_ids", "end_ids", "errors"]
_MARKUP_COLUMNS = ("system", "rater", "source", "target", "category", "severity")
_NOT_ERRORS = {"no-error", "neutral"}
_NOT_TRANSLATION_ERRORS = {"Source issue", "Source error", "Accuracy/Creative Reinterpretation"}
_ATTENTION_CHECK = "hotw-test"  # a row with an error that the organizers planted

_RaterKey = tuple[str, str]  # the system and the rater


class _Annotation(NamedTuple):
    rater: _RaterKey
    src: str
    mt: str
    spans: list[ErrorSpan]


def read_mqm_corpus(path: Path, encoding: str | None = None) -> Corpus | None:
    """Read a file of MQM annotations, averaging over raters. Return None for any other table.

    Raises:
        SauqeError: If a row has the wrong number of columns, or an invalid span or severity.
    """
    rows = _read_rows(InputFile(path, encoding))
    first_row = next(rows, (0, []))
    header = [cell.strip().lower() for cell in first_row[1]]
    has_markup = set(_MARKUP_COLUMNS) <= set(header)
    if not has_markup and header[6:] != _OFFSET_HEADER:
        severities = set(header[-1].split()) if len(header) == 9 else set()
        if not severities or not severities <= SEVERITY_PENALTIES.keys() | _NOT_ERRORS:
            return None
        rows = chain([first_row], rows)  # WMT's training files have no header
    spans_by_pair: dict[tuple[str, str], dict[_RaterKey, list[ErrorSpan]]] = defaultdict(dict)
    for number, cells in rows:
        try:
            if len(cells) != len(header):
                raise ValueError(f"{len(cells)} columns, where the first row has {len(header)}")
            parsed = _parse_markup(header, cells) if has_markup else _parse_offsets(cells)
            for rater, src, mt, spans in parsed:
                spans_by_pair[src, mt].setdefault(rater, []).extend(spans)
        except ValueError as error:
            raise SauqeError(f"{path}, line {number}: {error}") from None
    examples = [
        label_error_spans(src, mt, list(raters.values()))
        for (src, mt), raters in spans_by_pair.items()
    ]
    return Corpus(str(path), examples, None)


def _read_rows(file: InputFile) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the unquoted cells of each row, without trailing empty cells.

    Leading lines with a single cell are titles, and are skipped.
    """
    raw_lines = file.read_raw_lines(MAX_IN_MEMORY_BYTES)
    lines = (strip_bom_and_newline(line).rstrip("\t") + "\n" for line in raw_lines)
    leading_lines = enumerate(islice(lines, MAX_HEADER_SEARCH_ROWS), 1)
    table_lines = ((number, line) for number, line in leading_lines if "\t" in line.strip())
    line_number, first_line = next(table_lines, (1, ""))
    width = first_line.count("\t") + 1
    splitter = TsvSplitter(
        width,
        min_width=width,
        has_quoted_header=first_line.startswith('"'),
        has_short_rows=False,
        max_row_characters=MAX_ROW_CHARACTERS,
    )
    for row_lines, quoted_cells in splitter.split_rows(chain([first_line], lines)):
        cells = list(map(splitter.unquote_cell, quoted_cells))
        if "".join(cells).strip():
            yield line_number, cells
        line_number += len(row_lines)


def _make_spans(start: int, end: int, severity: str) -> list[ErrorSpan]:
    return [] if severity.strip() in _NOT_ERRORS else [(start, end, parse_severity(severity))]


def _parse_offsets(cells: Sequence[str]) -> Iterator[_Annotation]:
    system, _, _, rater, src, mt, *columns = cells
    starts, ends, severities = (column.lower().split() for column in columns)
    if not len(starts) == len(ends) == len(severities):
        raise ValueError("the numbers of starts, ends and severities differ")
    errors = zip(map(int, starts), map(int, ends), severities, strict=True)
    yield _Annotation(
        (system, rater), src, mt, [s for error in errors for s in _make_spans(*error)]
    )


def _parse_markup(header: Sequence[str], cells: Sequence[str]) -> Iterator[_Annotation]:
    system, rater, src, mt, category, severity = (cells[header.index(n)] for n in _MARKUP_COLUMNS)
    if severity.lower() == _ATTENTION_CHECK:
        return
    start, end = (mt.index("<v>"), mt.find("</v>") - len("<v>")) if "<v>" in mt else (0, 0)
    spans = [] if category in _NOT_TRANSLATION_ERRORS else _make_spans(start, end, severity.lower())
    src, mt = (text.replace("<v>", "").replace("</v>", "").rstrip() for text in (src, mt))
    yield _Annotation((system, rater), src, mt, spans)
