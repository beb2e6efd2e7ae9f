"""The frozen predictor's features for the training rows, computed once for all the epochs."""

import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from comet_sauqe.inference.devices import list_candidate_precisions
from comet_sauqe.inference.windows import compute_predictor_features
from comet_sauqe.models.batching import TokenPair
from comet_sauqe.models.neural import NetworkOutput
from comet_sauqe.models.qe_brain import QEBrain
from comet_sauqe.nn.features import MISMATCH_FEATURES, Features
from comet_sauqe.nn.packing import Packing, copy_to_device
from comet_sauqe.progress import track_block_starts

_CHUNK_SIZE = 512


class FrozenFeatures:
    """QE Brain's `forward` for some known pairs.

    The features can outgrow memory, so they go to a file that has no name and that no kill can
    leave behind. They are computed at the first call, when the model is on its device.
    """

    def __init__(self, model: QEBrain, pairs: Sequence[TokenPair], directory: Path) -> None:
        self.model, self.pairs, self.directory = model, pairs, directory
        ends = np.cumsum([len(pair.target) + 2 for pair in pairs]).tolist()  # with <s> and </s>
        self.slices = dict(zip(map(id, pairs), map(slice, [0, *ends], ends), strict=True))

    @cached_property
    def table(self) -> np.ndarray:
        predictor = self.model.predictor
        shortlist = (
            predictor.build_shortlist()
            if "int8" in list_candidate_precisions("auto", self.model.device)
            else None
        )
        with tempfile.TemporaryFile(dir=self.directory) as file:
            for start in track_block_starts(len(self.pairs), _CHUNK_SIZE):
                for row in compute_predictor_features(
                    predictor, self.pairs[start : start + _CHUNK_SIZE], shortlist
                ):
                    block = torch.cat(row, dim=-1).numpy()
                    file.write(block.data)
            file.flush()
            return np.memmap(file, np.float32, "r").reshape(-1, block.shape[1])

    def __call__(self, batch: Sequence[TokenPair]) -> NetworkOutput:
        rows = [self.table[self.slices[id(pair)]] for pair in batch]
        device, mismatch = self.model.device, len(MISMATCH_FEATURES)
        x = copy_to_device(torch.from_numpy(np.concatenate(rows)), device)
        packing = Packing(torch.tensor(list(map(len, rows))), device)
        return self.model.run_estimator(
            Features(x[:, :-mismatch], x[:, -mismatch:]), packing, batch
        )
