"""The portable backward kernels: one for dQ, and one for dK and dV.

Each recomputes P and dS, so every gradient has one writer and the results are deterministic.
"""

import triton
import triton.language as tl

from hipdnn_triton.attention import dropout, geometry, masks, tile_ranges
from hipdnn_triton.attention.backward.row_terms import RowTerms
from hipdnn_triton.attention.geometry import ProblemShape, WorkTile
from hipdnn_triton.attention.modifiers import Modifiers, head_state, score_gradients
from hipdnn_triton.attention.portable.operands import Operands, load_k_and_v, load_query_side
from hipdnn_triton.attention.scaling import OutputScaling, scaled_gradient, update_amax
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.common.formats import magnitude_bits
from hipdnn_triton.common.products import dot
from hipdnn_triton.common.segment_scheduler import SegmentScheduler, count_work_tiles
from hipdnn_triton.common.views import View, store_tile
from hipdnn_triton.runtime.compat import rounded


@triton.jit
def sdpa_backward_dq_portable(
    operands: Operands,
    terms: RowTerms,
    dq: View,
    dq_scaling: OutputScaling,
    shape: ProblemShape,
    scheduler: SegmentScheduler,
    modifiers: Modifiers,
    TILING: tl.constexpr,
    OPERAND: tl.constexpr,
) -> None:
    """A block keeps a tile of queries, and sums dQ = dS K over the tiles of keys."""
    if tl.program_id(0) >= count_work_tiles(scheduler):
        return
    work = geometry.work_tile_at(scheduler, shape, tl.program_id(0))
    tiles = tile_ranges.column_tiles(shape, work, TILING.rows, TILING.columns)
    rows = work.row_tile * TILING.rows + tl.arange(0, TILING.rows)
    queries = load_query_side(operands, terms, shape, work, work.head, rows, TILING, OPERAND)
    stationary = (queries, rows, head_state(modifiers, work.batch, work.head))

    accumulator = tl.zeros([TILING.rows, TILING.qk_width], tl.float32)
    for tile in range(tiles.first_unmasked, tiles.end_unmasked):
        accumulator = _add_dq(
            accumulator, stationary, operands, shape, modifiers, work, tile, TILING, MASKED=False
        )
    for index in tl.range(tile_ranges.count_masked_tiles(tiles), num_stages=1):
        masked = tile_ranges.masked_tile(tiles, index)
        accumulator = _add_dq(
            accumulator, stationary, operands, shape, modifiers, work, masked, TILING, MASKED=True
        )
    accumulator *= modifiers.scale.early
    accumulator = scaled_gradient(accumulator, dq_scaling, rows < work.query_count)
    columns = tl.arange(0, TILING.qk_width)
    store_tile(dq, work.batch, work.head, rows, columns, work.query_count, accumulator)


@triton.jit
def _add_dq(
    accumulator: Tile,
    stationary: tl.tuple,
    operands: Operands,
    shape: ProblemShape,
    modifiers: Modifiers,
    work: WorkTile,
    tile: Scalar,
    TILING: tl.constexpr,
    MASKED: tl.constexpr,
) -> Tile:
    queries, rows, state = stationary
    first_key, offsets = tile * TILING.columns, tl.arange(0, TILING.columns)
    if masks.block_mask_keeps(shape, work.batch, work.head, work.row_tile * TILING.rows, first_key):
        k, v = load_k_and_v(
            operands, shape, work, work.head, first_key, TILING.columns, TILING, queries.q.dtype
        )
        indices = geometry.score_indices(shape, work, work.head, rows, first_key + offsets)
        scores = dot(queries.q, k.T, None)
        dp = dot(queries.do, v.T, None)
        _p, _dlogits, ds = score_gradients(
            scores,
            dp,
            queries.stats[:, None],
            queries.residuals[:, None],
            queries.delta[:, None],
            modifiers,
            state,
            indices,
            masks.is_full(shape, work.batch, work.head, work.row_tile * TILING.rows, first_key),
        )
        if MASKED:
            ds = tl.where(masks.visible(shape, work, rows, first_key, offsets), ds, 0.0)
        if modifiers.amax_ds is not None:
            update_amax(modifiers.amax_ds, tl.max(magnitude_bits(ds), 1), rows < work.query_count)
        accumulator = dot(rounded(ds, k.dtype), k, accumulator)
    return accumulator


@triton.jit
def sdpa_backward_dkdv_portable(
    operands: Operands,
    terms: RowTerms,
    dk: View,
    dv: View,
    dk_scaling: OutputScaling,
    dv_scaling: OutputScaling,
    shape: ProblemShape,
    scheduler: SegmentScheduler,
    heads_per_block: Scalar,
    modifiers: Modifiers,
    TILING: tl.constexpr,
    OPERAND: tl.constexpr,
) -> None:
    """A block keeps a tile of keys, and sums dV = P^T dO and dK = dS^T Q over tiles of queries.

    Its scores are transposed, so that P and dS enter those products as they are.
    """
    if tl.program_id(0) >= count_work_tiles(scheduler):
        return
    work = geometry.work_tile_at(scheduler, shape, tl.program_id(0))
    tiles = tile_ranges.column_tiles(shape, work, TILING.rows, TILING.columns)
    rows = work.row_tile * TILING.rows + tl.arange(0, TILING.rows)
    first_head, first_key = work.head * heads_per_block, work.row_tile * TILING.rows
    k, v = load_k_and_v(operands, shape, work, first_head, first_key, TILING.rows, TILING, OPERAND)

    # An unmasked tile may have rows past the last key. They feed only rows that are not stored.
    dkdv = (
        tl.zeros([TILING.rows, TILING.qk_width], tl.float32),
        tl.zeros([TILING.rows, TILING.v_width], tl.float32),
    )
    for member in range(heads_per_block):
        head = work.head * heads_per_block + member
        stationary = (k, v, rows, head, head_state(modifiers, work.batch, head))
        for tile in range(tiles.first_unmasked, tiles.end_unmasked):
            dkdv = _add_dkdv(
                dkdv, stationary, operands, terms, shape, modifiers, work, tile, TILING, False
            )
        for index in tl.range(tile_ranges.count_masked_tiles(tiles), num_stages=1):
            masked = tile_ranges.masked_tile(tiles, index)
            dkdv = _add_dkdv(
                dkdv, stationary, operands, terms, shape, modifiers, work, masked, TILING, True
            )

    batch, key_count = work.batch, work.key_count
    dk_tile = scaled_gradient(dkdv[0] * modifiers.scale.early, dk_scaling, rows < key_count)
    dv_tile = dkdv[1] * dropout.keep_scale(modifiers.dropout)
    dv_tile = scaled_gradient(dv_tile, dv_scaling, rows < key_count)
    store_tile(dk, batch, work.head, rows, tl.arange(0, TILING.qk_width), key_count, dk_tile)
    store_tile(dv, batch, work.head, rows, tl.arange(0, TILING.v_width), key_count, dv_tile)


@triton.jit
def _add_dkdv(
    accumulators: tl.tuple,
    stationary: tl.tuple,
    operands: Operands,
    terms: RowTerms,
    shape: ProblemShape,
    modifiers: Modifiers,
    work: WorkTile,
    tile: Scalar,
    TILING: tl.constexpr,
    MASKED: tl.constexpr,
) -> tl.tuple:
    dk, dv = accumulators
    k, v, rows, head, state = stationary
    first_query, offsets = tile * TILING.columns, tl.arange(0, TILING.columns)
    if masks.block_mask_keeps(shape, work.batch, head, work.row_tile * TILING.rows, first_query):
        columns = first_query + offsets
        queries = load_query_side(operands, terms, shape, work, head, columns, TILING, k.dtype)
        indices = geometry.score_indices(shape, work, head, rows, columns)
        scores = dot(k, queries.q.T, None)
        dp = dot(v, queries.do.T, None)
        p, _dlogits, ds = score_gradients(
            scores,
            dp,
            queries.stats[None, :],
            queries.residuals[None, :],
            queries.delta[None, :],
            modifiers,
            state,
            indices,
            masks.is_full(shape, work.batch, head, work.row_tile * TILING.rows, first_query),
        )
        if MASKED:
            is_visible = masks.visible(shape, work, rows, first_query, offsets)
            p, ds = tl.where(is_visible, p, 0.0), tl.where(is_visible, ds, 0.0)
        dv = dot(rounded(p, k.dtype), queries.do, dv)
        dk = dot(rounded(ds, k.dtype), queries.q, dk)
    return dk, dv
