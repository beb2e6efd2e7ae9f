"""The quantity that a report shows, with its range and its bands."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from comet_sauqe.data.labels import LabelScale
from comet_sauqe.errors import SauqeError

_HTER_BAND_LIMITS = (0.1, 0.3, 0.5)


@dataclass(frozen=True)
class ReportScale:
    """HTER, or the scores of a model that was trained on other labels, such as DA or MQM."""

    name: str  # "HTER" or "score"
    field: str  # of `Estimate`, which holds the value
    minimum: float
    maximum: float
    higher_is_better: bool
    band_limits: Sequence[float]  # the lowest value of each band except the first

    @classmethod
    def from_labels(cls, labels: LabelScale, band_limits: Sequence[float] | None = None) -> Self:
        """Return the scale of `labels`. A score's range is widened to round numbers.

        Raises:
            SauqeError: If the labels are HTER and one of `band_limits` is not between 0 and 1.
        """
        limits = sorted(set(band_limits or ()))
        if labels.kind == "hter":
            if not all(0 < limit < 1 for limit in limits):
                raise SauqeError("for a model that predicts HTER, --bands must be between 0 and 1")
            return cls("HTER", "hter", 0.0, 1.0, False, limits or _HTER_BAND_LIMITS)
        minimum, *inner, maximum = _compute_ticks(*sorted((labels.best, labels.worst)))
        limits = limits or inner or [(minimum + maximum) / 2]
        return cls("score", "value", minimum, maximum, labels.higher_is_better, limits)

    @property
    def decimals(self) -> int:
        """The number of decimals with which a segment's value is shown and filtered."""
        return max(0, 2 - math.floor(math.log10(self.maximum - self.minimum) / 2))

    @property
    def band_names(self) -> list[str]:
        """The name of each band, from the lowest values to the highest."""
        limits = [f"{limit:.6g}" for limit in self.band_limits]
        inner = (f"{low} to {high}" for low, high in pairwise(limits))
        return [f"under {limits[0]}", *inner, f"{limits[-1]} or more"]

    def find_band(self, value: float) -> int:
        """Return the index in `band_names` of the band that contains `value`."""
        return bisect_right(self.band_limits, value)

    def to_cost(self, value: float) -> float:
        """Return `value` with the sign for which lower is better."""
        return -value if self.higher_is_better else value

    def to_fraction(self, value: float) -> float:
        """Return the position of `value` in the range, from 0 at `minimum` to 1 at `maximum`."""
        return min(1.0, max(0.0, (value - self.minimum) / (self.maximum - self.minimum)))

    def divide_range(self, count: int) -> list[float]:
        """Return the `count` + 1 bounds of `count` equal intervals that cover the range."""
        width = self.maximum - self.minimum
        return [round(self.minimum + width * index / count, 12) for index in range(count + 1)]


def _compute_ticks(low: float, high: float) -> list[float]:
    """Return about five round, evenly spaced numbers that cover `low` to `high`."""
    target = (high - low) / 5 or 1
    magnitude = 10 ** math.floor(math.log10(target))
    step = next(n * magnitude for n in (1, 2, 2.5, 5, 10) if n * magnitude >= target)
    first = math.floor(low / step)
    return [round(n * step, 12) for n in range(first, max(first + 1, math.ceil(high / step)) + 1)]
