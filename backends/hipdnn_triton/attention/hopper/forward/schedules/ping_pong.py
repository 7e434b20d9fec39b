"""The schedule for 16-bit types: two or three warpgroups in ping-pong, as in FlashAttention 3.

An iteration starts two products together: S = Q K^T of this tile of keys, and O += P V of the tile
before. It then hands the tensor cores to the next warpgroup, and computes its softmax while they
serve that one. Tiles go from last to first, so the masked ones of a causal band come first.

The loop does not drain between work tiles. The last P V of one runs beside the first Q K^T of the
next, and the epilogue of one comes after that iteration.
"""

import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import warpgroup_mma, warpgroup_mma_wait

from hipdnn_triton.attention import dropout
from hipdnn_triton.attention.geometry import ProblemShape
from hipdnn_triton.attention.hopper import bias_tiles, layouts, walks, wgmma, work_tiles
from hipdnn_triton.attention.hopper.forward import lazy_softmax, packed_dropout
from hipdnn_triton.attention.hopper.forward.lazy_softmax import LazyState
from hipdnn_triton.attention.hopper.forward.storage import ForwardStorage
from hipdnn_triton.attention.hopper.forward.task import (
    ForwardTask,
    first_walk,
    masked_logits,
    next_walk,
    own_q,
    prefetch_bias,
    receive_task,
    start_scores,
    task_before_first,
    tile_indices,
)
from hipdnn_triton.attention.hopper.results import Result
from hipdnn_triton.attention.hopper.walks import BACKWARDS, Walk
from hipdnn_triton.attention.hopper.work_tiles import NO_MORE_WORK
from hipdnn_triton.attention.modifiers import Modifiers, load_bias
from hipdnn_triton.attention.softmax import RowOutputs, scaled_early
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.common.hopper import ping_pong, pipeline
from hipdnn_triton.common.hopper.pipeline import slot_at
from hipdnn_triton.runtime.triton_internals import RELEASE

# Under later releases, the path of one multiply-add spills registers where every tile has a bias.
_HAS_REGISTERS_FOR_MULTIPLY_ADD = gl.constexpr(RELEASE < (3, 9))


@gluon.jit
def consumer(
    o: Result,
    row_outputs: RowOutputs,
    storage: ForwardStorage,
    shape: ProblemShape,
    modifiers: Modifiers,
    TILING: gl.constexpr,
    GROUP: gl.constexpr,
) -> None:
    if TILING.consumers - 1 == GROUP:  # Warpgroup 0 goes first.
        ping_pong.hand_over(GROUP, TILING.consumers)
    # The first P V is of no use, and reads a slot that is not filled. That spares a prologue.
    iteration, task = -1, task_before_first(shape, modifiers)
    walk = first_walk(shape, task.work, task.tiles, TILING)
    state = lazy_softmax.initial_state(TILING)
    packed_p = gl.zeros_like(wgmma.pack_pairs(layouts.zeros(TILING.columns), storage.v.dtype))

    while task.work.head != NO_MORE_WORK:
        accumulator = layouts.zeros(TILING.v_width)
        q = _q_operand(storage, task, TILING, GROUP)
        walk = next_walk(walk, shape, task.work, task.tiles, TILING)
        while walks.goes_on(walk, task.tiles, BACKWARDS):
            iteration += 1
            accumulator, packed_p, state = _iterate(
                accumulator, packed_p, state, q, row_outputs, storage, shape, modifiers, task, walk,
                iteration, TILING, GROUP, STARTS_TASK=False,
            )  # fmt: skip
            walk = next_walk(walk, shape, task.work, task.tiles, TILING)
        pipeline.release(storage.q_ring, task.number, only_if=task.number >= 0)

        # This iteration completes the old task's accumulator, and begins the new task's state.
        old_task, old_state = task, state
        task = receive_task(storage, shape, modifiers, task.number + 1, TILING, GROUP)
        walk = first_walk(shape, task.work, task.tiles, TILING)
        iteration += 1
        accumulator, packed_p, state = _iterate(
            accumulator, packed_p, lazy_softmax.initial_state(TILING),
            own_q(storage, task, TILING, GROUP), row_outputs, storage, shape, modifiers, task, walk,
            iteration, TILING, GROUP, STARTS_TASK=True,
        )  # fmt: skip
        staging = storage.o.index(GROUP)
        lazy_softmax.epilogue(
            o, staging, row_outputs, accumulator, old_state, modifiers, old_task, TILING
        )

    if GROUP == 0:  # Take the last hand-over, so that no barrier is left half passed.
        ping_pong.wait(GROUP)


@gluon.jit
def _q_operand(
    storage: ForwardStorage, task: ForwardTask, TILING: gl.constexpr, GROUP: gl.constexpr
) -> Tile:
    """Narrow heads leave two warpgroups the registers for Q, and S is then ready sooner."""
    q = own_q(storage, task, TILING, GROUP)
    if TILING.consumers == 2 and TILING.qk_width == 64 and TILING.v_width == 64:
        return q.load(wgmma.left_operand_layout(TILING.columns))
    else:
        return q


@gluon.jit
def _iterate(
    accumulator: Tile,
    packed_p: Tile,
    state: LazyState,
    q: Tile,
    row_outputs: RowOutputs,
    storage: ForwardStorage,
    shape: ProblemShape,
    modifiers: Modifiers,
    task: ForwardTask,
    walk: Walk,
    iteration: Scalar,
    TILING: gl.constexpr,
    GROUP: gl.constexpr,
    STARTS_TASK: gl.constexpr,
) -> tl.tuple:
    """Adds the previous P times its V to the accumulator, and computes the P of the walk's tile."""
    NEEDS_MAXIMUM: gl.constexpr = (
        row_outputs.max.base is not None
        or row_outputs.sum_exp.base is not None
        or row_outputs.amax_s is not None
    )
    # A user's dropout mask comes before P is packed, where a lazy update has no place for it.
    IS_EXACT: gl.constexpr = STARTS_TASK or NEEDS_MAXIMUM or modifiers.dropout.mask.base is not None
    # An additive mask leaves most tiles *bare*: only the scale comes between scores and logits.
    HAS_BARE_TILES: gl.constexpr = (
        modifiers.bias_is_mask
        and modifiers.score_mod.function is None
        and modifiers.alibi.slopes.base is None
        and modifiers.alibi.standard_heads is None
        and not IS_EXACT
    )
    USES_MULTIPLY_ADD: gl.constexpr = HAS_BARE_TILES or (
        modifiers.bias.base is not None and _HAS_REGISTERS_FOR_MULTIPLY_ADD
    )
    IS_BIAS_TILED: gl.constexpr = storage.bias.dtype.is_floating()  # TMA loads it, with K.
    # Reading it only after S is ready spares a bare tile the registers for a bias of zeros.
    READS_BIAS_LATE: gl.constexpr = HAS_BARE_TILES and IS_BIAS_TILED

    indices = tile_indices(shape, task, walk.tile, TILING)
    is_full = walks.is_full(walk)
    if not IS_BIAS_TILED:
        bias = load_bias(modifiers, indices, is_full)
        if not (modifiers.bias_is_mask and is_full):  # The next tile is most likely full too.
            prefetch_bias(modifiers.bias, shape, task, walk.tile - 1, TILING)
    pipeline.wait_until_full(storage.k_ring, iteration)
    if IS_BIAS_TILED and not READS_BIAS_LATE:
        bias = _tiled_bias(storage, modifiers, is_full, iteration, GROUP)

    # Our turn at the tensor cores: start both products.
    ping_pong.wait(GROUP)
    scores = start_scores(q, storage, iteration, TILING)
    has_v = iteration > 0 if STARTS_TASK else True
    pipeline.wait_until_full(storage.v_ring, iteration - 1, only_if=has_v)
    v = slot_at(storage.v, iteration - 1)
    previous_p = wgmma.pairs_as_left_operand(packed_p, v.dtype, TILING.v_width)
    accumulator = warpgroup_mma(previous_p, v, accumulator, is_async=True)
    ping_pong.hand_over(GROUP, TILING.consumers)

    # Products end in order, so with one still running, S is ready.
    scores = warpgroup_mma_wait(1, deps=[scores])
    if not READS_BIAS_LATE:
        pipeline.release(storage.k_ring, iteration)
    if HAS_BARE_TILES:
        is_bare = is_full & ~work_tiles.needs_mask(shape, task.tiles, walk.tile, is_full)
    if HAS_BARE_TILES and is_bare:
        logits = layouts.with_16_bit_layout(scores)  # They are scaled below.
    else:
        if READS_BIAS_LATE:
            bias = _tiled_bias(storage, modifiers, is_full, iteration, GROUP)
        addend = bias_tiles.widened(bias) if IS_BIAS_TILED else bias
        logits = masked_logits(scores, addend, shape, modifiers, task, walk, TILING, STARTS_TASK)
    if READS_BIAS_LATE:
        pipeline.release(storage.k_ring, iteration)
    # The previous P is named here, since its registers are in use until its product ends.
    accumulator, previous_p = warpgroup_mma_wait(0, deps=[accumulator, previous_p])
    pipeline.release(storage.v_ring, iteration - 1, only_if=has_v)

    if IS_EXACT:
        p, state, correction = lazy_softmax.exact_update(state, logits, modifiers, task)
        if not STARTS_TASK:
            accumulator *= layouts.per_row(correction, TILING.v_width)
        if modifiers.dropout.seed is None:
            p = dropout.dropped(p, modifiers.dropout, task.head_state.dropout_stream, indices)
        packed_p = wgmma.pack_pairs(p, v.dtype)
    elif USES_MULTIPLY_ADD and lazy_softmax.has_small_references(state):
        factor = gl.cast(1.0, gl.float32)
        if HAS_BARE_TILES:
            factor = gl.where(is_bare, modifiers.scale.early * task.head_state.descale, factor)
        packed_p, state, accumulator = lazy_softmax.update_by_one_multiply_add(
            state, accumulator, logits, factor, modifiers, task, v.dtype
        )
    else:
        if HAS_BARE_TILES and is_bare:
            logits = scaled_early(logits, modifiers.scale, task.head_state.descale)
        packed_p, state, accumulator = lazy_softmax.lazy_update(
            state, accumulator, logits, modifiers, task, v.dtype
        )
    if modifiers.dropout.seed is not None:
        packed_p = packed_dropout.dropped(
            packed_p, modifiers.dropout, task, walk.tile, TILING.columns
        )
    return accumulator, packed_p, state


@gluon.jit
def _tiled_bias(
    storage: ForwardStorage,
    modifiers: Modifiers,
    is_full: Scalar,
    iteration: Scalar,
    GROUP: gl.constexpr,
) -> Tile:
    return bias_tiles.read(slot_at(storage.bias, iteration), modifiers, is_full, False, GROUP)
