"""Filling what the main kernels do not write: padding, and the results of bad sequences.

The rows are filled before the main kernels run, so a fill may cover rows that they then write.
"""

from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.attention.geometry import ProblemShape, WorkTile
from hipdnn_triton.attention.sequences.checking import rows_that_fit
from hipdnn_triton.attention.sequences.pages import wrong_entries
from hipdnn_triton.attention.tile_ranges import visible_keys
from hipdnn_triton.common import early_start
from hipdnn_triton.common.field_types import Address, Scalar
from hipdnn_triton.common.views import View, store_tile

ROWS = tl.constexpr(32)
_COLUMNS = tl.constexpr(64)
_FLAGS_AT_ONCE = tl.constexpr(256)
_NAN_BITS = tl.constexpr(0x7FC00000)


class PaddedResult(NamedTuple):
    """A result with a row for each query, or for each key."""

    view: View  # With its `columns`.
    heads: Scalar
    lengths: Address
    padding_value: Scalar  # None if only the sequences' own rows may be touched.
    rows_per_sequence: Scalar  # None if the sequences share one axis. The next two then bound it.
    capacity: Scalar
    row_span: Scalar


class BlockShare(NamedTuple):
    """Every `parts`th tile of rows of one head, from tile `part` on."""

    head: Scalar
    part: Scalar
    parts: Scalar


@triton.jit
def sdpa_fill_padding(
    results: tl.tuple,
    bad_flags: Address,
    page_tables: tl.tuple,
    shape: ProblemShape,
    query_lengths: Address,
    batch: Scalar,
    heads: Scalar,
    parts: Scalar,
    blocks_per_sequence: Scalar,
) -> None:
    """Also finds wrong page numbers: page tables are too long for `sdpa_schedule`'s one block.

    Only that needs `shape`, and the clamped `query_lengths`, which no block changes.
    """
    early_start.let_next_kernel_start()
    early_start.wait_for_kernel_before()
    sequence = tl.program_id(0) // blocks_per_sequence
    is_bad = tl.load(bad_flags + sequence) != 0
    any_is_bad = tl.load(bad_flags + batch) != 0
    if query_lengths is not None:
        has_wrong_page = _has_wrong_page(page_tables, shape, query_lengths, sequence)
        is_bad |= has_wrong_page
        if has_wrong_page:  # With no queries, the main kernels leave its NaNs alone.
            tl.store(shape.queries.lengths + sequence, 0)
            tl.store(bad_flags + sequence, 1)
    first_share = tl.program_id(0) % blocks_per_sequence
    for number in tl.range(first_share, heads * parts, blocks_per_sequence, num_stages=1):
        share = BlockShare(head=number // parts, part=number % parts, parts=parts)
        for index in tl.static_range(tl.constexpr(results.__len__())):
            if share.head < results[index].heads:
                _fill_result(results[index], batch, sequence, share, is_bad, any_is_bad)


@triton.jit
def _has_wrong_page(
    tables: tl.tuple, shape: ProblemShape, query_lengths: Address, sequence: Scalar
) -> Scalar:
    whole_sequence = WorkTile(
        batch=sequence,
        head=0,
        row_tile=0,
        query_count=tl.load(query_lengths + sequence),
        key_count=tl.load(shape.keys.lengths + sequence),
        first_row_block=0,
    )
    first_key, end_key = visible_keys(shape, whole_sequence)
    is_wrong = wrong_entries(tables[0], sequence, first_key, end_key)
    if tables.__len__() == 2:
        is_wrong |= wrong_entries(tables[1], sequence, first_key, end_key)
    return tl.max(is_wrong.to(tl.int32), 0) != 0


@triton.jit
def _fill_result(
    result: PaddedResult,
    batch: Scalar,
    sequence: Scalar,
    share: BlockShare,
    is_bad: Scalar,
    any_is_bad: Scalar,
) -> None:
    """Fills a sequence's rows from its end to the next sequence, or all of them if it is bad."""
    length = tl.load(result.lengths + sequence)
    if result.rows_per_sequence is not None:
        end = result.rows_per_sequence
        value = tl.where(is_bad, _nan(), result.padding_value)
    else:
        start = _start(result, sequence)
        end, value = length, _nan()
        if result.padding_value is not None:
            next_start = _start(result, tl.minimum(sequence + 1, batch - 1))
            rows_to_next = (next_start - start) // tl.maximum(result.view.row_stride, 1)
            end = tl.maximum(rows_to_next, length)
            value = tl.where(is_bad | any_is_bad, _nan(), result.padding_value)
            _fill_spare_rows(result, batch, sequence, share, any_is_bad)
        end = tl.minimum(end, _rows_to_end(result, start))
    _fill_rows(result.view, sequence, share, tl.where(is_bad, 0, length), end, value)


@triton.jit
def _fill_spare_rows(
    result: PaddedResult, batch: Scalar, sequence: Scalar, share: BlockShare, any_is_bad: Scalar
) -> None:
    """Those before the first sequence and after the last. All sequences' blocks share them."""
    last = batch - 1
    row_stride = tl.maximum(result.view.row_stride, 1)
    share = BlockShare(
        head=share.head, part=sequence * share.parts + share.part, parts=batch * share.parts
    )
    value = tl.where(any_is_bad, _nan(), result.padding_value)

    # Rows count from the first sequence's start here, so those before it are negative.
    rows_before = _start(result, 0) // row_stride
    end = _rows_to_end(result, _start(result, 0) % row_stride) - rows_before
    # Any row may have been meant for a bad sequence, so with one of those this fill covers all.
    end = tl.where(any_is_bad, end, tl.minimum(end, 0))
    _fill_rows(result.view, 0, share, -rows_before, end, value)

    end = _rows_to_end(result, _start(result, last))
    _fill_rows(result.view, last, share, tl.load(result.lengths + last), end, value)


@triton.jit
def _start(result: PaddedResult, sequence: Scalar) -> Scalar:
    """In elements."""
    return tl.load(result.view.starts + sequence) * result.view.batch_stride


@triton.jit
def _rows_to_end(result: PaddedResult, start: Scalar) -> Scalar:
    """How many whole rows the buffer has from the element `start` on."""
    last_start = tl.cast(result.capacity, tl.int64) - result.row_span
    return rows_that_fit(last_start - start, tl.maximum(result.view.row_stride, 1))


@triton.jit
def _nan() -> Scalar:
    """Triton takes a global NaN, which is unequal to itself, for one that has changed."""
    return tl.cast(_NAN_BITS, tl.int32).to(tl.float32, bitcast=True)


@triton.jit
def _fill_rows(
    view: View, sequence: Scalar, share: BlockShare, first: Scalar, end: Scalar, value: Scalar
) -> None:
    values = tl.zeros([ROWS, _COLUMNS], tl.float32) + value
    row = first + share.part.to(tl.int64) * ROWS
    while row < end:
        for column in range(0, view.columns, _COLUMNS):
            rows, columns = row + tl.arange(0, ROWS), column + tl.arange(0, _COLUMNS)
            store_tile(view, sequence, share.head, rows, columns, end, values)
        row += share.parts * ROWS


@triton.jit
def sdpa_mark_bad_sum(
    total: View, bad_flags: Address, sequences_per_entry: Scalar, heads: Scalar, rows: Scalar
) -> None:
    """Runs last, and puts NaN in a sum over sequences, such as dBias, where a bad one went in."""
    entry, head = tl.program_id(0) // heads, tl.program_id(0) % heads
    is_bad = 0
    for first in range(0, sequences_per_entry, _FLAGS_AT_ONCE):
        members = first + tl.arange(0, _FLAGS_AT_ONCE)
        flags = bad_flags + entry * sequences_per_entry + members
        is_bad |= tl.max(tl.load(flags, members < sequences_per_entry, 0), 0)
    if is_bad != 0:
        all_rows = BlockShare(head=head, part=tl.cast(0, tl.int32), parts=1)
        _fill_rows(total, entry, all_rows, 0, rows, _nan())
