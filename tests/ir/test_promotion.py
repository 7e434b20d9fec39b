"""The rule for the type in which arithmetic runs, case by case."""

import pytest

from hipdnn_py import DataType
from hipdnn_py.ir.primitives import constant
from hipdnn_py.ir.promotion import accumulator_type, operand_types, promote


def types(names):
    return [DataType[name] for name in names.split()]


@pytest.mark.parametrize(
    ("operands", "if_exact", "otherwise"),
    [
        ("BFLOAT16 HALF", "FLOAT", "FLOAT"),
        ("FP8_E4M3 DOUBLE", "DOUBLE", "DOUBLE"),
        ("BOOLEAN UINT8", "INT32", "FLOAT"),
        ("INT8 INT64", "INT64", "FLOAT"),
        ("INT64 HALF", "FLOAT", "FLOAT"),
    ],
)
def test_the_rule(operands, if_exact, otherwise):
    assert promote(types(operands), is_exact=True).name == if_exact
    assert promote(types(operands)).name == otherwise


def test_only_an_integer_past_32_bits_widens():
    numbers = map(constant, [0.1, 1e300, 2**31 - 1, 2**31])
    assert operand_types(numbers) == types("FLOAT FLOAT INT32 INT64")


@pytest.mark.parametrize(
    ("operands", "terms", "expected"),
    [
        ("BFLOAT16 INT8", 64, "FLOAT"),
        ("BFLOAT16 INT32", 64, "DOUBLE"),
        ("INT4 INT8", 2**17 - 1, "INT32"),
        ("INT8 INT8", 2**17, "DOUBLE"),
        ("INT8 UINT8", 64, "DOUBLE"),
    ],
)
def test_an_accumulator_holds_every_sum_of_integers(operands, terms, expected):
    assert accumulator_type(*types(operands), DataType.FLOAT, terms).name == expected
