"""Time `sauqe evaluate` on 100,000 rows at its default settings, including start-up.

Usage: python -m benchmarks.evaluate_speed
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from comet_sauqe.io.atomic import write_lines

ROW_COUNT = 100_000


def write_inputs(directory: Path) -> dict[str, Path]:
    """Write labels to `gold.hter`, and return files of the same predictions by format."""
    rng = np.random.default_rng(0)
    gold = rng.random(ROW_COUNT)
    predicted = (gold + rng.normal(0, 0.3, ROW_COUNT)).clip(0, 1).tolist()
    paths = {"numbers": directory / "numbers.txt", "sauqe score": directory / "scores.jsonl"}
    write_lines(directory / "gold.hter", (f"{label:.6f}" for label in gold))
    write_lines(paths["numbers"], map(str, predicted))
    estimates = ({"score": 1 - hter, "hter": hter, "findings": []} for hter in predicted)
    write_lines(paths["sauqe score"], map(json.dumps, estimates))
    return paths


def main() -> None:
    """Print the report and the elapsed time for each format."""
    sauqe = Path(sys.executable).with_name("sauqe")
    with tempfile.TemporaryDirectory() as directory:
        for name, path in write_inputs(Path(directory)).items():
            start = time.perf_counter()
            gold = Path(directory, "gold.hter")
            subprocess.run([sauqe, "evaluate", "--pred", path, "--gold", gold], check=True)
            print(f"{name}: {time.perf_counter() - start:.1f} s\n", flush=True)


if __name__ == "__main__":
    main()
