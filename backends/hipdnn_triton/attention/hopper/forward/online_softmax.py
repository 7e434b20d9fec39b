"""What both kinds of online softmax share: the rows' sums, and the store of O."""

import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from hipdnn_triton.attention.hopper import layouts, results
from hipdnn_triton.attention.hopper.forward.task import ForwardTask
from hipdnn_triton.attention.hopper.layouts import WARPGROUP_ROWS
from hipdnn_triton.attention.hopper.results import Result
from hipdnn_triton.attention.modifiers import Modifiers, output_factor
from hipdnn_triton.attention.scaling import scaled_output
from hipdnn_triton.attention.softmax import INFINITY
from hipdnn_triton.common.field_types import Tile


@gluon.jit
def empty_rows(TILING: gl.constexpr) -> tl.tuple:
    """The maxima and the threads' sums before the first tile."""
    LAYOUT: gl.constexpr = gl.SliceLayout(1, layouts.accumulator_layout(TILING.columns))
    row_max = gl.full([WARPGROUP_ROWS], -INFINITY, gl.float32, LAYOUT)
    return row_max, gl.zeros_like(layouts.sum_within_threads(layouts.zeros(TILING.columns)))


@gluon.jit
def row_sums(thread_sums: Tile, row_max: Tile) -> Tile:
    """Laid out like `row_max`."""
    return gl.convert_layout(gl.sum(thread_sums, 1), row_max.type.layout, assert_trivial=True)


@gluon.jit
def store_o(
    o: Result,
    staging: gl.shared_memory_descriptor,
    accumulator: Tile,
    normalizer: Tile,
    modifiers: Modifiers,
    task: ForwardTask,
    TILING: gl.constexpr,
) -> None:
    work = task.work
    output = accumulator * layouts.per_row(normalizer * output_factor(modifiers), TILING.v_width)
    exists = layouts.row_indices(task.first_row, TILING.v_width) < work.query_count
    output = scaled_output(output, modifiers.output, exists)
    results.store_rows(o, staging, work.batch, work.head, task.first_row, work.query_count, output)
