"""Word features. The CRF treats every value as categorical, including numbers."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from comet_sauqe.quest.features.batch import FeatureBatch, TokenizedSide
from comet_sauqe.quest.features.registry import register_word_feature
from comet_sauqe.quest.resources.ngrams import COUNT_ORDER, MIN_KNOWN_COUNT
from comet_sauqe.quest.resources.tables import Array, extend_keys
from comet_sauqe.quest.texts import PSEUDO_REFERENCES

_NULL = "NULL"
_PUNCTUATION = set(",.;:'!?\"" + "，。、；：！？“”‘’")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_CONTEXTS = {
    "left_bigram": (-1, 0),
    "right_bigram": (0, 1),
    "left_trigram": (-2, -1, 0),
    "right_trigram": (0, 1, 2),
    "centred_trigram": (-1, 0, 1),
}


def _get_neighbors(side: TokenizedSide, offset: int, tags: bool = False) -> Array:
    position = side.position + offset
    inside = (position >= 0) & (position < side.sentence_lengths[side.row_indices])
    values = np.roll(side.annotations.tags if tags else side.words, -offset)
    return np.where(inside, values, _NULL if tags else "<s>")


def _compute_context(offsets: Sequence[int], tags: bool, batch: FeatureBatch) -> Array:
    first, *others = (_get_neighbors(batch.target, offset, tags) for offset in offsets)
    for other in others:
        first = first + " " + other
    return first


register_word_feature("word", number=1)(partial(_compute_context, [0], False))
register_word_feature("tag", "target tagger", number=16)(partial(_compute_context, [0], True))
for index, (name, offsets) in enumerate(_CONTEXTS.items()):
    register_word_feature(name, number=2 + index)(partial(_compute_context, offsets, False))
    register_word_feature(f"tag_{name}", "target tagger", number=18 + index)(
        partial(_compute_context, offsets, True)
    )


@register_word_feature("occurrences", number=7)
@register_word_feature("occurrences_again", number=32)  # a duplicate in the original QuEst++
def compute_occurrences(batch: FeatureBatch) -> Array:
    counted = ((tokens, Counter(tokens)) for tokens in batch.target.tokens)
    return np.array([counts[token] for tokens, counts in counted for token in tokens])


@register_word_feature("source_word", "aligner", number=8)
def compute_source_word(batch: FeatureBatch) -> Array:
    first = batch.target.mark_first_occurrences(batch.aligned_indices.astype(np.uint64))
    marked = np.where(first, "B-", "I-").astype(object) + batch.gather_aligned(
        batch.source.words, ""
    )
    return np.where(batch.aligned_indices >= 0, marked, "O")


def _compute_bilingual_context(
    source_offset: int, target_offset: int, batch: FeatureBatch
) -> Array:
    source = batch.gather_aligned(_get_neighbors(batch.source, source_offset), "")
    target = _get_neighbors(batch.target, target_offset)
    pair = target + " " + source if source_offset else source + " " + target
    return np.where(batch.aligned_indices >= 0, pair, _NULL)


_BILINGUAL_CONTEXTS = {
    "word_with_previous_source_word": (-1, 0),
    "word_with_next_source_word": (1, 0),
    "source_word_with_second_previous_word": (0, -2),
    "source_word_with_previous_word": (0, -1),
    "source_word_with_next_word": (0, 1),
    "source_word_with_second_next_word": (0, 2),
}
for number, (name, (source_offset, target_offset)) in enumerate(_BILINGUAL_CONTEXTS.items(), 9):
    register_word_feature(name, "aligner", number=number)(
        partial(_compute_bilingual_context, source_offset, target_offset)
    )


def _compute_back_off(tags: bool, batch: FeatureBatch) -> Array:
    """Return the back-off score, from 1 to 7, of each token c that follows the tokens a and b."""
    c, bc, abc = (
        batch.target.get_ngram_counts(order, tags) >= MIN_KNOWN_COUNT for order in (1, 2, 3)
    )
    b, ab = np.roll(c, 1), np.roll(bc, 1)
    scores = np.select([abc, ab & bc, bc, ab & c, b & c, c], [7, 6, 5, 4, 3, 2], 1)
    return scores[batch.target.sentences.is_word]


register_word_feature("back_off", "target counts", number=15)(partial(_compute_back_off, False))
register_word_feature("tag_back_off", "target tagger", "target tag counts", number=30)(
    partial(_compute_back_off, True)
)


@register_word_feature("source_tag", "aligner", "source tagger", number=17)
def compute_source_tag(batch: FeatureBatch) -> Array:
    return batch.gather_aligned(batch.source.annotations.tags, _NULL)


@register_word_feature("is_stop_word", "target stop words", number=23)
def compute_is_stop_word(batch: FeatureBatch) -> Array:
    return batch.resources["target stop words"][batch.target.lowercase_keys]


@register_word_feature("is_punctuation", number=24)
def compute_is_punctuation(batch: FeatureBatch) -> Array:
    return batch.target.map_words(_PUNCTUATION.__contains__, int)


@register_word_feature("is_proper_noun", "target tagger", number=25)
def compute_is_proper_noun(batch: FeatureBatch) -> Array:
    return batch.target.match_classes({"PROPN"}).astype(int)


@register_word_feature("is_number", number=26)
def compute_is_number(batch: FeatureBatch) -> Array:
    return batch.target.map_words(lambda token: bool(_NUMBER.fullmatch(token)), int)


@register_word_feature("has_dependency", "target parser", number=27)
def compute_has_dependency(batch: FeatureBatch) -> Array:
    """Return 1 for a word in a dependency other than "punct", which would link every word."""
    target, parse = batch.target, batch.target.annotations
    heads = parse.heads.astype(np.int64)
    linked = (heads != target.position) & (parse.relations != "punct")
    linked[(target.starts[target.row_indices] + heads)[linked]] = True
    return linked.astype(int)


@register_word_feature("senses", "target senses", number=28)
def compute_senses(batch: FeatureBatch) -> Array:
    return batch.resources["target senses"][batch.target.lowercase_keys]


@register_word_feature("source_senses", "aligner", "source senses", number=31)
def compute_source_senses(batch: FeatureBatch) -> Array:
    return batch.gather_aligned(batch.resources["source senses"][batch.source.lowercase_keys], 0)


@register_word_feature("in_pseudo_reference", PSEUDO_REFERENCES, number=29)
def compute_in_pseudo_reference(batch: FeatureBatch) -> Array:
    is_present: list[bool] = []
    for tokens, references in zip(
        batch.target.tokens, batch.texts.extras[PSEUDO_REFERENCES], strict=True
    ):
        reference_words = {
            token for text in references for token in batch.tokenize_text("target", text)
        }
        is_present += map(reference_words.__contains__, tokens)
    return np.array(is_present, int)


def _count_aligned_translations(threshold: float, batch: FeatureBatch) -> Array:
    return batch.gather_aligned(batch.source.get_translation_counts(threshold, lowercase=False), 0)


for number, threshold in enumerate((0.05, 0.1, 0.2, 0.5), 33):
    name = f"source_word_translations_above_{threshold}"
    register_word_feature(name, "aligner", "translation counts", number=number)(
        partial(_count_aligned_translations, threshold)
    )


def _compute_longest_known_ngram(side: str, tags: bool, batch: FeatureBatch) -> Array:
    orders = range(1, COUNT_ORDER + 1)
    longest = np.max(
        [n * (batch.get_side(side).get_word_counts(n, tags) >= MIN_KNOWN_COUNT) for n in orders],
        axis=0,
    )
    return batch.gather_aligned(longest, 0) if side == "source" else longest


for number, name, side, requirements in (
    (37, "longest_known_ngram", "target", ["target counts"]),
    (38, "source_longest_known_ngram", "source", ["aligner", "source counts"]),
    (39, "longest_known_tag_ngram", "target", ["target tagger", "target tag counts"]),
    (
        40,
        "source_longest_known_tag_ngram",
        "source",
        ["aligner", "source tagger", "source tag counts"],
    ),
):
    register_word_feature(name, *requirements, number=number)(
        partial(_compute_longest_known_ngram, side, "tag" in name)
    )


# Additions to the original QuEst++, most of whose values are too sparse for a small training set.
_register_general_feature = partial(register_word_feature, sets=("word-general",))
_register_general_feature("ending")(
    lambda batch: batch.target.map_words(lambda token: token[-2:].lower(), object)
)
_register_general_feature("is_capitalised")(
    lambda batch: batch.target.map_words(lambda token: token[0].isupper(), int)
)


@_register_general_feature("is_copied")
def compute_is_copied(batch: FeatureBatch) -> Array:
    source, target = (
        extend_keys(s.lowercase_keys, s.row_indices.astype(np.uint64))
        for s in (batch.source, batch.target)
    )
    return np.isin(target, source).astype(int)


@_register_general_feature("sentence_length_band")
def compute_sentence_length_band(batch: FeatureBatch) -> Array:
    return (2 * np.log2(batch.target.length[batch.target.row_indices])).astype(int)


@_register_general_feature("log_probability_band", "target language model")
def compute_log_probability_band(batch: FeatureBatch) -> Array:
    scores, known = batch.target.log_probabilities
    return np.where(known, (-2 * scores).astype(int), -1)[batch.target.sentences.is_word]


@_register_general_feature("translation_probability_band", "aligner", "lexical table")
def compute_translation_probability_band(batch: FeatureBatch) -> Array:
    pairs = extend_keys(
        batch.gather_aligned(batch.source.lowercase_keys, 0), batch.target.lowercase_keys
    )
    return (-np.log2(np.maximum(batch.resources["lexical table"][pairs], 2**-11))).astype(int)
