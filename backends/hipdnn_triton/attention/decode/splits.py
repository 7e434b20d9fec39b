"""How the decode kernels share out the keys: split-KV, balanced in the manner of Stream-K.

A tile's rows are the queries of all heads that share a head of K and of V. Time is counted in
*units*: one for each tile of keys, and a few for starting a sequence. The units of all sequences
lie in one line, which is cut into equal *splits*, so the work is balanced whatever the lengths.

A sequence that a cut goes through leaves partial results, which a second kernel combines. Each
split has two *slots* for them: 2s for a sequence that it continues, and 2s + 1 for one it begins.

With lengths, a kernel may start while they are still being checked. It then reads by the user's
own lengths, clamped, and waits for the checked ones only to store.
"""

from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.attention import tile_ranges
from hipdnn_triton.attention.geometry import ProblemShape, WorkTile
from hipdnn_triton.attention.modifiers import Modifiers
from hipdnn_triton.attention.portable.forward import RunningOutput, store_results
from hipdnn_triton.attention.softmax import RowOutputs
from hipdnn_triton.common import early_start
from hipdnn_triton.common.field_types import Address, Constant, Scalar, Tile
from hipdnn_triton.common.segment_table import segment_length
from hipdnn_triton.common.views import View, store_column, store_tile

START_UNITS = tl.constexpr(2)
SEQUENCES_AT_ONCE = tl.constexpr(256)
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
    # A split's blocks first store zeros, for none. They all end on the same values.
    cuts: Address


class Results(NamedTuple):
    o: View
    row_outputs: RowOutputs
    partials: PartialResults
    checked_shape: ProblemShape


class Split(NamedTuple):
    """A block's work. It takes these units, for one tile of the rows of one group of heads."""

    number: Scalar
    start: Scalar
    end: Scalar
    length: Scalar  # Of every split but the last.
    first_sequence: Scalar
    first_sequence_start: Scalar
    first_head: Scalar
    row_tile: Scalar


class Share(NamedTuple):
    """What falls to a split of one sequence."""

    sequence: Scalar
    sequence_start: Scalar
    units: Scalar  # Of the whole sequence. It has none if it is empty, or left to another kernel.
    first_tile: Scalar
    end_tile: Scalar


@triton.jit
def whole_sequence(shape: ProblemShape, sequence: Scalar, heads: Tile) -> WorkTile:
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
    work = whole_sequence(shape, tl.minimum(sequence, grid.batch - 1), 0)
    tiles = tile_ranges.column_tiles(shape, work, grid.most_queries, TILING.columns)
    is_decoded = (sequence < grid.batch) & (work.query_count > 0)
    is_decoded &= work.query_count <= grid.most_queries
    return tiles.first, tl.where(is_decoded, tiles.end - tiles.first + START_UNITS, 0).to(tl.int64)


@triton.jit
def _sequences_ended_by(
    unit: Scalar, shape: ProblemShape, grid: DecodeGrid, offsets: Tile, TILING: tl.constexpr
) -> tl.tuple:
    """How many sequences end by this unit, and how many units they have together."""
    count, ended_units, units_before = 0, tl.cast(0, tl.int64), tl.cast(0, tl.int64)
    for first in tl.range(0, grid.batch, SEQUENCES_AT_ONCE, num_stages=1):
        sequences = first + offsets
        _, units = _first_tile_and_units(shape, grid, sequences, TILING)
        has_ended = units_before + tl.cumsum(units, 0) <= unit
        count += tl.sum(has_ended.to(tl.int32), 0)
        ended_units += tl.sum(tl.where(has_ended, units, 0), 0)
        units_before += tl.sum(units, 0)
    return count, ended_units


@triton.jit
def own_split(shape: ProblemShape, grid: DecodeGrid, offsets: Tile, TILING: tl.constexpr) -> Split:
    """`offsets` counts up to `SEQUENCES_AT_ONCE`. In Gluon it needs the caller's layout."""
    blocks_per_split = shape.heads // grid.heads_per_group * grid.row_tiles
    number, block = tl.program_id(0) // blocks_per_split, tl.program_id(0) % blocks_per_split
    if not grid.lengths_vary:
        _, units = _first_tile_and_units(shape, grid, 0, TILING)
        all_units = units * grid.batch
        length = tl.cdiv(all_units, grid.splits)
        sequence = (number * length // units).to(tl.int32)
        sequence_start = sequence * units
    else:
        _, all_units = _sequences_ended_by(_PAST_ALL_UNITS, shape, grid, offsets, TILING)
        length = tl.cdiv(all_units, grid.splits)
        sequence, sequence_start = _sequences_ended_by(
            number * length, shape, grid, offsets, TILING
        )
    return Split(
        number=number,
        start=number * length,
        end=tl.minimum((number + 1) * length, all_units),
        length=length,
        first_sequence=sequence,
        first_sequence_start=sequence_start,
        first_head=block // grid.row_tiles * grid.heads_per_group,
        row_tile=block % grid.row_tiles,
    )


@triton.jit
def heads_and_queries(split: Split, grid: DecodeGrid, offsets: Tile) -> tl.tuple:
    """For each row of the block's tile."""
    rows = split.row_tile * offsets.shape[0] + offsets
    return split.first_head + rows % grid.heads_per_group, rows // grid.heads_per_group


@triton.jit
def reaches(split: Split, share: Share) -> Scalar:
    return tl.maximum(share.sequence_start, split.start) < split.end


@triton.jit
def first_share(split: Split, shape: ProblemShape, grid: DecodeGrid, TILING: tl.constexpr) -> Share:
    return _share_of(split, split.first_sequence, split.first_sequence_start, shape, grid, TILING)


@triton.jit
def next_share(
    share: Share, split: Split, shape: ProblemShape, grid: DecodeGrid, TILING: tl.constexpr
) -> Share:
    start = share.sequence_start + share.units
    return _share_of(split, share.sequence + 1, start, shape, grid, TILING)


@triton.jit
def _share_of(
    split: Split,
    sequence: Scalar,
    sequence_start: Scalar,
    shape: ProblemShape,
    grid: DecodeGrid,
    TILING: tl.constexpr,
) -> Share:
    first_visible, units = _first_tile_and_units(shape, grid, sequence, TILING)
    first = tl.maximum(split.start - sequence_start - START_UNITS, 0).to(tl.int32)
    end = (tl.minimum(split.end - sequence_start, units) - START_UNITS).to(tl.int32)
    return Share(sequence, sequence_start, units, first_visible + first, first_visible + end)


@triton.jit
def store_share(
    running: RunningOutput,
    results: Results,
    modifiers: Modifiers,
    split: Split,
    share: Share,
    heads: Tile,
    queries: Tile,
    columns: Tile,
) -> None:
    """As the sequence's results if the share is all of it, and else in a slot."""
    early_start.wait_for_kernel_before()
    work = whole_sequence(results.checked_shape, share.sequence, heads)
    partials, sequence_end = results.partials, share.sequence_start + share.units
    begins_here = share.sequence_start >= split.start
    if begins_here & (sequence_end <= split.end):
        store_results(running, results.o, results.row_outputs, modifiers, work, queries, columns)
    else:
        accumulator, row_max, row_sum = running
        slot, count = 2 * split.number + begins_here, work.query_count
        store_tile(partials.accumulator, slot, heads, queries, columns, count, accumulator)
        store_column(partials.row_max, slot, heads, queries, count, row_max)
        store_column(partials.row_sum, slot, heads, queries, count, row_sum)
        if begins_here:
            spanned = tl.cdiv(sequence_end, split.length).to(tl.int32) - split.number
            store_cut(partials, split, share.sequence, spanned)


@triton.jit
def store_cut(partials: PartialResults, split: Split, sequence: Scalar, spanned: Scalar) -> None:
    tl.store(partials.cuts + 2 * split.number, sequence)
    tl.store(partials.cuts + 2 * split.number + 1, spanned)
