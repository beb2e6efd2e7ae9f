"""Default flags, so that `fairseq-train DATA --user-dir fairseq_plugins` trains the predictor."""

import argparse
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from fairseq import options

from comet_sauqe.comet.patches.overrides import override_attribute

from .task import TASK

_CONFIGS = Path(__file__).parents[1] / "configs"  # in a clone and in an installed package
_DEFAULT_ARCHITECTURE = "qe_brain_compact"
_FLAG_FILES = {_DEFAULT_ARCHITECTURE: "predictor-compact.args", "qe_brain": "predictor.args"}
_STOP_CRITERIA = "max_epoch", "max_update"
_MISSING_DATA_MESSAGE = (
    "fairseq-train: error: give the data directory: fairseq-train DATA --user-dir fairseq_plugins. "
    "To create it from parallel text, run: sauqe prepare CORPUS --pair zh-en -o DATA"
)

_stock_parse_args_and_arch = options.parse_args_and_arch


def install_defaults() -> None:
    """Wrap fairseq's argument parsing, which runs after it has imported the user-dir."""
    options.parse_args_and_arch = _parse_args_and_arch


def _parse_args_and_arch(
    parser: argparse.ArgumentParser,
    input_args: Sequence[str] | None = None,
    parse_known: bool = False,
    suppress_defaults: bool = False,
    modify_parser: Callable[[argparse.ArgumentParser], None] | None = None,
) -> Any:
    given, _ = parser.parse_known_args(input_args)
    if not hasattr(given, "arch") or parse_known or suppress_defaults:  # not fairseq-train
        return _stock_parse_args_and_arch(
            parser, input_args, parse_known, suppress_defaults, modify_parser
        )
    defaults = _select_defaults(input_args)

    def apply_defaults(parser: argparse.ArgumentParser) -> None:
        parser.set_defaults(**defaults)
        if modify_parser:
            modify_parser(parser)

    def report_error(message: str) -> NoReturn:
        if message.endswith("required: data"):
            sys.exit(_MISSING_DATA_MESSAGE)
        argparse.ArgumentParser.error(parser, message)

    with override_attribute(parser, "error", report_error):
        return _stock_parse_args_and_arch(parser, input_args, modify_parser=apply_defaults)


def _select_defaults(input_args: Sequence[str] | None) -> dict[str, Any]:
    """Return the flags of the architecture's file, unless both --task and --arch are given."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--arch", "-a")
    for flag in "--task", "--max-epoch", "--max-update":
        parser.add_argument(flag)
    given, _ = parser.parse_known_args(input_args)
    file_name = _FLAG_FILES.get(given.arch or _DEFAULT_ARCHITECTURE)
    if not file_name or given.task not in (None, TASK) or (given.task and given.arch):
        return {}
    flags = re.findall(r"--(\S+)(?: (?!--)(\S+))?", (_CONFIGS / file_name).read_text("utf-8"))
    defaults = {name.replace("-", "_"): value or True for name, value in flags}
    if any(getattr(given, name) for name in _STOP_CRITERIA):
        return {name: value for name, value in defaults.items() if name not in _STOP_CRITERIA}
    return defaults
