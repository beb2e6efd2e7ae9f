"""The XML and SGML evaluation sets of WMT and CCMT, in one file or in a file for each side.

A record's native form is the text of the translation file up to the offset at which its result
attributes are inserted.
"""

import html
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from html.parser import HTMLParser
from itertools import accumulate
from typing import IO

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.formats import markup
from comet_sauqe.io.formats.document import Document, Record, ScoredRecords
from comet_sauqe.io.inputs import MAX_IN_MEMORY_BYTES, InputFile, decode_stream
from comet_sauqe.io.results import ResultColumns, flatten_estimate, format_cell
from comet_sauqe.segment import Segment

_SIDES = {"src": "src", "srcset": "src", "ref": "ref", "refset": "ref", "hyp": "mt", "tstset": "mt"}
_ROOT_TAGS = {"dataset", "mteval", "srcset", "refset", "tstset"}
_RESULT_ATTRIBUTE = re.compile(r'\s+sauqe_\w+="[^"]*"')


@dataclass
class _SegElement:
    side: str
    system: str
    document: str
    id: str
    line_number: int
    column: int
    start_tag: str
    attributes: dict[str, str]
    language: str
    text_pieces: list[str] = field(default_factory=list)


class EvaluationSet(Document):
    """Each translation is paired with the source that has its document id and segment id."""

    format = "xml"
    can_drop_rows = False

    def read(self) -> Iterator[Record]:
        parsers = [_SetParser(file) for file in self.inputs]
        sources, translations = self._select_sides(parsers)
        sources_by_key = {(element.document, element.id): element for element in sources}
        translated_keys = {(element.document, element.id) for element in translations}
        for key in sorted(sources_by_key.keys() ^ translated_keys):
            incomplete_file = self.input if key in sources_by_key else self.inputs[0]
            if len(self.inputs) > 1 or key in translated_keys:
                raise SauqeError(f"{incomplete_file} lacks segment {key[1]} of document {key[0]}")

        text, offset = "".join(parsers[-1].lines), 0
        line_offsets = [0, *accumulate(map(len, parsers[-1].lines))]
        for element in translations:
            source = sources_by_key[element.document, element.id]
            tag_offset = line_offsets[element.line_number - 1] + element.column
            open_tag = element.start_tag.removesuffix(">").removesuffix("/")
            languages = {"language": element.language, "source_language": source.language}
            segment = Segment(
                "".join(source.text_pieces),
                "".join(element.text_pieces),
                f"{self.input}, line {element.line_number}",
                "/".join(filter(None, (element.system, element.document, element.id))),
                fields={"system": element.system, "document": element.document}
                | {name: tag for name, tag in languages.items() if tag}
                | {k: v for k, v in element.attributes.items() if k.startswith("sauqe_")},
            )
            yield Record(segment, text[offset:tag_offset] + _RESULT_ATTRIBUTE.sub("", open_tag))
            offset = tag_offset + len(open_tag)
        yield Record(None, text[offset:])

    def _select_sides(
        self, parsers: Sequence["_SetParser"]
    ) -> tuple[list[_SegElement], list[_SegElement]]:
        """Return the sources and the system outputs, or the references if there are no outputs."""
        first, last = parsers[0], parsers[-1]
        sources = first.elements_by_side["src"]
        translations = last.elements_by_side["mt"] or last.elements_by_side["ref"]
        if len(parsers) > 1:
            sources, translations = sources or first.elements, translations or last.elements
        if not (sources and translations):
            raise SauqeError(
                f"{self.input} has no {'translations' if sources else 'sources'}; "
                "give the two files with -s and -t"
            )
        return sources, translations

    def write(
        self, streams: Sequence[IO[bytes]], rows: ScoredRecords, additions: ResultColumns
    ) -> None:
        """Write the translation file, with each estimate as attributes of its `<seg>`."""
        write_text = self.make_text_writer(streams[0])
        for record, estimate in rows:
            cells = flatten_estimate(estimate, record.segment).items()
            attributes = (f' {name}="{html.escape(format_cell(value))}"' for name, value in cells)
            write_text(record.native + "".join(attributes))


class _SetParser(HTMLParser):
    """Collects `<seg>` elements. The SGML sets have bare `&` and `<`, and unquoted attributes."""

    def __init__(self, file: InputFile) -> None:
        super().__init__()
        self.file = file
        self.elements: list[_SegElement] = []
        self.elements_by_side: dict[str, list[_SegElement]] = defaultdict(list)
        self._side = self._system = self._document = self._language = ""
        self._open_element: _SegElement | None = None
        self._open_roots: list[str] = []
        self._seen_keys: set[tuple[str, ...]] = set()
        self._empty_count = 0
        stream = markup.read_markup(file)
        self.lines = list(decode_stream(stream, file, file.encoding, MAX_IN_MEMORY_BYTES))
        text = "".join(self.lines)
        if "<!ENTITY" in text:
            raise markup.build_entity_error(file)
        self.feed(text)
        self.close()
        if unclosed := ["seg"] if self._open_element else self._open_roots:
            raise SauqeError(
                f"{file}, line {len(self.lines)}: the file ends before </{unclosed[-1]}>"
            )
        if not self.elements:
            raise SauqeError(
                f"{file} is not XLIFF, TMX or Android resources, and has no <seg> elements"
            )

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._empty_count += 1
        if self._empty_count > markup.MAX_EMPTY_ELEMENTS:
            raise markup.build_empty_elements_error(f"{self.file}, line {self.getpos()[0]}")
        attributes = {name: value or "" for name, value in attrs}
        system = _get_first_attribute(attributes, "site", "sysid", "system", "translator")
        if tag in _ROOT_TAGS:
            self._open_roots.append(tag)
        if tag in _SIDES:
            self._side, self._system = _SIDES[tag], system
            set_attribute = "srclang" if self._side == "src" else "trglang"
            self._language = _get_first_attribute(attributes, "lang", set_attribute)
        elif tag == "supplemental":  # its <seg> elements are notes on the translations
            self._side = tag
        elif tag == "doc":
            self._document = _get_first_attribute(attributes, "docid", "id")
            self._system = system or self._system
        elif tag == "seg":
            self._open_segment(attributes)

    def _open_segment(self, attributes: dict[str, str]) -> None:
        key = self._side, self._system, self._document, attributes.get("id", "")
        if key in self._seen_keys:
            raise SauqeError(f"{self.file}, line {self.getpos()[0]}: a repeated segment id")
        self._seen_keys.add(key)
        language = self._language if re.fullmatch(r"\w{2,3}([-_]\w+)*", self._language) else ""
        start_tag = self.get_starttag_text() or ""
        self._open_element = _SegElement(*key, *self.getpos(), start_tag, attributes, language)
        self.elements.append(self._open_element)
        self.elements_by_side[self._side].append(self._open_element)

    def handle_endtag(self, tag: str) -> None:
        if tag in ("seg", "doc"):
            self._open_element = None
        if tag in self._open_roots:
            self._open_roots.remove(tag)

    def handle_data(self, data: str) -> None:
        if not data.isspace():
            self._empty_count = 0
        if self._open_element is not None:
            self._open_element.text_pieces.append(data)

    def unknown_decl(self, data: str) -> None:
        self.handle_data(data.removeprefix("CDATA["))


def _get_first_attribute(attributes: dict[str, str], *names: str) -> str:
    return next(filter(None, map(attributes.get, names)), "")
