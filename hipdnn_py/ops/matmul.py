"""The matmul node."""

import attrs

from hipdnn_py.errors import require
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ops.base import Input, Node, NodeType, OpAttributes, Output
from hipdnn_py.ops.products import lower_product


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

    def _terms(self) -> int:
        """How many products each sum has."""
        return self._ports()["a"].dim[-1]

    def _infer(self) -> None:
        c = self._ports()["c"]
        c.set_dim(c.dim or self._implied_dims())._infer_strides()

    def _check_completeness(self) -> None:
        c, implied = self._ports()["c"], self._implied_dims()
        require(c.dim == implied, f"c ({c._label}) has dims {c.dim}; a and b give {implied}")

    def _lower(self, builder: Builder) -> None:
        specs = self._specs()
        lower_product(
            builder,
            [specs["a"], specs["b"]],
            specs["c"],
            terms=self._terms(),
            compute_type=self.attributes.compute_data_type,
            allow_tf32=self.attributes.allow_tf32,
        )
