"""The input and the output of a model: a normalized pair, and the values predicted for it."""

from typing import NamedTuple

from comet_sauqe.text.segmentation import Span
from comet_sauqe.text.tags import SOURCE_WORDS


class Query(NamedTuple):
    """A normalized source and translation, with the spans of the words to tag."""

    src: str
    mt: str
    source_words: tuple[Span, ...] = ()
    words: tuple[Span, ...] = ()

    def get_spans(self, kind: str) -> tuple[Span, ...]:
        """Return the word spans of the side that has tags of this `kind`."""
        return self.source_words if kind == SOURCE_WORDS else self.words


class Prediction(NamedTuple):
    """A model's output for one query."""

    value: float  # on the scale of the labels
    p_bad: dict[str, list[float]]  # by kind of tag, for each of the query's words or gaps
    extras: dict[str, float]  # the values of the model's `extra_outputs`
