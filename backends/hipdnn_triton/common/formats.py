"""The narrow number formats, by their bits: the same on every GPU and in the interpreter.

`to_*` round a float32 to nearest, ties to even, and saturate. `from_*` are exact.

A float32 has a sign bit, 8 bits of exponent with a bias of 127, and 23 bits of mantissa. A float16
has a sign bit, 5 bits of exponent with a bias of 15, and 10 bits of mantissa.
"""

import triton
import triton.language as tl

from hipdnn_triton.common.field_types import Tile

# Of a float32.
EXPONENT_MASK = tl.constexpr(0x7F800000)
INFINITY_BITS = tl.constexpr(0x7F800000)
_ALL_BUT_SIGN = tl.constexpr(0x7FFFFFFF)

_FP8_NAN = tl.constexpr(0x7F)  # In both OCP formats.
_FNUZ_NAN = tl.constexpr(0x80)
_HALF_NAN = tl.constexpr(0x7E00)


@triton.jit
def _to_minifloat(
    x: Tile,
    BITS: tl.constexpr,
    MANTISSA_BITS: tl.constexpr,
    BIAS: tl.constexpr,
    LARGEST: tl.constexpr,
) -> Tile:
    DROPPED: tl.constexpr = 23 - MANTISSA_BITS
    SMALLEST_NORMAL: tl.constexpr = 2.0 ** (1 - BIAS)
    magnitude = tl.minimum(tl.abs(x), LARGEST)
    bits = magnitude.to(tl.int32, bitcast=True)

    # Adding just under half of the last kept place rounds to nearest. Adding the last kept bit
    # as well sends ties to even. Then the exponent gets the format's bias.
    normal = (bits + (2 ** (DROPPED - 1) - 1) + ((bits >> DROPPED) & 1)) >> DROPPED
    normal -= (127 - BIAS) << MANTISSA_BITS

    # Beside this power of two, float32's last place is the format's smallest step. So the sum
    # rounds the value, and leaves the count of steps in its low bits.
    subnormal = (magnitude + SMALLEST_NORMAL * 2**DROPPED).to(tl.int32, bitcast=True) & 0xFF

    sign = (x.to(tl.int32, bitcast=True) >> (32 - BITS)) & 2 ** (BITS - 1)
    return (tl.where(magnitude < SMALLEST_NORMAL, subnormal, normal) | sign).to(tl.uint8)


@triton.jit
def to_e4m3(x: Tile) -> Tile:
    code = _to_minifloat(x, BITS=8, MANTISSA_BITS=3, BIAS=7, LARGEST=448.0)
    return tl.where(x != x, _FP8_NAN, code)


@triton.jit
def to_e5m2(x: Tile) -> Tile:
    """An infinity stays one. Its code follows that of the largest number."""
    code = _to_minifloat(x, BITS=8, MANTISSA_BITS=2, BIAS=15, LARGEST=57344.0)
    return tl.where(x != x, _FP8_NAN, code + (magnitude_bits(x) == INFINITY_BITS).to(tl.uint8))


@triton.jit
def _as_fnuz(x: Tile, code: Tile) -> Tile:
    """What would be a negative zero is NaN there."""
    return tl.where(x != x, _FNUZ_NAN, tl.where(code == _FNUZ_NAN, 0, code)).to(tl.uint8)


@triton.jit
def to_e4m3_fnuz(x: Tile) -> Tile:
    return _as_fnuz(x, _to_minifloat(x, BITS=8, MANTISSA_BITS=3, BIAS=8, LARGEST=240.0))


@triton.jit
def to_e5m2_fnuz(x: Tile) -> Tile:
    return _as_fnuz(x, _to_minifloat(x, BITS=8, MANTISSA_BITS=2, BIAS=16, LARGEST=57344.0))


@triton.jit
def to_fp8(x: Tile, TYPE: tl.constexpr) -> Tile:
    if TYPE == "FP8_E4M3":
        return to_e4m3(x)
    elif TYPE == "FP8_E5M2":
        return to_e5m2(x)
    elif TYPE == "FP8_E4M3_FNUZ":
        return to_e4m3_fnuz(x)
    else:
        return to_e5m2_fnuz(x)


@triton.jit
def to_e2m1(x: Tile) -> Tile:
    return _to_minifloat(x, BITS=4, MANTISSA_BITS=1, BIAS=1, LARGEST=6.0)


@triton.jit
def to_signed(x: Tile, LARGEST: tl.constexpr) -> Tile:
    """Two's complement, in a symmetric range."""
    clamped = tl.maximum(tl.minimum(x, LARGEST), -LARGEST)
    # Around 1.5 * 2^23 the last place is 1, so the sum's low bits are the rounded integer.
    return (clamped + 1.5 * 2**23).to(tl.int32, bitcast=True).to(tl.uint8)


@triton.jit
def _as_half(bits: Tile) -> Tile:
    return bits.to(tl.uint16).to(tl.float16, bitcast=True)


@triton.jit
def from_e4m3(code: Tile) -> Tile:
    """The fields move to a float16's places, and a product mends the bias from 15 to 7."""
    wide = code.to(tl.int32)
    is_nan = (wide & 0x7F) == _FP8_NAN
    bits = tl.where(is_nan, _HALF_NAN, ((wide & 0x7F) << 7) | ((wide & 0x80) << 8))
    return _as_half(bits) * 2.0**8


@triton.jit
def from_e5m2(code: Tile) -> Tile:
    """E5M2 is the high byte of a float16."""
    return _as_half(code.to(tl.int32) << 8)


@triton.jit
def from_e4m3_fnuz(code: Tile) -> Tile:
    """The fields move to a float16's places, and a product mends the bias from 15 to 8."""
    wide = code.to(tl.int32)
    bits = tl.where(wide == _FNUZ_NAN, _HALF_NAN, ((wide & 0x7F) << 7) | ((wide & 0x80) << 8))
    return _as_half(bits) * 2.0**7


@triton.jit
def from_e5m2_fnuz(code: Tile) -> Tile:
    """Its exponents are one above a float16's, so the lowest two give subnormals."""
    wide = code.to(tl.int32)
    magnitude = wide & 0x7F
    bits = tl.where(magnitude < 8, magnitude << 7, (magnitude - 4) << 8) | ((wide & 0x80) << 8)
    return _as_half(tl.where(wide == _FNUZ_NAN, _HALF_NAN, bits))


@triton.jit
def from_fp8(code: Tile, TYPE: tl.constexpr) -> Tile:
    if TYPE == "FP8_E4M3":
        return from_e4m3(code)
    elif TYPE == "FP8_E5M2":
        return from_e5m2(code)
    elif TYPE == "FP8_E4M3_FNUZ":
        return from_e4m3_fnuz(code)
    else:
        return from_e5m2_fnuz(code)


@triton.jit
def from_e2m1(code: Tile) -> Tile:
    """The fields move to a float16's places, and a product mends the bias from 15 to 1."""
    wide = code.to(tl.int32)
    return _as_half(((wide & 0x7) << 9) | ((wide & 0x8) << 12)) * 2.0**14


@triton.jit
def from_int4(code: Tile) -> Tile:
    """Flipping a nibble's sign bit adds 8 to its value, and makes it unsigned."""
    return ((code.to(tl.int32) & 0xF) ^ 8) - 8


@triton.jit
def from_e8m0(code: Tile) -> Tile:
    """The code is a float32's exponent field, but for 0, which is 2^-127, and 255, which is NaN."""
    bits = tl.maximum(code.to(tl.int32) << 23, 1 << 22)  # 2^-127 is a subnormal, with this bit.
    value = bits.to(tl.float32, bitcast=True)
    return tl.fma(value, 0.0, value)  # Code 255 gave infinity, and infinity times 0 is NaN.


@triton.jit
def magnitude_bits(x: Tile) -> Tile:
    """These order as the magnitudes do, with NaN above infinity."""
    return x.to(tl.int32, bitcast=True) & _ALL_BUT_SIGN


@triton.jit
def to_tf32(x: Tile) -> Tile:
    """Rounds to nearest, ties away from zero. Tensor cores would truncate, which biases a sum."""
    # TF32 drops 13 bits of the mantissa: add half of the last kept place, and clear them.
    bits = (x.to(tl.int32, bitcast=True) + (1 << 12)) & -(1 << 13)
    return tl.where(x != x, float("nan"), bits.to(tl.float32, bitcast=True))


@triton.jit
def to_integer(x: Tile, DTYPE: tl.constexpr) -> Tile:
    """A float is truncated and saturates, and NaN gives 0. A wider integer wraps."""
    if x.dtype.is_floating():
        BITS: tl.constexpr = DTYPE.primitive_bitwidth
        END: tl.constexpr = 2 ** (BITS - 1) if DTYPE.is_int_signed() else 2**BITS
        LOWEST: tl.constexpr = -END if DTYPE.is_int_signed() else 0
        wide = x + tl.cast(0.0, tl.float32)  # The sum widens 16 bits, and keeps a float64.
        inside = tl.where((wide > LOWEST * 1.0) & (wide < END * 1.0), wide, 0.0).to(DTYPE)
        return tl.where(wide >= END * 1.0, END - 1, tl.where(wide <= LOWEST * 1.0, LOWEST, inside))
    else:
        return x.to(DTYPE)
