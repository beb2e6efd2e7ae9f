"""The languages that the paths of a pair of catalogues name, and their plural categories."""

import re
from functools import lru_cache
from itertools import takewhile, zip_longest
from operator import eq
from pathlib import Path

from babel import Locale, localedata

from comet_sauqe.io.formats.catalogs.plurals import SAMPLE_COUNTS
from comet_sauqe.io.inputs import is_gzip

_SEPARATOR = re.compile(r"[._+-]")
# Android writes values-pt-rBR and values-b+sr+Latn.
_LOCALE = re.compile(r"(?:b-)?([a-z]{2,3})(-[A-Z][a-z]{3})?(?:-r?([A-Za-z]{2}|\d{3}))?")
_MACHINE_TRANSLATION = "mt"  # in a file name, this is far more often meant than Maltese


def infer_languages(source_path: Path, translation_path: Path) -> dict[str, str]:
    """Return the `source_language` and `language` fields that two paths imply.

    The last path component that differs must differ in a locale alone, as in `en.json` and
    `de.json`, `en/app.json` and `de/app.json`, or `app.properties` and `app_de.properties`.
    """
    components = (_list_components(path) for path in (source_path, translation_path))
    for names in zip_longest(*components, fillvalue=""):
        if names[0] != names[1]:
            tokens = [_SEPARATOR.split(name) for name in names]
            prefix_length = len(list(takewhile(bool, map(eq, *tokens))))
            source_suffix, target_suffix = ("-".join(side[prefix_length:]) for side in tokens)
            source, target = _parse_locale(source_suffix), _parse_locale(target_suffix)
            if target and source:
                return {"source_language": source, "language": target}
            return {"language": target} if target and not source_suffix else {}
    return {}


def _list_components(path: Path) -> list[str]:
    """Return the file's stem, and then the names of its directories from the innermost."""
    stem = (path.with_suffix("") if is_gzip(path) else path).stem
    return [stem, *reversed(path.absolute().parent.parts)]


def _parse_locale(text: str) -> str:
    match = _LOCALE.fullmatch(text)
    if not match or text == _MACHINE_TRANSLATION or not localedata.exists(match[1]):
        return ""
    return match[1] + (match[2] or "") + (f"-{match[3].upper()}" if match[3] else "")


@lru_cache(64)
def get_plural_categories(language_tag: str) -> frozenset[str]:
    """Return the CLDR plural categories of a language that `infer_languages` returned."""
    return Locale(language_tag.partition("-")[0]).plural_form.tags | {"other"}


@lru_cache(256)
def list_category_counts(language_tag: str, category: str) -> list[int]:
    """Return the counts below 200 that select a CLDR plural `category` in a language."""
    select_category = Locale(language_tag.partition("-")[0]).plural_form
    return [count for count in SAMPLE_COUNTS if select_category(count) == category]
