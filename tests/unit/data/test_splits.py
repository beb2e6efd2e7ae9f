import pytest

from comet_sauqe.data.splits import make_grouped_folds
from comet_sauqe.errors import SauqeError


def test_each_row_is_held_out_once_together_with_its_group():
    groups = list("abacbdeeaf")
    folds = make_grouped_folds(groups, 3)
    assert sorted(index for _, held_out in folds for index in held_out) == list(range(10))
    for train, held_out in folds:
        assert not {groups[index] for index in train} & {groups[index] for index in held_out}
    with pytest.raises(SauqeError, match="at least 7 different sources"):
        make_grouped_folds(groups, 7)
