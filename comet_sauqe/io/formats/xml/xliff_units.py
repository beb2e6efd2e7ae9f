"""The structure of an XLIFF unit: its segments, their workflow status and its length limit."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from comet_sauqe.io.formats.markup import get_local_name
from comet_sauqe.io.formats.units import APPROVED, LOCKED, NOT_TRANSLATABLE, UNTRANSLATED, has_text
from comet_sauqe.io.formats.xml.inline import is_tracked_deletion

_TRUE_VALUES = {"true", "yes", "locked", "1"}
# The standard's `state`, then Trados's `conf`, then memoQ's `status`.
_APPROVED_STATES = {
    *("final", "signed-off", "reviewed"),
    *("ApprovedTranslation", "ApprovedSignOff"),
    *("ManuallyConfirmed", "Reviewer1Confirmed", "Reviewer2Confirmed", "Proofread"),
}
_INITIAL_STATES = {"new", "needs-translation", "initial", "NotStarted"}
_SIZE_RESTRICTION = "{urn:oasis:names:tc:xliff:sizerestriction:2.0}sizeRestriction"


class UnitSegment(NamedTuple):
    """The elements of one segment of a unit."""

    id: str | None  # None if the unit has one segment
    source: Any | None
    target: Any | None
    status_elements: list[Any]  # whose attributes give its status, apart from the unit's


def split_unit(unit: Any) -> list[UnitSegment]:
    """Return the segments of a `<unit>` or `<trans-unit>`, with unique ids."""
    if get_local_name(unit) == "unit":
        segments = [
            UnitSegment(e.get("id"), find_child(e, "source"), find_child(e, "target"), [e])
            for e in unit.iterchildren("{*}segment")
        ]
    else:
        segments = _split_trans_unit(unit)
    if len(segments) == 1:
        return [segments[0]._replace(id=None)]
    explicit_ids, used_ids = {segment.id for segment in segments}, set()
    for index, segment in enumerate(segments):
        number = str(index + 1)
        if segment.id is None or segment.id in used_ids:
            # "#" cannot occur in an XLIFF 2 id.
            segments[index] = segment._replace(
                id=f"#{number}" if number in explicit_ids else number
            )
        used_ids.add(segment.id)
    return segments


def find_child(element: Any, local_name: str) -> Any | None:
    """Return the first child with `local_name` in the namespace of `element`, or None."""
    namespace, brace, _ = element.tag.rpartition("}")
    tag = namespace + brace + local_name
    for child in element:  # several times as fast as `find`
        if child.tag == tag:
            return child
    return None


def _split_trans_unit(unit: Any) -> list[UnitSegment]:
    """Split by `<seg-source>`, unless the target's markers cannot be aligned with it."""
    source, target = find_child(unit, "source"), find_child(unit, "target")
    status_elements = [] if target is None else [target]
    for metadata in unit.iterchildren("{*}segment-metadata"):  # WorldServer
        status_elements += metadata.iterchildren("{*}status")
    segmented = find_child(unit, "seg-source")
    whole_unit = [
        UnitSegment(None, segmented if source is None else source, target, status_elements)
    ]
    if segmented is None:
        return whole_unit
    source_markers, source_remainder = _find_segment_markers(segmented)
    target_markers, target_remainder = ([], "") if target is None else _find_segment_markers(target)
    has_unmarked_text = has_text(target_remainder) and (
        target_remainder.split() != source_remainder.split()
    )
    pairs = _align_markers(source_markers, target_markers)
    if not (source_markers and pairs) or has_unmarked_text:
        return whole_unit
    if target is not None and not target_markers:
        return whole_unit
    definitions = {e.get("id"): [e] for e in unit.iterfind("{*}seg-defs/{*}seg")}  # Trados
    return [
        UnitSegment(mid, source, target, status_elements + definitions.get(mid, []))
        for mid, source, target in pairs
    ]


def _find_segment_markers(parent: Any) -> tuple[list[Any], str]:
    """Return the `<mrk mtype="seg">` elements in `parent`, and the text outside them."""
    markers, pieces = [], [parent.text or ""]
    for child in parent:
        if get_local_name(child) in ("mrk", "g") and not is_tracked_deletion(child):
            is_marker = child.get("mtype") == "seg"
            nested_markers, text = ([child], "") if is_marker else _find_segment_markers(child)
            markers += nested_markers
            pieces.append(text)
        pieces.append(child.tail or "")
    return markers, "".join(pieces)


def _align_markers(sources: list[Any], targets: list[Any]) -> list[tuple[str | None, Any, Any]]:
    """Return the mid, source and target of each segment, or [] if the alignment is ambiguous.

    Markers are joined by mid if one side has all of the other's. Otherwise, equally many are
    joined by position. A surplus target is paired with an empty source.
    """
    sources_by_mid, targets_by_mid = (
        {m.get("mid"): m for m in side} for side in (sources, targets)
    )
    all_by_mid = sources_by_mid | targets_by_mid
    are_unique = len(sources_by_mid) == len(sources) and len(targets_by_mid) == len(targets)
    if are_unique and len(all_by_mid) == max(len(sources), len(targets)):
        return [
            (mid, sources_by_mid.get(mid, marker.makeelement("mrk")), targets_by_mid.get(mid))
            for mid, marker in all_by_mid.items()
        ]
    if len(sources) == len(targets):
        return [(s.get("mid"), s, t) for s, t in zip(sources, targets, strict=True)]
    return []


def read_status(
    unit: Any, segment: UnitSegment, is_source_copy: bool, is_marked: bool
) -> str | None:
    """Return the reason for skipping `segment` that its file states, or None.

    XLIFF has no lock and few states, so each tool adds attributes in its own namespace.

    Args:
        unit: The unit of `segment`.
        segment: The segment.
        is_source_copy: Whether its target equals its source.
        is_marked: Whether an earlier run set its final state, which is then no approval.
    """
    status = None
    for name, value in _iterate_attributes([unit, *segment.status_elements]):
        if name in ("locked", "lock_status") and value.lower() in _TRUE_VALUES:
            return LOCKED
        if name == "subState" and value.endswith(":locked"):
            return LOCKED
        if name in ("state", "conf", "status"):
            if value in _INITIAL_STATES and is_source_copy:
                status = UNTRANSLATED
            elif value in _APPROVED_STATES and not (is_marked and name == "state"):
                status = status or APPROVED
        elif (name, value) == ("approved", "yes") or (
            # Phrase stores the workflow level at which the segment was confirmed.
            name == "confirmed" and value.lower() not in ("", "0", "false", "no")
        ):
            status = status or APPROVED
    return NOT_TRANSLATABLE if _get_inherited(unit, "translate") == "no" else status


def _iterate_attributes(elements: Sequence[Any]) -> Iterator[tuple[str, str]]:
    return ((name.rpartition("}")[2], value) for e in elements for name, value in e.items())


def _get_inherited(element: Any, attribute: str) -> str:
    while element is not None:
        if value := element.get(attribute):
            return str(value)
        element = element.getparent()
    return ""


def read_max_length(unit: Any, counts_code_points: bool) -> int | None:
    """Return the most characters that the target of `unit` may have, or None.

    Args:
        unit: A `<unit>` or `<trans-unit>`.
        counts_code_points: Whether the size profile of an XLIFF 2 file counts characters.
    """
    limits = [unit.get("{MQXliff}maxlengthchars", "")]
    if get_local_name(unit) == "unit":
        if counts_code_points:
            # "MIN,MAX" or "MAX". A group's limit is on the sum of its units, so it bounds each.
            scopes = unit, *unit.iterancestors()
            limits += (e.get(_SIZE_RESTRICTION, "").rpartition(",")[2].strip() for e in scopes)
    elif (width := _get_inherited(unit, "maxwidth")) and _get_inherited(
        unit, "size-unit"
    ) == "char":
        limits.append(width)
    return min((int(n) for n in limits if n.isdecimal() and len(n) < 10 and int(n)), default=None)
