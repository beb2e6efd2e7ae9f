"""Linear layers that score through oneDNN. In fp32 on AMD processors, MKL is half as fast."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

HAS_X86_KERNELS = torch.backends.mkldnn.is_available() and (
    torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
)


def count_padding_rows(rows: int) -> int:
    """Return the rows to add to reach a multiple of 8, as oneDNN compiles a kernel per shape."""
    return -rows % 8


def apply_linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return `F.linear`, by oneDNN when scoring in fp32 on an x86 CPU."""
    scoring = not torch.is_grad_enabled() and not torch.is_autocast_enabled("cpu")
    if HAS_X86_KERNELS and scoring and x.is_cpu and x.ndim == 2 and x.dtype == torch.float32:
        padding = count_padding_rows(len(x))
        rows = F.pad(x, (0, 0, 0, padding)) if padding else x
        product: Tensor = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
        return product[: len(x)]
    return F.linear(x, weight, bias)


class Linear(nn.Linear):
    """`nn.Linear`, computed by `apply_linear`."""

    def reset_parameters(self) -> None:
        """Skip a layer that is about to be loaded, since torch's meta kernels are slow to start."""
        if not self.weight.is_meta:
            super().reset_parameters()

    def forward(self, x: Tensor) -> Tensor:
        return apply_linear(x, self.weight, self.bias)
