"""gettext PO catalogues.

The first record's native form is the file's `_CatalogText`. A segment's is the number of the line
before which its note belongs, and the prefix of that note.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO

from comet_sauqe.io.formats.catalogs.plurals import (
    count_placeholders,
    group_counts_by_form,
    is_translated_from_plural,
)
from comet_sauqe.io.formats.catalogs.po_syntax import COMMENT_MARKER, PoEntry, parse_entries
from comet_sauqe.io.formats.document import Document, Record, ScoredRecords
from comet_sauqe.io.formats.notes import format_note, parse_note, replace_comment_lines
from comet_sauqe.io.formats.units import Content, build_segment
from comet_sauqe.io.inputs import MAX_IN_MEMORY_BYTES, decode_stream
from comet_sauqe.io.results import ResultColumns

_CHARSET = re.compile(rb'^[^#\n]*"Content-Type:[^"\n]*charset=([\w.:-]+)', re.I | re.M)
_LOCALE = re.compile(r"([A-Za-z]{2,3})((?:[_-][A-Za-z0-9]{2,4})*)(?:\.[\w-]+)?(?:@(\w+))?")
_SCRIPT_MODIFIERS = {"latin": "-Latn", "cyrillic": "-Cyrl"}
_MAX_LENGTH = re.compile(r",\s*max-length:(\d{1,9})")  # Weblate's flag


@dataclass
class _CatalogText:
    """What a copy needs besides the segments. It is complete once all records have been read."""

    lines: list[str]
    encoding: str
    header_line_number: int = 0
    old_note_line_numbers: set[int] = field(default_factory=set)


class Po(Document):
    """A catalogue with one segment for each `msgstr`, fuzzy or not."""

    format = "po"
    can_drop_rows = False  # an entry needs all of its plural forms

    def read(self) -> Iterator[Record]:
        layout = self._read_layout()
        yield Record(None, layout)
        header: dict[str, str] = {}
        languages = self._get_languages(header)
        for entry in parse_entries(layout.lines, self.input, layout.encoding):
            layout.old_note_line_numbers.update(entry.notes)
            if entry.strings["msgid"] or "msgctxt" in entry.strings:
                yield from self._read_entry(entry, languages, header.get("plural-forms", ""))
                continue
            layout.header_line_number = layout.header_line_number or entry.note_line_number
            pairs = (line.partition(":") for line in entry.strings.get("msgstr", "").split("\n"))
            header = {name.strip().lower(): value.strip() for name, _, value in pairs}
            languages = self._get_languages(header)

    def _read_layout(self) -> _CatalogText:
        """Decode the file with `--encoding`, or else with the charset that its header declares."""
        stream = self.input.read_into_memory()
        match = _CHARSET.search(stream.getvalue())
        declared = match[1].decode() if match and match[1] != b"CHARSET" else "utf-8"
        encoding = self.options.encoding or declared
        lines = list(decode_stream(stream, self.input, encoding, MAX_IN_MEMORY_BYTES))
        return _CatalogText(lines, encoding)

    def _get_languages(self, header: dict[str, str]) -> dict[str, str]:
        directory = self.input.path.parent
        directory_locale = directory.parent.name if directory.name == "LC_MESSAGES" else ""
        languages = {
            "language": _convert_locale(header.get("language") or directory_locale),
            "source_language": _convert_locale(header.get("x-source-language", "")),
        }
        return {name: tag for name, tag in languages.items() if tag}

    def _read_entry(
        self, entry: PoEntry, languages: dict[str, str], plural_forms: str
    ) -> Iterator[Record]:
        strings = entry.strings
        key = (
            f"{strings['msgctxt']}|{strings['msgid']}" if "msgctxt" in strings else strings["msgid"]
        )
        for keyword, translation in strings.items():
            if not keyword.startswith("msgstr"):
                continue
            form, source, fields = keyword.removeprefix("msgstr"), strings["msgid"], dict(languages)
            if form:
                counts_by_form = group_counts_by_form(plural_forms)
                counts = counts_by_form.get(int(form[1:-1]), [])
                if len(counts_by_form) == 1 or _needs_plural_source(entry, translation, counts):
                    source = strings["msgid_plural"]
                if len(counts) == 1:
                    fields["plural_count"] = str(counts[0])
            if entry.flags and (match := _MAX_LENGTH.search(entry.flags)):
                fields["max_length"] = match[1]
            if "fuzzy" in entry.flags:
                fields["fuzzy"] = "yes"
            prefix = f"{keyword} " if form else ""
            for note in entry.notes.values():
                if note.startswith(prefix):
                    fields |= parse_note(note.removeprefix(prefix))
            location = f"{self.input}, line {entry.line_numbers[keyword]}"
            segment = build_segment(
                Content(source), Content(translation), location, key + form, fields
            )
            yield Record(segment, (entry.note_line_number, prefix))

    def write(
        self, streams: Sequence[IO[bytes]], rows: ScoredRecords, additions: ResultColumns
    ) -> None:
        """Write the original lines, with a comment for each estimate and for the signature."""
        rows = iter(rows)
        layout = next(rows)[0].native
        notes = defaultdict(list)
        for (segment, (line_number, prefix)), estimate in rows:
            if note := format_note(estimate, segment):
                notes[line_number].append(prefix + note)
        notes[layout.header_line_number].append(additions.signature)
        lines = replace_comment_lines(
            layout.lines, layout.old_note_line_numbers, notes, COMMENT_MARKER
        )
        streams[0].write("".join(lines).encode(layout.encoding, "backslashreplace"))


def _needs_plural_source(entry: PoEntry, translation: str, counts: list[int]) -> bool:
    """Return whether the form that `counts` select translates `msgid_plural` and not `msgid`."""
    singular, plural = entry.strings["msgid"], entry.strings["msgid_plural"]
    if 1 not in counts:
        return True
    if max(counts) > 1:  # such as the Russian form for 1, 21 and 31, which must show the number
        return count_placeholders(singular) != count_placeholders(plural)
    return is_translated_from_plural(singular, plural, translation)


def _convert_locale(locale: str) -> str:
    """Return a POSIX locale such as `sr_RS@latin` as a BCP 47 tag, or "" if it is not one."""
    match = _LOCALE.fullmatch(locale)
    if not match:
        return ""
    return match[1] + _SCRIPT_MODIFIERS.get(match[3], "") + match[2].replace("_", "-")
