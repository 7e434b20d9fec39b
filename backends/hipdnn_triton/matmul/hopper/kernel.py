"""The kernel: one warp loads tiles by TMA, and two warpgroups multiply them.

The warpgroups either share each tile, half of its rows each, or take alternate tiles and turns at
the tensor cores, so that one's epilogue runs beside the other's products.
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

from hipdnn_triton.codegen import Hook
from hipdnn_triton.hopper import pipeline
from hipdnn_triton.hopper.compat import tma_load
from hipdnn_triton.hopper.pipeline import GROUPS, at
from hipdnn_triton.matmul import jobs
from hipdnn_triton.matmul.hopper import narrow, results, tiles
from hipdnn_triton.matmul.hopper.narrow import Scales
from hipdnn_triton.matmul.jobs import Shape


class Shared(NamedTuple):
    a: Any  # One tile for each slot and each warpgroup that shares it.
    b: Any
    ring: Any


@gluon.jit
def matmul_hopper(
    a: tma.tensor_descriptor,
    b: tma.tensor_descriptor,
    c: tma.tensor_descriptor,
    scales: Scales,
    epilogue: Hook,
    shape: Shape,
    TILE: gl.constexpr,
    SUM: gl.constexpr,
) -> None:
    WRITERS: gl.constexpr = 1 if scales.blocks is None else 2
    shared = Shared(
        tiles.new_tiles(a, TILE.stages * TILE.sharers),
        tiles.new_tiles(b, TILE.stages),
        pipeline.Ring(
            pipeline.barriers(TILE.stages, WRITERS), pipeline.barriers(TILE.stages, TILE.sharers)
        ),
    )
    if scales.blocks is None:
        gl.warp_specialize(
            [
                (_multiply, (c, epilogue, shared, None, shape, TILE, SUM, gl.constexpr(0))),
                (_multiply, (c, epilogue, shared, None, shape, TILE, SUM, gl.constexpr(1))),
                (_load, (a, b, shared, shape, TILE)),
            ],
            worker_num_warps=[4, 1],
            worker_num_regs=[232, 40],
        )
    else:
        factors = narrow.new_factors(b.dtype, TILE)
        gl.warp_specialize(
            [
                (_multiply, (c, epilogue, shared, factors, shape, TILE, SUM, gl.constexpr(0))),
                (_multiply, (c, epilogue, shared, factors, shape, TILE, SUM, gl.constexpr(1))),
                (narrow.load_scales, (scales, factors, shared.ring, shape, TILE)),
                (_load, (a, b, shared, shape, TILE)),
            ],
            worker_num_warps=[4, 2, 1],
            worker_num_regs=[168, 168, 168] if TILE.columns <= 64 else [216, 72, 72],
        )


@gluon.jit
def _load(
    a: tma.tensor_descriptor,
    b: tma.tensor_descriptor,
    shared: Shared,
    shape: Shape,
    TILE: gl.constexpr,
) -> None:
    A_DEPTH: gl.constexpr = shared.a.shape[1 if TILE.a_is_transposed else 2]  # Halved if packed.
    count = 0
    for position in range(gl.program_id(0), shape.jobs, gl.num_programs(0)):
        job = jobs.job_at(shape, position, TILE)
        a_batch = jobs.batch_of_operand(job, shape.a_repeats)
        b_batch = jobs.batch_of_operand(job, shape.b_repeats)
        for step in range(job.first_step, job.first_step + shape.steps):
            pipeline.wait_until_free(shared.ring, count)
            full, slot = at(shared.ring.full, count), pipeline.slot_of(shared.b, count)
            mbarrier.expect(full, TILE.sharers * a.block_type.nbytes + b.block_type.nbytes)
            for part in gl.static_range(TILE.sharers):
                row = job.first_row + part * (TILE.rows // TILE.sharers)
                place = tiles.coordinates(a_batch, row, step * A_DEPTH, TILE.a_is_transposed)
                tma_load(a, place, full, shared.a.index(slot * TILE.sharers + part))
            place = tiles.coordinates(
                b_batch, step * TILE.depth, job.first_column, TILE.b_is_transposed
            )
            tma_load(b, place, full, shared.b.index(slot))
            count += 1


@gluon.jit
def _multiply(
    c: tma.tensor_descriptor,
    epilogue: Hook,
    shared: Shared,
    factors: gl.shared_memory_descriptor,
    shape: Shape,
    TILE: gl.constexpr,
    SUM: gl.constexpr,
    GROUP: gl.constexpr,
) -> None:
    ROWS: gl.constexpr = TILE.rows // TILE.sharers
    PART: gl.constexpr = GROUP % TILE.sharers
    TAKES_TURNS: gl.constexpr = TILE.sharers < GROUPS
    LAYOUT: gl.constexpr = tiles.sums_layout(TILE.columns, shared.b.dtype.primitive_bitwidth)
    if c is not None:
        staging = tiles.new_tiles(c, 1 if TILE.chunk == TILE.columns else 2)
    else:
        staging: gl.constexpr = None  # type: ignore[no-redef]
    first, blocks = gl.program_id(0), gl.num_programs(0)
    own_jobs = (shape.jobs - first + blocks - 1) // blocks
    for number in range(GROUP // TILE.sharers, own_jobs, GROUPS // TILE.sharers):
        sums = gl.zeros([ROWS, TILE.columns], SUM, LAYOUT)
        start, end = number * shape.steps, (number + 1) * shape.steps
        if TAKES_TURNS and number > 0:
            pipeline.wait_for_turn(GROUP)
        for count in range(start, end):
            sums = _step(sums, shared, factors, count, count > start, TILE, PART)
        if TAKES_TURNS and number + 1 < own_jobs:
            pipeline.pass_turn(GROUP)
        if TILE.a_format == "" and not TILE.promotes:
            sums = warpgroup_mma_wait(0, deps=[sums])
            pipeline.release(shared.ring, end - 1)
        job = jobs.job_at(shape, first + number * blocks, TILE)
        results.finish(sums, c, staging, epilogue, shape, job, job.first_row + PART * ROWS, TILE)
    if c is not None:
        tma.store_wait(0)


@gluon.jit
def _step(
    sums: gl.tensor,
    shared: Shared,
    factors: gl.shared_memory_descriptor,
    count: gl.tensor,
    has_previous: gl.tensor,
    TILE: gl.constexpr,
    PART: gl.constexpr,
) -> gl.tensor:
    pipeline.wait_until_full(shared.ring, count)
    slot = pipeline.slot_of(shared.b, count)
    a = tiles.upright(shared.a.index(slot * TILE.sharers + PART), TILE.a_is_transposed)
    b = tiles.upright(shared.b.index(slot), TILE.b_is_transposed)
    if TILE.a_format != "":
        if factors is not None:
            own = factors.index(slot).slice(PART * a.shape[0], a.shape[0])
            sums = narrow.multiply(a, own, b, sums, TILE)
        else:
            sums = narrow.multiply(a, None, b, sums, TILE)
        pipeline.release(shared.ring, count)
    elif TILE.promotes:  # Tensor cores keep only about 14 bits of a sum of FP8 products.
        partial = warpgroup_mma(a, b, gl.zeros_like(sums), use_acc=False)
        pipeline.release(shared.ring, count)
        sums += partial
    else:  # This step's products stay in flight, so it is the previous slot that is free.
        sums = warpgroup_mma_wait(1, deps=[warpgroup_mma(a, b, sums, is_async=True)])
        mbarrier.arrive(at(shared.ring.free, count - 1), pred=has_previous)
    return sums
