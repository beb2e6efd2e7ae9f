"""A disk cache of tensors that are slow to derive from a model. Deleting it loses nothing."""

import hashlib
import logging
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs
import torch
import xxhash
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from comet_sauqe.io.atomic import replace_atomically

logger = logging.getLogger(__name__)

MAX_ENTRIES = {"": 16, "teacher": 4096}  # by subdirectory; a teacher's entries are small


def get_cache_directory() -> Path:
    """Return $SAUQE_HOME/cache, or else the platform's cache directory for this package."""
    if home := os.environ.get("SAUQE_HOME"):
        return Path(home) / "cache"
    return platformdirs.user_cache_path("comet-sauqe", appauthor=False)


@cache
def _compute_software_digest() -> str:
    """Hash all of the package's code, since its version does not change with every commit."""
    package = Path(__file__).parents[1]
    files = sorted(file for pattern in ("*.py", "*.tsv") for file in package.rglob(pattern))
    return torch.__version__ + xxhash.xxh3_128_hexdigest(b"".join(map(Path.read_bytes, files)))


def _compute_checksum(tensors: Mapping[str, Tensor]) -> str:
    checksum = xxhash.xxh3_128()
    for name, tensor in sorted(tensors.items()):
        checksum.update(f"{name} {tensor.dtype} {tuple(tensor.shape)}".encode())
        checksum.update(tensor.detach().cpu().reshape(-1).view(torch.uint8).numpy().data)
    return checksum.hexdigest()


def load_or_compute_tensors(
    key: str, compute: Callable[[], dict[str, Tensor]], subdirectory: str = ""
) -> dict[str, Tensor]:
    """Return the tensors stored for `key`, or call `compute` if they are absent or corrupt.

    `key` must identify everything that the tensors depend on, apart from the software.
    """
    digest = hashlib.sha256(f"{key}|{_compute_software_digest()}".encode()).hexdigest()
    path = get_cache_directory() / subdirectory / f"{digest[:24]}.safetensors"
    with suppress(OSError, SafetensorError), safe_open(path, "pt") as file:
        tensors = {name: file.get_tensor(name) for name in file.offset_keys()}
        if file.metadata() == {"checksum": _compute_checksum(tensors)}:
            with suppress(OSError):  # a read-only cache is still usable
                path.touch()
            return tensors
    tensors = compute()
    try:
        with replace_atomically(path) as temporary:
            save_file(tensors, temporary, {"checksum": _compute_checksum(tensors)})
        by_last_use = sorted(path.parent.glob("*.safetensors"), key=os.path.getmtime)
        for stale in by_last_use[: -MAX_ENTRIES[subdirectory]]:
            stale.unlink(missing_ok=True)
    except (OSError, SafetensorError) as error:
        logger.warning("Each run will start slowly, as %s is not writable: %s", path.parent, error)
    return tensors
