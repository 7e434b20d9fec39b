"""The gradients of ALiBi's slopes, and of the tensors that a score modifier reads.

Any score may have used any element of those, so the terms are added by atomics.
"""

import triton
import triton.language as tl

from hipdnn_py.ir.attention import AttentionBackward
from hipdnn_triton.attention import geometry, masks, softmax, tile_ranges
from hipdnn_triton.attention.backward.bias_gradient import add_zeroing, tile_dlogits
from hipdnn_triton.attention.backward.row_terms import RowTerms
from hipdnn_triton.attention.geometry import ProblemShape
from hipdnn_triton.attention.kernel_arguments import slopes_view
from hipdnn_triton.attention.modifiers import Modifiers, distances_from_diagonal
from hipdnn_triton.attention.planning import as_one_row, summed_by_atomics
from hipdnn_triton.attention.portable import tilings
from hipdnn_triton.attention.portable.launches import portable_launch
from hipdnn_triton.attention.portable.operands import Operands
from hipdnn_triton.attention.score_tensors import ScoreView, add_terms, score_pointers
from hipdnn_triton.attention.signatures import AttentionTiling
from hipdnn_triton.attention.step_builder import StepBuilder
from hipdnn_triton.codegen.score_hooks import captured_gradient_hook
from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.segment_scheduler import SegmentScheduler, count_work_tiles
from hipdnn_triton.runtime.launch import Launch


def add_captured_gradients(
    builder: StepBuilder, problem: AttentionBackward, terms: RowTerms
) -> None:
    if not (gradients := summed_by_atomics(problem)):
        return
    for gradient in gradients:
        add_zeroing(builder, as_one_row(gradient))
    hook = captured_gradient_hook(problem, problem.dcaptured, builder.arguments.score_view)

    def launch(tiling: AttentionTiling) -> Launch:
        work_tiles = builder.arguments.work_tiles(tiling.rows)
        return portable_launch(
            builder,
            sdpa_backward_dcaptured,
            "bwd_dcaptured",
            tiling,
            work_tiles.at_most,
            terms=terms,
            dslopes=slopes_view(problem.dalibi_slopes),
            hook=hook,
            scheduler=work_tiles.scheduler,
        )

    builder.add_first_that_fits(
        map(launch, tilings.from_table(problem, builder.target, tilings.DBIAS))
    )


@triton.jit
def sdpa_backward_dcaptured(
    operands: Operands,
    terms: RowTerms,
    dslopes: ScoreView,
    hook: Hook,
    shape: ProblemShape,
    scheduler: SegmentScheduler,
    modifiers: Modifiers,
    TILING: tl.constexpr,
    OPERAND: tl.constexpr,
) -> None:
    if tl.program_id(0) >= count_work_tiles(scheduler):
        return
    work = geometry.work_tile_at(scheduler, shape, tl.program_id(0))
    tiles = tile_ranges.column_tiles(shape, work, TILING.rows, TILING.columns)
    first_row = work.row_tile * TILING.rows
    for tile in tl.range(tiles.first, tiles.end, num_stages=1):
        first_key = tile * TILING.columns
        if masks.block_mask_keeps(shape, work.batch, work.head, first_row, first_key):
            scores, dlogits = tile_dlogits(
                operands, terms, shape, modifiers, work, first_row, first_key, TILING, OPERAND
            )
            rows = first_row + tl.arange(0, TILING.rows)
            keys = first_key + tl.arange(0, TILING.columns)
            indices = geometry.score_indices(shape, work, work.head, rows, keys)
            if dslopes.base is not None:
                derivative = -tl.abs(distances_from_diagonal(indices))
                add_terms(score_pointers(dslopes, indices), dlogits, derivative)
            if hook.function is not None:
                scaled = softmax.scaled_early(scores, modifiers.scale, 1.0)
                hook.function(scaled, dlogits, indices, hook.inputs)
