"""How a model does on labelled data, scored exactly as users will score."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from comet_sauqe.data.examples import Corpus, Example
from comet_sauqe.estimate import Estimate
from comet_sauqe.evaluation.metrics import compute_pearson
from comet_sauqe.inference.engine import InferenceEngine
from comet_sauqe.models.base import Model
from comet_sauqe.text.segmentation import normalize_text
from comet_sauqe.text.tags import GAPS, WORDS, project_tag_values

_COLLAPSE_RATIO = 0.01  # predictions that spread less than this share of the labels' spread


@dataclass(frozen=True)
class ValidationResult:
    """A model's results on the validation corpora. The field names are stored in hparams."""

    pearson: float  # the mean over the sets; a set with no correlation defined counts as 0
    collapsed: bool
    thresholds: dict[str, float]
    mcc: dict[str, float]  # at those thresholds, for the kinds of tag that the sets have


def estimate_examples(model: Model, rows: Sequence[Example]) -> list[Estimate]:
    """Return an estimate for each of `rows`, with offsets into the normalized text."""
    pairs = ((normalize_text(row.src), normalize_text(row.mt)) for row in rows)
    return InferenceEngine(model).estimate_pairs(pairs, words=bool(model.thresholds))


def validate_model(model: Model, corpora: Sequence[Corpus]) -> ValidationResult:
    """Score `corpora`, and tune the thresholds of the tags on them."""
    rows = [row for corpus in corpora for row in corpus.rows]
    estimates = estimate_examples(model, rows)
    correlations, spreads, remaining = [], [], iter(estimates)
    for corpus in corpora:
        own = islice(remaining, len(corpus.rows))
        predicted, gold = np.array([e.value for e in own]), [row.label for row in corpus.rows]
        correlations.append(np.nan_to_num(compute_pearson(predicted, gold)))
        spreads.append(predicted.std() > _COLLAPSE_RATIO * np.std(gold))
    tuned = tune_thresholds(rows, estimates)
    thresholds = model.thresholds | {kind: threshold for kind, (threshold, _) in tuned.items()}
    mcc = {kind: mcc for kind, (_, mcc) in tuned.items()}
    return ValidationResult(float(np.mean(correlations)), not any(spreads), thresholds, mcc)


def tune_thresholds(
    rows: Sequence[Example], estimates: Sequence[Estimate]
) -> dict[str, tuple[float, float]]:
    """Return the best threshold and its MCC, for each kind of tag that `rows` can tune."""
    paired = pair_tags(rows, estimates).items()
    return {kind: best for kind, tags in paired if (best := find_best_threshold(*tags))}


def pair_tags(
    rows: Sequence[Example], estimates: Sequence[Estimate]
) -> dict[str, tuple[list[float], list[bool]]]:
    """Return each kind's predicted `p_bad` for the true tags of `rows`, and those tags."""
    paired: dict[str, tuple[list[float], list[bool]]] = {}
    for row, estimate in zip(rows, estimates, strict=True):
        for kind, true in row.tags.items():
            if (predicted := getattr(estimate, kind, None)) is not None:
                words = getattr(estimate, WORDS if kind == GAPS else kind)
                spans = [(word.start, word.end) for word in words]
                p_bad, bad = paired.setdefault(kind, ([], []))
                p_bad += project_tag_values(
                    kind, [word.p_bad for word in predicted], spans, true.spans
                )
                bad += [value >= 0.5 for value in true.bad]
    return paired


def find_best_threshold(p_bad: Sequence[float], bad: Sequence[bool]) -> tuple[float, float] | None:
    """Return the threshold with the best MCC and that MCC, or None if MCC is undefined."""
    if len(set(bad)) < 2:
        return None
    probabilities, gold = np.array(p_bad), np.array(bad)
    thresholds = np.arange(1, 100) / 100
    mcc = np.array([compute_pearson(probabilities >= threshold, gold) for threshold in thresholds])
    if np.isnan(mcc).all():
        return None
    tied = thresholds[mcc == np.nanmax(mcc)]
    return float(tied[len(tied) // 2]), float(np.nanmax(mcc))  # the middle of a tie is safest
