"""Recovering what rounding took from large stats, for both tiers.

Stats are a row's largest logit plus the log of a sum from 1 to the count of keys. Beside a huge
logit, as under a mask of -1e9, float32 loses the second term, and the weights that the backward
pass recomputes no longer add up to 1. A row's *residual* is the log2 of what they do add up to.
Such rows are rare, so this pass usually ends after one look at its flags.
"""

import triton
import triton.language as tl

from hipdnn_py.ir.attention import Attention
from hipdnn_py.ir.layout import cdiv
from hipdnn_triton.attention import geometry
from hipdnn_triton.attention.dropout import Dropout
from hipdnn_triton.attention.geometry import Shape, Work
from hipdnn_triton.attention.keys import Tiling
from hipdnn_triton.attention.lengths import GRANULE
from hipdnn_triton.attention.modifiers import Modifiers, head_state, load_bias, logits_of
from hipdnn_triton.attention.order import Order, total_of, work_at, work_on
from hipdnn_triton.attention.portable import tiles
from hipdnn_triton.attention.portable.operands import Operands, load_keys, load_queries
from hipdnn_triton.attention.row_terms import RowTerms, first_term
from hipdnn_triton.attention.softmax import recomputed_weights
from hipdnn_triton.attention.step_builder import Jobs, StepBuilder
from hipdnn_triton.codegen.scalar_functions import LOG2_E
from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.views import View, head_pointer, view_of
from hipdnn_triton.runtime.arguments import Pointer
from hipdnn_triton.runtime.compat import dot
from hipdnn_triton.runtime.launch import Launch

_JOBS_PER_BLOCK = tl.constexpr(32)
_FLOAT32_EPSILON = tl.constexpr(2.0**-23)


def large_stats(problem: Attention) -> float:
    """Rounding smaller ones moves a weight by less than 2^-18, or beside 16-bit types 2^-15."""
    return 2.0**6 if tiles.operand_type(problem) == tl.float32 else 2.0**9


def add_residuals(step: StepBuilder, terms: RowTerms, jobs: Jobs, has_large_stats: Pointer) -> None:
    """`has_large_stats` has a flag for each job, which is a granule of one head's queries."""
    enough_to_fill_the_gpu = min(jobs.at_most, 2 * step.target.sm_count)
    blocks = max(cdiv(jobs.at_most, _JOBS_PER_BLOCK.value), enough_to_fill_the_gpu)

    def launch(tiling: Tiling) -> Launch:
        return tiles.portable_launch(
            step,
            sdpa_backward_residuals,
            "bwd_residuals",
            tiling,
            blocks,
            terms=terms,
            has_large_stats=has_large_stats,
            sink=view_of(step.problem.sink),
            order=jobs.order,
            modifiers=step.modifiers._replace(dropout=Dropout(), score_mod_bprop=Hook()),
        )

    step.add(map(launch, tiles.tilings(step.problem, tiles.RESIDUALS)))


@triton.jit
def sdpa_backward_residuals(
    operands: Operands,
    terms: RowTerms,
    has_large_stats: tl.tensor,
    sink: View,
    shape: Shape,
    order: Order,
    modifiers: Modifiers,
    TILE: tl.constexpr,
    OPERAND: tl.constexpr,
) -> None:
    first, stride, total = tl.program_id(0), tl.num_programs(0), total_of(order)
    positions = first + stride * tl.arange(0, _JOBS_PER_BLOCK)
    if tl.max(tl.load(has_large_stats + positions, positions < total, 0), 0) == 0:
        return
    tl.store(terms.has_residuals, 1)
    TILES_PER_JOB: tl.constexpr = GRANULE // TILE.rows
    for position in range(first, total, stride):
        if tl.load(has_large_stats + position) != 0:
            job = work_at(order, shape, position)
            for row_tile in range(job.tile * TILES_PER_JOB, (job.tile + 1) * TILES_PER_JOB):
                work = work_on(shape, job.batch, job.head, row_tile)
                _store_residuals(operands, terms, sink, shape, modifiers, work, TILE, OPERAND)


@triton.jit
def _store_residuals(
    operands: Operands,
    terms: RowTerms,
    sink: View,
    shape: Shape,
    modifiers: Modifiers,
    work: Work,
    TILE: tl.constexpr,
    OPERAND: tl.constexpr,
) -> None:
    first_row, offsets = work.tile * TILE.rows, tl.arange(0, TILE.columns)
    rows = first_row + tl.arange(0, TILE.rows)
    queries = load_queries(operands, terms, shape, work, work.head, rows, TILE, OPERAND)
    q, stats = queries[0], queries[2]
    state = head_state(modifiers, work.batch, work.head)
    sums = tl.zeros([TILE.rows], tl.float32)
    visited = geometry.column_tiles(shape, work, TILE.rows, TILE.columns)
    for column_tile in range(visited.first, visited.end):
        first_key = column_tile * TILE.columns
        if geometry.block_is_kept(shape, work.batch, work.head, first_row, first_key):
            k = load_keys(operands, shape, work, work.head, first_key, TILE.columns, TILE, OPERAND)[
                0
            ]
            tile = geometry.tile_at(shape, work, work.head, rows, first_key + offsets)
            bias = load_bias(modifiers, tile)
            logits = logits_of(dot(q, k.T, None), bias, modifiers, state, tile)[0]
            weights = recomputed_weights(logits, stats[:, None], 0.0)
            is_visible = geometry.visible(shape, work, rows, first_key, offsets)
            sums += tl.sum(tl.where(is_visible, weights, 0.0), 1)
    if sink.base is not None:
        sink_logit = tl.load(head_pointer(sink, 0, work.head)).to(tl.float32)
        sums += recomputed_weights(sink_logit, stats, 0.0)

    # A sum also falls short if the stats cover more keys than this call has, as in a ring. So
    # only what rounding can explain counts: two of its steps, and the whole second term at most.
    residuals = tl.log2(sums)
    by_rounding = tl.abs(stats) * (2 * _FLOAT32_EPSILON * LOG2_E)
    most = tl.minimum(by_rounding, tl.log2(work.keys + 2.0))
    residuals = tl.where(tl.abs(residuals) <= most, residuals, 0.0)
    tl.store(terms.residuals + first_term(shape, work, work.head) + rows, residuals)
