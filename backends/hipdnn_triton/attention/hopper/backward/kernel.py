"""The entry of the backward kernel, which is persistent like the forward one."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import tma

from hipdnn_triton.attention.geometry import ProblemShape
from hipdnn_triton.attention.hopper.backward.consumer import consumer
from hipdnn_triton.attention.hopper.backward.dq_accumulator import (
    DS_SLOTS,
    allocate_ds,
    allocate_squares,
)
from hipdnn_triton.attention.hopper.backward.producer import producer
from hipdnn_triton.attention.hopper.backward.records import (
    BackwardStorage,
    Descriptors,
    GradientOutputs,
    Residuals,
    RoleAddressing,
)
from hipdnn_triton.attention.hopper.bias_tiles import BiasAddressing
from hipdnn_triton.attention.hopper.results import Result
from hipdnn_triton.attention.hopper.tma_tiles import Addressing, allocate_tiles
from hipdnn_triton.attention.modifiers import Modifiers
from hipdnn_triton.common import early_start
from hipdnn_triton.common.field_types import Address, Scalar
from hipdnn_triton.common.hopper import pipeline, work_queue
from hipdnn_triton.common.hopper.pipeline import CONSUMERS
from hipdnn_triton.common.segment_scheduler import SegmentScheduler
from hipdnn_triton.common.views import View

# Each consumer warpgroup is compiled apart, with its number as a constant.
_FIRST = gl.constexpr(0)
_SECOND = gl.constexpr(1)


@gluon.jit
def sdpa_backward_hopper(
    stationary_qk: tma.tensor_descriptor,
    stationary_v: tma.tensor_descriptor,
    streamed_qk: tma.tensor_descriptor,
    streamed_v: tma.tensor_descriptor,
    stats: tma.tensor_descriptor,
    delta: tma.tensor_descriptor,
    residuals: Residuals,
    addressing: RoleAddressing,
    bias: tma.tensor_descriptor,
    bias_addressing: BiasAddressing,
    gradient_view: View,
    gradient_addressing: Addressing,
    gradient_tiles: tma.tensor_descriptor,
    dv_view: View,
    dv_addressing: Addressing,
    dv_tiles: tma.tensor_descriptor,
    dq_accumulator: tma.tensor_descriptor,
    counter: Address,
    shape: ProblemShape,
    scheduler: SegmentScheduler,
    heads_per_block: Scalar,
    modifiers: Modifiers,
    TILING: gl.constexpr,
    PLAIN: gl.constexpr,
    IS_FIRST_LAUNCH: gl.constexpr,
) -> None:
    """`PLAIN` says that the only modifiers are a scale and a mask function.

    Where the gradients take several launches, none reads what another writes. So only the first
    waits for the row terms, and each later one takes the SMs as they become free.
    """
    if IS_FIRST_LAUNCH:
        early_start.wait_for_kernel_before()
    if dq_accumulator is None:
        early_start.let_next_kernel_start()
    tensors = Descriptors(
        stationary_qk, stationary_v, streamed_qk, streamed_v, stats, delta, bias, bias_addressing
    )
    outputs = GradientOutputs(
        Result(gradient_view, gradient_addressing, gradient_tiles),
        Result(dv_view, dv_addressing, dv_tiles),
        dq_accumulator,
    )
    storage = _allocate_storage(tensors, TILING, HAS_DQ=dq_accumulator is not None)
    gl.warp_specialize(
        [
            (consumer, (outputs, residuals, storage, shape, heads_per_block, modifiers,
                        TILING, PLAIN, _FIRST)),
            (consumer, (outputs, residuals, storage, shape, heads_per_block, modifiers,
                        TILING, PLAIN, _SECOND)),
            (producer, (tensors, addressing, outputs, counter, storage, shape, scheduler,
                        heads_per_block, TILING)),
        ],
        worker_num_warps=[4, 1],
        worker_num_regs=[240, 24],
    )  # fmt: skip
    if not IS_FIRST_LAUNCH and gl.program_id(0) == gl.num_programs(0) - 1:
        early_start.wait_for_kernel_before()  # This launch must not end before that one has.


@gluon.jit
def _allocate_storage(
    tensors: Descriptors, TILING: gl.constexpr, HAS_DQ: gl.constexpr
) -> BackwardStorage:
    """What a launch does not use is never touched, and so takes no memory."""
    TERMS_SHAPE: gl.constexpr = [TILING.stages, tensors.stats.block_type.shape[0]]
    return BackwardStorage(
        stationary_qk=allocate_tiles(tensors.stationary_qk, TILING.job_stages),
        stationary_v=allocate_tiles(tensors.stationary_v, TILING.job_stages),
        streamed_qk=allocate_tiles(tensors.streamed_qk, TILING.stages),
        streamed_v=allocate_tiles(tensors.streamed_v, TILING.v_stages),
        stats=gl.allocate_shared_memory(gl.float32, TERMS_SHAPE, tensors.stats.layout),
        delta=gl.allocate_shared_memory(gl.float32, TERMS_SHAPE, tensors.delta.layout),
        bias=allocate_tiles(tensors.bias, TILING.stages),
        queue=work_queue.allocate(TILING.job_stages),
        stationary_ring=pipeline.new_ring(TILING.job_stages, CONSUMERS),
        qk_ring=pipeline.new_ring(TILING.stages, CONSUMERS),
        v_ring=pipeline.new_ring(TILING.v_stages, CONSUMERS),
        ds=allocate_ds(tensors.stationary_qk.dtype, TILING),
        ds_full=pipeline.barriers(DS_SLOTS, CONSUMERS, IS_USED=HAS_DQ),
        dq=allocate_squares(),
    )
