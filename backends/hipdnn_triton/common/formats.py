"""The narrow number formats, by their bits: the same on every GPU and in the interpreter.

`to_*` round a float32 to nearest, ties to even, and saturate. `from_*` are exact.
"""

import triton
import triton.language as tl

_MAGNITUDE, _INFINITY = tl.constexpr(0x7FFFFFFF), tl.constexpr(0x7F800000)


@triton.jit
def _to_minifloat(
    x: tl.tensor, BITS: tl.constexpr, MANTISSA: tl.constexpr, LARGEST: tl.constexpr
) -> tl.tensor:
    DROPPED: tl.constexpr = 23 - MANTISSA
    BIAS: tl.constexpr = 2 ** (BITS - MANTISSA - 2) - 1
    size = tl.minimum(tl.abs(x), LARGEST)
    bits = size.to(tl.int32, bitcast=True)
    normal = (bits + (2 ** (DROPPED - 1) - 1) + (bits >> DROPPED & 1)) >> DROPPED
    normal -= (127 - BIAS) << MANTISSA
    # Beside this power of two, float32's last place is the format's smallest step.
    subnormal = (size + 2.0 ** (1 - BIAS + DROPPED)).to(tl.int32, bitcast=True) & 0xFF
    sign = x.to(tl.int32, bitcast=True) >> (32 - BITS) & 2 ** (BITS - 1)
    return (tl.where(size < 2.0 ** (1 - BIAS), subnormal, normal) | sign).to(tl.uint8)


@triton.jit
def to_e4m3(x: tl.tensor) -> tl.tensor:
    return tl.where(x != x, 0x7F, _to_minifloat(x, 8, 3, 448.0))


@triton.jit
def to_e5m2(x: tl.tensor) -> tl.tensor:
    code = _to_minifloat(x, 8, 2, 57344.0)
    return tl.where(x != x, 0x7F, code + (magnitude_bits(x) == _INFINITY).to(tl.uint8))


@triton.jit
def to_e2m1(x: tl.tensor) -> tl.tensor:
    return _to_minifloat(x, 4, 1, 6.0)


@triton.jit
def to_signed(x: tl.tensor, LARGEST: tl.constexpr) -> tl.tensor:
    """Two's complement, in a symmetric range."""
    clamped = tl.maximum(tl.minimum(x, LARGEST), -LARGEST)
    return (clamped + 1.5 * 2**23).to(tl.int32, bitcast=True).to(tl.uint8)


@triton.jit
def _as_half(bits: tl.tensor) -> tl.tensor:
    return bits.to(tl.uint16).to(tl.float16, bitcast=True)


@triton.jit
def from_e4m3(code: tl.tensor) -> tl.tensor:
    wide = code.to(tl.int32)
    bits = tl.where(wide & 0x7F == 0x7F, 0x7E00, (wide & 0x7F) << 7 | (wide & 0x80) << 8)
    return _as_half(bits) * 2.0**8


@triton.jit
def from_e5m2(code: tl.tensor) -> tl.tensor:
    return _as_half(code.to(tl.int32) << 8)


@triton.jit
def from_e2m1(code: tl.tensor) -> tl.tensor:
    wide = code.to(tl.int32)
    return _as_half((wide & 7) << 9 | (wide & 8) << 12) * 2.0**14


@triton.jit
def from_int4(code: tl.tensor) -> tl.tensor:
    return (code.to(tl.int32) & 15 ^ 8) - 8


@triton.jit
def from_e8m0(code: tl.tensor) -> tl.tensor:
    """Code 0 takes a mantissa bit to be 2^-127, and 255 goes from infinity to NaN."""
    value = tl.maximum(code.to(tl.int32) << 23, 1 << 22).to(tl.float32, bitcast=True)
    return tl.fma(value, 0.0, value)


@triton.jit
def magnitude_bits(x: tl.tensor) -> tl.tensor:
    """These order as the magnitudes do, with NaN above infinity."""
    return x.to(tl.int32, bitcast=True) & _MAGNITUDE


@triton.jit
def to_tf32(x: tl.tensor) -> tl.tensor:
    """Tensor cores would truncate, which biases a sum."""
    bits = (x.to(tl.int32, bitcast=True) + 0x1000) & -0x2000
    return tl.where(x != x, float("nan"), bits.to(tl.float32, bitcast=True))


@triton.jit
def to_integer(x: tl.tensor, DTYPE: tl.constexpr) -> tl.tensor:
    """A float is truncated and saturates, and NaN gives 0. A wider integer wraps."""
    if x.dtype.is_floating():
        END: tl.constexpr = 2 ** (DTYPE.primitive_bitwidth - DTYPE.is_int_signed())
        LOWEST: tl.constexpr = -END * DTYPE.is_int_signed()
        wide = x + tl.cast(0.0, tl.float32)
        inside = tl.where((wide > LOWEST * 1.0) & (wide < END * 1.0), wide, 0.0).to(DTYPE)
        return tl.where(wide >= END * 1.0, END - 1, tl.where(wide <= LOWEST * 1.0, LOWEST, inside))
    else:
        return x.to(DTYPE)
