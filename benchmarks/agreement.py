"""Print how the default precision agrees with fp32: agreement.py MODEL QE_DATA [MODEL QE_DATA]...

The change in Pearson has a 95% interval from 1,000 bootstrap resamples by source.
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.markdown import print_table
from comet_sauqe.data.qe_data import read_corpus
from comet_sauqe.evaluation.significance import bootstrap_metrics
from comet_sauqe.inference.devices import select_devices
from comet_sauqe.inference.engine import InferenceEngine
from comet_sauqe.models.registry import load_model

ALONE = 50  # rows that are also scored one at a time


def measure_agreement(name: str, data: str) -> list[str]:
    model, rows = load_model(name).to(select_devices(1)[0]), read_corpus(Path(data), "dev").rows
    pairs = [(row.src, row.mt) for row in rows]
    scores, moved = [], []
    for precision in ("fp32", "auto"):
        scores.append([e.value for e in InferenceEngine(model, precision).estimate_pairs(pairs)])
        alone = [
            InferenceEngine(model, precision).estimate_pairs([pair])[0].value
            for pair in pairs[:ALONE]
        ]
        moved.append(np.abs(np.subtract(alone, scores[-1][:ALONE])).max())
    gold = np.array([row.label for row in rows])
    exact, fast = bootstrap_metrics(np.array(scores), gold, [row.src for row in rows], 1000, seed=1)
    change, differences = fast["pearson"] - exact["pearson"], np.abs(np.diff(scores, axis=0))
    return [
        *(name, Path(data).name, InferenceEngine(model).precision),
        f"{np.corrcoef(scores[0], scores[1])[0, 1]:.4f}",
        f"{differences.mean():.4f}, {differences.max():.3f}",
        f"{exact['pearson'].value:.3f}",
        "{:+.4f} [{:+.4f}, {:+.4f}]".format(change.value, *change.compute_interval()),
        "{:.0e}, {:.0e}".format(*moved),
    ]


if __name__ == "__main__":
    header = ["Model", "Data", "Default", "Correlation", "Difference: mean, most"]
    header += ["Pearson in fp32", "Its change", "Alone: fp32, default"]
    print_table(header, map(measure_agreement, sys.argv[1::2], sys.argv[2::2]))
