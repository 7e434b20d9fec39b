"""The backward kernel for sequences whose scores fit one tile, such as the windows of an image.

A block has all of a head's scores, so one pass over the operands gives all three gradients.
"""

import triton
import triton.language as tl

from hipdnn_triton.attention import dropout, geometry, masks
from hipdnn_triton.attention.backward.row_terms import RowTerms
from hipdnn_triton.attention.geometry import ProblemShape
from hipdnn_triton.attention.modifiers import Modifiers, head_state, score_gradients
from hipdnn_triton.attention.portable.operands import Operands, load_k_and_v, load_query_side
from hipdnn_triton.common.products import dot
from hipdnn_triton.common.views import View, store_tile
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
) -> None:
    """Each query head has its own K and V."""
    batch, head = tl.program_id(0) // shape.heads, tl.program_id(0) % shape.heads
    work = geometry.work_tile(shape, batch, head, 0)
    rows, keys = tl.arange(0, TILING.rows), tl.arange(0, TILING.columns)
    queries = load_query_side(operands, terms, shape, work, head, rows, TILING, OPERAND)
    k, v = load_k_and_v(operands, shape, work, head, 0, TILING.columns, TILING, OPERAND)
    p, _dlogits, ds = score_gradients(
        dot(queries.q, k.T, None),
        dot(queries.do, v.T, None),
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

    qk_columns, v_columns = tl.arange(0, TILING.qk_width), tl.arange(0, TILING.v_width)
    dq_tile = dot(ds, k, None) * modifiers.scale.early
    store_tile(dq, batch, head, rows, qk_columns, work.query_count, dq_tile)
    dk_tile = dot(ds.T, queries.q, None) * modifiers.scale.early
    store_tile(dk, batch, head, keys, qk_columns, work.key_count, dk_tile)
    dv_tile = dot(p.T, queries.do, None) * dropout.keep_scale(modifiers.dropout)
    store_tile(dv, batch, head, keys, v_columns, work.key_count, dv_tile)
