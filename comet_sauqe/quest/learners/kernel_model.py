"""A trained regressor or classifier, as plain arrays.

Every learner's model is linear in the features or in an RBF kernel of them. In this form it loads
and runs without scikit-learn.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from comet_sauqe.quest.resources.tables import Array

_MAX_DEVIATIONS = 10  # features are clipped here, so that an outlier cannot dominate
_BATCH_SIZE = 1024


@dataclass(frozen=True)
class Scaler:
    """Standardizes each feature. A constant feature becomes 0."""

    mean: Array
    deviation: Array

    @classmethod
    def fit(cls, rows: Array) -> Self:
        """Return the scaler for `rows`, of shape [rows, features]."""
        constant = (rows == rows[0]).all(axis=0)
        return cls(rows.mean(axis=0), np.where(constant, np.inf, rows.std(axis=0)))

    def transform(self, rows: Array) -> Array:
        """Return `rows`, standardized and clipped."""
        return ((rows - self.mean) / self.deviation).clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)


@dataclass(frozen=True)
class KernelModel:
    """The parameters of a trained learner. The field names are serialized."""

    mean: Array
    deviation: Array
    selected: Array  # the indices of the selected features
    basis: Array  # the kernel's centers: [centers, selected]
    gamma: Array  # [1], and 0 if there is no kernel
    weights: Array  # [centers or selected, outputs]
    bias: Array  # [outputs]

    def predict(self, rows: Array) -> Array:
        """Return a value for each of `rows`, or a class index if there are several outputs."""
        x = Scaler(self.mean, self.deviation).transform(rows)[:, self.selected]
        blocks = np.array_split(x, len(x) // _BATCH_SIZE + 1)
        outputs = (
            np.concatenate([self._compute_basis_values(block) @ self.weights for block in blocks])
            + self.bias
        )
        return outputs.argmax(axis=1) if len(self.bias) > 1 else outputs[:, 0]

    def _compute_basis_values(self, x: Array) -> Array:
        return compute_rbf_kernel(x, self.basis, self.gamma[0]) if self.gamma[0] else x


def compute_rbf_kernel(rows: Array, centers: Array, gamma: float) -> Array:
    """Return exp(-gamma * squared distance), of shape [rows, centers]."""
    # In place, since allocating each intermediate matrix takes longer than the arithmetic.
    exponents = rows @ (2 * gamma * centers.T)
    exponents -= gamma * (rows**2).sum(axis=1)[:, None]
    exponents -= gamma * (centers**2).sum(axis=1)
    return np.exp(exponents, out=exponents)
