"""Mapping a model's predictions to a team's own labels. `training/calibration.py` fits it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Calibration:
    """A linear rescaling, a prediction interval and a threshold for skipping review.

    Values are in the units of the labels. The defaults of `best` and `worst` describe HTER.
    """

    slope: float
    intercept: float
    # The mean absolute error at predictions of `best` and `worst`. It is linear between them.
    spread_at_0: float
    spread_at_1: float
    # The ends of the interval, as multiples of the spread from the prediction.
    low: float
    high: float
    skip_threshold: float | None = None  # the worst prediction that needs no review
    provisional: bool = False  # fitted to public data, and not to the user's own
    best: float = 0.0
    worst: float = 1.0

    def rescale(self, hter: float) -> float:
        """Return the calibrated value of the model's own prediction `hter`."""
        return self._clip_value(self.slope * hter + self.intercept)

    def compute_spread(self, hter: float) -> float:
        """Return the expected absolute error of the calibrated value `hter`."""
        fraction = (self._clip_value(hter) - self.best) / (self.worst - self.best)
        return self.spread_at_0 + fraction * (self.spread_at_1 - self.spread_at_0)

    def compute_interval(self, hter: float) -> tuple[float, float]:
        """Return the prediction interval around the calibrated value `hter`."""
        spread = self.compute_spread(hter)
        return self._clip_value(hter + self.low * spread), self._clip_value(
            hter + self.high * spread
        )

    def can_skip_review(self, hter: float) -> bool | None:
        """Return whether the calibrated value `hter` meets the threshold, or None without one."""
        if self.skip_threshold is None:
            return None
        return (
            hter >= self.skip_threshold if self.best > self.worst else hter <= self.skip_threshold
        )

    def _clip_value(self, value: float) -> float:
        lowest, highest = sorted((self.best, self.worst))
        return min(max(value, lowest), highest)
