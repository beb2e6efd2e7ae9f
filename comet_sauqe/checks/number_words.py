"""Numbers that are written in words: cardinals, ordinals, months and Roman numerals."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from decimal import Decimal
from functools import cache, lru_cache
from itertools import accumulate, takewhile

import regex

from comet_sauqe.checks.language import identify_language, list_similar_languages
from comet_sauqe.checks.locales import get_base_language, load_locale
from comet_sauqe.checks.numerals import sum_terms
from comet_sauqe.checks.pair import UNSPACED_SCRIPTS, fold_text
from comet_sauqe.checks.units import parse_scale

_WORD = regex.compile(
    rf"[{UNSPACED_SCRIPTS}]|[[\p{{L}}\p{{M}}]--[{UNSPACED_SCRIPTS}]]+|[^\s'’-]", regex.V1
)
_CLITICS = re.compile("[وبلفك]?(?:ال|ل)?|[ושהבלמכ]{1,2}")  # prefixes in Arabic and Hebrew
_CONJUNCTIONS = ("", "and", "und", "en", "et", "y", "e", "og", "och", "si", "و", "ו", "零")
_ENGLISH_CARDINALS = "two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_ENGLISH_CARDINAL_SET = frozenset(_ENGLISH_CARDINALS)
_ENGLISH_CARDINAL = re.compile(rf"(?<![\w-])(?ai:{'|'.join(_ENGLISH_CARDINALS)})(?![\w-])")
_ROMAN_NUMERAL = re.compile(r"\b(X{0,3})(IX|IV|V?I{0,3})(?<=[XVI])(?:e|\b)")
_ROMAN_UNITS = ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"]
_INFLECTED_VALUES = [*range(21), *range(30, 100, 10), *range(100, 1001, 100)]
_MAX_SPELLING_LENGTH = 24
_MAX_TERMS = 16
_MIN_IDENTIFIABLE_CHARACTERS = 60
# The languages to try for text that is too short to identify, by a character of their script.
_COMMON_LANGUAGES = [
    (re.compile("[\u3040-\u30ff]"), "ja"),
    (re.compile("[\u3400-\u9fff]"), "zh zh_Hant ja"),
    (re.compile("[\uac00-\ud7af]"), "ko"),
    (re.compile("[\u0400-\u04ff]"), "ru uk"),
    (re.compile("[\u0600-\u06ff]"), "ar fa"),
    (re.compile("[a-z]"), "en de fr es it pt nl pl"),
]
# Words that imply a number. Each pattern is matched at the start of a word, after `fold_text`.
_IMPLIED_NUMBERS = [
    (re.compile(pattern), list(map(Decimal, values.split())))
    for pattern, values in [
        (r"half|halb|halv|hal[fv]|demi|moiti|medi[oa]\b|mitad|mei[oa]\b|mezz|пол[оу]|半|반|1⁄2",
         "0.5 30 50 6"),
        (r"anderthalb|anderhal|полтор|pułtor|połtor", "1.5 18 90"),
        (r"quarter|viertel|quart\b|trimest|quartal|[13]⁄4", "0.25 0.75 15 25 45 75 3 4"),
        (r"twice|doubl|doppel|dobl|both\b|beide|couple|pair|paar|duo\b|twin|bi(?:an|le|we|mo|part)"
         r"|дважды|вдво|об[ае]\b|[两兩双雙俩]|[א-ي]{2,12}(?:ين|ان|يي|יים)\b", "2"),
        (r"thrice|tri[plo]|hat trick|трижды|втро", "3"),
        (r"dozen|dutzend|douzain|docena", "12 10"),
        (r"decad|jahrzehnt|decenn|teen|десятилет", "10"),
        (r"centur|jahrhundert|siecle|siglo", "100"),
        (r"week|woche|semain|semana|settiman|недел|[周週]|星期", "7"),
        (r"сут[ок]|доб[аиу]\b|døgn|dygn|vuorokau", "24"),
        (r"fortnight|quinzain|quincen", "2 14 15"),
        (r"noon|mid ?day|midnight|mittag|mitternacht|midi\b|minuit|正午|中午|午夜", "12 0 24"),
        (r"no\b|none\b|nil\b|kein|goalless", "0"),
        (r"twenties", "20"), (r"thirties", "30"), (r"forties", "40"), (r"fifties", "50"),
        (r"sixties", "60"), (r"seventies", "70"), (r"eighties", "80"), (r"nineties", "90"),
    ]
]  # fmt: skip
_ANY_IMPLIED_NUMBER = re.compile(
    rf"(?:\b|(?=[{UNSPACED_SCRIPTS}]))(?:{'|'.join(p.pattern for p, _ in _IMPLIED_NUMBERS)})"
)


def find_english_cardinals(text: str) -> list[tuple[Decimal, tuple[int, int]]]:
    """Return the value and span of each English number from two to twelve that stands alone."""
    if _ENGLISH_CARDINAL_SET.isdisjoint(text.lower().split()):
        return []
    matches = _ENGLISH_CARDINAL.finditer(text)
    return [(Decimal(_ENGLISH_CARDINALS.index(m[0].lower()) + 2), m.span()) for m in matches]


def count_spelled_values(text: str, language: str) -> Counter[Decimal]:
    """Return how often `text` spells out each cardinal or ordinal.

    Args:
        text: A source or a translation.
        language: Its normalized tag. If empty, the language is inferred from `text`.
    """
    words, counts = _WORD.findall(fold_text(text)), Counter[Decimal]()
    for candidate in _list_candidate_languages(text, language):
        counts |= Counter(_parse_number_words(words, _load_spellings(candidate)))
    return counts


def find_whole_word_values(text: str, language: str) -> set[Decimal]:
    """Return the values of the words of `text` that are exactly a spelling of a number."""
    words = _WORD.findall(fold_text(text))
    tables = map(_load_spellings, _list_candidate_languages(text, language))
    return {Decimal(value) for table in tables for word in words if (value := table.get(word))}


def find_month_numbers(text: str, language: str) -> set[Decimal]:
    """Return the numbers of the months that `text` names."""
    prefixes = {word[:length] for word in _WORD.findall(fold_text(text)) for length in (4, 5, 99)}
    tables = map(_load_month_names, _list_candidate_languages(text, language))
    return {months[prefix] for months in tables for prefix in prefixes & months.keys()}


def has_scale_word(text: str, span: tuple[int, int], language: str, exponent: int) -> bool:
    """Return whether CLDR's word for ten to the `exponent` is near `span`, on either side."""
    context = fold_text(text[max(0, span[0] - 15) : span[1] + 15])
    for locale in filter(None, map(load_locale, _list_candidate_languages(text, language))):
        pattern = locale.compact_decimal_formats["long"]["other"].get(str(10**exponent))
        word = fold_text(pattern.pattern) if pattern and pattern.pattern.count("0") == 1 else ""
        if (stem := word.strip("0 ")[:6]) and stem in context:
            return True
    return False


def find_implied_values(text: str, spelled: Collection[Decimal]) -> set[Decimal]:
    """Return the values of Roman numerals, and of words such as "twice" or "dozen".

    Args:
        text: A source or a translation.
        spelled: The values that it spells out, for phrases such as "two and a half".
    """
    folded, half = fold_text(text), Decimal("0.5")
    values = {
        Decimal(10 * len(tens) + _ROMAN_UNITS.index(units))
        for tens, units in _ROMAN_NUMERAL.findall(text)
        if tens + units != "I"
    }
    values.update(Decimal(fold_text(digit)) for digit in re.findall("[²³₂₃]", text))
    for match in _ANY_IMPLIED_NUMBER.finditer(folded):
        implied = next(v for p, v in _IMPLIED_NUMBERS if p.match(folded, match.start()))
        values.update(implied)
        if implied[0] == half:
            values |= {v + half for v in spelled} | {v / 2 for v in spelled if v > 999}
        elif implied[0] in (7, 10, 12, 100):  # "two weeks", "three decades"
            values.update(implied[0] * value for value in spelled)
    return values


@lru_cache(maxsize=4)  # each side of a segment is looked up several times
def _list_candidate_languages(text: str, tag: str) -> set[str]:
    language = get_base_language(tag)
    if language:
        return {"zh", "zh_Hant"} if language == "zh" else {language}
    common = next((names for script, names in _COMMON_LANGUAGES if script.search(text)), "")
    language, probability = identify_language(text)
    candidates = set(list_similar_languages(language))
    if len(text) < _MIN_IDENTIFIABLE_CHARACTERS or probability < 0.9 or language == "zh":
        candidates.update(common.split())
    return candidates


@cache
def _load_spellings(language: str) -> dict[str, int | None]:
    """Return the value of each spelling, and None for each prefix that is not one itself."""
    spellings = _list_spellings(language)
    prefixes = (spelling[:end] for spelling in spellings for end in range(1, len(spelling)))
    return dict.fromkeys(prefixes) | spellings


def _list_spellings(language: str) -> dict[str, int]:
    """Return the value of each spelling in CLDR, without spaces, and of its stem."""
    from unicode_rbnf import RbnfEngine

    if language not in RbnfEngine.get_supported_languages():
        return {}
    engine = RbnfEngine.for_language(language)
    names = [n for n, r in engine.rulesets.items() if n.startswith("spellout") and not r.is_private]
    names = [name for name in names if not re.search("year|days|financial", name)]
    spellings: dict[str, int] = {}
    for value in [*_INFLECTED_VALUES, *range(21, 100)]:
        with suppress(Exception):  # the library raises several types for a missing rule
            result = engine.format_number(
                value, ruleset_names=names[: 99 if value in _INFLECTED_VALUES else 4]
            )
            for spelling in result.text_by_ruleset.values():
                spellings.setdefault("".join(_WORD.findall(fold_text(spelling))), value)
    ones = [spelling for spelling, value in spellings.items() if value == 1] + ["ein"]
    for spelling, value in list(spellings.items()):
        if value in (100, 1000):  # "hundred", as well as "one hundred"
            spellings |= {spelling.removeprefix(one): value for one in ones if one != spelling}
        elif value in _INFLECTED_VALUES and len(spelling) >= 4 and language != "en":
            spellings.setdefault(spelling[: -2 if len(spelling) > 7 else -1], value)
    return {spelling: value for spelling, value in spellings.items() if not spelling.isdigit()}


@cache
def _load_month_names(language: str) -> dict[str, Decimal]:
    """Return the number of each month by its names, and by their first letters for inflection."""
    locale = load_locale(language)
    months: dict[str, Decimal] = {}
    for context in locale.months.values() if locale else ():
        for width in "abbreviated", "wide":
            for number, name in context[width].items():
                word = fold_text(name).rstrip(".").rpartition(" ")[2].rpartition("’")[2]
                months[word] = months[word[:5]] = Decimal(number)
    if language == "en":
        months["sept"] = Decimal(9)
    return {name: number for name, number in months.items() if name.isalpha() and len(name) > 2}


def _parse_number_words(words: list[str], spellings: dict[str, int | None]) -> Iterator[Decimal]:
    """Yield the value of each run of number words, which may be written as one word."""
    text, boundaries = "".join(words), [0, *accumulate(map(len, words))]
    boundary_set, position = set(boundaries), 0
    for word, start in zip(words, boundaries, strict=False):
        clitic = _CLITICS.match(word) if "\u05d0" <= word[0] <= "\u06ff" else None
        if start < position or not (clitic or word[:3] in spellings or parse_scale(word)[0]):
            continue
        for offset in dict.fromkeys([0, 1, clitic.end()] if clitic and clitic[0] else [0]):
            terms, end = _match_terms(text, start + offset, spellings, boundary_set)
            if terms:
                position = end
                yield from _combine_terms(terms)
                break


def _match_terms(
    text: str, start: int, spellings: dict[str, int | None], boundaries: set[int]
) -> tuple[list[int], int]:
    """Return the values of the consecutive number words from `start`, and their end offset."""
    terms: list[int] = []
    while len(terms) < _MAX_TERMS:
        conjunctions = [c for c in _CONJUNCTIONS if text.startswith(c, start)] if terms else [""]
        matches = (_match_term(text, start + len(c), spellings, boundaries) for c in conjunctions)
        if not (match := next(filter(None, matches), None)):
            break
        value, start = match
        terms.append(value)
    return terms, start


def _match_term(
    text: str, start: int, spellings: dict[str, int | None], boundaries: set[int]
) -> tuple[int, int] | None:
    """Return the value and the end offset of the longest number word at `start`."""
    ends = range(start + 1, min(len(text), start + _MAX_SPELLING_LENGTH) + 1)
    word_end = next((end for end in ends if end in boundaries), start)
    length, exponents = parse_scale(text[start:word_end]) if word_end > start else (0, ())
    if length and 0 not in exponents and spellings.get(text[start:word_end]) is None:
        return 10 ** exponents[0], start + length
    for end in reversed(list(takewhile(lambda end: text[start:end] in spellings, ends))):
        if (value := spellings[text[start:end]]) is None:
            continue
        is_prefix = end - start >= 3 and (end < word_end or end - start > 7)
        if end in boundaries or is_prefix:
            return value, end
    return None


def _combine_terms(terms: list[int]) -> Iterator[Decimal]:
    """Yield the numbers that `terms` form: 2, 100, 5 is 205, but 2, 5 is two numbers."""
    groups: list[list[tuple[Decimal, int]]] = []
    previous = 0
    for value in terms:
        exponent = len(str(value)) - 1 if value >= 100 and str(value).strip("0") == "1" else 0
        capacity = 10 ** (len(str(previous)) - len(str(previous).rstrip("0"))) if previous else 0
        if not groups or not (exponent or 0 < value < capacity):
            groups.append([])
        groups[-1].append((Decimal(0 if exponent else value), exponent))
        previous = value
    if terms[0] >= 10**6 and terms[1:]:  # "1.7 million four years ago"
        yield from _combine_terms(terms[1:])
    numbers = list(map(sum_terms, groups))
    yield from numbers
    if len(numbers) > 1:  # "nineteen ninety", "一九九〇"
        yield Decimal("".join(str(int(number)) for number in numbers))
