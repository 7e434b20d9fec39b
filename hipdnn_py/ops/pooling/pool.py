"""Max and average pooling, with PyTorch's options."""

import math
from collections.abc import Mapping
from typing import ClassVar, TypeVar

import attrs
from typing_extensions import Self

from hipdnn_py.errors import require
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.tracing import Tracer
from hipdnn_py.ops.attributes import Input, Output
from hipdnn_py.ops.base import found_dims
from hipdnn_py.ops.pooling.base import PerAxis, WindowAttributes, WindowNode
from hipdnn_py.ops.pooling.window import PoolWindow


@attrs.define(kw_only=True)
class _PoolAttributes(WindowAttributes):
    """What both have.

    Attributes:
        x: A batch of images, `[N, C, ...]`, with 1 to 3 spatial axes.
        y: The result.
        padding: Sets `pre_padding` and `post_padding` to the same.
        ceil_mode: Whether a last window counts that overhangs the end.
    """

    aliases: ClassVar[Mapping[str, str]] = {"padding": "pre_padding"}

    x: Input = None
    y: Output = None

    ceil_mode: bool = False

    def set_padding(self, padding: PerAxis) -> Self:
        """Sets `pre_padding` and `post_padding` to the same, and returns self."""
        self.pre_padding = self.post_padding = padding
        return self

    padding = property(lambda self: self.pre_padding, set_padding)


@attrs.define(kw_only=True)
class MaxPoolAttributes(_PoolAttributes):
    """The ports and options of `Graph.max_pool`.

    Attributes:
        dilation: The distance between the elements that a window takes.
    """

    dilation: PerAxis = 1


@attrs.define(kw_only=True)
class AvgPoolAttributes(_PoolAttributes):
    """The ports and options of `Graph.avg_pool`.

    Attributes:
        count_include_pad: Whether the padding counts as zeros in the average.
    """

    count_include_pad: bool = True


P = TypeVar("P", bound=_PoolAttributes)


class _PoolNode(WindowNode[P]):
    required_ports = ("x", "y")
    optional_arguments = ("window",)
    _is_maximum: ClassVar[bool]

    @property
    def pool(self) -> PoolWindow:
        return self._window(self._required[0].dim, is_maximum=self._is_maximum)

    def _dims(self) -> list[int]:
        return list(self.pool.output_dims(tuple(self._required[0].dim)))

    def _check_rules(self) -> None:
        y, dims = self._required[1], self._dims()
        require(y.dim in ([], dims), f"{found_dims('y', y)}; x and the window give {dims}")

    def _infer(self) -> None:
        x, y = self._required
        y.set_dim(self._dims()).infer_strides(x.stride)


class MaxPoolNode(_PoolNode[MaxPoolAttributes]):
    """Returns the largest element of each window. Of equal ones, the first gets the gradient."""

    op = "MAX_POOL"
    method = "max_pool"
    _is_maximum = True

    def lower(self, builder: Builder) -> None:
        m, (x, y) = Tracer(builder), self._specs().values()
        m.write(self.pool.maximum(m, self._as_floats(builder, x, y), -math.inf)[0], y)


class AvgPoolNode(_PoolNode[AvgPoolAttributes]):
    """Returns the mean of each window."""

    op = "AVG_POOL"
    method = "avg_pool"
    _is_maximum = False

    def lower(self, builder: Builder) -> None:
        m, (x, y) = Tracer(builder), self._specs().values()
        x = self._as_floats(builder, x, y)
        m.write(self.pool.average(m, x, self.attributes.count_include_pad), y)
