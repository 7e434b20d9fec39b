"""Lengths, tile ranges and masks: which scores of a sequence exist and are visible."""

from typing import Any, NamedTuple

import triton
import triton.language as tl

from hipdnn_py.nodes.sdpa.problem import Attention


class Band(NamedTuple):
    """How many columns a row sees on each side of the diagonal. None is all of them."""

    left: Any
    right: Any


class Shape(NamedTuple):
    """A problem's sizes and band, as a kernel argument."""

    heads: Any
    heads_per_k: Any
    heads_per_v: Any
    queries: Any
    keys: Any
    bottom_right: Any
    band: Band
    transposed: Any  # Whether the kernel's rows are keys, and its columns queries.


def shape_of(problem: Attention, *, transposed: bool = False) -> Shape:
    band = problem.band
    return Shape(
        problem.heads,
        problem.heads_per_k,
        problem.heads_per_v,
        problem.queries,
        problem.keys,
        int(band.bottom_right),
        Band(band.right, band.left) if transposed else Band(band.left, band.right),
        tl.constexpr(transposed),
    )


class Scores(NamedTuple):
    """One sequence's score matrix. Row i meets the diagonal at column i + diagonal."""

    rows: Any
    columns: Any
    diagonal: Any


class TileRange(NamedTuple):
    """Column tiles [first, end) hold a visible score; [first_whole, end_whole) hold no other."""

    first: Any
    first_whole: Any
    end_whole: Any
    end: Any


@triton.jit
def scores_of(shape: Shape) -> Scores:
    rows, columns = shape.queries, shape.keys
    if shape.transposed:
        rows, columns = columns, rows
    return Scores(rows, columns, shape.bottom_right * (columns - rows))


@triton.jit
def column_tiles(
    scores: Scores, band: Band, first_row: tl.tensor, ROWS: tl.constexpr, COLUMNS: tl.constexpr
) -> TileRange:
    """The tiles to visit for `ROWS` rows. Rows past the end count for nothing."""
    last_row = tl.minimum(first_row + ROWS, scores.rows) - 1
    any_from, all_from = 0, 0
    any_until, all_until = scores.columns, scores.columns
    if band.left is not None:
        any_from = tl.maximum(first_row + scores.diagonal - band.left, 0)
        all_from = tl.maximum(last_row + scores.diagonal - band.left, 0)
    if band.right is not None:
        any_until = tl.maximum(
            tl.minimum(last_row + scores.diagonal + band.right + 1, scores.columns), 0
        )
        all_until = tl.maximum(
            tl.minimum(first_row + scores.diagonal + band.right + 1, scores.columns), 0
        )
    end = (any_until + COLUMNS - 1) // COLUMNS
    first = tl.where(any_from < any_until, any_from // COLUMNS, end)
    first_whole = tl.minimum((all_from + COLUMNS - 1) // COLUMNS, end)
    return TileRange(first, first_whole, tl.maximum(all_until // COLUMNS, first_whole), end)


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
def visible(
    scores: Scores, band: Band, rows: tl.tensor, first_column: tl.tensor, column_offsets: tl.tensor
) -> tl.tensor:
    """The mask of the tile `rows` by `first_column + column_offsets`."""
    rows, column_offsets = rows[:, None], column_offsets[None, :]
    last = scores.columns - 1
    if band.right is not None:
        last = tl.minimum(rows + scores.diagonal + band.right, last)
    last = tl.where(rows < scores.rows, last, -1)
    # In an MMA layout these two bits come from the thread's id, and the rest are constants.
    # Comparing constants with a per-row limit takes one instruction and no register each.
    by_thread = column_offsets & 6
    constant = column_offsets & ~6
    mask = constant <= last - first_column - by_thread
    if band.left is not None:
        mask &= constant >= rows + scores.diagonal - band.left - first_column - by_thread
    return mask
