"""Tokenized training examples, and the order in which they are batched."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np
from numpy.typing import NDArray

from comet_sauqe.data.examples import Example
from comet_sauqe.models.batching import TokenPair
from comet_sauqe.models.neural import NeuralModel
from comet_sauqe.text.segmentation import normalize_text
from comet_sauqe.text.tags import project_tag_values

_BATCHES_PER_POOL = 50
_ENCODING_CHUNK_SIZE = 10_000  # bounds the memory that the subwords' offsets take


@dataclass(frozen=True, slots=True)
class EncodedExample:
    """An example as the network reads it, with a target for each output that has a label."""

    pair: TokenPair
    label: float  # NaN if unknown
    bad: dict[str, NDArray[np.float32]]  # by kind of tag, for each subword or gap
    extras: Mapping[str, float]


def encode_examples(
    model: NeuralModel, examples: Sequence[Example], max_length: int
) -> list[EncodedExample]:
    """Tokenize `examples`, truncate them to `max_length` subwords, and project their tags."""
    encoded, kinds = [], model.tag_kinds
    for chunk in batched(examples, _ENCODING_CHUNK_SIZE):
        texts = [(normalize_text(example.src), normalize_text(example.mt)) for example in chunk]
        for example, whole in zip(chunk, model.tokenize(texts, bool(kinds)), strict=True):
            pair, bad = whole.truncate_to(min(max_length, model.window_size)), {}
            for kind in filter(example.tags.__contains__, kinds):
                spans, values = example.tags[kind]
                bad[kind] = np.zeros(pair.count_tags(kind), np.float32)
                if any(values):
                    projected = project_tag_values(kind, values, spans, whole.get_spans(kind))
                    bad[kind][:] = projected[: len(bad[kind])]
            pair = TokenPair(pair.source, pair.target, features=pair.features)
            encoded.append(EncodedExample(pair, example.label, bad, example.extras))
    return encoded


def make_epoch_batches(
    examples: Sequence[EncodedExample], batch_size: int, seed: str, sort_by_length: bool = True
) -> list[Sequence[EncodedExample]]:
    """Shuffle and batch `examples`. `sort_by_length` sorts within pools, to reduce padding."""
    rng = random.Random(seed)
    batches: list[Sequence[EncodedExample]] = []
    for pool in batched(rng.sample(examples, len(examples)), batch_size * _BATCHES_PER_POOL):
        ordered = sorted(pool, key=lambda example: len(example.pair)) if sort_by_length else pool
        batches += batched(ordered, batch_size)
    rng.shuffle(batches)
    return batches
