"""Kernel arguments, as known at build time.

Only what is stated here specializes a kernel. Triton's own guesses from values (1, multiples
of 16) are bypassed, since they would compile a kernel again for a new length.

A plain `int` is an int32 and a `float` a float32. `None` and `tl.constexpr` are compiled in.
Named tuples may hold any of these, but a `Descriptor` must be an argument of its own.
"""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, TypeAlias, TypeVar

import attrs
import numpy as np
import torch
import triton.language as tl

from hipdnn_py.dtypes import as_data_type
from hipdnn_py.ir import layout
from hipdnn_py.ir.layout import round_up_to_alignment
from hipdnn_py.ir.sizes import Ratio, Size
from hipdnn_py.ir.values import FULL_ALIGNMENT, TensorSpec

if TYPE_CHECKING:
    from triton.experimental.gluon.nvidia.hopper import TensorDescriptor


@attrs.frozen
class Integer:
    """The kernel is compiled for the width and the divisibility, and not for the value."""

    value: int
    bits: int = 32
    multiple_of: int = 1


@attrs.frozen
class HostScalar:
    """A float32 or an int64 that comes with each execute."""

    uid: int
    is_float: bool = True
    as_bits: bool = False  # The int64 holds a float64, which Triton has no argument type for.


def bits_of(value: float) -> int:
    """The int64 that has the same bits as this float64."""
    return value.bits if isinstance(value, Ratio) else int(np.float64(value).view(np.int64))


@attrs.frozen
class Capacity:
    """The span of a ragged tensor's buffer, in elements: an int64 known only at execute."""

    uid: int


@attrs.frozen
class ScratchTensor(TensorSpec):
    """A tensor in a step's scratch memory."""

    offset: int = 0


@attrs.frozen
class Pointer:
    """The address of a tensor. The kernel is compiled for its type and its alignment."""

    tensor: TensorSpec


@attrs.frozen
class Descriptor:
    """A TMA descriptor. `template` is Triton's record of it, with stand-ins for the numbers."""

    tensor: TensorSpec
    template: "TensorDescriptor"
    shape: tuple[int, ...]
    strides: tuple[int, ...]


# One parameter of the compiled kernel, or one constant that is compiled into it.
Leaf: TypeAlias = (
    int | float | Integer | HostScalar | Capacity | Pointer | Descriptor | tl.constexpr | None
)

T = TypeVar("T")
U = TypeVar("U")
Nested: TypeAlias = T | tuple["Nested[T]", ...]
Argument: TypeAlias = Nested[Leaf]


def leaves(
    values: tuple[Nested[T], ...], path: tuple[int, ...] = ()
) -> Iterator[tuple[tuple[int, ...], T]]:
    """All that is not a tuple, in order, each with the indices that lead to it."""
    for index, value in enumerate(values):
        if isinstance(value, tuple):
            yield from leaves(value, (*path, index))
        else:
            yield (*path, index), value


def map_leaves(function: Callable[[T], U], value: Nested[T]) -> Nested[U]:
    """Named tuples keep their class."""
    if not isinstance(value, tuple):
        return function(value)
    mapped = [map_leaves(function, member) for member in value]
    return value._make(mapped) if hasattr(value, "_make") else tuple(mapped)


def scalar_argument(scalar: float | TensorSpec) -> float | Integer | HostScalar | Pointer:
    """A constant, a host scalar or an element on the device. See `views.read`."""
    if isinstance(scalar, float):
        return scalar
    if not scalar.is_pass_by_value:
        return Pointer(scalar)
    is_float = scalar.torch_type.is_floating_point
    if scalar.constant is None:
        return HostScalar(scalar.uid, is_float)
    if isinstance(scalar.constant, Size):
        return Integer(scalar.constant, 64)
    if isinstance(scalar.constant, Ratio):
        return scalar.constant
    return float(scalar.constant) if is_float else Integer(int(scalar.constant), 64)


class Scratch:
    """Lays out a step's scratch memory."""

    def __init__(self) -> None:
        self.size = 0

    def reserve(
        self, dims: tuple[int, ...], dtype: torch.dtype, row_multiple: int = 1
    ) -> ScratchTensor:
        """A row-major tensor, whose rows are padded to a multiple of so many elements."""
        tensor = ScratchTensor(
            uid=-1,
            name="scratch",
            data_type=as_data_type(dtype),
            dims=dims,
            strides=tuple(layout.packed_like(dims, [0] * len(dims), row_multiple)),
            alignment=FULL_ALIGNMENT,
            offset=round_up_to_alignment(self.size),
        )
        self.size = tensor.offset + tensor.span_bytes
        return tensor
