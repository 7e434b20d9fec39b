"""Gradients, from IR to IR. The result is ordinary IR, so it fuses, and has gradients itself."""

from collections.abc import Callable, Sequence

import attrs

from hipdnn_py.dtypes import WHOLE_NUMBER_TYPES
from hipdnn_py.errors import naming_node
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.primitives import Gradient, Operation, OwnGradient, Reduce, constant, copy
from hipdnn_py.ir.promotion import promote
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.passes.gradient_rules import Rules


def expand_gradients(function: Function) -> Function:
    """Replace each `Gradient` by the operations that compute it."""
    if not any(isinstance(operation, Gradient) for operation in function.operations):
        return function
    types = {value.data_type for operation in function.operations for value in operation.outputs}
    builder = Builder(function.with_operations(()), float_type=promote(types))
    for operation in function.operations:
        if isinstance(operation, Gradient):
            builder.origin = operation.origin
            _add_gradient(builder, operation)
        else:
            builder.operations.append(operation)
    return builder.finish()


def without_own_gradients(
    function: Function, keeps: Callable[[Operation], bool] = lambda _: False
) -> Function:
    """Once no more gradients will be asked for, each `OwnGradient` is only a copy."""

    def plain(operation: Operation) -> Operation:
        if not isinstance(operation, OwnGradient) or keeps(operation):
            return operation
        return attrs.evolve(copy(operation.inputs[0], operation.output), origin=operation.origin)

    return function.with_operations(map(plain, function.operations))


def _add_gradient(builder: Builder, gradient: Gradient) -> None:
    """Walks the builder's operations backwards, and sums the terms that reach each value."""
    count, inputs = gradient.count, gradient.inputs
    values, seeds, variables = inputs[:count], inputs[count : 2 * count], inputs[2 * count :]
    varying = _depending_on(variables, builder.operations)
    rules = Rules(builder, varying, gradient.is_deterministic)
    totals: dict[int, TensorSpec] = {}

    def accumulate(uid: int, term: TensorSpec) -> None:
        totals[uid] = builder.map(PointwiseMode.ADD, totals[uid], term) if uid in totals else term

    for value, seed in zip(values, seeds, strict=True):
        if value.is_empty:
            continue
        if seed.dims != value.dims or seed.is_pass_by_value:
            seed = builder.map(PointwiseMode.IDENTITY, seed, dims=value.dims)
        accumulate(value.uid, seed)
    for position, operation in reversed(list(enumerate(builder.operations))):
        reached = [uid for uid in operation.output_uids if uid in totals and uid in varying]
        if reached and not varying.isdisjoint(operation.input_uids):
            with naming_node(operation.origin.name):
                for operand, term in rules.through(position, {uid: totals[uid] for uid in reached}):
                    accumulate(operand.uid, term)
    for variable, result in zip(variables, gradient.outputs, strict=True):
        if not result.is_empty:
            builder.add(copy(totals.get(variable.uid, constant(0.0)), result))


def _depending_on(variables: Sequence[TensorSpec], operations: Sequence[Operation]) -> set[int]:
    """Their uids, and those of the results that follow from them and are not whole numbers."""
    found = {variable.uid for variable in variables}
    for operation in operations:
        has_gradient = not isinstance(operation, Reduce) or operation.has_gradient
        if has_gradient and not found.isdisjoint(operation.input_uids):
            results = operation.outputs
            found.update(one.uid for one in results if one.data_type not in WHOLE_NUMBER_TYPES)
    return found
