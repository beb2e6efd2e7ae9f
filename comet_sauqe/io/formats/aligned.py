"""Line-aligned files. A record's native form is its source and translation lines, unmodified."""

from collections.abc import Iterator, Sequence
from typing import IO

from comet_sauqe.io.formats.document import Document, Record, ScoredRecords
from comet_sauqe.io.inputs import strip_bom_and_newline
from comet_sauqe.io.lines import MAX_SEGMENT_CHARACTERS, zip_aligned_lines
from comet_sauqe.io.results import ResultColumns
from comet_sauqe.segment import Segment


class Aligned(Document):
    """A source file and one or more translation files, whose segments are interleaved."""

    format = "lines"

    def read(self) -> Iterator[Record]:
        names = list(map(str, self.inputs))
        files = [(str(file), file.read_raw_lines(MAX_SEGMENT_CHARACTERS)) for file in self.inputs]
        for number, (source_line, *translation_lines) in enumerate(zip_aligned_lines(files), 1):
            source = strip_bom_and_newline(source_line)
            for name, line in zip(names[1:], translation_lines, strict=True):
                segment = Segment(source, strip_bom_and_newline(line), f"{name}, line {number}")
                yield Record(segment, (source_line, line))

    def write(
        self, streams: Sequence[IO[bytes]], rows: ScoredRecords, additions: ResultColumns
    ) -> None:
        """Write the source and translation lines. The format has no field for results."""
        write_source, write_translation = map(self.make_text_writer, streams)
        for (_, (source_line, translation_line)), _ in rows:
            write_source(source_line)
            write_translation(translation_line)
