"""Scoring a file in constant memory, either directly or through a journal."""

import hashlib
import logging
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import islice, tee
from pathlib import Path
from tempfile import TemporaryDirectory

from comet_sauqe import __version__
from comet_sauqe.estimate import Estimate
from comet_sauqe.io.atomic import check_outputs, is_device, remove_stale_temporaries
from comet_sauqe.io.formats.document import Document, ScoredRecords
from comet_sauqe.jobs.journal import Journal, serialize_segment
from comet_sauqe.jobs.session import ScoreSummary, ScoringSession
from comet_sauqe.progress import track_progress
from comet_sauqe.segment import Segment

logger = logging.getLogger(__name__)


def get_journal_path(output: Path) -> Path:
    """Return the path of the journal of a run that writes `output`."""
    return output.with_name(f"{output.name}.unfinished")


@dataclass
class Job:
    """The scoring of one document. `summary` has the totals of the latest pass over the results."""

    document: Document
    session: ScoringSession
    outputs: list[Path] = field(default_factory=list)  # empty for standard output
    summary: ScoreSummary = field(default_factory=ScoreSummary)

    @contextmanager
    def open_results(self, repeatable: bool = False) -> Iterator[Callable[[], ScoredRecords]]:
        """Yield a function that returns each record of the document with its estimate.

        Write the outputs inside the block: the journal is deleted when it exits normally.

        Args:
            repeatable: Whether the function may be called more than once.

        Raises:
            SauqeError: If the input or an output path is invalid, or the journal is another run's.
        """
        files = [path for path in self.outputs if not is_device(path)]
        journal_paths = [get_journal_path(path) for path in files[:1]]
        check_outputs([*self.outputs, *journal_paths], (file.path for file in self.document.inputs))
        if journal_paths:
            with self._score_into_journal(journal_paths[0], files) as read_results:
                yield read_results
        elif repeatable:
            with (
                TemporaryDirectory() as directory,
                self._score_into_journal(Path(directory, "journal"), []) as read_results,
            ):
                yield read_results
        else:
            has_pipe = any(file.is_pipe for file in self.document.inputs)
            total = None if has_pipe else sum(1 for _ in self.document.read_segments())
            yield lambda: self._attach_estimates(lambda source: self._score_segments(source, total))

    def _count_and_hash_segments(self) -> tuple[int, str]:
        """Read the whole input, which also reports any error before the model is loaded."""
        total, digest = 0, hashlib.sha256()
        for segment in self.document.read_segments():
            digest.update(serialize_segment(segment))
            total += 1
        return total, digest.hexdigest()

    @contextmanager
    def _score_into_journal(
        self, path: Path, outputs: list[Path]
    ) -> Iterator[Callable[[], ScoredRecords]]:
        for file in self.document.inputs:
            file.spool_pipe()
        total, digest = self._count_and_hash_segments()
        identity = {"comet-sauqe": __version__, "input": digest, **self.session.get_identity()}
        with closing(Journal(path)) as journal:
            resumed_count = journal.resume_run(identity, self.document.read_segments())
            for output in outputs:
                remove_stale_temporaries(output)
            if resumed_count:
                logger.info(
                    "Continuing after %s of %s segments.", f"{resumed_count:,}", f"{total:,}"
                )
            segments, read_ahead = tee(islice(self.document.read_segments(), resumed_count, None))
            estimates = self._score_segments(read_ahead, total, resumed_count)
            for estimate, segment in zip(estimates, segments, strict=True):
                journal.append_estimate(segment, estimate)
            yield lambda: self._attach_estimates(journal.read_estimates)
            journal.delete_file()

    def _score_segments(
        self, segments: Iterator[Segment], total: int | None, resumed_count: int = 0
    ) -> Iterator[Estimate]:
        estimates = self.session.stream(segments, None if total is None else total - resumed_count)
        return iter(track_progress(estimates, total, done=resumed_count))

    def _attach_estimates(
        self, get_estimates: Callable[[Iterator[Segment]], Iterator[Estimate]]
    ) -> ScoredRecords:
        self.summary = ScoreSummary()
        records, read_ahead = tee(self.document.read_records())
        estimates = get_estimates(record.segment for record in read_ahead if record.segment)
        for record in records:
            estimate = next(estimates) if record.segment else None
            if estimate:
                self.summary.add(estimate)
            yield record, estimate
        next(estimates, None)  # runs the generator's final checks and cleanup
