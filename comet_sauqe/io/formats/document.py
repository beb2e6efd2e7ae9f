"""The interface of every file format: reading segments, and writing a copy with results."""

import codecs
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any, ClassVar, NamedTuple

from comet_sauqe.estimate import Estimate
from comet_sauqe.io.inputs import InputFile
from comet_sauqe.io.lines import check_segment_text
from comet_sauqe.io.results import ResultColumns
from comet_sauqe.segment import Segment

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReadOptions:
    """The user's settings for reading an input."""

    encoding: str | None = None  # by default UTF-8, or what an XML file declares
    format: str | None = None  # by default from the file's name
    columns: Sequence[str] | None = None  # of the source and translation; in TMX, their languages
    header: bool = True
    labels_only: bool = False  # whether a table needs a label column instead of text columns


class Record(NamedTuple):
    """A part of a file. One with no segment, such as a header, is only written back."""

    segment: Segment | None
    native: Any = None  # the format-specific data that `Document.write` needs


ScoredRecords = Iterable[tuple[Record, Estimate | None]]


class Document(ABC):
    """An input in one format. `input` is the last of `inputs`, which has the translations."""

    format: str
    can_drop_rows: ClassVar[bool] = True  # whether `write` accepts a subset of the records

    def __init__(self, inputs: Sequence[InputFile], options: ReadOptions) -> None:
        self.inputs, self.options = inputs, options
        self.input = inputs[-1]
        self.logged_messages: list[str] = []

    @abstractmethod
    def read(self) -> Iterator[Record]:
        """Yield every record in order, from the start. Raise `SauqeError` on invalid input."""

    @abstractmethod
    def write(
        self, streams: Sequence[IO[bytes]], rows: ScoredRecords, additions: ResultColumns
    ) -> None:
        """Write a copy of the input.

        Args:
            streams: One for each of `inputs`.
            rows: Records from one call of `read`, each with its estimate if it has a segment.
            additions: The columns to add. With no columns, the records are written unchanged.
        """

    def read_records(self) -> Iterator[Record]:
        """Yield the records of `read`, after validating the text of each segment."""
        for record in self.read():
            if segment := record.segment:
                check_segment_text(segment.src, segment.location)
                check_segment_text(segment.mt, segment.location)
            yield record

    def read_segments(self) -> Iterator[Segment]:
        """Yield the validated segments."""
        return (record.segment for record in self.read_records() if record.segment)

    def log_once(self, message: str, level: int = logging.INFO) -> None:
        """Log `message` unless an earlier pass over this document has logged it."""
        if message and message not in self.logged_messages:
            self.logged_messages.append(message)
            logger.log(level, "%s", message)

    def make_text_writer(self, stream: IO[bytes]) -> Callable[[str], object]:
        """Return a function that writes text to `stream` in the input's encoding.

        A result may contain a character that the encoding lacks, which is written as an escape.
        """
        return codecs.getwriter(self.input.encoding)(stream, "backslashreplace").write
