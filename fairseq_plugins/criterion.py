"""Label-smoothed cross-entropy over every target position, <s> and </s> included."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from fairseq.criterions import FairseqCriterion, register_criterion
from fairseq.dataclass import FairseqDataclass
from fairseq.logging import metrics
from torch.nn import functional as F

from comet_sauqe.inference.devices import has_bf16


@dataclass
class ReconstructionConfig(FairseqDataclass):
    label_smoothing: float = field(
        default=0.1, metadata={"help": "probability of the other tokens"}
    )


@register_criterion("qe_brain", dataclass=ReconstructionConfig)
class ReconstructionCriterion(FairseqCriterion):
    """The predictor's loss. Validation also reports token accuracy."""

    def __init__(self, task: Any, label_smoothing: float) -> None:
        super().__init__(task)
        self.label_smoothing = label_smoothing

    def forward(
        self, model: torch.nn.Module, sample: Mapping[str, Any], reduce: bool = True
    ) -> tuple[torch.Tensor, int, dict[str, Any]]:
        target = sample["target"]
        precision = str(self.task.cfg.precision)
        use_bf16 = precision == "bf16" or (precision == "auto" and has_bf16(target.device))
        with torch.autocast(target.device.type, torch.bfloat16, enabled=use_bf16):
            logits, tokens = model(sample["net_input"]["src_tokens"], target)
        smoothing = self.label_smoothing
        loss = F.cross_entropy(logits.float(), tokens, reduction="sum", label_smoothing=smoothing)
        token_count = len(tokens)
        log = {"loss": loss.detach(), "ntokens": token_count, "nsentences": len(target)}
        if not model.training:
            log["correct"] = (logits.argmax(dim=-1) == tokens).sum()
        return loss, token_count, log

    @classmethod
    def reduce_metrics(cls, logs: Sequence[Mapping[str, Any]]) -> None:
        token_count = sum(log.get("ntokens", 0) for log in logs)
        bits = sum(log.get("loss", 0) for log in logs) / math.log(2)
        metrics.log_scalar("loss", bits / token_count, token_count, round=3)
        if "correct" in logs[0]:
            correct = sum(log["correct"] for log in logs)
            metrics.log_scalar("accuracy", 100 * correct / token_count, token_count, round=2)

    @staticmethod
    def logging_outputs_can_be_summed() -> bool:
        return True
