"""The result of scoring a segment, as every interface receives it."""

import math
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Word:
    """A word, with `text == segment[start:end]`. A gap is a word with no text."""

    text: str
    start: int
    end: int
    p_bad: float
    tag: str  # "OK" or "BAD"
    severity: str | None = None  # "minor" or "major" for a BAD word, if the model predicts it


@dataclass(frozen=True)
class Finding:
    """What a rule check reports. `text` is `[start:end]` of the segment's `side`."""

    check: str
    message: str
    side: str = "mt"  # or "src", for something that the translation lacks
    text: str = ""
    start: int = 0
    end: int = 0


@dataclass(frozen=True)
class Estimate:
    """The result for one segment. A field is None if the model lacks it or it was not requested.

    A segment that its file marks as skipped has NaN for `value` and `score`.
    """

    value: float = math.nan  # on the scale of the training labels
    score: float = math.nan  # higher is better
    hter: float | None = None
    interval: tuple[float, float] | None = None  # that is likely to contain the true HTER
    skip_review: bool | None = None
    words: list[Word] | None = None
    gaps: list[Word] | None = None  # before each word, and after the last
    source_words: list[Word] | None = None
    calibrated: bool = False  # whether `interval` was fitted to the user's own post-edits
    mqm: float | None = None  # the expected MQM penalty, from 0 to 25
    p_critical: float | None = None  # the probability of an error that changes the meaning
    findings: list[Finding] = field(default_factory=list)
    flag: str | None = None  # "tags differ" if tags or placeholders do not match the source's
    skipped: str | None = None  # the reason why the segment was not scored

    def list_bad_words(self, kind: str) -> list[Word]:
        """Return the entries tagged BAD in the field `kind`: words, gaps or source_words."""
        return [word for word in getattr(self, kind) or () if word.tag == "BAD"]
