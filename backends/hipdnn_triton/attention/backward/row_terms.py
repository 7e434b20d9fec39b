"""The *row terms*, which the backward pass needs of each query: its stats and its delta.

They lie in scratch memory in whole row blocks, so that kernels read them without masks.
"""

from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.attention import dropout
from hipdnn_triton.attention.dropout import Dropout
from hipdnn_triton.attention.geometry import ProblemShape, WorkTile, work_tile, work_tile_at
from hipdnn_triton.attention.scaling import multiply_all
from hipdnn_triton.attention.softmax import INFINITY, recomputed_p
from hipdnn_triton.common.field_types import Address, Scalar
from hipdnn_triton.common.segment_scheduler import SegmentScheduler, count_work_tiles
from hipdnn_triton.common.segment_table import ROW_BLOCK, count_row_blocks
from hipdnn_triton.common.views import View, head_pointer, load_tile, read, row_pointers
from hipdnn_triton.runtime.compat import rounded

COUNTERS = tl.constexpr(4)  # Room for the work queue of each launch of the Hopper kernel.


class RowTerms(NamedTuple):
    stats: Address
    delta: Address
    residuals: Address  # Zeros, unless `residuals.py` finds others.
    has_residuals: Address  # One flag, which it then sets.


@triton.jit
def first_row_term(shape: ProblemShape, work: WorkTile, head: Scalar) -> Scalar:
    """Where a head's queries start in the row terms."""
    row_block = work.first_row_block * shape.heads + head * count_row_blocks(work.query_count)
    return row_block * ROW_BLOCK


@triton.jit
def sdpa_backward_prepare(
    o: View,
    do: View,
    stats: View,
    dstats: View,
    terms: RowTerms,
    large_stats: Scalar,
    has_large_stats: Address,
    dq_accumulator: Address,
    counters: Address,
    given_dropout: Dropout,
    inverse_scale: Scalar,
    delta_factors: tl.tuple,
    shape: ProblemShape,
    scheduler: SegmentScheduler,
    ROWS: tl.constexpr,
    WIDTH: tl.constexpr,
) -> None:
    """Computes the terms of one row block, and zeroes the Hopper kernel's accumulator and counters.

    `has_large_stats` gets a flag for each row block, on whether some stats reach `large_stats`.
    This runs against the order of the main kernel, which so finds its first heads in the cache.
    """
    tl.store(terms.has_residuals, 0, tl.program_id(0) == 0)
    if counters is not None:
        tl.store(counters + tl.arange(0, COUNTERS), 0, tl.program_id(0) == 0)
    position = count_work_tiles(scheduler) - 1 - tl.program_id(0)
    if position >= 0:
        work = work_tile_at(scheduler, shape, position)
        batch, head, columns = work.batch, work.head, tl.arange(0, WIDTH)
        first = first_row_term(shape, work, head)
        any_is_large = 0
        for part in tl.static_range(ROW_BLOCK // ROWS):
            first_row = work.row_tile * ROW_BLOCK + part * ROWS
            rows = first_row + tl.arange(0, ROWS)
            exists = rows < work.query_count

            o_tile = load_tile(o, batch, head, rows, columns, work.query_count).to(tl.float32)
            do_tile = load_tile(do, batch, head, rows, columns, work.query_count).to(tl.float32)
            delta = tl.sum(o_tile * do_tile, 1) * multiply_all(delta_factors)
            if inverse_scale is not None:
                delta *= dropout.keep_scale(given_dropout) * read(inverse_scale).to(tl.float32)
            has_gradient = tl.sum(tl.abs(do_tile), 1) != 0
            if dstats.base is not None:  # The gradient of the stats enters dS just as delta does.
                row_dstats = tl.load(row_pointers(dstats, batch, head, rows), exists, 0.0)
                delta -= row_dstats.to(tl.float32)
                has_gradient |= row_dstats != 0

            row_stats = tl.load(row_pointers(stats, batch, head, rows), exists, -INFINITY)
            is_large = tl.abs(row_stats.to(tl.float32)) >= large_stats
            # Empty and absent rows get +inf, and so a P of 0. So do rows with large stats and no
            # gradient, such as padding under a mask of -1e9, which are not worth the slow path.
            is_empty = (row_stats == -INFINITY) | (is_large & ~has_gradient)
            any_is_large |= tl.max((is_large & ~is_empty).to(tl.int32), 0)
            row_stats = tl.where(is_empty, INFINITY, row_stats.to(tl.float32))

            tl.store(terms.stats + first + rows, row_stats)
            tl.store(terms.delta + first + rows, tl.where(is_empty, 0.0, delta))
            tl.store(terms.residuals + first + rows, 0.0)
            if dq_accumulator is not None:
                start = (first + first_row).to(tl.int64) * WIDTH
                tl.store(dq_accumulator + start + tl.arange(0, ROWS * WIDTH), 0.0)
        tl.store(has_large_stats + position, any_is_large)


@triton.jit
def sdpa_backward_sink(
    sink: View, dsink: View, terms: RowTerms, shape: ProblemShape, batch: Scalar, ROWS: tl.constexpr
) -> None:
    """A sink has no value, so its dP is 0 and its gradient is -P * delta. A block sums a head's."""
    head = tl.program_id(0)
    logit = tl.load(head_pointer(sink, 0, head)).to(tl.float32)
    accumulator = tl.zeros([ROWS], tl.float32)
    for sequence in range(batch):
        work = work_tile(shape, sequence, head, 0)
        for first_row in range(0, work.query_count, ROWS):
            rows = first_row + tl.arange(0, ROWS)
            offsets = first_row_term(shape, work, head) + rows
            exists = rows < work.query_count
            stats = tl.load(terms.stats + offsets, exists, INFINITY)
            p = recomputed_p(logit, stats, tl.load(terms.residuals + offsets, exists, 0.0))
            accumulator -= p * tl.load(terms.delta + offsets, exists, 0.0)
    destination = head_pointer(dsink, 0, head)
    tl.store(destination, rounded(tl.sum(accumulator, 0), dsink.base.dtype.element_ty))
