"""Tensors that broadcast to the scores: a bias, a mask, or an input of a score modifier.

A modifier may also look up elements in a *table* of any dims.
"""

from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_py.ir import layout
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.attention.geometry import ScoreIndices
from hipdnn_triton.common.field_types import Address, Constant, Scalar, Tile
from hipdnn_triton.common.views import head_pointer
from hipdnn_triton.runtime.arguments import Integer, Pointer


class ScoreView(NamedTuple):
    """Its first four fields are those of a `View`, so `head_pointer` takes it too."""

    base: Address = None
    starts: Address = None
    batch_stride: Scalar = None
    head_stride: Scalar = None
    query_stride: Scalar = None  # None on an axis that broadcasts.
    key_stride: Scalar = None
    key_run: Constant = None  # Runs of this many keys are all inside the tensor, or all outside.


@triton.jit
def score_pointers(view: ScoreView, indices: ScoreIndices) -> tl.tuple:
    """Pointers to a tile's elements, and which of them exist. Broadcast axes stay of size 1."""
    pointers = head_pointer(view, indices.batch, indices.head)
    inside = tl.cast(1, tl.int1)
    if view.query_stride is not None:
        pointers += indices.queries.to(tl.int64) * view.query_stride
        inside &= indices.queries < indices.query_count
    if view.key_stride is not None:
        pointers += indices.keys.to(tl.int64) * view.key_stride
        # A mask that is constant over a run lets one instruction load several keys.
        run = indices.keys // view.key_run
        inside &= run < (indices.key_count + view.key_run - 1) // view.key_run
    return pointers, inside


@triton.jit
def load_scores(view: ScoreView, indices: ScoreIndices) -> Tile:
    pointers, inside = score_pointers(view, indices)
    return tl.load(pointers, inside, 0)


class Table(NamedTuple):
    base: Address
    dims: tuple[Scalar, ...]
    strides: tuple[Scalar, ...]


def table_of(tensor: TensorSpec) -> Table:
    """Narrow offsets save registers, since each score may have one of its own."""
    strides = tensor.effective_strides
    bits = 32 if max(layout.span(tensor.dims, strides), *tensor.dims) < 2**31 else 64
    return Table(
        base=Pointer(tensor),
        dims=tuple(Integer(size, bits) for size in tensor.dims),
        strides=tuple(Integer(stride, bits) for stride in strides),
    )


@triton.jit
def table_pointers(table: Table, indices: tl.tuple) -> tl.tuple:
    """Pointers to the indexed elements, and which of them exist. An index may be negative."""
    offsets, inside = 0, tl.cast(1, tl.int1)
    for axis in tl.static_range(tl.constexpr(table.dims.__len__())):
        size = table.dims[axis]
        index = indices[axis] + 0 * size
        index = tl.where(index < 0, index + size, index)
        inside &= (index >= 0) & (index < size)
        offsets += index.to(size.dtype) * table.strides[axis]
    return table.base + offsets, inside


@triton.jit
def add_terms(places: tl.tuple, dlogits: Tile, derivative: Tile) -> None:
    """Terms that go to one element are first summed in the tile, where whole rows or columns do."""
    pointers, inside = places
    pointers += tl.zeros([1, 1], tl.int32)
    terms = tl.where(dlogits == 0, 0.0, dlogits * derivative)
    if pointers.shape[0] == 1:
        terms = tl.sum(terms, 0, keep_dims=True)
    if pointers.shape[1] == 1:
        terms = tl.sum(terms, 1, keep_dims=True)
    wide_terms = terms.to(pointers.dtype.element_ty)
    tl.atomic_add(pointers, wide_terms, inside & (terms != 0), sem="relaxed")
