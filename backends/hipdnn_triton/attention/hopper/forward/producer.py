"""The forward kernel's producer warp, which takes work tiles and loads Q, K and V for them."""

from typing import NamedTuple

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import mbarrier, tma

from hipdnn_triton.attention.geometry import ProblemShape, WorkTile, work_tile_at
from hipdnn_triton.attention.hopper import bias_tiles, walks, work_tiles
from hipdnn_triton.attention.hopper.bias_tiles import BiasAddressing
from hipdnn_triton.attention.hopper.forward.fp8_operands import transposed_v_origin
from hipdnn_triton.attention.hopper.forward.storage import ForwardStorage, has_one_ring
from hipdnn_triton.attention.hopper.forward.task import first_walk, key_tiles, next_walk
from hipdnn_triton.attention.hopper.layouts import WARPGROUP_ROWS
from hipdnn_triton.attention.hopper.tma_tiles import (
    Addressing,
    HeadOrigin,
    fill_slot,
    head_origin,
    start_load,
)
from hipdnn_triton.attention.hopper.walks import BACKWARDS, Walk
from hipdnn_triton.common import early_start
from hipdnn_triton.common.field_types import Address, Scalar
from hipdnn_triton.common.hopper import pipeline, work_queue
from hipdnn_triton.common.hopper.pipeline import slot_at
from hipdnn_triton.common.segment_scheduler import SegmentScheduler, count_work_tiles


class QkvAddressing(NamedTuple):
    q: Addressing
    k: Addressing
    v: Addressing


class Sources(NamedTuple):
    q: tma.tensor_descriptor
    k: tma.tensor_descriptor
    v: tma.tensor_descriptor
    addressing: QkvAddressing
    bias: tma.tensor_descriptor
    bias_addressing: BiasAddressing


@gluon.jit
def producer(
    sources: Sources,
    counter: Address,
    storage: ForwardStorage,
    shape: ProblemShape,
    scheduler: SegmentScheduler,
    TILING: gl.constexpr,
) -> None:
    v, addressing = sources.v, sources.addressing
    position, total = gl.program_id(0), count_work_tiles(scheduler)
    posted, iteration = 0, 0
    # Most schedules use V one iteration after K, so it is loaded that much later too.
    V_LAGS: gl.constexpr = not has_one_ring(v.dtype, TILING)
    next_v = HeadOrigin(outer=0, head=0, row=0, length=0, column=0)
    while position < total:
        work = work_tile_at(scheduler, shape, position)
        _post_with_q(sources, storage, work, posted, TILING)
        k_origin = head_origin(addressing.k, work.batch, work.head, work.key_count)
        v_origin = head_origin(addressing.v, work.batch, work.head, work.key_count)
        tiles = key_tiles(shape, work, TILING)
        walk = first_walk(shape, work, tiles, TILING)
        while walks.goes_on(walk, tiles, BACKWARDS):
            _load_k_and_bias(sources, storage, work, k_origin, walk, iteration, TILING)
            if V_LAGS and iteration > 0:
                fill_slot(storage.v_ring, storage.v, iteration - 1, v, addressing.v, next_v, 0)
            if v.dtype.is_fp8():
                next_v = transposed_v_origin(shape, work, walk.tile)
            else:
                next_v = HeadOrigin(
                    outer=v_origin.outer,
                    head=v_origin.head,
                    row=v_origin.row + walk.tile * TILING.columns,
                    length=work.key_count,
                    column=v_origin.column,
                )
            if not V_LAGS:
                fill_slot(storage.v_ring, storage.v, iteration, v, addressing.v, next_v, 0)
            iteration += 1
            walk = next_walk(walk, shape, work, tiles, TILING)
        posted += 1
        early_start.wait_for_kernel_before()  # It resets the counter.
        position = work_queue.next_position(position, total, counter)

    if V_LAGS:
        fill_slot(storage.v_ring, storage.v, iteration - 1, v, addressing.v, next_v, 0)
    work_tiles.post_end(storage.queue, storage.q_ring, posted)
    # A consumer that overlaps work tiles starts one more Q K^T, and drops it. Any keys will do.
    pipeline.wait_until_empty(storage.k_ring, iteration)
    mbarrier.arrive(slot_at(storage.k_ring.full, iteration))


@gluon.jit
def _post_with_q(
    sources: Sources, storage: ForwardStorage, work: WorkTile, posted: Scalar, TILING: gl.constexpr
) -> None:
    origin = head_origin(sources.addressing.q, work.batch, work.head, work.query_count)
    pipeline.wait_until_empty(storage.q_ring, posted)
    work_queue.post(storage.queue, posted, work)
    barrier = slot_at(storage.q_ring.full, posted)
    mbarrier.expect(barrier, TILING.consumers * sources.q.block_type.nbytes)
    for group in gl.static_range(TILING.consumers):
        first_row = work.row_tile * TILING.rows + group * WARPGROUP_ROWS
        slot = slot_at(storage.q, posted * TILING.consumers + group)
        start_load(sources.q, origin, first_row, slot, barrier)


@gluon.jit
def _load_k_and_bias(
    sources: Sources,
    storage: ForwardStorage,
    work: WorkTile,
    origin: HeadOrigin,
    walk: Walk,
    iteration: Scalar,
    TILING: gl.constexpr,
) -> None:
    ring, first_key = storage.k_ring, walk.tile * TILING.columns
    if sources.bias is not None and bias_tiles.is_loaded(sources.bias_addressing, walk):
        BIAS_BYTES: gl.constexpr = sources.bias.block_type.nbytes
        fill_slot(
            ring,
            storage.k,
            iteration,
            sources.k,
            sources.addressing.k,
            origin,
            first_key,
            BIAS_BYTES,
        )
        bias_tiles.start_load(
            sources.bias,
            sources.bias_addressing,
            work.batch,
            work.head,
            work.row_tile * TILING.rows,
            first_key,
            slot_at(storage.bias, iteration),
            slot_at(ring.full, iteration),
        )
    else:
        fill_slot(ring, storage.k, iteration, sources.k, sources.addressing.k, origin, first_key)
