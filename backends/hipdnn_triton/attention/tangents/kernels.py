"""The kernels for the tangents of O, of dQ, and of dK and dV. Each result has one writer."""

import triton
import triton.language as tl

from hipdnn_triton.attention import geometry, masks, softmax, tile_ranges
from hipdnn_triton.attention.backward.row_terms import RowTerms
from hipdnn_triton.attention.geometry import ProblemShape
from hipdnn_triton.attention.modifiers import Modifiers
from hipdnn_triton.attention.portable.forward import initial_output
from hipdnn_triton.attention.portable.operands import Operands
from hipdnn_triton.attention.softmax import RowOutputs
from hipdnn_triton.attention.tangents.tiles import (
    Tangents,
    after_dropout,
    gradient_tangents,
    load_moving_keys,
    load_moving_queries,
    moving_logits,
)
from hipdnn_triton.common.field_types import Scalar
from hipdnn_triton.common.products import dot
from hipdnn_triton.common.segment_scheduler import SegmentScheduler, count_work_tiles
from hipdnn_triton.common.views import View, load_tile, store_column, store_tile
from hipdnn_triton.runtime.compat import rounded


@triton.jit
def sdpa_tangent(
    operands: Operands,
    tangents: Tangents,
    o: View,
    o_tangent: View,
    row_outputs: RowOutputs,
    shape: ProblemShape,
    scheduler: SegmentScheduler,
    modifiers: Modifiers,
    TILING: tl.constexpr,
    OPERAND: tl.constexpr,
) -> None:
    """With T for the logits' tangents: O' = (P * T) V + P V' - r O, where r sums each row of P * T.

    It runs an online softmax of its own, since stats may be too large to give P exactly.
    """
    if tl.program_id(0) >= count_work_tiles(scheduler):
        return
    work = geometry.work_tile_at(scheduler, shape, tl.program_id(0))
    batch, head, count, scale = work.batch, work.head, work.query_count, modifiers.scale
    first_row = work.row_tile * TILING.rows
    rows, columns = first_row + tl.arange(0, TILING.rows), tl.arange(0, TILING.qk_width)
    q = load_tile(operands.q, batch, head, rows, columns, count).to(OPERAND)
    q_tangent = load_tile(tangents.q, batch, head, rows, columns, count).to(OPERAND)

    accumulator, row_max, row_sum = initial_output(TILING.rows, TILING.v_width)
    r = tl.zeros([TILING.rows], tl.float32)
    tiles = tile_ranges.column_tiles(shape, work, TILING.rows, TILING.columns)
    for tile in range(tiles.first, tiles.end):
        first_key = tile * TILING.columns
        if masks.block_mask_keeps(shape, batch, head, first_row, first_key):
            keys = load_moving_keys(
                operands, tangents, shape, work, head, first_key, TILING.columns, TILING, OPERAND
            )
            logits, logit_tangents, indices = moving_logits(
                q, q_tangent, first_row, keys, tangents.bias, shape, modifiers, work, head
            )
            new_max = tl.maximum(row_max, tl.max(logits, 1))
            p = softmax.unnormalized_p(logits, new_max, scale, 1.0)
            correction = softmax.correction(row_max, new_max, scale, 1.0)
            row_max, row_sum = new_max, row_sum * correction + tl.sum(p, 1)
            r = r * correction + tl.sum(p * logit_tangents, 1)
            p = after_dropout(p, modifiers, indices)
            accumulator = dot(
                rounded(p, OPERAND), keys.v_tangent, accumulator * correction[:, None]
            )
            accumulator = dot(rounded(p * logit_tangents, OPERAND), keys.v, accumulator)

    normalizer = softmax.finish(row_max, row_sum, scale, 1.0, row_outputs, work, rows)
    v_columns = tl.arange(0, TILING.v_width)
    accumulator -= r[:, None] * load_tile(o, batch, head, rows, v_columns, count).to(tl.float32)
    store_tile(o_tangent, batch, head, rows, v_columns, count, accumulator * normalizer[:, None])
    store_column(tangents.stats, batch, head, rows, count, r * normalizer)


@triton.jit
def sdpa_backward_dq_tangent(
    operands: Operands,
    terms: RowTerms,
    tangents: Tangents,
    dq: View,
    shape: ProblemShape,
    scheduler: SegmentScheduler,
    modifiers: Modifiers,
    TILING: tl.constexpr,
    OPERAND: tl.constexpr,
) -> None:
    """dQ' = dS' K + dS K'."""
    if tl.program_id(0) >= count_work_tiles(scheduler):
        return
    work = geometry.work_tile_at(scheduler, shape, tl.program_id(0))
    head, first_row = work.head, work.row_tile * TILING.rows
    queries = load_moving_queries(
        operands, terms, tangents, shape, work, head, first_row, TILING.rows, TILING, OPERAND
    )
    accumulator = tl.zeros([TILING.rows, TILING.qk_width], tl.float32)
    tiles = tile_ranges.column_tiles(shape, work, TILING.rows, TILING.columns)
    for tile in range(tiles.first, tiles.end):
        first_key = tile * TILING.columns
        if masks.block_mask_keeps(shape, work.batch, head, first_row, first_key):
            keys = load_moving_keys(
                operands, tangents, shape, work, head, first_key, TILING.columns, TILING, OPERAND
            )
            _, ds, ds_tangent = gradient_tangents(
                queries, keys, tangents, shape, modifiers, work, head
            )
            accumulator = dot(rounded(ds_tangent, OPERAND), keys.k, accumulator)
            accumulator = dot(rounded(ds, OPERAND), keys.k_tangent, accumulator)
    rows, columns = first_row + tl.arange(0, TILING.rows), tl.arange(0, TILING.qk_width)
    accumulator *= modifiers.scale.early
    store_tile(dq, work.batch, head, rows, columns, work.query_count, accumulator)


@triton.jit
def sdpa_backward_dkdv_tangent(
    operands: Operands,
    terms: RowTerms,
    tangents: Tangents,
    dk: View,
    dv: View,
    shape: ProblemShape,
    transposed_shape: ProblemShape,
    scheduler: SegmentScheduler,
    heads_per_block: Scalar,
    modifiers: Modifiers,
    TILING: tl.constexpr,
    OPERAND: tl.constexpr,
) -> None:
    """dK' = dS'^T Q + dS^T Q', and dV' = P'^T dO. A block keeps a tile of keys."""
    if tl.program_id(0) >= count_work_tiles(scheduler):
        return
    work = geometry.work_tile_at(scheduler, transposed_shape, tl.program_id(0))
    first_head, first_key = work.head * heads_per_block, work.row_tile * TILING.rows
    keys = load_moving_keys(
        operands, tangents, shape, work, first_head, first_key, TILING.rows, TILING, OPERAND
    )
    dk_tile = tl.zeros([TILING.rows, TILING.qk_width], tl.float32)
    dv_tile = tl.zeros([TILING.rows, TILING.v_width], tl.float32)
    tiles = tile_ranges.column_tiles(transposed_shape, work, TILING.rows, TILING.columns)
    for head in range(first_head, first_head + heads_per_block):
        for tile in range(tiles.first, tiles.end):
            first_row = tile * TILING.columns
            if masks.block_mask_keeps(shape, work.batch, head, first_row, first_key):
                queries = load_moving_queries(
                    operands,
                    terms,
                    tangents,
                    shape,
                    work,
                    head,
                    first_row,
                    TILING.columns,
                    TILING,
                    OPERAND,
                )
                p_tangent, ds, ds_tangent = gradient_tangents(
                    queries, keys, tangents, shape, modifiers, work, head
                )
                dv_tile = dot(rounded(p_tangent, OPERAND).T, queries.side.do, dv_tile)
                dk_tile = dot(rounded(ds_tangent, OPERAND).T, queries.side.q, dk_tile)
                dk_tile = dot(rounded(ds, OPERAND).T, queries.q_tangent, dk_tile)
    rows, count = first_key + tl.arange(0, TILING.rows), work.key_count
    dk_tile *= modifiers.scale.early
    store_tile(dk, work.batch, work.head, rows, tl.arange(0, TILING.qk_width), count, dk_tile)
    store_tile(dv, work.batch, work.head, rows, tl.arange(0, TILING.v_width), count, dv_tile)
