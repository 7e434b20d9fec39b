"""dBias, the gradient of the logits summed over the axes along which the bias broadcasts.

A block owns a tile of dBias, and recomputes every tile of scores that this tile was added to. So
it needs no atomics and no S x S scratch memory. A bias that is one row or one column has too few
tiles for that: it is summed for each head first, and then over heads.
"""

import math
from typing import NamedTuple

import torch
import triton
import triton.language as tl

from hipdnn_py.ir.attention import AttentionBackward
from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.attention import geometry, masks, tile_ranges
from hipdnn_triton.attention.backward.row_terms import RowTerms
from hipdnn_triton.attention.geometry import ProblemShape, ScoreIndices, WorkTile
from hipdnn_triton.attention.modifiers import Modifiers, head_state, score_gradients
from hipdnn_triton.attention.portable import tilings
from hipdnn_triton.attention.portable.launches import portable_launch
from hipdnn_triton.attention.portable.operands import Operands, load_k_and_v, load_query_side
from hipdnn_triton.attention.score_tensors import ScoreView, score_pointers
from hipdnn_triton.attention.signatures import AttentionTiling, RowTiling
from hipdnn_triton.attention.step_builder import StepBuilder
from hipdnn_triton.attention.tangents.tiles import (
    Tangents,
    gradient_tangents,
    load_moving_keys,
    load_moving_queries,
    tangents_of,
)
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.common.products import dot
from hipdnn_triton.common.views import View, load_tile, store_tile, view_of
from hipdnn_triton.runtime.compat import rounded
from hipdnn_triton.runtime.launch import Launch

_SUM_TILE = tl.constexpr(32)


class BiasGrid(NamedTuple):
    """How many blocks there are along each axis of dBias, or where one block is among them."""

    batch: Scalar
    head: Scalar
    query_tile: Scalar
    key_tile: Scalar


def add_bias_gradient(builder: StepBuilder, dbias: TensorSpec, terms: RowTerms) -> None:
    problem = builder.problem
    batch, _, queries, keys = dbias.dims
    is_packed = any(problem.packed_axes(dbias))
    destination = dbias
    if 1 in (queries, keys):
        dims = (batch if is_packed else problem.batch, problem.heads, queries, keys)
        if dims != dbias.dims:
            destination = builder.scratch.reserve(dims, torch.float32)
    if problem.has_variable_lengths:  # Blocks write only the scores that exist, so zero the rest.
        add_zeroing(builder, destination)
    view = builder.arguments.score_view(destination)

    def launch(tiling: AttentionTiling) -> Launch:
        grid = BiasGrid(
            batch=problem.batch if is_packed else destination.dims[0],
            head=destination.dims[1],
            query_tile=cdiv(min(queries, problem.queries), tiling.rows),
            key_tile=cdiv(min(keys, problem.keys), tiling.columns),
        )
        return portable_launch(
            builder,
            sdpa_backward_dbias,
            "bwd_dbias",
            tiling,
            math.prod(grid),
            terms=terms,
            tangents=tangents_of(builder.arguments, problem, tiling),
            dbias=view,
            grid=grid,
            sequences_per_block=problem.batch // grid.batch,
        )

    table = tilings.DBIAS if isinstance(problem, AttentionBackward) else tilings.RESIDUALS
    builder.add_first_that_fits(map(launch, tilings.from_table(problem, builder.target, table)))
    if destination is not dbias:
        _add_sum(builder, parts=destination, total=dbias)


def add_zeroing(builder: StepBuilder, total: TensorSpec) -> None:
    _add_sum(builder, parts=None, total=total)


def _add_sum(builder: StepBuilder, parts: TensorSpec | None, total: TensorSpec) -> None:
    """Sums over the batch and the heads where `total` has only one. No parts give zeros."""
    batch, heads, rows, columns = total.dims
    grid = BiasGrid(
        batch=batch,
        head=heads,
        query_tile=cdiv(rows, _SUM_TILE.value),
        key_tile=cdiv(columns, _SUM_TILE.value),
    )
    builder.add_small_kernel(
        sdpa_backward_sum_dbias,
        "bwd_sum_dbias",
        RowTiling(rows=_SUM_TILE.value, warps=4),
        math.prod(grid),
        parts=view_of(parts, tile_columns=0),
        total=view_of(total, tile_columns=0),
        grid=grid,
        sequences_per_block=parts.dims[0] // batch if parts else None,
        heads_per_block=parts.dims[1] // heads if parts else None,
        row_count=rows,
    )


@triton.jit
def _this_block(grid: BiasGrid) -> BiasGrid:
    block = tl.program_id(0)
    batch_and_head = block // grid.key_tile // grid.query_tile
    return BiasGrid(
        batch=batch_and_head // grid.head,
        head=batch_and_head % grid.head,
        query_tile=block // grid.key_tile % grid.query_tile,
        key_tile=block % grid.key_tile,
    )


@triton.jit
def sdpa_backward_dbias(
    operands: Operands,
    terms: RowTerms,
    tangents: Tangents,
    dbias: ScoreView,
    grid: BiasGrid,
    sequences_per_block: Scalar,
    shape: ProblemShape,
    modifiers: Modifiers,
    TILING: tl.constexpr,
    OPERAND: tl.constexpr,
) -> None:
    block = _this_block(grid)
    heads_per_block = shape.heads // grid.head
    accumulator = tl.zeros([TILING.rows, TILING.columns], tl.float32)
    most_queries, most_keys = 0, 0
    for member in range(sequences_per_block * heads_per_block):
        batch = block.batch * sequences_per_block + member // heads_per_block
        head = block.head * heads_per_block + member % heads_per_block
        sequence = geometry.work_tile(shape, batch, head, 0)
        most_queries = tl.maximum(most_queries, sequence.query_count)
        most_keys = tl.maximum(most_keys, sequence.key_count)
        # A bias of one row went into every tile of queries.
        first, end = block.query_tile, tl.cdiv(sequence.query_count, TILING.rows)
        if dbias.query_stride is not None:
            end = tl.minimum(end, first + 1)
        for row_tile in range(first, end):
            work = geometry.work_tile(shape, batch, head, row_tile)
            accumulator = _add_row_tile(
                accumulator, operands, terms, tangents, dbias, block, shape, modifiers, work,
                TILING, OPERAND,
            )  # fmt: skip

    indices = ScoreIndices(
        batch=block.batch,
        head=block.head,
        queries=block.query_tile * TILING.rows + tl.arange(0, TILING.rows)[:, None],
        keys=block.key_tile * TILING.columns + tl.arange(0, TILING.columns)[None, :],
        query_count=most_queries,
        key_count=most_keys,
        diagonal=0,
    )
    if dbias.query_stride is None:
        accumulator = tl.sum(accumulator, 0, keep_dims=True)
    if dbias.key_stride is None:
        accumulator = tl.sum(accumulator, 1, keep_dims=True)
    pointers, inside = score_pointers(dbias, indices)
    pointers += tl.zeros(accumulator.shape, tl.int32)  # A bias of one element has a lone pointer.
    tl.store(pointers, rounded(accumulator, dbias.base.dtype.element_ty), inside)


@triton.jit
def _add_row_tile(
    accumulator: Tile,
    operands: Operands,
    terms: RowTerms,
    tangents: Tangents,
    dbias: ScoreView,
    block: BiasGrid,
    shape: ProblemShape,
    modifiers: Modifiers,
    work: WorkTile,
    TILING: tl.constexpr,
    OPERAND: tl.constexpr,
) -> Tile:
    # A bias of one column went into every tile of keys.
    tiles = tile_ranges.column_tiles(shape, work, TILING.rows, TILING.columns)
    first, end = tiles.first, tiles.end
    if dbias.key_stride is not None:
        first, end = tl.maximum(first, block.key_tile), tl.minimum(end, block.key_tile + 1)
    first_row = work.row_tile * TILING.rows
    for tile in tl.range(first, end, num_stages=1):
        first_key = tile * TILING.columns
        if masks.block_mask_keeps(shape, work.batch, work.head, first_row, first_key):
            if tangents.q.base is None:
                _, dlogits = tile_dlogits(
                    operands, terms, shape, modifiers, work, first_row, first_key, TILING, OPERAND
                )
            else:
                queries = load_moving_queries(
                    operands,
                    terms,
                    tangents,
                    shape,
                    work,
                    work.head,
                    first_row,
                    TILING.rows,
                    TILING,
                    OPERAND,
                )
                keys = load_moving_keys(
                    operands,
                    tangents,
                    shape,
                    work,
                    work.head,
                    first_key,
                    TILING.columns,
                    TILING,
                    OPERAND,
                )
                _, _, dlogits = gradient_tangents(
                    queries, keys, tangents, shape, modifiers, work, work.head
                )
            accumulator += dlogits
    return accumulator


@triton.jit
def tile_dlogits(
    operands: Operands,
    terms: RowTerms,
    shape: ProblemShape,
    modifiers: Modifiers,
    work: WorkTile,
    first_row: Scalar,
    first_key: Scalar,
    TILING: tl.constexpr,
    OPERAND: tl.constexpr,
) -> tl.tuple:
    """One tile's scores, and the gradient of its logits."""
    rows, offsets = first_row + tl.arange(0, TILING.rows), tl.arange(0, TILING.columns)
    queries = load_query_side(operands, terms, shape, work, work.head, rows, TILING, OPERAND)
    k, v = load_k_and_v(
        operands, shape, work, work.head, first_key, TILING.columns, TILING, OPERAND
    )
    scores = dot(queries.q, k.T, None)
    _p, dlogits, _ds = score_gradients(
        scores,
        dot(queries.do, v.T, None),
        queries.stats[:, None],
        queries.residuals[:, None],
        queries.delta[:, None],
        modifiers,
        head_state(modifiers, work.batch, work.head),
        geometry.score_indices(shape, work, work.head, rows, first_key + offsets),
        masks.is_full(shape, work.batch, work.head, first_row, first_key),
    )
    return scores, tl.where(masks.visible(shape, work, rows, first_key, offsets), dlogits, 0.0)


@triton.jit
def sdpa_backward_sum_dbias(
    parts: View,
    total: View,
    grid: BiasGrid,
    sequences_per_block: Scalar,
    heads_per_block: Scalar,
    row_count: Scalar,
) -> None:
    block = _this_block(grid)
    rows = block.query_tile * _SUM_TILE + tl.arange(0, _SUM_TILE)
    columns = block.key_tile * _SUM_TILE + tl.arange(0, _SUM_TILE)
    accumulator = tl.zeros([_SUM_TILE, _SUM_TILE], tl.float32)
    if parts.base is not None:
        for member in range(sequences_per_block * heads_per_block):
            batch = block.batch * sequences_per_block + member // heads_per_block
            head = block.head * heads_per_block + member % heads_per_block
            accumulator += load_tile(parts, batch, head, rows, columns, row_count)
    store_tile(total, block.batch, block.head, rows, columns, row_count, accumulator)
