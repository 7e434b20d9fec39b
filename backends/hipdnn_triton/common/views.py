"""Tiles of a strided [batch, head, row, column] tensor, read and written through pointers.

Callers make the index tensors, since in Gluon those carry the layout. Offsets are always
64-bit, so no stride or size can overflow them.
"""

from typing import NamedTuple

import attrs
import triton
import triton.language as tl

from hipdnn_py.dtypes import DataType
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.common import formats
from hipdnn_triton.common.field_types import Address, Constant, Scalar, Tile
from hipdnn_triton.runtime.arguments import Integer, Pointer
from hipdnn_triton.runtime.compat import rounded


class View(NamedTuple):
    base: Address = None  # None for an absent tensor.
    starts: Address = None  # A table with each sequence's start, in place of the batch index.
    batch_stride: Scalar = None
    head_stride: Scalar = None
    row_stride: Scalar = None
    column_stride: Scalar = None  # None for 1.
    columns: Scalar = None  # None when the tensor is as wide as its tiles.
    fp8_as_bytes: Constant = None  # The format's name, where the GPU has no such type.


def view_of(tensor: TensorSpec | None, tile_columns: int = 1) -> View:
    """The kernel argument for a tensor, stating what allows 16-byte accesses."""
    if tensor is None:
        return View()
    batch_stride, head_stride, row_stride, column_stride = tensor.effective_strides
    columns, unit = tensor.dims[-1], tensor.start_unit
    is_contiguous = column_stride == 1 or columns == 1
    column_count = Integer(columns, multiple_of=unit if columns % unit == 0 else 1)
    return View(
        base=Pointer(tensor),
        batch_stride=Integer(batch_stride, bits=64, multiple_of=unit),
        head_stride=Integer(head_stride, bits=64, multiple_of=unit),
        row_stride=Integer(row_stride, bits=64, multiple_of=unit),
        column_stride=None if is_contiguous else Integer(column_stride, bits=64),
        columns=None if columns == tile_columns else column_count,
    )


def bytes_view_of(tensor: TensorSpec, tile_columns: int) -> View:
    return view_of(attrs.evolve(tensor, data_type=DataType.UINT8), tile_columns)


def fp8_view_of(tensor: TensorSpec, tile_columns: int) -> View:
    """For any GPU: tiles are converted from and to the bytes by integer arithmetic."""
    name = tl.constexpr(tensor.data_type.name)
    return bytes_view_of(tensor, tile_columns)._replace(fp8_as_bytes=name)


@triton.jit
def read(scalar: tl.tensor) -> Scalar:
    """The value of a `scalar_argument`, which is a number or the address of one."""
    value = scalar
    if value.dtype.is_ptr():
        return tl.load(value)
    else:
        return value


@triton.jit
def head_pointer(view: View, batch: Scalar, head: Scalar) -> Address:
    if view.starts is not None:
        start = tl.load(view.starts + batch).to(tl.int64)
    else:
        start = tl.cast(batch, tl.int64)
    return view.base + (start * view.batch_stride + tl.cast(head, tl.int64) * view.head_stride)


@triton.jit
def row_pointers(view: View, batch: Scalar, head: Scalar, rows: Tile) -> Tile:
    return head_pointer(view, batch, head) + rows.to(tl.int64) * view.row_stride


@triton.jit
def store_column(
    view: View,
    batch: Scalar,
    head: Scalar,
    rows: Tile,
    row_count: Scalar,
    values: Tile,
) -> None:
    """Store to a tensor of one column, if it is there."""
    if view.base is not None:
        pointers = row_pointers(view, batch, head, rows)
        tl.store(pointers, rounded(values, view.base.dtype.element_ty), rows < row_count)


@triton.jit
def _pointers_and_mask(
    view: View,
    batch: Scalar,
    head: Scalar,
    rows: Tile,
    columns: Tile,
    row_count: Scalar,
) -> tl.tuple:
    offsets = columns
    if view.column_stride is not None:
        offsets = columns.to(tl.int64) * view.column_stride
    pointers = row_pointers(view, batch, head, rows)[:, None] + offsets[None, :]
    inside = rows[:, None] < row_count
    if view.columns is not None:
        inside &= columns[None, :] < view.columns
    return pointers, inside


@triton.jit
def load_tile(
    view: View,
    batch: Scalar,
    head: Scalar,
    rows: Tile,
    columns: Tile,
    row_count: Scalar,
) -> Tile:
    """Zeros stand in for what lies outside the tensor, which is never read."""
    pointers, inside = _pointers_and_mask(view, batch, head, rows, columns, row_count)
    values = tl.load(pointers, inside, 0.0)
    if view.fp8_as_bytes is not None:
        values = formats.from_fp8(values, view.fp8_as_bytes)
    return values


@triton.jit
def store_tile(
    view: View,
    batch: Scalar,
    head: Scalar,
    rows: Tile,
    columns: Tile,
    row_count: Scalar,
    values: Tile,
) -> None:
    pointers, inside = _pointers_and_mask(view, batch, head, rows, columns, row_count)
    if view.fp8_as_bytes is not None:
        values = formats.to_fp8(values, view.fp8_as_bytes)
    tl.store(pointers, rounded(values, view.base.dtype.element_ty), inside)
