"""Training word translation probabilities by expectation-maximization (EM)."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import NamedTuple, Self

import numba
import numpy as np
from scipy.sparse import csr_array

from comet_sauqe.progress import track_progress
from comet_sauqe.quest.resources.lexicon import (
    NULL,
    NULL_PROBABILITY,
    TENSION,
    Lexicon,
    compute_diagonal_prior,
)
from comet_sauqe.quest.resources.tables import Array, Keys, hash_words

_IBM1_ITERATIONS, _DIAGONAL_ITERATIONS = 5, 3
_MAX_SENTENCE_LENGTH = 100  # in words; the cost is quadratic in the length
_PRUNING_THRESHOLD = 1e-6  # pruning after each iteration speeds up the next
_MIN_SAVED_PROBABILITY = 1e-3
_SHARD_COUNT = 2  # fixed, so that sums are taken in the same order on any machine


class EncodedCorpus(NamedTuple):
    """One side of a corpus."""

    words: Array  # indices into `vocabulary`, with all sentences concatenated
    bounds: Array  # the start offset of each sentence, then the total length
    vocabulary: Keys

    @classmethod
    def from_sentences(cls, sentences: Sequence[Sequence[str]]) -> Self:
        """Encode tokenized `sentences`."""
        vocabulary, words = np.unique(hash_words(chain(*sentences)), return_inverse=True)
        return cls(words.astype(np.int32), np.cumsum([0, *map(len, sentences)]), vocabulary)

    def build_occurrence_matrix(self) -> csr_array:
        """Return a boolean matrix of shape [sentences, vocabulary]."""
        shape = len(self.bounds) - 1, len(self.vocabulary)
        return csr_array(
            (np.ones(len(self.words), bool), self.words, self.bounds), shape, copy=True
        )


_compute_diagonal_prior = numba.njit(compute_diagonal_prior)


@numba.njit(nogil=True)
def _compute_expected_counts(
    source: EncodedCorpus,
    target: EncodedCorpus,
    sentences: Array,
    table: tuple[Array, Array, Array],
    null: Array,
    tension: float,
) -> tuple[Array, Array]:
    """Run the E step. `table` is in CSR form, with a row for each target word."""
    starts, columns, probabilities = table
    counts, null_counts = np.zeros(len(probabilities)), np.zeros(len(null))
    entry_indices = np.empty(_MAX_SENTENCE_LENGTH, np.int64)
    for sentence in sentences:
        sources = source.words[source.bounds[sentence] : source.bounds[sentence + 1]]
        targets = target.words[target.bounds[sentence] : target.bounds[sentence + 1]]
        null_probability = NULL_PROBABILITY if tension else 1 / (len(sources) + 1)
        for j, word in enumerate(targets):
            row = columns[starts[word] : starts[word + 1]]
            weights = (1 - null_probability) * _compute_diagonal_prior(
                j, len(targets), len(sources), tension
            )
            for i, candidate in enumerate(sources):
                offset = np.searchsorted(row, candidate)
                is_present = offset < len(row) and row[offset] == candidate
                entry_indices[i] = starts[word] + offset if is_present else 0
                weights[i] *= probabilities[entry_indices[i]] if is_present else 0.0
            total = weights.sum() + null_probability * null[word] + 1e-300
            null_counts[word] += null_probability * null[word] / total
            for i in range(len(sources)):
                counts[entry_indices[i]] += weights[i] / total
    return counts, null_counts


def train_lexicons(source: EncodedCorpus, target: EncodedCorpus) -> tuple[Lexicon, Lexicon]:
    """Return IBM model 1's lexicon, and that lexicon trained further with a diagonal prior."""
    sentence_indices = np.flatnonzero(
        np.maximum(np.diff(source.bounds), np.diff(target.bounds)) <= _MAX_SENTENCE_LENGTH
    )
    table = csr_array(
        target.build_occurrence_matrix()[sentence_indices].T
        @ source.build_occurrence_matrix()[sentence_indices],
        dtype=np.float64,
    )
    table.sort_indices()
    null, lexicons = np.ones(len(target.vocabulary)), []
    for tension, iterations in (0.0, _IBM1_ITERATIONS), (TENSION, _DIAGONAL_ITERATIONS):
        for _ in track_progress(range(iterations), iterations, unit="iteration"):
            null = _run_em_iteration(source, target, sentence_indices, table, null, tension)
        lexicons.append(_build_lexicon(source.vocabulary, target.vocabulary, table, null))
    return lexicons[0], lexicons[1]


def _run_em_iteration(
    source: EncodedCorpus,
    target: EncodedCorpus,
    sentence_indices: Array,
    table: csr_array,
    null: Array,
    tension: float,
) -> Array:
    """Update `table` in place, and return the new probabilities given NULL."""
    arguments = (table.indptr, table.indices, table.data), null, tension
    with ThreadPoolExecutor(_SHARD_COUNT) as pool:
        shards = pool.map(
            lambda n: _compute_expected_counts(
                source, target, sentence_indices[n::_SHARD_COUNT], *arguments
            ),
            range(_SHARD_COUNT),
        )
        counts, null_counts = (np.sum(shard, axis=0) for shard in zip(*shards, strict=True))
    table.data = counts / (np.bincount(table.indices, counts)[table.indices] + 1e-300)
    table.data[table.data < _PRUNING_THRESHOLD] = 0
    table.eliminate_zeros()
    return null_counts / max(null_counts.sum(), 1e-300)


def _build_lexicon(sources: Keys, targets: Keys, table: csr_array, null: Array) -> Lexicon:
    entries = table.tocoo()
    kept = entries.data >= _MIN_SAVED_PROBABILITY
    return Lexicon(
        np.concatenate([sources[entries.col[kept]], hash_words([NULL]).repeat(len(targets))]),
        np.concatenate([targets[entries.row[kept]], targets]),
        np.concatenate([entries.data[kept], null]).astype(np.float32),
    )
