"""Training a QuEst++ model, optionally on the out-of-sample predictions of a lower model."""

from collections.abc import Sequence
from typing import Any

from comet_sauqe.data.labels import LabelScale
from comet_sauqe.errors import SauqeError
from comet_sauqe.inference.quest import LowerModelFeatures
from comet_sauqe.models.base import Model
from comet_sauqe.models.quest import QuestModel
from comet_sauqe.quest import fitting
from comet_sauqe.quest.features.sets import FeatureExtractor
from comet_sauqe.quest.resources.bundle import MAX_OVERLAP_RATIO
from comet_sauqe.quest.texts import LOWER_MODEL_EXTRAS, TEXT, Texts


def train_quest(
    extractor: FeatureExtractor,
    texts: Texts,
    labels: Sequence[Any],
    scale: LabelScale,
    config: fitting.LearnerConfig,
    lower: Model | None,
) -> tuple[QuestModel, fitting.TrainingSummary]:
    """Return the trained model and its cross-validation summary.

    Args:
        extractor: The features and their level.
        texts: The training segments.
        labels: A number or class for each sentence or document, or each sentence's word tags.
        scale: The meaning of `labels`.
        config: The learner and its options.
        lower: A model whose word tags or sentence scores are additional features.

    Raises:
        SauqeError: If `texts` overlap the resources' corpus or the training data of `lower`.
    """
    if extractor.resources and TEXT in texts.extras:
        extractor.resources.check_unseen([src for src, _ in texts.pairs])
    if lower:
        extra = LOWER_MODEL_EXTRAS[extractor.level]
        extractor.check_requirements([*texts.extras, extra])
        texts = texts.copy_with_extra(
            extra, _compute_lower_predictions(extractor.level, lower, texts)
        )
    estimator, summary = fitting.train_estimator(extractor, texts, labels, config)
    model = QuestModel(estimator, scale, lower)
    model.record_training_sources((src for src, _ in texts.extras.get(TEXT, ())), lower)
    model.provenance = {"learner": config.learner, **summary._asdict()}
    return model, summary


def _compute_lower_predictions(level: str, lower: Model, texts: Texts) -> list[Any]:
    """Use stored out-of-fold predictions where they exist. Other rows must be new to `lower`."""
    predictions = lower.estimator.find_held_out(texts) if isinstance(lower, QuestModel) else {}
    if level == "document":
        predictions = {row: lower.labels.clip(value) for row, value in predictions.items()}
    remaining_rows = [row for row in range(len(texts)) if row not in predictions]
    overlap = int(lower.has_trained_on([texts.pairs[row][0] for row in remaining_rows]).sum())
    if overlap > len(texts) * MAX_OVERLAP_RATIO:
        raise SauqeError(
            f"the lower model was trained on the sources of {overlap} of these {len(texts)} rows, "
            "so its predictions for them would be biased. Train the two on different data."
        )
    computed = LowerModelFeatures(level, lower).compute_values(texts.select_rows(remaining_rows))
    predictions.update(zip(remaining_rows, computed, strict=True))
    return [predictions[row] for row in range(len(texts))]
