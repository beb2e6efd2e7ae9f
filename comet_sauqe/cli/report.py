"""Write one HTML page that shows how much editing is needed, and where.

FILE is anything that sauqe score reads or writes. Stored scores are used unless --model is given
or the text was edited after scoring. Results without text take it from -s and -t.

Examples: sauqe report -s source.txt -t translation.txt -o report.html
          sauqe report -s source.txt -t system1.txt system2.txt --documents ids.txt -o report.html
          sauqe report jobs/*.xlf -o report.html
"""

import logging
import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from comet_sauqe import __version__
from comet_sauqe.cli.arguments import (
    add_input_arguments,
    add_model_arguments,
    build_read_options,
    build_session,
)
from comet_sauqe.errors import SauqeError
from comet_sauqe.io.atomic import check_outputs, open_output
from comet_sauqe.io.formats.registry import detect_format, open_aligned_document, open_document
from comet_sauqe.io.lines import read_document_ids

if TYPE_CHECKING:
    from comet_sauqe.report.inputs import ReportInput

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    """Add the flags of `sauqe report` to `parser`."""
    add_input_arguments(parser, systems=True)
    parser.add_argument("-o", "--output", type=Path, required=True, help="an .html file")
    parser.add_argument("--documents", type=Path, metavar="IDS", help="each row's document id")
    parser.add_argument(
        "--gold", type=Path, help="each row's true HTER or score, to add the evaluation"
    )
    parser.add_argument(
        "--bands",
        type=_parse_band_limit,
        nargs="+",
        metavar="LIMIT",
        help="the limits between the effort bands (default for HTER: 0.1 0.3 0.5)",
    )
    add_model_arguments(parser)
    parser.set_defaults(model=None)


def _parse_band_limit(text: str) -> float:
    try:
        if math.isfinite(limit := float(text)):
            return limit
    except ValueError:
        pass
    raise ArgumentTypeError(f"{text!r} is not a number")


def run(args: Namespace) -> None:
    """Run `sauqe report` with the parsed `args`."""
    from comet_sauqe.report.inputs import collect_entries
    from comet_sauqe.report.page import render_page

    aligned = [args.source, *args.translation] if args.source and args.translation else []
    if bool(args.source) != bool(args.translation) or not (aligned or args.files):
        raise SauqeError("give either a FILE, or both -s and -t")
    if detect_format(args.output):
        raise SauqeError(f"the report is an HTML page, so {args.output} must end in .html")
    check_outputs([args.output], [*args.files, *aligned, args.documents, args.gold])
    session = build_session(args, words=None)
    data = collect_entries(_read_inputs(args, aligned), session, bool(args.model), args.bands)
    scored_count = sum(not entry.estimate.skipped for entry in data.entries)
    if not scored_count:
        raise SauqeError(f"{(args.files or aligned)[-1]} has no segments to report on")
    page = render_page(data, session.signature or f"Scored earlier|comet-sauqe:{__version__}")
    with open_output(args.output) as stream:
        stream.write(page.encode(errors="replace"))
    logger.info("Wrote %s, with %s segments.", args.output, f"{scored_count:,}")


def _read_inputs(args: Namespace, aligned: list[Path]) -> list["ReportInput"]:
    from comet_sauqe.report.inputs import ReportInput

    options = build_read_options(args)
    paths = args.files if aligned else dict.fromkeys(args.files)
    inputs = [ReportInput.read(open_document(path, options)) for path in paths]
    if aligned:
        results, inputs = inputs, [ReportInput.read(open_aligned_document(aligned, options))]
        if results:
            inputs[0].attach_results(results)
    if args.documents:
        document_ids = read_document_ids(args.documents, args.encoding)
        for file in inputs:
            file.set_field("document", document_ids, args.documents)
    if args.gold:
        from comet_sauqe.data.predictions import read_labels

        if inputs[1:] or inputs[0].names[1:]:
            raise SauqeError(f"{args.gold} can label the rows of one file only")
        labels = read_labels(args.gold, args.encoding)
        for quantity in "hter", "score":  # the model's kind of label selects one of them
            inputs[0].set_field(quantity, labels.convert_to_quantity(quantity)[0], args.gold)
    return inputs
