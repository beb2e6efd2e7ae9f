"""Copies of a regressor's network whose encoder layers compute in fewer bits.

A copy runs the same code as the original, and shares its embeddings and heads, which stay in fp32.
`int8` is imported late, because Numba takes half a second to start.
"""

import copy
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from comet_sauqe.nn.adapters import AdaptedLinear, compute_merged_weight
from comet_sauqe.nn.linear import Linear
from comet_sauqe.nn.regressor import RegressorNetwork


def convert_to_16_bits(network: RegressorNetwork, dtype: torch.dtype) -> RegressorNetwork:
    """Return a copy whose encoder layers are in `dtype`, with their adapters merged."""
    converted = copy_with_shared_weights(network)
    for name, linear in _list_linears(converted):
        plain = Linear(linear.in_features, linear.out_features, device="meta")
        tensors = {"weight": compute_merged_weight(linear).to(dtype), "bias": linear.bias.to(dtype)}
        plain.load_state_dict(tensors, assign=True)
        converted.set_submodule(name, plain)
    converted.encoder.dtype = dtype
    layers = converted.encoder.layers
    layers.load_state_dict({k: t.to(dtype) for k, t in layers.state_dict().items()}, assign=True)
    return converted


def quantize_network(
    network: RegressorNetwork,
    run: Callable[[RegressorNetwork], object],
    merge_trainable: bool = True,
) -> dict[str, Tensor]:
    """Return the int8 weights of each linear layer of the encoder.

    Args:
        network: The network in fp32.
        run: Runs a network on one batch. Each layer is balanced for the input that it then gets.
        merge_trainable: Whether adapters that require gradients are merged into the weights too.
    """
    from comet_sauqe.nn.quantization.int8 import quantize_weights

    tensors: dict[str, Tensor] = {}

    def quantize_linear(name: str, linear: Linear, inputs: tuple[Tensor]) -> None:
        is_trainable = isinstance(linear, AdaptedLinear) and linear.up.requires_grad
        is_merged = merge_trainable or not is_trainable
        weight = compute_merged_weight(linear) if is_merged else linear.weight.detach()
        weights = quantize_weights(weight, linear.bias.detach(), *inputs)
        tensors.update({f"{name}.{field}": t for field, t in weights._asdict().items()})

    observed = copy_with_shared_weights(network)
    for name, linear in _list_linears(observed):
        linear.register_forward_pre_hook(partial(quantize_linear, name))
    run(observed)
    return tensors


def convert_to_int8(
    network: RegressorNetwork,
    tensors: Mapping[str, Tensor],
    bf16: bool,
    fp32_layers: Collection[int] = (),
) -> RegressorNetwork:
    """Return a copy that uses `tensors`, from `quantize_network`, in all but the `fp32_layers`.

    With `bf16`, attention and the two wide outputs of a layer are in bfloat16.
    """
    converted = copy_with_shared_weights(network)
    indices = [index for index in range(len(network.encoder.layers)) if index not in fp32_layers]
    _install_int8_kernels(converted, indices, tensors, bf16)
    return converted


def convert_frozen_to_int8(
    network: RegressorNetwork, tensors: Mapping[str, Tensor], bf16: bool
) -> RegressorNetwork:
    """Return a copy to train in `network`'s stead. `tensors` must omit the trainable adapters."""
    from comet_sauqe.nn.quantization.int8 import FrozenInt8Linear, Int8Weights

    converted = copy_with_shared_weights(network).train()
    frozen = range(len(network.encoder.layers))[: network.encoder.frozen_layer_count]
    _install_int8_kernels(converted, frozen, tensors, bf16)
    for name, linear in _list_linears(converted):
        if not linear.weight.requires_grad:
            weights = Int8Weights.from_tensors(name, tensors)
            converted.set_submodule(name, FrozenInt8Linear(linear, weights, bf16))
    return converted


def _install_int8_kernels(
    network: RegressorNetwork, indices: Iterable[int], tensors: Mapping[str, Tensor], bf16: bool
) -> None:
    """Replace the modules of the layers at `indices` by kernels that pass no gradient."""
    from comet_sauqe.nn.quantization.int8 import Int8AddAndNorm, Int8Linear, Int8Weights, ToTensor

    for index in indices:
        layer: Any = network.encoder.layers[index]
        for name in "qkv", "attention_out", "expand", "contract":
            weights = Int8Weights.from_tensors(f"encoder.layers.{index}.{name}", tensors)
            setattr(layer, name, Int8Linear(weights, bf16 and name in ("qkv", "expand")))
        layer.qkv = nn.Sequential(layer.qkv, ToTensor())
        layer.gelu = nn.Identity()  # `contract` applies it while quantizing its input
        layer.attention_norm = Int8AddAndNorm(layer.attention_norm)
        layer.output_norm = Int8AddAndNorm(layer.output_norm)


def copy_with_shared_weights(network: RegressorNetwork) -> RegressorNetwork:
    """Return a copy of the modules, in evaluation mode, that uses the same parameters."""
    return copy.deepcopy(network, {id(weight): weight for weight in network.parameters()}).eval()


def _list_linears(network: RegressorNetwork) -> list[tuple[str, Linear]]:
    modules = network.encoder.layers.named_modules(prefix="encoder.layers")
    return [(name, module) for name, module in modules if isinstance(module, Linear)]
