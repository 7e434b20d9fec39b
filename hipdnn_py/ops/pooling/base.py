"""What the pooling nodes share: the options of a window, and their rules."""

import math
import numbers
from collections.abc import Sequence
from typing import TypeVar

import attrs

from hipdnn_py.dtypes import FLOAT_TYPES, DataType
from hipdnn_py.errors import ErrorCode, require
from hipdnn_py.ir import layout
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.promotion import compute_type
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ops.attributes import OpAttributes
from hipdnn_py.ops.base import Node
from hipdnn_py.ops.pooling.window import MOST_TAPS, PoolAxis, PoolWindow

PerAxis = int | Sequence[int]


@attrs.define(kw_only=True)
class WindowAttributes(OpAttributes):
    """What every pooling has. A number for each spatial axis may also be one for all of them.

    Attributes:
        window: The window's size on each spatial axis, which are axes 2 and up.
        stride: How far it moves. Left out, that is its own size.
        pre_padding: How far it may reach before the start of each axis.
        post_padding: How far it may reach past the end.
    """

    window: PerAxis = ()
    stride: PerAxis = ()
    pre_padding: PerAxis = 0
    post_padding: PerAxis = 0


W = TypeVar("W", bound=WindowAttributes)


class WindowNode(Node[W]):
    def _per_axis(self, name: str, count: int, least: int, default: PerAxis = ()) -> list[int]:
        given = getattr(self.attributes, name, default)
        given = default if isinstance(given, Sequence) and not given else given
        values = list(given) if isinstance(given, Sequence) else [given] * count
        require(values, f"{name} is not set", ErrorCode.ATTRIBUTE_NOT_SET)
        require(
            len(values) == count
            and all(isinstance(one, numbers.Integral) for one in values)
            and all(least <= one < 2**31 for one in values),
            f"{name} is {given}; it needs an integer from {least} on, for each of {count} axes",
        )
        return [int(value) for value in values]

    def _as_floats(self, builder: Builder, x: TensorSpec, y: TensorSpec) -> TensorSpec:
        """Taps are read from memory, so a float stays as it is unless the sums need float64."""
        data_type = compute_type(
            [x], self.attributes.compute_data_type, y.data_type, is_exact=False
        )
        if x.data_type in (DataType.INT32, DataType.INT64):
            data_type = DataType.DOUBLE
        is_kept = x.data_type in FLOAT_TYPES and data_type is DataType.FLOAT
        return x if is_kept else builder.cast(x, data_type)

    def _window(self, dims: Sequence[int], *, is_maximum: bool) -> PoolWindow:
        """Over an input of these dims. Raises if the options do not fit it."""
        count = len(dims) - 2
        require(1 <= count <= 3, f"the input has dims {list(dims)}; it needs 1 to 3 spatial axes")
        sizes = self._per_axis("window", count, 1)
        options = zip(
            sizes,
            self._per_axis("stride", count, 1, default=sizes),
            self._per_axis("dilation", count, 1, default=1),
            self._per_axis("pre_padding", count, 0),
            self._per_axis("post_padding", count, 0),
            strict=True,
        )
        axes = tuple(self._axis(axis, dims[axis], *each) for axis, each in enumerate(options, 2))
        taps = [one.window for one in axes if is_maximum or not one.is_global]
        require(
            (math.prod(taps) if is_maximum else max(taps, default=0)) <= MOST_TAPS,
            f"window is {sizes}; a maximum takes up to {MOST_TAPS} elements, and an average as "
            "many on each axis that it does not cover whole. A reduction has no such limit",
            ErrorCode.GRAPH_NOT_SUPPORTED,
        )
        return PoolWindow(axes)

    def _axis(
        self, axis: int, size: int, window: int, stride: int, dilation: int, pre: int, post: int
    ) -> PoolAxis:
        reach = dilation * (window - 1) + 1
        require(
            max(pre, post) < window and (dilation == 1 or size >= dilation),
            f"on axis {axis}, a window could hold nothing but padding",
        )
        room, rounds_up = pre + size + post - reach, getattr(self.attributes, "ceil_mode", False)
        count = (layout.cdiv(room, stride) if rounds_up else room // stride) + 1
        if rounds_up and (count - 1) * stride >= pre + size:  # As in PyTorch, none starts past x.
            count -= 1
        require(
            count > 0 and size > 0,
            f"on axis {axis}, a window that spans {reach} does not fit {size} and its padding",
        )
        return PoolAxis(axis, size, count, window, stride, dilation, pre, post)
