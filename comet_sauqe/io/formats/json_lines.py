"""Tables of JSON objects: JSON Lines, or one array. A record's native form is its source text."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain, islice
from typing import IO, Any, NamedTuple

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.formats.columns import Columns
from comet_sauqe.io.formats.delimited import MAX_ROW_CHARACTERS
from comet_sauqe.io.formats.document import Document, ReadOptions, Record, ScoredRecords
from comet_sauqe.io.formats.table_parsing.headers import MAX_HEADER_SEARCH_ROWS, find_header
from comet_sauqe.io.inputs import (
    MAX_IN_MEMORY_BYTES,
    InputFile,
    decode_stream,
    strip_bom_and_newline,
)
from comet_sauqe.io.results import RESULT_COLUMNS, ResultColumns, build_json_object

_DECODER = json.JSONDecoder(parse_float=str, parse_int=str)  # numbers keep their spelling
_ARRAY_END = re.compile(r"\s*\]\s*\Z")
_WHITESPACE = re.compile(r"\s*")
_COMMA = re.compile(r"\s*,")


class _Item(NamedTuple):
    text: str  # unmodified, with the whitespace around it
    fields: dict[str, Any] | None = None  # None for a blank line, or a bracket of the array
    location: str = ""


@contextmanager
def _convert_json_errors(name: object, first_line: int) -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise SauqeError(f"{name}, line {line}: not valid JSON ({error.msg})") from None
    except (RecursionError, ValueError):
        raise SauqeError(f"{name}, line {first_line}: JSON nested too deep or too long") from None


def parse_json(text: str, name: object, first_line: int, **options: Any) -> Any:
    """Return the value of `text`, which starts at line `first_line` of the file `name`.

    `options` are passed to `json.loads`.

    Raises:
        SauqeError: If `text` is not valid JSON.
    """
    with _convert_json_errors(name, first_line):
        return json.loads(text, **options)


class JsonLines(Document):
    """One object on each line. The keys of an object are its column names."""

    format = "jsonl"

    def read(self) -> Iterator[Record]:
        items = self._parse_items()
        head = list(islice(items, MAX_HEADER_SEARCH_ROWS))

        @lru_cache(64)
        def choose_keys(keys: tuple[str, ...]) -> Columns:
            if find_header([[keys]], self.options) is None:
                expected = " and ".join(self.options.columns or ("src", "mt"))
                raise SauqeError(
                    f"{item.location}: expected the keys {expected}, but found "
                    f"{', '.join(keys)[:120]}. Name others with --columns SOURCE TRANSLATION."
                )
            objects = (fields for _, fields, _ in [*head, item] if fields)
            sample = [[_format_value(fields.get(key)) for key in keys] for fields in objects]
            columns = Columns.from_header(keys, sample, self.options, item.location)
            self.log_once(columns.describe_choice(str(self.input)))
            return columns

        for item in chain(head, items):
            if item.fields is None:
                yield Record(None, item.text)
                continue
            columns, values = choose_keys(tuple(item.fields)), list(item.fields.values())
            for index in columns.text_indices:
                if isinstance(values[index], list | dict):
                    raise SauqeError(f"{item.location}: {columns.header[index]} is not text")
            cells = {index: _format_value(values[index]) for index in columns.indices.values()}
            yield Record(columns.build_segment(cells, item.location), item.text)

    def _parse_items(self) -> Iterator[_Item]:
        name = str(self.input)
        for number, line in enumerate(self.input.read_raw_lines(6 * MAX_ROW_CHARACTERS), 1):
            location, text = f"{name}, line {number}", strip_bom_and_newline(line).strip()
            if not text:
                yield _Item(line)
                continue
            if not text.startswith("{") or text == "{":
                raise SauqeError(
                    f"{location}: expected one complete object on each line, or an array of "
                    "objects in a .json file. Give a pair of JSON catalogues with -s and -t."
                )
            with _convert_json_errors(name, number):
                fields = _DECODER.decode(text)
            yield _Item(line, fields, location)

    def write(
        self, streams: Sequence[IO[bytes]], rows: ScoredRecords, additions: ResultColumns
    ) -> None:
        write_text = self.make_text_writer(streams[0])
        is_unicode, separator = self.input.encoding.lower().startswith("utf"), ""
        for (segment, text), estimate in rows:
            if segment and estimate and additions.names:
                result = build_json_object(segment, estimate)
                added = {name: result.get(name.removeprefix("sauqe_")) for name in additions.names}
                has_results = any(name in segment.fields for name in RESULT_COLUMNS)
                text = _add_members(text, added, has_results, text.isascii() or not is_unicode)
            write_text(separator + text if segment else text)
            separator = "," if segment and self.format == "json" else ""


class JsonArray(JsonLines):
    """A `.json` file: one array of objects, or JSON Lines if it does not start with `[`."""

    def __init__(self, inputs: Sequence[InputFile], options: ReadOptions) -> None:
        super().__init__(inputs, options)
        self.input.spool_pipe()
        lines = map(strip_bom_and_newline, self.input.read_raw_lines(MAX_IN_MEMORY_BYTES))
        if not (first_line := next(filter(str.strip, lines), "")):
            raise SauqeError(f"{self.input} is empty")
        if first_line.lstrip().startswith("["):
            self.format = "json"

    def _parse_items(self) -> Iterator[_Item]:
        return self._parse_array() if self.format == "json" else super()._parse_items()

    def _parse_array(self) -> Iterator[_Item]:
        file, name = self.input, str(self.input)
        text = "".join(
            decode_stream(file.read_into_memory(), name, file.encoding, MAX_IN_MEMORY_BYTES)
        )
        end = text.index("[") + 1
        yield _Item(text[:end])
        item_count, line_number, counted_offset = 0, 1, 0
        while not _ARRAY_END.match(text, end):
            with _convert_json_errors(name, 1):
                if item_count and not (comma := _COMMA.match(text, end)):
                    raise json.JSONDecodeError("Expecting ',' or a final ']'", text, end)
                start = comma.end() if item_count and comma else end
                offset = start + len(_WHITESPACE.match(text, start)[0])  # type: ignore[index]
                fields, end = _DECODER.raw_decode(text, offset)
            new_line_count = text.count("\n", counted_offset, offset)
            item_count, line_number = item_count + 1, line_number + new_line_count
            counted_offset, location = offset, f"{name}, line {line_number}"
            location += "" if new_line_count else f", item {item_count}"
            if not isinstance(fields, dict):
                raise SauqeError(f"{location}: expected an object with the keys src and mt")
            yield _Item(text[start:end], fields, location)
        yield _Item(text[end:])


def _format_value(value: object) -> str:
    if isinstance(value, list):
        return json.dumps(value)
    return "" if value is None else str(value)


def _add_members(text: str, added: dict[str, object], has_results: bool, ascii_only: bool) -> str:
    """Return the JSON object `text` with `added`, which replaces any earlier results.

    Without earlier results the members are spliced in, which preserves numbers and escapes.
    """
    start, end = text.index("{"), text.rindex("}")
    if has_results:
        fields = json.loads(text[start : end + 1])
        fields = {key: value for key, value in fields.items() if key not in RESULT_COLUMNS} | added
        return text[:start] + json.dumps(fields, ensure_ascii=ascii_only) + text[end + 1 :]
    members = text[:end].rstrip()
    return f"{members}, {json.dumps(added, ensure_ascii=ascii_only)[1:-1]}{text[len(members) :]}"
