"""Softmax and its logarithm."""

import attrs

from hipdnn_py.errors import require
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.primitives import Combine, copy
from hipdnn_py.ir.promotion import compute_type
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ops.attributes import Input, OpAttributes, Output, apply_keywords
from hipdnn_py.ops.base import Node, dims_reduced
from hipdnn_py.ops.registry import TakesNodes, graph_method
from hipdnn_py.tensor import TensorAttributes


@attrs.define(kw_only=True)
class SoftmaxAttributes(OpAttributes):
    x: Input = None
    y: Output = None

    axis: int = -1


@graph_method(SoftmaxAttributes)
def softmax(
    graph: TakesNodes, x: TensorAttributes, axis: int = -1, **options: object
) -> TensorAttributes:
    """`exp(x)` over its sum along an axis."""
    chosen = apply_keywords(SoftmaxAttributes, None, {"x": x, "axis": axis, **options})
    return graph._add(SoftmaxNode, chosen, {"y": "Y"})[0]


@graph_method(SoftmaxAttributes)
def log_softmax(
    graph: TakesNodes, x: TensorAttributes, axis: int = -1, **options: object
) -> TensorAttributes:
    """The logarithm of `softmax`, which stays finite where that would round to 0."""
    chosen = apply_keywords(SoftmaxAttributes, None, {"x": x, "axis": axis, **options})
    return graph._add(LogSoftmaxNode, chosen, {"y": "Y"})[0]


class SoftmaxNode(Node[SoftmaxAttributes]):
    op = "SOFTMAX"
    name_prefix = "Softmax"
    _required_ports = ("x", "y")
    _takes_empty_tensors = True
    _is_log = False

    def _check_rules(self) -> None:
        x, y = self.ports()["x"], self.ports()["y"]
        dims_reduced(x, self.attributes.axis)
        require(y.dim in ([], x.dim), f"y ({y.label}) has dims {y.dim}; x has {x.dim}")

    def _infer(self) -> None:
        x, y = self.ports()["x"], self.ports()["y"]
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
            result = builder.map(PointwiseMode.DIV, exponentials, total)
        builder.add(copy(result, y))


class LogSoftmaxNode(SoftmaxNode):
    op = "LOG_SOFTMAX"
    name_prefix = "LogSoftmax"
    _is_log = True
