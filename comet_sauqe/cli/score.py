"""Predict how much editing each translation needs.

With -o, an interrupted run resumes when the same command is given again.

Examples: sauqe score -s source.txt -t translation.txt --words
          sauqe score job.xlf -o job.scored.xlf
          sauqe score shards/*.tsv.gz -o scored/ --ray auto
"""

import logging
import sys
from argparse import ArgumentParser, Namespace
from itertools import zip_longest
from pathlib import Path

from comet_sauqe.cli.arguments import (
    add_input_arguments,
    add_model_arguments,
    build_read_options,
    build_session,
    open_inputs,
    parse_positive_int,
)
from comet_sauqe.errors import SauqeError
from comet_sauqe.io.atomic import check_outputs
from comet_sauqe.io.formats.registry import detect_format

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    """Add the flags of `sauqe score` to `parser`."""
    add_input_arguments(parser)
    parser.add_argument(
        "-o",
        "--output",
        help="a file, or a directory/ for several; if named like FILE, a copy with scores added",
    )
    parser.add_argument("--words", action="store_true", help="also tag each word OK or BAD")
    parser.add_argument(
        "--format",
        choices=["jsonl", "hter", "text"],
        help="write the results alone: a JSON object for each row (the default), its HTER, or its "
        "text with the BAD words marked (the default for --words in a terminal)",
    )
    parser.add_argument(
        "--documents",
        type=Path,
        metavar="IDS",
        help="score documents, given each row's document id",
    )
    parser.add_argument(
        "--mark-state",
        action="store_true",
        help="in an XLIFF copy, set the state of segments that skip review, and quality attributes",
    )
    add_model_arguments(parser)
    parser.add_argument("--ray", metavar="ADDRESS", help="distribute the files over a Ray cluster")
    parser.add_argument("--workers", type=parse_positive_int, help="the number of Ray workers")


def run(args: Namespace) -> None:
    """Run `sauqe score` with the parsed `args`."""
    from comet_sauqe.jobs.job import Job
    from comet_sauqe.jobs.outputs import write_scores

    if args.words and args.format == "hter":
        raise SauqeError("--words needs --format jsonl or text")
    if args.words and not (args.format or args.output) and sys.stdout.isatty():
        args.format = "text"
    if args.workers and not args.ray:
        raise SauqeError("--workers needs --ray")
    documents = open_inputs(args)
    session = build_session(args, args.words, needs_hter=args.format == "hter")
    outputs = _resolve_output_paths(args)
    check_outputs(outputs, [*args.files, args.source, args.translation, args.documents])
    if args.mark_state:
        from comet_sauqe.io.formats.xml.xliff import Xliff
        from comet_sauqe.jobs.outputs import has_input_format

        for document, output in zip_longest(documents, outputs):
            is_copy = output and has_input_format(output, document)
            if args.format or args.ray or not (is_copy and isinstance(document, Xliff)):
                raise SauqeError("--mark-state needs XLIFF input and -o COPY, without --ray")
            document.mark_review_state = True
    if args.documents:
        from comet_sauqe.jobs.documents import write_document_scores

        if (
            args.words
            or args.format == "text"
            or args.ray
            or documents[1:]
            or (outputs and detect_format(outputs[0]) not in (None, "jsonl"))
        ):
            raise SauqeError(
                "--documents writes the results alone, for one input, and marks no words"
            )
        write_document_scores(Job(documents[0], session, outputs), args.documents, args.format)
        return
    if args.ray:
        from comet_sauqe.jobs.cluster import score_on_ray

        files = dict(zip(args.files, outputs, strict=True))
        options = build_read_options(args)
        for summary in score_on_ray(args.ray, files, options, session, args.format, args.workers):
            logger.info("%s", summary)
        return
    for index, document in enumerate(documents):
        job = Job(document, session, outputs[index : index + 1])
        write_scores(job, args.format)
        logger.info("%s", f"{outputs[index]}: {job.summary}" if outputs else job.summary)


def _resolve_output_paths(args: Namespace) -> list[Path]:
    """Return the output of each input. In an output directory, it has the input's name."""
    needs_directory = len(args.files) > 1 or args.ray
    is_directory = args.output and (args.output.endswith("/") or Path(args.output).is_dir())
    if needs_directory and not (args.files and is_directory):
        raise SauqeError("several files, or --ray, need FILE... and an output directory: -o DIR/")
    if not (is_directory and args.files):
        return [Path(args.output)] if args.output else []
    suffix = f".{args.format}" if args.format else ""
    return [Path(args.output, path.name + suffix) for path in args.files]
