"""List the model names, and the directory of each.

A saved model overrides a built-in one of the same name. To remove one, delete its directory.

Example: sauqe models
"""

from argparse import ArgumentParser, Namespace

from comet_sauqe.storage.names import BUILT_IN_MODELS, list_saved_models


def add_arguments(parser: ArgumentParser) -> None:
    """This command has no arguments."""


def run(args: Namespace) -> None:
    """Run `sauqe models` with the parsed `args`."""
    saved = list_saved_models()
    for name, directory in (BUILT_IN_MODELS | saved).items():
        origin = "saved" if name in saved else "built-in"
        suffix = ", hiding the built-in one" if name in saved and name in BUILT_IN_MODELS else ""
        print(name, origin + suffix, directory, sep="\t")
