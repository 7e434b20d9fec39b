"""The decode kernels.

A tile's rows are the queries of all heads that share a K and a V head. The visible key tiles of all
sequences lie in one line of *units*, which is cut into equal *parts*, so that the work is balanced
whatever the lengths are. A sequence that a cut goes through leaves partial results in *slots*: slot
2p + 1 if it begins in part p, and slot 2p in each later part.
"""

from typing import Any, NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.attention import geometry, softmax
from hipdnn_triton.attention.geometry import Shape, Work
from hipdnn_triton.attention.lengths import length_of
from hipdnn_triton.attention.modifiers import Modifiers, head_state
from hipdnn_triton.attention.portable.forward import attend, nothing_seen, store_results
from hipdnn_triton.attention.portable.operands import Operands
from hipdnn_triton.attention.softmax import INFINITY, RowOutputs
from hipdnn_triton.common.views import View, load_tile, row_pointers, store_column, store_tile

_SEQUENCES_AT_ONCE = tl.constexpr(256)
START_UNITS = tl.constexpr(2)  # What it costs to begin a sequence, in tiles.


class Split(NamedTuple):
    batch: Any
    most_queries: Any  # A sequence with more is left to another kernel.
    group: Any  # The heads in a tile.
    row_tiles: Any
    parts: Any


class Partials(NamedTuple):
    """The first three are [slots, heads, queries, columns]."""

    output: View
    row_max: View
    row_sum: View
    cuts: Any  # For each part, the sequence that its end cuts first, and the parts that it spans.


@triton.jit
def _work_on(shape: Shape, sequence: tl.tensor, head: tl.tensor) -> Work:
    queries, keys = length_of(shape.queries, sequence), length_of(shape.keys, sequence)
    return Work(sequence, head, 0, queries, keys, 0)


@triton.jit
def _tiles_and_units(
    shape: Shape, split: Split, sequence: tl.tensor, TILE: tl.constexpr
) -> tl.tuple:
    work = _work_on(shape, tl.minimum(sequence, split.batch - 1), 0)
    tiles = geometry.column_tiles(shape, work, split.most_queries, TILE.columns)
    is_ours = (sequence < split.batch) & (work.queries > 0) & (work.queries <= split.most_queries)
    return tiles.first, tl.where(is_ours, tiles.end - tiles.first + START_UNITS, 0).to(tl.int64)


@triton.jit
def _up_to(unit: tl.tensor, shape: Shape, split: Split, TILE: tl.constexpr) -> tl.tuple:
    """How many sequences end by this unit, and where the last of them does."""
    count, end, before = 0, tl.cast(0, tl.int64), tl.cast(0, tl.int64)
    for first in tl.range(0, split.batch, _SEQUENCES_AT_ONCE, num_stages=1):
        _, units = _tiles_and_units(shape, split, first + tl.arange(0, _SEQUENCES_AT_ONCE), TILE)
        has_ended = before + tl.cumsum(units, 0) <= unit
        count += tl.sum(has_ended.to(tl.int32), 0)
        end += tl.sum(tl.where(has_ended, units, 0), 0)
        before += tl.sum(units, 0)
    return count, end


@triton.jit
def _share(shape: Shape, split: Split, part: tl.tensor, TILE: tl.constexpr) -> tl.tuple:
    """The units of all and of each part, and this part's first sequence with its first unit."""
    if shape.queries.table is None:
        _, units = _tiles_and_units(shape, split, 0, TILE)
        total = units * split.batch
        share = tl.cdiv(total, split.parts)
        sequence = (part * share // units).to(tl.int32)
        start = sequence * units
    else:
        _, total = _up_to(2**62, shape, split, TILE)
        share = tl.cdiv(total, split.parts)
        sequence, start = _up_to(part * share, shape, split, TILE)
    return total, share, sequence, start


@triton.jit
def sdpa_decode(
    operands: Operands,
    o: View,
    row_outputs: RowOutputs,
    partials: Partials,
    shape: Shape,
    split: Split,
    modifiers: Modifiers,
    TILE: tl.constexpr,
    OPERAND: tl.constexpr,
) -> None:
    jobs = shape.heads // split.group * split.row_tiles
    part, job = tl.program_id(0) // jobs, tl.program_id(0) % jobs
    rows = job % split.row_tiles * TILE.rows + tl.arange(0, TILE.rows)
    first_head = job // split.row_tiles * split.group
    heads, queries = first_head + rows % split.group, rows // split.group

    total, share, sequence, start = _share(shape, split, part, TILE)
    begin, end = part * share, tl.minimum((part + 1) * share, total)
    cut_sequence, cut_parts = 0, 0
    while tl.maximum(start, begin) < end:
        first_tile, units = _tiles_and_units(shape, split, sequence, TILE)
        if units > 0:
            work = _work_on(shape, sequence, first_head)
            columns = tl.arange(0, TILE.qk_width)
            q = load_tile(operands.q, sequence, heads, queries, columns, work.queries)
            state = head_state(modifiers, sequence, heads[:, None])
            own = (q.to(OPERAND), heads[:, None], queries, state)
            running = nothing_seen(TILE.rows, TILE.v_width)
            low = tl.maximum(begin - start - START_UNITS, 0).to(tl.int32)
            high = (tl.minimum(end - start, units) - START_UNITS).to(tl.int32)
            for tile in range(first_tile + low, first_tile + high):
                running = attend(running, own, operands, shape, modifiers, work, tile, TILE, True)

            work = _work_on(shape, sequence, heads)
            begins_here, ends_here = start >= begin, start + units <= end
            if begins_here & ends_here:
                store_results(running, o, row_outputs, modifiers, work, queries)
            else:
                _store_partial(running, partials, 2 * part + begins_here, work, queries)
                if begins_here:
                    cut_sequence = sequence
                    cut_parts = tl.cdiv(start + units, share).to(tl.int32) - part
        start += units
        sequence += 1
    tl.store(partials.cuts + 2 * part, cut_sequence)
    tl.store(partials.cuts + 2 * part + 1, cut_parts)


@triton.jit
def _store_partial(
    running: tl.tuple, partials: Partials, slot: tl.tensor, work: Work, queries: tl.tensor
) -> None:
    output, row_max, row_sum = running
    columns = tl.arange(0, output.shape[1])
    store_tile(partials.output, slot, work.head, queries, columns, work.queries, output)
    store_column(partials.row_max, slot, work.head, queries, work.queries, row_max)
    store_column(partials.row_sum, slot, work.head, queries, work.queries, row_sum)


@triton.jit
def sdpa_decode_combine(
    o: View,
    row_outputs: RowOutputs,
    partials: Partials,
    shape: Shape,
    split: Split,
    modifiers: Modifiers,
    WIDTH: tl.constexpr,
    SLOTS_AT_ONCE: tl.constexpr,
    STARTS_EARLY: tl.constexpr,
) -> None:
    """A block finishes one row of the sequence that one part begins and does not end."""
    if STARTS_EARLY:
        tl.extra.cuda.gdc_wait()
    row, query = tl.program_id(0) // split.most_queries, tl.program_id(0) % split.most_queries
    part, head = row // shape.heads, row % shape.heads
    parts = tl.load(partials.cuts + 2 * part + 1)
    work = _work_on(shape, tl.load(partials.cuts + 2 * part), head)
    if (parts == 0) | (query >= work.queries):
        return
    output, row_max, row_sum = nothing_seen(1, WIDTH)
    for first in range(0, parts, SLOTS_AT_ONCE):
        later = first + tl.arange(0, SLOTS_AT_ONCE)
        slots, exists = 2 * (part + later) + (later == 0), later < parts
        rows = tl.full([SLOTS_AT_ONCE], query, tl.int32)
        row_count = tl.where(exists, work.queries, 0)[:, None]
        outputs = load_tile(partials.output, slots, head, rows, tl.arange(0, WIDTH), row_count)
        maxima = tl.load(row_pointers(partials.row_max, slots, head, rows), exists, -INFINITY)
        sums = tl.load(row_pointers(partials.row_sum, slots, head, rows), exists, 0.0)
        new_max = tl.maximum(row_max, tl.max(maxima, 0))
        earlier = softmax.correction(row_max, new_max, modifiers.scale, 1.0)
        weights = softmax.correction(maxima, new_max, modifiers.scale, 1.0)
        output = output * earlier[:, None] + tl.sum(outputs * weights[:, None], 0, keep_dims=True)
        row_max, row_sum = new_max, row_sum * earlier + tl.sum(sums * weights, 0)
    rows = tl.full([1], query, tl.int32)
    store_results((output, row_max, row_sum), o, row_outputs, modifiers, work, rows)
