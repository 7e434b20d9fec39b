"""The fastest type that holds both operands of a matmul or convolution exactly.

This changes no value, so it is no part of promotion. A FLOAT that came from a 4-bit value and a
power of two still fits bfloat16: what counts is how an operand was made, and not only its type.
"""

from collections.abc import Sequence
from typing import NamedTuple

from hipdnn_py.dtypes import DataType
from hipdnn_py.ir.primitives import Dot, Map
from hipdnn_py.ir.problems import ProductType
from hipdnn_py.ir.promotion import DIGITS
from hipdnn_py.ir.scalar.modes import PointwiseMode, Result
from hipdnn_py.ir.values import TensorSpec


class _Precision(NamedTuple):
    digits: int  # A power of two adds none to a product, so it has 0.
    is_wide: bool  # Whether the values may leave float16's range.


_NARROW_TYPES = {
    data_type: _Precision(digits, is_wide=data_type is DataType.BFLOAT16)
    for data_type, digits in DIGITS.items()
    if digits <= DIGITS[DataType.HALF]
} | {
    DataType.BOOLEAN: _Precision(0, is_wide=False),
    DataType.FP8_E8M0: _Precision(0, is_wide=True),
    DataType.FP4_E2M1: _Precision(2, is_wide=False),
}
_FULL = _Precision(DIGITS[DataType.FLOAT], is_wide=True)
# Their result is one of their operands, its negative, or 0.
_CHOOSING = ("IDENTITY", "ABS", "NEG", "MAX", "MIN", "BINARY_SELECT")
_PLAIN_RELU = (PointwiseMode.RELU_FWD, (0.0, None, 0.0))


def product_type(dot: Dot, producers: Sequence[Sequence[Map]]) -> ProductType:
    """`producers` has the maps that compute each operand."""
    if dot.output.data_type is not DataType.FLOAT:
        return ProductType.INT8 if dot.output.data_type is DataType.INT32 else ProductType.FP64
    digits, is_wide = _either(*map(_precision, dot.operands, producers))
    if digits <= DIGITS[DataType.HALF] and not is_wide:
        return ProductType.FP16
    if digits <= DIGITS[DataType.BFLOAT16]:
        return ProductType.BF16
    fits_tf32 = digits <= DIGITS[DataType.HALF]
    return ProductType.TF32 if fits_tf32 or dot.allow_tf32 else ProductType.FP32


def _precision(tensor: TensorSpec, producers: Sequence[Map]) -> _Precision:
    known: dict[int, _Precision] = {}

    def look_up(value: TensorSpec) -> _Precision:
        return _NARROW_TYPES.get(value.data_type) or known.get(value.uid, _FULL)

    for one in producers:
        mode, operands = one.instruction.mode, list(map(look_up, one.inputs))
        if one.samplings and not one.unshuffles:
            continue  # Its type says it all, since its fill is a value of that type.
        if mode.result is Result.BOOLEAN:
            known[one.output.uid] = _NARROW_TYPES[DataType.BOOLEAN]
        elif mode is PointwiseMode.MUL:
            known[one.output.uid] = _Precision(sum(operand.digits for operand in operands), True)
        elif mode.name in _CHOOSING or (mode, one.instruction.options) == _PLAIN_RELU:
            known[one.output.uid] = _either(*operands[-2:])
    return look_up(tensor)


def _either(*choices: _Precision) -> _Precision:
    return _Precision(max(one.digits for one in choices), any(one.is_wide for one in choices))
