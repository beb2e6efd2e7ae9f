"""CCMT's sentences, and words to sentences on MLQE-PE en-zh: chinese.py DATA."""

import sys
from pathlib import Path

import numpy as np

from benchmarks.markdown import format_estimate, print_table
from benchmarks.quest.common import (
    bootstrap_metric,
    build_chinese_resources,
    read_archive,
    run_predict,
    run_sauqe,
    train_model,
    write_text_flags,
    write_work_file,
)
from comet_sauqe.data.qe_data import read_corpus
from comet_sauqe.evaluation.metrics import compute_mae, compute_pearson
from comet_sauqe.evaluation.tags import compute_mcc
from comet_sauqe.training.ensembling import DevPredictions, fit_weights


def run_ccmt_experiment(data: Path, pair: str, neural: str) -> list[str]:
    """The ensemble's weights for each half of the sources are fitted on the other half."""
    corpus, resource_flags = data / "ccmt" / pair, build_chinese_resources(data, pair)
    rows = read_corpus(corpus, "dev").rows
    dev = write_text_flags(f"ccmt-{pair}", [(row.src, row.mt) for row in rows])
    gold, sources = np.array([row.label for row in rows]), [row.src for row in rows]
    baseline, blackbox = (
        np.array(
            run_predict(
                train_model(
                    f"ccmt-{pair}-{name}", "--data", corpus, *resource_flags, "--set", name
                ),
                *dev,
            ),
            float,
        )
        for name in ("baseline17", "blackbox79")
    )
    neural_predictions = np.array(
        run_sauqe("score", *dev, "--model", neural, "--format=hter"), float
    )
    members, combined = np.array([neural_predictions, baseline]), np.zeros(len(rows))
    is_odd = np.unique(sources, return_inverse=True)[1] % 2 == 1
    for half in is_odd, ~is_odd:
        weights = fit_weights([DevPredictions(members[:, ~half], gold[~half])])
        centered = members - members[:, ~half].mean(axis=1, keepdims=True)
        combined[half] = weights @ centered[:, half]
    metrics = [
        bootstrap_metric(compute_pearson, x, gold, sources)
        for x in (baseline, blackbox, neural_predictions, combined)
    ]
    return [pair, *map(format_estimate, metrics), format_estimate(metrics[3] - metrics[2], "+")]


def run_word_to_sentence_experiment(data: Path) -> list[list[str]]:
    resource_flags, splits = build_chinese_resources(data, "en-zh"), {}
    for split in "train", "test":
        archive = read_archive(data / f"mlqe-pe/{split}/en-zh-{split}.tar.gz")
        splits[split] = {Path(name).suffix: lines for name, lines in archive.items()}
    train, test = (
        [*write_text_flags(f"mlqe-{k}", list(zip(v[".src"], v[".mt"], strict=True))), "--tokenized"]
        for k, v in splits.items()
    )
    tags = {
        split: write_work_file(f"mlqe-{split}.tags", files[".tags"])
        for split, files in splits.items()
    }
    words = train_model(
        "mlqe-words",
        *train,
        *resource_flags,
        "--labels",
        tags["train"],
        "--level=word",
        "--skip-missing",
    )
    bad = [tag != "OK" for line in splits["test"][".tags"] for tag in line.split()[1::2]]
    lines = [line.split() for line in run_predict(words, *test)]
    sentences = [number for number, line in enumerate(lines) for _ in line]
    print(
        "Word MCC:",
        format_estimate(
            bootstrap_metric(compute_mcc, [t != "OK" for x in lines for t in x], bad, sentences)
        ),
    )

    labels, gold = (
        write_work_file("mlqe.hter", splits["train"][".hter"]),
        np.array(splits["test"][".hter"], float),
    )
    metrics = {}
    for name, training, testing in (
        ("baseline", [], []),
        ("predicted-tags", ["--lower", words], []),
        ("gold-tags", ["--word-tags", tags["train"]], ["--word-tags", tags["test"]]),
    ):
        directory = train_model(
            f"mlqe-{name}", *train, *resource_flags, "--labels", labels, *training
        )
        predicted = np.array(run_predict(directory, *test, *testing), float)
        metrics[name] = [
            bootstrap_metric(m, predicted, gold, range(len(gold)))
            for m in (compute_mae, compute_pearson)
        ]
    return [
        [
            name,
            *map(format_estimate, pair_metrics),
            *(
                format_estimate(a - b, "+")
                for a, b in zip(pair_metrics, metrics["baseline"], strict=True)
            ),
        ]
        for name, pair_metrics in metrics.items()
    ]


def main(data: Path) -> None:
    print_table(
        ["MLQE-PE", "MAE", "Pearson", "Change in MAE", "In Pearson"],
        run_word_to_sentence_experiment(data),
    )
    header = ["CCMT", "baseline17", "blackbox79", "sau-ensemble", "With baseline17", "Gain"]
    print_table(
        header, (run_ccmt_experiment(data, pair, "sau-ensemble") for pair in ("en-zh", "zh-en"))
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
