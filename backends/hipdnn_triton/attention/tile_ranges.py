"""Which tiles of columns a work tile must visit, and which of those need a mask.

Tiles outside the band are skipped, and tiles wholly inside it need no mask. That leaves a few
masked tiles at each end of the range.
"""

from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.attention.geometry import ProblemShape, WorkTile, score_matrix
from hipdnn_triton.common.field_types import Scalar


class TileRange(NamedTuple):
    """The tiles [first, end) reach into the band. [first_unmasked, end_unmasked) lie inside it."""

    first: Scalar
    first_unmasked: Scalar
    end_unmasked: Scalar
    end: Scalar


@triton.jit
def column_tiles(
    shape: ProblemShape, work: WorkTile, ROWS: tl.constexpr, COLUMNS: tl.constexpr
) -> TileRange:
    """Rows past the end of the sequence count for nothing."""
    matrix = score_matrix(shape, work)
    first_row = work.row_tile * ROWS
    last_row = tl.minimum(first_row + ROWS, matrix.rows) - 1

    # Some row sees the columns [any_from, any_until), and every row sees [all_from, all_until).
    any_from, all_from = 0, 0
    any_until = tl.where(first_row <= last_row, matrix.columns, 0)
    all_until = any_until
    if shape.band.left is not None:
        any_from = tl.maximum(first_row + matrix.diagonal - shape.band.left, 0)
        all_from = tl.maximum(last_row + matrix.diagonal - shape.band.left, 0)
    if shape.band.right is not None:
        reach = matrix.diagonal + shape.band.right + 1
        any_until = tl.maximum(tl.minimum(last_row + reach, any_until), 0)
        all_until = tl.maximum(tl.minimum(first_row + reach, all_until), 0)

    end = (any_until + COLUMNS - 1) // COLUMNS
    first = tl.where(any_from < any_until, any_from // COLUMNS, end)
    first_unmasked = tl.minimum((all_from + COLUMNS - 1) // COLUMNS, end)
    end_unmasked = tl.maximum(all_until // COLUMNS, first_unmasked)
    return TileRange(first, first_unmasked, end_unmasked, end)


@triton.jit
def visible_keys(shape: ProblemShape, work: WorkTile) -> tl.tuple:
    """The first key that some query of the sequence sees, and the one after the last."""
    diagonal = score_matrix(shape, work).diagonal
    first = tl.cast(0, tl.int32)
    end = tl.where(work.query_count > 0, work.key_count, 0)
    if shape.band.left is not None:
        first = tl.maximum(diagonal - shape.band.left, 0)
    if shape.band.right is not None:
        end = tl.minimum(work.query_count + diagonal + shape.band.right, end)
    return first, end


@triton.jit
def needs_mask(tiles: TileRange, tile: Scalar) -> Scalar:
    return (tile < tiles.first_unmasked) | (tile >= tiles.end_unmasked)


@triton.jit
def count_masked_tiles(tiles: TileRange) -> Scalar:
    return (tiles.end - tiles.first) - (tiles.end_unmasked - tiles.first_unmasked)


@triton.jit
def masked_tile(tiles: TileRange, index: Scalar) -> Scalar:
    """The `index`th of the tiles that need a mask."""
    tile = tiles.first + index
    return tl.where(
        tile < tiles.first_unmasked, tile, tile + tiles.end_unmasked - tiles.first_unmasked
    )
