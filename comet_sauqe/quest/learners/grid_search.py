"""Cross-validated hyperparameter search for scikit-learn estimators."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.metrics import get_scorer
from sklearn.model_selection import ParameterGrid

from comet_sauqe.data.splits import Fold, make_grouped_folds, rank_groups
from comet_sauqe.quest.learners.kernel_model import compute_rbf_kernel
from comet_sauqe.quest.resources.tables import Array

_FOLD_COUNT = 3
_MAX_ROWS = 4000  # an SVM's cost is more than quadratic in the number of rows
_MIN_ROWS_TO_PRUNE = 2000  # with fewer, one fold's ranking is noisy and a full search is fast
_MIN_CANDIDATES = 6


def search_grid(
    build_estimator: Callable[[], Any],
    grid: Mapping[str, Sequence[float]],
    scoring: str,
    x: Array,
    y: Array,
    groups: Sequence[Hashable],
) -> dict[str, float]:
    """Return the point of `grid` with the best cross-validated score.

    On a large training set, the worse half of the candidates is dropped after each fold.

    Args:
        build_estimator: Returns an unfitted estimator. If `grid` has a gamma, it is an RBF SVM.
        grid: The values of each hyperparameter.
        scoring: The name of a scikit-learn scorer.
        x: The features, of shape [rows, features].
        y: The label of each row.
        groups: The group of each row. No fold splits a group.
    """
    ranks = rank_groups(groups)
    sample = np.argsort(ranks, kind="stable")[:_MAX_ROWS]
    x, y, scorer = x[sample], y[sample], get_scorer(scoring)
    gamma_name = next((name for name in grid if name.endswith("gamma")), "")
    candidates = list(ParameterGrid(grid))
    scores = dict.fromkeys(range(len(candidates)), 0.0)  # of the remaining candidates, by index

    def score_candidate(index: int, train: tuple[Array, Array], test: tuple[Array, Array]) -> None:
        estimator = build_estimator().set_params(**candidates[index])
        if gamma_name:
            estimator.set_params(**{gamma_name.replace("gamma", "kernel"): "precomputed"})
        scores[index] += scorer(estimator.fit(*train), *test)

    def get_gamma(index: int) -> float:
        return float(candidates[index].get(gamma_name, 0))

    def generate_tasks(fold: Fold) -> Iterator[Any]:
        # libsvm spends most of its time on the kernel, so candidates with one gamma share it.
        for gamma, indices in groupby(sorted(scores, key=get_gamma, reverse=True), get_gamma):
            train, test = (
                (compute_rbf_kernel(x[rows], x[fold[0]], gamma) if gamma else x[rows], y[rows])
                for rows in fold
            )
            yield from (delayed(score_candidate)(index, train, test) for index in indices)

    for fold in make_grouped_folds(ranks[sample].tolist(), _FOLD_COUNT):
        Parallel(n_jobs=-1, backend="threading")(generate_tasks(fold))  # libsvm releases the GIL
        ranking = sorted(scores, key=lambda index: (-scores[index], index))
        if len(sample) >= _MIN_ROWS_TO_PRUNE:
            for index in ranking[max(_MIN_CANDIDATES, len(ranking) // 2) :]:
                del scores[index]
    return dict(candidates[ranking[0]])
