"""A segment with its estimate, as a report lists it."""

from dataclasses import dataclass

from comet_sauqe.estimate import Estimate
from comet_sauqe.segment import Segment


@dataclass(frozen=True)
class ReportEntry:
    """One row of the report's segment table."""

    file: str
    unit: str  # the segment's id, or else its row number
    system: str
    document: str
    segment: Segment
    estimate: Estimate
    value: float  # the prediction, on the report's scale; NaN for a skipped unit
    word_count: int | None  # of the source; None if the input has results but no source text
    label: float | None  # the true value, if known
