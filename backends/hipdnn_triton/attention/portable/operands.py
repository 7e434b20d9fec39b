"""Loading the tiles that enter the portable kernels' products."""

from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.attention.backward.row_terms import RowTerms, first_row_term
from hipdnn_triton.attention.geometry import ProblemShape, WorkTile
from hipdnn_triton.attention.sequences.pages import PageTable, pages_and_rows
from hipdnn_triton.common.field_types import Constant, Scalar, Tile
from hipdnn_triton.common.views import View, load_tile


class Operands(NamedTuple):
    q: View
    k: View
    v: View
    do: View  # Only in the backward pass.
    k_pages: PageTable
    v_pages: PageTable
    tail_width: Constant  # The columns of Q and K past the tiling's width, if there are any.


class QuerySide(NamedTuple):
    """All that the backward pass reads of a tile of queries."""

    q: Tile
    do: Tile
    stats: Tile
    residuals: Tile
    delta: Tile


@triton.jit
def load_k_and_v(
    operands: Operands,
    shape: ProblemShape,
    work: WorkTile,
    query_head: Scalar,
    first_key: Scalar,
    KEYS: tl.constexpr,
    TILING: tl.constexpr,
    OPERAND: tl.constexpr,
    V_IS_K: tl.constexpr = False,
) -> tl.tuple:
    k_head, v_head = query_head // shape.heads_per_k, query_head // shape.heads_per_v
    k_columns, v_columns = tl.arange(0, TILING.qk_width), tl.arange(0, TILING.v_width)
    k = _load_by_key(operands.k, operands.k_pages, work, k_head, first_key, KEYS, k_columns)
    if V_IS_K:
        v = k
    else:
        v = _load_by_key(operands.v, operands.v_pages, work, v_head, first_key, KEYS, v_columns)
    return widened(k, OPERAND), widened(v, OPERAND)


@triton.jit
def v_is_k(operands: Operands) -> Scalar:
    is_same = operands.v.base.to(tl.int64) == operands.k.base.to(tl.int64)
    if operands.k_pages.page_size is not None:
        k_table, v_table = operands.k_pages.entries.base, operands.v_pages.entries.base
        is_same &= v_table.to(tl.int64) == k_table.to(tl.int64)
    return is_same


@triton.jit
def load_q(
    operands: Operands,
    work: WorkTile,
    heads: Tile,
    queries: Tile,
    TILING: tl.constexpr,
    OPERAND: tl.constexpr,
) -> tl.tuple:
    """The tile, and then its tail if it has one."""
    columns = tl.arange(0, TILING.qk_width)
    q = load_tile(operands.q, work.batch, heads, queries, columns, work.query_count)
    parts: tl.tuple = (q.to(OPERAND),)
    if operands.tail_width is not None:
        tail_columns = TILING.qk_width + tl.arange(0, operands.tail_width)
        tail = load_tile(operands.q, work.batch, heads, queries, tail_columns, work.query_count)
        parts = parts + (tail.to(OPERAND),)
    return parts


@triton.jit
def load_k_tail(
    operands: Operands,
    shape: ProblemShape,
    work: WorkTile,
    first_key: Scalar,
    TILING: tl.constexpr,
    OPERAND: tl.constexpr,
) -> Tile:
    head = work.head // shape.heads_per_k
    columns = TILING.qk_width + tl.arange(0, operands.tail_width)
    k = _load_by_key(operands.k, operands.k_pages, work, head, first_key, TILING.columns, columns)
    return widened(k, OPERAND)


@triton.jit
def widened(values: Tile, OPERAND: tl.constexpr) -> Tile:
    if values.dtype.is_fp8() and OPERAND.is_bf16():
        # The direct way takes a slow instruction. The upper half of the float32 is exact.
        bits = values.to(tl.float32).to(tl.uint32, bitcast=True)
        values = (bits >> 16).to(tl.uint16).to(OPERAND, bitcast=True)
    return values.to(OPERAND)


@triton.jit
def _load_by_key(
    view: View,
    page_table: PageTable,
    work: WorkTile,
    head: Scalar,
    first_key: Scalar,
    KEYS: tl.constexpr,
    columns: Tile,
) -> Tile:
    keys = first_key + tl.arange(0, KEYS)
    if page_table.page_size is None:
        return load_tile(view, work.batch, head, keys, columns, work.key_count)
    else:  # Pages take the place of the batch. A key past the end gets a page of no rows.
        pages, rows = pages_and_rows(page_table, work.batch, first_key, work.key_count, KEYS)
        row_counts = tl.where(keys < work.key_count, page_table.page_size, 0)[:, None]
        return load_tile(view, pages, head, rows, columns, row_counts)


@triton.jit
def load_query_side(
    operands: Operands,
    terms: RowTerms,
    shape: ProblemShape,
    work: WorkTile,
    head: Scalar,
    queries: Tile,
    TILING: tl.constexpr,
    OPERAND: tl.constexpr,
) -> QuerySide:
    """The row terms have no mask, so the tile must start inside a row block of the sequence."""
    batch, query_count = work.batch, work.query_count
    q = load_tile(operands.q, batch, head, queries, tl.arange(0, TILING.qk_width), query_count)
    do = load_tile(operands.do, batch, head, queries, tl.arange(0, TILING.v_width), query_count)
    offsets = first_row_term(shape, work, head) + queries
    stats = tl.load(terms.stats + offsets)
    residuals = tl.load(terms.residuals + offsets)
    return QuerySide(
        q=widened(q, OPERAND),
        do=widened(do, OPERAND),
        stats=stats,
        residuals=residuals,
        delta=tl.load(terms.delta + offsets),
    )
