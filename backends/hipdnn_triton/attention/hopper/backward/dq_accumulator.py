"""dQ, in a launch whose rows are keys.

Every block has a share in each query's gradient, so they add to a float32 accumulator in global
memory. TMA does that from shared memory, since a thread's own atomics would hold its registers
until they had left. The accumulator is laid out in squares of 64 by 64, each in the order of a
warpgroup's registers. A last kernel scales it and puts it in its place.
"""

import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import (
    fence_async_shared,
    mbarrier,
    tma,
    warpgroup_mma,
)

from hipdnn_triton.attention.backward.row_terms import first_row_term
from hipdnn_triton.attention.geometry import ProblemShape, work_tile_at
from hipdnn_triton.attention.hopper import layouts
from hipdnn_triton.attention.hopper.backward.records import BackwardStorage, own_rows
from hipdnn_triton.attention.hopper.results import Result
from hipdnn_triton.attention.scaling import OutputScaling, scaled_gradient
from hipdnn_triton.common import early_start
from hipdnn_triton.common.field_types import Address, Scalar, Tile
from hipdnn_triton.common.hopper import pipeline
from hipdnn_triton.common.hopper.compat import reinterpret, tma_add
from hipdnn_triton.common.hopper.pipeline import CONSUMERS, slot_at
from hipdnn_triton.common.segment_scheduler import SegmentScheduler, count_work_tiles
from hipdnn_triton.common.views import View, store_tile

SIDE = tl.constexpr(64)
_SQUARE = tl.constexpr(64 * 64)
SQUARE_BOX = (128, 32)  # A square as TMA takes it, in rows of one swizzle.
_BOX_ROWS, _BOX_COLUMNS = map(gl.constexpr, SQUARE_BOX)
# Two suffice: a warpgroup fills the next only after its own product for dQ has ended.
DS_SLOTS = gl.constexpr(2)


@gluon.jit
def allocate_ds(DTYPE: gl.constexpr, TILING: gl.constexpr) -> gl.shared_memory_descriptor:
    SWIZZLE: gl.constexpr = min(2 * TILING.columns, 128)
    LAYOUT: gl.constexpr = gl.NVMMASharedLayout(SWIZZLE, element_bitwidth=16, rank=2)
    return gl.allocate_shared_memory(DTYPE, [DS_SLOTS, TILING.rows, TILING.columns], LAYOUT)


@gluon.jit
def allocate_squares() -> gl.shared_memory_descriptor:
    LAYOUT: gl.constexpr = gl.NVMMASharedLayout(128, element_bitwidth=32, rank=2)
    return gl.allocate_shared_memory(gl.float32, [CONSUMERS, _BOX_ROWS, _BOX_COLUMNS], LAYOUT)


@gluon.jit
def share_ds(ds: Tile, storage: BackwardStorage, iteration: Scalar, GROUP: gl.constexpr) -> None:
    """The warpgroups pool their dS, so that each can sum over all 128 keys."""
    own_rows(slot_at(storage.ds, iteration), GROUP).store(ds)
    fence_async_shared()
    mbarrier.arrive(slot_at(storage.ds_full, iteration))


@gluon.jit
def start_product(
    k: gl.shared_memory_descriptor,
    storage: BackwardStorage,
    iteration: Scalar,
    TILING: gl.constexpr,
    GROUP: gl.constexpr,
) -> Tile:
    """Starts one square of dS^T K."""
    pooled_ds = slot_at(storage.ds, iteration)
    mbarrier.wait(slot_at(storage.ds_full, iteration), pipeline.phase(storage.ds_full, iteration))

    if TILING.columns * TILING.qk_width == _SQUARE:  # One square in all: each takes its own keys.
        pooled_ds, k = own_rows(pooled_ds, GROUP), own_rows(k, GROUP)
    elif TILING.columns == SIDE:  # Each takes half of the head dim.
        k = k.slice(GROUP * SIDE, SIDE, dim=1)
    else:  # Each takes half of the queries.
        pooled_ds = pooled_ds.slice(GROUP * SIDE, SIDE, dim=1)
    return warpgroup_mma(
        pooled_ds.permute((1, 0)), k, layouts.zeros(SIDE), use_acc=False, is_async=True
    )


@gluon.jit
def add(
    accumulator: tma.tensor_descriptor,
    first_query: Scalar,
    dq: Tile,
    storage: BackwardStorage,
    TILING: gl.constexpr,
    GROUP: gl.constexpr,
) -> None:
    OWN_SQUARE: gl.constexpr = GROUP % (TILING.columns * TILING.qk_width // _SQUARE)
    staging = storage.dq.index(GROUP)
    tma.store_wait(0)
    staging.store(_to_register_order(dq).reshape(staging.shape))
    fence_async_shared()
    square = first_query // SIDE * (TILING.qk_width // SIDE) + OWN_SQUARE
    tma_add(accumulator, [square, 0, 0], staging)


@gluon.jit
def as_staging(
    storage: BackwardStorage, result: Result, GROUP: gl.constexpr
) -> gl.shared_memory_descriptor:
    """The warpgroup's square of dQ, as a tile of the result."""
    if result.tiles is None:
        return storage.dq
    else:
        ROWS: gl.constexpr = result.tiles.block_type.shape[-2]
        COLUMNS: gl.constexpr = result.tiles.block_type.shape[-1]
        BITS: gl.constexpr = result.tiles.dtype.primitive_bitwidth
        TILES: gl.constexpr = 32 * SIDE // (BITS * COLUMNS)  # A square holds so many.
        SWIZZLE: gl.constexpr = result.tiles.layout.swizzle_byte_width
        LAYOUT: gl.constexpr = gl.NVMMASharedLayout(SWIZZLE, element_bitwidth=BITS, rank=2)
        tiles = reinterpret(
            storage.dq, result.tiles.dtype, [CONSUMERS * TILES, ROWS, COLUMNS], LAYOUT
        )
        return tiles.index(GROUP * TILES)


@triton.jit
def _to_register_order(square: Tile) -> Tile:
    # A row is (warp, half, lane row), and a column is (group of 8, lane column, pair).
    axes = tl.reshape(square, [4, 2, 8, 8, 4, 2])
    # The new order is (group of 8, warp, lane row, lane column, half, pair).
    return tl.reshape(tl.permute(axes, [3, 0, 2, 4, 1, 5]), [_SQUARE])


@triton.jit
def _from_register_order(flat: Tile) -> Tile:
    axes = tl.reshape(flat, [8, 4, 8, 4, 2, 2])
    return tl.reshape(tl.permute(axes, [1, 4, 2, 0, 3, 5]), [SIDE, SIDE])


@triton.jit
def sdpa_backward_finish(
    accumulator: Address,
    dq: View,
    shape: ProblemShape,
    scheduler: SegmentScheduler,
    scale: Scalar,
    scaling: OutputScaling,
    WIDTH: tl.constexpr,
) -> None:
    """It runs against the order of the main kernel, whose last heads are still in the cache."""
    early_start.wait_for_kernel_before()
    position = count_work_tiles(scheduler) - 1 - tl.program_id(0)
    if position >= 0:
        work = work_tile_at(scheduler, shape, position)
        first_query = first_row_term(shape, work, work.head) + work.row_tile * SIDE
        first = first_query.to(tl.int64) * WIDTH
        rows = work.row_tile * SIDE + tl.arange(0, SIDE)
        for square in tl.static_range(WIDTH // SIDE):
            flat = tl.load(accumulator + first + square * _SQUARE + tl.arange(0, _SQUARE))
            columns = square * SIDE + tl.arange(0, SIDE)
            values = _from_register_order(flat * scale)
            values = scaled_gradient(values, scaling, rows < work.query_count)
            store_tile(dq, work.batch, work.head, rows, columns, work.query_count, values)
