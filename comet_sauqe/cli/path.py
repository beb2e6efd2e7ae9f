"""Print the directory of the configs, the fairseq user-dir or the examples.

Example: comet-train --cfg "$(sauqe path configs)/adapt.yaml" --sau.train_data edits.csv --name ours
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def add_arguments(parser: ArgumentParser) -> None:
    """Add the flags of `sauqe path` to `parser`."""
    parser.add_argument("directory", choices=["configs", "fairseq_plugins", "examples"])


def run(args: Namespace) -> None:
    """Run `sauqe path` with the parsed `args`."""
    installed = _PACKAGE / "share"  # setup.py copies them there; a clone has no copy
    print((installed if installed.is_dir() else _PACKAGE.parent) / args.directory)
