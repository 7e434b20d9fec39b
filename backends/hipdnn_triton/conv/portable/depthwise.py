"""One channel and one filter in each group, off the tensor cores.

A tile's columns are groups, and each of its rows is a *strip* of positions along the last axis.
That axis's taps come in *chunks*. A strip's reads for a chunk overlap, and since their offsets are
constants, the compiler loads each pixel once.
"""

from collections.abc import Iterator
from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.window import Direction, Window
from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.conv.geometry import STRIP, Geometry, axis_of, geometry_of, run_length
from hipdnn_triton.conv.keys import Algorithm
from hipdnn_triton.conv.portable import gather
from hipdnn_triton.conv.portable.gather import Part, Patch, Pixels
from hipdnn_triton.matmul import jobs
from hipdnn_triton.matmul.contraction import Cost
from hipdnn_triton.matmul.jobs import Job, Shape, divisor_of

_STRIP = tl.constexpr(STRIP)
_ELEMENTS, _MOST_COLUMNS, _LONGEST_CHUNK = (1024, 512), 64, 7
_PRODUCTS_PER_CYCLE, _FIXED_CYCLES, _CONCURRENT_JOBS = 32, 1000, 8


class Chunks(NamedTuple):
    taps: int  # In the longest phase.
    per_row: int
    length: int
    are_full: bool


def chunks_of(window: Window) -> Chunks:
    last = axis_of(window.axes[-1], window.direction)
    taps = cdiv(last.taps, last.tap_step.size)
    count = cdiv(taps, _LONGEST_CHUNK)
    length = cdiv(taps, count)
    return Chunks(taps, count, length, last.taps == count * length * last.tap_step.size)


def algorithms_of(window: Window) -> Iterator[tuple[Algorithm, Cost]]:
    columns, chunk = run_length(window.groups, _MOST_COLUMNS), chunks_of(window).length
    for elements in _ELEMENTS:
        tile = elements // columns, columns, chunk * columns
        tile = tile[::-1] if window.direction is Direction.WGRAD else tile
        per_step = _ELEMENTS[0] * STRIP * chunk / _PRODUCTS_PER_CYCLE
        yield (
            Algorithm("portable", tile, (4,), 1, "direct", False, False, "Default", columns),
            Cost(per_step, _FIXED_CYCLES, _CONCURRENT_JOBS),
        )


def geometry_for(window: Window, algorithm: Algorithm) -> Geometry:
    """Along the last axis, its positions count strips."""
    columns = algorithm.groups_merged
    geometry = geometry_of(window, columns, columns, columns)
    *others, last = geometry.axes
    last = last._replace(
        positions=divisor_of(cdiv(last.positions.size, STRIP)),
        read_stride=tl.constexpr(last.read_stride),
        read_step=tl.constexpr(last.read_step),
    )
    return geometry._replace(axes=(*others, last))


def padded_patch(window: Window, patch: int) -> int:
    chunks = chunks_of(window)
    return patch // chunks.taps * chunks.per_row * chunks.length


@triton.jit
def _copies(tile: tl.tensor, COUNT: tl.constexpr) -> tl.tuple:
    tiles: tl.tuple = ()
    for _ in tl.static_range(COUNT):
        tiles = tiles + (tile,)
    return tiles


@triton.jit
def _chunk_at(number: tl.tensor, part: Part, TILE: tl.constexpr) -> Patch:
    """The patch at a chunk's first tap."""
    steps = gather.steps_of(number // TILE.chunks, part.walks[: len(part.walks) - 1], 0)
    steps = steps + (number % TILE.chunks * TILE.chunk,)
    return Patch(steps, part.columns, tl.full([1, 1], 1, tl.int1))


@triton.jit
def _in_strip(strips: Pixels, NUMBER: tl.constexpr) -> Pixels:
    LAST: tl.constexpr = len(strips.positions) - 1
    positions = strips.positions[:LAST] + (strips.positions[LAST] * _STRIP + NUMBER,)
    return Pixels(strips.image, positions, strips.inside)


@triton.jit
def _source_at(
    source: Hook,
    strips: Pixels,
    chunk: Patch,
    job: Job,
    part: Part,
    geometry: Geometry,
    NUMBER: tl.constexpr,
    TAP: tl.constexpr,
    TILE: tl.constexpr,
) -> tl.tensor:
    last = geometry.axes[len(geometry.axes) - 1]
    ahead = NUMBER * last.read_stride + TAP * last.read_step
    axes = gather.source_axes(_in_strip(strips, 0), chunk, part, geometry, TILE, ahead)
    return source.function(0, job.batch + axes, source.inputs)


@triton.jit
def _filter_axes(
    chunk: Patch, part: Part, geometry: Geometry, TAP: tl.constexpr, TILE: tl.constexpr
) -> tl.tuple:
    """Also whether the tap exists."""
    LAST: tl.constexpr = len(part.walks) - 1
    # A lone filter is indexed by this alone, and Triton loads under a tile's mask only from a tile.
    last_step = chunk.steps[LAST] + tl.full([1, 1], TAP, tl.int32)
    steps = chunk.steps[:LAST] + (last_step,)
    exists = steps[LAST] < part.walks[LAST][0]
    which, inside = gather.channel_axis(part.columns, part, geometry.outer)
    terms = ((which, 0),) + gather.taps_at(steps, part, geometry, TILE) + ((0, 0),)
    return gather.masked(terms, inside & exists), exists


@triton.jit
def conv_depthwise(
    source: Hook,
    filters: Hook,
    epilogue: Hook,
    shape: Shape,
    geometry: Geometry,
    TILE: tl.constexpr,
    SUM: tl.constexpr,
) -> None:
    """Fprop and dgrad. Each step is a chunk."""
    job = jobs.job_at(shape, tl.program_id(0), TILE)
    part = gather.part_of(job, geometry, TILE)
    strips = gather.pixels_at(job.first_row + tl.arange(0, TILE.rows)[:, None], geometry)
    chunks = part.runs // tl.maximum(part.walks[len(part.walks) - 1][0], 1) * TILE.chunks
    sums = _copies(tl.zeros([TILE.rows, TILE.columns], SUM), _STRIP)
    for step in range(job.first_step, tl.minimum(job.first_step + shape.steps, chunks)):
        chunk = _chunk_at(step, part, TILE)
        for tap in tl.static_range(TILE.chunk):
            axes, exists = _filter_axes(chunk, part, geometry, tap, TILE)
            weights = filters.function(0, job.batch + axes, filters.inputs).to(SUM)
            added: tl.tuple = ()
            for number in tl.static_range(_STRIP):
                values = _source_at(source, strips, chunk, job, part, geometry, number, tap, TILE)
                total = sums[number] + values.to(SUM) * weights
                if TILE.has_short_chunks:  # A tap that is not there must not make NaN of infinity.
                    total = tl.where(exists, total, sums[number])
                added = added + (total,)
            sums = added
    for number in tl.static_range(_STRIP):
        axes = gather.result_axes(_in_strip(strips, number), part, geometry, TILE)
        epilogue.function(sums[number], job.batch + gather.summed(axes), epilogue.inputs)


@triton.jit
def conv_wgrad_depthwise(
    source: Hook,
    gradient: Hook,
    epilogue: Hook,
    shape: Shape,
    geometry: Geometry,
    TILE: tl.constexpr,
    SUM: tl.constexpr,
) -> None:
    """A job has one chunk, and its steps go through the strips."""
    job = jobs.job_at(shape, tl.program_id(0), TILE)
    part = gather.part_of(job, geometry, TILE)
    chunk = _chunk_at(job.first_row // TILE.rows, part, TILE)
    _, has_column = gather.channel_axis(part.columns, part, geometry.outer)
    sums = _copies(tl.zeros([TILE.depth, TILE.columns], SUM), TILE.chunk)
    for step in range(job.first_step, job.first_step + shape.steps):
        strips = gather.pixels_at(step * TILE.depth + tl.arange(0, TILE.depth)[:, None], geometry)
        strips = Pixels(strips.image, strips.positions, strips.inside & has_column)
        for number in tl.static_range(_STRIP):
            axes = gather.result_axes(_in_strip(strips, number), part, geometry, TILE)
            weights = gradient.function(0, job.batch + axes, gradient.inputs).to(SUM)
            added: tl.tuple = ()
            for tap in tl.static_range(TILE.chunk):
                values = _source_at(source, strips, chunk, job, part, geometry, number, tap, TILE)
                total = sums[tap] + values.to(SUM) * weights
                added = added + (tl.where(axes[0][1], total, sums[tap]),)
            sums = added
    for tap in tl.static_range(TILE.chunk):
        axes, _ = _filter_axes(chunk, part, geometry, tap, TILE)
        total = tl.sum(sums[tap], 0, keep_dims=True)
        epilogue.function(total, job.batch + gather.summed(axes), epilogue.inputs)
