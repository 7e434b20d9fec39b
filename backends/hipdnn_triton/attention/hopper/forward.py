"""The forward kernel.

One warp loads tiles. Each math warpgroup owns 64 of the block's queries and walks the keys from
last to first. A step starts this tile's Q K^T and the previous tile's P V together, and finds the
row maxima while the second runs. Its weights then overlap the other warpgroup's products. All of
this carries on from one job to the next.

In FP8, P V has sums of its own. Arithmetic then sets the pace: warpgroups take no turns, and meet
barriers a step ahead. Long walks take a third warpgroup instead, in `forward_tall`.
"""

import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import (
    mbarrier,
    tma,
    warpgroup_mma,
    warpgroup_mma_wait,
)

from hipdnn_triton.attention.geometry import Shape
from hipdnn_triton.attention.hopper import fp8, layouts, mailbox, sources
from hipdnn_triton.attention.hopper.forward_parts import (
    Job,
    Rows,
    Shared,
    is_kept,
    key_tiles,
    masked_logits,
    no_rows,
    prefetch,
    receive,
    start_scores,
    store_output,
    tile_of,
    weights_of,
    with_maxima,
)
from hipdnn_triton.attention.hopper.forward_tall import attend_tall
from hipdnn_triton.attention.hopper.layouts import WARPGROUP_ROWS
from hipdnn_triton.attention.hopper.mailbox import NO_MORE_WORK
from hipdnn_triton.attention.hopper.sources import Place
from hipdnn_triton.attention.modifiers import Modifiers, load_bias
from hipdnn_triton.attention.order import Order, total_of, work_at
from hipdnn_triton.attention.softmax import RowOutputs
from hipdnn_triton.common.hopper import compiler_hints, ping_pong, pipeline
from hipdnn_triton.common.hopper.pipeline import slot_at
from hipdnn_triton.common.views import View


@gluon.jit
def sdpa_forward_reset(counter: gl.tensor) -> None:
    gl.store(counter, 0)


@gluon.jit
def sdpa_forward_hopper(
    q: tma.tensor_descriptor,
    k: tma.tensor_descriptor,
    v: tma.tensor_descriptor,
    qkv_sources: tl.tuple,
    o: View,
    row_outputs: RowOutputs,
    counter: gl.tensor,
    shape: Shape,
    order: Order,
    modifiers: Modifiers,
    TILE: gl.constexpr,
) -> None:
    V_SHAPE: gl.constexpr = (
        (TILE.v_width, TILE.columns) if v.dtype.is_fp8() else (TILE.columns, TILE.v_width)
    )
    shared = Shared(
        sources.new_tiles(q, TILE.job_stages * TILE.groups),
        sources.new_slots(k, TILE.stages, TILE.columns, TILE.qk_width),
        sources.new_slots(v, TILE.v_stages, V_SHAPE[0], V_SHAPE[1]),
        mailbox.new_mailbox(TILE.job_stages),
        pipeline.new_ring(TILE.job_stages, TILE.groups),
        pipeline.new_ring(TILE.stages, TILE.groups),
        pipeline.new_ring(TILE.v_stages, TILE.groups),
    )
    if TILE.groups == 3:  # Only with fixed lengths, so every block has work.
        gl.warp_specialize(
            [
                (attend_tall, (o, row_outputs, shared, shape, modifiers, TILE, gl.constexpr(0))),
                (attend_tall, (o, row_outputs, shared, shape, modifiers, TILE, gl.constexpr(1))),
                (attend_tall, (o, row_outputs, shared, shape, modifiers, TILE, gl.constexpr(2))),
                (_load, (q, k, v, qkv_sources, counter, shared, shape, order, TILE)),
            ],
            worker_num_warps=[4, 4, 1],
            worker_num_regs=[160, 160, 32],
        )
    elif gl.program_id(0) < total_of(order):
        gl.warp_specialize(
            [
                (_attend, (o, row_outputs, shared, shape, modifiers, TILE, gl.constexpr(0))),
                (_attend, (o, row_outputs, shared, shape, modifiers, TILE, gl.constexpr(1))),
                (_load, (q, k, v, qkv_sources, counter, shared, shape, order, TILE)),
            ],
            worker_num_warps=[4, 1],
            worker_num_regs=[232, 40],
        )


@gluon.jit
def _load(
    q: tma.tensor_descriptor,
    k: tma.tensor_descriptor,
    v: tma.tensor_descriptor,
    qkv_sources: tl.tuple,
    counter: gl.tensor,
    shared: Shared,
    shape: Shape,
    order: Order,
    TILE: gl.constexpr,
) -> None:
    position, total = gl.program_id(0), total_of(order)
    jobs, steps = 0, 0
    q_source, k_source, v_source = qkv_sources[0], qkv_sources[1], qkv_sources[2]
    due_v = Place(0, 0, 0, 0)  # V runs one step behind K, as it is used.
    while position < total:
        work = work_at(order, shape, position)
        q_place = sources.place_of(q_source, work.batch, work.head, work.queries)
        k_place = sources.place_of(k_source, work.batch, work.head, work.keys)
        v_place = sources.place_of(v_source, work.batch, work.head, work.keys)
        pipeline.wait_until_empty(shared.q_ring, jobs)
        mailbox.post(shared.mailbox, jobs, work)
        q_full = slot_at(shared.q_ring.full, jobs)
        mbarrier.expect(q_full, TILE.groups * q.block_type.nbytes)
        for group in gl.static_range(TILE.groups):
            first_row = work.tile * TILE.rows + group * WARPGROUP_ROWS
            sources.fetch(
                q, q_place, first_row, slot_at(shared.q, jobs * TILE.groups + group), q_full
            )

        tiles = key_tiles(shape, work, TILE)
        for tile in range(tiles.end - 1, tiles.first - 1, -1):
            if (tile == tiles.end - 1) | is_kept(shape, work, tile, TILE):
                first_key = tile * TILE.columns
                sources.push(shared.k_ring, shared.k, steps, k, k_source, k_place, first_key)
                if steps > 0:
                    sources.push(shared.v_ring, shared.v, steps - 1, v, v_source, due_v, 0)
                if v.dtype.is_fp8():
                    due_v = fp8.place_of_v(shape, work, tile)
                else:
                    due_v = Place(v_place.outer, v_place.head, v_place.row + first_key, work.keys)
                steps += 1
        jobs += 1
        position = mailbox.next_position(position, total, counter)
    sources.push(shared.v_ring, shared.v, steps - 1, v, v_source, due_v, 0)
    mailbox.post_end(shared.mailbox, shared.q_ring, jobs)
    # The last step has no keys. It multiplies whatever the slot holds, and drops the result.
    pipeline.wait_until_empty(shared.k_ring, steps)
    mbarrier.arrive(slot_at(shared.k_ring.full, steps))


@gluon.jit
def _attend(
    o: View,
    row_outputs: RowOutputs,
    shared: Shared,
    shape: Shape,
    modifiers: Modifiers,
    TILE: gl.constexpr,
    GROUP: gl.constexpr,
) -> None:
    IS_FP8: gl.constexpr = shared.v.dtype.is_fp8()
    if GROUP == 1 and not IS_FP8:
        ping_pong.hand_over(GROUP)
    steps = 0
    job = receive(shared, shape, modifiers, 0, TILE, GROUP)
    tile = job.tiles.end - 1
    bias = load_bias(modifiers, tile_of(shape, job, tile, TILE))
    pipeline.wait_until_full(shared.k_ring, steps)
    products = warpgroup_mma_wait(0, deps=[start_scores(shared, job, steps, TILE, GROUP)])
    if not IS_FP8:
        pipeline.release(shared.k_ring, steps)
    logits = masked_logits(products, bias, shape, modifiers, job, tile, TILE, True)
    rows = no_rows(TILE)
    seen = with_maxima(rows, logits, shared, modifiers, job, TILE)
    weights, rows, correction = weights_of(
        logits, rows, seen, shared, shape, modifiers, job, tile, TILE
    )
    p = _packed(weights, shared)
    if IS_FP8:
        pipeline.wait_until_full(shared.k_ring, steps + 1)
        pipeline.wait_until_full(shared.v_ring, steps)

    while job.work.head != NO_MORE_WORK:
        output = layouts.zeros(TILE.v_width)
        for tile in range(job.tiles.end - 2, job.tiles.first - 1, -1):
            if is_kept(shape, job.work, tile, TILE):
                steps += 1
                output, p, rows, correction = _step(
                    (output, p, correction), rows, shared, shape, modifiers, job, tile, steps,
                    TILE, GROUP, False,
                )  # fmt: skip
                if not IS_FP8:
                    output *= layouts.per_row(correction, TILE.v_width)
        pipeline.release(shared.q_ring, job.number)

        done, done_rows = job, rows
        job = receive(shared, shape, modifiers, job.number + 1, TILE, GROUP)
        steps, rows, tile = steps + 1, no_rows(TILE), job.tiles.end - 1
        output, p, rows, correction = _step(
            (output, p, correction), rows, shared, shape, modifiers, job, tile, steps,
            TILE, GROUP, True,
        )  # fmt: skip
        store_output(o, row_outputs, output, done_rows, shared, modifiers, done, TILE)
    if GROUP == 0 and not IS_FP8:  # Leave no barrier half passed.
        ping_pong.wait(GROUP)


@gluon.jit
def _packed(weights: gl.tensor, shared: Shared) -> gl.tensor:
    if shared.v.dtype.is_fp8():
        return fp8.packed(weights)
    else:
        return layouts.packed(weights, shared.v.dtype)


@gluon.jit
def _step(
    previous: tl.tuple,
    rows: Rows,
    shared: Shared,
    shape: Shape,
    modifiers: Modifiers,
    job: Job,
    tile: gl.tensor,
    steps: gl.tensor,
    TILE: gl.constexpr,
    GROUP: gl.constexpr,
    FIRST: gl.constexpr,
) -> tl.tuple:
    """Add the previous weights `p` times V to `output`, and weigh the keys of `tile`."""
    output, p, correction = previous
    bias = load_bias(modifiers, tile_of(shape, job, tile, TILE))
    prefetch(modifiers.bias, shape, job, tile - 1, TILE)
    IS_FP8: gl.constexpr = shared.v.dtype.is_fp8()
    if IS_FP8:
        products = start_scores(shared, job, steps, TILE, GROUP)
        pending = fp8.start_output(p, slot_at(shared.v, steps - 1))
        _prepare_next_step(shared, steps, job.work.head != NO_MORE_WORK if FIRST else 1)
        products = warpgroup_mma_wait(1, deps=[products])
    else:
        pipeline.wait_until_full(shared.k_ring, steps)
        ping_pong.wait(GROUP)
        products = start_scores(shared, job, steps, TILE, GROUP)
        pipeline.wait_until_full(shared.v_ring, steps - 1)
        p = layouts.unpacked(p, shared.v.dtype, TILE.v_width)
        pending = warpgroup_mma(p, slot_at(shared.v, steps - 1), output, is_async=True)
        ping_pong.hand_over(GROUP)
        products = warpgroup_mma_wait(1, deps=[products])
        pipeline.release(shared.k_ring, steps)
    logits = masked_logits(products, bias, shape, modifiers, job, tile, TILE, FIRST)
    seen = with_maxima(rows, logits, shared, modifiers, job, TILE)
    if IS_FP8:
        offset = compiler_hints.end_basic_block(seen.offset, shared.v_ring, steps - 1)
        seen = Rows(seen.max, offset, seen.sums)
        added = layouts.as_usual(warpgroup_mma_wait(0, deps=[pending]))
        output = output * layouts.per_row(correction, TILE.v_width) + added
    else:
        row_max = compiler_hints.end_basic_block(seen.max, shared.v_ring, steps - 1)
        seen = Rows(row_max, seen.offset, seen.sums)
    weights, rows, correction = weights_of(
        logits, rows, seen, shared, shape, modifiers, job, tile, TILE
    )
    if not IS_FP8:
        output, p = warpgroup_mma_wait(0, deps=[pending, p])
        pipeline.release(shared.v_ring, steps - 1)
    return output, _packed(weights, shared), rows, correction


@gluon.jit
def _prepare_next_step(shared: Shared, steps: gl.tensor, has_next: gl.tensor) -> None:
    """Free the last step's slots and await the next one's, while the tensor cores are busy."""
    gl.static_assert(shared.q_ring.full.shape[0] > 1, "the next step may be of the next job")
    pipeline.release(shared.k_ring, steps - 1)
    mbarrier.arrive(slot_at(shared.v_ring.empty, steps - 2), pred=steps > 1)
    pipeline.wait_until_full(shared.k_ring, steps + has_next)
    pipeline.wait_until_full(shared.v_ring, steps - 1 + has_next)
