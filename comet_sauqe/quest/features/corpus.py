"""Sentence features from a corpus: language models, translations of a word, n-gram counts."""

from functools import partial

import numpy as np

from comet_sauqe.quest.features.batch import FeatureBatch, TokenizedSide, divide_or_zero
from comet_sauqe.quest.features.registry import register_sentence_feature
from comet_sauqe.quest.resources.bundle import SIDES
from comet_sauqe.quest.resources.language_model import compute_log_probabilities
from comet_sauqe.quest.resources.lexicon import THRESHOLDS
from comet_sauqe.quest.resources.ngrams import MIN_KNOWN_COUNT, assign_quartiles
from comet_sauqe.quest.resources.tables import Array

_NGRAM_NAMES = {1: "unigram", 2: "bigram", 3: "trigram"}


def _compute_fluency(
    side: TokenizedSide, scores: Array, is_scored: Array, end_count: int | None
) -> Array:
    """Return the perplexity over the known words plus `end_count` end symbols.

    If `end_count` is None, return the log-probability.
    """
    text = side.sentences
    score = np.bincount(text.sentence_indices, scores, side.row_count)
    if end_count is None:
        return score
    symbol_count = side.sum_by_row(is_scored[text.is_word]) + end_count
    return np.where(symbol_count > 0, 10 ** np.minimum(divide_or_zero(-score, symbol_count), 99), 0)


def _compute_word_fluency(side: str, end_count: int | None, batch: FeatureBatch) -> Array:
    return _compute_fluency(
        batch.get_side(side), *batch.get_side(side).log_probabilities, end_count
    )


def _compute_tag_fluency(end_count: int | None, batch: FeatureBatch) -> Array:
    model = batch.resources["target tag language model"]
    return _compute_fluency(
        batch.target, *compute_log_probabilities(model, batch.target.tag_sentences), end_count
    )


_END_COUNTS = {"log_probability": None, "perplexity": 1, "perplexity_without_end": 0}
for offset, (measure, end_count) in enumerate(_END_COUNTS.items()):
    for index, side in enumerate(SIDES):
        number, requirement = 1009 + 3 * index + offset, f"{side} language model"
        register_sentence_feature(f"{side}_{measure}", requirement, number=number)(
            partial(_compute_word_fluency, side, end_count)
        )
    if end_count != 0:
        requirements = "target tagger", "target tag language model"
        register_sentence_feature(f"target_tag_{measure}", *requirements, number=1086 + offset)(
            partial(_compute_tag_fluency, end_count)
        )


def _compute_mean_translations(threshold: float, batch: FeatureBatch) -> Array:
    return batch.source.average_by_row(
        batch.source.get_translation_counts(threshold, lowercase=True)
    )


def _compute_translations_times_frequency(threshold: float, batch: FeatureBatch) -> Array:
    source = batch.source
    return source.average_by_row(
        source.get_translation_counts(threshold, lowercase=False) * source.get_word_counts()
    )


def _compute_translations_over_frequency(threshold: float, batch: FeatureBatch) -> Array:
    source = batch.source
    return source.average_by_row(
        divide_or_zero(
            source.get_translation_counts(threshold, lowercase=False), source.get_word_counts()
        )
    )


for index, threshold in enumerate(THRESHOLDS):
    for first_number, suffix, compute in (
        (1016, "", _compute_mean_translations),
        (1026, "_times_frequency", _compute_translations_times_frequency),
        (1036, "_over_frequency", _compute_translations_over_frequency),
    ):
        number = first_number + 2 * index
        register_sentence_feature(
            f"translations_above_{threshold}{suffix}",
            *("translation counts", "source counts")[: 2 if suffix else 1],
            number=number,
            pooled=number not in (1022, 1036),  # these two of baseline17 are averaged
        )(partial(compute, threshold))


def _compute_quartile_share(order: int, quartile: int, batch: FeatureBatch) -> Array:
    source = batch.source
    inner = source.sentences.get_inner_mask(order)
    quartiles = assign_quartiles(
        batch.resources["source counts"], source.get_word_counts(order), order
    )
    return divide_or_zero(
        source.sum_by_row(inner & (quartiles == quartile)), source.sum_by_row(inner)
    )


def _compute_known_share(order: int, batch: FeatureBatch) -> Array:
    source, text = batch.source, batch.source.sentences
    distinct = text.get_inner_mask(order) & source.mark_first_occurrences(
        text.compute_keys(order)[text.is_word]
    )
    known = distinct & (source.get_word_counts(order) >= MIN_KNOWN_COUNT)
    return divide_or_zero(source.sum_by_row(known), source.sum_by_row(distinct))


for order, name in _NGRAM_NAMES.items():
    for quartile in range(1, 5):
        number = 1041 + 4 * order + quartile
        register = register_sentence_feature(
            f"source_{name}s_in_quartile_{quartile}", "source counts", number=number
        )
        register(partial(_compute_quartile_share, order, quartile))
    register_sentence_feature(f"source_{name}s_known", "source counts", number=1057 + order)(
        partial(_compute_known_share, order)
    )


@register_sentence_feature("source_word_frequency", "source counts", number=1061)
def compute_source_word_frequency(batch: FeatureBatch) -> Array:
    return batch.source.average_by_row(batch.source.get_word_counts())
