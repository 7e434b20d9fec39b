"""Cutting a function and its gradient into the two functions that training runs.

Maps and views run again in the backward function, where they fuse. Whatever else that needs of the
forward function's values, the forward function keeps as further outputs.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import attrs

from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.primitives import Dot, Gradient, Map, Operation, Origin, OwnGradient, View
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ir.verifier import verify
from hipdnn_py.passes.gradient import expand_gradients
from hipdnn_py.passes.simplify import remove_dead_code


class Routine(NamedTuple):
    """A function, with the uids of its arguments and its results in the order of a call."""

    function: Function
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]


class Forward(NamedTuple):
    routine: Routine
    varied: tuple[int, ...]  # The uids of the inputs that need a gradient.
    kept: tuple[int, ...]  # What backward reads, by position among the inputs and the outputs.


def forward_for(routine: Routine, wanted: Sequence[bool]) -> Forward:
    """It keeps enough for a gradient from any of its outputs, to the inputs that are `wanted`."""
    varied = tuple(itertools.compress(routine.inputs, wanted))
    if not varied:
        return Forward(routine, (), ())
    while True:
        function, backward = _differentiated(routine, varied, routine.outputs, False)
        read = _external_inputs(backward.function)
        added = [uid for uid in read if function.values[uid].is_virtual]
        function = function.with_virtual(added, is_virtual=False)
        routine = Routine(function, routine.inputs, (*routine.outputs, *added))
        # A second derivative also passes through what was added, and may need more.
        if not added:
            known = (*routine.inputs, *routine.outputs)
            kept = tuple(position for position, uid in enumerate(known) if uid in read)
            return Forward(routine, varied, kept)


def backward_for(forward: Forward, used: Sequence[bool], is_deterministic: bool) -> Routine:
    """It takes what was kept, and then a gradient for each output that was `used`."""
    routine = forward.routine
    outputs = list(itertools.compress(routine.outputs, used))
    _, backward = _differentiated(routine, forward.varied, outputs, is_deterministic)
    known = (*routine.inputs, *routine.outputs)
    kept = tuple(known[position] for position in forward.kept)
    return Routine(verify(backward.function), kept + backward.inputs, backward.outputs)


def _differentiated(
    routine: Routine, varied: Sequence[int], outputs: Sequence[int], is_deterministic: bool
) -> tuple[Function, Routine]:
    """The forward function, in which attention now gives its stats, and the backward routine.

    The inputs of the latter list only the gradients of the outputs.
    """
    builder = Builder(routine.function)
    builder.origin = Origin("gradient")

    def gradient_buffer(value: TensorSpec) -> TensorSpec:
        new = builder.temporary(value.data_type, value.dims, value.strides)
        return builder.update(attrs.evolve(new, name=f"d({value.name})", is_virtual=False))

    values, variables = ([builder.values[uid] for uid in uids] for uids in (outputs, varied))
    seeds, results = tuple(map(gradient_buffer, values)), tuple(map(gradient_buffer, variables))
    builder.add(Gradient((*values, *seeds, *variables), results, len(values), is_deterministic))
    whole = expand_gradients(builder.finish())

    count = len(routine.function.operations)
    forward = whole.with_operations(whole.operations[:count])
    backward = whole.with_operations([*_worth_running_again(forward), *whole.operations[count:]])
    seed_uids, result_uids = (tuple(value.uid for value in group) for group in (seeds, results))
    return forward, Routine(remove_dead_code(backward), seed_uids, result_uids)


def _worth_running_again(forward: Function) -> list[Operation]:
    products = {one.output.uid for one in forward.operations if isinstance(one, Dot)}
    own_gradients = (one for one in forward.operations if isinstance(one, OwnGradient))
    saved = {value.uid for one in own_gradients for value in one.saved}

    def is_worth_it(one: Operation) -> bool:
        match one:
            case Map():  # The first after a product is no wider, and takes less memory to keep.
                return products.isdisjoint(one.input_uids) and one.output.uid not in saved
            case OwnGradient():  # Not a pooling, whose result is smaller than what it reads.
                return one.output.dims == one.operands[0].dims
        return isinstance(one, View)

    return [one for one in forward.operations if is_worth_it(one) and one.output.is_virtual]


def _external_inputs(function: Function) -> dict[int, None]:
    """The uids that it reads and does not define, in order of first use."""
    defined = {uid for operation in function.operations for uid in operation.output_uids}
    read = (uid for operation in function.operations for uid in operation.input_uids)
    return dict.fromkeys(uid for uid in read if uid not in defined)
