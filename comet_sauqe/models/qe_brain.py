"""QE Brain, predictor and estimator together, from text to scores."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import torch

from comet_sauqe.data.labels import LabelScale
from comet_sauqe.data.prepared import VOCABULARY_FILE
from comet_sauqe.models.base import LoadContext
from comet_sauqe.models.batching import TokenPair
from comet_sauqe.models.neural import Forward, NetworkOutput, NeuralModel
from comet_sauqe.models.predictor import WINDOW_SIZE, TextPredictor
from comet_sauqe.nn.estimator import LstmEstimator
from comet_sauqe.nn.features import Features, Shortlister
from comet_sauqe.nn.packing import Packing, copy_to_device
from comet_sauqe.nn.predictor import Memory, PredictorConfig
from comet_sauqe.quest.features.sets import FeatureExtractor, get_features
from comet_sauqe.quest.resources.bundle import Resources
from comet_sauqe.quest.texts import Texts
from comet_sauqe.storage.model_directory import load_weights, read_tensors
from comet_sauqe.text.tags import SOURCE_WORDS


class QEBrain(NeuralModel):
    """A frozen predictor with the Bi-LSTM estimator that reads its features."""

    class_identifier = "qe_brain_estimator"

    def __init__(
        self,
        predictor: TextPredictor,
        units: int,
        mismatch_only: bool,
        tags: Sequence[str],
        labels: LabelScale,
        resources: Resources | None = None,
    ) -> None:
        """With `resources`, QuEst++'s baseline features join the estimator's."""
        super().__init__(labels)
        self.settings: dict[str, Any] = {
            "units": units,
            "mismatch_only": mismatch_only,
            "tags": list(tags),
        }
        self.predictor = predictor.requires_grad_(False)
        self.baseline = resources and FeatureExtractor(
            "sentence", get_features(["baseline17"]), resources
        )
        extra = len(self.baseline.names) if self.baseline else 0
        self.estimator = LstmEstimator(
            predictor.network.config.width, units, mismatch_only, tags, extra
        )

    @property
    def window_size(self) -> int:
        return WINDOW_SIZE

    @property
    def width(self) -> int:
        return self.predictor.width

    def tokenize(self, pairs: Sequence[tuple[str, str]], spans: bool = True) -> list[TokenPair]:
        tokenized = self.predictor.tokenize(pairs, spans)
        if not self.baseline:
            return tokenized
        rows = self.baseline.compute_matrix(Texts.from_pairs(pairs)).tolist()
        return [replace(pair, features=row) for pair, row in zip(tokenized, rows, strict=True)]

    def forward(
        self, batch: Sequence[TokenPair], shortlist: Shortlister | None = None
    ) -> NetworkOutput:
        memory = self.predictor.encode(batch)
        features, packing = self.predictor(batch, shortlist, memory)
        return self.run_estimator(features, packing, batch, memory)

    def run_estimator(
        self,
        features: Features,
        packing: Packing,
        batch: Sequence[TokenPair],
        memory: Memory | None = None,
    ) -> NetworkOutput:
        """Run the estimator on the predictor's `features` for `batch`."""
        if SOURCE_WORDS in self.settings["tags"]:
            memory = memory or self.predictor.encode(batch)
        extra = copy_to_device(torch.tensor([pair.features for pair in batch]), self.device)
        badness, logits = self.estimator(features, packing, extra, memory)
        return NetworkOutput(
            self.labels.best + badness * (self.labels.worst - self.labels.best), logits
        )

    def build_forward(self, allow_int8: bool) -> tuple[str, Forward]:
        # One mismatch feature is an arg-max. Rounding would flip it at near ties, and a row's
        # score would then depend on its batch. So int8 only shortlists, and the rest is fp32.
        shortlist = self.predictor.build_shortlist() if allow_int8 else None
        return "int8" if shortlist else "fp32", partial(self, shortlist=shortlist)

    def write_artifacts(self, directory: Path) -> dict[str, Any]:
        (directory / VOCABULARY_FILE).write_bytes(
            self.predictor.vocabulary.serialized_model_proto()
        )
        if self.baseline and self.baseline.resources:
            self.baseline.resources.select_required(self.baseline.requirements).save(
                directory / "resources"
            )
        return {
            "predictor": asdict(self.predictor.network.config),
            "estimator": self.settings,
        }

    @classmethod
    def load(cls, context: LoadContext) -> Self:
        directory, hparams = context.directory, context.hparams
        tensors = read_tensors(directory)
        predictor = TextPredictor(
            PredictorConfig(**hparams["predictor"]),
            (directory / VOCABULARY_FILE).read_bytes(),
            tensors["predictor.seen"],
        )
        resources = (
            Resources.load(directory / "resources") if "estimator.extra_mean" in tensors else None
        )
        labels = LabelScale(**hparams["labels"])
        model = cls(predictor, **hparams["estimator"], labels=labels, resources=resources)
        load_weights(model, tensors, directory)
        return model
