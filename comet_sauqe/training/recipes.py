"""From settings to a model that is ready to train, with its examples and its objective."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import torch

from comet_sauqe.data.examples import MAJOR_ERRORS, Corpus, Example
from comet_sauqe.errors import SauqeError
from comet_sauqe.inference.devices import CPU
from comet_sauqe.models.neural import Forward, NeuralModel
from comet_sauqe.models.predictor import TextPredictor
from comet_sauqe.models.qe_brain import QEBrain
from comet_sauqe.models.registry import find_component, load_component, load_model
from comet_sauqe.models.regressor import Regressor
from comet_sauqe.quest.resources.bundle import Resources
from comet_sauqe.text.tags import WORDS
from comet_sauqe.training.caches.frozen_features import FrozenFeatures
from comet_sauqe.training.data import TrainingData
from comet_sauqe.training.distillation import MAIN_OUTPUT, distill_labels
from comet_sauqe.training.examples import EncodedExample, encode_examples
from comet_sauqe.training.objective import Objective
from comet_sauqe.training.regressor_setup import build_regressor, build_training_network
from comet_sauqe.training.settings import EstimatorSettings, RegressorSettings, TrainingSettings
from comet_sauqe.training.true_tags import add_derived_tags

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recipe:
    """Everything that the training loop needs."""

    settings: TrainingSettings
    model: NeuralModel
    examples: list[EncodedExample]
    validation: list[Corpus]
    objective: Objective

    def build_training_forward(self, int8: bool, scratch_directory: Path) -> Forward:
        """Return the model's `forward`, with less computation in its frozen weights."""
        if isinstance(self.model, QEBrain):
            pairs = [example.pair for example in self.examples]
            return FrozenFeatures(self.model, pairs, scratch_directory)
        assert isinstance(self.model, Regressor) and isinstance(self.settings, RegressorSettings)
        network = build_training_network(self.model, self.settings, int8)
        return partial(self.model.run_network, network)


def build_recipe(
    settings: TrainingSettings,
    data: TrainingData,
    parent_name: str | None,
    device: torch.device = CPU,
) -> Recipe:
    """Build the model and encode its examples.

    Args:
        settings: Those of a regressor or of a QE Brain estimator.
        data: The training and validation examples.
        parent_name: A model to fine-tune. Its architecture overrides that of `settings`.
        device: Where to run a model that supplies labels.
    """
    data = add_derived_tags(data, settings.requested_tags)
    if isinstance(settings, RegressorSettings):
        return _build_regressor_recipe(settings, data, parent_name, device)
    assert isinstance(settings, EstimatorSettings)
    return _build_estimator_recipe(settings, data, parent_name)


def _initialize_thresholds(
    settings: TrainingSettings, examples: Sequence[Example], *others: NeuralModel | None
) -> dict[str, float]:
    """Return a threshold, until validation tunes it, for each kind of tag that will be learnt."""
    available = dict.fromkeys({kind for example in examples for kind in example.tags}, 0.5)
    for other in filter(None, others):
        available |= other.thresholds
    kinds = [kind for kind in settings.requested_tags if kind in available and WORDS in available]
    if absent := [kind for kind in settings.requested_tags if kind not in kinds]:
        message = "The training data gives no tags for %s, so the model will not either."
        logger.info(message, " or ".join(absent))
    return {kind: available[kind] for kind in kinds}


def _build_regressor_recipe(
    settings: RegressorSettings, data: TrainingData, parent_name: str | None, device: torch.device
) -> Recipe:
    parent, teacher = (
        find_component(load_model(name), Regressor, name) if name else None
        for name in (parent_name, settings.teacher)
    )
    if parent:
        logger.info("Fine-tuning %s, which keeps its own encoder and variant.", parent_name)
    thresholds = _initialize_thresholds(settings, data.train, teacher, parent)
    model, examples = build_regressor(settings, data, thresholds, parent, teacher)
    objective = Objective(model.config.label_deviation**2, settings.word_weight)
    recipe = Recipe(settings, model, examples, data.validation, objective)
    if teacher:
        recipe = apply_teacher(recipe, teacher.to(device), settings.teacher_weight)
    if parent and parent.config.extras:
        # A head without labels would drift as the encoder changes, so the parent supplies them.
        recipe = apply_teacher(
            recipe, parent.to(device), 0.0, [*parent.config.extras, MAJOR_ERRORS]
        )
    return recipe


def apply_teacher(
    recipe: Recipe, teacher: Regressor, weight: float, outputs: Collection[str] | None = None
) -> Recipe:
    """Return `recipe` with targets from `teacher`, for `outputs` or else for all of the model's.

    Raises:
        SauqeError: If the teacher has another vocabulary, a smaller window or another label scale.
    """
    model = recipe.model
    assert isinstance(model, Regressor)
    if outputs is None:
        outputs = [MAIN_OUTPUT, *model.tag_kinds, *model.config.extras]
        if not teacher.labels.is_compatible_with(model.labels):
            raise SauqeError(
                f"the teacher predicts {teacher.labels.describe()}, and the training data has "
                f"{model.labels.describe()}"
            )
        if teacher.tokenizer.get_vocab(False) != model.tokenizer.get_vocab(False):
            raise SauqeError("the teacher and pretrained_model must have the same vocabulary")
        if max(len(example.pair) for example in recipe.examples) > teacher.window_size:
            raise SauqeError(f"max_length must be at most the teacher's {teacher.window_size}")
    return replace(recipe, examples=distill_labels(recipe.examples, teacher, outputs, weight))


def _build_estimator_recipe(
    settings: EstimatorSettings, data: TrainingData, parent_name: str | None
) -> Recipe:
    if parent_name:
        model = load_component(parent_name, QEBrain)
        model.labels = data.labels
        logger.info(
            "Fine-tuning %s, which keeps its own predictor and estimator's shape.", parent_name
        )
    elif settings.predictor and Path(settings.predictor).is_file():
        predictor = TextPredictor.from_fairseq(Path(settings.predictor))
        resources = Resources.load(Path(settings.resources)) if settings.resources else None
        if resources:
            resources.check_unseen([row.src for row in data.train])
        thresholds = _initialize_thresholds(settings, data.train)
        shape = settings.units, settings.mismatch_only, list(thresholds)
        model = QEBrain(predictor, *shape, data.labels, resources)
        model.thresholds = thresholds
    else:
        raise SauqeError(
            f"the predictor {settings.predictor} is not a file. Train one with `sauqe prepare` and "
            "`fairseq-train`, and give its checkpoint as --qe_brain.predictor."
        )
    rows = _select_unseen_examples(data.train, model.predictor, "the training data")
    validation = [
        replace(corpus, rows=_select_unseen_examples(corpus.rows, model.predictor, corpus.name))
        for corpus in data.validation
    ]
    objective = Objective(data.compute_label_statistics()[1] ** 2, settings.word_weight)
    model.record_training_sources((row.src for row in rows), model)
    examples = encode_examples(model, rows, model.window_size)
    if model.baseline and not parent_name:
        model.estimator.fit_extra_scaling(torch.tensor([e.pair.features for e in examples]))
    return Recipe(settings, model, examples, validation, objective)


def _select_unseen_examples(
    examples: list[Example], predictor: TextPredictor, name: str
) -> list[Example]:
    """Drop the examples that the predictor was trained on, since their features are too good."""
    sources = predictor.has_seen([example.src for example in examples])
    post_edits = predictor.has_seen([example.pe or example.src for example in examples])
    unseen = [e for e, *seen in zip(examples, sources, post_edits, strict=True) if not any(seen)]
    if seen_count := len(examples) - len(unseen):
        cause = f"the predictor was trained on {seen_count} of the {len(examples)} rows of {name}"
        if seen_count > len(unseen):
            raise SauqeError(f"{cause}. Prepare its data again with `sauqe prepare --exclude`.")
        logger.warning("Left out, because %s.", cause)
    return unseen
