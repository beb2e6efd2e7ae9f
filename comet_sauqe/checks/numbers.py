"""The number check: each number written in digits must have its value on the other side."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterator
from decimal import Decimal
from itertools import product

from comet_sauqe.checks.number_words import (
    count_spelled_values,
    find_english_cardinals,
    find_implied_values,
    find_month_numbers,
    find_whole_word_values,
    has_scale_word,
)
from comet_sauqe.checks.numerals import DIGIT, Numeral, find_numerals
from comet_sauqe.checks.pair import CheckInput, build_finding, report_differences
from comet_sauqe.checks.units import is_conversion
from comet_sauqe.estimate import Finding

CHECK = "numbers"

_MAX_COMPARISONS = 400  # between unmatched numerals, to keep the time linear
_MAX_SPELLED_CHARACTERS = 120  # a longer source is too slow to compare, and often paraphrased
_MONTH_HOMONYM = re.compile(r"\b(?:may|march)\b")  # in lower case, these are verbs
_SMALL_NUMBER = re.compile(r"\d{1,2}")
_NEGATION = re.compile(
    r"(?i)[-−–－]|m[ií]nus|moins|meno|negat|below|under|unter|sous|bajo|минус|мінус|ниже|[负負下]"
    r"|マイナス|영하|마이너스"
)


def check_numbers(pair: CheckInput) -> list[Finding]:
    """Return a finding for each number that is changed, lost or added, or has another unit."""
    if pair.src == pair.mt:
        return []
    has_digits = DIGIT.search(pair.src) or DIGIT.search(pair.mt)
    return (_compare_numerals(pair) if has_digits else []) or _compare_number_words(pair)


def _compare_number_words(pair: CheckInput) -> list[Finding]:
    """Report "three" translated as "four". Only a replacement counts, as idioms omit numbers."""
    if len(pair.src) > _MAX_SPELLED_CHARACTERS or pair.source_language[:2] not in ("", "en"):
        return []
    if not (cardinals := find_english_cardinals(pair.src)):
        return []
    stated, implied = _list_values(pair.mt, pair.language)
    if not (missing := [(v, span) for v, span in cardinals if v not in stated | implied]):
        return []
    source_stated, source_implied = _list_values(pair.src, "en")
    # The beginning of a longer word can excuse a number, but is too uncertain to contradict one.
    certain = find_whole_word_values(pair.mt, pair.language) | set(
        map(Decimal, _SMALL_NUMBER.findall(pair.mt))
    )
    replacements = {v for v in stated & certain - source_stated - source_implied if v <= 12}
    message = "{} is translated as " + str(min(replacements, default=""))
    return [
        build_finding(CHECK, pair, "src", span, message)
        for value, span in missing
        if replacements and value in source_stated  # not part of "two hundred"
    ]


def _list_values(text: str, language: str) -> tuple[set[Decimal], set[Decimal]]:
    """Return the values that `text` states, except the article "one", and those it implies."""
    spelled = count_spelled_values(text, language).keys() - {0, 1}
    stated = spelled.union(*(numeral.values for numeral in find_numerals(text, language)))
    return stated, find_implied_values(text, spelled) | find_month_numbers(text, language)


def _compare_numerals(pair: CheckInput) -> list[Finding]:
    source_numerals = find_numerals(pair.src, pair.source_language)
    numerals = find_numerals(pair.mt, pair.language)
    matches, missing, added = _match_numerals(source_numerals, numerals)
    if missing or added:
        missing, added = _drop_equivalents(pair, missing, added, source_numerals)
    mismatches = [match for match in matches if _have_different_units(*match, pair)]
    if len(missing) == len(added):
        mismatches += zip(missing, added, strict=True)
        missing = added = []
    findings = [_report_mismatch(*mismatch, pair) for mismatch in mismatches]
    return findings + report_differences(
        CHECK, pair, *([_get_span(n) for n in side] for side in (missing, added))
    )


def _report_mismatch(source_numeral: Numeral, numeral: Numeral, pair: CheckInput) -> Finding:
    source_span, span = _get_span(source_numeral), _get_span(numeral)
    if pair.src[source_numeral.start : source_numeral.end] == pair.mt[
        numeral.start : numeral.end
    ] and (source_numeral.values.isdisjoint(numeral.values)):
        message = "{} has another value with the target language's decimal separator"
        return build_finding(CHECK, pair, "mt", span, message)
    return report_differences(CHECK, pair, [source_span], [span])[0]


def _match_numerals(
    numerals: list[Numeral], others: list[Numeral]
) -> tuple[list[tuple[Numeral, Numeral]], list[Numeral], list[Numeral]]:
    """Pair numerals that share a value. Return the pairs, and the remainder of each list."""
    if len(numerals) == len(others):
        in_order = list(zip(numerals, others, strict=True))
        if all(a.values == b.values and a.units == b.units for a, b in in_order):
            return in_order, [], []
    matches: list[tuple[Numeral, Numeral]] = []
    matched: set[int] = set()
    # The closest equivalents go first, so that "$5 and 5%" may be reordered.
    for list_keys in _list_exact_keys, _list_unit_keys, _list_value_keys:
        index: defaultdict[object, deque[Numeral]] = defaultdict(deque)
        for other in others:
            for key in list_keys(other):
                index[key].append(other)
        for numeral in numerals:
            for key in list_keys(numeral):
                candidates = index[key]
                while candidates and id(candidates[0]) in matched:
                    candidates.popleft()
                if candidates and id(numeral) not in matched:
                    matches.append((numeral, candidates[0]))
                    matched.update(map(id, matches[-1]))
        numerals, others = (
            [n for n in side if id(n) not in matched] for side in (numerals, others)
        )
    return matches, numerals, others


def _list_exact_keys(numeral: Numeral) -> list[object]:
    return [(frozenset(numeral.values), numeral.units, numeral.is_negative)]


def _list_unit_keys(numeral: Numeral) -> list[object]:
    return [(value, unit) for value in sorted(numeral.values) for unit in sorted(numeral.units)]


def _list_value_keys(numeral: Numeral) -> list[object]:
    return [*sorted(numeral.values)]


def _drop_equivalents(
    pair: CheckInput, missing: list[Numeral], added: list[Numeral], source_numerals: list[Numeral]
) -> tuple[list[Numeral], list[Numeral]]:
    """Remove the unmatched numerals that the other side expresses in another way."""
    if len(missing) * len(added) <= _MAX_COMPARISONS:
        missing, added = _drop_rewritten(missing, added, pair.mt, pair.language)
        added, missing = _drop_rewritten(added, missing, pair.src, pair.source_language)
    missing, added = ([n for n in side if not n.is_optional] for side in (missing, added))
    if not missing:  # a translation may repeat a number
        counts = {Decimal(pair.plural_count)} if pair.plural_count else set()
        added = _drop_values(added, counts.union(*(n.values for n in source_numerals)))
    ones = [] if missing else [numeral for numeral in added if 1 in numeral.values]
    if ones:  # Japanese writes "a year" as "1年", so a 1 counts only if it replaces a number
        added = _drop_values(added, {Decimal(1)})
        ones = ones if _has_untranslated_number_word(pair) else []
    source, translation = (pair.src, pair.source_language), (pair.mt, pair.language)
    missing = _drop_spelled(missing, source, translation)
    return missing, ones + _drop_spelled(added, translation, source)


def _has_untranslated_number_word(pair: CheckInput) -> bool:
    """Return whether the source names a month or a number up to twelve that `pair.mt` lacks."""
    source = _MONTH_HOMONYM.sub("", pair.src), pair.source_language
    spelled = find_whole_word_values(*source) & count_spelled_values(*source).keys()
    values = {value for value in spelled | find_month_numbers(*source) if 1 < value <= 12}
    return bool(values and values.difference(*_list_values(pair.mt, pair.language)))


def _drop_rewritten(
    numerals: list[Numeral], others: list[Numeral], other_text: str, other_language: str
) -> tuple[list[Numeral], list[Numeral]]:
    """Cancel unit conversions, and numerals whose parts are separate: 10.30 and 10:30."""
    remaining = []
    for numeral in numerals:
        equivalents = (
            other
            for other in others
            if _is_converted(numeral, other)
            or _has_detached_scale(numeral, other, other_text, other_language)
        )
        if equivalent := next(equivalents, None):
            others = [other for other in others if other is not equivalent]
            continue
        matches, parts, unmatched_others = _match_numerals(numeral.parts, others)
        if matches and parts:  # the date "12.6." and "June 12"
            parts = _drop_values(parts, find_month_numbers(other_text, other_language))
        if matches and not parts:
            others = unmatched_others
        else:
            remaining.append(numeral)
    return remaining, others


def _is_converted(numeral: Numeral, other: Numeral) -> bool:
    units, other_units = (n.units or n.range_units for n in (numeral, other))
    value_pairs = product(map(float, numeral.values), map(float, other.values))
    return any(is_conversion(a, units, b, other_units) for a, b in value_pairs)


def _has_detached_scale(numeral: Numeral, other: Numeral, text: str, language: str) -> bool:
    """Return whether `other` equals `numeral` with a scale word that `parse_scale` did not see."""
    if other.exponent or not any(
        v.scaleb(numeral.exponent) in numeral.values for v in other.values
    ):
        return False
    return has_scale_word(text, (other.start, other.end), language, numeral.exponent)


def _drop_spelled(
    numerals: list[Numeral], own_side: tuple[str, str], other_side: tuple[str, str]
) -> list[Numeral]:
    """Remove the numerals that the other side has in words. A side is a text and its language."""
    if not numerals:
        return numerals
    spelled = count_spelled_values(*other_side)
    numerals = _drop_values(numerals, find_implied_values(other_side[0], spelled))
    if any(min(numeral.values) <= 12 for numeral in numerals):
        numerals = _drop_values(numerals, find_month_numbers(*other_side))
    if len(_drop_values(numerals, spelled)) < len(numerals):
        # A word that translates a word does not stand for a numeral too. "One" is also an article.
        own_words = count_spelled_values(*own_side)
        del own_words[Decimal(1)]
        return list(_consume_values(numerals, spelled - own_words))
    return numerals


def _consume_values(numerals: list[Numeral], counts: Counter[Decimal]) -> Iterator[Numeral]:
    """Yield the numerals that remain after each occurrence in `counts` cancels one."""
    for numeral in numerals:
        if available := [value for value in sorted(numeral.values) if counts[value]]:
            counts[available[0]] -= 1
        else:
            yield numeral


def _drop_values(numerals: list[Numeral], values: Collection[Decimal]) -> list[Numeral]:
    return [numeral for numeral in numerals if not any(v in values for v in numeral.values)]


def _have_different_units(source_numeral: Numeral, numeral: Numeral, pair: CheckInput) -> bool:
    if source_numeral.is_negative != numeral.is_negative:
        unsigned, text = (source_numeral, pair.src) if numeral.is_negative else (numeral, pair.mt)
        if not _NEGATION.search(text, max(0, unsigned.start - 15), unsigned.end + 25):
            return True
    units = source_numeral.units, numeral.units
    is_same_kind = len({side <= {"am", "pm"} for side in units}) == 1  # 7 a.m. is "7 heures"
    return all(units) and is_same_kind and units[0].isdisjoint(units[1])


def _get_span(numeral: Numeral) -> tuple[int, int]:
    """Return the span of `numeral` with its sign and unit."""
    start, end = numeral.unit_span or (numeral.start, numeral.end)
    return max(0, start - numeral.is_negative), end
