"""The 8-bit layers, against the torch operations that they stand in for."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from comet_sauqe.inference.devices import CPU, HAS_INT8_KERNELS, has_bf16
from comet_sauqe.nn.adapters import AdaptedLinear
from comet_sauqe.nn.linear import Linear
from comet_sauqe.nn.quantization import kernels
from comet_sauqe.nn.quantization.int8 import (
    FrozenInt8Linear,
    Int8AddAndNorm,
    Int8Linear,
    Shortlist,
    ToTensor,
    quantize_weights,
)
from comet_sauqe.nn.quantization.kernels import Products

pytestmark = pytest.mark.skipif(not HAS_INT8_KERNELS, reason="int8 needs AVX2 or 64-bit Arm")
either_width = pytest.mark.parametrize("bf16", {False, has_bf16(CPU)})


@pytest.fixture(autouse=True)
def set_seed():
    torch.manual_seed(0)


def compute_error(found, expected):
    return float((found.float() - expected).norm() / (expected - expected.mean(0)).norm())


def make_products(x):
    """x, in the form that a layer leaves it."""
    steps, bias = torch.rand(len(x)) + 0.5, torch.randn(x.shape[1])
    return Products(((x - bias) / steps[:, None]).numpy(), steps.numpy(), bias.numpy())


def quantize_layer(layer, sample=None, bf16=False):
    return Int8Linear(quantize_weights(layer.weight.detach(), layer.bias.detach(), sample), bf16)


@either_width
@pytest.mark.parametrize("width", [256, 67])
@torch.no_grad()
def test_outlier_channels_do_not_erase_the_others(width, bf16):
    layer, x = Linear(width, 48), torch.randn(400, width)
    x[:, 3] += 100  # constant
    x[:, 5] *= 100  # varying, and given little weight
    layer.weight[:, 5] /= 100
    x[torch.arange(400), torch.randint(6, width, (400,))] *= 10  # different in each row
    sample, x = x[:200], x[200:]
    assert compute_error(ToTensor()(quantize_layer(layer, sample, bf16)(x)), layer(x)) < 0.025
    assert compute_error(ToTensor()(quantize_layer(layer)(x)), layer(x)) > 0.05


@either_width
def test_a_row_is_the_same_to_the_bit_in_any_batch(bf16):
    layer, x = quantize_layer(Linear(128, 96), bf16=bf16), torch.randn(77, 128)
    x[1] = 0
    together = ToTensor()(layer(x))
    assert torch.equal(torch.cat([ToTensor()(layer(row[None])) for row in x]), together)


def test_the_fused_gelu_is_within_its_stated_error():
    values = torch.linspace(-12, 12, 4801)[:, None]  # one channel, so that rounding loses nothing
    codes, ones = np.empty((len(values), 1), np.uint8), np.ones(1, np.float32)
    steps = kernels.quantize_gelu_rows(make_products(values), 0 * ones, ones, codes)
    found = (codes[:, 0].astype(int) - kernels.ZERO_POINT) * steps
    assert np.abs(found - F.gelu(values)[:, 0].numpy()).max() < kernels.GELU_ERROR


def test_the_fused_layer_norm():
    norm, x, update = torch.nn.LayerNorm(50, eps=0.1), torch.randn(9, 50) + 3, torch.randn(9, 50)
    for parameter in norm.parameters():
        torch.nn.init.normal_(parameter)
    found = Int8AddAndNorm(norm)(x, make_products(update))
    torch.testing.assert_close(found, norm(x + update), atol=1e-5, rtol=1e-4)


@given(st.lists(st.integers(-5, 5), min_size=1, max_size=40), st.integers(1, 8))
def test_find_largest(values, count):
    found = np.empty((1, min(count, len(values))), np.int64)
    kernels.find_largest(np.array([values], np.float32), found)
    assert len(set(found[0])) == found.shape[1]
    assert [values[column] for column in found[0]] == sorted(values, reverse=True)[:count]


def test_the_shortlist_holds_the_best_row():
    table, queries = torch.randn(3000, 64), torch.randn(500, 64)
    best = (queries @ table.T).argmax(dim=1)
    assert (Shortlist(table)(queries) == best[:, None]).any(dim=1).all()


@either_width
def test_gradients_pass_through_a_frozen_layer_to_its_input_and_its_adapter(bf16):
    layer = AdaptedLinear(Linear(64, 96), torch.randn(96, 4) / 8, torch.randn(4, 64) / 8)
    weights = quantize_weights(layer.weight.detach(), layer.bias.detach())
    x, direction = torch.randn(30, 64, requires_grad=True), torch.randn(30, 96)
    results = []
    for function in FrozenInt8Linear(layer, weights, bf16), layer:
        y = function(x)
        results.append([y.detach(), *torch.autograd.grad(y, [x, layer.up, layer.down], direction)])
    assert all(compute_error(*pair) < 0.025 for pair in zip(*results, strict=True))
