"""Filtering of parallel corpora, with a count of the dropped pairs by reason."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from html.entities import html5
from typing import NamedTuple

from comet_sauqe.data.sentence_keys import compute_sentence_key
from comet_sauqe.io.lines import MAX_SEGMENT_CHARACTERS
from comet_sauqe.text.segmentation import compute_chinese_ratio, has_letters, normalize_text

_HAN_LANGUAGES = ("zh", "ja")
_ENTITY = re.compile(r"&(?:#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|([a-zA-Z0-9]{1,32};))")


class ParallelPair(NamedTuple):
    """A normalized sentence pair, with the `compute_sentence_key` of each side."""

    source: str
    target: str
    source_key: int
    target_key: int

    @property
    def key(self) -> int:
        """A hash of both sides."""
        return self.source_key << 64 ^ self.target_key


def normalize_pair(source: str, target: str) -> ParallelPair:
    """Return the pair with HTML entities decoded and `normalize_text` applied."""
    source, target = (normalize_text(_ENTITY.sub(_decode_entity, s)) for s in (source, target))
    return ParallelPair(source, target, compute_sentence_key(source), compute_sentence_key(target))


def _decode_entity(match: re.Match[str]) -> str:
    """`html.unescape` would also decode a prefix of a name, such as `&reg` in `&region=eu`."""
    return html5.get(match[1], match[0]) if match[1] else html.unescape(match[0])


class CorpusCleaner:
    """Filters pairs in the (source, target) `languages`, and counts the reasons in `dropped`."""

    def __init__(self, languages: tuple[str, str]) -> None:
        self.languages = languages
        self.dropped: Counter[str] = Counter()
        self._exclusion_reasons: dict[int, str] = {}
        self._kept_keys: set[int] = set()  # six million texts would not fit in memory

    def exclude_sentences(self, sentences: Iterable[str], reason: str) -> None:
        """Drop every pair that has one of `sentences` on either side, counted under `reason`."""
        self._exclusion_reasons |= dict.fromkeys(map(compute_sentence_key, sentences), reason)

    def clean(self, lines: Iterable[tuple[bytes, bytes]]) -> Iterator[ParallelPair]:
        """Yield the normalized pairs to keep, given undecoded (source, target) lines."""
        for source, target in lines:
            try:
                pair = normalize_pair(source.decode("utf-8"), target.decode("utf-8"))
            except UnicodeDecodeError:
                self.dropped["invalid UTF-8"] += 1
                continue
            if reason := self._find_drop_reason(pair):
                self.dropped[reason] += 1
            else:
                self._kept_keys.add(pair.key)
                yield pair

    def _find_drop_reason(self, pair: ParallelPair) -> str | None:
        if not (has_letters(pair.source) and has_letters(pair.target)):
            return "empty or no words"
        if max(len(pair.source), len(pair.target)) > MAX_SEGMENT_CHARACTERS:
            return "too long"
        if pair.source_key == pair.target_key:
            return "same on both sides"
        if self._has_wrong_language(pair):
            return "wrong language"
        if pair.key in self._kept_keys:
            return "duplicate"
        reasons = self._exclusion_reasons
        return reasons.get(pair.source_key) or reasons.get(pair.target_key)

    def _has_wrong_language(self, pair: ParallelPair) -> bool:
        """The test uses the script, so it applies only to language pairs with Chinese."""
        if "zh" not in self.languages:
            return False
        ratios = dict(
            zip(self.languages, map(compute_chinese_ratio, (pair.source, pair.target)), strict=True)
        )
        others = (ratio for code, ratio in ratios.items() if code not in _HAN_LANGUAGES)
        return ratios["zh"] == 0 or any(ratio > 0.3 for ratio in others)
