"""Java `.properties` files. An entry's native form is the number of its first line."""

from collections.abc import Sequence
from typing import IO

import javaproperties

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.formats.catalogs.keyed import Entry, KeyedPair
from comet_sauqe.io.formats.document import ScoredRecords
from comet_sauqe.io.formats.notes import COMMENT_PREFIX, format_note, replace_comment_lines
from comet_sauqe.io.formats.units import Content
from comet_sauqe.io.inputs import MAX_IN_MEMORY_BYTES, InputFile, decode_stream
from comet_sauqe.io.results import ResultColumns

MAX_CONTINUATION_LINES = 1000  # the parser takes quadratic time in their number

_COMMENT_MARKER = "#"
_NOTE_PREFIX = f"{_COMMENT_MARKER} {COMMENT_PREFIX}"


class Properties(KeyedPair):
    """Resource bundles, in UTF-8 as since Java 9, with or without `\\uXXXX` escapes."""

    format = "properties"

    def parse_file(self, file: InputFile) -> tuple[list[Entry], tuple[list[str], set[int]]]:
        lines = list(
            decode_stream(file.read_into_memory(), file, file.encoding, MAX_IN_MEMORY_BYTES)
        )
        _check_continuation_lines(lines, file)
        entries, note_line_numbers, note, number = [], set(), "", 1
        try:
            for element in javaproperties.parse("".join(lines).removeprefix("\ufeff")):
                if isinstance(element, javaproperties.KeyValue):
                    content = Content(element.value)
                    entries.append(Entry((element.key,), content, number, True, note, number))
                note = ""
                if element.source.startswith(_NOTE_PREFIX):
                    note = element.source.removeprefix(_NOTE_PREFIX).rstrip("\r\n")
                    note_line_numbers.add(number)
                number += element.source.count("\n")
        except javaproperties.InvalidUEscapeError as error:
            raise SauqeError(
                f"{file}, line {number}: invalid escape sequence {error.escape}"
            ) from None
        return entries, (lines, note_line_numbers)

    def write(
        self, streams: Sequence[IO[bytes]], rows: ScoredRecords, additions: ResultColumns
    ) -> None:
        """Write the translation file, with a comment for each estimate and for the signature."""
        rows = iter(rows)
        lines, old_line_numbers = next(rows)[0].native
        notes = {number: [format_note(estimate, segment)] for (segment, number), estimate in rows}
        first_line_number = min(set(range(1, len(old_line_numbers) + 2)) - old_line_numbers)
        notes.setdefault(first_line_number, []).insert(0, additions.signature)
        text = "".join(replace_comment_lines(lines, old_line_numbers, notes, _COMMENT_MARKER))
        streams[0].write(text.encode(self.input.encoding, "backslashreplace"))


def _check_continuation_lines(lines: Sequence[str], file: InputFile) -> None:
    count = 0
    for number, line in enumerate(lines, 1):
        count = count + 1 if line.rstrip("\r\n").endswith("\\") else 0
        if count > MAX_CONTINUATION_LINES:
            raise SauqeError(
                f"{file}, line {number}: a value continues for more than "
                f"{MAX_CONTINUATION_LINES:,} lines"
            )
