"""`sauqe`: what COMET and fairseq have no command for.

A subcommand's module has a docstring for its help, and `add_arguments` and `run`, or `COMMANDS` of
its own. It imports heavy libraries inside `run`, so that help is instant.
"""

import argparse
import io
import pkgutil
import sys
from collections.abc import Iterator, Sequence
from importlib import import_module
from types import ModuleType

from comet_sauqe import __version__, cli
from comet_sauqe.console import exit_on_user_error, log_to_stderr
from comet_sauqe.process import raise_gc_threshold

_NOT_COMMANDS = {"main", "arguments"}


def _import_commands() -> list[ModuleType]:
    """Return the modules of `comet_sauqe.cli`, each of which is the command of the same name."""
    names = (module.name for module in pkgutil.iter_modules(cli.__path__))
    return [import_module(f"{cli.__name__}.{name}") for name in names if name not in _NOT_COMMANDS]


def build_parsers() -> tuple[argparse.ArgumentParser, list[argparse.ArgumentParser]]:
    """Return the parser of `sauqe`, and the parser of each command that it can run."""
    parser = argparse.ArgumentParser(
        prog="sauqe",
        description="Estimate how much editing a machine translation needs, with no reference.",
        epilog="Example: sauqe score -s source.txt -t translation.txt",
    )
    parser.add_argument("--version", action="version", version=f"comet-sauqe {__version__}")
    return parser, list(_add_commands(parser, _import_commands()))


def _add_commands(
    parser: argparse.ArgumentParser, modules: Sequence[ModuleType]
) -> Iterator[argparse.ArgumentParser]:
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for module in modules:
        command = commands.add_parser(
            module.__name__.rpartition(".")[2].replace("_", "-"),
            help=str(module.__doc__).splitlines()[0],
            description=module.__doc__,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        if hasattr(module, "COMMANDS"):
            yield from _add_commands(command, module.COMMANDS)
            continue
        module.add_arguments(command)
        command.add_argument("-q", "--quiet", action="store_true", help="report only errors")
        command.set_defaults(run=module.run, program=command.prog)
        yield command


def main(argv: Sequence[str] | None = None) -> None:
    """Run the command that `argv`, or else the command line, names."""
    args = build_parsers()[0].parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    raise_gc_threshold()
    log_to_stderr(args.quiet)
    with exit_on_user_error(args.program):
        args.run(args)
