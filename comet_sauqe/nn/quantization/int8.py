"""Linear layers that multiply 8-bit integers, on a CPU.

A few of XLM-R's channels are far larger than the rest, and plain rounding would erase the rest.
Three changes that leave the exact product as it was prevent that. Each channel's mean moves into
the bias. Its spread is balanced against the weights' (SmoothQuant: Xiao et al., 2023). Then inputs
and weights are rotated alike (QuaRot: Ashkboos et al., 2024). Each token has a scale of its own.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from comet_sauqe.nn.adapters import AdaptedLinear
from comet_sauqe.nn.linear import Linear, count_padding_rows
from comet_sauqe.nn.quantization import kernels
from comet_sauqe.nn.quantization.kernels import Products
from comet_sauqe.nn.quantization.matmul import has_16_bit_accumulation, select_matmul


class Int8Weights(NamedTuple):
    """A quantized linear layer, with the transformation of its input."""

    codes: Tensor  # int8: [out, in]
    steps: Tensor  # [out]
    bias: Tensor  # [out]
    centre: Tensor  # taken from the input: [in]
    gain: Tensor  # then multiplies it: [in]

    @classmethod
    def from_tensors(cls, layer: str, tensors: Mapping[str, Tensor]) -> Self:
        """Return the weights of `layer` among the `tensors` of `quantize_network`."""
        return cls(*(tensors[f"{layer}.{field}"] for field in cls._fields))


def quantize_weights(weight: Tensor, bias: Tensor, sample: Tensor | None = None) -> Int8Weights:
    """Round a layer [out, in], balanced for inputs like `sample` [N, in] if there is one."""
    zeros, ones = weight.new_zeros(weight.shape[1]), weight.new_ones(weight.shape[1])
    centre, spread = zeros, ones
    if sample is not None:
        centre, deviation = sample.mean(dim=0), sample.std(dim=0)
        # A channel that was quiet in the sample may not be on other text.
        ratio = _clamp_to_half_median(deviation) / _clamp_to_half_median(
            weight.square().mean(dim=0).sqrt()
        )
        spread = ratio.sqrt()
    codes = torch.empty(weight.shape, dtype=torch.uint8)
    arrays = map(_convert_to_fp32_array, (weight, zeros, spread))
    steps = torch.from_numpy(
        kernels.quantize_rows(*arrays, has_16_bit_accumulation(select_matmul()), codes.numpy())
    )
    signed = (codes - kernels.ZERO_POINT).view(torch.int8)
    return Int8Weights(signed, steps, torch.addmv(bias, weight, centre), centre, 1 / spread)


def _clamp_to_half_median(sizes: Tensor) -> Tensor:
    return sizes.clamp(min=max(float(sizes.median()) / 2, 1e-12))


class Int8Linear(nn.Module):
    """A linear layer in int8. Its input is a tensor, or `Products` to apply GELU to first."""

    def __init__(self, weights: Int8Weights, bf16: bool = False) -> None:
        super().__init__()
        # Copies, so that these vectors do not keep a memory-mapped cache file open.
        steps, bias, centre, gain = (vector.clone() for vector in weights[1:])
        # Sums in bf16 halve the memory traffic.
        self.multiply = select_matmul()(weights.codes, steps, bf16)
        self.bias, self.balance = bias.numpy(), (centre.numpy(), gain.numpy())

    def forward(self, x: Tensor | Products) -> Products:
        rows, width = x.shape if isinstance(x, Tensor) else x.sums.shape
        codes = np.empty((rows + count_padding_rows(rows), width), np.uint8)
        if isinstance(x, Tensor):
            steps = kernels.quantize_rows(_view_as_array(x), *self.balance, False, codes)
        else:
            steps = kernels.quantize_gelu_rows(x, *self.balance, codes)
        return Products(_view_as_array(self.multiply(codes, rows)), steps, self.bias)


class ToTensor(nn.Module):
    """Evaluates `Products` as a tensor."""

    def forward(self, x: Products) -> Tensor:
        if x.sums.dtype == np.float32:
            kernels.dequantize_to_fp32(x)
            return torch.from_numpy(x.sums)
        kernels.dequantize_to_bf16(x)
        return torch.from_numpy(x.sums).view(torch.bfloat16)


class FrozenInt8Linear(nn.Module):
    """A fixed layer inside a network that is training. Gradients pass through it in int8 too."""

    def __init__(self, layer: Linear, weights: Int8Weights, bf16: bool) -> None:
        super().__init__()
        self.layer, self.bf16 = layer, bf16
        self.product = nn.Sequential(Int8Linear(weights, bf16), ToTensor())

    @cached_property
    def transposed(self) -> nn.Module:
        weights = quantize_weights(self.layer.weight.T, torch.zeros(self.layer.in_features))
        return nn.Sequential(Int8Linear(weights, self.bf16), ToTensor())

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = _FrozenProduct.apply(x, self)
        return self.layer.add_adapter(y, x) if isinstance(self.layer, AdaptedLinear) else y


class _FrozenProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, layer: FrozenInt8Linear) -> Any:
        context.layer = layer
        return layer.product(x)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Any:
        return context.layer.transposed(gradient), None


class Int8AddAndNorm(nn.Module):
    """`AddAndNorm` for an update that is still `Products`."""

    def __init__(self, norm: nn.LayerNorm) -> None:
        super().__init__()
        self.settings = (
            _convert_to_fp32_array(norm.weight),
            _convert_to_fp32_array(norm.bias),
            norm.eps,
        )

    def forward(self, x: Tensor, update: Products) -> Tensor:
        kernels.add_and_normalize(update, _convert_to_fp32_array(x), *self.settings)
        return torch.from_numpy(update.sums)


class Shortlist(nn.Module):
    """Finds the rows of a table [V, d] that are likely to have the largest product with a query."""

    def __init__(self, table: Tensor, size: int = 8) -> None:
        super().__init__()
        self.size = min(size, len(table))
        self.linear = Int8Linear(quantize_weights(table, table.new_zeros(len(table))))

    def forward(self, queries: Tensor) -> Tensor:
        """Map queries [N, d] to row numbers [N, size]."""
        found = torch.empty(len(queries), self.size, dtype=torch.int64)
        kernels.find_largest(self.linear(queries).sums, found.numpy())  # a step keeps the order
        return found


def _view_as_array(x: Tensor) -> kernels.FloatArray | kernels.Bf16Array:
    return (
        x.contiguous().view(torch.int16).numpy()
        if x.dtype == torch.bfloat16
        else _convert_to_fp32_array(x)
    )


def _convert_to_fp32_array(x: Tensor) -> kernels.FloatArray:
    return x.detach().float().contiguous().numpy()
