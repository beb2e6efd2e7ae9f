"""Running Lightning's `Trainer` on a recipe. This needs neither COMET nor its command line."""

import logging
import sys
import warnings
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import EarlyStopping, ModelCheckpoint
from pytorch_lightning.loggers import CSVLogger
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from comet_sauqe.comet.training_module import TrainingModule
from comet_sauqe.errors import SauqeError
from comet_sauqe.inference.devices import has_bf16, list_candidate_precisions, select_devices
from comet_sauqe.training.recipes import Recipe
from comet_sauqe.training.run import TrainingRun
from comet_sauqe.training.settings import TrainingSettings

logger = logging.getLogger(__name__)


def build_trainer(
    settings: TrainingSettings, options: Mapping[str, Any], run: TrainingRun
) -> Trainer:
    """Return a `Trainer` with the user's `options`, on one GPU if there is one.

    Raises:
        SauqeError: If `options` are invalid, or do not limit the length of the run.
    """
    interval = timedelta(minutes=settings.checkpoint_minutes)
    callbacks: list[Callback] = [
        ModelCheckpoint(
            run.directory,
            run.resume_file.stem,
            train_time_interval=interval,
            enable_version_counter=False,
        )
    ]
    if settings.patience is not None:
        callbacks.append(
            EarlyStopping(
                "val_pearson",
                mode="max",
                patience=settings.patience,
                check_on_train_epoch_end=False,
            )
        )
    if "max_epochs" not in options and options.get("max_steps", 0) < 1:
        raise SauqeError("set trainer.max_epochs or trainer.max_steps")
    device = select_devices(1, accelerator=options.get("accelerator", "auto"))[0]
    defaults: dict[str, Any] = {
        "accelerator": device.type,
        "devices": 1,  # more would change the size of a step without being asked to
        "precision": "bf16-mixed" if has_bf16(device) else "32-true",
        "enable_progress_bar": sys.stdout.isatty(),
        "enable_model_summary": False,
    }
    given = {
        k: v
        for k, v in options.items()
        if (k, v) not in (("accelerator", "auto"), ("devices", "auto"))
    }
    logging.getLogger("pytorch_lightning").setLevel(logging.WARNING)
    try:
        return Trainer(
            **defaults | given,
            callbacks=callbacks,
            logger=CSVLogger(run.directory, name="logs"),
            num_sanity_val_steps=0,
            inference_mode=False,
        )
    except (MisconfigurationException, ValueError) as error:
        raise SauqeError(f"trainer: {error}") from None


def fit_recipe(
    trainer: Trainer, recipe: Recipe, run: TrainingRun, seed: int, allow_int8: bool
) -> None:
    """Train `recipe` to the end of `run`, resuming from its saved state if it has one.

    With `allow_int8`, a CPU with int8 kernels multiplies by the frozen weights in int8.
    """
    int8 = allow_int8 and "int8" in list_candidate_precisions("auto", trainer.strategy.root_device)
    module = TrainingModule(recipe, run, seed, int8)
    if trainer.is_global_zero:
        run.mark_started()
    resume_file = run.resume_file if run.resume_file.is_file() else None
    if resume_file:
        logger.info("Resuming from %s.", resume_file)
    with warnings.catch_warnings():
        # Lightning's advice on data loaders, logging intervals and directories does not apply.
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
        trainer.fit(module, ckpt_path=resume_file)
    module.validate_last_step()  # Lightning calls no hooks for a run resumed at its last step
    if trainer.is_global_zero:
        run.mark_finished()
