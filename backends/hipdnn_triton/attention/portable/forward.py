"""The portable forward kernel, which is FlashAttention 2's.

A block keeps a tile of Q, and loops over the tiles of K and V that its queries can see.
"""

from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.attention import dropout, geometry, masks, softmax, tile_ranges
from hipdnn_triton.attention.geometry import ProblemShape, WorkTile
from hipdnn_triton.attention.modifiers import (
    HeadState,
    Modifiers,
    head_state,
    load_bias,
    modified_scores,
    output_factor,
)
from hipdnn_triton.attention.portable.operands import Operands, load_k_and_v, load_k_tail, load_q
from hipdnn_triton.attention.scaling import scaled_output
from hipdnn_triton.attention.softmax import INFINITY, RowOutputs
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.common.products import dot
from hipdnn_triton.common.segment_scheduler import SegmentScheduler, count_work_tiles
from hipdnn_triton.common.views import View, store_tile
from hipdnn_triton.runtime.compat import rounded


class QueryTile(NamedTuple):
    """What stays the same throughout a block's loop."""

    q: tl.tuple  # As `load_q` gives it.
    heads: Tile  # One for all rows. In the decode kernel, a column with one for each.
    rows: Tile
    head_state: HeadState


class RunningOutput(NamedTuple):
    """What the loop carries: O before it is normalized, and the online softmax's state."""

    accumulator: Tile
    row_max: Tile
    row_sum: Tile


@triton.jit
def sdpa_forward_portable(
    operands: Operands,
    o: View,
    row_outputs: RowOutputs,
    shape: ProblemShape,
    scheduler: SegmentScheduler,
    modifiers: Modifiers,
    TILING: tl.constexpr,
    OPERAND: tl.constexpr,
    KEEPS_ORDER: tl.constexpr,
) -> None:
    """Usually the tiles that need no mask go first. Which those are depends on all of the rows."""
    if tl.program_id(0) >= count_work_tiles(scheduler):
        return
    work = geometry.work_tile_at(scheduler, shape, tl.program_id(0))
    tiles = tile_ranges.column_tiles(shape, work, TILING.rows, TILING.columns)
    rows = work.row_tile * TILING.rows + tl.arange(0, TILING.rows)
    queries = QueryTile(
        q=load_q(operands, work, work.head, rows, TILING, OPERAND),
        heads=work.head,
        rows=rows,
        head_state=head_state(modifiers, work.batch, work.head),
    )

    running = initial_output(TILING.rows, TILING.v_width)
    if KEEPS_ORDER:
        for tile in range(tiles.first, tiles.end):
            running = attend(
                running, queries, operands, shape, modifiers, work, tile, TILING, MASKED=True
            )
    else:
        for tile in range(tiles.first_unmasked, tiles.end_unmasked):
            running = attend(
                running, queries, operands, shape, modifiers, work, tile, TILING, MASKED=False
            )
        for index in tl.range(tile_ranges.count_masked_tiles(tiles), num_stages=1):
            masked_tile = tile_ranges.masked_tile(tiles, index)
            running = attend(
                running, queries, operands, shape, modifiers, work, masked_tile, TILING, MASKED=True
            )
    store_results(running, o, row_outputs, modifiers, work, rows, tl.arange(0, TILING.v_width))


@triton.jit
def initial_output(ROWS: tl.constexpr, WIDTH: tl.constexpr) -> RunningOutput:
    return RunningOutput(
        row_max=tl.full([ROWS], -INFINITY, tl.float32),
        accumulator=tl.zeros([ROWS, WIDTH], tl.float32),
        row_sum=tl.zeros([ROWS], tl.float32),
    )


@triton.jit
def attend(
    running: RunningOutput,
    queries: QueryTile,
    operands: Operands,
    shape: ProblemShape,
    modifiers: Modifiers,
    work: WorkTile,
    tile: Scalar,
    TILING: tl.constexpr,
    MASKED: tl.constexpr,
    V_IS_K: tl.constexpr = False,
) -> RunningOutput:
    """Adds one tile of keys to the running output."""
    accumulator, row_max, row_sum = running
    q, state = queries.q[0], queries.head_state
    first_key, offsets = tile * TILING.columns, tl.arange(0, TILING.columns)
    first_row = work.row_tile * TILING.rows
    if masks.block_mask_keeps(shape, work.batch, work.head, first_row, first_key):
        k, v = load_k_and_v(
            operands, shape, work, work.head, first_key, TILING.columns, TILING, q.dtype, V_IS_K
        )
        indices = geometry.score_indices(
            shape, work, queries.heads, queries.rows, first_key + offsets
        )
        is_full = masks.is_full(shape, work.batch, work.head, first_row, first_key)
        # After the product, this load would make Triton repeat the softmax in the load's layout.
        bias = load_bias(modifiers, indices, is_full)
        scores = dot(q, k.T, None)
        if operands.tail_width is not None:
            k_tail = load_k_tail(operands, shape, work, first_key, TILING, q.dtype)
            scores = dot(queries.q[1], k_tail.T, scores)
        logits, _ = modified_scores(scores, bias, modifiers, state, indices, is_full)
        if MASKED:
            is_visible = masks.visible(shape, work, queries.rows, first_key, offsets)
            logits = tl.where(is_visible, logits, -INFINITY)

        new_max = tl.maximum(row_max, tl.max(logits, 1))
        p = softmax.unnormalized_p(logits, new_max, modifiers.scale, state.descale)
        correction = softmax.correction(row_max, new_max, modifiers.scale, state.descale)
        row_max = new_max
        row_sum = row_sum * correction + tl.sum(p, 1)
        p = dropout.dropped(p, modifiers.dropout, state.dropout_stream, indices)
        accumulator = dot(rounded(p, v.dtype), v, accumulator * correction[:, None])
    return RunningOutput(accumulator, row_max, row_sum)


@triton.jit
def store_results(
    running: RunningOutput,
    o: View,
    row_outputs: RowOutputs,
    modifiers: Modifiers,
    work: WorkTile,
    rows: Tile,
    columns: Tile,
) -> None:
    accumulator, row_max, row_sum = running
    normalizer = softmax.finish(row_max, row_sum, modifiers.scale, 1.0, row_outputs, work, rows)
    output = accumulator * (normalizer * output_factor(modifiers))[:, None]
    output = scaled_output(output, modifiers.output, rows < work.query_count)
    store_tile(o, work.batch, work.head, rows, columns, work.query_count, output)
