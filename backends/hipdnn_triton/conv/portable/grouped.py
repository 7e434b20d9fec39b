"""Fprop and dgrad where each group has only a few channels.

A tile's columns are one set of merged groups, and its rows are strips (see `strips.py`). With so
few columns, the implicit GEMM waits for the L2 cache, since it loads the source anew for each
filter position. This kernel loads it once for a whole chunk.
"""

import triton
import triton.language as tl

from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.divisors import fast_divmod
from hipdnn_triton.common.field_types import Scalar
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
    position_in_chunk,
)
from hipdnn_triton.gemm.portable import multiply_add
from hipdnn_triton.gemm.scheduler import TileScheduler, WorkTile, work_tile_at


@triton.jit
def conv_grouped(
    source: Hook,
    filters: Hook,
    epilogue: Hook,
    scheduler: TileScheduler,
    geometry: ConvGeometry,
    CONFIG: tl.constexpr,
) -> None:
    work = work_tile_at(scheduler, tl.program_id(0), CONFIG)
    sub = gather.find_subproblem(work, geometry, CONFIG)
    strips = gather.pixels_at(work.first_row + tl.arange(0, CONFIG.tile_m)[:, None], geometry)
    results = _mainloop(source, filters, scheduler, geometry, work, sub, strips, None, CONFIG)

    # As in `implicit_gemm.py`, a tile with a NaN is computed again, one group at a time.
    is_nan = results[0] != results[0]
    for pixel in tl.static_range(1, STRIP):
        is_nan |= results[pixel] != results[pixel]
    if tl.max(is_nan.to(tl.int32)) == 0:
        finish_strips(results, epilogue, strips, work, sub, geometry, CONFIG)
    else:
        column_groups, _ = fast_divmod(sub.columns, geometry.column_channels.per_group)
        for group in range(CONFIG.groups_merged):
            alone = _mainloop(
                source, filters, scheduler, geometry, work, sub, strips, group, CONFIG
            )
            own = Pixels(strips.image, strips.indices, strips.inside & (column_groups == group))
            finish_strips(alone, epilogue, own, work, sub, geometry, CONFIG)


@triton.jit
def _mainloop(
    source: Hook,
    filters: Hook,
    scheduler: TileScheduler,
    geometry: ConvGeometry,
    work: WorkTile,
    sub: Subproblem,
    strips: Pixels,
    only_group: Scalar,
    CONFIG: tl.constexpr,
) -> tl.tuple:
    """Each pixel of the strip has an accumulator."""
    accumulators = copies(tl.zeros([CONFIG.tile_m, CONFIG.tile_n], CONFIG.accumulator_type), STRIP)
    end = end_of_chunks(work, sub, scheduler, CONFIG)
    for k_tile in tl.range(work.first_k_tile, end, num_stages=None if only_group is None else 1):
        chunk = chunk_at(k_tile, sub, CONFIG)
        if only_group is not None:
            chunk = gather.in_one_group(chunk, only_group, geometry)
        # All of the filters' loads go out together, since they are too narrow for the pipeline.
        b_tiles: tl.tuple = ()
        for position in tl.static_range(CONFIG.chunk_length):
            positions, exists = position_in_chunk(chunk, sub, position)
            b_rows = Patch(positions, tl.arange(0, CONFIG.tile_n)[:, None], exists)
            b_axes = gather.filter_axes(b_rows, sub, geometry, CONFIG)
            b_tiles = b_tiles + (filters.function(0, work.batch + b_axes, filters.inputs),)
        updated: tl.tuple = ()
        for pixel in tl.static_range(STRIP):
            total = accumulators[pixel]
            for position in tl.static_range(CONFIG.chunk_length):
                a_tile = load_source(
                    source, strips, chunk, work, sub, geometry, pixel, position, CONFIG
                )
                total = multiply_add(a_tile, b_tiles[position], total, CONFIG)
            updated = updated + (total,)
        accumulators = updated
    return accumulators
