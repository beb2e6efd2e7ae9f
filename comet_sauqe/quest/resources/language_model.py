"""Back-off n-gram language models, trained on a corpus or read from an ARPA file.

A model is a `LookupTable` of each n-gram's base-10 log-probability and back-off weight.
`notes[0]` is its order.
"""

import re
from array import array
from collections import defaultdict
from functools import reduce
from pathlib import Path

import numpy as np

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.inputs import InputFile
from comet_sauqe.io.lines import stream_lines
from comet_sauqe.quest.resources.ngrams import START, PaddedSentences
from comet_sauqe.quest.resources.tables import Array, LookupTable, extend_keys, hash_words

_LOG_ZERO = -99.0  # as ARPA files write it


def compute_log_probabilities(model: LookupTable, text: PaddedSentences) -> tuple[Array, Array]:
    """Return each symbol's log-probability and whether it is scored.

    <s> and unknown words are not scored, and get 0.
    """
    known, entries = model.find_values(text.compute_keys(1))
    scores = entries[:, 0].astype(np.float64)
    for order in range(2, int(model.notes[0]) + 1):
        backed_off = scores + np.roll(entries[:, 1], 1)
        found, entries = model.find_values(text.compute_keys(order))
        scores = np.where(found, entries[:, 0], backed_off)
    is_scored = known & (text.position > 0)
    return np.where(is_scored, scores, 0.0), is_scored


def train_language_model(corpus: PaddedSentences, order: int = 3) -> LookupTable:
    """Train with interpolated Kneser-Ney smoothing (Chen and Goodman, 1998)."""
    types, end_indices, counts = [], [], []  # one array for each order
    for n in range(1, order + 1):
        valid_indices = np.flatnonzero(corpus.position >= n - 1)
        keys, first, count = np.unique(
            corpus.compute_keys(n)[valid_indices], True, return_counts=True
        )
        types.append(keys)
        end_indices.append(valid_indices[first])
        counts.append(count)

    # For each n-gram above a unigram: the indices of its suffix and of its context.
    suffixes, contexts = (
        [
            types[n].searchsorted(corpus.compute_keys(n + 1)[end_indices[n + 1] - shift])
            for n in range(order - 1)
        ]
        for shift in (0, 1)
    )
    # Lower orders use continuation counts, except for n-grams that start with <s>.
    for n, suffix in enumerate(suffixes):
        preceding = np.bincount(suffix, minlength=len(types[n]))
        counts[n] = np.where(preceding > 0, preceding, counts[n])
    counts[0][types[0] == START] = 0

    probabilities, weights = [counts[0] / counts[0].sum()], []
    for count, suffix, context, shorter in zip(counts[1:], suffixes, contexts, types, strict=False):
        singleton_count, doubleton_count = (count == 1).sum(), (count == 2).sum()
        discount = np.clip(
            singleton_count / max(1, singleton_count + 2 * doubleton_count), 0.1, 0.9
        )
        total = np.bincount(context, count, len(shorter))
        reserved_mass = discount * np.bincount(context, minlength=len(shorter))
        weights.append(np.divide(reserved_mass, total, out=np.ones(len(shorter)), where=total > 0))
        discounted = (count - discount) / total[context]
        probabilities.append(discounted + weights[-1][context] * probabilities[-1][suffix])
    weights.append(np.ones(len(types[-1])))

    entries = np.stack([np.concatenate(probabilities), np.concatenate(weights)], axis=1)
    logs = np.log10(np.maximum(entries, 10**_LOG_ZERO)).astype(np.float32)
    return LookupTable.from_items(np.concatenate(types), logs, [order])


def read_arpa(path: Path, encoding: str | None = None) -> LookupTable:
    """Read an ARPA file, or raise `SauqeError` if it is malformed or truncated."""
    declared_counts: dict[int, int] = {}
    words: dict[int, list[str]] = defaultdict(list)
    numbers, order, has_end_marker = array("f"), 0, False
    interned_words: dict[str, str] = {}  # one object for each word, to save memory
    for number, line in enumerate(stream_lines(InputFile(path, encoding)), 1):
        cells = line.replace("\t", " ").strip(" ").split(" ")
        if heading := line.startswith("\\") and re.fullmatch(r"\\(\d+)-grams:\s*", line):
            order = int(heading[1])
        elif has_end_marker := line.strip() == "\\end\\":
            break
        elif not order and (count := re.fullmatch(r"ngram\s+(\d+)\s*=\s*(\d+)", line.strip())):
            declared_counts[int(count[1])] = int(count[2])
        elif order and line.strip():
            try:
                (weight,) = cells[order + 1 :] or ["0"]
                numbers.extend([float(cells[0]), float(weight)])
                words[order] += [
                    interned_words.setdefault(cells[i + 1], cells[i + 1]) for i in range(order)
                ]
            except (ValueError, IndexError):
                raise SauqeError(f"{path}, line {number}: not an ARPA {order}-gram") from None
    found = {n: len(ngram_words) // n for n, ngram_words in words.items()}
    if (
        not has_end_marker
        or not found
        or found != {n: count for n, count in declared_counts.items() if count}
    ):
        raise SauqeError(f"{path} is not a complete ARPA file: its n-grams do not match \\data\\")
    keys = [
        reduce(extend_keys, hash_words(ngram_words).reshape(-1, n).T)
        for n, ngram_words in words.items()
    ]
    logs = np.nan_to_num(np.array(numbers), nan=_LOG_ZERO).clip(_LOG_ZERO, -_LOG_ZERO)
    return LookupTable.from_items(np.concatenate(keys), logs.reshape(-1, 2), [max(found)])
