"""JSON catalogues, as i18next, Vue I18n, Flutter (ARB) and browser extensions use them."""

import re
from collections.abc import Iterator, Sequence
from typing import IO, Any

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.formats.catalogs.keyed import Entry, Key, KeyedPair
from comet_sauqe.io.formats.document import ScoredRecords
from comet_sauqe.io.formats.json_lines import parse_json
from comet_sauqe.io.formats.units import Content
from comet_sauqe.io.inputs import MAX_IN_MEMORY_BYTES, InputFile, decode_stream
from comet_sauqe.io.results import ResultColumns, build_json_object, encode_json_line

MAX_DEPTH = 100

_STRING = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"')


class NestedJson(KeyedPair):
    """Each string value is an entry, whose key is its path of member names and array indices."""

    format = "nested-json"

    def parse_file(self, file: InputFile) -> tuple[list[Entry], None]:
        lines = list(
            decode_stream(file.read_into_memory(), file, file.encoding, MAX_IN_MEMORY_BYTES)
        )
        # Objects become tuples of pairs, which keep duplicate names.
        root = parse_json("".join(lines).removeprefix("\ufeff"), file, 1, object_pairs_hook=tuple)
        if not isinstance(root, tuple | list):
            raise SauqeError(f"{file}, line 1: expected a JSON object or array")
        # The parser reports no positions, but no string spans lines and their order is known.
        line_numbers = (n for n, line in enumerate(lines, 1) for _ in _STRING.finditer(line))
        is_arb, is_extension = ".arb" in file.path.suffixes, "_locales" in file.path.parts

        def collect_entries(value: Any, key: Key) -> Iterator[Entry]:
            if len(key) > MAX_DEPTH:
                raise SauqeError(f"{file}: JSON nested more than {MAX_DEPTH} levels deep")
            if isinstance(value, str):
                is_metadata = (is_arb and key[0].startswith("@")) or (
                    is_extension and key[1:] != ("message",)
                )
                yield Entry(key, Content(value), next(line_numbers), not is_metadata)
            elif isinstance(value, tuple):
                for name, member in value:
                    next(line_numbers)
                    yield from collect_entries(member, (*key, name))
            elif isinstance(value, list):
                for index, item in enumerate(value):
                    yield from collect_entries(item, (*key, str(index)))

        return list(collect_entries(root, ())), None

    def write(
        self, streams: Sequence[IO[bytes]], rows: ScoredRecords, additions: ResultColumns
    ) -> None:
        """Write the estimates as JSON Lines. In a copy, an application would load them as text."""
        for (segment, _), estimate in rows:
            if segment and estimate:
                streams[0].write(encode_json_line(build_json_object(segment, estimate)))
