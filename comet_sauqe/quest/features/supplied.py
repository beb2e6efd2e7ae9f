"""Sentence features from supplied inputs: decoder probabilities, word tags and columns."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean, pstdev

import numpy as np

from comet_sauqe.quest.features.batch import FeatureBatch, divide_or_zero
from comet_sauqe.quest.features.registry import Feature, register_sentence_feature
from comet_sauqe.quest.resources.tables import Array
from comet_sauqe.quest.texts import WORD_PROBABILITIES, WORD_TAGS

_Statistic = Callable[[Sequence[float]], float]

_PROBABILITY_STATISTICS: dict[str, _Statistic] = {
    "total_log_probability": math.fsum,
    "mean_log_probability": fmean,
    "least_log_probability": min,
    "log_probability_deviation": pstdev,
    "share_below_half": lambda logs: fmean(log < math.log(0.5) for log in logs),
}
_TAG_STATISTICS: dict[str, Callable[[Array, Array], Array]] = {
    "good_words": lambda words, bad: words - bad,
    "good_word_share": lambda words, bad: divide_or_zero(words - bad, words),
    "bad_words": lambda words, bad: bad,
    "bad_word_share": lambda words, bad: divide_or_zero(bad, words),
}


def _summarize_probabilities(statistic: _Statistic, batch: FeatureBatch) -> Array:
    return np.array(
        [statistic(row) if row else 0 for row in batch.texts.extras[WORD_PROBABILITIES]]
    )


def _summarize_tags(name: str, batch: FeatureBatch) -> Array:
    return _TAG_STATISTICS[name](*np.array(batch.texts.extras[WORD_TAGS]).T)


for name, statistic in _PROBABILITY_STATISTICS.items():
    register = register_sentence_feature(f"decoder_{name}", WORD_PROBABILITIES, sets=("glass-box",))
    register(partial(_summarize_probabilities, statistic))
for name in _TAG_STATISTICS:
    register_sentence_feature(name, WORD_TAGS, sets=("word-tags",))(partial(_summarize_tags, name))


def build_column_feature(name: str) -> Feature:
    """Return a feature whose values are the user's column `name`."""
    return Feature("sentence", name, lambda batch: np.array(batch.texts.extras[name]), (name,))
