"""The cooperative schedule: both consumers work on every work tile, each on half of its rows.

They share each tile of B, and together hold the largest accumulator. But the tensor cores are idle
during the epilogue, so this suits a long K.

    first consumer    | mainloop 0, top    | epilogue | mainloop 1, top    | epilogue |
    second consumer   | mainloop 0, bottom | epilogue | mainloop 1, bottom | epilogue |
"""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import mbarrier

from hipdnn_triton.common.field_types import Scalar
from hipdnn_triton.gemm.hopper import mainloop
from hipdnn_triton.gemm.hopper.epilogue import (
    Epilogue,
    StagedTensors,
    run_epilogue,
    start_loading_inputs,
)
from hipdnn_triton.gemm.hopper.scales import ScaleStorage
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
    scale_storage: ScaleStorage,
    scheduler: TileScheduler,
    own_tiles: Scalar,
    CONSUMER: gl.constexpr,
    CONFIG: gl.constexpr,
) -> Running:
    block, blocks = gl.program_id(0), gl.num_programs(0)
    loaded = storage.inputs_loaded.index(CONSUMER)
    start = 0
    for number in range(own_tiles):
        index = block + number * blocks
        work = work_tile_at(scheduler, index, CONFIG)
        end = start + k_tiles_at(scheduler, index, CONFIG)
        first_row = work.first_row + CONSUMER * CONFIG.consumer_m
        if CONFIG.staged_inputs:
            start_loading_inputs(epilogue, tensors, staging, loaded, work, first_row, CONFIG)
        accumulator = mainloop.issue(storage, scale_storage, start, end, CONSUMER, CONFIG)
        accumulator = mainloop.drain(accumulator, storage, start, end, CONFIG)
        start = end
        if CONFIG.staged_inputs:
            mbarrier.wait(loaded, number % 2)
        running = run_epilogue(
            accumulator, epilogue, statistics, running, tensors, staging, work, first_row, CONFIG
        )
    return running
