"""Language tags, and the CLDR data that the rule checks use."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from babel import Locale

_TAG = re.compile(r"([a-z]{2,3})((?:[-_][a-z0-9]{2,8})*)(?:[.@].*)?")


@lru_cache(maxsize=256)
def normalize_language_tag(tag: str) -> str:
    """Return `tag` as `de` or `pt_BR`, or an empty string if CLDR does not know its language."""
    if not (match := _TAG.fullmatch(tag.strip().lower())):
        return ""
    from babel.core import get_global

    language = get_base_language(get_global("language_aliases").get(match[1], match[1]))
    if language == "und" or language not in get_global("likely_subtags"):
        return ""
    subtags = (s.title() if len(s) == 4 else s.upper() for s in re.findall("[a-z0-9]+", match[2]))
    return "_".join([language, *subtags])


def get_base_language(tag: str) -> str:
    """Return the language of a normalized `tag`, without its script or region."""
    return tag.partition("_")[0]


@lru_cache(maxsize=256)
def load_locale(tag: str) -> "Locale | None":
    """Return the CLDR locale of a normalized `tag` or of its language, if there is one."""
    from babel import Locale, UnknownLocaleError

    for candidate in tag, get_base_language(tag):
        try:
            return Locale.parse(candidate)
        except (UnknownLocaleError, ValueError):
            continue
    return None
