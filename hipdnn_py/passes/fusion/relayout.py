"""Sparing the copy behind a view, by having its source written in the layout that is wanted.

So attention writes O as the next matmul reads it, and a matmul writes straight into an output that
is a reshape of its result.
"""

import collections
import math
from collections.abc import Sequence

import attrs
import torch

from hipdnn_py.ir import layout
from hipdnn_py.ir.function import Operation, Values
from hipdnn_py.ir.primitives import Map, View, copy
from hipdnn_py.ir.values import TensorSpec


def without_copies(operations: Sequence[Operation], tensors: Values) -> list[Operation]:
    readers = collections.Counter(uid for operation in operations for uid in set(operation.inputs))
    kept = dict(enumerate(operations))
    makers: dict[int, int] = {}  # Positions, by uid. Only of tensors whose layout is still free.
    for position, operation in enumerate(operations):
        if isinstance(operation.primitive, Map) and _is_plain_copy(operation.primitive):
            (source,), wanted = operation.primitive.inputs, operation.primitive.output
            origin, views = source, []
            while origin.uid in makers and isinstance(
                view := kept[makers[origin.uid]].primitive, View
            ):
                views.append(makers[origin.uid])
                origin = view.source
            if origin.uid in makers and views and (placed := _placed(origin, source, wanted)):
                tensors[origin.uid] = placed
                kept[makers[origin.uid]] = kept[makers[origin.uid]].with_values(
                    {placed.uid: placed}
                )
                view = View(wanted, placed, 0, index_map=None)
                kept[position] = Operation(operation.origin, view, (origin.uid,), (wanted.uid,))
                for at in views:
                    del kept[at]
                continue
        for uid in operation.outputs:
            if tensors[uid].is_virtual and readers[uid] == 1:
                makers[uid] = position
    return list(kept.values())


def _is_plain_copy(primitive: Map) -> bool:
    if len(primitive.inputs) != 1:
        return False
    (source,), output = primitive.inputs, primitive.output
    return primitive == copy(source, output) and source.data_type is output.data_type


def _placed(origin: TensorSpec, source: TensorSpec, wanted: TensorSpec) -> TensorSpec | None:
    """`origin` with strides that lay its view `source` as `wanted`, if its rows stay dense."""

    def is_dense(tensor: TensorSpec) -> bool:
        return (
            layout.span(tensor.dims, tensor.strides)
            == math.prod(wanted.dims)
            == math.prod(tensor.dims)
        )

    if (
        not (is_dense(source) and is_dense(origin))
        or source.dims != wanted.dims
        or origin.ragged_offset
    ):
        return None
    source_order, order = (
        sorted(range(len(t.dims)), key=lambda a: -t.strides[a]) for t in (source, origin)
    )
    in_memory = torch.empty_strided(wanted.dims, wanted.strides, device="meta").permute(
        source_order
    )
    try:
        found = in_memory.view([origin.dims[axis] for axis in order]).stride()
    except RuntimeError:
        return None
    strides = tuple(found[order.index(axis)] for axis in range(len(order)))
    inner = layout.unit_stride_axis(origin.dims, origin.strides)
    is_good = inner is not None and strides[inner] == 1
    return attrs.evolve(origin, strides=strides, alignment=wanted.alignment) if is_good else None
