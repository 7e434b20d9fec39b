"""The one rule for the type in which arithmetic runs.

Arithmetic runs in float32, or in float64 where an operand is. What is exact on integers, and has
only whole numbers for operands, runs in int32, or in int64 where an operand is. A Python number
widens nothing, unless it is an integer past 32 bits.

`promote` is that rule, and the rest of the package only decides what counts as an operand.
"""

from collections.abc import Collection, Iterable

from hipdnn_py.dtypes import WHOLE_NUMBER_TYPES, DataType
from hipdnn_py.ir.sizes import Ratio
from hipdnn_py.ir.values import TensorSpec

# The bits that hold the digits of a value, without its sign.
DIGITS = {
    DataType.BOOLEAN: 1,
    DataType.INT4: 3,
    DataType.INT8: 7,
    DataType.UINT8: 8,
    DataType.INT32: 31,
    DataType.INT64: 63,
    DataType.FP8_E5M2: 3,
    DataType.FP8_E5M2_FNUZ: 3,
    DataType.FP8_E4M3: 4,
    DataType.FP8_E4M3_FNUZ: 4,
    DataType.BFLOAT16: 8,
    DataType.HALF: 11,
    DataType.FLOAT: 24,
    DataType.DOUBLE: 53,
}
_INT32_TERMS = 2**17  # This many products of two int8 may overflow an int32.


def promote(
    types: Collection[DataType], *, is_exact: bool = False, at_least: Collection[DataType] = ()
) -> DataType:
    """`at_least` has types that widen the arithmetic, but do not choose integers or floats."""
    if is_exact and all(data_type in WHOLE_NUMBER_TYPES for data_type in types):
        narrow, wide = DataType.INT32, DataType.INT64
    else:
        narrow, wide = DataType.FLOAT, DataType.DOUBLE
    return wide if wide in types or wide in at_least else narrow


def operand_types(operands: Iterable[TensorSpec]) -> list[DataType]:
    """A constant counts as the narrower type of its kind, if that holds it or it is a float."""

    def counted(operand: TensorSpec) -> DataType:
        if isinstance(operand.constant, float | Ratio):
            return DataType.FLOAT
        is_small = operand.constant is not None and abs(operand.constant) < 2**31
        return DataType.INT32 if is_small else operand.data_type

    return [counted(operand) for operand in operands]


def compute_type(
    operands: Iterable[TensorSpec], stated: DataType, result: DataType, *, is_exact: bool
) -> DataType:
    """Of a map or a reduction. It runs in integers only if the node or its result asks for them."""
    is_exact &= stated in WHOLE_NUMBER_TYPES or result in WHOLE_NUMBER_TYPES
    return promote(operand_types(operands), is_exact=is_exact, at_least=[stated, result])


def accumulator_type(a: DataType, b: DataType, stated: DataType, terms: int) -> DataType:
    """Of a sum of so many products. GPUs multiply matrices of no integers wider than 8 bits.

    So float64, whose 53 bits are exact, stands in for the wider ones.
    """
    exact = promote([a, b], is_exact=True)
    fits_int8 = exact is DataType.INT32 and max(DIGITS[a], DIGITS[b]) <= DIGITS[DataType.INT8]
    if fits_int8 and terms < _INT32_TERMS and stated is not DataType.DOUBLE:
        return DataType.INT32
    if {a, b, exact} & {DataType.INT32, DataType.INT64}:
        return DataType.DOUBLE
    return promote([a, b], at_least=[stated])
