"""Print the CCMT tables and draw the figure, from the saved predictions: tables.py DATA FIGURE."""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.ccmt.predictions import PAIRS, SEEDS, get_prediction_path
from benchmarks.markdown import format_estimate, print_table
from comet_sauqe.data.examples import Example
from comet_sauqe.data.qe_data import read_corpus
from comet_sauqe.evaluation.metrics import Floats
from comet_sauqe.evaluation.plots import save_figure
from comet_sauqe.evaluation.significance import BootstrapEstimate, bootstrap_metrics
from comet_sauqe.nn.gated_attention import VARIANTS

SYSTEMS = "sau", "qe-brain", "ensemble", "joint", "best"
# What is added, and the runs without it and with it.
STEPS = [
    ("QE Brain, to `sau`", "sau", "ensemble"),
    ("All that `joint` changes in `sau`", "sau", "joint"),
    ("The other members of `best`", "joint", "best"),
]
SMALL_STEPS = [
    ("Word and gap heads", "small/attention_gate_add-1", "small/tags-head"),
    ("Their edit rate", "small/tags-head", "small/tags"),
]


def load_predictions(pair: str, name: str) -> Floats:
    return np.loadtxt(get_prediction_path(pair, name))


def measure_systems(
    pair: str, rows: Sequence[Example], names: Sequence[str]
) -> list[dict[str, BootstrapEstimate]]:
    systems, gold = (
        np.array([load_predictions(pair, n) for n in names]),
        np.array([r.label for r in rows]),
    )
    return bootstrap_metrics(systems, gold, [row.src for row in rows], 1000, seed=1)


def print_system_table(
    pair: str, rows: Sequence[Example], names: Sequence[str], reference: int
) -> None:
    measures = measure_systems(pair, rows, names)
    print_table(
        [pair, "Pearson", "Spearman", "MAE", "RMSE", f"Pearson, less {names[reference]}'s"],
        (
            [
                name,
                format_estimate(own["pearson"]),
                *(f"{m.value:.3f}" for m in list(own.values())[1:]),
                format_estimate(own["pearson"] - measures[reference]["pearson"], "+"),
            ]
            for name, own in zip(names, measures, strict=True)
        ),
    )


def format_gain(pair: str, rows: Sequence[Example], names: Sequence[str]) -> str:
    before, after = measure_systems(pair, rows, names)
    return format_estimate(after["pearson"] - before["pearson"], "+")


def print_step_table(dev: dict[str, list[Example]], added: Sequence[tuple[str, str, str]]) -> None:
    cells = (
        [name, *(format_gain(pair, dev[pair], runs) for pair in PAIRS)] for name, *runs in added
    )
    print_table(["Added", *PAIRS], cells)


def print_seed_results(rows: Sequence[Example]) -> None:
    names = [f"small/{v}-{seed}" for v in ("baseline", "attention_gate_add") for seed in SEEDS]
    pearsons = [own["pearson"] for own in measure_systems("zh-en", rows, names)]
    gains = [gate - plain for plain, gate in zip(pearsons, pearsons[len(SEEDS) :], strict=False)]
    mean = BootstrapEstimate(
        float(np.mean([g.value for g in gains])), np.mean([g.draws for g in gains], axis=0)
    )
    print(*(f"{name}: {p.value:.3f}" for name, p in zip(names, pearsons, strict=True)), sep="\n")
    print(f"Mean gain of the gate: {format_estimate(mean)}\n")


def draw_figure(dev: dict[str, list[Example]], path: Path) -> None:
    """The paper's Figure 2, on its first 400 rows. They are sorted here, so that it can be read."""
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    for axes, (pair, rows) in zip(figure.subplots(1, 2, sharey=True), dev.items(), strict=True):
        gold = np.array([row.label for row in rows[:400]])
        order = gold.argsort(kind="stable")
        axes.plot(gold[order], color="black", label="True HTER")
        for name, label, marker in ("sau", "Regressor", "."), ("qe-brain", "QE Brain", "x"):
            axes.plot(
                load_predictions(pair, name)[order], marker, markersize=3.5, alpha=0.7, label=label
            )
        axes.set(title=pair, xlabel="Dev rows, by true HTER")
    figure.axes[0].set_ylabel("HTER")
    figure.axes[0].legend(loc="upper left")
    save_figure(figure, path)


def main(data: Path, figure: Path) -> None:
    dev = {pair: read_corpus(data / "ccmt" / pair, "dev").rows for pair in PAIRS}
    for pair, rows in dev.items():
        print_system_table(pair, rows, SYSTEMS, SYSTEMS.index("ensemble"))
    print_step_table(dev, STEPS)
    draw_figure(dev, figure)
    for pair, rows in dev.items():
        print_system_table(pair, rows, [f"small/{variant}-1" for variant in VARIANTS], 0)
    print_seed_results(dev["zh-en"])
    print_step_table(dev, SMALL_STEPS)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
