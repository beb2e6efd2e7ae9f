"""Reading a report's input files, and scoring the segments that have no stored estimate."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple, Self

from comet_sauqe.checks.verdict import Checker
from comet_sauqe.data.labels import LabelScale
from comet_sauqe.errors import SauqeError
from comet_sauqe.estimate import Estimate
from comet_sauqe.io.formats.document import Document
from comet_sauqe.io.lines import check_line_counts
from comet_sauqe.io.scored_files import has_text_changed, parse_result_columns, read_estimates
from comet_sauqe.jobs.session import ScoringSession
from comet_sauqe.report.entries import ReportEntry
from comet_sauqe.report.scale import ReportScale
from comet_sauqe.report.systems import assign_file_roles
from comet_sauqe.segment import Segment
from comet_sauqe.text.numbers import parse_hter, parse_number
from comet_sauqe.text.segmentation import count_words

logger = logging.getLogger(__name__)

MAX_SEGMENTS = 200_000  # for each input, since the browser holds them all in memory


@dataclass
class ReportInput:
    """One input. All are read before any is scored, so that an invalid one fails early."""

    names: list[str]  # of the file, or of each -t file, whose segments are interleaved
    segments: list[Segment]
    estimates: list[Estimate | None]  # None for a segment that must be scored
    has_text: bool = True  # False for JSON Lines results, whose text may be partial or absent
    stale_count: int = 0  # the segments that were edited or added after the file was scored

    @classmethod
    def read(cls, document: Document) -> Self:
        """Read the segments of `document`, with the estimates that it stores."""
        files = document.inputs[1:] if document.format == "lines" else [document.input]
        names = list(map(str, files))
        if document.format == "jsonl":
            document.input.spool_pipe()
            if rows := list(islice(read_estimates(document.input), MAX_SEGMENTS + 1)):
                return cls(names, [row[0] for row in rows], [row[1] for row in rows], False)
        segments = list(islice(document.read_segments(), MAX_SEGMENTS + 1))
        estimates = [
            Estimate(skipped=segment.skipped) if segment.skipped else parse_result_columns(segment)
            for segment in segments
        ]
        is_copy = any(name.startswith("sauqe_") for s in segments for name in s.fields)
        return cls(names, segments, estimates, stale_count=estimates.count(None) * is_copy)

    def __post_init__(self) -> None:
        if len(self.segments) > MAX_SEGMENTS:
            raise SauqeError(f"{self.names[0]}: a report takes {MAX_SEGMENTS:,} segments at most")

    @property
    def row_count(self) -> int:
        """The number of segments in each of the files."""
        return len(self.segments) // len(self.names)

    def attach_results(self, files: Sequence["ReportInput"]) -> None:
        """Take the estimates of line-aligned text from `files`, one for each -t file.

        An estimate of other text is discarded, so its segment will be scored again.

        Raises:
            SauqeError: If `files` are not JSON Lines results, or differ in length from the text.
        """
        if len(files) != len(self.names) or any(file.has_text for file in files):
            raise SauqeError("with -s and -t, give a file of sauqe score's JSON lines for each -t")
        check_line_counts((file.names[0], file.row_count) for file in (self, *files))
        for index, segment in enumerate(self.segments):
            row_index, file_index = divmod(index, len(files))
            file = files[file_index]
            digest, estimate = (
                file.segments[row_index].fields["sauqe_digest"],
                file.estimates[row_index],
            )
            if (
                estimate
                and _has_valid_offsets(segment, estimate)
                and not has_text_changed(segment, digest)
            ):
                self.estimates[index] = estimate
        self.stale_count = self.estimates.count(None)

    def set_field(self, name: str, values: Sequence[object], origin: object) -> None:
        """Set the field `name` of each row to its item of `values`, which are from `origin`."""
        check_line_counts([(self.names[0], self.row_count), (origin, len(values))])
        self.segments = [
            segment._replace(fields={**segment.fields, name: str(values[index // len(self.names)])})
            for index, segment in enumerate(self.segments)
        ]

    def complete_estimates(self, session: ScoringSession) -> Iterator[Estimate]:
        """Yield each segment's estimate: the stored one with its findings, or else a new one."""
        rows = list(zip(self.segments, self.estimates, strict=True))
        unscored = [segment for segment, estimate in rows if estimate is None]
        scored = iter(session.score(unscored) if unscored else ())
        for segment, estimate in rows:
            if estimate is None:
                yield next(scored)
            elif not _has_valid_offsets(segment, estimate):
                raise SauqeError(f"{segment.location}: the text has changed since it was scored")
            elif self.has_text or _is_legacy_result(segment):
                yield _merge_findings(segment, estimate, session.checker)
            else:
                yield estimate


class ReportData(NamedTuple):
    """Everything that a page is rendered from."""

    entries: list[ReportEntry]
    scale: ReportScale
    skip_threshold: float | None  # of the model, if it scored every segment
    rescored_count: int  # the segments of scored copies that were edited or added after scoring


def collect_entries(
    inputs: Sequence[ReportInput],
    session: ScoringSession,
    rescore: bool = False,
    band_limits: Sequence[float] | None = None,
) -> ReportData:
    """Return an entry for each segment. The model is loaded only if one lacks an estimate.

    Args:
        inputs: The files.
        session: The model and the rule checks.
        rescore: Whether to ignore the stored estimates.
        band_limits: The limits of the bands, if not the scale's defaults.

    Raises:
        SauqeError: If a label is invalid, or HTER is mixed with scores on another scale.
    """
    if rescore:
        inputs = list(map(_discard_estimates, inputs))
    scale, skip_threshold = _resolve_scale(inputs, session, band_limits)
    labels = [[_parse_label(segment, scale) for segment in file.segments] for file in inputs]

    entries = []
    roles = assign_file_roles([(file.names[0], file.segments) for file in inputs])
    for file, role, file_labels in zip(inputs, roles, labels, strict=True):
        if file.stale_count:
            message = "%s: rescoring the segments that changed after it was scored: %d."
            logger.warning(message, ", ".join(file.names), file.stale_count)
        rows = zip(file.segments, file.complete_estimates(session), file_labels, strict=True)
        for index, (segment, estimate, label) in enumerate(rows):
            row_index, file_index = divmod(index, len(file.names))
            name, fields = file.names[file_index], segment.fields
            entry = ReportEntry(
                file=name,
                unit=segment.id or str(row_index + 1),
                system=name if file.names[1:] else fields.get("system") or role.system,
                document="/".join(filter(None, (role.document, fields.get("document")))),
                segment=segment,
                estimate=estimate,
                value=math.nan if estimate.skipped else getattr(estimate, scale.field),
                word_count=count_words(segment.src) if file.has_text or segment.src else None,
                label=label,
            )
            entries.append(entry)
    return ReportData(entries, scale, skip_threshold, sum(file.stale_count for file in inputs))


def _resolve_scale(
    inputs: Sequence[ReportInput], session: ScoringSession, band_limits: Sequence[float] | None
) -> tuple[ReportScale, float | None]:
    """Return the report's scale, and the model's threshold if it scores every segment."""
    stored = [e for file in inputs for e in file.estimates if e and not e.skipped]
    kinds = {"score" if estimate.hter is None else "hter" for estimate in stored}
    if any(None in file.estimates for file in inputs):
        labels, calibration = session.engine.model.labels, session.engine.model.calibration
        if not stored:
            threshold = calibration.skip_threshold if calibration else None
            return ReportScale.from_labels(labels, band_limits), threshold
        kinds.add(labels.kind)
    if len(kinds) > 1:
        raise SauqeError(
            "some segments would have HTER and others a score on another scale; "
            "give --model to score all of them with one model"
        )
    if kinds != {"score"}:
        return ReportScale.from_labels(LabelScale(), band_limits), None
    # A file stores only `score`, so the range is that of the data and higher is better.
    labels = LabelScale.from_scores([estimate.score for estimate in stored], higher_is_better=True)
    return replace(ReportScale.from_labels(labels, band_limits), field="score"), None


def _discard_estimates(file: ReportInput) -> ReportInput:
    if not file.has_text:
        raise SauqeError(f"{file.names[0]} holds results, so --model has no text to score")
    return replace(file, estimates=[None] * len(file.segments), stale_count=0)


def _parse_label(segment: Segment, scale: ReportScale) -> float | None:
    is_hter = scale.name == "HTER"
    text = segment.fields.get("hter" if is_hter else "score")
    if segment.skipped or not text:
        return None
    return (parse_hter if is_hter else parse_number)(text, segment.location)


def _has_valid_offsets(segment: Segment, estimate: Estimate) -> bool:
    sides = (segment.mt, estimate.words), (segment.src, estimate.source_words)
    return all(text[w.start : w.end] == w.text for text, words in sides for w in words or ())


def _is_legacy_result(segment: Segment) -> bool:
    """Return whether this line of results has text but is from version 0.1, without findings."""
    return bool(segment.src and segment.mt and not segment.fields["sauqe_digest"])


def _merge_findings(segment: Segment, estimate: Estimate, checker: Checker) -> Estimate:
    """Return `estimate` with the findings of `checker`, since most copies store no offsets.

    A stored finding of a check that now reports nothing, such as a glossary's, is kept.
    """
    checked = checker.apply(segment, replace(estimate, findings=[]))
    reproduced = {finding.check for finding in checked.findings}
    retained = [finding for finding in estimate.findings if finding.check not in reproduced]
    return replace(checked, findings=[*checked.findings, *retained])
