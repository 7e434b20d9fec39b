"""Element types, and how they map to PyTorch's."""

import enum

import torch

from hipdnn_py.errors import require


class DataType(enum.Enum):
    """The type of a tensor's elements. A torch dtype can stand in for one."""

    NOT_SET = 0
    FLOAT = 1
    HALF = 2
    BFLOAT16 = 3
    DOUBLE = 4
    UINT8 = 5
    INT32 = 6
    INT8 = 7
    FP8_E4M3 = 8
    FP8_E5M2 = 9
    FP8_E8M0 = 10
    FP4_E2M1 = 11
    INT4 = 12
    FP6_E2M3 = 13
    FP6_E3M2 = 14
    INT64 = 15
    BOOLEAN = 16
    FP8_E4M3_FNUZ = 17
    FP8_E5M2_FNUZ = 18


# The types narrower than a byte have no PyTorch type with one value per element.
TORCH_TYPES = {
    DataType.FLOAT: torch.float32,
    DataType.HALF: torch.float16,
    DataType.BFLOAT16: torch.bfloat16,
    DataType.DOUBLE: torch.float64,
    DataType.UINT8: torch.uint8,
    DataType.INT32: torch.int32,
    DataType.INT8: torch.int8,
    DataType.FP8_E4M3: torch.float8_e4m3fn,
    DataType.FP8_E5M2: torch.float8_e5m2,
    DataType.FP8_E8M0: torch.float8_e8m0fnu,
    DataType.INT64: torch.int64,
    DataType.BOOLEAN: torch.bool,
    DataType.FP8_E4M3_FNUZ: torch.float8_e4m3fnuz,
    DataType.FP8_E5M2_FNUZ: torch.float8_e5m2fnuz,
}
FLOAT_TYPES = (DataType.HALF, DataType.BFLOAT16, DataType.FLOAT, DataType.DOUBLE)
INTEGER_TYPES = (DataType.INT32, DataType.INT64, DataType.INT8, DataType.UINT8)
OCP_FP8_TYPES = (DataType.FP8_E4M3, DataType.FP8_E5M2)  # Those that NVIDIA's GPUs know.
# AMD's FNUZ types have no infinity and no negative zero, whose code is their NaN.
FNUZ_TYPES = (DataType.FP8_E4M3_FNUZ, DataType.FP8_E5M2_FNUZ)
FP8_TYPES = (*OCP_FP8_TYPES, *FNUZ_TYPES)
# Two elements share a byte, along the axis of stride 1. The even index has the low half.
PACKED_TYPES = (DataType.FP4_E2M1, DataType.INT4)
WHOLE_NUMBER_TYPES = (*INTEGER_TYPES, DataType.INT4, DataType.BOOLEAN)
# The types that values can be quantized to, each with its largest magnitude.
LARGEST = {
    DataType.FP4_E2M1: 6.0,
    DataType.FP8_E4M3: 448.0,
    DataType.FP8_E5M2: 57344.0,
    DataType.FP8_E4M3_FNUZ: 240.0,
    DataType.FP8_E5M2_FNUZ: 57344.0,
    DataType.INT4: 7.0,
    DataType.INT8: 127.0,
}
_FROM_TORCH = {torch_type: data_type for data_type, torch_type in TORCH_TYPES.items()}
_FROM_TORCH[torch.float4_e2m1fn_x2] = DataType.FP4_E2M1


def as_data_type(value: DataType | torch.dtype) -> DataType:
    if isinstance(value, DataType):
        return value
    require(
        isinstance(value, torch.dtype) and value in _FROM_TORCH,
        f"{value!r} is neither a DataType nor a torch dtype that has one",
    )
    return _FROM_TORCH[value]


def short_name(data_type: DataType) -> str:
    """The type as kernel identifiers spell it."""
    names = {
        DataType.FLOAT: "fp32",
        DataType.HALF: "fp16",
        DataType.BFLOAT16: "bf16",
        DataType.DOUBLE: "fp64",
        DataType.FP4_E2M1: "fp4",
    }
    return names.get(data_type, data_type.name.lower().removeprefix("fp8_"))
