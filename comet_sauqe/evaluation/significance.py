"""Bootstrap intervals, and a paired test between two systems."""

import os
from collections.abc import Hashable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import batched, chain

import numpy as np
from numpy.typing import NDArray

from comet_sauqe.evaluation.metrics import Floats
from comet_sauqe.evaluation.weighted import CORRELATIONS, ERRORS, Metric
from comet_sauqe.progress import track_progress
from comet_sauqe.text.numbers import factorize_items

_MIN_ROWS_FOR_THREADS = 20_000  # with fewer, NumPy releases the GIL too briefly
_MAX_THREADS = 4
_BATCH_SIZE = 16  # the resamples in memory at once


@dataclass(frozen=True)
class BootstrapEstimate:
    """A statistic of a sample and of its resamples. Subtraction pairs the resamples."""

    value: float
    draws: Floats  # the statistic of each resample; NaN where it is undefined

    def __sub__(self, other: "BootstrapEstimate") -> "BootstrapEstimate":
        return BootstrapEstimate(self.value - other.value, self.draws - other.draws)

    @property
    def _defined_draws(self) -> Floats:
        return self.draws[~np.isnan(self.draws)]

    def compute_interval(self) -> tuple[float, float]:
        """Return the 95% percentile interval."""
        if not self._defined_draws.size:
            return np.nan, np.nan
        low, high = np.percentile(self._defined_draws, [2.5, 97.5])
        return float(low), float(high)

    def compute_p_value(self) -> float:
        """Return the two-sided p-value for the hypothesis that this difference is 0."""
        draws = self._defined_draws
        if not draws.size:
            return np.nan
        tail_count = min((draws <= 0).sum(), (draws >= 0).sum())
        return float(min(1.0, 2 * (tail_count + 1) / (draws.size + 1)))


def bootstrap_metrics(
    systems: Floats,
    gold: Floats,
    groups: Sequence[Hashable],
    resample_count: int,
    seed: int,
    metrics: Mapping[str, Metric] = CORRELATIONS | ERRORS,
) -> list[dict[str, BootstrapEstimate]]:
    """Return every metric for each system, all on the same resamples.

    Args:
        systems: The predictions, with shape [systems, ..., rows].
        gold: The labels, with shape [..., rows].
        groups: The group of each row, such as its source. A group's rows are drawn together.
        resample_count: The number of resamples.
        seed: The seed of the resamples.
        metrics: The metrics, by name.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        statistics = [build(predicted, gold) for predicted in systems for build in metrics.values()]

    @np.errstate(invalid="ignore", divide="ignore")
    def compute_statistics(weights: Floats) -> list[float]:
        return [statistic(weights) for statistic in statistics]

    samples = chain([np.ones(len(groups))], _draw_row_counts(groups, resample_count, seed))
    with ThreadPoolExecutor(min(_MAX_THREADS, os.cpu_count() or 1)) as pool:
        map_samples = pool.map if len(groups) >= _MIN_ROWS_FOR_THREADS else map
        batches = batched(track_progress(samples, resample_count + 1, unit="resample"), _BATCH_SIZE)
        values = [row for batch in batches for row in map_samples(compute_statistics, batch)]
    return [
        {
            name: BootstrapEstimate(float(row[0]), row[1:])
            for name, row in zip(metrics, rows, strict=True)
        }
        for rows in np.transpose(values).reshape(len(systems), len(metrics), -1)
    ]


def draw_resamples(
    groups: Sequence[Hashable], resample_count: int, seed: int
) -> Iterator[NDArray[np.intp]]:
    """Yield the row indices of each resample that `bootstrap_metrics` would use."""
    for row_counts in _draw_row_counts(groups, resample_count, seed):
        yield np.repeat(np.arange(len(groups)), row_counts.astype(np.intp))


def _draw_row_counts(
    groups: Sequence[Hashable], resample_count: int, seed: int
) -> Iterator[Floats]:
    group_ids, group_count = np.array(factorize_items(groups)), len(set(groups))
    rng = np.random.default_rng(seed)
    for _ in range(resample_count):
        counts = np.bincount(rng.integers(group_count, size=group_count), minlength=group_count)
        yield (counts.take(group_ids) if group_count < len(groups) else counts).astype(np.float64)
