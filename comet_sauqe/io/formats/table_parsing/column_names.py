"""Classifying a header cell: the role of its column, and the language that it names."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from comet_sauqe.io.results import RESULT_COLUMNS

TEXT_ROLES = "src", "mt"
METADATA_ROLES = "language", "source_language", "max_length"

# The normalized names of each role, in groups of descending priority.
_NAME_GROUPS = {
    "src": ["src source 原文 源文", "original"],
    "mt": [
        "mt machinetranslation mtoutput hyp hypothesis 机器翻译 机翻",
        "translation translated target tgt trg 译文",
    ],
    "pe": ["pe postedit postedited posteditedtranslation"],
    "id": ["id", "segmentid segid unitid stringid"],
    "language": [
        "targetlanguage targetlang targetlocale tgtlang trglang mtlang 目标语言",
        "language lang locale",
    ],
    "source_language": ["sourcelanguage sourcelang sourcelocale srclang 源语言"],
    "max_length": [
        "maxlength maximumlength maxlen maxchars maxcharacters charlimit characterlimit lengthlimit"
    ],
    **{name: [name.replace("_", "")] for name in ("hter", "score", *RESULT_COLUMNS)},
}
_ROLES = {
    name: (role, priority)
    for role, groups in _NAME_GROUPS.items()
    for priority, names in enumerate(groups)
    for name in names.split()
}
_GENERIC_NAMES = {"text", "segment", "sentence", "string"}
_MAX_NAME_CHARACTERS = 200
_IGNORED = re.compile(r"\(.*\)|\[.*\]|[\W_]", re.DOTALL)
_GENERIC_SUFFIX = re.compile(rf"(?<=.)({'|'.join(_GENERIC_NAMES)})s?$")
_SEPARATOR = re.compile(r"[\W_]+")
# In a header, these mean identifier, number and machine translation, and not a language.
_AMBIGUOUS_CODES = {"id", "no", "mt"}


class ColumnName(NamedTuple):
    """The meaning of a header cell. Among cells of one `role`, the lowest `priority` is best."""

    role: str | None = None
    priority: int = 0
    language: str | None = None


@lru_cache(1024)
def parse_column_name(cell: str) -> ColumnName:
    """Classify `cell`, such as `mt`, `Source text (EN)`, `German translation` or `target_de`."""
    if len(cell) > _MAX_NAME_CHARACTERS:
        return ColumnName()
    role, priority = _ROLES.get(_normalize_name(cell), (None, 0))
    for name, qualifier in _split_in_two(cell):
        qualified_role, qualified_priority = _ROLES.get(name, (None, 0))
        is_text = qualified_role in (*TEXT_ROLES, "pe") and role in (None, qualified_role)
        if is_text and (language := _parse_qualifier(qualifier)):
            return ColumnName(qualified_role, qualified_priority + 2 * (role is None), language)
    return ColumnName(role, priority)


def parse_language_header(cell: str) -> str | None:
    """Return the language of a header cell that names only that: `en-US`, `German`, `text_de`."""
    # Babel is imported on demand, since most headers name no language.
    from comet_sauqe.io.formats.table_parsing.languages import parse_language

    if len(cell) > _MAX_NAME_CHARACTERS or parse_column_name(cell).role:
        return None
    for name, qualifier in _split_in_two(cell):
        if name in _GENERIC_NAMES:
            return _parse_qualifier(qualifier)
    text = unicodedata.normalize("NFKC", cell).strip().strip('"')
    return None if text.lower() in _AMBIGUOUS_CODES else parse_language(text)


def _normalize_name(name: str) -> str:
    """Reduce `Source text (EN)` to `source`."""
    return _GENERIC_SUFFIX.sub("", _IGNORED.sub("", unicodedata.normalize("NFKC", name).casefold()))


def _split_in_two(cell: str) -> list[tuple[str, str]]:
    """Return each (normalized name, qualifier) that splitting at an early separator gives."""
    text = unicodedata.normalize("NFKC", cell)
    parts = [(text[: m.start()], text[m.end() :]) for m in _SEPARATOR.finditer(text)][:4]
    return [
        (_normalize_name(name), qualifier)
        for left, right in parts
        for name, qualifier in ((left, right), (right, left))
        if qualifier
    ]


def _parse_qualifier(text: str) -> str | None:
    """Return the language in `Source EN`. Three-letter codes are excluded, as in `mt_cat`."""
    from comet_sauqe.io.formats.table_parsing.languages import parse_language

    text = text.strip(' \r\n"') if "(" in text else text.strip(' \r\n")]')
    if text.lower() in _AMBIGUOUS_CODES or (len(text) == 3 and text.isascii()):
        return None
    return parse_language(text)
