"""The input of scoring: a source and its translation, with their position in a file."""

from collections.abc import Mapping
from typing import NamedTuple


class Segment(NamedTuple):
    """A source and its translation, with what their file states about them."""

    src: str
    mt: str
    location: str = ""  # the file and line, for error messages
    id: str | None = None
    skipped: str | None = None  # "locked", "not to be translated", "approved" or "untranslated"
    tags_differ: bool = False  # whether the inline tags that the reader removed differ
    # Any of pe, hter, score, language (of the translation), source_language, max_length (in
    # characters), plural_count, fuzzy, system and document, and the columns of an earlier run.
    fields: Mapping[str, str] = {}
