"""Depthwise convolution, with one channel and one filter in each group.

No sum runs over channels, so tensor cores are of no use, and each thread multiplies and adds. A
tile's columns are groups, and its rows are strips (see `strips.py`).
"""

import triton
import triton.language as tl

from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.conv.geometry import ConvGeometry
from hipdnn_triton.conv.portable import gather
from hipdnn_triton.conv.portable.gather import Patch, Pixels, Subproblem
from hipdnn_triton.conv.portable.strips import (
    STRIP,
    chunk_at,
    copies,
    end_of_chunks,
    finish_strips,
    load_source,
    pixel_in_strips,
    position_in_chunk,
)
from hipdnn_triton.gemm.scheduler import TileScheduler, WorkTile, work_tile_at


@triton.jit
def _filter_axes(
    chunk: Patch,
    sub: Subproblem,
    geometry: ConvGeometry,
    POSITION: tl.constexpr,
    CONFIG: tl.constexpr,
) -> tl.tuple:
    """The axes of one position of the chunk in w or dw, and whether the filter has it."""
    positions, exists = position_in_chunk(chunk, sub, POSITION)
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
    """Fprop and dgrad. Each pixel of the strip has an accumulator."""
    ACCUMULATOR_TYPE: tl.constexpr = CONFIG.accumulator_type
    work = work_tile_at(scheduler, tl.program_id(0), CONFIG)
    sub = gather.find_subproblem(work, geometry, CONFIG)
    strips = gather.pixels_at(work.first_row + tl.arange(0, CONFIG.tile_m)[:, None], geometry)
    accumulators = copies(tl.zeros([CONFIG.tile_m, CONFIG.tile_n], ACCUMULATOR_TYPE), STRIP)
    for k_tile in range(work.first_k_tile, end_of_chunks(work, sub, scheduler, CONFIG)):
        chunk = chunk_at(k_tile, sub, CONFIG)
        for position in tl.static_range(CONFIG.chunk_length):
            axes, exists = _filter_axes(chunk, sub, geometry, position, CONFIG)
            weights = filters.function(0, work.batch + axes, filters.inputs).to(ACCUMULATOR_TYPE)
            updated: tl.tuple = ()
            for pixel in tl.static_range(STRIP):
                values = load_source(
                    source, strips, chunk, work, sub, geometry, pixel, position, CONFIG
                ).to(ACCUMULATOR_TYPE)
                total = accumulators[pixel] + values * weights
                # A missing position has a weight of 0, which would make NaN of an infinity.
                if CONFIG.has_short_chunks:
                    total = tl.where(exists, total, accumulators[pixel])
                updated = updated + (total,)
            accumulators = updated
    finish_strips(accumulators, epilogue, strips, work, sub, geometry, CONFIG)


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
    accumulators = copies(zeros, CONFIG.chunks_per_tile * LENGTH)
    for k_tile in range(work.first_k_tile, work.first_k_tile + scheduler.k_tiles):
        flat = k_tile * CONFIG.tile_k + tl.arange(0, CONFIG.tile_k)[:, None]
        strips = gather.pixels_at(flat, geometry)
        strips = Pixels(strips.image, strips.indices, strips.inside & has_column)
        updated: tl.tuple = ()
        for number in tl.static_range(CONFIG.chunks_per_tile):
            chunk = chunk_at(first_chunk + number, sub, CONFIG)
            own = accumulators[number * LENGTH : (number + 1) * LENGTH]
            updated = updated + _with_strips(
                own, source, dy, strips, chunk, work, sub, geometry, CONFIG
            )
        accumulators = updated
    for place in tl.static_range(len(accumulators)):
        own_chunk = chunk_at(first_chunk + place // LENGTH, sub, CONFIG)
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
    for pixel in tl.static_range(STRIP):
        axes = gather.pixel_axes(pixel_in_strips(strips, pixel), sub, geometry, CONFIG)
        gradients = dy.function(0, work.batch + axes, dy.inputs).to(CONFIG.accumulator_type)
        exists = axes[0][1]
        updated: tl.tuple = ()
        for position in tl.static_range(CONFIG.chunk_length):
            values = load_source(
                source, strips, chunk, work, sub, geometry, pixel, position, CONFIG
            ).to(CONFIG.accumulator_type)
            total = accumulators[position] + values * gradients
            # A missing pixel has a gradient of 0, which would make NaN of an infinity.
            updated = updated + (tl.where(exists, total, accumulators[position]),)
        accumulators = updated
    return accumulators
