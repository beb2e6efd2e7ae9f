"""Word translation probabilities, and the word aligner that uses them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.inputs import InputFile
from comet_sauqe.io.lines import stream_lines
from comet_sauqe.quest.resources.tables import Array, Keys, LookupTable, extend_keys, hash_words
from comet_sauqe.text.numbers import parse_number

THRESHOLDS = (0.01, 0.05, 0.1, 0.2, 0.5)
NULL = "NULL"  # the source of words that have no source word

# fast_align's starting values (Dyer, Chahuneau and Smith, 2013)
TENSION, NULL_PROBABILITY = 4.0, 0.08
_MIN_COPY_PROBABILITY = 0.5  # of a word given itself, so that unseen names and numbers align


class Lexicon(NamedTuple):
    """Word translation probabilities, as three parallel arrays."""

    sources: Keys
    targets: Keys
    probabilities: Array  # of the target, given the source

    def build_pair_table(self) -> LookupTable:
        """Return a table of the probabilities, keyed by `extend_keys(source, target)`."""
        return LookupTable.from_items(extend_keys(self.sources, self.targets), self.probabilities)

    def count_translations(self) -> LookupTable:
        """Return each source word's number of translations above each of THRESHOLDS."""
        words, rows = np.unique(self.sources, return_inverse=True)
        counts = [np.bincount(rows, self.probabilities > threshold) for threshold in THRESHOLDS]
        return LookupTable(words, np.stack(counts, axis=1).astype(np.int32))


def read_lexicon(path: Path, encoding: str | None = None) -> Lexicon:
    """Read lines of `source target probability`. If any number is negative, all are natural logs.

    Raises:
        SauqeError: If the file is empty, or a line is malformed.
    """
    words, numbers = [], []
    for number, line in enumerate(stream_lines(InputFile(path, encoding)), 1):
        if cells := line.split("\t") if line.count("\t") == 2 else line.split():
            if len(cells) != 3:
                raise SauqeError(f"{path}, line {number}: expected source, target and probability")
            words.append(cells[:2])
            numbers.append(parse_number(cells[2], f"{path}, line {number}"))
            if numbers[-1] > 1.001:
                raise SauqeError(f"{path}, line {number}: {cells[2]} is not a probability")
    if not numbers:
        raise SauqeError(f"{path} is empty")
    sources, targets = map(hash_words, zip(*words, strict=True))
    return Lexicon(sources, targets, np.exp(numbers) if min(numbers) < 0 else np.array(numbers))


def compute_diagonal_prior(
    target_index: int, target_length: int, source_length: int, tension: float
) -> Array:
    """Return the prior probability that the target word aligns to each source word."""
    source_positions = (np.arange(source_length) + 1) / source_length
    distances = np.abs(source_positions - (target_index + 1) / target_length)
    weights = np.exp(-tension * distances)
    return weights / weights.sum()


def align_words(table: LookupTable, source: Keys, target: Keys) -> list[tuple[int, int]]:
    """Return (source index, target index) for each target word that does not align to NULL."""
    links = []
    null_scores = NULL_PROBABILITY * table[extend_keys(hash_words([NULL]), target)]
    for start in range(0, len(target) if len(source) else 0, 64):  # blocks bound the memory
        words = target[start : start + 64, None]
        likelihoods = np.maximum(
            table[extend_keys(source, words)], _MIN_COPY_PROBABILITY * (source == words)
        )
        for target_index, row in enumerate(likelihoods, start):
            scores = (
                (1 - NULL_PROBABILITY)
                * row
                * compute_diagonal_prior(target_index, len(target), len(source), TENSION)
            )
            if scores.max() > null_scores[target_index]:
                links.append((int(scores.argmax()), target_index))
    return links
