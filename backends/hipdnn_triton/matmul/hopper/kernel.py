"""The kernel: one warp loads tiles by TMA, and two warpgroups multiply them."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import tma

from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.axes import along
from hipdnn_triton.common.hopper.compat import tma_load
from hipdnn_triton.matmul import jobs
from hipdnn_triton.matmul.hopper import narrow, products, tiles
from hipdnn_triton.matmul.hopper.narrow import Scales
from hipdnn_triton.matmul.hopper.products import Shared, multiply
from hipdnn_triton.matmul.jobs import Job, Shape


@gluon.jit
def matmul_hopper(
    a: tma.tensor_descriptor,
    b: tma.tensor_descriptor,
    c: tma.tensor_descriptor,
    scales: Scales,
    epilogue: Hook,
    place: Hook,
    shape: Shape,
    TILE: gl.constexpr,
    SUM: gl.constexpr,
) -> None:
    WRITERS: gl.constexpr = 1 if scales.blocks is None else 2
    shared = products.new_shared(a, b, WRITERS, TILE)
    if scales.blocks is None:
        gl.warp_specialize(
            [
                (multiply, (c, epilogue, place, shared, None, shape, TILE, SUM, gl.constexpr(0))),
                (multiply, (c, epilogue, place, shared, None, shape, TILE, SUM, gl.constexpr(1))),
                (_load, (a, b, shared, shape, TILE)),
            ],
            worker_num_warps=[4, 1],
            worker_num_regs=[232, 40],
        )
    else:
        factors = narrow.new_factors(b.dtype, TILE)
        gl.warp_specialize(
            [
                (
                    multiply,
                    (c, epilogue, place, shared, factors, shape, TILE, SUM, gl.constexpr(0)),
                ),
                (
                    multiply,
                    (c, epilogue, place, shared, factors, shape, TILE, SUM, gl.constexpr(1)),
                ),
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
            slot, full = products.claim_slot(a, b, shared, count, TILE)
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
def place_in_matrix(
    job: Job, first: gl.tuple, offsets: gl.tuple, sizes: gl.tuple, TILE: gl.constexpr
) -> gl.tuple:
    axes = (along(first[0] + offsets[0], sizes[0]), along(first[1] + offsets[1], sizes[1]))
    return job.batch + axes, tiles.coordinates(job.batch, first[0], first[1], TILE.c_is_transposed)
