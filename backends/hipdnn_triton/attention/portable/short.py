"""The backward kernel for sequences whose scores fit one tile, such as the windows of an image.

A block has all of a head's scores, so one pass over the operands gives all three gradients.
A wide head is cut into *parts*, and has a block for each. Each block sums the scores over all
parts, and writes its own columns of the gradients.
"""

import triton
import triton.language as tl

from hipdnn_triton.attention import dropout, geometry, masks
from hipdnn_triton.attention.backward.row_terms import RowTerms
from hipdnn_triton.attention.geometry import ProblemShape, WorkTile
from hipdnn_triton.attention.modifiers import Modifiers, head_state, score_gradients
from hipdnn_triton.attention.portable.operands import Operands, load_query_side
from hipdnn_triton.common.field_types import Tile
from hipdnn_triton.common.products import dot
from hipdnn_triton.common.views import View, load_tile, store_tile
from hipdnn_triton.runtime.compat import rounded


@triton.jit
def sdpa_backward_short(
    operands: Operands,
    terms: RowTerms,
    dq: View,
    dk: View,
    dv: View,
    shape: ProblemShape,
    modifiers: Modifiers,
    TILING: tl.constexpr,
    OPERAND: tl.constexpr,
    QK_PARTS: tl.constexpr,
    V_PARTS: tl.constexpr,
) -> None:
    """Each query head has its own K and V."""
    PARTS: tl.constexpr = max(QK_PARTS, V_PARTS)
    matrix, part = tl.program_id(0) // PARTS, tl.program_id(0) % PARTS
    batch, head = matrix // shape.heads, matrix % shape.heads
    work = geometry.work_tile(shape, batch, head, 0)
    rows, keys = tl.arange(0, TILING.rows), tl.arange(0, TILING.columns)
    queries = load_query_side(operands, terms, shape, work, head, rows, TILING, OPERAND)
    qk_columns = part % QK_PARTS * TILING.qk_width + tl.arange(0, TILING.qk_width)
    v_columns = part % V_PARTS * TILING.v_width + tl.arange(0, TILING.v_width)
    q, k = _load_both(operands.q, operands.k, work, qk_columns, TILING, OPERAND)
    do, v = _load_both(operands.do, operands.v, work, v_columns, TILING, OPERAND)
    if PARTS == 1:
        scores, dp = dot(q, k.T, None), dot(do, v.T, None)
    else:
        scores = _product(operands.q, operands.k, work, TILING.qk_width, QK_PARTS, TILING, OPERAND)
        dp = _product(operands.do, operands.v, work, TILING.v_width, V_PARTS, TILING, OPERAND)
    p, _dlogits, ds = score_gradients(
        scores,
        dp,
        queries.stats[:, None],
        queries.residuals[:, None],
        queries.delta[:, None],
        modifiers,
        head_state(modifiers, batch, head),
        geometry.score_indices(shape, work, head, rows, keys),
        masks.is_full(shape, batch, head, 0, 0),
    )
    is_visible = masks.visible(shape, work, rows, 0, keys)
    is_visible &= masks.block_mask_keeps(shape, batch, head, 0, 0)
    p = rounded(tl.where(is_visible, p, 0.0), OPERAND)
    ds = rounded(tl.where(is_visible, ds, 0.0), OPERAND)

    if part < QK_PARTS:
        dq_tile = dot(ds, k, None) * modifiers.scale.early
        store_tile(dq, batch, head, rows, qk_columns, work.query_count, dq_tile)
        dk_tile = dot(ds.T, q, None) * modifiers.scale.early
        store_tile(dk, batch, head, keys, qk_columns, work.key_count, dk_tile)
    if part < V_PARTS:
        dv_tile = dot(p.T, do, None) * dropout.keep_scale(modifiers.dropout)
        store_tile(dv, batch, head, keys, v_columns, work.key_count, dv_tile)


@triton.jit
def _load_both(
    by_query: View,
    by_key: View,
    work: WorkTile,
    columns: Tile,
    TILING: tl.constexpr,
    OPERAND: tl.constexpr,
) -> tl.tuple:
    """These columns of Q and K, or of dO and V."""
    rows, keys = tl.arange(0, TILING.rows), tl.arange(0, TILING.columns)
    left = load_tile(by_query, work.batch, work.head, rows, columns, work.query_count)
    right = load_tile(by_key, work.batch, work.head, keys, columns, work.key_count)
    return left.to(OPERAND), right.to(OPERAND)


@triton.jit
def _product(
    by_query: View,
    by_key: View,
    work: WorkTile,
    WIDTH: tl.constexpr,
    PARTS: tl.constexpr,
    TILING: tl.constexpr,
    OPERAND: tl.constexpr,
) -> Tile:
    """S or dP, summed over all parts."""
    total = tl.zeros([TILING.rows, TILING.columns], tl.float32)
    for part in tl.static_range(PARTS):
        columns = part * WIDTH + tl.arange(0, WIDTH)
        left, right = _load_both(by_query, by_key, work, columns, TILING, OPERAND)
        total = dot(left, right.T, total)
    return total
