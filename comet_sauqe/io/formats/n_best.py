"""N-best lists, as Moses, Marian, `fairseq-generate` and `fairseq-interactive` write them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import IO, NamedTuple

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.formats.document import Document, ReadOptions, Record, ScoredRecords
from comet_sauqe.io.inputs import InputFile, strip_bom_and_newline
from comet_sauqe.io.lines import MAX_SEGMENT_CHARACTERS, stream_lines
from comet_sauqe.io.results import ResultColumns
from comet_sauqe.segment import Segment

_MAX_LINE_CHARACTERS = 10 * MAX_SEGMENT_CHARACTERS  # for fairseq's scores of every token
_DETECTION_LINE_COUNT = 200  # fairseq's log precedes its hypotheses
_MOSES_LINE = re.compile(r"(?P<id>\d{1,10}) ?\|\|\|(?P<text>.*?)\|\|\|")
# S is the source, H a hypothesis after subword removal, and D the same after detokenization.
_FAIRSEQ_LINE = re.compile(r"(?P<kind>[SHD])-(?P<id>\d{1,10})(?:\t(?P<fields>.*))?\Z", re.DOTALL)
_SUBWORD_MARKER = re.compile(r"\w@@ |\u2581\w")


class Candidate(NamedTuple):
    """The native form of a record: the position of a hypothesis."""

    source_index: int
    file_index: int  # among the lists
    rank: int  # in its list, from 1


@dataclass
class _NBestList:
    """The (line number, text) of each hypothesis, and fairseq's sources, by sentence id."""

    hypotheses: dict[int, list[tuple[int, str]]] = field(default_factory=dict)
    sources: dict[int, str] = field(default_factory=dict)


def is_n_best_list(file: InputFile) -> bool:
    """Return whether `file` starts like an n-best list."""
    lines = islice(file.read_raw_lines(_MAX_LINE_CHARACTERS), _DETECTION_LINE_COUNT)
    head = list(filter(None, map(strip_bom_and_newline, lines)))
    is_fairseq = any(line.startswith(("H-", "D-")) and _FAIRSEQ_LINE.match(line) for line in head)
    return is_fairseq or bool(head and _MOSES_LINE.match(head[0]))


class NBestLists(Document):
    """One or more lists, whose hypotheses are yielded in the order of their sources.

    The lists are held in memory, because fairseq writes its sentences in order of length.
    Without a `source` file, the sources are the S lines of the first list.
    """

    format = "n-best"

    def __init__(
        self, source: InputFile | None, files: Sequence[InputFile], options: ReadOptions
    ) -> None:
        super().__init__([source, *files] if source else files, options)
        self._source, self._files = source, files

    @cached_property
    def _lists(self) -> list[_NBestList]:
        return list(map(_parse_list, self._files))

    @cached_property
    def _sources(self) -> list[str]:
        id_count = max(max(n_best.hypotheses) for n_best in self._lists) + 1
        if self._source is None:
            sources = self._lists[0].sources
            if (
                missing := next((i for i in range(id_count) if i not in sources), None)
            ) is not None:
                raise SauqeError(
                    f"{self._files[0]} has no S-{missing} line; give the source with -s"
                )
            return [sources[index] for index in range(id_count)]
        lines = list(stream_lines(self._source))
        if len(lines) < id_count:
            raise SauqeError(
                f"{self._source} has {len(lines)} lines, but the n-best list has the id "
                f"{id_count - 1}; ids start at 0"
            )
        return lines

    def read(self) -> Iterator[Record]:
        for source_index, source in enumerate(self._sources):
            for file_index, (file, n_best) in enumerate(zip(self._files, self._lists, strict=True)):
                hypotheses = n_best.hypotheses.get(source_index)
                if not hypotheses and source.strip():
                    raise SauqeError(
                        f"{file} has no hypothesis with the id {source_index}, "
                        f"for source line {source_index + 1}"
                    )
                for rank, (line_number, text) in enumerate(hypotheses or [(1, "")], 1):
                    segment = Segment(source, text, f"{file}, line {line_number}")
                    yield Record(segment, Candidate(source_index, file_index, rank))

    def write(
        self, streams: Sequence[IO[bytes]], rows: ScoredRecords, additions: ResultColumns
    ) -> None:
        raise SauqeError(f"{self.input} is an n-best list, which has no field for results")


def _parse_list(file: InputFile) -> _NBestList:
    entries: dict[str, dict[int, list[tuple[int, str]]]] = defaultdict(lambda: defaultdict(list))
    size, unparsed_line_number = 0, None
    for number, raw_line in enumerate(file.read_raw_lines(_MAX_LINE_CHARACTERS), 1):
        line = strip_bom_and_newline(raw_line)
        if match := _FAIRSEQ_LINE.match(line):
            kind, fields = match["kind"], match["fields"] or ""
            text = fields if kind == "S" else fields.partition("\t")[2]  # after the score
        elif match := _MOSES_LINE.match(line):
            kind, text = "moses", match["text"].strip(" ")
        else:
            unparsed_line_number = unparsed_line_number or (number if line.strip() else None)
            continue
        entries[kind][int(match["id"])].append((number, text))
        file.check_size(size := size + len(line))
    hypotheses = entries["D"] or entries["H"] or entries["moses"]
    if not hypotheses:
        raise SauqeError(
            f"{file} is not an n-best list of Moses or fairseq; "
            "give one, or at least two line-aligned files, with -t"
        )
    if hypotheses is entries["moses"] and unparsed_line_number:
        raise SauqeError(f"{file}, line {unparsed_line_number}: expected ID ||| TEXT ||| SCORES")
    _check_subwords([candidates[0] for candidates in hypotheses.values()], file)
    return _NBestList(hypotheses, {index: lines[0][1] for index, lines in entries["S"].items()})


def _check_subwords(hypotheses: Sequence[tuple[int, str]], file: InputFile) -> None:
    """Raise `SauqeError` if over a tenth of the hypotheses are still split into subwords."""
    line_numbers = [number for number, text in hypotheses if _SUBWORD_MARKER.search(text)]
    if 10 * len(line_numbers) > len(hypotheses):
        raise SauqeError(
            f"{file}, line {line_numbers[0]}: the hypotheses contain subword markers; "
            "remove them first, for example with fairseq's --post-process"
        )
