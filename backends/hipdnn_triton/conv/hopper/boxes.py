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
from hipdnn_triton.conv.hopper import remainders
from hipdnn_triton.conv.signatures import ConvTiling

LONGEST_RUN = 64  # These channels fill the widest swizzle. In wgrad they are a consumer's rows.


class BoxAxis(NamedTuple):
    """The batch axis or a spatial one. The reads and the subproblems are as in `ConvAxis`."""

    boxes: Divisor
    filter_size: Divisor  # In the longest subproblem.
    pixels: Scalar  # Of all subproblems.
    first_read: Scalar
    read_stride: Scalar
    read_step: Scalar
    length: Constant  # Of the box.
    inner_pixels: Constant  # In the box, along all later axes together.
    # The rest is a constant 1 or 0 unless the axis has subproblems or a box spans its stride.
    stride: Constant
    padding_shortfall: Constant
    whole_filter_size: Scalar
    remainder_step: Scalar


class Boxing(NamedTuple):
    window: Window
    spans_strides: bool  # Whether one box may have pixels that lie a stride apart.

    @property
    def pixel_counts(self) -> list[int]:
        """Of one subproblem, along the batch and each spatial axis."""
        window = self.window
        return [
            window.batch,
            *(conv_axis(one, window.direction).pixels.size for one in window.axes),
        ]

    def box_count(self, box: tuple[int, ...]) -> int:
        return math.prod(map(cdiv, self.pixel_counts, box))

    def best_box(self, pixels: int) -> tuple[int, ...]:
        """Of the boxes with this many pixels, the one with the least overhang."""
        # Among equals the first wins, so the last axis varies slowest, from its longest down.
        lengths = [2**power for power in reversed(range(pixels.bit_length()))]
        axes = reversed(self.window.axes)
        choices = [lengths if axis.stride == 1 or self.spans_strides else [1] for axis in axes]
        boxes = [
            (pixels // math.prod(spatial), *reversed(spatial))
            for spatial in itertools.product(*choices)
            if math.prod(spatial) <= pixels
        ]
        counts = self.pixel_counts
        return min(boxes, key=lambda box: math.prod(map(cdiv, counts, box)))

    def box_for(self, tiling: ConvTiling) -> tuple[int, ...]:
        """A box is one consumer's rows, or in wgrad one K tile."""
        tile_m, _, tile_k = tiling.tile
        if self.window.direction is Direction.WGRAD:
            return self.best_box(tile_k)
        consumers = tiling.warps[0] // 4
        return self.best_box(tile_m // consumers)

    def run_for(self, tiling: ConvTiling) -> int:
        return LONGEST_RUN if self.window.direction is Direction.WGRAD else tiling.tile[2]

    def axes(self, box: tuple[int, ...]) -> tuple[BoxAxis, ...]:
        window = self.window
        is_strided = self.spans_strides and has_stride(window)
        batch = BoxAxis(
            boxes=make_divisor(cdiv(window.batch, box[0])),
            filter_size=make_divisor(1),
            pixels=window.batch,
            first_read=0,
            read_stride=1,
            read_step=0,
            length=tl.constexpr(box[0]),
            inner_pixels=tl.constexpr(math.prod(box[1:])),
            stride=tl.constexpr(1),
            padding_shortfall=tl.constexpr(0),
            whole_filter_size=tl.constexpr(1),
            remainder_step=tl.constexpr(0),
        )
        axes, steps, unused = [batch], remainders.steps(window), tl.constexpr(0)
        for number, spatial_axis in enumerate(window.axes, start=1):
            axis = conv_axis(spatial_axis, window.direction)
            axes.append(
                BoxAxis(
                    boxes=make_divisor(cdiv(axis.pixels.size, box[number])),
                    filter_size=make_divisor(cdiv(axis.filter_size, axis.filter_step.size)),
                    pixels=axis.pixel_image_size,
                    first_read=axis.first_read,
                    read_stride=axis.read_stride,
                    read_step=axis.read_step,
                    length=tl.constexpr(box[number]),
                    inner_pixels=tl.constexpr(math.prod(box[number + 1 :])),
                    stride=tl.constexpr(int(spatial_axis.stride) if is_strided else 1),
                    padding_shortfall=tl.constexpr(int(axis.padding_shortfall)),
                    whole_filter_size=axis.filter_size if is_strided else unused,
                    remainder_step=steps[number - 1] if is_strided else unused,
                )
            )
        return tuple(axes)


def has_stride(window: Window) -> bool:
    return any(axis.stride > 1 for axis in window.axes)


def has_subproblems(window: Window) -> bool:
    return window.direction is Direction.DGRAD and has_stride(window)


def positions_by_subproblem(window: Window) -> list[int]:
    """How many filter positions each has. They are numbered by their first one."""
    if not has_subproblems(window):
        return [window.filter_positions]
    by_axis = (
        [cdiv(int(axis.filter_size) - first, axis.stride) for first in range(axis.stride)]
        for axis in window.axes
    )
    return [*map(math.prod, itertools.product(*by_axis))]


def contiguous_channels(tensor: TensorSpec) -> int | None:
    """The last axis, as -1, if it is contiguous and TMA can move the tensor."""
    *others, last = tensor.effective_strides
    strides_suit = all(suits_tma(stride * tensor.torch_type.itemsize) for stride in others)
    return -1 if strides_suit and last == 1 and tensor.alignment == FULL_ALIGNMENT else None
