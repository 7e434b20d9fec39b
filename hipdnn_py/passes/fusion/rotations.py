"""Moving RoPE into the epilogue of the matmul before it.

RoPE normally reads each element's partner from memory. In an epilogue the partner is in the same
tile, so a *quarter turn* takes it from registers. The RoPE goes before the views that split the
matmul's columns into heads, and its tables repeat along the axes that those views would split.
"""

import itertools
import math

import attrs

from hipdnn_py.ir import layout
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.index_maps import IndexMap, Layout, Permute, Reshape
from hipdnn_py.ir.primitives import Operation, OwnGradient, View, copy
from hipdnn_py.ir.tracing import Tracer
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ops.rope import Rotation
from hipdnn_py.passes.fusion.projections import Dataflow, Projection, can_afford_pairs
from hipdnn_py.passes.simplify import remove_dead_code

_HEAD_DIMS = [2**power for power in range(1, 9)]  # A tile holds whole heads of these.


def is_rope(operation: Operation) -> bool:
    return isinstance(operation, OwnGradient) and isinstance(operation.rule, Rotation)


def with_rope_in_epilogues(function: Function) -> Function:
    """It finds a RoPE by its `OwnGradient`."""
    if not function.outputs or not any(map(is_rope, function.operations)):
        return function
    flow, builder = Dataflow(function), Builder(function.with_operations(()))
    plans: dict[int, _Plan] = {}
    moved: set[int] = set()
    for rope in filter(is_rope, function.operations):
        if (plan := _plan(flow, rope)) and plan.projection.dot.output.uid not in moved:
            plans[rope.output.uid] = plan
            moved.update(one.output.uid for one in plan.moved)
    for operation in function.operations:
        if plan := plans.get(operation.output.uid):
            plan.write(builder)
        elif operation.output.uid not in moved:
            builder.operations.append(operation)
    # The RoPE's old form now reads values before they are defined, but nothing needs it.
    return remove_dead_code(builder.finish())


@attrs.frozen
class _Repetition:
    """How a table lies over the matmul's result."""

    order: tuple[int, ...]  # Its axes, as the matmul's run through them.
    dims: tuple[int, ...]  # Its size along each of the matmul's axes. It repeats after that.
    block: tuple[int, ...]  # How many indices of each share an entry.


@attrs.frozen
class _Plan:
    rope: OwnGradient
    rotation: Rotation
    projection: Projection
    views: list[View]
    repetitions: list[_Repetition]  # Of the cosines and the sines.

    @property
    def moved(self) -> list[Operation]:
        """These go down to the RoPE, so that its tables are ready before the matmul."""
        return [*self.projection.operations, *self.views]

    def write(self, builder: Builder) -> None:
        m, builder.origin = Tracer(builder), self.rope.origin
        x = self.projection.operations[-1].output
        tables = zip(self.rope.operands[1:], self.repetitions, strict=True)
        cos, sin = (m.of(_repeated(builder, *pair, x.dims)) for pair in tables)
        builder.operations += self.moved
        turn = copy(x, builder.temporary(x.data_type, x.dims))
        instruction = attrs.evolve(turn.instruction, pair_gap=self.rotation.gap)
        across = m.of(builder.add(attrs.evolve(turn, instruction=instruction))) * sin
        own = m.of(x) * cos
        y = (own - across if self.rotation.is_backward else own + across).value
        for view in self.views:
            assert view.index_map is not None
            y = builder.view(y, view.index_map)
        builder.add(copy(y, self.rope.output))


def _repeated(
    builder: Builder, table: TensorSpec, how: _Repetition, dims: tuple[int, ...]
) -> TensorSpec:
    table = builder.reshape(builder.view(builder.addressable(table), Permute(how.order)), how.dims)
    wide = [size if own > 1 else 1 for size, own in zip(dims, how.dims, strict=True)]
    widening = copy(table, builder.temporary(table.data_type, wide))
    return builder.add(attrs.evolve(widening, block=how.block))


def _plan(flow: Dataflow, rope: Operation) -> _Plan | None:
    assert isinstance(rope, OwnGradient) and isinstance(rope.rule, Rotation)
    rotation, (x, *tables) = rope.rule, rope.operands
    views: list[View] = []
    base = x
    while isinstance(view := flow.makers.get(base.uid), View):
        views, base = [view, *views], view.base
    projection = flow.projection(base)
    if projection is None or projection.dot.segments:
        return None
    if not can_afford_pairs(projection.dot, base.dims[-1]):
        return None
    steps = _steps_through(base.dims, [view.index_map for view in views])
    head_dim = x.dims[-1]
    has_whole_heads = steps and steps[-1] == 1 and base.dims[-1] % head_dim == 0
    if not (steps and has_whole_heads and 2 * rotation.pairs == head_dim in _HEAD_DIMS):
        return None
    repetitions = [_repetition(table, rotation, steps, base.dims) for table in tables]
    plan = _Plan(rope, rotation, projection, views, list(filter(None, repetitions)))
    return plan if all(repetitions) and _can_move(flow, plan) else None


def _steps_through(dims: tuple[int, ...], index_maps: list[IndexMap | None]) -> tuple[int, ...]:
    """The view's strides if its base were row-major. Empty if that would take a copy."""
    view: Layout | None = Layout(dims, tuple(layout.row_major(dims)))
    for index_map in index_maps:
        view = index_map.apply(view) if view and isinstance(index_map, Reshape | Permute) else None
    return view.strides if view else ()


def _repetition(
    table: TensorSpec, rotation: Rotation, steps: tuple[int, ...], dims: tuple[int, ...]
) -> _Repetition | None:
    """None unless the table's axes that share one of the matmul's are neighbours there."""
    steps = (*steps[:-1], 2 if rotation.is_interleaved else 1)
    order = sorted(range(len(steps)), key=lambda axis: -steps[axis])
    left = [axis for axis in order if table.dims[axis] > 1]
    sizes, blocks = [], []
    for size, stride in zip(dims, layout.row_major(dims), strict=True):
        run = list(itertools.takewhile(lambda axis: steps[axis] >= stride, left))  # noqa: B023
        left, count = left[len(run) :], math.prod(table.dims[axis] for axis in run)
        block, remainder = divmod(steps[run[-1]], stride) if run else (1, 0)
        is_even = not run or steps[run[0]] * table.dims[run[0]] == count * block * stride
        if remainder or not is_even or size % (count * block):
            return None
        sizes.append(count)
        blocks.append(block)
    return _Repetition(tuple(order), tuple(sizes), tuple(blocks))


def _can_move(flow: Dataflow, plan: _Plan) -> bool:
    """Whatever else reads a value that moves must come after the RoPE."""
    own = {one.output.uid for one in (*plan.moved, plan.rope)}
    own |= _old_form(flow, plan.rope)
    readers = (reader for one in plan.moved for reader in flow.readers[one.output.uid])
    others = [one for one in readers if one.output.uid not in own]
    return all(flow.position(one) > flow.position(plan.rope) for one in others)


def _old_form(flow: Dataflow, rope: OwnGradient) -> set[int]:
    """The uids of the values between the RoPE's operands and its result, which only it needs."""
    operands, waiting = {one.uid for one in rope.operands}, [rope.inputs[0].uid]
    found: set[int] = set()
    while waiting:
        uid = waiting.pop()
        readers = {one.output.uid for one in flow.readers[uid]}
        if (
            uid in flow.makers
            and uid not in operands | found
            and readers <= {*found, rope.output.uid}
        ):
            found.add(uid)
            waiting += flow.makers[uid].input_uids
    return found
