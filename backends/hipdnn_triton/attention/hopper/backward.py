"""The backward kernel.

A block owns 128 rows of the scores and walks their columns. One warp loads tiles, and each of two
math warpgroups keeps the gradients of 64 rows in registers. Its tensors are named by their role:

| tensor | rows are keys | rows are queries |
|---|---|---|
| own_qk, own_v | K, V | Q, dO |
| other_qk, other_v | Q, dO | K, V |
| own_qk_gradient | dK | dQ |

Where rows are keys it can also sum dV, and dQ. For dQ the warpgroups pool dS in shared memory, and
each adds half of the tile to float32 sums in global memory. An absent result leaves no code, so
wide heads and deterministic runs use several launches of this one kernel.
"""

from typing import Any, NamedTuple

import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import (
    fence_async_shared,
    mbarrier,
    tma,
    warpgroup_mma,
    warpgroup_mma_wait,
)

from hipdnn_triton.attention import dropout, geometry, softmax
from hipdnn_triton.attention.geometry import Shape, TileRange, Work
from hipdnn_triton.attention.hopper import layouts, mailbox, sources
from hipdnn_triton.attention.hopper.dq_sums import DQ_BLOCK, to_register_order
from hipdnn_triton.attention.hopper.layouts import WARPGROUP_ROWS
from hipdnn_triton.attention.hopper.mailbox import NO_MORE_WORK
from hipdnn_triton.attention.modifiers import Modifiers, gradients_of, head_state
from hipdnn_triton.attention.order import Order, total_of, work_at
from hipdnn_triton.attention.row_terms import first_term
from hipdnn_triton.codegen.scalar_functions import LOG2_E
from hipdnn_triton.common.hopper import compiler_hints, pipeline
from hipdnn_triton.common.hopper.compat import tma_load
from hipdnn_triton.common.hopper.pipeline import CONSUMERS, slot_at
from hipdnn_triton.common.views import View

# As the end of a job's whole tiles, it sends every tile down the edge tiles' slower path.
_HAS_RESIDUALS = gl.constexpr(-1)


class Roles(NamedTuple):
    own_qk: Any
    own_v: Any
    other_qk: Any
    other_v: Any


class Results(NamedTuple):
    own_qk_gradient: View
    dv: View
    dq_sums: Any


class Residuals(NamedTuple):
    """Of the stats. They are seldom needed, so they stay in global memory."""

    base: Any
    are_needed: Any


class Shared(NamedTuple):
    tiles: Roles
    stats: Any  # These two travel with Q.
    delta: Any
    mailbox: Any
    own_ring: Any
    qk_ring: Any
    v_ring: Any
    ds: Any
    ds_full: Any


class Job(NamedTuple):
    """A warpgroup's share of some work, for one query head."""

    number: Any  # How many the block had before.
    work: Work
    head: Any
    first_row: Any
    tiles: TileRange
    head_state: Any
    residuals: Any


@gluon.jit
def sdpa_backward_hopper(
    own_qk: tma.tensor_descriptor,
    own_v: tma.tensor_descriptor,
    other_qk: tma.tensor_descriptor,
    other_v: tma.tensor_descriptor,
    stats: tma.tensor_descriptor,
    delta: tma.tensor_descriptor,
    residuals: Residuals,
    origins: Roles,
    results: Results,
    counter: gl.tensor,
    shape: Shape,
    order: Order,
    heads_per_block: gl.tensor,
    modifiers: Modifiers,
    TILE: gl.constexpr,
    PLAIN: gl.constexpr,
) -> None:
    """`PLAIN` says that `modifiers` has only a scale."""
    TERMS: gl.constexpr = [TILE.stages, stats.block_type.shape[0]]
    # What a launch does not use is never touched, and so takes no memory.
    shared = Shared(
        Roles(
            sources.new_tiles(own_qk, TILE.job_stages),
            sources.new_tiles(own_v, TILE.job_stages),
            sources.new_tiles(other_qk, TILE.stages),
            sources.new_tiles(other_v, TILE.v_stages),
        ),
        gl.allocate_shared_memory(gl.float32, TERMS, stats.layout),
        gl.allocate_shared_memory(gl.float32, TERMS, delta.layout),
        mailbox.new_mailbox(TILE.job_stages),
        pipeline.new_ring(TILE.job_stages, CONSUMERS),
        pipeline.new_ring(TILE.stages, CONSUMERS),
        pipeline.new_ring(TILE.v_stages, CONSUMERS),
        gl.allocate_shared_memory(
            own_qk.dtype, [2, TILE.rows, TILE.columns], gl.NVMMASharedLayout(128, 16, rank=2)
        ),
        pipeline.barriers(2, CONSUMERS),
    )
    tensors, terms = Roles(own_qk, own_v, other_qk, other_v), (stats, delta)
    gl.warp_specialize(
        [
            (
                _differentiate,
                (
                    results,
                    residuals,
                    shared,
                    shape,
                    heads_per_block,
                    modifiers,
                    TILE,
                    PLAIN,
                    gl.constexpr(0),
                ),
            ),
            (
                _differentiate,
                (
                    results,
                    residuals,
                    shared,
                    shape,
                    heads_per_block,
                    modifiers,
                    TILE,
                    PLAIN,
                    gl.constexpr(1),
                ),
            ),
            (
                _load,
                (
                    tensors,
                    terms,
                    origins,
                    results,
                    counter,
                    shared,
                    shape,
                    order,
                    heads_per_block,
                    TILE,
                ),
            ),
        ],
        worker_num_warps=[4, 1],
        worker_num_regs=[240, 24],
    )


@gluon.jit
def _column_tiles(shape: Shape, work: Work, TILE: gl.constexpr) -> TileRange:
    tiles = geometry.column_tiles(shape, work, TILE.rows, TILE.columns)
    # Rows past the last key could have infinite weights, and would carry them into dQ's sums.
    is_full = (work.tile + 1) * TILE.rows <= geometry.scores_of(shape, work).rows
    return TileRange(
        tiles.first, tiles.first_whole, gl.where(is_full, tiles.end_whole, 0), tiles.end
    )


@gluon.jit
def _is_kept(
    shape: Shape, work: Work, head: gl.tensor, tile: gl.tensor, TILE: gl.constexpr
) -> gl.tensor:
    return mailbox.block_is_kept(
        shape, work.batch, head, work.tile * TILE.rows, tile * TILE.columns
    )


@gluon.jit
def _load(
    tensors: Roles,
    terms: tl.tuple,
    origins: Roles,
    results: Results,
    counter: gl.tensor,
    shared: Shared,
    shape: Shape,
    order: Order,
    heads_per_block: gl.tensor,
    TILE: gl.constexpr,
) -> None:
    NEEDS_DP: gl.constexpr = results.own_qk_gradient.base is not None
    TERM_BYTES: gl.constexpr = 2 * terms[0].block_type.nbytes
    position, total = gl.program_id(0), total_of(order)
    jobs, steps = 0, 0
    while position < total:
        work = work_at(order, shape, position)
        scores = geometry.scores_of(shape, work)
        first_head, first_row = work.head * heads_per_block, work.tile * TILE.rows
        qk_place = sources.place_of(origins.own_qk, work.batch, first_head, scores.rows)
        v_place = sources.place_of(origins.own_v, work.batch, first_head, scores.rows)
        pipeline.wait_until_empty(shared.own_ring, jobs)
        mailbox.post(shared.mailbox, jobs, work)
        full = slot_at(shared.own_ring.full, jobs)
        mbarrier.expect(
            full,
            tensors.own_qk.block_type.nbytes
            + (tensors.own_v.block_type.nbytes if NEEDS_DP else 0)
            + (0 if shape.transposed else TERM_BYTES),
        )
        sources.fetch(tensors.own_qk, qk_place, first_row, slot_at(shared.tiles.own_qk, jobs), full)
        if NEEDS_DP:
            sources.fetch(
                tensors.own_v, v_place, first_row, slot_at(shared.tiles.own_v, jobs), full
            )
        if not shape.transposed:
            _fetch_terms(terms, first_term(shape, work, first_head) + first_row, shared, jobs, full)

        tiles = _column_tiles(shape, work, TILE)
        for head in range(first_head, first_head + heads_per_block):
            qk_place = sources.place_of(origins.other_qk, work.batch, head, scores.columns)
            v_place = sources.place_of(origins.other_v, work.batch, head, scores.columns)
            for tile in range(tiles.first, tiles.end):
                if _is_kept(shape, work, head, tile, TILE):
                    first = tile * TILE.columns
                    pipeline.wait_until_empty(shared.qk_ring, steps)
                    full = slot_at(shared.qk_ring.full, steps)
                    mbarrier.expect(
                        full,
                        tensors.other_qk.block_type.nbytes
                        + (TERM_BYTES if shape.transposed else 0),
                    )
                    slot = slot_at(shared.tiles.other_qk, steps)
                    sources.fetch(tensors.other_qk, qk_place, first, slot, full)
                    if shape.transposed:
                        _fetch_terms(
                            terms, first_term(shape, work, head) + first, shared, steps, full
                        )
                    sources.push(
                        shared.v_ring, shared.tiles.other_v, steps, tensors.other_v,
                        origins.other_v, v_place, first,
                    )  # fmt: skip
                    steps += 1
        jobs += 1
        position = mailbox.next_position(position, total, counter)
    mailbox.post_end(shared.mailbox, shared.own_ring, jobs)


@gluon.jit
def _fetch_terms(
    terms: tl.tuple,
    first: gl.tensor,
    shared: Shared,
    count: gl.tensor,
    full: gl.shared_memory_descriptor,
) -> None:
    tma_load(terms[0], [first], full, slot_at(shared.stats, count))
    tma_load(terms[1], [first], full, slot_at(shared.delta, count))


@gluon.jit
def _differentiate(
    results: Results,
    residuals: Residuals,
    shared: Shared,
    shape: Shape,
    heads_per_block: gl.tensor,
    modifiers: Modifiers,
    TILE: gl.constexpr,
    PLAIN: gl.constexpr,
    GROUP: gl.constexpr,
) -> None:
    jobs, steps = 0, 0
    work = mailbox.receive(shared.mailbox, shared.own_ring, jobs, shape)
    while work.head != NO_MORE_WORK:
        tiles = _column_tiles(shape, work, TILE)
        has_residuals = compiler_hints.uniform(gl.load(residuals.are_needed)) != 0
        end_whole = gl.where(has_residuals, _HAS_RESIDUALS, tiles.end_whole)
        tiles = TileRange(tiles.first, tiles.first_whole, end_whole, tiles.end)
        first_row = work.tile * TILE.rows + GROUP * WARPGROUP_ROWS
        totals = (layouts.zeros(TILE.qk_width), layouts.zeros(TILE.v_width))
        for head in range(work.head * heads_per_block, (work.head + 1) * heads_per_block):
            state = head_state(modifiers, work.batch, head)
            job = Job(jobs, work, head, first_row, tiles, state, residuals.base)
            for tile in range(tiles.first, tiles.end):
                if _is_kept(shape, work, head, tile, TILE):
                    totals = _step(
                        totals,
                        results,
                        shared,
                        shape,
                        modifiers,
                        job,
                        tile,
                        steps,
                        TILE,
                        PLAIN,
                        GROUP,
                    )
                    steps += 1
        pipeline.release(shared.own_ring, jobs)
        rows = geometry.scores_of(shape, work).rows
        if results.own_qk_gradient.base is not None:
            total = totals[0] * modifiers.scale.early
            layouts.store_rows(
                results.own_qk_gradient, work.batch, work.head, first_row, rows, total
            )
        if results.dv.base is not None:
            total = totals[1] * dropout.scale_of(modifiers.dropout)
            layouts.store_rows(results.dv, work.batch, work.head, first_row, rows, total)
        jobs += 1
        work = mailbox.receive(shared.mailbox, shared.own_ring, jobs, shape)


@gluon.jit
def _step(
    totals: tl.tuple,
    results: Results,
    shared: Shared,
    shape: Shape,
    modifiers: Modifiers,
    job: Job,
    tile: gl.tensor,
    steps: gl.tensor,
    TILE: gl.constexpr,
    PLAIN: gl.constexpr,
    GROUP: gl.constexpr,
) -> tl.tuple:
    """The products of one tile of columns: up to five."""
    NEEDS_DP: gl.constexpr = results.own_qk_gradient.base is not None
    qk_total, dv_total = totals
    own_slot = compiler_hints.recomputed_here(pipeline.slot_index(shared.tiles.own_qk, job.number))
    own_qk = shared.tiles.own_qk.index(own_slot)
    other_qk, other_v = slot_at(shared.tiles.other_qk, steps), slot_at(shared.tiles.other_v, steps)

    pipeline.wait_until_full(shared.qk_ring, steps)
    products = layouts.start_product(_own_rows(own_qk, GROUP), other_qk, TILE.qk_depth)
    pipeline.wait_until_full(shared.v_ring, steps)
    if NEEDS_DP:
        own_v = _own_rows(shared.tiles.own_v.index(own_slot), GROUP)
        dp = layouts.start_product(own_v, other_v, TILE.v_depth)
    else:
        dp = layouts.zeros(TILE.columns)
    weights, ds = _weights_and_ds(
        products, dp, results, shared, shape, modifiers, job, tile, steps, TILE, PLAIN, GROUP
    )

    if results.dv.base is not None:
        p = layouts.left_operand(weights, other_v.dtype, TILE.v_width)
        dv_total = warpgroup_mma(p, other_v, dv_total, is_async=True)
    if NEEDS_DP:
        ds = ds.to(other_qk.dtype)
        if results.dq_sums is not None:
            dq = _start_dq(ds, own_qk, shared, steps, TILE, GROUP)
        ds = layouts.left_operand(ds, other_qk.dtype, TILE.qk_width)
        qk_total = warpgroup_mma(ds, other_qk, qk_total, is_async=True)
    if results.dq_sums is not None:
        dq, dv_total, p = warpgroup_mma_wait(1, deps=[dq, dv_total, p])
        first = first_term(shape, job.work, job.head) + tile * TILE.columns
        BLOCK: gl.constexpr = GROUP * DQ_BLOCK % (TILE.columns * TILE.qk_width)
        _add_dq(results.dq_sums + first.to(gl.int64) * TILE.qk_width + BLOCK, dq)
    elif results.dv.base is not None:
        dv_total, p = warpgroup_mma_wait(1 if NEEDS_DP else 0, deps=[dv_total, p])
    if results.dv.base is not None:
        pipeline.release(shared.v_ring, steps)
    if NEEDS_DP:
        qk_total, ds = warpgroup_mma_wait(0, deps=[qk_total, ds])
    pipeline.release(shared.qk_ring, steps)
    return qk_total, dv_total


@gluon.jit
def _own_rows(tile: gl.shared_memory_descriptor, GROUP: gl.constexpr) -> Any:
    return tile.slice(GROUP * WARPGROUP_ROWS, WARPGROUP_ROWS)


@gluon.jit
def _term(
    slots: gl.shared_memory_descriptor,
    shape: Shape,
    job: Job,
    steps: gl.tensor,
    TILE: gl.constexpr,
    GROUP: gl.constexpr,
) -> gl.tensor:
    """Stats or delta, ready to broadcast. Read just in time: held for longer, they would spill."""
    LAYOUT: gl.constexpr = layouts.accumulator_layout(TILE.columns)
    if shape.transposed:
        return slot_at(slots, steps).load(gl.SliceLayout(0, LAYOUT))[None, :]
    else:
        return _own_rows(slot_at(slots, job.number), GROUP).load(gl.SliceLayout(1, LAYOUT))[:, None]


@gluon.jit
def _load_residuals(shape: Shape, job: Job, tile: gl.tensor, TILE: gl.constexpr) -> gl.tensor:
    """Ready to broadcast. No part of their addresses may take registers from the usual path."""
    start = job.residuals + first_term(shape, job.work, compiler_hints.recomputed_here(job.head))
    if shape.transposed:
        by_thread, constant = geometry.split_offsets(layouts.column_offsets(TILE.columns))
        return gl.load(start + tile * TILE.columns + by_thread + constant)[None, :]
    else:
        return gl.load(start + layouts.row_indices(job.first_row, TILE.columns))[:, None]


@gluon.jit
def _weights_and_ds(
    products: gl.tensor,
    dp: gl.tensor,
    results: Results,
    shared: Shared,
    shape: Shape,
    modifiers: Modifiers,
    job: Job,
    tile: gl.tensor,
    steps: gl.tensor,
    TILE: gl.constexpr,
    PLAIN: gl.constexpr,
    GROUP: gl.constexpr,
) -> tl.tuple:
    """Waits for the two products."""
    NEEDS_DP: gl.constexpr = results.own_qk_gradient.base is not None
    rows = layouts.row_indices(job.first_row, TILE.columns)
    first, offsets = tile * TILE.columns, layouts.column_offsets(TILE.columns)
    if modifiers.dropout.seed is not None:  # Drawn during the products, and reused by the compiler.
        rows = layouts.paired(rows)
        place = geometry.tile_at(shape, job.work, job.head, rows, first + offsets)
        words = dropout.words_of(job.head_state.dropout_stream, place.queries, place.keys)
        compiler_hints.end_basic_block(
            words.to(gl.float32, bitcast=True), shared.own_ring, job.number
        )
    products = warpgroup_mma_wait(1 if NEEDS_DP else 0, deps=[products])
    if PLAIN:  # The weights are computed while dP is. Anything more would not fit the registers.
        stats = _term(shared.stats, shape, job, steps, TILE, GROUP)
        if geometry.is_edge_tile(job.tiles, tile):
            logits = softmax.scaled_early(products, modifiers.scale, 1.0)
            weights = softmax.recomputed_weights(logits, stats, 0.0)
            if job.tiles.end_whole == _HAS_RESIDUALS:
                weights *= gl.exp2(-_load_residuals(shape, job, tile, TILE))
            mask = geometry.visible(shape, job.work, rows, first, offsets)
            weights = gl.where(mask, weights, 0.0)
        else:  # No stats are large here, so one multiply-add gives the exponent well enough.
            weights = gl.exp2(products * (modifiers.scale.early * LOG2_E) - stats * LOG2_E)
        if NEEDS_DP:
            weights = compiler_hints.end_basic_block(weights, shared.own_ring, job.number)
    if NEEDS_DP:
        dp = warpgroup_mma_wait(0, deps=[dp])
    if results.dv.base is None:
        pipeline.release(shared.v_ring, steps)
    delta = _term(shared.delta, shape, job, steps, TILE, GROUP)
    if PLAIN:
        ds = weights * (dp - delta)
    else:
        stats = _term(shared.stats, shape, job, steps, TILE, GROUP)
        # Else the compiler carries an address for each score's bias round the loop, and spills.
        rows, first = layouts.paired(rows), compiler_hints.recomputed_here(tile) * TILE.columns
        place = geometry.tile_at(shape, job.work, job.head, rows, first + offsets)
        # Residuals are applied last, on the rare path, unless a user's function may not be linear.
        IS_LINEAR: gl.constexpr = modifiers.score_mod_bprop.function is None
        residuals = 0.0 if IS_LINEAR else _load_residuals(shape, job, tile, TILE)
        weights, _, ds = gradients_of(
            products, dp, stats, residuals, delta, modifiers, job.head_state, place
        )
        if geometry.is_edge_tile(job.tiles, tile):
            if IS_LINEAR and job.tiles.end_whole == _HAS_RESIDUALS:
                factor = gl.exp2(-_load_residuals(shape, job, tile, TILE))
                weights, ds = weights * factor, ds * factor
            mask = geometry.visible(shape, job.work, rows, first, offsets)
            weights, ds = gl.where(mask, weights, 0.0), gl.where(mask, ds, 0.0)
    return weights, ds


@gluon.jit
def _start_dq(
    ds: gl.tensor,
    k: gl.shared_memory_descriptor,
    shared: Shared,
    steps: gl.tensor,
    TILE: gl.constexpr,
    GROUP: gl.constexpr,
) -> Any:
    # Two slots suffice: a warpgroup fills the next only after its own dQ product has ended.
    pooled = slot_at(shared.ds, steps)
    _own_rows(pooled, GROUP).store(ds)
    fence_async_shared()
    mbarrier.arrive(slot_at(shared.ds_full, steps))
    mbarrier.wait(slot_at(shared.ds_full, steps), pipeline.phase(shared.ds_full, steps))
    if TILE.columns * TILE.qk_width == DQ_BLOCK:  # Too small to halve: each adds its own keys'.
        pooled, k = _own_rows(pooled, GROUP), _own_rows(k, GROUP)
    elif TILE.columns == WARPGROUP_ROWS:
        k = k.slice(GROUP * 64, 64, dim=1)
    else:
        pooled = pooled.slice(GROUP * 64, 64, dim=1)
    return warpgroup_mma(pooled.permute((1, 0)), k, layouts.zeros(64), use_acc=False, is_async=True)


@gluon.jit
def _add_dq(sums: gl.tensor, dq: gl.tensor) -> None:
    FLAT: gl.constexpr = gl.BlockedLayout([4], [32], [4], [0])
    dq = gl.convert_layout(to_register_order(dq), FLAT, assert_trivial=True)
    gl.atomic_add(sums + gl.arange(0, DQ_BLOCK, FLAT), dq, sem="relaxed")
