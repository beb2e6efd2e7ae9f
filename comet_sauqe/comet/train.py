"""`comet-train` for this package's models."""

import logging
import shlex

from pytorch_lightning import seed_everything

from comet_sauqe.comet.train_arguments import TrainArguments
from comet_sauqe.comet.trainer import build_trainer, fit_recipe
from comet_sauqe.storage.model_directory import copy_model
from comet_sauqe.storage.names import resolve_save_directory
from comet_sauqe.training.data import load_training_data
from comet_sauqe.training.recipes import build_recipe
from comet_sauqe.training.run import COLLAPSE_WARNING, TrainingRun

logger = logging.getLogger(__name__)


def run_training(arguments: TrainArguments) -> None:
    """Train, or resume, the run that `arguments` describe, and print how to score with it."""
    save_directory = arguments.name and resolve_save_directory(arguments.name, arguments.replace)
    data = load_training_data(arguments.settings)
    run = TrainingRun(arguments.output, arguments.get_resume_settings(), data)
    if run.is_finished:
        logger.info("The run in %s has already finished.", run.directory)
    else:
        trainer = build_trainer(arguments.settings, arguments.trainer, run)
        seed_everything(arguments.seed, verbose=False)
        device = trainer.strategy.root_device
        recipe = build_recipe(arguments.settings, data, arguments.start, device)
        fit_recipe(trainer, recipe, run, arguments.seed, "precision" not in arguments.trainer)
        if not trainer.is_global_zero:
            return
    best = run.read_best_result()
    assert best is not None
    if best.collapsed:
        logger.warning(COLLAPSE_WARNING)
    if save_directory:
        copy_model(run.model_directory, save_directory)
    model = arguments.name or shlex.quote(str(run.model_directory))
    print(f"Dev Pearson {best.pearson:.4f}. Score with:")
    print(f"comet-score -s SOURCE -t TRANSLATION --model {model}")
