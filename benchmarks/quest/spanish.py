"""WMT12's sentences and WMT14's words, English to Spanish: spanish.py DATA NLTK_DATA.

DATA has no parallel corpus for this pair, so each task's resources are built from the other's
text, without the sentences that they share.
"""

import sys
from collections import defaultdict
from itertools import chain
from pathlib import Path

import numpy as np

from benchmarks.markdown import format_estimate, print_table
from benchmarks.quest.common import (
    Pairs,
    bootstrap_metric,
    build_resources,
    read_archive,
    run_predict,
    train_model,
    write_text_flags,
    write_work_file,
)
from comet_sauqe.evaluation.metrics import compute_mae, compute_pearson
from comet_sauqe.evaluation.tags import compute_error_f1, compute_mcc
from comet_sauqe.io.lines import read_lines
from comet_sauqe.quest.learners.crf import GRIDS
from comet_sauqe.text.segmentation import find_words

_TASKS = {"binary": 5, "level-1": 4, "multi-class": 3}  # and their columns
_ALL_WORD_SETS = ["word40", "word-general"]


def read_wmt14(data: Path, split: str) -> tuple[Pairs, list[list[list[str]]]]:
    """Return the tokenized pairs, and the annotation rows of each."""
    sources = dict(x.split("\t") for x in read_lines(data / f"wmt14-word/EN_ES.source.{split}"))
    sentences = defaultdict(list)
    for line in read_lines(data / f"wmt14-word/EN_ES.tgt_ann.{split}"):
        sentences[line.split("\t")[0]].append(line.split("\t"))
    pairs = [
        (" ".join(find_words(sources[key])), " ".join("".join(row[2].split()) for row in rows))
        for key, rows in sentences.items()
    ]
    return pairs, list(sentences.values())


def run_sentence_experiment(data: Path, files: dict[str, list[str]]) -> list[list[str]]:
    corpus = write_text_flags(
        "wmt14-corpus", [*read_wmt14(data, "train")[0], *read_wmt14(data, "test")[0]]
    )
    resource_flags = build_resources(
        "resources-wmt14",
        *corpus,
        "--pair=en-es",
        "--exclude",
        write_work_file(
            "wmt12.txt", [*files["training_set/source.eng"], *files["test_set/source.eng"]]
        ),
    )
    features = data / "quest-features"
    labels = "--labels", features / "training.effort", "--labels-are=higher-is-better"
    gold = np.loadtxt(features / "test.effort")
    splits = "training", "test"
    original_flags = [["--columns", features / f"{split}.qe.baseline.tsv"] for split in splits]
    text_flags = [
        write_text_flags(
            f"wmt12-{s}",
            list(
                zip(files[f"{s}_set/source.eng"], files[f"{s}_set/target_system.spa"], strict=True)
            ),
        )
        for s in splits
    ]
    rows = []
    for name, (train, test), flags in (
        ("original-17", original_flags, []),
        ("baseline17", text_flags, resource_flags),
        ("blackbox79", text_flags, [*resource_flags, "--set=blackbox79", "--skip-missing"]),
    ):
        predicted = np.array(
            run_predict(train_model(f"wmt12-{name}", *train, *labels, *flags), *test), float
        )
        rows.append(
            [
                name,
                *(
                    format_estimate(bootstrap_metric(m, predicted, gold, range(len(gold))))
                    for m in (compute_mae, compute_pearson)
                ),
            ]
        )
    return rows


def run_word_experiment(
    data: Path,
    resource_flags: list[object],
    task: str,
    algorithm: str,
    measure: str,
    sets: list[str],
) -> list[str]:
    (train, train_rows), (test, test_rows) = read_wmt14(data, "train"), read_wmt14(data, "test")
    column = _TASKS[task]
    labels = write_work_file(
        f"wmt14.{task}", (" ".join(row[column] for row in rows) for rows in train_rows)
    )
    directory = train_model(
        "-".join(["wmt14", task, algorithm, measure, *sets]),
        *(
            *write_text_flags("wmt14-train", train),
            "--tokenized",
            "--labels",
            labels,
            *resource_flags,
            "--skip-missing",
        ),
        *("--set", *sets, "--learner", algorithm, "--measure", measure),
        *(["--no-search"] if task == "multi-class" else []),
    )
    predicted = " ".join(
        run_predict(directory, *write_text_flags("wmt14-test", test), "--tokenized")
    ).split()
    gold = [row[column] for row in chain(*test_rows)]
    sources = [src for (src, _), rows in zip(test, test_rows, strict=True) for _ in rows]
    predicted_bad, gold_bad = (np.array(tags) != "OK" for tags in (predicted, gold))
    metrics = (
        bootstrap_metric(compute_error_f1, predicted, gold, sources),
        bootstrap_metric(compute_mcc, predicted_bad, gold_bad, sources),
    )
    return [task, " + ".join(sets), algorithm, measure, *map(format_estimate, metrics)]


def main(data: Path, wordnet: Path) -> None:
    unpacked = read_archive(data / "wmt12-sentence.tar.gz")
    files = {name.partition("/")[2]: lines for name, lines in unpacked.items()}
    print_table(["WMT12 features", "MAE", "Pearson"], run_sentence_experiment(data, files))

    pairs = [
        pair
        for split in ("training", "test")
        for kind in ("reference", "postedited")
        for pair in zip(
            files[f"{split}_set/source.eng"],
            files[f"{split}_set_annotations/target_{kind}.spa"],
            strict=True,
        )
    ]
    shared = write_work_file(
        "wmt14.txt", (src for s in ("train", "test") for src, _ in read_wmt14(data, s)[0])
    )
    resource_flags = build_resources(
        "resources-wmt12",
        *write_text_flags("wmt12-corpus", pairs),
        "--pair=en-es",
        "--wordnet",
        wordnet,
        "--exclude",
        shared,
    )
    runs = [("binary", algorithm, "mcc", ["word40"]) for algorithm in GRIDS]
    runs += [("binary", "lbfgs", "mcc", _ALL_WORD_SETS)]
    runs += [
        (task, "lbfgs", "f1", sets) for task in _TASKS for sets in (["word40"], _ALL_WORD_SETS)
    ]
    header = ["WMT14 task", "Features", "Algorithm", "Tuned for", "F1", "MCC"]
    print_table(header, (run_word_experiment(data, resource_flags, *run) for run in runs))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
