"""A tile scheduler for segments: the order in which tiles of their rows are handed out.

A *work tile* is some rows of one head of one segment, and its *position* is its number in that
order. Heads go in groups whose data fit the L2 cache together. Within a group the tiles with the
most work go first, so that the short ones fill the gaps at the end. Segments of varying length go
one after another.
"""

from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.common.field_types import Constant, Scalar
from hipdnn_triton.common.segment_table import ROW_BLOCK, SegmentTable, first_row_block


class SegmentScheduler(NamedTuple):
    table: SegmentTable
    segments: Scalar
    heads: Scalar
    tile_rows: Constant
    rows_per_group: Scalar  # A group has as many heads as these rows allow, and at least one.
    last_tile_first: Scalar  # 1 if a head's later tiles have more work, and else 0.
    # Whether a head goes through all segments before the next head starts. Only with one length.
    segments_are_inner: Constant = None


@triton.jit
def count_work_tiles(scheduler: SegmentScheduler) -> Scalar:
    if scheduler.table.lengths is not None:
        row_blocks = first_row_block(scheduler.table, scheduler.segments)
        return row_blocks * (ROW_BLOCK // scheduler.tile_rows) * scheduler.heads
    else:
        all_heads = scheduler.segments * scheduler.heads
        return all_heads * _count_row_tiles(scheduler, scheduler.table.fixed_length)


@triton.jit
def coordinates_at(scheduler: SegmentScheduler, position: Scalar) -> tl.tuple:
    """The segment, the head and the row tile of the work tile at this position."""
    if scheduler.table.lengths is not None:
        tiles_per_row_block = ROW_BLOCK // scheduler.tile_rows * scheduler.heads
        segment = tl.load(scheduler.table.owners + position // tiles_per_row_block)
        first = first_row_block(scheduler.table, segment)
        rows = (first_row_block(scheduler.table, segment + 1) - first) * ROW_BLOCK
        within_segment = position - first * tiles_per_row_block
        head, row_tile = _head_and_row_tile(scheduler, scheduler.heads, rows, within_segment)
    else:  # With one length, a group may take heads of several segments.
        all_heads = scheduler.segments * scheduler.heads
        rows = scheduler.table.fixed_length
        head, row_tile = _head_and_row_tile(scheduler, all_heads, rows, position)
        if scheduler.segments_are_inner:
            segment, head = head % scheduler.segments, head // scheduler.segments
        else:
            segment, head = head // scheduler.heads, head % scheduler.heads
    return segment, head, row_tile


@triton.jit
def _count_row_tiles(scheduler: SegmentScheduler, rows: Scalar) -> Scalar:
    return (rows + scheduler.tile_rows - 1) // scheduler.tile_rows


@triton.jit
def _head_and_row_tile(
    scheduler: SegmentScheduler, heads: Scalar, rows: Scalar, position: Scalar
) -> tl.tuple:
    row_tiles = _count_row_tiles(scheduler, rows)
    group_size = tl.minimum(tl.maximum(scheduler.rows_per_group // rows, 1), heads)
    # Counting from the end puts the one incomplete group first, where imbalance costs nothing.
    from_end = heads * row_tiles - 1 - position
    first_head = from_end // (group_size * row_tiles) * group_size
    within_group = from_end - first_head * row_tiles
    group_size = tl.minimum(group_size, heads - first_head)
    row_tile = tl.where(
        scheduler.last_tile_first != 0,
        within_group // group_size,
        row_tiles - 1 - within_group // group_size,
    )
    return first_head + within_group % group_size, row_tile
