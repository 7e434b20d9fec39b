"""Which kernel takes a row region, and with what tile. Each list starts with the heuristic's."""

from typing import NamedTuple

import attrs

from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.sizes import Size, maximum, minimum
from hipdnn_triton.pointwise.planner import BLOCKS_AT_ONCE, tile_length
from hipdnn_triton.pointwise.signatures import ReductionTiling

MOST_PARTS = 1024
_LONGEST_ON_CHIP = 16384
_MOST_WARPS = 16  # AMD's warps are twice as wide, and a block has at most 1,024 threads.
_REGISTERS = 65536  # Of an SM.
_OTHER_REGISTERS = 48  # Of a thread, for addresses and the like.
_VECTOR = 8  # The 16-bit elements in a thread's widest load.
_LINE = 64  # Those in a line of the cache. A tile is at least this long where memory is dense.
_WARPS_PER_SM = 32  # What splitting the columns aims for.
_FEWEST_WARPS_PER_SM, _FEWEST_BLOCKS_PER_SM = 24, 2  # That keep its memory busy.
_MOST_UNSPLIT_STEPS = 4  # A block that takes no more is done before two more launches would be.
_FEWEST_STEPS_PER_PART = 2
_MANY_ROWS = 2**20
_ELEMENTS_TO_FILL_SM = 8192  # With fewer, it is quicker to give each thread less to do.


@attrs.frozen(kw_only=True)
class RowsTiling(ReductionTiling):
    unroll: int  # How many tiles, side by side along a row, a block takes at once.
    stages: int  # How many steps a loop has in flight.

    @property
    def identifier(self) -> str:
        return f"{super().identifier}_u{self.unroll}_s{self.stages}"


class RowsShape(NamedTuple):
    rows: int
    columns: int
    rows_are_dense: bool  # Neighbouring rows, and not columns, are neighbours in memory.
    totals: int
    column_sums: int
    passes: int
    full_inputs: int  # The tensors of the region's whole size that it reads.
    keeps_order: bool = False

    @property
    def fewest_tile_rows(self) -> int:
        return tile_length(self.rows, _LINE) if self.rows_are_dense else 1

    @property
    def is_long(self) -> bool:
        room = _LONGEST_ON_CHIP // 2 if self.rows_are_dense else _LONGEST_ON_CHIP
        return self.columns * self.fewest_tile_rows > room

    @property
    def fits_on_chip(self) -> bool:
        may_walk = isinstance(self.columns, Size) and not (self.column_sums or self.keeps_order)
        if may_walk and self.rows <= BLOCKS_AT_ONCE:
            return False  # One kernel then serves all lengths, and so few rows stay in the cache.
        return not self.is_long


def tilings(shape: RowsShape, sm_count: int) -> list[RowsTiling]:
    if shape.column_sums:  # A block loops over rows, with the next two on their way.
        choices = (_on_chip(shape, vectors, stages=3) for vectors in (2, 3, 5))
        found = sorted(choices, key=lambda one: (_spills(shape, one), one.unroll * one.columns))
        found += [attrs.evolve(found[0], stages=stages) for stages in (2, 1)]
    elif shape.fits_on_chip:
        fills_gpu = shape.rows * shape.columns >= _ELEMENTS_TO_FILL_SM * sm_count
        found = [_on_chip(shape, vectors, 1) for vectors in ((5, 8, 3) if fills_gpu else (1, 3, 5))]
    elif not shape.is_long:  # It takes few steps, and unrolling them would only slow the compiler.
        found = [_in_passes(shape, sm_count, warps=8, unroll=1, stages=1)]
    else:
        loops = _usual_loop(shape, sm_count), (4, 4, 3), (8, 4, 3), (8, 4, 1), (16, 2, 1)
        found = [_in_passes(shape, sm_count, *loop) for loop in loops]
    return list(dict.fromkeys(found))


def by_length_alone(shape: RowsShape) -> RowsTiling:
    """The heuristic's for so many rows that none is split, whatever their real count."""
    shape = shape._replace(rows=_MANY_ROWS)
    if shape.is_long:
        return _in_passes(shape, sm_count=1, warps=8, unroll=4, stages=3)
    return _on_chip(shape, most_vectors=3, stages=1)


def _usual_loop(shape: RowsShape, sm_count: int) -> tuple[int, int, int]:
    """The warps, the unroll and the stages for long rows."""
    if shape.rows_are_dense or shape.rows < _FEWEST_BLOCKS_PER_SM * sm_count:
        return 8, 4, 3
    if shape.passes > 1:  # Few rows are under way at once, so they stay in the L2 cache.
        return 8, 8 if shape.full_inputs == 1 else 4, 1
    # A small block's waits hide behind its neighbours.
    enough = (warps for warps in (2, 4) if shape.rows * warps >= _FEWEST_WARPS_PER_SM * sm_count)
    return next(enough, 8), 4, 3


def registers(shape: RowsShape, tiling: RowsTiling) -> int:
    """The most that a thread gets beside column sums. These leave room for 16, 12 or 8 warps."""
    possible = [count for count in (128, 168, 255) if count * 32 * tiling.warps <= _REGISTERS]
    return next((count for count in possible if count >= _needed(shape, tiling)), possible[-1])


def blocks_per_sm(shape: RowsShape, tiling: RowsTiling) -> int:
    return _REGISTERS // (registers(shape, tiling) * 32 * tiling.warps)


def _needed(shape: RowsShape, tiling: RowsTiling) -> int:
    """A thread's registers: about one for each element, and for each of its sums and totals."""
    elements = tiling.unroll * tiling.rows * tiling.columns // (32 * tiling.warps)
    return elements * (1 + shape.totals + shape.column_sums) + _OTHER_REGISTERS


def _spills(shape: RowsShape, tiling: RowsTiling) -> bool:
    return _needed(shape, tiling) > registers(shape, tiling)


def _on_chip(shape: RowsShape, most_vectors: int, stages: int) -> RowsTiling:
    """A thread takes up to so many vectors. One warp reduces with no barrier, so warps are few."""
    narrowest = 1 if shape.rows_are_dense else tile_length(shape.columns, _LINE)
    widest = _MOST_WARPS * 32 * _VECTOR // shape.fewest_tile_rows
    columns = max(tile_length(cdiv(shape.columns, most_vectors), widest), narrowest)
    unroll = cdiv(shape.columns, columns)

    # Where a row has few tiles, a thread takes several rows.
    rows_per_thread = tile_length(most_vectors // unroll + 1, 8) // 2 or 1
    fewest_warps = 4 if shape.column_sums else 1
    rows = fewest_warps * 32 * _VECTOR * rows_per_thread // columns
    rows = tile_length(shape.rows, max(rows, shape.fewest_tile_rows), across=1)
    warps = max(_warps(rows * columns) // rows_per_thread, 1)
    return RowsTiling(
        rows=rows, columns=columns, warps=warps, parts=1, unroll=unroll, stages=stages
    )


def _in_passes(shape: RowsShape, sm_count: int, warps: int, unroll: int, stages: int) -> RowsTiling:
    rows = shape.fewest_tile_rows
    columns = tile_length(shape.columns, warps * 32 * _VECTOR // rows, across=shape.rows)
    row_tiles, steps = cdiv(shape.rows, rows), cdiv(shape.columns, unroll * columns)
    parts = 1
    if steps > _MOST_UNSPLIT_STEPS and row_tiles < _FEWEST_BLOCKS_PER_SM * sm_count:
        to_fill_gpu = _WARPS_PER_SM // warps * sm_count // row_tiles
        parts = maximum(minimum(to_fill_gpu, MOST_PARTS, steps // _FEWEST_STEPS_PER_PART), 1)
        parts = cdiv(steps, cdiv(steps, parts))  # None is empty.
    if steps <= _MOST_UNSPLIT_STEPS:  # Their shared memory would only keep other blocks out.
        stages = 1
    warps = _warps(rows * columns)
    return RowsTiling(
        rows=rows, columns=columns, warps=warps, parts=parts, unroll=unroll, stages=stages
    )


def _warps(tile_elements: int) -> int:
    """No two warps hold the same element. So a result may replace an input with no barrier."""
    return min(max(tile_elements // (32 * _VECTOR), 1), _MOST_WARPS)
