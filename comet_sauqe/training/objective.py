"""The loss function and the optimizer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.optim.lr_scheduler import LambdaLR

from comet_sauqe.data.examples import DIRECT_ASSESSMENT, MQM, P_CRITICAL
from comet_sauqe.models.extra_outputs import encode_extra_label
from comet_sauqe.models.neural import NetworkOutput
from comet_sauqe.nn.adapters import AdaptedLinear
from comet_sauqe.nn.packing import copy_to_device
from comet_sauqe.training.examples import EncodedExample
from comet_sauqe.training.settings import RegressorSettings, TrainingSettings

# Chosen so that each loss starts on about the scale of the main one.
_EXTRA_WEIGHTS = {MQM: 16.0, DIRECT_ASSESSMENT: 12.0, P_CRITICAL: 1.5}


@dataclass(frozen=True)
class Objective:
    """Squared error on standardized labels, plus a loss for each extra output and kind of tag.

    An example contributes to the losses for which it has a label.
    """

    label_variance: float
    word_weight: float = 0.0

    def __call__(self, output: NetworkOutput, batch: Sequence[EncodedExample]) -> Tensor:
        labels = np.array([example.label for example in batch], np.float32)
        loss = _sum_losses(output.values, labels, False) / (self.label_variance * len(batch))
        for name, values in output.extras.items():
            labels = np.array([e.extras.get(name, math.nan) for e in batch], np.float32)
            total = _sum_losses(values, encode_extra_label(name, labels), name == P_CRITICAL)
            loss = loss + _EXTRA_WEIGHTS[name] / len(batch) * total
        for kind, logits in output.logits.items():
            labels = np.concatenate([_get_tag_targets(example, kind) for example in batch])
            count = max(1, int(np.isfinite(labels).sum()))
            loss = loss + self.word_weight / count * _sum_losses(logits, labels, True)
        return loss


def _get_tag_targets(example: EncodedExample, kind: str) -> np.ndarray:
    if kind in example.bad:
        return example.bad[kind]
    return np.full(example.pair.count_tags(kind), math.nan, np.float32)


def _sum_losses(outputs: Tensor, labels: np.ndarray, is_binary: bool) -> Tensor:
    """Sum the cross-entropy of logits, or else the squared error, over labels that are not NaN."""
    stacked = np.stack([np.nan_to_num(labels), np.isfinite(labels)], dtype=np.float32)
    targets, mask = copy_to_device(torch.from_numpy(stacked), outputs.device)
    if is_binary:
        return F.binary_cross_entropy_with_logits(outputs, targets, mask, reduction="sum")
    return ((outputs - targets).square() * mask).sum()


def build_optimizer(
    model: torch.nn.Module, settings: TrainingSettings, steps: int
) -> tuple[torch.optim.Optimizer, LambdaLR]:
    """Return AdamW, with a learning rate that rises linearly and then falls to 0 at `steps`."""
    adapters = (module for module in model.modules() if isinstance(module, AdaptedLinear))
    up_matrices = [adapter.up for adapter in adapters if adapter.up.requires_grad]
    boosted = set(up_matrices)
    groups: list[dict[str, Any]] = [
        {"params": [p for p in model.parameters() if p.requires_grad and p not in boosted]}
    ]
    if isinstance(settings, RegressorSettings) and up_matrices:  # LoRA+ (Hayou et al., 2024)
        groups.append(
            {"params": up_matrices, "lr": settings.adapter_boost * settings.learning_rate}
        )
    optimizer = torch.optim.AdamW(
        groups, lr=settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )
    warmup = max(1, math.ceil(settings.warmup * steps))
    return optimizer, LambdaLR(
        optimizer, lambda step: min((step + 1) / warmup, (steps - step) / max(1, steps - warmup))
    )
