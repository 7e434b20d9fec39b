"""The entry of the forward kernel, which is persistent: a block stays and takes many work tiles."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import tma

from hipdnn_triton.attention.geometry import ProblemShape
from hipdnn_triton.attention.hopper.bias_tiles import BiasAddressing
from hipdnn_triton.attention.hopper.forward.producer import QkvAddressing, Sources, producer
from hipdnn_triton.attention.hopper.forward.schedules import (
    fp8_three_warpgroups,
    fp8_two_warpgroups,
    ping_pong,
)
from hipdnn_triton.attention.hopper.forward.storage import ForwardStorage, allocate_storage
from hipdnn_triton.attention.hopper.results import Result
from hipdnn_triton.attention.hopper.tma_tiles import Addressing
from hipdnn_triton.attention.modifiers import Modifiers
from hipdnn_triton.attention.softmax import RowOutputs
from hipdnn_triton.common import early_start
from hipdnn_triton.common.field_types import Address, Scalar
from hipdnn_triton.common.segment_scheduler import SegmentScheduler, count_work_tiles
from hipdnn_triton.common.views import View

# Each consumer warpgroup is compiled apart, with its number as a constant.
_FIRST = gl.constexpr(0)
_SECOND = gl.constexpr(1)
_THIRD = gl.constexpr(2)


@gluon.jit
def sdpa_forward_hopper(
    q: tma.tensor_descriptor,
    k: tma.tensor_descriptor,
    v: tma.tensor_descriptor,
    addressing: QkvAddressing,
    bias: tma.tensor_descriptor,
    bias_addressing: BiasAddressing,
    o_view: View,
    o_addressing: Addressing,
    o_tiles: tma.tensor_descriptor,
    row_outputs: RowOutputs,
    counter: Address,
    follows_reset: Scalar,
    shape: ProblemShape,
    scheduler: SegmentScheduler,
    modifiers: Modifiers,
    TILING: gl.constexpr,
) -> None:
    storage = allocate_storage(q, k, v, bias, o_tiles, TILING)
    o, sources = (
        Result(o_view, o_addressing, o_tiles),
        Sources(q, k, v, addressing, bias, bias_addressing),
    )
    if follows_reset == 0:
        early_start.wait_for_kernel_before()
    # The first partition runs on the block's own four warps, and keeps the registers left over.
    # A tuple of arguments cannot be shared: assigning it would turn its constants into tensors.
    if TILING.consumers == 3:  # Only with fixed lengths, so every block has work.
        gl.warp_specialize(
            [
                (_consumer, (o, row_outputs, storage, shape, modifiers, TILING, _FIRST)),
                (_consumer, (o, row_outputs, storage, shape, modifiers, TILING, _SECOND)),
                (_consumer, (o, row_outputs, storage, shape, modifiers, TILING, _THIRD)),
                (producer, (sources, counter, storage, shape, scheduler, TILING)),
            ],
            worker_num_warps=[4, 4, 1],
            worker_num_regs=[160, 160, 32],
        )
    elif gl.program_id(0) < count_work_tiles(scheduler):
        gl.warp_specialize(
            [
                (_consumer, (o, row_outputs, storage, shape, modifiers, TILING, _FIRST)),
                (_consumer, (o, row_outputs, storage, shape, modifiers, TILING, _SECOND)),
                (producer, (sources, counter, storage, shape, scheduler, TILING)),
            ],
            worker_num_warps=[4, 1],
            worker_num_regs=[232, 40],
        )
    else:  # This kernel must not end before the reset has.
        early_start.wait_for_kernel_before()


@gluon.jit
def _consumer(
    o: Result,
    row_outputs: RowOutputs,
    storage: ForwardStorage,
    shape: ProblemShape,
    modifiers: Modifiers,
    TILING: gl.constexpr,
    GROUP: gl.constexpr,
) -> None:
    if not storage.v.dtype.is_fp8():
        ping_pong.consumer(o, row_outputs, storage, shape, modifiers, TILING, GROUP)
    elif TILING.consumers == 2:
        fp8_two_warpgroups.consumer(o, row_outputs, storage, shape, modifiers, TILING, GROUP)
    else:
        fp8_three_warpgroups.consumer(o, row_outputs, storage, shape, modifiers, TILING, GROUP)
    if o.tiles is not None:
        tma.store_wait(0)  # Shared memory must outlive the stores that read it.
