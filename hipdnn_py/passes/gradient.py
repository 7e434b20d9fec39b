"""Gradients, from IR to IR. The result is ordinary IR, so it fuses, and has gradients itself."""

import functools
from collections.abc import Sequence

from hipdnn_py.dtypes import WHOLE_NUMBER_TYPES, DataType
from hipdnn_py.errors import naming_node
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.primitives import Gradient, Reduce, constant, copy
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.passes.gradient_rules import Rules


def expand_gradients(function: Function) -> Function:
    """Replace each `Gradient` by the operations that compute it."""
    if not any(isinstance(one.primitive, Gradient) for one in function.operations):
        return function
    types = {function.values[uid].data_type for one in function.operations for uid in one.outputs}
    float_type = DataType.DOUBLE if DataType.DOUBLE in types else DataType.FLOAT
    builder = Builder(function.with_operations(()), float_type)
    for operation in function.operations:
        if isinstance(operation.primitive, Gradient):
            builder.origin = operation.origin
            _add_gradient(builder, operation.primitive)
        else:
            builder.operations.append(operation)
    return builder.finish()


def _add_gradient(builder: Builder, gradient: Gradient) -> None:
    """Walks the builder's operations backwards, and sums the terms that reach each value."""
    varying = _depending_on([value.uid for value in gradient.inputs], builder)
    rules = Rules(builder, varying, gradient.is_deterministic)
    add = functools.partial(builder.map, PointwiseMode.ADD)
    totals: dict[int, TensorSpec] = {}

    def accumulate(uid: int, term: TensorSpec) -> None:
        totals[uid] = add(totals[uid], term) if uid in totals else term

    for output, seed in zip(gradient.outputs, gradient.seeds, strict=True):
        if seed.dims != output.dims or seed.is_pass_by_value:
            seed = builder.map(PointwiseMode.IDENTITY, seed, dims=output.dims)
        accumulate(output.uid, seed)
    for position in reversed(range(len(builder.operations))):
        operation = builder.operations[position]
        of_results = {
            uid: totals[uid] for uid in operation.outputs if uid in totals and uid in varying
        }
        if of_results and not varying.isdisjoint(operation.inputs):
            with naming_node(operation.origin.name):
                for uid, term in rules.through(position, of_results):
                    accumulate(uid, term)
    for value, result in zip(gradient.inputs, gradient.results, strict=True):
        builder.add(copy(totals.get(value.uid, constant(0.0)), result))


def _depending_on(uids: Sequence[int], builder: Builder) -> set[int]:
    """Those values, and the results that follow from them and are not whole numbers."""
    found = set(uids)
    for operation in builder.operations:
        if isinstance(operation.primitive, Reduce) and not operation.primitive.has_gradient:
            continue
        if not found.isdisjoint(operation.inputs):
            results = (builder.values[uid] for uid in operation.outputs)
            found.update(one.uid for one in results if one.data_type not in WHOLE_NUMBER_TYPES)
    return found
