"""Each implementation of the int8 matrix product."""

import sys

import numpy as np
import pytest
import torch

from comet_sauqe.inference.threads import use_torch_threads
from comet_sauqe.nn.linear import HAS_X86_KERNELS
from comet_sauqe.nn.quantization.kernels import ZERO_POINT
from comet_sauqe.nn.quantization.matmul import Avx2Matmul, OneDnnMatmul, OnnxMatmul
from tests.commands import ROOT, run_command

needs_x86 = pytest.mark.skipif(not HAS_X86_KERNELS, reason="oneDNN's kernels need AVX2")


@pytest.mark.parametrize("thread_count", [1, 3])
@pytest.mark.parametrize(
    "matmul", [OnnxMatmul, *(pytest.param(m, marks=needs_x86) for m in (OneDnnMatmul, Avx2Matmul))]
)
def test_each_call_returns_the_exact_scaled_sums(matmul, thread_count):
    rng = np.random.default_rng(0)
    weights, steps = rng.integers(-63, 64, (50, 768), np.int8), rng.random(50, np.float32)
    multiply = matmul(torch.from_numpy(weights), torch.from_numpy(steps))
    for row_count in 1, 13, 300, 13:
        codes = rng.integers(0, 256, (row_count + 3, 768), np.uint8)
        sums = (codes[:row_count].astype(int) - ZERO_POINT) @ weights.T.astype(int)
        with use_torch_threads(thread_count):
            assert np.array_equal(multiply(codes, row_count), sums.astype(np.float32) * steps)


@needs_x86
def test_a_processor_without_vnni_gets_weights_that_cannot_overflow():
    code = """if True:
        import numpy as np, os, sys, torch
        from comet_sauqe.nn.quantization.int8 import quantize_weights
        from comet_sauqe.nn.quantization.matmul import select_matmul
        torch.manual_seed(0)
        torch.set_num_threads(2)
        codes = quantize_weights(torch.randn(512, 768), torch.zeros(512)).codes
        multiply = select_matmul()(codes, torch.ones(512))
        print(type(multiply).__name__, int(codes.max()) > 100)
        for _ in range(2):
            sums = multiply(np.full((16, 768), 255, np.uint8), 16)
            print(bool((sums == 127 * codes.sum(1)).all()), "onnxruntime" in sys.modules)
        print(os.environ["ORT_DISABLE_TELEMETRY"])
    """
    result = run_command(sys.executable, "-c", code, env={"ONEDNN_MAX_CPU_ISA": "AVX2"}, cwd=ROOT)
    assert result.stdout.splitlines() == ["Avx2Matmul True", "True False", "True True", "1"]
