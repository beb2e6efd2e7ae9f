"""Parsing numbers from text, and encoding items as integers."""

import math
import re
import unicodedata
from collections.abc import Hashable, Iterable

from comet_sauqe.errors import SauqeError

_PLAIN_DECIMAL = re.compile(r"-?[0-9]{1,20}\.[0-9]*")
_AMBIGUOUS_COMMA = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def parse_number(text: str, location: str) -> float:
    """Parse a finite number that has a decimal point or a decimal comma.

    Raises:
        SauqeError: If `text` is not a number or is ambiguous. The message starts with `location`.
    """
    if _PLAIN_DECIMAL.fullmatch(text):  # the usual case needs no normalization
        return float(text)
    normalized = unicodedata.normalize("NFKC", text).strip().replace("\u2212", "-")
    if _AMBIGUOUS_COMMA.fullmatch(normalized):
        raise SauqeError(
            f"{location}: the comma in {normalized} may mark decimals or thousands; "
            "use a decimal point"
        )
    try:
        number = float(normalized.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise SauqeError(f"{location}: {text[:40]!r} is not a number")
    return number


def parse_hter(text: str, location: str) -> float:
    """Parse a fraction, or a percentage that ends in `%`.

    Raises:
        SauqeError: If `text` is not a number from 0 to 1. The message starts with `location`.
    """
    digits = text.strip().removesuffix("%")
    if "," in digits and re.fullmatch("1,0+", digits):  # an HTER of 1,000 can only mean 1
        digits = "1"
    value = parse_number(digits, location) / (100 if text.strip().endswith("%") else 1)
    if not 0 <= value <= 1:
        raise SauqeError(f"{location}: HTER is a fraction capped at 1, but this is {text.strip()}")
    return value


def factorize_items(items: Iterable[Hashable]) -> list[int]:
    """Return an id for each item. Equal items share one, counted from 0 by first appearance."""
    ids: dict[Hashable, int] = {}
    return [ids.setdefault(item, len(ids)) for item in items]
