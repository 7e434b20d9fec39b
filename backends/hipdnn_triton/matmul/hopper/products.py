"""What the two math warpgroups do, for a matmul or a convolution.

They either share each tile, half of its rows each, or take alternate tiles and turns at the tensor
cores, so that one's epilogue runs beside the other's products.
"""

from typing import Any, NamedTuple

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import (
    mbarrier,
    tma,
    warpgroup_mma,
    warpgroup_mma_wait,
)

from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.hopper import ping_pong, pipeline
from hipdnn_triton.common.hopper.pipeline import CONSUMERS, slot_at
from hipdnn_triton.matmul import jobs
from hipdnn_triton.matmul.hopper import narrow, results, tiles
from hipdnn_triton.matmul.jobs import Shape


class Shared(NamedTuple):
    a: Any  # One tile for each slot and each warpgroup that shares it.
    b: Any
    ring: Any


@gluon.jit
def new_shared(
    a: tma.tensor_descriptor, b: tma.tensor_descriptor, WRITERS: gl.constexpr, TILE: gl.constexpr
) -> Shared:
    return Shared(
        tiles.new_tiles(a, TILE.stages * TILE.sharers),
        tiles.new_tiles(b, TILE.stages),
        pipeline.Ring(
            pipeline.barriers(TILE.stages, WRITERS), pipeline.barriers(TILE.stages, TILE.sharers)
        ),
    )


@gluon.jit
def claim_slot(
    a: tma.tensor_descriptor,
    b: tma.tensor_descriptor,
    shared: Shared,
    count: gl.tensor,
    TILE: gl.constexpr,
) -> gl.tuple:
    """For the loading warp: a free slot, and its barrier, which now expects a step's bytes."""
    pipeline.wait_until_empty(shared.ring, count)
    full, slot = slot_at(shared.ring.full, count), pipeline.slot_index(shared.b, count)
    mbarrier.expect(full, TILE.sharers * a.block_type.nbytes + b.block_type.nbytes)
    return slot, full


@gluon.jit
def multiply(
    c: tma.tensor_descriptor,
    epilogue: Hook,
    place: Hook,
    shared: Shared,
    factors: narrow.Factors,
    shape: Shape,
    TILE: gl.constexpr,
    SUM: gl.constexpr,
    GROUP: gl.constexpr,
) -> None:
    ROWS: gl.constexpr = TILE.rows // TILE.sharers
    PART: gl.constexpr = GROUP % TILE.sharers
    TAKES_TURNS: gl.constexpr = TILE.sharers < CONSUMERS
    LAYOUT: gl.constexpr = tiles.sums_layout(TILE.columns, shared.b.dtype.primitive_bitwidth)
    if c is not None:
        staging = tiles.new_tiles(c, 1 if TILE.chunk == TILE.columns else 2)
    else:
        staging: gl.constexpr = None  # type: ignore[no-redef]
    first, blocks = gl.program_id(0), gl.num_programs(0)
    own_jobs = (shape.jobs - first + blocks - 1) // blocks
    for number in range(GROUP // TILE.sharers, own_jobs, CONSUMERS // TILE.sharers):
        sums = gl.zeros([ROWS, TILE.columns], SUM, LAYOUT)
        start, end = number * shape.steps, (number + 1) * shape.steps
        if TAKES_TURNS and number > 0:
            ping_pong.wait(GROUP)
        for count in range(start, end):
            sums = _step(sums, shared, factors, count, count > start, TILE, PART)
        if TAKES_TURNS and number + 1 < own_jobs:
            ping_pong.hand_over(GROUP)
        if TILE.a_format == "" and not TILE.promotes:
            sums = warpgroup_mma_wait(0, deps=[sums])
            pipeline.release(shared.ring, end - 1)
        job = jobs.job_at(shape, first + number * blocks, TILE)
        results.finish(sums, c, staging, epilogue, place, job, job.first_row + PART * ROWS, TILE)
    if c is not None:
        tma.store_wait(0)


@gluon.jit
def _step(
    sums: gl.tensor,
    shared: Shared,
    factors: narrow.Factors,
    count: gl.tensor,
    has_previous: gl.tensor,
    TILE: gl.constexpr,
    PART: gl.constexpr,
) -> gl.tensor:
    pipeline.wait_until_full(shared.ring, count)
    slot = pipeline.slot_index(shared.b, count)
    a = tiles.upright(shared.a.index(slot * TILE.sharers + PART), TILE.a_is_transposed)
    b = tiles.upright(shared.b.index(slot), TILE.b_is_transposed)
    if TILE.a_format != "":
        sums = narrow.multiply(a, factors, b, sums, slot, TILE, PART)
        pipeline.release(shared.ring, count)
    elif TILE.promotes:  # Tensor cores keep only about 14 bits of a sum of FP8 products.
        partial = warpgroup_mma(a, b, gl.zeros_like(sums), use_acc=False)
        pipeline.release(shared.ring, count)
        sums += partial
    else:  # This step's products stay in flight, so it is the previous slot that is free.
        sums = warpgroup_mma_wait(1, deps=[warpgroup_mma(a, b, sums, is_async=True)])
        mbarrier.arrive(slot_at(shared.ring.empty, count - 1), pred=has_previous)
    return sums
