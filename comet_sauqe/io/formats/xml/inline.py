"""Separating the text of an XLIFF or TMX segment from its inline markup."""

import html
import re
import string
from collections.abc import Mapping
from typing import Any

from lxml import etree

from comet_sauqe.io.formats.markup import build_entity_error, get_local_name
from comet_sauqe.io.formats.units import Content

# These hold native code, such as HTML, and no text.
_CODES = {"bpt", "ept", "ph", "it", "ut", "x", "bx", "ex", "sc", "ec"}
_STANDALONE_CODES = {"ph", "x"}  # may represent a line break, or a character
_ANNOTATIONS = {"mrk", "sm", "em", "ins"}  # a translator may add or remove these
# Unescaped, these are syntax, as in Markdown, or the label of a code.
_CODE_CHARACTERS = set("*_`~[]{}<>#|\\" + string.ascii_letters + string.digits)
_MEMOQ_CHARACTER = re.compile(r'<mq:ch val="([^"]+)"\s*/>')
_PHRASE_TAG = re.compile(r"\{(?P<start>\d+|[biu^_]{1,4})>|<(?P<end>\d+|[biu^_]{1,4})\}")
_PHRASE_STANDALONE_TAG = re.compile(r"\{(\d+|j)\}")  # {j} marks where segments were joined

_BOUNDARY = "\0"  # marks a standalone code; XML cannot contain this character
_BOUNDARY_BETWEEN_WORDS = re.compile(r"(?<=\w)\0+(?=\w)")


def is_tracked_deletion(element: Any) -> bool:
    """Return whether `element` holds text that was deleted while changes were tracked."""
    return get_local_name(element) == "del" or any(
        (name in ("mtype", "type") and value.endswith(("deleted", "deletion")))
        or (name.endswith("tctype") and value == "del")
        for name, value in element.items()
    )


def read_content(
    element: Any | None,
    location: str,
    native_codes: Mapping[str, str] = {},
    is_phrase_file: bool = False,
) -> Content:
    """Return the text and the tags of a source or target.

    A tag is identified by the native code that it holds, or else by its id.

    Args:
        element: The element, or None if the unit lacks it.
        location: The file and line, for error messages.
        native_codes: The codes that are stored outside the segment, by `dataRef` or tag id.
        is_phrase_file: Whether `{1}` and an unpaired `{1>` in the text are tags.

    Raises:
        SauqeError: If the text references an entity.
    """
    if element is None:
        return Content()
    pieces: list[str] = []
    tags: list[tuple[str, str]] = []

    def collect_children(parent: Any) -> None:
        pieces.append(parent.text or "")
        for child in parent:
            if child.tag is etree.Entity:
                raise build_entity_error(location)
            if (name := get_local_name(child)) and not is_tracked_deletion(child):
                collect_element(child, name)
            pieces.append(child.tail or "")

    def collect_element(child: Any, name: str) -> None:
        if name == "cp":  # a control character, which XML cannot contain
            pieces.append(" ")
        elif name in _STANDALONE_CODES and (character := _decode_character(child, native_codes)):
            pieces.append(character)
        else:
            if name not in _ANNOTATIONS:
                code = child.text if name in _CODES else None
                tags.append(
                    (name, code or child.get("id") or child.get("x") or child.get("startRef", ""))
                )
            if name in _STANDALONE_CODES:
                pieces.append(_BOUNDARY)
            elif name not in _CODES:
                collect_children(child)

    collect_children(element)
    text = "".join(pieces)
    if "{" in text or "}" in text:
        text = _extract_phrase_tags(text, tags, is_phrase_file)
    if _BOUNDARY in text:
        text = _BOUNDARY_BETWEEN_WORDS.sub(" ", text).replace(_BOUNDARY, "")
    return Content(text, tuple(sorted(tags)))


def _decode_character(placeholder: Any, native_codes: Mapping[str, str]) -> str:
    """Return the plain character that `placeholder` represents, or "" if it is a real tag."""
    code = (
        placeholder.text
        or native_codes.get(placeholder.get("dataRef") or placeholder.get("id"))
        or placeholder.get("equiv-text")
        or placeholder.get("equiv", "")
    )
    if match := _MEMOQ_CHARACTER.fullmatch(code):
        code = match[1]
    elif code in _CODE_CHARACTERS or len(placeholder):
        return ""
    character = html.unescape(code) if len(code) < 40 else code
    return character if len(character) == 1 else ""


def _extract_phrase_tags(text: str, tags: list[tuple[str, str]], is_phrase_file: bool) -> str:
    """Return `text` without Phrase's textual tags, and append those to `tags`.

    In another tool's file, only a complete pair such as `{1>Go<1}` is evidence of them.
    """
    matches = _PHRASE_TAG.findall(text)
    if not (is_phrase_file or {start for start, _ in matches} & {e for _, e in matches if e}):
        return text
    tags.extend(("bpt", start) if start else ("ept", end) for start, end in matches)
    text = _PHRASE_TAG.sub("", text)
    if is_phrase_file:
        tags.extend(("ph", name) for name in _PHRASE_STANDALONE_TAG.findall(text) if name != "j")
        text = _PHRASE_STANDALONE_TAG.sub(_BOUNDARY, text)
    return text
