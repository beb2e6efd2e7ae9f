"""The models as COMET classes, which `load_from_checkpoint` returns."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NoReturn, Self

import torch
from comet.models.base import CometModel
from comet.models.utils import Prediction
from pytorch_lightning import LightningModule

from comet_sauqe.comet.context import remove_context, restore_offsets
from comet_sauqe.comet.error_spans import build_error_spans
from comet_sauqe.comet.registration import SAVING_DIRECTORIES
from comet_sauqe.errors import SauqeError
from comet_sauqe.estimate import Estimate
from comet_sauqe.inference.devices import CPU, select_devices
from comet_sauqe.inference.workers import MultiDeviceEngine
from comet_sauqe.models.base import Model
from comet_sauqe.models.registry import load_model
from comet_sauqe.segment import Segment
from comet_sauqe.storage.hub import use_cache_directory

logger = logging.getLogger(__name__)


class SauqeModel(CometModel):
    """COMET's interface over a model that does its own batching and selects its own precision.

    Args:
        model: The model to score with.
        cache_directory: The hub cache that holds its encoder, if not the default one.
    """

    def __init__(self, model: Model, cache_directory: str | Path | None = None) -> None:
        LightningModule.__init__(self)  # CometModel.__init__ would download and build an encoder
        self.model, self.cache_directory = model, cache_directory
        self.use_context = False
        self._engines: dict[tuple[tuple[torch.device, ...], str], MultiDeviceEngine] = {}

    def get_engine(
        self, devices: Sequence[torch.device], precision: str = "auto"
    ) -> MultiDeviceEngine:
        """Move the model to the first of `devices`, and return an engine that is built once."""
        self.to(devices[0])
        if (key := (tuple(devices), precision)) not in self._engines:
            self._engines[key] = MultiDeviceEngine(self.model, devices, precision)
        return self._engines[key]

    @classmethod
    def load_from_checkpoint(
        cls, checkpoint_path: str | Path, local_files_only: bool = False, **_: Any
    ) -> Self:
        """Load strictly, regardless of COMET's `strict`, and without running pickled code."""
        cache_directory = SAVING_DIRECTORIES.get(Path(checkpoint_path))
        with use_cache_directory(cache_directory):
            return cls(load_model(Path(checkpoint_path), offline=local_files_only), cache_directory)

    def enable_context(self) -> None:
        """Treat the text up to the last `</s>` of each side as context, and score what follows."""
        logger.warning("This model reads no context, so only the text after </s> is scored.")
        self.use_context = True

    def score_segments(
        self,
        segments: Sequence[Segment],
        devices: Sequence[torch.device],
        precision: str = "auto",
        words: bool = False,
        progress: bool = False,
    ) -> list[Estimate]:
        """Return each segment's estimate, with word tags if `words` and the model predicts them."""
        with use_cache_directory(self.cache_directory):  # worker processes load the encoder too
            estimates = self.get_engine(devices, precision).score(
                map(remove_context, segments) if self.use_context else segments,
                words=words and bool(self.model.thresholds),
                progress=progress,
            )
        return list(map(restore_offsets, estimates, segments)) if self.use_context else estimates

    def compute_scores(
        self, segments: Sequence[Segment], devices: Sequence[torch.device], progress: bool = False
    ) -> list[float]:
        """Return each segment's score alone, which saves the time of the rule checks."""
        pairs = (
            (s.src, s.mt) for s in (map(remove_context, segments) if self.use_context else segments)
        )
        with use_cache_directory(self.cache_directory):
            estimates = self.get_engine(devices).estimate_pairs(pairs, progress=progress)
        return [estimate.score for estimate in estimates]

    def predict(
        self,
        samples: Sequence[Mapping[str, str]],
        batch_size: int = 16,
        gpus: int = 1,
        devices: Sequence[int] | str | int | None = None,
        mc_dropout: int = 0,
        progress_bar: bool = True,
        accelerator: str = "auto",
        num_workers: int | None = None,
        length_batching: bool = True,
        precision: str = "auto",
        words: bool = True,
    ) -> Prediction:
        """Score `samples`, each with the keys `src` and `mt`. Higher is better.

        Rows are always batched by length and token count, so `batch_size`, `num_workers` and
        `length_batching` have no effect. Up to `gpus` GPUs are used, which `devices` may list. With
        `accelerator="cpu"`, an integer `devices` is a number of processes.
        `accelerator="mps"` uses Apple's GPU.

        Returns:
            `scores`, `system_score`, and `metadata` with a list for each field of `build_metadata`
            that the model predicts. `words=False` omits `error_spans`.

        Raises:
            SauqeError: If `samples` is empty, a side is not text, or `mc_dropout` is set.
        """
        if mc_dropout:
            raise SauqeError("these models do not support mc_dropout")
        if not (segments := _build_segments(samples)):
            raise SauqeError("there are no samples to score")
        if accelerator == "cpu":
            selected = [CPU] * (max(1, devices) if isinstance(devices, int) else 1)
        else:
            numbers = devices if isinstance(devices, list | tuple) else None
            selected = select_devices(gpus, numbers, accelerator)
        estimates = self.score_segments(segments, selected, precision, words, progress_bar)
        scores = [estimate.score for estimate in estimates]
        rows = list(map(build_metadata, segments, estimates))
        keys = [key for key in rows[0] if any(row[key] is not None for row in rows)]
        metadata = Prediction(**{key: [row[key] for row in rows] for key in keys})
        return Prediction(scores=scores, system_score=fmean(scores), metadata=metadata)

    def prepare_sample(self, sample: Sequence[Mapping[str, str]], *args: Any, **kwargs: Any) -> Any:
        """Return a batch for `predict_step`. It is still text: tokenizing is part of scoring."""
        return list(sample)

    def predict_step(self, batch: Sequence[Mapping[str, str]], *args: Any, **kwargs: Any) -> Any:
        """Return `scores` as a tensor, for callers that run COMET's loop themselves, like mbrs."""
        scores = self.compute_scores(_build_segments(batch), [self.device])
        return Prediction(scores=torch.tensor(scores, device=self.device))

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.model(*args, **kwargs)

    def requires_references(self) -> bool:
        return False

    def half(self) -> Self:
        """Do nothing: the engine selects the precision, and COMET calls this even on a CPU."""
        return self

    bfloat16 = half

    def _reject_training(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError("train this model with comet-train, and score it with predict()")

    # Abstract in CometModel, for its own training loop.
    read_training_data = read_validation_data = _reject_training
    init_metrics = configure_optimizers = _reject_training


class SAURegressor(SauqeModel):
    """XLM-R under SAU's gated-attention head."""


class QEBrainEstimator(SauqeModel):
    """QE Brain's Bi-LSTM estimator over its frozen predictor."""


class SAUEnsemble(SauqeModel):
    """A weighted mean of other models."""


class QuEstEstimator(SauqeModel):
    """A QuEst++ sentence model."""


def build_metadata(segment: Segment, estimate: Estimate) -> dict[str, Any]:
    """Return the fields of `estimate` other than its score, with None for any that it lacks."""
    words = estimate.words
    return {
        "hter": estimate.hter,
        "interval": estimate.interval,
        "skip_review": estimate.skip_review,
        "mqm": estimate.mqm,
        "p_critical": estimate.p_critical,
        "findings": [dict(vars(finding)) for finding in estimate.findings],
        "error_spans": None if words is None else build_error_spans(segment.mt, words),
    }


def _build_segments(samples: Sequence[Mapping[str, str]]) -> list[Segment]:
    segments = []
    for number, sample in enumerate(samples, 1):
        for key in ("src", "mt"):
            if not isinstance(sample.get(key), str):
                raise SauqeError(f"sample {number}: {key} must be text, not {sample.get(key)!r}")
        segments.append(Segment(sample["src"], sample["mt"]))
    return segments
