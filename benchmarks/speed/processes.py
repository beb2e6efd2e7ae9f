"""Running and timing commands, in this environment or in the peers'."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
BIN_DIRECTORY = Path(sys.executable).parent
PEERS_BIN = Path(os.environ.get("SAUQE_PEERS_VENV", ROOT / ".venv-peers"), "bin")
STOCK_PREFIX = "env", "SAUQE_NO_HOOK=1"  # runs a COMET command without this package's models

# OpenVINO, NNCF and ONNX Runtime send usage data otherwise.
_NO_TELEMETRY = {"CI": "true", "NNCF_CI": "1", "ORT_DISABLE_TELEMETRY": "1"}


class Cost(NamedTuple):
    """The wall-clock time and the memory of one process."""

    seconds: float
    gigabytes: float  # peak resident memory, mapped files included


def time_command(*command: object) -> Cost:
    """Run `command` and return its cost. If it fails, exit with the end of its output."""
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=log, stderr=log, env=os.environ | _NO_TELEMETRY
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            sys.exit(f"{log.read().decode(errors='replace')[-3000:]}\n{command[:3]} failed")
    return Cost(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9)
