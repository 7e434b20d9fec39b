"""The *box* of pixels in one TMA load: a power of two along the batch and each spatial axis.

A tap moves the box over the source, and TMA fills what lies outside with zeros: the padding.
"""

import functools
import itertools
import math
from typing import Any, NamedTuple

import triton.language as tl

from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.values import FULL_ALIGNMENT, TensorSpec
from hipdnn_py.ir.window import Window
from hipdnn_triton.common.support import suits_tma
from hipdnn_triton.conv.geometry import axis_of
from hipdnn_triton.matmul.jobs import Divisor, divisor_of

RUN = 64  # The channels of a box, which fill the widest swizzle.


class Axis(NamedTuple):
    """The batch is one too. A tap past the last moves along it, and out of the source."""

    boxes: Divisor
    taps: Divisor
    positions: Any
    first_read: Any
    read_stride: Any
    read_step: Any
    length: Any  # These two are constants: of the box, and of its later axes together.
    inner: Any


def positions_of(window: Window) -> list[int]:
    return [window.batch, *(axis_of(a, window.direction).positions.size for a in window.axes)]


def box_count(positions: list[int], box: tuple[int, ...]) -> int:
    return math.prod(map(cdiv, positions, box))


def box_of(window: Window, pixels: int) -> tuple[int, ...]:
    """The one with the least overhang, and then the longest rows. It cannot span a stride."""
    lengths = [2**power for power in reversed(range(pixels.bit_length()))]
    choices = (lengths if axis.stride == 1 else [1] for axis in reversed(window.axes))
    boxes = (
        (pixels // math.prod(spatial), *reversed(spatial))
        for spatial in itertools.product(*choices)
        if math.prod(spatial) <= pixels
    )
    return min(boxes, key=functools.partial(box_count, positions_of(window)))


def axes_of(window: Window, box: tuple[int, ...]) -> tuple[Axis, ...]:
    spatial = (axis_of(axis, window.direction) for axis in window.axes)
    walks = [
        (1, 0, 1, window.batch),
        *((axis.taps, axis.first_read, axis.read_stride, axis.read_step) for axis in spatial),
    ]
    return tuple(
        Axis(
            *(divisor_of(cdiv(size, box[at])), divisor_of(taps), size, first, stride, step),
            length=tl.constexpr(box[at]),
            inner=tl.constexpr(math.prod(box[at + 1 :])),
        )
        for at, (size, (taps, first, stride, step)) in enumerate(
            zip(positions_of(window), walks, strict=True)
        )
    )


def channel_axis(tensor: TensorSpec) -> int | None:
    """The last axis, if it is dense and TMA can move the tensor."""
    *others, last = tensor.effective_strides
    suits = all(suits_tma(stride * tensor.torch_type.itemsize) for stride in others)
    return -1 if suits and last == 1 and tensor.alignment == FULL_ALIGNMENT else None
