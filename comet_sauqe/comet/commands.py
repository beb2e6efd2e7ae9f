"""Dispatches a COMET command: to COMET's own code, unless the model is one of this package's."""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from jsonargparse import ArgumentParser, Namespace

from comet_sauqe.comet.patches.overrides import override_attribute
from comet_sauqe.console import exit_on_user_error, log_to_stderr
from comet_sauqe.errors import SauqeError
from comet_sauqe.process import raise_gc_threshold
from comet_sauqe.storage.names import CHECKPOINT_FILE, find_model, require_model

_MODEL_FLAGS = ("model", "qe_model")


class _PluginModelSelected(Exception):
    """Interrupts COMET's command when its model turns out to be one of this package's."""


def run_command(name: str, module: Any, stock_command: Callable[[], None]) -> None:
    """Run `comet-NAME`.

    Args:
        name: score, compare, mbr or train.
        module: COMET's module of that command.
        stock_command: The command's entry point as COMET defines it.
    """
    if name == "train":
        _run_train(stock_command)
        return
    download = partial(_resolve_checkpoint, f"comet-{name}", module.download_model)
    with override_attribute(module, "download_model", download):
        if (flags := _run_stock_command(module, stock_command)) is not None:
            _run_plugin_command(name, flags, module, stock_command)


def _run_stock_command(module: Any, stock_command: Callable[[], None]) -> Namespace | None:
    """Run COMET's command to its end, or stop it and return its flags if the model is ours."""
    encoding, arguments = _extract_encoding(sys.argv[1:])
    flags = Namespace(encoding=encoding)
    download_model = module.download_model

    class InterceptingParser(ArgumentParser):
        def parse_args(self, *args: Any, **kwargs: Any) -> Any:
            parsed = super().parse_args(arguments)
            flags.update(parsed)
            if any(find_model(parsed[key]) for key in _MODEL_FLAGS if key in parsed):
                raise _PluginModelSelected
            return super().parse_args(*args, **kwargs) if encoding else parsed

    def intercept_download(*args: Any, **kwargs: Any) -> Any:
        """A repository on the hub can be identified only after it has been downloaded."""
        if find_model(checkpoint := download_model(*args, **kwargs)):
            raise _PluginModelSelected
        return checkpoint

    try:
        with (
            override_attribute(module, "ArgumentParser", InterceptingParser),
            override_attribute(module, "download_model", intercept_download),
        ):
            stock_command()
    except _PluginModelSelected:
        return flags
    return None


def _run_plugin_command(
    name: str, flags: Namespace, module: Any, stock_command: Callable[[], None]
) -> None:
    raise_gc_threshold()
    import torch

    from comet_sauqe.comet.compare import run_compare
    from comet_sauqe.comet.rerank import run_rerank
    from comet_sauqe.comet.score import run_score

    torch.set_float32_matmul_precision("highest")  # COMET's commands lower it on a GPU
    log_to_stderr(quiet=getattr(flags, "quiet", False))
    argv = [sys.argv[0], *_extract_encoding(sys.argv[1:])[1]]
    with exit_on_user_error(f"comet-{name}"), override_attribute(sys, "argv", argv):
        if name == "score":
            run_score(flags)
        else:
            (run_compare if name == "compare" else run_rerank)(flags, module, stock_command)


def _resolve_checkpoint(
    program: str, download_model: Callable[..., str], model: str, saving_directory: str | None
) -> str:
    """Call COMET's `download_model`, which hides the cause of a failure, only if it can succeed."""
    from comet.models.download_utils import available_legacy_metrics

    from comet_sauqe.storage import hub

    with exit_on_user_error(program):
        if model.count("/") == 1 and not Path(model).exists():
            with hub.use_cache_directory(saving_directory):
                directory = hub.download_model(model)
            if not (directory / CHECKPOINT_FILE).is_file():
                raise SauqeError(f"{model} is not a COMET model: it has no {CHECKPOINT_FILE}")
        elif model not in available_legacy_metrics:
            require_model(model)
    return download_model(model, saving_directory)


def _extract_encoding(arguments: list[str]) -> tuple[str | None, list[str]]:
    """Return the value of --encoding, which COMET's parser rejects, and the other arguments."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--encoding")
    known, others = parser.parse_known_args(arguments)
    return known.encoding, others


def _run_train(stock_command: Callable[[], None]) -> None:
    from comet_sauqe.comet.train_arguments import find_model_key, parse_arguments

    with exit_on_user_error("comet-train"):
        if key := find_model_key(sys.argv[1:]):
            from comet_sauqe.comet.train import run_training

            raise_gc_threshold()
            log_to_stderr()
            run_training(parse_arguments(key, sys.argv[1:]))
            return
    stock_command()
