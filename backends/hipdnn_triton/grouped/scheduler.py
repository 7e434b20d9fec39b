"""Which tile a block of the grouped matmul computes. The host never learns the offsets.

A small kernel first checks the offsets and fills a table of *entries*. Each has an expert, and a
range of the axis that the offsets cut:

- Where they cut the rows, there is an entry for each row tile. The tiles of the rows that are left
  over have E as their expert.
- Where they cut the sums, there is an entry for each expert.

Wrong offsets leave every row over. The table then has NaN as its *addend*, which is otherwise 0 and
is added to every accumulator.
"""

from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.axes import along
from hipdnn_triton.common.field_types import Address, Constant, Scalar, Tile

ENTRY_FIELDS = tl.constexpr(3)  # The expert, the range's first index, and its end.
_PANEL_ROWS = tl.constexpr(2048)  # As in `gemm/scheduler.py`.


class EntryTable(NamedTuple):
    entries: Address
    total: Address  # Of the entries.
    addend: Address


class GroupedScheduler(NamedTuple):
    table: EntryTable
    experts: Scalar
    m: Scalar
    n: Scalar  # With a second B, the columns of one.
    k: Scalar
    cut_sums: Constant


class GroupedTile(NamedTuple):
    expert: Scalar
    first_row: Scalar
    end_row: Scalar  # Of the rows that the tile may write.
    first_column: Scalar
    first_k: Scalar
    end_k: Scalar
    k_tiles: Scalar


class Offsets(NamedTuple):
    hook: Hook
    length: Scalar
    first_piece: Scalar  # See `Segments`.


@triton.jit
def fill_entry_table(
    offsets: Offsets,
    scheduler: GroupedScheduler,
    TILE_M: tl.constexpr,
    PIECES: tl.constexpr,
    ENTRIES: tl.constexpr,
) -> None:
    """Every block reads all the offsets, and writes `ENTRIES` entries."""
    table, length = scheduler.table, scheduler.k if scheduler.cut_sums else scheduler.m
    pieces = tl.arange(0, PIECES)
    firsts, ends = _bound(offsets, pieces, length), _bound(offsets, pieces + 1, length)
    is_wrong = tl.max((firsts > ends).to(tl.int32), 0) > 0
    experts = pieces - offsets.first_piece
    is_expert = (experts >= 0) & (experts < scheduler.experts)
    firsts = tl.where(is_wrong, 0, firsts).to(tl.int32)
    if scheduler.cut_sums:
        ends = tl.where(is_wrong, 0, ends).to(tl.int32)
        counts = is_expert.to(tl.int32)
    else:
        ends = tl.where(is_wrong, tl.where(pieces == 0, length, 0), ends).to(tl.int32)
        experts = tl.where(is_expert & ~is_wrong, experts, scheduler.experts)
        counts = tl.cdiv(ends - firsts, TILE_M)

    numbers = tl.program_id(0) * ENTRIES + tl.arange(0, ENTRIES)
    in_piece = numbers[:, None] - (tl.cumsum(counts, 0) - counts)[None, :]
    is_owner = (in_piece >= 0) & (in_piece < counts[None, :])
    fields = experts[None, :], firsts[None, :] + in_piece * TILE_M, ends[None, :]
    total = tl.sum(counts, 0)
    for field in tl.static_range(ENTRY_FIELDS):
        values = tl.sum(tl.where(is_owner, fields[field], 0), 1)
        tl.store(table.entries + numbers * ENTRY_FIELDS + field, values, numbers < total)
    if tl.program_id(0) == 0:
        tl.store(table.total, total)
        tl.store(table.addend, tl.where(is_wrong, float("nan"), 0.0))


@triton.jit
def _bound(offsets: Offsets, places: Tile, length: Scalar) -> Tile:
    """From the list of 0, the offsets, and then the length again and again."""
    is_offset = (places > 0) & (places <= offsets.length)
    found = offsets.hook.function(0, ((places - 1, is_offset),), offsets.hook.inputs)
    return tl.where(is_offset, found, tl.where(places == 0, 0, length))


@triton.jit
def _tiles_across(scheduler: GroupedScheduler, CONFIG: tl.constexpr) -> Scalar:
    COLUMNS: tl.constexpr = CONFIG.tile_n // CONFIG.accumulators
    return (scheduler.n + COLUMNS - 1) // COLUMNS


@triton.jit
def _tiles_down(scheduler: GroupedScheduler, CONFIG: tl.constexpr) -> Scalar:
    """In one matrix of the result."""
    if scheduler.cut_sums:
        return (scheduler.m + CONFIG.tile_m - 1) // CONFIG.tile_m
    else:
        return tl.load(scheduler.table.total)


@triton.jit
def count_tiles(scheduler: GroupedScheduler, CONFIG: tl.constexpr) -> Scalar:
    matrices = scheduler.experts if scheduler.cut_sums else 1
    return matrices * _tiles_down(scheduler, CONFIG) * _tiles_across(scheduler, CONFIG)


@triton.jit
def grouped_tile_at(
    scheduler: GroupedScheduler, index: Scalar, CONFIG: tl.constexpr
) -> GroupedTile:
    """`first_column` counts those of one accumulator."""
    PANEL_HEIGHT: tl.constexpr = _PANEL_ROWS // CONFIG.tile_m
    down, across = _tiles_down(scheduler, CONFIG), _tiles_across(scheduler, CONFIG)
    matrix, in_matrix = index // (down * across), index % (down * across)
    panel_top = in_matrix // across // PANEL_HEIGHT * PANEL_HEIGHT
    in_panel, height = in_matrix - panel_top * across, tl.minimum(down - panel_top, PANEL_HEIGHT)
    row = panel_top + in_panel % height
    first_column = in_panel // height * (CONFIG.tile_n // CONFIG.accumulators)

    entry = scheduler.table.entries + ENTRY_FIELDS * (matrix if scheduler.cut_sums else row)
    expert, first, end = tl.load(entry), tl.load(entry + 1), tl.load(entry + 2)
    if scheduler.cut_sums:
        k_tiles = (end - first + CONFIG.tile_k - 1) // CONFIG.tile_k
        first_row = row * CONFIG.tile_m
        return GroupedTile(expert, first_row, scheduler.m, first_column, first, end, k_tiles)
    else:
        k_tiles = (scheduler.k + CONFIG.tile_k - 1) // CONFIG.tile_k
        k_tiles = tl.where(expert < scheduler.experts, k_tiles, 0)
        return GroupedTile(expert, first, end, first_column, 0, scheduler.k, k_tiles)


@triton.jit
def matrix_axis(
    scheduler: GroupedScheduler, tile: GroupedTile, BY_EXPERT: tl.constexpr
) -> tl.tuple:
    """The first axis of a tensor that has a matrix for each expert, or else only one."""
    return along(tile.expert if BY_EXPERT else 0 * tile.expert, scheduler.experts)
