"""Fitting a `KernelModel` with scikit-learn: scaling, feature selection and a grid search."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.linear_model import LassoCV, LassoLars, LassoLarsCV, LassoLarsIC
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC, SVR, LinearSVC

from comet_sauqe.errors import SauqeError
from comet_sauqe.quest.learners.grid_search import search_grid
from comet_sauqe.quest.learners.kernel_model import KernelModel, Scaler
from comet_sauqe.quest.resources.tables import Array

_MAX_GAUSSIAN_PROCESS_ROWS = 3000  # its cost is cubic in the number of rows
_COSTS, _GAMMAS = [0.1, 1.0, 10.0], [0.0001, 0.001, 0.01, 0.1]


@dataclass(frozen=True)
class Learner:
    """A scikit-learn estimator with its hyperparameter grid."""

    build_estimator: Callable[[], Any]
    grid: Mapping[str, Sequence[float]] = field(default_factory=dict)
    is_classifier: bool = False


def _build_gaussian_process() -> Any:
    return GaussianProcessRegressor(
        kernels.ConstantKernel() * kernels.RBF(5) + kernels.WhiteKernel()
    )


# Labels are standardized, so one grid suits any scale. The defaults are the original QuEst++'s.
LEARNERS = {
    "svr": Learner(
        partial(SVR, C=10, gamma=0.0034, epsilon=0.18),
        {"C": _COSTS, "gamma": _GAMMAS, "epsilon": [0.1, 0.2, 0.5]},
    ),
    "lasso": Learner(partial(LassoCV, max_iter=5000)),
    "lasso-lars": Learner(
        partial(LassoLars, alpha=0.01), {"alpha": [0.001, 0.003, 0.01, 0.03, 0.1]}
    ),
    "lasso-lars-cv": Learner(LassoLarsCV),
    "gaussian-process": Learner(_build_gaussian_process),
    "svc": Learner(
        lambda: OneVsRestClassifier(SVC(C=10, gamma=0.0034)),
        {"estimator__C": _COSTS, "estimator__gamma": _GAMMAS},
        is_classifier=True,
    ),
    "linear-svc": Learner(
        lambda: OneVsRestClassifier(LinearSVC(random_state=0)), {"estimator__C": _COSTS}, True
    ),
}


class LearningProblem:
    """Training rows that are scaled and reduced to the selected features.

    Args:
        name: A key of LEARNERS.
        rows: The features, of shape [rows, features].
        labels: A number for each row, or a class index from 0.
        selection: "extra-trees", "randomised-lasso", or None to keep every feature.

    Raises:
        SauqeError: If the labels are constant, or `name` or `selection` cannot take these rows.
    """

    def __init__(self, name: str, rows: Array, labels: Array, selection: str | None = None) -> None:
        if name == "gaussian-process" and len(rows) > _MAX_GAUSSIAN_PROCESS_ROWS:
            raise SauqeError(
                f"a Gaussian process takes at most {_MAX_GAUSSIAN_PROCESS_ROWS:,} rows; use svr"
            )
        if len(set(labels)) < 2:
            raise SauqeError("all labels in the training set or in one of its folds are equal")
        self._learner, self._scaler = LEARNERS[name], Scaler.fit(rows)
        is_classifier = self._learner.is_classifier
        self._mean = 0.0 if is_classifier else float(labels.mean())
        self._deviation = 1.0 if is_classifier else float(labels.std())
        x = self._scaler.transform(rows)
        self._y = labels if is_classifier else (labels - self._mean) / self._deviation
        self._selected = _select_features(selection, x, self._y, is_classifier)
        self._x = x[:, self._selected]

    def search_hyperparameters(self, groups: Sequence[Hashable]) -> dict[str, float]:
        """Return the best point of the learner's grid, given the group of each row."""
        learner = self._learner
        if not learner.grid:
            return {}
        scoring = "f1_macro" if learner.is_classifier else "neg_root_mean_squared_error"
        return search_grid(learner.build_estimator, learner.grid, scoring, self._x, self._y, groups)

    def fit_model(self, hyperparameters: Mapping[str, float]) -> KernelModel:
        """Return the model, whose outputs are on the scale of the original labels."""
        learner = self._learner
        estimator = learner.build_estimator().set_params(**hyperparameters).fit(self._x, self._y)
        extract = _extract_classifier_parameters if learner.is_classifier else _extract_parameters
        basis, gamma, weights, bias = extract(estimator, self._x)
        is_used = weights.any(axis=1) | (not gamma)
        return KernelModel(
            *(self._scaler.mean, self._scaler.deviation, self._selected),
            *(basis[is_used] if gamma else basis, np.array([gamma], float)),
            *(weights[is_used] * self._deviation, bias * self._deviation + self._mean),
        )


def _select_features(method: str | None, x: Array, y: Array, is_classifier: bool) -> Array:
    if method == "extra-trees":
        trees = (ExtraTreesClassifier if is_classifier else ExtraTreesRegressor)(10, random_state=0)
        importances = trees.fit(x, y).feature_importances_
        is_selected = importances >= importances.mean()
    elif method == "randomised-lasso":
        if is_classifier or len(x) <= x.shape[1] + 1:
            raise SauqeError("randomised-lasso needs numeric labels, and more rows than features")
        importances = _compute_selection_frequencies(x, y)
        is_selected = importances > 0.25
    else:
        return np.arange(x.shape[1])
    return np.flatnonzero(is_selected | (importances == importances.max()))


def _compute_selection_frequencies(x: Array, y: Array, resample_count: int = 200) -> Array:
    """Run stability selection: a lasso on 75% of the rows, with half the features halved."""
    rng, selection_counts = np.random.RandomState(0), np.zeros(x.shape[1])
    lasso = LassoLars(max(LassoLarsIC("aic").fit(x, y).alpha_, 1e-4))
    for _ in range(resample_count):
        rows = rng.permutation(len(x))[: 3 * len(x) // 4]
        selection_counts += (
            lasso.fit(x[rows] * rng.choice([0.5, 1], x.shape[1]), y[rows]).coef_ != 0
        )
    return selection_counts / resample_count


_Parameters = tuple[Array, float, Array, Array]  # a KernelModel's basis, gamma, weights and bias


def _extract_parameters(model: Any, x: Array) -> _Parameters:
    if isinstance(model, GaussianProcessRegressor):
        amplitude, rbf = model.kernel_.k1.k1.constant_value, model.kernel_.k1.k2
        return x, 0.5 / rbf.length_scale**2, amplitude * model.alpha_[:, None], np.zeros(1)
    if isinstance(model, SVR | SVC):
        weights = np.zeros((len(x), 1))
        weights[model.support_, 0] = model.dual_coef_[0]
        return x, model.gamma, weights, model.intercept_
    return x[:0], 0.0, model.coef_.reshape(-1, 1), np.ravel(model.intercept_)


def _extract_classifier_parameters(model: Any, x: Array) -> _Parameters:
    """Return one output per class. A class that is absent from training is never predicted."""
    parts = [_extract_parameters(estimator, x) for estimator in model.estimators_]
    basis, gamma, first_weights, _ = parts[0]
    weights = np.zeros((len(first_weights), model.classes_.max() + 1))
    bias = np.full(weights.shape[1], -1e9)
    bias[model.classes_] = 0  # of two classes, the first has no estimator, and stays at 0
    for label, part in zip(model.classes_[-len(parts) :], parts, strict=True):
        weights[:, label], bias[label] = part[2][:, 0], part[3][0]
    return basis, gamma, weights, bias
