"""WMT19's document MQM, English to French: mqm.py DATA.

The resources are built from dev0's source and MT, the only other English-French text in DATA.
"""

import csv
import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.markdown import format_estimate, print_table
from benchmarks.quest.common import (
    WORK_DIRECTORY,
    Pairs,
    bootstrap_metric,
    build_resources,
    read_archive,
    run_predict,
    run_sauqe,
    train_model,
    write_document_flags,
    write_text_flags,
    write_work_file,
)
from benchmarks.speed.processes import BIN_DIRECTORY, ROOT
from comet_sauqe.data.sentence_keys import compute_sentence_key
from comet_sauqe.evaluation.metrics import compute_mae, compute_pearson

_MIN_MQM = -150  # a sentence's MQM is clipped here, since a two-word one can reach -1,000


class Review(NamedTuple):
    pairs: Pairs
    mqm: float
    penalties: list[float]  # of each sentence


def read_reviews(archive: Path, part: str) -> list[Review]:
    files, reviews = read_archive(archive), []
    for name in sorted(name for name in files if part in name and name.endswith("/mt.segments")):
        directory = name.removesuffix("mt.segments")
        pairs = list(zip(files[f"{directory}source.segments"], files[name], strict=True))
        penalties = [0.0] * len(pairs)
        for error in csv.DictReader(files[f"{directory}annotations.tsv"], delimiter="\t"):
            penalties[int(error["segment_id"].split()[0])] += float(error["severity_weight"])
        reviews.append(Review(pairs, float(files[f"{directory}document_mqm"][0]), penalties))
    return reviews


def write_sentences(name: str, reviews: list[Review], excluded: list[Review]) -> Path:
    """Write each sentence with its own MQM, unless its source is in the `excluded` reviews."""
    keys = {compute_sentence_key(src) for review in excluded for src, _ in review.pairs}
    rows = (
        {
            "src": src,
            "mt": mt,
            "score": max(_MIN_MQM, 100 - 100 * penalty / max(1, len(mt.split()))),
        }
        for review in reviews
        for (src, mt), penalty in zip(review.pairs, review.penalties, strict=True)
        if compute_sentence_key(src) not in keys
    )
    return write_work_file(name, map(json.dumps, rows))


def fine_tune_regressor(reviews: list[Review], held_out: list[Review], dev: list[Review]) -> Path:
    """Fine-tune sau-base for one epoch on the sentences of `reviews`, and return its path."""
    command = [
        *(BIN_DIRECTORY / "comet-train", "--cfg", ROOT / "configs/sau-adapters.yaml"),
        *("--load_from_checkpoint=sau-base", "--output", WORK_DIRECTORY / "wmt19-regressor"),
        *("--sau.train_data", write_sentences("wmt19-train.jsonl", reviews, held_out + dev)),
        *("--sau.validation_data", write_sentences("wmt19-held.jsonl", held_out[:30], [])),
        *("--sau.higher_is_better=true", "--sau.frozen_layers=6", "--sau.max_length=160"),
        *("--trainer.max_epochs=1", "--trainer.val_check_interval=1.0"),
    ]
    subprocess.run(list(map(str, command)), check=True, stdout=sys.stderr)
    return WORK_DIRECTORY / "wmt19-regressor/model"


def write_sentence_scores(name: str, flags: list[object]) -> list[object]:
    """Write the scores to a file, so that several document models can share them."""
    if not (WORK_DIRECTORY / name).exists():
        run_sauqe(
            "score", *flags[:4], "--model=sau-base", "--format=hter", "-o", WORK_DIRECTORY / name
        )
    return ["--sentence-scores", WORK_DIRECTORY / name]


def main(data: Path) -> None:
    archive = data / "wmt19-doc/task2_en-fr_traindev.tar.gz"
    train, dev = read_reviews(archive, "fr_train/"), read_reviews(archive, "fr_dev/")
    other = read_reviews(data / "wmt19-doc/task2_en-fr_dev0.tar.gz", "")
    used = {src for review in train + dev for src, _ in review.pairs}
    corpus = [pair for review in other for pair in review.pairs if pair[0] not in used]
    resource_flags = build_resources(
        "resources-en-fr", *write_text_flags("wmt19-corpus", corpus), "--pair=en-fr"
    )
    held_out, rest = train[::5], [review for n, review in enumerate(train) if n % 5]
    parts = {"train": train, "held": held_out, "dev": dev}
    flags = {k: write_document_flags(f"wmt19-{k}", [r.pairs for r in v]) for k, v in parts.items()}
    scores = {
        part: write_sentence_scores(f"wmt19-{part}.hter", flags[part]) for part in ("train", "dev")
    }
    regressor = fine_tune_regressor(rest, held_out, dev)

    means = run_sauqe("score", *flags["dev"], "--model", regressor)
    predicted = {"fine-tuned-mean": [json.loads(line)["score"] for line in means]}
    for name, part, sets, lower_flags, dev_lower_flags in (
        ("baseline", "train", "baseline17", [], []),
        ("baseline-neural", "train", "baseline17", scores["train"], scores["dev"]),
        ("blackbox-neural", "train", "blackbox79", scores["train"], scores["dev"]),
        ("baseline-fine-tuned", "held", "baseline17", ["--lower", regressor], []),
    ):
        directory = train_model(
            f"wmt19-{name}",
            *(
                *flags[part],
                *resource_flags,
                "--set",
                sets,
                "document9",
                "--skip-missing",
                *lower_flags,
            ),
            *("--labels", write_work_file("wmt19.mqm", (review.mqm for review in parts[part]))),
            "--labels-are=higher-is-better",
        )
        predicted[name] = run_predict(directory, *flags["dev"], *dev_lower_flags)
    gold, groups = [review.mqm for review in dev], range(len(dev))
    rows = (
        [
            name,
            *(
                format_estimate(bootstrap_metric(m, np.array(values, float), gold, groups))
                for m in (compute_pearson, compute_mae)
            ),
        ]
        for name, values in predicted.items()
    )
    print_table(["WMT19 MQM", "Pearson", "MAE"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
