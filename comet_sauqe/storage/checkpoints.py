"""Reading torch files, this package's and fairseq's, without running pickled code."""

import argparse
import pickle
from pathlib import Path
from typing import Any

import torch

from comet_sauqe.errors import SauqeError


def load_tensor_file(path: Path) -> Any:
    """Memory-map a torch file on the CPU.

    Raises:
        SauqeError: If the file is truncated, or contains objects other than tensors and containers.
    """
    try:
        return torch.load(path, "cpu", weights_only=True, mmap=True)
    except pickle.UnpicklingError:
        raise SauqeError(f"{path} was not loaded, because it holds more than tensors") from None
    except (RuntimeError, OSError) as error:
        if getattr(error, "filename", None):  # it could not be opened, and `error` has the cause
            raise
        raise SauqeError(
            f"{path} is truncated, or is not a checkpoint of torch 1.6 or later"
        ) from None


def allow_fairseq_checkpoints() -> None:
    """Let torch load `argparse.Namespace`, the only class in a fairseq checkpoint."""
    torch.serialization.add_safe_globals([argparse.Namespace])


def read_fairseq_checkpoint(path: Path) -> dict[str, Any]:
    """Load a predictor's checkpoint, or raise `SauqeError` if `path` is anything else."""
    allow_fairseq_checkpoints()
    checkpoint: dict[str, Any] = load_tensor_file(path)
    if "predictor" not in (checkpoint.get("task_state") or {}):
        raise SauqeError(f"{path} is not a checkpoint of fairseq-train --task qe_brain")
    return checkpoint
