"""From a consumer's accumulator to global memory.

The epilogue takes a *subtile* of columns at a time, so that the fused ops have registers to spare.
Its main result goes through a staging tile in shared memory, from which TMA stores it while the
consumer goes on. The generated hook stores any other result itself, through pointers.
"""

from typing import NamedTuple

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import fence_async_shared, tma

from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.common.hopper.compat import tma_store
from hipdnn_triton.gemm.hopper.mainloop import accumulator_layout
from hipdnn_triton.gemm.hopper.rope import for_both_of_pair
from hipdnn_triton.gemm.hopper.statistics import Running, mask_of, offsets, with_subtile
from hipdnn_triton.gemm.scheduler import WorkTile
from hipdnn_triton.gemm.statistics import Statistics


class Epilogue(NamedTuple):
    ops: Hook  # The fused pointwise ops.
    locate: Hook  # The op's own function from a `Subtile` to the hook's axes and TMA's coordinates.
    tables: Hook = Hook()  # It reads RoPE's tables, if the ops take those as arguments.


class Subtile(NamedTuple):
    """Where a part of the accumulator lies in the GEMM's C."""

    batch: gl.tuple
    first_row: Scalar
    first_column: Scalar
    row_offsets: Tile  # A column vector.
    column_offsets: Tile  # A row vector.


@gluon.jit
def _split_columns(accumulator: Tile, COLUMNS: gl.constexpr) -> gl.tuple:
    """Halves the tile until the parts have this many columns. No data moves between threads."""
    if accumulator.shape[1] == COLUMNS:
        LAYOUT: gl.constexpr = accumulator_layout(COLUMNS, 16)
        return (gl.convert_layout(accumulator, LAYOUT, assert_trivial=True),)
    else:
        halves = accumulator.reshape(accumulator.shape[0], 2, accumulator.shape[1] // 2)
        left, right = gl.split(halves.permute(0, 2, 1))
        return _split_columns(left, COLUMNS) + _split_columns(right, COLUMNS)


@gluon.jit
def run_epilogue(
    accumulator: Tile,
    epilogue: Epilogue,
    statistics: Statistics,
    running: Running,
    c: tma.tensor_descriptor,
    staging: gl.shared_memory_descriptor,
    work: WorkTile,
    first_row: Scalar,
    CONFIG: gl.constexpr,
) -> Running:
    """`c` is for the result that the ops return. It and `staging` are None if there is none."""
    LAYOUT: gl.constexpr = accumulator_layout(CONFIG.ops_n, 16)
    row_offsets = gl.arange(0, CONFIG.consumer_m, gl.SliceLayout(1, LAYOUT))[:, None]
    column_offsets = gl.arange(0, CONFIG.ops_n, gl.SliceLayout(0, LAYOUT))[None, :]
    first_column = work.first_column // CONFIG.accumulators
    if statistics is not None:
        mask = mask_of(_rows_inside(epilogue, work, first_row, CONFIG))
        counts = running.counts + mask.counts
        states: gl.tuple = ()

    parts = _split_columns(accumulator, CONFIG.ops_n)
    PARTS: gl.constexpr = len(parts) // CONFIG.accumulators
    for part in gl.static_range(PARTS):
        column = first_column + part * CONFIG.ops_n
        place = Subtile(work.batch, first_row, column, row_offsets, column_offsets)
        axes, _ = epilogue.locate.function(place, epilogue.locate.inputs, CONFIG)
        argument = parts[part] if CONFIG.accumulators == 1 else (parts[part], parts[PARTS + part])
        if epilogue.tables.function is not None:
            argument = (argument,) + _tables(epilogue, place, argument, CONFIG)
        if c is None:
            epilogue.ops.function(argument, axes, epilogue.ops.inputs)
        else:
            result = epilogue.ops.function(argument, axes, epilogue.ops.inputs)
            results = _split_columns(gl.broadcast(result, parts[part])[0], CONFIG.subtile_n)
            for number in gl.static_range(part * len(results), (part + 1) * len(results)):
                column = first_column + number * CONFIG.subtile_n
                place = Subtile(work.batch, first_row, column, row_offsets, column_offsets)
                buffer = staging.index(number % staging.shape[0])
                _store(results[number % len(results)], place, epilogue, c, staging, buffer, CONFIG)
                if statistics is not None:
                    state = running.states[number]
                    states = states + (with_subtile(statistics, state, buffer, mask, counts),)
    if statistics is not None:
        running = Running(counts, states)
    return running


@gluon.jit
def _tables(epilogue: Epilogue, place: Subtile, part: Tile, CONFIG: gl.constexpr) -> gl.tuple:
    LAYOUT: gl.constexpr = accumulator_layout(CONFIG.ops_n // 2, 16)
    rows = gl.arange(0, CONFIG.consumer_m, gl.SliceLayout(1, LAYOUT))[:, None]
    pairs = gl.arange(0, CONFIG.ops_n // 2, gl.SliceLayout(0, LAYOUT))[None, :]
    by_pair = Subtile(place.batch, place.first_row, place.first_column // 2, rows, pairs)
    axes, _ = epilogue.locate.function(by_pair, epilogue.locate.inputs, CONFIG)
    loaded = epilogue.tables.function(axes, epilogue.tables.inputs, None)
    tables: gl.tuple = ()
    for number in gl.static_range(len(loaded) - 1):
        tables = tables + (for_both_of_pair(loaded[number], part, CONFIG.pair_gap),)
    return tables


@gluon.jit
def _store(
    result: Tile,
    place: Subtile,
    epilogue: Epilogue,
    c: tma.tensor_descriptor,
    staging: gl.shared_memory_descriptor,
    buffer: gl.shared_memory_descriptor,
    CONFIG: gl.constexpr,
) -> None:
    _, coordinates = epilogue.locate.function(place, epilogue.locate.inputs, CONFIG)
    tma.store_wait(staging.shape[0] - 1)  # Until the last store from this buffer is done.
    buffer.store(result.permute(1, 0) if CONFIG.c_is_transposed else result)
    fence_async_shared()
    tma_store(c, coordinates, buffer)


@gluon.jit
def _rows_inside(
    epilogue: Epilogue, work: WorkTile, first_row: Scalar, CONFIG: gl.constexpr
) -> Tile:
    """Which of the consumer's rows exist, in the layout in which it takes statistics."""
    row_offsets, column_offsets = offsets(CONFIG)
    place = Subtile(work.batch, first_row, work.first_column, row_offsets, column_offsets)
    axes, _ = epilogue.locate.function(place, epilogue.locate.inputs, CONFIG)
    inside = gl.broadcast(row_offsets, column_offsets)[0] >= 0
    for number in gl.static_range(len(axes) - 1):
        inside &= axes[number][1]
    return inside
