"""Low-rank adapters (Hu et al., 2021): train W + UD with W fixed."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from comet_sauqe.nn.linear import Linear, apply_linear


class AdaptedLinear(Linear):
    """A fixed linear layer plus a trained product of `up` [out, rank] and `down` [rank, in]."""

    def __init__(self, fixed: Linear, up: Tensor, down: Tensor) -> None:
        super().__init__(fixed.in_features, fixed.out_features, device="meta")
        fixed.requires_grad_(False)
        self.weight, self.bias = fixed.weight, fixed.bias
        self.down, self.up = nn.Parameter(down), nn.Parameter(up)

    def forward(self, x: Tensor) -> Tensor:
        return self.add_adapter(super().forward(x), x)

    def add_adapter(self, fixed_output: Tensor, x: Tensor) -> Tensor:
        """Add the adapter's output for `x` to `fixed_output`, in place, which autocast ignores."""
        low = apply_linear(x, self.down)
        return fixed_output.addmm_(low.to(fixed_output.dtype), self.up.T.to(fixed_output.dtype))


def add_adapters(layer: nn.Module, rank: int) -> None:
    """Freeze `layer` except for adapters. Each linear map that lacks one gets one of `rank`."""
    layer.requires_grad_(False)
    for name, child in list(layer.named_children()):
        if isinstance(child, AdaptedLinear):
            child.up.requires_grad = child.down.requires_grad = True
        elif isinstance(child, Linear):
            down = torch.randn(rank, child.in_features) / child.in_features**0.5
            setattr(layer, name, AdaptedLinear(child, torch.zeros(child.out_features, rank), down))


def is_adapter_tensor(name: str) -> bool:
    """Return whether the state-dict key `name` belongs to an adapter."""
    return name.endswith((".up", ".down"))


def restore_adapters(network: nn.Module, tensors: Mapping[str, Tensor]) -> None:
    """Add to `network` each adapter that is among `tensors`."""
    for name, module in list(network.named_modules()):
        if isinstance(module, Linear) and f"{name}.down" in tensors:
            adapted = AdaptedLinear(module, tensors[f"{name}.up"], tensors[f"{name}.down"])
            network.set_submodule(name, adapted)


def compute_merged_weight(layer: Linear) -> Tensor:
    """Return W + UD, or W if the layer has no adapter."""
    if isinstance(layer, AdaptedLinear):
        return torch.addmm(layer.weight, layer.up, layer.down).detach()
    return layer.weight.detach()


def build_merged_state_dict(network: nn.Module) -> dict[str, Tensor]:
    """Return the state dict of a network without adapters that gives the same output."""
    tensors = network.state_dict()
    for name, module in network.named_modules():
        if isinstance(module, AdaptedLinear):
            tensors[f"{name}.weight"] = compute_merged_weight(module)
            del tensors[f"{name}.up"], tensors[f"{name}.down"]
    return tensors
