"""Resolving a model's name to its directory. This module imports nothing heavy."""

import os
import re
from pathlib import Path
from typing import Any

import platformdirs
import yaml

from comet_sauqe.errors import SauqeError

FORMAT_VERSION = 1
HPARAMS_FILE = Path("hparams.yaml")
CHECKPOINT_FILE = Path("checkpoints", "model.ckpt")
TRAINED_ON_FILE = Path("trained-on.npy")

PRECISIONS = ("auto", "int8", "fp16", "bf16", "fp32")
DEFAULT_MODEL = "sau-ensemble"
_WEIGHTS = Path(__file__).parents[1] / "weights"
BUILT_IN_MODELS = {
    DEFAULT_MODEL: _WEIGHTS / DEFAULT_MODEL,
    "sau-base": _WEIGHTS / DEFAULT_MODEL / "members" / "0",
    "sau-fast": _WEIGHTS / "sau-fast",
}
_APPLICATION = "comet-sauqe"
_NAME = re.compile(r"\w[\w.-]*")


def get_saved_models_directory() -> Path:
    """Return the directory of saved models. It is not a cache, which users may clear."""
    if home := os.environ.get("SAUQE_HOME"):
        return Path(home) / "models"
    # Version 0.1 used the XDG directory on every platform, so models may already be there.
    xdg = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / _APPLICATION
    is_in_use = (xdg / "models").is_dir()
    return (xdg if is_in_use else platformdirs.user_data_path(_APPLICATION, False)) / "models"


def list_saved_models() -> dict[str, Path]:
    """Return the directory of each saved model, by name."""
    directories = (
        file.parent for file in sorted(get_saved_models_directory().glob(f"*/{HPARAMS_FILE}"))
    )
    return {directory.name: directory for directory in directories}


def find_model(model: str | Path) -> Path | None:
    """Return the directory of a saved name, a built-in name or a path, or None if there is none."""
    if isinstance(model, str) and (named := (BUILT_IN_MODELS | list_saved_models()).get(model)):
        return named
    path = Path(model)
    directory = path.absolute().parent.parent if path.name == CHECKPOINT_FILE.name else path
    hparams = directory / HPARAMS_FILE
    ours = hparams.is_file() and b"sauqe_format:" in hparams.read_bytes()
    return directory if ours else None


def require_model(model: str | Path) -> Path:
    """Return `find_model`, or download `owner/model` from the hub, or raise `SauqeError`."""
    if directory := find_model(model):
        return directory
    if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", str(model)) and not Path(model).parent.exists():
        from comet_sauqe.storage.hub import download_model

        if directory := find_model(download_model(str(model))):
            return directory
    if Path(model, CHECKPOINT_FILE).is_file():
        raise SauqeError(
            f"{Path(model, HPARAMS_FILE)} is missing, cut short, or not from comet-sauqe"
        )
    names = ", ".join(BUILT_IN_MODELS | list_saved_models())
    raise SauqeError(f"{model} is neither a comet-sauqe model directory nor a known name ({names})")


def resolve_save_directory(name: str, replace: bool) -> Path:
    """Return where to save a model as `name`. Without `replace`, the name must be unused."""
    if not _NAME.fullmatch(name):
        raise SauqeError(f"{name!r} cannot be a model's name: use letters, digits, '.', '_' or '-'")
    directory = get_saved_models_directory() / name
    if not replace and (name in BUILT_IN_MODELS or directory.exists()):
        raise SauqeError(f"a model named {name} exists; choose another name or add --replace")
    return directory


def read_hparams(directory: Path) -> dict[str, Any]:
    """Return a model's hparams, or raise `SauqeError` if they are invalid or in another format."""
    try:
        hparams: dict[str, Any] = yaml.safe_load((directory / HPARAMS_FILE).read_bytes())
    except yaml.YAMLError:
        raise SauqeError(f"{directory / HPARAMS_FILE} is not valid YAML") from None
    if hparams["sauqe_format"] != FORMAT_VERSION:
        raise SauqeError(
            f"{directory} is in format {hparams['sauqe_format']}, and this version of comet-sauqe "
            f"reads format {FORMAT_VERSION}; upgrade the package"
        )
    return hparams
