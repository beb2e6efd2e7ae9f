"""HTER and OK/BAD tags from the tokens of a translation and of its post-edit.

This is the only module that uses sacrebleu's private API.
"""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Levenshtein
from sacrebleu.metrics.lib_ter import _MAX_SHIFT_CANDIDATES, _shift

from comet_sauqe.errors import SauqeError
from comet_sauqe.text.numbers import factorize_items

MAX_TOKENS = 1000  # on either side, since alignment takes quadratic memory

# sacrebleu's codes for the operations that turn a translation into its post-edit.
_MATCH, _SUBSTITUTION, _INSERTION, _DELETION = " ", "s", "i", "d"


def check_alignable(tokens: Sequence[str], location: str) -> None:
    """Raise `SauqeError`, naming `location`, if there are more than `MAX_TOKENS` tokens."""
    if len(tokens) > MAX_TOKENS:
        raise SauqeError(f"{location}: {len(tokens):,} tokens, and the limit is {MAX_TOKENS:,}")


def compute_hter(translation: Sequence[str], post_edit: Sequence[str]) -> float:
    """Return tercom's default edit rate (case ignored, shifts allowed), capped at 1.

    The search for shifts is sacrebleu's. Its pure-Python edit distance is replaced, because it is
    ten times slower.
    """
    hypothesis, reference = _encode_tokens(translation, post_edit)

    def compute_distance(candidate: list[int]) -> tuple[int, str]:
        operations = _align_tokens(hypothesis, reference) if candidate is hypothesis else ""
        return Levenshtein.distance(candidate, reference), operations

    shift_count = candidate_count = 0
    while hypothesis != reference:
        gain, shifted, candidate_count = _shift(
            hypothesis,  # type: ignore[arg-type]
            reference,  # type: ignore[arg-type]
            compute_distance,
            candidate_count,
        )
        if gain <= 0 or candidate_count >= _MAX_SHIFT_CANDIDATES:
            break
        shift_count, hypothesis = shift_count + 1, list(map(int, shifted))
    edit_count = shift_count + Levenshtein.distance(hypothesis, reference)
    return min(1.0, edit_count / max(len(reference), 1))


@dataclass(frozen=True)
class EditTags:
    """The tags that a post-edit implies. True means BAD."""

    words: list[bool]  # one for each token of the translation
    gaps: list[bool]  # one before each of those tokens, and one after the last
    post_edit: list[bool]  # for each token of the post-edit, whether the translation lacks it


def compute_edit_tags(translation: Sequence[str], post_edit: Sequence[str]) -> EditTags:
    """Return WMT's tags: align without shifts and ignoring case, then tag a change of case BAD."""
    tags = EditTags([], [False] * (len(translation) + 1), [])
    for operation in _align_tokens(*_encode_tokens(translation, post_edit)):
        if operation == _INSERTION:
            tags.gaps[len(tags.words)] = True
            tags.post_edit.append(True)
        elif operation == _DELETION:
            tags.words.append(True)
        else:
            before, after = translation[len(tags.words)], post_edit[len(tags.post_edit)]
            is_changed = _compose_token(before) != _compose_token(after)
            tags.words.append(is_changed)
            tags.post_edit.append(is_changed)
    return tags


def compute_source_tags(
    source_length: int, links: Iterable[tuple[int, int]], target_tags: Sequence[bool]
) -> list[bool]:
    """Return, for each source token, whether a (source, target) link joins it to a BAD token."""
    bad_indices = {source for source, target in links if target_tags[target]}
    return [index in bad_indices for index in range(source_length)]


def _compose_token(token: str) -> str:
    return unicodedata.normalize("NFC", token)


def _encode_tokens(first: Sequence[str], second: Sequence[str]) -> tuple[list[int], list[int]]:
    """Return integer ids that are equal for tokens that differ only in case or Unicode form."""
    ids = factorize_items(_compose_token(token).lower() for token in (*first, *second))
    return ids[: len(first)], ids[len(first) :]


def _align_tokens(hypothesis: Sequence[int], reference: Sequence[int]) -> str:
    """Return a shortest sequence of operations. Ties affect tags, and are broken as in tercom."""
    # Each cell holds the distance minus its column index, which makes a row a running minimum.
    is_equal = np.equal.outer(hypothesis, reference)
    cost = np.zeros((len(hypothesis) + 1, len(reference) + 1), np.int32)
    for previous_row, row, matches in zip(cost, cost[1:], is_equal, strict=False):
        np.add(previous_row, 1, out=row)
        np.minimum(row[1:], previous_row[:-1] - matches, out=row[1:])
        np.minimum.accumulate(row, out=row)
    operations, i, j = [], len(hypothesis), len(reference)
    while i or j:
        if i and j and cost[i, j] == cost[i - 1, j - 1] - is_equal[i - 1, j - 1]:
            i, j = i - 1, j - 1
            operations.append(_MATCH if is_equal[i, j] else _SUBSTITUTION)
        elif i and cost[i, j] == cost[i - 1, j] + 1:
            i -= 1
            operations.append(_DELETION)
        else:
            j -= 1
            operations.append(_INSERTION)
    return "".join(reversed(operations))
