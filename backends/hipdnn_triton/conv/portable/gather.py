"""From the implicit GEMM's rows and columns to indices in a convolution's tensors.

`Pixels` and `Patch` each lie along one side of a tile, and an index in the source is the sum of a
term from each. So the hooks that load the operands take *gathered* axes, of three members: a base,
a mask and a shift. The strides then multiply one row and one column, and not every element.

All tensors have their channels last here. `conv/geometry.py` explains sets, runs and subproblems.
"""

from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.common.divisors import fast_divmod
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.conv.geometry import Channels, ConvGeometry
from hipdnn_triton.gemm.scheduler import WorkTile


class Subproblem(NamedTuple):
    """What a work tile's columns stand for: some channels of one set, in one subproblem."""

    group_set: Scalar
    columns: Tile  # Channels, counted from the set's first.
    runs: Scalar  # In the patch.
    # For each spatial axis:
    filter_sizes: tuple[Scalar, ...]  # How many filter positions reach its pixels.
    first_positions: tuple[Scalar, ...]  # The first of those.
    first_reads: tuple[Scalar, ...]  # Where pixel 0 reads the source for that one.
    remainders: tuple[Scalar, ...]  # Its pixels' indices, modulo the stride.


class Pixels(NamedTuple):
    image: Tile  # Which of the batch.
    indices: tuple[Tile, ...]  # For each spatial axis.
    inside: Tile


class Patch(NamedTuple):
    positions: tuple[Tile, ...]  # For each spatial axis, which of the subproblem's positions.
    channels: Tile  # Counted from the set's first.
    inside: Tile


@triton.jit
def find_subproblem(work: WorkTile, geometry: ConvGeometry, CONFIG: tl.constexpr) -> Subproblem:
    rest, column_tile = fast_divmod(
        work.first_column // CONFIG.tile_n, geometry.column_tiles_per_set
    )
    rest, group_set = fast_divmod(rest, geometry.sets)
    runs = geometry.runs_per_position.size
    filter_sizes: tl.tuple = ()
    first_positions: tl.tuple = ()
    first_reads: tl.tuple = ()
    remainders: tl.tuple = ()
    for number in tl.static_range(len(geometry.axes)):
        axis = geometry.axes[number]
        rest, subproblem = fast_divmod(rest, axis.subproblems)
        # Subproblems are numbered by their first filter position. Those with a `gap` have the
        # pixels just past that position's, which nothing reaches, and which get zeros.
        first_position, gap = fast_divmod(subproblem, axis.common_factor)
        offset = first_position * axis.dilation + gap + axis.padding_shortfall
        whole_strides, remainder = fast_divmod(offset, axis.subproblems)
        rounded_up = axis.filter_size - first_position + axis.filter_step.size - 1
        filter_size, _ = fast_divmod(rounded_up, axis.filter_step)

        filter_sizes = filter_sizes + (filter_size,)
        first_positions = first_positions + (first_position,)
        first_reads = first_reads + (axis.first_read - whole_strides,)
        remainders = remainders + (remainder,)
        runs *= tl.where(gap == 0, filter_size, 0)
    return Subproblem(
        group_set=group_set,
        columns=column_tile * CONFIG.tile_n + tl.arange(0, CONFIG.tile_n)[None, :],
        runs=runs,
        filter_sizes=filter_sizes,
        first_positions=first_positions,
        first_reads=first_reads,
        remainders=remainders,
    )


@triton.jit
def pixels_at(flat: Tile, geometry: ConvGeometry) -> Pixels:
    indices: tl.tuple = ()
    for number in tl.static_range(len(geometry.axes) - 1, -1, -1):
        flat, index = fast_divmod(flat, geometry.axes[number].pixels)
        indices = (index,) + indices
    return Pixels(image=flat, indices=indices, inside=flat < geometry.batch)


@triton.jit
def patch_at(
    piece: Scalar,
    sub: Subproblem,
    geometry: ConvGeometry,
    LENGTH: tl.constexpr,
    TILE_AXIS: tl.constexpr,
    CONFIG: tl.constexpr,
) -> Patch:
    """One piece of the patch, which is cut into pieces of `LENGTH`."""
    offsets = tl.expand_dims(tl.arange(0, LENGTH), 1 - TILE_AXIS)
    # A piece that is one run has one filter position, so the divisions below are scalar.
    RUNS: tl.constexpr = LENGTH // CONFIG.run
    run = piece if RUNS == 1 else piece * RUNS + offsets // CONFIG.run
    position, run_in_position = fast_divmod(run, geometry.runs_per_position)
    channels = run_in_position * CONFIG.run + offsets % CONFIG.run
    positions = unravel_position(position, sub.filter_sizes, CONFIG.filter_size)
    return Patch(positions=positions, channels=channels, inside=run < sub.runs)


@triton.jit
def in_one_group(patch: Patch, group: Scalar, geometry: ConvGeometry) -> Patch:
    """With the channels of the set's other groups masked out."""
    size = geometry.source_channels.per_group.size
    in_group = patch.channels - group * size
    inside = patch.inside & (in_group >= 0) & (in_group < size)
    return Patch(patch.positions, patch.channels, inside)


@triton.jit
def unravel_position(flat: tl.tensor, filter_sizes: tl.tuple, KNOWN_SIZE: tl.constexpr) -> tl.tuple:
    """A filter position's index on each axis. `KNOWN_SIZE` is that of every axis, or 0."""
    positions: tl.tuple = ()
    rest = flat + tl.zeros([1, 1], tl.int32)
    for number in tl.static_range(len(filter_sizes) - 1, -1, -1):
        size = KNOWN_SIZE if KNOWN_SIZE else tl.maximum(filter_sizes[number], 1)
        positions = (rest % size if number > 0 else rest,) + positions
        rest //= size
    return positions


@triton.jit
def channel_axis(in_set: Tile, sub: Subproblem, channels: Channels) -> tl.tuple:
    index = sub.group_set * channels.per_set + in_set
    return index, (in_set < channels.per_set) & (index < channels.total)


@triton.jit
def gathered_axes(terms: tl.tuple, inside: Tile) -> tl.tuple:
    """`terms` has a base and a shift for each axis, and all get the same mask."""
    axes: tl.tuple = ()
    for number in tl.static_range(len(terms)):
        axes = axes + ((terms[number][0], inside, terms[number][1]),)
    return axes


@triton.jit
def _with_channel(axes: tl.tuple, channel: Tile, has_channel: Tile) -> tl.tuple:
    last = (0, has_channel, channel)  # Triton 3.9 cannot return a number that was never assigned.
    return axes + (last,)


@triton.jit
def plain_axes(gathered: tl.tuple) -> tl.tuple:
    """For an epilogue, which takes whole indices."""
    axes: tl.tuple = ()
    for number in tl.static_range(len(gathered)):
        base, inside, shift = gathered[number]
        axes = axes + ((base + shift, inside),)
    return axes


@triton.jit
def source_axes(
    pixels: Pixels,
    patch: Patch,
    sub: Subproblem,
    geometry: ConvGeometry,
    CONFIG: tl.constexpr,
    last_axis_shift: Scalar = 0,
) -> tl.tuple:
    """What these pixels read for this piece of their patch. Padding is masked out."""
    channel, has_channel = channel_axis(patch.channels, sub, geometry.source_channels)
    inside = pixels.inside & (patch.inside & has_channel)
    terms: tl.tuple = ((pixels.image, 0),)
    for number in tl.static_range(len(geometry.axes)):
        axis = geometry.axes[number]
        base = pixels.indices[number] * axis.read_stride
        if CONFIG.filter_size == 1:
            terms = terms + ((base, 0),)
        else:
            base += sub.first_reads[number]
            shift = patch.positions[number] * axis.read_step
            if number == len(geometry.axes) - 1:
                shift += last_axis_shift
            # A negative index is huge as an unsigned one, so one comparison checks both ends.
            inside &= (base + shift).to(tl.uint32) < axis.source_size.to(tl.uint32)
            terms = terms + ((base, shift),)
    return _with_channel(gathered_axes(terms, inside), channel, has_channel)


@triton.jit
def pixel_axes(
    pixels: Pixels, sub: Subproblem, geometry: ConvGeometry, CONFIG: tl.constexpr
) -> tl.tuple:
    """The pixels themselves, in y, dx or wgrad's dy. Only the last mask has the columns."""
    inside = pixels.inside
    terms: tl.tuple = ((pixels.image, 0),)
    for number in tl.static_range(len(geometry.axes)):
        axis, index = geometry.axes[number], pixels.indices[number]
        if CONFIG.is_dgrad:
            index = index * axis.subproblems.size + sub.remainders[number]
        # Subproblems and strips both round the image's size up.
        if CONFIG.is_dgrad or (CONFIG.has_strips and number == len(geometry.axes) - 1):
            inside &= index < axis.pixel_image_size
        terms = terms + ((index, 0),)
    channel, has_channel = channel_axis(sub.columns, sub, geometry.column_channels)
    return _with_channel(gathered_axes(terms, inside), channel, has_channel)


@triton.jit
def filter_axes(
    patch: Patch, sub: Subproblem, geometry: ConvGeometry, CONFIG: tl.constexpr
) -> tl.tuple:
    """A piece of the patch by the columns, in w or dw. Off the block diagonal it is masked out."""
    if CONFIG.is_dgrad:
        filters, filter_in_set = geometry.source_channels, patch.channels
        channels, channel_in_set = geometry.column_channels, sub.columns
    else:
        filters, filter_in_set = geometry.column_channels, sub.columns
        channels, channel_in_set = geometry.source_channels, patch.channels
    filter_index, inside = channel_axis(filter_in_set, sub, filters)
    to_group = 0  # Added to a channel of the set, it gives that of the filter's own group.
    if CONFIG.groups_merged > 1:
        group, _ = fast_divmod(filter_in_set, filters.per_group)
        to_group = -group * channels.per_group.size
        inside &= channel_in_set + to_group >= 0
    inside = inside & patch.inside & (channel_in_set + to_group < channels.per_group.size)

    # What varies with the columns is the base, and what varies with the patch is the shift.
    spatial = position_terms(patch.positions, sub, geometry, CONFIG)
    if CONFIG.is_dgrad:
        terms = ((0, filter_index),) + spatial + ((channel_in_set, to_group),)
    else:
        terms = ((filter_index, 0),) + spatial + ((to_group, channel_in_set),)
    return gathered_axes(terms, inside)


@triton.jit
def position_terms(
    positions: tl.tuple, sub: Subproblem, geometry: ConvGeometry, CONFIG: tl.constexpr
) -> tl.tuple:
    """The base and the shift of a subproblem's filter positions, on each spatial axis of w."""
    terms: tl.tuple = ()
    for number in tl.static_range(len(geometry.axes)):
        axis = geometry.axes[number]
        index = sub.first_positions[number] + positions[number] * axis.filter_step.size
        terms = terms + ((0, axis.filter_size - 1 - index if CONFIG.is_flipped else index),)
    return terms
