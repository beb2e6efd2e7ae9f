"""The input files and the model of COMET's scoring commands."""

import io
import logging
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from types import ModuleType
from typing import IO, Any

from comet import download_model, load_from_checkpoint
from jsonargparse import Namespace
from sacrebleu.utils import get_source_file

from comet_sauqe.comet.models import SauqeModel
from comet_sauqe.comet.patches.overrides import override_attribute
from comet_sauqe.errors import SauqeError
from comet_sauqe.inference.devices import select_devices
from comet_sauqe.io.atomic import check_outputs
from comet_sauqe.io.lines import read_aligned

logger = logging.getLogger(__name__)


def load_comet_model(name: str, flags: Namespace) -> SauqeModel:
    """Load the model `name` with the storage path and GPUs in `flags`, and log its signature."""
    model: SauqeModel = load_from_checkpoint(download_model(name, flags.model_storage_path))
    logger.info(model.get_engine(select_devices(flags.gpus)).format_signature(name))
    return model


def read_systems(flags: Namespace) -> dict[Path, list[str]]:
    """Return the lines of the source file, of each translation file and of any reference.

    Raises:
        SauqeError: If a file is missing, empty or of another length, or --to_json names an input.
    """
    if bool(flags.sources) == bool(flags.sacrebleu_dataset):
        raise SauqeError("give either a source (-s) or a sacreBLEU test set (-d)")
    if not flags.translations:
        raise SauqeError("give the translations with -t")
    files = [*flags.translations, *filter(None, [flags.references])]
    paths = [get_source_path(flags), *(Path(file.relative) for file in files)]
    check_outputs([Path(flags.to_json)] if flags.to_json else [], paths)
    distinct = list(dict.fromkeys(paths))  # a pipe can be read only once
    columns = read_aligned(*distinct, encoding=flags.encoding)
    if not columns[0]:
        raise SauqeError(f"{paths[0]} is empty")
    return dict(zip(distinct, columns, strict=True))


def get_source_path(flags: Namespace) -> Path:
    """Return the file of -s, or that of the sacreBLEU test set of -d, which is downloaded."""
    if flags.sources:
        return Path(flags.sources.relative)
    test_set, separator, language_pair = flags.sacrebleu_dataset.rpartition(":")
    if not separator:
        raise SauqeError("-d takes TESTSET:LANGPAIR, such as wmt20:de-en")
    return Path(get_source_file(test_set, language_pair))


def override_file_contents(
    module: ModuleType, lines_by_path: Mapping[Path, Sequence[str]]
) -> AbstractContextManager[None]:
    """Make `open` in `module` return the given lines, so that COMET does not decode the files."""
    texts = {
        path.resolve(): "".join(f"{line}\n" for line in lines)
        for path, lines in lines_by_path.items()
    }

    def open_file(file: Any, mode: str = "r", **options: Any) -> IO[Any]:
        text = texts.get(Path(file).resolve()) if mode == "r" else None
        return open(file, mode, **options) if text is None else io.StringIO(text, newline="\n")

    return override_attribute(module, "open", open_file)
