"""The features that QE Brain's predictor gives the estimator for each token of a translation."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from comet_sauqe.nn.predictor import Predictor, PredictorStates

MISMATCH_FEATURES = ("token_logit", "best_logit", "logit_gap", "is_best")
_BLOCK_ROWS = 256  # whose logits for the whole vocabulary stay in the cache
_GPU_BLOCK_ROWS = 16384

Shortlister = Callable[[Tensor], Tensor]  # from queries [N, d] to the likeliest tokens [N, k]


class Features(NamedTuple):
    """The features of N packed tokens."""

    latent: Tensor  # [W[:, m_k] * r_k ; F_k ; B_k]: [N, 6d]
    mismatch: Tensor  # in the order of MISMATCH_FEATURES: [N, 4]


def extract_features(
    predictor: Predictor,
    states: PredictorStates,
    tokens: Tensor,
    shortlist: Shortlister | None = None,
) -> Features:
    """Return the features of a translation's packed tokens m [N], given the predictor's states.

    Only two logits are needed at each position. With a `shortlist` of the tokens that may be the
    best, no exact product with the whole vocabulary is taken.
    """
    if shortlist is None:
        size = _BLOCK_ROWS if tokens.is_cpu else _GPU_BLOCK_ROWS
        blocks = zip(states.context.split(size), tokens.split(size), strict=True)
        own, best = torch.cat([_compute_two_logits(predictor, *block) for block in blocks], dim=1)
    else:
        queries = predictor.compute_queries(states.context)
        candidates = torch.cat([shortlist(block) for block in queries.split(_BLOCK_ROWS)])
        logits = torch.einsum("nkd,nd->nk", F.embedding(candidates, predictor.table), queries)
        own = torch.linalg.vecdot(F.embedding(tokens, predictor.table), queries)
        best = (
            logits.masked_fill(candidates == tokens[:, None], -torch.inf).amax(dim=1).maximum(own)
        )
    mismatch = torch.stack([own, best, best - own, (own == best).float()], dim=-1)
    weighted = predictor.get_output_vectors(tokens) * states.context
    return Features(torch.cat([weighted, states.unshifted], dim=-1).float(), mismatch)


def _compute_two_logits(predictor: Predictor, context: Tensor, tokens: Tensor) -> Tensor:
    """Return the logits of `tokens` [N] and the largest ones, as [2, N]."""
    logits = predictor.compute_logits(context)
    return torch.stack([logits.gather(1, tokens[:, None]).squeeze(1), logits.amax(dim=1)]).float()
