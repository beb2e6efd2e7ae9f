"""Choosing an ensemble's weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize

from comet_sauqe.data.examples import Corpus
from comet_sauqe.evaluation.metrics import Floats, compute_pearson
from comet_sauqe.inference.engine import InferenceEngine
from comet_sauqe.models.base import Model


@dataclass(frozen=True)
class DevPredictions:
    """Each member's predictions on one dev set, and its labels."""

    members: Floats  # [members, rows]
    gold: Floats  # [rows]

    @classmethod
    def from_members(cls, members: Sequence[Model], corpus: Corpus) -> Self:
        """Score `corpus` with each of `members`."""
        pairs = [(row.src, row.mt) for row in corpus.rows]
        values = [
            [e.value for e in InferenceEngine(member).estimate_pairs(pairs)] for member in members
        ]
        return cls(np.array(values), np.array([row.label for row in corpus.rows]))

    def compute_pearson(self, weights: Sequence[float] | Floats) -> float:
        """Return the Pearson correlation of the members' mean under `weights`."""
        return float(compute_pearson(np.asarray(weights) @ self.members, self.gold))


def fit_weights(sets: Sequence[DevPredictions]) -> list[float]:
    """Return the non-negative weights, summing to 1, with the best mean Pearson over `sets`."""

    def compute_loss(weights: Floats) -> float:
        return -float(np.mean(np.nan_to_num([dev.compute_pearson(weights) for dev in sets])))

    count = len(sets[0].members)
    fitted = minimize(
        compute_loss,
        np.full(count, 1 / count),
        method="SLSQP",
        bounds=[(0, 1)] * count,
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
        tol=1e-10,
    ).x.round(3)
    # With each member alone as a candidate too, the result is never worse than the best of them.
    best = min([*np.eye(count), np.abs(fitted)], key=compute_loss)
    return [float(weight) for weight in best / best.sum()]
