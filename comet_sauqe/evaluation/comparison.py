"""Comparing systems' predictions with labels, and reporting the metrics."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from comet_sauqe.data.predicted_tags import TagRows
from comet_sauqe.data.predictions import HTER, MQM, NUMBER, P_CRITICAL, SCORE, Series
from comet_sauqe.errors import SauqeError
from comet_sauqe.evaluation.joins import match_rows
from comet_sauqe.evaluation.metrics import Floats
from comet_sauqe.evaluation.quantities import check_predicted_hter, orient_labels
from comet_sauqe.evaluation.significance import BootstrapEstimate, bootstrap_metrics
from comet_sauqe.evaluation.tags import TAG_METRICS, count_gold_tags, count_predicted_tags
from comet_sauqe.evaluation.weighted import (
    CORRELATIONS,
    ERRORS,
    Metric,
    build_auc,
    build_mcc,
    build_pairwise_accuracy,
    build_undefined,
)
from comet_sauqe.text.tags import GAPS, TAG_KINDS, WORDS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_AXIS_NAMES = {HTER: "HTER", MQM: "MQM penalty"}
_DETAIL_SENTENCES = {
    "gold_direction": "In the labels, {} is better.",
    "threshold": "MCC is at a threshold of {}.",
    "mt_systems": "Pairwise accuracy is over {} MT systems.",
}


@dataclass(frozen=True)
class Comparison:
    """The predictions of one or more systems, aligned with the labels."""

    quantity: str
    names: Sequence[str]  # of the systems
    read_as: Sequence[str]  # for each system, what was read from its file
    predicted: Floats  # [systems, ..., rows]
    gold: Floats  # [..., rows]
    metrics: Mapping[str, Metric]
    details: Mapping[str, Any] = field(default_factory=dict)  # further fields of the report

    @classmethod
    def from_series(
        cls,
        systems: Sequence[Series],
        gold: Series,
        quantity: str,
        higher_is_better: bool | None = None,
        threshold: float = 0.5,
    ) -> Self:
        """Join sentence-level predictions to their labels, and select the metrics.

        Args:
            systems: The predictions.
            gold: The labels. If they name MT systems, pairwise accuracy is added.
            quantity: One of `QUANTITIES`.
            higher_is_better: The direction of `gold`, or None to infer it.
            threshold: The `p_critical` from which a row is predicted to have a critical error.

        Raises:
            SauqeError: If rows cannot be joined, or values cannot be of `quantity`.
        """
        if len(gold) < 2:
            raise SauqeError(f"{gold.name} has one row, but a correlation needs at least two")
        labels, higher_is_better = orient_labels(gold, quantity, higher_is_better)
        is_negated = quantity in (MQM, SCORE) and higher_is_better != (quantity == SCORE)
        is_negated &= HTER not in gold.columns
        predicted, read_as = [], []
        for system in systems:
            if quantity == HTER:
                check_predicted_hter(system)
            values, formula = system.convert_to_quantity(quantity)
            sign = -1 if is_negated and formula == NUMBER else 1  # it is on the labels' own scale
            indices = match_rows(gold, system.name, len(system), system.ids)
            predicted.append(sign * np.take(values, indices))
            read_as.append(formula)

        details: dict[str, Any] = {"gold_direction": "higher" if higher_is_better else "lower"}
        # The model's scale is that of the labels unless those are, for instance, MQM z-scores.
        is_model_scale = min(labels) >= 0 if quantity == MQM else not is_negated
        same_scale = (
            {NUMBER, quantity, f"1 - {HTER}", f"1 - {SCORE}"} if is_model_scale else {NUMBER}
        )
        scale_metrics: dict[str, Metric] = ERRORS
        metrics: dict[str, Metric] = CORRELATIONS
        if quantity == P_CRITICAL:
            metrics, scale_metrics = {"auc": build_auc}, {"mcc": partial(build_mcc, threshold)}
            details["threshold"] = threshold
        if not same_scale.issuperset(read_as):
            scale_metrics = dict.fromkeys(scale_metrics, build_undefined)
        metrics = metrics | scale_metrics
        mt_systems = gold.mt_systems or ()
        if all(mt_systems) and (system_count := len(set(mt_systems))) > 1:
            metrics["pairwise_accuracy"] = partial(build_pairwise_accuracy, mt_systems)
            details["mt_systems"] = system_count
        names = [system.name for system in systems]
        return cls(
            quantity, names, read_as, np.array(predicted), np.array(labels), metrics, details
        )

    def build_report(
        self, groups: Sequence[Hashable], resample_count: int, seed: int
    ) -> dict[str, Any]:
        """Return the first system's metrics, with other systems and differences in `others`.

        `groups` has the group of each row. The rows of a group are resampled together.
        """
        estimates = bootstrap_metrics(
            self.predicted, self.gold, groups, resample_count, seed, self.metrics
        )
        first, *others = (
            {"name": name, "read_as": read_as, **_serialize_estimates(own)}
            for name, read_as, own in zip(self.names, self.read_as, estimates, strict=True)
        )
        for other, own in zip(others, estimates[1:], strict=True):
            differences = {name: own[name] - estimates[0][name] for name in self.metrics}
            p_values = {name: _replace_nan(d.compute_p_value()) for name, d in differences.items()}
            other["minus_first"] = {**_serialize_estimates(differences), "p_values": p_values}
        sample = {"rows": len(groups), "groups": len(set(groups)), "resamples": resample_count}
        return {"quantity": self.quantity, **self.details, **sample, **first, "others": others}

    def build_figure(self) -> "Figure":
        """Return a scatter plot for each system."""
        from comet_sauqe.evaluation.plots import plot_predictions

        systems = dict(zip(self.names, self.predicted, strict=True))
        has_diagonal = build_undefined not in self.metrics.values()
        axis_name = _AXIS_NAMES.get(self.quantity, self.quantity)
        return plot_predictions(systems, self.gold, axis_name, has_diagonal)


def compare_tags(
    names: Sequence[str], systems: Sequence[TagRows], gold: TagRows
) -> list[Comparison]:
    """Return a comparison for each kind of tag in all the files, and one for words with gaps.

    Raises:
        SauqeError: If the files share no kind of tag.
    """
    shared = [kind for kind in TAG_KINDS if all(kind in rows for rows in (gold, *systems))]
    if not shared:
        raise SauqeError(f"no {' or '.join(gold)} are tagged in {', '.join(names)}; use --words")
    kind_sets = [[kind] for kind in shared] + [[WORDS, GAPS]] * ({WORDS, GAPS} <= set(shared))
    return [
        Comparison(
            "_and_".join(kinds),
            names,
            ["tags"] * len(systems),
            np.sum([[count_predicted_tags(s[k], gold[k]) for s in systems] for k in kinds], axis=0),
            np.sum([count_gold_tags(gold[kind]) for kind in kinds], axis=0),
            TAG_METRICS,
        )
        for kinds in kind_sets
    ]


def _serialize_estimates(estimates: Mapping[str, BootstrapEstimate]) -> dict[str, Any]:
    values = {name: _replace_nan(estimate.value) for name, estimate in estimates.items()}
    intervals = {
        name: list(map(_replace_nan, e.compute_interval())) for name, e in estimates.items()
    }
    return {**values, "intervals": intervals}


def _replace_nan(number: float) -> float | None:
    """JSON has no NaN, so an undefined metric is null."""
    return number if math.isfinite(number) else None


def format_report(report: Mapping[str, Any]) -> str:
    """Return the result of `Comparison.report` as a heading and a table."""
    from tabulate import tabulate

    rows = [
        [f"{system['name']} ({system['read_as']})", *format_metric_cells(system).values()]
        for system in (report, *report["others"])
    ]
    for other in report["others"]:
        difference = other["minus_first"]
        name = f"{other['name']} - {report['name']}"
        rows.append([name, *format_metric_cells(difference).values()])
        rows.append(["p", *map(_format_number, difference["p_values"].values())])
    sentences = [
        f"Compared {report['quantity']} on {report['rows']} rows.",
        *(text.format(report[key]) for key, text in _DETAIL_SENTENCES.items() if key in report),
        f"95% intervals are from {report['resamples']} resamples of {report['groups']} groups.",
    ]
    table = tabulate(rows, ["", *report["intervals"]], "plain", disable_numparse=True)
    return f"{' '.join(sentences)}\n{table}"


def format_metric_cells(metrics: Mapping[str, Any]) -> dict[str, str]:
    """Return each metric of one system in a report as text, with its interval."""
    return {
        name: _format_number(metrics[name])
        + f" [{', '.join(map(_format_number, interval))}]" * (metrics[name] is not None)
        for name, interval in metrics["intervals"].items()
    }


def _format_number(number: float | None) -> str:
    return "undefined" if number is None else f"{number:.4f}"
