"""Sentences to documents, on WMT22's zh-en systems: documents.py DATA."""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from sacrebleu import BLEU, TER

from benchmarks.markdown import format_estimate, print_table
from benchmarks.quest.common import (
    bootstrap_metric,
    build_chinese_resources,
    read_archive,
    run_predict,
    train_model,
    write_document_flags,
    write_work_file,
)
from comet_sauqe.evaluation.metrics import compute_mae
from comet_sauqe.evaluation.significance import BootstrapEstimate


def run_wmt22_experiment(data: Path) -> list[list[str]]:
    """Each document is translated by three systems. 60% of the documents are for training."""
    files = read_archive(data / "wmt22-systems.tar.gz")
    systems = [lines for name, lines in sorted(files.items()) if "zh-en.hyp" in name]
    sources = files["wmt22/sources/generaltest2022.zh-en.src.zh"]
    references = files["wmt22/references/generaltest2022.zh-en.ref.A.en"]
    rows_by_document = defaultdict(list)
    for row, name in enumerate(files["wmt22/zh-en.docs"]):
        rows_by_document[name].append(row)
    translations = [
        (rows, systems[(n + k) % len(systems)])
        for n, rows in enumerate(rows_by_document.values())
        for k in (0, 4, 8)
    ]
    document_indices = np.arange(len(translations)) // 3
    in_train = np.random.RandomState(0).permutation(len(rows_by_document))[
        document_indices
    ] < 0.6 * len(rows_by_document)
    documents = [[(sources[row], system[row]) for row in rows] for rows, system in translations]
    labels = {
        name: np.array(
            [
                metric.corpus_score([s[r] for r in rows], [[references[r] for r in rows]]).score
                / 100
                for rows, s in translations
            ]
        )
        for name, metric in (("BLEU", BLEU()), ("TER", TER()))
    }
    resource_flags = build_chinese_resources(data, "zh-en")
    lower = train_model("ccmt-zh-en-baseline17", "--data", data / "ccmt/zh-en", *resource_flags)
    train, test = (
        write_document_flags(
            f"wmt22-{name}",
            [d for d, is_included in zip(documents, part, strict=True) if is_included],
        )
        for name, part in (("train", in_train), ("test", ~in_train))
    )
    table, baselines = [], dict[str, BootstrapEstimate]()
    for name, sets, lower_flags in (
        ("baseline", ["baseline17"], []),
        ("document", ["baseline17", "document9"], []),
        ("hter", ["baseline17"], ["--lower", lower]),
        ("document-hter", ["baseline17", "document9"], ["--lower", lower]),
    ):
        table.append([name])
        for metric, values in labels.items():
            flags = (
                "--labels",
                write_work_file(f"wmt22.{metric}", values[in_train]),
                "--labels-are",
                f"{'higher' if metric == 'BLEU' else 'lower'}-is-better",
            )
            directory = train_model(
                f"wmt22-{metric}-{name}",
                *train,
                *resource_flags,
                *flags,
                "--level=document",
                "--set",
                *sets,
                *lower_flags,
            )
            error = bootstrap_metric(
                compute_mae,
                np.array(run_predict(directory, *test), float),
                values[~in_train],
                document_indices[~in_train].tolist(),
            )
            table[-1] += [
                format_estimate(error),
                format_estimate(error - baselines.setdefault(metric, error), "+"),
            ]
    return table


def main(data: Path) -> None:
    print_table(["WMT22 MAE", "BLEU", "Change", "TER", "Change"], run_wmt22_experiment(data))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
