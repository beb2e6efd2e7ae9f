"""Named feature sets, and the extraction of feature values."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from comet_sauqe.errors import SauqeError
from comet_sauqe.progress import track_block_starts
from comet_sauqe.quest import texts as extras
from comet_sauqe.quest.features import corpus, documents, supplied, surface, syntax, words
from comet_sauqe.quest.features.batch import FeatureBatch
from comet_sauqe.quest.features.registry import FEATURES, Feature
from comet_sauqe.quest.resources.bundle import Resources
from comet_sauqe.quest.resources.tables import Array
from comet_sauqe.quest.texts import COLUMN, DOCUMENTS, Texts
from comet_sauqe.text.numbers import factorize_items

logger = logging.getLogger(__name__)

_FAMILIES = surface, corpus, syntax, supplied, words, documents  # importing them registers them
_BATCH_SIZE = 4096
_BASELINE_NUMBERS = (
    1001,
    1002,
    1006,
    1009,
    1012,
    1015,
    1022,
    1036,
    1046,
    1049,
    1050,
    1053,
    1054,
    1057,
    1058,
    1074,
    1075,
)
_SET_NUMBERS = {
    "baseline17": _BASELINE_NUMBERS,
    "blackbox79": range(1001, 1095),
    "syntax": range(1098, 1102),
    "word40": range(1, 41),
    "document9": range(9988, 9997),
}
_EXTRA_SETS = {
    extras.WORD_PROBABILITIES: "glass-box",
    extras.WORD_TAGS: "word-tags",
    extras.SENTENCE_SCORES: "sentence-scores",
}
_HINTS = {
    "tagger": "install a spaCy pipeline for that language and build the resources again",
    "parser": "build the resources with a spaCy pipeline that has one",
    "senses": "build the resources with --wordnet",
    extras.PSEUDO_REFERENCES: "give --pseudo-references",
    extras.WORD_PROBABILITIES: "give --word-probabilities",
    extras.WORD_TAGS: "give --word-tags",
    extras.SENTENCE_SCORES: "give --sentence-scores",
}


def build_feature_sets() -> dict[str, list[Feature]]:
    """Return the features of each named set, in the original QuEst++'s order."""
    numbered = sorted((f for f in FEATURES.values() if f.number), key=lambda f: f.number or 0)
    sets = defaultdict(
        list, {k: [f for f in numbered if f.number in v] for k, v in _SET_NUMBERS.items()}
    )
    for feature in FEATURES.values():
        for name in feature.sets:
            sets[name].append(feature)
    return dict(sets)


def get_features(names: Iterable[str]) -> list[Feature]:
    """Return the distinct features that `names` select: sets, single features or columns.

    Raises:
        SauqeError: If a name is unknown.
    """
    sets, features = build_feature_sets(), {}
    for name in names:
        if name.startswith(COLUMN):
            features[name] = supplied.build_column_feature(name)
        elif name in sets or name in FEATURES:
            features |= {feature.name: feature for feature in sets.get(name) or [FEATURES[name]]}
        else:
            raise SauqeError(f"{name} is not a feature, or one of the sets {', '.join(sets)}")
    return list(features.values())


def get_sets_for_extras(supplied: Sequence[str]) -> list[str]:
    """Return the names of the sets and columns that read the `supplied` extras."""
    columns = [name for name in supplied if name.startswith(COLUMN)]
    return [name for extra, name in _EXTRA_SETS.items() if extra in supplied] + columns


@dataclass(frozen=True)
class FeatureExtractor:
    """Computes `features` at one `level`: "word", "sentence" or "document".

    Raises:
        SauqeError: If `features` is empty, or one of them belongs to another level.
    """

    level: str
    features: Sequence[Feature]
    resources: Resources | None

    def __post_init__(self) -> None:
        allowed = ("sentence", "document") if self.level == "document" else (self.level,)
        for feature in self.features:
            if feature.level not in allowed:
                raise SauqeError(
                    f"{feature.name} is a {feature.level} feature, not a {self.level} one"
                )
        if not self.features:
            raise SauqeError("no features are selected")

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @cached_property
    def requirements(self) -> list[str]:
        """The distinct requirements of all the features."""
        return list(
            dict.fromkeys(
                requirement for feature in self.features for requirement in feature.requirements
            )
        )

    def list_missing(self, supplied: Iterable[str]) -> list[str]:
        """Return the requirements that neither the resources nor the `supplied` extras meet."""
        present = {*supplied, *(self.resources.available if self.resources else ())}
        present |= {"aligner"} if extras.ALIGNMENTS in present else set()
        return [requirement for requirement in self.requirements if requirement not in present]

    def check_requirements(self, supplied: Iterable[str]) -> None:
        """Raise `SauqeError` if a requirement is missing, given the `supplied` extras."""
        if missing := self.list_missing(supplied):
            raise SauqeError("; ".join(map(self._describe_missing, missing[:4])))

    def _describe_missing(self, requirement: str) -> str:
        dependents = [
            feature.name for feature in self.features if requirement in feature.requirements
        ]
        others = f" and {len(dependents) - 1} more" if dependents[1:] else ""
        hint = _HINTS.get(requirement) or _HINTS.get(requirement.split()[-1])
        if requirement.startswith(COLUMN):
            return f"the {requirement} is missing: give it in --columns"
        fallback = "build the resources again" if self.resources else "give --resources"
        subject = dependents[0] + others
        return f"{subject} cannot be computed without the {requirement}: {hint or fallback}"

    def drop_unavailable_features(self, supplied: Iterable[str]) -> "FeatureExtractor":
        """Return an extractor without the features that lack a requirement, and log their names."""
        missing = self.list_missing(supplied)
        kept = [
            feature for feature in self.features if not set(feature.requirements) & set(missing)
        ]
        if dropped := [feature.name for feature in self.features if feature not in kept]:
            logger.warning(
                "Missing %s, so these features are skipped: %s.",
                ", ".join(missing),
                ", ".join(dropped),
            )
        return FeatureExtractor(self.level, kept, self.resources)

    def preload_resources(self) -> None:
        """Load the resources, so that an invalid one fails before any output is written."""
        if self.resources:
            self.resources.preload_required(self.requirements)

    def _iterate_batches(self, texts: Texts) -> Iterator[FeatureBatch]:
        self.check_requirements(texts.extras)
        for start in track_block_starts(len(texts), _BATCH_SIZE):
            rows = range(start, min(start + _BATCH_SIZE, len(texts)))
            yield FeatureBatch(texts.select_rows(rows), self.resources, self.requirements)

    def compute_matrix(self, texts: Texts) -> Array:
        """Return a row for each sentence, or for each document in order of first appearance."""
        if self.level == "document":
            return self._compute_document_matrix(texts)
        blocks = [
            np.array([f.compute(b) for f in self.features], float)
            for b in self._iterate_batches(texts)
        ]
        return np.concatenate([np.zeros((len(self.features), 0)), *blocks], axis=1).T

    def _compute_document_matrix(self, texts: Texts) -> Array:
        if DOCUMENTS not in texts.extras:
            raise SauqeError("the document level needs --documents")
        self.check_requirements(texts.extras)
        if not len(texts):
            return np.zeros((0, len(self.features)))
        rows = np.array(factorize_items(texts.extras[DOCUMENTS]))
        batch = FeatureBatch(texts, self.resources, self.requirements)
        pooled = batch.pool_by_document(rows) if any(f.pooled for f in self.features) else batch
        columns = [
            f.compute(pooled)
            if f.pooled
            else np.bincount(rows, f.compute(batch)) / np.bincount(rows)
            for f in self.features
        ]
        return np.array(columns, float).T

    def iterate_word_features(
        self, texts: Texts
    ) -> Iterator[tuple[list[str], list[tuple[str, ...]]]]:
        """Yield each translation's tokens, and each token's feature values as strings."""
        for batch in self._iterate_batches(texts):
            columns = (map(str, feature.compute(batch).tolist()) for feature in self.features)
            rows = batch.target.split_by_sentence(list(zip(*columns, strict=True)))
            yield from zip(batch.target.tokens, rows, strict=True)
