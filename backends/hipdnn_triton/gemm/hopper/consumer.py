"""The entry point of the two consumer warpgroups, which picks their schedule."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from hipdnn_triton.gemm.hopper import schedule_cooperative, schedule_ping_pong, schedule_stream_k
from hipdnn_triton.gemm.hopper import statistics as hopper_statistics
from hipdnn_triton.gemm.hopper.epilogue import Epilogue, StagedTensors, finish_stores
from hipdnn_triton.gemm.hopper.pieces import count_pieces
from hipdnn_triton.gemm.hopper.scales import ScaleStorage
from hipdnn_triton.gemm.hopper.storage import SharedStorage, allocate_tiles
from hipdnn_triton.gemm.scheduler import TileScheduler
from hipdnn_triton.gemm.statistics import Statistics

FIRST, SECOND = gl.constexpr(0), gl.constexpr(1)


@gluon.jit
def consume(
    tensors: StagedTensors,
    epilogue: Epilogue,
    statistics: Statistics,
    storage: SharedStorage,
    scale_storage: ScaleStorage,
    scheduler: TileScheduler,
    CONSUMER: gl.constexpr,
    CONFIG: gl.constexpr,
) -> None:
    """`CONSUMER` is `FIRST` or `SECOND`. `scale_storage` is None unless A has block scales.

    `statistics` is None unless the kernel takes some.
    """
    if tensors.c is not None:
        staging = allocate_tiles(tensors.c, CONFIG.staging_tiles)
    else:
        staging: gl.constexpr = None  # type: ignore[no-redef]

    own_tiles = count_pieces(scheduler, CONFIG)
    running = 0 if statistics is None else hopper_statistics.start(statistics, CONFIG)
    if CONFIG.is_stream_k:
        schedule_stream_k.run(
            epilogue, tensors, staging, storage, scheduler, own_tiles, CONSUMER, CONFIG
        )
    elif CONFIG.consumers_per_tile == 2:
        running = schedule_cooperative.run(
            epilogue,
            statistics,
            running,
            tensors,
            staging,
            storage,
            scale_storage,
            scheduler,
            own_tiles,
            CONSUMER,
            CONFIG,
        )
    else:
        running = schedule_ping_pong.run(
            epilogue,
            statistics,
            running,
            tensors,
            staging,
            storage,
            scheduler,
            own_tiles,
            CONSUMER,
            CONFIG,
        )

    if statistics is not None:
        hopper_statistics.store(statistics, running, scheduler, CONSUMER, CONFIG)
    if tensors.c is not None:
        finish_stores(staging)
