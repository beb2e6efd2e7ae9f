"""Tokenised pairs: windows for long ones, and batches of similar length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

from comet_sauqe.text.segmentation import Span
from comet_sauqe.text.tags import GAPS, SOURCE_WORDS

# A CPU is fastest on what fits its cache, and a GPU on as much as it can be given.
TOKENS_PER_BATCH = {"cpu": 512, "cuda": 16384, "mps": 4096}
_REFERENCE_WIDTH = 768  # of the network that those budgets are for
_MAX_BUDGET_FACTOR = 4


def compute_token_budget(device_type: str, width: int) -> int:
    """Return the tokens in a batch. A narrow network gets more, to amortize each call's cost."""
    return TOKENS_PER_BATCH[device_type] * min(
        _MAX_BUDGET_FACTOR, max(1, _REFERENCE_WIDTH // width)
    )


@dataclass(frozen=True)
class TokenPair:
    """Subword ids, without special tokens."""

    source: list[int]
    target: list[int]
    source_spans: list[Span] = field(default_factory=list)  # in characters, where they are known
    target_spans: list[Span] = field(default_factory=list)
    features: Sequence[float] = ()  # of the whole pair, which each of its parts keeps

    def __len__(self) -> int:
        return len(self.source) + len(self.target)

    def get_spans(self, kind: str) -> list[Span]:
        """Return the subwords' spans on the side that has this `kind` of tag."""
        return self.source_spans if kind == SOURCE_WORDS else self.target_spans

    def count_tags(self, kind: str) -> int:
        """Return the number of tags of this `kind`."""
        return len(self.source) if kind == SOURCE_WORDS else len(self.target) + (kind == GAPS)

    def truncate_to(self, limit: int) -> "TokenPair":
        """Shorten the longer side (the translation on a tie) until `limit` subwords remain."""
        target = min(len(self.target), max(limit // 2, limit - len(self.source)))
        return self._slice_pair(slice(limit - target), slice(target))

    def split_windows(self, limit: int) -> list["TokenPair"]:
        """Divide both sides evenly into the fewest pairs of at most `limit` subwords."""
        if len(self) <= limit:
            return [self]
        sides = len(self.source), len(self.target)
        parts = next(n for n in count(1) if sum(-(-side // n) for side in sides) <= limit)
        return [
            self._slice_pair(*(slice(i * side // parts, (i + 1) * side // parts) for side in sides))
            for i in range(parts)
        ]

    def _slice_pair(self, source: slice, target: slice) -> "TokenPair":
        spans = self.source_spans[source], self.target_spans[target]
        return TokenPair(self.source[source], self.target[target], *spans, self.features)


def build_token_pairs(
    ids: Sequence[list[int]], spans: Sequence[list[Span]] = ()
) -> list[TokenPair]:
    """Return pairs from lists in which sources and translations alternate."""
    spans = spans or [[]] * len(ids)
    return [TokenPair(ids[i], ids[i + 1], spans[i], spans[i + 1]) for i in range(0, len(ids), 2)]


def batch_by_length(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Group indices, longest first, so that a batch padded to its longest is within `budget`."""
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    start = 0
    while start < len(order):
        size = max(1, budget // max(1, lengths[order[start]]))
        yield order[start : start + size]
        start += size


def batch_evenly(lengths: Sequence[int], batch_count: int) -> list[list[int]]:
    """Group indices, longest first, into at most `batch_count` batches of similar total length."""
    batches: list[list[int]] = [[] for _ in range(batch_count)]
    totals = [0] * batch_count
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        smallest = totals.index(min(totals))
        batches[smallest].append(index)
        totals[smallest] += lengths[index]
    return [batch for batch in batches if batch]
