"""A convolution's sizes, in a form that serves all three directions.

Groups with few channels would leave a tile mostly empty, so several are merged into a *set*, whose
filters make a block-diagonal matrix. A patch holds, for each filter position, the channels of one
set. They come in *runs* of a fixed length, and the last run is padded.

In a strided dgrad, only some filter positions reach a given pixel of dx, and which ones depends on
the pixel's index modulo the stride. So it falls into one *subproblem* for each remainder: a small
convolution at stride 1 over just those positions, with no products of zeros. Any other convolution
is a single subproblem.
"""

import math
from typing import NamedTuple

from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.window import Direction, SpatialAxis, Window
from hipdnn_triton.common.axes import multiple_of
from hipdnn_triton.common.divisors import Divisor, make_divisor
from hipdnn_triton.common.field_types import Scalar
from hipdnn_triton.runtime.arguments import Integer

STRIP = 4  # The neighbouring pixels that a thread of a depthwise kernel takes at once.
_MOST_PADDING = 1.125  # How much longer the padding of their last run may make the channels.


class ConvAxis(NamedTuple):
    """One spatial axis.

    In the first subproblem, pixel p reads the source for its i-th filter position at
    `p * read_stride + first_read + i * read_step`.
    """

    pixels: Divisor  # In one subproblem.
    source_size: Scalar
    filter_size: Scalar
    pixel_image_size: Scalar  # Of the image that the pixels lie in.
    first_read: Scalar
    read_stride: Scalar
    read_step: Scalar
    # The rest matters only in a strided dgrad.
    subproblems: Divisor
    filter_step: Divisor  # Between the filter positions of one subproblem.
    common_factor: Divisor  # Of stride and dilation. Of so many subproblems, all but one are empty.
    dilation: Scalar
    padding_shortfall: Scalar  # From the padding up to a multiple of the stride.


class Channels(NamedTuple):
    per_group: Divisor
    per_set: Scalar
    total: Scalar


class ConvGeometry(NamedTuple):
    """The kernel argument of the portable convolutions."""

    axes: tuple[ConvAxis, ...]
    batch: Scalar
    source_channels: Channels
    column_channels: Channels  # Those along the GEMM's N.
    runs_per_position: Divisor
    # N counts through these two and then the subproblems, so that neighbours share their source.
    column_tiles_per_set: Divisor
    sets: Divisor


class ImplicitSize(NamedTuple):
    """The implicit GEMM's sizes, with all the padding that a tiling brings."""

    pixels: int
    columns: int  # Of all sets and subproblems.
    patch: int  # In the longest subproblem.


def conv_axis(axis: SpatialAxis, direction: Direction) -> ConvAxis:
    if direction is not Direction.DGRAD:
        one = make_divisor(1)
        return ConvAxis(
            pixels=make_divisor(axis.output),
            source_size=axis.image,
            filter_size=axis.filter_size,
            pixel_image_size=axis.output,
            first_read=-axis.padding,
            read_stride=axis.stride,
            read_step=axis.dilation,
            subproblems=one,
            filter_step=one,
            common_factor=one,
            dilation=axis.dilation,
            padding_shortfall=0,
        )
    common_factor = math.gcd(axis.stride, axis.dilation)
    return ConvAxis(
        pixels=make_divisor(cdiv(axis.image, axis.stride)),
        source_size=axis.output,
        filter_size=axis.filter_size,
        pixel_image_size=axis.image,
        first_read=cdiv(axis.padding, axis.stride),
        read_stride=1,
        read_step=-axis.dilation // common_factor,
        subproblems=make_divisor(axis.stride),
        filter_step=make_divisor(axis.stride // common_factor),
        common_factor=make_divisor(common_factor),
        dilation=axis.dilation,
        padding_shortfall=-axis.padding % axis.stride,
    )


def source_channels(window: Window) -> int:
    """Of one group."""
    return window.filters if window.direction is Direction.DGRAD else window.channels


def column_channels(window: Window) -> int:
    """Of one group, along the GEMM's N."""
    return window.channels if window.direction is Direction.DGRAD else window.filters


def run_length(channels: int, at_most: int) -> int:
    """The longest run that needs little padding.

    Past one channel, runs have at least two, so that neighbouring threads load neighbours.
    """
    if channels == 1:
        return 1
    length = at_most
    while cdiv(channels, length) * length > max(channels * _MOST_PADDING, channels + 1):
        length //= 2
    return length


def conv_geometry(window: Window, *, groups_merged: int, run: int, tile_n: int) -> ConvGeometry:
    def count(value: int) -> Integer:
        return Integer(value, multiple_of=multiple_of(value, 16))

    def channels(per_group: int) -> Channels:
        return Channels(
            per_group=make_divisor(per_group)._replace(size=count(per_group)),
            per_set=count(per_group * groups_merged),
            total=count(per_group * window.groups),
        )

    return ConvGeometry(
        axes=tuple(conv_axis(axis, window.direction) for axis in window.axes),
        batch=window.batch,
        source_channels=channels(source_channels(window)),
        column_channels=channels(column_channels(window)),
        runs_per_position=make_divisor(cdiv(source_channels(window) * groups_merged, run)),
        column_tiles_per_set=make_divisor(cdiv(column_channels(window) * groups_merged, tile_n)),
        sets=make_divisor(cdiv(window.groups, groups_merged)),
    )


def implicit_size(geometry: ConvGeometry, *, run: int, tile_n: int) -> ImplicitSize:
    axes = geometry.axes
    subproblems = math.prod(axis.subproblems.size for axis in axes)
    filter_positions = math.prod(cdiv(axis.filter_size, axis.filter_step.size) for axis in axes)
    return ImplicitSize(
        pixels=geometry.batch * math.prod(axis.pixels.size for axis in axes),
        columns=subproblems * geometry.sets.size * geometry.column_tiles_per_set.size * tile_n,
        patch=filter_positions * geometry.runs_per_position.size * run,
    )
