"""Pretrained encoders and shared models, from the Hugging Face hub or a local directory."""

import errno
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import constants, hf_hub_download, snapshot_download, try_to_load_from_cache
from huggingface_hub.errors import (
    EntryNotFoundError,
    GatedRepoError,
    HFValidationError,
    HTTPError,
    LocalEntryNotFoundError,
    RepositoryNotFoundError,
    RevisionNotFoundError,
)
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from comet_sauqe.errors import SauqeError
from comet_sauqe.nn.encoder import EncoderConfig, concatenate_qkv, convert_transformers_weights
from comet_sauqe.storage.cache import load_or_compute_tensors
from comet_sauqe.storage.checkpoints import load_tensor_file

_CACHE_VARIABLE = "HF_HUB_CACHE"
_COMMIT_HASH = re.compile("[0-9a-f]{40}")
_WRITE_ERRNOS = errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOSPC, errno.EDQUOT, errno.ENOTDIR
# In transformers' order of preference. An index maps each tensor to the shard that holds it.
_WEIGHT_FILES = (
    *("model.safetensors", "model.safetensors.index.json"),
    *("pytorch_model.bin", "pytorch_model.bin.index.json"),
)


@dataclass(frozen=True)
class Pretrained:
    """An encoder's config, weights and tokenizer."""

    config: EncoderConfig
    encoder: dict[str, Tensor]
    pooler: dict[str, Tensor]  # empty if the checkpoint has no pooler
    lm_head: dict[str, Tensor]  # empty if the checkpoint has no language-model head
    tokenizer_json: str
    revision: str | None  # the hub commit that was loaded; None for a local directory


@dataclass(frozen=True)
class _Repository:
    """A local directory, or one revision of a repository on the hub."""

    name: str
    revision: str | None
    offline: bool

    def fetch_file(self, *candidates: str) -> Path:
        """Return the local path of the first of the `candidates` file names that exists."""
        if Path(self.name).is_dir():
            paths = [path for file in candidates if (path := Path(self.name, file)).is_file()]
        else:
            with _translate_hub_errors(self.name, self.offline):
                paths = self._download_first(candidates)
        if not paths:
            raise SauqeError(
                f"{self.name} has no {' or '.join(candidates)}; "
                "transformers' save_pretrained() writes the files of a model and a tokenizer"
            )
        return paths[0]

    def _download_first(self, candidates: tuple[str, ...]) -> list[Path]:
        options: dict[str, Any] = {"revision": self.revision, "cache_dir": _get_cache_directory()}
        # Without a connection, a missing file cannot be told from one that is not yet downloaded.
        lookups = {file: try_to_load_from_cache(self.name, file, **options) for file in candidates}
        cached = {file: Path(path) for file, path in lookups.items() if isinstance(path, str)}
        if cached and _COMMIT_HASH.fullmatch(self.revision or ""):
            return list(cached.values())  # a commit is immutable, so the hub is not contacted
        for file in cached or candidates:
            try:
                path = hf_hub_download(self.name, file, local_files_only=self.offline, **options)
            except EntryNotFoundError as error:
                if isinstance(error, LocalEntryNotFoundError):
                    raise
            else:
                return [Path(path)]
        return []


def load_pretrained(name: str, revision: str | None = None, offline: bool = False) -> Pretrained:
    """Load XLM-R, or another encoder of its architecture.

    Args:
        name: A local directory, or a repository on the hub. The weights may be safetensors or
            `.bin` files, whole or sharded.
        revision: A commit hash, branch or tag of the repository. The default is its main branch.
        offline: Require the files to be in the hub's cache already.

    Raises:
        SauqeError: If the encoder is unavailable, corrupt or of another architecture.
    """
    repository = _Repository(name, revision, offline)
    config_file = repository.fetch_file("config.json")
    # The cache's layout is snapshots/COMMIT/FILE. All other files must come from the same commit.
    commit = None if Path(name).is_dir() else config_file.parent.name
    repository = replace(repository, revision=commit)
    settings = _read_json(config_file)
    if settings.get("model_type") != "xlm-roberta" or settings.get("hidden_act") != "gelu":
        raise SauqeError(f"{name} is not an XLM-RoBERTa encoder with GELU activations")
    tokenizer_json = repository.fetch_file("tokenizer.json").read_text(encoding="utf-8")
    tensors = _read_weights(repository)
    try:
        encoder = convert_transformers_weights(tensors, settings["num_hidden_layers"])
        compute_qkv = partial(concatenate_qkv, tensors, settings["num_hidden_layers"])
        # Cached tensors are memory-mapped, so they take no memory until they are read.
        is_pinned = revision and commit
        key = f"qkv|{name}|{commit}"
        encoder |= load_or_compute_tensors(key, compute_qkv) if is_pinned else compute_qkv()
        config = EncoderConfig(
            vocabulary_size=settings["vocab_size"],
            width=settings["hidden_size"],
            layers=settings["num_hidden_layers"],
            heads=settings["num_attention_heads"],
            feed_forward=settings["intermediate_size"],
            positions=len(encoder["positions"]),
            norm_epsilon=settings["layer_norm_eps"],
        )
    except KeyError as error:
        raise SauqeError(f"the encoder {name} is incomplete: {error} is missing") from None
    pooler, lm_head = (
        {key.removeprefix(prefix): t for key, t in tensors.items() if key.startswith(prefix)}
        for prefix in ("pooler.dense.", "lm_head.")
    )
    return Pretrained(config, encoder, pooler, lm_head, tokenizer_json, commit)


def download_model(name: str) -> Path:
    """Download the repository `name`, and return its directory in the hub's cache.

    Raises:
        SauqeError: If the repository is missing, gated or unreachable.
    """
    with _translate_hub_errors(name, offline=False):
        return Path(snapshot_download(name, cache_dir=_get_cache_directory()))


@contextmanager
def use_cache_directory(directory: str | Path | None) -> Iterator[None]:
    """Download to `directory` within the block, in child processes too. None changes nothing."""
    previous = os.environ.get(_CACHE_VARIABLE)
    if directory is not None:
        os.environ[_CACHE_VARIABLE] = str(directory)
    try:
        yield
    finally:
        if previous is None:
            os.environ.pop(_CACHE_VARIABLE, None)
        else:
            os.environ[_CACHE_VARIABLE] = previous


def _get_cache_directory() -> Path:
    """huggingface_hub reads the variable only on import, so it is read again here."""
    directory = os.environ.get(_CACHE_VARIABLE) or constants.HF_HUB_CACHE
    return Path(os.path.expandvars(directory)).expanduser()


def _read_weights(repository: _Repository) -> dict[str, Tensor]:
    files = [repository.fetch_file(*_WEIGHT_FILES)]
    if files[0].suffix == ".json":
        shard_names = set(_read_json(files[0]).get("weight_map", {}).values())
        files = [repository.fetch_file(shard_name) for shard_name in sorted(shard_names)]
    return {
        key.removeprefix("roberta."): tensor.float()
        for file in files
        for key, tensor in _read_shard(file).items()
    }


def _read_shard(file: Path) -> dict[str, Tensor]:
    try:
        return load_file(file) if file.suffix == ".safetensors" else load_tensor_file(file)
    except SafetensorError:
        raise SauqeError(
            f"{file.resolve()} is truncated or corrupt; delete it and download it again"
        ) from None


def _read_json(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError) as error:
        raise SauqeError(f"{file} is not a JSON object: {error}") from None


@contextmanager
def _translate_hub_errors(name: str, offline: bool) -> Iterator[None]:
    try:
        yield
    except (OSError, HTTPError, HFValidationError) as error:
        raise SauqeError(_describe_hub_error(name, error, offline)) from None


def _describe_hub_error(name: str, error: Exception, offline: bool) -> str:
    if isinstance(error, OSError) and error.errno in _WRITE_ERRNOS:
        return (
            f"{name} cannot be saved in the hub's cache "
            f"({error.filename or _get_cache_directory()}: {error.strerror}); "
            "set HF_HOME to a writable directory"
        )
    if isinstance(error, GatedRepoError):
        return (
            f"{name} is a gated repository; accept its terms at {constants.ENDPOINT}/{name}, "
            "then run `hf auth login` or set HF_TOKEN"
        )
    if isinstance(error, RepositoryNotFoundError | HFValidationError):
        return (
            f"{name} is neither a local directory nor a repository on the hub; check the name, "
            "or run `hf auth login` if the repository is private"
        )
    if isinstance(error, RevisionNotFoundError):
        return f"the repository {name} does not have the requested revision"
    if isinstance(error, LocalEntryNotFoundError):
        is_offline = offline or constants.HF_HUB_OFFLINE
        cause = "the run is offline" if is_offline else "the hub cannot be reached"
        if (response := getattr(error.__cause__, "response", None)) is not None:
            return f"{name} could not be downloaded: the hub returned HTTP {response.status_code}"
        return (
            f"{name} is not in the cache {_get_cache_directory()}, and {cause}. Run once with a "
            "connection, or copy that directory from a machine that has one."
        )
    return f"{name} could not be downloaded from the hub: {str(error).splitlines()[0]}"
