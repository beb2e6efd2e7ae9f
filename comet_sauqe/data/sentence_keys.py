"""Hashes of sentences, for finding duplicates and overlap with training data."""

import hashlib
import unicodedata
from collections.abc import Iterable

import numpy as np
import regex
from numpy.typing import NDArray

_NOT_ALPHANUMERIC = regex.compile(r"[^\p{L}\p{M}\p{N}]+")
# Punctuation between two digits is part of a number. Tokenizers may put spaces around it.
_KEY_PARTS = regex.compile(r"[\p{L}\p{M}\p{N}]+|(?<=\d\s*)[.,:/-](?=\s*\d)")


def compute_sentence_key(text: str) -> int:
    """Return a signed 64-bit hash that ignores case, Unicode normal form and tokenization.

    Spacing and punctuation are ignored, except for punctuation between digits, as in "1.5".
    """
    content = "".join(_KEY_PARTS.findall(unicodedata.normalize("NFC", text)))
    return _hash_text(content.casefold(), salt=b"2")


def match_sentences(texts: Iterable[str], stored_keys: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Return whether each of `texts` has a key in `stored_keys`.

    Models and resources from version 0.1 store unsalted keys that ignore all punctuation and depend
    on the normal form. Those match too. The salt keeps them from matching any newer key.
    """
    candidates = [
        (compute_sentence_key(text), *map(_compute_version_1_key, _list_normal_forms(text)))
        for text in texts
    ]
    return np.isin(np.array(candidates, np.int64).reshape(-1, 4), stored_keys).any(axis=1)


def _list_normal_forms(text: str) -> tuple[str, str, str]:
    return text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)


def _compute_version_1_key(text: str) -> int:
    return _hash_text(_NOT_ALPHANUMERIC.sub("", text).casefold(), salt=b"")


def _hash_text(text: str, salt: bytes) -> int:
    digest = hashlib.blake2b(text.encode("utf-8"), digest_size=8, salt=salt).digest()
    return int.from_bytes(digest, "little", signed=True)
