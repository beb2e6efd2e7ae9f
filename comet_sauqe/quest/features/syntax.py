"""Sentence features from parts of speech and dependency parses."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import partial

import numpy as np

from comet_sauqe.quest.features.batch import FeatureBatch, TokenizedSide, divide_or_zero
from comet_sauqe.quest.features.registry import register_sentence_feature
from comet_sauqe.quest.resources.bundle import SIDES
from comet_sauqe.quest.resources.tables import Array, extend_keys

WORD_CLASSES = {
    "content_word": {"NOUN", "PROPN", "VERB", "ADJ", "ADV"},
    "noun": {"NOUN", "PROPN"},
    "verb": {"VERB", "AUX"},
    "pronoun": {"PRON"},
}
TAGGERS = "source tagger", "target tagger"
_PARSERS = "source parser", "target parser"

Links = Iterable[tuple[int, int]]


def _compute_class_share(side: str, kind: str, batch: FeatureBatch) -> Array:
    return batch.get_side(side).average_by_row(
        batch.get_side(side).match_classes(WORD_CLASSES[kind])
    )


def _compute_class_share_ratio(kind: str, batch: FeatureBatch) -> Array:
    return divide_or_zero(*(_compute_class_share(side, kind, batch) for side in SIDES))


for kind, numbers in {
    "content_word": (1083, 1084),
    "noun": (1088, 1090),
    "verb": (1089, 1091),
}.items():
    for side, number in zip(SIDES, numbers, strict=True):
        register = register_sentence_feature(
            f"{side}_{kind}_share", f"{side} tagger", number=number, pooled=True
        )
        register(partial(_compute_class_share, side, kind))
for kind, number in zip(WORD_CLASSES, (1085, 1092, 1093, 1094), strict=True):
    register = register_sentence_feature(
        f"source_to_target_{kind}_share", *TAGGERS, number=number, pooled=True
    )
    register(partial(_compute_class_share_ratio, kind))


def _get_heads(side: TokenizedSide) -> list[Array]:
    return side.split_by_sentence(side.annotations.heads)


def _compute_dependency_overlap(
    batch: FeatureBatch, links: Iterable[Links], ordered: bool
) -> Array:
    """Return the source dependencies that align to a target one, over the larger edge count."""
    shares = []
    for *sides, pairs in zip(
        _get_heads(batch.source), _get_heads(batch.target), links, strict=True
    ):
        source, target = ({(h, w) for w, h in enumerate(heads) if h != w} for heads in sides)
        aligned_words = defaultdict(set)
        for word, target_index in pairs:
            aligned_words[word].add(target_index)
        target_edges = target if ordered else target | {(word, head) for head, word in target}
        matches = sum(
            _has_edge(aligned_words[head], aligned_words[word], target_edges)
            for head, word in source
        )
        shares.append(matches / max(len(source), len(target), 1))
    return np.array(shares)


def _has_edge(
    heads: Iterable[int], words: Collection[int], target_edges: set[tuple[int, int]]
) -> bool:
    return any((head, word) in target_edges for head in heads for word in words)


@register_sentence_feature("aligned_dependencies", *_PARSERS, "aligner", number=1098)
def compute_aligned_dependencies(batch: FeatureBatch) -> Array:
    return _compute_dependency_overlap(batch, batch.links, ordered=True)


@register_sentence_feature("aligned_dependencies_unordered", *_PARSERS, "aligner", number=1099)
def compute_aligned_dependencies_unordered(batch: FeatureBatch) -> Array:
    return _compute_dependency_overlap(batch, batch.links, ordered=False)


@register_sentence_feature("translated_dependencies", *_PARSERS, "lexical table", number=1100)
def compute_translated_dependencies(batch: FeatureBatch) -> Array:
    table = batch.resources["lexical table"]
    links = (
        [
            (word, int(target_index))
            for word in range(len(source))
            for target_index in np.flatnonzero(
                table[extend_keys(source[word : word + 1], target)] > 0.1
            )
        ]
        for source, target in batch.split_lowercase_keys()
    )
    return _compute_dependency_overlap(batch, links, ordered=True)


@register_sentence_feature("parse_depth_difference", *_PARSERS, number=1101)
def compute_parse_depth_difference(batch: FeatureBatch) -> Array:
    source, target = (
        np.array(list(map(_compute_parse_depth, _get_heads(batch.get_side(side)))))
        for side in SIDES
    )
    return abs(source - target)


def _compute_parse_depth(heads: Sequence[int] | Array) -> int:
    """Return the length of the longest path from a word to its root."""
    parents, words, depth = np.array(heads, np.int64), np.arange(len(heads)), 0
    while len(words := np.unique(parents[words[parents[words] != words]])):
        depth += 1
    return depth
