"""Softmax and its logarithm."""

import attrs

from hipdnn_py.errors import require
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.primitives import Combine, copy
from hipdnn_py.ir.promotion import compute_type
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ops.attributes import Input, OpAttributes, Output
from hipdnn_py.ops.base import Node, dims_reduced


@attrs.define(kw_only=True)
class SoftmaxAttributes(OpAttributes):
    """The ports and options of `Graph.softmax` and `Graph.log_softmax`.

    Attributes:
        x: The logits.
        y: The result, with the dims of `x`.
        axis: The axis along which the weights sum to 1.
    """

    x: Input = None
    y: Output = None

    axis: int = -1


class SoftmaxNode(Node[SoftmaxAttributes]):
    """Returns `exp(x)` divided by its sum along an axis."""

    op = "SOFTMAX"
    method = "softmax"
    optional_arguments = ("axis",)
    required_ports = ("x", "y")
    _is_log = False

    def _check_rules(self) -> None:
        x, y = self._required
        dims_reduced(x, self.attributes.axis)
        require(y.dim in ([], x.dim), f"y ({y.label}) has dims {y.dim}; x has {x.dim}")

    def _infer(self) -> None:
        x, y = self._required
        y.set_dim(x.dim).infer_strides(x.stride)

    def lower(self, builder: Builder) -> None:
        x, y = self._specs().values()
        row_dims = tuple(dims_reduced(self.ports()["x"], self.attributes.axis))
        stated = self.attributes.compute_data_type
        x = builder.cast(x, compute_type([x], stated, y.data_type, is_exact=False))

        # Any shift gives the same result, so none of the gradient goes through the maximum.
        largest = builder.reduce(x, Combine.MAX, row_dims, has_gradient=False)
        shifted = builder.map(PointwiseMode.SUB, x, largest)
        exponentials = builder.map(PointwiseMode.EXP, shifted)
        total = builder.reduce(exponentials, Combine.ADD, row_dims)
        if self._is_log:
            result = builder.map(PointwiseMode.SUB, shifted, builder.map(PointwiseMode.LOG, total))
        else:
            # One division for each row. One for each element would set the kernel's pace.
            inverse = builder.map(PointwiseMode.RECIPROCAL, total)
            result = builder.map(PointwiseMode.MUL, exponentials, inverse)
        builder.add(copy(result, y))


class LogSoftmaxNode(SoftmaxNode):
    """Returns the logarithm of `softmax`, which stays finite where that would round to 0."""

    op = "LOG_SOFTMAX"
    method = "log_softmax"
    _is_log = True
