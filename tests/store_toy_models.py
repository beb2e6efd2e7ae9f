"""Train the tiny models in tests/fixtures/toy again: python -m tests.store_toy_models"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from comet_sauqe.storage.checkpoints import read_fairseq_checkpoint
from tests import toy


def store_models(workspace):
    encoder = toy.write_encoder(workspace / "encoder")
    qe_data, parallel = toy.write_qe_data(workspace / "qe"), toy.write_parallel(workspace)
    toy.run_chain(encoder, qe_data, parallel, workspace / "run", SAUQE_HOME=str(workspace))
    shutil.rmtree(toy.STORED_MODELS, ignore_errors=True)
    shutil.copytree(workspace / "models/toy-chain", toy.STORED_MODELS / "ensemble")
    # The rest of a checkpoint is optimizer state, and settings with the paths of this machine.
    checkpoint = read_fairseq_checkpoint(workspace / "run/predictor/checkpoint_best.pt")
    subset = {key: checkpoint[key] for key in ("model", "task_state")}
    torch.save(subset, toy.STORED_MODELS / "predictor.pt")


if __name__ == "__main__":
    with TemporaryDirectory() as directory:
        store_models(Path(directory))
