"""Sentence-level metrics of one sample. `weighted.py` has the forms that the bootstrap uses."""

import warnings

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def compute_pearson(predicted: ArrayLike, gold: ArrayLike) -> Floats:
    """Return Pearson's correlation over the last axis, or NaN if either side is constant."""
    from scipy import stats

    x, y = np.broadcast_arrays(np.asarray(predicted, np.float64), np.asarray(gold, np.float64))
    if x.shape[-1] < 2:
        return np.full(x.shape[:-1], np.nan)
    with warnings.catch_warnings(action="ignore", category=stats.DegenerateDataWarning):
        return stats.pearsonr(x, y, axis=-1).statistic


def compute_spearman(predicted: ArrayLike, gold: ArrayLike) -> Floats:
    """Return Spearman's correlation over the last axis, or NaN if either side is constant."""
    from scipy.stats import rankdata

    return compute_pearson(rankdata(predicted, axis=-1), rankdata(gold, axis=-1))


def compute_kendall(predicted: Floats, gold: Floats) -> float:
    """Return Kendall's tau-b of two vectors, or NaN if either is constant."""
    from scipy.stats import kendalltau

    return float(kendalltau(predicted, gold).statistic) if len(gold) > 1 else np.nan


def compute_mae(predicted: ArrayLike, gold: ArrayLike) -> Floats:
    """Return the mean absolute error over the last axis."""
    return np.abs(np.subtract(predicted, gold)).mean(-1)
