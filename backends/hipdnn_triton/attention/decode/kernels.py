"""The portable decode kernel, and the kernel that combines partial results for both tiers."""

import triton
import triton.language as tl

from hipdnn_triton.attention import softmax
from hipdnn_triton.attention.decode import splits
from hipdnn_triton.attention.decode.splits import DecodeGrid, Results, Share, whole_sequence
from hipdnn_triton.attention.geometry import ProblemShape, WorkTile
from hipdnn_triton.attention.modifiers import Modifiers, head_state
from hipdnn_triton.attention.portable.forward import (
    QueryTile,
    RunningOutput,
    attend,
    initial_output,
    store_results,
)
from hipdnn_triton.attention.portable.operands import Operands, load_q, v_is_k
from hipdnn_triton.attention.softmax import INFINITY
from hipdnn_triton.common import early_start
from hipdnn_triton.common.views import load_tile, row_pointers


@triton.jit
def sdpa_decode(
    operands: Operands,
    results: Results,
    shape: ProblemShape,
    grid: DecodeGrid,
    modifiers: Modifiers,
    TILING: tl.constexpr,
    OPERAND: tl.constexpr,
    V_MAY_BE_K: tl.constexpr,
) -> None:
    """With `V_MAY_BE_K`, only their addresses can tell V from the first columns of K."""
    split = splits.own_split(shape, grid, tl.arange(0, splits.SEQUENCES_AT_ONCE), TILING)
    heads, queries = splits.heads_and_queries(split, grid, tl.arange(0, TILING.rows))
    splits.store_cut(results.partials, split, 0, 0)
    share = splits.first_share(split, shape, grid, TILING)
    while splits.reaches(split, share):
        if share.units > 0:
            work = whole_sequence(shape, share.sequence, split.first_head)
            q = load_q(operands, work, heads, queries, TILING, OPERAND)
            state = head_state(modifiers, share.sequence, heads[:, None])
            query_tile = QueryTile(q=q, heads=heads[:, None], rows=queries, head_state=state)
            running = _attend_to_tiles(
                query_tile, operands, shape, modifiers, work, share, TILING, V_MAY_BE_K
            )
            columns = tl.arange(0, TILING.v_width)
            splits.store_share(running, results, modifiers, split, share, heads, queries, columns)
        share = splits.next_share(share, split, shape, grid, TILING)
    early_start.wait_for_kernel_before()


@triton.jit
def _attend_to_tiles(
    queries: QueryTile,
    operands: Operands,
    shape: ProblemShape,
    modifiers: Modifiers,
    work: WorkTile,
    share: Share,
    TILING: tl.constexpr,
    V_MAY_BE_K: tl.constexpr,
) -> RunningOutput:
    first, end = share.first_tile, share.end_tile
    running = initial_output(TILING.rows, TILING.v_width)
    if V_MAY_BE_K:  # noqa: SIM102 - a constant.
        if v_is_k(operands):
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
def sdpa_decode_combine(
    results: Results,
    grid: DecodeGrid,
    modifiers: Modifiers,
    WIDTH: tl.constexpr,
    SLOTS_AT_ONCE: tl.constexpr,
) -> None:
    """A block finishes one row of the sequence that one split begins and does not end."""
    early_start.wait_for_kernel_before()
    partials, checked_shape = results.partials, results.checked_shape
    split_and_head = tl.program_id(0) // grid.most_queries
    query = tl.program_id(0) % grid.most_queries
    split, head = split_and_head // checked_shape.heads, split_and_head % checked_shape.heads
    spanned = tl.load(partials.cuts + 2 * split + 1)
    work = whole_sequence(checked_shape, tl.load(partials.cuts + 2 * split), head)
    if (spanned == 0) | (query >= work.query_count):
        return

    accumulator, row_max, row_sum = initial_output(1, WIDTH)
    for first in range(0, spanned, SLOTS_AT_ONCE):
        splits_on = first + tl.arange(0, SLOTS_AT_ONCE)
        slots = 2 * (split + splits_on) + (splits_on == 0)
        exists = splits_on < spanned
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
    columns = tl.arange(0, WIDTH)
    store_results(running, results.o, results.row_outputs, modifiers, work, rows, columns)
