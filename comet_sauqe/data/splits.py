"""Splits of training data that keep the rows of a group, such as one source, together."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from comet_sauqe.errors import SauqeError
from comet_sauqe.text.numbers import factorize_items

Fold = tuple[NDArray[np.intp], NDArray[np.intp]]  # the indices of the training and held-out rows


def rank_groups(groups: Sequence[Hashable]) -> NDArray[np.int_]:
    """Return, for each row, the index of its group in a seeded permutation of the groups."""
    return np.random.RandomState(0).permutation(len(set(groups)))[factorize_items(groups)]


def make_grouped_folds(groups: Sequence[Hashable], fold_count: int) -> list[Fold]:
    """Return seeded cross-validation folds, given the group of each row.

    Raises:
        SauqeError: If there are fewer groups than `fold_count`.
    """
    from sklearn.model_selection import GroupKFold

    if len(set(groups)) < fold_count:
        raise SauqeError(f"training needs at least {fold_count} different sources or documents")
    group_ids = factorize_items(groups)
    splitter = GroupKFold(fold_count, shuffle=True, random_state=0)
    return list(splitter.split(group_ids, groups=group_ids))
