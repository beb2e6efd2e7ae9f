"""The language check: the translation must be in the target language."""

import re
from functools import cache
from typing import Any

from comet_sauqe.checks.locales import get_base_language, load_locale
from comet_sauqe.checks.pair import UNSPACED_SCRIPTS, CheckInput
from comet_sauqe.estimate import Finding

CHECK = "language"
MIN_LETTERS = 25  # in shorter text, identification is unreliable

_MIN_PROBABILITY = 0.99
_PREFIX_CHARACTERS = 48  # a prefix usually confirms the expected language
_MAX_CHARACTERS = 600
# The languages that a finding may name. CLD3 mistakes short text for its rarer languages.
_REPORTED_LANGUAGES = frozenset(
    "ar bg bn cs da de el en es et fa fi fr he hi hr hu id it ja ko lt lv nl no pl "  # noqa: SIM905
    "pt ro ru sk sl sv ta th tr uk vi zh".split()
)
# CLD3 confuses the languages within each of these groups.
_SIMILAR_LANGUAGES = [
    frozenset(group.split())
    for group in (
        "da no nb nn sv",
        "cs sk",
        "bs hr sr sl",
        "bg mk sr",
        "id ms",
        "es gl ca",
        "pt gl",
        "af nl",
        "hi mr ne",
        "az tr",
        "zh yue",
    )
]
# It confuses these in short text only.
_RELATED_LANGUAGES = [
    {"es", "it", "pt"},
    {"bg", "ru", "uk"},
    {"cs", "hr", "sk", "sl"},
    {"et", "fi"},
]
# Identification is the slowest step. Two of these words, or this script, make it unnecessary.
_FUNCTION_WORDS = {
    language: frozenset(words.split())
    for language, words in {
        "de": "der die das und ist nicht ein eine dem den mit von zu auf für sich im wird sie",
        "en": "the and of to is that with for was has have are you this it be by from",
        "es": "el los las y del es su lo más al fue sus",
        "fr": "le les et des une est dans pour pas du au qui sur vous à",
        "it": "il di che è della per gli sono nel alla dei",
        "nl": "het een van niet op zijn voor dat te wordt heeft",
        "pl": "się w że jest przez oraz dla który jak",
        "pt": "não uma os em um com ao é foi são à",
        "ru": "что это как он был из его она с к",
    }.items()
}
_SCRIPTS = {
    "el": re.compile("[α-ω]{3}"),
    "he": re.compile("[א-ת]{3}"),
    "ja": re.compile("[ぁ-ん]"),
    "ko": re.compile("[가-힣]"),
    "th": re.compile("[ก-ฮ]"),
    "zh": re.compile("[的了们們这這]"),
}
_CLD3_CODES = {"iw": "he"}
_WORD = re.compile(rf"[{UNSPACED_SCRIPTS}]+|[^\s{UNSPACED_SCRIPTS}]+")
_PUNCTUATION = ".,;:!?()[]\"'“”„‘’«»¿¡、。，：；！？（）「」"
_NON_PROSE = re.compile(r"[\d_/\\=<>@\ufffc]|[a-z][A-Z]|\w\.\w")
_IDEOGRAPH = re.compile("[\u3400-\u9fff\uac00-\ud7af]")


def check_language(pair: CheckInput) -> list[Finding]:
    """Return a finding if `pair.mt` is clearly in another language than `pair.language`."""
    if not pair.language or _count_letters(pair.mt[:_MAX_CHARACTERS]) < MIN_LETTERS:
        return []
    expected = get_base_language(pair.language)
    if _has_markers(pair.mt, expected):
        return []
    accepted = list_similar_languages(expected)
    if identify_language(pair.mt[:_PREFIX_CHARACTERS])[0] in accepted:
        return []
    prose = _extract_prose(pair)
    if _count_letters(prose) < MIN_LETTERS:
        return []
    found, probability = identify_language(prose)
    if found in accepted or found not in _REPORTED_LANGUAGES or probability < _MIN_PROBABILITY:
        return []
    is_related = any({found, expected} <= group for group in _RELATED_LANGUAGES)
    if is_related and _count_letters(prose) < 2 * MIN_LETTERS:
        return []
    if expected not in _REPORTED_LANGUAGES and found not in _list_source_languages(pair):
        return []  # CLD3 may not know `expected`, and would then name a related language
    names = _get_language_name(found), _get_language_name(expected)
    message = "the translation is in {}, not {}".format(*names)
    return [Finding(CHECK, message, "mt", pair.mt, 0, len(pair.mt))]


def _has_markers(text: str, language: str) -> bool:
    if language in _SCRIPTS:
        is_japanese = language == "zh" and _SCRIPTS["ja"].search(text)
        return bool(_SCRIPTS[language].search(text)) and not is_japanese
    words = _FUNCTION_WORDS.get(language)
    return words is not None and len(words.intersection(text.split())) >= 2


def identify_language(text: str) -> tuple[str, float]:
    """Return the most likely language of `text`, and its probability."""
    result = _load_identifier().FindLanguage(text[:_MAX_CHARACTERS])
    return _CLD3_CODES.get(result.language, result.language), result.probability


@cache
def list_similar_languages(language: str) -> frozenset[str]:
    """Return `language` and those that identification does not reliably distinguish from it."""
    return frozenset([language]).union(*(g for g in _SIMILAR_LANGUAGES if language in g))


@cache
def _load_identifier() -> Any:
    from gcld3 import NNetLanguageIdentifier

    return NNetLanguageIdentifier(min_num_bytes=0, max_num_bytes=4 * _MAX_CHARACTERS)


def _extract_prose(pair: CheckInput) -> str:
    """Return the translation without code, or the names and terms copied from the source.

    If nearly every word is copied, the translation is the source, so only names are removed.
    """
    source_words = {word.strip(_PUNCTUATION) for word in _WORD.findall(pair.src)}
    words = [word.strip(_PUNCTUATION) for word in _WORD.findall(pair.mt[:_MAX_CHARACTERS])]
    words = [word for word in words if word and not _NON_PROSE.search(word)]
    translated = [word for word in words if word not in source_words]
    if 10 * len("".join(translated)) > len("".join(words)):
        return " ".join(translated)
    return " ".join(words[:1] + [word for word in words[1:] if not word[0].isupper()])


def _count_letters(text: str) -> int:
    """An ideograph or a Hangul syllable counts as three letters."""
    length = len(text) - text.count(" ")
    return length if length >= MIN_LETTERS else length + 2 * len(_IDEOGRAPH.findall(text))


def _list_source_languages(pair: CheckInput) -> set[str]:
    return {"en", get_base_language(pair.source_language)}


def _get_language_name(language: str) -> str:
    english = load_locale("en")
    return str(english.languages.get(language, language) if english else language)
