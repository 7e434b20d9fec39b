"""The passes before and after the main backward kernel, in plain Triton.

The main kernel sums dQ in blocks of 64 by 64, each in the order of a warpgroup's registers, so
that every atomic addition is 16 contiguous bytes. A tile of queries is two such blocks.
"""

import triton
import triton.language as tl

from hipdnn_triton.attention import softmax
from hipdnn_triton.attention.geometry import Shape
from hipdnn_triton.views import View, load_tile, row_pointers, store_tile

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
def _locate(scratch_tile: tl.tensor, shape: Shape, TILE: tl.constexpr) -> tl.tuple:
    """A scratch tile's batch, head and first query."""
    tiles = tl.cdiv(shape.queries, TILE.queries)
    head = scratch_tile // tiles
    return head // shape.heads, head % shape.heads, scratch_tile % tiles * TILE.queries


@triton.jit
def sdpa_backward_prepare(
    o: View,
    do: View,
    stats: View,
    padded_stats: tl.tensor,
    delta: tl.tensor,
    dq_sums: tl.tensor,
    counter: tl.tensor,
    shape: Shape,
    TILE: tl.constexpr,
) -> None:
    """Lay out each query's stats and its sum of dO * O, and zero the dQ sums and the counter.

    The main kernel starts with the last heads, so it finds the end of this pass in the cache.
    """
    scratch_tile = tl.program_id(0)
    batch, head, first_query = _locate(scratch_tile, shape, TILE)
    offsets, columns = tl.arange(0, TILE.queries), tl.arange(0, TILE.v_width)
    rows = first_query + offsets
    o_tile = load_tile(o, batch, head, rows, columns, shape.queries).to(tl.float32)
    do_tile = load_tile(do, batch, head, rows, columns, shape.queries).to(tl.float32)
    row_stats = softmax.load_stats(row_pointers(stats, batch, head, rows), rows < shape.queries)
    tl.store(padded_stats + scratch_tile * TILE.queries + offsets, row_stats)
    tl.store(delta + scratch_tile * TILE.queries + offsets, tl.sum(o_tile * do_tile, 1))
    tl.store(dq_sums + scratch_tile.to(tl.int64) * 2 * DQ_BLOCK + tl.arange(0, 2 * DQ_BLOCK), 0.0)
    if scratch_tile == 0:
        tl.store(counter, 0)


@triton.jit
def sdpa_backward_finish(
    dq_sums: tl.tensor, dq: View, shape: Shape, scale: tl.tensor, TILE: tl.constexpr
) -> None:
    """Scale one block of the sums and put it in its place."""
    block = tl.program_id(0)
    batch, head, first_query = _locate(block // 2, shape, TILE)
    rows, columns = first_query + tl.arange(0, 64), tl.arange(0, 64)
    if TILE.queries == 64:
        columns += block % 2 * 64
    else:
        rows += block % 2 * 64
    sums = tl.load(dq_sums + block.to(tl.int64) * DQ_BLOCK + tl.arange(0, DQ_BLOCK))
    store_tile(dq, batch, head, rows, columns, shape.queries, _from_register_order(sums * scale))
