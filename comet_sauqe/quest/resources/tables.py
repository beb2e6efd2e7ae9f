"""64-bit hashes of words and n-grams, and sorted lookup tables keyed by them.

Every resource is such a table, so it loads without parsing and a batch needs one lookup call.
"""

import hashlib
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from comet_sauqe.errors import SauqeError

Array = NDArray[Any]
Keys = NDArray[np.uint64]

_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio


def hash_text(text: str) -> int:
    """Return the unsigned 64-bit hash of the exact code points of `text`."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little")


@lru_cache(1 << 17)
def _hash_word(word: str) -> int:
    return hash_text(unicodedata.normalize("NFC", word))


def hash_words(words: Iterable[str]) -> Keys:
    """Return the key of each word. Canonically equivalent words have equal keys."""
    return np.fromiter(map(_hash_word, words), np.uint64)


def extend_keys(prefixes: Keys, words: Keys) -> Keys:
    """Return the keys of the n-grams that result from appending `words` to `prefixes`."""
    mixed = prefixes * _HASH_MULTIPLIER
    return (mixed ^ (mixed >> np.uint64(32))) + words


@dataclass(frozen=True)
class LookupTable:
    """A mapping from keys to values. The field names are serialized."""

    keys: Keys  # ascending
    values: Array  # a value, or a row of them, for each key
    notes: Array = field(default_factory=lambda: np.zeros(0))  # table-level metadata

    @classmethod
    def from_items(cls, keys: Keys, values: Array, notes: Sequence[Any] | Array = ()) -> Self:
        """Build a table from unsorted `keys`. A duplicate key keeps its first value."""
        distinct, first_indices = np.unique(keys, return_index=True)
        return cls(distinct, values[first_indices], np.array(notes, np.float64))

    def find_values(self, keys: Keys) -> tuple[Array, Array]:
        """Return whether each of `keys` is present, and its value, or 0 if it is absent."""
        values = np.zeros(keys.shape + self.values.shape[1:], self.values.dtype)
        if not len(self.keys):
            return np.zeros(keys.shape, bool), values
        indices = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        found = self.keys[indices] == keys
        values[found] = self.values[indices[found]]
        return found, values

    def __getitem__(self, keys: Keys) -> Array:
        return self.find_values(keys)[1]


def save_arrays(path: Path, arrays: dict[str, Array]) -> None:
    """Write `arrays` to `path` in the safetensors format."""
    path.write_bytes(save({name: np.ascontiguousarray(array) for name, array in arrays.items()}))


def load_arrays(path: Path) -> dict[str, Array]:
    """Read a safetensors file, or raise `SauqeError` if it is corrupt."""
    try:
        return load(path.read_bytes())
    except SafetensorError:
        raise SauqeError(f"{path} is truncated or corrupt") from None
