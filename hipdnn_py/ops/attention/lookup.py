"""Indexing a tensor inside a score modifier, as in `table[head, query - key]`."""

import numbers

import attrs

from hipdnn_py.dtypes import INTEGER_TYPES
from hipdnn_py.errors import refuse, require
from hipdnn_py.ir import layout
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.chain import Instruction
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ops.attributes import GraphAttributes, Input, Inputs, OpAttributes, Output
from hipdnn_py.ops.base import Node, found_dims
from hipdnn_py.tensor import TensorAttributes, spec_of


@attrs.define(kw_only=True)
class LookupAttributes(OpAttributes):
    """The ports of a lookup.

    Attributes:
        table: The tensor that is indexed.
        indices: Integers for each of its axes. A negative one counts from the end.
        y: The elements.
    """

    table: Input = None
    indices: Inputs = ()
    y: Output = None


class LookupNode(Node[LookupAttributes]):
    """Reads one element of `table` for each score. An index outside the table gives NaN."""

    is_only_in_score_mods = True
    op = "LOOKUP"
    method = "look_up"
    required_ports = ("table", "y")
    arguments = ("table", "indices")

    @classmethod
    def fill_defaults(cls, attributes: LookupAttributes, settings: GraphAttributes) -> None:
        attributes.indices = [_as_tensor(index) for index in attributes.indices]

    @property
    def operands(self) -> list[TensorAttributes]:
        return list(self.attributes.indices)

    @property
    def output(self) -> TensorAttributes:
        return self.ports()["y"]

    def _check_rules(self) -> None:
        table, count = self.ports()["table"], len(self.operands)
        require(len(table.dim) == count, f"{found_dims('table', table)}, and gets {count} indices")
        require(not table.is_pass_by_value, "table is pass-by-value; it must be a buffer")
        for index in self.operands:
            kind = index.data_type
            require(kind in INTEGER_TYPES, f"an index has type {kind.name}; it must be an integer")

    def _infer(self) -> None:
        self.output.set_dim(layout.broadcast_dims(*(index.dim for index in self.operands)))
        self.attributes.compute_data_type = self.ports()["table"].data_type
        self.output.set_data_type(self.attributes.compute_data_type).infer_strides(())

    def instruction(self) -> Instruction:
        table = spec_of(self.ports()["table"])
        return Instruction(PointwiseMode.IDENTITY, table.data_type, table.data_type, table=table)

    def lower(self, builder: Builder) -> None:
        refuse("a lookup belongs in a score modifier; elsewhere, use gather")


def _as_tensor(index: object) -> TensorAttributes:
    if isinstance(index, TensorAttributes):
        return index
    if not isinstance(index, numbers.Integral):
        refuse(f"in a score modifier an index must be a tensor or an int, and not {index!r}")
    return TensorAttributes().set_value(int(index))
