"""The kernels of a row region. A tile's columns run along a row, whatever the layout in memory.

The whole region is one generated hook, the *body*: from the totals, to the terms of every total. A
kernel calls it once for each pass, and takes only the terms of that pass. The compiler drops the
rest, and the stand-ins for the totals that are not known yet go with it.

- `rows_on_chip` takes rows that fit one tile. It reads them once, since the compiler merges the
  passes' equal loads.
- `rows_in_passes` takes longer rows, and reads them once for each pass.
- `rows_part` and `rows_merge` do one pass together, where the rows are too few to fill the GPU.

Nothing is atomic, so every run gives the same bits.
"""

from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.axes import Extent, unravel
from hipdnn_triton.common.field_types import Address, Constant, Scalar, Tile
from hipdnn_triton.rows import combiners


class Region(NamedTuple):
    body: Hook
    row_epilogue: Hook  # Its function is None if it writes nothing.
    rows: Extent
    columns: Extent
    combiners: tl.tuple  # A `Combiner` for each total.
    total_count: Constant  # Triton 3.6 cannot take the length of a tuple that holds a string.
    passes: Constant  # The last one writes.


class Partials(NamedTuple):
    """Scratch memory, for rows that several blocks share."""

    parts: Scalar
    counts: Address  # [parts]: how many columns each part has.
    states: tl.tuple  # For each total, an address for each member of its state: [rows, parts].
    totals: tl.tuple  # For each total, an address: [rows].


@triton.jit
def rows_on_chip(
    region: Region, column_sums: tl.tuple, TILING: tl.constexpr, FILLS_TILE: tl.constexpr
) -> None:
    """`column_sums` has the address of each one's partial sums, which are [blocks, columns]."""
    block = tl.program_id(0).to(region.columns.size.dtype)
    columns = tl.arange(0, TILING.columns).to(region.columns.size.dtype)[None, :]
    inside = tl.full(columns.shape, 1, tl.int1) if FILLS_TILE else columns < region.columns.size
    if len(column_sums) == 0:
        _whole_rows(region, block, columns, inside, TILING)
    else:  # Each block takes many tiles, so that there are few partial sums.
        sums: tl.tuple = ()
        for number in tl.static_range(len(column_sums)):
            zeros = tl.zeros([TILING.rows, TILING.columns], column_sums[number].dtype.element_ty)
            sums = sums + (zeros,)
        row_tiles = tl.cdiv(region.rows.size, TILING.rows)
        for row_tile in tl.range(block, row_tiles, tl.num_programs(0), num_stages=TILING.stages):
            results = _whole_rows(region, row_tile, columns, inside, TILING)
            exists = _row_indices(row_tile, TILING.rows) < region.rows.size
            new_sums: tl.tuple = ()
            for number in tl.static_range(len(column_sums)):
                terms = tl.where(exists, results[region.total_count + number], 0)
                new_sums = new_sums + (sums[number] + terms,)
            sums = new_sums
        for number in tl.static_range(len(column_sums)):
            pointers = column_sums[number] + block * region.columns.size + columns
            tl.store(pointers, tl.sum(sums[number], 0)[None, :], inside)


@triton.jit
def _whole_rows(
    region: Region, row_tile: Scalar, columns: Tile, inside: Tile, TILING: tl.constexpr
) -> tl.tuple:
    """Does all the work of one tile of rows. Returns the body's results."""
    row_axes = unravel(_row_indices(row_tile, TILING.rows), region.rows)
    axes = row_axes + unravel(columns, region.columns)
    totals = _unknown_totals(region, TILING.rows)
    for PASS in tl.static_range(region.passes):
        results = region.body.function(totals, axes, region.body.inputs, region.passes - 1 == PASS)
        states: tl.tuple = ()
        for number in tl.static_range(region.total_count):
            terms = tl.broadcast_to(results[number], [TILING.rows, TILING.columns])
            states = states + (combiners.state_of(region.combiners[number], terms),)
        totals = _totals_after_pass(region, totals, states, inside, PASS)
    _finish_rows(region, totals, row_axes)
    return results


@triton.jit
def rows_in_passes(region: Region, TILING: tl.constexpr) -> None:
    block = tl.program_id(0).to(region.columns.size.dtype)
    row_axes = unravel(_row_indices(block, TILING.rows), region.rows)
    totals = _unknown_totals(region, TILING.rows)
    for PASS in tl.static_range(region.passes):
        states = _walk(region, totals, row_axes, 0, 1, PASS, TILING)
        counts = _lane_counts(region.columns.size, 0, 1, TILING.columns)
        totals = _totals_after_pass(region, totals, states, counts, PASS)
    _finish_rows(region, totals, row_axes)


@triton.jit
def _totals_after_pass(
    region: Region, totals: tl.tuple, states: tl.tuple, counts: Tile, PASS: tl.constexpr
) -> tl.tuple:
    """This pass's totals are made from their lanes' states. The others stay as they are."""
    length = region.columns.size
    new_totals: tl.tuple = ()
    for number in tl.static_range(region.total_count):
        if region.combiners[number].phase == PASS:
            state = combiners.merged(region.combiners[number], states[number], counts, length)
            new_totals = new_totals + (combiners.finished(region.combiners[number], state, length),)
        else:
            new_totals = new_totals + (totals[number],)
    return new_totals


@triton.jit
def rows_part(region: Region, partials: Partials, PASS: tl.constexpr, TILING: tl.constexpr) -> None:
    """One pass over one part of a tile of rows. A part has every `parts`th tile of columns."""
    block = tl.program_id(0).to(region.columns.size.dtype)
    row_tiles = tl.cdiv(region.rows.size, TILING.rows)
    rows, part = _row_indices(block % row_tiles, TILING.rows), block // row_tiles
    exists = rows < region.rows.size
    totals = _earlier_totals(region, partials, rows, PASS)
    states = _walk(region, totals, unravel(rows, region.rows), part, partials.parts, PASS, TILING)

    counts = _lane_counts(region.columns.size, part, partials.parts, TILING.columns)
    length = tl.sum(counts)
    tl.store(partials.counts + part, length)
    for number in tl.static_range(region.total_count):
        if region.combiners[number].phase == PASS:
            state = combiners.merged(region.combiners[number], states[number], counts, length)
            for member in tl.static_range(len(state)):
                pointers = partials.states[number][member] + rows * partials.parts + part
                tl.store(pointers, state[member], exists)


@triton.jit
def rows_merge(
    region: Region,
    partials: Partials,
    PASS: tl.constexpr,
    IS_LAST: tl.constexpr,
    TILING: tl.constexpr,
) -> None:
    """Makes the totals of one pass from the states of its parts, which are a tile's columns."""
    block = tl.program_id(0).to(region.columns.size.dtype)
    rows, parts = _row_indices(block, TILING.rows), tl.arange(0, TILING.columns)[None, :]
    exists, length = rows < region.rows.size, region.columns.size
    counts = tl.load(partials.counts + parts, parts < partials.parts, 0)
    earlier = _earlier_totals(region, partials, rows, PASS)
    totals: tl.tuple = ()
    for number in tl.static_range(region.total_count):
        if region.combiners[number].phase == PASS:
            state: tl.tuple = ()
            for member in tl.static_range(region.combiners[number].state_size):
                pointers = partials.states[number][member] + rows * partials.parts + parts
                state = state + (tl.load(pointers, exists & (parts < partials.parts), 0),)
            state = combiners.merged(region.combiners[number], state, counts, length)
            total = combiners.finished(region.combiners[number], state, length)
            tl.store(partials.totals[number] + rows, total, exists)
            totals = totals + (total,)
        else:
            totals = totals + (earlier[number],)
    if IS_LAST:
        _finish_rows(region, totals, unravel(rows, region.rows))


@triton.jit
def _walk(
    region: Region,
    totals: tl.tuple,
    row_axes: tl.tuple,
    part: Scalar,
    parts: Scalar,
    PASS: tl.constexpr,
    TILING: tl.constexpr,
) -> tl.tuple:
    """One pass over a part's columns. The states of other passes' totals stay empty."""
    states: tl.tuple = ()
    for number in tl.static_range(region.total_count):
        state = combiners.empty_state(region.combiners[number], TILING.rows, TILING.columns)
        states = states + (state,)
    tiles = tl.cdiv(region.columns.size, TILING.columns)
    for step in tl.range(0, tl.cdiv(tiles - part, parts), num_stages=TILING.stages):
        first = (part + step * parts) * TILING.columns
        columns = (first + tl.arange(0, TILING.columns))[None, :]
        axes = row_axes + unravel(columns, region.columns)
        results = region.body.function(totals, axes, region.body.inputs, region.passes - 1 == PASS)
        inside, count = columns < region.columns.size, tl.cast(step + 1, tl.float32)
        new_states: tl.tuple = ()
        for number in tl.static_range(region.total_count):
            if region.combiners[number].phase == PASS:
                terms = tl.broadcast_to(results[number], [TILING.rows, TILING.columns])
                new_states = new_states + (
                    combiners.updated(
                        region.combiners[number], states[number], terms, inside, count
                    ),
                )
            else:
                new_states = new_states + (states[number],)
        states = new_states
    return states


@triton.jit
def _lane_counts(length: Scalar, part: Scalar, parts: Scalar, COLUMNS: tl.constexpr) -> Tile:
    """How many of a row's terms each lane of a part sees."""
    first_columns = part * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    return tl.cdiv(tl.maximum(length - first_columns, 0), parts * COLUMNS)


@triton.jit
def _row_indices(row_tile: Scalar, ROWS: tl.constexpr) -> Tile:
    return (row_tile * ROWS + tl.arange(0, ROWS))[:, None]


@triton.jit
def _unknown_totals(region: Region, ROWS: tl.constexpr) -> tl.tuple:
    totals: tl.tuple = ()
    for number in tl.static_range(region.total_count):
        totals = totals + (tl.full([ROWS, 1], 1, region.combiners[number].dtype),)
    return totals


@triton.jit
def _earlier_totals(region: Region, partials: Partials, rows: Tile, PASS: tl.constexpr) -> tl.tuple:
    """Those of the passes before this one, and stand-ins for the others."""
    unknown = _unknown_totals(region, rows.shape[0])
    totals: tl.tuple = ()
    for number in tl.static_range(region.total_count):
        if region.combiners[number].phase < PASS:
            totals = totals + (tl.load(partials.totals[number] + rows, rows < region.rows.size, 1),)
        else:
            totals = totals + (unknown[number],)
    return totals


@triton.jit
def _finish_rows(region: Region, totals: tl.tuple, row_axes: tl.tuple) -> None:
    if region.row_epilogue.function is not None:
        region.row_epilogue.function(totals, row_axes, region.row_epilogue.inputs, True)
