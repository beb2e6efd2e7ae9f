"""Sentence features that need no resources: lengths, punctuation and numbers."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from comet_sauqe.quest.features.batch import FeatureBatch, TokenizedSide, divide_or_zero
from comet_sauqe.quest.features.registry import register_sentence_feature
from comet_sauqe.quest.resources.bundle import SIDES
from comet_sauqe.quest.resources.tables import Array

_PUNCTUATION = ".,:;!?¿¡،؛؟"
_MARK_NAMES = dict(
    zip(".,:;?!", ("stop", "comma", "colon", "semicolon", "question", "exclamation"), strict=True)
)
_BRACKETS = dict(zip("([{【《「", ")]}】》」", strict=True))
_QUOTES = '"“”„«»', "'‘’‚"
_CHINESE_MARKS = str.maketrans("。、", ".,")


@lru_cache(1 << 16)
def _normalize_punctuation(word: str) -> str:
    """Map Chinese punctuation to ASCII. Drop an ellipsis, which NFKC turns into three periods."""
    return unicodedata.normalize("NFKC", word.replace("…", "")).translate(_CHINESE_MARKS)


def _count_marks(side: TokenizedSide, marks: str) -> Array:
    return side.sum_by_row(
        side.map_words(lambda word: sum(map(_normalize_punctuation(word).count, marks)))
    )


def _compute_relative_difference(batch: FeatureBatch, source: Array, target: Array) -> Array:
    return divide_or_zero(abs(source - target), batch.target.length)


register_sentence_feature("source_tokens", number=1001, pooled=True)(
    lambda batch: batch.source.length
)
register_sentence_feature("target_tokens", number=1002, pooled=True)(
    lambda batch: batch.target.length
)


@register_sentence_feature("source_to_target_tokens", number=1003, pooled=True)
def compute_source_to_target_tokens(batch: FeatureBatch) -> Array:
    return divide_or_zero(batch.source.length, batch.target.length)


@register_sentence_feature("target_to_source_tokens", number=1004, pooled=True)
def compute_target_to_source_tokens(batch: FeatureBatch) -> Array:
    return divide_or_zero(batch.target.length, batch.source.length)


@register_sentence_feature("token_difference_per_source_token", number=1005, pooled=True)
def compute_token_difference_per_source_token(batch: FeatureBatch) -> Array:
    return divide_or_zero(abs(batch.source.length - batch.target.length), batch.source.length)


@register_sentence_feature("source_token_length", number=1006)
def compute_source_token_length(batch: FeatureBatch) -> Array:
    return batch.source.average_by_row(batch.source.map_words(len))


@register_sentence_feature("target_unmatched_brackets", number=1007)
def compute_target_unmatched_brackets(batch: FeatureBatch) -> Array:
    return np.array(list(map(_count_unmatched_brackets, batch.target.tokens)))


def _count_unmatched_brackets(tokens: Sequence[str]) -> int:
    open_counts, unopened_count = dict.fromkeys(_BRACKETS.values(), 0), 0
    for character in "".join(map(_normalize_punctuation, tokens)):
        if character in _BRACKETS:
            open_counts[_BRACKETS[character]] += 1
        elif open_counts.get(character):
            open_counts[character] -= 1
        elif character in open_counts:
            unopened_count += 1
    return unopened_count + sum(open_counts.values())


@register_sentence_feature("target_unmatched_quotes", number=1008)
def compute_target_unmatched_quotes(batch: FeatureBatch) -> Array:
    """Return 1 if a kind of quotation mark is unpaired. Apostrophes inside words are ignored."""
    target = batch.target
    double, single = (
        target.sum_by_row(target.map_words(set(marks).__contains__)) % 2 for marks in _QUOTES
    )
    return np.maximum(double, single)


@register_sentence_feature("target_tokens_per_type", number=1015, pooled=True)
def compute_target_tokens_per_type(batch: FeatureBatch) -> Array:
    target = batch.target
    return divide_or_zero(
        target.length, target.sum_by_row(target.mark_first_occurrences(target.lowercase_keys))
    )


def _compute_mark_difference(mark: str, per_token: bool, batch: FeatureBatch) -> Array:
    counts = _count_marks(batch.source, mark), _count_marks(batch.target, mark)
    return _compute_relative_difference(batch, *counts) if per_token else abs(counts[0] - counts[1])


for index, (mark, name) in enumerate(_MARK_NAMES.items()):
    for per_token, suffix in enumerate(("", "_per_target_token")):
        register = register_sentence_feature(
            f"{name}_difference{suffix}", number=1062 + 2 * index + per_token
        )
        register(partial(_compute_mark_difference, mark, bool(per_token)))


def _count_punctuation(side: str, batch: FeatureBatch) -> Array:
    return _count_marks(batch.get_side(side), _PUNCTUATION)


def _compute_number_share(side: str, batch: FeatureBatch) -> Array:
    return batch.get_side(side).average_by_row(batch.get_side(side).map_words(str.isdecimal))


def _compute_non_word_share(side: str, batch: FeatureBatch) -> Array:
    return batch.get_side(side).average_by_row(1 - batch.get_side(side).map_words(str.isalpha))


for index, side in enumerate(SIDES):
    register_sentence_feature(f"{side}_punctuation", number=1074 + index, pooled=True)(
        partial(_count_punctuation, side)
    )
    register_sentence_feature(f"{side}_number_share", number=1077 + index)(
        partial(_compute_number_share, side)
    )
    register_sentence_feature(f"{side}_non_word_share", number=1080 + index)(
        partial(_compute_non_word_share, side)
    )


@register_sentence_feature("punctuation_difference_per_target_token", number=1076)
def compute_punctuation_difference_per_target_token(batch: FeatureBatch) -> Array:
    return _compute_relative_difference(
        batch, _count_punctuation("source", batch), _count_punctuation("target", batch)
    )


@register_sentence_feature("number_difference_per_target_token", number=1079)
def compute_number_difference_per_target_token(batch: FeatureBatch) -> Array:
    counts = (
        side.sum_by_row(side.map_words(str.isdecimal)) for side in (batch.source, batch.target)
    )
    return _compute_relative_difference(batch, *counts)


@register_sentence_feature("source_to_target_non_word_share", number=1082)
def compute_source_to_target_non_word_share(batch: FeatureBatch) -> Array:
    return divide_or_zero(
        _compute_non_word_share("source", batch), _compute_non_word_share("target", batch)
    )
