"""Find broken placeholders, changed numbers and links, and other exact errors, for CI.

The exit status is 0 if there are no findings, 1 if there are any, and 2 if an input is invalid.
No model is loaded unless --max-hter is given.

Examples: sauqe check locale/*.po
          sauqe check -s en.json -t de.json fr.json --glossary terms.csv --format junit
"""

import logging
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING

from comet_sauqe.cli.arguments import (
    add_input_arguments,
    add_model_arguments,
    build_session,
    open_inputs,
)
from comet_sauqe.console import exit_on_user_error
from comet_sauqe.errors import SauqeError
from comet_sauqe.estimate import Finding
from comet_sauqe.io.formats.document import Document
from comet_sauqe.segment import Segment
from comet_sauqe.text.numbers import parse_hter

if TYPE_CHECKING:
    from comet_sauqe.checks.output import FileResult
    from comet_sauqe.jobs.session import ScoringSession

logger = logging.getLogger(__name__)

EXIT_FINDINGS, EXIT_INVALID_INPUT = 1, 2


def add_arguments(parser: ArgumentParser) -> None:
    """Add the flags of `sauqe check`."""
    add_input_arguments(parser, systems=True)
    parser.add_argument("--format", choices=["text", "json", "junit"], default="text")
    parser.add_argument(
        "--max-hter", help="also load --model, and report segments whose predicted HTER is higher"
    )
    add_model_arguments(parser)


def run(args: Namespace) -> None:
    """Check every input, print the findings, and exit with the documented status."""
    from comet_sauqe.checks.output import FORMATTERS

    try:
        with exit_on_user_error(args.program):
            results = _check_inputs(args)
    except SystemExit as error:  # with a message its status is 1, which here means findings
        if not isinstance(error.code, str):
            raise
        print(error.code, file=sys.stderr)
        sys.exit(EXIT_INVALID_INPUT)
    sys.stdout.buffer.write(FORMATTERS[args.format](results).encode(errors="backslashreplace"))
    sys.stdout.flush()
    finding_count = sum(len(result.findings) for result in results)
    segment_count = sum(result.segment_count for result in results)
    logger.info("Segments checked: %s. Findings: %s.", f"{segment_count:,}", f"{finding_count:,}")
    if errors := [f"{args.program}: error: {r.error}" for r in results if r.error]:
        print(*errors, sep="\n", file=sys.stderr)
        sys.exit(EXIT_INVALID_INPUT)
    if finding_count:
        sys.exit(EXIT_FINDINGS)


def _check_inputs(args: Namespace) -> list["FileResult"]:
    """An invalid file is recorded, and does not prevent checking the others."""
    from comet_sauqe.checks.output import FileResult

    if bool(args.files) == bool(args.source) or bool(args.source) != bool(args.translation):
        raise SauqeError("give either a FILE, or both -s and -t")
    max_hter = None if args.max_hter is None else parse_hter(args.max_hter, "--max-hter")
    session = build_session(args, needs_hter=True)
    if max_hter is not None:
        session.get_identity()  # loads the model, whose errors belong to no one file
    results = []
    for path in args.files or args.translation:
        results.append(result := FileResult(str(path)))
        try:
            for segment, findings in _check_document(_open_input(path, args), session, max_hter):
                result.add_segment(segment, findings)
        except SauqeError as error:
            result.error = str(error)
        except OSError as error:
            result.error = f"{error.filename or path}: {error.strerror or error}"
    return results


def _open_input(path: Path, args: Namespace) -> Document:
    selection = {"translation": path} if args.source else {"files": [path]}
    return open_inputs(Namespace(**vars(args) | selection))[0]


def _check_document(
    document: Document, session: "ScoringSession", max_hter: float | None
) -> Iterator[tuple[Segment, list[Finding]]]:
    if max_hter is None:
        yield from (
            (segment, session.checker.check(segment)) for segment in document.read_segments()
        )
        return
    segments, read_ahead = tee(document.read_segments())
    for estimate, segment in zip(session.stream(read_ahead, None), segments, strict=True):
        findings = list(estimate.findings)
        if estimate.hter is not None and estimate.hter > max_hter:
            message = f"the predicted HTER is {estimate.hter:.3f}, above {max_hter:g}"
            findings.append(Finding("hter", message, "mt", segment.mt, 0, len(segment.mt)))
        yield segment, findings
