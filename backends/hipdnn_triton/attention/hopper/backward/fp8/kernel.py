"""The entry of the FP8 backward kernel, and its producer warp."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import mbarrier, tma

from hipdnn_triton.attention import geometry
from hipdnn_triton.attention.backward.row_terms import first_row_term
from hipdnn_triton.attention.geometry import ProblemShape, WorkTile
from hipdnn_triton.attention.hopper import work_tiles
from hipdnn_triton.attention.hopper.backward.dq_accumulator import (
    DS_SLOTS,
    allocate_ds,
    allocate_squares,
)
from hipdnn_triton.attention.hopper.backward.fp8 import widening
from hipdnn_triton.attention.hopper.backward.fp8.records import Fp8Outputs, Fp8Sources, Fp8Storage
from hipdnn_triton.attention.hopper.backward.fp8.schedule import consumer
from hipdnn_triton.attention.hopper.backward.records import (
    Residuals,
    RoleAddressing,
    streamed_tiles,
)
from hipdnn_triton.attention.hopper.results import Result
from hipdnn_triton.attention.hopper.tma_tiles import (
    Addressing,
    allocate_tiles,
    head_origin,
    start_load,
)
from hipdnn_triton.attention.modifiers import Modifiers
from hipdnn_triton.attention.scaling import OutputScaling
from hipdnn_triton.common import early_start
from hipdnn_triton.common.field_types import Address, Scalar
from hipdnn_triton.common.hopper import pipeline, work_queue
from hipdnn_triton.common.hopper.compat import tma_load
from hipdnn_triton.common.hopper.pipeline import CONSUMERS, slot_at
from hipdnn_triton.common.segment_scheduler import SegmentScheduler, count_work_tiles
from hipdnn_triton.common.views import View

_FIRST, _SECOND = gl.constexpr(0), gl.constexpr(1)


@gluon.jit
def sdpa_backward_fp8_hopper(
    q: tma.tensor_descriptor,
    k: tma.tensor_descriptor,
    v: tma.tensor_descriptor,
    do: tma.tensor_descriptor,
    wide_q: tma.tensor_descriptor,
    wide_k: tma.tensor_descriptor,
    wide_do: tma.tensor_descriptor,
    stats: tma.tensor_descriptor,
    delta: tma.tensor_descriptor,
    residuals: Residuals,
    addressing: RoleAddressing,
    dk_view: View,
    dk_addressing: Addressing,
    dk_tiles: tma.tensor_descriptor,
    dk_scaling: OutputScaling,
    dv_view: View,
    dv_addressing: Addressing,
    dv_tiles: tma.tensor_descriptor,
    dv_scaling: OutputScaling,
    dq_accumulator: tma.tensor_descriptor,
    counter: Address,
    shape: ProblemShape,
    scheduler: SegmentScheduler,
    heads_per_block: Scalar,
    modifiers: Modifiers,
    TILING: gl.constexpr,
) -> None:
    early_start.wait_for_kernel_before()
    sources = Fp8Sources(q, k, v, do, wide_q, wide_k, wide_do, stats, delta)
    outputs = Fp8Outputs(
        dk=Result(dk_view, dk_addressing, dk_tiles),
        dk_scaling=dk_scaling,
        dv=Result(dv_view, dv_addressing, dv_tiles),
        dv_scaling=dv_scaling,
        dq_accumulator=dq_accumulator,
    )
    storage = _allocate_storage(sources, TILING)
    gl.warp_specialize(
        [
            (consumer, (outputs, residuals, storage, shape, heads_per_block, modifiers,
                        TILING, _FIRST)),
            (consumer, (outputs, residuals, storage, shape, heads_per_block, modifiers,
                        TILING, _SECOND)),
            (_produce, (sources, addressing, counter, storage, shape, scheduler, heads_per_block,
                        TILING)),
        ],
        worker_num_warps=[4, 1],
        worker_num_regs=[240, 24],
    )  # fmt: skip


@gluon.jit
def _allocate_storage(sources: Fp8Sources, TILING: gl.constexpr) -> Fp8Storage:
    TERMS_SHAPE: gl.constexpr = [TILING.stages, TILING.columns]
    return Fp8Storage(
        stationary_ring=pipeline.new_ring(TILING.job_stages, CONSUMERS),
        queue=work_queue.allocate(TILING.job_stages),
        k=allocate_tiles(sources.k, TILING.job_stages),
        v=allocate_tiles(sources.v, TILING.job_stages),
        wide_k=allocate_tiles(sources.wide_k, TILING.job_stages),
        narrow_ring=pipeline.new_ring(TILING.stages, CONSUMERS),
        q=allocate_tiles(sources.q, TILING.stages),
        do=allocate_tiles(sources.do, TILING.stages),
        stats=gl.allocate_shared_memory(gl.float32, TERMS_SHAPE, sources.stats.layout),
        delta=gl.allocate_shared_memory(gl.float32, TERMS_SHAPE, sources.delta.layout),
        wide_ring=pipeline.new_ring(TILING.v_stages, CONSUMERS),
        wide_q=allocate_tiles(sources.wide_q, TILING.v_stages),
        wide_do=allocate_tiles(sources.wide_do, TILING.v_stages),
        ds=allocate_ds(gl.bfloat16, TILING),
        ds_full=pipeline.barriers(DS_SLOTS, CONSUMERS),
        dq=allocate_squares(),
    )


@gluon.jit
def _produce(
    sources: Fp8Sources,
    addressing: RoleAddressing,
    counter: Address,
    storage: Fp8Storage,
    shape: ProblemShape,
    scheduler: SegmentScheduler,
    heads_per_block: Scalar,
    TILING: gl.constexpr,
) -> None:
    position, total = gl.program_id(0), count_work_tiles(scheduler)
    posted, iteration = 0, 0
    while position < total:
        work = geometry.work_tile_at(scheduler, shape, position)
        first_head = work.head * heads_per_block
        _post_with_keys(sources, addressing, storage, shape, work, first_head, posted, TILING)
        tiles = streamed_tiles(shape, work, TILING)
        for head in range(first_head, first_head + heads_per_block):
            for tile in range(tiles.first, tiles.end):
                first_query = tile * TILING.columns
                _load_narrow(
                    sources, addressing, storage, shape, work, head, first_query, iteration
                )
                _load_wide(sources, storage, shape, work, head, first_query, iteration)
                iteration += 1
        posted += 1
        position = work_queue.next_position(position, total, counter)
    work_tiles.post_end(storage.queue, storage.stationary_ring, posted)


@gluon.jit
def _post_with_keys(
    sources: Fp8Sources,
    addressing: RoleAddressing,
    storage: Fp8Storage,
    shape: ProblemShape,
    work: WorkTile,
    head: Scalar,
    posted: Scalar,
    TILING: gl.constexpr,
) -> None:
    first_key = work.row_tile * TILING.rows
    k_origin = head_origin(addressing.stationary_qk, work.batch, head, work.key_count)
    v_origin = head_origin(addressing.stationary_v, work.batch, head, work.key_count)
    wide_origin = widening.tile_origin(shape.keys, work.batch, k_origin.head, first_key)

    pipeline.wait_until_empty(storage.stationary_ring, posted)
    work_queue.post(storage.queue, posted, work)
    barrier = slot_at(storage.stationary_ring.full, posted)
    mbarrier.expect(barrier, 2 * sources.k.block_type.nbytes + sources.wide_k.block_type.nbytes)
    start_load(sources.k, k_origin, first_key, slot_at(storage.k, posted), barrier)
    start_load(sources.v, v_origin, first_key, slot_at(storage.v, posted), barrier)
    start_load(sources.wide_k, wide_origin, 0, slot_at(storage.wide_k, posted), barrier)


@gluon.jit
def _load_narrow(
    sources: Fp8Sources,
    addressing: RoleAddressing,
    storage: Fp8Storage,
    shape: ProblemShape,
    work: WorkTile,
    head: Scalar,
    first_query: Scalar,
    iteration: Scalar,
) -> None:
    q_origin = head_origin(addressing.streamed_qk, work.batch, head, work.query_count)
    do_origin = head_origin(addressing.streamed_v, work.batch, head, work.query_count)
    first_term = first_row_term(shape, work, head) + first_query

    pipeline.wait_until_empty(storage.narrow_ring, iteration)
    barrier = slot_at(storage.narrow_ring.full, iteration)
    mbarrier.expect(barrier, 2 * (sources.q.block_type.nbytes + sources.stats.block_type.nbytes))
    start_load(sources.q, q_origin, first_query, slot_at(storage.q, iteration), barrier)
    start_load(sources.do, do_origin, first_query, slot_at(storage.do, iteration), barrier)
    tma_load(sources.stats, [first_term], barrier, slot_at(storage.stats, iteration))
    tma_load(sources.delta, [first_term], barrier, slot_at(storage.delta, iteration))


@gluon.jit
def _load_wide(
    sources: Fp8Sources,
    storage: Fp8Storage,
    shape: ProblemShape,
    work: WorkTile,
    head: Scalar,
    first_query: Scalar,
    iteration: Scalar,
) -> None:
    origin = widening.tile_origin(shape.queries, work.batch, head, first_query)
    pipeline.wait_until_empty(storage.wide_ring, iteration)
    barrier = slot_at(storage.wide_ring.full, iteration)
    mbarrier.expect(barrier, 2 * sources.wide_q.block_type.nbytes)
    start_load(sources.wide_do, origin, 0, slot_at(storage.wide_do, iteration), barrier)
    start_load(sources.wide_q, origin, 0, slot_at(storage.wide_q, iteration), barrier)
