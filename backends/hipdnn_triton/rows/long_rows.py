"""The kernels for rows that do not fit on the chip. They read a row once for each pass.

- `rows_in_passes` does all the passes over its rows.
- `rows_part` and `rows_merge` do one pass together, where the rows are too few to fill the GPU.

A *step* takes `TILING.unroll` whole tiles, with no mask. What the steps leave over is taken a tile
at a time. Nothing is atomic, so every run gives the same bits.
"""

from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.common.axes import unravel
from hipdnn_triton.common.field_types import Address, Scalar, Tile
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

# Where rows start at odd addresses, the steps start at a multiple of this many elements.
STEP_ALIGNMENT = tl.constexpr(8)
_EVICT_FIRST, _EVICT_LAST = tl.constexpr("evict_first"), tl.constexpr("evict_last")


class Partials(NamedTuple):
    """Scratch memory, for rows that several blocks share."""

    parts: Scalar
    counts: Address  # [parts]: how many columns each part has.
    states: tl.tuple  # For each total, an address for each member of its state: [rows, parts].
    totals: tl.tuple  # For each total, an address: [rows].


@triton.jit
def rows_in_passes(region: Region, TILING: tl.constexpr, ODD_STARTS: tl.constexpr) -> None:
    """With `ODD_STARTS` a tile has one row, and the body is as `odd_starts.py` makes it."""
    block, length = tl.program_id(0).to(region.columns.size.dtype), region.columns.size
    totals = unknown_totals(region, TILING.rows)
    for PASS in tl.static_range(region.passes):
        states, counts = _walk(region, totals, block, 0, length, PASS, TILING, ODD_STARTS)
        totals = _totals_after_pass(region, totals, states, counts, PASS)
    finish_rows(region, totals, unravel(row_indices(block, TILING.rows), region.rows))


@triton.jit
def rows_part(
    region: Region,
    partials: Partials,
    PASS: tl.constexpr,
    TILING: tl.constexpr,
    ODD_STARTS: tl.constexpr,
) -> None:
    """One pass over one part of a tile of rows."""
    STEP: tl.constexpr = TILING.unroll * TILING.columns
    block, length = tl.program_id(0).to(region.columns.size.dtype), region.columns.size
    if PASS % 2 == 1:  # What the last pass read last may still be in the L2 cache.
        block = tl.num_programs(0) - 1 - block
    row_tiles = tl.cdiv(region.rows.size, TILING.rows)
    row_tile, part = block % row_tiles, block // row_tiles
    span = tl.cdiv(length, partials.parts * STEP) * STEP
    first = tl.minimum(part * span, length)
    end = first + tl.minimum(span, length - first)

    rows = row_indices(row_tile, TILING.rows)
    totals = _earlier_totals(region, partials, rows, PASS)
    states, counts = _walk(region, totals, row_tile, first, end, PASS, TILING, ODD_STARTS)
    for number in tl.static_range(len(region.combiners)):
        if region.combiners[number].phase == PASS:
            state = combiners.merged(region.combiners[number], states[number], counts, end - first)
            store_state(partials, number, state, rows, rows < region.rows.size, part)
    tl.store(partials.counts + part, end - first)


@triton.jit
def store_state(
    partials: Partials, TOTAL: tl.constexpr, state: tl.tuple, rows: Tile, exists: Tile, part: Scalar
) -> None:
    for member in tl.static_range(len(state)):
        pointers = partials.states[TOTAL][member] + rows * partials.parts + part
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
    rows, parts = row_indices(block, TILING.rows), tl.arange(0, TILING.columns)[None, :]
    exists, is_part = rows < region.rows.size, parts < partials.parts
    states: tl.tuple = ()
    for number in tl.static_range(len(region.combiners)):
        empty = combiners.empty_state(region.combiners[number], TILING.rows, TILING.columns)
        state: tl.tuple = ()
        for member in tl.static_range(len(empty)):
            pointers = partials.states[number][member] + rows * partials.parts + parts
            state = state + (tl.load(pointers, exists & is_part, empty[member]),)
        states = states + (state,)
    counts = tl.load(partials.counts + parts, is_part, 0)
    earlier = _earlier_totals(region, partials, rows, PASS)
    totals = _totals_after_pass(region, earlier, states, counts, PASS)
    for number in tl.static_range(len(region.combiners)):
        if region.combiners[number].phase == PASS:
            tl.store(partials.totals[number] + rows, totals[number], exists)
    if IS_LAST:
        finish_rows(region, totals, unravel(rows, region.rows))


@triton.jit
def _totals_after_pass(
    region: Region, totals: tl.tuple, states: tl.tuple, counts: Tile, PASS: tl.constexpr
) -> tl.tuple:
    """This pass's totals are made from their lanes' states. The others stay as they are."""
    length = region.columns.size
    known: tl.tuple = ()
    for number in tl.static_range(len(region.combiners)):
        if region.combiners[number].phase == PASS:
            state = combiners.merged(region.combiners[number], states[number], counts, length)
            known = known + (combiners.finished(region.combiners[number], state, length),)
        else:
            known = known + (totals[number],)
    return known


@triton.jit
def _earlier_totals(region: Region, partials: Partials, rows: Tile, PASS: tl.constexpr) -> tl.tuple:
    """Those of the passes before this one, and stand-ins for the others."""
    unknown = unknown_totals(region, rows.shape[0])
    totals: tl.tuple = ()
    for number in tl.static_range(len(region.combiners)):
        if region.combiners[number].phase < PASS:
            totals = totals + (tl.load(partials.totals[number] + rows, rows < region.rows.size, 1),)
        else:
            totals = totals + (unknown[number],)
    return totals


@triton.jit
def _walk(
    region: Region,
    totals: tl.tuple,
    row_tile: Scalar,
    first: Scalar,
    end: Scalar,
    PASS: tl.constexpr,
    TILING: tl.constexpr,
    ODD_STARTS: tl.constexpr,
) -> tl.tuple:
    """One pass over some columns. Gives the lanes' states, and how many terms each lane saw."""
    STEP: tl.constexpr = TILING.unroll * TILING.columns
    row_axes = unravel(row_indices(row_tile, TILING.rows), region.rows)
    offsets = tl.arange(0, TILING.columns)[None, :]
    row_start = row_tile * region.columns.size if ODD_STARTS else None
    head = tl.minimum(-(row_start + first) & STEP_ALIGNMENT - 1, end - first) if ODD_STARTS else 0
    steps = (end - first - head) // STEP

    states: tl.tuple = ()
    for number in tl.static_range(len(region.combiners)):
        empty = combiners.empty_state(region.combiners[number], TILING.rows, TILING.columns)
        states = states + (empty,)
    whole = tl.full(offsets.shape, 1, tl.int1)
    for step in tl.range(0, steps, num_stages=TILING.stages):
        # Every other pass goes backwards, since what was read last may still be in the L2 cache.
        start = first + head + (steps - 1 - step if PASS % 2 == 1 else step) * STEP
        tiles: tl.tuple = ()
        for tile in tl.static_range(TILING.unroll):
            along_row = tile * TILING.columns + offsets
            axes = row_axes + _column_axes(region, start + along_row, whole)
            if ODD_STARTS:
                flat = (row_start + start) // STEP_ALIGNMENT * STEP_ALIGNMENT + along_row
                axes = axes + ((flat, whole),)
            tiles = tiles + (axes,)
        count = (step + 1) * TILING.unroll
        states = _with_tiles(region, totals, states, tiles, whole, count, PASS, TILING)

    counts = tl.zeros(offsets.shape, steps.dtype) + steps * TILING.unroll
    left_over = end - first - steps * STEP
    for done in tl.range(0, left_over, TILING.columns, num_stages=1):
        places = done + offsets
        inside, columns = places < left_over, first + steps * STEP + places
        if ODD_STARTS:
            columns = tl.where(places < head, first + places, columns)
        axes = row_axes + _column_axes(region, columns, inside)
        if ODD_STARTS:
            axes = axes + ((row_start + columns, inside),)
        states = _with_tiles(region, totals, states, (axes,), inside, counts + 1, PASS, TILING)
        counts += inside.to(counts.dtype)
    return states, counts


@triton.jit
def _column_axes(region: Region, columns: Tile, inside: Tile) -> tl.tuple:
    found = unravel(columns, region.columns)
    axes: tl.tuple = ()
    for number in tl.static_range(len(found)):
        axes = axes + ((found[number][0], inside),)
    return axes


@triton.jit
def _with_tiles(
    region: Region,
    totals: tl.tuple,
    states: tl.tuple,
    tiles: tl.tuple,
    inside: Tile,
    count: Tile,
    PASS: tl.constexpr,
    TILING: tl.constexpr,
) -> tl.tuple:
    """Runs the body on the tiles. The lanes that are `inside` have then seen `count` terms."""
    # Rows stay in the L2 cache until their last pass. With pipelined loads that gains nothing.
    IS_LAST: tl.constexpr = region.passes - 1 == PASS
    HAS_HINTS: tl.constexpr = TILING.stages == 1 and region.passes > 1
    EVICTION: tl.constexpr = (_EVICT_FIRST if IS_LAST else _EVICT_LAST) if HAS_HINTS else None
    results = compute_tiles(
        region, totals, read_tiles(region, tiles, EVICTION), tiles, PASS, EVICTION
    )
    new_states: tl.tuple = ()
    for number in tl.static_range(len(region.combiners)):
        if region.combiners[number].phase == PASS:
            more = combiners.state_of(region.combiners[number], terms_of(results, number, TILING))
            both = combiners.joined(
                region.combiners[number], states[number], more, len(tiles), count
            )
            new_states = new_states + (combiners.chosen(inside, both, states[number]),)
        else:
            new_states = new_states + (states[number],)
    return new_states
