"""Line-aligned text files. Only a line feed terminates a line."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import chain, zip_longest
from pathlib import Path
from typing import IO

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.inputs import InputFile, decode_stream, strip_bom_and_newline

MAX_SEGMENT_CHARACTERS = 100_000

_SURROGATE = re.compile("[\ud800-\udfff]")


def decode_lines(stream: IO[bytes], name: object, encoding: str | None) -> Iterator[str]:
    """Yield the lines of `stream` without terminators. `name` is used in error messages."""
    return map(
        strip_bom_and_newline,
        decode_stream(stream, name, encoding or "utf-8", MAX_SEGMENT_CHARACTERS),
    )


def stream_lines(file: InputFile) -> Iterator[str]:
    """Yield the lines of `file` without terminators. `decode_stream` lists the errors."""
    return map(strip_bom_and_newline, file.read_raw_lines(MAX_SEGMENT_CHARACTERS))


def read_lines(path: Path, encoding: str | None = None) -> list[str]:
    """Return the lines of `path` without terminators. `decode_stream` lists the errors."""
    return list(stream_lines(InputFile(path, encoding)))


def check_segment_text(text: str, location: str) -> None:
    """Raise `SauqeError`, naming `location`, if `text` is too long or is not valid Unicode."""
    if len(text) > MAX_SEGMENT_CHARACTERS:
        raise SauqeError(
            f"{location}: {len(text):,} characters, and the limit is {MAX_SEGMENT_CHARACTERS:,}"
        )
    if not text.isascii() and (match := _SURROGATE.search(text)):
        raise SauqeError(f"{location}: contains the unpaired surrogate U+{ord(match[0]):X}")


def read_aligned(*paths: Path, encoding: str | None = None) -> list[list[str]]:
    """Return the lines of each file. Raise `SauqeError` if the line counts differ."""
    rows = list(
        zip_aligned_lines([(path, stream_lines(InputFile(path, encoding))) for path in paths])
    )
    return [[row[index] for row in rows] for index in range(len(paths))]


def zip_aligned_lines(files: Sequence[tuple[object, Iterable[str]]]) -> Iterator[tuple[str, ...]]:
    """Yield a tuple of corresponding lines from `files`, which are (name, lines) pairs.

    Raises:
        SauqeError: If the line counts differ, unless all the surplus lines are blank.
    """
    rows = zip_longest(*(lines for _, lines in files))
    for row_count, row in enumerate(rows):
        if None not in row:
            yield row
            continue
        counts, has_text = [row_count] * len(files), False
        for rest in chain([row], rows):
            counts = [count + (line is not None) for count, line in zip(counts, rest, strict=True)]
            has_text = has_text or any(line and line.strip("\ufeff").strip() for line in rest)
        if has_text:
            check_line_counts(zip((name for name, _ in files), counts, strict=True))


def strip_trailing_blank_lines(lines: Iterable[str], min_count: int = 0) -> list[str]:
    """Return `lines` without trailing blank ones, but keep at least `min_count` lines."""
    result = list(lines)
    while len(result) > min_count and not result[-1].strip():
        result.pop()
    return result


def read_document_ids(path: Path, encoding: str | None) -> list[str]:
    """Return the document id on each line of `path`. Raise `SauqeError` if one is empty."""
    ids = strip_trailing_blank_lines(
        sys.intern(line.strip()) for line in stream_lines(InputFile(path, encoding))
    )
    if "" in ids:
        raise SauqeError(f"{path}, line {ids.index('') + 1}: the document's id is empty")
    return ids


def check_aligned(columns: Iterable[tuple[object, Sized]]) -> None:
    """Raise `SauqeError` if `columns`, which are (name, values) pairs, differ in length."""
    check_line_counts((name, len(column)) for name, column in columns)


def check_line_counts(line_counts: Iterable[tuple[object, int]]) -> None:
    """Raise `SauqeError` if the counts of these (name, line count) pairs differ."""
    (first_name, expected), *others = line_counts
    for name, count in others:
        if count != expected:
            raise SauqeError(f"{first_name} has {expected} lines but {name} has {count}")
