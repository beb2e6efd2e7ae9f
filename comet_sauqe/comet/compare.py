"""`comet-compare` for this package's models: COMET's statistics, with this package's readers."""

import logging
from collections.abc import Callable
from types import ModuleType

from jsonargparse import Namespace

from comet_sauqe.comet.inputs import load_comet_model, override_file_contents, read_systems
from comet_sauqe.comet.patches.overrides import override_attribute
from comet_sauqe.errors import SauqeError


def run_compare(flags: Namespace, module: ModuleType, stock_command: Callable[[], None]) -> None:
    """Validate the files in `flags`, then run `stock_command` of `module` on their lines."""
    lines_by_path = read_systems(flags)
    if len(flags.translations) < 2:
        raise SauqeError("give at least two translation files with -t")
    model = load_comet_model(flags.model, flags)
    logging.getLogger("lightning_fabric").setLevel(logging.WARNING)  # it logs the seed
    with (
        override_file_contents(module, lines_by_path),
        override_attribute(module, "load_from_checkpoint", lambda _: model),  # called twice
    ):
        stock_command()
