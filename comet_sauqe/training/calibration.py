"""Fitting a `Calibration` to labelled examples, and describing the result."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import beta

from comet_sauqe.checks.verdict import Checker, requires_review
from comet_sauqe.data.examples import Corpus, Example
from comet_sauqe.data.labels import LabelScale
from comet_sauqe.data.splits import make_grouped_folds
from comet_sauqe.errors import SauqeError
from comet_sauqe.evaluation.metrics import Floats
from comet_sauqe.models.base import Model
from comet_sauqe.models.calibration import Calibration
from comet_sauqe.segment import Segment
from comet_sauqe.training.data import convert_labels
from comet_sauqe.training.true_tags import derive_tags
from comet_sauqe.training.validation import estimate_examples, tune_thresholds

logger = logging.getLogger(__name__)

MIN_ROW_COUNT = 50
CONFIDENCE = 0.9  # that the error rate under a skip threshold is within the allowed one
_FOLD_COUNT = 10
_CANDIDATE_QUANTILES = np.arange(10, 0, -1) / 10  # of the predictions, highest first
_MAX_SUGGESTED_ROW_COUNT = 100_000


def select_unseen_examples(model: Model, corpus: Corpus) -> list[Example]:
    """Return the non-empty examples whose source `model` was not trained on, with their tags.

    Raises:
        SauqeError: If the labels of `corpus` are not of the model's kind.
    """
    if corpus.kind != model.labels.kind:
        column = "hter or pe" if model.labels.kind == "hter" else "score"
        raise SauqeError(
            f"this model predicts {model.labels.describe()}, "
            f"so {corpus.name} needs a column named {column}"
        )
    rows = convert_labels(corpus, model.labels).rows
    examples = [row for row in rows if row.src.strip() and row.mt.strip()]
    is_seen = model.has_trained_on(example.src for example in examples)
    if is_seen.any():
        logger.warning("Left out %d rows whose source the model was trained on.", is_seen.sum())
    return derive_tags(list(compress(examples, ~is_seen)), None)


def fit_calibration(
    predicted: Floats,
    true: Floats,
    sources: Sequence[str],
    coverage: float,
    rescale: bool = True,
    labels: LabelScale | None = None,
) -> Calibration:
    """Fit a line for the scale, a line for the absolute error, and a cross-conformal interval.

    The interval's ends are quantiles of the errors, each divided by its expected size. Each error
    is measured with lines that were fitted without its source.

    Args:
        predicted: The model's uncalibrated prediction for each example.
        true: The label of each.
        sources: The source of each, for grouping the folds.
        coverage: The probability that an interval contains the label.
        rescale: Whether to fit the scale, or only the interval.
        labels: The model's scale, if not HTER. The range of a score is taken from `true`.

    Raises:
        SauqeError: If there are too few examples, or `predicted` does not rise with `true`.
    """
    min_count = max(MIN_ROW_COUNT, math.ceil(2 / (1 - coverage) - 1 - 1e-9))
    if len(true) < min_count:
        raise SauqeError(f"calibrating takes at least {min_count} rows, and there are {len(true)}")
    scale = labels or LabelScale()
    if scale.kind != "hter":
        scale = LabelScale.from_scores(true.tolist(), scale.higher_is_better)
    if rescale and _fit_slope(predicted, true) <= 0:
        raise SauqeError("the predictions do not rise with these labels; train on them instead")
    errors = []
    for train, held_out in make_grouped_folds(sources, _FOLD_COUNT):
        lines = _fit_lines(predicted[train], true[train], rescale, scale)
        values = map(lines.rescale, predicted[held_out])
        for value, label in zip(values, true[held_out], strict=True):
            errors.append((label - value) / lines.compute_spread(value))
    errors.sort()
    tail_count = math.floor((len(errors) + 1) * (1 - coverage) / 2 + 1e-9)
    low, high = float(errors[tail_count - 1]), float(errors[-tail_count])
    calibration = _fit_lines(predicted, true, rescale, scale)
    return replace(calibration, low=min(low, 0.0), high=max(high, 0.0))  # around the prediction


def _fit_lines(predicted: Floats, true: Floats, rescale: bool, scale: LabelScale) -> Calibration:
    slope = max(0.0, _fit_slope(predicted, true)) if rescale else 1.0
    intercept = float(true.mean() - slope * predicted.mean()) if rescale else 0.0
    ends = np.array([scale.best, scale.worst])
    rescaled = np.clip(slope * predicted + intercept, ends.min(), ends.max())
    errors = np.abs(true - rescaled)
    spreads = errors.mean() + _fit_slope(rescaled, errors) * (ends - rescaled.mean())
    at_best, at_worst = np.maximum(spreads, max(errors.mean() / 10, 1e-6)).tolist()
    return Calibration(
        slope, intercept, at_best, at_worst, 0.0, 0.0, best=scale.best, worst=scale.worst
    )


def _fit_slope(x: Floats, y: Floats) -> float:
    return float(np.cov(x, y, bias=True)[0, 1] / x.var()) if np.ptp(x) and np.ptp(y) else 0.0


@dataclass(frozen=True)
class SkipThreshold:
    """A threshold on the calibrated prediction, and its result on the sample."""

    threshold: float
    skipped: float  # the fraction of the examples that skip review
    exceeding: float  # the fraction of those whose label is over the limit


@dataclass(frozen=True)
class SkipAdvice:
    """Changes, each sufficient alone, with which a threshold would qualify. None if none would."""

    limit: float | None
    allowed: float | None
    row_count: int | None  # assuming that further rows are like the sample


def find_skip_threshold(
    hter: Floats,
    true: Floats,
    limit: float,
    allowed: float,
    is_eligible: NDArray[np.bool_] | None = None,
) -> SkipThreshold | None:
    """Return the highest threshold under which at most `allowed` of the labels exceed `limit`.

    The observed fraction is not enough: its Clopper-Pearson upper bound must be within `allowed`,
    at a confidence that is divided among the candidate thresholds.

    Args:
        hter: The calibrated predictions. Negate a scale on which higher is better.
        true: The labels, on the same scale.
        limit: The worst label that a skipped example should have.
        allowed: The fraction of the skipped examples that may exceed it.
        is_eligible: False for each example that is reviewed whatever its prediction.
    """
    for threshold, labels in _list_candidates(hter, true, is_eligible):
        exceeds = labels > limit
        if _compute_upper_bound(exceeds.sum(), len(labels)) <= allowed:
            return SkipThreshold(threshold, len(labels) / len(true), float(exceeds.mean()))
    return None


def suggest_skip_settings(
    hter: Floats, true: Floats, limit: float, allowed: float, is_eligible: NDArray[np.bool_]
) -> SkipAdvice:
    """Return the smallest changes to its arguments that let `find_skip_threshold` succeed."""
    limits, bounds, row_counts = [], [], []
    factors = np.geomspace(1, max(1, _MAX_SUGGESTED_ROW_COUNT / len(true)), 500)
    for _, labels in _list_candidates(hter, true, is_eligible):
        count, exceeding_count = len(labels), (labels > limit).sum()
        bounds.append(float(_compute_upper_bound(exceeding_count, count)))
        if tolerated := int((_compute_upper_bound(np.arange(count), count) <= allowed).sum()):
            limits.append(float(np.sort(labels)[-tolerated]))  # at most `tolerated` - 1 exceed it
        qualifies = _compute_upper_bound(exceeding_count * factors, count * factors) <= allowed
        row_counts += [math.ceil(len(true) * factor) for factor in factors[qualifies][:1]]
    lowest_bound = min((bound for bound in bounds if bound < 1), default=None)
    return SkipAdvice(min(limits, default=None), lowest_bound, min(row_counts, default=None))


def _list_candidates(
    predicted: Floats, true: Floats, is_eligible: NDArray[np.bool_] | None
) -> Iterator[tuple[float, Floats]]:
    """Yield each candidate threshold, highest first, with the labels that it would skip."""
    if is_eligible is not None:
        predicted, true = predicted[is_eligible], true[is_eligible]
    for threshold in (
        np.quantile(predicted, _CANDIDATE_QUANTILES, method="lower") if len(true) else ()
    ):
        yield float(threshold), true[predicted <= threshold]


def _compute_upper_bound(exceeding_count: ArrayLike, count: ArrayLike) -> Floats:
    """Return the Clopper-Pearson upper bound of `exceeding_count / count`."""
    confidence = 1 - (1 - CONFIDENCE) / len(_CANDIDATE_QUANTILES)
    bound = beta.ppf(confidence, np.add(exceeding_count, 1), np.subtract(count, exceeding_count))
    return np.nan_to_num(bound, nan=1.0)  # undefined if all exceed


def calibrate_model(
    model: Model,
    corpus: Corpus,
    checker: Checker,
    coverage: float,
    limit: float | None,
    allowed: float,
) -> list[str]:
    """Set the calibration and the tag thresholds of `model`, and return the lines of a report.

    Args:
        model: Any earlier calibration is replaced.
        corpus: Examples with labels of the model's kind.
        checker: The rule checks that scoring will use.
        coverage: The probability that an interval contains the label.
        limit: The worst label that a segment may have to skip review. None fits no threshold.
        allowed: The fraction of the skipped segments that may be worse than `limit`.

    Raises:
        SauqeError: If `limit` is out of range, or `corpus` cannot calibrate `model`.
    """
    labels = model.labels
    if limit is not None and labels.kind == "hter" and not 0 <= limit < 1:
        raise SauqeError(f"--limit is an HTER from 0 to below 1, not {limit}")
    examples, model.calibration = select_unseen_examples(model, corpus), None
    estimates = estimate_examples(model, examples)
    predicted = np.array([estimate.value for estimate in estimates])
    true = np.array([example.label for example in examples])
    sources = [example.src for example in examples]
    calibration = fit_calibration(predicted, true, sources, coverage, labels=labels)
    calibrated = np.array(list(map(calibration.rescale, predicted)))
    width = np.mean([high - low for low, high in map(calibration.compute_interval, calibrated)])
    lines = [
        f"Fitted to {len(examples):,} segments, whose mean {_get_label_name(labels)} is "
        f"{true.mean():.3f}. The model had predicted {predicted.mean():.3f}.",
        f"A {coverage:.0%} interval is {width:.2f} wide on average.",
    ]
    for kind, (threshold, mcc) in tune_thresholds(examples, estimates).items():
        model.thresholds[kind] = threshold
        lines.append(f"{kind}: BAD from a probability of {threshold:.2f}, with MCC {mcc:.2f}.")
    if limit is not None:
        segments = (Segment(example.src, example.mt) for example in examples)
        is_eligible = np.array(
            [not requires_review(e) for e in map(checker.apply, segments, estimates)]
        )
        if review_count := (~is_eligible).sum():
            lines.append(
                f"Segments with a finding or a likely critical error: {review_count:,}. "
                "These never skip review."
            )
        value, line = _fit_skip_threshold(calibrated, true, labels, limit, allowed, is_eligible)
        calibration = replace(calibration, skip_threshold=value)
        lines.append(line)
    model.calibration = calibration
    return lines


def _fit_skip_threshold(
    calibrated: Floats,
    true: Floats,
    labels: LabelScale,
    limit: float,
    allowed: float,
    is_eligible: NDArray[np.bool_],
) -> tuple[float | None, str]:
    """Return the threshold, if one qualifies, and the line of the report."""
    sign, name = -1 if labels.higher_is_better else 1, _get_label_name(labels)
    bound, direction = ("of at least", "under") if labels.higher_is_better else ("up to", "over")
    article = "an" if labels.kind == "hter" else "a"
    outcome = f"{direction} {article} {name} of {limit:g}"
    goal = f"at most {100 * allowed:g}% of the skipped segments {outcome}"
    arguments = sign * calibrated, sign * true, sign * limit, allowed, is_eligible
    if not (result := find_skip_threshold(*arguments)):
        advice = _format_advice(suggest_skip_settings(*arguments), labels)
        return None, f"No threshold qualifies: none keeps {goal}. {advice}"
    return sign * result.threshold, (
        f"Segments with a predicted {name} {bound} {sign * result.threshold:.4f} can skip review, "
        f"with {goal}. Here {result.skipped:.0%} would, and {result.exceeding:.1%} of those were "
        f"{direction}."
    )


def _format_advice(advice: SkipAdvice, labels: LabelScale) -> str:
    """Values are rounded towards the lenient side, so that each qualifies as it is printed."""
    options = []
    if advice.limit is not None:
        limit = math.ceil(advice.limit * 1000) / 1000 * (-1 if labels.higher_is_better else 1) + 0.0
        if labels.kind != "hter" or limit < 1:
            options.append(f"--limit {limit:.10g}")
    if advice.allowed is not None and advice.allowed <= 0.99:
        options.append(f"--allow {math.ceil(advice.allowed * 100) / 100:g}")
    if advice.row_count is not None:
        options.append(f"about {advice.row_count:,} rows like these")
    sentences = [f"One would with {', or '.join(options)}."] if options else []
    if advice.row_count is None:
        sentences.append("More rows would not be enough, but a model trained on some may be.")
    return " ".join(sentences)


def _get_label_name(labels: LabelScale) -> str:
    return "HTER" if labels.kind == "hter" else "score"
