"""The forward kernel's producer warp, which takes work tiles and loads Q, K and V for them."""

from typing import NamedTuple

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import mbarrier, tma

from hipdnn_triton.attention.geometry import ProblemShape, work_tile_at
from hipdnn_triton.attention.hopper import work_tiles
from hipdnn_triton.attention.hopper.forward.fp8_operands import transposed_v_origin
from hipdnn_triton.attention.hopper.forward.storage import ForwardStorage
from hipdnn_triton.attention.hopper.forward.task import is_kept, key_tiles
from hipdnn_triton.attention.hopper.layouts import WARPGROUP_ROWS
from hipdnn_triton.attention.hopper.tma_tiles import (
    Addressing,
    HeadOrigin,
    fill_slot,
    head_origin,
    start_load,
)
from hipdnn_triton.common.field_types import Address
from hipdnn_triton.common.hopper import pipeline, work_queue
from hipdnn_triton.common.hopper.pipeline import slot_at
from hipdnn_triton.common.segment_scheduler import SegmentScheduler, count_work_tiles


class QkvAddressing(NamedTuple):
    q: Addressing
    k: Addressing
    v: Addressing


@gluon.jit
def producer(
    q: tma.tensor_descriptor,
    k: tma.tensor_descriptor,
    v: tma.tensor_descriptor,
    addressing: QkvAddressing,
    counter: Address,
    storage: ForwardStorage,
    shape: ProblemShape,
    scheduler: SegmentScheduler,
    TILING: gl.constexpr,
) -> None:
    position, total = gl.program_id(0), count_work_tiles(scheduler)
    posted, iteration = 0, 0
    # V is loaded one iteration after K, since the consumers use it that much later.
    next_v = HeadOrigin(outer=0, head=0, row=0, length=0)
    while position < total:
        work = work_tile_at(scheduler, shape, position)
        q_origin = head_origin(addressing.q, work.batch, work.head, work.query_count)
        k_origin = head_origin(addressing.k, work.batch, work.head, work.key_count)
        v_origin = head_origin(addressing.v, work.batch, work.head, work.key_count)

        pipeline.wait_until_empty(storage.q_ring, posted)
        work_queue.post(storage.queue, posted, work)
        q_barrier = slot_at(storage.q_ring.full, posted)
        mbarrier.expect(q_barrier, TILING.consumers * q.block_type.nbytes)
        for group in gl.static_range(TILING.consumers):
            first_row = work.row_tile * TILING.rows + group * WARPGROUP_ROWS
            q_slot = slot_at(storage.q, posted * TILING.consumers + group)
            start_load(q, q_origin, first_row, q_slot, q_barrier)

        tiles = key_tiles(shape, work, TILING)
        for tile in range(tiles.end - 1, tiles.first - 1, -1):
            if (tile == tiles.end - 1) | is_kept(shape, work, tile, TILING):
                first_key = tile * TILING.columns
                fill_slot(
                    storage.k_ring, storage.k, iteration, k, addressing.k, k_origin, first_key
                )
                if iteration > 0:
                    fill_slot(storage.v_ring, storage.v, iteration - 1, v, addressing.v, next_v, 0)
                if v.dtype.is_fp8():
                    next_v = transposed_v_origin(shape, work, tile)
                else:
                    next_v = HeadOrigin(
                        outer=v_origin.outer,
                        head=v_origin.head,
                        row=v_origin.row + first_key,
                        length=work.key_count,
                    )
                iteration += 1
        posted += 1
        position = work_queue.next_position(position, total, counter)

    fill_slot(storage.v_ring, storage.v, iteration - 1, v, addressing.v, next_v, 0)
    work_tiles.post_end(storage.queue, storage.q_ring, posted)
    # A consumer that overlaps work tiles starts one more Q K^T, and drops it. Any keys will do.
    pipeline.wait_until_empty(storage.k_ring, iteration)
    mbarrier.arrive(slot_at(storage.k_ring.full, iteration))
