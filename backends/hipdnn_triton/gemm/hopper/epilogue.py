"""From a consumer's accumulator to global memory.

The epilogue takes a *subtile* of columns at a time, so that the fused ops have registers to spare.
Its results go through staging tiles in shared memory, from which TMA stores them while the
consumer goes on. `staging.py` has the plan for those tiles.

A subtile's number is passed as a tensor where it can be. Triton then translates the function
once and not for each number, and still folds the constant later.
"""

from typing import NamedTuple

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import fence_async_shared, mbarrier, tma

from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.common.hopper.compat import keep_alive, tma_load, tma_store
from hipdnn_triton.gemm.hopper.mainloop import accumulator_layout
from hipdnn_triton.gemm.hopper.rope import for_both_of_pair
from hipdnn_triton.gemm.hopper.statistics import Running, mask_of, offsets, with_subtile
from hipdnn_triton.gemm.scheduler import WorkTile
from hipdnn_triton.gemm.statistics import Statistics


class Epilogue(NamedTuple):
    ops: Hook  # The fused pointwise ops.
    locate: Hook  # The op's own function from a `Subtile` to the hook's axes and TMA's coordinates.
    tables: Hook = Hook()  # It reads RoPE's tables, if the ops take those as arguments.


class StagedTensors(NamedTuple):
    """The results and then the inputs. Those that the epilogue does not have are None."""

    c: tma.tensor_descriptor
    second_c: tma.tensor_descriptor
    third_c: tma.tensor_descriptor
    d: tma.tensor_descriptor
    second_d: tma.tensor_descriptor


_FIRST_INPUT = gl.constexpr(StagedTensors._fields.index("d"))
_BY_ROWS = gl.constexpr(gl.BlockedLayout([1, 1], [1, 32], [4, 1], [1, 0]))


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
def start_loading_inputs(
    epilogue: Epilogue,
    tensors: StagedTensors,
    staging: gl.shared_memory_descriptor,
    loaded: gl.shared_memory_descriptor,
    work: WorkTile,
    first_row: Scalar,
    CONFIG: gl.constexpr,
) -> None:
    """The barrier `loaded` ends a phase once they are all there."""
    SUBTILES: gl.constexpr = CONFIG.staging_tiles // CONFIG.tiles_per_subtile
    tma.store_wait(0)  # The last work tile's results are in the same staging tiles.
    mbarrier.expect(loaded, SUBTILES * CONFIG.staged_inputs * tensors.d.block_type.nbytes)
    for subtile in gl.static_range(SUBTILES):
        start = _coordinates(epilogue, work, first_row, gl.to_tensor(subtile), CONFIG)
        for number in gl.static_range(CONFIG.staged_inputs):
            buffer = _staging_tile(staging, subtile, number, CONFIG)
            tma_load(tensors[_FIRST_INPUT + number], start, loaded, buffer)


@gluon.jit
def run_epilogue(
    accumulator: Tile,
    epilogue: Epilogue,
    statistics: Statistics,
    running: Running,
    tensors: StagedTensors,
    staging: gl.shared_memory_descriptor,
    work: WorkTile,
    first_row: Scalar,
    CONFIG: gl.constexpr,
) -> Running:
    """The caller has waited for the staged inputs. `staging` is None if nothing is staged."""
    if statistics is not None:
        mask = mask_of(_rows_inside(epilogue, work, first_row, CONFIG))
        counts = running.counts + mask.counts
        states: gl.tuple = ()

    parts = _split_columns(accumulator[0] if CONFIG.tail_n else accumulator, CONFIG.ops_n)
    if CONFIG.tail_n:
        parts = parts + _split_columns(accumulator[1], CONFIG.ops_n)
    PARTS: gl.constexpr = len(parts) // CONFIG.accumulators
    for part in gl.static_range(PARTS):
        place = _place(work, first_row, gl.to_tensor(part * CONFIG.ops_n), CONFIG)
        axes, _ = epilogue.locate.function(place, epilogue.locate.inputs, CONFIG)
        arguments = (parts[part],) if len(parts) == PARTS else (parts[part], parts[PARTS + part])
        if CONFIG.by_rows:
            arguments = (_by_rows(parts[part]),)
        for number in gl.static_range(CONFIG.staged_inputs):
            arguments = arguments + (_staged_input(staging, part, number, parts[part], CONFIG),)
        if epilogue.tables.function is not None:
            arguments = arguments + _tables(epilogue, place, parts[part], CONFIG)
        argument = arguments[0] if len(arguments) == 1 else arguments
        if CONFIG.staged_results == 0:
            epilogue.ops.function(argument, axes, epilogue.ops.inputs)
        else:
            returned = epilogue.ops.function(argument, axes, epilogue.ops.inputs)
            results = (returned,) if CONFIG.staged_results == 1 else returned
            _store(results, parts[part], part, epilogue, tensors, staging, work, first_row, CONFIG)
            if statistics is not None:
                buffer = _staging_tile(staging, part, 0, CONFIG)
                state = running.states[part]
                states = states + (with_subtile(statistics, state, buffer, mask, counts),)
    if statistics is not None:
        running = Running(counts, states)
    return running


@gluon.jit
def finish_stores(staging: gl.shared_memory_descriptor) -> None:
    """A consumer's last step. Shared memory must outlive the stores that read it.

    Triton does not know that those go on, and would give the staging tiles' memory to whatever
    comes after the last epilogue, such as a reduction.
    """
    tma.store_wait(0)
    keep_alive(staging)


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
def _place(work: WorkTile, first_row: Scalar, offset: Scalar, CONFIG: gl.constexpr) -> Subtile:
    """Of the columns that the fused ops take at a time, from `offset` in the work tile."""
    LAYOUT: gl.constexpr = _BY_ROWS if CONFIG.by_rows else accumulator_layout(CONFIG.ops_n, 16)
    return Subtile(
        batch=work.batch,
        first_row=first_row,
        first_column=work.first_column // CONFIG.accumulators + offset,
        row_offsets=gl.arange(0, CONFIG.consumer_m, gl.SliceLayout(1, LAYOUT))[:, None],
        column_offsets=gl.arange(0, CONFIG.ops_n, gl.SliceLayout(0, LAYOUT))[None, :],
    )


@gluon.jit
def _coordinates(
    epilogue: Epilogue, work: WorkTile, first_row: Scalar, subtile: Scalar, CONFIG: gl.constexpr
) -> gl.tuple:
    place = _place(work, first_row, subtile * CONFIG.subtile_n, CONFIG)
    return epilogue.locate.function(place, epilogue.locate.inputs, CONFIG)[1]


@gluon.jit
def _staging_tile(
    staging: gl.shared_memory_descriptor,
    SUBTILE: gl.constexpr,
    NUMBER: gl.constexpr,
    CONFIG: gl.constexpr,
) -> gl.shared_memory_descriptor:
    return staging.index((SUBTILE * CONFIG.tiles_per_subtile + NUMBER) % CONFIG.staging_tiles)


@gluon.jit
def _by_rows(part: Tile) -> Tile:
    SWIZZLED: gl.constexpr = gl.NVMMASharedLayout(128, part.dtype.primitive_bitwidth, rank=2)
    return gl.allocate_shared_memory(part.dtype, part.shape, SWIZZLED, part).load(_BY_ROWS)


@gluon.jit
def _staged_input(
    staging: gl.shared_memory_descriptor,
    SUBTILE: gl.constexpr,
    NUMBER: gl.constexpr,
    like: Tile,
    CONFIG: gl.constexpr,
) -> Tile:
    buffer = _staging_tile(staging, SUBTILE, NUMBER, CONFIG)
    return (buffer.permute((1, 0)) if CONFIG.c_is_transposed else buffer).load(like.type.layout)


@gluon.jit
def _store(
    results: gl.tuple,
    like: Tile,
    PART: gl.constexpr,
    epilogue: Epilogue,
    tensors: StagedTensors,
    staging: gl.shared_memory_descriptor,
    work: WorkTile,
    first_row: Scalar,
    CONFIG: gl.constexpr,
) -> None:
    SUBTILES: gl.constexpr = CONFIG.ops_n // CONFIG.subtile_n
    for subtile in gl.static_range(PART * SUBTILES, (PART + 1) * SUBTILES):
        start = _coordinates(epilogue, work, first_row, gl.to_tensor(subtile), CONFIG)
        for number in gl.static_range(CONFIG.staged_results):
            whole = gl.broadcast(results[number], like)[0]
            result = _split_columns(whole, CONFIG.subtile_n)[subtile % SUBTILES]
            buffer = _staging_tile(staging, subtile, number, CONFIG)
            if CONFIG.staged_inputs == 0:  # Until the last store from this buffer is done.
                # With a tail, the work tile before may have ended in the buffer that comes first.
                if CONFIG.tail_n > 0 and subtile + number == 0:
                    tma.store_wait(0)
                else:
                    tma.store_wait(CONFIG.staging_tiles - 1)
            buffer.store(result.permute(1, 0) if CONFIG.c_is_transposed else result)
            fence_async_shared()
            tma_store(tensors[number], start, buffer)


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
