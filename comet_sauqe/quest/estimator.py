"""A trained QuEst++ estimator at any of the three levels, and its serialization."""

import json
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np

from comet_sauqe.errors import SauqeError
from comet_sauqe.quest.features.sets import FeatureExtractor, get_features
from comet_sauqe.quest.learners.kernel_model import KernelModel
from comet_sauqe.quest.resources.bundle import Resources
from comet_sauqe.quest.resources.tables import (
    Array,
    Keys,
    LookupTable,
    hash_text,
    load_arrays,
    save_arrays,
)
from comet_sauqe.quest.texts import Texts

if TYPE_CHECKING:
    from comet_sauqe.quest.learners.crf import CrfTagger


class TaggedSentence(NamedTuple):
    """A translation's tokens, with the tag and the probability of an error for each."""

    tokens: list[str]
    tags: list[str]
    p_bad: list[float]


def compute_pair_keys(texts: Texts, form: Literal["NFC", "NFD"] | None = "NFC") -> Keys:
    """Return the key of each pair, after normalization to the Unicode `form` unless it is None."""
    joined = (f"{src}\n{mt}" for src, mt in texts.pairs)
    normalized = (unicodedata.normalize(form, text) if form else text for text in joined)
    return np.fromiter(map(hash_text, normalized), np.uint64)


@dataclass(frozen=True)
class QuestEstimator:
    """A feature extractor with the parameters of a trained learner."""

    extractor: FeatureExtractor
    arrays: dict[str, Array]  # a KernelModel's fields, or a CRF's bytes and its threshold
    classes: Sequence[str] = ()  # of sentences or documents; none for a regressor
    # The out-of-fold prediction for each training pair: a value, or the counts of words and of
    # BAD words. A higher-level model trains on these.
    held_out: LookupTable | None = None

    @property
    def level(self) -> str:
        return self.extractor.level

    @cached_property
    def _crf(self) -> "CrfTagger":
        from comet_sauqe.quest.learners.crf import CrfTagger

        return CrfTagger(self.arrays["crf"].tobytes())

    def predict(self, texts: Texts) -> list[Any]:
        """Return a number or a class for each sentence or document, or a `TaggedSentence`."""
        if self.level != "word":
            outputs = (
                KernelModel(**self.arrays).predict(self.extractor.compute_matrix(texts)).tolist()
            )
            return [self.classes[index] for index in outputs] if self.classes else outputs
        tagged, threshold = [], self.arrays["threshold"][0]
        for tokens, sentence in self.extractor.iterate_word_features(texts):
            probabilities = self._crf.predict_probabilities(sentence)
            tagged.append(
                TaggedSentence(
                    tokens,
                    probabilities.assign_tags(threshold).tolist(),
                    probabilities.p_bad.tolist(),
                )
            )
        return tagged

    def find_held_out(self, texts: Texts) -> dict[int, Any]:
        """Return the stored out-of-fold predictions for `texts`, by row index."""
        predictions: dict[int, Any] = {}
        if not self.held_out:
            return predictions
        # Version 0.1 hashed each pair in the form that its file had.
        for form in "NFD", None, "NFC":
            found, values = self.held_out.find_values(compute_pair_keys(texts, form))
            predictions.update(
                zip(np.flatnonzero(found).tolist(), values[found].tolist(), strict=True)
            )
        return predictions

    def save(self, directory: Path) -> None:
        """Create `directory`, and write the estimator and its required resources to it."""
        directory.mkdir()
        save_arrays(directory / "learner.safetensors", self.arrays)
        if self.held_out:
            save_arrays(directory / "held-out.safetensors", vars(self.held_out))
        if resources := self.extractor.resources:
            resources.select_required(self.extractor.requirements).save(directory / "resources")
        settings = {
            "level": self.level,
            "features": self.extractor.names,
            "classes": list(self.classes),
            "resources": resources is not None,
            "held_out": self.held_out is not None,
        }
        (directory / "settings.json").write_text(json.dumps(settings, indent=2), encoding="utf-8")

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Read what `save` wrote, or raise `SauqeError` if a file is corrupt."""
        try:
            settings = json.loads((directory / "settings.json").read_bytes())
        except ValueError:
            raise SauqeError(f"{directory / 'settings.json'} is truncated or corrupt") from None
        resources = Resources.load(directory / "resources") if settings["resources"] else None
        return cls(
            FeatureExtractor(settings["level"], get_features(settings["features"]), resources),
            load_arrays(directory / "learner.safetensors"),
            settings["classes"],
            LookupTable(**load_arrays(directory / "held-out.safetensors"))
            if settings["held_out"]
            else None,
        )
