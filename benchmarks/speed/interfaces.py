"""Print the seconds that each command takes on a small input and a large one.

Usage: interfaces.py DATA MODEL

With a tiny MODEL, this measures the cost of everything but the network.
"""

import os
import shlex
import sys
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

from benchmarks.markdown import print_table
from benchmarks.speed.processes import BIN_DIRECTORY, time_command
from comet_sauqe.io.atomic import write_lines
from comet_sauqe.io.lines import read_lines

ROW_COUNTS = 100, 7000
TEXT, MODEL = "-s x.src -t x.mt", "--model MODEL"
API = "import sys,comet_sauqe;comet_sauqe.load(sys.argv[1]).score(zip(open('x.src'),open('x.mt')))"
COMMANDS = {
    "`comet_sauqe.load` and `score`": f'python -c "{API}" MODEL',
    "`score`": f"sauqe score {TEXT} {MODEL} --format hter -o own.hter",
    "`score --words`": f"sauqe score {TEXT} {MODEL} --words -o words.jsonl",
    "`report`": f"sauqe report {TEXT} {MODEL} -o report.html",
    "`report`, from results and labels": "sauqe report words.jsonl --gold x.hter -o report.html",
    "`filter`": f"sauqe filter {TEXT} {MODEL} --best 0.5 -o kept.src kept.mt",
    "`select`": f"sauqe select {TEXT} x.pe {MODEL}",
    "`submit`": f"sauqe submit {TEXT} {MODEL} --pair en-zh --method m -o submission",
    "`label`": "sauqe label -t x.mt -p x.pe --lang zh --tags made.tags",
    "`evaluate`": "sauqe evaluate --pred words.jsonl --gold x.hter",
    "`evaluate`, tags": "sauqe evaluate --pred words.jsonl --gold x.tags -t x.mt",
    "`calibrate`": f"sauqe calibrate own {MODEL} --name calibrated --limit 0.3",
    "`ensemble`": "sauqe ensemble MODEL MODEL --dev x --name both",
    "`export-features`": f"sauqe export-features {TEXT} -o features.parquet",
    "`prepare`": "sauqe prepare -s x.src -t x.pe --pair en-zh -o prepared",
    "`quest resources`": "sauqe quest resources corpus --pair en-zh -o resources",
    "`quest features`": f"sauqe quest features {TEXT} --resources resources",
    "`quest train`": "sauqe quest train --data x --resources resources -o quest",
    "`quest predict`": f"sauqe quest predict {TEXT} --model quest",
    "`comet-score`": f"comet-score {TEXT} {MODEL}",
    "`comet-compare`": f"comet-compare {TEXT} x.pe {MODEL}",
    "`comet-mbr`": "comet-mbr -s half.src -t x.mt --num_samples 2 --rerank_top_k 1 "
    "--qe_model MODEL -o best",
}


def write_inputs(data: Path, directory: Path, row_count: int) -> None:
    """Write `row_count` rows of MLQE-PE en-zh, and a parallel corpus of the same size."""
    with tarfile.open(data / "mlqe-pe/train/en-zh-train.tar.gz") as archive:
        archive.extractall(directory, filter="data")
    for suffix in "src", "mt", "pe", "hter", "tags":
        write_lines(
            directory / f"x.{suffix}",
            read_lines(directory / f"en-zh-train/train.{suffix}")[:row_count],
        )
    for suffix in "src", "mt", "pe":  # for calibrate, with the model's predictions as labels
        (directory / f"own.{suffix}").symlink_to(f"x.{suffix}")
    write_lines(directory / "half.src", read_lines(directory / "x.src")[::2])
    for side in "en", "zh":
        write_lines(
            directory / f"corpus.{side}",
            read_lines(data / f"parallel/open/3am_train.{side}.gz")[:row_count],
        )


def time_interface(command: str, model: str, directory: Path) -> str:
    """Run `command` in `directory` with `model` for MODEL, and return its formatted seconds."""
    os.environ["SAUQE_HOME"] = str(directory)
    program, *arguments = (model if word == "MODEL" else word for word in shlex.split(command))
    with chdir(directory):
        return f"{time_command(BIN_DIRECTORY / program, *arguments).seconds:.1f}"


def main(data: Path, model: str) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        directories = [Path(temporary, str(size)) for size in ROW_COUNTS]
        for directory, size in zip(directories, ROW_COUNTS, strict=True):
            write_inputs(data, directory, size)
            time_interface(COMMANDS["`score`"], model, directory)  # fills every cache
        rows = (
            [name, *(time_interface(c, model, f) for f in directories)]
            for name, c in COMMANDS.items()
        )
        print_table(["Seconds", *(f"{size:,} rows" for size in ROW_COUNTS)], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), str(Path(sys.argv[2]).absolute()))
