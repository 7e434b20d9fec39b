"""Filling the rows of results that belong to no sequence. It runs before they are computed."""

from typing import Any, NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.attention.lengths import rows_that_fit
from hipdnn_triton.views import View, store_tile

ROWS = tl.constexpr(32)
_COLUMNS = tl.constexpr(64)


class Padded(NamedTuple):
    view: View  # With its `columns`.
    heads: Any
    lengths: Any
    value: Any
    rows: Any  # Of each sequence's own slot. None if they share one axis, which the rest describe.
    capacity: Any
    row_span: Any


@triton.jit
def sdpa_fill_padding(
    results: tl.tuple, batch: tl.tensor, heads: tl.tensor, parts: tl.tensor
) -> None:
    block = tl.program_id(0)
    sequence, head, part = block // parts // heads, block // parts % heads, block % parts
    for index in tl.static_range(tl.constexpr(results.__len__())):
        if head < results[index].heads:
            _fill_result(results[index], batch, sequence, head, part, parts)


@triton.jit
def _fill_result(
    result: Padded,
    batch: tl.tensor,
    sequence: tl.tensor,
    head: tl.tensor,
    part: tl.tensor,
    parts: tl.tensor,
) -> None:
    length = tl.load(result.lengths + sequence)
    if result.rows is not None:
        _fill_rows(result, sequence, head, length, result.rows, part, parts)
    else:
        last, stride = batch - 1, tl.maximum(result.view.row_stride, 1)
        start = _start(result, sequence)
        last_start = tl.cast(result.capacity, tl.int64) - result.row_span
        slot = (_start(result, tl.minimum(sequence + 1, last)) - start) // stride
        slot = tl.minimum(slot, rows_that_fit(last_start - start, stride))
        _fill_rows(result, sequence, head, length, slot, part, parts)
        # All sequences share the spare rows before the first and after the last.
        part, parts = sequence * parts + part, batch * parts
        before = _start(result, 0) // stride
        end = rows_that_fit(last_start - _start(result, 0) % stride, stride) - before
        _fill_rows(result, 0, head, -before, tl.minimum(end, 0), part, parts)
        end = rows_that_fit(last_start - _start(result, last), stride)
        _fill_rows(result, last, head, tl.load(result.lengths + last), end, part, parts)


@triton.jit
def _start(result: Padded, sequence: tl.tensor) -> tl.tensor:
    return tl.load(result.view.starts + sequence) * result.view.batch_stride


@triton.jit
def _fill_rows(
    result: Padded,
    sequence: tl.tensor,
    head: tl.tensor,
    first: tl.tensor,
    end: tl.tensor,
    part: tl.tensor,
    parts: tl.tensor,
) -> None:
    values = tl.zeros([ROWS, _COLUMNS], tl.float32) + result.value
    row = first + part.to(tl.int64) * ROWS
    while row < end:
        for column in range(0, result.view.columns, _COLUMNS):
            rows, columns = row + tl.arange(0, ROWS), column + tl.arange(0, _COLUMNS)
            store_tile(result.view, sequence, head, rows, columns, end, values)
        row += parts * ROWS
