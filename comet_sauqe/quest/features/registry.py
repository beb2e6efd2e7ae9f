"""The feature registry. A feature is a function of a batch, with a name and requirements.

Example:
    @register_sentence_feature("target_capitals", pooled=True)
    def compute_target_capitals(batch: FeatureBatch) -> Array:
        return batch.target.average_by_row(batch.target.map_words(str.istitle))
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from comet_sauqe.quest.features.batch import FeatureBatch
from comet_sauqe.quest.resources.tables import Array

FeatureFunction = Callable[[FeatureBatch], Array]


@dataclass(frozen=True)
class Feature:
    """A registered feature. Saved models store its `name`."""

    level: str  # "word" has a value per target token; "sentence" and "document", per row
    name: str
    compute: FeatureFunction
    requirements: tuple[str, ...] = ()  # names from `Resources.available` or `Texts.extras`
    number: int | None = None  # in the original QuEst++
    sets: tuple[str, ...] = ()  # in addition to the sets that contain its number
    pooled: bool = False  # for a document, computed on all its tokens instead of averaged


FEATURES: dict[str, Feature] = {}


def _register_feature(
    level: str,
    name: str,
    *requirements: str,
    number: int | None = None,
    sets: tuple[str, ...] = (),
    pooled: bool = False,
) -> Callable[[FeatureFunction], FeatureFunction]:
    def register_function(compute: FeatureFunction) -> FeatureFunction:
        assert name not in FEATURES
        FEATURES[name] = Feature(level, name, compute, requirements, number, sets, pooled)
        return compute

    return register_function


register_word_feature = partial(_register_feature, "word")
register_sentence_feature = partial(_register_feature, "sentence")
register_document_feature = partial(_register_feature, "document", pooled=True)
