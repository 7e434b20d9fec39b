"""Segment tables: where each member of a batch lies, when members have lengths of their own.

A *segment* is a run of rows, such as the queries of one sequence. Its length may be known only on
the device, so a small kernel fills the table, and later kernels trust it. Work and scratch memory
are counted in *row blocks* of 128 rows, so both follow the real lengths and not the longest.
"""

from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.common.field_types import Address, Scalar, Tile

ROW_BLOCK = tl.constexpr(128)  # Every tile size divides it.


class SegmentTable(NamedTuple):
    """Either all segments have the `fixed_length`, or the other fields describe them."""

    fixed_length: Scalar = None
    lengths: Address = None
    first_row_blocks: Address = None  # An entry for each segment, and then the total.
    owners: Address = None  # The segment of each row block. Only a scheduler needs it.
    # In place of a table, the user's own lengths. They are unchecked, and `fixed_length` caps them.
    stated_lengths: Address = None
    stated_stride: Scalar = None


@triton.jit
def segment_length(table: SegmentTable, segment: Scalar) -> Scalar:
    if table.lengths is not None:
        return tl.load(table.lengths + segment)
    elif table.stated_lengths is not None:
        stated = tl.load(table.stated_lengths + segment * table.stated_stride)
        return tl.minimum(tl.maximum(stated, 0), table.fixed_length).to(tl.int32)
    else:
        return table.fixed_length


@triton.jit
def first_row_block(table: SegmentTable, segment: Scalar) -> Scalar:
    """How many row blocks the segments before this one have."""
    if table.lengths is not None:
        return tl.load(table.first_row_blocks + segment)
    else:
        return segment * count_row_blocks(table.fixed_length)


@triton.jit
def count_row_blocks(length: Scalar) -> Scalar:
    return (length + ROW_BLOCK - 1) // ROW_BLOCK


@triton.jit
def write_entries(
    table: SegmentTable,
    lengths: Tile,
    unscheduled_length: Scalar,
    row_blocks_before: Scalar,
    segments: Tile,
    exists: Tile,
) -> Scalar:
    """Enters consecutive segments, and returns how many row blocks they have.

    A segment that is no longer than `unscheduled_length` gets none, so no scheduler hands it out.
    """
    lengths = lengths.to(tl.int32)
    row_blocks = tl.where(lengths > unscheduled_length, count_row_blocks(lengths), 0)
    first = row_blocks_before + tl.cumsum(row_blocks, 0) - row_blocks
    tl.store(table.lengths + segments, lengths, exists)
    tl.store(table.first_row_blocks + segments, first, exists)
    if table.owners is not None:
        for row_block in range(tl.max(row_blocks, 0)):
            tl.store(table.owners + first + row_block, segments, row_block < row_blocks)
    return tl.sum(row_blocks, 0)
