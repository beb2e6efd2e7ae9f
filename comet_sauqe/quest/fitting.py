"""Training an estimator. Cross-validation gives its metrics and its out-of-fold predictions."""

import warnings
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, product
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed

from comet_sauqe.data.sentence_keys import compute_sentence_key
from comet_sauqe.data.splits import Fold, make_grouped_folds
from comet_sauqe.errors import SauqeError
from comet_sauqe.evaluation.metrics import compute_mae, compute_pearson
from comet_sauqe.evaluation.tags import compute_error_f1, compute_mcc
from comet_sauqe.progress import track_progress
from comet_sauqe.quest.estimator import QuestEstimator, compute_pair_keys
from comet_sauqe.quest.features.sets import FeatureExtractor
from comet_sauqe.quest.learners import crf
from comet_sauqe.quest.learners.crf import CrfTagger, SentenceFeatures, TagProbabilities
from comet_sauqe.quest.learners.kernel_model import KernelModel
from comet_sauqe.quest.resources.tables import Array, LookupTable
from comet_sauqe.quest.texts import DOCUMENTS, TEXT, Texts

_FOLD_COUNTS = {"word": 3, "sentence": 5, "document": 5}
_IMPORTANCE_SENTENCES = 300  # sampled for word features' importance, since tagging is slow
_IMPORTANCE_ROWS = 400  # sampled from each fold


@dataclass(frozen=True)
class LearnerConfig:
    """The learner, its feature selection method, and whether to search its hyperparameters."""

    learner: str
    selection: str | None = None
    search: bool = True
    measure: str = "mcc"  # or "f1": the metric that selects a CRF's settings and threshold


class TrainingSummary(NamedTuple):
    """The selected hyperparameters and the cross-validation results."""

    settings: Mapping[str, float]
    metrics: dict[str, float]  # out of fold
    importance: dict[str, float]  # the increase in held-out loss when a feature is permuted


def train_estimator(
    extractor: FeatureExtractor, texts: Texts, labels: Sequence[Any], config: LearnerConfig
) -> tuple[QuestEstimator, TrainingSummary]:
    """Return the estimator trained on all of `texts`, and its summary.

    `labels` has a number or class for each sentence or document, or the tags of each sentence.

    Raises:
        SauqeError: If there are too few distinct sources, or the labels are constant.
    """
    groups: Sequence[Hashable] = range(len(texts))
    if DOCUMENTS in texts.extras:
        groups = texts.extras[DOCUMENTS]
    elif TEXT in texts.extras:
        groups = [compute_sentence_key(src) for src, _ in texts.pairs]
    if extractor.level == "word":
        return _train_crf(extractor, texts, labels, groups, config)
    if extractor.level == "document":
        groups = _group_documents(texts)
    return _train_kernel_model(extractor, texts, labels, groups, config)


def _group_documents(texts: Texts) -> list[Hashable]:
    """Return each document's group. Translations of the same source document share one."""
    keys: dict[str, list[Hashable]] = {}
    for row, name in enumerate(texts.extras.get(DOCUMENTS, ())):
        source = compute_sentence_key(texts.pairs[row][0]) if TEXT in texts.extras else name
        keys.setdefault(name, []).append(source)
    return list(map(tuple, keys.values()))


def _train_kernel_model(
    extractor: FeatureExtractor,
    texts: Texts,
    labels: Sequence[Any],
    groups: Sequence[Hashable],
    config: LearnerConfig,
) -> tuple[QuestEstimator, TrainingSummary]:
    from sklearn.exceptions import ConvergenceWarning

    from comet_sauqe.quest.learners.sklearn_learners import LEARNERS, LearningProblem

    x, classes = extractor.compute_matrix(texts), []
    y = np.array(labels)
    if LEARNERS[config.learner].is_classifier:
        names, y = np.unique(y, return_inverse=True)
        classes = names.tolist()
    folds = make_grouped_folds(groups, _FOLD_COUNTS[extractor.level])
    predicted = np.zeros_like(y)  # out of fold

    def compute_loss(predicted: Array, gold: Array) -> float:
        return float(np.mean(predicted != gold) if classes else compute_mae(predicted, gold))

    def evaluate_fold(seed: int, train_rows: Array, test_rows: Array) -> Array:
        fold = LearningProblem(config.learner, x[train_rows], y[train_rows], config.selection)
        model = fold.fit_model(settings)
        predicted[test_rows] = model.predict(x[test_rows])
        return _compute_importance(model, x[test_rows], y[test_rows], compute_loss, seed)

    # libsvm is single-threaded and releases the GIL. The other learners are fast or use BLAS.
    thread_count = -1 if config.learner in ("svr", "svc") else 1
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        problem = LearningProblem(config.learner, x, y, config.selection)
        settings = problem.search_hyperparameters(groups) if config.search else {}
        tasks = [delayed(problem.fit_model)(settings)]
        tasks += [delayed(evaluate_fold)(seed, *fold) for seed, fold in enumerate(folds)]
        results = Parallel(thread_count, backend="threading", return_as="generator")(tasks)
        model, *importances = track_progress(results, len(tasks), unit="fit")
    importance = {
        extractor.names[n]: float(np.mean(importances, axis=0)[n]) for n in model.selected
    }

    loss = compute_loss(predicted, y)
    metrics = {"accuracy": 1 - loss} if classes else {"MAE": loss}
    held_out = None
    if not classes:
        metrics["Pearson"] = float(compute_pearson(predicted, y))
        if extractor.level == "sentence" and TEXT in texts.extras:
            held_out = LookupTable.from_items(compute_pair_keys(texts), predicted)
    estimator = QuestEstimator(extractor, vars(model), classes, held_out)
    return estimator, TrainingSummary(settings, metrics, importance)


def _compute_importance(
    model: KernelModel, x: Array, y: Array, compute_loss: Callable[[Array, Array], float], seed: int
) -> Array:
    """Return the increase in loss when each feature is permuted."""
    rng = np.random.RandomState(seed)
    sample = rng.permutation(len(x))[:_IMPORTANCE_ROWS]
    losses = []
    for column in range(x.shape[1]):
        permuted = x[sample]
        permuted[:, column] = rng.permutation(permuted[:, column])
        losses.append(compute_loss(model.predict(permuted), y[sample]))
    return np.array(losses) - compute_loss(model.predict(x[sample]), y[sample])


def _train_crf(
    extractor: FeatureExtractor,
    texts: Texts,
    tags: Sequence[Sequence[str]],
    groups: Sequence[Hashable],
    config: LearnerConfig,
) -> tuple[QuestEstimator, TrainingSummary]:
    sentences = [sentence for _, sentence in extractor.iterate_word_features(texts)]
    gold = np.array(list(chain(*tags)), object)
    if len(set(gold)) < 2:
        raise SauqeError("every word has the same tag; training needs at least two different tags")
    grid = crf.GRIDS[config.learner][: None if config.search else 1]
    folds = make_grouped_folds(groups, _FOLD_COUNTS["word"])

    def build_task(settings: Mapping[str, float], rows: Sequence[int] | Array) -> Any:
        data = [sentences[row] for row in rows], [tags[row] for row in rows]
        return delayed(crf.train_crf)(config.learner, settings, *data)

    def evaluate_models(models: Sequence[bytes]) -> tuple[float, float, list[TagProbabilities]]:
        probabilities = _predict_out_of_fold(models, folds, sentences)
        return *_select_threshold(
            TagProbabilities.concatenate(probabilities), gold, config.measure
        ), probabilities

    # CRFsuite holds the GIL, so large training sets are fitted in worker processes.
    with Parallel(n_jobs=-1 if len(gold) > 20_000 else 1, return_as="generator") as parallel:
        tasks = [
            build_task(settings, train_rows) for settings, (train_rows, _) in product(grid, folds)
        ]
        models = list(track_progress(parallel(tasks), len(tasks), unit="fit"))
    models_by_setting = [models[n : n + len(folds)] for n in range(0, len(models), len(folds))]
    evaluations = list(map(evaluate_models, models_by_setting))
    best = max(range(len(grid)), key=lambda n: evaluations[n][0])
    _, threshold, probabilities = evaluations[best]

    model = crf.train_crf(config.learner, grid[best], sentences, tags)
    arrays = {"crf": np.frombuffer(model, np.uint8), "threshold": np.array([threshold])}
    counts = np.array(
        [(len(d.p_bad), (d.assign_tags(threshold) != "OK").sum()) for d in probabilities], np.int64
    )
    predicted = TagProbabilities.concatenate(probabilities).assign_tags(threshold)
    metrics = {
        "MCC": compute_mcc(predicted != "OK", gold != "OK"),
        "F1": compute_error_f1(predicted, gold),
    }
    test_rows = folds[0][1][:_IMPORTANCE_SENTENCES]
    sample = [sentences[row] for row in test_rows], [tags[row] for row in test_rows]
    losses = _compute_word_importance(
        CrfTagger(models_by_setting[best][0]), *sample, len(extractor.names)
    )
    importance = dict(zip(extractor.names, losses, strict=True))
    estimator = QuestEstimator(
        extractor, arrays, held_out=LookupTable.from_items(compute_pair_keys(texts), counts)
    )
    return estimator, TrainingSummary({**grid[best], "threshold": threshold}, metrics, importance)


def _predict_out_of_fold(
    models: Sequence[bytes], folds: Sequence[Fold], sentences: Sequence[SentenceFeatures]
) -> list[TagProbabilities]:
    by_row = {}
    for model, (_, test_rows) in zip(map(CrfTagger, models), folds, strict=True):
        by_row.update({row: model.predict_probabilities(sentences[row]) for row in test_rows})
    return [by_row[row] for row in range(len(sentences))]


def _select_threshold(
    probabilities: TagProbabilities, gold: Array, measure: str
) -> tuple[float, float]:
    """Return the best value of `measure`, and the threshold that gives it."""
    is_bad, error_tags, gold = gold != "OK", probabilities.error_tags.astype(str), gold.astype(str)

    def compute_metric(threshold: float) -> float:
        if measure == "mcc":
            return compute_mcc(probabilities.p_bad >= threshold, is_bad)
        return compute_error_f1(
            TagProbabilities(probabilities.p_bad, error_tags).assign_tags(threshold), gold
        )

    candidates = np.unique(np.quantile(probabilities.p_bad, np.linspace(0, 1, 51)))
    return max((compute_metric(threshold), float(threshold)) for threshold in candidates)


def _compute_word_importance(
    model: CrfTagger,
    sentences: Sequence[SentenceFeatures],
    tags: Sequence[Sequence[str]],
    feature_count: int,
) -> list[float]:
    """Return the decrease in p_bad's correlation with the labels when each feature is permuted."""
    table = np.array(list(chain(*sentences)), object).reshape(-1, feature_count)
    ends, is_bad = np.cumsum(list(map(len, sentences)))[:-1], [tag != "OK" for tag in chain(*tags)]
    order = np.random.RandomState(0).permutation(len(table))

    def compute_metric(column: int | None) -> float:
        permuted = table.copy()
        if column is not None:
            permuted[:, column] = table[order, column]
        probabilities = TagProbabilities.concatenate(
            model.predict_probabilities(part.tolist()) for part in np.split(permuted, ends)
        )
        return float(np.nan_to_num(compute_pearson(probabilities.p_bad, is_bad))) if is_bad else 0.0

    baseline = compute_metric(None)
    return [baseline - compute_metric(column) for column in range(feature_count)]
