"""The row-wise loops on either side of an int8 matrix product, compiled by Numba.

In torch each would take several passes over memory, and together they would cost as much as the
product. Here a row stays in the first-level cache. No row's result depends on another row.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numba
import numpy as np
import platformdirs
from numpy.polynomial import Chebyshev, chebyshev
from numpy.typing import NDArray

FloatArray = NDArray[np.float32]
Bf16Array = NDArray[np.int16]  # NumPy has no bfloat16, which is the upper half of a float32's bits
CodeArray = NDArray[np.uint8]

ZERO_POINT = 128  # the code that stands for 0
LEVELS = 127  # on either side of it

# GELU(x) is max(x, 0) minus the residual |x| Φ(-|x|), which a polynomial approximates.
GELU_ERROR = 2e-4
_GELU_RANGE = 3.75
_compute_gelu_residual = np.vectorize(lambda size: size * math.erfc(size / math.sqrt(2)) / 2)
_fit = Chebyshev.interpolate(_compute_gelu_residual, 7, domain=[0, _GELU_RANGE])
_GELU_COEFFICIENTS = tuple(chebyshev.cheb2poly(_fit.coef)[::-1].astype(np.float32))


class Products(NamedTuple):
    """A linear layer's output, sums * steps + bias, which the next kernel evaluates."""

    sums: FloatArray | Bf16Array  # [N, d]
    steps: FloatArray  # [N]
    bias: FloatArray  # [d]


def _compile_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    kernel: Any = numba.njit(
        function, nogil=True, fastmath=True, error_model="numpy", forceinline=True
    )
    # Beside the source, Numba's files would outlast `pip uninstall`.
    config = vars(numba.config)
    original = config["CACHE_DIR"]
    config["CACHE_DIR"] = original or platformdirs.user_cache_dir("numba", appauthor=False)
    with suppress(RuntimeError):  # if no directory is writable, each process compiles its own
        kernel.enable_caching()
    config["CACHE_DIR"] = original
    return kernel


@_compile_kernel
def _convert_to_fp32(number: Any) -> np.float32:
    if isinstance(number, np.int16):
        return np.int32(number << 16).view(np.float32)
    return np.float32(number)


@_compile_kernel
def _apply_hadamard(source: FloatArray, target: FloatArray) -> None:
    """An orthogonal map: the Hadamard transform of every four channels, interleaved."""
    n, half = len(source) // 4, np.float32(0.5)
    first, second, third, fourth = source, source[n:], source[2 * n :], source[3 * n :]
    for j in range(n):
        a, b = first[j] + second[j], first[j] - second[j]
        c, d = third[j] + fourth[j], third[j] - fourth[j]
        target[4 * j] = (a + c) * half
        target[4 * j + 1] = (b + d) * half
        target[4 * j + 2] = (a - c) * half
        target[4 * j + 3] = (b - d) * half
    for j in range(4 * n, len(source)):
        target[j] = source[j]


@_compile_kernel
def _quantize_row(
    row: FloatArray, scratch: FloatArray, in_pairs: bool, codes: CodeArray
) -> np.float32:
    """Rotate a row, round it to (codes - ZERO) times a step, and return the step.

    The rotation keeps dot products, and spreads each channel, and so each outlier, over 16.
    With `in_pairs`, the sum of each two neighbours also stays within the codes' range.
    """
    _apply_hadamard(row, scratch)
    _apply_hadamard(scratch, row)
    # Magnitudes order as their bits do, and LLVM vectorises a maximum of integers only.
    bits, peak = row.view(np.int32), np.int32(0)
    for j in range(len(row)):
        peak = max(peak, np.int32(bits[j] & 0x7FFFFFFF))
    limit = max(np.int32(peak).view(np.float32), np.float32(1e-20))
    for j in range(len(row) // 2 if in_pairs else 0):
        limit = max(limit, abs(row[2 * j] + row[2 * j + 1]))
    step = limit / np.float32(LEVELS)
    for j in range(len(row)):
        codes[j] = np.int32(row[j] / step + np.float32(ZERO_POINT + 0.5))
    return step


@_compile_kernel
def quantize_rows(
    x: FloatArray | Bf16Array,
    centre: FloatArray,
    gain: FloatArray,
    in_pairs: bool,
    codes: CodeArray,
) -> FloatArray:
    """Round (x - centre) * gain [N, d] into codes [N, d], and return their steps [N]."""
    row, scratch, steps = np.empty_like(gain), np.empty_like(gain), np.empty(len(x), np.float32)
    for i in range(len(x)):
        values = x[i]
        for j in range(len(row)):
            row[j] = (_convert_to_fp32(values[j]) - centre[j]) * gain[j]
        steps[i] = _quantize_row(row, scratch, in_pairs, codes[i])
    return steps


@_compile_kernel
def quantize_gelu_rows(
    x: Products, centre: FloatArray, gain: FloatArray, codes: CodeArray
) -> FloatArray:
    """Round (GELU(x) - centre) * gain into codes [N, d], and return their steps [N]."""
    row, scratch, steps = np.empty_like(gain), np.empty_like(gain), np.empty_like(x.steps)
    for i in range(len(steps)):
        sums, step, bias = x.sums[i], x.steps[i], x.bias
        for j in range(len(row)):
            value = _convert_to_fp32(sums[j]) * step + bias[j]
            t = min(abs(value) * np.float32(2 / _GELU_RANGE) - np.float32(1), np.float32(1))
            residual = np.float32(0)
            for coefficient in _GELU_COEFFICIENTS:
                residual = residual * t + coefficient
            row[j] = (max(value, np.float32(0)) - residual - centre[j]) * gain[j]
        steps[i] = _quantize_row(row, scratch, False, codes[i])
    return steps


@_compile_kernel
def dequantize_to_fp32(x: Products) -> None:
    """Overwrite fp32 `x.sums` with the layer's output."""
    for i in range(len(x.steps)):
        sums, step, bias = x.sums[i], x.steps[i], x.bias
        for j in range(len(bias)):
            sums[j] = sums[j] * step + bias[j]


@_compile_kernel
def dequantize_to_bf16(x: Products) -> None:
    """Overwrite bfloat16 `x.sums` with the layer's output."""
    for i in range(len(x.steps)):
        sums, step, bias = x.sums[i], x.steps[i], x.bias
        for j in range(len(bias)):
            sums[j] = (
                np.float32(_convert_to_fp32(sums[j]) * step + bias[j]).view(np.int32) + 0x8000
            ) >> 16


@_compile_kernel
def add_and_normalize(
    x: Products, other: FloatArray, weight: FloatArray, shift: FloatArray, epsilon: float
) -> None:
    """Turn x.sums into the layer norm of x + other."""
    width = np.float32(len(weight))
    for i in range(len(x.steps)):
        row, step, bias, added = x.sums[i], x.steps[i], x.bias, other[i]
        total = squares = np.float32(0)
        for j in range(len(row)):
            row[j] = row[j] * step + bias[j] + added[j]
            total += row[j]
        mean = total / width
        for j in range(len(row)):
            squares += (row[j] - mean) * (row[j] - mean)
        scale = np.float32(1 / math.sqrt(squares / width + epsilon))
        for j in range(len(row)):
            row[j] = (row[j] - mean) * scale * weight[j] + shift[j]


@_compile_kernel
def find_largest(x: FloatArray, found: NDArray[np.int64]) -> None:
    """Fill found [N, k] with the columns of the k largest values in each row of x [N, d]."""
    k = found.shape[1]
    for i in range(len(x)):
        row, columns = x[i], found[i]
        size, floor = 0, np.float32(np.finfo(np.float32).min)
        for j in range(len(row)):
            if row[j] > floor or size < k:
                size = min(size + 1, k)
                slot = size - 1
                while slot > 0 and row[columns[slot - 1]] < row[j]:
                    columns[slot] = columns[slot - 1]
                    slot -= 1
                columns[slot] = j
                floor = row[columns[size - 1]]
