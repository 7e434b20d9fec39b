"""The backward kernels: one for dQ, then one for dK and dV.

Each recomputes the weights, so every gradient has one writer and needs no atomics.
`delta` is each query's sum of dO * O, which the first kernel leaves for the second.
"""

import triton
import triton.language as tl

from hipdnn_triton.attention import geometry, softmax
from hipdnn_triton.attention.geometry import Shape
from hipdnn_triton.attention.order import Order, Work, work_at
from hipdnn_triton.attention.portable.forward import load_keys_and_values
from hipdnn_triton.compat import dot, rounded
from hipdnn_triton.views import View, load_tile, row_pointers, store_tile


@triton.jit
def sdpa_backward_dq_portable(
    q: View,
    k: View,
    v: View,
    o: View,
    do: View,
    stats: View,
    delta: View,
    dq: View,
    shape: Shape,
    order: Order,
    scale: tl.tensor,
    TILE: tl.constexpr,
    OPERAND: tl.constexpr,
) -> None:
    work = work_at(order, tl.program_id(0))
    batch, head = work.batch, work.head
    scores = geometry.scores_of(shape)
    tiles = geometry.column_tiles(
        scores, shape.band, work.tile * TILE.queries, TILE.queries, TILE.keys
    )
    rows = work.tile * TILE.queries + tl.arange(0, TILE.queries)
    qk_columns, v_columns = tl.arange(0, TILE.qk_width), tl.arange(0, TILE.v_width)

    do_tile = load_tile(do, batch, head, rows, v_columns, scores.rows)
    o_tile = load_tile(o, batch, head, rows, v_columns, scores.rows)
    row_delta = tl.sum(do_tile.to(tl.float32) * o_tile.to(tl.float32), 1)
    tl.store(row_pointers(delta, batch, head, rows), row_delta, rows < scores.rows)
    queries = (
        load_tile(q, batch, head, rows, qk_columns, scores.rows).to(OPERAND),
        do_tile.to(OPERAND),
        softmax.load_stats(row_pointers(stats, batch, head, rows), rows < scores.rows),
        row_delta,
    )

    total = tl.zeros([TILE.queries, TILE.qk_width], tl.float32)
    for tile in range(tiles.first_whole, tiles.end_whole):
        total = _add_dq(total, queries, k, v, shape, scale, work, rows, tile, TILE, MASKED=False)
    for index in tl.range(geometry.count_edge_tiles(tiles), num_stages=1):
        edge = geometry.edge_tile(tiles, index)
        total = _add_dq(total, queries, k, v, shape, scale, work, rows, edge, TILE, MASKED=True)
    store_tile(dq, batch, head, rows, qk_columns, scores.rows, total * scale)


@triton.jit
def _add_dq(
    total: tl.tensor,
    queries: tl.tuple,
    k: View,
    v: View,
    shape: Shape,
    scale: tl.tensor,
    work: Work,
    rows: tl.tensor,
    tile: tl.tensor,
    TILE: tl.constexpr,
    MASKED: tl.constexpr,
) -> tl.tensor:
    q_tile, do_tile, row_stats, row_delta = queries
    first_key, offsets = tile * TILE.keys, tl.arange(0, TILE.keys)
    k_tile, v_tile = load_keys_and_values(
        k, v, shape, work.batch, work.head, first_key + offsets, TILE, q_tile.dtype
    )
    weights = softmax.recomputed_weights(dot(q_tile, k_tile.T, None), row_stats[:, None], scale)
    if MASKED:
        mask = geometry.visible(geometry.scores_of(shape), shape.band, rows, first_key, offsets)
        weights = tl.where(mask, weights, 0.0)
    ds = weights * (dot(do_tile, v_tile.T, None) - row_delta[:, None])
    return dot(rounded(ds, k_tile.dtype), k_tile, total)


@triton.jit
def sdpa_backward_dkdv_portable(
    q: View,
    k: View,
    v: View,
    do: View,
    stats: View,
    delta: View,
    dk: View,
    dv: View,
    shape: Shape,
    order: Order,
    heads_per_block: tl.tensor,
    scale: tl.tensor,
    TILE: tl.constexpr,
    OPERAND: tl.constexpr,
) -> None:
    work = work_at(order, tl.program_id(0))
    batch, first_head = work.batch, work.head * heads_per_block
    scores = geometry.scores_of(shape)
    tiles = geometry.column_tiles(
        scores, shape.band, work.tile * TILE.keys, TILE.keys, TILE.queries
    )
    rows = work.tile * TILE.keys + tl.arange(0, TILE.keys)
    keys = load_keys_and_values(k, v, shape, batch, first_head, rows, TILE, OPERAND)
    queries = (q, do, stats, delta)

    # Rows past the last key go unmasked in whole tiles. They feed only rows that are not stored.
    totals = (
        tl.zeros([TILE.keys, TILE.qk_width], tl.float32),
        tl.zeros([TILE.keys, TILE.v_width], tl.float32),
    )
    for member in range(heads_per_block):
        head = first_head + member
        for tile in range(tiles.first_whole, tiles.end_whole):
            totals = _add_dkdv(
                totals, keys, queries, shape, scale, batch, head, rows, tile, TILE, MASKED=False
            )
        for index in tl.range(geometry.count_edge_tiles(tiles), num_stages=1):
            edge = geometry.edge_tile(tiles, index)
            totals = _add_dkdv(
                totals, keys, queries, shape, scale, batch, head, rows, edge, TILE, MASKED=True
            )
    dk_total, dv_total = totals[0] * scale, totals[1]
    store_tile(dk, batch, work.head, rows, tl.arange(0, TILE.qk_width), scores.rows, dk_total)
    store_tile(dv, batch, work.head, rows, tl.arange(0, TILE.v_width), scores.rows, dv_total)


@triton.jit
def _add_dkdv(
    totals: tl.tuple,
    keys: tl.tuple,
    queries: tl.tuple,
    shape: Shape,
    scale: tl.tensor,
    batch: tl.tensor,
    head: tl.tensor,
    rows: tl.tensor,
    tile: tl.tensor,
    TILE: tl.constexpr,
    MASKED: tl.constexpr,
) -> tl.tuple:
    """Works on transposed scores, so that weights and dS enter the products as they are."""
    dk_total, dv_total = totals
    k_tile, v_tile = keys
    q, do, stats, delta = queries
    first_query, offsets = tile * TILE.queries, tl.arange(0, TILE.queries)
    columns = first_query + offsets
    q_tile = load_tile(q, batch, head, columns, tl.arange(0, TILE.qk_width), shape.queries)
    do_tile = load_tile(do, batch, head, columns, tl.arange(0, TILE.v_width), shape.queries)
    q_tile, do_tile = q_tile.to(k_tile.dtype), do_tile.to(k_tile.dtype)
    exists = columns < shape.queries
    column_stats = softmax.load_stats(row_pointers(stats, batch, head, columns), exists)
    column_delta = tl.load(row_pointers(delta, batch, head, columns), exists, 0.0)

    weights = softmax.recomputed_weights(dot(k_tile, q_tile.T, None), column_stats[None, :], scale)
    if MASKED:
        mask = geometry.visible(geometry.scores_of(shape), shape.band, rows, first_query, offsets)
        weights = tl.where(mask, weights, 0.0)
    dv_total = dot(rounded(weights, do_tile.dtype), do_tile, dv_total)
    ds = weights * (dot(v_tile, do_tile.T, None) - column_delta[None, :])
    return dot(rounded(ds, q_tile.dtype), q_tile, dk_total), dv_total
