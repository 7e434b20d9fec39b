"""The kernel that checks the user's lengths and offsets on the device, and fills the tables.

A sequence is *bad* if one of its entries is wrong. It becomes empty, so that no kernel leaves the
buffers, and `padding.py` fills its results with NaN. After a wrong prefix sum or offset, sequences
could overlap, so all later ones are bad too.
"""

from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.common import early_start
from hipdnn_triton.common.field_types import Address, Scalar, Tile
from hipdnn_triton.common.segment_table import SegmentTable, write_entries

_SEQUENCES_AT_ONCE = tl.constexpr(256)


class StridedVector(NamedTuple):
    base: Address = None
    stride: Scalar = None


class StridedStarts(NamedTuple):
    """A tensor in which a sequence's start follows from its number and its first tokens."""

    starts: Address  # The table to fill.
    sequence_stride: Scalar
    query_stride: Scalar
    key_stride: Scalar


class RaggedStarts(NamedTuple):
    """A tensor for which the user gives each sequence's start."""

    starts: Address  # The table to fill.
    offsets: StridedVector
    multiplier: Scalar  # From an entry of `offsets` to elements.
    unit: Scalar  # Of `starts`, in elements. An offset must be a multiple of it.
    capacity: Scalar  # The elements in the buffer.
    row_span: Scalar  # From a row's first element to the last of the same row in the last head.
    row_stride: Scalar


class SideInputs(NamedTuple):
    """What the user gave of the queries, or of the keys."""

    lengths: StridedVector
    prefix_sums: StridedVector
    rows: Scalar  # The size of the tensors' length axis.
    max_length: Scalar
    max_total: Scalar
    unscheduled_length: Scalar  # Sequences up to this length are left to the decode kernel.
    ragged: tuple[RaggedStarts, ...]
    clamped_lengths: Address  # A table to fill. Unlike the segment table, it empties no sequence.


class CheckedSide(NamedTuple):
    """The queries or the keys of some sequences, with an element for each sequence."""

    first_token: Tile
    length: Tile
    has_wrong_length: Tile
    has_wrong_start: Tile


@triton.jit
def sdpa_schedule(
    batch: Scalar,
    query_inputs: SideInputs,
    key_inputs: SideInputs,
    strided: tl.tuple,
    query_table: SegmentTable,
    key_table: SegmentTable,
    bad_flags: Address,
) -> None:
    """One block does all of it. `bad_flags` gets one for each sequence, and then one for any."""
    early_start.let_next_kernel_start()
    query_tokens, key_tokens = tl.cast(0, tl.int64), tl.cast(0, tl.int64)
    query_row_blocks, key_row_blocks = 0, 0
    wrong_starts, any_is_bad = 0, 0
    for first in range(0, batch, _SEQUENCES_AT_ONCE):
        sequences = first + tl.arange(0, _SEQUENCES_AT_ONCE)
        exists = sequences < batch
        queries = _check_side(query_inputs, sequences, batch)
        keys = _check_side(key_inputs, sequences, batch)

        has_wrong_start = (queries.has_wrong_start | keys.has_wrong_start).to(tl.int32)
        is_bad = wrong_starts + tl.cumsum(has_wrong_start, 0) > 0
        is_bad |= queries.has_wrong_length | keys.has_wrong_length
        # Scratch memory has room for the stated totals, so a sequence past them is bad too.
        query_lengths = tl.where(is_bad, 0, queries.length)
        key_lengths = tl.where(is_bad, 0, keys.length)
        is_bad |= query_tokens + tl.cumsum(query_lengths, 0) > query_inputs.max_total
        is_bad |= key_tokens + tl.cumsum(key_lengths, 0) > key_inputs.max_total
        is_bad &= exists
        tl.store(bad_flags + sequences, is_bad.to(tl.int32), exists)

        any_is_bad |= tl.max(is_bad.to(tl.int32), 0)
        wrong_starts += tl.sum(has_wrong_start, 0)
        query_tokens += tl.sum(query_lengths, 0)
        key_tokens += tl.sum(key_lengths, 0)

        query_lengths = tl.where(is_bad, 0, queries.length)
        key_lengths = tl.where(is_bad, 0, keys.length)
        query_row_blocks += write_entries(
            query_table,
            query_lengths,
            query_inputs.unscheduled_length,
            query_row_blocks,
            sequences,
            exists,
        )
        key_row_blocks += write_entries(
            key_table, key_lengths, key_inputs.unscheduled_length, key_row_blocks, sequences, exists
        )
        for index in tl.static_range(len(strided)):
            starts = sequences.to(tl.int64) * strided[index].sequence_stride
            starts += queries.first_token * strided[index].query_stride
            starts += keys.first_token * strided[index].key_stride
            tl.store(strided[index].starts + sequences, starts, exists)
    tl.store(query_table.first_row_blocks + batch, query_row_blocks)
    tl.store(key_table.first_row_blocks + batch, key_row_blocks)
    tl.store(bad_flags + batch, any_is_bad)


@triton.jit
def _load_entries(vector: StridedVector, indices: Tile, exists: Tile) -> Tile:
    return tl.load(vector.base + indices.to(tl.int64) * vector.stride, exists, 0).to(tl.int64)


@triton.jit
def _clamp(value: Tile, low: Tile, high: Tile) -> Tile:
    return tl.minimum(tl.maximum(value, low), high)


@triton.jit
def _check_side(side: SideInputs, sequences: Tile, batch: Scalar) -> CheckedSide:
    exists = sequences < batch
    # Without prefix sums, each sequence has the whole length axis to itself.
    first_token = tl.zeros(sequences.shape, tl.int64)
    room = first_token + side.rows
    has_wrong_start = tl.zeros(sequences.shape, tl.int1)
    if side.prefix_sums.base is not None:
        start = _load_entries(side.prefix_sums, sequences, exists)
        end = _load_entries(side.prefix_sums, sequences + 1, exists)
        next_end = _load_entries(side.prefix_sums, sequences + 2, sequences + 1 < batch)
        has_wrong_start = (start < 0) | (end < start) | (end > side.rows)
        # Of two sums in the wrong order, either may be the wrong one.
        has_wrong_start |= (sequences + 1 < batch) & (next_end >= 0) & (next_end < end)
        first_token = _clamp(start, 0, side.rows)
        room = _clamp(end, first_token, side.rows) - first_token

    stated_length = tl.where(exists, room, 0)
    if side.lengths.base is not None:
        stated_length = _load_entries(side.lengths, sequences, exists)
    length = _clamp(stated_length, 0, tl.minimum(room, side.max_length))
    tl.store(side.clamped_lengths + sequences, length.to(tl.int32), exists)
    has_wrong_length = length != stated_length

    if len(side.ragged) > 0:
        next_has_rows = sequences + 1 < batch
        if side.lengths.base is not None:
            next_has_rows = _load_entries(side.lengths, sequences + 1, next_has_rows) > 0
        trusted_length = tl.where(has_wrong_length, 0, length)
        for index in tl.static_range(len(side.ragged)):
            has_wrong_start |= _check_ragged_starts(
                side.ragged[index], trusted_length, sequences, exists, next_has_rows
            )
    return CheckedSide(first_token, length, has_wrong_length, has_wrong_start)


@triton.jit
def rows_that_fit(room: Scalar, row_stride: Scalar) -> Scalar:
    """How many rows can start from 0 to `room` elements on."""
    rows = tl.where(row_stride > 0, room // tl.maximum(row_stride, 1) + 1, 2**31 - 1)
    return tl.where(room >= 0, rows, 0)


@triton.jit
def _check_ragged_starts(
    tensor: RaggedStarts, length: Tile, sequences: Tile, exists: Tile, next_has_rows: Tile
) -> Tile:
    """Fills the table of starts, and says which are wrong. An empty sequence's is not in use."""
    entry = _load_entries(tensor.offsets, sequences, exists)
    start = entry * tensor.multiplier
    largest_entry = tensor.capacity // tensor.multiplier
    is_inside = (entry >= 0) & (entry <= largest_entry) & (start % tensor.unit == 0)
    start = tl.where(is_inside, start, 0)
    tl.store(tensor.starts + sequences, start // tensor.unit, exists)

    last_start = tl.cast(tensor.capacity, tl.int64) - tensor.row_span
    fits = is_inside & (length <= rows_that_fit(last_start - start, tensor.row_stride))
    next_entry = _load_entries(tensor.offsets, sequences + 1, next_has_rows)
    reaches_next = next_has_rows & (next_entry >= 0) & (next_entry <= largest_entry)
    reaches_next &= next_entry * tensor.multiplier < start + length * tensor.row_stride
    return (length > 0) & (~fits | reaches_next)
