"""The model classes, and loading a model of any class by name or path."""

from functools import partial
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from comet_sauqe.errors import SauqeError
from comet_sauqe.models.base import LoadContext, Model
from comet_sauqe.models.calibration import Calibration
from comet_sauqe.models.ensemble import Ensemble, get_member_directory
from comet_sauqe.models.qe_brain import QEBrain
from comet_sauqe.models.quest import QuestModel
from comet_sauqe.models.regressor import Regressor
from comet_sauqe.storage.model_directory import CorruptFileError
from comet_sauqe.storage.names import HPARAMS_FILE, TRAINED_ON_FILE, read_hparams, require_model

MODEL_CLASSES: dict[str, type[Model]] = {
    model_class.class_identifier: model_class
    for model_class in (Regressor, QEBrain, Ensemble, QuestModel)
}


def load_model(name: str | Path, offline: bool = False) -> Model:
    """Load a model on the CPU.

    Args:
        name: A saved or built-in name, a model directory, or a repository on the hub.
        offline: Require any pretrained encoder to be in the hub's cache already.

    Raises:
        SauqeError: If the model is not found, or its directory is incomplete or corrupt.
    """
    directory = require_model(name)
    hparams = read_hparams(directory)
    try:
        if (identifier := hparams["class_identifier"]) not in MODEL_CLASSES:
            raise SauqeError(f"{directory / HPARAMS_FILE}: unknown class_identifier {identifier!r}")
        context = LoadContext(directory, hparams, offline, partial(load_model, offline=offline))
        model = MODEL_CLASSES[identifier].load(context)
        model.thresholds = hparams["thresholds"]
        model.calibration = hparams["calibration"] and Calibration(**hparams["calibration"])
        model.digest, model.provenance = hparams["hash"], hparams["provenance"]
    except KeyError as error:
        raise SauqeError(f"{directory} is incomplete: {error} is missing") from None
    except TypeError as error:  # from a dataclass, for a key that it lacks or requires
        cause = str(error).rpartition("() ")[2]
        raise SauqeError(f"{directory / HPARAMS_FILE} has an invalid entry: {cause}") from None
    except CorruptFileError as error:
        raise SauqeError(f"{directory}: {error}") from None
    if (directory / TRAINED_ON_FILE).exists():
        try:
            model.trained_on = np.load(directory / TRAINED_ON_FILE)
        except (ValueError, EOFError):
            raise SauqeError(f"{directory}: {CorruptFileError(TRAINED_ON_FILE)}") from None
    model.directory, model.is_persisted = directory.absolute(), True
    return model.eval()


def load_component[M: Model](name: str | Path, model_class: type[M]) -> M:
    """Load the model `name`, or its one member of `model_class`, for further training.

    Raises:
        SauqeError: If `name` does not contain exactly one model of `model_class`.
    """
    directory = _select_member(require_model(name), model_class.class_identifier)
    component = find_component(load_model(directory), model_class, name)
    component.is_persisted, component.calibration = False, None
    return component


def _select_member(directory: Path, identifier: str) -> Path:
    """Return the only member of an ensemble that can hold `identifier`, or else `directory`."""
    members = takewhile(Path.is_dir, (get_member_directory(directory, i) for i in count()))
    excluded = {Regressor.class_identifier, QEBrain.class_identifier} - {identifier}
    candidates = [m for m in members if read_hparams(m).get("class_identifier") not in excluded]
    return candidates[0] if len(candidates) == 1 else directory


def find_component[M: Model](model: Model, model_class: type[M], name: str | Path) -> M:
    """Return `model`, which the user called `name`, or its one member of `model_class`."""
    matches = [module for module in model.modules() if isinstance(module, model_class)]
    if len(matches) != 1:
        raise SauqeError(
            f"{name} holds {len(matches)} models of the class {model_class.class_identifier}; "
            "one is needed"
        )
    return matches[0]
