"""Running a QuEst++ model, together with the lower-level model of its pipeline."""

from collections.abc import Sequence
from typing import Any

from comet_sauqe.errors import SauqeError
from comet_sauqe.inference.engine import InferenceEngine, predict_empty
from comet_sauqe.inference.runners import PendingPredictions, Runner
from comet_sauqe.models.base import Model
from comet_sauqe.models.queries import Prediction, Query
from comet_sauqe.models.quest import QuestModel
from comet_sauqe.quest.texts import LOWER_MODEL_EXTRAS, TEXT, WORD_TAGS, Texts, count_bad_tags
from comet_sauqe.text.segmentation import normalize_text


class QuestPipeline:
    """Predicts at the level of `model`: words, sentences or documents."""

    def __init__(self, model: QuestModel, precision: str = "auto") -> None:
        self.model = model
        level = model.estimator.level
        self._lower = model.lower and LowerModelFeatures(level, model.lower, precision)
        self.precision: str = self._lower.precision if self._lower else "fp64"

    def predict(self, texts: Texts) -> list[Any]:
        """Return `QuestEstimator.predict`, with numbers clipped to the range of the labels."""
        estimator, labels = self.model.estimator, self.model.labels
        if self._lower:
            estimator.extractor.check_requirements(
                [*texts.extras, LOWER_MODEL_EXTRAS[estimator.level]]
            )
            texts = texts.copy_with_extra(
                LOWER_MODEL_EXTRAS[estimator.level], self._lower.compute_values(texts)
            )
        predictions = estimator.predict(texts)
        if estimator.level == "word" or estimator.classes:
            return predictions
        values = list(map(labels.clip, predictions))
        pairs = texts.extras.get(TEXT, ()) if estimator.level == "sentence" else ()
        for index, pair in enumerate(pairs):
            src, mt = map(normalize_text, pair)
            if not (src and mt):
                values[index] = predict_empty(Query(src, mt), labels).value
        return values


class LowerModelFeatures:
    """The predictions of `lower`, as features of a QuEst++ model at `level`."""

    def __init__(self, level: str, lower: Model, precision: str = "auto") -> None:
        self._needs_tags = level == "sentence"
        self._engine: QuestPipeline | InferenceEngine
        if isinstance(lower, QuestModel):
            expected_level = "word" if self._needs_tags else "sentence"
            if lower.estimator.level != expected_level or lower.estimator.classes:
                output = "tag words" if self._needs_tags else "give each sentence a number"
                raise SauqeError(f"the model below a {level} model must {output}")
            self._engine = QuestPipeline(lower, precision)
        else:
            self._engine = InferenceEngine(lower, precision)
        self.precision: str = self._engine.precision

    def compute_values(self, texts: Texts) -> list[Any]:
        """Return each segment's counts of words and BAD words, or else its predicted value."""
        if isinstance(self._engine, QuestPipeline):
            predictions = self._engine.predict(texts)
            return (
                [count_bad_tags(p.tags) for p in predictions] if self._needs_tags else predictions
            )
        estimates = self._engine.estimate_pairs(texts.pairs, words=self._needs_tags)
        if self._needs_tags:
            return [count_bad_tags([word.tag for word in e.words or ()]) for e in estimates]
        return [estimate.value for estimate in estimates]


class QuestRunner(Runner):
    """Runs a QuEst++ model that predicts a number for each sentence."""

    def __init__(self, model: QuestModel, precision: str) -> None:
        estimator = model.estimator
        if estimator.level != "sentence" or estimator.classes:
            output = "classes" if estimator.classes else f"{estimator.level} labels"
            raise SauqeError(f"this model gives {output}; use it with `sauqe quest predict`")
        estimator.extractor.check_requirements([TEXT, *([WORD_TAGS] if model.lower else [])])
        self.model, self._pipeline = model, QuestPipeline(model, precision)
        self.precision = self._pipeline.precision

    def submit(self, queries: Sequence[Query], encoded: Any) -> PendingPredictions:
        values = self._pipeline.predict(Texts.from_pairs([query[:2] for query in queries]))
        return lambda: [Prediction(value, {}, {}) for value in values]
