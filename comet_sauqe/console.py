"""Logging and error reporting for commands. Library code does not call this module."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from comet_sauqe.errors import SauqeError

_EXTRA_BY_MODULE = {
    "ray": "ray",
    **dict.fromkeys(("pycrfsuite", "spacy", "nltk"), "quest"),
    **dict.fromkeys(("fastapi", "starlette", "uvicorn"), "server"),
}


def log_to_stderr(quiet: bool = False) -> None:
    """Log to standard error, bypassing the root logger. With `quiet`, log only errors."""
    logger = logging.getLogger("comet_sauqe")
    logger.handlers = [logging.StreamHandler(sys.stderr)]
    logger.propagate = False
    logger.setLevel(logging.ERROR if quiet else logging.INFO)


@contextmanager
def exit_on_user_error(program: str) -> Iterator[None]:
    """Convert user errors into a one-line message after `program`, and a non-zero exit."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes standard output again on exit, and would report the same error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except SauqeError as error:
        sys.exit(f"{program}: error: {error}")
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        sys.exit(f"{program}: error: {cause}")
    except ModuleNotFoundError as error:
        if (library := str(error.name).partition(".")[0]) not in _EXTRA_BY_MODULE:
            raise
        install = f"pip install '.[{_EXTRA_BY_MODULE[library]}]'"
        sys.exit(f"{program}: error: this needs {library}; run `{install}` in the clone")
    except KeyboardInterrupt:
        sys.exit(130)
