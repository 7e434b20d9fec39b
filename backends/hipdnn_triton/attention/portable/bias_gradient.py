"""dBias, for both tiers.

A block owns a tile of it, and recomputes every tile of scores that the tile was added to. So it
needs no atomics and no S x S scratch memory. A bias that is one row or one column has too few
tiles for that: it is summed for each head first, and then over heads.
"""

import math
from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl

from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.attention import geometry
from hipdnn_triton.attention.geometry import Shape, Tile, Work
from hipdnn_triton.attention.keys import RowTiling, Tiling
from hipdnn_triton.attention.modifiers import Modifiers, gradients_of, head_state
from hipdnn_triton.attention.order import work_on
from hipdnn_triton.attention.portable import tiles
from hipdnn_triton.attention.portable.operands import Operands, load_keys, load_queries
from hipdnn_triton.attention.row_terms import RowTerms
from hipdnn_triton.attention.score_tensors import ScoreView, locate
from hipdnn_triton.attention.step_builder import StepBuilder
from hipdnn_triton.common.views import View, load_tile, store_tile, view_of
from hipdnn_triton.runtime.compat import dot, rounded
from hipdnn_triton.runtime.launch import Launch

_SUM_TILE = tl.constexpr(32)


class Axes(NamedTuple):
    batch: Any
    heads: Any
    queries: Any
    keys: Any


def add_bias_gradient(step: StepBuilder, dbias: TensorSpec, terms: RowTerms) -> None:
    problem = step.problem
    batch, _, queries, keys = dbias.dims
    is_packed = any(problem.packed_axes(dbias))
    sums = dbias
    if 1 in (queries, keys):
        dims = (batch if is_packed else problem.batch, problem.heads, queries, keys)
        sums = dbias if dims == dbias.dims else step.scratch.reserve(dims, torch.float32)
    if problem.has_variable_lengths:  # Blocks write only the scores that exist.
        _add_sum(step, None, sums)
    view = step.score_view(sums)

    def launch(tiling: Tiling) -> Launch:
        blocks = Axes(
            problem.batch if is_packed else sums.dims[0],
            sums.dims[1],
            cdiv(min(queries, problem.queries), tiling.rows),
            cdiv(min(keys, problem.keys), tiling.columns),
        )
        return tiles.portable_launch(
            step,
            sdpa_backward_dbias,
            "bwd_dbias",
            tiling,
            math.prod(blocks),
            terms=terms,
            dbias=view,
            blocks=blocks,
            sequences_per_block=problem.batch // blocks.batch,
        )

    step.add(map(launch, tiles.tilings(problem, tiles.DBIAS)))
    if sums is not dbias:
        _add_sum(step, sums, dbias)


def _add_sum(step: StepBuilder, parts: TensorSpec | None, total: TensorSpec) -> None:
    """Sum over the batch and heads where `total` has one. No parts give zeros."""
    batch, heads, rows, columns = total.dims
    blocks = Axes(batch, heads, cdiv(rows, _SUM_TILE.value), cdiv(columns, _SUM_TILE.value))
    step.add_pass(
        sdpa_backward_sum_dbias,
        "bwd_sum_dbias",
        RowTiling(_SUM_TILE.value, 4),
        math.prod(blocks),
        parts=view_of(parts, tile_columns=0),
        total=view_of(total, tile_columns=0),
        blocks=blocks,
        sequences_per_block=parts.dims[0] // batch if parts else None,
        heads_per_block=parts.dims[1] // heads if parts else None,
        row_count=rows,
    )


@triton.jit
def _own_place(blocks: Axes) -> Axes:
    block = tl.program_id(0)
    head = block // blocks.keys // blocks.queries
    return Axes(
        head // blocks.heads,
        head % blocks.heads,
        block // blocks.keys % blocks.queries,
        block % blocks.keys,
    )


@triton.jit
def sdpa_backward_dbias(
    operands: Operands,
    terms: RowTerms,
    dbias: ScoreView,
    blocks: Axes,
    sequences_per_block: tl.tensor,
    shape: Shape,
    modifiers: Modifiers,
    TILE: tl.constexpr,
    OPERAND: tl.constexpr,
) -> None:
    own = _own_place(blocks)
    heads_per_block = shape.heads // blocks.heads
    total = tl.zeros([TILE.rows, TILE.columns], tl.float32)
    most_queries, most_keys = 0, 0
    for member in range(sequences_per_block * heads_per_block):
        batch = own.batch * sequences_per_block + member // heads_per_block
        head = own.heads * heads_per_block + member % heads_per_block
        sequence = work_on(shape, batch, head, 0)
        most_queries = tl.maximum(most_queries, sequence.queries)
        most_keys = tl.maximum(most_keys, sequence.keys)
        first, end = own.queries, tl.cdiv(sequence.queries, TILE.rows)
        if dbias.query_stride is not None:
            end = tl.minimum(end, first + 1)
        for row_tile in range(first, end):
            work = work_on(shape, batch, head, row_tile)
            total = _add_row_tile(
                total, operands, terms, dbias, own, shape, modifiers, work, TILE, OPERAND
            )

    queries = own.queries * TILE.rows + tl.arange(0, TILE.rows)[:, None]
    keys = own.keys * TILE.columns + tl.arange(0, TILE.columns)[None, :]
    if dbias.query_stride is None:
        total = tl.sum(total, 0, keep_dims=True)
    if dbias.key_stride is None:
        total = tl.sum(total, 1, keep_dims=True)
    pointers, inside = locate(
        dbias, Tile(own.batch, own.heads, queries, keys, most_queries, most_keys, 0)
    )
    pointers += tl.zeros(total.shape, tl.int32)
    tl.store(pointers, rounded(total, dbias.base.dtype.element_ty), inside)


@triton.jit
def _add_row_tile(
    total: tl.tensor,
    operands: Operands,
    terms: RowTerms,
    dbias: ScoreView,
    own: Axes,
    shape: Shape,
    modifiers: Modifiers,
    work: Work,
    TILE: tl.constexpr,
    OPERAND: tl.constexpr,
) -> tl.tensor:
    visited = geometry.column_tiles(shape, work, TILE.rows, TILE.columns)
    first, end = visited.first, visited.end
    if dbias.key_stride is not None:
        first, end = tl.maximum(first, own.keys), tl.minimum(end, own.keys + 1)
    first_row = work.tile * TILE.rows
    rows, offsets = first_row + tl.arange(0, TILE.rows), tl.arange(0, TILE.columns)
    for column_tile in tl.range(first, end, num_stages=1):
        first_key = column_tile * TILE.columns
        if geometry.block_is_kept(shape, work.batch, work.head, first_row, first_key):
            q, do, stats, residuals, delta = load_queries(
                operands, terms, shape, work, work.head, rows, TILE, OPERAND
            )
            k, v = load_keys(
                operands, shape, work, work.head, first_key, TILE.columns, TILE, OPERAND
            )
            dlogits = gradients_of(
                dot(q, k.T, None),
                dot(do, v.T, None),
                stats[:, None],
                residuals[:, None],
                delta[:, None],
                modifiers,
                head_state(modifiers, work.batch, work.head),
                geometry.tile_at(shape, work, work.head, rows, first_key + offsets),
            )[1]
            total += tl.where(geometry.visible(shape, work, rows, first_key, offsets), dlogits, 0.0)
    return total


@triton.jit
def sdpa_backward_sum_dbias(
    parts: View,
    total: View,
    blocks: Axes,
    sequences_per_block: tl.tensor,
    heads_per_block: tl.tensor,
    row_count: tl.tensor,
) -> None:
    own = _own_place(blocks)
    rows = own.queries * _SUM_TILE + tl.arange(0, _SUM_TILE)
    columns = own.keys * _SUM_TILE + tl.arange(0, _SUM_TILE)
    result = tl.zeros([_SUM_TILE, _SUM_TILE], tl.float32)
    if parts.base is not None:
        for member in range(sequences_per_block * heads_per_block):
            batch = own.batch * sequences_per_block + member // heads_per_block
            head = own.heads * heads_per_block + member % heads_per_block
            result += load_tile(parts, batch, head, rows, columns, row_count)
    store_tile(total, own.batch, own.heads, rows, columns, row_count, result)
