"""A function of the IR: operations in running order, each of which defines new values.

A value that is not virtual is an output if an operation defines it, and an input otherwise.
"""

from collections.abc import Iterable, Mapping

import attrs

from hipdnn_py.ir.primitives import Operation
from hipdnn_py.ir.values import TensorSpec


@attrs.frozen(eq=False)
class Function:
    operations: tuple[Operation, ...]
    values: Mapping[int, TensorSpec]  # By uid. It may hold some that no operation uses.

    @property
    def outputs(self) -> list[int]:
        defined = (value for operation in self.operations for value in operation.outputs)
        return [value.uid for value in defined if not value.is_virtual]

    def with_operations(self, operations: Iterable[Operation]) -> "Function":
        return Function(tuple(operations), self.values)

    def with_virtual(self, uids: Iterable[int], is_virtual: bool) -> "Function":
        """With these values made virtual, or made outputs."""
        changed = {uid: attrs.evolve(self.values[uid], is_virtual=is_virtual) for uid in uids}
        operations = tuple(operation.with_values(changed) for operation in self.operations)
        return Function(operations, {**self.values, **changed})
