"""Keep the pairs that score well, unchanged and in their original format and order.

A pair with an empty side, a finding of the rule checks or a flag is never kept.

Examples: sauqe filter corpus.tsv.gz --no-header --best 50% -o kept.tsv.gz
          sauqe filter -s corpus.en -t corpus.de --max-hter 0.3 -o kept.en kept.de
"""

import logging
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path

from comet_sauqe.cli.arguments import (
    add_input_arguments,
    add_model_arguments,
    build_session,
    open_inputs,
)
from comet_sauqe.errors import SauqeError
from comet_sauqe.estimate import Estimate
from comet_sauqe.io.atomic import open_output
from comet_sauqe.io.formats.document import Document
from comet_sauqe.io.formats.registry import detect_format
from comet_sauqe.io.results import ResultColumns
from comet_sauqe.text.numbers import parse_hter, parse_number

logger = logging.getLogger(__name__)

# The denominator is not zero, and the exponent is small enough to evaluate.
_FRACTION = re.compile(r"(\d+/0*[1-9]\d*|(?:\d+\.?\d*|\.\d+)(?:[eE]-?\d\d?)?) ?(%?)")


def add_arguments(parser: ArgumentParser) -> None:
    """Add the flags of `sauqe filter` to `parser`."""
    add_input_arguments(parser)
    criterion = parser.add_mutually_exclusive_group(required=True)
    criterion.add_argument("--max-hter", help="keep pairs whose HTER is this or less")
    criterion.add_argument("--min-score", help="keep pairs whose score is this or more")
    criterion.add_argument(
        "--best", type=_parse_fraction, metavar="FRACTION", help="keep this fraction: 0.5 or 50%%"
    )
    parser.add_argument(
        "-o", "--output", type=Path, nargs="+", default=[], help="one file, or two for -s and -t"
    )
    add_model_arguments(parser)


def _parse_fraction(text: str) -> Fraction:
    match = _FRACTION.fullmatch(text.strip().replace(",", "."))
    fraction = Fraction(match[1]) / (100 if match[2] else 1) if match else Fraction(0)
    if not 0 < fraction <= 1:
        raise ArgumentTypeError(f"{text!r} is not a fraction above 0 and at most 1 or 100%")
    return fraction


def run(args: Namespace) -> None:
    """Run `sauqe filter` with the parsed `args`."""
    from comet_sauqe.jobs.job import Job
    from comet_sauqe.jobs.selection import filter_records, make_top_fraction_predicate

    document, *other_documents = open_inputs(args)
    if other_documents:
        raise SauqeError("give one FILE")
    _check_output_formats(document, args.output)
    max_hter = None if args.max_hter is None else parse_hter(args.max_hter, "--max-hter")
    min_score = None if args.min_score is None else parse_number(args.min_score, "--min-score")
    job = Job(document, build_session(args, needs_hter=max_hter is not None), args.output)
    kept_count = 0

    with job.open_results(repeatable=bool(args.best)) as read_results, ExitStack() as stack:
        is_in_top_fraction = args.best and make_top_fraction_predicate(args.best, read_results())

        def accept_estimate(estimate: Estimate) -> bool:
            nonlocal kept_count
            if max_hter is not None:
                is_accepted = estimate.value <= max_hter
            elif min_score is not None:
                is_accepted = estimate.score >= min_score
            else:
                is_accepted = is_in_top_fraction(estimate)
            kept_count += is_accepted
            return is_accepted

        streams = [stack.enter_context(open_output(path)) for path in args.output or [None]]
        document.write(streams, filter_records(read_results(), accept_estimate), ResultColumns())
        for stream in streams:  # a full disk must be detected before either output is replaced
            stream.flush()
    logger.info("%s Kept: %s.", job.summary, f"{kept_count:,}")


def _check_output_formats(document: Document, outputs: list[Path]) -> None:
    from comet_sauqe.jobs.outputs import has_input_format

    if not document.can_drop_rows:
        raise SauqeError(
            f"removing rows would break {document.input}; add scores to it with `sauqe score -o`"
        )
    if len(outputs or [None]) != len(document.inputs):
        raise SauqeError("-o takes one file for a FILE, and two for -s and -t")
    for output in outputs:
        if detect_format(output) and not has_input_format(output, document):
            raise SauqeError(f"{output} is named as {detect_format(output)}, but the input is not")
