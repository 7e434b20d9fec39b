"""The primitives of pointwise programs that Triton lacks, for float32 and float64."""

import triton
import triton.language as tl

from hipdnn_triton.compat import INTERPRETED

_HAS_FMA = tl.constexpr(not INTERPRETED)  # The interpreter rounds twice.
LOG2_E = tl.constexpr(1.4426950408889634)
# Below this a short series is exact to float32, while the closed forms cancel.
_SMALL = tl.constexpr(0.125)


@triton.jit
def divide(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    """Correctly rounded, unlike Triton's operator on float32."""
    if a.dtype.is_fp64():
        return a / b
    elif len(b.shape) == 0 and _HAS_FMA:
        if (tl.abs(b) > 2.0**-60) & (tl.abs(b) < 2.0**60):  # One exact remainder corrects it.
            reciprocal = tl.div_rn(1.0, b)
            estimate = a * reciprocal
            quotient = tl.fma(tl.fma(-b, estimate, a), reciprocal, estimate)
            quotient = tl.where(tl.abs(quotient) > 0, quotient, estimate)  # Infinities, and -0.
        else:
            quotient = tl.div_rn(a, b)
        return quotient
    else:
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
    if x.dtype.is_fp64():
        fall = expm1(-2 * tl.abs(x))
        return tl.where(x < 0, fall, -fall) / (fall + 2)
    else:
        square = x * x
        series = x + x * square * (square * (2 / 15) - 1 / 3)
        return tl.where(tl.abs(x) < _SMALL, series, _closed_tanh(x))


@triton.jit
def coarse_tanh(x: tl.tensor) -> tl.tensor:
    """To a relative 2^-14, which is enough beside 16-bit tensors."""
    return tl.where(tl.abs(x) < 2.0**-7, x, _closed_tanh(x))


@triton.jit
def expm1(x: tl.tensor) -> tl.tensor:
    power = tl.exp(x)
    if x.dtype.is_fp64():  # The rounding error of `power` cancels.
        near_zero = tl.where(power == 1, x, (power - 1) * x / tl.log(power))
    else:
        near_zero = x + x * x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120))))
    return tl.where(tl.abs(x) < _SMALL, near_zero, power - 1)


@triton.jit
def log1p(x: tl.tensor) -> tl.tensor:
    if x.dtype.is_fp64():  # The rounding error of `1 + x` cancels.
        near_zero = tl.where(1 + x == 1, x, tl.log(1 + x) * x / ((1 + x) - 1))
    else:
        ratio = x / (2 + x)
        square = ratio * ratio
        near_zero = 2 * ratio * (1 + square * (1 / 3 + square * (1 / 5)))
    return tl.where(tl.abs(x) < _SMALL, near_zero, tl.log(1 + x))


@triton.jit
def ndtr(x: tl.tensor) -> tl.tensor:
    """In float32 to 1e-7, in under half the instructions of `erf`.

    The polynomial is a minimax fit to the log2 of the tail up to 6.5, and keeps falling from there.
    """
    if x.dtype.is_fp64():
        return 0.5 + 0.5 * tl.erf(x * 0.7071067811865476)
    else:
        t = tl.abs(x)
        log = ((-7.4154525e-7 * t + 1.33482481e-5) * t - 6.00919193e-5) * t - 4.40995325e-4
        log = (((log * t + 7.44952541e-3) * t - 5.27464338e-2) * t - 0.459135205) * t - 1.15111196
        tail = tl.exp2(log * t - 1)
        return tl.where(x > 0, 1 - tail, tail)


@triton.jit
def fmod(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    """With the sign of `a`, for integers too."""
    return a % b


@triton.jit
def pow(base: tl.tensor, exponent: tl.tensor) -> tl.tensor:
    base, exponent = tl.broadcast(base, exponent)
    size = tl.exp2(exponent * tl.log2(tl.abs(base)))
    size = tl.where((exponent == 0) | (tl.abs(base) == 1), 1.0, size)
    is_whole, is_even = tl.floor(exponent) == exponent, tl.floor(exponent / 2) * 2 == exponent
    negative = tl.where(is_whole, tl.where(is_even, size, -size), float("nan"))
    return tl.where(base < 0, negative, size)
