"""The two sizes of predictor, as fairseq models."""

from dataclasses import dataclass, field
from typing import Any, Self

from fairseq.dataclass import FairseqDataclass
from fairseq.models import BaseFairseqModel, register_model
from torch import Tensor
from torch.nn import functional as F

from comet_sauqe.nn.packing import Packing
from comet_sauqe.nn.predictor import Predictor, PredictorConfig


def _build_field(default: Any, help: str) -> Any:
    return field(default=default, metadata={"help": help})


@dataclass
class PublishedConfig(FairseqDataclass):
    width: int = _build_field(PredictorConfig.width, "embedding and hidden size")
    layers: int = _build_field(PredictorConfig.layers, "layers in each of 3 stacks")
    heads: int = _build_field(PredictorConfig.heads, "attention heads")
    feed_forward: int = _build_field(PredictorConfig.feed_forward, "feed-forward hidden size")
    dropout: float = _build_field(PredictorConfig.dropout, "dropout probability")


@dataclass
class CompactConfig(PublishedConfig):
    width: int = _build_field(256, "embedding and hidden size")
    heads: int = _build_field(4, "attention heads")


@register_model("qe_brain", dataclass=PublishedConfig)
class QEBrainModel(BaseFairseqModel):
    """The predictor at its published size, with three embedding tables."""

    tied = False

    def __init__(self, config: PredictorConfig, pad: int, bos: int) -> None:
        super().__init__()
        self.predictor = Predictor(config)
        self.pad, self.bos = pad, bos

    @classmethod
    def build_model(cls, cfg: PublishedConfig, task: Any) -> Self:
        dictionary = task.target_dictionary
        sizes = cfg.width, cfg.layers, cfg.heads, cfg.feed_forward
        config = PredictorConfig(len(dictionary), *sizes, cfg.dropout, cls.tied)
        return cls(config, dictionary.pad(), dictionary.bos())

    def forward(self, source: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        """Map padded ids that end in </s> to packed logits [N, vocabulary] and target ids [N]."""
        tokens, packing = self._pack_ids(F.pad(target, (1, 0), value=self.bos))
        states = self.predictor(self.predictor.encode(*self._pack_ids(source)), tokens, packing)
        return self.predictor.compute_logits(states.context), tokens

    def _pack_ids(self, padded: Tensor) -> tuple[Tensor, Packing]:
        is_token = padded != self.pad
        return padded[is_token], Packing(is_token.sum(dim=1), padded.device)


@register_model("qe_brain_compact", dataclass=CompactConfig)
class CompactQEBrainModel(QEBrainModel):
    """A narrower predictor, whose embeddings and output layer share one table."""

    tied = True
