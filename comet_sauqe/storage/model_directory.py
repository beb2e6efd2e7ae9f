"""Model directories, in COMET's layout: `hparams.yaml` and `checkpoints/model.ckpt`."""

import hashlib
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
import yaml
from torch import Tensor

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.atomic import remove_stale_temporaries, replace_atomically
from comet_sauqe.storage.checkpoints import load_tensor_file
from comet_sauqe.storage.names import CHECKPOINT_FILE, FORMAT_VERSION, HPARAMS_FILE, read_hparams


class CorruptFileError(SauqeError):
    """Raised with a file name as its argument. The caller adds the model directory."""

    def __str__(self) -> str:
        return f"{self.args[0]} is truncated or corrupt"


def write_model_directory(
    directory: Path, hparams: Mapping[str, Any], tensors: Mapping[str, Tensor]
) -> None:
    """Write the checkpoint and hparams. The digest also covers files already in `directory`."""
    (directory / CHECKPOINT_FILE).parent.mkdir(parents=True)
    state = {name: tensor.detach().cpu() for name, tensor in tensors.items()}
    try:
        torch.save({"state_dict": state}, directory / CHECKPOINT_FILE)
    except RuntimeError:  # torch raises this for a failed write
        raise SauqeError(
            f"{directory / CHECKPOINT_FILE} could not be written; is the disk full?"
        ) from None
    _write_hparams(directory, hparams)


def copy_model(source: Path, target: Path, changes: Mapping[str, Any] | None = None) -> None:
    """Copy the model directory `source` to `target` atomically, with `changes` to its hparams."""
    remove_stale_temporaries(target)
    with replace_atomically(target) as temporary:
        hidden = shutil.ignore_patterns(".*")
        shutil.copytree(source, temporary, copy_function=shutil.copyfile, ignore=hidden)
        if changes:
            _write_hparams(temporary, {**read_hparams(source), **changes})


def _write_hparams(directory: Path, hparams: Mapping[str, Any]) -> None:
    """Write hparams.yaml, with the format version and a digest of `hparams` and every file."""
    (directory / HPARAMS_FILE).unlink(missing_ok=True)
    hparams = {key: value for key, value in hparams.items() if key not in ("sauqe_format", "hash")}
    digest = hashlib.sha256(yaml.safe_dump(hparams).encode())
    for file in sorted(path for path in directory.rglob("*") if path.is_file()):
        with file.open("rb") as stream:
            hashlib.file_digest(stream, lambda: digest)
    contents = {**hparams, "sauqe_format": FORMAT_VERSION, "hash": digest.hexdigest()[:12]}
    (directory / HPARAMS_FILE).write_text(
        yaml.safe_dump(contents, sort_keys=False), encoding="utf-8"
    )


def read_tensors(directory: Path) -> dict[str, Tensor]:
    """Return the state_dict in `directory`, with floating-point tensors converted to fp32."""
    state = load_tensor_file(directory / CHECKPOINT_FILE)["state_dict"]
    return {name: t.float() if t.is_floating_point() else t for name, t in state.items()}


def load_weights(network: torch.nn.Module, tensors: Mapping[str, Tensor], origin: Path) -> None:
    """Assign `tensors` to `network` without copying. `origin` names their file in errors."""
    try:
        network.load_state_dict(tensors, strict=True, assign=True)
    except RuntimeError as error:
        cause = " ".join(str(error).splitlines()[1].split())
        raise SauqeError(
            f"the state_dict in {origin} does not match its config: {cause[:300]}"
        ) from None
