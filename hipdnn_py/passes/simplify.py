"""Removing work: operations that no output needs, and those that repeat an earlier one."""

import attrs

from hipdnn_py.ir.function import Function
from hipdnn_py.ir.primitives import Operation
from hipdnn_py.ir.values import NO_UID, TensorSpec
from hipdnn_py.ir.verifier import verify


def simplify(function: Function) -> Function:
    """A function with no output stays whole, so that users can ask how its nodes would run."""
    if len(function.operations) == 1 or not function.outputs:
        return function
    return verify(merge_common_subexpressions(verify(remove_dead_code(function))))


def remove_dead_code(function: Function) -> Function:
    needed, kept = set(function.outputs), []
    for operation in reversed(function.operations):
        if not needed.isdisjoint(operation.output_uids):
            needed.update(operation.input_uids)
            kept.append(operation)
    return function.with_operations(reversed(kept))


def merge_common_subexpressions(function: Function) -> Function:
    """An operation that defines an output stays, since its buffer must be written."""
    first_with: dict[Operation, Operation] = {}
    replacements: dict[int, TensorSpec] = {}
    kept = []
    for original in function.operations:
        operation = original.with_values(replacements)
        first = first_with.setdefault(_meaning(operation), operation)
        if first is operation or not all(result.is_virtual for result in operation.outputs):
            kept.append(operation)
        else:
            replacements.update(zip(operation.output_uids, first.outputs, strict=True))
    return function.with_operations(kept)


def _meaning(operation: Operation) -> Operation:
    """The same for operations whose results are the same, in value, type and layout."""

    def anonymous(value: TensorSpec) -> TensorSpec:
        if value.uid in operation.output_uids:
            return attrs.evolve(value, uid=NO_UID, name="result", is_virtual=True)
        if value.constant is not None:  # Its text tells 0.0 from -0.0.
            return attrs.evolve(value, uid=NO_UID, name=repr(value.constant))
        return value

    return operation.map_values(anonymous)
