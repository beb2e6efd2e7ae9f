"""Splitting TSV into rows and cells.

Spreadsheets quote a cell that contains a line break, and corpora have literal quotes. A quote is
therefore literal unless the lines that it would join cannot be separate rows.
"""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from comet_sauqe.io.inputs import strip_bom_and_newline

_QUOTED_CONTENT = r'[^"]*+(?:""[^"]*+)*+'
_CLOSED_CELL = re.compile(f'"{_QUOTED_CONTENT}"')
_OPEN_CELL = re.compile(f'"{_QUOTED_CONTENT}')
_CELL = re.compile(rf'\t("{_QUOTED_CONTENT}"(?=\t|\Z)|[^\t]*)')
_CELL_OR_OPEN_CELL = re.compile(rf'\t("{_QUOTED_CONTENT}(?:"(?=\t|\Z)|\Z)|[^\t]*)')
_NEEDS_QUOTES = re.compile('["\t\r\n]|^$')


@dataclass(frozen=True)
class TsvSplitter:
    """The properties of a TSV file that decide whether a quote is literal."""

    width: int  # of the header
    min_width: int  # the number of cells that includes the source and the translation
    has_quoted_header: bool
    has_short_rows: bool  # a spreadsheet never omits trailing cells
    max_row_characters: int

    def split_rows(self, lines: Iterator[str]) -> Iterator[tuple[list[str], list[str]]]:
        """Yield the unmodified lines of each row and its cells, quotes included, in linear time."""
        lookahead: deque[str] = deque()
        while line := (lookahead.popleft() if lookahead else next(lines, "")):
            row_lines = [line]
            cells = strip_bom_and_newline(line).split("\t")
            if '"' in line:
                joined_lines = self._read_until_closed(line, lookahead, lines)
                if len(joined_lines) > 1 and self._is_one_row(joined_lines):
                    row_lines, cells = joined_lines, _split_quoted_cells(joined_lines)
                else:
                    lookahead.extendleft(reversed(joined_lines[1:]))
                    if self.has_quoted_header or len(cells) > self.width:
                        cells = _split_quoted_cells(row_lines)
            yield row_lines, cells

    def unquote_cell(self, cell: str) -> str:
        """Return the text of `cell`. Its quotes are literal unless a spreadsheet would add them."""
        if _CLOSED_CELL.fullmatch(cell) and (
            self.has_quoted_header or _NEEDS_QUOTES.search(cell[1:-1])
        ):
            return cell[1:-1].replace('""', '"')
        return cell

    def _read_until_closed(
        self, first_line: str, lookahead: deque[str], lines: Iterator[str]
    ) -> list[str]:
        """Return `first_line` and the following lines while a quoted cell is open."""
        result, size = [first_line], len(first_line)
        cells = _CELL_OR_OPEN_CELL.findall(f"\t{strip_bom_and_newline(first_line)}")
        cell_count = len(cells)
        while (
            _OPEN_CELL.fullmatch(cells[-1])
            and cell_count <= self.width
            and size <= self.max_row_characters
            and (line := lookahead.popleft() if lookahead else next(lines, ""))
        ):
            result.append(line)
            cells = _CELL_OR_OPEN_CELL.findall(f'\t"{strip_bom_and_newline(line)}')
            cell_count, size = cell_count + len(cells) - 1, size + len(line)
            if not (_OPEN_CELL.fullmatch(cells[0]) or _CLOSED_CELL.fullmatch(cells[0])):
                break
        return result

    def _is_one_row(self, lines: Sequence[str]) -> bool:
        cells = _split_quoted_cells(lines)
        multiline_cells = [cell for cell in cells if "\n" in cell]
        if len(cells) > self.width or not all(map(_CLOSED_CELL.fullmatch, multiline_cells)):
            return False
        if sum(line.count("\t") + 1 >= self.min_width for line in lines) < 2:
            return True
        if self.has_quoted_header and all(map(_CLOSED_CELL.fullmatch, cells)):
            return len(cells) == self.width
        has_inner_tab = any("\t" in cell for cell in multiline_cells)
        return len(cells) == self.width and not (has_inner_tab or self.has_short_rows)


def _split_quoted_cells(lines: Sequence[str]) -> list[str]:
    return _CELL.findall("\t" + strip_bom_and_newline("".join(lines)))
