"""Tile ranges and masks: which scores of a sequence exist and are visible.

A kernel's rows are queries and its columns keys, unless its shape is transposed.
"""

from typing import Any, NamedTuple

import triton
import triton.language as tl

from hipdnn_py.ir.attention import MASK_BLOCK
from hipdnn_triton.attention.lengths import Lengths
from hipdnn_triton.common.views import View, head_pointer

_MASK_BLOCK = tl.constexpr(MASK_BLOCK)


class Band(NamedTuple):
    """How many columns a row sees on each side of the diagonal. None is all of them."""

    left: Any
    right: Any


class Shape(NamedTuple):
    """A problem's sizes and structural masks, as a kernel argument."""

    heads: Any
    heads_per_k: Any
    heads_per_v: Any
    queries: Lengths
    keys: Lengths
    bottom_right: Any
    band: Band
    block_mask: View
    transposed: Any


class Work(NamedTuple):
    """One tile of rows, and the sequence that it is in."""

    batch: Any
    head: Any
    tile: Any
    queries: Any
    keys: Any
    first_granule: Any  # Of the sequence's queries.


class Scores(NamedTuple):
    """One sequence's score matrix. Row i meets the diagonal at column i + diagonal."""

    rows: Any
    columns: Any
    diagonal: Any


class TileRange(NamedTuple):
    """Column tiles [first, end) reach into the band; [first_whole, end_whole) lie inside it."""

    first: Any
    first_whole: Any
    end_whole: Any
    end: Any


class Tile(NamedTuple):
    """Where some scores are. `queries` and `keys` broadcast to the tile."""

    batch: Any
    head: Any
    queries: Any
    keys: Any
    query_count: Any
    key_count: Any
    diagonal: Any  # Query i meets it at key i + diagonal.


@triton.jit
def scores_of(shape: Shape, work: Work) -> Scores:
    rows, columns = work.queries, work.keys
    if shape.transposed:
        rows, columns = columns, rows
    return Scores(rows, columns, shape.bottom_right * (columns - rows))


@triton.jit
def tile_at(shape: Shape, work: Work, head: tl.tensor, rows: tl.tensor, columns: tl.tensor) -> Tile:
    queries, keys = rows[:, None], columns[None, :]
    if shape.transposed:
        queries, keys = keys, queries
    diagonal = shape.bottom_right * (work.keys - work.queries)
    return Tile(work.batch, head, queries, keys, work.queries, work.keys, diagonal)


@triton.jit
def column_tiles(shape: Shape, work: Work, ROWS: tl.constexpr, COLUMNS: tl.constexpr) -> TileRange:
    """The tiles to visit. Rows past the end count for nothing."""
    scores, first_row = scores_of(shape, work), work.tile * ROWS
    last_row = tl.minimum(first_row + ROWS, scores.rows) - 1
    any_from, all_from = 0, 0
    any_until = tl.where(first_row <= last_row, scores.columns, 0)
    all_until = any_until
    if shape.band.left is not None:
        any_from = tl.maximum(first_row + scores.diagonal - shape.band.left, 0)
        all_from = tl.maximum(last_row + scores.diagonal - shape.band.left, 0)
    if shape.band.right is not None:
        reach = scores.diagonal + shape.band.right + 1
        any_until = tl.maximum(tl.minimum(last_row + reach, any_until), 0)
        all_until = tl.maximum(tl.minimum(first_row + reach, all_until), 0)
    end = (any_until + COLUMNS - 1) // COLUMNS
    first = tl.where(any_from < any_until, any_from // COLUMNS, end)
    first_whole = tl.minimum((all_from + COLUMNS - 1) // COLUMNS, end)
    return TileRange(first, first_whole, tl.maximum(all_until // COLUMNS, first_whole), end)


@triton.jit
def visible_keys(shape: Shape, work: Work) -> tl.tuple:
    """The first key that some query of the sequence sees, and the one after the last."""
    diagonal = scores_of(shape, work).diagonal
    first, end = tl.cast(0, tl.int32), tl.where(work.queries > 0, work.keys, 0)
    if shape.band.left is not None:
        first = tl.maximum(diagonal - shape.band.left, 0)
    if shape.band.right is not None:
        end = tl.minimum(work.queries + diagonal + shape.band.right, end)
    return first, end


@triton.jit
def count_edge_tiles(tiles: TileRange) -> tl.tensor:
    return (tiles.end - tiles.first) - (tiles.end_whole - tiles.first_whole)


@triton.jit
def edge_tile(tiles: TileRange, index: tl.tensor) -> tl.tensor:
    """The `index`th of the tiles that need a mask."""
    tile = tiles.first + index
    return tl.where(tile < tiles.first_whole, tile, tile + tiles.end_whole - tiles.first_whole)


@triton.jit
def is_edge_tile(tiles: TileRange, tile: tl.tensor) -> tl.tensor:
    return (tile < tiles.first_whole) | (tile >= tiles.end_whole)


@triton.jit
def block_is_kept(
    shape: Shape, batch: tl.tensor, head: tl.tensor, row: tl.tensor, column: tl.tensor
) -> tl.tensor:
    """The block mask's bit for one score, and so for any tile that holds it."""
    if shape.block_mask.base is not None:
        query, key = tl.cast(row, tl.int64) // _MASK_BLOCK, tl.cast(column, tl.int64) // _MASK_BLOCK
        if shape.transposed:
            query, key = key, query
        offset = key // 8
        if shape.block_mask.column_stride is not None:
            offset *= shape.block_mask.column_stride
        offset += query * shape.block_mask.row_stride
        byte = tl.load(head_pointer(shape.block_mask, batch, head) + offset)
        return byte.to(tl.int32) >> (key % 8).to(tl.int32) & 1 != 0
    else:
        return tl.cast(1, tl.int1)


@triton.jit
def split_offsets(column_offsets: tl.tensor) -> tl.tuple:
    """In an MMA layout, bits 1 and 2 come from the thread's id, and the rest are constants."""
    return column_offsets & 6, column_offsets & ~6


@triton.jit
def visible(
    shape: Shape, work: Work, rows: tl.tensor, first_column: tl.tensor, column_offsets: tl.tensor
) -> tl.tensor:
    """The band's and the lengths' mask of the tile `rows` by `first_column + column_offsets`."""
    scores = scores_of(shape, work)
    rows, column_offsets = rows[:, None], column_offsets[None, :]
    last = scores.columns - 1
    if shape.band.right is not None:
        last = tl.minimum(rows + scores.diagonal + shape.band.right, last)
    last = tl.where(rows < scores.rows, last, -1)
    # Comparing constants with a per-row limit takes one instruction and no register each.
    by_thread, constant = split_offsets(column_offsets)
    mask = constant <= last - first_column - by_thread
    if shape.band.left is not None:
        mask &= constant >= rows + scores.diagonal - shape.band.left - first_column - by_thread
    return mask
