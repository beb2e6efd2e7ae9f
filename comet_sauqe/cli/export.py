"""Write a self-contained copy of a model, with a model card.

The copy includes any encoder that the model takes from the hub, so it scores offline from any
path. `hf upload OWNER/NAME DIRECTORY` shares it, and `--model OWNER/NAME` then loads it.

Example: sauqe export adapted -o exported
"""

import logging
import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    """Add this command's flags to `parser`."""
    parser.add_argument("model", help="a model's name or directory")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIRECTORY", help="a new directory"
    )


def run(args: Namespace) -> None:
    """Export the model, and log the command that uploads it."""
    from comet_sauqe.models.export import export_model

    export_model(args.model, args.output)
    logger.info("To share it, run: hf upload OWNER/NAME %s", shlex.quote(str(args.output)))
