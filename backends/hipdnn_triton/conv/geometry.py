"""A convolution's sizes, as the kernels take them.

The kernels read a *source* (x, or dy in dgrad) around *positions*. A *patch* is all that one
position reads: for each tap, the channels of a set of merged groups, in runs of a fixed length.

A strided dgrad has a *phase* for each remainder of the image's index by the stride. Each is a small
convolution at stride 1, over only the taps that reach its pixels.
"""

import math
from typing import Any, NamedTuple

from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.window import Direction, SpatialAxis, Window
from hipdnn_triton.common.axes import multiple_of
from hipdnn_triton.matmul.jobs import Divisor, divisor_of
from hipdnn_triton.runtime.arguments import Integer

STRIP = 4  # The positions that a depthwise kernel's thread takes at once.
_MOST_PADDING = 1.125  # Of a tap's channels, to fill their last run.


class Axis(NamedTuple):
    """In phase 0, step t at position p reads `p * read_stride + first_read + t * read_step`."""

    positions: Divisor
    source: Any  # The sizes of what is read, of the filters, and of what the positions lie in.
    taps: Any
    result: Any
    first_read: Any
    read_stride: Any
    read_step: Any
    phases: Divisor
    tap_step: Divisor  # Between the taps of one phase.
    phases_per_tap: Divisor  # All but the first of these get no tap.
    dilation: Any
    lead: Any  # What rounds the padding up to a multiple of the phases.


class Channels(NamedTuple):
    of_group: Divisor
    of_set: Any
    total: Any


class Geometry(NamedTuple):
    axes: Any
    batch: Any
    inner: Channels  # Of the source.
    outer: Channels  # Of the tile's columns.
    runs: Divisor  # In one tap.
    # Column tiles count through these two, and then the phases, so that neighbours share a source.
    column_tiles: Divisor
    sets: Divisor


def axis_of(axis: SpatialAxis, direction: Direction) -> Axis:
    image, taps, output, padding = axis.image, axis.taps, axis.output, axis.padding
    stride, dilation = axis.stride, axis.dilation
    if direction is not Direction.DGRAD:
        reads, one = (-padding, stride, dilation), divisor_of(1)
        return Axis(divisor_of(output), image, taps, output, *reads, one, one, one, dilation, 0)
    common = math.gcd(stride, dilation)
    return Axis(
        *(divisor_of(cdiv(image, stride)), output, taps, image),
        first_read=cdiv(padding, stride),
        read_stride=1,
        read_step=-dilation // common,
        phases=divisor_of(stride),
        tap_step=divisor_of(stride // common),
        phases_per_tap=divisor_of(common),
        dilation=dilation,
        lead=-padding % stride,
    )


def inner_and_outer(window: Window) -> tuple[int, int]:
    """The channels of one group in the source, and in the tile's columns."""
    sides = window.channels, window.filters
    return sides[::-1] if window.direction is Direction.DGRAD else sides


def run_length(channels: int, at_most: int) -> int:
    """Past one channel, runs have at least two, so that neighbouring threads load neighbours."""
    if channels == 1:
        return 1
    length = at_most
    while cdiv(channels, length) * length > max(channels * _MOST_PADDING, channels + 1):
        length //= 2
    return length


def geometry_of(window: Window, merged: int, run: int, columns: int) -> Geometry:
    def channels(of_group: int) -> Channels:
        size, of_set, total = (
            Integer(count, 32, multiple_of(count, 16))
            for count in (of_group, of_group * merged, of_group * window.groups)
        )
        return Channels(divisor_of(of_group)._replace(size=size), of_set, total)

    inner, outer = inner_and_outer(window)
    return Geometry(
        tuple(axis_of(axis, window.direction) for axis in window.axes),
        window.batch,
        channels(inner),
        channels(outer),
        runs=divisor_of(cdiv(inner * merged, run)),
        column_tiles=divisor_of(cdiv(outer * merged, columns)),
        sets=divisor_of(cdiv(window.groups, merged)),
    )


def implicit_sizes(geometry: Geometry, run: int, columns: int) -> tuple[int, int, int]:
    """The positions, the columns of all sets and phases, and the longest patch."""
    axes = geometry.axes
    positions = geometry.batch * math.prod(axis.positions.size for axis in axes)
    parts = geometry.sets.size * math.prod(axis.phases.size for axis in axes)
    taps = math.prod(cdiv(axis.taps, axis.tap_step.size) for axis in axes)
    return positions, parts * geometry.column_tiles.size * columns, taps * geometry.runs.size * run
