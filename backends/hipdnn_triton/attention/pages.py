"""Finding a key in a paged cache."""

from typing import Any, NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.attention.lengths import Vector
from hipdnn_triton.common.views import View, row_pointers

_MOST_RUNS = tl.constexpr(8)
_ENTRIES_AT_ONCE = tl.constexpr(2048)


class Pages(NamedTuple):
    table: View = View()
    last: Any = None
    size: Any = None  # A constant.
    offsets: Vector = Vector()  # Of a ragged table, in units of its batch stride.
    capacity: Any = None


@triton.jit
def _entries(
    pages: Pages, batch: tl.tensor, index: tl.tensor, exists: tl.tensor, other: tl.constexpr
) -> tl.tensor:
    """Of a sequence's table. `other` stands in for those that are outside a ragged one."""
    if pages.offsets.base is not None:
        table, offsets = pages.table, pages.offsets
        start = tl.load(offsets.base + batch * offsets.stride) * table.batch_stride
        at = start + index * table.row_stride
        entries, exists = table.base + at, exists & (at >= 0) & (at < pages.capacity)
    else:
        entries = row_pointers(pages.table, batch, 0, index)
    return tl.load(entries, exists, other)


@triton.jit
def page_of(pages: Pages, batch: tl.tensor, keys: tl.tensor, key_count: tl.tensor) -> tl.tensor:
    """Always a page of the cache. The entries of keys that are not there are not read."""
    page = _entries(pages, batch, keys // pages.size, keys < key_count, 0)
    return tl.minimum(tl.maximum(page, 0), pages.last)


@triton.jit
def has_wrong_entry(
    pages: Pages, batch: tl.tensor, first_key: tl.tensor, end_key: tl.tensor
) -> tl.tensor:
    """Whether one of these keys is on no page of the cache."""
    end = tl.where(first_key < end_key, tl.cdiv(end_key, pages.size), 0)
    is_wrong = tl.zeros([_ENTRIES_AT_ONCE], tl.int1)
    for first in range(first_key // pages.size, end, _ENTRIES_AT_ONCE):
        index = first + tl.arange(0, _ENTRIES_AT_ONCE)
        page = _entries(pages, batch, index, index < end, -1)
        is_wrong |= (index < end) & ((page < 0) | (page > pages.last))
    return tl.max(is_wrong.to(tl.int32), 0) != 0


@triton.jit
def places_of(
    pages: Pages, batch: tl.tensor, first_key: tl.tensor, key_count: tl.tensor, KEYS: tl.constexpr
) -> tl.tuple:
    """For each key of a tile, its page and its slot there."""
    offsets = tl.arange(0, KEYS)
    RUN: tl.constexpr = min(pages.size & -pages.size, KEYS)  # So many keys share a page.
    if RUN * _MOST_RUNS < KEYS:
        keys = first_key + offsets
        return page_of(pages, batch, keys, key_count), keys % pages.size
    else:  # One number for each run keeps most of the arithmetic out of the threads.
        page, slots = tl.zeros([KEYS], tl.int32), offsets
        for run in tl.static_range(KEYS // RUN):
            key, is_in_run = tl.cast(first_key + run * RUN, tl.int32), offsets // RUN == run
            own = 0
            if key < key_count:  # In a branch, Triton gives the load no stage of the pipeline.
                own = page_of(pages, batch, key, key_count)
            page = tl.where(is_in_run, own, page)
            slots = tl.where(is_in_run, key % pages.size + offsets % RUN, slots)
        return page, slots
