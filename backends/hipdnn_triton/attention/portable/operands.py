"""Loading the tiles that enter the portable kernels' products."""

from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.attention.geometry import Shape, Work
from hipdnn_triton.attention.row_terms import RowTerms, first_term
from hipdnn_triton.views import View, load_tile


class Operands(NamedTuple):
    q: View
    k: View
    v: View
    do: View


@triton.jit
def load_keys(
    operands: Operands,
    shape: Shape,
    work: Work,
    query_head: tl.tensor,
    keys: tl.tensor,
    TILE: tl.constexpr,
    OPERAND: tl.constexpr,
) -> tl.tuple:
    """K and V."""
    k_head, v_head = query_head // shape.heads_per_k, query_head // shape.heads_per_v
    k = load_tile(operands.k, work.batch, k_head, keys, tl.arange(0, TILE.qk_width), work.keys)
    v = load_tile(operands.v, work.batch, v_head, keys, tl.arange(0, TILE.v_width), work.keys)
    return k.to(OPERAND), v.to(OPERAND)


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
    """Q, dO, stats and delta. The tile must start inside one of the sequence's granules."""
    q = load_tile(operands.q, work.batch, head, queries, tl.arange(0, TILE.qk_width), work.queries)
    do = load_tile(operands.do, work.batch, head, queries, tl.arange(0, TILE.v_width), work.queries)
    index = first_term(shape, work, head) + queries
    return q.to(OPERAND), do.to(OPERAND), tl.load(terms.stats + index), tl.load(terms.delta + index)
