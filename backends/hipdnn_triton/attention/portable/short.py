"""The backward kernel for short sequences, such as the windows of an image.

A block has all of a head's queries, and takes its keys in one or two tiles. So one pass over the
operands gives all three gradients. A wide head is cut into *parts*, and has a block for each. Each
block sums the scores over all parts, and writes its own columns of the gradients.
"""

import triton
import triton.language as tl

from hipdnn_triton.attention import dropout, geometry, masks
from hipdnn_triton.attention.backward.row_terms import RowTerms
from hipdnn_triton.attention.geometry import ProblemShape, WorkTile
from hipdnn_triton.attention.modifiers import Modifiers, head_state, score_gradients
from hipdnn_triton.attention.portable.operands import Operands, QuerySide, load_query_side, widened
from hipdnn_triton.common.field_types import Scalar, Tile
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
    KEY_TILES: tl.constexpr,
    QK_PARTS: tl.constexpr,
    V_PARTS: tl.constexpr,
) -> None:
    """Each query head has its own K and V."""
    PARTS: tl.constexpr = max(QK_PARTS, V_PARTS)
    matrix, part = tl.program_id(0) // PARTS, tl.program_id(0) % PARTS
    batch, head = matrix // shape.heads, matrix % shape.heads
    work, rows = geometry.work_tile(shape, batch, head, 0), tl.arange(0, TILING.rows)
    queries = load_query_side(operands, terms, shape, work, head, rows, TILING, OPERAND)
    qk_columns = part % QK_PARTS * TILING.qk_width + tl.arange(0, TILING.qk_width)
    v_columns = part % V_PARTS * TILING.v_width + tl.arange(0, TILING.v_width)

    dq_tile = tl.zeros([TILING.rows, TILING.qk_width], tl.float32)
    for first_key in tl.range(0, KEY_TILES * TILING.columns, TILING.columns, num_stages=1):
        keys = first_key + tl.arange(0, TILING.columns)
        q, k = _load_both(operands.q, operands.k, work, rows, keys, qk_columns, OPERAND)
        do, v = _load_both(operands.do, operands.v, work, rows, keys, v_columns, OPERAND)
        if PARTS == 1:
            scores, dp = dot(q, k.T, None), dot(do, v.T, None)
        else:
            scores = _product(operands.q, operands.k, work, rows, keys, q, QK_PARTS)
            dp = _product(operands.do, operands.v, work, rows, keys, do, V_PARTS)
        p, ds = _p_and_ds(scores, dp, queries, shape, modifiers, work, first_key)
        p, ds = rounded(p, OPERAND), rounded(ds, OPERAND)
        dq_tile = dot(ds, k, dq_tile)
        if part < QK_PARTS:
            dk_tile = dot(ds.T, q, None) * modifiers.scale.early
            store_tile(dk, batch, head, keys, qk_columns, work.key_count, dk_tile)
        if part < V_PARTS:
            dv_tile = dot(p.T, do, None) * dropout.keep_scale(modifiers.dropout)
            store_tile(dv, batch, head, keys, v_columns, work.key_count, dv_tile)
    if part < QK_PARTS:
        dq_tile *= modifiers.scale.early
        store_tile(dq, batch, head, rows, qk_columns, work.query_count, dq_tile)


@triton.jit
def _p_and_ds(
    scores: Tile,
    dp: Tile,
    queries: QuerySide,
    shape: ProblemShape,
    modifiers: Modifiers,
    work: WorkTile,
    first_key: Scalar,
) -> tl.tuple:
    rows, offsets = tl.arange(0, scores.shape[0]), tl.arange(0, scores.shape[1])
    p, _dlogits, ds = score_gradients(
        scores,
        dp,
        queries.stats[:, None],
        queries.residuals[:, None],
        queries.delta[:, None],
        modifiers,
        head_state(modifiers, work.batch, work.head),
        geometry.score_indices(shape, work, work.head, rows, first_key + offsets),
        masks.is_full(shape, work.batch, work.head, 0, first_key),
    )
    is_visible = masks.visible(shape, work, rows, first_key, offsets)
    is_visible &= masks.block_mask_keeps(shape, work.batch, work.head, 0, first_key)
    return tl.where(is_visible, p, 0.0), tl.where(is_visible, ds, 0.0)


@triton.jit
def _load_both(
    by_query: View,
    by_key: View,
    work: WorkTile,
    rows: Tile,
    keys: Tile,
    columns: Tile,
    OPERAND: tl.constexpr,
) -> tl.tuple:
    """These columns of Q and K, or of dO and V."""
    left = load_tile(by_query, work.batch, work.head, rows, columns, work.query_count)
    right = load_tile(by_key, work.batch, work.head, keys, columns, work.key_count)
    return widened(left, OPERAND), widened(right, OPERAND)


@triton.jit
def _product(
    by_query: View,
    by_key: View,
    work: WorkTile,
    rows: Tile,
    keys: Tile,
    like: Tile,
    PARTS: tl.constexpr,
) -> Tile:
    """S or dP, summed over all parts. Each is as wide as `like`, and has its type."""
    total = tl.zeros([rows.shape[0], keys.shape[0]], tl.float32)
    for part in tl.range(PARTS, num_stages=PARTS):
        columns = part * like.shape[1] + tl.arange(0, like.shape[1])
        left, right = _load_both(by_query, by_key, work, rows, keys, columns, like.dtype)
        total = dot(left, right.T, total)
    return total
