"""Word-level metrics, over the pooled tags of all segments."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from comet_sauqe.evaluation.metrics import Floats, compute_pearson
from comet_sauqe.evaluation.weighted import Metric, Statistic


def compute_mcc(predicted: ArrayLike, gold: ArrayLike) -> float:
    """Return the Matthews correlation of two boolean arrays, or 0 if either is constant."""
    return float(np.nan_to_num(compute_pearson(predicted, gold)))


def count_predicted_tags(
    predicted: Sequence[Sequence[bool]], gold: Sequence[Sequence[bool]]
) -> Floats:
    """Return [2, segments]: the counts of predicted BAD tags, and of true positives."""
    true_positives = [sum(map(min, *rows)) for rows in zip(predicted, gold, strict=True)]
    return np.array([list(map(sum, predicted)), true_positives], np.float64)


def count_gold_tags(gold: Sequence[Sequence[bool]]) -> Floats:
    """Return [2, segments]: the counts of BAD tags, and of all tags."""
    return np.array([list(map(sum, gold)), list(map(len, gold))], np.float64)


def _build_confusion_statistic(
    formula: Callable[..., float], predicted_counts: Floats, gold_counts: Floats
) -> Statistic:
    """Return the statistic `formula(tp, fp, fn, tn)`, which is 0 where it would be undefined.

    The counts are those of `count_predicted_tags` and `count_gold_tags`.
    """
    (predicted_bad, tp), (gold_bad, total) = predicted_counts, gold_counts
    fp, fn = predicted_bad - tp, gold_bad - tp
    confusion = np.array([tp, fp, fn, total - tp - fp - fn])
    return lambda weights: np.nan_to_num(formula(*confusion @ weights))


def _compute_f1(hit_count: float, error_count: float) -> float:
    """Return the F1 of a class, given its true positives and its false positives and negatives."""
    return 2 * hit_count / (2 * hit_count + error_count)


_FORMULAS: dict[str, Callable[..., float]] = {
    "mcc": lambda tp, fp, fn, tn: (
        (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
    ),
    "f1_bad": lambda tp, fp, fn, tn: _compute_f1(tp, fp + fn),
    "f1_ok": lambda tp, fp, fn, tn: _compute_f1(tn, fp + fn),
    "f1_mult": lambda tp, fp, fn, tn: _compute_f1(tp, fp + fn) * _compute_f1(tn, fp + fn),
}
TAG_METRICS: dict[str, Metric] = {
    name: partial(_build_confusion_statistic, formula) for name, formula in _FORMULAS.items()
}


def compute_error_f1(predicted: ArrayLike, gold: ArrayLike) -> float:
    """Return WMT14's metric: the mean F1 of the classes other than OK, weighted by frequency."""
    predicted, gold = np.asarray(predicted, str), np.asarray(gold, str)
    classes, sizes = np.unique(gold[gold != "OK"], return_counts=True)
    scores = [
        2 * ((predicted == name) & (gold == name)).sum() / ((predicted == name).sum() + size)
        for name, size in zip(classes, sizes, strict=True)
    ]
    return float(np.average(scores, weights=sizes)) if scores else 0.0
