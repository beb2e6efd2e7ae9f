"""Running `sauqe quest` on lists of lines. A later run reuses the files in WORK_DIRECTORY."""

import subprocess
import tarfile
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path

import numpy as np

from benchmarks.speed.processes import BIN_DIRECTORY
from comet_sauqe.evaluation.significance import BootstrapEstimate, draw_resamples
from comet_sauqe.io.atomic import write_lines
from comet_sauqe.io.lines import decode_lines

WORK_DIRECTORY = Path("runs/quest")

Pairs = Sequence[tuple[str, str]]


def run_sauqe(*arguments: object) -> list[str]:
    """Run `sauqe` with `arguments`, and return its lines of output."""
    command = [str(BIN_DIRECTORY / "sauqe"), *map(str, arguments)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout
    return output.split("\n")[:-1]


def write_work_file(name: str, lines: Iterable[object]) -> Path:
    write_lines(WORK_DIRECTORY / name, map(str, lines))
    return WORK_DIRECTORY / name


def write_text_flags(name: str, pairs: Pairs) -> list[object]:
    sources, translations = zip(*pairs, strict=True)
    return [
        "-s",
        write_work_file(f"{name}.src", sources),
        "-t",
        write_work_file(f"{name}.mt", translations),
    ]


def write_document_flags(name: str, documents: Sequence[Pairs]) -> list[object]:
    ids = write_work_file(
        f"{name}.ids", (number for number, pairs in enumerate(documents) for _ in pairs)
    )
    return [
        *write_text_flags(name, [pair for pairs in documents for pair in pairs]),
        "--documents",
        ids,
    ]


def build_resources(name: str, *arguments: object) -> list[object]:
    if not (WORK_DIRECTORY / name).exists():
        run_sauqe("quest", "resources", *arguments, "-o", WORK_DIRECTORY / name)
    return ["--resources", WORK_DIRECTORY / name]


def build_chinese_resources(data: Path, pair: str) -> list[object]:
    """Build from all the parallel text except WMT22, which is an experiment's test set."""
    wmt = sorted(data.glob("parallel/wmt/*.en.gz"))
    others = [str(file).removesuffix(".en.gz") for file in wmt if "wmt22" not in file.name]
    excluded = "--exclude", data / "ccmt/en-zh", data / "ccmt/zh-en"
    corpora = data / "parallel/open", data / "parallel/ted", *others
    return build_resources(f"resources-{pair}", *corpora, "--pair", pair, *excluded)


def train_model(name: str, *arguments: object) -> Path:
    if not (WORK_DIRECTORY / name).exists():
        write_work_file(
            f"{name}.importance",
            run_sauqe("quest", "train", *arguments, "-o", WORK_DIRECTORY / name),
        )
    return WORK_DIRECTORY / name


def run_predict(directory: Path, *arguments: object) -> list[str]:
    return run_sauqe("quest", "predict", "--model", directory, *arguments)


def read_archive(path: Path) -> dict[str, list[str]]:
    with tarfile.open(path) as archive:
        streams = ((member.name, archive.extractfile(member)) for member in archive)
        selected = (
            (k, s) for k, s in streams if s and not Path(k).name.startswith((".", "README"))
        )
        return {name: list(decode_lines(stream, name, None)) for name, stream in selected}


def bootstrap_metric(
    metric: Callable[..., object], predicted: object, gold: object, groups: Sequence[Hashable]
) -> BootstrapEstimate:
    """Return `metric` on 1,000 resamples of `groups`, which are the same for every system."""
    first, second = np.asarray(predicted), np.asarray(gold)
    draws = [metric(first[rows], second[rows]) for rows in draw_resamples(groups, 1000, seed=1)]
    return BootstrapEstimate(np.float64(metric(first, second)), np.array(draws))  # type: ignore[arg-type]
