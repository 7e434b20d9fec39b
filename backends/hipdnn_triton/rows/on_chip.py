"""The kernel for rows that fit in a block's registers. It reads them once, for all passes.

A tile's width is a power of two, so a row takes `TILING.unroll` tiles side by side. Only the last
of them may overhang.
"""

import triton
import triton.language as tl

from hipdnn_triton.common.axes import unravel
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.rows import combiners
from hipdnn_triton.rows.region import (
    Region,
    compute_tiles,
    finish_rows,
    read_tiles,
    row_indices,
    terms_of,
    unknown_totals,
)


@triton.jit
def rows_on_chip(
    region: Region, column_sums: tl.tuple, TILING: tl.constexpr, FILLS_TILES: tl.constexpr
) -> None:
    """`column_sums` has the address of each one's partial sums, which are [blocks, columns]."""
    block = tl.program_id(0).to(region.columns.size.dtype)
    inside = _columns(region, TILING.unroll - 1, TILING) < region.columns.size
    if FILLS_TILES:
        inside = tl.full(inside.shape, 1, tl.int1)
    if len(column_sums) == 0:
        _whole_rows(region, block, inside, TILING)
    else:
        _with_column_sums(region, column_sums, block, inside, TILING)


@triton.jit
def _columns(region: Region, TILE: tl.constexpr, TILING: tl.constexpr) -> Tile:
    offsets = tl.arange(0, TILING.columns).to(region.columns.size.dtype)
    return (TILE * TILING.columns + offsets)[None, :]


@triton.jit
def _whole_rows(
    region: Region, row_tile: Scalar, last_inside: Tile, TILING: tl.constexpr
) -> tl.tuple:
    """Does all the work of some rows. Returns the body's results for each of their tiles."""
    row_axes = unravel(row_indices(row_tile, TILING.rows), region.rows)
    tiles: tl.tuple = ()
    for tile in tl.static_range(TILING.unroll):
        tiles = tiles + (row_axes + unravel(_columns(region, tile, TILING), region.columns),)
    loaded = read_tiles(region, tiles, None)
    totals, length = unknown_totals(region, TILING.rows), region.columns.size
    for PASS in tl.static_range(region.passes):
        results = compute_tiles(region, totals, loaded, tiles, PASS, None)
        known: tl.tuple = ()
        for number in tl.static_range(len(region.combiners)):
            if region.combiners[number].phase == PASS:
                terms = terms_of(results, number, TILING)
                state = combiners.state_of_rows(
                    region.combiners[number], terms, last_inside, length
                )
                known = known + (combiners.finished(region.combiners[number], state, length),)
            else:
                known = known + (totals[number],)
        totals = known
    finish_rows(region, totals, row_axes)
    return results


@triton.jit
def _with_column_sums(
    region: Region, addresses: tl.tuple, block: Scalar, last_inside: Tile, TILING: tl.constexpr
) -> None:
    """Each block takes many rows, so that there are few partial sums."""
    sums: tl.tuple = ()  # Those of each address in turn, a tile at a time.
    for number in tl.static_range(len(addresses)):
        for _ in tl.static_range(TILING.unroll):
            zeros = tl.zeros([TILING.rows, TILING.columns], addresses[number].dtype.element_ty)
            sums = sums + (zeros,)
    row_tiles = tl.cdiv(region.rows.size, TILING.rows)
    for row_tile in tl.range(block, row_tiles, tl.num_programs(0), num_stages=TILING.stages):
        results = _whole_rows(region, row_tile, last_inside, TILING)
        new_sums: tl.tuple = ()
        for number in tl.static_range(len(addresses)):
            for tile in tl.static_range(TILING.unroll):
                terms = results[tile][len(region.combiners) + number]
                if TILING.rows > 1:
                    terms = tl.where(
                        row_indices(row_tile, TILING.rows) < region.rows.size, terms, 0
                    )
                new_sums = new_sums + (sums[number * TILING.unroll + tile] + terms,)
        sums = new_sums
    for number in tl.static_range(len(addresses)):
        for tile in tl.static_range(TILING.unroll):
            columns = _columns(region, tile, TILING)
            total = tl.sum(sums[number * TILING.unroll + tile], 0)[None, :]
            pointers = addresses[number] + block * region.columns.size + columns
            tl.store(pointers, total, columns < region.columns.size)
