"""What the backward pass needs of each query: its stats, and `delta`, its sum of dO * O.

They are laid out in scratch memory in whole granules, so that kernels read them without masks.
"""

from typing import Any, NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.attention import dropout
from hipdnn_triton.attention.dropout import Dropout
from hipdnn_triton.attention.geometry import Shape, Work
from hipdnn_triton.attention.lengths import GRANULE, granules_in
from hipdnn_triton.attention.order import Order, total_of, work_at, work_on
from hipdnn_triton.attention.softmax import INFINITY, recomputed_weights
from hipdnn_triton.common.views import View, head_pointer, load_tile, read, row_pointers
from hipdnn_triton.runtime.compat import rounded


class RowTerms(NamedTuple):
    stats: Any
    delta: Any
    residuals: Any  # Zeros, unless `residuals.py` finds others and sets the next field's one flag.
    has_residuals: Any


@triton.jit
def first_term(shape: Shape, work: Work, head: tl.tensor) -> tl.tensor:
    """Where a head's queries start in the row terms."""
    return (work.first_granule * shape.heads + head * granules_in(work.queries)) * GRANULE


@triton.jit
def sdpa_backward_prepare(
    o: View,
    do: View,
    stats: View,
    dstats: View,
    terms: RowTerms,
    large_stats: tl.tensor,
    has_large_stats: tl.tensor,
    zeroed_sums: tl.tensor,
    zeroed_counters: tl.tensor,
    given_dropout: Dropout,
    inverse_scale: tl.tensor,
    shape: Shape,
    order: Order,
    ROWS: tl.constexpr,
    WIDTH: tl.constexpr,
) -> None:
    """Also zeroes what the Hopper kernels add to: `WIDTH` sums for each row, and four counters.

    `has_large_stats` gets a flag for each block, on whether some stats reach `large_stats`.
    It runs against the order of the main kernel, which so finds its first heads in the cache.
    """
    tl.store(terms.has_residuals, 0, tl.program_id(0) == 0)
    if zeroed_counters is not None:
        tl.store(zeroed_counters + tl.arange(0, 4), 0, tl.program_id(0) == 0)
    position = total_of(order) - 1 - tl.program_id(0)
    if position >= 0:
        work = work_at(order, shape, position)
        batch, head, columns = work.batch, work.head, tl.arange(0, WIDTH)
        first = first_term(shape, work, head)
        any_is_large = 0
        for part in tl.static_range(GRANULE // ROWS):
            first_row = work.tile * GRANULE + part * ROWS
            rows = first_row + tl.arange(0, ROWS)
            exists = rows < work.queries
            o_tile = load_tile(o, batch, head, rows, columns, work.queries).to(tl.float32)
            do_tile = load_tile(do, batch, head, rows, columns, work.queries).to(tl.float32)
            delta = tl.sum(o_tile * do_tile, 1)
            if inverse_scale is not None:
                delta *= dropout.scale_of(given_dropout) * read(inverse_scale).to(tl.float32)
            has_gradient = tl.sum(tl.abs(do_tile), 1) != 0
            if dstats.base is not None:
                row_dstats = tl.load(row_pointers(dstats, batch, head, rows), exists, 0.0)
                delta -= row_dstats.to(tl.float32)
                has_gradient |= row_dstats != 0
            row_stats = tl.load(row_pointers(stats, batch, head, rows), exists, -INFINITY)
            is_large = tl.abs(row_stats.to(tl.float32)) >= large_stats
            # Empty and absent rows get +inf, and so no weight. So do rows with large stats and no
            # gradient, such as padding under a mask of -1e9, which are not worth the slow path.
            is_empty = (row_stats == -INFINITY) | (is_large & ~has_gradient)
            any_is_large |= tl.max((is_large & ~is_empty).to(tl.int32), 0)
            row_stats = tl.where(is_empty, INFINITY, row_stats.to(tl.float32))
            tl.store(terms.stats + first + rows, row_stats)
            tl.store(terms.delta + first + rows, tl.where(is_empty, 0.0, delta))
            tl.store(terms.residuals + first + rows, 0.0)
            if zeroed_sums is not None:
                start = (first + first_row).to(tl.int64) * WIDTH
                tl.store(zeroed_sums + start + tl.arange(0, ROWS * WIDTH), 0.0)
        tl.store(has_large_stats + position, any_is_large)


@triton.jit
def sdpa_backward_sink(
    sink: View, dsink: View, terms: RowTerms, shape: Shape, batch: tl.tensor, ROWS: tl.constexpr
) -> None:
    """One block for each head."""
    head = tl.program_id(0)
    logit = tl.load(head_pointer(sink, 0, head)).to(tl.float32)
    total = tl.zeros([ROWS], tl.float32)
    for sequence in range(batch):
        work = work_on(shape, sequence, head, 0)
        for first_row in range(0, work.queries, ROWS):
            rows = first_row + tl.arange(0, ROWS)
            index, exists = first_term(shape, work, head) + rows, rows < work.queries
            stats = tl.load(terms.stats + index, exists, INFINITY)
            weight = recomputed_weights(logit, stats, tl.load(terms.residuals + index, exists, 0.0))
            total -= weight * tl.load(terms.delta + index, exists, 0.0)
    tl.store(head_pointer(dsink, 0, head), rounded(tl.sum(total, 0), dsink.base.dtype.element_ty))
