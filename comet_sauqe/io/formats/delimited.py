"""CSV and TSV. A record's native form is a `_Row`."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import IO, ClassVar, NamedTuple

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.formats.columns import Columns, make_missing_header_error
from comet_sauqe.io.formats.document import Document, Record, ScoredRecords
from comet_sauqe.io.formats.table_parsing.headers import SAMPLE_ROW_COUNT, find_header
from comet_sauqe.io.formats.table_parsing.tsv_quoting import TsvSplitter
from comet_sauqe.io.inputs import strip_bom_and_newline
from comet_sauqe.io.lines import MAX_SEGMENT_CHARACTERS
from comet_sauqe.io.results import ResultColumns, flatten_estimate, format_cell

MAX_ROW_CHARACTERS = 10 * MAX_SEGMENT_CHARACTERS

# A spreadsheet evaluates a cell that starts like this, unless it is a number or has a leading
# apostrophe. An existing apostrophe gets another, so that the guard can be removed exactly.
_FORMULA = r"""(?='*\s*[=+\-@])(?!\s*[-+]?[\d.,]*(?:[eE][-+]?\d+)?%?"?\Z)"""
_UNGUARDED, _GUARD = re.compile(f'^"?{_FORMULA}'), re.compile(f"^(\"?)'{_FORMULA}")
_CARRIAGE_RETURN_SENTINEL = "\udffe"  # `csv` would end a row at a carriage return
_INNER_CARRIAGE_RETURN = re.compile(r"\r(?!\r?\n?\Z)")


class _Row(NamedTuple):
    lines: list[str]  # unmodified, with their terminators
    cells: list[str]  # unquoted
    quoted_cells: list[str]  # as they are written to a scored copy


class _Layout(NamedTuple):
    delimiter: str
    columns: Columns
    header_line: int = 0  # the line number, or 0 if there is no header
    has_quoted_header: bool = False
    has_spaces: bool = False  # after each delimiter of the header


class Csv(Document):
    """A table whose delimiter is detected from its first rows."""

    format = "csv"
    delimiters: ClassVar[str] = ",;\t|"

    def read(self) -> Iterator[Record]:
        lines = self.input.read_raw_lines(MAX_ROW_CHARACTERS)
        self._head = head = list(islice(lines, SAMPLE_ROW_COUNT))
        if not head and not self.options.header:
            return
        if not "".join(map(strip_bom_and_newline, head)).strip():
            raise SauqeError(f"{self.input} is empty")
        self._layout = self._find_header_layout() if self.options.header else self._infer_layout()
        delimiter, columns, header_line, *_ = self._layout
        name, width = str(self.input), len(columns.header)
        self.log_once(columns.describe_choice(f"{name}, line {header_line or 1}"))
        line_number = header_line or 1
        for line in head[: line_number - 1]:
            cells = strip_bom_and_newline(line).split(delimiter)
            yield Record(None, self._remove_guards(_Row([line], cells, cells)))
        min_width = max(columns.text_indices, default=0) + 1
        rows = self._parse_rows(chain(head[line_number - 1 :], lines), line_number)
        for row in map(self._remove_guards, rows):
            location, values = f"{name}, line {line_number}", dict(enumerate(row.cells))
            is_data = columns.is_data_row(values) if header_line else row.cells not in ([], [""])
            if not is_data or line_number == header_line:
                yield Record(None, row)
            elif len(values) < min_width or "".join(row.cells[width:]).strip():
                raise SauqeError(f"{location}: {len(values)} cells, but the first row has {width}")
            else:
                yield Record(columns.build_segment(values, location), row)
            line_number += len(row.lines)

    def _remove_guards(self, row: _Row) -> _Row:
        """Undo `escape_formula` if the file is a scored copy."""
        if "sauqe_score" not in self._layout.columns.indices:
            return row
        return _Row(row.lines, *([_GUARD.sub(r"\1", cell) for cell in cells] for cells in row[1:]))

    def _find_header_layout(self) -> _Layout:
        samples = [dict(self._parse_sample(delimiter)) for delimiter in self.delimiters]
        tables = [list(sample.values()) for sample in samples]
        match = find_header(tables, self.options)
        if match is None:
            first_line = next(filter(str.strip, map(strip_bom_and_newline, self._head)))
            if self.format == "tsv" and "\t" not in first_line and re.search("[,;]", first_line):
                raise SauqeError(
                    f"{self.input} is read as TSV, but no tab-separated header was found; "
                    "give --input-format csv if its delimiter is a comma or a semicolon"
                )
            raise make_missing_header_error(self.input, [first_line], self.options)
        table_index, row_index = match
        delimiter, line_number = self.delimiters[table_index], list(samples[table_index])[row_index]
        header, *body = tables[table_index][row_index:]
        columns = Columns.from_header(
            header, body, self.options, f"{self.input}, line {line_number}"
        )
        line = strip_bom_and_newline(self._head[line_number - 1])
        has_spaces = line.count(f"{delimiter} ") == len(header) - 1 > 0
        return _Layout(delimiter, columns, line_number, line.startswith('"'), has_spaces)

    def _infer_layout(self) -> _Layout:
        """Choose the delimiter of a table that has no header."""
        tables = {
            delimiter: [cells for _, cells in self._parse_sample(delimiter) if cells]
            for delimiter in self.delimiters
        }
        ratings = {delimiter: _rate_delimiter(rows) for delimiter, rows in tables.items()}
        delimiter, *ties = (d for d in self.delimiters if ratings[d] == max(ratings.values()))
        if ties and ratings[delimiter][0]:
            raise SauqeError(
                f"{self.input}: the delimiter could be {delimiter!r} or {ties[0]!r}; "
                f"add a header row such as src{ties[0]}mt, or quote the cells"
            )
        width = len(tables[delimiter][0])
        return _Layout(delimiter, Columns.from_numbers(width, self.options, str(self.input)))

    def _parse_sample(self, delimiter: str) -> Iterator[tuple[int, list[str]]]:
        """Yield the line number and cells of each row of the head, tolerating invalid quoting."""
        lines = [strip_bom_and_newline(line).replace("\r", " ") + "\n" for line in self._head]
        index = 0
        while index < len(lines):
            reader = csv.reader(lines[index:], delimiter=delimiter, strict=True)
            try:
                cells, line_count = next(reader), reader.line_num
            except csv.Error:
                line, line_count = lines[index][:-1], 1
                cells = line.split(delimiter) if delimiter == "\t" or '"' not in line else [line]
            yield index + 1, cells
            index += line_count

    def _parse_rows(self, lines: Iterator[str], line_number: int) -> Iterator[_Row]:
        """Yield the rows of `lines`, the first of which has this `line_number`."""
        row_lines: list[str] = []

        def record_line(line: str) -> str:
            row_lines.append(line)
            text = line.removeprefix("\ufeff")
            return _INNER_CARRIAGE_RETURN.sub(_CARRIAGE_RETURN_SENTINEL, text)

        reader = csv.reader(
            map(record_line, lines),
            delimiter=self._layout.delimiter,
            strict=True,
            skipinitialspace=self._layout.has_spaces,
        )
        try:
            for row in reader:
                cells = [cell.replace(_CARRIAGE_RETURN_SENTINEL, "\r") for cell in row]
                if len(row_lines) > 1 and self._could_be_separate_rows(row_lines, cells):
                    raise SauqeError(
                        f"{self.input}, line {line_number}: a quote joins {len(row_lines)} lines "
                        "that could be separate rows; escape the quote, or quote the header's "
                        "cells if these lines are one row"
                    )
                yield _Row(row_lines.copy(), cells, list(map(self._quote_cell, cells)))
                line_number += len(row_lines)
                row_lines.clear()
        except csv.Error as error:
            cause = f"a quote is not closed or not doubled ({error})"
            if "limit" in str(error):
                cause = f"a cell is above {MAX_SEGMENT_CHARACTERS:,} characters, or {cause}"
            raise SauqeError(f"{self.input}, line {line_number}: not valid CSV: {cause}") from None

    def _could_be_separate_rows(self, lines: Sequence[str], cells: Sequence[str]) -> bool:
        """Return whether a multiline row looks like unquoted rows with literal quotes in two."""
        delimiter, columns, header_line, has_quoted_header, _ = self._layout
        multiline_cells = [cell for cell in cells if "\n" in cell]
        if not header_line or has_quoted_header or len(multiline_cells) > 1:
            return False
        delimiter_count, *other_counts = {line.count(delimiter) for line in lines}
        has_full_lines = not other_counts and delimiter_count >= max([1, *columns.text_indices])
        # In prose, a comma or semicolon is followed by a space or ends the line.
        _, *fields = "".join(multiline_cells).split(delimiter)
        is_prose = all(field[:1].isspace() for field in fields) or any(f[:1] == " " for f in fields)
        return has_full_lines and not is_prose

    def _quote_cell(self, cell: str) -> str:
        special_characters = self._layout.delimiter + '"\r\n'
        if self._layout.has_quoted_header or any(map(cell.__contains__, special_characters)):
            return '"{}"'.format(cell.replace('"', '""'))
        return cell

    def write(
        self, streams: Sequence[IO[bytes]], rows: ScoredRecords, additions: ResultColumns
    ) -> None:
        write_text = self.make_text_writer(streams[0])
        if not additions.names:
            for record, _ in rows:
                write_text("".join(record.native.lines))
            return
        for row_number, ((segment, row), estimate) in enumerate(rows, 1):
            delimiter, columns, header_line, *_ = self._layout
            if row_number == 1:
                write_text("\ufeff" * self._head[0].startswith("\ufeff"))
                terminator = "\r\n" if self._head[0].endswith("\r\n") else "\n"
                indices = columns.assign_result_columns(additions.names, len(columns.header))
                width = max(indices.values()) + 1
            cells = row.quoted_cells
            if segment or row_number == header_line:  # each line above the header is one record
                cells = cells + [""] * (width - len(cells))
                values = flatten_estimate(estimate, segment) if segment else {n: n for n in indices}
                for name, index in indices.items():
                    cells[index] = self._quote_cell(self._format_value(values.get(name, "")))
            if header_line:  # a table with no header is a corpus, and not for a spreadsheet
                cells = [escape_formula(cell, reversible=True) for cell in cells]
            write_text(delimiter.join(cells) + terminator)

    def _format_value(self, value: float | str) -> str:
        """Use a decimal comma with semicolons, as the locales that have that delimiter do."""
        has_comma = self._layout.delimiter == ";" and not isinstance(value, str)
        return format_cell(value).replace(".", ",") if has_comma else format_cell(value)


def _rate_delimiter(rows: Sequence[Sequence[str]]) -> tuple[bool, bool, bool]:
    """Return a sort key for the delimiter that produced `rows`. Higher is more plausible.

    In order: it splits most rows; it is rarely followed by a space, as punctuation is; and it
    gives every row the same width.
    """
    later_cells = [cell for row in rows for cell in row[1:]]
    return (
        2 * sum(len(row) > 1 for row in rows) > len(rows),
        2 * sum(cell.startswith(" ") for cell in later_cells) < len(later_cells),
        len(set(map(len, rows))) == 1,
    )


def escape_formula(cell: str, reversible: bool = False) -> str:
    """Return `cell` with an apostrophe before text that a spreadsheet would evaluate.

    With `reversible`, such text gets another apostrophe even if it has one already.
    """
    match = _UNGUARDED.match(cell)
    if not match or (cell[match.end()] == "'" and not reversible):
        return cell
    return f"{match[0]}'{cell[match.end() :]}"


class Tsv(Csv):
    """A tab-separated table, whose quotes may be literal. With no header they always are."""

    format = "tsv"
    delimiters = "\t"

    def _infer_layout(self) -> _Layout:
        width = next(filter(strip_bom_and_newline, self._head)).count("\t") + 1
        return _Layout("\t", Columns.from_numbers(width, self.options, str(self.input)))

    def _parse_rows(self, lines: Iterator[str], line_number: int) -> Iterator[_Row]:
        _, columns, header_line, has_quoted_header, _ = self._layout
        if not header_line:
            for line in lines:
                cells = strip_bom_and_newline(line).split("\t")
                yield _Row([line], cells, cells)
            return
        width, min_width = len(columns.header), max(columns.text_indices, default=0) + 1
        widths = (line.count("\t") + 1 for line in self._head[header_line:] if '"' not in line)
        has_short_rows = any(max(2, min_width) <= row_width < width for row_width in widths)
        splitter = TsvSplitter(
            width, min_width, has_quoted_header, has_short_rows, MAX_ROW_CHARACTERS
        )
        for row_lines, cells in splitter.split_rows(lines):
            yield _Row(row_lines, list(map(splitter.unquote_cell, cells)), cells)
