"""The backward kernel's producer warp, which takes work tiles and loads their operands."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import mbarrier

from hipdnn_triton.attention import geometry
from hipdnn_triton.attention.backward.row_terms import first_row_term
from hipdnn_triton.attention.geometry import ProblemShape, WorkTile
from hipdnn_triton.attention.hopper import bias_tiles, walks, work_tiles
from hipdnn_triton.attention.hopper.backward.records import (
    BackwardStorage,
    Descriptors,
    GradientOutputs,
    RoleAddressing,
    streamed_tiles,
)
from hipdnn_triton.attention.hopper.tma_tiles import HeadOrigin, fill_slot, head_origin, start_load
from hipdnn_triton.attention.hopper.walks import FORWARDS, Walk
from hipdnn_triton.common.field_types import Address, Scalar
from hipdnn_triton.common.hopper import pipeline, work_queue
from hipdnn_triton.common.hopper.compat import tma_load
from hipdnn_triton.common.hopper.pipeline import slot_at
from hipdnn_triton.common.segment_scheduler import SegmentScheduler, count_work_tiles


@gluon.jit
def producer(
    tensors: Descriptors,
    addressing: RoleAddressing,
    outputs: GradientOutputs,
    counter: Address,
    storage: BackwardStorage,
    shape: ProblemShape,
    scheduler: SegmentScheduler,
    heads_per_block: Scalar,
    TILING: gl.constexpr,
) -> None:
    NEEDS_DP: gl.constexpr = outputs.stationary_gradient.view.base is not None
    position, total = gl.program_id(0), count_work_tiles(scheduler)
    posted, iteration = 0, 0
    while position < total:
        work = geometry.work_tile_at(scheduler, shape, position)
        matrix = geometry.score_matrix(shape, work)
        first_head = work.head * heads_per_block
        _post_with_stationary_tiles(
            tensors, addressing, storage, shape, work, first_head, posted, TILING, NEEDS_DP
        )

        tiles = streamed_tiles(shape, work, TILING)
        for head in range(first_head, first_head + heads_per_block):
            qk_origin = head_origin(addressing.streamed_qk, work.batch, head, matrix.columns)
            v_origin = head_origin(addressing.streamed_v, work.batch, head, matrix.columns)
            walk = walks.start(shape, work, head, tiles, TILING, FORWARDS)
            while walks.goes_on(walk, tiles, FORWARDS):
                first_column = walk.tile * TILING.columns
                _load_streamed_qk(
                    tensors, storage, shape, work, head, qk_origin, walk, iteration, TILING
                )
                fill_slot(
                    storage.v_ring,
                    storage.streamed_v,
                    iteration,
                    tensors.streamed_v,
                    addressing.streamed_v,
                    v_origin,
                    first_column,
                )
                iteration += 1
                walk = walks.step(walk, shape, work, head, tiles, TILING, FORWARDS)
        posted += 1
        position = work_queue.next_position(position, total, counter)
    work_tiles.post_end(storage.queue, storage.stationary_ring, posted)


@gluon.jit
def _post_with_stationary_tiles(
    tensors: Descriptors,
    addressing: RoleAddressing,
    storage: BackwardStorage,
    shape: ProblemShape,
    work: WorkTile,
    head: Scalar,
    posted: Scalar,
    TILING: gl.constexpr,
    NEEDS_DP: gl.constexpr,
) -> None:
    rows = geometry.score_matrix(shape, work).rows
    first_row = work.row_tile * TILING.rows
    qk_origin = head_origin(addressing.stationary_qk, work.batch, head, rows)
    v_origin = head_origin(addressing.stationary_v, work.batch, head, rows)
    V_BYTES: gl.constexpr = tensors.stationary_v.block_type.nbytes if NEEDS_DP else 0
    TERM_BYTES: gl.constexpr = 0 if shape.transposed else 2 * tensors.stats.block_type.nbytes

    pipeline.wait_until_empty(storage.stationary_ring, posted)
    work_queue.post(storage.queue, posted, work)
    barrier = slot_at(storage.stationary_ring.full, posted)
    mbarrier.expect(barrier, tensors.stationary_qk.block_type.nbytes + V_BYTES + TERM_BYTES)
    qk_slot = slot_at(storage.stationary_qk, posted)
    start_load(tensors.stationary_qk, qk_origin, first_row, qk_slot, barrier)
    if NEEDS_DP:
        v_slot = slot_at(storage.stationary_v, posted)
        start_load(tensors.stationary_v, v_origin, first_row, v_slot, barrier)
    if not shape.transposed:
        first_term = first_row_term(shape, work, head) + first_row
        _load_row_terms(tensors, storage, first_term, posted, barrier)


@gluon.jit
def _load_streamed_qk(
    tensors: Descriptors,
    storage: BackwardStorage,
    shape: ProblemShape,
    work: WorkTile,
    head: Scalar,
    origin: HeadOrigin,
    walk: Walk,
    iteration: Scalar,
    TILING: gl.constexpr,
) -> None:
    TERM_BYTES: gl.constexpr = 2 * tensors.stats.block_type.nbytes if shape.transposed else 0
    BYTES: gl.constexpr = tensors.streamed_qk.block_type.nbytes + TERM_BYTES
    first_column = walk.tile * TILING.columns
    pipeline.wait_until_empty(storage.qk_ring, iteration)
    barrier = slot_at(storage.qk_ring.full, iteration)
    if tensors.bias is None:
        mbarrier.expect(barrier, BYTES)
    else:
        has_bias = bias_tiles.is_loaded(tensors.bias_addressing, walk)
        mbarrier.expect(barrier, BYTES + tensors.bias.block_type.nbytes, pred=has_bias)
        mbarrier.expect(barrier, BYTES, pred=~has_bias)
    slot = slot_at(storage.streamed_qk, iteration)
    start_load(tensors.streamed_qk, origin, first_column, slot, barrier)
    if shape.transposed:
        first_term = first_row_term(shape, work, head) + first_column
        _load_row_terms(tensors, storage, first_term, iteration, barrier)
    if tensors.bias is not None and has_bias:
        first_query, first_key = work.row_tile * TILING.rows, first_column
        if shape.transposed:
            first_query, first_key = first_key, first_query
        bias_tiles.start_load(
            tensors.bias,
            tensors.bias_addressing,
            work.batch,
            head,
            first_query,
            first_key,
            slot_at(storage.bias, iteration),
            barrier,
        )


@gluon.jit
def _load_row_terms(
    tensors: Descriptors,
    storage: BackwardStorage,
    first_term: Scalar,
    count: Scalar,
    barrier: gl.shared_memory_descriptor,
) -> None:
    tma_load(tensors.stats, [first_term], barrier, slot_at(storage.stats, count))
    tma_load(tensors.delta, [first_term], barrier, slot_at(storage.delta, count))
