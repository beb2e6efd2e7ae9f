"""Normalization and word segmentation, which depend on the script and not on the language."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

import regex

Span = tuple[int, int]

EOS_TOKEN = "<EOS>"  # WMT 2022's data appends it to every translation

_HAN = regex.compile(r"\p{Han}+")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_LETTER = regex.compile(r"\p{L}")
_ZERO_WIDTH = "\ufeff\u200b"
_WHITESPACE = regex.compile(r"[\s\p{Cc}]+")
_HAN_OR_FULL_WIDTH = r"[\p{Han}\u3001-\u303f\uff01-\uff65]"
_KANA_OR_LENGTH_MARK = r"[\p{Hiragana}\p{Katakana}\u30fc\uff70]"
# A space before a combining mark is kept, or the mark would attach to the previous character.
_SPACE_IN_CJK = regex.compile(
    rf" (?!\p{{M}})(?:(?<={_HAN_OR_FULL_WIDTH} )|(?={_HAN_OR_FULL_WIDTH})"
    rf"|(?<={_KANA_OR_LENGTH_MARK} )(?={_KANA_OR_LENGTH_MARK}))"
)
_POSSIBLE_CJK = re.compile("[\u2e80-\U0010ffff]")  # a faster test that precedes _SPACE_IN_CJK
# Line_Break=SA is the class of Thai, Lao, Khmer and Burmese letters, whose words need a dictionary.
_SPACED_LETTER = rf"[[\w--\p{{Han}}--{_KANA_OR_LENGTH_MARK}--\p{{Line_Break=SA}}]\p{{M}}]"
_WORD = regex.compile(
    rf"""(?V1x)
      {_SPACED_LETTER}+ (?: (?: ['’-] | (?<=\d)[.,:](?=\d) ) {_SPACED_LETTER}+ )*  # don't, 3.5
    | ( [\p{{Line_Break=SA}}\p{{M}}]+ )
    | [^\s\p{{Cc}}] [\p{{M}}\uff9e\uff9f]*  # any other character, with its marks
    """
)
_COMBINING_MARK = regex.compile(r"\p{M}")
_TRAILING_EOS = regex.compile(rf"(?r)[\s\p{{Cc}}]*(?:{EOS_TOKEN}[\s\p{{Cc}}]*)+")


def normalize_text(text: str) -> str:
    """Return the form of `text` that models read and that comparisons use.

    The result is in NFC. Whitespace and control characters become single spaces. Zero-width spaces,
    spaces beside Chinese characters or between kana, and a trailing `<EOS>` are removed.
    """
    return strip_eos_token(_normalize_characters(text))


def _normalize_characters(text: str) -> str:
    if not text.isprintable():
        text = _WHITESPACE.sub(" ", _remove_zero_width(text))
    elif "  " in text:
        text = " ".join(text.split())
    if not text.isascii():
        text = unicodedata.normalize("NFC", text)
        if " " in text and _POSSIBLE_CJK.search(text):
            text = _SPACE_IN_CJK.sub("", text)
    return text.strip()


def _remove_zero_width(text: str) -> str:
    return text.replace(_ZERO_WIDTH[0], "").replace(_ZERO_WIDTH[1], "")


def strip_eos_token(text: str) -> str:
    """Return `text` without a trailing `<EOS>` and the whitespace around it."""
    match = EOS_TOKEN in text and _TRAILING_EOS.match(text)  # (?r) matches from the end
    return text[: match.start()] if match else text


def find_word_spans(text: str) -> list[Span]:
    """Return the offsets in `text` of its words and punctuation marks.

    In Chinese and Japanese each character is a word. Thai, Lao, Khmer and Burmese are segmented
    with ICU's dictionaries. Canonically equivalent strings have equivalent words, and a trailing
    `<EOS>` is not a word.
    """
    composed = unicodedata.normalize("NFC", _remove_zero_width(text))
    spans: list[Span] = []
    for match in _WORD.finditer(strip_eos_token(composed)):
        if match.lastindex:
            spans.extend(_segment_with_dictionary(match[0], match.start()))
        else:
            spans.append(match.span())
    return spans if composed == text else _map_to_original(spans, composed, text)


def _segment_with_dictionary(letters: str, offset: int) -> Iterator[Span]:
    from icu4py.breakers import WordBreaker

    start = 0
    for end in accumulate(map(len, WordBreaker(letters, "en"))):  # ICU selects by script
        if not _COMBINING_MARK.match(letters, end):
            yield offset + start, offset + end
            start = end


def _map_to_original(spans: Iterable[Span], composed: str, original: str) -> list[Span]:
    """Convert offsets in `composed` to offsets in `original`, through their common NFD form."""
    composed_offsets, original_offsets = map(_compute_nfd_offsets, (composed, original))
    return [
        (
            bisect_right(original_offsets, composed_offsets[start]) - 1,
            bisect_left(original_offsets, composed_offsets[end]),
        )
        for start, end in spans
    ]


def _compute_nfd_offsets(text: str) -> list[int]:
    lengths = (0 if c in _ZERO_WIDTH else len(unicodedata.normalize("NFD", c)) for c in text)
    return list(accumulate(lengths, initial=0))


def find_words(text: str) -> list[str]:
    """Return the substrings of `text` at `find_word_spans(text)`."""
    return [text[start:end] for start, end in find_word_spans(text)]


def count_words(text: str) -> int:
    """Return the word count by which translation is priced, which excludes punctuation."""
    return sum(word[0].isalnum() for word in find_words(text))


def locate_words(words: Iterable[str], text: str) -> list[Span]:
    """Return the offsets of `words` in `text`.

    Args:
        words: Consecutive substrings of a string, in its own Unicode form.
        text: That string after `normalize_text`. A word that it lacks gets an empty span.
    """
    spans, end = [], 0
    for word in words:
        start = text.find(word, end, end + len(word) + 1)  # usually at most one space precedes it
        if start < 0:
            word = _normalize_characters(word)
            start = text.find(word, end)
        start, end = (end, end) if start < 0 else (start, start + len(word))
        spans.append((start, end))
    return spans


def find_token_spans(text: str) -> list[Span]:
    """Return the offsets in `normalize_text(text)` of the space-separated tokens of `text`.

    A trailing `<EOS>` gets an empty span at the end.
    """
    with_eos = _normalize_characters(text)
    length = len(strip_eos_token(with_eos))
    spans = locate_words(text.split(), with_eos)
    return [(min(start, length), min(end, length)) for start, end in spans]


def find_overlaps(spans: Sequence[Span], others: Sequence[Span]) -> list[range]:
    """Return, for each of `spans`, the indices of the `others` that overlap it. Both are sorted."""
    overlaps, first = [], 0
    for start, end in spans:
        while first < len(others) and others[first][1] <= start:
            first += 1
        last = first
        while last < len(others) and others[last][0] < end:
            last += 1
        overlaps.append(range(first, last))
    return overlaps


def compute_chinese_ratio(text: str) -> float:
    """Return the fraction of the characters of `text` that are Han characters."""
    return sum(map(len, _HAN.findall(text))) / max(1, len(text))


def is_mostly_chinese(texts: Sequence[str]) -> bool:
    """Return whether most of `texts` have over 20% Han characters and no Japanese kana."""
    count = sum(compute_chinese_ratio(text) > 0.2 and not _KANA.search(text) for text in texts)
    return 2 * count > len(texts)


def has_letters(text: str) -> bool:
    """Return whether `text` contains a letter of any script."""
    return _LETTER.search(text) is not None
