"""`comet-mbr --qe_model` for this package's models."""

from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from comet import load_from_checkpoint
from jsonargparse import Namespace

from comet_sauqe.comet.inputs import load_comet_model, override_file_contents
from comet_sauqe.comet.patches.overrides import override_attribute
from comet_sauqe.errors import SauqeError
from comet_sauqe.inference.devices import CPU, select_devices
from comet_sauqe.io.atomic import check_outputs, write_lines
from comet_sauqe.io.lines import read_lines
from comet_sauqe.storage.names import find_model


def run_rerank(flags: Namespace, module: ModuleType, stock_command: Callable[[], None]) -> None:
    """Keep the best candidates by --qe_model, then run COMET's MBR if more than one remains."""
    if find_model(flags.model):
        raise SauqeError(
            f"MBR needs a model that reads references; give {flags.model} as --qe_model"
        )
    source, translation = Path(flags.sources.relative), Path(flags.translations.relative)
    check_outputs([Path(flags.output)], [source, translation])
    sources, candidates = (read_lines(path, flags.encoding) for path in (source, translation))
    sample_count = flags.num_samples
    if not 0 < flags.rerank_top_k < sample_count:
        raise SauqeError("--qe_model needs a --rerank_top_k from 1 to below --num_samples")
    if len(candidates) != len(sources) * sample_count:
        raise SauqeError(
            f"{source} has {len(sources)} lines, so {translation} should have "
            f"{len(sources) * sample_count}, but it has {len(candidates)}"
        )
    if not sources:
        raise SauqeError(f"{source} is empty")

    if flags.rerank_top_k == 1:  # MBR over one candidate would load a second model for nothing
        model = load_comet_model(flags.qe_model, flags)
        best_candidates = module.rerank_top_k(
            sources, candidates, model, flags.batch_size, flags.gpus, sample_count, 1
        )
        write_lines(Path(flags.output), best_candidates)
        return

    def load_checkpoint(checkpoint: str) -> Any:
        model = load_from_checkpoint(checkpoint)
        if select_devices(flags.gpus) == [CPU]:  # COMET calls these regardless of --gpus
            model.cuda = model.half = lambda: model
        return model

    with (
        override_file_contents(module, {source: sources, translation: candidates}),
        override_attribute(module, "load_from_checkpoint", load_checkpoint),
    ):
        stock_command()
