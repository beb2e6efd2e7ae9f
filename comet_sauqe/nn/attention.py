"""Multi-head attention over packed sequences, by the fastest kernel for the device."""

import math
from contextlib import nullcontext

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from comet_sauqe.nn.packing import Packing

# Not cuDNN's, which plans anew for each shape of batch.
_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def compute_attention(
    queries: Tensor,
    keys_values: Tensor,
    query_packing: Packing,
    key_packing: Packing,
    *,
    heads: int,
    dropout: float,
    causal: bool = False,
) -> Tensor:
    """Attend from queries [N, d] to the keys and values [M, 2d] of the same row. Returns [N, d]."""
    q, kv = queries.unflatten(-1, (heads, -1)), keys_values.unflatten(-1, (2, heads, -1))
    if not (causal or dropout) and _has_flash_attention(q):
        attended = _attend_flash(q, kv, query_packing, key_packing)
    elif q.is_cpu and query_packing is key_packing and not (causal or dropout or q.requires_grad):
        attended = _attend_by_length(q, kv, query_packing)
    else:
        attended = _attend_padded(q, kv, query_packing, key_packing, dropout, causal)
    return attended.flatten(1)


def _has_flash_attention(q: Tensor) -> bool:
    return (
        q.is_cuda
        and q.dtype != torch.float32
        and q.shape[-1] % 8 == 0
        and torch.backends.cuda.is_flash_attention_available()
        and torch.cuda.get_device_capability(q.device) >= (8, 0)
    )


def _attend_flash(q: Tensor, kv: Tensor, query_packing: Packing, key_packing: Packing) -> Tensor:
    """One fused kernel, with no padding."""
    from torch.nn.attention.varlen import varlen_attn

    longest = query_packing.mask.shape[1], key_packing.mask.shape[1]
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):  # not cuDNN, for the reason above
        attended = varlen_attn(
            q, kv[:, 0], kv[:, 1], query_packing.bounds, key_packing.bounds, *longest
        )
    assert isinstance(attended, Tensor)
    return attended


def _attend_by_length(q: Tensor, kv: Tensor, packing: Packing) -> Tensor:
    """Rows of equal length together, so that each is computed as it would be alone, to the bit.

    Padding changes the order of sums. In fp32 that is harmless, but a later rounding to 16 or
    8 bits magnifies it, and a score would move by 0.01 from one batch to another.
    """
    attended, start = q.new_empty(q.shape), 0
    for length, rows in packing.runs:
        run, shape = slice(start, start + length * rows), (rows, length)
        queries = q[run].unflatten(0, shape).transpose(1, 2).flatten(0, 1).contiguous()
        k, v = kv[run].unflatten(0, shape).permute(2, 0, 3, 1, 4).contiguous().flatten(1, 2)
        scores = q.new_empty(len(k), length, length)
        scores.baddbmm_(queries, k.mT, beta=0, alpha=q.shape[-1] ** -0.5)
        by_head = _compute_softmax(scores).bmm(v).unflatten(0, (rows, -1))
        attended[run].unflatten(0, shape).copy_(by_head.transpose(1, 2))
        start = run.stop
    return attended


def _attend_padded(
    q: Tensor,
    kv: Tensor,
    query_packing: Packing,
    key_packing: Packing,
    dropout: float,
    causal: bool,
) -> Tensor:
    q = query_packing.pad(q).transpose(1, 2)  # [B, heads, L, d / heads]
    k, v = key_packing.pad(kv).permute(2, 0, 3, 1, 4)
    visible = key_packing.mask[:, None, None, :]
    if causal:  # padding is on the right, so this hides it too from every real token
        visible = q.new_ones(q.shape[2], k.shape[2], dtype=torch.bool).tril()
    if q.is_cpu and q.requires_grad:
        # torch's fused kernel takes three times as long as this for a bf16 backward pass on a CPU.
        scores = q.contiguous() @ k.contiguous().mT
        mask_bias = scores.new_zeros(visible.shape).masked_fill(~visible, -math.inf)
        attended = (
            F.dropout(_compute_softmax(mask_bias.add(scores, alpha=q.shape[-1] ** -0.5)), dropout)
            @ v
        )
    else:
        with sdpa_kernel(_KERNELS) if q.is_cuda else nullcontext():
            attended = F.scaled_dot_product_attention(q, k, v, visible, dropout)
    return query_packing.pack(attended.transpose(1, 2))


def _compute_softmax(scores: Tensor) -> Tensor:
    """On a CPU, torch's 16-bit softmax is up to four times as slow as fp32's below 64 columns."""
    dtype = torch.float32 if scores.shape[-1] < 64 else None
    return scores.softmax(dim=-1, dtype=dtype).to(scores.dtype)
