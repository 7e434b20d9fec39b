"""The main backward kernel.

A block owns 128 keys and walks the queries that see them. One warp loads tiles. Each of two math
warpgroups keeps dK and dV for 64 keys in registers, working on transposed scores. They pool dS in
shared memory, and each adds half of the dQ tile to float32 sums in global memory.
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

from hipdnn_triton.attention import geometry, softmax
from hipdnn_triton.attention.geometry import Shape, TileRange
from hipdnn_triton.attention.hopper import layouts, pipeline
from hipdnn_triton.attention.hopper.backward_passes import DQ_BLOCK, to_register_order
from hipdnn_triton.attention.hopper.compat import tma_load
from hipdnn_triton.attention.hopper.layouts import WARPGROUP_ROWS
from hipdnn_triton.attention.hopper.pipeline import NO_MORE_WORK, at
from hipdnn_triton.attention.order import Order, Work, work_at
from hipdnn_triton.views import View


class Shared(NamedTuple):
    k: Any
    v: Any
    mailbox: Any
    key_ring: Any  # Guards the three above.
    q: Any
    do: Any
    stats: Any
    delta: Any
    query_ring: Any  # Guards the four above.
    ds: Any
    ds_full: Any


@gluon.jit
def sdpa_backward_hopper(
    q: tma.tensor_descriptor,
    k: tma.tensor_descriptor,
    v: tma.tensor_descriptor,
    do: tma.tensor_descriptor,
    stats: tma.tensor_descriptor,
    delta: tma.tensor_descriptor,
    dq_sums: gl.tensor,
    dk: View,
    dv: View,
    counter: gl.tensor,
    shape: Shape,
    order: Order,
    heads_per_block: gl.tensor,
    scale: gl.tensor,
    TILE: gl.constexpr,
) -> None:
    shared = Shared(
        pipeline.new_tiles(k, 2),
        pipeline.new_tiles(v, 2),
        pipeline.new_mailbox(2),
        pipeline.new_ring(2, 2),
        pipeline.new_tiles(q, TILE.stages),
        pipeline.new_tiles(do, TILE.stages),
        gl.allocate_shared_memory(gl.float32, [TILE.stages, TILE.queries], stats.layout),
        gl.allocate_shared_memory(gl.float32, [TILE.stages, TILE.queries], delta.layout),
        pipeline.new_ring(TILE.stages, 2),
        gl.allocate_shared_memory(
            q.dtype, [2, TILE.keys, TILE.queries], gl.NVMMASharedLayout(128, 16, rank=2)
        ),
        pipeline.barriers(2, 2),
    )
    outputs = (dq_sums, dk, dv)
    gl.warp_specialize(
        [
            (
                _differentiate,
                (outputs, shared, shape, heads_per_block, scale, TILE, gl.constexpr(0)),
            ),
            (
                _differentiate,
                (outputs, shared, shape, heads_per_block, scale, TILE, gl.constexpr(1)),
            ),
            (
                _load,
                (q, k, v, do, stats, delta, counter, shared, shape, order, heads_per_block, TILE),
            ),
        ],
        worker_num_warps=[4, 1],
        worker_num_regs=[240, 24],
    )


@gluon.jit
def _query_tiles(shape: Shape, work: Work, TILE: gl.constexpr) -> TileRange:
    scores, first_key = geometry.scores_of(shape), work.tile * TILE.keys
    tiles = geometry.column_tiles(scores, shape.band, first_key, TILE.keys, TILE.queries)
    # Rows past the last key could have infinite weights, and would carry them into dQ.
    end_whole = gl.where(first_key + TILE.keys <= scores.rows, tiles.end_whole, 0)
    return TileRange(tiles.first, tiles.first_whole, end_whole, tiles.end)


@gluon.jit
def _first_scratch_tile(
    shape: Shape, batch: gl.tensor, head: gl.tensor, TILE: gl.constexpr
) -> gl.tensor:
    """Where a head starts in the stats, delta and dQ sums, which are padded to whole tiles."""
    return (batch * shape.heads + head) * gl.cdiv(shape.queries, TILE.queries)


@gluon.jit
def _load(
    q: tma.tensor_descriptor,
    k: tma.tensor_descriptor,
    v: tma.tensor_descriptor,
    do: tma.tensor_descriptor,
    stats: tma.tensor_descriptor,
    delta: tma.tensor_descriptor,
    counter: gl.tensor,
    shared: Shared,
    shape: Shape,
    order: Order,
    heads_per_block: gl.tensor,
    TILE: gl.constexpr,
) -> None:
    position = gl.program_id(0)
    jobs, steps = 0, 0
    while position < order.total:
        work = work_at(order, position)
        batch, first_head, first_key = (
            work.batch,
            work.head * heads_per_block,
            work.tile * TILE.keys,
        )
        pipeline.wait_until_free(shared.key_ring, jobs)
        pipeline.post(shared.mailbox, jobs, work)
        full = at(shared.key_ring.full, jobs)
        mbarrier.expect(full, k.block_type.nbytes + v.block_type.nbytes)
        pipeline.fetch(
            k, batch, first_head // shape.heads_per_k, first_key, at(shared.k, jobs), full
        )
        pipeline.fetch(
            v, batch, first_head // shape.heads_per_v, first_key, at(shared.v, jobs), full
        )

        tiles = _query_tiles(shape, work, TILE)
        for head in range(first_head, first_head + heads_per_block):
            for tile in range(tiles.first, tiles.end):
                pipeline.wait_until_free(shared.query_ring, steps)
                full = at(shared.query_ring.full, steps)
                mbarrier.expect(
                    full, q.block_type.nbytes + do.block_type.nbytes + 2 * stats.block_type.nbytes
                )
                pipeline.fetch(q, batch, head, tile * TILE.queries, at(shared.q, steps), full)
                pipeline.fetch(do, batch, head, tile * TILE.queries, at(shared.do, steps), full)
                row = (_first_scratch_tile(shape, batch, head, TILE) + tile) * TILE.queries
                tma_load(stats, [row], full, at(shared.stats, steps))
                tma_load(delta, [row], full, at(shared.delta, steps))
                steps += 1
        jobs += 1
        position = pipeline.next_position(position, counter)
    pipeline.post_end(shared.mailbox, shared.key_ring, jobs)


@gluon.jit
def _differentiate(
    outputs: tl.tuple,
    shared: Shared,
    shape: Shape,
    heads_per_block: gl.tensor,
    scale: gl.tensor,
    TILE: gl.constexpr,
    GROUP: gl.constexpr,
) -> None:
    dq_sums, dk, dv = outputs
    jobs, steps = 0, 0
    work = pipeline.receive(shared.mailbox, shared.key_ring, jobs)
    while work.tile != NO_MORE_WORK:
        tiles = _query_tiles(shape, work, TILE)
        first_key = work.tile * TILE.keys + GROUP * WARPGROUP_ROWS
        totals = (layouts.zeros(TILE.qk_width), layouts.zeros(TILE.v_width))
        for head in range(work.head * heads_per_block, (work.head + 1) * heads_per_block):
            first_scratch_tile = _first_scratch_tile(shape, work.batch, head, TILE)
            for tile in range(tiles.first, tiles.end):
                dq_block = (first_scratch_tile + tile).to(gl.int64) * 2 + GROUP
                totals = _step(
                    totals,
                    dq_sums + dq_block * DQ_BLOCK,
                    shared,
                    shape,
                    scale,
                    first_key,
                    tiles,
                    tile,
                    jobs,
                    steps,
                    TILE,
                    GROUP,
                )
                steps += 1
        pipeline.release(shared.key_ring, jobs)
        layouts.store_rows(dk, work.batch, work.head, first_key, shape.keys, totals[0] * scale)
        layouts.store_rows(dv, work.batch, work.head, first_key, shape.keys, totals[1])
        jobs += 1
        work = pipeline.receive(shared.mailbox, shared.key_ring, jobs)


@gluon.jit
def _step(
    totals: tl.tuple,
    dq_sums: gl.tensor,
    shared: Shared,
    shape: Shape,
    scale: gl.tensor,
    first_key: gl.tensor,
    tiles: TileRange,
    tile: gl.tensor,
    jobs: gl.tensor,
    steps: gl.tensor,
    TILE: gl.constexpr,
    GROUP: gl.constexpr,
) -> tl.tuple:
    """The five products of one tile of queries."""
    PER_QUERY: gl.constexpr = gl.SliceLayout(0, layouts.accumulator_layout(TILE.queries))
    dk_total, dv_total = totals
    jobs = pipeline.recomputed_here(jobs)
    k_tile, q_tile, do_tile = at(shared.k, jobs), at(shared.q, steps), at(shared.do, steps)
    own_k = k_tile.slice(GROUP * WARPGROUP_ROWS, WARPGROUP_ROWS)
    own_v = at(shared.v, jobs).slice(GROUP * WARPGROUP_ROWS, WARPGROUP_ROWS)

    pipeline.wait_until_full(shared.query_ring, steps)
    products = _start_product(own_k, q_tile.permute((1, 0)))
    dp = _start_product(own_v, do_tile.permute((1, 0)))
    products = warpgroup_mma_wait(1, deps=[products])
    # Stats and delta are read just in time: held for longer, they would spill.
    stats = at(shared.stats, steps).load(PER_QUERY)
    weights = softmax.recomputed_weights(products, stats[None, :], scale)
    if geometry.is_edge_tile(tiles, tile):
        keys, offsets = (
            first_key + layouts.row_offsets(TILE.queries),
            layouts.column_offsets(TILE.queries),
        )
        mask = geometry.visible(
            geometry.scores_of(shape), shape.band, keys, tile * TILE.queries, offsets
        )
        weights = gl.where(mask, weights, 0.0)
    weights = pipeline.end_basic_block(weights, shared.key_ring, jobs)
    dp = warpgroup_mma_wait(0, deps=[dp])
    ds = (weights * (dp - at(shared.delta, steps).load(PER_QUERY)[None, :])).to(q_tile.dtype)

    p = layouts.left_operand(weights, do_tile.dtype, TILE.v_width)
    dv_total = warpgroup_mma(p, do_tile, dv_total, is_async=True)
    # Two slots suffice: a warpgroup fills the next only after its own dQ product has ended.
    pooled_ds = at(shared.ds, steps)
    pooled_ds.slice(GROUP * WARPGROUP_ROWS, WARPGROUP_ROWS).store(ds)
    fence_async_shared()
    mbarrier.arrive(at(shared.ds_full, steps))
    ds = layouts.left_operand(ds, q_tile.dtype, TILE.qk_width)
    mbarrier.wait(at(shared.ds_full, steps), pipeline.lap_of(shared.ds_full, steps))
    if TILE.queries == WARPGROUP_ROWS:
        dq = _start_product(pooled_ds.permute((1, 0)), k_tile.slice(GROUP * 64, 64, dim=1))
    else:
        dq = _start_product(pooled_ds.slice(GROUP * 64, 64, dim=1).permute((1, 0)), k_tile)
    dk_total = warpgroup_mma(ds, q_tile, dk_total, is_async=True)

    dq, dv_total, p = warpgroup_mma_wait(1, deps=[dq, dv_total, p])
    FLAT: gl.constexpr = gl.BlockedLayout([4], [32], [4], [0])
    dq = gl.convert_layout(to_register_order(dq), FLAT, assert_trivial=True)
    gl.atomic_add(dq_sums + gl.arange(0, DQ_BLOCK, FLAT), dq, sem="relaxed")
    dk_total, ds = warpgroup_mma_wait(0, deps=[dk_total, ds])
    pipeline.release(shared.query_ring, steps)
    return dk_total, dv_total


@gluon.jit
def _start_product(a: gl.shared_memory_descriptor, b: gl.shared_memory_descriptor) -> Any:
    return warpgroup_mma(a, b, layouts.zeros(b.shape[1]), use_acc=False, is_async=True)
