"""The ping-pong schedule: the consumers take alternate work tiles, and the tensor cores in turn.

One consumer's epilogue runs beside the other's mainloop, so this suits a short K or a costly
epilogue. The turns also keep the consumers in the order in which the producer fills the stages.

    first consumer    | mainloop 0 | epilogue 0 | mainloop 2 | epilogue 2 |
    second consumer                | mainloop 1 | epilogue 1 | mainloop 3 | epilogue 3 |
"""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import mbarrier

from hipdnn_triton.common.field_types import Scalar
from hipdnn_triton.common.hopper import ping_pong
from hipdnn_triton.common.hopper.pipeline import CONSUMERS
from hipdnn_triton.gemm.hopper import mainloop
from hipdnn_triton.gemm.hopper.epilogue import (
    Epilogue,
    StagedTensors,
    run_epilogue,
    start_loading_inputs,
)
from hipdnn_triton.gemm.hopper.statistics import Running
from hipdnn_triton.gemm.hopper.storage import SharedStorage
from hipdnn_triton.gemm.scheduler import TileScheduler, k_tiles_at, work_tile_at
from hipdnn_triton.gemm.statistics import Statistics


@gluon.jit
def run(
    epilogue: Epilogue,
    statistics: Statistics,
    running: Running,
    tensors: StagedTensors,
    staging: gl.shared_memory_descriptor,
    storage: SharedStorage,
    scheduler: TileScheduler,
    own_tiles: Scalar,
    CONSUMER: gl.constexpr,
    CONFIG: gl.constexpr,
) -> Running:
    block, blocks = gl.program_id(0), gl.num_programs(0)
    loaded = storage.inputs_loaded.index(CONSUMER)
    start = CONSUMER * k_tiles_at(scheduler, block, CONFIG)
    for number in range(CONSUMER, own_tiles, CONSUMERS):
        index = block + number * blocks
        work = work_tile_at(scheduler, index, CONFIG)
        end = start + k_tiles_at(scheduler, index, CONFIG)
        if CONFIG.staged_inputs:
            start_loading_inputs(epilogue, tensors, staging, loaded, work, work.first_row, CONFIG)
        if number > 0:
            ping_pong.wait(CONSUMER)
        accumulator = mainloop.issue(
            storage, scale_storage=None, start=start, end=end, MEMBER=0, CONFIG=CONFIG
        )
        # The hand-over comes before the last wgmma is done, so that the tensor cores never idle.
        if number + 1 < own_tiles:
            ping_pong.hand_over(CONSUMER, CONSUMERS)
        accumulator = mainloop.drain(accumulator, storage, start, end, CONFIG)
        start = end + k_tiles_at(scheduler, index + blocks, CONFIG)  # Past the other's work tile.
        if CONFIG.staged_inputs:
            mbarrier.wait(loaded, number // CONSUMERS % 2)
        running = run_epilogue(
            accumulator,
            epilogue,
            statistics,
            running,
            tensors,
            staging,
            work,
            work.first_row,
            CONFIG,
        )
    return running
