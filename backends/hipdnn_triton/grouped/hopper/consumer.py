"""A consumer warpgroup's loop over the table of tiles, which both grouped kernels run."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import mbarrier

from hipdnn_triton.gemm.hopper import mainloop
from hipdnn_triton.gemm.hopper.epilogue import (
    Epilogue,
    StagedTensors,
    finish_stores,
    run_epilogue,
    start_loading_inputs,
)
from hipdnn_triton.gemm.hopper.scales import ScaleStorage
from hipdnn_triton.gemm.hopper.storage import SharedStorage, allocate_tiles
from hipdnn_triton.gemm.scheduler import WorkTile
from hipdnn_triton.grouped.scheduler import (
    GroupedScheduler,
    count_tiles,
    grouped_tile_at,
    matrix_axis,
)


@gluon.jit
def consume(
    tensors: StagedTensors,
    epilogue: Epilogue,
    storage: SharedStorage,
    scale_storage: ScaleStorage,
    scheduler: GroupedScheduler,
    CONSUMER: gl.constexpr,
    TILES: gl.constexpr,
    CONFIG: gl.constexpr,
) -> None:
    """`TILES` has the tile as the scheduler counts it, and `CONFIG` as the kernel computes it."""
    IS_MIXED_INPUT: gl.constexpr = CONFIG.narrow_format != ""
    if tensors.c is not None:
        staging = allocate_tiles(tensors.c, CONFIG.staging_tiles)
    else:
        staging: gl.constexpr = None  # type: ignore[no-redef]
    addend = gl.load(scheduler.table.addend)
    loaded = storage.inputs_loaded.index(CONSUMER)
    start, phase = 0, 0
    for index in range(gl.program_id(0), count_tiles(scheduler, TILES), gl.num_programs(0)):
        tile = grouped_tile_at(scheduler, index, TILES)
        # The epilogue only hands `batch` on to the kernel's `locate_*` function.
        batch = matrix_axis(scheduler, tile, BY_EXPERT=scheduler.cut_sums), tile.end_row
        if IS_MIXED_INPUT:  # That kernel computes the result's transpose.
            work = WorkTile(batch, tile.first_column, tile.first_row, 0)
        else:
            work = WorkTile(batch, tile.first_row, tile.first_column * CONFIG.accumulators, 0)
        first_row = work.first_row + CONSUMER * CONFIG.consumer_m
        if CONFIG.staged_inputs:
            start_loading_inputs(epilogue, tensors, staging, loaded, work, first_row, CONFIG)
        # Only the plain kernel's producer fills a stage for a tile with nothing to multiply.
        end = start + (tile.k_tiles if IS_MIXED_INPUT else gl.maximum(tile.k_tiles, 1))
        accumulator = mainloop.issue(storage, scale_storage, start, end, CONSUMER, CONFIG)
        accumulator = mainloop.drain(accumulator, storage, start, end, CONFIG) + addend
        if CONFIG.staged_inputs:
            mbarrier.wait(loaded, phase)
        run_epilogue(accumulator, epilogue, None, 0, tensors, staging, work, first_row, CONFIG)
        start, phase = end, phase ^ 1
    if tensors.c is not None:
        finish_stores(staging)
