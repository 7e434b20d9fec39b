"""Tiles of a strided [batch, head, row, column] tensor, read and written through pointers.

Callers make the index tensors, since in Gluon those carry the layout. Offsets are always
64-bit, so no stride or size can overflow them.
"""

from typing import Any, NamedTuple

import attrs
import triton
import triton.language as tl

from hipdnn_py.dtypes import DataType
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.common import formats
from hipdnn_triton.runtime.arguments import Integer, Pointer
from hipdnn_triton.runtime.compat import rounded


class View(NamedTuple):
    base: Any = None  # None for an absent tensor.
    starts: Any = None  # A table that takes the place of the batch index.
    batch_stride: Any = None
    head_stride: Any = None
    row_stride: Any = None
    column_stride: Any = None  # None for 1.
    columns: Any = None  # None when the tensor is as wide as its tiles.
    fp8_as_bytes: Any = None  # The format's name, where the GPU has no such type.


def view_of(tensor: TensorSpec | None, tile_columns: int = 1) -> View:
    """The kernel argument for a tensor, stating what allows 16-byte accesses."""
    if tensor is None:
        return View()
    *outer_strides, column_stride = tensor.effective_strides
    columns, unit = tensor.dims[-1], tensor.start_unit
    batch_stride, head_stride, row_stride = (Integer(s, 64, unit) for s in outer_strides)
    return View(
        Pointer(tensor),
        None,
        batch_stride,
        head_stride,
        row_stride,
        None if column_stride == 1 or columns == 1 else Integer(column_stride, 64),
        None if columns == tile_columns else Integer(columns, 32, 1 if columns % unit else unit),
    )


def bytes_view_of(tensor: TensorSpec, tile_columns: int) -> View:
    return view_of(attrs.evolve(tensor, data_type=DataType.UINT8), tile_columns)


def fp8_view_of(tensor: TensorSpec, tile_columns: int) -> View:
    """For any GPU: tiles are converted from and to the bytes by integer arithmetic."""
    name = tl.constexpr(tensor.data_type.name)
    return bytes_view_of(tensor, tile_columns)._replace(fp8_as_bytes=name)


@triton.jit
def read(scalar: tl.tensor) -> tl.tensor:
    """The value of a `scalar_argument`."""
    value = scalar
    if value.dtype.is_ptr():
        return tl.load(value)
    else:
        return value


@triton.jit
def head_pointer(view: View, batch: tl.tensor, head: tl.tensor) -> tl.tensor:
    if view.starts is not None:
        start = tl.load(view.starts + batch).to(tl.int64)
    else:
        start = tl.cast(batch, tl.int64)
    return view.base + (start * view.batch_stride + tl.cast(head, tl.int64) * view.head_stride)


@triton.jit
def row_pointers(view: View, batch: tl.tensor, head: tl.tensor, rows: tl.tensor) -> tl.tensor:
    return head_pointer(view, batch, head) + rows.to(tl.int64) * view.row_stride


@triton.jit
def store_column(
    view: View,
    batch: tl.tensor,
    head: tl.tensor,
    rows: tl.tensor,
    row_count: tl.tensor,
    values: tl.tensor,
) -> None:
    """Store to a tensor of one column, if it is there."""
    if view.base is not None:
        pointers = row_pointers(view, batch, head, rows)
        tl.store(pointers, rounded(values, view.base.dtype.element_ty), rows < row_count)


@triton.jit
def _tile(
    view: View,
    batch: tl.tensor,
    head: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    row_count: tl.tensor,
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
    batch: tl.tensor,
    head: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    row_count: tl.tensor,
) -> tl.tensor:
    """Zeros stand in for what lies outside the tensor, which is never read."""
    pointers, inside = _tile(view, batch, head, rows, columns, row_count)
    values = tl.load(pointers, inside, 0.0)
    if view.fp8_as_bytes is not None:
        is_e4m3: tl.constexpr = view.fp8_as_bytes == "FP8_E4M3"
        values = formats.from_e4m3(values) if is_e4m3 else formats.from_e5m2(values)
    return values


@triton.jit
def store_tile(
    view: View,
    batch: tl.tensor,
    head: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    row_count: tl.tensor,
    values: tl.tensor,
) -> None:
    pointers, inside = _tile(view, batch, head, rows, columns, row_count)
    if view.fp8_as_bytes is not None:
        is_e4m3: tl.constexpr = view.fp8_as_bytes == "FP8_E4M3"
        values = formats.to_e4m3(values) if is_e4m3 else formats.to_e5m2(values)
    tl.store(pointers, rounded(values, view.base.dtype.element_ty), inside)
