"""A command's model and scoring settings, and the totals of a run.

torch is imported when the model is first needed, so that an invalid file is rejected before that.
"""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from comet_sauqe.checks.verdict import Checker
from comet_sauqe.errors import SauqeError
from comet_sauqe.estimate import Estimate
from comet_sauqe.io.results import RESULT_COLUMNS, ResultColumns
from comet_sauqe.segment import Segment

if TYPE_CHECKING:
    from comet_sauqe.inference.engine import InferenceEngine

logger = logging.getLogger(__name__)


@dataclass
class ScoringSession:
    """Loads the model `model_name` on first use, and scores segments with fixed settings."""

    model_name: str
    words: bool | None = False  # with None, words are tagged if the model supports it
    precision: str = "auto"
    gpus: int = 1
    needs_hter: bool = False
    checker: Checker = field(default_factory=Checker)
    signature: str = field(default="", init=False)  # set when the model is loaded

    @cached_property
    def engine(self) -> "InferenceEngine":
        """The engine. The first access loads the model and logs the signature."""
        from comet_sauqe.inference.devices import select_devices
        from comet_sauqe.inference.workers import MultiDeviceEngine
        from comet_sauqe.models.registry import load_model

        model = load_model(self.model_name)
        if self.needs_hter and model.labels.kind != "hter":
            raise SauqeError(f"{self.model_name} predicts {model.labels.describe()}, not HTER")
        engine = MultiDeviceEngine(model, select_devices(self.gpus), self.precision)
        if self.words is None:
            self.words = bool(model.thresholds)
        elif self.words:
            engine.require_word_tags()
        self.signature = engine.format_signature(self.model_name)
        logger.info(self.signature)
        return engine

    def get_identity(self) -> dict[str, object]:
        """Return everything that the estimates depend on, apart from the text."""
        digest, precision = self.engine.model.digest, self.engine.precision
        settings = {"model": digest, "precision": precision, "--words setting": self.words}
        return {**settings, **self.checker.get_identity()}

    def get_result_columns(self) -> ResultColumns:
        """Return the columns that this model and these settings add to a scored copy."""
        labels, calibration = self.engine.model.labels, self.engine.model.calibration
        is_omitted = {
            "sauqe_hter": labels.kind != "hter",
            "sauqe_interval": not calibration or calibration.provisional,
            "sauqe_skip_review": not calibration or calibration.skip_threshold is None,
            "sauqe_mqm": "mqm" not in self.engine.model.extra_outputs,
            "sauqe_p_critical": "p_critical" not in self.engine.model.extra_outputs,
            "sauqe_words": not self.words,
        }
        return ResultColumns([n for n in RESULT_COLUMNS if not is_omitted.get(n)], self.signature)

    def score(self, segments: Sequence[Segment]) -> list[Estimate]:
        """Return an estimate for each of `segments`."""
        return self.engine.score(segments, words=bool(self.words), checker=self.checker)

    def stream(self, segments: Iterable[Segment], count: int | None) -> Iterator[Estimate]:
        """Yield an estimate for each of `segments`, whose `count` may be unknown."""
        return self.engine.stream(
            segments, words=bool(self.words), checker=self.checker, count=count
        )


@dataclass
class ScoreSummary:
    """The totals of a run, which `str` formats for the user."""

    score_sum: float = 0.0
    scored: int = 0
    flagged: int = 0
    findings: Counter[str] = field(default_factory=Counter)  # segments that have any, by check
    with_findings: int = 0
    skipped: Counter[str] = field(default_factory=Counter)

    def add(self, estimate: Estimate) -> None:
        """Count `estimate` in the totals."""
        self.flagged += bool(estimate.flag)
        if estimate.findings:
            self.with_findings += 1
            self.findings.update(list(dict.fromkeys(f.check for f in estimate.findings)))
        if estimate.skipped:
            self.skipped[estimate.skipped] += 1
        else:
            self.scored += 1
            self.score_sum += estimate.score

    def __str__(self) -> str:
        mean = f", with a mean score of {self.score_sum / self.scored:.4f}" if self.scored else ""
        sentences = [f"Segments scored: {self.scored:,}{mean}."]
        if self.with_findings:
            counts = ", ".join(f"{count:,} {check}" for check, count in self.findings.items())
            sentences.append(f"With findings: {self.with_findings:,} ({counts}).")
        if self.flagged:
            sentences.append(f"With tags or placeholders unlike the source's: {self.flagged:,}.")
        if self.skipped:
            counts = ", ".join(f"{count:,} {reason}" for reason, count in self.skipped.items())
            sentences.append(f"Not scored: {counts}.")
        return " ".join(sentences)
