"""Files of sentence-level predictions or labels: numbers, tables and scoring commands' output."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from comet_sauqe.data.post_edits import compute_edit_rates, join_post_edits
from comet_sauqe.data.qe_data import split_joined_path
from comet_sauqe.data.submissions import has_2022_header, is_score_submission, parse_scores
from comet_sauqe.errors import SauqeError
from comet_sauqe.io.formats.document import ReadOptions
from comet_sauqe.io.formats.json_lines import parse_json
from comet_sauqe.io.formats.registry import detect_format, open_document
from comet_sauqe.io.inputs import MAX_IN_MEMORY_BYTES, InputFile, strip_bom_and_newline
from comet_sauqe.io.lines import strip_trailing_blank_lines
from comet_sauqe.segment import Segment
from comet_sauqe.text.numbers import parse_hter, parse_number

QUANTITIES = HTER, MQM, P_CRITICAL, SCORE = "hter", "mqm", "p_critical", "score"
NUMBER = "number"  # values whose quantity the file does not state

_SYSTEM = "system"
_KEY_SEARCH_ROWS = 100  # a column that is empty in all of these counts as absent
_TABLE_FORMATS = "csv", "tsv", "parquet", "xlsx"
_COMET_SEGMENT = re.compile(r"(?P<system>.*)\tSegment \d+\tscore: (?P<score>.*)")
_COMET_SUMMARY = re.compile(r".*\tscore: .*|Predictions saved in: .*")
_CRITICAL_LABELS = {"ERR": 1.0, "NOT": 0.0}
_CRITICAL_FIELD_COUNT = 5  # in WMT 2021's files: id, source, translation, votes and label
_QUANTITY_BY_KEY = {
    **{prefix + quantity: quantity for quantity in QUANTITIES for prefix in ("", "sauqe_")},
    "COMET": SCORE,
}

_Record = tuple[Mapping[str, Any], str]  # a row's fields, and its location


@dataclass(frozen=True)
class Series:
    """One number for each row of a file."""

    name: str
    columns: dict[str, list[float]]  # by a name in QUANTITIES, or NUMBER
    locations: Sequence[str] = ()  # of the rows, for error messages
    ids: Sequence[str] | None = None
    mt_systems: Sequence[str] | None = None  # the MT system of each row

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def convert_to_quantity(self, quantity: str) -> tuple[list[float], str]:
        """Return values that have the direction of `quantity`, and the formula that gave them."""
        column = next(name for name in _rank_quantities(quantity) if name in self.columns)
        values = self.columns[column]
        if {column, quantity} == {HTER, SCORE}:
            return [1 - value for value in values], f"1 - {column}"
        if column not in (quantity, NUMBER) and SCORE in (column, quantity):
            return [-value for value in values], f"-{column}"
        return values, column


@dataclass(frozen=True)
class SeriesOptions:
    """Which values to read from a file."""

    encoding: str | None = None
    quantity: str | None = None  # the preferred one, if the file has several
    column: str | None = None  # the only column or JSON key to read
    pair: str | None = None  # the language pair, if a submission has several
    key_prefixes: Sequence[str] = ("sauqe_", "")  # in order of preference


def _rank_quantities(preferred: str | None) -> Sequence[str]:
    return (preferred, NUMBER, SCORE, *QUANTITIES) if preferred else (*QUANTITIES, NUMBER)


def read_whole_lines(path: Path, encoding: str | None) -> list[str]:
    """Return the lines of `path`, which may be longer than a segment."""
    return list(
        map(strip_bom_and_newline, InputFile(path, encoding).read_raw_lines(MAX_IN_MEMORY_BYTES))
    )


def read_labels(path: Path, encoding: str | None = None) -> Series:
    """Return the HTER labels in `path`, as `read_gold` does."""
    return read_gold(path, SeriesOptions(encoding, HTER))


def read_gold(path: Path, options: SeriesOptions) -> Series:
    """Return the labels in `path`, which may be `MT_FILE+POST_EDITED_FILE`.

    The `sauqe_` columns of a scored copy are predictions, and are ignored.

    Raises:
        SauqeError: If the file is malformed, has no labels, or has several systems.
    """
    if files := split_joined_path(path):
        documents = (open_document(file, ReadOptions(options.encoding)) for file in files)
        segments = join_post_edits(*documents)
        rates = zip(segments, compute_edit_rates(segments), strict=True)
        records = [({HTER: rate, "id": segment.id}, segment.location) for segment, rate in rates]
        return _build_series(str(path), records, SeriesOptions())
    labels, *others = read_predictions(path, replace(options, key_prefixes=[""]))
    if others:
        raise SauqeError(f"{path} has several systems, so it cannot be the labels")
    return labels


def read_predictions(path: Path, options: SeriesOptions) -> list[Series]:
    """Return a series for each system in `path`. Only comet-score's output has more than one.

    Raises:
        SauqeError: If the file is empty or malformed, or has an `hter` outside 0 to 1.
    """
    if detect_format(path) not in (None, "json", "jsonl") and not _is_critical_table(path, options):
        return [_build_series(str(path), _read_table(path, options), options)]
    lines = strip_trailing_blank_lines(read_whole_lines(path, options.encoding))
    if not lines:
        raise SauqeError(f"{path} is empty")
    locations = [f"{path}, line {number}" for number in range(1, len(lines) + 1)]
    first_line = next(filter(str.strip, lines)).strip()
    if first_line == "{" or first_line.startswith("["):
        return _parse_json_document(path, lines, options)
    if first_line.startswith("{"):
        records = [
            (parse_json(line, path, index + 1), locations[index])
            for index, line in enumerate(lines)
            if line.strip()
        ]
        return [_build_series(str(path), records, options)]
    if options.column:
        raise SauqeError(f"{path} is not a table or JSON, so it has no column {options.column}")
    return _parse_text(path, lines, locations, options.pair)


def _is_critical_table(path: Path, options: SeriesOptions) -> bool:
    """WMT 2021's critical errors are in TSV files that have no header."""
    if detect_format(path) != "tsv":
        return False
    first_line = next(InputFile(path, options.encoding).read_raw_lines(MAX_IN_MEMORY_BYTES), "")
    return _is_critical_label(strip_bom_and_newline(first_line).rpartition("\t")[2])


def _read_table(path: Path, options: SeriesOptions) -> list[tuple[dict[str, str], str]]:
    """Return the fields and location of each row, with columns that the reader has no role for."""
    encoding, names = options.encoding, [options.column] if options.column else [MQM, P_CRITICAL]
    # The reader returns any named column as the source. It can identify a row of totals only by
    # its real text columns, so those select the rows where the table has them.
    candidates = [*names, _SYSTEM] if detect_format(path) in _TABLE_FORMATS else ()
    columns = {
        name: _read_segments(path, ReadOptions(encoding, columns=[name] * 2)) for name in candidates
    }
    label_options = ReadOptions(encoding, labels_only=True)
    segments = (
        _read_segments(path, label_options)
        or _read_segments(path, ReadOptions(encoding))
        or next((column for column in columns.values() if column), [])
        or list(open_document(path, label_options).read_segments())  # raises the reader's own error
    )
    rows = [({**s.fields, "id": s.id or ""}, s.location) for s in segments if not s.skipped]
    for name, column in columns.items():
        cells = {segment.location: segment.src for segment in column}
        for fields, location in rows if cells else ():
            fields[name] = cells.get(location, "")
    return rows


def _read_segments(path: Path, options: ReadOptions) -> list[Segment]:
    """Return [] if the header does not have the columns that `options` require."""
    segments = open_document(path, options).read_segments()
    try:
        first = next(segments)
    except (SauqeError, StopIteration):
        return []
    return [first, *segments]


def _parse_text(
    path: Path, lines: Sequence[str], locations: Sequence[str], pair: str | None
) -> list[Series]:
    if _COMET_SEGMENT.fullmatch(lines[0]):
        return _parse_comet_text(lines, locations)
    if _is_critical_label(lines[0].rpartition("\t")[2]):
        rows = [line.split("\t") for line in lines]
        values = list(map(_parse_value, (row[-1] for row in rows), locations))
        has_ids = all(len(row) == _CRITICAL_FIELD_COUNT for row in rows)
        ids = [row[0] for row in rows] if has_ids else None
        return [Series(str(path), {P_CRITICAL: values}, locations, ids)]
    if is_score_submission(lines):
        scores = parse_scores(lines, path, pair)
        locations = [f"{path}, segment {index}" for index in range(len(scores))]
        return [Series(str(path), {SCORE if has_2022_header(lines) else NUMBER: scores}, locations)]
    return [Series(str(path), {NUMBER: list(map(_parse_value, lines, locations))}, locations)]


def _is_critical_label(text: str) -> bool:
    return text.strip().upper() in _CRITICAL_LABELS


def _parse_value(text: str, location: str) -> float:
    if (label := _CRITICAL_LABELS.get(text.strip().upper())) is not None:
        return label
    return (parse_hter if "%" in text else parse_number)(text, location)


def _parse_json_document(path: Path, lines: Sequence[str], options: SeriesOptions) -> list[Series]:
    """Parse an array of rows, or comet-score's object that has an array for each system."""
    content = parse_json("\n".join(lines), path, 1)
    systems = {str(path): content} if isinstance(content, list) else content
    if not systems or not all(isinstance(rows, list) for rows in systems.values()):
        raise SauqeError(f"{path} is not an array of rows, or the --to_json output of comet-score")
    return [
        _build_series(name, ((row, f"{name}, segment {i}") for i, row in enumerate(rows)), options)
        for name, rows in systems.items()
    ]


def _parse_comet_text(lines: Sequence[str], locations: Sequence[str]) -> list[Series]:
    systems: dict[str, list[_Record]] = defaultdict(list)
    for line, location in zip(lines, locations, strict=True):
        if segment := _COMET_SEGMENT.fullmatch(line):
            systems[segment["system"]].append((segment.groupdict(), location))
        elif not _COMET_SUMMARY.fullmatch(line):
            raise SauqeError(f"{location}: not a line of comet-score's output")
    return [_build_series(name, records, SeriesOptions()) for name, records in systems.items()]


def _build_series(name: str, records: Iterable[tuple[Any, str]], options: SeriesOptions) -> Series:
    """Parse one column of `read_records`, omitting the rows that scoring skipped."""
    rows, locations = [], []
    for record, location in records:
        fields = record if isinstance(record, dict) else {}
        if not fields.get("skipped"):
            rows.append(fields)
            locations.append(location)
    if not rows:
        raise SauqeError(f"{name} has no rows")
    key = options.column or _select_key(rows[:_KEY_SEARCH_ROWS], locations[0], options)
    quantity = _QUANTITY_BY_KEY.get(key.lower(), _QUANTITY_BY_KEY.get(key, NUMBER))
    if _is_critical_label(str(rows[0].get(key))):
        quantity = P_CRITICAL
    parse, values = parse_hter if quantity == HTER else _parse_value, []
    for fields, location in zip(rows, locations, strict=True):
        if fields.get(key) in (None, ""):
            raise SauqeError(f"{location}: {key} is missing")
        values.append(parse(str(fields[key]), location))
    ids, mt_systems = _list_names(rows, "id"), _list_names(rows, _SYSTEM)
    return Series(name, {quantity: values}, locations, ids, mt_systems)


def _select_key(rows: Sequence[Mapping[str, Any]], location: str, options: SeriesOptions) -> str:
    names = [name for name in _rank_quantities(options.quantity) if name != NUMBER]
    keys = [prefix + name for prefix in options.key_prefixes for name in names]
    for key in (*keys, "COMET"):
        if any(fields.get(key) not in (None, "") for fields in rows):
            return key
    raise SauqeError(
        f"{location}: none of {', '.join(QUANTITIES)} has a value; "
        "name another column with --pred-column or --gold-column"
    )


def _list_names(rows: Sequence[Mapping[str, Any]], key: str) -> list[str] | None:
    """Return the values of `key` as text, or None if no row has one."""
    names = ["" if fields.get(key) is None else str(fields[key]).strip() for fields in rows]
    return names if any(names) else None
