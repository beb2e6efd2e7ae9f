"""Print the scoring speed of this package and of other runtimes, with the same weights."""

import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from benchmarks.markdown import print_table
from benchmarks.speed.runtimes import PADDED, RUNTIMES
from benchmarks.speed.worker import EXPORT, Job, run_job
from benchmarks.speed.workloads import (
    LONG,
    SHORT,
    SINGLE,
    TUNING,
    USUAL,
    build_workloads,
    truncate_workloads,
)
from comet_sauqe.inference.devices import CPU, has_bf16
from comet_sauqe.models.registry import load_component
from comet_sauqe.models.regressor import Regressor

WORK_DIRECTORY = Path("runs/bench")
REFERENCE = "This package, fp32"


class Benchmark(NamedTuple):
    """One row of the table."""

    label: str
    job: Job
    round_count: int


def export_model(name: str, data: Path) -> Job:
    """Export the encoder of the model `name` for every peer, and return a job with workloads."""
    model = load_component(name, Regressor)
    job = Job(EXPORT, name, str(WORK_DIRECTORY / model.digest), build_workloads(data, model))
    run_job(job)
    return job


def list_benchmarks(job: Job, divisor: int, round_count: int) -> Iterator[Benchmark]:
    """Yield a benchmark for each runtime. The slow ones score fewer rows, in one round."""
    full, reduced, minimal = (truncate_workloads(job.workloads, divisor * n) for n in (1, 4, 10))
    yield Benchmark("This package", job._replace(runtime="auto", workloads=full), round_count)
    for name in RUNTIMES:
        if "int8" in name:
            yield Benchmark(name, job._replace(runtime=name, workloads=full), round_count)
        elif has_bf16(CPU) or "bf16" not in name:
            workloads = minimal if name == PADDED else reduced
            yield Benchmark(name, job._replace(runtime=name, workloads=workloads), 1)
    if has_bf16(CPU):
        yield Benchmark("This package, bf16", job._replace(runtime="bf16", workloads=reduced), 1)
    yield Benchmark(REFERENCE, job._replace(runtime="fp32", workloads=reduced), 1)


def run_benchmarks(benchmarks: list[Benchmark]) -> dict[str, list[dict[str, Any]]]:
    """Interleave the rounds, so that a temporary load on the machine affects all runtimes."""
    results: dict[str, list[dict[str, Any]]] = {label: [] for label, _, _ in benchmarks}
    for round_index in range(max(benchmark.round_count for benchmark in benchmarks)):
        for label, job, round_count in benchmarks:
            if 0 < round_index < round_count:
                usual = {name: job.workloads[name] for name in (TUNING, USUAL)}
                job = job._replace(workloads=usual, setting=results[label][0].get("setting"))
            if round_index < round_count:
                results[label].append(run_job(job))
                print(f"{label}: {results[label][-1][USUAL]:.1f} rows/s", file=sys.stderr)
    return results


def format_setting(result: dict[str, Any]) -> str:
    """Return this package's precision, or a peer's stream count and token budget."""
    setting = result.get("precision") or "{} x {}".format(*result["setting"])
    return setting.replace("1 x 0", "8 rows")


def format_throughput(results: list[dict[str, Any]]) -> str:
    """Return the median rows a second on the usual rows, with the range over several rounds."""
    rates = [result[USUAL] for result in results]
    spread = f" ({min(rates):.0f} to {max(rates):.0f})" if len(rates) > 1 else ""
    return f"{median(rates):.1f}{spread}"


def format_row(label: str, results: list[dict[str, Any]], reference: list[float]) -> list[str]:
    """Return a runtime's speed, and the agreement of its predictions with `reference`."""
    first = results[0]
    values, expected = np.array(list(zip(first["values"], reference, strict=False))).T
    agreement = np.corrcoef(values, expected)[0, 1], np.abs(values - expected).mean()
    return [
        label,
        format_setting(first),
        f"{1000 * first[SINGLE]:.0f}",
        f"{first[SHORT]:.0f}",
        format_throughput(results),
        f"{first[LONG]:.1f}",
        *("" if label == REFERENCE else f"{figure:.4f}" for figure in agreement),
    ]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a directory with mlqe-pe/SPLIT/en-zh-SPLIT.tar.gz")
    parser.add_argument("models", nargs="+", help="regressors, by name or directory")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--thin", type=int, default=1, help="divide the row counts by this")
    args = parser.parse_args()
    for name in args.models:
        is_large = load_component(name, Regressor).config.encoder.layers > 12
        job, divisor = export_model(name, args.data), args.thin * (4 if is_large else 1)
        results = run_benchmarks(list(list_benchmarks(job, divisor, args.rounds)))
        header = [name, "Setting", f"{SINGLE}, ms", SHORT, USUAL, LONG, "Correlation", "Difference"]
        reference = results[REFERENCE][0]["values"]
        print_table(header, (format_row(*item, reference) for item in results.items()))


if __name__ == "__main__":
    main()
