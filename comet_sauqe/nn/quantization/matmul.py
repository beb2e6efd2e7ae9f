"""Products of int8 matrices, by the library that is fastest on this processor.

That is oneDNN on x86, and ONNX Runtime on Arm, where torch may lack oneDNN. The sums are exact, so
both give the same result.
"""

import os
from functools import cache
from typing import TYPE_CHECKING, Protocol

import numpy as np
import torch
from torch import Tensor

from comet_sauqe.nn.linear import HAS_X86_KERNELS
from comet_sauqe.nn.quantization.kernels import LEVELS, ZERO_POINT, CodeArray

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

_MAX_SESSION_THREADS = 8  # each layer has a pool of its own
_MAX_SMALL_ROWS = 256


class Int8Matmul(Protocol):
    """Multiplies by the signed `weights` [out, in], and scales the result by `steps` [out]."""

    def __init__(self, weights: Tensor, steps: Tensor, allow_bf16: bool = False) -> None: ...

    def __call__(self, codes: CodeArray, row_count: int) -> Tensor:
        """Map the first `row_count` rows of `codes` [N, in] to [row_count, out]."""


class OneDnnMatmul:
    """`Int8Matmul` on x86. Its input is unsigned, as oneDNN has no fast kernel for signed input."""

    def __init__(self, weights: Tensor, steps: Tensor, allow_bf16: bool = False) -> None:
        packed = torch.ops.onednn.qlinear_prepack(weights, None)
        self._weights = packed, steps, torch.zeros(1, dtype=torch.int64)
        self._dtype = torch.bfloat16 if allow_bf16 else torch.float32

    def __call__(self, codes: CodeArray, row_count: int) -> Tensor:
        inputs, no_bias = (torch.from_numpy(codes), 1.0, ZERO_POINT), None
        sums: Tensor = torch.ops.onednn.qlinear_pointwise(
            *inputs, *self._weights, no_bias, 1.0, 0, self._dtype, "none", [], ""
        )
        return sums[:row_count]


class OnnxMatmul:
    """`Int8Matmul` on any processor, with as many threads as torch has in the calling thread."""

    def __init__(self, weights: Tensor, steps: Tensor, allow_bf16: bool = False) -> None:
        self._weights, self._steps = weights, steps
        self._sessions: dict[int, InferenceSession] = {}

    def __call__(self, codes: CodeArray, row_count: int) -> Tensor:
        # Each session packs a copy of the weights, so only powers of two get one.
        thread_count = min(_MAX_SESSION_THREADS, 1 << torch.get_num_threads().bit_length() - 1)
        if thread_count not in self._sessions:
            self._sessions[thread_count] = self._create_session(thread_count)
        outputs = self._sessions[thread_count].run(["sums"], {"codes": codes[:row_count]})
        return torch.from_numpy(outputs[0])

    def _create_session(self, thread_count: int) -> "InferenceSession":
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # by default it reports to Microsoft
        import onnxruntime
        from onnx import TensorProto, helper, numpy_helper

        constants = {
            "weights": self._weights.T.contiguous().numpy(),
            "input_step": np.array(1, np.float32),
            "steps": self._steps.numpy(),
            "zero_point": np.array(ZERO_POINT, np.uint8),
        }
        domain = "com.microsoft"
        node = helper.make_node(
            "MatMulIntegerToFloat", ["codes", *constants], ["sums"], domain=domain
        )
        graph = helper.make_graph(
            [node],
            "int8_matmul",
            [helper.make_tensor_value_info("codes", TensorProto.UINT8, None)],
            [helper.make_tensor_value_info("sums", TensorProto.FLOAT, None)],
            [numpy_helper.from_array(array, name) for name, array in constants.items()],
        )
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(domain, 1)]
        model = helper.make_model(graph, ir_version=10, opset_imports=opsets)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = thread_count
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        return onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"]
        )


class Avx2Matmul:
    """`Int8Matmul` on x86 without VNNI.

    There oneDNN packs the weights again for each product, and divides a small one badly among
    threads. ONNX Runtime does neither, but is slow to start, so it takes over from the second
    small product.
    """

    def __init__(self, weights: Tensor, steps: Tensor, allow_bf16: bool = False) -> None:
        self._onednn, self._onnx = OneDnnMatmul(weights, steps), OnnxMatmul(weights, steps)
        self._small_matmul: Int8Matmul = self._onednn

    def __call__(self, codes: CodeArray, row_count: int) -> Tensor:
        if row_count > _MAX_SMALL_ROWS or torch.get_num_threads() == 1:
            return self._onednn(codes, row_count)
        multiply, self._small_matmul = self._small_matmul, self._onnx
        return multiply(codes, row_count)


def select_matmul() -> type[Int8Matmul]:
    """Return the implementation for this processor."""
    if not HAS_X86_KERNELS:
        return OnnxMatmul
    return Avx2Matmul if has_16_bit_accumulation(OneDnnMatmul) else OneDnnMatmul


@cache
def has_16_bit_accumulation(matmul: type[Int8Matmul]) -> bool:
    """Return whether `matmul` sums adjacent products in 16 bits, as on x86 without VNNI."""
    multiply = matmul(torch.full((64, 64), LEVELS, dtype=torch.int8), torch.ones(64))
    codes = np.full((16, 64), ZERO_POINT + LEVELS, np.uint8)
    return bool((multiply(codes, len(codes)) != 64 * LEVELS**2).any())
