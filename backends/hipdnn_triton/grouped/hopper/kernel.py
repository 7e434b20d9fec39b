"""The Hopper grouped matmul: the cooperative schedule of `gemm/hopper/`, on tiles from a table.

A tile with nothing to multiply still takes one stage, which TMA fills with zeros.
"""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import tma

from hipdnn_triton.common.axes import along
from hipdnn_triton.common.hopper.compat import tma_load
from hipdnn_triton.gemm.hopper.consumer import FIRST, SECOND
from hipdnn_triton.gemm.hopper.epilogue import (
    Epilogue,
    StagedTensors,
    Subtile,
)
from hipdnn_triton.gemm.hopper.storage import (
    SharedStorage,
    a_tile,
    acquire_stage,
    allocate_storage,
    load_b,
    tma_coordinates,
)
from hipdnn_triton.grouped.hopper.consumer import consume
from hipdnn_triton.grouped.hopper.segments import segment_coordinates
from hipdnn_triton.grouped.scheduler import (
    GroupedScheduler,
    count_tiles,
    grouped_tile_at,
    matrix_axis,
)


@gluon.jit
def grouped_matmul_hopper(
    a: tma.tensor_descriptor,
    b: tma.tensor_descriptor,
    second_b: tma.tensor_descriptor,
    c: tma.tensor_descriptor,
    second_c: tma.tensor_descriptor,
    third_c: tma.tensor_descriptor,
    d: tma.tensor_descriptor,
    second_d: tma.tensor_descriptor,
    epilogue: Epilogue,
    scheduler: GroupedScheduler,
    CONFIG: gl.constexpr,
) -> None:
    tensors = StagedTensors(c, second_c, third_c, d, second_d)
    storage = allocate_storage(a, b, PRODUCERS=1, CONFIG=CONFIG)
    gl.warp_specialize(
        [
            (consume, (tensors, epilogue, storage, None, scheduler, FIRST, CONFIG, CONFIG)),
            (consume, (tensors, epilogue, storage, None, scheduler, SECOND, CONFIG, CONFIG)),
            (_produce, (a, b, second_b, storage, scheduler, CONFIG)),
        ],
        worker_num_warps=[4, 1],
        worker_num_regs=[232, 40],
    )


@gluon.jit
def _produce(
    a: tma.tensor_descriptor,
    b: tma.tensor_descriptor,
    second_b: tma.tensor_descriptor,
    storage: SharedStorage,
    scheduler: GroupedScheduler,
    CONFIG: gl.constexpr,
) -> None:
    count = 0
    for index in range(gl.program_id(0), count_tiles(scheduler, CONFIG), gl.num_programs(0)):
        tile = grouped_tile_at(scheduler, index, CONFIG)
        # The rows that are left over may hold NaN, so none of them is loaded.
        end_row = gl.where(tile.k_tiles > 0, tile.end_row, tile.first_row)
        for k_tile in range(gl.maximum(tile.k_tiles, 1)):
            stage, full = acquire_stage(a, b, storage, count, CONFIG)
            k = tile.first_k + k_tile * CONFIG.tile_k
            for part in gl.static_range(CONFIG.consumers_per_tile):
                row = tile.first_row + part * CONFIG.consumer_m
                if scheduler.cut_sums:
                    a_start = segment_coordinates(k, tile.end_k, row)
                else:
                    a_start = segment_coordinates(row, end_row, k)
                tma_load(a, a_start, full, a_tile(storage, stage, part, CONFIG))
            if scheduler.cut_sums:
                b_start = segment_coordinates(k, tile.end_k, tile.first_column)
            else:
                matrix = (matrix_axis(scheduler, tile, BY_EXPERT=True),)
                b_start = tma_coordinates(matrix, k, tile.first_column, CONFIG.b_is_transposed)
            load_b(b, second_b, b_start, scheduler.n, full, storage, stage, CONFIG)
            count += 1


@gluon.jit
def locate_in_segment(subtile: Subtile, inputs: gl.tuple, CONFIG: gl.constexpr) -> gl.tuple:
    """The epilogue's axes, and TMA's coordinates. `inputs` are N, and whether sums are cut."""
    matrix, end_row = subtile.batch
    row, column = subtile.first_row, subtile.first_column
    rows = along(row + subtile.row_offsets, end_row)
    axes = matrix, rows, along(column + subtile.column_offsets, inputs[0])
    if inputs[1]:
        return axes, tma_coordinates((matrix,), row, column, CONFIG.c_is_transposed)
    else:
        return axes, segment_coordinates(row, end_row, column)
