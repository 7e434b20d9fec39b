"""Attention's work tiles: their way from the producer to the consumers, and their masks."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import mbarrier

from hipdnn_triton.attention import geometry, masks, packed_mask, tile_ranges
from hipdnn_triton.attention.geometry import ProblemShape, WorkTile
from hipdnn_triton.attention.hopper import layouts
from hipdnn_triton.attention.tile_ranges import TileRange
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.common.hopper import pipeline, work_queue
from hipdnn_triton.common.hopper.pipeline import Ring, slot_at

NO_MORE_WORK = gl.constexpr(-1)  # The head of the work tile that ends the queue.


@gluon.jit
def post_end(queue: gl.shared_memory_descriptor, ring: Ring, count: Scalar) -> None:
    pipeline.wait_until_empty(ring, count)
    end = WorkTile(
        batch=0, head=NO_MORE_WORK, row_tile=0, query_count=0, key_count=0, first_row_block=0
    )
    work_queue.post(queue, count, end)
    mbarrier.arrive(slot_at(ring.full, count))  # No TMA load will fill this slot.


@gluon.jit
def receive(
    queue: gl.shared_memory_descriptor, ring: Ring, count: Scalar, shape: ProblemShape
) -> WorkTile:
    pipeline.wait_until_full(ring, count)
    batch = work_queue.read(queue, count, 0)
    head = work_queue.read(queue, count, 1)
    row_tile = work_queue.read(queue, count, 2)
    if shape.queries.lengths is not None:
        return WorkTile(
            batch=batch,
            head=head,
            row_tile=row_tile,
            query_count=work_queue.read(queue, count, 3),
            key_count=work_queue.read(queue, count, 4),
            first_row_block=work_queue.read(queue, count, 5),
        )
    else:  # Fixed lengths are kernel arguments, which take no registers.
        return geometry.work_tile(shape, batch, head, row_tile)


@gluon.jit
def needs_mask(shape: ProblemShape, tiles: TileRange, tile: Scalar, is_full: Scalar) -> Scalar:
    """Whether `visible` may hide some score of the tile."""
    is_needed = tile_ranges.needs_mask(tiles, tile)
    if shape.packed_mask.base is not None:
        is_needed |= ~is_full
    return is_needed


@gluon.jit
def visible(
    shape: ProblemShape,
    work: WorkTile,
    head: Scalar,
    rows: Tile,
    tile: Scalar,
    is_full: Scalar,
    TILING: gl.constexpr,
) -> Tile:
    """By the band, the lengths and the packed mask."""
    first_column, offsets = tile * TILING.columns, layouts.column_offsets(TILING.columns)
    is_visible = masks.visible(shape, work, rows, first_column, offsets)
    if shape.packed_mask.base is not None:
        first_row = work.row_tile * TILING.rows
        is_visible &= packed_mask.keeps(
            shape, work.batch, head, first_row, rows, first_column, offsets, is_full
        )
    return is_visible
