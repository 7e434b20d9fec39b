"""The *box* of pixels that one TMA load brings: a power of two along the batch and each axis.

Each filter position moves the box over the source. TMA fills what lies outside the source with
zeros, and those are the convolution's padding.
"""

import itertools
import math
from typing import NamedTuple

import triton.language as tl

from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.values import FULL_ALIGNMENT, TensorSpec
from hipdnn_py.ir.window import Direction, Window
from hipdnn_triton.common.divisors import Divisor, make_divisor
from hipdnn_triton.common.field_types import Constant, Scalar
from hipdnn_triton.common.support import suits_tma
from hipdnn_triton.conv.geometry import conv_axis
from hipdnn_triton.conv.signatures import ConvTiling

RUN = 64  # The channels of a box, which fill the widest swizzle.


class BoxAxis(NamedTuple):
    """The batch axis or a spatial one. The reads are as in `ConvAxis`."""

    boxes: Divisor
    filter_size: Divisor
    pixels: Scalar
    first_read: Scalar
    read_stride: Scalar
    read_step: Scalar
    length: Constant  # Of the box.
    inner_pixels: Constant  # In the box, along all later axes together.


def pixel_counts(window: Window) -> list[int]:
    """Along the batch and each spatial axis."""
    return [window.batch, *(conv_axis(axis, window.direction).pixels.size for axis in window.axes)]


def box_count(counts: list[int], box: tuple[int, ...]) -> int:
    return math.prod(map(cdiv, counts, box))


def best_box(window: Window, pixels: int) -> tuple[int, ...]:
    """Of the boxes with this many pixels, the one with the least overhang."""
    # Among equals the first wins, so the last axis varies slowest, from its longest length down.
    lengths = [2**power for power in reversed(range(pixels.bit_length()))]
    # A box is dense in the source, so it cannot span a stride.
    choices = [lengths if axis.stride == 1 else [1] for axis in reversed(window.axes)]
    boxes = [
        (pixels // math.prod(spatial), *reversed(spatial))
        for spatial in itertools.product(*choices)
        if math.prod(spatial) <= pixels
    ]
    counts = pixel_counts(window)
    return min(boxes, key=lambda box: box_count(counts, box))


def tiling_box(window: Window, tiling: ConvTiling) -> tuple[int, ...]:
    """A box is one consumer's rows, or in wgrad one K tile."""
    tile_m, _, tile_k = tiling.tile
    if window.direction is Direction.WGRAD:
        return best_box(window, tile_k)
    consumers = tiling.warps[0] // 4
    return best_box(window, tile_m // consumers)


def box_axes(window: Window, box: tuple[int, ...]) -> tuple[BoxAxis, ...]:
    # In wgrad, a tile may have rows past the patch's end. Their filter position carries over into
    # the batch axis, whose step moves the box out of the source.
    batch = BoxAxis(
        boxes=make_divisor(cdiv(window.batch, box[0])),
        filter_size=make_divisor(1),
        pixels=window.batch,
        first_read=0,
        read_stride=1,
        read_step=window.batch,
        length=tl.constexpr(box[0]),
        inner_pixels=tl.constexpr(math.prod(box[1:])),
    )
    axes = [batch]
    for number, spatial_axis in enumerate(window.axes, start=1):
        axis = conv_axis(spatial_axis, window.direction)
        axes.append(
            BoxAxis(
                boxes=make_divisor(cdiv(axis.pixels.size, box[number])),
                filter_size=make_divisor(axis.filter_size),
                pixels=axis.pixels.size,
                first_read=axis.first_read,
                read_stride=axis.read_stride,
                read_step=axis.read_step,
                length=tl.constexpr(box[number]),
                inner_pixels=tl.constexpr(math.prod(box[number + 1 :])),
            )
        )
    return tuple(axes)


def contiguous_channels(tensor: TensorSpec) -> int | None:
    """The last axis, as -1, if it is contiguous and TMA can move the tensor."""
    *others, last = tensor.effective_strides
    strides_suit = all(suits_tma(stride * tensor.torch_type.itemsize) for stride in others)
    return -1 if strides_suit and last == 1 and tensor.alignment == FULL_ALIGNMENT else None
