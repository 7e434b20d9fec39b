"""The online softmax on a warpgroup's registers, and the epilogue that normalizes and stores O."""

from typing import NamedTuple

import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from hipdnn_triton.attention import softmax
from hipdnn_triton.attention.hopper import layouts
from hipdnn_triton.attention.hopper.forward.task import ForwardTask
from hipdnn_triton.attention.hopper.layouts import WARPGROUP_ROWS
from hipdnn_triton.attention.modifiers import Modifiers, output_factor
from hipdnn_triton.attention.scaling import scaled_output
from hipdnn_triton.attention.softmax import INFINITY, RowOutputs
from hipdnn_triton.common.field_types import Tile
from hipdnn_triton.common.views import View


class SoftmaxState(NamedTuple):
    row_max: Tile
    # Each of a row's four threads sums its own columns. They add up only in the epilogue.
    thread_sums: Tile


@gluon.jit
def initial_state(TILING: gl.constexpr) -> SoftmaxState:
    LAYOUT: gl.constexpr = gl.SliceLayout(1, layouts.accumulator_layout(TILING.columns))
    return SoftmaxState(
        row_max=gl.full([WARPGROUP_ROWS], -INFINITY, gl.float32, LAYOUT),
        thread_sums=gl.zeros_like(layouts.sum_within_threads(layouts.zeros(TILING.columns))),
    )


@gluon.jit
def update(
    state: SoftmaxState, logits: Tile, new_max: Tile, modifiers: Modifiers, task: ForwardTask
) -> tl.tuple:
    """Returns a tile's P, the new state, and the correction of O so far."""
    scale, descale = modifiers.scale, task.head_state.descale
    correction = softmax.correction(state.row_max, new_max, scale, descale)
    p = softmax.unnormalized_p(logits, new_max, scale, descale)
    thread_sums = updated_sums(state.thread_sums, correction, p)
    return p, SoftmaxState(new_max, thread_sums), correction


@gluon.jit
def updated_sums(thread_sums: Tile, correction: Tile, p: Tile) -> Tile:
    LAYOUT: gl.constexpr = gl.SliceLayout(1, thread_sums.type.layout)
    correction = gl.convert_layout(correction, LAYOUT, assert_trivial=True)
    return thread_sums * correction[:, None] + layouts.sum_within_threads(p)


@gluon.jit
def row_sums(thread_sums: Tile, row_max: Tile) -> Tile:
    """Laid out like `row_max`."""
    return gl.convert_layout(gl.sum(thread_sums, 1), row_max.type.layout, assert_trivial=True)


@gluon.jit
def epilogue(
    o: View,
    row_outputs: RowOutputs,
    accumulator: Tile,
    state: SoftmaxState,
    modifiers: Modifiers,
    task: ForwardTask,
    TILING: gl.constexpr,
) -> None:
    row_sum = row_sums(state.thread_sums, state.row_max)
    queries = layouts.row_indices(task.first_row, TILING.columns)
    scale, descale = modifiers.scale, task.head_state.descale
    normalizer = softmax.finish(
        state.row_max, row_sum, scale, descale, row_outputs, task.work, queries
    )
    store_o(o, accumulator, normalizer, modifiers, task, TILING)


@gluon.jit
def store_o(
    o: View,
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
    layouts.store_rows(o, work.batch, work.head, task.first_row, work.query_count, output)
