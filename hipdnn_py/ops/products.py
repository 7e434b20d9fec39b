"""Lowering a matmul or convolution: the type of its sums, and exact products of wide integers.

No GPU multiplies matrices of wide integers, but float64 is exact below 2^53. So operands whose sums
could pass that are cut into *limbs* of a few bits, each pair of limbs is multiplied in float64, and
the partial products are added up.
"""

import itertools
from collections.abc import Sequence

from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import ErrorCode, require
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.primitives import Dot, constant, copy
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ir.window import Window

# No magnitude of these types is above 2 to this power.
_INTEGER_BITS = {
    DataType.BOOLEAN: 1,
    DataType.INT4: 3,
    DataType.INT8: 7,
    DataType.UINT8: 8,
    DataType.INT32: 31,
    DataType.INT64: 63,
}
_FIT_INT8 = {DataType.INT8, DataType.INT4, DataType.BOOLEAN}
_PAST_FLOAT = {DataType.DOUBLE, DataType.INT32, DataType.INT64}
_INT32_TERMS = 2**17  # This many products of two int8 may overflow an int32.
_DOUBLE_BITS = 53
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
    a, b = operands
    bits = [_INTEGER_BITS.get(operand.data_type, 0) for operand in operands]
    if all(bits) and sum(bits) + (terms - 1).bit_length() > _DOUBLE_BITS:
        _LimbProduct(builder, window).lower(a, b, result, terms)
        return
    sums = builder.temporary(_sum_type(a, b, compute_type, terms), result.dims)
    builder.add(Dot(a, b, sums, allow_tf32, window), copy(sums, result))


def _sum_type(a: TensorSpec, b: TensorSpec, stated: DataType, terms: int) -> DataType:
    """What holds a sum of so many products of their elements."""
    types = {a.data_type, b.data_type}
    if stated is DataType.DOUBLE or types & _PAST_FLOAT:
        return DataType.DOUBLE
    if types.issubset(_INTEGER_BITS):
        return DataType.INT32 if types <= _FIT_INT8 and terms < _INT32_TERMS else DataType.DOUBLE
    return DataType.FLOAT


def _limb_widths(a_bits: int, b_bits: int, terms: int) -> tuple[int, int]:
    """The bits in a limb of each operand, chosen to need the fewest products."""
    room = _PARTIAL_BITS - (terms - 1).bit_length()
    a_width = min(range(1, room), key=lambda w: cdiv(a_bits, w) * cdiv(b_bits, room - w))
    return a_width, room - a_width


class _LimbProduct:
    def __init__(self, builder: Builder, window: Window | None) -> None:
        self._builder, self._window = builder, window

    def lower(self, a: TensorSpec, b: TensorSpec, result: TensorSpec, terms: int) -> None:
        require(
            terms <= _MAX_INTEGER_TERMS,
            f"an integer product has sums of {terms:,} terms; the limit is 2^31",
            ErrorCode.GRAPH_NOT_SUPPORTED,
        )
        widths = _limb_widths(_INTEGER_BITS[a.data_type], _INTEGER_BITS[b.data_type], terms)
        a_limbs, b_limbs = self._limbs(a, widths[0]), self._limbs(b, widths[1])
        # From the highest down, no sum on the way is rounded unless the total is past 2^52.
        pairs = sorted(itertools.product(a_limbs, b_limbs), key=sum, reverse=True)
        in_int64 = result.data_type is DataType.INT64
        total = constant(0)
        for a_shift, b_shift in pairs:
            shift = a_shift + b_shift
            if in_int64 and shift >= 64:  # A multiple of 2^64 changes no bit of the result.
                continue
            partial = self._product(a_limbs[a_shift], b_limbs[b_shift], result.dims)
            if in_int64:
                partial = self._as_int64(partial, shift)
            total = self._apply(PointwiseMode.ADD, [partial, total], partial.data_type)
        self._builder.add(copy(total, result))

    def _limbs(self, operand: TensorSpec, width: int) -> dict[int, TensorSpec]:
        """Parts that add up to the operand, by the position of their lowest bit."""
        limbs, rest, data_type = {}, operand, operand.data_type
        shifts = range(0, _INTEGER_BITS[data_type], width)
        if data_type is not DataType.INT64:
            data_type = DataType.INT32
        for shift in shifts[:-1]:
            divisor = constant(2 ** (shift + width))
            limbs[shift] = self._apply(PointwiseMode.MOD, [rest, divisor], data_type)
            rest = self._apply(PointwiseMode.SUB, [rest, limbs[shift]], data_type)
        return limbs | {shifts[-1]: rest}

    def _product(self, a: TensorSpec, b: TensorSpec, dims: tuple[int, ...]) -> TensorSpec:
        sums, partial = (self._builder.temporary(DataType.DOUBLE, dims) for _ in range(2))
        self._builder.add(Dot(a, b, sums, False, self._window), copy(sums, partial))
        return partial

    def _as_int64(self, partial: TensorSpec, shift: int) -> TensorSpec:
        """Converting it whole could saturate, so it is shifted down, converted and shifted back."""
        lowered = self._apply(PointwiseMode.MUL, [partial, constant(2.0**-shift)], DataType.INT64)
        factor = 2**shift if shift < 63 else -(2**63)  # The same bits.
        return self._apply(PointwiseMode.MUL, [lowered, constant(factor)], DataType.INT64)

    def _apply(
        self, mode: PointwiseMode, operands: Sequence[TensorSpec], data_type: DataType
    ) -> TensorSpec:
        return self._builder.map(mode, *operands, data_type=data_type)
