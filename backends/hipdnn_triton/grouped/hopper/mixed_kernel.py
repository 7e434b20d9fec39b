"""The Hopper grouped matmul on narrow weights, such as MXFP4.

Only wgmma's A can be decoded in registers, so this kernel computes the result's transpose. Its rows
are the weights' columns, and its columns are the tokens of a segment. `CONFIG` has the tile in that
way, and `TILES` has it as the scheduler counts it.

A tile also loads the tokens that follow its segment, since TMA would be slower to write zeros in
their place. Their columns are not stored.
"""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import tma

from hipdnn_triton.common.axes import along
from hipdnn_triton.common.hopper.compat import tma_load
from hipdnn_triton.common.hopper.pipeline import Ring
from hipdnn_triton.gemm.hopper.consumer import FIRST, SECOND
from hipdnn_triton.gemm.hopper.epilogue import (
    Epilogue,
    StagedTensors,
    Subtile,
)
from hipdnn_triton.gemm.hopper.scales import (
    BlockScales,
    ScaleStorage,
    allocate_scale_storage,
    fill_stages,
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
from hipdnn_triton.gemm.scheduler import WorkTile
from hipdnn_triton.grouped.hopper.consumer import consume
from hipdnn_triton.grouped.hopper.segments import segment_coordinates
from hipdnn_triton.grouped.scheduler import (
    GroupedScheduler,
    count_tiles,
    grouped_tile_at,
    matrix_axis,
)


@gluon.jit
def grouped_matmul_mixed_hopper(
    weights: tma.tensor_descriptor,
    tokens: tma.tensor_descriptor,
    c: tma.tensor_descriptor,
    second_c: tma.tensor_descriptor,
    third_c: tma.tensor_descriptor,
    d: tma.tensor_descriptor,
    second_d: tma.tensor_descriptor,
    scales: BlockScales,
    epilogue: Epilogue,
    scheduler: GroupedScheduler,
    TILES: gl.constexpr,
    CONFIG: gl.constexpr,
) -> None:
    tensors = StagedTensors(c, second_c, third_c, d, second_d)
    storage = allocate_storage(weights, tokens, PRODUCERS=2, CONFIG=CONFIG)
    scale_storage = allocate_scale_storage(tokens.dtype, CONFIG)
    gl.warp_specialize(
        [
            (consume,
             (tensors, epilogue, storage, scale_storage, scheduler, FIRST, TILES, CONFIG)),
            (consume,
             (tensors, epilogue, storage, scale_storage, scheduler, SECOND, TILES, CONFIG)),
            (_produce_scales, (scales, scale_storage, storage.ring, scheduler, TILES, CONFIG)),
            (_produce, (weights, tokens, storage, scheduler, TILES, CONFIG)),
        ],
        worker_num_warps=[4, 2, 1],
        worker_num_regs=worker_registers(CONFIG),
    )  # fmt: skip


@gluon.jit
def _produce(
    weights: tma.tensor_descriptor,
    tokens: tma.tensor_descriptor,
    storage: SharedStorage,
    scheduler: GroupedScheduler,
    TILES: gl.constexpr,
    CONFIG: gl.constexpr,
) -> None:
    # The weights' K tile as TMA counts it, which is in bytes for a 4-bit type.
    A_TILE_K: gl.constexpr = storage.a.shape[2]
    count = 0
    for index in range(gl.program_id(0), count_tiles(scheduler, TILES), gl.num_programs(0)):
        tile = grouped_tile_at(scheduler, index, TILES)
        expert = (matrix_axis(scheduler, tile, BY_EXPERT=True),)
        only_matrix = (matrix_axis(scheduler, tile, BY_EXPERT=False),)
        for k_tile in range(tile.k_tiles):
            stage, full = acquire_stage(weights, tokens, storage, count, CONFIG)
            for part in gl.static_range(CONFIG.consumers_per_tile):
                row = box_inside(tile.first_column, part * CONFIG.consumer_m, scheduler.n)
                a_start = tma_coordinates(expert, row, k_tile * A_TILE_K, TRANSPOSED=False)
                tma_load(weights, a_start, full, a_tile(storage, stage, part, CONFIG))
            k = k_tile * CONFIG.tile_k
            b_start = tma_coordinates(only_matrix, k, tile.first_row, TRANSPOSED=True)
            load_b(tokens, None, b_start, scheduler.m, full, storage, stage, CONFIG)
            count += 1


@gluon.jit
def _produce_scales(
    scales: BlockScales,
    storage: ScaleStorage,
    ring: Ring,
    scheduler: GroupedScheduler,
    TILES: gl.constexpr,
    CONFIG: gl.constexpr,
) -> None:
    count = 0
    for index in range(gl.program_id(0), count_tiles(scheduler, TILES), gl.num_programs(0)):
        tile = grouped_tile_at(scheduler, index, TILES)
        expert = (matrix_axis(scheduler, tile, BY_EXPERT=True),)
        work = WorkTile(expert, tile.first_column, tile.first_row, 0)
        fill_stages(scales, storage, ring, count, work, scheduler.n, tile.k_tiles, CONFIG)
        count += tile.k_tiles


@gluon.jit
def locate_in_transpose(subtile: Subtile, inputs: gl.tuple, CONFIG: gl.constexpr) -> gl.tuple:
    """The epilogue's axes, and TMA's coordinates. The one input is the weights' N."""
    matrix, end_token = subtile.batch
    row, token = subtile.first_row, subtile.first_column
    rows = along(row + subtile.row_offsets, inputs[0])
    axes = matrix, rows, along(token + subtile.column_offsets, end_token)
    return axes, segment_coordinates(token, end_token, row)
