"""Monolingual catalogues: a source file and a translation file, whose entries are joined by key.

The first record's native form is that of the whole translation file. A segment's is that of its
entry in the translation file, or None if that file lacks the key.
"""

import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.formats.catalogs.locales import (
    get_plural_categories,
    infer_languages,
    list_category_counts,
)
from comet_sauqe.io.formats.catalogs.plurals import is_translated_from_plural
from comet_sauqe.io.formats.document import Document, ReadOptions, Record
from comet_sauqe.io.formats.notes import parse_note
from comet_sauqe.io.formats.units import DUPLICATE_KEY, NOT_TRANSLATABLE, Content, build_segment
from comet_sauqe.io.inputs import InputFile

Key = tuple[str, ...]

# A whole key component, as in Android's <plurals>, or a suffix, as in i18next's `files_few`.
_PLURAL_CATEGORY = re.compile(r"(?:^|(?<=[_.]))(?:zero|one|two|few|many|other)$")


class Entry(NamedTuple):
    """A string in a monolingual catalogue."""

    key: Key
    content: Content
    line_number: int
    is_translatable: bool = True
    note: str = ""  # of an earlier run
    native: Any = None  # whatever its format needs to annotate it


class KeyedPair(Document):
    """Two catalogues, with a segment for every key in either."""

    can_drop_rows = False

    def __init__(self, inputs: Sequence[InputFile], options: ReadOptions) -> None:
        super().__init__(inputs, options)
        if len(inputs) != 2:
            raise SauqeError(
                f"{self.input} is a catalogue in one language; "
                "give the source file with -s and one translation file with -t"
            )

    @abstractmethod
    def parse_file(self, file: InputFile) -> tuple[list[Entry], Any]:
        """Return the entries of `file` in order, and the native form of the whole file."""

    def read(self) -> Iterator[Record]:
        source_entries, _ = self.parse_file(self.inputs[0])
        target_entries, native = self.parse_file(self.input)
        yield Record(None, native)
        languages = infer_languages(self.inputs[0].path, self.input.path)
        # At run time, the last definition of a key takes effect.
        sources = {entry.key: entry for entry in source_entries}
        targets = {entry.key: entry for entry in target_entries}
        for key, source in sources.items():
            yield self._join_entries(source, targets.get(key), sources, languages)
        for target in target_entries:
            if targets[target.key] is not target:
                yield self._build_record(sources.get(target.key), target, languages, DUPLICATE_KEY)
            elif target.key not in sources:
                plural_source = _find_plural_source(target.key, sources)
                yield self._build_record(plural_source, target, languages)

    def _join_entries(
        self,
        source: Entry,
        target: Entry | None,
        sources: Mapping[Key, Entry],
        languages: dict[str, str],
    ) -> Record:
        category = _get_plural_category(source.key)
        plural = _find_plural_source(source.key, sources) if category else None
        if plural and target and category == "one":
            texts = source.content.text, plural.content.text, target.content.text
            source = plural if is_translated_from_plural(*texts) else source
        elif plural and not target and (language := languages.get("language")):
            is_used = category in get_plural_categories(language)
            source = source._replace(is_translatable=source.is_translatable and is_used)
        return self._build_record(source, target, languages)

    def _build_record(
        self,
        source: Entry | None,
        target: Entry | None,
        languages: dict[str, str],
        status: str | None = None,
    ) -> Record:
        """Return the record for a key. If `target` is None, it is located in the source file."""
        entry = target or source
        assert entry is not None
        if not (source or entry).is_translatable:
            status = NOT_TRANSLATABLE
        fields = languages | parse_note(target.note if target else "")
        if (category := _get_plural_category(entry.key)) and "language" in languages:
            counts = list_category_counts(languages["language"], category)
            if len(counts) == 1:  # the translation may then omit the number
                fields["plural_count"] = str(counts[0])
        segment = build_segment(
            source.content if source else None,
            target.content if target else Content(),
            f"{self.input if target else self.inputs[0]}, line {entry.line_number}",
            ".".join(entry.key),
            fields,
            status,
        )
        return Record(segment, target.native if target else None)


def _get_plural_category(key: Key) -> str:
    match = _PLURAL_CATEGORY.search(key[-1])
    return match[0] if match else ""


def _find_plural_source(key: Key, sources: Mapping[Key, Entry]) -> Entry | None:
    """Return the source's `other` form, if `key` names a plural form that has one."""
    if not (category := _get_plural_category(key)):
        return None
    return sources.get((*key[:-1], key[-1].removesuffix(category) + "other"))
