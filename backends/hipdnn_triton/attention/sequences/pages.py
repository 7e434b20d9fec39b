"""Finding a key in a paged cache, through its sequence's page table."""

from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.attention.sequences.checking import StridedVector
from hipdnn_triton.common.field_types import Constant, Scalar, Tile
from hipdnn_triton.common.views import View, row_pointers

_MOST_RUNS = tl.constexpr(8)
_ENTRIES_AT_ONCE = tl.constexpr(2048)


class PageTable(NamedTuple):
    entries: View = View()
    last_page: Scalar = None
    page_size: Constant = None  # None for a tensor that is not paged.
    offsets: StridedVector = StridedVector()  # Of a ragged table, in units of its batch stride.
    capacity: Scalar = None  # The entries in a ragged table's buffer.


@triton.jit
def _load_entries(
    table: PageTable, batch: Scalar, indices: Tile, exists: Tile, OTHER: tl.constexpr
) -> Tile:
    """`OTHER` stands in for entries that do not exist, or lie outside a ragged table."""
    if table.offsets.base is not None:
        start = tl.load(table.offsets.base + batch * table.offsets.stride)
        offsets = start * table.entries.batch_stride + indices * table.entries.row_stride
        pointers = table.entries.base + offsets
        exists = exists & (offsets >= 0) & (offsets < table.capacity)
    else:
        pointers = row_pointers(table.entries, batch, 0, indices)
    return tl.load(pointers, exists, OTHER)


@triton.jit
def look_up_pages(table: PageTable, batch: Scalar, keys: Tile, key_count: Scalar) -> Tile:
    """Always pages of the cache, whatever the table says. No entry past `key_count` is read."""
    pages = _load_entries(table, batch, keys // table.page_size, keys < key_count, 0)
    return tl.minimum(tl.maximum(pages, 0), table.last_page)


@triton.jit
def wrong_entries(table: PageTable, batch: Scalar, first_key: Scalar, end_key: Scalar) -> Tile:
    """Some flags, of which at least one is set if one of these keys is on no page of the cache."""
    end = tl.where(first_key < end_key, tl.cdiv(end_key, table.page_size), 0)
    is_wrong = tl.zeros([_ENTRIES_AT_ONCE], tl.int1)
    for first in range(first_key // table.page_size, end, _ENTRIES_AT_ONCE):
        indices = first + tl.arange(0, _ENTRIES_AT_ONCE)
        pages = _load_entries(table, batch, indices, indices < end, -1)
        is_wrong |= (indices < end) & ((pages < 0) | (pages > table.last_page))
    return is_wrong


@triton.jit
def pages_and_rows(
    table: PageTable, batch: Scalar, first_key: Scalar, key_count: Scalar, KEYS: tl.constexpr
) -> tl.tuple:
    """For each key of a tile, its page and its row in that page."""
    offsets = tl.arange(0, KEYS)
    # A run of this many keys shares a page. `x & -x` is the largest power of two that divides x.
    RUN: tl.constexpr = min(table.page_size & -table.page_size, KEYS)
    if RUN * _MOST_RUNS < KEYS:
        keys = first_key + offsets
        return look_up_pages(table, batch, keys, key_count), keys % table.page_size
    else:  # One look-up for each run keeps most of the arithmetic out of the threads.
        pages, rows = tl.zeros([KEYS], tl.int32), offsets
        for run in tl.static_range(KEYS // RUN):
            key = tl.cast(first_key + run * RUN, tl.int32)
            is_in_run = offsets // RUN == run
            page = 0
            if key < key_count:  # In a branch, Triton gives the load no stage of the pipeline.
                page = look_up_pages(table, batch, key, key_count)
            pages = tl.where(is_in_run, page, pages)
            rows = tl.where(is_in_run, key % table.page_size + offsets % RUN, rows)
        return pages, rows
