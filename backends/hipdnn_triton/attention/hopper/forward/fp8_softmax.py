"""The online softmax where P is rounded to FP8.

FP8 has a narrow range. A tile whose logits are all well below the row's maximum would round to
zeros, though many such tiles together can matter. So each row of each tile is *lifted*: its
exponents get an offset that puts its largest P near the top of FP8's range. The correction of O
and of the sums then follows the change of that offset, as it follows the maximum in 16 bits.
"""

from typing import NamedTuple

import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from hipdnn_triton.attention import softmax
from hipdnn_triton.attention.hopper import layouts
from hipdnn_triton.attention.hopper.forward import online_softmax
from hipdnn_triton.attention.hopper.forward.task import ForwardTask
from hipdnn_triton.attention.hopper.results import Result
from hipdnn_triton.attention.modifiers import Modifiers
from hipdnn_triton.attention.softmax import LOWEST_FLOAT, RowOutputs
from hipdnn_triton.codegen.scalar_functions import LOG2_E
from hipdnn_triton.common.field_types import Tile

_LARGEST_P_EXPONENT = gl.constexpr(8.0)  # 2^8 is the largest power of two in E4M3.
_MOST_LIFT = gl.constexpr(32.0)  # O and the sums are lifted too, and must stay within float32.


class LiftedState(NamedTuple):
    row_max: Tile
    offset: Tile  # What was added to the exponents of the latest P, and so of O and the sums.
    thread_sums: Tile


@gluon.jit
def initial_state(TILING: gl.constexpr) -> LiftedState:
    row_max, thread_sums = online_softmax.empty_rows(TILING)
    return LiftedState(
        row_max=row_max,
        offset=gl.full_like(row_max, -LOWEST_FLOAT),  # The first correction is then 0.
        thread_sums=thread_sums,
    )


@gluon.jit
def new_max_and_offset(
    state: LiftedState, tile_max: Tile, modifiers: Modifiers, task: ForwardTask
) -> tl.tuple:
    scale, descale = modifiers.scale, task.head_state.descale
    new_max = gl.maximum(state.row_max, tile_max)
    if scale.early is None:
        factor, _ = softmax.exponent_terms(new_max, softmax.late_scale(scale, descale))
        # The first offset lifts this tile's maximum to the top of FP8. The second caps the lift.
        wanted = _fma_rounded_down(-tile_max, factor, _LARGEST_P_EXPONENT)
        most = _fma_rounded_down(-new_max, factor, _MOST_LIFT)
        # A row that has seen only hidden scores must not compute -inf + inf.
        return new_max, gl.minimum(gl.minimum(wanted, most), -LOWEST_FLOAT)
    else:
        return new_max, gl.minimum((new_max - tile_max) * LOG2_E + _LARGEST_P_EXPONENT, _MOST_LIFT)


@gluon.jit
def _fma_rounded_down(a: Tile, b: Tile, c: gl.constexpr) -> Tile:
    """Float32 is coarse at huge logits. An offset that was rounded up would take P past FP8."""
    operands = [a, b, gl.full_like(a, c)]
    FMA: gl.constexpr = "fma.rm.f32 $0, $1, $2, $3;"
    return gl.inline_asm_elementwise(FMA, "=f,f,f,f", operands, gl.float32, is_pure=True, pack=1)


@gluon.jit
def update(
    state: LiftedState,
    logits: Tile,
    new_max: Tile,
    offset: Tile,
    modifiers: Modifiers,
    task: ForwardTask,
) -> tl.tuple:
    """Returns a tile's lifted P, the new state, and the correction of O so far."""
    scale, descale = modifiers.scale, task.head_state.descale
    correction = gl.exp2(offset - state.offset)
    if scale.early is None:  # The offset has the shift by the maximum in it already.
        factor, _ = softmax.exponent_terms(new_max, softmax.late_scale(scale, descale))
        exponents = gl.fma(logits, factor[:, None], offset[:, None])
    else:
        correction *= softmax.correction(state.row_max, new_max, scale, descale)
        exponents = softmax.early_exponents(logits, new_max) + offset[:, None]
    p = gl.exp2(exponents)
    thread_sums = state.thread_sums * layouts.per_thread(correction, state.thread_sums)
    thread_sums += layouts.sum_within_threads(p)
    return p, LiftedState(new_max, offset, thread_sums), correction


@gluon.jit
def epilogue(
    o: Result,
    staging: gl.shared_memory_descriptor,
    row_outputs: RowOutputs,
    accumulator: Tile,
    state: LiftedState,
    modifiers: Modifiers,
    task: ForwardTask,
    TILING: gl.constexpr,
) -> None:
    lifted_sum = online_softmax.row_sums(state.thread_sums, state.row_max)
    queries = layouts.row_indices(task.first_row, TILING.columns)
    scale, descale = modifiers.scale, task.head_state.descale
    unlift = gl.exp2(-state.offset - softmax.row_shift(state.row_max, scale, descale))
    normalizer = softmax.finish(
        state.row_max, lifted_sum * unlift, scale, descale, row_outputs, task.work, queries
    )
    online_softmax.store_o(o, staging, accumulator, normalizer * unlift, modifiers, task, TILING)
