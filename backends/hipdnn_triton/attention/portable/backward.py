"""The backward kernels: one for dQ, and one for dK and dV.

Each recomputes the weights, so every gradient has one writer and the results are deterministic.
"""

import triton
import triton.language as tl

from hipdnn_triton.attention import dropout, geometry
from hipdnn_triton.attention.geometry import Shape, Work
from hipdnn_triton.attention.modifiers import Modifiers, gradients_of, head_state
from hipdnn_triton.attention.order import Order, total_of, work_at
from hipdnn_triton.attention.portable.operands import Operands, load_keys, load_queries
from hipdnn_triton.attention.row_terms import RowTerms
from hipdnn_triton.common.views import View, store_tile
from hipdnn_triton.runtime.compat import dot, rounded


@triton.jit
def sdpa_backward_dq_portable(
    operands: Operands,
    terms: RowTerms,
    dq: View,
    shape: Shape,
    order: Order,
    modifiers: Modifiers,
    TILE: tl.constexpr,
    OPERAND: tl.constexpr,
) -> None:
    if tl.program_id(0) >= total_of(order):
        return
    work = work_at(order, shape, tl.program_id(0))
    tiles = geometry.column_tiles(shape, work, TILE.rows, TILE.columns)
    rows = work.tile * TILE.rows + tl.arange(0, TILE.rows)
    queries = load_queries(operands, terms, shape, work, work.head, rows, TILE, OPERAND)
    own = (queries, rows, head_state(modifiers, work.batch, work.head))

    total = tl.zeros([TILE.rows, TILE.qk_width], tl.float32)
    for tile in range(tiles.first_whole, tiles.end_whole):
        total = _add_dq(total, own, operands, shape, modifiers, work, tile, TILE, MASKED=False)
    for index in tl.range(geometry.count_edge_tiles(tiles), num_stages=1):
        edge = geometry.edge_tile(tiles, index)
        total = _add_dq(total, own, operands, shape, modifiers, work, edge, TILE, MASKED=True)
    total *= modifiers.scale.early
    store_tile(dq, work.batch, work.head, rows, tl.arange(0, TILE.qk_width), work.queries, total)


@triton.jit
def _add_dq(
    total: tl.tensor,
    own: tl.tuple,
    operands: Operands,
    shape: Shape,
    modifiers: Modifiers,
    work: Work,
    column_tile: tl.tensor,
    TILE: tl.constexpr,
    MASKED: tl.constexpr,
) -> tl.tensor:
    queries, rows, state = own
    q, do, stats, residuals, delta = queries
    first_key, offsets = column_tile * TILE.columns, tl.arange(0, TILE.columns)
    if geometry.block_is_kept(shape, work.batch, work.head, work.tile * TILE.rows, first_key):
        k, v = load_keys(operands, shape, work, work.head, first_key, TILE.columns, TILE, q.dtype)
        tile = geometry.tile_at(shape, work, work.head, rows, first_key + offsets)
        products, dp = dot(q, k.T, None), dot(do, v.T, None)
        ds = gradients_of(
            products, dp, stats[:, None], residuals[:, None], delta[:, None], modifiers, state, tile
        )[2]
        if MASKED:
            ds = tl.where(geometry.visible(shape, work, rows, first_key, offsets), ds, 0.0)
        total = dot(rounded(ds, k.dtype), k, total)
    return total


@triton.jit
def sdpa_backward_dkdv_portable(
    operands: Operands,
    terms: RowTerms,
    dk: View,
    dv: View,
    shape: Shape,
    order: Order,
    heads_per_block: tl.tensor,
    modifiers: Modifiers,
    TILE: tl.constexpr,
    OPERAND: tl.constexpr,
) -> None:
    """Works on transposed scores, so that weights and dS enter the products as they are."""
    if tl.program_id(0) >= total_of(order):
        return
    work = work_at(order, shape, tl.program_id(0))
    tiles = geometry.column_tiles(shape, work, TILE.rows, TILE.columns)
    rows = work.tile * TILE.rows + tl.arange(0, TILE.rows)
    first_head, first_key = work.head * heads_per_block, work.tile * TILE.rows
    keys = load_keys(operands, shape, work, first_head, first_key, TILE.rows, TILE, OPERAND)

    # Rows past the last key go unmasked in whole tiles. They feed only rows that are not stored.
    totals = (
        tl.zeros([TILE.rows, TILE.qk_width], tl.float32),
        tl.zeros([TILE.rows, TILE.v_width], tl.float32),
    )
    for member in range(heads_per_block):
        head = work.head * heads_per_block + member
        own = (keys, rows, head, head_state(modifiers, work.batch, head))
        for tile in range(tiles.first_whole, tiles.end_whole):
            totals = _add_dkdv(
                totals, own, operands, terms, shape, modifiers, work, tile, TILE, MASKED=False
            )
        for index in tl.range(geometry.count_edge_tiles(tiles), num_stages=1):
            edge = geometry.edge_tile(tiles, index)
            totals = _add_dkdv(
                totals, own, operands, terms, shape, modifiers, work, edge, TILE, MASKED=True
            )
    dk_total = totals[0] * modifiers.scale.early
    dv_total = totals[1] * dropout.scale_of(modifiers.dropout)
    store_tile(dk, work.batch, work.head, rows, tl.arange(0, TILE.qk_width), work.keys, dk_total)
    store_tile(dv, work.batch, work.head, rows, tl.arange(0, TILE.v_width), work.keys, dv_total)


@triton.jit
def _add_dkdv(
    totals: tl.tuple,
    own: tl.tuple,
    operands: Operands,
    terms: RowTerms,
    shape: Shape,
    modifiers: Modifiers,
    work: Work,
    column_tile: tl.tensor,
    TILE: tl.constexpr,
    MASKED: tl.constexpr,
) -> tl.tuple:
    dk_total, dv_total = totals
    keys, rows, head, state = own
    k, v = keys
    first_query, offsets = column_tile * TILE.columns, tl.arange(0, TILE.columns)
    if geometry.block_is_kept(shape, work.batch, head, work.tile * TILE.rows, first_query):
        columns = first_query + offsets
        q, do, stats, residuals, delta = load_queries(
            operands, terms, shape, work, head, columns, TILE, k.dtype
        )
        tile = geometry.tile_at(shape, work, head, rows, columns)
        products, dp = dot(k, q.T, None), dot(v, do.T, None)
        weights, _, ds = gradients_of(
            products, dp, stats[None, :], residuals[None, :], delta[None, :], modifiers, state, tile
        )
        if MASKED:
            mask = geometry.visible(shape, work, rows, first_query, offsets)
            weights, ds = tl.where(mask, weights, 0.0), tl.where(mask, ds, 0.0)
        dv_total = dot(rounded(weights, do.dtype), do, dv_total)
        dk_total = dot(rounded(ds, q.dtype), q, dk_total)
    return dk_total, dv_total
