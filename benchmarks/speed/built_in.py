"""Print the speed of the built-in models at default settings, and of CTranslate2 in int8.

CTranslate2 runs the whole encoder from the hub, without heads or rule checks.
"""

from argparse import ArgumentParser
from pathlib import Path

from benchmarks.markdown import print_table
from benchmarks.speed.processes import PEERS_BIN, time_command
from benchmarks.speed.runtimes import CTRANSLATE2
from benchmarks.speed.scoring import (
    WORK_DIRECTORY,
    Benchmark,
    format_setting,
    format_throughput,
    run_benchmarks,
)
from benchmarks.speed.worker import Job
from benchmarks.speed.workloads import SINGLE, TUNING, USUAL, read_workloads
from comet_sauqe.storage.names import BUILT_IN_MODELS

_TUNING_ROW_COUNT = 128
_SINGLE_ROW_COUNT = 15


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a directory with mlqe-pe/SPLIT/en-zh-SPLIT.tar.gz")
    parser.add_argument("--models", nargs="+", default=list(BUILT_IN_MODELS))
    parser.add_argument("--encoder", default="FacebookAI/xlm-roberta-base", help="CTranslate2's")
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--work-directory", type=Path, default=WORK_DIRECTORY, help="for exports")
    args = parser.parse_args()
    directory = args.work_directory / Path(args.encoder).name
    if not (directory / "ctranslate2").exists():
        time_command(
            PEERS_BIN / "python", "-m", "benchmarks.speed.exports", args.encoder, directory
        )
    available = read_workloads(args.data)
    workloads = {
        USUAL: available[USUAL][: args.rows],
        SINGLE: available[USUAL][:_SINGLE_ROW_COUNT],
        TUNING: available[TUNING][: min(args.rows, _TUNING_ROW_COUNT)],
    }
    jobs = {name: Job("auto", name, str(directory), workloads) for name in args.models}
    jobs[f"{CTRANSLATE2}, {args.encoder}"] = Job(CTRANSLATE2, None, str(directory), workloads)
    results = run_benchmarks([Benchmark(label, job, args.rounds) for label, job in jobs.items()])
    rows = (
        [label, format_setting(runs[0]), f"{1000 * runs[0][SINGLE]:.0f}", format_throughput(runs)]
        for label, runs in results.items()
    )
    header = [f"{len(workloads[USUAL]):,} rows", "Setting", f"{SINGLE}, ms", "Rows a second"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
