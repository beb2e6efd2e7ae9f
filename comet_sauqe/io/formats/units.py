"""Building a `Segment` from a unit of a localisation file, and the reasons for skipping one."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from comet_sauqe.segment import Segment

LOCKED = "locked"
NOT_TRANSLATABLE = "not to be translated"
NO_TEXT = "no text"
NO_SOURCE = "no source"
UNTRANSLATED = "untranslated"
APPROVED = "approved"
DUPLICATE_KEY = "duplicate key"

_VISIBLE_CHARACTER = re.compile(r"[^\s\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")


class Content(NamedTuple):
    """One side of a unit: its text without inline tags, and those tags' sorted identifiers."""

    text: str = ""
    tags: tuple[tuple[str, str], ...] = ()


def has_text(text: str) -> bool:
    """Return whether `text` contains anything but whitespace and zero-width characters."""
    return _VISIBLE_CHARACTER.search(text) is not None


def build_segment(
    source: Content | None,
    target: Content,
    location: str,
    segment_id: str | None,
    fields: Mapping[str, str],
    status: str | None = None,
) -> Segment:
    """Return the segment for a unit, marked as skipped if it must not be scored.

    Args:
        source: The source, or None if the unit has none.
        target: The translation, which is empty if the unit has none.
        location: The file and line.
        segment_id: The id that results repeat.
        fields: The value of `Segment.fields`.
        status: The reason for skipping that the file states. Missing text takes precedence over
            APPROVED and UNTRANSLATED.
    """
    has_source, has_target = source is not None and has_text(source.text), has_text(target.text)
    if status in (None, APPROVED, UNTRANSLATED):
        if not has_target:
            status = UNTRANSLATED if has_source else NO_TEXT
        elif source is None:
            status = NO_SOURCE
    if not has_target and (has_source or not target.tags):
        # There is no translation whose tags or placeholders could differ from the source's.
        return Segment(
            source.text if source else "", "", location, segment_id, status, False, fields
        )
    if source is None:
        return Segment("", target.text, location, segment_id, status, False, fields)
    tags_differ = source.tags != target.tags
    return Segment(source.text, target.text, location, segment_id, status, tags_differ, fields)
