"""Tiles of a strided [batch, head, row, column] tensor, read and written through pointers.

Callers make the index tensors, since in Gluon those carry the layout. Offsets are always
64-bit, so no stride or size can overflow them.
"""

from typing import Any, NamedTuple

import triton
import triton.language as tl

from hipdnn_py import layout
from hipdnn_py.tensor import FULL_ALIGNMENT, TensorSpec
from hipdnn_triton.arguments import Integer, Pointer
from hipdnn_triton.compat import rounded


class View(NamedTuple):
    base: Any  # None for an absent tensor.
    batch_stride: Any
    head_stride: Any
    row_stride: Any
    column_stride: Any  # None for 1.
    columns: Any  # None when the tensor is as wide as its tiles.


def view_of(tensor: TensorSpec | None, tile_columns: int = 1) -> View:
    """The kernel argument for a tensor, stating what allows 16-byte accesses."""
    if tensor is None:
        return View(None, None, None, None, None, None)
    *outer_strides, column_stride = layout.effective_strides(tensor.dims, tensor.strides)
    columns = tensor.dims[-1]
    vector = FULL_ALIGNMENT // tensor.torch_type.itemsize
    if column_stride != 1 or any(number % vector for number in (*outer_strides, columns)):
        vector = 1
    batch_stride, head_stride, row_stride = (Integer(s, 64, vector) for s in outer_strides)
    return View(
        Pointer(tensor),
        batch_stride,
        head_stride,
        row_stride,
        None if column_stride == 1 else Integer(column_stride, 64),
        None if columns == tile_columns else Integer(columns, 32, vector),
    )


@triton.jit
def row_pointers(view: View, batch: tl.tensor, head: tl.tensor, rows: tl.tensor) -> tl.tensor:
    start = batch.to(tl.int64) * view.batch_stride + head.to(tl.int64) * view.head_stride
    return view.base + start + rows.to(tl.int64) * view.row_stride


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
    return tl.load(pointers, inside, 0.0)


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
    tl.store(pointers, rounded(values, view.base.dtype.element_ty), inside)
