"""Print the speed of whole commands on a GPU, and of stock `comet-score`'s.

Usage: gpu_commands.py MODEL QE_DATA...

Stock COMET gets the encoder of the model's regressor, and is run with this plugin disabled.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.markdown import print_table
from benchmarks.speed import exports
from benchmarks.speed.commands import time_scoring
from benchmarks.speed.processes import STOCK_PREFIX
from benchmarks.speed.workloads import Pairs, read_pairs
from comet_sauqe.models.registry import load_component
from comet_sauqe.models.regressor import Regressor


def measure_command(
    label: str, command: list[object], pairs: Pairs, work_directory: Path
) -> list[str]:
    """Return a table row with the start-up time and the throughput of `command`."""
    startup_seconds, total_seconds = (
        time_scoring(command, rows, work_directory).seconds for rows in (pairs[:1], pairs)
    )
    return [
        label,
        f"{startup_seconds:.1f}",
        f"{len(pairs):,}",
        f"{total_seconds:.1f}",
        f"{len(pairs) / (total_seconds - startup_seconds):,.0f}",
    ]


def main(name: str, paths: list[Path]) -> None:
    pairs = list(dict.fromkeys(read_pairs(*paths)))
    with tempfile.TemporaryDirectory() as directory:
        work_directory = Path(directory)
        exports.export_transformers(work_directory, load_component(name, Regressor))
        checkpoint = exports.export_comet(work_directory) / "checkpoints/model.ckpt"
        stock: list[object] = [*STOCK_PREFIX, "comet-score", "--model", checkpoint]
        commands: dict[str, list[object]] = {
            "`comet-score`": ["comet-score", "--model", name],
            "Stock `comet-score`": stock,
            "Stock `comet-score --batch_size 256`": [*stock, "--batch_size=256"],
        }
        time_scoring(commands["`comet-score`"], pairs[:1], work_directory)  # fills every cache
        rows = (
            measure_command(label, command, pairs, work_directory)
            for label, command in commands.items()
        )
        print_table(["Command", "1 row, s", "Rows", "All, s", "Further rows a second"], rows)


if __name__ == "__main__":
    main(sys.argv[1], [Path(argument) for argument in sys.argv[2:]])
