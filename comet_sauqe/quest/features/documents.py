"""Document features: repetition, which measures cohesion, and statistics of sentence scores."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

import numpy as np

from comet_sauqe.quest.features.batch import FeatureBatch, divide_or_zero
from comet_sauqe.quest.features.registry import register_document_feature
from comet_sauqe.quest.features.syntax import TAGGERS, WORD_CLASSES
from comet_sauqe.quest.resources.bundle import SIDES
from comet_sauqe.quest.resources.tables import Array, extend_keys, hash_words
from comet_sauqe.quest.texts import DOCUMENTS, SENTENCE_SCORES


def _compute_repetition(name: str, kind: str, use_lemmas: bool, batch: FeatureBatch) -> Array:
    """Return (occurrences - distinct items) / distinct items. An item is a form and its tag."""
    side = batch.get_side(name)
    forms = hash_words(side.annotations.lemmas) if use_lemmas else side.keys
    # A lemma is paired with its part of speech, because "cat" and "cats" differ in their tags.
    tags = side.annotations.classes if use_lemmas else side.annotations.tags
    is_selected = side.match_classes(WORD_CLASSES[kind])
    distinct = side.sum_by_row(
        is_selected
        & side.mark_first_occurrences(extend_keys(forms, hash_words(tags)) * is_selected)
    )
    return divide_or_zero(side.sum_by_row(is_selected) - distinct, distinct)


def _compute_repetition_ratio(kind: str, use_lemmas: bool, batch: FeatureBatch) -> Array:
    return divide_or_zero(
        *(_compute_repetition(side, kind, use_lemmas, batch) for side in SIDES[::-1])
    )


_ITEMS = {
    "content_word": ("content_word", False),
    "content_lemma": ("content_word", True),
    "noun": ("noun", False),
}
for index, (item, settings) in enumerate(_ITEMS.items()):
    for number, side in enumerate(SIDES[::-1], 9988 + 3 * index):
        register = register_document_feature(
            f"{side}_{item}_repetition", f"{side} tagger", number=number
        )
        register(partial(_compute_repetition, side, *settings))
    register = register_document_feature(
        f"target_to_source_{item}_repetition", *TAGGERS, number=9990 + 3 * index
    )
    register(partial(_compute_repetition_ratio, *settings))


def _summarize_scores(summarize: Callable[[list[float]], float], batch: FeatureBatch) -> Array:
    scores, extras = defaultdict(list), batch.texts.extras
    for name, score in zip(extras[DOCUMENTS], extras[SENTENCE_SCORES], strict=True):
        scores[name].append(score)
    return np.array(list(map(summarize, scores.values())))


_SUMMARIES: dict[str, Callable[[list[float]], float]] = {
    "maximum": max,
    "minimum": min,
    "mean": np.mean,
    "median": np.median,
    "first_quartile": lambda scores: float(np.quantile(scores, 0.25)),
    "third_quartile": lambda scores: float(np.quantile(scores, 0.75)),
}
for name, summarize in _SUMMARIES.items():
    register = register_document_feature(
        f"sentence_score_{name}", SENTENCE_SCORES, sets=("sentence-scores",)
    )
    register(partial(_summarize_scores, summarize))
