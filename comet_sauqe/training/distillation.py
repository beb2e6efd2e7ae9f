"""Distillation: replacing and completing the labels of examples by a teacher's predictions."""

import hashlib
import logging
import math
from collections.abc import Collection, Sequence
from functools import partial
from itertools import batched, chain

import numpy as np
import torch
from torch import Tensor

from comet_sauqe.inference.precision import select_precision
from comet_sauqe.inference.threads import map_batches
from comet_sauqe.models.batching import TOKENS_PER_BATCH, TokenPair, batch_by_length
from comet_sauqe.models.extra_outputs import decode_extra_output
from comet_sauqe.models.regressor import Regressor
from comet_sauqe.progress import track_progress
from comet_sauqe.storage.cache import load_or_compute_tensors
from comet_sauqe.training.examples import EncodedExample

logger = logging.getLogger(__name__)

MAIN_OUTPUT = "value"
_BATCHES_PER_CHUNK = 256  # a chunk is the unit of caching, and so of resuming


def distill_labels(
    examples: Sequence[EncodedExample], teacher: Regressor, outputs: Collection[str], weight: float
) -> list[EncodedExample]:
    """Return `examples` with targets from `teacher`, which must share their tokenizer.

    Args:
        examples: The student's examples. They are returned in order of decreasing length.
        teacher: A saved model. Its predictions are cached, so an interrupted run continues.
        outputs: Those of MAIN_OUTPUT, the extra outputs and the kinds of tag to take from it.
        weight: The teacher's share of a target that has a true label. Otherwise its share is 1.
    """
    logger.info("Labelling %s examples with the teacher.", f"{len(examples):,}")
    lengths = [len(example.pair) for example in examples]
    order = batch_by_length(lengths, TOKENS_PER_BATCH[teacher.device.type])
    chunks = list(
        batched(([examples[i] for i in indices] for indices in order), _BATCHES_PER_CHUNK)
    )
    forward, distilled = select_precision(teacher, "auto")[1], []

    def predict_chunk(batches: Sequence[Sequence[TokenPair]]) -> dict[str, Tensor]:
        results = [
            {MAIN_OUTPUT: output.values}
            | {name: decode_extra_output(name, values) for name, values in output.extras.items()}
            | {kind: logits.sigmoid() for kind, logits in output.logits.items()}
            for output in map_batches(forward, batches, teacher.device)
        ]
        return {name: torch.cat([r[name] for r in results]).cpu() for name in results[0]}

    for chunk in track_progress(chunks, len(chunks), unit="chunk"):
        batches = [[example.pair for example in batch] for batch in chunk]
        key = f"teacher|{teacher.checkpoint_id}|{_compute_digest(batches)}"
        predictions = load_or_compute_tensors(key, partial(predict_chunk, batches), "teacher")
        selected = {name: t.numpy() for name, t in predictions.items() if name in outputs}
        distilled += _mix_targets(list(chain(*chunk)), selected, teacher, weight)
    return distilled


def _compute_digest(batches: Sequence[Sequence[TokenPair]]) -> str:
    ids = chain.from_iterable((*pair.source, -1, *pair.target, -2) for pair in chain(*batches))
    return hashlib.sha256(np.fromiter(ids, np.int32).tobytes()).hexdigest()


def _mix_targets(
    examples: Sequence[EncodedExample],
    predictions: dict[str, np.ndarray],
    teacher: Regressor,
    weight: float,
) -> list[EncodedExample]:
    kinds = [kind for kind in teacher.tag_kinds if kind in predictions]
    sentence_values = {n: values.tolist() for n, values in predictions.items() if n not in kinds}
    offsets, mixed = dict.fromkeys(kinds, 0), []
    for index, example in enumerate(examples):
        bad, labels = dict(example.bad), {MAIN_OUTPUT: example.label, **example.extras}
        for kind in kinds:
            start, offsets[kind] = offsets[kind], offsets[kind] + example.pair.count_tags(kind)
            p_bad = predictions[kind][start : offsets[kind]]
            bad[kind] = weight * p_bad + (1 - weight) * bad[kind] if kind in bad else p_bad
        for name, values in sentence_values.items():
            true = labels.get(name, math.nan)
            labels[name] = (
                values[index] if math.isnan(true) else true + weight * (values[index] - true)
            )
        mixed.append(EncodedExample(example.pair, labels.pop(MAIN_OUTPUT), bad, labels))
    return mixed
