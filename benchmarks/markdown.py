"""Figures and tables, as the docs show them."""

from collections.abc import Iterable, Sequence

from comet_sauqe.evaluation.significance import BootstrapEstimate


def format_estimate(measure: BootstrapEstimate, sign: str = "") -> str:
    low, high = measure.compute_interval()
    return f"{measure.value:{sign}.3f} [{low:{sign}.3f}, {high:{sign}.3f}]"


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print("|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    for row in rows:
        print("|", " | ".join(row), "|", flush=True)
    print()
