"""The syntax of gettext PO files.

Babel and polib drop the last character of an unterminated string, and report neither the lines of
a translation nor those of its comments, which locations and a byte-exact copy need.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.formats.notes import COMMENT_PREFIX

COMMENT_MARKER = "#."  # an extracted comment, which editors show and msgmerge discards

_NOTE_PREFIX = f"{COMMENT_MARKER} {COMMENT_PREFIX}"
_STRING = r'"([^"\\]*+(?:\\.[^"\\]*+)*+)"'
_STATEMENT = re.compile(rf"(msgctxt|msgid_plural|msgid|msgstr(?:\[\d{{1,2}}\])?|)\s*{_STRING}")
_ESCAPE = re.compile(r"((?:\\(?:[0-3][0-7]{2}|[0-7]{1,2}|x[0-9a-fA-F]{1,2}))+)|\\(.)")
_ESCAPED_CHARACTERS = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\', strict=True))
_NEXT_KEYWORDS = {
    "": ("msgid", "msgctxt"),
    "msgctxt": ("msgid",),
    "msgid": ("msgstr", "msgid_plural"),
    "msgid_plural": ("msgstr[0]",),
    "msgstr": ("msgid",),
}


@dataclass(slots=True)
class PoEntry:
    """A message, or the header. Line numbers start at 1."""

    strings: dict[str, str] = field(default_factory=dict)  # by keyword, in file order
    line_numbers: dict[str, int] = field(default_factory=dict)  # by keyword
    flags: str = ""  # the text of its "#," comments
    notes: dict[int, str] = field(default_factory=dict)  # of an earlier run, by line number
    note_line_number: int = 0  # the line before which an extracted comment belongs


def parse_entries(lines: Iterable[str], name: object, encoding: str) -> Iterator[PoEntry]:
    """Yield the entries in `lines`, apart from the obsolete ones.

    Raises:
        SauqeError: If the syntax is invalid. The message has the file `name` and the line.
    """
    entry, keyword, number = PoEntry(), "", 0
    pieces: list[str] = []

    def finish_string() -> None:
        if keyword:
            text = "".join(pieces)
            if "\\" in text:
                text = _unescape_text(text, encoding, f"{name}, line {entry.line_numbers[keyword]}")
            entry.strings[keyword] = text

    for number, raw_line in enumerate(lines, 1):
        line = raw_line.removeprefix("\ufeff").strip()
        if not line:
            continue
        is_comment = line[0] == "#"
        match = None if is_comment else _STATEMENT.fullmatch(line)
        if match and not match[1] and keyword:
            pieces.append(match[2])
            continue
        finish_string()
        if keyword.startswith("msgstr") and (is_comment or line.startswith(("msgid", "msgctxt"))):
            yield entry
            entry, keyword = PoEntry(), ""
        if is_comment and not keyword:
            entry = _add_comment(entry, line, number)
        elif match and match[1] in _list_next_keywords(keyword):
            keyword, pieces = match[1], [match[2]]
            entry.line_numbers[keyword] = number
            entry.note_line_number = entry.note_line_number or number
        else:
            expected = _list_next_keywords(keyword)
            raise SauqeError(
                f"{name}, line {number}: not valid PO (expected {' or '.join(expected)} "
                f"and a string in double quotes, but found {line[:40]!r})"
            )
    finish_string()
    if keyword.startswith("msgstr"):
        yield entry
    elif keyword:
        raise SauqeError(f"{name}, line {number}: not valid PO (the last entry has no msgstr)")
    elif not number:
        raise SauqeError(f"{name} is empty")


def _list_next_keywords(keyword: str) -> tuple[str, ...]:
    if keyword.startswith("msgstr["):
        return f"msgstr[{int(keyword[7:-1]) + 1}]", "msgid"
    return _NEXT_KEYWORDS[keyword]


def _add_comment(entry: PoEntry, line: str, number: int) -> PoEntry:
    """Return `entry` with the comment recorded, or a new entry if `entry` is obsolete."""
    if line.startswith("#~"):
        return PoEntry()
    if line.startswith(_NOTE_PREFIX):
        entry.notes[number] = line.removeprefix(_NOTE_PREFIX)
    elif line.startswith(("#:", "#,", "#|")):
        entry.note_line_number = entry.note_line_number or number
        if line[1] == ",":
            entry.flags += line[1:]
    return entry


def _unescape_text(text: str, encoding: str, location: str) -> str:
    """Resolve C escape sequences. Octal and hexadecimal ones are bytes in `encoding`."""

    def resolve_escape(match: re.Match[str]) -> str:
        try:
            if match[2]:
                return _ESCAPED_CHARACTERS[match[2]]
            codes = match[1].split("\\")[1:]
            return bytes(int(c[1:], 16) if c[0] == "x" else int(c, 8) for c in codes).decode(
                encoding
            )
        except (KeyError, UnicodeDecodeError):
            raise SauqeError(f"{location}: invalid escape sequence {match[0][:40]}") from None

    return _ESCAPE.sub(resolve_escape, text)
