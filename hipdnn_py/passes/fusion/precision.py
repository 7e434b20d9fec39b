"""The fastest type that holds both operands of a matmul or convolution exactly.

A FLOAT that came from a 4-bit value and a power of two still fits bfloat16, so what counts is how
an operand was made, not only the type that it was declared with.
"""

from collections.abc import Iterable
from typing import NamedTuple

from hipdnn_py.dtypes import DataType
from hipdnn_py.ir.primitives import Dot, Map
from hipdnn_py.ir.problems import ProductType
from hipdnn_py.ir.scalar.modes import MODES, PointwiseMode, Result
from hipdnn_py.ir.values import TensorSpec


class Values(NamedTuple):
    bits: int  # Of the significand. A power of two adds none to a product, so it has 0.
    is_wide: bool  # Whether they may leave float16's range.


_OF_TYPE = {
    DataType.BOOLEAN: Values(0, False),
    DataType.FP8_E8M0: Values(0, True),
    DataType.FP4_E2M1: Values(2, False),
    DataType.INT4: Values(3, False),
    DataType.FP8_E5M2: Values(3, False),
    DataType.FP8_E4M3: Values(4, False),
    DataType.INT8: Values(7, False),
    DataType.UINT8: Values(8, False),
    DataType.BFLOAT16: Values(8, True),
    DataType.HALF: Values(11, False),
}
_ANY = Values(24, True)
# Their result is one of their operands, its negative, or 0.
_CHOOSING = ("IDENTITY", "ABS", "NEG", "MAX", "MIN", "BINARY_SELECT")
_PLAIN_RELU = (PointwiseMode.RELU_FWD, (0.0, None, 0.0))


def values_of(tensor: TensorSpec, made_by: Iterable[Map]) -> Values:
    known: dict[int, Values] = {}

    def of(spec: TensorSpec) -> Values:
        return known.get(spec.uid) or _OF_TYPE.get(spec.data_type, _ANY)

    for record in made_by:
        if record.output.data_type in _OF_TYPE:
            continue
        mode, operands = record.instruction.mode, list(map(of, record.inputs))
        if MODES[mode].result is Result.BOOLEAN:
            known[record.output.uid] = _OF_TYPE[DataType.BOOLEAN]
        elif mode is PointwiseMode.MUL:
            known[record.output.uid] = Values(sum(operand.bits for operand in operands), True)
        elif mode.name in _CHOOSING or (mode, record.instruction.options) == _PLAIN_RELU:
            known[record.output.uid] = _either(*operands[-2:])
    return of(tensor)


def _either(*choices: Values) -> Values:
    return Values(max(one.bits for one in choices), any(one.is_wide for one in choices))


def product_type(product: Dot, a: Values, b: Values) -> ProductType:
    if product.output.data_type is not DataType.FLOAT:
        return ProductType.INT8 if product.output.data_type is DataType.INT32 else ProductType.FP64
    bits, is_wide = _either(a, b)
    if bits <= 11 and not is_wide:
        return ProductType.FP16
    if bits <= 8:
        return ProductType.BF16
    return ProductType.TF32 if bits <= 11 or product.allow_tf32 else ProductType.FP32
