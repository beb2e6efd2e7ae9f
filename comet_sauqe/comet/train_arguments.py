"""The command line and YAML of `comet-train` for this package's models.

COMET nests settings under `class_path` and `init_args`, and then builds its own class whatever
`class_path` says. Here each model has a key of its own, and every override is merged.
"""

import argparse
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NoReturn

import yaml
from jsonargparse import ActionConfigFile, ArgumentParser
from pytorch_lightning import Trainer

from comet_sauqe.errors import SauqeError
from comet_sauqe.training.settings import EstimatorSettings, RegressorSettings, TrainingSettings

MODEL_KEYS: dict[str, type[TrainingSettings]] = {
    "sau": RegressorSettings,
    "qe_brain": EstimatorSettings,
}
# The run sets these itself, or depends on their defaults.
_RESERVED_TRAINER_KEYS: set[str | int] = {
    *("callbacks", "default_root_dir", "enable_checkpointing", "inference_mode", "logger"),
    *("plugins", "limit_val_batches", "num_sanity_val_steps", "barebones", "overfit_batches"),
}
# These do not affect the result, so they may change when a run is resumed.
_RESUME_IGNORED_KEYS = {
    *("checkpoint_minutes", "frozen_states"),
    *("enable_progress_bar", "enable_model_summary", "log_every_n_steps"),
}
# jsonargparse's messages for an unknown flag, and for an unknown key in a config file.
_UNKNOWN_KEY_PATTERNS = (
    r"unrecognized arguments: --([^=\s]+)",
    r"Group '(.*?)' does not accept option '(.*?)'",
    r"Option '(.*?)' is not accepted",
)


@dataclass(frozen=True)
class TrainArguments:
    """The parsed command line. `start` names the model to fine-tune, if there is one."""

    settings: TrainingSettings
    trainer: dict[str, Any]
    output: Path
    seed: int
    start: str | None
    name: str | None
    replace: bool

    def get_resume_settings(self) -> dict[str, Any]:
        """Return the settings that must be unchanged for a run to be resumed."""
        top_level = {"seed_everything": self.seed, "load_from_checkpoint": self.start}
        settings = {**asdict(self.settings), **self.trainer, **top_level}
        return {key: value for key, value in settings.items() if key not in _RESUME_IGNORED_KEYS}


class _RaisingParser(ArgumentParser):
    def error(self, message: str, cause: Exception | None = None) -> NoReturn:
        """Raise a one-line `SauqeError` in place of jsonargparse's usage text and exit."""
        for pattern in _UNKNOWN_KEY_PATTERNS:
            if unknown := re.match(pattern, message):
                name = ".".join(unknown.groups())
                raise SauqeError(f"there is no setting {name}; add --help for the list")
        if match := re.match(r'Parser key "(.*?)":.*(?:Got|Given) value: (.*)', message, re.DOTALL):
            raise SauqeError(f"the setting {match[1]} cannot be {' '.join(match[2].split())}")
        raise SauqeError(" ".join(message.split()))


def find_model_key(argv: Sequence[str]) -> str | None:
    """Return the key in `MODEL_KEYS` that `argv` or its --cfg files use, or None for COMET's."""
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--cfg", action="append", default=[], type=Path)
    known, flags = parser.parse_known_args(argv)
    keys = {flag[2:].partition(".")[0] for flag in flags if flag.startswith("--")}
    for config in known.cfg:
        try:
            settings = yaml.safe_load(config.read_bytes())
        except yaml.YAMLError as error:
            cause = " ".join(str(error).split())
            raise SauqeError(f"{config} is not valid YAML: {cause}") from None
        keys.update(settings if isinstance(settings, dict) else ())
    return next((key for key in MODEL_KEYS if key in keys), None)


def parse_arguments(key: str, argv: Sequence[str]) -> TrainArguments:
    """Parse `argv` with the settings of the model `key`, or raise `SauqeError` if invalid."""
    parser = _RaisingParser(
        prog="comet-train",
        description="Train a comet-sauqe model.",
        epilog="Example: comet-train --cfg configs/adapt.yaml --sau.train_data edits.csv",
    )
    parser.add_argument("--cfg", action=ActionConfigFile, help="A YAML file of these settings.")
    parser.add_argument("--output", type=str, help="The run's directory (default: runs/NAME).")
    parser.add_argument("--name", type=str, help="Also save the model under this name.")
    parser.add_argument("--replace", action="store_true", help="Overwrite a model of that name.")
    parser.add_argument("--seed_everything", type=int, default=777, help="The random seed.")
    parser.add_argument("--load_from_checkpoint", type=str, help="A model to fine-tune.")
    parser.add_class_arguments(MODEL_KEYS[key], key)
    parser.add_class_arguments(Trainer, "trainer", skip=_RESERVED_TRAINER_KEYS)
    # Accept plain --encoding, which the other commands use and the readers' errors recommend.
    flags = [re.sub(r"^--(?=encoding\b)", f"--{key}.", flag) for flag in argv]
    parsed = parser.parse_args([flag.replace(".init_args.", ".") for flag in flags])
    if str(parsed.trainer.devices).isdecimal():  # its type includes str, so it is not converted
        parsed.trainer.devices = int(parsed.trainer.devices)
    return TrainArguments(
        MODEL_KEYS[key](**vars(getattr(parsed, key))),
        {name: value for name, value in vars(parsed.trainer).items() if value is not None},
        Path(parsed.output or f"runs/{parsed.name or key}"),
        parsed.seed_everything,
        parsed.load_from_checkpoint,
        parsed.name,
        parsed.replace,
    )
