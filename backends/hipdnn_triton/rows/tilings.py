"""Which kernel takes a row region, and with what tile. Each list starts with the heuristic's."""

from typing import NamedTuple

import attrs

from hipdnn_py.ir.layout import cdiv
from hipdnn_triton.pointwise.planner import tile_length
from hipdnn_triton.pointwise.signatures import ReductionTiling

MOST_PARTS = 1024
_LARGEST_TILE_ON_CHIP = 16384
_MOST_WARPS = 16  # AMD's warps are twice as wide, and a block has at most 1,024 threads.
_DENSE_ROWS = 64  # In a tile, where it is the rows that lie side by side in memory.
_WARPS_PER_SM = 32  # What splitting the columns aims for.
_MOST_UNSPLIT_TILES = 16  # A block that takes no more is done before two more launches would be.
_FEWEST_TILES_PER_PART = 4
_ELEMENTS_TO_FILL_SM = 8192  # With fewer, it is quicker to give each thread less to do.


@attrs.frozen(kw_only=True)
class RowsTiling(ReductionTiling):
    stages: int  # How many tiles a loop has in flight.

    @property
    def identifier(self) -> str:
        return f"{super().identifier}_s{self.stages}"


class RowsShape(NamedTuple):
    rows: int
    columns: int
    rows_are_dense: bool  # Neighbouring rows, and not columns, are neighbours in memory.
    has_column_sums: bool


def tilings(shape: RowsShape, sm_count: int) -> list[RowsTiling]:
    if shape.has_column_sums:  # The sums take registers too, and a block loops over tiles.
        found = [_on_chip(shape, *choice) for choice in ((16, 3), (16, 1), (8, 3), (32, 3))]
    elif _fits_on_chip(shape):
        fills_gpu = shape.rows * shape.columns >= _ELEMENTS_TO_FILL_SM * sm_count
        per_thread = (32, 16, 8) if fills_gpu else (8, 16, 32)
        found = [_on_chip(shape, elements, 1) for elements in per_thread]
    else:
        choices = (2048, 8, 4), (4096, 8, 3), (8192, 16, 3), (4096, 8, 1), (2048, 4, 1)
        found = [_in_passes(shape, sm_count, *choice) for choice in choices]
    return list(dict.fromkeys(found))


def _fits_on_chip(shape: RowsShape) -> bool:
    rows = tile_length(shape.rows, _DENSE_ROWS) if shape.rows_are_dense else 1
    return shape.columns * rows <= _LARGEST_TILE_ON_CHIP // (2 if shape.rows_are_dense else 1)


def _on_chip(shape: RowsShape, per_thread: int, stages: int) -> RowsTiling:
    """One warp reduces with no barrier, so a tile is as small as its rows allow."""
    columns = tile_length(shape.columns, _LARGEST_TILE_ON_CHIP)
    fewest_warps = 4 if shape.has_column_sums else 1
    rows = max(32 * fewest_warps * per_thread // columns, _DENSE_ROWS * shape.rows_are_dense)
    return _tiling(tile_length(shape.rows, rows), columns, per_thread, stages, parts=1)


def _in_passes(
    shape: RowsShape, sm_count: int, elements: int, warps: int, stages: int
) -> RowsTiling:
    rows = tile_length(shape.rows, _DENSE_ROWS) if shape.rows_are_dense else 1
    columns = tile_length(shape.columns, elements // rows)
    row_tiles, column_tiles = cdiv(shape.rows, rows), cdiv(shape.columns, columns)
    parts = 1
    if column_tiles > _MOST_UNSPLIT_TILES and row_tiles < 2 * sm_count:
        to_fill_gpu = _WARPS_PER_SM // warps * sm_count // row_tiles
        parts = max(min(to_fill_gpu, column_tiles // _FEWEST_TILES_PER_PART, MOST_PARTS), 1)
    return _tiling(rows, columns, elements // (32 * warps), stages, parts)


def _tiling(rows: int, columns: int, per_thread: int, stages: int, parts: int) -> RowsTiling:
    """No two warps hold the same element. So a result may replace an input with no barrier."""
    warps = min(max(rows * columns // (32 * per_thread), 1), _MOST_WARPS)
    return RowsTiling(rows=rows, columns=columns, warps=warps, parts=parts, stages=stages)
