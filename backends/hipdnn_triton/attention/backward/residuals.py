"""Recovering what rounding took from large stats.

Stats are a row's largest logit plus the log of a sum from 1 to the count of keys. Beside a huge
logit, as under a mask of -1e9, float32 loses the second term, and the row of P that the backward
pass recomputes no longer adds up to 1. A row's *residual* is the log2 of what it does add up to.
Such rows are rare, so this kernel usually ends after one look at its flags.
"""

import triton
import triton.language as tl

from hipdnn_py.ir.attention import Attention
from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.sizes import minimum
from hipdnn_triton.attention import geometry, masks, tile_ranges
from hipdnn_triton.attention.backward.row_terms import RowTerms, first_row_term
from hipdnn_triton.attention.dropout import Dropout
from hipdnn_triton.attention.geometry import ProblemShape, WorkTile
from hipdnn_triton.attention.kernel_arguments import WorkTiles
from hipdnn_triton.attention.modifiers import Modifiers, head_state, load_bias, modified_scores
from hipdnn_triton.attention.portable import tilings
from hipdnn_triton.attention.portable.launches import portable_launch
from hipdnn_triton.attention.portable.operands import Operands, load_k_and_v, load_query_side
from hipdnn_triton.attention.signatures import AttentionTiling
from hipdnn_triton.attention.softmax import recomputed_p
from hipdnn_triton.attention.step_builder import StepBuilder
from hipdnn_triton.codegen.scalar_functions import LOG2_E
from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common import early_start
from hipdnn_triton.common.field_types import Address
from hipdnn_triton.common.products import dot
from hipdnn_triton.common.segment_scheduler import SegmentScheduler, count_work_tiles
from hipdnn_triton.common.segment_table import ROW_BLOCK
from hipdnn_triton.common.views import View, head_pointer, view_of
from hipdnn_triton.runtime.arguments import Pointer
from hipdnn_triton.runtime.launch import Launch

_FLAGS_PER_BLOCK = tl.constexpr(32)
_FLOAT32_EPSILON = tl.constexpr(2.0**-23)


def large_stats(problem: Attention) -> float:
    """Rounding smaller ones changes P by less than 2^-18, or beside 16-bit types 2^-15."""
    return 2.0**6 if tilings.operand_type(problem) == tl.float32 else 2.0**9


def add_residuals(
    builder: StepBuilder, terms: RowTerms, row_blocks: WorkTiles, has_large_stats: Pointer
) -> None:
    """`has_large_stats` has a flag for each of the `row_blocks`."""
    enough_to_fill_the_gpu = minimum(row_blocks.at_most, 2 * builder.target.sm_count)
    blocks = max(cdiv(row_blocks.at_most, _FLAGS_PER_BLOCK.value), enough_to_fill_the_gpu)
    modifiers = builder.arguments.modifiers._replace(dropout=Dropout(), score_mod_bprop=Hook())

    def launch(tiling: AttentionTiling) -> Launch:
        usual = portable_launch(
            builder,
            sdpa_backward_residuals,
            "bwd_residuals",
            tiling,
            blocks,
            terms=terms,
            has_large_stats=has_large_stats,
            sink=view_of(builder.problem.sink),
            scheduler=row_blocks.in_plain_order,
            modifiers=modifiers,
        )
        return early_start.started_early(usual, builder.target)

    builder.add_first_that_fits(
        map(launch, tilings.from_table(builder.problem, builder.target, tilings.RESIDUALS))
    )


@triton.jit
def sdpa_backward_residuals(
    operands: Operands,
    terms: RowTerms,
    has_large_stats: Address,
    sink: View,
    shape: ProblemShape,
    scheduler: SegmentScheduler,
    modifiers: Modifiers,
    TILING: tl.constexpr,
    OPERAND: tl.constexpr,
) -> None:
    early_start.wait_for_kernel_before()
    first, stride, total = tl.program_id(0), tl.num_programs(0), count_work_tiles(scheduler)
    positions = first + stride * tl.arange(0, _FLAGS_PER_BLOCK)
    if tl.max(tl.load(has_large_stats + positions, positions < total, 0), 0) == 0:
        return
    tl.store(terms.has_residuals, 1)
    TILES: tl.constexpr = ROW_BLOCK // TILING.rows  # In a row block.
    for position in range(first, total, stride):
        if tl.load(has_large_stats + position) != 0:
            row_block = geometry.work_tile_at(scheduler, shape, position)
            for row_tile in range(row_block.row_tile * TILES, (row_block.row_tile + 1) * TILES):
                work = geometry.work_tile(shape, row_block.batch, row_block.head, row_tile)
                _store_residuals(operands, terms, sink, shape, modifiers, work, TILING, OPERAND)


@triton.jit
def _store_residuals(
    operands: Operands,
    terms: RowTerms,
    sink: View,
    shape: ProblemShape,
    modifiers: Modifiers,
    work: WorkTile,
    TILING: tl.constexpr,
    OPERAND: tl.constexpr,
) -> None:
    first_row, offsets = work.row_tile * TILING.rows, tl.arange(0, TILING.columns)
    rows = first_row + tl.arange(0, TILING.rows)
    queries = load_query_side(operands, terms, shape, work, work.head, rows, TILING, OPERAND)
    state = head_state(modifiers, work.batch, work.head)
    row_sum = tl.zeros([TILING.rows], tl.float32)
    tiles = tile_ranges.column_tiles(shape, work, TILING.rows, TILING.columns)
    for tile in range(tiles.first, tiles.end):
        first_key = tile * TILING.columns
        if masks.block_mask_keeps(shape, work.batch, work.head, first_row, first_key):
            k, _v = load_k_and_v(
                operands, shape, work, work.head, first_key, TILING.columns, TILING, OPERAND
            )
            indices = geometry.score_indices(shape, work, work.head, rows, first_key + offsets)
            is_full = masks.is_full(shape, work.batch, work.head, first_row, first_key)
            bias = load_bias(modifiers, indices, is_full)
            scores = dot(queries.q, k.T, None)
            logits, _ = modified_scores(scores, bias, modifiers, state, indices, is_full)
            p = recomputed_p(logits, queries.stats[:, None], 0.0)
            is_visible = masks.visible(shape, work, rows, first_key, offsets)
            row_sum += tl.sum(tl.where(is_visible, p, 0.0), 1)
    if sink.base is not None:
        sink_logit = tl.load(head_pointer(sink, 0, work.head)).to(tl.float32)
        row_sum += recomputed_p(sink_logit, queries.stats, 0.0)

    # A sum also falls short if the stats cover more keys than this call has, as in a ring. So
    # only what rounding can explain counts: two of its steps, and the whole second term at most.
    residuals = tl.log2(row_sum)
    by_rounding = tl.abs(queries.stats) * (2 * _FLOAT32_EPSILON * LOG2_E)
    most = tl.minimum(by_rounding, tl.log2(work.key_count + 2.0))
    residuals = tl.where(tl.abs(residuals) <= most, residuals, 0.0)
    tl.store(terms.residuals + first_row_term(shape, work, work.head) + rows, residuals)
