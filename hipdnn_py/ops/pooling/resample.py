"""Pooling under hipDNN's name for it, with an explicit backward node."""

import enum
import math
from typing import ClassVar, TypeVar

import attrs

from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import ErrorCode, require
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.tracing import Tracer
from hipdnn_py.ops.attributes import GraphAttributes, Input, Output
from hipdnn_py.ops.base import NodeType, check_index_type, found_dims
from hipdnn_py.ops.pooling.base import WindowAttributes, WindowNode
from hipdnn_py.ops.pooling.window import PoolWindow
from hipdnn_py.tensor import TensorAttributes


class ResampleMode(enum.Enum):
    """What a resample node takes from each window."""

    NOT_SET = enum.auto()
    AVGPOOL_EXCLUDE_PADDING = enum.auto()
    AVGPOOL_INCLUDE_PADDING = enum.auto()
    MAXPOOL = enum.auto()


class PaddingMode(enum.Enum):
    """What a resample node sees outside its input."""

    NOT_SET = enum.auto()
    NEG_INF_PAD = enum.auto()
    ZERO_PAD = enum.auto()


@attrs.define(kw_only=True)
class _ResampleAttributes(WindowAttributes):
    """What both directions have.

    Attributes:
        resample_mode: A maximum, or one of two averages.
        padding_mode: Unless set, -inf for a maximum and 0 for an average.
    """

    resample_mode: ResampleMode = ResampleMode.NOT_SET
    padding_mode: PaddingMode = PaddingMode.NOT_SET


@attrs.define(kw_only=True)
class ResampleFwdAttributes(_ResampleAttributes):
    """The ports and options of `Graph.resample` and `Graph.resample_fwd`.

    Attributes:
        x: A batch of images, `[N, C, ...]`, with 1 to 3 spatial axes.
        y: The result.
        index: Where in its window each maximum lies, counted in row-major order.
        generate_index: Whether to return `index`. Otherwise it is None.
    """

    x: Input = None
    y: Output = None
    index: Output = None

    generate_index: bool = False


@attrs.define(kw_only=True)
class ResampleBwdAttributes(_ResampleAttributes):
    """The ports and options of `Graph.resample_bwd`.

    Attributes:
        dy: The gradient of the pooling's result.
        index: For a maximum, the forward node's `index`.
        dx: The gradient of its input. Unless you set its dims, they are the smallest that fit.
    """

    dy: Input = None
    index: Input = None
    dx: Output = None


R = TypeVar("R", bound=_ResampleAttributes)


class _ResampleNode(WindowNode[R]):
    @property
    def _is_maximum(self) -> bool:
        return self.attributes.resample_mode is ResampleMode.MAXPOOL

    @property
    def _counts_padding(self) -> bool:
        return self.attributes.resample_mode is ResampleMode.AVGPOOL_INCLUDE_PADDING

    def _checked_window(self, x_dims: list[int], pooled: tuple[str, ...]) -> PoolWindow:
        """`pooled` are the ports that have an element for each window."""
        has_mode = self.attributes.resample_mode is not ResampleMode.NOT_SET
        require(has_mode, "resample_mode is not set", ErrorCode.ATTRIBUTE_NOT_SET)
        if not self._is_maximum:
            require("index" not in self.ports(), "only a maximum has an index")
            is_zero = self.attributes.padding_mode is not PaddingMode.NEG_INF_PAD
            require(is_zero, "an average cannot be padded with -inf")
        window = self._window(x_dims, is_maximum=self._is_maximum)
        dims = list(window.output_dims(tuple(x_dims)))
        for port, tensor in self.ports().items():
            fits = port not in pooled or tensor.dim in ([], dims)
            require(fits, f"{found_dims(port, tensor)}; an input of {x_dims} gives {dims}")
        return window

    def _check_completeness(self) -> None:
        if "index" in self.ports():
            check_index_type("index", self.ports()["index"])


class ResampleNode(_ResampleNode[ResampleFwdAttributes]):
    """hipDNN's form of `max_pool` and `avg_pool`. Returns the result, and each maximum's index."""

    op = "RESAMPLE"
    method = "resample"
    required_ports = ("x", "y")
    optional_results: ClassVar[tuple[str, ...]] = ("index",)

    @classmethod
    def fill_defaults(cls, attributes: ResampleFwdAttributes, settings: GraphAttributes) -> None:
        if attributes.generate_index and attributes.index is None:
            attributes.index = TensorAttributes(is_virtual=True, data_type=DataType.INT32)

    @property
    def _pool(self) -> PoolWindow:
        return self._checked_window(self._required[0].dim, ("y", "index"))

    def _check_rules(self) -> None:
        self._checked_window(self._required[0].dim, ("y", "index"))

    def _infer(self) -> None:
        x = self._required[0]
        for result in self.outputs().values():
            result.set_dim(self._pool.output_dims(tuple(x.dim))).infer_strides(x.stride)

    def lower(self, builder: Builder) -> None:
        m, (x, y, *index) = Tracer(builder), self._specs().values()
        x = self._as_floats(builder, x, y)
        if not self._is_maximum:
            m.write(self._pool.average(m, x, self._counts_padding), y)
            return
        fill = 0.0 if self.attributes.padding_mode is PaddingMode.ZERO_PAD else -math.inf
        largest, numbers = self._pool.maximum(m, x, fill)
        m.write(largest, y)
        if index:
            m.write(m.of(numbers), index[0])


class ResampleFwdNode(ResampleNode):
    """The same as `resample`, but it returns only the result."""

    node_type = NodeType.RESAMPLE_FWD
    method = "resample_fwd"
    optional_results = ()


class ResampleBwdNode(_ResampleNode[ResampleBwdAttributes]):
    """Returns the gradient of a pooling's input."""

    node_type = NodeType.RESAMPLE_BWD
    method = "resample_bwd"
    required_ports = ("dy", "dx")

    def _dims(self) -> list[int]:
        dy, dx = self._required
        if dx.dim:
            return dx.dim
        count = max(len(dy.dim) - 2, 1)
        windows = self._per_axis("window", count, 1)
        options = zip(
            dy.dim[2:],
            windows,
            self._per_axis("stride", count, 1, default=windows),
            self._per_axis("pre_padding", count, 0),
            self._per_axis("post_padding", count, 0),
            strict=False,
        )
        sizes = [(n - 1) * stride + window - pre - post for n, window, stride, pre, post in options]
        return [*dy.dim[:2], *sizes]

    def _check_rules(self) -> None:
        self._checked_window(self._dims(), ("dy", "index"))
        has_index = "index" in self.ports() or not self._is_maximum
        require(has_index, "a maximum needs its index", ErrorCode.ATTRIBUTE_NOT_SET)

    def _infer(self) -> None:
        dy, dx = self._required
        dx.set_dim(self._dims()).infer_strides(dy.stride)

    def lower(self, builder: Builder) -> None:
        m, (dy, *index, dx) = Tracer(builder), self._specs().values()
        window, dy = self._checked_window(self._dims(), ()), self._as_floats(builder, dy, dx)
        if index:
            m.write(window.maximum_backward(m, dy, index[0]), dx)
        else:
            m.write(window.average_backward(m, dy, self._counts_padding), dx)
