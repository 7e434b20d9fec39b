"""The forward kernel.

One warp loads tiles. Each math warpgroup owns 64 of the block's queries and walks the keys from
last to first. A step starts this tile's Q K^T and the previous tile's P V together, and computes
the softmax while the second runs. That overlap carries on from one tile of queries to the next.
"""

from typing import Any, NamedTuple

import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import (
    mbarrier,
    tma,
    warpgroup_mma,
    warpgroup_mma_wait,
)

from hipdnn_triton.attention import geometry, softmax
from hipdnn_triton.attention.geometry import Shape, TileRange
from hipdnn_triton.attention.hopper import layouts, pipeline
from hipdnn_triton.attention.hopper.layouts import WARPGROUP_ROWS
from hipdnn_triton.attention.hopper.pipeline import GROUPS, NO_MORE_WORK, at
from hipdnn_triton.attention.order import Order, Work, work_at
from hipdnn_triton.attention.softmax import INFINITY, Scale
from hipdnn_triton.views import View, row_pointers


class Shared(NamedTuple):
    q: Any  # One tile for each slot and warpgroup.
    k: Any
    v: Any
    mailbox: Any
    q_ring: Any
    k_ring: Any
    v_ring: Any


@gluon.jit
def sdpa_forward_reset(counter: gl.tensor) -> None:
    gl.store(counter, 0)


@gluon.jit
def sdpa_forward_hopper(
    q: tma.tensor_descriptor,
    k: tma.tensor_descriptor,
    v: tma.tensor_descriptor,
    o: View,
    stats: View,
    counter: gl.tensor,
    shape: Shape,
    order: Order,
    scale: Scale,
    TILE: gl.constexpr,
) -> None:
    shared = Shared(
        pipeline.new_tiles(q, 2 * GROUPS),
        pipeline.new_tiles(k, TILE.stages),
        pipeline.new_tiles(v, TILE.stages),
        pipeline.new_mailbox(2),
        pipeline.new_ring(2, GROUPS),
        pipeline.new_ring(TILE.stages, GROUPS),
        pipeline.new_ring(TILE.stages, GROUPS),
    )
    gl.warp_specialize(
        [
            (_attend, (o, stats, shared, shape, scale, TILE, gl.constexpr(0))),
            (_attend, (o, stats, shared, shape, scale, TILE, gl.constexpr(1))),
            (_load, (q, k, v, counter, shared, shape, order, TILE)),
        ],
        worker_num_warps=[4, 1],
        worker_num_regs=[240, 24],
    )


@gluon.jit
def _key_tiles(shape: Shape, work: Work, TILE: gl.constexpr) -> TileRange:
    """At least one tile, hidden if need be, so that the pipeline never has a gap."""
    scores = geometry.scores_of(shape)
    tiles = geometry.column_tiles(
        scores, shape.band, work.tile * TILE.queries, TILE.queries, TILE.keys
    )
    end = gl.maximum(tiles.end, 1)
    return TileRange(gl.minimum(tiles.first, end - 1), tiles.first_whole, tiles.end_whole, end)


@gluon.jit
def _load(
    q: tma.tensor_descriptor,
    k: tma.tensor_descriptor,
    v: tma.tensor_descriptor,
    counter: gl.tensor,
    shared: Shared,
    shape: Shape,
    order: Order,
    TILE: gl.constexpr,
) -> None:
    position = gl.program_id(0)
    jobs, steps = 0, 0
    # V runs one step behind K, as it is used.
    v_batch, v_head, v_row = 0, 0, 0
    while position < order.total:
        work = work_at(order, position)
        pipeline.wait_until_free(shared.q_ring, jobs)
        pipeline.post(shared.mailbox, jobs, work)
        q_full = at(shared.q_ring.full, jobs)
        mbarrier.expect(q_full, GROUPS * q.block_type.nbytes)
        for group in gl.static_range(GROUPS):
            first_row = work.tile * TILE.queries + group * WARPGROUP_ROWS
            q_tile = at(shared.q, jobs * GROUPS + group)
            pipeline.fetch(q, work.batch, work.head, first_row, q_tile, q_full)

        tiles = _key_tiles(shape, work, TILE)
        k_head, next_v_head = work.head // shape.heads_per_k, work.head // shape.heads_per_v
        for tile in range(tiles.end - 1, tiles.first - 1, -1):
            pipeline.push(shared.k_ring, shared.k, steps, k, work.batch, k_head, tile * TILE.keys)
            if steps > 0:
                pipeline.push(shared.v_ring, shared.v, steps - 1, v, v_batch, v_head, v_row)
            v_batch, v_head, v_row = work.batch, next_v_head, tile * TILE.keys
            steps += 1
        jobs += 1
        position = pipeline.next_position(position, counter)
    pipeline.push(shared.v_ring, shared.v, steps - 1, v, v_batch, v_head, v_row)
    pipeline.post_end(shared.mailbox, shared.q_ring, jobs)
    # The last step has no keys. It multiplies whatever the slot holds, and drops the result.
    pipeline.wait_until_free(shared.k_ring, steps)
    mbarrier.arrive(at(shared.k_ring.full, steps))


@gluon.jit
def _attend(
    o: View,
    stats: View,
    shared: Shared,
    shape: Shape,
    scale: Scale,
    TILE: gl.constexpr,
    GROUP: gl.constexpr,
) -> None:
    jobs, steps = 0, 0
    if GROUP == 1:
        pipeline.pass_turn(GROUP)
    work = pipeline.receive(shared.mailbox, shared.q_ring, jobs)
    tiles = _key_tiles(shape, work, TILE)
    pipeline.wait_until_full(shared.k_ring, steps)
    products = _start_scores(shared, jobs, steps, TILE, GROUP)
    products = warpgroup_mma_wait(0, deps=[products])
    pipeline.release(shared.k_ring, steps)
    weights, rows, _ = _softmax(
        products, _no_rows(TILE), shape, scale, work, tiles, tiles.end - 1, TILE, GROUP
    )
    p = layouts.left_operand(weights, shared.v.dtype, TILE.v_width)

    while work.tile != NO_MORE_WORK:
        output = layouts.zeros(TILE.v_width)
        for tile in range(tiles.end - 2, tiles.first - 1, -1):
            steps += 1
            output, p, rows, correction = _step(
                output, p, rows, shared, shape, scale, work, tiles, tile, jobs, steps, TILE, GROUP
            )
            output *= layouts.per_row(correction, TILE.v_width)
        pipeline.release(shared.q_ring, jobs)

        done, done_rows = work, rows
        jobs += 1
        steps += 1
        work = pipeline.receive(shared.mailbox, shared.q_ring, jobs)
        tiles = _key_tiles(shape, work, TILE)
        rows, tile = _no_rows(TILE), tiles.end - 1
        output, p, rows, _ = _step(
            output, p, rows, shared, shape, scale, work, tiles, tile, jobs, steps, TILE, GROUP
        )
        _store(o, stats, output, done_rows, shape, scale, done, TILE, GROUP)
    if GROUP == 0:  # Leave no barrier half passed.
        pipeline.wait_for_turn(GROUP)


@gluon.jit
def _start_scores(
    shared: Shared, jobs: gl.tensor, steps: gl.tensor, TILE: gl.constexpr, GROUP: gl.constexpr
) -> Any:
    q_tile = at(shared.q, jobs * GROUPS + GROUP)
    k_tile = at(shared.k, steps).permute((1, 0))
    return warpgroup_mma(q_tile, k_tile, layouts.zeros(TILE.keys), use_acc=False, is_async=True)


@gluon.jit
def _step(
    output: gl.tensor,
    p: gl.tensor,
    rows: tl.tuple,
    shared: Shared,
    shape: Shape,
    scale: Scale,
    work: Work,
    tiles: TileRange,
    tile: gl.tensor,
    jobs: gl.tensor,
    steps: gl.tensor,
    TILE: gl.constexpr,
    GROUP: gl.constexpr,
) -> tl.tuple:
    """Add the previous weights `p` times V to `output`, and weigh the keys of `tile`."""
    pipeline.wait_until_full(shared.k_ring, steps)
    pipeline.wait_for_turn(GROUP)
    products = _start_scores(shared, jobs, steps, TILE, GROUP)
    pipeline.wait_until_full(shared.v_ring, steps - 1)
    pending_output = warpgroup_mma(p, at(shared.v, steps - 1), output, is_async=True)
    pipeline.pass_turn(GROUP)
    products = warpgroup_mma_wait(1, deps=[products])
    pipeline.release(shared.k_ring, steps)
    weights, rows, correction = _softmax(
        products, rows, shape, scale, work, tiles, tile, TILE, GROUP
    )
    output, p = warpgroup_mma_wait(0, deps=[pending_output, p])
    pipeline.release(shared.v_ring, steps - 1)
    return output, layouts.left_operand(weights, p.dtype, TILE.v_width), rows, correction


@gluon.jit
def _sum_within_threads(values: gl.tensor) -> gl.tensor:
    """Four sums for each row, one in each thread that holds a part of it."""
    by_thread = gl.reshape(values, [values.shape[0], values.shape[1] // 8, 4, 2])
    return gl.sum(gl.sum(by_thread, 1), 2)


@gluon.jit
def _no_rows(TILE: gl.constexpr) -> tl.tuple:
    """The running maximum and sums of rows that have seen no key."""
    LAYOUT: gl.constexpr = gl.SliceLayout(1, layouts.accumulator_layout(TILE.keys))
    row_max = gl.full([WARPGROUP_ROWS], -INFINITY, gl.float32, LAYOUT)
    return row_max, gl.zeros_like(_sum_within_threads(layouts.zeros(TILE.keys)))


@gluon.jit
def _softmax(
    products: gl.tensor,
    rows: tl.tuple,
    shape: Shape,
    scale: Scale,
    work: Work,
    tiles: TileRange,
    tile: gl.tensor,
    TILE: gl.constexpr,
    GROUP: gl.constexpr,
) -> tl.tuple:
    row_max, row_sums = rows
    logits = softmax.scaled_early(products, scale)
    if geometry.is_edge_tile(tiles, tile):
        queries = work.tile * TILE.queries + GROUP * WARPGROUP_ROWS + layouts.row_offsets(TILE.keys)
        scores, offsets = geometry.scores_of(shape), layouts.column_offsets(TILE.keys)
        mask = geometry.visible(scores, shape.band, queries, tile * TILE.keys, offsets)
        logits = gl.where(mask, logits, -INFINITY)
    new_max = gl.maximum(row_max, gl.max(logits, 1))
    weights, correction = softmax.weigh(logits, row_max, new_max, scale)
    factor = gl.convert_layout(correction, gl.SliceLayout(1, row_sums.type.layout), True)
    row_sums = row_sums * factor[:, None] + _sum_within_threads(weights)
    return weights, (new_max, row_sums), correction


@gluon.jit
def _store(
    o: View,
    stats: View,
    output: gl.tensor,
    rows: tl.tuple,
    shape: Shape,
    scale: Scale,
    work: Work,
    TILE: gl.constexpr,
    GROUP: gl.constexpr,
) -> None:
    row_max, row_sums = rows
    row_sum = gl.convert_layout(gl.sum(row_sums, 1), row_max.type.layout, assert_trivial=True)
    normalizer, log_sum = softmax.finish(row_max, row_sum, scale)
    output *= layouts.per_row(normalizer, TILE.v_width)
    first_row = work.tile * TILE.queries + GROUP * WARPGROUP_ROWS
    layouts.store_rows(o, work.batch, work.head, first_row, shape.queries, output)
    if stats.base is not None:
        queries = first_row + layouts.row_offsets(TILE.keys)
        pointers = row_pointers(stats, work.batch, work.head, queries)
        gl.store(pointers, log_sum, queries < shape.queries)
