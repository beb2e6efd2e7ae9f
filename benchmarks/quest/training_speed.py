"""Time `sauqe quest train` on MLQE-PE en-zh's 7,000 rows: training_speed.py DATA."""

import sys
import tempfile
from pathlib import Path

from benchmarks.markdown import print_table
from benchmarks.speed.processes import BIN_DIRECTORY, time_command


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as directory:
        quest, resources = (BIN_DIRECTORY / "sauqe", "quest"), Path(directory, "resources")
        corpus = data / "parallel/open", "--pair=en-zh", "--pipelines", "none", "none"
        time_command(*quest, "resources", *corpus, "-o", resources)
        flags = "--data", data / "mlqe-pe/train/en-zh-train.tar.gz", "--resources", resources
        costs = [
            time_command(*quest, "train", *flags, "-o", Path(directory, str(n))) for n in range(3)
        ]
    print_table(["Seconds", "Peak GB"], ([f"{c.seconds:.1f}", f"{c.gigabytes:.2f}"] for c in costs))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
