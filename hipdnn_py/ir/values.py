"""The IR's values: tensors with every property settled, and scalars."""

import numbers
from collections.abc import Callable
from typing import TypeVar, cast

import attrs
import torch

from hipdnn_py.dtypes import PACKED_TYPES, TORCH_TYPES, DataType
from hipdnn_py.ir import layout
from hipdnn_py.ir.sizes import Dims, Ratio, Size

R = TypeVar("R")
Scalar = bool | int | float

# Bytes. The widest load or store of any kernel, and so the most that alignment can buy.
FULL_ALIGNMENT = 16
# For values that no tensor of the user's stands for. Their uids are int64, and may be negative.
NO_UID = -(2**64)

_SCALAR_TYPES = (
    DataType.FLOAT,
    DataType.DOUBLE,
    DataType.HALF,
    DataType.BFLOAT16,
    DataType.UINT8,
    DataType.INT32,
    DataType.INT64,
    DataType.BOOLEAN,
)


def as_scalar(value: object, data_type: DataType) -> Scalar:
    """`value` as `data_type` holds it. Raises TypeError or ValueError if it cannot."""
    if isinstance(value, Ratio) or (isinstance(value, Size) and data_type is DataType.INT64):
        return value
    if not issubclass(type(value), numbers.Real):
        raise TypeError(f"expected a number, got {type(value).__name__}")
    if data_type not in _SCALAR_TYPES:
        raise ValueError(f"a scalar cannot have type {data_type.name}")
    number, torch_type = cast(float, value), TORCH_TYPES[data_type]
    if torch_type.is_floating_point:
        return torch.tensor(float(number), dtype=torch_type, device="cpu").item()
    if torch_type is torch.bool:
        return bool(number)
    limits = torch.iinfo(torch_type)
    if number % 1 != 0 or not limits.min <= int(number) <= limits.max:
        raise ValueError(f"{value} does not fit {data_type.name}")
    return int(number)


@attrs.frozen
class TensorSpec:
    """A validated tensor, frozen: what backends and `execute` see."""

    uid: int
    name: str
    data_type: DataType
    dims: Dims
    strides: Dims
    alignment: int
    is_virtual: bool = False
    is_pass_by_value: bool = False
    constant: Scalar | None = None
    ragged_offset: "TensorSpec | None" = None
    ragged_multiplier: int = 1
    is_open_ended: bool = False
    owns_padding: bool = False  # Whether a kernel may write each row up to a multiple of 16 bytes.
    has_rank_0: bool = False  # Its dims are (1,), and its user sees a buffer with no axis.

    @property
    def is_empty(self) -> bool:
        """No operation reads or writes such a value."""
        return 0 in self.dims

    def with_rank(self, rank: int) -> "TensorSpec":
        """With leading axes of size 1 added."""
        added = rank - len(self.dims)
        return attrs.evolve(
            self, dims=(1,) * added + self.dims, strides=(0,) * added + self.strides
        )

    @property
    def effective_strides(self) -> Dims:
        """With 0 for each stride that addresses nothing."""
        strides = layout.effective_strides(self.dims, self.strides)
        if self.ragged_offset is None:
            return strides
        return (0, strides[1], self.strides[2], strides[3])

    @property
    def start_unit(self) -> int:
        """In elements: 16 bytes if every row starts on a multiple of that and is dense, else 1."""
        *outer_strides, last_stride = self.effective_strides
        unit = FULL_ALIGNMENT // self.torch_type.itemsize
        is_odd = sum(stride % unit for stride in outer_strides) > 0  # A trace gets one guard.
        return unit if last_stride == 1 and not is_odd else 1

    @property
    def packed_axis(self) -> int | None:
        """The axis along which two elements share a byte."""
        is_packed = self.data_type in PACKED_TYPES
        return layout.unit_stride_axis(self.dims, self.strides) if is_packed else None

    @property
    def stored(self) -> "TensorSpec":
        """The tensor as its buffer has it, which for a 4-bit type is bytes."""
        if self.data_type not in PACKED_TYPES:
            return self
        pairs = self.packed_axis
        return attrs.evolve(
            self,
            data_type=DataType.UINT8,
            dims=tuple(layout.cdiv(n, 2 if a == pairs else 1) for a, n in enumerate(self.dims)),
            strides=tuple(layout.cdiv(stride, 2) for stride in self.strides),
        )

    @property
    def torch_type(self) -> torch.dtype:
        return TORCH_TYPES[self.stored.data_type]

    @property
    def span_bytes(self) -> int:
        stored = self.stored
        return layout.span(stored.dims, stored.strides) * stored.torch_type.itemsize

    def seen_in_bytes(self, memory: torch.Tensor, offset: int) -> torch.Tensor:
        """This tensor, placed `offset` bytes into a byte buffer."""
        elements = memory[offset : offset + self.span_bytes].view(self.torch_type)
        return self.seen_in(elements)

    def seen_in(self, buffer: torch.Tensor, offset: int = 0) -> torch.Tensor:
        """This tensor, placed `offset` bytes after the first element of a buffer of its type."""
        stored, start = self.stored, buffer.storage_offset() + offset // buffer.itemsize
        return buffer.as_strided(stored.dims, stored.strides, start)


def map_specs(record: R, function: Callable[[TensorSpec], TensorSpec]) -> R:
    """A copy of nested frozen records and tuples, with `function` applied to each tensor."""
    if type(record) is tuple:
        members = cast(tuple[object, ...], record)
        return cast(R, tuple(map_specs(member, function) for member in members))
    if not attrs.has(kind := type(record)):
        return record
    fields = {field.name: getattr(record, field.name) for field in attrs.fields(kind)}
    copy = kind(**{name: map_specs(value, function) for name, value in fields.items()})
    return cast(R, function(copy) if isinstance(copy, TensorSpec) else copy)
