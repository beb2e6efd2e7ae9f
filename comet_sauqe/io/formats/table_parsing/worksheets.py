"""Reading the cells of an xlsx file, in time proportional to the number of stored cells.

openpyxl's public readers create every row and cell up to the highest index, and its read-only mode
omits merged ranges. This module, and no other, therefore uses its internal classes.
"""

import warnings
import zipfile
import zlib
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any, NamedTuple

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.utils.cell import get_column_letter, range_boundaries
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, ROW_TAG, WorkSheetParser
from openpyxl.xml.constants import SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.inputs import InputFile

MAX_ROW_NUMBER, MAX_COLUMN_COUNT = 1_048_576, 16_384  # Excel's limits

_MERGED_RANGE_TAG = f"{{{SHEET_MAIN_NS}}}mergeCell"
# The time and memory of parsing grow with the number of tags, which deflate can shrink 1,000-fold.
_MAX_TAGS_PER_BYTE, _TAG_ALLOWANCE = 20, 100_000
_INVALID_FILE_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),  # from the archive
    *(SyntaxError, LookupError, ValueError, TypeError, AttributeError),  # from its XML
)


class MergedRange(NamedTuple):
    """Inclusive bounds. Rows are numbered from 1, and columns are indexed from 0."""

    first_row: int
    last_row: int
    first_column: int
    last_column: int


@dataclass
class Worksheet:
    """The non-empty cells of a sheet, by row number and then by column index."""

    title: str
    path: str  # of its XML in the archive
    is_visible: bool
    rows: dict[int, dict[int, str]] = field(default_factory=dict)
    cell_errors: dict[tuple[int, int], str] = field(default_factory=dict)  # why one has no text
    merged_ranges: list[MergedRange] = field(default_factory=list)  # sorted

    def map_merged_cells(self, column: int) -> dict[int, MergedRange]:
        """Return the merged range that covers `column` in each non-empty row that has one."""
        row_numbers, ranges, index = list(self.rows), {}, 0
        for merged in self.merged_ranges:
            if merged.first_column <= column <= merged.last_column:
                index = bisect_left(row_numbers, merged.first_row, index)
                while index < len(row_numbers) and row_numbers[index] <= merged.last_row:
                    ranges[row_numbers[index]] = merged
                    index += 1
        return ranges


def read_worksheets(content: BytesIO, file: InputFile) -> list[Worksheet]:
    """Return the worksheets in `content`, which was read from `file`. Hidden ones have no rows.

    Raises:
        SauqeError: If the file is invalid, or exceeds the size limits or Excel's own.
    """
    try:
        _check_expansion(zipfile.ZipFile(content), len(content.getbuffer()), file)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about what it would not save
            return list(_parse_workbook(ExcelReader(content, True, keep_links=False), file))
    except _INVALID_FILE_ERRORS as error:
        cause = str(error).partition("\n")[0]
        raise SauqeError(f"{file}: cannot be read as an xlsx file ({cause})") from None


def _check_expansion(archive: zipfile.ZipFile, compressed_size: int, file: InputFile) -> None:
    file.check_size(sum(entry.file_size for entry in archive.infolist()))
    tag_count = sum(archive.read(entry).count(b"<") for entry in archive.infolist())
    if tag_count > _TAG_ALLOWANCE + _MAX_TAGS_PER_BYTE * compressed_size:
        raise SauqeError(
            f"{file}: {compressed_size:,} bytes expand to {tag_count:,} XML tags, "
            f"and the limit is {_MAX_TAGS_PER_BYTE} for each byte"
        )


def _parse_workbook(reader: Any, file: InputFile) -> Iterator[Worksheet]:
    reader.read_manifest()
    reader.read_strings()
    reader.read_workbook()
    apply_stylesheet(reader.archive, reader.wb)
    entries = {
        relation.target: (entry, relation) for entry, relation in reader.parser.find_sheets()
    }
    for path, (entry, relation) in entries.items():
        if not relation.Type.endswith("/worksheet"):
            continue
        sheet = Worksheet(entry.name, path, entry.state not in ("hidden", "veryHidden"))
        if sheet.is_visible:
            parser = WorkSheetParser(
                reader.archive.open(path),
                reader.shared_strings,
                data_only=True,
                epoch=reader.wb.epoch,
                date_formats=reader.wb._date_formats,
                timedelta_formats=reader.wb._timedelta_formats,
            )
            _parse_sheet(parser, sheet, f"{file}, sheet {sheet.title}")
        yield sheet


def _parse_sheet(parser: Any, sheet: Worksheet, location: str) -> None:
    previous_number = 0
    for _, element in iterparse(parser.source):
        if element.tag == _MERGED_RANGE_TAG:
            first_column, first_row, last_column, last_row = range_boundaries(element.get("ref"))
            _check_bounds(last_row, last_column, location)
            merged = MergedRange(first_row, last_row, first_column - 1, last_column - 1)
            sheet.merged_ranges.append(merged)
        elif element.tag == ROW_TAG:
            row_number, cells = parser.parse_row(element)
            _check_bounds(row_number, max((cell["column"] for cell in cells), default=1), location)
            if row_number <= previous_number:
                raise SauqeError(f"{location}: row {row_number} follows row {previous_number}")
            for cell, cell_element in zip(cells, element, strict=True):
                _add_cell(sheet, row_number, cell, cell_element.find(FORMULA_TAG) is not None)
            previous_number = row_number
            element.clear()
    sheet.merged_ranges.sort()


def _check_bounds(row_number: int, column_number: int, location: str) -> None:
    if row_number > MAX_ROW_NUMBER or column_number > MAX_COLUMN_COUNT:
        raise SauqeError(
            f"{location}: row {row_number:,}, column {column_number:,} is outside Excel's limits "
            f"of {MAX_ROW_NUMBER:,} rows and {MAX_COLUMN_COUNT:,} columns"
        )


def _add_cell(sheet: Worksheet, row_number: int, cell: dict[str, Any], has_formula: bool) -> None:
    value, column = cell["value"], cell["column"] - 1
    if value is None and not has_formula:
        return
    sheet.rows.setdefault(row_number, {})[column] = "" if value is None else unescape(str(value))
    if cell["data_type"] == "e":
        cause = f"holds the error {value}"
    elif value is None and cell["data_type"] != "str":
        cause = "is a formula with no saved value; open the file in a spreadsheet and save it"
    else:
        return
    name = f"{get_column_letter(column + 1)}{row_number}"
    sheet.cell_errors[row_number, column] = f"cell {name} {cause}"
