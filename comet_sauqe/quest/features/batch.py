"""The input of feature functions: a batch of segments, with lazily computed views."""

import copy
from collections.abc import Callable, Collection, Sequence
from functools import cache, cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np

from comet_sauqe.quest.resources.bundle import Resources
from comet_sauqe.quest.resources.language_model import compute_log_probabilities
from comet_sauqe.quest.resources.lexicon import THRESHOLDS, align_words
from comet_sauqe.quest.resources.linguistics import Annotations, annotate_sentences, tokenize_text
from comet_sauqe.quest.resources.ngrams import PaddedSentences
from comet_sauqe.quest.resources.tables import Array, Keys, extend_keys, hash_words
from comet_sauqe.quest.texts import ALIGNMENTS, Texts
from comet_sauqe.text.numbers import factorize_items


def divide_or_zero(numerator: Any, denominator: Any) -> Array:
    """Divide elementwise, with 0 where `denominator` is 0."""
    return np.divide(
        numerator,
        denominator,
        out=np.zeros(np.shape(numerator)),
        where=np.not_equal(denominator, 0),
    )


class TokenizedSide:
    """The sources or the translations of a batch.

    A per-token array covers all sentences, concatenated. A row is a sentence, or a document after
    `pool_by_document`.
    """

    def __init__(
        self, name: str, tokens: list[list[str]], resources: Resources, parse: bool
    ) -> None:
        self.name, self.tokens, self.resources = name, tokens, resources
        self.words = np.array(list(chain.from_iterable(tokens)), object)
        self.sentence_lengths = np.array(list(map(len, tokens)), np.int64)
        self.starts = np.cumsum(self.sentence_lengths) - self.sentence_lengths
        self.row_count = len(tokens)
        self.row_indices = np.arange(self.row_count).repeat(self.sentence_lengths)  # for each token
        self.position = np.arange(len(self.words)) - self.starts[self.row_indices]
        self._type_ids = np.array(factorize_items(self.words), np.int64)
        self._types = list(dict.fromkeys(self.words))
        self._annotate = cache(lambda: annotate_sentences(resources.pipelines[name], tokens, parse))
        self._counts: dict[tuple[int, bool], Array] = {}

    def pool_by_document(self, document_indices: Array) -> "TokenizedSide":
        """Return a view whose rows are documents, given each sentence's document index."""
        pooled = copy.copy(self)
        pooled.row_indices, pooled.row_count = (
            document_indices[self.row_indices],
            int(document_indices.max()) + 1,
        )
        return pooled

    def map_words(self, function: Callable[[str], Any], dtype: Any = np.float64) -> Array:
        """Return `function(word)` for each token. It is called once for each distinct word."""
        return np.array(list(map(function, self._types)), dtype)[self._type_ids]

    def split_by_sentence(self, token_values: Any) -> list[Any]:
        """Return the slice of `token_values` for each sentence."""
        return [token_values[a:b] for a, b in pairwise([*self.starts.tolist(), len(self.words)])]

    def sum_by_row(self, token_values: Array) -> Array:
        """Return the sum of `token_values` in each row."""
        return np.bincount(self.row_indices, token_values.astype(np.float64), self.row_count)

    def average_by_row(self, token_values: Array) -> Array:
        """Return the mean of `token_values` in each row, or 0 for an empty row."""
        return divide_or_zero(self.sum_by_row(token_values), self.length)

    @property
    def length(self) -> Array:
        """The number of tokens in each row."""
        return np.bincount(self.row_indices, minlength=self.row_count).astype(np.float64)

    def mark_first_occurrences(self, keys: Keys) -> Array:
        """Return, for each token, whether it is the first in its row with its value of `keys`."""
        first = np.zeros(len(keys), bool)
        first[
            np.unique(extend_keys(keys, self.row_indices.astype(np.uint64)), return_index=True)[1]
        ] = True
        return first

    @cached_property
    def keys(self) -> Keys:
        return hash_words(self._types)[self._type_ids]

    @cached_property
    def lowercase_keys(self) -> Keys:
        return hash_words(map(str.lower, self._types))[self._type_ids]

    @property
    def annotations(self) -> Annotations:
        return self._annotate()

    def match_classes(self, classes: Collection[str]) -> Array:
        """Return, for each token, whether its universal part of speech is in `classes`."""
        return np.array([name in classes for name in self.annotations.classes], bool)

    @cached_property
    def sentences(self) -> PaddedSentences:
        return PaddedSentences(self.keys, self.sentence_lengths)

    @cached_property
    def tag_sentences(self) -> PaddedSentences:
        return PaddedSentences(hash_words(self.annotations.tags), self.sentence_lengths)

    def get_ngram_counts(self, order: int, tags: bool = False) -> Array:
        """Return the corpus count of the n-gram that ends at each symbol, <s> and </s> included."""
        if (order, tags) not in self._counts:
            table = self.resources[f"{self.name} tag counts" if tags else f"{self.name} counts"]
            self._counts[order, tags] = table[
                (self.tag_sentences if tags else self.sentences).compute_keys(order)
            ]
        return self._counts[order, tags]

    def get_word_counts(self, order: int = 1, tags: bool = False) -> Array:
        """Return the corpus count of the n-gram of words, or `tags`, that ends at each token."""
        return self.get_ngram_counts(order, tags)[self.sentences.is_word]

    @cached_property
    def log_probabilities(self) -> tuple[Array, Array]:
        return compute_log_probabilities(
            self.resources[f"{self.name} language model"], self.sentences
        )

    def get_translation_counts(self, threshold: float, lowercase: bool) -> Array:
        """Return each token's number of translations with a probability above `threshold`.

        A word is looked up in lower case if `lowercase` is set or the table lacks it as written.
        """
        found, as_written, lowercased = self._translations
        counts = lowercased if lowercase else np.where(found[:, None], as_written, lowercased)
        return counts[:, THRESHOLDS.index(threshold)]

    @cached_property
    def _translations(self) -> tuple[Array, Array, Array]:
        table = self.resources["translation counts"]
        return *table.find_values(self.keys), table[self.lowercase_keys]


class FeatureBatch:
    """Segments, with the resources that the features in `requirements` read."""

    def __init__(
        self, texts: Texts, resources: Resources | None, requirements: Collection[str]
    ) -> None:
        self.texts, self.requirements = texts, requirements
        self.resources = resources or Resources({"source": "", "target": ""})

    def tokenize_text(self, side: str, text: str) -> list[str]:
        """Return the tokens of `text`, in the language of `side`."""
        return tokenize_text(text, self.resources.languages[side], self.texts.tokenized)

    def _build_side(self, name: str, index: int) -> TokenizedSide:
        tokens = [self.tokenize_text(name, pair[index]) for pair in self.texts.pairs]
        return TokenizedSide(
            name, tokens, self.resources, parse=f"{name} parser" in self.requirements
        )

    @cached_property
    def source(self) -> TokenizedSide:
        return self._build_side("source", 0)

    @cached_property
    def target(self) -> TokenizedSide:
        return self._build_side("target", 1)

    def get_side(self, name: str) -> TokenizedSide:
        """Return the side called `name`: "source" or "target"."""
        return self.source if name == "source" else self.target

    def pool_by_document(self, document_indices: Array) -> "FeatureBatch":
        """Return a view whose rows are documents, given each segment's document index."""
        pooled = copy.copy(self)
        pooled.source, pooled.target = (
            self.source.pool_by_document(document_indices),
            self.target.pool_by_document(document_indices),
        )
        return pooled

    def split_lowercase_keys(self) -> list[tuple[Keys, Keys]]:
        """Return the keys of each segment's lowercased source and target tokens."""
        sides = (side.split_by_sentence(side.lowercase_keys) for side in (self.source, self.target))
        return list(zip(*sides, strict=True))

    @cached_property
    def links(self) -> Sequence[Sequence[tuple[int, int]]]:
        """Each segment's word alignment: the user's if given, otherwise the aligner's."""
        if ALIGNMENTS in self.texts.extras:
            return self.texts.extras[ALIGNMENTS]
        return [
            align_words(self.resources["aligner"], *pair) for pair in self.split_lowercase_keys()
        ]

    @cached_property
    def aligned_indices(self) -> Array:
        """For each target token, the index of the source token in its last link, or -1."""
        aligned_indices = np.full(len(self.target.words), -1)
        for row, links in enumerate(self.links):
            for source, target in links:
                aligned_indices[self.target.starts[row] + target] = self.source.starts[row] + source
        return aligned_indices

    def gather_aligned(self, source_values: Array, default: Any) -> Array:
        """Return, for each target token, its aligned source token's value, or `default`."""
        return np.append(source_values, np.array([default], source_values.dtype))[
            self.aligned_indices
        ]
