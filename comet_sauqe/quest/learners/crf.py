"""Tagging words with a linear-chain CRF, through CRFsuite."""

import tempfile
import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pycrfsuite

from comet_sauqe.quest.resources.tables import Array

SentenceFeatures = Sequence[Sequence[str]]  # the features' values for each token

# Each algorithm's hyperparameter grid. The first entry is the default.
GRIDS: dict[str, list[dict[str, float]]] = {
    "lbfgs": [{"c2": c2, "max_iterations": 100} for c2 in (10, 1, 100)],
    "l2sgd": [{"c2": c2, "max_iterations": 50} for c2 in (10, 1, 100)],
    "arow": [{"variance": variance, "max_iterations": 10} for variance in (0.01, 0.001, 1)],
    "pa": [{"c": c, "max_iterations": 10} for c in (0.01, 0.001, 1)],
    "ap": [{"max_iterations": iterations} for iterations in (10, 3, 30)],
}


class TagProbabilities(NamedTuple):
    """For each token, the probability of an error and the most likely error tag."""

    p_bad: Array
    error_tags: Array

    def assign_tags(self, threshold: float) -> Array:
        """Return the error tag where `p_bad` is at least `threshold`, and "OK" elsewhere."""
        return np.where(self.p_bad >= threshold, self.error_tags, "OK")

    @classmethod
    def concatenate(cls, parts: Iterable["TagProbabilities"]) -> Self:
        """Join the tokens of all `parts`."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def _format_attributes(sentence: SentenceFeatures) -> list[list[str]]:
    return [["bias", *(f"{n}={value}" for n, value in enumerate(token))] for token in sentence]


def train_crf(
    algorithm: str,
    hyperparameters: Mapping[str, float],
    sentences: Iterable[SentenceFeatures],
    tags: Iterable[Sequence[str]],
) -> bytes:
    """Train with one of the algorithms in GRIDS, and return CRFsuite's serialized model."""
    trainer = pycrfsuite.Trainer(algorithm, dict(hyperparameters), verbose=False)
    for sentence, labels in zip(sentences, tags, strict=True):
        if sentence:
            trainer.append(_format_attributes(sentence), labels)
    with tempfile.TemporaryDirectory() as directory:
        trainer.train(str(Path(directory, "model")))
        return Path(directory, "model").read_bytes()


class CrfTagger:
    """A thread-safe tagger for a `model` from `train_crf`."""

    def __init__(self, model: bytes) -> None:
        self.model = model  # CRFsuite does not copy the buffer
        self._tagger, self._lock = pycrfsuite.Tagger(), threading.Lock()
        self._tagger.open_inmemory(model)
        self._labels = self._tagger.labels()

    def predict_probabilities(self, sentence: SentenceFeatures) -> TagProbabilities:
        """Return the marginals of each token. The Viterbi path would tag nearly every word OK."""
        labels, positions = self._labels, range(len(sentence))
        if not sentence:
            return TagProbabilities(np.zeros(0), np.zeros(0, object))
        with self._lock:
            self._tagger.set(_format_attributes(sentence))
            marginals = np.array([[self._tagger.marginal(k, i) for k in labels] for i in positions])
            if not np.isfinite(marginals).all():  # a perceptron's weights can overflow them
                marginals = np.equal.outer(np.array(self._tagger.tag(), object), labels) * 1.0
        is_ok = np.array(labels) == "OK"
        error_tags = np.array(labels, object)[np.where(is_ok, -1, marginals).argmax(axis=1)]
        return TagProbabilities(marginals[:, ~is_ok].sum(axis=1).clip(0, 1), error_tags)
