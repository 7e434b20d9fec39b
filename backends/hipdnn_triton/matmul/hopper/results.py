"""From a warpgroup's sums to memory, a chunk of columns at a time to spare registers."""

import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import fence_async_shared, tma

from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.hopper.compat import tma_store
from hipdnn_triton.matmul.hopper import tiles
from hipdnn_triton.matmul.jobs import Job


@gluon.jit
def _chunks(sums: gl.tensor, COLUMNS: gl.constexpr) -> tl.tuple:
    """No data moves between threads."""
    if sums.shape[1] == COLUMNS:
        return (gl.convert_layout(sums, tiles.sums_layout(COLUMNS, 16), assert_trivial=True),)
    else:
        halves = sums.reshape(sums.shape[0], 2, sums.shape[1] // 2).permute(0, 2, 1)
        left, right = gl.split(halves)
        return _chunks(left, COLUMNS) + _chunks(right, COLUMNS)


@gluon.jit
def finish(
    sums: gl.tensor,
    c: tma.tensor_descriptor,
    staging: gl.shared_memory_descriptor,
    epilogue: Hook,
    place: Hook,
    job: Job,
    first_row: gl.tensor,
    TILE: gl.constexpr,
) -> None:
    """If there is a descriptor `c`, the epilogue returns a result for TMA to store.

    From a chunk's first row and column, and the offsets in it, `place` gives the epilogue's axes
    and TMA's coordinates.
    """
    LAYOUT: gl.constexpr = tiles.sums_layout(TILE.chunk, 16)
    row_offsets = gl.arange(0, sums.shape[0], gl.SliceLayout(1, LAYOUT))[:, None]
    column_offsets = gl.arange(0, TILE.chunk, gl.SliceLayout(0, LAYOUT))[None, :]
    chunks = _chunks(sums, TILE.chunk)
    for number in gl.static_range(len(chunks)):
        first = (first_row, job.first_column + number * TILE.chunk)
        axes, corner = place.function(job, first, (row_offsets, column_offsets), place.inputs, TILE)
        if c is None:
            epilogue.function(chunks[number], axes, epilogue.inputs)
        else:
            result = epilogue.function(chunks[number], axes, epilogue.inputs)
            result, _ = gl.broadcast(result, chunks[number])
            tile = staging.index(number % staging.shape[0])
            tma.store_wait(staging.shape[0] - 1)
            tile.store(result.permute(1, 0) if TILE.c_is_transposed else result)
            fence_async_shared()
            tma_store(c, corner, tile)
