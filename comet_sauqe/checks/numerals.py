"""Numbers that are written in digits, and the values that each can have."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise, product

from comet_sauqe.checks.locales import load_locale
from comet_sauqe.checks.pair import MASK
from comet_sauqe.checks.units import parse_scale, parse_unit

# One character for one, so that offsets do not change.
_ASCII_EQUIVALENTS = {
    **dict.fromkeys("\u00a0\u2007\u2009\u202f\u3000\u200b\u200e\u200f\u061c\ufeff", " "),
    **{chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},  # full-width forms
    **{chr(code): str(int(chr(code))) for code in range(0x660, 0x1E00) if chr(code).isdecimal()},
    "\u066b": ".",
    "\u066c": "'",
    "\u060c": ",",
    "’": "'",
    "−": "-",
    "￥": "¥",
    "￡": "£",
}
_CONVERTIBLE = re.compile(f"[{''.join(_ASCII_EQUIVALENTS)}]")
DIGIT = re.compile(f"[0-9{''.join(filter(str.isdecimal, _ASCII_EQUIVALENTS))}]")
_NUMBER = re.compile(
    r"""(?x)
      [1-9]\d{0,2} (?: ,?\ \d{3}(?!\d) | '\d{3}(?!\d) )++ (?:[.,]\d++)?   # 1 000 000,5
    | (?<!/) [1-3]/[2-48] (?![\d/])                                        # 1/2
    | (?:(?<![^\s$€£(])\.)? \d++ (?:[.,]\d++)*+
    """
)
_CHARACTER_REFERENCE = re.compile(r"&#\w{1,7};")
_FRACTIONS = {"¼": Decimal("0.25"), "½": Decimal("0.5"), "¾": Decimal("0.75")}
_DIGITS = re.compile(r"\d+")
_GROUPED = re.compile(
    r"([1-9]\d{0,2}(,? |[.,'])(?:\d{2,3}\2)*\d{3})(?:(?!\2)[.,](\d+))?"  # also Indian 1,00,000
)
_DECIMAL = re.compile(r"(\d*)[.,](\d+)")
_NEXT_WORD = re.compile(r"[ -]?(?:de |多|余|餘)? ?([^\W\d_][^\s\d.,;:!?()\"'/-]{0,19})")
_UNIT_AFTER = re.compile(r"[ -]?((?:d[ei] |of |U\.?S\.? |° |[个個] )?[^\s\d.,]{1,12}\.?)")
_CURRENCY_BEFORE = re.compile(r"(?:\b[A-Z]{1,2} ?\$|[$€£¥₩₽₹₺₴₪]|\b[A-Z]{3}|人民[币幣]) ?\Z")
_MERIDIEM = re.compile(r" ?(?:(?i:([ap])\. ?m\b\.?)|([AP])M\b|(p)m\b|(a)m\b(?! [A-ZÄÖÜ]))")
_HOUR_SUFFIX = re.compile(r":\d\d| ?(?:o'clock|h\b|h\d|Uhr|heure|[点點時时시])")
_DAY_PERIODS = {
    "am": re.compile(r"^.{0,2}(上午|早上|凌晨|午前|오전)|Uhr morgens|du matin|in the morning"),
    "pm": re.compile(r"^.{0,2}(下午|晚上|午後|오후)|Uhr (abends|nachm)|du soir|in the evening"),
}
_MINUTES_PREFIX = re.compile(r"\d(?::| : | ?h ?|[点點時时])\Z")
_SHORT_YEAR_PREFIX = re.compile(r"(?:(?<!\w)'|FY ?)\Z")
_DECADE_SUFFIX = re.compile(r"'?s\b|er|-(?!\d)| ?年代|년대")
_CENTURY = re.compile(r" ?(?:世[纪紀] ?\w[0十] ?年代|\. (?:stol|stor|gadsimt))")
_CENTURY_PREFIX = re.compile(r"(?:上个?|(\d\d)) ?世[纪紀] ?\Z")
_THAI = re.compile("[\u0e00-\u0e7f]")
_MINUS = re.compile(r"(?:\A|[^\d\s-] |[(:=\u3040-\u9fff])-[$€£]?\Z")
_RANGE_GAP = re.compile(r"[^\d.;]{1,9}")
_MAX_DIGITS = 24  # a longer number is an identifier, which has no scale
_MAX_SCALE_WORDS = 3


@dataclass(slots=True)
class Numeral:
    """A number at `[start:end]` of a text."""

    start: int
    end: int
    values: set[Decimal]  # every plausible reading
    # The groups of digits, if these may be separate numbers, as in the date or time `10.12`.
    parts: list["Numeral"] = field(default_factory=list)
    units: frozenset[str] = frozenset()  # the names from `parse_unit`, "am", "pm" or "1900s"
    unit_span: tuple[int, int] | None = None  # of the number with its unit
    range_units: frozenset[str] = frozenset()  # of the next numeral, as in "3 to 6 inches"
    exponent: int = 0  # of its scale words
    is_negative: bool = False
    is_optional: bool = False  # a translation may omit or add it, like the minutes of 10:00


def find_numerals(text: str, language: str) -> list[Numeral]:
    """Return the numbers in `text`. The tag `language`, if any, disambiguates `1,500`."""
    if not text.isascii():
        text = _CONVERTIBLE.sub(lambda match: _ASCII_EQUIVALENTS[match[0]], text)
    if "&#" in text:
        text = _CHARACTER_REFERENCE.sub(lambda match: MASK * len(match[0]), text)
    if "  " not in text:
        return _parse_numerals(text, language)
    # Tokenized text has runs of spaces. Parse it without them, and convert the offsets back.
    offsets = [match.start() for match in re.finditer(r"(?s)[^ ]| +|\Z", text)]
    numerals = _parse_numerals(re.sub(" +", " ", text), language)
    for numeral in numerals:
        numeral.start, numeral.end = offsets[numeral.start], offsets[numeral.end]
        if span := numeral.unit_span:
            numeral.unit_span = offsets[span[0]], offsets[span[1]]
    return numerals


def _parse_numerals(text: str, language: str) -> list[Numeral]:
    numerals = [n for match in _find_numbers(text) for n in _parse_number(match, language)]
    if any(numeral.exponent for numeral in numerals):
        numerals = _join_scaled_numerals(numerals, text)
    for numeral in numerals:
        _parse_context(numeral, text)
    for first, second in pairwise(numerals):
        _parse_range(first, second, text)
    return numerals


def _find_numbers(text: str) -> Iterator[re.Match[str]]:
    """Yield the matches of _NUMBER. A search for the next digit is much faster than its own."""
    position = 0
    while digit := DIGIT.search(text, position):
        if match := _NUMBER.search(text, max(position, digit.start() - 1)):
            yield match
        position = match.end() if match else len(text)


def _parse_number(match: re.Match[str], language: str) -> Iterator[Numeral]:
    """Yield one numeral, or one for each part of a date, version or list such as `1.2.2024`."""
    text, (start, end) = match.string, match.span()
    if match[0].isdigit():
        yield _apply_scale(Numeral(start, end, {Decimal(match[0])}), text)
        return
    parts = [Numeral(*m.span(), {Decimal(m[0])}) for m in _DIGITS.finditer(text, start, end)]
    if "/" in match[0]:
        yield Numeral(start, end, {Decimal(match[0][0]) / Decimal(match[0][2])}, parts)
        return
    values = _parse_values(match[0], language)
    if not values or (len(parts) == 2 and _MERIDIEM.match(text, end)):
        if values:  # 10.30pm
            parts[1].is_optional = parts[1].values == {0}
        yield from parts
        return
    numeral = _apply_scale(Numeral(start, end, values, parts), text)
    if numeral.exponent:
        numeral.parts = []
    yield numeral


def _parse_values(digits: str, language: str) -> set[Decimal]:
    values = set()
    if grouped := _GROUPED.fullmatch(digits):
        values.add(Decimal(f"{''.join(_DIGITS.findall(grouped[1]))}.{grouped[3] or 0}"))
    if decimal := _DECIMAL.fullmatch(digits):
        value = Decimal(f"{decimal[1] or 0}.{decimal[2]}")
        separator = _get_decimal_separator(language) if grouped else None
        if separator and separator in digits:
            return {value}
        if not grouped or not (separator or digits.endswith("0")):  # `1,500` is rarely 1.5
            values.add(value)
    return values


@lru_cache(maxsize=256)
def _get_decimal_separator(language: str) -> str | None:
    """Return None if `language` is unknown, or if usage varies within it."""
    if not language or language[:2] in ("es", "ar") or not (locale := load_locale(language)):
        return None
    return str(locale.number_symbols["latn"]["decimal"])


def _apply_scale(numeral: Numeral, text: str) -> Numeral:
    """Multiply `numeral` by the scale words that follow it, as in "2 mil millones" or "3千万"."""
    if numeral.end - numeral.start > _MAX_DIGITS:
        return numeral
    for _ in range(_MAX_SCALE_WORDS):
        if not (word := _NEXT_WORD.match(text, numeral.end)):
            break
        length, exponents = parse_scale(word[1])
        if not length or (numeral.exponent and 0 in exponents and word[1].isascii()):
            break
        numeral.values = {v.scaleb(e) for v, e in product(numeral.values, exponents)}
        numeral.exponent += exponents[0]
        numeral.end = word.start(1) + length
    return numeral


def _join_scaled_numerals(numerals: list[Numeral], text: str) -> list[Numeral]:
    """Join the terms of a number such as "1億2000万" or "2천500만"."""
    groups: list[list[Numeral]] = []
    for numeral in numerals:
        previous = groups[-1][-1] if groups else None
        is_continued = (
            previous
            and previous.exponent not in (0, numeral.exponent)
            and len(groups[-1]) < 8
            and text[previous.end : numeral.start] in ("", " ")
            and min(numeral.values).scaleb(-numeral.exponent) < 10**previous.exponent
        )
        if is_continued:
            groups[-1].append(numeral)
        else:
            groups.append([numeral])
    return [group[0] if len(group) == 1 else _join_terms(group) for group in groups]


def _join_terms(terms: list[Numeral]) -> Numeral:
    factors = []
    for term in terms:
        # In "5百万" the 万 also multiplies the earlier terms, so it is a factor of its own.
        outer = term.exponent // 4 * 4 or term.exponent
        factors.append((max(term.values).scaleb(-outer), outer))
    values = {sum_terms(factors), sum((max(term.values) for term in terms), Decimal())}
    return Numeral(terms[0].start, terms[-1].end, values, terms, exponent=terms[0].exponent)


def sum_terms(terms: Iterable[tuple[Decimal, int]]) -> Decimal:
    """Return the value of (coefficient, exponent) terms in spoken order.

    Each power of ten also multiplies the smaller terms before it: 2 hundred 5 thousand is 205,000.
    """
    stack: list[tuple[Decimal, int]] = []
    for coefficient, exponent in terms:
        while stack and stack[-1][1] < exponent:
            coefficient += stack.pop()[0]
        if exponent and not coefficient:  # "hundred" alone
            coefficient = Decimal(1)
        stack.append((coefficient.scaleb(exponent), exponent))
    return sum((value for value, _ in stack), Decimal())


def _parse_context(numeral: Numeral, text: str) -> None:
    """Set the sign and the unit of `numeral`, and add its readings as a time or a year."""
    start, end = numeral.start, numeral.end
    before = text[max(0, start - 5) : start]
    numeral.is_negative = "-" in before and bool(_MINUS.search(text, max(0, start - 4), start))
    if (prefix := _CURRENCY_BEFORE.search(before)) and (codes := parse_unit(prefix[0])[1]):
        numeral.units, numeral.unit_span = codes, (start - len(prefix[0]), end)
    elif suffix := _UNIT_AFTER.match(
        text, end + (numeral.exponent > 0 and text[end : end + 1] == ".")
    ):
        length, numeral.units = parse_unit(suffix[1])
        numeral.unit_span = (start, min(suffix.start(1) + length, suffix.end())) if length else None
    if not text[start:end].isdigit():
        return
    (value,) = numeral.values
    if fraction := _FRACTIONS.get(text[end : end + 2].strip()[:1]):
        numeral.values = {value + fraction}
    elif _MINUTES_PREFIX.search(before) and end - start == 2:
        numeral.is_optional = value == 0
    elif 1000 <= value < 2600:
        _parse_year(numeral, value, text)
    elif end - start == 2 and _SHORT_YEAR_PREFIX.search(before):
        numeral.values |= {1900 + value, 2000 + value}
    elif value <= 24:
        _parse_hour(numeral, value, text)
        # The century of "20世纪80年代", and a Vietnamese weekday such as "thứ 2".
        is_century = 10 < value <= 21 and bool(_CENTURY.match(text, end))
        numeral.is_optional = is_century or before.lower().endswith("thứ ")
    if value < 100 and text[end : end + 3].lstrip().startswith("年代"):
        _parse_century(numeral, text)


def _parse_century(numeral: Numeral, text: str) -> None:
    """Give a Chinese decade its century as a unit, so that "19世纪80年代" is not "1980s"."""
    if match := _CENTURY_PREFIX.search(text, max(0, numeral.start - 6), numeral.start):
        numeral.units, numeral.unit_span = frozenset([f"{int(match[1] or 20) - 1}00s"]), None


def _parse_year(numeral: Numeral, year: Decimal, text: str) -> None:
    """Add the readings of `year` as a decade, and in the Buddhist era that Thai uses."""
    if year % 10 == 0 and _DECADE_SUFFIX.match(text, numeral.end):
        numeral.values.add(year % 100 or year // 100 + 1)  # "the 80s", "the 19th century"
        numeral.units, numeral.unit_span = frozenset([f"{year // 100}00s"]), None
    if year > 2400 and _THAI.search(text, max(0, numeral.start - 20), numeral.end + 20):
        numeral.values.add(year - 543)
    if numeral.units == {"year"}:  # "2018年" is not a duration
        numeral.units, numeral.unit_span = frozenset(), None


def _parse_hour(numeral: Numeral, hour: Decimal, text: str) -> None:
    """Add the reading of `hour` on the 24-hour clock."""
    end = numeral.end
    minutes = re.match(r"[:.]\d\d(?::\d\d)?", text[end : end + 6])
    if meridiem := _MERIDIEM.match(text, end + (minutes.end() if minutes else 0)):
        is_afternoon = meridiem[meridiem.lastindex or 0] in "pP"
        numeral.values.add(hour % 12 + 12 * is_afternoon)
        numeral.units = frozenset(["pm" if is_afternoon else "am"])
        numeral.unit_span = numeral.start, meridiem.end()
    elif hour <= 12 and _HOUR_SUFFIX.match(text, end):
        context = text[max(0, numeral.start - 4) : end + 24]
        periods = [name for name, pattern in _DAY_PERIODS.items() if pattern.search(context)]
        if not periods and text[numeral.start] == "0":  # 03:30
            periods = ["am"]
        if len(periods) == 1 and hour < 12:
            numeral.units, numeral.unit_span = frozenset(periods), None
        if periods != ["am"] or hour == 12:
            numeral.values.add((hour + 12) % 24)
    elif text[end : end + 1] in ("成", "割"):  # tenths
        numeral.values.add(hour * 10)
    elif text[end : end + 1] == "折":  # the price in tenths, which gives the discount
        numeral.values.add(100 - hour * 10)


def _parse_range(first: Numeral, second: Numeral, text: str) -> None:
    """Add the readings that one end of a range takes from the other, as in "3 to 5 million"."""
    if re.fullmatch("24 ?/ ?7", text[first.start : min(second.end, first.start + 7)]):
        first.is_optional = second.is_optional = True
    if not _RANGE_GAP.fullmatch(text, first.end, second.start):
        return
    if not first.units and second.units and second.units.isdisjoint(("am", "pm")):
        first.range_units = second.units
    if second.exponent and not first.exponent:
        first.values |= {value.scaleb(second.exponent) for value in first.values}
    elif second.units == {"pm"} and not first.units:
        first.values |= {value + 12 for value in first.values if value < 12}
    elif (first.end - first.start, second.start - first.end, second.end - second.start) == (
        4,
        1,
        2,
    ):
        second.values.add(max(first.values) // 100 * 100 + min(second.values))  # 2017-18
