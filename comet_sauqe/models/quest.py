"""A QuEst++ estimator as a model, with its lower-level model if it is part of a pipeline."""

from pathlib import Path
from typing import Any, Self

import torch

from comet_sauqe.data.labels import LabelScale
from comet_sauqe.models.base import LoadContext, Model
from comet_sauqe.quest.estimator import QuestEstimator


class QuestModel(Model):
    """A QuEst++ estimator. The predictions of `lower`, if given, are among its features."""

    class_identifier = "quest_estimator"

    def __init__(self, estimator: QuestEstimator, labels: LabelScale, lower: Model | None) -> None:
        super().__init__(labels)
        self.estimator, self.lower = estimator, lower

    def get_tensors(self) -> dict[str, torch.Tensor]:
        return {}

    def write_artifacts(self, directory: Path) -> dict[str, Any]:
        self.estimator.save(directory / "quest")
        if self.lower:
            self.lower.save(directory / "lower")
        return {"level": self.estimator.level, "lower": self.lower is not None}

    @classmethod
    def load(cls, context: LoadContext) -> Self:
        directory, hparams = context.directory, context.hparams
        lower = context.load_nested(directory / "lower") if hparams["lower"] else None
        return cls(QuestEstimator.load(directory / "quest"), LabelScale(**hparams["labels"]), lower)
