"""The regressor's network: XLM-R, SAU's sentence head, and any further heads."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from comet_sauqe.nn.encoder import Encoder, EncoderConfig
from comet_sauqe.nn.gated_attention import VARIANTS, GatedAttentionHead
from comet_sauqe.nn.packing import Packing


class RegressorNetwork(nn.Module):
    """An encoder with a token head for each of `tags`, and a sentence head for each of `extras`."""

    def __init__(
        self,
        config: EncoderConfig,
        variant: str,
        tags: Sequence[str],
        extras: Sequence[str] = (),
        dropout: float = 0.0,
        encoder_dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.encoder = Encoder(config, encoder_dropout)
        self.head = GatedAttentionHead(config.width, VARIANTS[variant], dropout)
        self.tag_heads = nn.ModuleDict({kind: nn.Linear(config.width, 1) for kind in tags})
        width = self.head.output.in_features
        self.extra_heads = nn.ModuleDict({name: nn.Linear(width, 1) for name in extras})

    def forward(
        self, ids: Tensor, packing: Packing
    ) -> tuple[Tensor, dict[str, Tensor], dict[str, Tensor]]:
        """Map ids [N] to the main output [B], the logits of BAD [N] and the extra outputs [B]."""
        e = self.encoder(ids, packing).float()
        # The head's unscaled dot products are too large for 16 bits, and it costs little.
        with torch.autocast(e.device.type, enabled=False):
            values, u = self.head(packing.pad(e), packing.mask)
            logits = {kind: head(e).squeeze(-1) for kind, head in self.tag_heads.items()}
            return values, logits, {name: h(u).squeeze(-1) for name, h in self.extra_heads.items()}
