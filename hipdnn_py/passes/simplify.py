"""Removing work: operations that no output needs, and those that repeat an earlier one."""

from collections.abc import Hashable

import attrs

from hipdnn_py.ir.function import Function, Operation
from hipdnn_py.ir.primitives import Map
from hipdnn_py.ir.values import TensorSpec, map_specs
from hipdnn_py.ir.verifier import verify


def simplify(function: Function) -> Function:
    """A function with no output stays whole, so that users can ask how its nodes would run."""
    if len(function.operations) == 1 or not function.outputs:
        return function
    return verify(merge_common_subexpressions(verify(remove_dead_code(function))))


def remove_dead_code(function: Function) -> Function:
    needed, kept = set(function.outputs), []
    for operation in reversed(function.operations):
        if not needed.isdisjoint(operation.outputs):
            needed.update(operation.inputs)
            kept.append(operation)
    return function.with_operations(reversed(kept))


def merge_common_subexpressions(function: Function) -> Function:
    """An operation that defines an output stays, since its buffer must be written."""
    first_with: dict[Hashable, Operation] = {}
    replacements: dict[int, TensorSpec] = {}
    kept = []
    for original in function.operations:
        operation = original.with_values(replacements)
        first = first_with.setdefault(_meaning(operation), operation)
        results = [function.values[uid] for uid in operation.outputs]
        if first is operation or not all(result.is_virtual for result in results):
            kept.append(operation)
        else:
            for uid, earlier in zip(operation.outputs, first.outputs, strict=True):
                replacements[uid] = function.values[earlier]
    return function.with_operations(kept)


def _meaning(operation: Operation) -> Hashable:
    """The same for operations whose results are the same, in value, type and layout."""

    def anonymous(value: TensorSpec) -> TensorSpec:
        if value.uid in operation.outputs:
            return attrs.evolve(value, uid=-1, name="result", is_virtual=True)
        if value.constant is not None:  # Its text tells 0.0 from -0.0.
            return attrs.evolve(value, uid=-1, name=repr(value.constant))
        return value

    primitive = operation.primitive
    if isinstance(primitive, Map):  # Most operations are, and the general way is slow.
        inputs = tuple(map(anonymous, primitive.inputs))
        return attrs.evolve(primitive, inputs=inputs, output=anonymous(primitive.output))
    meaning: Hashable = map_specs(primitive, anonymous)
    return meaning
