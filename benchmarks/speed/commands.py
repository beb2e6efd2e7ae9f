"""Print the cost of whole commands and of stock `comet-score`'s: commands.py DATA."""

import sys
from pathlib import Path
from statistics import median

from benchmarks.markdown import print_table
from benchmarks.speed.processes import BIN_DIRECTORY, STOCK_PREFIX, Cost, time_command
from benchmarks.speed.scoring import export_model
from benchmarks.speed.workloads import USUAL, Pairs
from comet_sauqe.io.atomic import write_lines

PREDICT_SCRIPT = """
import sys
from comet import download_model, load_from_checkpoint
_, model, _, source, _, translation = sys.argv
rows = zip(open(source, encoding="utf-8"), open(translation, encoding="utf-8"))
load_from_checkpoint(download_model(model)).predict([{"src": s, "mt": t} for s, t in rows])
"""


def time_scoring(command: list[object], pairs: Pairs, work_directory: Path) -> Cost:
    """Write `pairs` to two files in `work_directory`, and run `command` on them."""
    source, translation = work_directory / "source.txt", work_directory / "translation.txt"
    write_lines(source, (src for src, _ in pairs))
    write_lines(translation, (mt for _, mt in pairs))
    return time_command(*command, "-s", source, "-t", translation)


def measure_command(
    label: str, command: list[object], pairs: Pairs, work_directory: Path
) -> list[str]:
    """Return a table row with the start-up time, throughput and memory of `command`."""
    time_scoring(command, pairs[:1], work_directory)  # fills every cache
    startup_seconds = median(
        time_scoring(command, pairs[:1], work_directory).seconds for _ in range(3)
    )
    cost = time_scoring(command, pairs, work_directory)
    rate = (len(pairs) - 1) / (cost.seconds - startup_seconds)
    return [
        label,
        f"{startup_seconds:.1f}",
        f"{len(pairs):,}",
        f"{rate:.1f}",
        f"{cost.gigabytes:.2f}",
    ]


def main(data: Path) -> None:
    job = export_model("sau-base", data)
    work_directory, pairs = Path(job.work_directory), job.workloads[USUAL][:1000]
    checkpoint = work_directory / "comet/checkpoints/model.ckpt"
    stock = [*STOCK_PREFIX, BIN_DIRECTORY / "comet-score", "--gpus=0", "--model", checkpoint]
    commands: dict[str, list[object]] = {
        "`sauqe score`, `sau-base`": [BIN_DIRECTORY / "sauqe", "score", "--model=sau-base"],
        "`comet-score`, `sau-base`": [BIN_DIRECTORY / "comet-score", "--model=sau-base"],
        "`predict` in a script, `sau-base`": [
            BIN_DIRECTORY / "python",
            "-c",
            PREDICT_SCRIPT,
            "sau-base",
        ],
        "`sauqe score`, `sau-ensemble`": [BIN_DIRECTORY / "sauqe", "score"],
        "`sauqe score --words`, `sau-ensemble`": [BIN_DIRECTORY / "sauqe", "score", "--words"],
        "`comet-score`, `sau-ensemble`": [BIN_DIRECTORY / "comet-score", "--model=sau-ensemble"],
    }
    rows = [
        measure_command("Stock `comet-score --gpus 0`", list(stock), pairs[:64], work_directory)
    ]
    rows += [
        measure_command(label, command, pairs, work_directory)
        for label, command in commands.items()
    ]
    print_table(["Command", "1 row, s", "Rows", "Further rows a second", "Peak GB"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
