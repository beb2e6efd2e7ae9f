"""Metrics as functions of row weights.

A bootstrap resample is a vector that counts how often each row was drawn. Each `build_*` function
sorts and transforms the rows once, and returns a statistic that takes such a vector. A statistic
is NaN where its metric is undefined.
"""

from collections.abc import Callable, Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from comet_sauqe.evaluation.metrics import Floats, compute_kendall
from comet_sauqe.text.numbers import factorize_items

Statistic = Callable[[Floats], float]  # of the row weights
Metric = Callable[[Floats, Floats], Statistic]  # of the predictions and the labels

MAX_EXACT_KENDALL_ROWS = 2000
_ROUNDING_ERROR = 1e-11  # relative, in a sum over rows


def _sum_products(first: Floats, second: Floats) -> Floats:
    """`@` would start BLAS threads, which are slower on a single vector."""
    return np.einsum("...i,i", first, second)


def build_pearson(predicted: Floats, gold: Floats) -> Statistic:
    """Return the statistic for Pearson's correlation."""
    x, y = predicted - predicted.mean(), gold - gold.mean()
    terms = np.array([x, y, x * x, y * y, x * y])

    def compute_statistic(weights: Floats) -> float:
        mean_x, mean_y, mean_xx, mean_yy, mean_xy = _sum_products(terms, weights) / weights.sum()
        variance_x, variance_y = mean_xx - mean_x**2, mean_yy - mean_y**2
        if variance_x <= _ROUNDING_ERROR * mean_xx or variance_y <= _ROUNDING_ERROR * mean_yy:
            return np.nan
        return min(max((mean_xy - mean_x * mean_y) / np.sqrt(variance_x * variance_y), -1), 1)

    return compute_statistic


def _compute_dense_ranks(values: NDArray[np.generic]) -> NDArray[np.intp]:
    return np.unique(values, return_inverse=True)[1]


def _compute_centered_ranks(dense_ranks: NDArray[np.intp], weights: Floats | None = None) -> Floats:
    """Return each row's weight of lower rows minus that of higher rows: twice its centered rank."""
    tie_weights = np.bincount(dense_ranks, weights)
    ranks = tie_weights.cumsum()
    total = ranks[-1]
    ranks *= 2
    ranks -= tie_weights
    ranks -= total
    return ranks.take(dense_ranks)


def build_spearman(predicted: Floats, gold: Floats) -> Statistic:
    """Return the statistic for Spearman's correlation, with average ranks for ties."""
    dense_ranks = _compute_dense_ranks(predicted), _compute_dense_ranks(gold)

    def compute_statistic(weights: Floats) -> float:
        x, y = (_compute_centered_ranks(ranks, weights) for ranks in dense_ranks)
        xx, yy, xy = (np.einsum("i,i,i", weights, *pair) for pair in ((x, x), (y, y), (x, y)))
        return xy / np.sqrt(xx * yy)

    return compute_statistic


def build_kendall(predicted: Floats, gold: Floats) -> Statistic:
    """Return the statistic for Kendall's tau-b.

    Above `MAX_EXACT_KENDALL_ROWS` rows it is the first-order expansion in the weights, which is
    exact for the sample itself. For a resample its error is of the order of 1 / groups.
    """
    if len(gold) <= MAX_EXACT_KENDALL_ROWS:
        rows = np.array([predicted, gold])
        return lambda weights: compute_kendall(*rows.repeat(weights.astype(np.intp), axis=1))
    x, y = _compute_dense_ranks(predicted), _compute_dense_ranks(gold)
    concordance = _compute_concordance(x, y)
    untied_x, untied_y = (len(ranks) - np.bincount(ranks)[ranks] for ranks in (x, y))
    denominator = np.sqrt(float(untied_x.sum()) * float(untied_y.sum()))
    tau = concordance.sum() / denominator
    tie_gradient = untied_x / untied_x.sum() + untied_y / untied_y.sum()
    gradient = 2 * concordance / denominator - tau * tie_gradient  # it sums to 0
    return lambda weights: float(np.clip(tau + _sum_products(gradient, weights), -1, 1))


def _compute_concordance(x: NDArray[np.intp], y: NDArray[np.intp]) -> Floats:
    """Return each row's count of concordant minus discordant rows, given dense ranks.

    Each pair of rows is counted at the highest bit in which their `x` differs.
    """
    if x.max() > y.max():
        x, y = y, x

    def rank_within_blocks(blocks: NDArray[np.intp]) -> Floats:
        by_block_and_y = _compute_dense_ranks(blocks * len(y) + y)
        return _compute_centered_ranks(by_block_and_y) - _compute_centered_ranks(blocks)

    concordance, previous_ranks = np.zeros(len(x)), rank_within_blocks(x)
    for bit in range(int(x.max()).bit_length()):
        ranks = rank_within_blocks(x >> bit + 1)
        concordance += np.where(x >> bit & 1, 1, -1) * (ranks - previous_ranks)
        previous_ranks = ranks
    return concordance


def build_mae(predicted: Floats, gold: Floats) -> Statistic:
    """Return the statistic for the mean absolute error."""
    errors = np.abs(predicted - gold)
    return lambda weights: float(_sum_products(errors, weights) / weights.sum())


def build_rmse(predicted: Floats, gold: Floats) -> Statistic:
    """Return the statistic for the root mean squared error."""
    errors = np.square(predicted - gold)
    return lambda weights: float(np.sqrt(_sum_products(errors, weights) / weights.sum()))


def build_auc(predicted: Floats, gold: Floats) -> Statistic:
    """Return the statistic for the area under the ROC curve, given labels of 0 and 1."""
    dense_ranks = _compute_dense_ranks(predicted)

    def compute_statistic(weights: Floats) -> float:
        positives = weights * gold
        rank_sum = _sum_products(_compute_centered_ranks(dense_ranks, weights), positives)
        return float(0.5 + rank_sum / (2 * positives.sum() * (weights.sum() - positives.sum())))

    return compute_statistic


def build_mcc(threshold: float, predicted: Floats, gold: Floats) -> Statistic:
    """Return the statistic for the MCC of `predicted >= threshold`. A constant side gives 0."""
    correlation = build_pearson((predicted >= threshold).astype(np.float64), gold)
    return lambda weights: np.nan_to_num(correlation(weights))


def build_pairwise_accuracy(
    mt_systems: Sequence[Hashable], predicted: Floats, gold: Floats
) -> Statistic:
    """Return the statistic for the fraction of system pairs whose means have the gold order.

    `mt_systems` names the MT system of each row. A tie agrees only with a tie.
    """
    system_ids = np.array(factorize_items(mt_systems))
    first, second = np.triu_indices(system_ids.max() + 1, 1)

    def compute_statistic(weights: Floats) -> float:
        sums = np.array([np.bincount(system_ids, weights * v) for v in (predicted, gold)])
        means = sums / np.bincount(system_ids, weights)
        signs = np.sign((means[:, first] - means[:, second]).round(10))
        return (signs[0] == signs[1]).sum() / np.isfinite(signs[1]).sum()

    return compute_statistic


def build_undefined(predicted: Floats, gold: Floats) -> Statistic:
    """Return a statistic that is always NaN, for a metric that does not apply to these values."""
    return lambda weights: np.nan


CORRELATIONS: dict[str, Metric] = {
    "pearson": build_pearson,
    "spearman": build_spearman,
    "kendall": build_kendall,
}
ERRORS: dict[str, Metric] = {"mae": build_mae, "rmse": build_rmse}
