"""Loading the tiles that enter the portable kernels' products."""

from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.attention.geometry import Shape, Work
from hipdnn_triton.attention.pages import Pages, places_of
from hipdnn_triton.attention.row_terms import RowTerms, first_term
from hipdnn_triton.common.views import View, load_tile


class Operands(NamedTuple):
    q: View
    k: View
    v: View
    do: View
    k_pages: Pages
    v_pages: Pages


@triton.jit
def load_keys(
    operands: Operands,
    shape: Shape,
    work: Work,
    query_head: tl.tensor,
    first_key: tl.tensor,
    KEYS: tl.constexpr,
    TILE: tl.constexpr,
    OPERAND: tl.constexpr,
) -> tl.tuple:
    """K and V."""
    k_head, v_head = query_head // shape.heads_per_k, query_head // shape.heads_per_v
    k = _load_by_key(operands.k, operands.k_pages, work, k_head, first_key, KEYS, TILE.qk_width)
    v = _load_by_key(operands.v, operands.v_pages, work, v_head, first_key, KEYS, TILE.v_width)
    return _widened(k, OPERAND), _widened(v, OPERAND)


@triton.jit
def _widened(values: tl.tensor, OPERAND: tl.constexpr) -> tl.tensor:
    if values.dtype.is_fp8() and OPERAND.is_bf16():  # The direct way takes a slow instruction.
        bits = values.to(tl.float32).to(tl.uint32, bitcast=True)
        values = (bits >> 16).to(tl.uint16).to(OPERAND, bitcast=True)
    return values.to(OPERAND)


@triton.jit
def _load_by_key(
    view: View,
    pages: Pages,
    work: Work,
    head: tl.tensor,
    first_key: tl.tensor,
    KEYS: tl.constexpr,
    WIDTH: tl.constexpr,
) -> tl.tensor:
    keys, columns = first_key + tl.arange(0, KEYS), tl.arange(0, WIDTH)
    if pages.size is None:
        return load_tile(view, work.batch, head, keys, columns, work.keys)
    else:
        page, slots = places_of(pages, work.batch, first_key, work.keys, KEYS)
        room = tl.where(keys < work.keys, pages.size, 0)[:, None]
        return load_tile(view, page, head, slots, columns, room)


@triton.jit
def load_queries(
    operands: Operands,
    terms: RowTerms,
    shape: Shape,
    work: Work,
    head: tl.tensor,
    queries: tl.tensor,
    TILE: tl.constexpr,
    OPERAND: tl.constexpr,
) -> tl.tuple:
    """Q, dO, stats, residuals and delta. The tile must start inside a granule of the sequence."""
    q = load_tile(operands.q, work.batch, head, queries, tl.arange(0, TILE.qk_width), work.queries)
    do = load_tile(operands.do, work.batch, head, queries, tl.arange(0, TILE.v_width), work.queries)
    index = first_term(shape, work, head) + queries
    stats, residuals = tl.load(terms.stats + index), tl.load(terms.residuals + index)
    return q.to(OPERAND), do.to(OPERAND), stats, residuals, tl.load(terms.delta + index)
