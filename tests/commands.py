"""Running the installed commands, in a subprocess or in this process."""

import io
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from importlib.metadata import entry_points
from pathlib import Path
from unittest.mock import patch

ROOT = Path(__file__).parents[1]
CONFIGS = ROOT / "configs"


def build_environment(extra=None):
    """Return the environment variables for a subprocess, with those in `extra`."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return {**os.environ, "PATH": path, "OMP_NUM_THREADS": "1", **(extra or {})}


def run_command(*command, env=None, check=True, cwd=None):
    """Run `command` in a subprocess. With `check`, assert that it succeeds."""
    result = subprocess.run(
        list(map(str, command)), env=build_environment(env), cwd=cwd, capture_output=True, text=True
    )
    assert not check or result.returncode == 0, result.stdout[-2000:] + result.stderr[-4000:]
    return result


def call_command(program, *arguments, check=True):
    """Run the console script `program` in this process. Only `SystemExit` is caught."""
    script = entry_points(group="console_scripts")[program]
    stdout, stderr, status = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO(), 0
    argv = [program, *map(str, arguments)]
    with patch("sys.argv", argv), redirect_stdout(stdout), redirect_stderr(stderr):
        try:
            script.load()()
        except SystemExit as error:
            status = error.code if isinstance(error.code, int) else 1
            stderr.write("" if isinstance(error.code, int) else f"{error.code}\n")
    assert not check or status == 0, stderr.getvalue()
    stdout.flush()
    output = stdout.buffer.getvalue().decode()
    return subprocess.CompletedProcess(argv, status, output, stderr.getvalue())


def get_error_message(program, *arguments):
    """Assert that the command fails and prints no result, and return its error message."""
    result = call_command(program, *arguments, check=False)
    assert result.returncode != 0
    assert result.stdout == ""
    message = result.stderr.splitlines()[-1]
    assert message.startswith(program) and ": error: " in message
    return message
