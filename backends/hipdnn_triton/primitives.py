"""The primitives of pointwise programs that Triton lacks, for float32."""

import triton
import triton.language as tl

LOG2_E = tl.constexpr(1.4426950408889634)
# Below this a short series is exact to float32, while the closed forms cancel.
_SMALL = tl.constexpr(0.125)


@triton.jit
def divide(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    """Correctly rounded, unlike Triton's operator."""
    return tl.div_rn(a, b)


@triton.jit
def sigmoid(x: tl.tensor) -> tl.tensor:
    return 1 / (1 + tl.exp(-x))


@triton.jit
def _closed_tanh(x: tl.tensor) -> tl.tensor:
    root = tl.rsqrt(1 + tl.exp2(x * (2 * LOG2_E)))  # A division would check its range first.
    return tl.fma(-2 * root, root, 1.0)


@triton.jit
def tanh(x: tl.tensor) -> tl.tensor:
    square = x * x
    series = x + x * square * (square * (2 / 15) - 1 / 3)
    return tl.where(tl.abs(x) < _SMALL, series, _closed_tanh(x))


@triton.jit
def coarse_tanh(x: tl.tensor) -> tl.tensor:
    """To a relative 2^-14, which is enough beside 16-bit tensors."""
    return tl.where(tl.abs(x) < 2.0**-7, x, _closed_tanh(x))


@triton.jit
def expm1(x: tl.tensor) -> tl.tensor:
    series = x + x * x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120))))
    return tl.where(tl.abs(x) < _SMALL, series, tl.exp(x) - 1)


@triton.jit
def log1p(x: tl.tensor) -> tl.tensor:
    ratio = x / (2 + x)
    square = ratio * ratio
    series = 2 * ratio * (1 + square * (1 / 3 + square * (1 / 5)))
    return tl.where(tl.abs(x) < _SMALL, series, tl.log(1 + x))


@triton.jit
def fmod(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    """With the sign of `a`, for integers too."""
    return a % b


@triton.jit
def pow(base: tl.tensor, exponent: tl.tensor) -> tl.tensor:
    size = tl.exp2(exponent * tl.log2(tl.abs(base)))
    size = tl.where((exponent == 0) | (tl.abs(base) == 1), 1.0, size)
    is_whole, is_even = tl.floor(exponent) == exponent, tl.floor(exponent / 2) * 2 == exponent
    negative = tl.where(is_whole, tl.where(is_even, size, -size), float("nan"))
    return tl.where(base < 0, negative, size)
