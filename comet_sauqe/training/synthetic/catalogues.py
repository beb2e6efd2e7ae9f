"""Correct translations of software strings, from gettext catalogues."""

from collections.abc import Iterator
from pathlib import Path

from comet_sauqe.io.formats.document import ReadOptions
from comet_sauqe.io.formats.registry import open_document
from comet_sauqe.text.segmentation import has_letters

_MAX_COPIED_WORDS = 2


def is_usable_translation(src: str, mt: str) -> bool:
    """Return whether `src` has words, and `mt` translates it or rightly copies it.

    A short source that is copied unchanged is a name or a loanword. A longer one is untranslated.
    """
    is_untranslated = src.split() == mt.split() and len(src.split()) > _MAX_COPIED_WORDS
    return bool(mt.strip()) and has_letters(src) and not is_untranslated


def read_catalogue_pairs(path: Path) -> Iterator[tuple[str, str]]:
    """Yield the source and translation of each finished entry of a PO file."""
    for segment in open_document(path, ReadOptions()).read_segments():
        if is_usable_translation(segment.src, segment.mt) and not segment.fields.get("fuzzy"):
            yield segment.src, segment.mt
