"""Sparing the copy behind a view, by having its source written in the layout that is wanted.

So attention writes O as the next matmul reads it, and a matmul writes straight into an output that
is a reshape of its result.
"""

import collections
import math

import attrs

from hipdnn_py.ir import layout
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.index_maps import Layout, Permute, Reshape
from hipdnn_py.ir.primitives import Map, Operation, View, copy
from hipdnn_py.ir.values import TensorSpec


def without_copies(function: Function) -> Function:
    operations, values = function.operations, dict(function.values)
    readers = collections.Counter(uid for one in operations for uid in set(one.input_uids))
    kept = dict(enumerate(operations))
    makers: dict[int, int] = {}  # Positions, by uid. Only of tensors whose layout is still free.
    for position, operation in enumerate(operations):
        if _is_plain_copy(operation):
            (source,), wanted = operation.inputs, operation.output
            base, views = source, []
            while base.uid in makers and isinstance(view := kept[makers[base.uid]], View):
                views.append(makers[base.uid])
                base = view.base
            if base.uid in makers and views and (placed := _placed(base, source, wanted)):
                values[base.uid] = placed
                kept[makers[base.uid]] = kept[makers[base.uid]].with_values({base.uid: placed})
                kept[position] = View((placed,), (wanted,), 0, None, origin=operation.origin)
                for at in views:
                    del kept[at]
                continue
        for result in operation.outputs:
            if result.is_virtual and readers[result.uid] == 1:
                makers[result.uid] = position
    return Function(tuple(kept.values()), values)


def _is_plain_copy(operation: Operation) -> bool:
    match operation:
        case Map([source], [result]):
            return source.data_type is result.data_type and operation == copy(source, result)
    return False


def _placed(base: TensorSpec, source: TensorSpec, wanted: TensorSpec) -> TensorSpec | None:
    """`base` with strides that lay its view `source` as `wanted`, if its rows stay dense."""
    counts = {math.prod(base.dims), math.prod(source.dims)}
    counts |= {layout.span(tensor.dims, tensor.strides) for tensor in (base, source)}
    if len(counts) > 1 or source.dims != wanted.dims or base.ragged_offset:
        return None
    order = _outermost_first(base)
    in_memory = Permute(_outermost_first(source)).apply(Layout(wanted.dims, wanted.strides))
    found = Reshape(tuple(base.dims[axis] for axis in order)).apply(in_memory)
    inner = layout.unit_stride_axis(base.dims, base.strides)
    if found is None or inner is None or found.strides[order.index(inner)] != 1:
        return None
    strides = tuple(found.strides[order.index(axis)] for axis in range(len(order)))
    return attrs.evolve(base, strides=strides, alignment=wanted.alignment)


def _outermost_first(tensor: TensorSpec) -> tuple[int, ...]:
    return tuple(sorted(range(len(tensor.dims)), key=lambda axis: -tensor.strides[axis]))
