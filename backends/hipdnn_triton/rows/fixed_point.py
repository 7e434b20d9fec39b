"""A sum of float32 lanes whose bits do not depend on the order in which Triton adds them.

That order follows the tile's layout, which follows strides and alignments. But integers add up
exactly. So each term becomes an int64, in units that leave the row's largest term 48 bits.
"""

import triton
import triton.language as tl

from hipdnn_triton.common.field_types import Tile

_BITS = tl.constexpr(48)  # The rest is room for the sum of 2^15 lanes.
_BIAS, _MANTISSA_BITS, _NOT_FINITE = tl.constexpr(127), tl.constexpr(23), tl.constexpr(255)


@triton.jit
def sum_in_any_order(values: Tile) -> Tile:
    exponents = values.to(tl.int32, bitcast=True) >> _MANTISSA_BITS & _NOT_FINITE
    largest = tl.max(exponents, 1)[:, None]
    shift = _BITS - 1 - (largest - _BIAS)
    is_finite = exponents != _NOT_FINITE
    units = _shifted(tl.where(is_finite, values, 0), shift).to(tl.int64)
    total = _shifted(tl.sum(units, 1)[:, None].to(tl.float32), -shift)
    return total + tl.sum(tl.where(is_finite, 0, values), 1)[:, None]


@triton.jit
def _shifted(values: Tile, shift: Tile) -> Tile:
    """Times 2^shift, in two steps, since that factor may be no float32."""
    return values * _power_of_two(shift // 2) * _power_of_two(shift - shift // 2)


@triton.jit
def _power_of_two(exponent: Tile) -> Tile:
    return ((exponent + _BIAS) << _MANTISSA_BITS).to(tl.float32, bitcast=True)
