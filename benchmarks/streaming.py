"""Print the memory and time that `sauqe score` spends on files: streaming.py DATA TINY_MODEL.

The first table scores synthetic pairs with a tiny model, such as tests/fixtures/format-1/model.
The second runs the whole job on MLQE-PE's text with a stub model that takes no time.
"""

import sys
import tempfile
from collections.abc import Iterable, Iterator
from itertools import islice, product
from pathlib import Path

import pandas as pd
from lxml.builder import E
from lxml.etree import tostring

from benchmarks.markdown import print_table
from benchmarks.speed.processes import BIN_DIRECTORY, time_command
from benchmarks.speed.workloads import Pairs, read_pairs, time_call
from comet_sauqe.estimate import Estimate
from comet_sauqe.io.atomic import write_lines
from comet_sauqe.io.formats.registry import open_document
from comet_sauqe.jobs.job import Job
from comet_sauqe.jobs.outputs import write_scores
from comet_sauqe.jobs.session import ScoringSession
from comet_sauqe.segment import Segment

_WORDS = "sun moon water fire hill tree horse fish bird rain".split()  # noqa: SIM905


def measure_memory(row_count: int, model: str, directory: Path) -> list[str]:
    """Return a table row with the throughput and peak memory for `row_count` pairs."""
    measurements = []
    for count in 1, row_count:
        pairs = zip(
            product("日月水火山木马鱼鸟雨", repeat=7), product(_WORDS, repeat=7), strict=True
        )
        lines = (f"{''.join(src)}\t{' '.join(mt)}" for src, mt in islice(pairs, count))
        write_lines(directory / "in.tsv.gz", lines)
        files = directory / "in.tsv.gz", "--no-header", "-o", directory / "out.tsv.gz"
        measurements.append(
            time_command(BIN_DIRECTORY / "sauqe", "score", *files, "--model", model)
        )
    rate = row_count / (measurements[1].seconds - measurements[0].seconds)
    return [f"{row_count:,}", f"{rate:,.0f}", f"{measurements[1].gigabytes:.3f}"]


class _StubSession(ScoringSession):
    def stream(self, segments: Iterable[Segment], count: int | None) -> Iterator[Estimate]:
        return (Estimate(0.25, 0.75, 0.25) for _ in segments)


def write_sample(path: Path, pairs: Pairs) -> None:
    """Write `pairs` in the format that the suffix of `path` denotes."""
    table = pd.DataFrame(pairs, columns=["src", "mt"])
    if path.suffix == ".xlf":
        units = (
            E("trans-unit", E.source(s), E.target(t), id=str(n)) for n, (s, t) in enumerate(pairs)
        )
        path.write_bytes(tostring(E.xliff(E.file(E.body(*units))), encoding="utf-8"))
    elif path.suffix == ".tmx":
        units = (E.tu(E.tuv(E.seg(s), lang="en"), E.tuv(E.seg(t), lang="zh")) for s, t in pairs)
        path.write_bytes(tostring(E.tmx(E.header(srclang="en"), E.body(*units)), encoding="utf-8"))
    elif path.suffix == ".jsonl":
        table.to_json(path, orient="records", lines=True, force_ascii=False)
    else:
        writers = {".csv": table.to_csv, ".xlsx": table.to_excel, ".parquet": table.to_parquet}
        writers[path.suffix](path, index=False)


def measure_format(
    suffix: str, pairs: Pairs, session: ScoringSession, directory: Path
) -> list[str]:
    """Return a table row with the milliseconds per pair to write a scored copy."""
    write_sample(directory / f"in{suffix}", pairs)
    job = Job(open_document(directory / f"in{suffix}"), session, [directory / f"out{suffix}"])
    return [suffix, f"{1e3 * time_call(write_scores, job, None) / len(pairs):.3f}"]


def main(data: Path, model: str) -> None:
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        measure_memory(10, model, directory)  # fills the caches
        rows = (measure_memory(count, model, directory) for count in (10_000, 1_000_000))
        print_table(["Rows", "Rows a second", "Peak GB"], rows)
        pairs, session = read_pairs(data / "mlqe-pe/train/en-zh-train.tar.gz"), _StubSession(model)
        session.get_identity()
        suffixes = ".csv", ".jsonl", ".parquet", ".xlsx", ".xlf", ".tmx"
        print_table(
            ["Format", "ms a row"], (measure_format(s, pairs, session, directory) for s in suffixes)
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
