"""The sums from which a batch norm's statistics can be made."""

import attrs

from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import require
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.primitives import constant
from hipdnn_py.ir.promotion import compute_type, promote
from hipdnn_py.ir.tracing import Tracer
from hipdnn_py.ops.attributes import Input, OpAttributes, Output
from hipdnn_py.ops.base import Node, found_dims


@attrs.define(kw_only=True)
class GenstatsAttributes(OpAttributes):
    """The ports of `Graph.genstats`.

    Attributes:
        x: A batch, with its channels on axis 1.
        sum: Each channel's sum, `[1, C, 1, ...]`.
        sq_sum: Each channel's sum of squares.
    """

    x: Input = None
    sum: Output = None
    sq_sum: Output = None


class GenstatsNode(Node[GenstatsAttributes]):
    """Returns each channel's sum and sum of squares.

    A variance from these two loses its digits where the mean is large. `batchnorm` does not.
    """

    op = "GENSTATS"
    method = "genstats"
    required_ports = ("x", "sum", "sq_sum")

    def _dims(self) -> list[int]:
        return [size if axis == 1 else 1 for axis, size in enumerate(self._required[0].dim)]

    def _check_rules(self) -> None:
        x, dims = self._required[0], self._dims()
        require(len(dims) >= 2, f"{found_dims('x', x)}; it needs at least 2 axes")
        for port, total in self.outputs().items():
            require(total.dim in ([], dims), f"{found_dims(port, total)}; it needs {dims}")

    def _infer(self) -> None:
        x, *totals = self._required
        for total in totals:
            total.set_dim(self._dims()).infer_strides(x.stride)
            if total.data_type is DataType.NOT_SET:
                total.set_data_type(promote([x.data_type]))

    def lower(self, builder: Builder) -> None:
        m, (x, total, squares) = Tracer(builder), self._specs().values()
        if x.is_empty:
            for result in (total, squares):
                m.write(m.of(constant(0.0)), result)
            return
        stated = self.attributes.compute_data_type
        terms = m.of(builder.cast(x, compute_type([x], stated, total.data_type, is_exact=False)))
        m.write(m.sum_to(terms, total.dims), total)
        m.write(m.sum_to(terms * terms, total.dims), squares)
