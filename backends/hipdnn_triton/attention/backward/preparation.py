"""The launches that come before dQ, dK and dV: the row terms, and the other gradients."""

from collections.abc import Collection

import torch
import triton.language as tl

from hipdnn_py.ir.attention import AttentionBackward, AttentionGradients, MaskDropout
from hipdnn_triton.attention.backward import residuals, row_terms
from hipdnn_triton.attention.backward.bias_gradient import add_bias_gradient
from hipdnn_triton.attention.backward.captured_gradients import add_captured_gradients
from hipdnn_triton.attention.backward.row_terms import RowTerms
from hipdnn_triton.attention.dropout import Dropout
from hipdnn_triton.attention.kernel_arguments import scalars
from hipdnn_triton.attention.planning import most_row_blocks
from hipdnn_triton.attention.signatures import RowTiling
from hipdnn_triton.attention.sorting import add_sorting
from hipdnn_triton.attention.step_builder import StepBuilder
from hipdnn_triton.common.segment_table import ROW_BLOCK
from hipdnn_triton.common.views import view_of
from hipdnn_triton.runtime.arguments import Pointer, scalar_argument

_ELEMENTS_AT_ONCE = 128 * 128  # Of O and of dO, which the registers of eight warps hold.


def count_row_terms(problem: AttentionGradients) -> int:
    return most_row_blocks(problem.query_side, problem) * ROW_BLOCK.value * problem.heads


def add_preparation(
    builder: StepBuilder,
    problem: AttentionGradients,
    width: int,
    dq_accumulator: Pointer | None = None,
    counters: Pointer | None = None,
    packed_copies: Collection[bool] = (),
) -> RowTerms:
    """The first kernel also zeroes `counters`, and `width` columns of `dq_accumulator`."""
    add_sorting(builder, packed_copies)
    arguments, scratch = builder.arguments, builder.scratch
    rows = (count_row_terms(problem),)
    terms = RowTerms(
        stats=Pointer(scratch.reserve(rows, torch.float32)),
        delta=Pointer(scratch.reserve(rows, torch.float32)),
        residuals=Pointer(scratch.reserve(rows, torch.float32)),
        has_residuals=Pointer(scratch.reserve((1,), torch.int32)),
    )
    given_dropout, inverse_scale = Dropout(), None
    if isinstance(problem.dropout, MaskDropout) and problem.dropout.inverse_scale:
        given_dropout = Dropout(scale=scalar_argument(problem.dropout.scale))
        inverse_scale = scalar_argument(problem.dropout.inverse_scale)

    tiling = RowTiling(
        rows=min(_ELEMENTS_AT_ONCE // width, ROW_BLOCK.value), warps=8 if width >= 64 else 4
    )
    row_blocks = arguments.work_tiles(ROW_BLOCK.value)
    has_large_stats = Pointer(scratch.reserve((row_blocks.at_most,), torch.int32))
    builder.add_small_kernel(
        row_terms.sdpa_backward_prepare,
        "bwd_prepare",
        tiling,
        row_blocks.at_most,
        o=arguments.view("o", width),
        do=arguments.view("do", width),
        stats=arguments.view("stats"),
        dstats=arguments.view("dstats"),
        terms=terms,
        large_stats=residuals.large_stats(problem),
        has_large_stats=has_large_stats,
        dq_accumulator=dq_accumulator,
        counters=counters,
        given_dropout=given_dropout,
        inverse_scale=inverse_scale,
        delta_factors=scalars(problem.scaling.of_delta),
        shape=arguments.unmasked_shape(),
        scheduler=row_blocks.in_plain_order,
        ROWS=tl.constexpr(tiling.rows),
        WIDTH=tl.constexpr(width),
    )
    residuals.add_residuals(builder, terms, row_blocks, has_large_stats)
    if isinstance(problem, AttentionBackward):
        if problem.dsink is not None:
            _add_sink_gradient(builder, problem, terms)
        add_captured_gradients(builder, problem, terms)
    if problem.dbias is not None:
        add_bias_gradient(builder, problem.dbias, terms)
    return terms


def _add_sink_gradient(builder: StepBuilder, problem: AttentionBackward, terms: RowTerms) -> None:
    tiling = RowTiling(rows=2048, warps=8)
    builder.add_small_kernel(
        row_terms.sdpa_backward_sink,
        "bwd_dsink",
        tiling,
        problem.heads,
        sink=view_of(problem.sink),
        dsink=view_of(problem.dsink),
        terms=terms,
        shape=builder.arguments.unmasked_shape(),
        batch=problem.batch,
        ROWS=tl.constexpr(tiling.rows),
    )
