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
from hipdnn_triton.attention.hopper import layouts, wgmma
from hipdnn_triton.attention.hopper.forward import online_softmax, packed_dropout
from hipdnn_triton.attention.hopper.forward.online_softmax import SoftmaxState
from hipdnn_triton.attention.hopper.forward.storage import ForwardStorage
from hipdnn_triton.attention.hopper.forward.task import (
    ForwardTask,
    is_kept,
    masked_logits,
    prefetch_bias,
    receive_task,
    start_scores,
    tile_indices,
)
from hipdnn_triton.attention.hopper.work_tiles import NO_MORE_WORK
from hipdnn_triton.attention.modifiers import Modifiers, load_bias
from hipdnn_triton.attention.softmax import RowOutputs
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.common.hopper import compiler_hints, ping_pong, pipeline
from hipdnn_triton.common.hopper.pipeline import slot_at
from hipdnn_triton.common.views import View


@gluon.jit
def consumer(
    o: View,
    row_outputs: RowOutputs,
    storage: ForwardStorage,
    shape: ProblemShape,
    modifiers: Modifiers,
    TILING: gl.constexpr,
    GROUP: gl.constexpr,
) -> None:
    if TILING.consumers - 1 == GROUP:  # Warpgroup 0 goes first.
        ping_pong.hand_over(GROUP, TILING.consumers)
    iteration = 0
    task = receive_task(storage, shape, modifiers, 0, TILING, GROUP)
    state, packed_p = _prologue(storage, shape, modifiers, task, TILING, GROUP)

    while task.work.head != NO_MORE_WORK:
        accumulator = layouts.zeros(TILING.v_width)
        for tile in range(task.tiles.end - 2, task.tiles.first - 1, -1):
            if is_kept(shape, task.work, tile, TILING):
                iteration += 1
                accumulator, packed_p, state, correction = _iterate(
                    accumulator, packed_p, state, storage, shape, modifiers, task, tile, iteration,
                    TILING, GROUP, STARTS_TASK=False,
                )  # fmt: skip
                accumulator *= layouts.per_row(correction, TILING.v_width)
        pipeline.release(storage.q_ring, task.number)

        # This iteration completes the old task's accumulator, and begins the new task's state.
        old_task, old_state = task, state
        task = receive_task(storage, shape, modifiers, task.number + 1, TILING, GROUP)
        iteration += 1
        state = online_softmax.initial_state(TILING)
        accumulator, packed_p, state, _ = _iterate(
            accumulator, packed_p, state, storage, shape, modifiers, task, task.tiles.end - 1,
            iteration, TILING, GROUP, STARTS_TASK=True,
        )  # fmt: skip
        online_softmax.epilogue(o, row_outputs, accumulator, old_state, modifiers, old_task, TILING)

    if GROUP == 0:  # Take the last hand-over, so that no barrier is left half passed.
        ping_pong.wait(GROUP)


@gluon.jit
def _prologue(
    storage: ForwardStorage,
    shape: ProblemShape,
    modifiers: Modifiers,
    task: ForwardTask,
    TILING: gl.constexpr,
    GROUP: gl.constexpr,
) -> tl.tuple:
    """The block's iteration 0, which has no earlier P to multiply."""
    iteration = 0
    tile = task.tiles.end - 1
    bias = load_bias(modifiers, tile_indices(shape, task, tile, TILING))
    pipeline.wait_until_full(storage.k_ring, iteration)
    scores = warpgroup_mma_wait(0, deps=[start_scores(storage, task, iteration, TILING, GROUP)])
    pipeline.release(storage.k_ring, iteration)

    logits = masked_logits(scores, bias, shape, modifiers, task, tile, TILING, STARTS_TASK=True)
    state = online_softmax.initial_state(TILING)
    new_max = gl.maximum(state.row_max, layouts.row_max(logits))
    p, state, _ = online_softmax.update(state, logits, new_max, modifiers, task)
    return state, _dropped_and_packed(p, storage, shape, modifiers, task, tile, TILING)


@gluon.jit
def _iterate(
    accumulator: Tile,
    packed_p: Tile,
    state: SoftmaxState,
    storage: ForwardStorage,
    shape: ProblemShape,
    modifiers: Modifiers,
    task: ForwardTask,
    tile: Scalar,
    iteration: Scalar,
    TILING: gl.constexpr,
    GROUP: gl.constexpr,
    STARTS_TASK: gl.constexpr,
) -> tl.tuple:
    """Adds the previous P times its V to the accumulator, and computes the P of `tile`."""
    bias = load_bias(modifiers, tile_indices(shape, task, tile, TILING))
    prefetch_bias(modifiers.bias, shape, task, tile - 1, TILING)

    # Our turn at the tensor cores: start both products.
    pipeline.wait_until_full(storage.k_ring, iteration)
    ping_pong.wait(GROUP)
    scores = start_scores(storage, task, iteration, TILING, GROUP)
    pipeline.wait_until_full(storage.v_ring, iteration - 1)
    previous_p = wgmma.pairs_as_left_operand(packed_p, storage.v.dtype, TILING.v_width)
    v = slot_at(storage.v, iteration - 1)
    accumulator = warpgroup_mma(previous_p, v, accumulator, is_async=True)
    ping_pong.hand_over(GROUP, TILING.consumers)

    # Products end in order, so with one still running, S is ready.
    scores = warpgroup_mma_wait(1, deps=[scores])
    pipeline.release(storage.k_ring, iteration)
    logits = masked_logits(scores, bias, shape, modifiers, task, tile, TILING, STARTS_TASK)
    new_max = gl.maximum(state.row_max, layouts.row_max(logits))
    new_max = compiler_hints.end_basic_block(new_max, storage.v_ring, iteration - 1)
    p, state, correction = online_softmax.update(state, logits, new_max, modifiers, task)

    # The previous P is named here, since its registers are in use until its product ends.
    accumulator, previous_p = warpgroup_mma_wait(0, deps=[accumulator, previous_p])
    pipeline.release(storage.v_ring, iteration - 1)
    packed_p = _dropped_and_packed(p, storage, shape, modifiers, task, tile, TILING)
    return accumulator, packed_p, state, correction


@gluon.jit
def _dropped_and_packed(
    p: Tile,
    storage: ForwardStorage,
    shape: ProblemShape,
    modifiers: Modifiers,
    task: ForwardTask,
    tile: Scalar,
    TILING: gl.constexpr,
) -> Tile:
    if modifiers.dropout.seed is not None:
        packed_p = wgmma.pack_pairs(p, storage.v.dtype)
        return packed_dropout.dropped(packed_p, modifiers.dropout, task, tile, TILING.columns)
    else:  # By the user's mask, if there is one.
        indices = tile_indices(shape, task, tile, TILING)
        p = dropout.dropped(p, modifiers.dropout, task.head_state.dropout_stream, indices)
        return wgmma.pack_pairs(p, storage.v.dtype)
