"""Labelled corpora, brought to one scale of labels."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from comet_sauqe.data.examples import Corpus, Example, promote_mqm_labels, select_labelled_examples
from comet_sauqe.data.labels import LabelScale
from comet_sauqe.data.post_edits import compute_edit_rates
from comet_sauqe.data.qe_data import read_corpus
from comet_sauqe.data.sentence_keys import compute_sentence_key
from comet_sauqe.data.splits import rank_groups
from comet_sauqe.errors import SauqeError
from comet_sauqe.segment import Segment
from comet_sauqe.training.settings import TrainingSettings, parse_paths

logger = logging.getLogger(__name__)

_MIN_SOURCE_COUNT = 50


@dataclass(frozen=True)
class TrainingData:
    """The training examples and the validation corpora, with labels on the scale `labels`."""

    train: list[Example]
    validation: list[Corpus]
    labels: LabelScale

    def compute_label_statistics(self) -> tuple[float, float]:
        """Return the mean and the standard deviation of the training labels that are known."""
        labels = np.array([example.label for example in self.train])
        return float(np.nanmean(labels)), float(np.nanstd(labels))


def load_training_data(settings: TrainingSettings) -> TrainingData:
    """Read the corpora that `settings` name, and convert their labels to one scale.

    Raises:
        SauqeError: If a corpus is invalid, the kinds of label conflict, or labels do not vary.
    """
    has_teacher = bool(getattr(settings, "teacher", None))
    train = [
        read_corpus(
            path, "train", settings.encoding, require_labels=False, allow_unlabelled=has_teacher
        )
        for path in parse_paths(settings.train_data)
    ]
    validation = [
        read_corpus(path, "dev", settings.encoding, require_labels=False)
        for path in parse_paths(settings.validation_data)
    ]
    if not any(corpus.kind for corpus in train):
        train, validation = (list(map(promote_mqm_labels, part)) for part in (train, validation))
        settings = replace(settings, higher_is_better=False)
    train.sort(key=lambda corpus: corpus.kind is None)
    if not validation:
        splits = [_split_validation_set(corpus) for corpus in train if corpus.kind]
        train[: len(splits)], validation = map(list, zip(*splits, strict=True))
    validation = list(map(select_labelled_examples, validation))
    labels = _determine_label_scale(train, validation, settings)
    train, validation = ([convert_labels(c, labels) for c in part] for part in (train, validation))
    # Scoring never runs a network on an empty side, so there is nothing to learn from one.
    rows = [row for corpus in train for row in corpus.rows if row.src.strip() and row.mt.strip()]
    if len({row.label for row in rows if not math.isnan(row.label)}) < 2:
        raise SauqeError(f"the labels in {train[0].name} do not vary, so nothing can be learnt")
    trained_on = {(row.src, row.mt) for row in rows}
    for corpus in validation:
        if shared := sum((row.src, row.mt) in trained_on for row in corpus.rows):
            logger.warning("%s shares %d rows with the training data.", corpus.name, shared)
    return TrainingData(rows, validation, labels)


def _split_validation_set(corpus: Corpus) -> tuple[Corpus, Corpus]:
    """Return the training and validation parts. A tenth of the sources are held out."""
    ranks = rank_groups([compute_sentence_key(row.src) for row in corpus.rows])
    if len(set(ranks)) < _MIN_SOURCE_COUNT:
        raise SauqeError(
            f"{corpus.name} has fewer than {_MIN_SOURCE_COUNT} different sources, so none can be "
            "held out; give more, or give validation_data"
        )
    train, dev = (
        list(compress(corpus.rows, chosen)) for chosen in (ranks % 10 > 0, ranks % 10 == 0)
    )
    logger.info("Holding out %d of the %d rows of %s.", len(dev), len(corpus.rows), corpus.name)
    return replace(corpus, rows=train), replace(corpus, rows=dev)


def _determine_label_scale(
    train: Sequence[Corpus], validation: Sequence[Corpus], settings: TrainingSettings
) -> LabelScale:
    if train[0].kind == "hter":
        if settings.higher_is_better:
            raise SauqeError(f"{train[0].name} has HTER labels, so higher_is_better cannot be true")
        return LabelScale(
            chinese_unit=_determine_chinese_unit([*train, *validation], settings.chinese_unit)
        )
    if settings.higher_is_better is None:
        raise SauqeError(
            f"{train[0].name} has a score column, so set higher_is_better to true or false. "
            "If the scores are HTER, name the column hter instead."
        )
    values = [row.label for corpus in train for row in corpus.rows if not math.isnan(row.label)]
    return LabelScale.from_scores(values, settings.higher_is_better)


def _determine_chinese_unit(corpora: Sequence[Corpus], chosen: str | None) -> str | None:
    chinese = [corpus for corpus in corpora if corpus.has_chinese_target]
    if not chinese:
        return None
    units = {corpus.layout_unit: corpus.name for corpus in chinese if corpus.layout_unit}
    if len(units) > 1 and not chosen:
        raise SauqeError(
            f"{units['char']} counts Chinese in characters and {units['word']} in words. "
            "Set chinese_unit to char to relabel the second from its post-edits."
        )
    return chosen or next(iter(units), "char")


def convert_labels(corpus: Corpus, labels: LabelScale) -> Corpus:
    """Return the corpus with labels on this scale, relabelled from its post-edits if need be."""
    if corpus.kind not in (labels.kind, None):
        raise SauqeError(f"{corpus.name} has {corpus.kind} labels where {labels.kind} is needed")
    units = corpus.layout_unit, labels.chinese_unit
    if None in units or units[0] == units[1] or not corpus.has_chinese_target:
        return corpus
    if labels.chinese_unit != "char" or any(row.pe is None for row in corpus.rows):
        raise SauqeError(
            f"{corpus.name} counts Chinese in {units[0]}s where {units[1]}s are needed. "
            "Relabel it with `sauqe label`, and give it as a CSV file."
        )
    logger.info("Relabelling %s in characters.", corpus.name)
    segments = [
        Segment(row.src, row.mt, f"{corpus.name}, line {number}", fields={"pe": row.pe or ""})
        for number, row in enumerate(corpus.rows, 1)
    ]
    rates = compute_edit_rates(segments)
    rows = [replace(row, label=rate) for row, rate in zip(corpus.rows, rates, strict=True)]
    return replace(corpus, rows=rows, layout_unit="char")
