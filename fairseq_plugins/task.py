"""The task: data from `sauqe prepare`, and checkpoints that can be used without it."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from fairseq import utils
from fairseq.dataclass import ChoiceEnum
from fairseq.tasks import register_task
from fairseq.tasks.translation import TranslationConfig, TranslationTask

from comet_sauqe.data.prepared import EMBEDDINGS_FILE, SEEN_KEYS_FILE, VOCABULARY_FILE
from comet_sauqe.errors import SauqeError

TASK = "qe_brain"


@dataclass
class QEBrainTaskConfig(TranslationConfig):
    precision: ChoiceEnum(["auto", "bf16", "fp32"]) = field(  # type: ignore[valid-type]
        default="auto", metadata={"help": "auto is bf16 autocast where the hardware has it"}
    )


@register_task(TASK, dataclass=QEBrainTaskConfig)
class QEBrainTask(TranslationTask):
    """Reconstruct each target token from the source and the other target tokens."""

    @classmethod
    def setup_task(cls, cfg: QEBrainTaskConfig, **kwargs: Any) -> Self:
        for directory in utils.split_paths(cfg.data):
            if not Path(directory, SEEN_KEYS_FILE).is_file():
                raise SauqeError(f"{directory} is not an output directory of `sauqe prepare`")
        return super().setup_task(cfg, **kwargs)

    def __init__(self, cfg: QEBrainTaskConfig, *dictionaries: Any) -> None:
        super().__init__(cfg, *dictionaries)
        directories = [Path(directory) for directory in utils.split_paths(cfg.data)]
        self.seen_keys = np.unique(
            np.concatenate([np.load(directory / SEEN_KEYS_FILE) for directory in directories])
        )
        self.sentencepiece = (directories[0] / VOCABULARY_FILE).read_bytes()
        self.embeddings_path = directories[0] / EMBEDDINGS_FILE
        for directory in directories[1:]:
            self._check_vocabulary((directory / VOCABULARY_FILE).read_bytes(), str(directory))

    def _check_vocabulary(self, sentencepiece: bytes, origin: str) -> None:
        if sentencepiece != self.sentencepiece:
            raise SauqeError(f"{origin} has a different vocabulary from {self.cfg.data}")

    def build_model(self, *args: Any, **kwargs: Any) -> Any:
        model = super().build_model(*args, **kwargs)
        self.predictor_config = model.predictor.config
        if self.embeddings_path.is_file():
            table = torch.from_numpy(np.load(self.embeddings_path)).float()
            if (width := self.predictor_config.width) > table.shape[1]:
                raise SauqeError(
                    f"--width {width} exceeds the {table.shape[1]} of {self.embeddings_path}"
                )
            model.predictor.initialize_embeddings(table[:, :width])
        return model

    def state_dict(self) -> dict[str, Any]:
        """Return everything but the weights that is needed to load the predictor."""
        return {
            "predictor": asdict(self.predictor_config),
            "sentencepiece": torch.frombuffer(bytearray(self.sentencepiece), dtype=torch.uint8),
            "seen": torch.from_numpy(self.seen_keys),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._check_vocabulary(state["sentencepiece"].numpy().tobytes(), "the checkpoint")
        self.seen_keys = np.union1d(self.seen_keys, state["seen"].numpy())
