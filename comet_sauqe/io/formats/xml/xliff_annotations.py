"""What a copy adds to an XLIFF unit: notes and, on request, states and quality attributes."""

import re
from collections.abc import Sequence
from copy import deepcopy
from typing import Any, NamedTuple

from lxml import etree

from comet_sauqe.estimate import Estimate
from comet_sauqe.io.formats import markup
from comet_sauqe.io.formats.markup import get_local_name, qualify_name
from comet_sauqe.io.formats.notes import AUTHOR
from comet_sauqe.io.formats.units import NO_SOURCE, UNTRANSLATED
from comet_sauqe.io.formats.xml.xliff_units import UnitSegment, find_child

_SKIP_REVIEW_STATE = "final"  # defined by every version of XLIFF
_NO_STATE = "none"
_NOTE = re.compile(
    r"(?:segment (?P<id>.*?): (?=\w+=))?(?P<cells>.*?)(?:; previous_state=(?P<state>[^\s;]+))?",
    re.DOTALL,
)
_ITS_NAMESPACE = "http://www.w3.org/2005/11/its"
_ITS_SCORE, _ITS_VOTE, _ITS_ANNOTATORS, _ITS_VERSION = (
    f"{{{_ITS_NAMESPACE}}}{name}"
    for name in ("locQualityRatingScore", "locQualityRatingVote", "annotatorsRef", "version")
)
_ITS_CATEGORY = "localization-quality-rating|"
_ITS_ANNOTATOR = _ITS_CATEGORY + AUTHOR
etree.register_namespace("its", _ITS_NAMESPACE)


class Note(NamedTuple):
    """A note of an earlier run."""

    cells: str = ""
    previous_state: str | None = None  # if that run changed the segment's state


class SegmentAnnotation(NamedTuple):
    """What a copy records for a segment."""

    segment: UnitSegment
    estimate: Estimate
    note: str


def read_notes(unit: Any) -> dict[str | None, Note]:
    """Return the notes of an earlier run, by segment id."""
    matches = (_NOTE.fullmatch(element.text or "") for element in _find_note_elements(unit))
    return {match["id"]: Note(match["cells"], match["state"]) for match in matches if match}


def is_marked(unit: Any, segment: UnitSegment, note: Note) -> bool:
    """Return whether the state of `segment` is still the one that the run of `note` set."""
    element = _get_state_element(unit, segment) if note.previous_state else None
    return element is not None and element.get("state") == _SKIP_REVIEW_STATE


def annotate_unit(unit: Any, results: Sequence[SegmentAnnotation], mark_review_state: bool) -> None:
    """Replace the annotations of an earlier run in `unit` by those for `results`."""
    _remove_annotations(unit, [result.segment for result in results])
    previous_states = _mark_states(unit, results) if mark_review_state else {}
    for segment, _, text in results:
        if text:
            if segment.id is not None:
                text = f"segment {segment.id}: {text}"
            if segment.id in previous_states:
                text += f"; previous_state={previous_states[segment.id]}"
            _add_note(unit, text)
    if mark_review_state:
        scores = [(s, 100 * (1 - min(e.hter, 1))) for s, e, _ in results if e.hter is not None]
        if _is_version_2(unit):
            _add_quality_rating(unit, [score for _, score in scores])
        else:
            for segment, score in scores:
                _add_match_quality(unit, segment, score)


def _is_version_2(unit: Any) -> bool:
    return get_local_name(unit) == "unit"


def _get_state_element(unit: Any, segment: UnitSegment) -> Any | None:
    return segment.status_elements[0] if _is_version_2(unit) else find_child(unit, "target")


def _find_note_elements(unit: Any) -> list[Any]:
    if not _is_version_2(unit):
        return [note for note in unit.iterchildren("{*}note") if note.get("from") == AUTHOR]
    notes = find_child(unit, "notes")
    return [] if notes is None else [note for note in notes if note.get("category") == AUTHOR]


def _list_standard_children(unit: Any) -> list[Any]:
    return list(unit.iterchildren(f"{{{etree.QName(unit).namespace or ''}}}*"))


def _remove_annotations(unit: Any, segments: Sequence[UnitSegment]) -> None:
    notes = read_notes(unit)
    for segment in segments:
        note, element = notes.get(segment.id, Note()), _get_state_element(unit, segment)
        if element is not None and is_marked(unit, segment, note):
            if note.previous_state == _NO_STATE:
                del element.attrib["state"]
            else:
                element.set("state", note.previous_state)
    for element in _find_note_elements(unit):
        parent = element.getparent()
        markup.remove_element(parent if parent is not unit and len(parent) == 1 else element)
    for element in list(unit.iterchildren("{*}alt-trans")):
        if element.get("origin") == AUTHOR:
            markup.remove_element(element)
    if _ITS_ANNOTATOR in (annotators := unit.get(_ITS_ANNOTATORS, "").split()):
        unit.attrib.pop(_ITS_SCORE, None)
        annotators.remove(_ITS_ANNOTATOR)
        if annotators:
            unit.set(_ITS_ANNOTATORS, " ".join(annotators))
        else:
            del unit.attrib[_ITS_ANNOTATORS]


def _mark_states(unit: Any, results: Sequence[SegmentAnnotation]) -> dict[str | None, str]:
    """Set the state of the segments that skip review. Return their previous states, by id."""
    # Before XLIFF 2, all segments of a unit share the state of its target.
    if not _is_version_2(unit) and any(
        e.findings
        or e.flag
        or e.skipped in (UNTRANSLATED, NO_SOURCE)
        or not (e.skipped or e.skip_review)
        for _, e, _ in results
    ):
        return {}
    elements: dict[str | None, Any] = {
        segment.id: _get_state_element(unit, segment)
        for segment, estimate, _ in results
        if estimate.skip_review and segment.target is not None
    }
    previous_states = {key: element.get("state", _NO_STATE) for key, element in elements.items()}
    for element in elements.values():
        element.set("state", _SKIP_REVIEW_STATE)
        element.attrib.pop("subState", None)  # XLIFF 2 requires this when the state changes
    return previous_states


def _add_note(unit: Any, text: str) -> None:
    """Insert a note at a position that the schema of every version allows."""
    note = unit.makeelement(qualify_name(unit, "note"))
    note.text = text
    if _is_version_2(unit):
        note.attrib.update({"category": AUTHOR, "appliesTo": "target"})
        if (notes := find_child(unit, "notes")) is None:
            notes = unit.makeelement(qualify_name(unit, "notes"))
            markup.insert_before(_list_standard_children(unit)[0], notes)
        notes.append(note)
        return
    note.attrib.update({"from": AUTHOR, "annotates": "target"})
    if (alternative := find_child(unit, "alt-trans")) is not None:
        markup.insert_before(alternative, note)
    elif children := _list_standard_children(unit):
        markup.insert_after(children[-1], note)


def _add_quality_rating(unit: Any, scores: Sequence[float]) -> None:
    """Record the lowest score as the unit's ITS rating, unless it has another tool's."""
    if not scores or _ITS_SCORE in unit.attrib or _ITS_VOTE in unit.attrib:
        return
    others = [a for a in unit.get(_ITS_ANNOTATORS, "").split() if not a.startswith(_ITS_CATEGORY)]
    unit.set(_ITS_VERSION, "2.0")
    unit.set(_ITS_SCORE, f"{min(scores):.1f}")
    unit.set(_ITS_ANNOTATORS, " ".join(sorted([*others, _ITS_ANNOTATOR])))


def _add_match_quality(unit: Any, segment: UnitSegment, score: float) -> None:
    """Record `score` in XLIFF 1, where only an `<alt-trans>` with a target can have one."""
    if segment.target is None:
        return
    alternative = unit.makeelement(qualify_name(unit, "alt-trans"))
    if mid := segment.target.get("mid"):
        alternative.set("mid", mid)
    alternative.attrib.update({"match-quality": f"{score:.0f}", "origin": AUTHOR})
    markup.insert_after(_list_standard_children(unit)[-1], alternative)
    target = etree.SubElement(alternative, qualify_name(unit, "target"))
    target.text = segment.target.text
    target.extend(map(deepcopy, segment.target))
