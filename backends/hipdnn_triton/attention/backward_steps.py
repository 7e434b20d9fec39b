"""The passes of the backward step that both tiers share."""

from typing import Any

import torch
import triton.language as tl

from hipdnn_py.ir.attention import AttentionBackward, MaskDropout
from hipdnn_triton.attention import residuals, row_terms
from hipdnn_triton.attention.dropout import Dropout
from hipdnn_triton.attention.keys import RowTiling
from hipdnn_triton.attention.lengths import GRANULE
from hipdnn_triton.attention.planning import granules_at_most
from hipdnn_triton.attention.portable.bias_gradient import add_bias_gradient
from hipdnn_triton.attention.row_terms import RowTerms
from hipdnn_triton.attention.step_builder import StepBuilder
from hipdnn_triton.common.views import view_of
from hipdnn_triton.runtime.arguments import Pointer, scalar_argument


def scratch_rows(problem: AttentionBackward) -> int:
    return int(granules_at_most(problem.query_side, problem) * GRANULE.value * problem.heads)


def add_preparation(
    step: StepBuilder,
    problem: AttentionBackward,
    width: int,
    zeroed_sums: Pointer | None = None,
    zeroed_counters: Pointer | None = None,
) -> RowTerms:
    """Everything up to dQ, dK and dV: the row terms, and the gradients of bias and sink."""
    rows = (scratch_rows(problem),)
    terms = RowTerms(
        stats=Pointer(step.scratch.reserve(rows, torch.float32)),
        delta=Pointer(step.scratch.reserve(rows, torch.float32)),
        residuals=Pointer(step.scratch.reserve(rows, torch.float32)),
        has_residuals=Pointer(step.scratch.reserve((1,), torch.int32)),
    )
    dropout, inverse_scale = Dropout(), None
    if isinstance(problem.dropout, MaskDropout) and problem.dropout.inverse_scale:
        dropout = Dropout(scalar_argument(problem.dropout.scale))
        inverse_scale = scalar_argument(problem.dropout.inverse_scale)
    tiling = RowTiling(rows=min(16384 // width, GRANULE.value), warps=8)
    jobs = step.jobs(GRANULE.value)
    jobs = jobs._replace(order=jobs.order._replace(rows_per_group=0))
    has_large_stats = Pointer(step.scratch.reserve((jobs.at_most,), torch.int32))
    arguments: dict[str, Any] = {port: step.view(port, width) for port in ("o", "do")}
    step.add_pass(
        row_terms.sdpa_backward_prepare,
        "bwd_prepare",
        tiling,
        jobs.at_most,
        **arguments,
        stats=step.view("stats"),
        dstats=step.view("dstats"),
        terms=terms,
        large_stats=residuals.large_stats(problem),
        has_large_stats=has_large_stats,
        zeroed_sums=zeroed_sums,
        zeroed_counters=zeroed_counters,
        given_dropout=dropout,
        inverse_scale=inverse_scale,
        shape=step.bare_shape(),
        order=jobs.order,
        ROWS=tl.constexpr(tiling.rows),
        WIDTH=tl.constexpr(width),
    )
    residuals.add_residuals(step, terms, jobs, has_large_stats)
    if problem.dsink is not None:
        tiling = RowTiling(rows=2048, warps=8)
        step.add_pass(
            row_terms.sdpa_backward_sink,
            "bwd_dsink",
            tiling,
            problem.heads,
            sink=view_of(problem.sink),
            dsink=view_of(problem.dsink),
            terms=terms,
            shape=step.bare_shape(),
            batch=problem.batch,
            ROWS=tl.constexpr(tiling.rows),
        )
    if problem.dbias is not None:
        add_bias_gradient(step, problem.dbias, terms)
    return terms
