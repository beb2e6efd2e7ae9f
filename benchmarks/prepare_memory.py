"""Measure the peak memory of `sauqe prepare` on six million pairs.

Usage: prepare_memory.py EN_ZH_PARALLEL_DIRECTORY

Each pair is two random pairs of that directory joined, so nearly all are distinct.
"""

import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from comet_sauqe.data.parallel import find_corpora
from comet_sauqe.io.lines import read_aligned

PAIR_COUNT = 6_000_000


def write_corpus(corpus_directory: Path, directory: Path) -> None:
    files = find_corpora(corpus_directory, ("zh", "en"))
    pairs = [pair for sides in files for pair in zip(*read_aligned(*sides), strict=True)]
    rng = random.Random(1)
    with (
        (directory / "big.zh").open("w", encoding="utf-8") as chinese,
        (directory / "big.en").open("w", encoding="utf-8") as english,
    ):
        for _ in range(PAIR_COUNT):
            first, second = rng.choices(pairs, k=2)
            chinese.write(f"{first[0]}{second[0]}\n")
            english.write(f"{first[1]} {second[1]}\n")


def main(corpus_directory: Path) -> None:
    with tempfile.TemporaryDirectory() as directory:
        write_corpus(corpus_directory, Path(directory))
        sauqe = Path(sys.executable).with_name("sauqe")
        command = [str(sauqe), "prepare", directory, "--pair=zh-en", "-o", f"{directory}/out"]
        subprocess.run(command, check=True)
    kibibytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss  # Linux's unit
    print(f"Peak memory: {kibibytes * 1024 / 1e9:.2f} GB")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
