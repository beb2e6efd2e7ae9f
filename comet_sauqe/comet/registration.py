"""What the import hook applies to a library's module: patches, and registration with COMET.

This module imports neither COMET nor torch: `comet.models` may be loading because one of this
package's modules imported it.
"""

import functools
import gc
import importlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from comet_sauqe.comet.patches.comet_modules import COMET_PATCHES
from comet_sauqe.comet.patches.fairseq_modules import FAIRSEQ_PATCHES
from comet_sauqe.comet.patches.mbrs_modules import MBRS_PATCHES
from comet_sauqe.comet.patches.overrides import Patch

_CLASS_NAMES = {
    "sau_regressor": "SAURegressor",
    "qe_brain_estimator": "QEBrainEstimator",
    "sau_ensemble": "SAUEnsemble",
    "quest_estimator": "QuEstEstimator",
}
# The `saving_directory` that `download_model` was last given for each checkpoint. COMET passes it
# to no other function, but an encoder is downloaded only when its model is loaded.
SAVING_DIRECTORIES: dict[Path, str | Path | None] = {}


class LazyModelClass:
    """An entry of COMET's model table that imports its class on first use."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(self._import_class(), attribute)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._import_class()(*args, **kwargs)

    def _import_class(self) -> Any:
        return getattr(importlib.import_module("comet_sauqe.comet.models"), self._name)


def find_patched_spec(name: str, path: Sequence[str] | None, register: bool) -> ModuleSpec | None:
    """Return a spec that executes the module `name` with its patches, or None if it has none.

    Args:
        name: The full name of a submodule of COMET, fairseq or mbrs.
        path: The `__path__` of its parent package.
        register: Whether to also add this package's models to COMET and wrap its commands.
    """
    tables = [COMET_PATCHES, FAIRSEQ_PATCHES, MBRS_PATCHES, *([_REGISTRATIONS] if register else [])]
    patches = [patch for table in tables for patch in table.get(name, ())]
    spec = PathFinder.find_spec(name, path) if patches else None
    if spec and spec.loader:
        execute = functools.partial(_execute_module, spec.loader.exec_module, patches)
        spec.loader.exec_module = execute  # type: ignore[method-assign]
    return spec


def _execute_module(
    execute: Callable[[ModuleType], None], patches: Sequence[Patch], module: ModuleType
) -> None:
    with ExitStack() as stack:
        for patch in patches:
            stack.enter_context(patch(module))
        execute(module)


@contextmanager
def _disable_garbage_collection(module: Any) -> Iterator[None]:
    """Collections would take a quarter of COMET's import time, and free nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def _register_models(module: Any) -> Iterator[None]:
    yield
    from comet_sauqe.storage.names import CHECKPOINT_FILE, find_model

    module.str2model.update({key: LazyModelClass(name) for key, name in _CLASS_NAMES.items()})
    original = module.download_model

    @functools.wraps(original)
    def download_model(
        model: str | Path, saving_directory: str | Path | None = None, *args: Any, **kwargs: Any
    ) -> str:
        if directory := find_model(model):
            checkpoint = directory.absolute() / CHECKPOINT_FILE
        else:
            checkpoint = Path(original(model, saving_directory, *args, **kwargs))
        SAVING_DIRECTORIES[checkpoint] = saving_directory
        return str(checkpoint)

    module.download_model = download_model


@contextmanager
def _wrap_command(module: Any) -> Iterator[None]:
    yield
    name = module.__name__.rpartition(".")[2]
    original: Callable[[], None] = getattr(module, f"{name}_command")

    @functools.wraps(original)
    def dispatch_command() -> None:
        from comet_sauqe.comet.commands import run_command

        run_command(name, module, original)

    setattr(module, f"{name}_command", dispatch_command)


_REGISTRATIONS: dict[str, list[Patch]] = {
    "comet.models": [_disable_garbage_collection, _register_models],
    **{
        f"comet.cli.{name}": [_disable_garbage_collection, _wrap_command]
        for name in ("score", "compare", "mbr", "train")
    },
}
