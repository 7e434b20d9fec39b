"""From a tile's rows, columns and steps to the axes of a convolution's tensors, channels last.

The axes are *gathered* ones, as `chains.write_hook` takes them.
"""

from typing import Any, NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.conv.geometry import Channels, Geometry
from hipdnn_triton.matmul.jobs import Job, divided


class Part(NamedTuple):
    """What a job has of the whole convolution."""

    group_set: Any
    columns: Any  # Channels, counted from the set's first.
    walks: Any  # For each axis: the taps, the first of them, the first read, and the remainder.
    runs: Any  # In the patch.


class Pixels(NamedTuple):
    image: Any
    positions: Any
    inside: Any


class Patch(NamedTuple):
    steps: Any  # For each axis, which of the walk's taps.
    channels: Any  # Counted from the set's first.
    inside: Any


@triton.jit
def part_of(job: Job, geometry: Geometry, TILE: tl.constexpr) -> Part:
    rest, column_tile = divided(job.first_column // TILE.columns, geometry.column_tiles)
    rest, group_set = divided(rest, geometry.sets)
    walks: tl.tuple = ()
    runs = geometry.runs.size
    for number in tl.static_range(len(geometry.axes)):
        axis = geometry.axes[number]
        rest, phase = divided(rest, axis.phases)
        first_tap, miss = divided(phase, axis.phases_per_tap)
        behind, remainder = divided(first_tap * axis.dilation + miss + axis.lead, axis.phases)
        taps, _ = divided(axis.taps - first_tap + axis.tap_step.size - 1, axis.tap_step)
        walks = walks + ((taps, first_tap, axis.first_read - behind, remainder),)
        runs *= tl.where(miss == 0, taps, 0)
    columns = column_tile * TILE.columns + tl.arange(0, TILE.columns)[None, :]
    return Part(group_set, columns, walks, runs)


@triton.jit
def pixels_at(flat: tl.tensor, geometry: Geometry) -> Pixels:
    positions: tl.tuple = ()
    for number in tl.static_range(len(geometry.axes) - 1, -1, -1):
        flat, position = divided(flat, geometry.axes[number].positions)
        positions = (position,) + positions
    return Pixels(flat, positions, flat < geometry.batch)


@triton.jit
def patch_at(
    piece: tl.tensor,
    part: Part,
    geometry: Geometry,
    LENGTH: tl.constexpr,
    AXIS: tl.constexpr,
    TILE: tl.constexpr,
) -> Patch:
    """The patch in pieces of `LENGTH`, laid along an axis of the tile."""
    offsets = tl.expand_dims(tl.arange(0, LENGTH), 1 - AXIS)
    run = piece if TILE.run == LENGTH else piece * (LENGTH // TILE.run) + offsets // TILE.run
    tap, run_in_tap = divided(run, geometry.runs)
    channels = run_in_tap * TILE.run + offsets % TILE.run
    return Patch(steps_of(tap, part.walks, TILE.taps), channels, run < part.runs)


@triton.jit
def steps_of(tap: tl.tensor, walks: tl.tuple, TAPS: tl.constexpr) -> tl.tuple:
    steps: tl.tuple = ()
    rest = tap + tl.zeros([1, 1], tl.int32)
    for number in tl.static_range(len(walks) - 1, -1, -1):
        taps = TAPS if TAPS else tl.maximum(walks[number][0], 1)
        steps = (rest % taps if number > 0 else rest,) + steps
        rest //= taps
    return steps


@triton.jit
def channel_axis(in_set: tl.tensor, part: Part, channels: Channels) -> tl.tuple:
    index = part.group_set * channels.of_set + in_set
    return index, (in_set < channels.of_set) & (index < channels.total)


@triton.jit
def masked(terms: tl.tuple, inside: tl.tensor) -> tl.tuple:
    axes: tl.tuple = ()
    for number in tl.static_range(len(terms)):
        axes = axes + ((terms[number][0], inside, terms[number][1]),)
    return axes


@triton.jit
def _with_channel(axes: tl.tuple, channel: tl.tensor, has_channel: tl.tensor) -> tl.tuple:
    last = (0, has_channel, channel)  # Triton 3.9 cannot return a number that was never assigned.
    return axes + (last,)


@triton.jit
def summed(gathered: tl.tuple) -> tl.tuple:
    """Gathered axes as plain ones, for an epilogue."""
    axes: tl.tuple = ()
    for number in tl.static_range(len(gathered)):
        base, inside, shift = gathered[number]
        axes = axes + ((base + shift, inside),)
    return axes


@triton.jit
def source_axes(
    pixels: Pixels,
    patch: Patch,
    part: Part,
    geometry: Geometry,
    TILE: tl.constexpr,
    ahead: tl.tensor = 0,
) -> tl.tuple:
    """`ahead` moves the reads along the last axis."""
    channel, has_channel = channel_axis(patch.channels, part, geometry.inner)
    inside = pixels.inside & (patch.inside & has_channel)
    terms: tl.tuple = ((pixels.image, 0),)
    for number in tl.static_range(len(geometry.axes)):
        axis = geometry.axes[number]
        base = pixels.positions[number] * axis.read_stride
        if TILE.taps == 1:
            terms = terms + ((base, 0),)
        else:
            base, shift = base + part.walks[number][2], patch.steps[number] * axis.read_step
            if number == len(geometry.axes) - 1:
                shift += ahead
            inside &= (base + shift).to(tl.uint32) < axis.source.to(tl.uint32)
            terms = terms + ((base, shift),)
    return _with_channel(masked(terms, inside), channel, has_channel)


@triton.jit
def result_axes(pixels: Pixels, part: Part, geometry: Geometry, TILE: tl.constexpr) -> tl.tuple:
    """Of the tensor that the positions lie in. Only the last mask has the columns."""
    inside = pixels.inside
    terms: tl.tuple = ((pixels.image, 0),)
    for number in tl.static_range(len(geometry.axes)):
        axis, index = geometry.axes[number], pixels.positions[number]
        if TILE.is_dgrad:
            index = index * axis.phases.size + part.walks[number][3]
        if TILE.is_dgrad or (TILE.chunks > 0 and number == len(geometry.axes) - 1):
            inside &= index < axis.result
        terms = terms + ((index, 0),)
    channel, has_channel = channel_axis(part.columns, part, geometry.outer)
    return _with_channel(masked(terms, inside), channel, has_channel)


@triton.jit
def filter_axes(patch: Patch, part: Part, geometry: Geometry, TILE: tl.constexpr) -> tl.tuple:
    """Among merged groups, only the blocks on the diagonal exist."""
    if TILE.is_dgrad:
        filters, channels = geometry.inner, geometry.outer
        filter_in_set, channel = patch.channels, part.columns
    else:
        filters, channels = geometry.outer, geometry.inner
        filter_in_set, channel = part.columns, patch.channels
    which, inside = channel_axis(filter_in_set, part, filters)
    back = 0  # From a channel of the set to that of the filter's group.
    if TILE.merged > 1:
        back = -divided(filter_in_set, filters.of_group)[0] * channels.of_group.size
        inside &= channel + back >= 0
    inside = inside & patch.inside & (channel + back < channels.of_group.size)
    terms: tl.tuple = ((0, which),) if TILE.is_dgrad else ((which, 0),)
    terms = terms + taps_at(patch.steps, part, geometry, TILE)
    return masked(terms + (((channel, back) if TILE.is_dgrad else (back, channel)),), inside)


@triton.jit
def taps_at(steps: tl.tuple, part: Part, geometry: Geometry, TILE: tl.constexpr) -> tl.tuple:
    terms: tl.tuple = ()
    for number in tl.static_range(len(geometry.axes)):
        axis = geometry.axes[number]
        tap = part.walks[number][1] + steps[number] * axis.tap_step.size
        terms = terms + ((0, axis.taps - 1 - tap if TILE.is_flipped else tap),)
    return terms
