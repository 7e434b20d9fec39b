"""The primitives of pointwise programs where Triton's own are missing, or differ from PyTorch's.

On NVIDIA GPUs, Triton has the float32 math library take denormals as 0. That keeps the softmax's
`exp2` to one instruction, so the functions here make up for it themselves.
"""

import triton
import triton.language as tl

from hipdnn_triton.common import philox
from hipdnn_triton.runtime.compat import INTERPRETED

if INTERPRETED:
    from hipdnn_triton.runtime import numpy_libdevice as libdevice
else:
    from triton.language.extra import libdevice  # type: ignore[no-redef]

_HAS_FMA = tl.constexpr(not INTERPRETED)  # The interpreter rounds twice.
LOG2_E = tl.constexpr(1.4426950408889634)
# Below this a short series is exact to float32, while the closed forms cancel.
_SMALL = tl.constexpr(0.125)


@triton.jit
def typed_like(x: tl.tensor, NUMBER: tl.constexpr) -> tl.tensor:
    """`NUMBER` with all the digits that x's type holds."""
    return tl.where(True, NUMBER, x)


@triton.jit
def _is_denormal(x: tl.tensor) -> tl.tensor:
    """Or zero, in float32."""
    return tl.abs(x) < 2.0**-126


@triton.jit
def rounded_product(a: tl.tensor, b: tl.tensor, DTYPE: tl.constexpr) -> tl.tensor:
    """`a * b`, which the compiler cannot fuse with a later sum."""
    # Adding -0 changes nothing. The compiler would drop a constant, so it comes from the grid,
    # whose last axis is always 1.
    negative_zero = (tl.num_programs(2) << 31).to(tl.float32, bitcast=True)
    return tl.fma(a.to(DTYPE), b.to(DTYPE), negative_zero.to(DTYPE))


@triton.jit
def maximum(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.maximum(a, b, tl.PropagateNan.ALL)


@triton.jit
def minimum(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.minimum(a, b, tl.PropagateNan.ALL)


@triton.jit
def ceil(x: tl.tensor) -> tl.tensor:
    if x.dtype.is_floating():
        whole = tl.ceil(x)
        return tl.where(whole < x, 1.0, whole)  # Only a denormal is ever rounded down.
    else:
        return x


@triton.jit
def floor(x: tl.tensor) -> tl.tensor:
    if x.dtype.is_floating():
        whole = tl.floor(x)
        return tl.where(whole > x, -1.0, whole)  # Only a denormal is ever rounded up.
    else:
        return x


@triton.jit
def sqrt(x: tl.tensor) -> tl.tensor:
    if x.dtype.is_fp64():
        return tl.sqrt(x)
    else:
        return tl.sqrt_rn(x)


@triton.jit
def rsqrt(x: tl.tensor) -> tl.tensor:
    if x.dtype.is_fp64():
        return tl.rsqrt(x)
    else:
        scale = tl.where(_is_denormal(x), 2.0**12, 1.0)
        return tl.rsqrt(x * scale * scale) * scale


@triton.jit
def reciprocal(x: tl.tensor) -> tl.tensor:
    if x.dtype.is_fp64():
        return 1 / x
    else:
        return tl.div_rn(1.0, x)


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
def sin(x: tl.tensor) -> tl.tensor:
    return tl.where(_is_denormal(x), x, tl.sin(x))


@triton.jit
def erf(x: tl.tensor) -> tl.tensor:
    return tl.where(_is_denormal(x), x * 1.1283791670955126, tl.erf(x))  # The slope, 2 / sqrt(pi).


@triton.jit
def exp(x: tl.tensor) -> tl.tensor:
    return libdevice.exp(x)


@triton.jit
def coarse_exp(x: tl.tensor) -> tl.tensor:
    """To a relative 2^-17, which is enough beside 16-bit tensors."""
    return tl.exp(x)


@triton.jit
def sigmoid(x: tl.tensor) -> tl.tensor:
    if x.dtype.is_fp64():
        return 1 / (1 + tl.exp(-x))
    else:  # Beside 1 a denormal is lost anyway, so the quicker `exp2` serves.
        return 1 / (1 + tl.exp2(x * -LOG2_E))


@triton.jit
def _closed_tanh(x: tl.tensor) -> tl.tensor:
    root = tl.rsqrt(1 + tl.exp2(x * (2 * LOG2_E)))  # A division would check its range first.
    return tl.fma(-2 * root, root, 1.0)


@triton.jit
def tanh(x: tl.tensor) -> tl.tensor:
    if x.dtype.is_fp64():
        return libdevice.tanh(x)
    else:
        square = x * x
        series = x * (1 + square * (square * (2 / 15) - 1 / 3))
        return tl.where(tl.abs(x) < _SMALL, series, _closed_tanh(x))


@triton.jit
def coarse_tanh(x: tl.tensor) -> tl.tensor:
    """To a relative 2^-14, which is enough beside 16-bit tensors.

    The hardware's own approximation would make a soft cap a third faster, but it is too coarse.
    """
    return tl.where(tl.abs(x) < 2.0**-7, x, _closed_tanh(x))


@triton.jit
def expm1(x: tl.tensor) -> tl.tensor:
    if x.dtype.is_fp64():
        return libdevice.expm1(x)
    else:
        series = x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120)))))
        return tl.where(tl.abs(x) < _SMALL, series, tl.exp(x) - 1)


@triton.jit
def log1p(x: tl.tensor) -> tl.tensor:
    return tl.where(_is_denormal(x), x, libdevice.log1p(x))


@triton.jit
def normal_density(x: tl.tensor) -> tl.tensor:
    return tl.exp2(x * x * (-0.5 * LOG2_E)) * 0.3989422804014327  # That is 1 / sqrt(2 pi).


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
    """Exact, and with the sign of `a`. An integer's remainder by 0 is 0."""
    if a.dtype.is_floating():  # No float32 is a denormal in float64.
        return libdevice.fmod(a.to(tl.float64), b.to(tl.float64)).to(a.dtype)
    else:
        return a % tl.where((b == 0) | (b == -1), 1, b)  # The lowest integer over -1 overflows.


@triton.jit
def floor_divide(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    """Exact, since it divides only a multiple of `b`. An integer over 0 is 0."""
    rest = fmod(a, b)
    is_past = (rest != 0) & ((rest < 0) != (b < 0))
    if a.dtype.is_floating():
        wide_a, wide_b = a.to(tl.float64), b.to(tl.float64)
        whole = tl.floor((wide_a - rest) / wide_b + 0.5) - is_past.to(tl.float64)
        quotient = wide_a / wide_b
        return tl.where(b == 0, quotient, tl.where(whole == 0, quotient * 0, whole)).to(a.dtype)
    else:
        is_trivial = (b == 0) | (b == -1)
        return tl.where(is_trivial, a * b, a // tl.where(is_trivial, 1, b) - is_past.to(a.dtype))


@triton.jit
def _integer_pow(base: tl.tensor, exponent: tl.tensor) -> tl.tensor:
    """By squaring. It wraps, and a negative power is truncated, as in PyTorch."""
    square, bits = tl.broadcast(base, exponent)
    power = square * 0 + 1
    for _ in range(base.dtype.primitive_bitwidth - 1):
        power = tl.where(bits & 1 == 1, power * square, power)
        square *= square
        bits >>= 1
    return tl.where((exponent < 0) & (tl.abs(base) != 1), 0, power)


@triton.jit
def _float32_pow(base: tl.tensor, exponent: tl.tensor) -> tl.tensor:
    """Through float64, so that a power that float32 can hold is exact."""
    base, exponent = tl.broadcast(base, exponent)
    size = tl.exp2(exponent.to(tl.float64) * tl.log2(tl.abs(base).to(tl.float64))).to(tl.float32)
    size = tl.where((exponent == 0) | (tl.abs(base) == 1), 1.0, size)
    is_whole = floor(exponent) == exponent
    is_odd = is_whole & (tl.floor(exponent * 0.5) * 2 != exponent)
    has_sign_bit = base.to(tl.int32, bitcast=True) < 0
    power = tl.where(has_sign_bit & is_odd, size * -1, size)
    is_complex = (base < 0) & (base > float("-inf")) & ~is_whole
    return tl.where(is_complex, float("nan"), power)


@triton.jit
def _any_pow(base: tl.tensor, exponent: tl.tensor) -> tl.tensor:
    if base.dtype.is_int():
        return _integer_pow(base, exponent)
    elif base.dtype.is_fp64():
        return libdevice.pow(base, exponent)
    else:
        return _float32_pow(base, exponent)


@triton.jit
def pow(base: tl.tensor, exponent: tl.tensor) -> tl.tensor:
    if len(exponent.shape) == 0:  # As in PyTorch, the commonest powers are products.
        if exponent == 2:
            power = base * base
        elif exponent == 3:
            power = base * base * base
        else:
            power = _any_pow(base, exponent)
        return power
    else:
        return _any_pow(base, exponent)


@triton.jit
def random_bits(seed: tl.tensor, offset: tl.tensor, row: tl.tensor, column: tl.tensor) -> tl.tensor:
    """Those of attention's first head."""
    stream = philox.stream_of(seed, offset, 0, 0)
    return (philox.bits_on_top(stream, row, column) >> 16).to(tl.int32)
