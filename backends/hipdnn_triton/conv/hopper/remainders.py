"""How a box takes every second or third pixel, though TMA's boxes are dense.

The descriptor counts each spatial axis in whole strides, and gets one more axis that moves by
single pixels. A coordinate on that *remainder axis* picks which pixels of the strides a box has.
"""

import math
from collections.abc import Sequence

from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ir.window import Window

_MOST_SPATIAL_AXES = 2  # A descriptor has 5 axes.


def steps(window: Window) -> list[int]:
    """For each spatial axis, how far one pixel moves along the remainder axis."""
    sizes = [axis.image for axis in window.axes]
    return [math.prod(sizes[number + 1 :]) for number in range(len(sizes))]


def can_describe(image: TensorSpec, window: Window) -> bool:
    """Whether TMA then still knows where the image ends. Its channels are last."""
    strides = image.effective_strides[-len(window.axes) - 1 : -1]
    return (
        len(window.axes) <= _MOST_SPATIAL_AXES
        and all(axis.image % axis.stride == 0 for axis in window.axes)
        and strides[-1] != 0
        and list(strides) == [step * strides[-1] for step in steps(window)]
    )


def described(
    dims: Sequence[int], strides: Sequence[int], window: Window
) -> tuple[list[int], list[int]]:
    """From an image's dims and strides to the descriptor's."""
    by = [1, *(axis.stride for axis in window.axes)]
    reach = sum((axis.stride - 1) * n for axis, n in zip(window.axes, steps(window), strict=True))
    return (
        [*(size // n for size, n in zip(dims[:-1], by, strict=True)), reach + 1, dims[-1]],
        [*(stride * n for stride, n in zip(strides[:-1], by, strict=True)), *strides[-2:]],
    )
