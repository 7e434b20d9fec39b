"""A consumer warpgroup of the backward kernel: its loop, and the order of its products.

With keys as rows, an iteration has up to five products. S and dP come first, and P and dS follow
from them. Then come dV += P dO, dK += dS Q and dQ = dS^T K.

dQ needs both warpgroups' dS, which would keep them in step, and leave the tensor cores idle while
both compute. So with dQ they take turns, twice in each iteration.
"""

import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import tma, warpgroup_mma, warpgroup_mma_wait

from hipdnn_triton.attention import dropout, geometry
from hipdnn_triton.attention.backward.row_terms import first_row_term
from hipdnn_triton.attention.geometry import ProblemShape
from hipdnn_triton.attention.hopper import layouts, results, walks, wgmma, work_tiles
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
from hipdnn_triton.attention.hopper.walks import FORWARDS, Walk
from hipdnn_triton.attention.hopper.work_tiles import NO_MORE_WORK
from hipdnn_triton.attention.modifiers import Modifiers, head_state
from hipdnn_triton.common.field_types import Scalar
from hipdnn_triton.common.hopper import compiler_hints, ping_pong, pipeline
from hipdnn_triton.common.hopper.pipeline import CONSUMERS, slot_at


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
    HAS_DQ: gl.constexpr = outputs.dq_accumulator is not None
    if HAS_DQ and GROUP == 1:  # Warpgroup 0 goes first.
        ping_pong.hand_over(GROUP, CONSUMERS)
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
            walk = walks.start(shape, work, head, tiles, TILING, FORWARDS)
            while walks.goes_on(walk, tiles, FORWARDS):
                accumulators = _iterate(
                    accumulators, outputs, storage, shape, modifiers, task, walk, iteration,
                    TILING, PLAIN, GROUP,
                )  # fmt: skip
                iteration += 1
                walk = walks.step(walk, shape, work, head, tiles, TILING, FORWARDS)
        pipeline.release(storage.stationary_ring, received)

        rows = geometry.score_matrix(shape, work).rows
        if outputs.stationary_gradient.view.base is not None:
            gradient = accumulators[0] * modifiers.scale.early
            staging = dq_accumulator.as_staging(storage, outputs.stationary_gradient, GROUP)
            results.store_rows(
                outputs.stationary_gradient,
                staging,
                work.batch,
                work.head,
                first_row,
                rows,
                gradient,
            )
        if outputs.dv.view.base is not None:
            dv = accumulators[1] * dropout.keep_scale(modifiers.dropout)
            staging = dq_accumulator.as_staging(storage, outputs.dv, GROUP)
            results.store_rows(outputs.dv, staging, work.batch, work.head, first_row, rows, dv)
        received += 1
        work = work_tiles.receive(storage.queue, storage.stationary_ring, received, shape)

    if HAS_DQ:
        if GROUP == 0:  # Take the last hand-over, so that no barrier is left half passed.
            ping_pong.wait(GROUP)
        tma.store_wait(0)  # Shared memory must outlive the stores that read it.


@gluon.jit
def _iterate(
    accumulators: tl.tuple,
    outputs: GradientOutputs,
    storage: BackwardStorage,
    shape: ProblemShape,
    modifiers: Modifiers,
    task: BackwardTask,
    walk: Walk,
    iteration: Scalar,
    TILING: gl.constexpr,
    PLAIN: gl.constexpr,
    GROUP: gl.constexpr,
) -> tl.tuple:
    NEEDS_DP: gl.constexpr = outputs.stationary_gradient.view.base is not None
    HAS_DV: gl.constexpr = outputs.dv.view.base is not None
    HAS_DQ: gl.constexpr = outputs.dq_accumulator is not None
    gradient, dv = accumulators
    slot = compiler_hints.recomputed_here(pipeline.slot_index(storage.stationary_qk, task.number))
    stationary_qk = storage.stationary_qk.index(slot)
    streamed_qk = slot_at(storage.streamed_qk, iteration)
    streamed_v = slot_at(storage.streamed_v, iteration)

    pipeline.wait_until_full(storage.qk_ring, iteration)
    if HAS_DQ:
        ping_pong.wait(GROUP)
    scores = wgmma.start_product(own_rows(stationary_qk, GROUP), streamed_qk, TILING.qk_depth)
    pipeline.wait_until_full(storage.v_ring, iteration)
    if NEEDS_DP:
        stationary_v = own_rows(storage.stationary_v.index(slot), GROUP)
        dp = wgmma.start_product(stationary_v, streamed_v, TILING.v_depth)
    else:
        dp = layouts.zeros(TILING.columns)
    if HAS_DQ:
        ping_pong.hand_over(GROUP, CONSUMERS)

    # The registers have room to compute P while dP's product runs only if there are no options.
    p_and_ds.draw_dropout_early(storage, shape, modifiers, task, walk.tile, TILING)
    scores = warpgroup_mma_wait(1 if NEEDS_DP else 0, deps=[scores])
    if PLAIN:
        p = p_and_ds.plain_p(
            scores, storage, shape, modifiers, task, walk, iteration, TILING, GROUP
        )
        if NEEDS_DP:
            p = compiler_hints.end_basic_block(p, storage.stationary_ring, task.number)
    if NEEDS_DP:
        dp = warpgroup_mma_wait(0, deps=[dp])
    if not HAS_DV:
        pipeline.release(storage.v_ring, iteration)
    if PLAIN:
        delta = p_and_ds.read_row_terms(storage.delta, shape, task, iteration, TILING, GROUP)
        ds = p * (dp - delta)
    else:
        p, ds = p_and_ds.with_options(
            scores, dp, storage, shape, modifiers, task, walk, iteration, TILING, GROUP
        )

    if HAS_DV:
        p = wgmma.left_operand(p, streamed_v.dtype, TILING.v_width)
    if HAS_DQ:
        ds = ds.to(streamed_qk.dtype)
        dq_accumulator.share_ds(ds, storage, iteration, GROUP)
        compiler_hints.keep_order()  # The other warpgroup needs this dS, so it goes out first.
        ping_pong.wait(GROUP)
    if HAS_DV:
        dv = warpgroup_mma(p, streamed_v, dv, is_async=True)
    if NEEDS_DP:
        ds = ds.to(streamed_qk.dtype)
        COLUMNS: gl.constexpr = TILING.qk_depth if TILING.qk_width > 128 else TILING.qk_width
        parts = wgmma.start_adding(ds, streamed_qk, gradient, COLUMNS)
    else:
        parts = ()
    if HAS_DQ:
        dq = dq_accumulator.start_product(stationary_qk, storage, iteration, TILING, GROUP)
        ping_pong.hand_over(GROUP, CONSUMERS)

    # Products end in order. An operand is named too, since its registers are in use until then.
    LATER: gl.constexpr = 1 if HAS_DQ else 0
    if HAS_DV:
        dv, p = warpgroup_mma_wait(len(parts) + LATER, deps=[dv, p])
        pipeline.release(storage.v_ring, iteration)
    if NEEDS_DP:
        ended = warpgroup_mma_wait(LATER, deps=(ds,) + parts)
        gradient = wgmma.joined(ended[1:])
    pipeline.release(storage.qk_ring, iteration)
    if HAS_DQ:
        dq = warpgroup_mma_wait(0, deps=[dq])
        first_query = first_row_term(shape, task.work, task.head) + walk.tile * TILING.columns
        dq_accumulator.add(outputs.dq_accumulator, first_query, dq, storage, TILING, GROUP)
    return gradient, dv
