"""The columns of a table, and the conversion of its rows to segments."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.formats.document import ReadOptions
from comet_sauqe.io.formats.table_parsing.column_names import (
    METADATA_ROLES,
    TEXT_ROLES,
    parse_column_name,
    parse_language_header,
)
from comet_sauqe.io.formats.table_parsing.headers import Table, choose_columns
from comet_sauqe.io.results import RESULT_COLUMNS
from comet_sauqe.segment import Segment

_TOTALS_LABEL = re.compile("total|sum|average|mean|合计|总计|平均", re.IGNORECASE)
_LANGUAGE_FIELDS = {"src": "source_language", "mt": "language"}


@dataclass(frozen=True)
class Columns:
    """A header, with the index of each column that has a role, such as `src`, `mt` or `id`."""

    header: Sequence[str]
    indices: dict[str, int]

    @classmethod
    def from_header(
        cls, header: Sequence[str], sample: Table, options: ReadOptions, location: str
    ) -> Self:
        """Return the columns of a header that `find_header` found, as `choose_columns` does."""
        return cls(header, choose_columns(header, sample, options, location))

    @classmethod
    def from_numbers(cls, width: int, options: ReadOptions, location: str) -> Self:
        """Return the columns of a table that has `width` columns and no header.

        Raises:
            SauqeError: If `options.columns` are not numbers from 1 to `width`.
        """
        numbers = options.columns or ("1", "2")
        if not all(number.isdecimal() and 1 <= int(number) <= width for number in numbers):
            raise SauqeError(
                f"{location}: the columns are numbered 1 to {width}, so there is no "
                f"{' and '.join(numbers)}; choose with --columns"
            )
        return cls([""] * width, {"src": int(numbers[0]) - 1, "mt": int(numbers[1]) - 1})

    @cached_property
    def text_indices(self) -> list[int]:
        """The indices of the source and translation columns. A table of labels may lack them."""
        return [self.indices[role] for role in TEXT_ROLES if role in self.indices]

    @cached_property
    def _joined_header(self) -> str:
        return "".join(map(str.strip, self.header))

    @cached_property
    def _header_languages(self) -> dict[str, str]:
        languages = {}
        for role, field in _LANGUAGE_FIELDS.items():
            name = self.header[self.indices[role]] if role in self.indices else ""
            if name and (language := parse_column_name(name).language or _parse_bare_name(name)):
                languages[field] = language
        return languages

    def describe_choice(self, location: str) -> str:
        """Return a message that names the source and translation columns, or "" without both."""
        names = [repr(self.header[i].strip() or i + 1) for i in self.text_indices]
        if len(set(self.text_indices)) < 2:
            return ""
        return f"{location}: the source is column {names[0]}, and the translation is {names[1]}."

    def build_segment(self, cells: Mapping[int, str], location: str) -> Segment:
        """Return the segment of a row whose `cells` are keyed by column index."""
        fields = {role: cells.get(index, "") for role, index in self.indices.items()}
        src, mt, identifier = fields.pop("src", ""), fields.pop("mt", ""), fields.pop("id", None)
        for role in METADATA_ROLES:
            if (cell := fields.pop(role, "").strip()) and (value := _parse_metadata(role, cell)):
                fields[role] = value
        return Segment(src, mt, location, identifier, fields=self._header_languages | fields)

    def is_data_row(self, cells: Mapping[int, str]) -> bool:
        """Return False for an empty row, a row of totals or a repetition of the header."""
        text = "".join(map(str.strip, cells.values()))
        if _TOTALS_LABEL.match(text):
            return any(map(cells.get, self.text_indices)) and text != self._joined_header
        return bool(text) and text != self._joined_header

    def assign_result_columns(self, names: Sequence[str], width: int) -> dict[str, int]:
        """Return the column index for each of `names`, and for each result of an earlier run.

        Existing result columns are reused, and new ones start at the index `width`.
        """
        existing = {name: self.indices[name] for name in RESULT_COLUMNS if name in self.indices}
        new_names = [name for name in names if name not in existing]
        return existing | {name: width + offset for offset, name in enumerate(new_names)}


def _parse_bare_name(name: str) -> str | None:
    return None if parse_column_name(name).role else parse_language_header(name)


def _parse_metadata(role: str, cell: str) -> str | None:
    """Return a language as its tag, or None if it is not recognized. Other values are unchanged."""
    if role == "max_length":
        return cell
    from comet_sauqe.io.formats.table_parsing.languages import parse_language

    return parse_language(cell)


def make_missing_header_error(
    location: object, first_row: Sequence[str], options: ReadOptions
) -> SauqeError:
    """Return the error for a table with no recognized header, which quotes `first_row`."""
    expected = " and ".join(options.columns or TEXT_ROLES)
    actual = ", ".join(filter(None, map(str.strip, first_row)))[:120]
    if options.labels_only:
        return SauqeError(f"{location}: no column is named hter or score; it begins {actual!r}")
    return SauqeError(
        f"{location}: no header names the columns {expected}; it begins {actual!r}. "
        "Rename them, or give --columns SOURCE TRANSLATION or --no-header."
    )
