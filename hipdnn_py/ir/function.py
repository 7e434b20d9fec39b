"""A function of the IR: operations in running order, each of which defines new values.

A value that is not virtual is an output if an operation defines it, and an input otherwise.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import attrs

from hipdnn_py.dtypes import DataType
from hipdnn_py.ir import layout
from hipdnn_py.ir.attention import Attention
from hipdnn_py.ir.primitives import Dot, Gradient, Map, Quantization, Reduce, View
from hipdnn_py.ir.values import FULL_ALIGNMENT, TensorSpec, map_specs

SimplePrimitive = Map | View | Dot | Reduce | Quantization | Gradient
Primitive = SimplePrimitive | Attention


class Origin(NamedTuple):
    """The node of the user's graph that an operation came from. Names may repeat."""

    name: str
    position: int


@attrs.frozen
class Operation:
    """A primitive, with the uids of the values that it reads and defines."""

    origin: Origin
    primitive: Primitive
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]

    @classmethod
    def of(cls, origin: Origin, primitive: SimplePrimitive) -> "Operation":
        inputs = tuple(value.uid for value in primitive.operands if value.constant is None)
        return cls(origin, primitive, inputs, tuple(value.uid for value in primitive.results))

    def with_values(self, replacements: Mapping[int, TensorSpec]) -> "Operation":
        """With other values of the same dims in place of those with these uids."""
        if replacements.keys().isdisjoint((*self.inputs, *self.outputs)):
            return self

        def replaced(old: TensorSpec) -> TensorSpec:
            new = replacements.get(old.uid)
            # Attention holds some values with leading axes of size 1 added.
            return old if new is None else new.with_rank(len(old.dims))

        def uids(old: Iterable[int]) -> tuple[int, ...]:
            return tuple(replacements[uid].uid if uid in replacements else uid for uid in old)

        primitive = map_specs(self.primitive, replaced)
        return Operation(self.origin, primitive, uids(self.inputs), uids(self.outputs))


class Values(dict[int, TensorSpec]):
    """Values by uid, to which a pass may add its own."""

    def __init__(self, values: Mapping[int, TensorSpec]) -> None:
        super().__init__(values)
        self._last_uid = max([0, *values])

    def temporary(
        self,
        data_type: DataType,
        dims: tuple[int, ...],
        order: Sequence[int] = (),
        row_unit: int = 1,
    ) -> TensorSpec:
        """A dense virtual value, whose axes rank as in the strides `order`, or else row-major."""
        self._last_uid = uid = self._last_uid + 1
        strides = tuple(layout.packed_like(dims, order or [0] * len(dims), row_unit))
        self[uid] = TensorSpec(uid, "temporary", data_type, dims, strides, FULL_ALIGNMENT, True)
        return self[uid]


@attrs.frozen(eq=False)
class Function:
    operations: tuple[Operation, ...]
    values: Mapping[int, TensorSpec]  # By uid. It may hold some that no operation uses.

    @property
    def outputs(self) -> list[int]:
        defined = (uid for operation in self.operations for uid in operation.outputs)
        return [uid for uid in defined if not self.values[uid].is_virtual]

    def with_operations(self, operations: Iterable[Operation]) -> "Function":
        return Function(tuple(operations), self.values)

    def with_changed_values(
        self, uids: Iterable[int], change: Callable[[TensorSpec], TensorSpec]
    ) -> "Function":
        changed = {uid: change(self.values[uid]) for uid in uids}
        operations = tuple(operation.with_values(changed) for operation in self.operations)
        return Function(operations, {**self.values, **changed})
