"""Depthwise convolution, with one channel and one filter in each group.

No sum runs over channels, so tensor cores are of no use, and each thread multiplies and adds. A
tile's columns are groups, and each of its rows is a *strip* of neighbouring pixels along the last
axis. The filter's positions along that axis come in *chunks*. The loops over a strip and over a
chunk are unrolled. Their reads overlap, at offsets that are constants, so the compiler loads each
element of the source once.

Triton cannot assign to a member of a tuple, so each pass builds the tuple of accumulators anew.
"""

import triton
import triton.language as tl

from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.conv.geometry import STRIP, ConvGeometry
from hipdnn_triton.conv.portable import gather
from hipdnn_triton.conv.portable.gather import Patch, Pixels, Subproblem
from hipdnn_triton.gemm.scheduler import TileScheduler, WorkTile, work_tile_at

_STRIP = tl.constexpr(STRIP)


@triton.jit
def _copies(tile: Tile, COUNT: tl.constexpr) -> tl.tuple:
    tiles: tl.tuple = ()
    for _ in tl.static_range(COUNT):
        tiles = tiles + (tile,)
    return tiles


@triton.jit
def _chunk_at(number: Scalar, sub: Subproblem, CONFIG: tl.constexpr) -> Patch:
    """The patch at a chunk's first filter position."""
    outer_sizes = sub.filter_sizes[: len(sub.filter_sizes) - 1]
    outer = gather.unravel_position(number // CONFIG.chunks_per_row, outer_sizes, KNOWN_SIZE=0)
    last = number % CONFIG.chunks_per_row * CONFIG.chunk_length
    return Patch(
        positions=outer + (last,), channels=sub.columns, inside=tl.full([1, 1], 1, tl.int1)
    )


@triton.jit
def _pixel_in_strips(strips: Pixels, PIXEL: tl.constexpr) -> Pixels:
    LAST: tl.constexpr = len(strips.indices) - 1
    indices = strips.indices[:LAST] + (strips.indices[LAST] * _STRIP + PIXEL,)
    return Pixels(image=strips.image, indices=indices, inside=strips.inside)


@triton.jit
def _load_source(
    source: Hook,
    strips: Pixels,
    chunk: Patch,
    work: WorkTile,
    sub: Subproblem,
    geometry: ConvGeometry,
    PIXEL: tl.constexpr,
    POSITION: tl.constexpr,
    CONFIG: tl.constexpr,
) -> Tile:
    """What one pixel of each strip reads for one position of the chunk."""
    last = geometry.axes[len(geometry.axes) - 1]
    shift = PIXEL * last.read_stride + POSITION * last.read_step
    axes = gather.source_axes(_pixel_in_strips(strips, 0), chunk, sub, geometry, CONFIG, shift)
    return source.function(0, work.batch + axes, source.inputs).to(CONFIG.accumulator_type)


@triton.jit
def _filter_axes(
    chunk: Patch,
    sub: Subproblem,
    geometry: ConvGeometry,
    POSITION: tl.constexpr,
    CONFIG: tl.constexpr,
) -> tl.tuple:
    """The axes of one position of the chunk in w or dw, and whether the filter has it."""
    LAST: tl.constexpr = len(sub.filter_sizes) - 1
    # A lone filter is indexed by this alone, and Triton loads under a tile's mask only from a tile.
    last_position = chunk.positions[LAST] + tl.full([1, 1], POSITION, tl.int32)
    positions = chunk.positions[:LAST] + (last_position,)
    exists = last_position < sub.filter_sizes[LAST]
    filter_index, inside = gather.channel_axis(sub.columns, sub, geometry.column_channels)
    spatial = gather.position_terms(positions, sub, geometry, CONFIG)
    terms = ((filter_index, 0),) + spatial + ((0, 0),)
    return gather.gathered_axes(terms, inside & exists), exists


@triton.jit
def conv_depthwise(
    source: Hook,
    filters: Hook,
    epilogue: Hook,
    scheduler: TileScheduler,
    geometry: ConvGeometry,
    CONFIG: tl.constexpr,
) -> None:
    """Fprop and dgrad. Each K tile is a chunk, and each pixel of the strip has an accumulator."""
    ACCUMULATOR_TYPE: tl.constexpr = CONFIG.accumulator_type
    work = work_tile_at(scheduler, tl.program_id(0), CONFIG)
    sub = gather.find_subproblem(work, geometry, CONFIG)
    strips = gather.pixels_at(work.first_row + tl.arange(0, CONFIG.tile_m)[:, None], geometry)
    # Each filter position is one run here.
    filter_rows = sub.runs // tl.maximum(sub.filter_sizes[len(sub.filter_sizes) - 1], 1)
    chunks = filter_rows * CONFIG.chunks_per_row
    accumulators = _copies(tl.zeros([CONFIG.tile_m, CONFIG.tile_n], ACCUMULATOR_TYPE), _STRIP)
    end = tl.minimum(work.first_k_tile + scheduler.k_tiles, chunks)
    for k_tile in range(work.first_k_tile, end):
        chunk = _chunk_at(k_tile, sub, CONFIG)
        for position in tl.static_range(CONFIG.chunk_length):
            axes, exists = _filter_axes(chunk, sub, geometry, position, CONFIG)
            weights = filters.function(0, work.batch + axes, filters.inputs).to(ACCUMULATOR_TYPE)
            updated: tl.tuple = ()
            for pixel in tl.static_range(_STRIP):
                values = _load_source(
                    source, strips, chunk, work, sub, geometry, pixel, position, CONFIG
                )
                total = accumulators[pixel] + values * weights
                # A missing position has a weight of 0, which would make NaN of an infinity.
                if CONFIG.has_short_chunks:
                    total = tl.where(exists, total, accumulators[pixel])
                updated = updated + (total,)
            accumulators = updated
    for pixel in tl.static_range(_STRIP):
        axes = gather.pixel_axes(_pixel_in_strips(strips, pixel), sub, geometry, CONFIG)
        epilogue.function(
            accumulators[pixel], work.batch + gather.plain_axes(axes), epilogue.inputs
        )


@triton.jit
def conv_wgrad_depthwise(
    source: Hook,
    dy: Hook,
    epilogue: Hook,
    scheduler: TileScheduler,
    geometry: ConvGeometry,
    CONFIG: tl.constexpr,
) -> None:
    """A work tile is a few chunks, and K is the strips. Each position has an accumulator."""
    ACCUMULATOR_TYPE: tl.constexpr = CONFIG.accumulator_type
    LENGTH: tl.constexpr = CONFIG.chunk_length
    work = work_tile_at(scheduler, tl.program_id(0), CONFIG)
    sub = gather.find_subproblem(work, geometry, CONFIG)
    first_chunk = work.first_row // CONFIG.tile_m * CONFIG.chunks_per_tile
    _, has_column = gather.channel_axis(sub.columns, sub, geometry.column_channels)
    zeros = tl.zeros([CONFIG.tile_k, CONFIG.tile_n], ACCUMULATOR_TYPE)
    accumulators = _copies(zeros, CONFIG.chunks_per_tile * LENGTH)
    for k_tile in range(work.first_k_tile, work.first_k_tile + scheduler.k_tiles):
        flat = k_tile * CONFIG.tile_k + tl.arange(0, CONFIG.tile_k)[:, None]
        strips = gather.pixels_at(flat, geometry)
        strips = Pixels(strips.image, strips.indices, strips.inside & has_column)
        updated: tl.tuple = ()
        for number in tl.static_range(CONFIG.chunks_per_tile):
            chunk = _chunk_at(first_chunk + number, sub, CONFIG)
            own = accumulators[number * LENGTH : (number + 1) * LENGTH]
            updated = updated + _with_strips(
                own, source, dy, strips, chunk, work, sub, geometry, CONFIG
            )
        accumulators = updated
    for place in tl.static_range(len(accumulators)):
        own_chunk = _chunk_at(first_chunk + place // LENGTH, sub, CONFIG)
        axes, _ = _filter_axes(own_chunk, sub, geometry, place % LENGTH, CONFIG)
        total = tl.sum(accumulators[place], 0, keep_dims=True)
        epilogue.function(total, work.batch + gather.plain_axes(axes), epilogue.inputs)


@triton.jit
def _with_strips(
    accumulators: tl.tuple,
    source: Hook,
    dy: Hook,
    strips: Pixels,
    chunk: Patch,
    work: WorkTile,
    sub: Subproblem,
    geometry: ConvGeometry,
    CONFIG: tl.constexpr,
) -> tl.tuple:
    """One chunk's accumulators, with the products of these strips added."""
    for pixel in tl.static_range(_STRIP):
        axes = gather.pixel_axes(_pixel_in_strips(strips, pixel), sub, geometry, CONFIG)
        gradients = dy.function(0, work.batch + axes, dy.inputs).to(CONFIG.accumulator_type)
        exists = axes[0][1]
        updated: tl.tuple = ()
        for position in tl.static_range(CONFIG.chunk_length):
            values = _load_source(
                source, strips, chunk, work, sub, geometry, pixel, position, CONFIG
            )
            total = accumulators[position] + values * gradients
            # A missing pixel has a gradient of 0, which would make NaN of an infinity.
            updated = updated + (tl.where(exists, total, accumulators[position]),)
        accumulators = updated
    return accumulators
