"""The tile scheduler: which tile of C a block computes, and over which part of K.

Work tiles are numbered down a *panel* of rows before they go across it, so that those in flight
share their operands in the L2 cache. Triton's matmul tutorial calls this grouped ordering, and
CUTLASS a threadblock swizzle. With panels that are two tiles high, the order is:

    0  2  4
    1  3  5
    6  7  8    The last panel may be lower.
"""

import math
from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.sizes import minimum
from hipdnn_triton.common.axes import Extent, make_extent, unravel
from hipdnn_triton.common.divisors import Divisor, fast_divmod, make_divisor
from hipdnn_triton.common.field_types import Address, Scalar
from hipdnn_triton.runtime.arguments import Integer

_PANEL_ROWS = 2048


class GemmSize(NamedTuple):
    """The sizes of a batch of GEMMs, on the host."""

    batch: tuple[int, ...]  # With split-K, the first axis counts the splits.
    m: int
    n: int
    k: int

    def work_tiles(self, tile_m: int, tile_n: int) -> int:
        return math.prod(self.batch) * cdiv(self.m, tile_m) * cdiv(self.n, tile_n)


class Bands(NamedTuple):
    """Equal parts of M whose mainloops differ in length. Each holds whole tiles."""

    rows: Scalar  # In one band.
    k_tiles: tuple[Scalar, ...]  # For each band.


class Exchange(NamedTuple):
    """Where the blocks of Stream-K hand each other partial sums. Each consumer has a slot."""

    sums: Address
    flags: Address


class TileScheduler(NamedTuple):
    """The kernel argument from which a block finds its work tiles."""

    batch: Extent
    # For each batch axis, how many of C's matrices in a row share one matrix of the operand.
    a_repeats: tuple[Scalar, ...]
    b_repeats: tuple[Scalar, ...]
    m: Scalar
    n: Scalar
    k: Scalar
    k_tiles: Scalar  # In the mainloop of one work tile.
    k_tiles_between_splits: Scalar  # 0 without split-K.
    work_tiles: Scalar
    tiles_per_matrix: Divisor
    tiles_per_panel: Divisor
    panel_height: Divisor  # In tiles.
    last_panel_height: Divisor
    bands: Bands | None = None  # With them, `k_tiles` is that of the longest.
    exchange: Exchange | None = None


class WorkTile(NamedTuple):
    batch: tl.tuple  # The axes that pick C's matrix, as in `common/axes.py`.
    first_row: Scalar
    first_column: Scalar
    first_k_tile: Scalar


def make_scheduler(size: GemmSize, tile: tuple[int, int, int], split_k: int) -> TileScheduler:
    tile_m, tile_n, tile_k = tile
    tiles_down, tiles_across = cdiv(size.m, tile_m), cdiv(size.n, tile_n)
    panel_height = minimum(tiles_down, cdiv(_PANEL_ROWS, tile_m))
    k_tiles = cdiv(cdiv(size.k, tile_k), split_k)
    no_repeats = (1,) * len(size.batch)
    return TileScheduler(
        batch=make_extent([Integer(count) for count in size.batch]),
        a_repeats=no_repeats,
        b_repeats=no_repeats,
        m=Integer(size.m),
        n=Integer(size.n),
        k=Integer(size.k),
        k_tiles=k_tiles,
        k_tiles_between_splits=k_tiles if split_k > 1 else 0,
        work_tiles=size.work_tiles(tile_m, tile_n),
        tiles_per_matrix=make_divisor(tiles_down * tiles_across),
        tiles_per_panel=make_divisor(panel_height * tiles_across),
        panel_height=make_divisor(panel_height),
        last_panel_height=make_divisor((tiles_down - 1) % panel_height + 1),
    )


def row_by_row(scheduler: TileScheduler, tiles_across: int) -> TileScheduler:
    """With panels that are one tile high."""
    one = make_divisor(1)
    return scheduler._replace(
        tiles_per_panel=make_divisor(tiles_across), panel_height=one, last_panel_height=one
    )


@triton.jit
def work_tile_at(scheduler: TileScheduler, index: Scalar, CONFIG: tl.constexpr) -> WorkTile:
    matrix, in_matrix = fast_divmod(index, scheduler.tiles_per_matrix)
    panel, in_panel = fast_divmod(in_matrix, scheduler.tiles_per_panel)
    column, row = fast_divmod(in_panel, scheduler.panel_height)
    panel_start = in_matrix - in_panel
    if panel_start > scheduler.tiles_per_matrix.size - scheduler.tiles_per_panel.size:
        column, row = fast_divmod(in_panel, scheduler.last_panel_height)
    row += panel * scheduler.panel_height.size
    batch = unravel(matrix, scheduler.batch)
    split, _ = batch[0]
    first_k_tile = split * scheduler.k_tiles_between_splits
    return WorkTile(
        batch=batch,
        first_row=row * CONFIG.tile_m,
        first_column=column * CONFIG.tile_n,
        first_k_tile=first_k_tile,
    )


@triton.jit
def k_tiles_at(scheduler: TileScheduler, index: Scalar, CONFIG: tl.constexpr) -> Scalar:
    """In the mainloop of this work tile."""
    k_tiles = scheduler.k_tiles
    if scheduler.bands is not None:
        row = work_tile_at(scheduler, index, CONFIG).first_row
        for band in tl.static_range(len(scheduler.bands.k_tiles)):
            if row >= band * scheduler.bands.rows:
                k_tiles = scheduler.bands.k_tiles[band]
    return k_tiles


@triton.jit
def operand_batch(work: WorkTile, repeats: tl.tuple) -> tl.tuple:
    """The axes that pick an operand's matrix."""
    axes: tl.tuple = ()
    for number in tl.static_range(len(repeats)):
        index, inside = work.batch[number]
        axes = axes + ((index // repeats[number], inside),)
    return axes
