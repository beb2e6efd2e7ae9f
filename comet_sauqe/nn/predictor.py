"""QE Brain's predictor (Fan et al., 2019): predict each target token from everything else."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from comet_sauqe.nn.attention import compute_attention
from comet_sauqe.nn.linear import Linear, apply_linear
from comet_sauqe.nn.packing import Packing

Memory = tuple[Tensor, Packing]  # the encoder's states for the M source tokens: [M, d]


@dataclass(frozen=True)
class PredictorConfig:
    """The defaults are the published size."""

    vocabulary_size: int
    width: int = 512
    layers: int = 2
    heads: int = 8
    feed_forward: int = 512
    dropout: float = 0.1
    tied: bool = False  # one table serves the source, the target and, factorised, the output


class PredictorStates(NamedTuple):
    """The predictor's view of each of N target positions."""

    context: Tensor  # r_k = [F_k-1 ; B_k+1 ; n_k], which has not seen token k: [N, 4d]
    unshifted: Tensor  # [F_k ; B_k], which has: [N, 2d]


class AttentionLayer(nn.Module):
    """A pre-norm attention sub-layer, over its own input or over a memory."""

    def __init__(self, config: PredictorConfig, causal: bool = False) -> None:
        super().__init__()
        self.config, self.causal = config, causal
        self.norm = nn.LayerNorm(config.width)
        self.query = Linear(config.width, config.width)
        self.key_value = Linear(config.width, 2 * config.width)
        self.output = Linear(config.width, config.width)

    def forward(self, x: Tensor, packing: Packing, memory: Memory | None = None) -> Tensor:
        x = self.norm(x)
        attended, attended_packing = memory or (x, packing)
        mixed = compute_attention(
            self.query(x),
            self.key_value(attended),
            packing,
            attended_packing,
            heads=self.config.heads,
            dropout=self.config.dropout if self.training else 0.0,
            causal=self.causal,
        )
        return self.output(mixed)


class TransformerLayer(nn.Module):
    """Self-attention, attention to the source if it is a `decoder`, and a feed-forward network."""

    def __init__(self, config: PredictorConfig, decoder: bool) -> None:
        super().__init__()
        self.dropout = nn.Dropout(config.dropout)
        self.attention = AttentionLayer(config, causal=decoder)
        self.source_attention = AttentionLayer(config) if decoder else None
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(config.width),
            Linear(config.width, config.feed_forward),
            nn.ReLU(),
            nn.Dropout(config.dropout),
            Linear(config.feed_forward, config.width),
        )

    def forward(self, x: Tensor, packing: Packing, source: Memory | None) -> Tensor:
        x = x + self.dropout(self.attention(x, packing))
        if self.source_attention:
            x = x + self.dropout(self.source_attention(x, packing, source))
        return x + self.dropout(self.feed_forward(x))


class TransformerStack(nn.Module):
    """A Transformer encoder, or a causal decoder that attends to the source."""

    def __init__(self, config: PredictorConfig, decoder: bool) -> None:
        super().__init__()
        self.dropout = nn.Dropout(config.dropout)
        self.layers = nn.ModuleList(TransformerLayer(config, decoder) for _ in range(config.layers))
        self.norm = nn.LayerNorm(config.width)

    def forward(self, embedded: Tensor, packing: Packing, source: Memory | None = None) -> Tensor:
        width = embedded.shape[-1]
        encodings = build_position_encodings(packing.mask.shape[1], width, embedded.device)[
            packing.positions
        ]
        x = self.dropout(embedded * math.sqrt(width) + encodings)
        for layer in self.layers:
            x = layer(x, packing, source)
        return self.norm(x)


def build_position_encodings(length: int, width: int, device: torch.device) -> Tensor:
    """Return position encodings [length, width], counted from 1."""
    rates = torch.logspace(0, -4, width // 2, device=device)
    angles = torch.arange(1, length + 1, device=device)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], dim=-1)


class Predictor(nn.Module):
    """An encoder, and a forward and a backward decoder whose states predict each target token."""

    def __init__(self, config: PredictorConfig) -> None:
        super().__init__()
        self.config = config
        size, width = config.vocabulary_size, config.width
        self.target_embedding = nn.Embedding(size, width)
        self.source_embedding = None if config.tied else nn.Embedding(size, width)
        self.encoder = TransformerStack(config, decoder=False)
        self.forward_decoder = TransformerStack(config, decoder=True)
        self.backward_decoder = TransformerStack(config, decoder=True)
        self.neighbours = Linear(2 * width, 2 * width, bias=False)  # P
        # W, or when tied the factor U of W = U E^T.
        self.output = Linear(4 * width, width if config.tied else size, bias=False)
        for module in self.modules():
            if isinstance(module, nn.Embedding):
                nn.init.uniform_(module.weight, -0.1, 0.1)

    @torch.no_grad()
    def initialize_embeddings(self, table: Tensor) -> None:
        """Replace the random embeddings by `table` [vocabulary, d], scaled to their variance."""
        for embedding in filter(None, (self.source_embedding, self.target_embedding)):
            embedding.weight.copy_(table * (embedding.weight.std() / table.std()))

    def encode(self, source: Tensor, packing: Packing) -> Memory:
        """Encode packed source ids [M]."""
        embedding = self.source_embedding or self.target_embedding
        return self.encoder(embedding(source), packing), packing

    def forward(self, memory: Memory, target: Tensor, packing: Packing) -> PredictorStates:
        """Read packed target ids [N]. Each target runs from <s> to </s>."""
        embedded = self.target_embedding(target)
        reverse = packing.build_reversal_indices()
        forward = self.forward_decoder(embedded, packing, memory)
        backward = self.backward_decoder(embedded[reverse], packing, memory)[reverse]

        # F_k and B_k have both seen token k. Taking them from its neighbours is what hides it.
        has_left = (packing.positions > 0)[:, None]
        has_right = has_left[reverse]

        def concatenate_neighbours(left: Tensor, right: Tensor) -> Tensor:
            return torch.cat([left.roll(1, 0) * has_left, right.roll(-1, 0) * has_right], dim=-1)

        z = concatenate_neighbours(forward, backward)
        n = self.neighbours(concatenate_neighbours(embedded, embedded))
        return PredictorStates(torch.cat([z, n], dim=-1), torch.cat([forward, backward], dim=-1))

    def compute_logits(self, context: Tensor) -> Tensor:
        """l_k = W^T r_k: [N, 4d] to [N, vocabulary]."""
        return apply_linear(self.compute_queries(context), self.table)

    @property
    def table(self) -> Tensor:
        """A row for each token of the vocabulary, whose product with a query is its logit."""
        return self.target_embedding.weight if self.config.tied else self.output.weight

    def compute_queries(self, context: Tensor) -> Tensor:
        """Map contexts [N, 4d] to the vectors whose products with `table` are the logits."""
        return self.output(context) if self.config.tied else context

    def get_output_vectors(self, tokens: Tensor) -> Tensor:
        """Return the columns of W for some tokens: [N] to [N, 4d]."""
        if self.config.tied:
            return apply_linear(self.target_embedding(tokens), self.output.weight.T)
        return self.output.weight[tokens]
