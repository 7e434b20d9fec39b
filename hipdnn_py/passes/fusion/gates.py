"""Joining the two matmuls of a gated layer, as in `silu(x @ gate) * (x @ up)`.

They become one `Dot` with two B operands and two results, so one epilogue gets both. A single
matmul whose halves are sliced apart, and then meet again, becomes the same.
"""

from typing import NamedTuple

import attrs

from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.index_maps import Slice, Span
from hipdnn_py.ir.primitives import Dot, Map, Operation, View, copy
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.passes.fusion.operands import ROW_UNIT
from hipdnn_py.passes.fusion.projections import Dataflow, Projection, can_afford_pairs
from hipdnn_py.passes.simplify import remove_dead_code


class _Half(NamedTuple):
    projection: Projection
    view: View
    columns: Span


def with_gates_joined(function: Function) -> Function:
    if not function.outputs or not any(isinstance(one, Dot) for one in function.operations):
        return function
    joiner = _Joiner(function)
    # For each value, the matmul or the half of one that it follows from, by maps over its dims.
    sources: dict[int, Dot | _Half] = {}
    for operation in function.operations:
        result = operation.output
        if isinstance(operation, Map) and operation.is_plain:
            whole = (one.uid for one in operation.inputs if one.dims == result.dims)
            if found := [sources[uid] for uid in whole if uid in sources]:
                sources[result.uid] = found[0]
                joiner.join(found[0], found[-1])
        elif source := joiner.source(operation):
            sources[result.uid] = source
    return joiner.finish()


class _Joiner:
    def __init__(self, function: Function) -> None:
        self._function, self._flow = function, Dataflow(function)
        self._builder = Builder(function.with_operations(()))
        self._replacements: dict[int, list[Operation]] = {}  # By the uid of the replaced one.

    def finish(self) -> Function:
        if not self._replacements:
            return self._function
        operations: dict[int, Operation] = {}  # One that was moved up comes twice.
        for old in self._function.operations:
            for new in self._replacements.get(old.output.uid, [old]):
                operations.setdefault(new.output.uid, new)
        return remove_dead_code(self._builder.finish().with_operations(operations.values()))

    def source(self, operation: Operation) -> Dot | _Half | None:
        if self._flow.is_dense_matmul(operation):
            return operation
        match operation:
            case View([base], index_map=Slice([*outer, columns])):
                has_all_rows = outer == [Span(size) for size in base.dims[:-1]]
                is_half = has_all_rows and 2 * columns.length == base.dims[-1]
                if is_half and (projection := self._flow.projection(base)):
                    return _Half(projection, operation, columns)
        return None

    def join(self, first: Dot | _Half, second: Dot | _Half) -> None:
        if first is second:
            return
        if isinstance(first, Dot) and isinstance(second, Dot):
            self._join_matmuls(*sorted((first, second), key=self._flow.position))
        elif isinstance(first, _Half) and isinstance(second, _Half):
            self._join_halves(first, second)

    def _join_matmuls(self, first: Dot, second: Dot) -> None:
        (a, b), (other_a, other_b) = first.operands, second.operands
        way = self._flow.way_from_memory(other_b)
        if way is None or self._flow.way_from_memory(b) is None:
            return
        root = self._flow.makers.get((way[0].inputs[0] if way else other_b).uid)
        if (
            self._replacements.keys().isdisjoint([first.output.uid, second.output.uid])
            and (a, _form(first, b)) == (other_a, _form(second, other_b))
            and (root is None or self._flow.position(root) < self._flow.position(first))
            and can_afford_pairs(first, 2 * b.dims[-1])
        ):
            outputs = first.output, second.output
            both = attrs.evolve(first.with_operands(a, b, other_b), outputs=outputs)
            self._replacements |= {first.output.uid: [*way, both], second.output.uid: []}

    def _join_halves(self, *halves: _Half) -> None:
        projection, builder = halves[0].projection, self._builder
        dot, (a, b) = projection.dot, projection.dot.operands
        results = [one.output for one in projection.operations]
        reader_counts = [len(self._flow.readers[result.uid]) for result in results]
        if not (
            halves[0].view.base == halves[1].view.base
            and dot.output.uid not in self._replacements
            and all(result.is_virtual for result in results)
            and reader_counts == [1] * len(projection.maps) + [2]
            and self._flow.way_from_memory(b) is not None
            and all(_keeps_wide_loads(b, half.columns) for half in halves)
            and can_afford_pairs(dot, b.dims[-1])
        ):
            return
        builder.operations, builder.origin = [], dot.origin
        weights = [self._sliced(b, half.columns) for half in halves]
        accumulators = [self._like_half(dot.output) for _ in halves]
        builder.add(attrs.evolve(dot.with_operands(a, *weights), outputs=tuple(accumulators)))
        self._replacements[dot.output.uid] = builder.operations
        for half, accumulator in zip(halves, accumulators, strict=True):
            self._replacements[half.view.output.uid] = self._maps_of(half, accumulator)

    def _maps_of(self, half: _Half, value: TensorSpec) -> list[Operation]:
        """The projection's maps again, on one of the two accumulators."""
        builder = self._builder
        builder.operations = []
        for one in half.projection.maps:
            builder.origin = one.origin
            inputs = tuple(
                value if old.dims == one.output.dims else self._sliced(old, half.columns)
                for old in one.inputs
            )
            result = self._like_half(one.output)
            value = builder.add(attrs.evolve(one, inputs=inputs, outputs=(result,)))
        builder.origin = half.view.origin
        builder.add(copy(value, half.view.output))
        return builder.operations

    def _like_half(self, whole: TensorSpec) -> TensorSpec:
        return self._builder.temporary(whole.data_type, (*whole.dims[:-1], whole.dims[-1] // 2))

    def _sliced(self, value: TensorSpec, columns: Span) -> TensorSpec:
        if value.dims[-1] == 1:
            return value
        return self._builder.view(value, Slice((*map(Span, value.dims[:-1]), columns)))


def _keeps_wide_loads(b: TensorSpec, columns: Span) -> bool:
    is_dense_along_k = b.strides[-2] == 1
    return is_dense_along_k or (columns.step == 1 and columns.first % ROW_UNIT == 0)


def _form(dot: Dot, b: TensorSpec) -> object:
    """What must be the same for two matmuls, so that one kernel can do both."""
    of_dot = dot.allow_tf32, dot.output.data_type, dot.segments, dot.offsets
    return of_dot, b.data_type, b.dims, b.effective_strides
