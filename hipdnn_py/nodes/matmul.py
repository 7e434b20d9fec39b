"""The matmul node."""

import attrs

from hipdnn_py.dtypes import WHOLE_NUMBER_TYPES, DataType
from hipdnn_py.errors import require
from hipdnn_py.nodes.base import Input, Node, NodeType, OpAttributes, Output, Temporary
from hipdnn_py.nodes.lowered import Elementwise, Product, copy

_FIT_INT8 = {DataType.INT8, DataType.INT4, DataType.BOOLEAN}
_PAST_FLOAT = {DataType.DOUBLE, DataType.INT32, DataType.INT64}
_INT32_DEPTH = 2**17  # This many products of two int8 may overflow an int32.


@attrs.define(kw_only=True)
class MatmulAttributes(OpAttributes):
    a: Input = None
    b: Input = None
    c: Output = None

    allow_tf32: bool = False


class MatmulNode(Node[MatmulAttributes]):
    _node_type = NodeType.MATMUL
    _name_prefix = "Matmul"
    _required_ports = ("a", "b", "c")

    def _check_rules(self) -> None:
        ports = self._ports()
        a, b = ports["a"].dim, ports["b"].dim
        found = f"a ({ports['a']._label}) has dims {a}, and b ({ports['b']._label}) has {b}"
        require(min(len(a), len(b)) >= 2, f"{found}; each needs a rank of at least 2")
        require(len(a) == len(b), f"{found}; they need the same rank, with 1 where one broadcasts")
        require(a[-1] == b[-2], f"{found}; a's columns must be as many as b's rows")
        for axis, (small, large) in enumerate(map(sorted, zip(a[:-2], b[:-2], strict=True))):
            require(
                small > 0 and large % small == 0,
                f"{found}; on batch axis {axis}, one size must divide the other",
            )

    def _implied_dims(self) -> list[int]:
        ports = self._ports()
        a, b = ports["a"].dim, ports["b"].dim
        return [*map(max, a[:-2], b[:-2]), *a[-2:-1], *b[-1:]]

    def _infer(self) -> None:
        c = self._ports()["c"]
        c.set_dim(c.dim or self._implied_dims())._infer_strides()

    def _check_completeness(self) -> None:
        c, implied = self._ports()["c"], self._implied_dims()
        require(c.dim == implied, f"c ({c._label}) has dims {c.dim}; a and b give {implied}")

    def _lower(self, temporary: Temporary) -> list[Product | Elementwise]:
        a, b, c = self._specs().values()
        types, sum_type = {a.data_type, b.data_type}, DataType.FLOAT
        if self.attributes.compute_data_type is DataType.DOUBLE or types & _PAST_FLOAT:
            sum_type = DataType.DOUBLE
        elif types.issubset(WHOLE_NUMBER_TYPES):
            fits = types <= _FIT_INT8 and a.dims[-1] < _INT32_DEPTH
            sum_type = DataType.INT32 if fits else DataType.DOUBLE
        sums = temporary(sum_type, c.dims)
        return [Product(a, b, sums, self.attributes.allow_tf32), copy(sums, c)]
