"""A consumer warpgroup of the backward kernel: its loop, and the order of its products.

With keys as rows, an iteration has up to five products. S and dP come first. P and dS follow from
them, and then dV += P dO, dQ = dS^T K and dK += dS Q run one behind the other.
"""

import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import warpgroup_mma, warpgroup_mma_wait

from hipdnn_triton.attention import dropout, geometry
from hipdnn_triton.attention.backward.row_terms import first_row_term
from hipdnn_triton.attention.geometry import ProblemShape
from hipdnn_triton.attention.hopper import layouts, wgmma, work_tiles
from hipdnn_triton.attention.hopper.backward import dq_accumulator, p_and_ds
from hipdnn_triton.attention.hopper.backward.records import (
    BackwardStorage,
    BackwardTask,
    GradientOutputs,
    Residuals,
    own_rows,
    streamed_tiles,
)
from hipdnn_triton.attention.hopper.layouts import WARPGROUP_ROWS
from hipdnn_triton.attention.hopper.work_tiles import NO_MORE_WORK
from hipdnn_triton.attention.modifiers import Modifiers, head_state
from hipdnn_triton.common.field_types import Scalar
from hipdnn_triton.common.hopper import compiler_hints, pipeline
from hipdnn_triton.common.hopper.pipeline import slot_at


@gluon.jit
def consumer(
    outputs: GradientOutputs,
    residuals: Residuals,
    storage: BackwardStorage,
    shape: ProblemShape,
    heads_per_block: Scalar,
    modifiers: Modifiers,
    TILING: gl.constexpr,
    PLAIN: gl.constexpr,
    GROUP: gl.constexpr,
) -> None:
    received, iteration = 0, 0
    work = work_tiles.receive(storage.queue, storage.stationary_ring, received, shape)
    while work.head != NO_MORE_WORK:
        tiles = p_and_ds.mark_residuals(streamed_tiles(shape, work, TILING), residuals)
        first_row = work.row_tile * TILING.rows + GROUP * WARPGROUP_ROWS
        accumulators = (layouts.zeros(TILING.qk_width), layouts.zeros(TILING.v_width))
        for head in range(work.head * heads_per_block, (work.head + 1) * heads_per_block):
            task = BackwardTask(
                number=received,
                work=work,
                head=head,
                first_row=first_row,
                tiles=tiles,
                head_state=head_state(modifiers, work.batch, head),
                residuals=residuals.base,
            )
            for tile in range(tiles.first, tiles.end):
                if work_tiles.block_mask_keeps(shape, work, head, tile, TILING):
                    accumulators = _iterate(
                        accumulators, outputs, storage, shape, modifiers, task, tile, iteration,
                        TILING, PLAIN, GROUP,
                    )  # fmt: skip
                    iteration += 1
        pipeline.release(storage.stationary_ring, received)

        rows = geometry.score_matrix(shape, work).rows
        if outputs.stationary_gradient.base is not None:
            gradient = accumulators[0] * modifiers.scale.early
            layouts.store_rows(
                outputs.stationary_gradient, work.batch, work.head, first_row, rows, gradient
            )
        if outputs.dv.base is not None:
            dv = accumulators[1] * dropout.keep_scale(modifiers.dropout)
            layouts.store_rows(outputs.dv, work.batch, work.head, first_row, rows, dv)
        received += 1
        work = work_tiles.receive(storage.queue, storage.stationary_ring, received, shape)


@gluon.jit
def _iterate(
    accumulators: tl.tuple,
    outputs: GradientOutputs,
    storage: BackwardStorage,
    shape: ProblemShape,
    modifiers: Modifiers,
    task: BackwardTask,
    tile: Scalar,
    iteration: Scalar,
    TILING: gl.constexpr,
    PLAIN: gl.constexpr,
    GROUP: gl.constexpr,
) -> tl.tuple:
    NEEDS_DP: gl.constexpr = outputs.stationary_gradient.base is not None
    HAS_DV: gl.constexpr = outputs.dv.base is not None
    HAS_DQ: gl.constexpr = outputs.dq_accumulator is not None
    gradient, dv = accumulators
    slot = compiler_hints.recomputed_here(pipeline.slot_index(storage.stationary_qk, task.number))
    stationary_qk = storage.stationary_qk.index(slot)
    streamed_qk = slot_at(storage.streamed_qk, iteration)
    streamed_v = slot_at(storage.streamed_v, iteration)

    pipeline.wait_until_full(storage.qk_ring, iteration)
    scores = wgmma.start_product(own_rows(stationary_qk, GROUP), streamed_qk, TILING.qk_depth)
    pipeline.wait_until_full(storage.v_ring, iteration)
    if NEEDS_DP:
        stationary_v = own_rows(storage.stationary_v.index(slot), GROUP)
        dp = wgmma.start_product(stationary_v, streamed_v, TILING.v_depth)
    else:
        dp = layouts.zeros(TILING.columns)

    # The registers have room to compute P while dP's product runs only if there are no options.
    p_and_ds.draw_dropout_early(storage, shape, modifiers, task, tile, TILING)
    scores = warpgroup_mma_wait(1 if NEEDS_DP else 0, deps=[scores])
    if PLAIN:
        p = p_and_ds.plain_p(
            scores, storage, shape, modifiers, task, tile, iteration, TILING, GROUP
        )
        if NEEDS_DP:
            p = compiler_hints.end_basic_block(p, storage.stationary_ring, task.number)
    if NEEDS_DP:
        dp = warpgroup_mma_wait(0, deps=[dp])
    if not HAS_DV:
        pipeline.release(storage.v_ring, iteration)
    delta = p_and_ds.read_row_terms(storage.delta, shape, task, iteration, TILING, GROUP)
    if PLAIN:
        ds = p * (dp - delta)
    else:
        stats = p_and_ds.read_row_terms(storage.stats, shape, task, iteration, TILING, GROUP)
        p, ds = p_and_ds.with_options(
            scores, dp, stats, delta, shape, modifiers, task, tile, TILING
        )

    if HAS_DV:
        p = wgmma.left_operand(p, streamed_v.dtype, TILING.v_width)
        dv = warpgroup_mma(p, streamed_v, dv, is_async=True)
    if NEEDS_DP:
        ds = ds.to(streamed_qk.dtype)
        if HAS_DQ:
            dq = dq_accumulator.start_product(ds, stationary_qk, storage, iteration, TILING, GROUP)
        ds = wgmma.left_operand(ds, streamed_qk.dtype, TILING.qk_width)
        gradient = warpgroup_mma(ds, streamed_qk, gradient, is_async=True)

    # Products end in order, so dQ can go to global memory while the last one still runs.
    if HAS_DQ:
        dq, dv, p = warpgroup_mma_wait(1, deps=[dq, dv, p])
        first_query = first_row_term(shape, task.work, task.head) + tile * TILING.columns
        dq_accumulator.add(outputs.dq_accumulator, first_query, dq, TILING, GROUP)
    elif HAS_DV:
        dv, p = warpgroup_mma_wait(1 if NEEDS_DP else 0, deps=[dv, p])
    if HAS_DV:
        pipeline.release(storage.v_ring, iteration)
    if NEEDS_DP:
        gradient, ds = warpgroup_mma_wait(0, deps=[gradient, ds])
    pipeline.release(storage.qk_ring, iteration)
    return gradient, dv
