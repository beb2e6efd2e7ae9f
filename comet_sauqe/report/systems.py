"""Recognizing files as the output of competing systems, and comparing the systems by segment."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from os.path import basename, dirname
from typing import NamedTuple

from comet_sauqe.report.entries import ReportEntry
from comet_sauqe.report.scale import ReportScale
from comet_sauqe.segment import Segment
from comet_sauqe.text.segmentation import normalize_text


class FileRole(NamedTuple):
    """The system and the document that a whole file stands for. Either may be empty."""

    system: str = ""
    document: str = ""


class SegmentComparison(NamedTuple):
    """One system's translation of a segment, against those of the other systems."""

    group: int  # equal for all translations of the segment
    difference: float  # its value minus the best of the others, at the displayed precision
    spread: float  # between the best and the worst translation
    is_win: bool
    is_tie: bool  # whether it shares the best value


def assign_file_roles(files: Sequence[tuple[str, Sequence[Segment]]]) -> list[FileRole]:
    """Return the role of each (name, segments) of `files`.

    Files with the same sources and target language are systems, if every such group of files has
    the same size. With several groups, each is a document. Otherwise every file is a document.
    """
    if len(files) == 1:
        return [FileRole()]
    languages = [_get_target_language(segments) for _, segments in files]
    groups: dict[Hashable, list[str]] = defaultdict(list)
    for (name, segments), language in zip(files, languages, strict=True):
        sources = tuple(sorted(normalize_text(segment.src) for segment in segments))
        is_comparable = any(sources) and not any("system" in s.fields for s in segments)
        groups[(sources, all(languages) and language) if is_comparable else name].append(name)
    sizes = set(map(len, groups.values()))
    if len(sizes) > 1 or sizes == {1}:
        return [FileRole(document=name) for name, _ in files]
    ordered = [sorted(group) if len(groups) > 1 else group for group in groups.values()]
    columns = list(zip(*ordered, strict=True))  # the files of each system
    directories = [set(map(dirname, column)) for column in columns]
    by_directory = len(groups) > 1 and len(set().union(*directories)) == len(columns)
    by_directory = by_directory and all(len(names) == 1 for names in directories)
    roles = {}
    for column in columns:
        system = dirname(column[0]) or "." if by_directory else ", ".join(column)
        for name, first in zip(column, columns[0], strict=True):
            document = basename(first) if by_directory else first
            roles[name] = FileRole(system, document if len(groups) > 1 else "")
    return [roles[name] for name, _ in files]


def _get_target_language(segments: Sequence[Segment]) -> str:
    """Return the primary subtag, so that "de" and "de-DE" are one language."""
    tag = segments[0].fields.get("language", "") if segments else ""
    return tag.replace("_", "-").partition("-")[0].lower()


def compare_systems(
    entries: Sequence[ReportEntry], scale: ReportScale
) -> dict[int, SegmentComparison]:
    """Return the comparison of each entry that another system also translated, by entry index."""
    occurrences: Counter[Hashable] = Counter()
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for index, entry in enumerate(entries):
        source = normalize_text(entry.segment.src)
        occurrences[entry.system, source] += 1
        if not entry.estimate.skipped:
            groups[source, occurrences[entry.system, source]].append(index)
    comparisons = {}
    for group, indices in enumerate(groups.values()):
        costs = [scale.to_cost(round(entries[i].value, scale.decimals)) for i in indices]
        ranked = sorted(costs)
        for index, cost in zip(indices, costs, strict=True) if len(indices) > 1 else ():
            margin = cost - (ranked[1] if cost == ranked[0] else ranked[0])
            difference, spread = scale.to_cost(margin), ranked[-1] - ranked[0]
            comparisons[index] = SegmentComparison(
                group, round(difference, 9), round(spread, 9), margin < 0, margin == 0
            )
    return comparisons
