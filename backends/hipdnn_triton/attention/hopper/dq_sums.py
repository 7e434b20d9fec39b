"""The float32 sums of dQ, and the pass that finishes them.

The main kernel sums dQ in blocks of 64 by 64, each in the order of a warpgroup's registers, so
that every atomic addition is 16 contiguous bytes.
"""

import triton
import triton.language as tl

from hipdnn_triton.attention.geometry import Shape
from hipdnn_triton.attention.order import Order, total_of, work_at
from hipdnn_triton.attention.row_terms import first_term
from hipdnn_triton.common.views import View, store_tile

DQ_BLOCK = tl.constexpr(64 * 64)


@triton.jit
def to_register_order(block: tl.tensor) -> tl.tensor:
    # Rows are (warp, half, lane row); columns are (group, lane column, pair).
    axes = tl.reshape(block, [4, 2, 8, 8, 4, 2])
    return tl.reshape(tl.permute(axes, [3, 0, 2, 4, 1, 5]), [DQ_BLOCK])


@triton.jit
def _from_register_order(flat: tl.tensor) -> tl.tensor:
    axes = tl.reshape(flat, [8, 4, 8, 4, 2, 2])
    return tl.reshape(tl.permute(axes, [1, 4, 2, 0, 3, 5]), [64, 64])


@triton.jit
def sdpa_backward_finish(
    dq_sums: tl.tensor, dq: View, shape: Shape, order: Order, scale: tl.tensor, WIDTH: tl.constexpr
) -> None:
    """Scale the sums of 64 queries and put them in their place.

    It runs against the order of the main kernel, whose last heads are still in the cache.
    """
    position = total_of(order) - 1 - tl.program_id(0)
    if position >= 0:
        work = work_at(order, shape, position)
        first = (first_term(shape, work, work.head) + work.tile * 64).to(tl.int64) * WIDTH
        rows = work.tile * 64 + tl.arange(0, 64)
        for block in tl.static_range(WIDTH // 64):
            sums = tl.load(dq_sums + first + block * DQ_BLOCK + tl.arange(0, DQ_BLOCK))
            columns, values = block * 64 + tl.arange(0, 64), _from_register_order(sums * scale)
            store_tile(dq, work.batch, work.head, rows, columns, work.queries, values)
