"""The forward kernel.

One warp loads tiles. Each math warpgroup owns 64 of the block's queries and walks the keys from
last to first. A step starts this tile's Q K^T and the previous tile's P V together, and finds the
row maxima while the second runs. Its weights then overlap the other warpgroup's products. All of
this carries on from one job to the next.

In FP8, P V has sums of its own. Arithmetic then sets the pace: warpgroups take no turns, and meet
barriers a step ahead. Long walks take a third warpgroup instead. Each then has the registers for
only one thing at a time, and the other two fill its waits.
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

from hipdnn_triton.attention import dropout, geometry, softmax
from hipdnn_triton.attention.geometry import Shape, Tile, TileRange, Work
from hipdnn_triton.attention.hopper import fp8, layouts, mailbox, sources
from hipdnn_triton.attention.hopper.layouts import WARPGROUP_ROWS
from hipdnn_triton.attention.hopper.mailbox import NO_MORE_WORK
from hipdnn_triton.attention.hopper.sources import Place
from hipdnn_triton.attention.modifiers import (
    Modifiers,
    head_state,
    load_bias,
    logits_of,
    output_factor,
)
from hipdnn_triton.attention.order import Order, total_of, work_at
from hipdnn_triton.attention.scaling import scaled_output
from hipdnn_triton.attention.softmax import INFINITY, RowOutputs
from hipdnn_triton.hopper import pipeline
from hipdnn_triton.hopper.pipeline import at
from hipdnn_triton.views import View


class Shared(NamedTuple):
    q: Any  # One tile for each slot and warpgroup.
    k: Any
    v: Any
    mailbox: Any
    q_ring: Any
    k_ring: Any
    v_ring: Any


class Rows(NamedTuple):
    """The running softmax."""

    max: Any
    lift: Any  # For FP8: the latest weights, and the sums, are 2^lift times too large.
    sums: Any


class Job(NamedTuple):
    """A warpgroup's share of some work."""

    number: Any  # How many the block had before.
    work: Work
    first_row: Any
    tiles: TileRange
    head_state: Any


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
    GROUPS: gl.constexpr = TILE.rows // WARPGROUP_ROWS
    V_SHAPE: gl.constexpr = (
        (TILE.v_width, TILE.columns) if v.dtype.is_fp8() else (TILE.columns, TILE.v_width)
    )
    shared = Shared(
        sources.new_tiles(q, TILE.job_stages * GROUPS),
        sources.new_slots(k, TILE.stages, TILE.columns, TILE.qk_width),
        sources.new_slots(v, TILE.v_stages, V_SHAPE[0], V_SHAPE[1]),
        mailbox.new_mailbox(TILE.job_stages),
        pipeline.new_ring(TILE.job_stages, GROUPS),
        pipeline.new_ring(TILE.stages, GROUPS),
        pipeline.new_ring(TILE.v_stages, GROUPS),
    )
    if GROUPS == 3:  # Only with fixed lengths, so every block has work.
        gl.warp_specialize(
            [
                (_in_series, (o, row_outputs, shared, shape, modifiers, TILE, gl.constexpr(0))),
                (_in_series, (o, row_outputs, shared, shape, modifiers, TILE, gl.constexpr(1))),
                (_in_series, (o, row_outputs, shared, shape, modifiers, TILE, gl.constexpr(2))),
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
def _key_tiles(shape: Shape, work: Work, TILE: gl.constexpr) -> TileRange:
    """The last tile is always visited, hidden if need be, so that the pipeline has no gap."""
    tiles = geometry.column_tiles(shape, work, TILE.rows, TILE.columns)
    end = gl.maximum(tiles.end, 1)
    return TileRange(gl.minimum(tiles.first, end - 1), tiles.first_whole, tiles.end_whole, end)


@gluon.jit
def _is_kept(shape: Shape, work: Work, tile: gl.tensor, TILE: gl.constexpr) -> gl.tensor:
    head = gl.maximum(work.head, 0)
    return mailbox.block_is_kept(
        shape, work.batch, head, work.tile * TILE.rows, tile * TILE.columns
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
    GROUPS: gl.constexpr = TILE.rows // WARPGROUP_ROWS
    position, total = gl.program_id(0), total_of(order)
    jobs, steps = 0, 0
    q_source, k_source, v_source = qkv_sources[0], qkv_sources[1], qkv_sources[2]
    due_v = Place(0, 0, 0, 0)  # V runs one step behind K, as it is used.
    while position < total:
        work = work_at(order, shape, position)
        q_place = sources.place_of(q_source, work.batch, work.head, work.queries)
        k_place = sources.place_of(k_source, work.batch, work.head, work.keys)
        v_place = sources.place_of(v_source, work.batch, work.head, work.keys)
        pipeline.wait_until_free(shared.q_ring, jobs)
        mailbox.post(shared.mailbox, jobs, work)
        q_full = at(shared.q_ring.full, jobs)
        mbarrier.expect(q_full, GROUPS * q.block_type.nbytes)
        for group in gl.static_range(GROUPS):
            first_row = work.tile * TILE.rows + group * WARPGROUP_ROWS
            sources.fetch(q, q_place, first_row, at(shared.q, jobs * GROUPS + group), q_full)

        tiles = _key_tiles(shape, work, TILE)
        for tile in range(tiles.end - 1, tiles.first - 1, -1):
            if (tile == tiles.end - 1) | _is_kept(shape, work, tile, TILE):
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
    pipeline.wait_until_free(shared.k_ring, steps)
    mbarrier.arrive(at(shared.k_ring.full, steps))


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
        pipeline.pass_turn(GROUP)
    steps = 0
    job = _receive(shared, shape, modifiers, 0, TILE, GROUP)
    tile = job.tiles.end - 1
    bias = load_bias(modifiers, _tile(shape, job, tile, TILE))
    pipeline.wait_until_full(shared.k_ring, steps)
    products = warpgroup_mma_wait(0, deps=[_start_scores(shared, job, steps, TILE, GROUP)])
    if not IS_FP8:
        pipeline.release(shared.k_ring, steps)
    logits, rows = _logits(products, bias, shape, modifiers, job, tile, TILE, True), _no_rows(TILE)
    seen = _with_maxima(rows, logits, modifiers, job, IS_FP8)
    weights, rows, correction = _weights(
        logits, rows, seen, shared, shape, modifiers, job, tile, TILE
    )
    p = _packed(weights, shared)
    if IS_FP8:
        pipeline.wait_until_full(shared.k_ring, steps + 1)
        pipeline.wait_until_full(shared.v_ring, steps)

    while job.work.head != NO_MORE_WORK:
        output = layouts.zeros(TILE.v_width)
        for tile in range(job.tiles.end - 2, job.tiles.first - 1, -1):
            if _is_kept(shape, job.work, tile, TILE):
                steps += 1
                output, p, rows, correction = _step(
                    (output, p, correction), rows, shared, shape, modifiers, job, tile, steps,
                    TILE, GROUP, False,
                )  # fmt: skip
                if not IS_FP8:
                    output *= layouts.per_row(correction, TILE.v_width)
        pipeline.release(shared.q_ring, job.number)

        done, done_rows = job, rows
        job = _receive(shared, shape, modifiers, job.number + 1, TILE, GROUP)
        steps, rows, tile = steps + 1, _no_rows(TILE), job.tiles.end - 1
        output, p, rows, correction = _step(
            (output, p, correction), rows, shared, shape, modifiers, job, tile, steps,
            TILE, GROUP, True,
        )  # fmt: skip
        _store(o, row_outputs, output, done_rows, shared, modifiers, done, TILE)
    if GROUP == 0 and not IS_FP8:  # Leave no barrier half passed.
        pipeline.wait_for_turn(GROUP)


@gluon.jit
def _in_series(
    o: View,
    row_outputs: RowOutputs,
    shared: Shared,
    shape: Shape,
    modifiers: Modifiers,
    TILE: gl.constexpr,
    GROUP: gl.constexpr,
) -> None:
    """`_attend` for one of three warpgroups, in FP8 and with no block mask."""
    steps = 0
    job = _receive(shared, shape, modifiers, 0, TILE, GROUP)
    while job.work.head != NO_MORE_WORK:
        output, rows = layouts.zeros(TILE.v_width), _no_rows(TILE)
        job, steps = _past_hidden_tiles(job, steps, shared, shape, TILE, GROUP)
        for tile in range(job.tiles.end - 1, job.tiles.first - 1, -1):
            pipeline.wait_until_full(shared.k_ring, steps)
            products = warpgroup_mma_wait(0, deps=[_start_scores(shared, job, steps, TILE, GROUP)])
            pipeline.release(shared.k_ring, steps)
            logits = _logits(products, 0.0, shape, modifiers, job, tile, TILE, False)
            seen = _with_maxima(rows, logits, modifiers, job, True)
            weights, rows, correction = _weights(
                logits, rows, seen, shared, shape, modifiers, job, tile, TILE
            )
            p = fp8.packed(weights)
            pipeline.wait_until_full(shared.v_ring, steps)
            added = warpgroup_mma_wait(0, deps=[fp8.start_output(p, at(shared.v, steps))])
            pipeline.release(shared.v_ring, steps)
            output = output * layouts.per_row(correction, TILE.v_width) + layouts.as_usual(added)
            steps += 1
        pipeline.release(shared.q_ring, job.number)
        _store(o, row_outputs, output, rows, shared, modifiers, job, TILE)
        job = _receive(shared, shape, modifiers, job.number + 1, TILE, GROUP)


@gluon.jit
def _past_hidden_tiles(
    job: Job,
    steps: gl.tensor,
    shared: Shared,
    shape: Shape,
    TILE: gl.constexpr,
    GROUP: gl.constexpr,
) -> tl.tuple:
    """Hand back the block's last tiles where these 64 rows see none of them, and keep the rest."""
    work, row_tile = job.work, job.work.tile * (TILE.rows // WARPGROUP_ROWS) + GROUP
    share = Work(work.batch, work.head, row_tile, work.queries, work.keys, work.first_granule)
    own = geometry.column_tiles(shape, share, WARPGROUP_ROWS, TILE.columns)
    end = gl.maximum(own.end, job.tiles.first)
    for _ in range(end, job.tiles.end):
        pipeline.wait_until_full(shared.k_ring, steps)
        pipeline.release(shared.k_ring, steps)
        pipeline.wait_until_full(shared.v_ring, steps)
        pipeline.release(shared.v_ring, steps)
        steps += 1
    tiles = TileRange(job.tiles.first, own.first_whole, own.end_whole, end)
    return Job(job.number, work, job.first_row, tiles, job.head_state), steps


@gluon.jit
def _receive(
    shared: Shared,
    shape: Shape,
    modifiers: Modifiers,
    number: gl.tensor,
    TILE: gl.constexpr,
    GROUP: gl.constexpr,
) -> Job:
    work = mailbox.receive(shared.mailbox, shared.q_ring, number, shape)
    first_row = work.tile * TILE.rows + GROUP * WARPGROUP_ROWS
    state = head_state(modifiers, work.batch, gl.maximum(work.head, 0))
    return Job(number, work, first_row, _key_tiles(shape, work, TILE), state)


@gluon.jit
def _tile(shape: Shape, job: Job, tile: gl.tensor, TILE: gl.constexpr) -> Tile:
    queries = layouts.row_indices(job.first_row, TILE.columns)
    keys = tile * TILE.columns + layouts.column_offsets(TILE.columns)
    return geometry.tile_at(shape, job.work, gl.maximum(job.work.head, 0), queries, keys)


@gluon.jit
def _start_scores(
    shared: Shared, job: Job, steps: gl.tensor, TILE: gl.constexpr, GROUP: gl.constexpr
) -> Any:
    q = at(shared.q, job.number * (TILE.rows // WARPGROUP_ROWS) + GROUP)
    return layouts.start_product(q, at(shared.k, steps), TILE.qk_depth)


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
    bias = load_bias(modifiers, _tile(shape, job, tile, TILE))
    IS_FP8: gl.constexpr = shared.v.dtype.is_fp8()
    if IS_FP8:
        products = _start_scores(shared, job, steps, TILE, GROUP)
        pending = fp8.start_output(p, at(shared.v, steps - 1))
        _prepare_next_step(shared, steps, job.work.head != NO_MORE_WORK if FIRST else 1)
        products = warpgroup_mma_wait(1, deps=[products])
    else:
        pipeline.wait_until_full(shared.k_ring, steps)
        pipeline.wait_for_turn(GROUP)
        products = _start_scores(shared, job, steps, TILE, GROUP)
        pipeline.wait_until_full(shared.v_ring, steps - 1)
        p = layouts.unpacked(p, shared.v.dtype, TILE.v_width)
        pending = warpgroup_mma(p, at(shared.v, steps - 1), output, is_async=True)
        pipeline.pass_turn(GROUP)
        products = warpgroup_mma_wait(1, deps=[products])
        pipeline.release(shared.k_ring, steps)
    logits = _logits(products, bias, shape, modifiers, job, tile, TILE, FIRST)
    seen = _with_maxima(rows, logits, modifiers, job, IS_FP8)
    if IS_FP8:
        lift = pipeline.end_basic_block(seen.lift, shared.v_ring, steps - 1)
        seen = Rows(seen.max, lift, seen.sums)
        added = layouts.as_usual(warpgroup_mma_wait(0, deps=[pending]))
        output = output * layouts.per_row(correction, TILE.v_width) + added
    else:
        row_max = pipeline.end_basic_block(seen.max, shared.v_ring, steps - 1)
        seen = Rows(row_max, seen.lift, seen.sums)
    weights, rows, correction = _weights(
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
    mbarrier.arrive(at(shared.v_ring.free, steps - 2), pred=steps > 1)
    pipeline.wait_until_full(shared.k_ring, steps + has_next)
    pipeline.wait_until_full(shared.v_ring, steps - 1 + has_next)


@gluon.jit
def _sum_within_threads(values: gl.tensor) -> gl.tensor:
    """Four sums for each row, one in each thread that holds a part of it."""
    by_thread = gl.reshape(values, [values.shape[0], values.shape[1] // 8, 4, 2])
    return gl.sum(gl.sum(by_thread, 1), 2)


@gluon.jit
def _no_rows(TILE: gl.constexpr) -> Rows:
    """Of rows that have seen no key."""
    LAYOUT: gl.constexpr = gl.SliceLayout(1, layouts.accumulator_layout(TILE.columns))
    row_max = gl.full([WARPGROUP_ROWS], -INFINITY, gl.float32, LAYOUT)
    return Rows(
        row_max,
        gl.zeros_like(row_max),
        gl.zeros_like(_sum_within_threads(layouts.zeros(TILE.columns))),
    )


@gluon.jit
def _logits(
    products: gl.tensor,
    bias: gl.tensor,
    shape: Shape,
    modifiers: Modifiers,
    job: Job,
    tile: gl.tensor,
    TILE: gl.constexpr,
    FIRST: gl.constexpr,
) -> gl.tensor:
    place = _tile(shape, job, tile, TILE)
    logits, _ = logits_of(layouts.as_usual(products), bias, modifiers, job.head_state, place)
    sign = gl.where(job.head_state.descale < 0, -1.0, 1.0) if modifiers.scale.early is None else 1.0
    if geometry.is_edge_tile(job.tiles, tile) | (sign < 0):
        queries = layouts.row_indices(job.first_row, TILE.columns)
        offsets = layouts.column_offsets(TILE.columns)
        mask = geometry.visible(shape, job.work, queries, tile * TILE.columns, offsets)
        if modifiers.scale.early is not None:
            logits = pipeline.kept_in_branch(logits)
        logits = gl.where(mask, logits * sign, -INFINITY)
    if FIRST:
        logits = gl.where(_is_kept(shape, job.work, tile, TILE), logits, -INFINITY)
    return logits


@gluon.jit
def _with_maxima(
    rows: Rows, logits: gl.tensor, modifiers: Modifiers, job: Job, IS_FP8: gl.constexpr
) -> Rows:
    tile_max = layouts.row_max(logits)
    row_max, lift = gl.maximum(rows.max, tile_max), rows.lift
    if IS_FP8:
        lift = fp8.lift_of(tile_max, row_max, modifiers.scale, job.head_state.descale)
    return Rows(row_max, lift, rows.sums)


@gluon.jit
def _weights(
    logits: gl.tensor,
    before: Rows,
    rows: Rows,
    shared: Shared,
    shape: Shape,
    modifiers: Modifiers,
    job: Job,
    tile: gl.tensor,
    TILE: gl.constexpr,
) -> tl.tuple:
    """Also the rows with their new sums, and what corrects all earlier weights."""
    scale, state = modifiers.scale, job.head_state
    correction = softmax.correction(before.max, rows.max, scale, state.descale)
    if shared.v.dtype.is_fp8():
        weights = softmax.weigh(logits, rows.max, scale, state.descale, rows.lift)
        correction *= gl.exp2(rows.lift - before.lift)
    else:
        weights = softmax.weigh(logits, rows.max, scale, state.descale)
    factor = gl.convert_layout(correction, gl.SliceLayout(1, rows.sums.type.layout), True)
    sums = rows.sums * factor[:, None] + _sum_within_threads(weights)
    place = _tile(shape, job, tile, TILE)
    weights = dropout.dropped(weights, modifiers.dropout, state.dropout_stream, place)
    return weights, Rows(rows.max, rows.lift, sums), correction


@gluon.jit
def _store(
    o: View,
    row_outputs: RowOutputs,
    output: gl.tensor,
    rows: Rows,
    shared: Shared,
    modifiers: Modifiers,
    job: Job,
    TILE: gl.constexpr,
) -> None:
    row_sum = gl.convert_layout(gl.sum(rows.sums, 1), rows.max.type.layout, assert_trivial=True)
    work, queries = job.work, layouts.row_indices(job.first_row, TILE.columns)
    scale, descale, unlift = modifiers.scale, job.head_state.descale, 1.0
    if shared.v.dtype.is_fp8():
        unlift = gl.exp2(-rows.lift)
    normalizer = softmax.finish(
        rows.max, row_sum * unlift, scale, descale, row_outputs, work, queries
    )
    output *= layouts.per_row(normalizer * unlift * output_factor(modifiers), TILE.v_width)
    exists = layouts.row_indices(job.first_row, TILE.v_width) < work.queries
    output = scaled_output(output, modifiers.output, exists)
    layouts.store_rows(o, work.batch, work.head, job.first_row, work.queries, output)
