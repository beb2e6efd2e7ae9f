"""XLM-RoBERTa on packed sequences. A test holds it equal to the one in transformers."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from comet_sauqe.nn.attention import compute_attention
from comet_sauqe.nn.linear import Linear
from comet_sauqe.nn.packing import Packing


@dataclass(frozen=True)
class EncoderConfig:
    """The shape of an encoder. The field names are stored in hparams."""

    vocabulary_size: int
    width: int
    layers: int
    heads: int
    feed_forward: int
    positions: int  # the longest sequence, special tokens included
    norm_epsilon: float


class AddAndNorm(nn.LayerNorm):
    """A residual connection followed by layer normalization."""

    def __init__(self, config: EncoderConfig, dropout: float) -> None:
        super().__init__(config.width, config.norm_epsilon)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, update: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(x + self.dropout(update))


class EncoderLayer(nn.Module):
    """One post-norm Transformer layer."""

    def __init__(self, config: EncoderConfig, dropout: float) -> None:
        super().__init__()
        self.heads = config.heads
        self.dropout = nn.Dropout(dropout)  # of attention, which applies it itself
        self.qkv = Linear(config.width, 3 * config.width)
        self.attention_out = Linear(config.width, config.width)
        self.attention_norm = AddAndNorm(config, dropout)
        self.expand = Linear(config.width, config.feed_forward)
        self.gelu = nn.GELU()
        self.contract = Linear(config.feed_forward, config.width)
        self.output_norm = AddAndNorm(config, dropout)

    def forward(self, x: Tensor, packing: Packing) -> Tensor:
        width = x.shape[-1]
        q, kv = self.qkv(x).split([width, 2 * width], dim=-1)
        dropout = self.dropout.p if self.training else 0.0
        mixed = compute_attention(q, kv, packing, packing, heads=self.heads, dropout=dropout)
        x = self.attention_norm(x, self.attention_out(mixed))
        return self.output_norm(x, self.contract(self.gelu(self.expand(x))))


class Encoder(nn.Module):
    """Embeddings and Transformer layers, of which the lowest may be frozen."""

    def __init__(self, config: EncoderConfig, dropout: float = 0.0) -> None:
        super().__init__()
        self.dtype = torch.float32  # of the vectors that pass through the layers
        # Always filled from a checkpoint, so random initialization would waste time.
        self.tokens = nn.Parameter(torch.empty(config.vocabulary_size, config.width))
        self.positions = nn.Parameter(torch.empty(config.positions, config.width))
        self.input_norm = nn.LayerNorm(config.width, config.norm_epsilon)
        self.dropout = nn.Dropout(dropout)
        self.layers = nn.ModuleList(EncoderLayer(config, dropout) for _ in range(config.layers))
        self.frozen_layer_count = 0

    def forward(self, ids: Tensor, packing: Packing) -> Tensor:
        """Map token ids [N] to last-layer vectors [N, d]."""
        return self.run_trainable_layers(self.run_frozen_layers(ids, packing), packing)

    def run_frozen_layers(self, ids: Tensor, packing: Packing) -> Tensor:
        """Map token ids [N] to the output of the embeddings and the frozen layers [N, d]."""
        x = F.embedding(ids, self.tokens) + F.embedding(packing.positions, self.positions)
        x = self.dropout(self.input_norm(x)).to(self.dtype)
        for layer in islice(self.layers, self.frozen_layer_count):
            x = layer(x, packing)
        return x

    def run_trainable_layers(self, x: Tensor, packing: Packing) -> Tensor:
        """Map the output of `run_frozen_layers` to last-layer vectors [N, d]."""
        for layer in islice(self.layers, self.frozen_layer_count, None):
            x = layer(x, packing)
        return x

    def freeze_layers(self, layers: int) -> None:
        """Stop training the embeddings and the lowest `layers` layers, and their dropout."""
        self.frozen_layer_count = layers
        self.requires_grad_(False)
        for layer in islice(self.layers, layers, None):
            layer.requires_grad_(True)
        for part in self.dropout, *islice(self.layers, layers):
            for module in part.modules():
                if isinstance(module, nn.Dropout):
                    module.p = 0.0


QKV = "query", "key", "value"
_LAYER_NAMES = {
    "attention_out": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "expand": "intermediate.dense",
    "contract": "output.dense",
    "output_norm": "output.LayerNorm",
}
_FIRST_POSITION = 2  # RoBERTa counts from one past the padding id


def convert_transformers_weights(weights: Mapping[str, Tensor], layers: int) -> dict[str, Tensor]:
    """Rename the tensors of a transformers model, all but those of `concatenate_qkv`."""
    positions = weights["embeddings.position_embeddings.weight"][_FIRST_POSITION:]
    converted = {
        "tokens": weights["embeddings.word_embeddings.weight"],
        # Every token is in segment 0, so that embedding is a constant.
        "positions": positions + weights["embeddings.token_type_embeddings.weight"][0],
    }
    for part in ("weight", "bias"):
        converted[f"input_norm.{part}"] = weights[f"embeddings.LayerNorm.{part}"]
        for index in range(layers):
            layer = f"encoder.layer.{index}"
            for name, original_name in _LAYER_NAMES.items():
                converted[f"layers.{index}.{name}.{part}"] = weights[
                    f"{layer}.{original_name}.{part}"
                ]
    return converted


def concatenate_qkv(weights: Mapping[str, Tensor], layers: int) -> dict[str, Tensor]:
    """Return each layer's query, key and value projections as one linear layer."""
    return {
        f"layers.{index}.qkv.{part}": torch.cat(
            [weights[f"encoder.layer.{index}.attention.self.{role}.{part}"] for role in QKV]
        )
        for index in range(layers)
        for part in ("weight", "bias")
    }
