"""The matmul node."""

import attrs

from hipdnn_py.errors import require
from hipdnn_py.ir import layout
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.primitives import constant, copy
from hipdnn_py.ops.attributes import Input, OpAttributes, Output
from hipdnn_py.ops.base import Node, NodeType
from hipdnn_py.ops.products import lower_product


@attrs.define(kw_only=True)
class MatmulAttributes(OpAttributes):
    """The ports and options of `Graph.matmul`.

    Attributes:
        a: The left operand, `[..., M, K]`.
        b: The right operand, `[..., K, N]`.
        c: The product, `[..., M, N]`.
        allow_tf32: Whether float32 operands may be rounded to TF32, which is much faster.
    """

    a: Input = None
    b: Input = None
    c: Output = None

    allow_tf32: bool = False


class MatmulNode(Node[MatmulAttributes]):
    """Multiplies two matrices, or two batches of them, as `a @ b` does.

    Batch axes broadcast. If one size divides the other, each matrix of the smaller batch serves a
    run of consecutive ones in the larger.
    """

    node_type = NodeType.MATMUL
    required_ports = ("a", "b", "c")
    method = "matmul"

    def _check_rules(self) -> None:
        (a, b, _), found = (tensor.dim for tensor in self._required), self._found("a", "b")
        require(min(len(a), len(b)) >= 2, f"{found}; each needs a rank of at least 2")
        require(
            len(a) == len(b) or not self.graph_attributes.strict_hipdnn,
            f"{found}; under strict_hipdnn they need the same rank, with 1 where one broadcasts",
        )
        a, b = self._dims_of_one_rank()
        require(a[-1] == b[-2], f"{found}; a's columns must be as many as b's rows")
        for axis, (small, large) in enumerate(map(sorted, zip(a[:-2], b[:-2], strict=True))):
            divides = small > 0 and large % small == 0
            broadcasts_to_empty = small == 0 and large <= 1
            require(
                divides or broadcasts_to_empty,
                f"{found}; on batch axis {axis}, one size must divide the other",
            )

    def _dims_of_one_rank(self) -> tuple[list[int], list[int]]:
        """Those of a and b. The shorter gets leading axes of size 1."""
        a, b, _ = (tensor.dim for tensor in self._required)
        return [1] * (len(b) - len(a)) + a, [1] * (len(a) - len(b)) + b

    def _implied_dims(self) -> list[int]:
        return list(layout.matmul_dims(*self._dims_of_one_rank()))

    def terms(self) -> int:
        """How many products each sum has."""
        return self.ports()["a"].dim[-1]

    def _infer(self) -> None:
        c = self.ports()["c"]
        c.set_dim(c.dim or self._implied_dims()).infer_strides()

    def _check_completeness(self) -> None:
        c, implied = self.ports()["c"], self._implied_dims()
        require(c.dim == implied, f"{self._found('c')}; a and b give {implied}")

    def lower(self, builder: Builder) -> None:
        specs, (a_dims, b_dims) = self._specs(), self._dims_of_one_rank()
        if not self.terms():
            builder.add(copy(constant(0), specs["c"]))
            return
        lower_product(
            builder,
            [builder.reshape(specs["a"], a_dims), builder.reshape(specs["b"], b_dims)],
            specs["c"],
            terms=self.terms(),
            compute_type=self.attributes.compute_data_type,
            allow_tf32=self.attributes.allow_tf32,
        )
