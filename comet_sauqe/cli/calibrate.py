"""Fit a model to a few hundred of your own post-edits or scores, and save it under a name.

This fits the scale of the predictions, their intervals and the thresholds of the word tags. It
trains no weights. With --limit it also finds the threshold at which segments can skip review.

Example: sauqe calibrate post-edits.xlsx --name ours --limit 0.2 --allow 0.1
"""

import logging
import math
from argparse import ArgumentParser, Namespace
from pathlib import Path

from comet_sauqe.cli.arguments import (
    add_check_arguments,
    add_encoding_argument,
    add_gpus_argument,
    add_name_arguments,
    parse_fraction,
)
from comet_sauqe.errors import SauqeError
from comet_sauqe.storage.names import DEFAULT_MODEL, resolve_save_directory

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    """Add the flags of `sauqe calibrate`."""
    parser.add_argument(
        "data", type=Path, metavar="QE_DATA", help="with post-edits or HTER, or the model's scores"
    )
    parser.add_argument(
        "--model", default=DEFAULT_MODEL, help="a name or a directory (%(default)s)"
    )
    add_name_arguments(parser)
    parser.add_argument(
        "--coverage", type=parse_fraction, default=0.9, help="of the intervals (%(default)s)"
    )
    parser.add_argument(
        "--limit", type=float, help="the worst HTER or score that a skipped segment may have"
    )
    parser.add_argument(
        "--allow",
        type=parse_fraction,
        default=0.1,
        metavar="FRACTION",
        help="of the skipped segments, the fraction that may be worse than --limit (%(default)s)",
    )
    add_check_arguments(parser)
    add_encoding_argument(parser)
    add_gpus_argument(parser)


def run(args: Namespace) -> None:
    """Calibrate the model, save a copy of it, and print the report."""
    from comet_sauqe.checks.verdict import Checker

    if args.limit is not None and not math.isfinite(args.limit):
        raise SauqeError(f"--limit must be a finite number, not {args.limit}")
    output_directory = resolve_save_directory(args.name, args.replace)
    checker = Checker.load(args.target_language, args.glossary)

    from comet_sauqe.data.qe_data import read_corpus
    from comet_sauqe.inference.devices import select_devices
    from comet_sauqe.models.registry import load_model
    from comet_sauqe.storage.model_directory import copy_model
    from comet_sauqe.training.calibration import calibrate_model

    corpus = read_corpus(args.data, "dev", args.encoding)
    model = load_model(args.model).to(select_devices(args.gpus)[0])
    report = calibrate_model(model, corpus, checker, args.coverage, args.limit, args.allow)
    copy_model(model.directory, output_directory, model.get_calibration_hparams())
    print(*report, sep="\n")
    logger.info("Saved in %s. Score with:", output_directory)
    logger.info("sauqe score -s SOURCE -t TRANSLATION --model %s", args.name)
