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
from hipdnn_triton.gemm.scheduler import WorkTile


class Epilogue(NamedTuple):
    ops: Hook  # The fused pointwise ops.
    locate: Hook  # The op's own function from a `Subtile` to the hook's axes and TMA's coordinates.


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
    c: tma.tensor_descriptor,
    staging: gl.shared_memory_descriptor,
    work: WorkTile,
    first_row: Scalar,
    CONFIG: gl.constexpr,
) -> None:
    """`c` is for the result that the ops return. It and `staging` are None if there is none."""
    LAYOUT: gl.constexpr = accumulator_layout(CONFIG.subtile_n, 16)
    row_offsets = gl.arange(0, CONFIG.consumer_m, gl.SliceLayout(1, LAYOUT))[:, None]
    column_offsets = gl.arange(0, CONFIG.subtile_n, gl.SliceLayout(0, LAYOUT))[None, :]
    parts = _split_columns(accumulator, CONFIG.subtile_n)
    for number in gl.static_range(len(parts)):
        subtile = Subtile(
            batch=work.batch,
            first_row=first_row,
            first_column=work.first_column + number * CONFIG.subtile_n,
            row_offsets=row_offsets,
            column_offsets=column_offsets,
        )
        axes, coordinates = epilogue.locate.function(subtile, epilogue.locate.inputs, CONFIG)
        if c is None:
            epilogue.ops.function(parts[number], axes, epilogue.ops.inputs)
        else:
            result = epilogue.ops.function(parts[number], axes, epilogue.ops.inputs)
            result, _ = gl.broadcast(result, parts[number])
            buffer = staging.index(number % staging.shape[0])
            tma.store_wait(staging.shape[0] - 1)  # Until the last store from this buffer is done.
            buffer.store(result.permute(1, 0) if CONFIG.c_is_transposed else result)
            fence_async_shared()
            tma_store(c, coordinates, buffer)
