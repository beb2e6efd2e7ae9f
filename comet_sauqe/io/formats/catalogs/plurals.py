"""Matching the plural forms of a translation to the two forms of its source."""

import gettext
import re
from collections import defaultdict
from functools import lru_cache

_DEFAULT_EXPRESSION = "n != 1"
_PLURAL_EXPRESSION = re.compile(r"\bplural\s*=([^;]+)")
SAMPLE_COUNTS = range(200)  # plural rules depend on little but the last two digits


@lru_cache(64)
def group_counts_by_form(plural_forms: str) -> dict[int, list[int]]:
    """Return the counts below 200 that select each form, given a PO `Plural-Forms` header.

    Like gettext, this uses the English rule if the header is absent or invalid, as in a template.
    """
    match = _PLURAL_EXPRESSION.search(plural_forms)
    counts_by_form = defaultdict(list)
    try:
        select_form = gettext.c2py(match[1] if match else _DEFAULT_EXPRESSION)
        for count in SAMPLE_COUNTS:
            counts_by_form[select_form(count)].append(count)
    except (ValueError, ZeroDivisionError):
        return group_counts_by_form("")
    return dict(counts_by_form)


def count_placeholders(text: str) -> int:
    """Return the number of printf and brace placeholders in `text`, approximately."""
    return text.count("%") + text.count("{")


def is_translated_from_plural(singular: str, plural: str, translation: str) -> bool:
    """Return whether the `translation` of the form for 1 corresponds to `plural`.

    "One file" may be translated with the number that only "%d files" contains.
    """
    return (
        count_placeholders(singular)
        != count_placeholders(translation)
        == count_placeholders(plural)
    )
