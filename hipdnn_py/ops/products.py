"""Lowering a matmul or convolution, with exact products of wide integers.

No GPU multiplies matrices of wide integers, but float64 is exact below 2^53. So operands whose sums
could pass that are cut into *limbs* of a few bits, each pair of limbs is multiplied in float64, and
the partial products are added up.
"""

import itertools
from collections.abc import Sequence

from hipdnn_py.dtypes import WHOLE_NUMBER_TYPES, DataType
from hipdnn_py.errors import ErrorCode, require
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.primitives import constant, copy
from hipdnn_py.ir.promotion import DIGITS, accumulator_type, promote
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ir.window import Window

_PARTIAL_BITS = 49  # The rest is room to add the partial products with no rounding.
_MAX_INTEGER_TERMS = 2**31


def lower_product(
    builder: Builder,
    operands: Sequence[TensorSpec],
    result: TensorSpec,
    *,
    terms: int,
    compute_type: DataType,
    allow_tf32: bool,
    window: Window | None = None,
) -> None:
    """Each element of the result is a sum of so many `terms`."""
    a, b = (operand.data_type for operand in operands)
    are_whole = a in WHOLE_NUMBER_TYPES and b in WHOLE_NUMBER_TYPES
    if are_whole and DIGITS[a] + DIGITS[b] + (terms - 1).bit_length() > DIGITS[DataType.DOUBLE]:
        _lower_by_limbs(builder, operands, result, terms, window)
    else:
        accumulator = accumulator_type(a, b, compute_type, terms)
        builder.dot(operands, result, accumulator, allow_tf32, window)


def _lower_by_limbs(
    builder: Builder,
    operands: Sequence[TensorSpec],
    result: TensorSpec,
    terms: int,
    window: Window | None,
) -> None:
    require(
        terms <= _MAX_INTEGER_TERMS,
        f"an integer product has sums of {terms:,} terms; the limit is 2^31",
        ErrorCode.GRAPH_NOT_SUPPORTED,
    )
    a, b = operands
    a_width, b_width = _limb_widths(DIGITS[a.data_type], DIGITS[b.data_type], terms)
    a_limbs, b_limbs = _limbs(builder, a, a_width), _limbs(builder, b, b_width)
    in_int64, total = result.data_type is DataType.INT64, constant(0)
    # From the highest down, no sum on the way is rounded unless the total is past 2^52.
    for a_shift, b_shift in sorted(itertools.product(a_limbs, b_limbs), key=sum, reverse=True):
        if in_int64 and a_shift + b_shift >= 64:  # A multiple of 2^64 changes no bit of the result.
            continue
        partial = builder.temporary(DataType.DOUBLE, result.dims)
        builder.dot([a_limbs[a_shift], b_limbs[b_shift]], partial, DataType.DOUBLE, False, window)
        if in_int64:
            partial = _as_int64(builder, partial, a_shift + b_shift)
        total = builder.map(PointwiseMode.ADD, partial, total, data_type=partial.data_type)
    builder.add(copy(total, result))


def _limb_widths(a_bits: int, b_bits: int, terms: int) -> tuple[int, int]:
    """The bits in a limb of each operand, chosen to need the fewest products."""
    room = _PARTIAL_BITS - (terms - 1).bit_length()
    a_width = min(range(1, room), key=lambda w: cdiv(a_bits, w) * cdiv(b_bits, room - w))
    return a_width, room - a_width


def _limbs(builder: Builder, operand: TensorSpec, width: int) -> dict[int, TensorSpec]:
    """Parts that add up to the operand, by the position of their lowest bit."""
    limbs, rest, data_type = {}, operand, promote([operand.data_type], is_exact=True)
    *shifts, highest = range(0, DIGITS[operand.data_type], width)
    for shift in shifts:
        divisor = 2 ** (shift + width)
        limbs[shift] = builder.map(PointwiseMode.MOD, rest, divisor, data_type=data_type)
        rest = builder.map(PointwiseMode.SUB, rest, limbs[shift], data_type=data_type)
    return limbs | {highest: rest}


def _as_int64(builder: Builder, partial: TensorSpec, shift: int) -> TensorSpec:
    """Converting it whole could saturate, so it is shifted down, converted and shifted back."""
    lowered = builder.map(PointwiseMode.MUL, partial, 2.0**-shift, data_type=DataType.INT64)
    factor = 2**shift if shift < 63 else -(2**63)  # The same bits.
    return builder.map(PointwiseMode.MUL, lowered, factor, data_type=DataType.INT64)
