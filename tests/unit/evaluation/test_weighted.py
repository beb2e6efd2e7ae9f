from functools import partial

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import matthews_corrcoef, roc_auc_score

from comet_sauqe.evaluation import weighted
from comet_sauqe.evaluation.metrics import compute_pearson, compute_spearman
from comet_sauqe.evaluation.significance import bootstrap_metrics, draw_resamples

RNG = np.random.default_rng(0)
GOLD = RNG.random(3000).round(1)
PREDICTED = (GOLD + RNG.normal(0, 0.3, 3000)).round(2)
IS_CRITICAL = (GOLD > 0.6).astype(float)


def compute_both_ways(metric, reference, predicted, gold):
    """Return `metric` on the sample and on grouped resamples, and `reference` on the same rows."""
    groups = [index // 3 for index in range(len(gold))]
    (estimates,) = bootstrap_metrics(predicted[None], gold, groups, 20, 1, {"": metric})
    samples = [slice(None), *draw_resamples(groups, 20, 1)]
    expected = [reference(predicted[rows], gold[rows]) for rows in samples]
    return [estimates[""].value, *estimates[""].draws], expected


@pytest.mark.parametrize(
    ("metric", "reference", "gold"),
    [
        (weighted.build_pearson, compute_pearson, GOLD),
        (weighted.build_spearman, compute_spearman, GOLD),
        (weighted.build_kendall, lambda x, y: stats.kendalltau(x, y).statistic, GOLD),
        (weighted.build_mae, lambda x, y: np.abs(x - y).mean(), GOLD),
        (weighted.build_rmse, lambda x, y: np.square(x - y).mean() ** 0.5, GOLD),
        (weighted.build_auc, lambda x, y: roc_auc_score(y, x), IS_CRITICAL),
        (
            partial(weighted.build_mcc, 0.7),
            lambda x, y: matthews_corrcoef(y, x >= 0.7),
            IS_CRITICAL,
        ),
    ],
)
def test_a_weighted_metric_equals_the_metric_of_the_resampled_rows(metric, reference, gold):
    actual, expected = compute_both_ways(metric, reference, PREDICTED[:200], gold[:200])
    assert actual == pytest.approx(expected, abs=1e-12)


def test_kendalls_tau_of_a_large_sample_is_exact_and_its_resamples_are_close():
    assert len(GOLD) > weighted.MAX_EXACT_KENDALL_ROWS
    actual, expected = compute_both_ways(
        weighted.build_kendall, lambda x, y: stats.kendalltau(x, y).statistic, PREDICTED, GOLD
    )
    assert actual[0] == pytest.approx(expected[0], abs=1e-12)
    assert actual == pytest.approx(expected, abs=1 / 1000)  # there are 1,000 groups


@pytest.mark.parametrize("row_count", [2, 3000])
def test_a_constant_has_no_correlation(row_count):
    constant, gold = np.full((1, row_count), 0.1), GOLD[:row_count]
    (estimates,) = bootstrap_metrics(constant, gold, range(row_count), 5, 1, weighted.CORRELATIONS)
    assert np.isnan([[e.value, *e.draws] for e in estimates.values()]).all()
    assert np.isnan(compute_pearson(constant[0], gold))
