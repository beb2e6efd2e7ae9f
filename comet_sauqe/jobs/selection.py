"""Choosing by score: the pairs of a corpus to keep, and the best of several translations."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction

from comet_sauqe.estimate import Estimate
from comet_sauqe.io.formats.document import Record, ScoredRecords

EstimatePredicate = Callable[[Estimate], bool]


def _is_eligible(record: Record, estimate: Estimate) -> bool:
    """Return False, whatever the score, for an empty side, a finding, a flag or a skipped unit."""
    segment = record.segment
    has_text = segment and segment.src.strip() and segment.mt.strip()
    return bool(has_text) and not (estimate.findings or estimate.flag or estimate.skipped)


def filter_records(rows: ScoredRecords, predicate: EstimatePredicate) -> ScoredRecords:
    """Yield the eligible pairs that satisfy `predicate`, and every record that is not a pair."""
    for record, estimate in rows:
        if estimate is None or (_is_eligible(record, estimate) and predicate(estimate)):
            yield record, estimate


def make_top_fraction_predicate(fraction: Fraction, rows: ScoredRecords) -> EstimatePredicate:
    """Return a stateful predicate that accepts the best `fraction` of `rows`, in a second pass.

    Scores are counted at five significant figures, which bounds the memory. Of the pairs that tie
    at the threshold, the earliest are accepted.
    """
    total, counts = 0, Counter[float]()
    for record, estimate in rows:
        total += estimate is not None
        if estimate and _is_eligible(record, estimate):
            counts[_round_score(estimate)] += 1
    remaining_count, threshold = math.floor(fraction * total + Fraction(1, 2)), -math.inf
    for score in sorted(counts, reverse=True):
        if counts[score] >= remaining_count:
            threshold = score
            break
        remaining_count -= counts[score]

    def is_in_top_fraction(estimate: Estimate) -> bool:
        nonlocal remaining_count
        if _round_score(estimate) != threshold:
            return _round_score(estimate) > threshold
        remaining_count -= 1
        return remaining_count >= 0

    return is_in_top_fraction


def _round_score(estimate: Estimate) -> float:
    return float(f"{estimate.score:.5g}")


def find_best_candidate(candidates: Sequence[tuple[Record, Estimate | None]]) -> int:
    """Return the index of the best translation of one source.

    An eligible candidate beats any other, then the higher score wins, and then the lower index.
    """
    keys = [
        (_is_eligible(record, estimate), not estimate.skipped and estimate.score, -index)
        for index, (record, estimate) in enumerate(candidates)
        if estimate
    ]
    return -max(keys)[-1]
