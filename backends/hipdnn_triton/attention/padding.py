"""Filling what the main kernels do not write: padding, and the results of bad sequences.

The rows are filled before the main kernels run, so a fill may cover rows that they then write.
"""

from typing import Any, NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.attention import geometry
from hipdnn_triton.attention.geometry import Work
from hipdnn_triton.attention.pages import has_wrong_entry
from hipdnn_triton.attention.schedule import rows_that_fit
from hipdnn_triton.common.views import View, store_tile

ROWS = tl.constexpr(32)
_COLUMNS = tl.constexpr(64)
_FLAGS_AT_ONCE = tl.constexpr(256)
_NAN_BITS = tl.constexpr(0x7FC00000)


class Padded(NamedTuple):
    """A result with a row for each query, or for each key."""

    view: View  # With its `columns`.
    heads: Any
    lengths: Any
    value: Any  # For its padding. None if only the sequences' own rows may be touched.
    rows: Any  # Of each sequence's own slot. None if they share one axis, which the rest describe.
    capacity: Any
    row_span: Any


class PageCheck(NamedTuple):
    """What it takes to find a wrong page number. Blocks do it side by side, unlike the schedule."""

    tables: Any = ()
    shape: Any = None
    query_lengths: Any = None  # The clamped ones, which no block changes.


class Share(NamedTuple):
    """A block fills every `parts`th tile of rows of one head, from tile `part` on."""

    head: tl.tensor
    part: tl.tensor
    parts: tl.tensor


@triton.jit
def sdpa_fill_padding(
    results: tl.tuple,
    bad_flags: tl.tensor,
    page_check: PageCheck,
    batch: tl.tensor,
    heads: tl.tensor,
    parts: tl.tensor,
) -> None:
    block = tl.program_id(0)
    sequence = block // parts // heads
    share = Share(block // parts % heads, block % parts, parts)
    is_bad = tl.load(bad_flags + sequence) != 0
    any_is_bad = tl.load(bad_flags + batch) != 0
    if page_check.tables.__len__() > 0:
        has_wrong_page = _has_wrong_page(page_check, sequence)
        is_bad |= has_wrong_page
        if has_wrong_page:  # With no queries, the main kernels leave its NaNs alone.
            tl.store(page_check.shape.queries.table + sequence, 0)
            tl.store(bad_flags + sequence, 1)
    for index in tl.static_range(tl.constexpr(results.__len__())):
        if share.head < results[index].heads:
            _fill_result(results[index], batch, sequence, share, is_bad, any_is_bad)


@triton.jit
def _has_wrong_page(check: PageCheck, sequence: tl.tensor) -> tl.tensor:
    queries, keys = (
        tl.load(check.query_lengths + sequence),
        tl.load(check.shape.keys.table + sequence),
    )
    first_key, end_key = geometry.visible_keys(check.shape, Work(sequence, 0, 0, queries, keys, 0))
    is_wrong = tl.cast(0, tl.int1)
    for index in tl.static_range(tl.constexpr(check.tables.__len__())):
        is_wrong |= has_wrong_entry(check.tables[index], sequence, first_key, end_key)
    return is_wrong


@triton.jit
def _fill_result(
    result: Padded,
    batch: tl.tensor,
    sequence: tl.tensor,
    share: Share,
    is_bad: tl.tensor,
    any_is_bad: tl.tensor,
) -> None:
    length = tl.load(result.lengths + sequence)
    if result.rows is not None:
        end, value = result.rows, tl.where(is_bad, _nan(), result.value)
    else:
        start = _start(result, sequence)
        end, value = length, _nan()
        if result.value is not None:
            next_start = _start(result, tl.minimum(sequence + 1, batch - 1))
            end = tl.maximum((next_start - start) // tl.maximum(result.view.row_stride, 1), length)
            value = tl.where(is_bad | any_is_bad, _nan(), result.value)
            _fill_spare_rows(result, batch, sequence, share, any_is_bad)
        end = tl.minimum(end, _rows_to_end(result, start))
    _fill_rows(result.view, sequence, share, tl.where(is_bad, 0, length), end, value)


@triton.jit
def _fill_spare_rows(
    result: Padded, batch: tl.tensor, sequence: tl.tensor, share: Share, any_is_bad: tl.tensor
) -> None:
    """Those before the first sequence and after the last. All sequences' blocks share them."""
    last, stride = batch - 1, tl.maximum(result.view.row_stride, 1)
    share = Share(share.head, sequence * share.parts + share.part, batch * share.parts)
    value = tl.where(any_is_bad, _nan(), result.value)
    before = _start(result, 0) // stride
    end = _rows_to_end(result, _start(result, 0) % stride) - before
    # Any row may have been meant for a bad sequence, so with one of those this fill covers all.
    end = tl.where(any_is_bad, end, tl.minimum(end, 0))
    _fill_rows(result.view, 0, share, -before, end, value)
    end = _rows_to_end(result, _start(result, last))
    _fill_rows(result.view, last, share, tl.load(result.lengths + last), end, value)


@triton.jit
def _start(result: Padded, sequence: tl.tensor) -> tl.tensor:
    return tl.load(result.view.starts + sequence) * result.view.batch_stride


@triton.jit
def _rows_to_end(result: Padded, start: tl.tensor) -> tl.tensor:
    last_start = tl.cast(result.capacity, tl.int64) - result.row_span
    return rows_that_fit(last_start - start, tl.maximum(result.view.row_stride, 1))


@triton.jit
def _nan() -> tl.tensor:
    """Triton takes a global NaN, which is unequal to itself, for one that has changed."""
    return tl.cast(_NAN_BITS, tl.int32).to(tl.float32, bitcast=True)


@triton.jit
def _fill_rows(
    view: View,
    sequence: tl.tensor,
    share: Share,
    first: tl.tensor,
    end: tl.tensor,
    value: tl.tensor,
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
    total: View, bad_flags: tl.tensor, sequences: tl.tensor, heads: tl.tensor, rows: tl.tensor
) -> None:
    """Runs last, on a result such as dBias, each part of which comes from so many `sequences`."""
    part, head = tl.program_id(0) // heads, tl.program_id(0) % heads
    is_bad = 0
    for first in range(0, sequences, _FLAGS_AT_ONCE):
        members = first + tl.arange(0, _FLAGS_AT_ONCE)
        is_bad |= tl.max(tl.load(bad_flags + part * sequences + members, members < sequences, 0), 0)
    if is_bad != 0:
        _fill_rows(total, part, Share(head, tl.cast(0, tl.int32), 1), 0, rows, _nan())
