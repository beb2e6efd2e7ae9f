"""Time and memory of resources and features, at a size and a tenth of it: speed.py DATA [PAIRS]."""

import random
import sys
import tempfile
from pathlib import Path

from benchmarks.markdown import print_table
from benchmarks.speed.processes import BIN_DIRECTORY, time_command
from comet_sauqe.data.parallel import find_corpora
from comet_sauqe.io.atomic import write_lines
from comet_sauqe.io.lines import read_aligned


def main(data: Path, size: int) -> None:
    """Beyond the real pairs, each is half of one real pair and half of another."""
    corpora = find_corpora(data / "parallel", ("zh", "en"))
    real = [pair for files in corpora for pair in zip(*read_aligned(*files), strict=True)]
    random.Random(0).shuffle(real)
    rng, rows = random.Random(1), []
    with tempfile.TemporaryDirectory() as directory:
        files = Path(directory, "zh"), Path(directory, "en")

        def write_corpus(count: int) -> list[object]:
            spliced = (zip(*rng.sample(real, 2), strict=True) for _ in range(count - len(real)))
            pairs = [*real[:count], *([_splice_halves(*side) for side in both] for both in spliced)]
            for index, file in enumerate(files):
                write_lines(file, (pair[index] for pair in pairs))
            return ["-s", files[0], "-t", files[1]]

        for count in size // 10, size:
            resources = Path(directory, str(count))
            cost = time_command(
                BIN_DIRECTORY / "sauqe",
                "quest",
                "resources",
                *write_corpus(count),
                "--pair=zh-en",
                "-o",
                resources,
            )
            rows.append(("resources", count, cost))
        real.reverse()
        for name, count in (
            ("baseline17", 1),
            ("baseline17", 15_000),
            ("baseline17", 150_000),
            ("blackbox79", 3000),
        ):
            flags = *write_corpus(count), "--resources", resources, "--set", name
            rows.append(
                (name, count, time_command(BIN_DIRECTORY / "sauqe", "quest", "features", *flags))
            )
    print_table(
        ["Command", "Pairs", "Seconds", "Pairs a second", "Peak GB"],
        (
            [name, f"{n:,}", f"{c.seconds:.1f}", f"{n / c.seconds:,.0f}", f"{c.gigabytes:.2f}"]
            for name, n, c in rows
        ),
    )


def _splice_halves(first: str, second: str) -> str:
    return f"{first[: len(first) // 2]} {second[len(second) // 2 :]}"


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 150_000)
