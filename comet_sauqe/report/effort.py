"""The totals of a group of segments: by band, by finding, and by threshold for skipping review."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from comet_sauqe.checks.verdict import requires_review
from comet_sauqe.report.entries import ReportEntry
from comet_sauqe.report.scale import ReportScale

_HISTOGRAM_BIN_COUNT = 20


@dataclass(frozen=True)
class EffortSummary:
    """Statistics of `entries`. Skipped units count only in `skipped_counts` and the findings."""

    entries: Sequence[ReportEntry]
    scale: ReportScale

    @cached_property
    def scored(self) -> list[ReportEntry]:
        """The entries that are not skipped units."""
        return [entry for entry in self.entries if not entry.estimate.skipped]

    @cached_property
    def word_count(self) -> int:
        """The number of source words."""
        return _sum_words(self.scored)

    @cached_property
    def mean(self) -> float | None:
        """The mean value, weighted by source words. None if no entry is scored."""
        weights = [entry.word_count or 1 for entry in self.scored]
        total = sum(e.value * weight for e, weight in zip(self.scored, weights, strict=True))
        return total / sum(weights) if weights else None

    @cached_property
    def bands(self) -> list[tuple[str, int, int]]:
        """The name, segment count and source word count of each band."""
        groups = group_entries(self.scored, lambda entry: self.scale.find_band(entry.value))
        return [
            (name, len(groups[index]), _sum_words(groups[index]))
            for index, name in enumerate(self.scale.band_names)
        ]

    @cached_property
    def histogram(self) -> list[tuple[float, float, int]]:
        """The lower bound, upper bound and segment count of each bin."""
        bounds = self.scale.divide_range(_HISTOGRAM_BIN_COUNT)
        counts = Counter(
            min(int(self.scale.to_fraction(e.value) * _HISTOGRAM_BIN_COUNT), len(bounds) - 2)
            for e in self.scored
        )
        return [(bounds[i], bounds[i + 1], counts[i]) for i in range(_HISTOGRAM_BIN_COUNT)]

    @cached_property
    def finding_counts(self) -> Counter[str]:
        """The number of segments in which each check has a finding."""
        return Counter(
            check
            for entry in self.entries
            for check in dict.fromkeys(finding.check for finding in entry.estimate.findings)
        )

    @cached_property
    def flagged_count(self) -> int:
        """The number of segments with any finding."""
        return sum(bool(entry.estimate.findings) for entry in self.entries)

    @cached_property
    def skipped_counts(self) -> Counter[str]:
        """The number of skipped units for each reason."""
        return Counter(entry.estimate.skipped for entry in self.entries if entry.estimate.skipped)

    @cached_property
    def skip_review_share(self) -> float:
        """The share of source words that skip review, or of segments if the words are unknown."""
        return self._compute_share(entry for entry in self.scored if entry.estimate.skip_review)

    def compute_skip_shares(self, thresholds: Sequence[float]) -> list[float]:
        """Return what `skip_review_share` would be with each of `thresholds`."""
        to_cost = self.scale.to_cost
        eligible = [(to_cost(e.value), e) for e in self.scored if not requires_review(e.estimate)]
        return [
            self._compute_share(entry for cost, entry in eligible if cost <= limit)
            for limit in map(to_cost, thresholds)
        ]

    def _compute_share(self, entries: Iterable[ReportEntry]) -> float:
        if self.word_count:
            return _sum_words(entries) / self.word_count
        return len(list(entries)) / max(1, len(self.scored))


def _sum_words(entries: Iterable[ReportEntry]) -> int:
    return sum(entry.word_count or 0 for entry in entries)


def group_entries[Key](
    entries: Iterable[ReportEntry], get_key: Callable[[ReportEntry], Key]
) -> defaultdict[Key, list[ReportEntry]]:
    """Return the entries with each key, in order of first appearance."""
    groups = defaultdict(list)
    for entry in entries:
        groups[get_key(entry)].append(entry)
    return groups
