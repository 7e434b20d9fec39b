"""The online softmax where P is rounded to 16 bits.

P needs no exact maximum, only a *reference* that is near enough to keep it in range. So a row keeps
the maximum of its first tile. A later tile is simply tried with that. Only if its sums show that
some P is too large, which is rare, does the warp raise the reference and compute the tile again. So
a usual iteration has no maximum, no exchange between threads, and no correction of O.
"""

from typing import NamedTuple

import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from hipdnn_triton.attention import softmax
from hipdnn_triton.attention.hopper import layouts, wgmma
from hipdnn_triton.attention.hopper.forward import online_softmax
from hipdnn_triton.attention.hopper.forward.task import ForwardTask
from hipdnn_triton.attention.hopper.results import Result
from hipdnn_triton.attention.modifiers import Modifiers
from hipdnn_triton.attention.softmax import RowOutputs
from hipdnn_triton.codegen.scalar_functions import LOG2_E
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.common.hopper import compiler_hints, votes

# Of the P that one thread has of a row in a tile. It is far from the top of float16, and above what
# a true maximum can give: 32 elements, each of which is up to 4 where `exponent_terms` rounds.
_LARGEST_SUM = gl.constexpr(1024.0)
# Up to this size, rounding `reference * LOG2_E` changes P by less than 2^-15.
_SMALL_REFERENCE = gl.constexpr(2.0**8)


class LazyState(NamedTuple):
    reference: Tile
    factor: Tile  # These two are the reference's `exponent_terms`, if the scale is late.
    shift: Tile
    thread_sums: Tile  # Each of a row's four threads sums its own columns, until the epilogue.


@gluon.jit
def initial_state(TILING: gl.constexpr) -> LazyState:
    lowest, zeros = online_softmax.empty_rows(TILING)
    return LazyState(reference=lowest, factor=lowest, shift=lowest, thread_sums=zeros)


@gluon.jit
def exact_update(
    state: LazyState, logits: Tile, modifiers: Modifiers, task: ForwardTask
) -> tl.tuple:
    """With the true maximum. Returns the tile's P, the new state, and the correction of O."""
    new_max = gl.maximum(state.reference, layouts.row_max(logits))
    state, correction = _with_reference(state, new_max, modifiers, task)
    p = _unnormalized_p(state, logits, modifiers)
    return p, _with_more(state, layouts.sum_within_threads(p)), correction


@gluon.jit
def lazy_update(
    state: LazyState,
    accumulator: Tile,
    logits: Tile,
    modifiers: Modifiers,
    task: ForwardTask,
    DTYPE: gl.constexpr,
) -> tl.tuple:
    """Returns the tile's P in pairs, the new state, and the corrected accumulator."""
    p = _unnormalized_p(state, logits, modifiers)
    packed_p, sums = wgmma.pack_pairs(p, DTYPE), layouts.sum_within_threads(p)
    if votes.any_in_warp(sums > _LARGEST_SUM):
        state, accumulator = _raised(state, accumulator, logits, sums, modifiers, task)
        p = _unnormalized_p(state, logits, modifiers)
        packed_p, sums = wgmma.pack_pairs(p, DTYPE), layouts.sum_within_threads(p)
    return packed_p, _with_more(state, sums), accumulator


@gluon.jit
def has_small_references(state: LazyState) -> Scalar:
    """Whether the reference of every row in this warp is at most `_SMALL_REFERENCE` in size."""
    return ~votes.any_in_warp(gl.abs(state.reference) > _SMALL_REFERENCE)


@gluon.jit
def update_by_one_multiply_add(
    state: LazyState,
    accumulator: Tile,
    values: Tile,
    factor: Scalar,
    modifiers: Modifiers,
    task: ForwardTask,
    DTYPE: gl.constexpr,
) -> tl.tuple:
    """`lazy_update` under an early scale, for small references. The logits are `values * factor`.

    One multiply-add then gives an exponent, as it does with a late scale.
    """
    p = _p_by_one_multiply_add(state, values, factor)
    packed_p, sums = wgmma.pack_pairs(p, DTYPE), layouts.sum_within_threads(p)
    if votes.any_in_warp(sums > _LARGEST_SUM):
        logits = softmax.rounded_product(values, factor)
        state, accumulator = _raised(state, accumulator, logits, sums, modifiers, task)
        if has_small_references(state):
            p = _p_by_one_multiply_add(state, values, factor)
        else:
            p = _unnormalized_p(state, logits, modifiers)
        packed_p, sums = wgmma.pack_pairs(p, DTYPE), layouts.sum_within_threads(p)
    return packed_p, _with_more(state, sums), accumulator


@gluon.jit
def _p_by_one_multiply_add(state: LazyState, values: Tile, factor: Scalar) -> Tile:
    return gl.exp2(gl.fma(values, factor * LOG2_E, -LOG2_E * state.reference[:, None]))


@gluon.jit
def _raised(
    state: LazyState,
    accumulator: Tile,
    logits: Tile,
    sums: Tile,
    modifiers: Modifiers,
    task: ForwardTask,
) -> tl.tuple:
    """Only the rows whose own sums are too large change, so no row's bits depend on another's."""
    largest_sums = gl.convert_layout(
        gl.max(sums, 1), state.reference.type.layout, assert_trivial=True
    )
    tile_max = layouts.row_max(compiler_hints.kept_in_branch(logits))
    reference = gl.where(largest_sums > _LARGEST_SUM, tile_max, state.reference)
    state, correction = _with_reference(state, reference, modifiers, task)
    return state, accumulator * layouts.per_row(correction, accumulator.shape[1])


@gluon.jit
def _with_reference(
    state: LazyState, reference: Tile, modifiers: Modifiers, task: ForwardTask
) -> tl.tuple:
    """Returns the new state, and the correction of O."""
    scale, descale = modifiers.scale, task.head_state.descale
    correction = softmax.correction(state.reference, reference, scale, descale)
    factor, shift = softmax.exponent_terms(reference, softmax.late_scale(scale, descale))
    thread_sums = state.thread_sums * layouts.per_thread(correction, state.thread_sums)
    return LazyState(reference, factor, shift, thread_sums), correction


@gluon.jit
def _unnormalized_p(state: LazyState, logits: Tile, modifiers: Modifiers) -> Tile:
    if modifiers.scale.early is None:
        return gl.exp2(gl.fma(logits, state.factor[:, None], -state.shift[:, None]))
    else:
        return gl.exp2(softmax.early_exponents(logits, state.reference))


@gluon.jit
def _with_more(state: LazyState, sums: Tile) -> LazyState:
    return LazyState(state.reference, state.factor, state.shift, state.thread_sums + sums)


@gluon.jit
def epilogue(
    o: Result,
    staging: gl.shared_memory_descriptor,
    row_outputs: RowOutputs,
    accumulator: Tile,
    state: LazyState,
    modifiers: Modifiers,
    task: ForwardTask,
    TILING: gl.constexpr,
) -> None:
    row_sum = online_softmax.row_sums(state.thread_sums, state.reference)
    queries = layouts.row_indices(task.first_row, TILING.columns)
    scale, descale = modifiers.scale, task.head_state.descale
    normalizer = softmax.finish(
        state.reference, row_sum, scale, descale, row_outputs, task.work, queries
    )
    online_softmax.store_o(o, staging, accumulator, normalizer, modifiers, task, TILING)
