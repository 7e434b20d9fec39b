"""The product of two tiles, with float32 operands at their full precision.

Hopper's tensor cores multiply bfloat16 about fifteen times as fast as its other units do float32.
A float32 is exactly the sum of three bfloat16 *parts*, each 2^-8 of the one before. Of the nine
products of parts, three are below float32's own rounding, and the tensor cores do the other six.
"""

import triton
import triton.language as tl

from hipdnn_triton.common.field_types import Tile
from hipdnn_triton.runtime.compat import IS_COMPILED, multiplicand, rounded, through_bfloat16
from hipdnn_triton.runtime.triton_internals import compiles_for

PARTS = tl.constexpr(3)
_BFLOAT16_BITS = tl.constexpr(-(2**16))
_INFINITY = tl.constexpr(float("inf"))


@triton.jit
def dot(a: Tile, b: Tile, accumulator: Tile) -> Tile:
    """`accumulator + a @ b`. The accumulator may be None."""
    if IS_COMPILED and a.dtype.is_fp32() and compiles_for("sm90"):
        # Tensor cores round a sum towards zero, so a long one must not stay on them.
        product = dot_in_parts(a, b)
        return product if accumulator is None else accumulator + product
    else:
        return tl.dot(multiplicand(a), multiplicand(b), accumulator, input_precision="ieee")


@triton.jit
def dot_in_parts(a: Tile, b: Tile) -> Tile:
    a_high, a_middle, a_low = parts_of(a)
    b_high, b_middle, b_low = parts_of(b)
    rest = tl.dot(a_low, b_high)
    rest = tl.dot(a_high, b_low, rest)
    rest = tl.dot(a_middle, b_middle, rest)
    rest = tl.dot(a_middle, b_high, rest)
    rest = tl.dot(a_high, b_middle, rest)
    return tl.dot(a_high, b_high, finite_or_zero(rest))


@triton.jit
def finite_or_zero(rest: Tile) -> Tile:
    """An infinity has NaN for its lower parts. The high parts alone give the right result then."""
    return tl.where(tl.abs(rest) < _INFINITY, rest, 0.0)


@triton.jit
def parts_of(x: Tile) -> tl.tuple:
    """The high part is cut off and not rounded, which could overflow."""
    high = (x.to(tl.int32, bitcast=True) & _BFLOAT16_BITS).to(tl.float32, bitcast=True)
    middle = through_bfloat16(x - high)
    low = x - high - middle
    high = tl.where(x != x, x, high)  # A NaN may have bits only in its lower half.
    return _narrowed(high), _narrowed(middle), _narrowed(low)


@triton.jit
def _narrowed(part: Tile) -> Tile:
    return multiplicand(rounded(part, tl.bfloat16))
