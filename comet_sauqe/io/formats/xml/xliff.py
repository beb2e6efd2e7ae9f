"""XLIFF 1 and 2, with the extensions of Trados, memoQ, Phrase and WorldServer.

The first record's native form is the root element. A segment's is its unit and its `UnitSegment`.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Any, NamedTuple

from comet_sauqe.io.formats import markup
from comet_sauqe.io.formats.document import Document, Record, ScoredRecords
from comet_sauqe.io.formats.notes import format_note, parse_note
from comet_sauqe.io.formats.units import Content, build_segment
from comet_sauqe.io.formats.xml.inline import read_content
from comet_sauqe.io.formats.xml.xliff_annotations import (
    Note,
    SegmentAnnotation,
    annotate_unit,
    is_marked,
    read_notes,
)
from comet_sauqe.io.formats.xml.xliff_units import (
    UnitSegment,
    find_child,
    read_max_length,
    read_status,
    split_unit,
)
from comet_sauqe.io.results import ResultColumns

_PHRASE_NAMESPACE_PREFIX = "http://www.memsource.com/mxlf/"


class _FileContext(NamedTuple):
    """What the units of a `<file>` element share."""

    id_prefix: str
    fields: dict[str, str]
    native_codes: Mapping[str, str]  # from the header of SDLXLIFF, by tag id
    is_phrase_file: bool
    counts_code_points: bool


class Xliff(Document):
    """An XLIFF file, with a segment for each unit or for each segment of a unit.

    Attributes:
        mark_review_state: Whether `write` also sets the standard's state on the segments that skip
            review, and records each score in the standard's quality attributes.
    """

    format = "xliff"
    can_drop_rows = False  # the file could no longer be merged into the original
    mark_review_state: bool = False

    def read(self) -> Iterator[Record]:
        root = markup.parse_tree(self.input, self.options.encoding, "xliff")
        yield Record(None, root)
        files = root.findall("{*}file")
        for file, name in zip(files, _choose_file_names(files), strict=True):
            context = self._build_file_context(file, name)
            for unit in file.iter("{*}trans-unit", markup.qualify_name(file, "unit")):
                yield from self._read_unit(unit, context)

    def _build_file_context(self, file: Any, name: str) -> _FileContext:
        root = file.getparent()
        fields = {
            "document": name,
            "language": file.get("target-language") or root.get("trgLang"),
            "source_language": file.get("source-language") or root.get("srcLang"),
        }
        tag_definitions = file.iterfind("{*}header/{*}tag-defs/{*}tag/{*}ph")
        profiles = file.find("{*}profiles")
        return _FileContext(
            f"{name}/" if name else "",
            {key: value for key, value in fields.items() if value},
            {code.getparent().get("id"): code.text for code in tag_definitions},
            ".mxliff" in self.input.path.name.lower()
            or any(uri.startswith(_PHRASE_NAMESPACE_PREFIX) for uri in file.nsmap.values()),
            profiles is None or profiles.get("generalProfile") == "xliff:codepoints",
        )

    def _read_unit(self, unit: Any, context: _FileContext) -> Iterator[Record]:
        location = f"{self.input}, line {unit.sourceline}"
        unit_id, native_codes = context.id_prefix + unit.get("id", ""), context.native_codes
        if (original_data := find_child(unit, "originalData")) is not None:
            native_codes = {data.get("id"): data.text for data in original_data if not len(data)}

        def read_side(element: Any | None) -> Content:
            return read_content(element, location, native_codes, context.is_phrase_file)

        segments, notes = split_unit(unit), read_notes(unit)
        targets = [read_side(segment.target) for segment in segments]
        max_length, unit_length = read_max_length(unit, context.counts_code_points), 0
        if max_length is not None:
            unit_length = sum(len(read_side(e).text) for e in _list_target_elements(unit, segments))
        for segment, target in zip(segments, targets, strict=True):
            source = None if segment.source is None else read_side(segment.source)
            note = notes.get(segment.id, Note())
            fields = context.fields | parse_note(note.cells)
            if "language" not in fields and (language := _get_target_language(unit, segment)):
                fields["language"] = language
            if max_length is not None:  # the unit's limit, less what its other segments use
                fields["max_length"] = str(max(0, max_length - unit_length + len(target.text)))
            status = read_status(unit, segment, source == target, is_marked(unit, segment, note))
            segment_id, segment_location = unit_id, location
            if segment.id is not None:
                element = segment.source if segment.target is None else segment.target
                line_number = (unit if element is None else element).sourceline
                segment_id = f"{unit_id}/{segment.id}"
                segment_location = f"{self.input}, line {line_number}"
            yield Record(
                build_segment(source, target, segment_location, segment_id, fields, status),
                (unit, segment),
            )

    def write(
        self, streams: Sequence[IO[bytes]], rows: ScoredRecords, additions: ResultColumns
    ) -> None:
        """Write the file with a note for each estimate, replacing those of an earlier run."""
        rows = iter(rows)
        root = next(rows)[0].native
        results_by_unit = defaultdict(list)
        for (segment, (unit, elements)), estimate in rows:
            if estimate:
                note = format_note(estimate, segment)
                results_by_unit[unit].append(SegmentAnnotation(elements, estimate, note))
        for unit, results in results_by_unit.items():
            annotate_unit(unit, results, self.mark_review_state)
        markup.write_tree(streams[0], root, additions.signature)


def _choose_file_names(files: Sequence[Any]) -> list[str]:
    """Return a unique name for each `<file>` element, or an empty name if there is only one."""
    if len(files) == 1:
        return [""]
    names: dict[str, None] = {}
    for number, file in enumerate(files, 1):
        name = file.get("original") or file.get("id") or str(number)
        names[f"{name}#{number}" if name in names else name] = None
    return list(names)


def _get_target_language(unit: Any, segment: UnitSegment) -> str | None:
    target = segment.target if (whole := find_child(unit, "target")) is None else whole
    return None if target is None else target.get(markup.XML_LANGUAGE)


def _list_target_elements(unit: Any, segments: Sequence[UnitSegment]) -> list[Any]:
    """Return the elements whose text makes up the target of `unit`, spaces included."""
    if (target := find_child(unit, "target")) is not None:
        return [target]
    elements = [segment.target for segment in segments]
    for ignorable in unit.iterchildren("{*}ignorable"):
        elements += ignorable.findall("{*}target") or ignorable.findall("{*}source")
    return elements
