"""The Hopper matmul: a persistent, warp-specialized GEMM.

This file has the kernel's entry and its producer warp, which has TMA load tiles of A and B. The
consumer warpgroups, and the warps that load block scales, are in `gemm/hopper/`.
"""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import tma

from hipdnn_triton.common.axes import along
from hipdnn_triton.common.hopper.compat import tma_load
from hipdnn_triton.gemm.hopper.consumer import FIRST, SECOND, consume
from hipdnn_triton.gemm.hopper.epilogue import Epilogue, StagedTensors, Subtile
from hipdnn_triton.gemm.hopper.pieces import count_pieces, piece_at
from hipdnn_triton.gemm.hopper.scales import (
    BlockScales,
    allocate_scale_storage,
    produce_scales,
    worker_registers,
)
from hipdnn_triton.gemm.hopper.storage import (
    SharedStorage,
    a_tile,
    acquire_stage,
    allocate_storage,
    box_inside,
    load_b,
    tma_coordinates,
)
from hipdnn_triton.gemm.scheduler import TileScheduler, operand_batch
from hipdnn_triton.gemm.statistics import Statistics


@gluon.jit
def matmul_hopper(
    a: tma.tensor_descriptor,
    b: tma.tensor_descriptor,
    second_b: tma.tensor_descriptor,
    c: tma.tensor_descriptor,
    second_c: tma.tensor_descriptor,
    third_c: tma.tensor_descriptor,
    d: tma.tensor_descriptor,
    second_d: tma.tensor_descriptor,
    scales: BlockScales,
    epilogue: Epilogue,
    statistics: Statistics,
    scheduler: TileScheduler,
    CONFIG: gl.constexpr,
) -> None:
    """The first role runs on the kernel's own four warps, and the others on *worker* warps."""
    tensors = StagedTensors(c, second_c, third_c, d, second_d)
    if scales.per_row is None:
        storage = allocate_storage(a, b, PRODUCERS=1, CONFIG=CONFIG)
        gl.warp_specialize(
            [
                (consume, (tensors, epilogue, statistics, storage, None, scheduler, FIRST, CONFIG)),
                (
                    consume,
                    (tensors, epilogue, statistics, storage, None, scheduler, SECOND, CONFIG),
                ),
                (_produce, (a, b, second_b, storage, scheduler, CONFIG)),
            ],
            worker_num_warps=[4, 1],
            worker_num_regs=[232, 40],
        )
    else:
        storage = allocate_storage(a, b, PRODUCERS=2, CONFIG=CONFIG)
        scale_storage = allocate_scale_storage(b.dtype, CONFIG)
        gl.warp_specialize(
            [
                (consume, (tensors, epilogue, statistics, storage, scale_storage, scheduler,
                           FIRST, CONFIG)),
                (consume, (tensors, epilogue, statistics, storage, scale_storage, scheduler,
                           SECOND, CONFIG)),
                (produce_scales, (scales, scale_storage, storage.ring, scheduler, CONFIG)),
                (_produce, (a, b, second_b, storage, scheduler, CONFIG)),
            ],
            worker_num_warps=[4, 2, 1],
            worker_num_regs=worker_registers(CONFIG),
        )  # fmt: skip


@gluon.jit
def _produce(
    a: tma.tensor_descriptor,
    b: tma.tensor_descriptor,
    second_b: tma.tensor_descriptor,
    storage: SharedStorage,
    scheduler: TileScheduler,
    CONFIG: gl.constexpr,
) -> None:
    # A's K tile as TMA counts it, which is in bytes for a 4-bit type.
    A_TILE_K: gl.constexpr = storage.a.shape[1 if CONFIG.a_is_transposed else 2]
    count = 0
    for number in range(count_pieces(scheduler, CONFIG)):
        work, k_tiles = piece_at(scheduler, number, CONFIG)
        a_batch = operand_batch(work, scheduler.a_repeats)
        b_batch = operand_batch(work, scheduler.b_repeats)
        for k_tile in range(work.first_k_tile, work.first_k_tile + k_tiles):
            stage, full = acquire_stage(a, b, storage, count, CONFIG)
            for part in gl.static_range(CONFIG.consumers_per_tile):
                row = box_inside(work.first_row, part * CONFIG.consumer_m, scheduler.m)
                a_start = tma_coordinates(a_batch, row, k_tile * A_TILE_K, CONFIG.a_is_transposed)
                tma_load(a, a_start, full, a_tile(storage, stage, part, CONFIG))
            k = k_tile * CONFIG.tile_k
            column = work.first_column // CONFIG.accumulators
            b_start = tma_coordinates(b_batch, k, column, CONFIG.b_is_transposed)
            load_b(b, second_b, b_start, scheduler.n, full, storage, stage, CONFIG)
            count += 1


@gluon.jit
def locate_in_matrix(subtile: Subtile, sizes: gl.tuple, CONFIG: gl.constexpr) -> gl.tuple:
    """The epilogue's axes, and TMA's coordinates. `sizes` are M and N."""
    rows = along(subtile.first_row + subtile.row_offsets, sizes[0])
    columns = along(subtile.first_column + subtile.column_offsets, sizes[1])
    coordinates = tma_coordinates(
        subtile.batch, subtile.first_row, subtile.first_column, CONFIG.c_is_transposed
    )
    return subtile.batch + (rows, columns), coordinates
