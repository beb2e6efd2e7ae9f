"""QE Brain's estimator: a Bi-LSTM from the predictor's features to a sentence score and tags."""

from collections.abc import Collection

import torch
from torch import Tensor, nn

from comet_sauqe.nn.attention import compute_attention
from comet_sauqe.nn.features import MISMATCH_FEATURES, Features
from comet_sauqe.nn.packing import Packing
from comet_sauqe.nn.predictor import Memory


class SourceHead(nn.Module):
    """Tags source tokens, which the paper does not. Each attends to the LSTM's outputs."""

    def __init__(self, predictor_width: int, units: int) -> None:
        super().__init__()
        self.query = nn.Linear(predictor_width, units)
        self.key_value = nn.Linear(units, 2 * units)
        self.output = nn.Sequential(nn.Linear(2 * units, units), nn.ReLU(), nn.Linear(units, 1))

    def forward(self, memory: Memory, o: Tensor, packing: Packing) -> Tensor:
        queries = self.query(memory[0].float())
        found = compute_attention(
            queries, self.key_value(o), memory[1], packing, heads=1, dropout=0.0
        )
        return self.output(torch.cat([queries, found], dim=-1))


class LstmEstimator(nn.Module):
    """The Bi-LSTM, with a sentence head and a head for each kind of tag."""

    extra_mean: Tensor
    extra_scale: Tensor

    def __init__(
        self,
        predictor_width: int,
        units: int,
        mismatch_only: bool,
        tags: Collection[str] = (),
        extra: int = 0,
    ) -> None:
        """`units` counts both directions together. `extra` features of the sentence join them."""
        super().__init__()
        self.mismatch_only = mismatch_only
        inputs = len(MISMATCH_FEATURES) + (0 if mismatch_only else 6 * predictor_width)
        self.lstm = nn.LSTM(inputs, units // 2, bidirectional=True)
        self.output = nn.Linear(units + extra, 1)
        self.word_head = nn.Linear(units, 1) if "words" in tags else None
        self.gap_head = nn.Linear(2 * units, 1) if "gaps" in tags else None
        self.source_head = SourceHead(predictor_width, units) if "source_words" in tags else None
        for name in "extra_mean", "extra_scale":
            self.register_buffer(name, torch.zeros(extra), persistent=extra > 0)

    def fit_extra_scaling(self, extra: Tensor) -> None:
        """Fit the scaling of the extra features to those of the training rows [rows, extra]."""
        deviation, self.extra_mean = torch.std_mean(extra, dim=0)
        self.extra_scale = torch.where(deviation > 1e-6, 1 / deviation, 0)

    def forward(
        self, features: Features, packing: Packing, extra: Tensor, memory: Memory | None = None
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """Map packed features [N, ...] and [B, extra] to predictions from 0 to 1 [B], and logits.

        The logits are of BAD, for each subword or gap. Only the source head needs the `memory`.
        """
        x = features.mismatch if self.mismatch_only else torch.cat(features, dim=-1)
        with torch.autocast(x.device.type, enabled=False):
            o, final = packing.run_lstm(self.lstm, x)  # [N, units] and [2, B, units / 2]
            sentence = torch.cat([*final, (extra - self.extra_mean) * self.extra_scale], dim=-1)
            return torch.sigmoid(self.output(sentence)).squeeze(-1), self._compute_tag_logits(
                o, packing, memory
            )

    def _compute_tag_logits(
        self, o: Tensor, packing: Packing, memory: Memory | None
    ) -> dict[str, Tensor]:
        logits = {}
        if self.word_head:  # o_k, for the tokens between <s> and </s>
            logits["words"] = _drop_special_tokens(self.word_head(o), packing, start=1)
        if self.gap_head:  # [o_k ; o_k+1]
            pairs = torch.cat([o, o.roll(-1, 0)], dim=-1)
            logits["gaps"] = _drop_special_tokens(self.gap_head(pairs), packing)
        if self.source_head and memory:
            logits["source_words"] = _drop_special_tokens(
                self.source_head(memory, o, packing), memory[1]
            )
        return logits


def _drop_special_tokens(logits: Tensor, packing: Packing, start: int = 0) -> Tensor:
    """From [N, 1], keep each sequence's positions from `start` up to its </s>."""
    counts = (packing.lengths - 1 - start).tolist()
    return logits.squeeze(-1).index_select(0, packing.find_indices([start] * len(counts), counts))
