"""Where a model runs, and the precisions that are fast there."""

import os
import platform
from collections.abc import Sequence

import torch

from comet_sauqe.errors import SauqeError
from comet_sauqe.nn.linear import HAS_X86_KERNELS
from comet_sauqe.storage.names import PRECISIONS

ACCELERATORS = ("auto", "cpu", "cuda", "gpu", "mps")
CPU = torch.device("cpu")
HAS_INT8_KERNELS = HAS_X86_KERNELS or platform.machine().lower() in ("aarch64", "arm64")


def select_devices(
    gpus: int, numbers: Sequence[int] | None = None, accelerator: str = "auto"
) -> list[torch.device]:
    """Return up to `gpus` GPUs, among `numbers` if given, or else the CPU.

    Apple's GPU is used if `accelerator` is "mps", or is "auto" and $SAUQE_ACCELERATOR is "mps".

    Raises:
        SauqeError: If `accelerator` is unknown, or "mps" or one of `numbers` is unavailable.
    """
    if accelerator == "auto":
        accelerator = os.environ.get("SAUQE_ACCELERATOR") or "auto"
    if accelerator not in ACCELERATORS:
        raise SauqeError(f"accelerator is one of {', '.join(ACCELERATORS)}, not {accelerator!r}")
    if gpus <= 0 or accelerator == "cpu":
        return [CPU]
    if accelerator == "mps":
        if not torch.backends.mps.is_available():
            raise SauqeError("the accelerator mps needs macOS on Apple Silicon")
        return [torch.device("mps")]
    present = range(torch.cuda.device_count() if torch.cuda.is_available() else 0)
    if present and (absent := set(numbers or ()).difference(present)):
        raise SauqeError(f"there is no GPU {min(absent)}; this machine has {len(present)}")
    chosen = (numbers or present)[:gpus] if present else ()
    return [torch.device("cuda", number) for number in chosen] or [CPU]


def has_bf16(device: torch.device) -> bool:
    """Return whether `device` multiplies bfloat16 natively. Emulation is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if device.type != "cpu":
        return False
    if platform.machine() == "aarch64" and torch.backends.mkldnn.is_available():
        return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
    return torch.cpu._is_avx512_bf16_supported()


def list_candidate_precisions(precision: str, device: torch.device) -> list[str]:
    """Return the precisions that `precision` allows on `device`, from the fastest."""
    if precision not in PRECISIONS:
        raise SauqeError(f"precision is one of {', '.join(PRECISIONS)}, not {precision!r}")
    fast = {
        "int8": device.type == "cpu" and HAS_INT8_KERNELS,
        "fp16": device.type != "cpu",
        "bf16": has_bf16(device),
        "fp32": True,
    }
    if precision == "auto":
        return [name for name, is_fast in fast.items() if is_fast]
    if precision == "int8" and not fast["int8"]:
        raise SauqeError("int8 runs on x86 processors with AVX2 and on 64-bit Arm, and not on GPUs")
    return [precision]
