"""A tile of scores while Q, K, V and the bias move along their tangents. It is the product rule."""

from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_py.ir.attention import Attention
from hipdnn_triton.attention import dropout, geometry, masks, softmax
from hipdnn_triton.attention.backward.row_terms import RowTerms
from hipdnn_triton.attention.geometry import ProblemShape, ScoreIndices, WorkTile
from hipdnn_triton.attention.kernel_arguments import KernelArguments
from hipdnn_triton.attention.modifiers import Modifiers, head_state, load_bias, modified_scores
from hipdnn_triton.attention.portable.operands import (
    Operands,
    QuerySide,
    load_k_and_v,
    load_query_side,
)
from hipdnn_triton.attention.score_tensors import ScoreView, load_scores
from hipdnn_triton.attention.signatures import AttentionTiling
from hipdnn_triton.attention.softmax import INFINITY
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.common.products import dot
from hipdnn_triton.common.views import View, load_tile, row_pointers


class Tangents(NamedTuple):
    q: View
    k: View
    v: View
    bias: ScoreView
    stats: View
    delta: View


def tangents_of(
    arguments: KernelArguments, problem: Attention, tiling: AttentionTiling
) -> Tangents:
    """For a problem that has none, all are absent."""
    return Tangents(
        q=arguments.view("q_tangent", tiling.qk_width),
        k=arguments.view("k_tangent", tiling.qk_width),
        v=arguments.view("v_tangent", tiling.v_width),
        bias=arguments.score_view(getattr(problem, "bias_tangent", None)),
        stats=arguments.view("stats_tangent"),
        delta=arguments.view("delta_tangent"),
    )


class MovingKeys(NamedTuple):
    first: Scalar
    k: Tile
    v: Tile
    k_tangent: Tile
    v_tangent: Tile


class MovingQueries(NamedTuple):
    """For the backward pass."""

    first: Scalar
    side: QuerySide
    q_tangent: Tile
    stats_tangent: Tile
    delta_tangent: Tile


@triton.jit
def load_moving_keys(
    operands: Operands,
    tangents: Tangents,
    shape: ProblemShape,
    work: WorkTile,
    head: Scalar,
    first: Scalar,
    KEYS: tl.constexpr,
    TILING: tl.constexpr,
    OPERAND: tl.constexpr,
) -> MovingKeys:
    k, v = load_k_and_v(operands, shape, work, head, first, KEYS, TILING, OPERAND)
    keys, count = first + tl.arange(0, KEYS), work.key_count
    k_head, v_head = head // shape.heads_per_k, head // shape.heads_per_v
    k_tangent = load_tile(
        tangents.k, work.batch, k_head, keys, tl.arange(0, TILING.qk_width), count
    )
    v_tangent = load_tile(tangents.v, work.batch, v_head, keys, tl.arange(0, TILING.v_width), count)
    return MovingKeys(first, k, v, k_tangent.to(OPERAND), v_tangent.to(OPERAND))


@triton.jit
def load_moving_queries(
    operands: Operands,
    terms: RowTerms,
    tangents: Tangents,
    shape: ProblemShape,
    work: WorkTile,
    head: Scalar,
    first: Scalar,
    QUERIES: tl.constexpr,
    TILING: tl.constexpr,
    OPERAND: tl.constexpr,
) -> MovingQueries:
    rows, batch, count = first + tl.arange(0, QUERIES), work.batch, work.query_count
    q_tangent = load_tile(tangents.q, batch, head, rows, tl.arange(0, TILING.qk_width), count)
    stats_tangent = tl.load(row_pointers(tangents.stats, batch, head, rows), rows < count, 0.0)
    delta_tangent = tl.load(row_pointers(tangents.delta, batch, head, rows), rows < count, 0.0)
    return MovingQueries(
        first=first,
        side=load_query_side(operands, terms, shape, work, head, rows, TILING, OPERAND),
        q_tangent=q_tangent.to(OPERAND),
        stats_tangent=stats_tangent.to(tl.float32),
        delta_tangent=delta_tangent.to(tl.float32),
    )


@triton.jit
def moving_logits(
    q: Tile,
    q_tangent: Tile,
    first_row: Scalar,
    keys: MovingKeys,
    bias_tangent: ScoreView,
    shape: ProblemShape,
    modifiers: Modifiers,
    work: WorkTile,
    head: Scalar,
) -> tl.tuple:
    """The logits under every mask, their tangents, and their indices."""
    rows, offsets = first_row + tl.arange(0, q.shape[0]), tl.arange(0, keys.k.shape[0])
    indices = geometry.score_indices(shape, work, head, rows, keys.first + offsets)
    is_full = masks.is_full(shape, work.batch, head, first_row, keys.first)
    logits, _ = modified_scores(
        dot(q, keys.k.T, None),
        load_bias(modifiers, indices, is_full),
        modifiers,
        head_state(modifiers, work.batch, head),
        indices,
        is_full,
    )
    logits = tl.where(masks.visible(shape, work, rows, keys.first, offsets), logits, -INFINITY)
    tangents = dot(q_tangent, keys.k.T, dot(q, keys.k_tangent.T, None)) * modifiers.scale.early
    if bias_tangent.base is not None:
        tangents += load_scores(bias_tangent, indices).to(tl.float32)
    return logits, tl.where(logits == -INFINITY, 0.0, tangents), indices


@triton.jit
def after_dropout(values: Tile, modifiers: Modifiers, indices: ScoreIndices) -> Tile:
    stream = dropout.head_stream(modifiers.dropout, indices.batch, indices.head)
    kept = dropout.dropped(values, modifiers.dropout, stream, indices)
    return kept * dropout.keep_scale(modifiers.dropout)


@triton.jit
def gradient_tangents(
    queries: MovingQueries,
    keys: MovingKeys,
    tangents: Tangents,
    shape: ProblemShape,
    modifiers: Modifiers,
    work: WorkTile,
    head: Scalar,
) -> tl.tuple:
    """The tangent of P after dropout, the gradient of the logits, and the tangent of that."""
    side = queries.side
    logits, logit_tangents, indices = moving_logits(
        side.q, queries.q_tangent, queries.first, keys, tangents.bias, shape, modifiers, work, head
    )
    p = softmax.recomputed_p(logits, side.stats[:, None], side.residuals[:, None])
    p_tangent = p * (logit_tangents - queries.stats_tangent[:, None])
    dp = after_dropout(dot(side.do, keys.v.T, None), modifiers, indices) - side.delta[:, None]
    dp_tangent = after_dropout(dot(side.do, keys.v_tangent.T, None), modifiers, indices)
    dlogit_tangents = p_tangent * dp + p * (dp_tangent - queries.delta_tangent[:, None])
    return after_dropout(p_tangent, modifiers, indices), p * dp, dlogit_tangents
