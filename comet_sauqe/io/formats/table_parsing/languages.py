"""Recognizing a language in a table cell, by its code or its name, with CLDR's data."""

import re
from functools import cache, lru_cache

from babel import Locale, localedata
from babel.core import get_global
from babel.languages import get_official_languages

_NAME_LOCALES = "ja", "zh", "es", "fr", "de", "en"  # the languages in which names are recognized
_COUNTRY_CODES = {"cn": "zh", "jp": "ja"}  # often written instead of the language code
_TAG = re.compile(r"([a-z]{2,3})([-_][a-z]{4})?(?:[-_ ]([a-z]{2}|\d{3}))?", re.IGNORECASE)
_PARENTHETICAL = re.compile(r"\s*\([^()]*\)$")


@lru_cache(1024)
def parse_language(text: str) -> str | None:
    """Return the language tag for `text`, such as `de-DE`, `deu_Latn` or `German`, or None."""
    text = _PARENTHETICAL.sub("", text.strip())
    if not 2 <= len(text) <= 40:
        return None
    match = _TAG.fullmatch(text)
    if not match:
        name, names = text.casefold(), _load_language_names()
        return names.get(name) or names.get(name.replace("文", "语"))
    code, region = match[1].lower(), match[3]
    language = _COUNTRY_CODES.get(code) or (len(code) == 3 and _get_alias(code)) or code
    if not localedata.exists(language) or (region and not _is_region(region, language)):
        return None
    return language + text[len(code) :].replace("_", "-").replace(" ", "-")


def _get_alias(code: str) -> str:
    """Return the two-letter equivalent of an ISO 639-2 code, or "" if there is none."""
    return str(get_global("language_aliases").get(code, "")).partition("_")[0]


def _is_region(subtag: str, language: str) -> bool:
    """Return whether `subtag` is a region, as in pt-br, and not a second language, as in en-de."""
    if not (subtag.islower() and localedata.exists(subtag)):
        return subtag.upper() in {*Locale("en").territories, "UK"}
    official = get_official_languages(subtag, regional=True, de_facto=True)
    return any(code.partition("_")[0] == language for code in official)


@cache
def _load_language_names() -> dict[str, str]:
    return {
        name.casefold(): code.replace("_", "-")
        for locale in _NAME_LOCALES
        for code, name in Locale(locale).languages.items()
        if len(code.partition("_")[0]) == 2
    }
