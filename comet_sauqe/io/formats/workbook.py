"""Excel workbooks: every visible sheet that has a source and a translation column.

Saving with openpyxl would lose shapes and the values of formulas. Results are therefore inserted
into each sheet's XML, and every other member of the archive is copied unchanged.
"""

import copy
import logging
import re
import zipfile
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import IO, Any, NamedTuple

from lxml import etree
from openpyxl.utils.cell import coordinate_to_tuple, get_column_letter

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.formats.columns import Columns, make_missing_header_error
from comet_sauqe.io.formats.document import Document, Record, ScoredRecords
from comet_sauqe.io.formats.table_parsing.headers import SAMPLE_ROW_COUNT, find_header
from comet_sauqe.io.formats.table_parsing.worksheets import (
    MAX_COLUMN_COUNT,
    Worksheet,
    read_worksheets,
)
from comet_sauqe.io.results import ResultColumns, flatten_estimate

_MAX_CELL_CHARACTERS = 32_767  # Excel's limit
_NON_XML_CHARACTER = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

_NewCells = dict[int, Mapping[int, float | str | None]]  # by row number and then by column index


class _SheetTable(NamedTuple):
    """A sheet that has a source and a translation column."""

    sheet: Worksheet
    columns: Columns
    header_row: int  # the row number, or 0 if there is no header


class Workbook(Document):
    """An xlsx file. A record's native form is its `_SheetTable` and its row number."""

    format = "xlsx"
    can_drop_rows = False  # formulas and charts refer to rows by number

    def read(self) -> Iterator[Record]:
        for table in self._tables:
            yield from self._read_table(table)

    @cached_property
    def _tables(self) -> list[_SheetTable]:
        self._content = self.input.read_into_memory()
        sheets = read_worksheets(self._content, self.input)
        tables = {sheet.path: self._find_table(sheet) for sheet in sheets if sheet.rows}
        if not any(tables.values()):
            first_row = next((row for sheet in sheets for row in sheet.rows.values()), {})
            raise make_missing_header_error(self.input, list(first_row.values()), self.options)
        for sheet in sheets:
            location = self._format_location(sheet)
            if table := tables.get(sheet.path):
                self.log_once(table.columns.describe_choice(location))
            elif sheet.rows or not sheet.is_visible:
                cause = "no header was found" if sheet.is_visible else "it is hidden"
                self.log_once(f"{location}: not scored, because {cause}.", logging.WARNING)
        return list(filter(None, tables.values()))

    def _format_location(self, sheet: Worksheet, row_number: int = 0) -> str:
        return f"{self.input}, sheet {sheet.title}" + (f", row {row_number}" if row_number else "")

    def _find_table(self, sheet: Worksheet) -> _SheetTable | None:
        head: dict[int, list[str]] = {}
        for number, cells in islice(sheet.rows.items(), SAMPLE_ROW_COUNT):
            if head and number - 1 not in head:
                head[number - 1] = []  # represents any number of empty rows
            head[number] = [cells.get(index, "") for index in range(max(cells) + 1)]
        rows = list(head.values())
        if not self.options.header:
            width, location = max(map(len, rows)), self._format_location(sheet)
            return _SheetTable(sheet, Columns.from_numbers(width, self.options, location), 0)
        match = find_header([rows], self.options)
        if match is None:
            return None
        header_row, (header, *body) = list(head)[match[1]], rows[match[1] :]
        location = self._format_location(sheet, header_row)
        return _SheetTable(
            sheet, Columns.from_header(header, body, self.options, location), header_row
        )

    def _read_table(self, table: _SheetTable) -> Iterator[Record]:
        sheet, columns, header_row = table
        merged_cells = {index: sheet.map_merged_cells(index) for index in columns.indices.values()}
        yield Record(None, (table, header_row))
        heading_rows = []
        for number, stored_cells in sheet.rows.items():
            if number <= header_row or not columns.is_data_row(stored_cells):
                continue
            # A merged range stores its value in its top-left cell.
            origins = {
                index: (m.first_row, m.first_column) if (m := rows.get(number)) else (number, index)
                for index, rows in merged_cells.items()
            }
            text_origins = {origins[index] for index in columns.text_indices}
            if len(text_origins) < len(set(columns.text_indices)):
                heading_rows.append(number)
                continue
            if text_origins and max(row for row, _ in text_origins) < number:
                continue  # the source and the translation both continue from a row above
            location = self._format_location(sheet, number)
            if cause := next(filter(None, map(sheet.cell_errors.get, text_origins)), None):
                raise SauqeError(f"{location}: {cause}")
            cells = {i: sheet.rows.get(r, {}).get(c, "") for i, (r, c) in origins.items()}
            yield Record(columns.build_segment(cells, location), (table, number))
        if heading_rows:
            numbers = ", ".join(map(str, heading_rows[:5])) + ", ..." * (len(heading_rows) > 5)
            self.log_once(
                f"{self._format_location(sheet)}: rows not scored, because one merged cell covers "
                f"both the source and the translation: {numbers}.",
                logging.WARNING,
            )

    def write(
        self, streams: Sequence[IO[bytes]], rows: ScoredRecords, additions: ResultColumns
    ) -> None:
        results: dict[str, dict[int, Mapping[str, float | str]]] = defaultdict(dict)
        for (segment, (table, row_number)), estimate in rows:
            results[table.sheet.path][row_number] = flatten_estimate(estimate, segment)
        tables = {table.sheet.path: table for table in self._tables}
        with zipfile.ZipFile(self._content) as old, zipfile.ZipFile(streams[0], "w") as new:
            for entry in old.infolist():
                content = old.read(entry)
                if table := tables.get(entry.filename):
                    content = self._add_results(content, table, results[entry.filename], additions)
                new.writestr(entry, content)

    def _add_results(
        self,
        content: bytes,
        table: _SheetTable,
        results: Mapping[int, Mapping[str, float | str]],
        additions: ResultColumns,
    ) -> bytes:
        """Return the sheet's XML with `results`, which are keyed by row number."""
        width = _compute_used_width(table, list(results))
        indices = table.columns.assign_result_columns(additions.names, width)
        if max(indices.values(), default=0) >= MAX_COLUMN_COUNT:
            location = self._format_location(table.sheet)
            raise SauqeError(f"{location}: there are no free columns for the results")
        new_cells: _NewCells = {
            number: {index: values.get(name) for name, index in indices.items()}
            for number, values in results.items()
        }
        new_cells[table.header_row] = {index: name for name, index in indices.items()}
        root = etree.fromstring(content, etree.XMLParser(resolve_entities=False, no_network=True))
        _insert_cells(root, new_cells)
        _unhide_columns(root, [index for index in indices.values() if index >= width])
        return bytes(etree.tostring(root, encoding="UTF-8", xml_declaration=True, standalone=True))


def _compute_used_width(table: _SheetTable, result_rows: Sequence[int]) -> int:
    """Return the index after the table's last value, and after the merges of `result_rows`."""
    rows = table.sheet.rows.items()
    last_indices = [max(cells) for number, cells in rows if number >= table.header_row]
    for first_row, last_row, _, last_column in table.sheet.merged_ranges:
        if bisect_left(result_rows, first_row) < bisect_left(result_rows, last_row + 1):
            last_indices.append(last_column)
    return max(last_indices) + 1


def _insert_cells(root: Any, new_cells: _NewCells) -> None:
    row_number = last_column = 0
    for row in root.iterfind("{*}sheetData/{*}row"):
        row_number, column, cells = int(float(row.get("r", row_number + 1))), 0, {}
        for cell in row.findall("{*}c"):
            column = coordinate_to_tuple(cell.get("r"))[1] if cell.get("r") else column + 1
            cells[column] = cell
        for index, value in new_cells.get(row_number, {}).items():
            reference = f"{get_column_letter(index + 1)}{row_number}"
            cells[index + 1] = _create_cell(row, reference, value)
        row[:] = [*(cells[column] for column in sorted(cells)), *row.findall("{*}extLst")]
        row.attrib.pop("spans", None)
        last_column = max([last_column, *cells])
    for dimension in root.iterfind("{*}dimension"):
        dimension.set("ref", f"A1:{get_column_letter(last_column)}{row_number}")


def _create_cell(row: Any, reference: str, value: float | str | None) -> Any:
    namespace = row.tag.removesuffix("row")
    cell = row.makeelement(f"{namespace}c", r=reference)
    if isinstance(value, str):  # an inline string is never evaluated as a formula
        cell.set("t", "inlineStr")
        text = _NON_XML_CHARACTER.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
        inline_string = etree.SubElement(cell, f"{namespace}is")
        etree.SubElement(inline_string, f"{namespace}t").text = text[:_MAX_CELL_CHARACTERS]
    elif value is not None:
        etree.SubElement(cell, f"{namespace}v").text = repr(value)
    return cell


def _unhide_columns(root: Any, indices: Collection[int]) -> None:
    """Remove the consecutive columns `indices` from every range of hidden columns."""
    for element in root.findall("{*}cols/{*}col") if indices else ():
        if element.get("hidden") in ("1", "true"):
            first, last = int(element.get("min")), int(element.get("max"))
            for low, high in (first, min(last, min(indices))), (max(first, max(indices) + 2), last):
                if low <= high:
                    element.addprevious(remainder := copy.copy(element))
                    remainder.attrib.update({"min": str(low), "max": str(high)})
            element.getparent().remove(element)
    for element in root.findall("{*}cols"):
        if len(element) == 0:  # the schema requires a child
            root.remove(element)
