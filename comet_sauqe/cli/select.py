"""Pick the best translation of each source, from several systems or from an n-best list.

A translation that is empty, or has a finding of the rule checks or a flag, loses to any other.

Examples: sauqe select -s source.txt -t system1.txt system2.txt system3.txt -o best.txt
          sauqe select -s source.txt -t n-best.txt -o best.txt
"""

import logging
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator
from itertools import batched, groupby
from pathlib import Path

from comet_sauqe.cli.arguments import (
    add_encoding_argument,
    add_model_arguments,
    add_source_argument,
    add_systems_argument,
    build_session,
)
from comet_sauqe.errors import SauqeError
from comet_sauqe.estimate import Estimate
from comet_sauqe.io.atomic import open_output
from comet_sauqe.io.formats.document import Document, ReadOptions, Record, ScoredRecords
from comet_sauqe.io.formats.n_best import NBestLists, is_n_best_list
from comet_sauqe.io.formats.registry import open_aligned_document
from comet_sauqe.io.inputs import InputFile
from comet_sauqe.io.results import build_json_object, encode_json_line

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    """Add the flags of `sauqe select` to `parser`."""
    add_source_argument(
        parser, required=False, help="one segment a line; optional with fairseq's output"
    )
    add_systems_argument(parser, required=True)
    parser.add_argument("-o", "--output", type=Path, help="default: standard output")
    parser.add_argument(
        "--format",
        choices=["text", "jsonl"],
        default="text",
        help="the selected text (the default), or JSON with its system, score and findings too",
    )
    add_encoding_argument(parser)
    add_model_arguments(parser)


def run(args: Namespace) -> None:
    """Run `sauqe select` with the parsed `args`."""
    from comet_sauqe.jobs.job import Job
    from comet_sauqe.jobs.selection import find_best_candidate

    systems, document = args.translation, _open_candidates(args)
    is_n_best = isinstance(document, NBestLists)
    job = Job(document, build_session(args), [args.output] if args.output else [])
    win_counts = Counter[int]()
    with job.open_results() as read_results, open_output(args.output) as stream:
        for candidates in _group_by_source(read_results(), None if is_n_best else len(systems)):
            index = find_best_candidate(candidates)
            (segment, native), estimate = candidates[index]
            assert segment and estimate
            system_index = native.file_index if is_n_best else index
            win_counts[system_index] += 1
            if args.format == "text":
                stream.write(f"{segment.mt}\n".encode())
                continue
            fields = {"mt": segment.mt, "system": str(systems[system_index])}
            rank = {"rank": native.rank} if is_n_best else {}
            stream.write(encode_json_line(fields | rank | build_json_object(segment, estimate)))
    total = win_counts.total()
    for index, system in enumerate(systems):
        logger.info("%s: chosen for %s of %s", system, f"{win_counts[index]:,}", f"{total:,}")


def _open_candidates(args: Namespace) -> Document:
    """Open -t as n-best lists if it is one file or starts like a list, and otherwise as lines."""
    options = ReadOptions(args.encoding)
    files = [InputFile(path, args.encoding) for path in args.translation]
    if len(files) == 1 or any(not file.is_pipe and is_n_best_list(file) for file in files):
        return NBestLists(args.source and InputFile(args.source, args.encoding), files, options)
    if not args.source:
        raise SauqeError("give the source with -s")
    return open_aligned_document([args.source, *args.translation], options)


def _group_by_source(
    rows: ScoredRecords, group_size: int | None
) -> Iterator[tuple[tuple[Record, Estimate | None], ...]]:
    """Group `group_size` consecutive candidates or, with None, by their index in an n-best list."""
    candidates = (row for row in rows if row[0].segment)
    if group_size:
        return batched(candidates, group_size)
    return (tuple(group) for _, group in groupby(candidates, lambda r: r[0].native.source_index))
