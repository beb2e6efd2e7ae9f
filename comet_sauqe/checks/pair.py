"""The input of a rule check, and helpers for its text."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import regex

from comet_sauqe.estimate import Finding
from comet_sauqe.segment import Segment

# The body of a character class for scripts that need no space after a word: Thai, Lao, Myanmar,
# Khmer, kana, Han and Hangul.
UNSPACED_SCRIPTS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
MASK = "\ufffc"  # replaces each character that an earlier check has compared

_MAX_QUOTED_CHARACTERS = 80
_DIACRITICS = regex.compile("[\u00ad\u0300-\u036f\u0591-\u05bd\u0640\u064b-\u065f\u200b-\u200f]")


class CheckInput(NamedTuple):
    """A source and its translation in NFC, with their BCP 47 language tags if known."""

    src: str
    mt: str
    source_language: str = ""
    language: str = ""
    plural_count: str = ""  # the only count that selects this plural form, if there is just one

    def get_text(self, side: str) -> str:
        """Return the text of `side`, which is "src" or "mt"."""
        return self.src if side == "src" else self.mt


class Token(NamedTuple):
    """A placeholder, tag or link at `[start:end]`. Tokens with equal keys are equivalent."""

    key: str
    start: int
    end: int


def build_finding(
    check: str, pair: CheckInput, side: str, span: tuple[int, int], message: str
) -> Finding:
    """Return a finding for `span` of `side`. The first `{}` in `message` becomes its text."""
    text = pair.get_text(side)[slice(*span)]
    return Finding(check, message.replace("{}", quote_text(text), 1), side, text, *span)


def report_differences(
    check: str, pair: CheckInput, missing: list[tuple[int, int]], added: list[tuple[int, int]]
) -> list[Finding]:
    """Return findings for the `missing` spans of the source and the `added` ones.

    If there are as many of each, they are reported in pairs, as replacements.
    """
    if len(missing) == len(added):
        expected = (quote_text(pair.src[start:end]) for start, end in missing)
        return [
            build_finding(check, pair, "mt", span, f"found {{}} where the source has {text}")
            for text, span in zip(expected, added, strict=True)
        ]
    return [
        *(build_finding(check, pair, "src", s, "the translation lacks {}") for s in missing),
        *(build_finding(check, pair, "mt", s, "found {}, which the source lacks") for s in added),
    ]


def subtract_tokens(tokens: Iterable[Token], others: Iterable[Token]) -> list[tuple[int, int]]:
    """Return the spans of the `tokens` that remain after each of `others` cancels one."""
    available = Counter(token.key for token in others)
    remaining = []
    for token in tokens:
        available[token.key] -= 1
        if available[token.key] < 0:
            remaining.append((token.start, token.end))
    return remaining


def mask_tokens(
    pair: CheckInput, source_tokens: Iterable[Token], tokens: Iterable[Token]
) -> CheckInput:
    """Return `pair` with the tokens of each side replaced by MASK. Offsets do not change."""
    return pair._replace(src=_mask_text(pair.src, source_tokens), mt=_mask_text(pair.mt, tokens))


def _mask_text(text: str, tokens: Iterable[Token]) -> str:
    characters = list(text)
    for _, start, end in tokens:
        characters[start:end] = MASK * (end - start)
    return "".join(characters)


def quote_text(text: str) -> str:
    """Return `text` in quotes, on one line and truncated, for a message."""
    shown = " ".join(text.split())
    return f'"{shown[:_MAX_QUOTED_CHARACTERS]}{"..." * (len(shown) > _MAX_QUOTED_CHARACTERS)}"'


def fold_text(text: str) -> str:
    """Return `text` without case, diacritics or compatibility forms, for comparing words."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    return unicodedata.normalize("NFC", _DIACRITICS.sub("", decomposed))


def restore_offsets(findings: list[Finding], segment: Segment) -> list[Finding]:
    """Convert the offsets and text of `findings` from the masked NFC form to `segment`'s own."""
    texts = {"src": segment.src, "mt": segment.mt}
    offset_maps = {side: _map_offsets(text) for side, text in texts.items()}
    restored = []
    for finding in findings:
        nfc_offsets, offsets = offset_maps[finding.side]
        start = offsets[bisect_right(nfc_offsets, finding.start) - 1]
        end = offsets[min(bisect_left(nfc_offsets, finding.end), len(offsets) - 1)]
        restored.append(replace(finding, text=texts[finding.side][start:end], start=start, end=end))
    return restored


def _map_offsets(text: str) -> tuple[Sequence[int], Sequence[int]]:
    """Return the offsets of the grapheme clusters in the NFC form of `text`, and in `text`."""
    if unicodedata.is_normalized("NFC", text):
        return range(len(text) + 1), range(len(text) + 1)
    clusters = regex.findall(r"\X", text)
    nfc_lengths = (len(unicodedata.normalize("NFC", cluster)) for cluster in clusters)
    return [0, *accumulate(nfc_lengths)], [0, *accumulate(map(len, clusters))]
