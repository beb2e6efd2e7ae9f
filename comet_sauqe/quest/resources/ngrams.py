"""N-grams of sentences, and their counts in a corpus."""

from functools import cached_property

import numpy as np

from comet_sauqe.quest.resources.tables import Array, Keys, LookupTable, extend_keys, hash_words

START, END = hash_words(["<s>", "</s>"])
COUNT_ORDER = 4
MIN_KNOWN_COUNT = 3  # an n-gram is known if it occurs at least this often in the corpus


class PaddedSentences:
    """Concatenated hashes of words or tags, with <s> and </s> around each sentence."""

    def __init__(self, symbols: Keys, lengths: Array) -> None:
        self.lengths = lengths
        starts = np.cumsum(lengths + 2) - (lengths + 2)
        self.position = (np.arange((lengths + 2).sum()) - starts.repeat(lengths + 2)).astype(
            np.int32
        )
        self.is_word = self.position > 0
        self.is_word[starts + lengths + 1] = False
        padded = np.where(self.position == 0, START, END)
        padded[self.is_word] = symbols
        self._keys = [padded]

    @cached_property
    def sentence_indices(self) -> Array:
        """The index of the sentence that contains each symbol."""
        return np.arange(len(self.lengths)).repeat(self.lengths + 2)

    def compute_keys(self, order: int) -> Keys:
        """Return the key of the n-gram that ends at each symbol, or 0 if too few precede it."""
        while len(self._keys) < order:
            longer = extend_keys(np.roll(self._keys[-1], 1), self._keys[0])
            longer[self.position < len(self._keys)] = 0
            self._keys.append(longer)
        return self._keys[order - 1]

    def get_inner_mask(self, order: int) -> Array:
        """Return, for each word, whether the n-gram that ends there has no <s> or </s>."""
        return self.position[self.is_word] >= order


def count_ngrams(corpus: PaddedSentences) -> LookupTable:
    """Count every word and every known n-gram. `notes` holds each order's quartile bounds."""
    keys, counts, quartile_bounds = [], [], []
    for order in range(1, COUNT_ORDER + 1):
        occurrences = corpus.compute_keys(order)[corpus.position >= order - 1]
        distinct, count = np.unique(occurrences, return_counts=True)
        known = np.sort(count[count >= MIN_KNOWN_COUNT])
        quartile_bounds.append(
            known[np.arange(1, 5) * (len(known) - 1) // 4] if len(known) else [0] * 4
        )
        kept = count >= (MIN_KNOWN_COUNT if order > 1 else 1)
        keys.append(distinct[kept])
        counts.append(count[kept])
    return LookupTable.from_items(np.concatenate(keys), np.concatenate(counts), quartile_bounds)


def assign_quartiles(table: LookupTable, counts: Array, order: int) -> Array:
    """Return each count's quartile, from 1 (rarest) to 4, or 0 for an unknown n-gram."""
    return np.where(counts >= MIN_KNOWN_COUNT, table.notes[order - 1].searchsorted(counts) + 1, 0)
