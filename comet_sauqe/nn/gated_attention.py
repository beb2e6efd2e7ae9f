"""SAU's sentence head: equations 1 to 4 of Li, Ye and Cai (2021), and their ablation."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from comet_sauqe.nn.linear import Linear


class Variant(NamedTuple):
    """Which parts of the head are present."""

    attention: bool  # v attends over the tokens; without it, v is h
    gate: bool
    join: str | None  # "add" or "cat"; None uses c alone


VARIANTS = {
    "baseline": Variant(attention=False, gate=False, join=None),
    "attention_cat": Variant(attention=True, gate=False, join="cat"),
    "attention_add": Variant(attention=True, gate=False, join="add"),
    "gate_cat": Variant(attention=False, gate=True, join="cat"),
    "gate_add": Variant(attention=False, gate=True, join="add"),
    "attention_gate_cat": Variant(attention=True, gate=True, join="cat"),
    "attention_gate_add": Variant(attention=True, gate=True, join="add"),  # the paper's system
}


class GatedAttentionHead(nn.Module):
    """Predicts one number from token vectors of size `width`."""

    def __init__(self, width: int, variant: Variant, dropout: float = 0.0) -> None:
        super().__init__()
        self.variant = variant
        self.dropout = nn.Dropout(dropout)
        self.to_c = Linear(width, width)
        if variant.join:
            self.pooler = Linear(width, width)
            self.to_h = Linear(width, width)
        if variant.gate:
            self.gate = Linear(2 * width, width)  # [W1 W2] and b_g
        self.output = Linear(2 * width if variant.join == "cat" else width, 1)
        for name, module in self.named_children():
            if isinstance(module, Linear) and not module.weight.is_meta:  # it is about to be loaded
                # With h near 0, the attention starts as the mean of the tokens.
                nn.init.normal_(module.weight, std=0.001 if name == "to_h" else 0.02)
                nn.init.zeros_(module.bias)

    def forward(self, e: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Map token vectors [B, L, d], real where `mask` [B, L] is true, to outputs [B] and u."""
        u = self.dropout(self.compute_sentence_vector(e, mask))
        return self.output(u).squeeze(-1), u

    def compute_sentence_vector(self, e: Tensor, mask: Tensor) -> Tensor:
        """Return u: [B, d], or [B, 2d] for the cat variants."""
        c = torch.tanh(self.to_c(self.dropout(e[:, 0])))
        if not self.variant.join:
            return c
        pooled = torch.tanh(self.pooler(e[:, 0]))
        v = h = torch.tanh(self.to_h(self.dropout(pooled)))
        if self.variant.attention:
            products = torch.einsum("bd,bld->bl", h, e).masked_fill(~mask, -torch.inf)
            alpha = products.softmax(dim=-1)  # (1)
            v = torch.einsum("bl,bld->bd", alpha, e)  # (2)
        if self.variant.gate:
            g = torch.sigmoid(self.gate(torch.cat([c, v], dim=-1)))  # (3)
            c, v = g * c, (1 - g) * v
        return c + v if self.variant.join == "add" else torch.cat([c, v], dim=-1)  # (4)
