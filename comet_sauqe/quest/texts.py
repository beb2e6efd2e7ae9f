"""The input of QuEst++: segments with per-segment extras, and the readers of those extras."""

import csv
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.lines import read_lines, strip_trailing_blank_lines
from comet_sauqe.text.numbers import parse_number

# The names of the extras. A feature lists the ones that it reads among its requirements.
TEXT = "text"
ALIGNMENTS = "alignments"  # a list of (source, target) for each segment
PSEUDO_REFERENCES = "pseudo-references"  # other systems' translations
WORD_PROBABILITIES = "word probabilities"  # the decoder's, as natural logs
WORD_TAGS = "word tags"  # the counts of words and of BAD words
SENTENCE_SCORES = "sentence scores"
DOCUMENTS = "documents"  # a document id
COLUMN = "column "  # a prefix, followed by the column's name

LOWER_MODEL_EXTRAS = {"sentence": WORD_TAGS, "document": SENTENCE_SCORES}
_DELIMITERS = "\t;,"  # in order of precedence; without any, cells are separated by spaces
_OK_TAGS = "OK", "Good", "GOOD"
_MISSING_VALUES = "nan", "inf", "na", "n/a"  # in a first row, they do not make it a header


@dataclass(frozen=True)
class Texts:
    """Columns with a value for each segment. `tokenized` means that spaces separate tokens."""

    extras: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    tokenized: bool = False

    @classmethod
    def from_pairs(cls, pairs: Sequence[tuple[str, str]], tokenized: bool = False) -> Self:
        """Return the (source, translation) `pairs`, with no other extras."""
        return cls({TEXT: pairs}, tokenized)

    @property
    def pairs(self) -> Sequence[tuple[str, str]]:
        """Each (source, translation). Raises `SauqeError` if there is no text."""
        if TEXT not in self.extras:
            raise SauqeError("the source and the translation are required: give -s and -t")
        return self.extras[TEXT]

    def __len__(self) -> int:
        return len(next(iter(self.extras.values())))

    def copy_with_extra(self, name: str, values: Sequence[Any]) -> "Texts":
        """Return a copy whose extra `name` is `values`."""
        return replace(self, extras={**self.extras, name: values})

    def select_rows(self, rows: Sequence[int]) -> "Texts":
        """Return a copy with only the segments at the indices `rows`."""
        selected = {name: [values[row] for row in rows] for name, values in self.extras.items()}
        return replace(self, extras=selected)


def read_columns(path: Path, encoding: str | None) -> dict[str, list[float]]:
    """Read a numeric table with an optional header, and return its columns by extra name.

    Empty rows and empty columns are ignored.

    Raises:
        SauqeError: If the file is empty, rows differ in length, or a cell is not a number.
    """
    numbered = enumerate((line.replace("\r", "") for line in read_lines(path, encoding)), 1)
    lines = {number: line for number, line in numbered if line.strip(_DELIMITERS + " ")}
    if not lines:
        raise SauqeError(f"{path} is empty")
    first_number = min(lines)
    delimiter = next((d for d in _DELIMITERS if d in lines[first_number].strip()), " ")
    stripped = (line.rstrip(delimiter + " \t") for line in lines.values())
    rows = list(csv.reader(stripped, delimiter=delimiter, skipinitialspace=True))
    if len(rows) != len(lines):
        raise SauqeError(f"{path}: a quoted cell is not closed on its own line")
    for number, row in zip(lines, rows, strict=True):
        if len(row) != len(rows[0]):
            raise SauqeError(
                f"{path}, line {number}: {len(row)} cells, "
                f"but line {first_number} has {len(rows[0])}"
            )
    has_header = any(
        cell.strip()[:1].isalpha() for cell in rows[0] if cell.lower() not in _MISSING_VALUES
    )
    locations = [f"{path}, line {number}" for number in lines][has_header:]
    columns: dict[str, list[float]] = {}
    for index, cells in enumerate(filter(any, zip(*rows, strict=True)), 1):
        name = COLUMN + (cells[0].strip() if has_header else str(index))
        if name in columns:
            raise SauqeError(f"{path}, line {first_number}: two columns have the same name")
        columns[name] = list(map(parse_number, cells[has_header:], locations))
    return columns


def read_word_probabilities(
    path: Path, encoding: str | None, segment_count: int = 0
) -> list[list[float]]:
    """Read a line of probabilities or their logs for each segment, and return natural logs.

    Raises:
        SauqeError: If a value is out of range. If any is negative, all must be logs.
    """
    rows = [
        [parse_number(cell, f"{path}, line {number}") for cell in line.split()]
        for number, line in enumerate(
            strip_trailing_blank_lines(read_lines(path, encoding), segment_count), 1
        )
    ]
    is_logarithmic = any(value < 0 for row in rows for value in row)
    for number, row in enumerate(rows, 1):
        if max(row, default=0) > (1e-3 if is_logarithmic else 1):
            kind = "log-probability" if is_logarithmic else "probability"
            raise SauqeError(f"{path}, line {number}: {max(row)} is not a {kind}")
    return (
        rows if is_logarithmic else [[math.log(max(value, 1e-20)) for value in row] for row in rows]
    )


def count_bad_tags(tags: Sequence[str]) -> tuple[int, int]:
    """Return the number of `tags`, and the number that are not OK."""
    return len(tags), sum(tag != "OK" for tag in tags)


def read_tags(
    path: Path, encoding: str | None, segment_count: int, lengths: Sequence[int] = ()
) -> list[list[str]]:
    """Read a line of tags for each segment. If token `lengths` are given, drop any gap tags.

    Raises:
        SauqeError: If a line does not match its length, or no tag is OK.
    """
    rows = [
        line.split()
        for line in strip_trailing_blank_lines(read_lines(path, encoding), segment_count)
    ]
    for number, (tags, length) in enumerate(zip(rows, lengths, strict=False), 1):
        if len(tags) == 2 * length + 1:
            tags[:] = tags[1::2]
        if len(tags) != length:
            raise SauqeError(
                f"{path}, line {number}: {len(tags)} tags for {length} tokens. "
                "If the tags are for the text's own tokens, give --tokenized."
            )
    if any(rows) and not any(tag in _OK_TAGS for tags in rows for tag in tags):
        raise SauqeError(f"{path}: no word is tagged OK, the required tag for a correct word")
    return [["OK" if tag in _OK_TAGS else tag for tag in tags] for tags in rows]
