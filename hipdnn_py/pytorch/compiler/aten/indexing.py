"""Ops at indices that a tensor holds. A bad index gives NaN, as in a graph."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import attrs

from hipdnn_py.dtypes import FLOAT_TYPES, DataType
from hipdnn_py.ir import indexing, layout
from hipdnn_py.ir.index_maps import Span
from hipdnn_py.ir.primitives import Overwrite, ScatterAdd
from hipdnn_py.ir.sizes import Dims
from hipdnn_py.ir.tracing import Traced
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.pytorch.compiler.aten.table import aten, rule
from hipdnn_py.pytorch.compiler.aten.views import expanded, part_of, permuted
from hipdnn_py.pytorch.compiler.writer import Value, Writer, leave_out


def _require_floats(x: Value) -> None:
    if x.data_type not in FLOAT_TYPES:
        leave_out("only a float can show a bad index, as NaN")


def _gathered(w: Writer, x: Value, axis: int, indices: Value) -> Value:
    """On the other axes, the indices broadcast to `x`."""
    _require_floats(x)
    taken = indexing.gather(w.builder, w.whole(x, [axis]), w.own(indices), axis)
    shape = (*x.dims[:axis], indices.dims[axis], *x.dims[axis + 1 :])
    return w.value_of(w.builder.cast(taken, x.data_type), shape)


def _summed(w: Writer, terms: TensorSpec, axis: int, indices: Value, size: int) -> Traced:
    is_deterministic = w.flags.is_deterministic
    return w.of(
        indexing.scatter_add(w.builder, terms, w.own(indices), axis, size, is_deterministic)
    )


def _along(w: Writer, indices: Value, axis: int, rank: int) -> Value:
    return w.reshaped(
        indices, [math.prod(indices.shape) if at == axis else 1 for at in range(rank)]
    )


def _cut_to(w: Writer, x: Value, dims: Dims, except_on: int | None = None) -> Value:
    for axis, size in enumerate(dims[: x.rank]):
        if axis != except_on:
            x = part_of(w, x, axis, Span(size))
    return x


@rule(aten.gather.default)
def _gather(w: Writer, x: Value, dim: int, indices: Value, sparse_grad: bool = False) -> Value:
    source = _cut_to(w, x, indices.dims, except_on=x.axis(dim))
    return w.reshaped(_gathered(w, source, x.axis(dim), indices), w.result.shape)


@rule(aten.index_select.default)
def _index_select(w: Writer, x: Value, dim: int, indices: Value) -> Value:
    axis = x.axis(dim)
    return w.reshaped(_gathered(w, x, axis, _along(w, indices, axis, len(x.dims))), w.result.shape)


@rule(aten.embedding.default)
def _embedding(w: Writer, table: Value, indices: Value, *_: object) -> Value:
    return _index_select(w, table, 0, indices)


@rule(aten.embedding_dense_backward.default)
def _embedding_backward(
    w: Writer, dy: Value, indices: Value, rows: int, padding: int, scales_by_count: bool
) -> Traced:
    if scales_by_count:
        leave_out("it scales each gradient by the count of its index")
    column = _along(w, indices, 0, 2)
    terms = w.floats(w.reshaped(dy, [column.shape[0], dy.shape[-1]]))
    if padding >= 0:
        terms = w.where(w.of(w.own(column)) == padding, 0.0, terms)
    # A bad index has shown as NaN in the forward pass. Showing it again would take a pass.
    sums = w.builder.temporary(terms.value.data_type, (rows, dy.shape[-1]))
    inputs = terms.value, w.whole(column)
    return w.of(w.builder.add(ScatterAdd(inputs, (sums,), 0, w.flags.is_deterministic)))


@rule(aten.scatter_add.default)
def _scatter_add(w: Writer, x: Value, dim: int, indices: Value, terms: Value) -> Traced:
    _require_floats(x)
    axis = x.axis(dim)
    if any(x.dims[at] != size for at, size in enumerate(indices.dims) if at != axis):
        leave_out("its indices cover only a part of the other axes")
    sums = _summed(w, w.whole(_cut_to(w, terms, indices.dims)), axis, indices, x.dims[axis])
    return w.typed(x, x.data_type) + sums


@rule(aten.index_add.default)
def _index_add(
    w: Writer, x: Value, dim: int, indices: Value, terms: Value, alpha: float = 1
) -> Traced:
    _require_floats(x)
    axis = x.axis(dim)
    scaled, line = w.floats(terms) * float(alpha), _along(w, indices, axis, len(x.dims))
    return w.typed(x, x.data_type) + _summed(w, scaled.value, axis, line, x.dims[axis])


@rule(aten.index_copy_.default)
def _index_copy_in_place(w: Writer, x: Value, dim: int, indices: Value, new: Value) -> TensorSpec:
    """As a model writes to its cache. A bad index puts NaN at the nearest place."""
    _require_floats(x)
    axis = x.axis(dim)
    if x.spec.dims != x.shape or new.rank != x.rank:
        leave_out("it writes to a tensor whose elements are not all its own")
    if w.flags.is_deterministic and new.dims[axis] != 1:
        leave_out("its result would depend on the order of equal indices")
    line, size = w.typed(_along(w, indices, axis, x.rank), DataType.INT64), x.dims[axis]
    nearest = w.where(line < 0, 0, w.where(line >= size, size - 1, line))
    values = w.where(indexing.is_outside(line, size), math.nan, w.of(w.whole(new)))
    result = w.builder.temporary(x.data_type, x.dims)
    result = attrs.evolve(result, strides=x.spec.strides, alignment=x.spec.alignment)
    inputs = values.value, nearest.value, x.spec
    return w.builder.add(Overwrite(inputs, (w.builder.update(result),), axis))


class _Indexed(NamedTuple):
    """A tensor whose indexed axes have been made neighbours, and joined into one."""

    order: list[int]  # Of its axes, before they were joined.
    joined: Value
    axis: int
    indices: Value  # Into that axis, with the joined tensor's rank.
    shape: Dims  # Of what the indices select.


def _indexed(w: Writer, x: Value, given: Sequence[Value | None]) -> _Indexed:
    """As in NumPy, indexed axes go to the front unless they are neighbours."""
    _require_floats(x)
    by_axis = {axis: indices for axis, indices in enumerate(given) if indices is not None}
    if any(one.data_type not in (DataType.INT32, DataType.INT64) for one in by_axis.values()):
        leave_out("it is indexed by a mask")
    axes = list(by_axis)
    first = axes[0] if axes[-1] - axes[0] + 1 == len(axes) else 0
    others = [axis for axis in range(x.rank) if axis not in by_axis]
    before, after = (
        tuple(x.shape[axis] for axis in some) for some in (others[:first], others[first:])
    )

    shape = layout.broadcast_dims(*(one.shape for one in by_axis.values()))
    flat: Traced | None = None
    count = 1
    for axis, one in by_axis.items():
        index, size = w.typed(one, DataType.INT64), x.shape[axis]
        index = w.where(index < 0, index + size, index)
        if flat is not None:  # A bad index must not pass for a good one of the next row.
            is_bad = (flat < 0) | (flat >= count) | indexing.is_outside(index, size)
            index = w.where(is_bad, -1, flat * size + index)
        flat, count = index, count * size
    assert flat is not None
    order = [*others[:first], *axes, *others[first:]]
    joined = w.reshaped(permuted(w, x, order), (*before, count, *after))
    spread = Value(flat.value, flat.value.dims, DataType.INT64)
    line = _along(w, expanded(w, spread, shape or (1,)), first, joined.rank)
    return _Indexed(order, joined, first, line, (*before, *shape, *after))


@rule(aten.index.Tensor, aten._unsafe_index.Tensor)
def _index(w: Writer, x: Value, indices: Sequence[Value | None]) -> Value:
    _, joined, axis, line, shape = _indexed(w, x, indices)
    return w.reshaped(_gathered(w, joined, axis, line), shape)


@rule(aten.index_put.default, aten._unsafe_index_put.default)
def _index_put(
    w: Writer, x: Value, indices: Sequence[Value | None], values: Value, accumulate: bool = False
) -> Value:
    if not accumulate:
        leave_out("it writes at indices, and we only add there")
    order, joined, axis, line, shape = _indexed(w, x, indices)
    values = w.reshaped(values, values.shape[max(values.rank - len(shape), 0) :])
    dims = (*joined.shape[:axis], line.shape[axis], *joined.shape[axis + 1 :])
    terms = w.whole(w.reshaped(expanded(w, values, shape), dims))
    total = w.typed(joined, x.data_type) + _summed(w, terms, axis, line, joined.shape[axis])
    rounded = w.value_of(w.builder.cast(total.value, x.data_type))
    apart = w.reshaped(rounded, [x.shape[at] for at in order])
    return permuted(w, apart, [order.index(at) for at in range(x.rank)])
