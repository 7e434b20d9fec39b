"""The decode kernels: split-KV attention, balanced in the manner of Stream-K.

A tile's rows are the queries of all heads that share a head of K and of V. Time is counted in
*units*: one for each tile of keys, and a few for starting a sequence. The units of all sequences
lie in one line, which is cut into equal *splits*, so the work is balanced whatever the lengths.

A sequence that a cut goes through leaves partial results, which a second kernel combines. Each
split has two *slots* for them: 2s for a sequence that it continues, and 2s + 1 for one it begins.

With lengths, the kernel may start while they are still being checked. It then reads by the user's
own lengths, clamped, and waits for the checked ones only to store.
"""

from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.attention import softmax, tile_ranges
from hipdnn_triton.attention.geometry import ProblemShape, WorkTile
from hipdnn_triton.attention.modifiers import Modifiers, head_state
from hipdnn_triton.attention.portable.forward import (
    QueryTile,
    RunningOutput,
    attend,
    initial_output,
    store_results,
)
from hipdnn_triton.attention.portable.operands import Operands, load_q
from hipdnn_triton.attention.softmax import INFINITY, RowOutputs
from hipdnn_triton.common import early_start
from hipdnn_triton.common.field_types import Address, Constant, Scalar, Tile
from hipdnn_triton.common.segment_table import segment_length
from hipdnn_triton.common.views import View, load_tile, row_pointers, store_column, store_tile

START_UNITS = tl.constexpr(2)
_SEQUENCES_AT_ONCE = tl.constexpr(256)
_PAST_ALL_UNITS = tl.constexpr(2**62)


class DecodeGrid(NamedTuple):
    """There is a block for each split, each group of heads and each tile of that group's rows."""

    batch: Scalar
    most_queries: Scalar  # A sequence with more is left to another kernel.
    heads_per_group: Scalar
    row_tiles: Scalar
    splits: Scalar
    lengths_vary: Constant


class PartialResults(NamedTuple):
    """The first three are [slots, heads, queries, columns]."""

    accumulator: View
    row_max: View
    row_sum: View
    # For each split, the sequence that it begins and does not end, and how many splits that spans.
    cuts: Address


@triton.jit
def _whole_sequence(shape: ProblemShape, sequence: Scalar, heads: Tile) -> WorkTile:
    return WorkTile(
        batch=sequence,
        head=heads,
        row_tile=0,
        query_count=segment_length(shape.queries, sequence),
        key_count=segment_length(shape.keys, sequence),
        first_row_block=0,
    )


@triton.jit
def _first_tile_and_units(
    shape: ProblemShape, grid: DecodeGrid, sequence: Scalar, TILING: tl.constexpr
) -> tl.tuple:
    work = _whole_sequence(shape, tl.minimum(sequence, grid.batch - 1), 0)
    tiles = tile_ranges.column_tiles(shape, work, grid.most_queries, TILING.columns)
    is_decoded = (sequence < grid.batch) & (work.query_count > 0)
    is_decoded &= work.query_count <= grid.most_queries
    return tiles.first, tl.where(is_decoded, tiles.end - tiles.first + START_UNITS, 0).to(tl.int64)


@triton.jit
def _sequences_ended_by(
    unit: Scalar, shape: ProblemShape, grid: DecodeGrid, TILING: tl.constexpr
) -> tl.tuple:
    """How many sequences end by this unit, and how many units they have together."""
    count, ended_units, units_before = 0, tl.cast(0, tl.int64), tl.cast(0, tl.int64)
    for first in tl.range(0, grid.batch, _SEQUENCES_AT_ONCE, num_stages=1):
        sequences = first + tl.arange(0, _SEQUENCES_AT_ONCE)
        _, units = _first_tile_and_units(shape, grid, sequences, TILING)
        has_ended = units_before + tl.cumsum(units, 0) <= unit
        count += tl.sum(has_ended.to(tl.int32), 0)
        ended_units += tl.sum(tl.where(has_ended, units, 0), 0)
        units_before += tl.sum(units, 0)
    return count, ended_units


@triton.jit
def _locate_split(
    shape: ProblemShape, grid: DecodeGrid, split: Scalar, TILING: tl.constexpr
) -> tl.tuple:
    """The units in all and in each split, and this split's first sequence with its first unit."""
    if not grid.lengths_vary:
        _, units = _first_tile_and_units(shape, grid, 0, TILING)
        all_units = units * grid.batch
        units_per_split = tl.cdiv(all_units, grid.splits)
        sequence = (split * units_per_split // units).to(tl.int32)
        sequence_start = sequence * units
    else:
        _, all_units = _sequences_ended_by(_PAST_ALL_UNITS, shape, grid, TILING)
        units_per_split = tl.cdiv(all_units, grid.splits)
        sequence, sequence_start = _sequences_ended_by(split * units_per_split, shape, grid, TILING)
    return all_units, units_per_split, sequence, sequence_start


@triton.jit
def sdpa_decode(
    operands: Operands,
    o: View,
    row_outputs: RowOutputs,
    partials: PartialResults,
    shape: ProblemShape,
    checked_shape: ProblemShape,
    grid: DecodeGrid,
    modifiers: Modifiers,
    TILING: tl.constexpr,
    OPERAND: tl.constexpr,
    V_MAY_BE_K: tl.constexpr,
) -> None:
    """With `V_MAY_BE_K`, only their addresses can tell V from the first columns of K."""
    blocks_per_split = shape.heads // grid.heads_per_group * grid.row_tiles
    split, block = tl.program_id(0) // blocks_per_split, tl.program_id(0) % blocks_per_split
    rows = block % grid.row_tiles * TILING.rows + tl.arange(0, TILING.rows)
    first_head = block // grid.row_tiles * grid.heads_per_group
    heads = first_head + rows % grid.heads_per_group
    queries = rows // grid.heads_per_group

    all_units, units_per_split, sequence, sequence_start = _locate_split(shape, grid, split, TILING)
    split_start = split * units_per_split
    split_end = tl.minimum((split + 1) * units_per_split, all_units)
    cut_sequence, cut_splits = 0, 0
    while tl.maximum(sequence_start, split_start) < split_end:
        first_tile, units = _first_tile_and_units(shape, grid, sequence, TILING)
        if units > 0:
            work = _whole_sequence(shape, sequence, first_head)
            q = load_q(operands, work, heads, queries, TILING, OPERAND)
            state = head_state(modifiers, sequence, heads[:, None])
            query_tile = QueryTile(q=q, heads=heads[:, None], rows=queries, head_state=state)
            # The sequence's tiles that fall to this split, counted from its first visible one.
            first = tl.maximum(split_start - sequence_start - START_UNITS, 0).to(tl.int32)
            end = (tl.minimum(split_end - sequence_start, units) - START_UNITS).to(tl.int32)
            tiles = first_tile + first, first_tile + end
            running = _attend_to_tiles(
                query_tile, operands, shape, modifiers, work, tiles, TILING, V_MAY_BE_K
            )

            early_start.wait_for_kernel_before()
            work = _whole_sequence(checked_shape, sequence, heads)
            begins_here = sequence_start >= split_start
            ends_here = sequence_start + units <= split_end
            if begins_here & ends_here:
                store_results(running, o, row_outputs, modifiers, work, queries)
            else:
                _store_partial(running, partials, 2 * split + begins_here, work, queries)
                if begins_here:
                    cut_sequence = sequence
                    end_split = tl.cdiv(sequence_start + units, units_per_split).to(tl.int32)
                    cut_splits = end_split - split
        sequence_start += units
        sequence += 1
    tl.store(partials.cuts + 2 * split, cut_sequence)
    tl.store(partials.cuts + 2 * split + 1, cut_splits)
    early_start.wait_for_kernel_before()


@triton.jit
def _attend_to_tiles(
    queries: QueryTile,
    operands: Operands,
    shape: ProblemShape,
    modifiers: Modifiers,
    work: WorkTile,
    tiles: tl.tuple,
    TILING: tl.constexpr,
    V_MAY_BE_K: tl.constexpr,
) -> RunningOutput:
    first, end = tiles
    running = initial_output(TILING.rows, TILING.v_width)
    if V_MAY_BE_K:  # noqa: SIM102 - a constant.
        if _v_is_k(operands):
            for tile in range(first, end):
                running = attend(
                    running, queries, operands, shape, modifiers, work, tile, TILING,
                    MASKED=True, V_IS_K=True,
                )  # fmt: skip
            first = end
    # If V may be K, the stages were sized for K alone. Only two of them fit with V as well.
    for tile in tl.range(first, end, num_stages=2 if V_MAY_BE_K else None):
        running = attend(
            running, queries, operands, shape, modifiers, work, tile, TILING, MASKED=True
        )
    return running


@triton.jit
def _v_is_k(operands: Operands) -> Scalar:
    is_same = operands.v.base.to(tl.int64) == operands.k.base.to(tl.int64)
    if operands.k_pages.page_size is not None:
        k_table, v_table = operands.k_pages.entries.base, operands.v_pages.entries.base
        is_same &= v_table.to(tl.int64) == k_table.to(tl.int64)
    return is_same


@triton.jit
def _store_partial(
    running: RunningOutput, partials: PartialResults, slot: Scalar, work: WorkTile, queries: Tile
) -> None:
    accumulator, row_max, row_sum = running
    heads, query_count = work.head, work.query_count
    columns = tl.arange(0, accumulator.shape[1])
    store_tile(partials.accumulator, slot, heads, queries, columns, query_count, accumulator)
    store_column(partials.row_max, slot, heads, queries, query_count, row_max)
    store_column(partials.row_sum, slot, heads, queries, query_count, row_sum)


@triton.jit
def sdpa_decode_combine(
    o: View,
    row_outputs: RowOutputs,
    partials: PartialResults,
    checked_shape: ProblemShape,
    grid: DecodeGrid,
    modifiers: Modifiers,
    WIDTH: tl.constexpr,
    SLOTS_AT_ONCE: tl.constexpr,
) -> None:
    """A block finishes one row of the sequence that one split begins and does not end."""
    early_start.wait_for_kernel_before()
    split_and_head = tl.program_id(0) // grid.most_queries
    query = tl.program_id(0) % grid.most_queries
    split, head = split_and_head // checked_shape.heads, split_and_head % checked_shape.heads
    splits = tl.load(partials.cuts + 2 * split + 1)
    work = _whole_sequence(checked_shape, tl.load(partials.cuts + 2 * split), head)
    if (splits == 0) | (query >= work.query_count):
        return

    accumulator, row_max, row_sum = initial_output(1, WIDTH)
    for first in range(0, splits, SLOTS_AT_ONCE):
        splits_on = first + tl.arange(0, SLOTS_AT_ONCE)
        slots = 2 * (split + splits_on) + (splits_on == 0)
        exists = splits_on < splits
        rows = tl.full([SLOTS_AT_ONCE], query, tl.int32)
        row_counts = tl.where(exists, work.query_count, 0)[:, None]
        parts = load_tile(partials.accumulator, slots, head, rows, tl.arange(0, WIDTH), row_counts)
        maxima = tl.load(row_pointers(partials.row_max, slots, head, rows), exists, -INFINITY)
        sums = tl.load(row_pointers(partials.row_sum, slots, head, rows), exists, 0.0)

        new_max = tl.maximum(row_max, tl.max(maxima, 0))
        correction = softmax.correction(row_max, new_max, modifiers.scale, 1.0)
        weights = softmax.correction(maxima, new_max, modifiers.scale, 1.0)
        accumulator *= correction[:, None]
        accumulator += tl.sum(parts * weights[:, None], 0, keep_dims=True)
        row_max = new_max
        row_sum = row_sum * correction + tl.sum(sums * weights, 0)
    rows = tl.full([1], query, tl.int32)
    running = RunningOutput(accumulator, row_max, row_sum)
    store_results(running, o, row_outputs, modifiers, work, rows)
