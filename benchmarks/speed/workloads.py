"""The benchmark inputs, and functions that time their scoring."""

import random
import time
from collections.abc import Callable, Sequence
from itertools import cycle
from pathlib import Path
from statistics import median

from comet_sauqe.data.qe_data import read_corpus
from comet_sauqe.models.regressor import SPECIAL_TOKEN_COUNT, Regressor
from comet_sauqe.text.segmentation import normalize_text

Pairs = Sequence[tuple[str, str]]

SINGLE, SHORT, USUAL, LONG, TUNING = "1 row", "Short", "Usual", "Long", "Tuning"


def read_pairs(*paths: Path) -> list[tuple[str, str]]:
    """Return the pairs in `paths`, normalized so that every runtime reads the same tokens."""
    rows = [row for path in paths for row in read_corpus(path, "dev").rows]
    return [(normalize_text(row.src), normalize_text(row.mt)) for row in rows]


def read_workloads(data: Path) -> dict[str, Pairs]:
    """Return MLQE-PE en-zh: dev and test20 to time, and training rows to tune the peers on."""
    files = {s: data / f"mlqe-pe/{s}/en-zh-{s}.tar.gz" for s in ("train", "dev", "test")}
    usual = list(dict.fromkeys(read_pairs(files["dev"], files["test"])))  # duplicates are cached
    random.Random(0).shuffle(usual)
    return {USUAL: usual, TUNING: read_pairs(files["train"])[:400]}


def build_workloads(data: Path, model: Regressor) -> dict[str, Pairs]:
    """Return `read_workloads`, with single rows, truncated rows and concatenated rows too."""
    workloads = read_workloads(data)
    usual = workloads[USUAL]
    short = list(dict.fromkeys((" ".join(src.split()[:4]), mt[:7].strip()) for src, mt in usual))
    long, (src, mt) = [], ("", "")
    for next_src, next_mt in cycle(usual):
        src, mt = normalize_text(f"{src} {next_src}"), normalize_text(f"{mt} {next_mt}")
        if len(model.tokenize([(src, mt)])[0]) + SPECIAL_TOKEN_COUNT > 375:
            long.append((src, mt))
            src = mt = ""
        if len(long) == 80:
            break
    return workloads | {SINGLE: usual[:15], SHORT: short, LONG: long}


def truncate_workloads(workloads: dict[str, Pairs], divisor: int) -> dict[str, Pairs]:
    """Divide the row counts by `divisor`, for a slow runtime or a large encoder."""
    subsets = {name: pairs[: max(2, len(pairs) // divisor)] for name, pairs in workloads.items()}
    return subsets | {SINGLE: workloads[SINGLE]}


def time_call(function: Callable[..., object], *arguments: object) -> float:
    """Return the wall-clock seconds of one call."""
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def measure_latency(score: Callable[[Pairs], object], pairs: Pairs) -> float:
    """Return the median seconds of a call with one row."""
    return median(time_call(score, [pair]) for pair in pairs)
