"""The Hopper decode kernel. `decode/splits.py` tells which keys a block takes.

A producer warp loads tiles of K and of V in turn, into one ring, and runs ahead from one sequence
into the next. One consumer warpgroup does the rest. A wgmma always has 64 rows and may have few
columns, so both products are transposed: the keys are the rows, and the few queries the columns.
"""

from typing import NamedTuple

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import (
    fence_async_shared,
    tma,
    warpgroup_mma,
    warpgroup_mma_wait,
)

from hipdnn_triton.attention import masks, softmax
from hipdnn_triton.attention.decode import splits
from hipdnn_triton.attention.decode.splits import DecodeGrid, Results, Share, Split, whole_sequence
from hipdnn_triton.attention.geometry import ProblemShape, WorkTile
from hipdnn_triton.attention.hopper.layouts import accumulator_layout
from hipdnn_triton.attention.hopper.tma_tiles import (
    Addressing,
    HeadOrigin,
    allocate_slots,
    fill_slot,
    head_origin,
)
from hipdnn_triton.attention.modifiers import Modifiers
from hipdnn_triton.attention.portable.forward import RunningOutput
from hipdnn_triton.attention.portable.operands import Operands, v_is_k
from hipdnn_triton.attention.portable.tilings import TAIL_WIDTH
from hipdnn_triton.attention.softmax import INFINITY
from hipdnn_triton.common import early_start
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.common.hopper import pipeline
from hipdnn_triton.common.hopper.compat import warpgroup_barrier
from hipdnn_triton.common.hopper.pipeline import Ring, slot_at
from hipdnn_triton.common.views import load_tile

_TAIL_WIDTH = gl.constexpr(TAIL_WIDTH)
_BY_THREAD = gl.constexpr(gl.BlockedLayout([2], [32], [4], [0]))
_WIDE_LOADS = gl.constexpr(gl.BlockedLayout([1, 8], [4, 8], [4, 1], [1, 0]))


class Sources(NamedTuple):
    k: tma.tensor_descriptor
    k_tail: tma.tensor_descriptor  # None unless Q and K have a tail.
    v: tma.tensor_descriptor
    k_addressing: Addressing
    v_addressing: Addressing


class Storage(NamedTuple):
    tiles: gl.shared_memory_descriptor  # Of K and of V in turn, or only of K if V is K.
    ring: Ring
    k_tails: gl.shared_memory_descriptor
    tail_ring: Ring
    q: gl.shared_memory_descriptor
    q_tail: gl.shared_memory_descriptor
    p: gl.shared_memory_descriptor


@gluon.jit
def sdpa_decode_hopper(
    k: tma.tensor_descriptor,
    k_tail: tma.tensor_descriptor,
    v: tma.tensor_descriptor,
    k_addressing: Addressing,
    v_addressing: Addressing,
    operands: Operands,
    results: Results,
    shape: ProblemShape,
    grid: DecodeGrid,
    modifiers: Modifiers,
    TILING: gl.constexpr,
    V_MAY_BE_K: gl.constexpr,
) -> None:
    sources = Sources(k, k_tail, v, k_addressing, v_addressing)
    storage = _allocate_storage(k, k_tail is not None, TILING)
    offsets = gl.arange(0, splits.SEQUENCES_AT_ONCE, _BY_THREAD)
    split = splits.own_split(shape, grid, offsets, TILING)
    loads_v = gl.to_tensor(True)
    if V_MAY_BE_K:
        loads_v = not v_is_k(operands)
    gl.warp_specialize(
        [
            (
                _consume,
                (operands, results, storage, split, loads_v, shape, grid, modifiers, TILING),
            ),
            (_produce, (sources, storage, split, loads_v, shape, grid, TILING)),
        ],
        worker_num_warps=[1],
        worker_num_regs=[80],
    )


@gluon.jit
def _allocate_storage(
    k: tma.tensor_descriptor, HAS_TAIL: gl.constexpr, TILING: gl.constexpr
) -> Storage:
    """What is never touched takes no room."""
    STAGES: gl.constexpr = TILING.stages
    return Storage(
        tiles=allocate_slots(k, STAGES, TILING.columns, TILING.qk_width),
        ring=pipeline.new_ring(STAGES, 1),
        k_tails=allocate_slots(k, STAGES, TILING.columns, _TAIL_WIDTH),
        tail_ring=Ring(
            full=pipeline.barriers(STAGES, 1, IS_USED=HAS_TAIL),
            empty=pipeline.barriers(STAGES, 1, IS_USED=HAS_TAIL),
        ),
        q=allocate_slots(k, 1, TILING.rows, TILING.qk_width).index(0),
        q_tail=allocate_slots(k, 1, TILING.rows, _TAIL_WIDTH).index(0),
        p=allocate_slots(k, 1, TILING.rows, TILING.columns).index(0),
    )


@gluon.jit
def _produce(
    sources: Sources,
    storage: Storage,
    split: Split,
    loads_v: Scalar,
    shape: ProblemShape,
    grid: DecodeGrid,
    TILING: gl.constexpr,
) -> None:
    k_addressing, v_addressing = sources.k_addressing, sources.v_addressing
    ring, tiles = storage.ring, storage.tiles
    iteration = 0
    share = splits.first_share(split, shape, grid, TILING)
    while splits.reaches(split, share):
        work = whole_sequence(shape, share.sequence, split.first_head)
        k_origin = head_origin(k_addressing, work.batch, work.head, work.key_count)
        v_origin = head_origin(v_addressing, work.batch, work.head, work.key_count)
        for tile in range(share.first_tile, share.end_tile):
            key = tile * TILING.columns
            k_count, v_count = _counts(iteration, loads_v)
            fill_slot(ring, tiles, k_count, sources.k, k_addressing, k_origin, key)
            if sources.k_tail is not None:
                _load_tail(sources, storage, iteration, k_origin, key, TILING)
            if loads_v:
                fill_slot(ring, tiles, v_count, sources.v, v_addressing, v_origin, key)
            iteration += 1
        share = splits.next_share(share, split, shape, grid, TILING)


@gluon.jit
def _counts(iteration: Scalar, loads_v: Scalar) -> gl.tuple:
    """The ring's counts for this iteration's K and V."""
    k_count = gl.where(loads_v, 2 * iteration, iteration)
    return k_count, k_count + loads_v.to(gl.int32)


@gluon.jit
def _load_tail(
    sources: Sources,
    storage: Storage,
    iteration: Scalar,
    k: HeadOrigin,
    first_key: Scalar,
    TILING: gl.constexpr,
) -> None:
    origin = HeadOrigin(k.outer, k.head, k.row, k.length, column=k.column + TILING.qk_width)
    ring, slots = storage.tail_ring, storage.k_tails
    fill_slot(ring, slots, iteration, sources.k_tail, sources.k_addressing, origin, first_key)


@gluon.jit
def _consume(
    operands: Operands,
    results: Results,
    storage: Storage,
    split: Split,
    loads_v: Scalar,
    shape: ProblemShape,
    grid: DecodeGrid,
    modifiers: Modifiers,
    TILING: gl.constexpr,
) -> None:
    # The softmax sees the scores the usual way round. That only renames their layout.
    SCORES: gl.constexpr = _zeros(TILING.columns, TILING).permute(1, 0).type.layout
    ROWS: gl.constexpr = gl.SliceLayout(1, SCORES)
    _, queries = splits.heads_and_queries(split, grid, gl.arange(0, TILING.rows, ROWS))
    offsets = gl.arange(0, TILING.columns, gl.SliceLayout(0, SCORES))

    splits.store_cut(results.partials, split, 0, 0)
    iteration = 0
    share = splits.first_share(split, shape, grid, TILING)
    while splits.reaches(split, share):
        if share.units > 0:
            work = whole_sequence(shape, share.sequence, split.first_head)
            _stage_q(operands, storage, split, grid, work, TILING)
            accumulator = _zeros(TILING.v_width, TILING)
            row_max = gl.full([TILING.rows], -INFINITY, gl.float32, ROWS)
            row_sum = gl.zeros([TILING.rows], gl.float32, ROWS)
            for tile in range(share.first_tile, share.end_tile):
                scores = _scores(operands, storage, iteration, loads_v, TILING)
                logits = softmax.scaled_early(scores, modifiers.scale, 1.0)
                is_visible = masks.visible(shape, work, queries, tile * TILING.columns, offsets)
                logits = gl.where(is_visible, logits, -INFINITY)

                new_max = gl.maximum(row_max, gl.max(logits, 1))
                p = softmax.unnormalized_p(logits, new_max, modifiers.scale, 1.0)
                correction = softmax.correction(row_max, new_max, modifiers.scale, 1.0)
                row_max = new_max
                row_sum = row_sum * correction + gl.sum(p, 1)
                accumulator *= _per_column(correction, accumulator)
                accumulator = _with_values(accumulator, p, storage, iteration, loads_v)
                iteration += 1
            running = RunningOutput(accumulator.permute(1, 0), row_max, row_sum)
            _store(running, results, modifiers, split, share, grid, TILING)
        share = splits.next_share(share, split, shape, grid, TILING)
    early_start.wait_for_kernel_before()


@gluon.jit
def _zeros(HEIGHT: gl.constexpr, TILING: gl.constexpr) -> Tile:
    """An accumulator with a column for each query."""
    return gl.zeros([HEIGHT, TILING.rows], gl.float32, accumulator_layout(TILING.rows))


@gluon.jit
def _per_column(values: Tile, accumulator: Tile) -> Tile:
    LAYOUT: gl.constexpr = gl.SliceLayout(0, accumulator.type.layout)
    return gl.convert_layout(values, LAYOUT, assert_trivial=True)[None, :]


@gluon.jit
def _stage_q(
    operands: Operands,
    storage: Storage,
    split: Split,
    grid: DecodeGrid,
    work: WorkTile,
    TILING: gl.constexpr,
) -> None:
    rows = gl.arange(0, TILING.rows, gl.SliceLayout(1, _WIDE_LOADS))
    heads, queries = splits.heads_and_queries(split, grid, rows)
    columns = gl.arange(0, TILING.qk_width, gl.SliceLayout(0, _WIDE_LOADS))
    storage.q.store(load_tile(operands.q, work.batch, heads, queries, columns, work.query_count))
    if operands.tail_width is not None:
        tail_columns = TILING.qk_width + gl.arange(0, _TAIL_WIDTH, gl.SliceLayout(0, _WIDE_LOADS))
        tail = load_tile(operands.q, work.batch, heads, queries, tail_columns, work.query_count)
        storage.q_tail.store(tail)
    _show_to_wgmma()


@gluon.jit
def _show_to_wgmma() -> None:
    """After each thread has stored its part of an operand."""
    fence_async_shared()
    warpgroup_barrier()


@gluon.jit
def _scores(
    operands: Operands, storage: Storage, iteration: Scalar, loads_v: Scalar, TILING: gl.constexpr
) -> Tile:
    count, _ = _counts(iteration, loads_v)
    pipeline.wait_until_full(storage.ring, count)
    k, q = slot_at(storage.tiles, count), storage.q.permute((1, 0))
    scores = warpgroup_mma(k, q, _zeros(TILING.columns, TILING), use_acc=False, is_async=True)
    if operands.tail_width is not None:
        pipeline.wait_until_full(storage.tail_ring, iteration)
        k_tail, q_tail = slot_at(storage.k_tails, iteration), storage.q_tail.permute((1, 0))
        scores = warpgroup_mma(k_tail, q_tail, scores, is_async=True)
    scores = warpgroup_mma_wait(0, deps=[scores])
    pipeline.release(storage.ring, count, only_if=loads_v)
    if operands.tail_width is not None:
        pipeline.release(storage.tail_ring, iteration)
    return scores.permute(1, 0)


@gluon.jit
def _with_values(
    accumulator: Tile, p: Tile, storage: Storage, iteration: Scalar, loads_v: Scalar
) -> Tile:
    _, count = _counts(iteration, loads_v)
    storage.p.store(p.to(storage.p.dtype))
    _show_to_wgmma()
    pipeline.wait_until_full(storage.ring, count)
    v = slot_at(storage.tiles, count)
    accumulator = warpgroup_mma(v.permute((1, 0)), storage.p.permute((1, 0)), accumulator)
    pipeline.release(storage.ring, count)
    return accumulator


@gluon.jit
def _store(
    running: RunningOutput,
    results: Results,
    modifiers: Modifiers,
    split: Split,
    share: Share,
    grid: DecodeGrid,
    TILING: gl.constexpr,
) -> None:
    LAYOUT: gl.constexpr = running.accumulator.type.layout
    ROWS: gl.constexpr = gl.SliceLayout(1, LAYOUT)
    heads, queries = splits.heads_and_queries(split, grid, gl.arange(0, TILING.rows, ROWS))
    columns = gl.arange(0, TILING.v_width, gl.SliceLayout(0, LAYOUT))
    running = RunningOutput(
        running.accumulator,
        gl.convert_layout(running.row_max, ROWS, assert_trivial=True),
        gl.convert_layout(running.row_sum, ROWS, assert_trivial=True),
    )
    splits.store_share(running, results, modifiers, split, share, heads, queries, columns)
