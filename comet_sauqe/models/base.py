"""The base class of all models: their labels, thresholds, calibration and training record."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray

from comet_sauqe import __version__
from comet_sauqe.data.labels import LabelScale
from comet_sauqe.data.sentence_keys import compute_sentence_key, match_sentences
from comet_sauqe.io.atomic import replace_atomically
from comet_sauqe.models.calibration import Calibration
from comet_sauqe.storage.model_directory import write_model_directory
from comet_sauqe.storage.names import TRAINED_ON_FILE


class LoadContext(NamedTuple):
    """What `Model.load` needs to read one model directory."""

    directory: Path
    hparams: dict[str, Any]
    offline: bool  # whether a pretrained encoder must already be in the hub's cache
    load_nested: Callable[[Path], "Model"]  # loads a model that is stored inside this one


class Model(torch.nn.Module, ABC):
    """Weights and settings. `InferenceEngine` runs them."""

    class_identifier: ClassVar[str]

    def __init__(self, labels: LabelScale) -> None:
        super().__init__()
        self.labels = labels
        self.thresholds: dict[str, float] = {}  # of BAD, for each kind of tag that it predicts
        self.extra_outputs: list[str] = []  # those of "mqm" and "p_critical" that it predicts
        self.calibration: Calibration | None = None
        self.provenance: dict[str, Any] = {}  # how it was trained; scoring never reads this
        self.trained_on = np.zeros(0, np.int64)  # the sentence key of each training source
        # Whether the weights are those in `directory`, so that derived tensors may be cached and
        # other processes may load them from there.
        self.is_persisted = False
        self.directory = Path()
        self.digest = ""  # of the files in `directory`

    @classmethod
    @abstractmethod
    def load(cls, context: LoadContext) -> Self:
        """Build the model from what `write_artifacts` and `get_tensors` stored."""

    @abstractmethod
    def write_artifacts(self, directory: Path) -> dict[str, Any]:
        """Write any files other than the tensors, and return the hparams that `load` needs."""

    def detach_base(self) -> None:
        """Make `save` write every weight, including those of an encoder from the hub."""
        for module in self.modules():
            if isinstance(module, Model) and module is not self:
                module.detach_base()

    def get_tensors(self) -> dict[str, torch.Tensor]:
        """Return the tensors to store in the checkpoint."""
        return self.state_dict()

    @property
    def device(self) -> torch.device:
        """The device of the weights."""
        return next((weight.device for weight in self.parameters()), torch.device("cpu"))

    def record_training_sources(self, sources: Iterable[str], *parents: "Model | None") -> None:
        """Set `trained_on` to the keys of `sources` and those of the `parents`."""
        keys = np.fromiter(map(compute_sentence_key, sources), np.int64)
        self.trained_on = np.unique(np.concatenate([keys, *(p.trained_on for p in parents if p)]))

    def has_trained_on(self, sources: Iterable[str]) -> NDArray[np.bool_]:
        """Return whether each of `sources` was in the training data."""
        return match_sentences(sources, self.trained_on)

    def format_signature(self, name: str, precision: str) -> str:
        """Return the line that identifies everything that scores depend on, apart from the text."""
        return f"model:{name}|hash:{self.digest}|precision:{precision}|comet-sauqe:{__version__}"

    def save(self, directory: Path) -> None:
        """Write a model directory, replacing `directory` atomically."""
        with replace_atomically(directory) as temporary:
            temporary.mkdir()
            hparams = {
                "class_identifier": self.class_identifier,
                "labels": asdict(self.labels),
                **self.get_calibration_hparams(),
                **self.write_artifacts(temporary),
                "provenance": self.provenance,
            }
            if len(self.trained_on):
                np.save(temporary / TRAINED_ON_FILE, self.trained_on)
            write_model_directory(temporary, hparams, self.get_tensors())

    def get_calibration_hparams(self) -> dict[str, Any]:
        """Return the hparams that calibration changes."""
        calibration = self.calibration and asdict(self.calibration)
        return {"thresholds": self.thresholds, "calibration": calibration}
