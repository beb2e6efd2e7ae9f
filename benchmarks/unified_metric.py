"""Train COMET's `UnifiedMetric` on one pair of MLQE-PE, and print its word MCC and sau-base's.

Usage: unified_metric.py MLQE_PE_DIRECTORY PAIR

It trains for one epoch. The threshold is tuned on the dev set, and the
intervals on test20 are 95%, from 1,000 bootstrap resamples of the sentences.
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from comet.models import UnifiedMetric

from benchmarks.markdown import format_estimate
from benchmarks.quest.common import bootstrap_metric
from comet_sauqe.comet.patches.overrides import override_attribute
from comet_sauqe.data.examples import Example
from comet_sauqe.data.qe_data import read_corpus
from comet_sauqe.evaluation.tags import compute_mcc
from comet_sauqe.inference.devices import has_bf16, select_devices
from comet_sauqe.models.registry import load_model
from comet_sauqe.text.segmentation import normalize_text
from comet_sauqe.text.tags import WORDS, project_tag_values
from comet_sauqe.training.validation import estimate_examples, find_best_threshold, pair_tags

BATCH_SIZE = 16


def prepare_batch(model: Any, rows: Sequence[Example]) -> tuple[dict[str, Any], Any]:
    """Return inputs and targets, with the error spans that COMET's `prepare_sample` drops."""
    spans = [
        [
            {"start": a, "end": b, "severity": "major"}
            for (a, b), bad in zip(*r.tags[WORDS], strict=True)
            if bad
        ]
        for r in rows
    ]
    samples = [
        {"src": normalize_text(r.src), "mt": normalize_text(r.mt), "score": r.label} for r in rows
    ]
    tokenize = model.encoder.subword_tokenize
    with override_attribute(
        model.encoder, "subword_tokenize", lambda texts, _: tokenize(texts, spans)
    ):
        (inputs,), target = model.prepare_sample(samples)
    target["score"] = target.score.to(model.device)
    return {k: inputs[k].to(model.device) for k in ("input_ids", "attention_mask")}, target


def split_batches(model: Any, rows: Sequence[Example]) -> list[list[Example]]:
    """Return batches of rows of similar length."""
    ordered = sorted(rows, key=lambda row: len(model.encoder.tokenizer.encode(row.src, row.mt)))
    return [ordered[start : start + BATCH_SIZE] for start in range(0, len(ordered), BATCH_SIZE)]


def train_epoch(model: Any, rows: Sequence[Example]) -> None:
    (optimizer,), (schedule,) = model.configure_optimizers()
    batches, device = split_batches(model, rows), model.device
    for index in np.random.default_rng(1).permutation(len(batches)):
        inputs, target = prepare_batch(model, batches[index])
        with (
            torch.autocast(device.type, torch.bfloat16, enabled=has_bf16(device)),
            override_attribute(
                torch.Tensor, "cuda", lambda x: x.to(device)
            ),  # its loss assumes a GPU
        ):
            prediction = model.train()(**inputs)
            prediction["logits"] = prediction.logits[:, : target.labels.shape[1]]
            loss = model.compute_loss(prediction, target)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()


@torch.no_grad()
def predict_tags(
    model: Any, batches: Sequence[Sequence[Example]]
) -> tuple[list[float], list[bool]]:
    """Return each word's probability of BAD, the mean over its subwords, and its label."""
    p_bad: list[float] = []
    for batch in batches:
        bad = 1 - model.eval()(**prepare_batch(model, batch)[0]).logits.softmax(-1)[:, 1:, 0]
        for row, subwords in zip(batch, bad.tolist(), strict=True):
            spans = model.encoder.tokenizer(normalize_text(row.mt))[0].offsets[1:-1]
            p_bad += project_tag_values(WORDS, subwords, spans, row.tags[WORDS].spans)
    return p_bad, [bool(bad) for batch in batches for row in batch for bad in row.tags[WORDS].bad]


def main(mlqe_pe: Path, pair: str) -> None:
    torch.manual_seed(1)
    model = UnifiedMetric(
        pretrained_model="FacebookAI/xlm-roberta-base",
        input_segments=["mt", "src"],
        word_level_training=True,
        word_layer=12,
        error_labels=["major"],
        nr_frozen_epochs=0,
        encoder_learning_rate=3e-5,
        learning_rate=1e-4,
        warmup_steps=40,
        hidden_sizes=[2304, 768],
    ).to(select_devices(1)[0])
    rows, dev, test = (
        read_corpus(mlqe_pe / split / f"{pair}-{split}.tar.gz", split).rows
        for split in ("train", "dev", "test")
    )
    train_epoch(model, rows)
    tuned = find_best_threshold(*predict_tags(model, split_batches(model, dev)))
    threshold, _ = tuned or sys.exit("no threshold separates the tags on the dev set")
    batches = split_batches(model, test)
    test = [row for batch in batches for row in batch]
    p_bad, bad = predict_tags(model, batches)
    sentences = [index for index, row in enumerate(test) for _ in row.tags[WORDS].bad]
    comet_mcc = bootstrap_metric(compute_mcc, np.array(p_bad) >= threshold, bad, sentences)
    built_in = load_model("sau-base")
    p_bad, bad = pair_tags(test, estimate_examples(built_in, test))[WORDS]
    sauqe_mcc = bootstrap_metric(
        compute_mcc, np.array(p_bad) >= built_in.thresholds[WORDS], bad, sentences
    )
    gain = format_estimate(sauqe_mcc - comet_mcc, "+")
    figures = map(format_estimate, (comet_mcc, sauqe_mcc))
    print("UnifiedMetric {}, sau-base {}, gain {}".format(*figures, gain))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
