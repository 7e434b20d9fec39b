"""Addresses that depend on values. An index outside its axis makes what depends on it NaN."""

import math

import attrs

from hipdnn_py.dtypes import DataType
from hipdnn_py.ir import layout
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.primitives import Combine, Gather, IndexRange, ScatterAdd, copy
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.sizes import Dims
from hipdnn_py.ir.tracing import Traced, Tracer
from hipdnn_py.ir.values import TensorSpec


def checked(
    builder: Builder, indices: TensorSpec, size: int, dims: Dims, ignored: int | None = None
) -> TensorSpec:
    """The indices with these dims. Asked to check lengths, `execute` first names a wrong one."""
    allowed = IndexRange(size, ignored, indices.name, indices.dims)
    if indices.is_pass_by_value:
        indices = builder.map(PointwiseMode.IDENTITY, indices, data_type=indices.data_type)
    indices = builder.reshape(indices, dims)  # A view after the check would need a copy stored.
    result = builder.temporary(indices.data_type, indices.dims, indices.strides)
    return builder.add(attrs.evolve(copy(indices, result), index_range=allowed))


def is_outside(indices: Traced, size: int) -> Traced:
    return (indices < 0) | (indices >= size)


def gather(builder: Builder, source: TensorSpec, indices: TensorSpec, axis: int) -> TensorSpec:
    """As `torch.take_along_dim`. Both have one rank, and broadcast on the other axes."""
    m, size = Tracer(builder), source.dims[axis]
    others = [(*one.dims[:axis], 1, *one.dims[axis + 1 :]) for one in (source, indices)]
    dims = list(layout.broadcast_dims(*others))
    dims[axis] = indices.dims[axis]
    if source.is_empty:
        return builder.map(PointwiseMode.IDENTITY, math.nan, dims=tuple(dims))
    source = builder.addressable(source)
    taken = builder.temporary(source.data_type, dims, source.strides)
    builder.add(Gather((source, indices), (taken,), axis))
    return m.where(is_outside(m.of(indices), size), math.nan, m.of(taken)).value


def scatter_add(
    builder: Builder,
    terms: TensorSpec,
    indices: TensorSpec,
    axis: int,
    size: int,
    is_deterministic: bool,
) -> TensorSpec:
    """Sums, with `size` entries on the axis. The indices broadcast to the terms.

    A term with a bad index might have been meant for any entry, so all along the axis are NaN.
    """
    m = Tracer(builder)

    def with_size(dims: Dims, new_size: int) -> Dims:
        return (*dims[:axis], new_size, *dims[axis + 1 :])

    terms = builder.map(PointwiseMode.IDENTITY, terms)
    if indices.dims[axis] != terms.dims[axis]:
        dims = with_size(indices.dims, terms.dims[axis])
        indices = builder.map(PointwiseMode.IDENTITY, indices, data_type=DataType.INT64, dims=dims)
    sums = builder.temporary(terms.data_type, with_size(terms.dims, size), terms.strides)
    flags = m.where(is_outside(m.of(indices), size), 1.0, 0.0)
    any_is_bad = m.reduce(flags, Combine.MAX, with_size(indices.dims, 1)) > 0.0
    builder.add(ScatterAdd((terms, indices), (sums,), axis, is_deterministic))
    return m.where(any_is_bad, math.nan, m.of(sums)).value
