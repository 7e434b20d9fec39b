"""The FP8 schedule for two warpgroups, which overlaps iterations as `ping_pong.py` does.

FP8 halves the time of the products and not that of the softmax, so arithmetic sets the pace. The
warpgroups therefore take no turns at the tensor cores. Each deals with its barriers an iteration
ahead, while its products run. P V has an accumulator of its own, which is then added to O.
"""

import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import warpgroup_mma_wait

from hipdnn_triton.attention.geometry import ProblemShape
from hipdnn_triton.attention.hopper import layouts, walks
from hipdnn_triton.attention.hopper.forward import fp8_operands, fp8_softmax
from hipdnn_triton.attention.hopper.forward.fp8_softmax import LiftedState
from hipdnn_triton.attention.hopper.forward.storage import ForwardStorage
from hipdnn_triton.attention.hopper.forward.task import (
    ForwardTask,
    first_walk,
    masked_logits,
    next_walk,
    own_q,
    receive_task,
    start_scores,
    tile_indices,
)
from hipdnn_triton.attention.hopper.results import Result
from hipdnn_triton.attention.hopper.walks import BACKWARDS, Walk
from hipdnn_triton.attention.hopper.work_tiles import NO_MORE_WORK
from hipdnn_triton.attention.modifiers import Modifiers, load_bias
from hipdnn_triton.attention.softmax import RowOutputs
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.common.hopper import compiler_hints, pipeline
from hipdnn_triton.common.hopper.pipeline import slot_at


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
    iteration = 0
    task = receive_task(storage, shape, modifiers, 0, TILING, GROUP)
    walk = first_walk(shape, task.work, task.tiles, TILING)
    state, correction, packed_p = _prologue(storage, shape, modifiers, task, walk, TILING, GROUP)

    while task.work.head != NO_MORE_WORK:
        accumulator = layouts.zeros(TILING.v_width)
        walk = next_walk(walk, shape, task.work, task.tiles, TILING)
        while walks.goes_on(walk, task.tiles, BACKWARDS):
            iteration += 1
            accumulator, packed_p, state, correction = _iterate(
                accumulator, packed_p, state, correction, storage, shape, modifiers, task, walk,
                iteration, TILING, GROUP, STARTS_TASK=False,
            )  # fmt: skip
            walk = next_walk(walk, shape, task.work, task.tiles, TILING)
        pipeline.release(storage.q_ring, task.number)

        # This iteration completes the old task's accumulator, and begins the new task's state.
        old_task, old_state = task, state
        task = receive_task(storage, shape, modifiers, task.number + 1, TILING, GROUP)
        walk = first_walk(shape, task.work, task.tiles, TILING)
        iteration += 1
        state = fp8_softmax.initial_state(TILING)
        accumulator, packed_p, state, correction = _iterate(
            accumulator, packed_p, state, correction, storage, shape, modifiers, task, walk,
            iteration, TILING, GROUP, STARTS_TASK=True,
        )  # fmt: skip
        fp8_softmax.epilogue(
            o,
            storage.o.index(GROUP),
            row_outputs,
            accumulator,
            old_state,
            modifiers,
            old_task,
            TILING,
        )


@gluon.jit
def _prologue(
    storage: ForwardStorage,
    shape: ProblemShape,
    modifiers: Modifiers,
    task: ForwardTask,
    walk: Walk,
    TILING: gl.constexpr,
    GROUP: gl.constexpr,
) -> tl.tuple:
    """The block's iteration 0, which has no earlier P to multiply."""
    iteration = 0
    bias = load_bias(modifiers, tile_indices(shape, task, walk.tile, TILING), walks.is_full(walk))
    pipeline.wait_until_full(storage.k_ring, iteration)
    scores = warpgroup_mma_wait(
        0, deps=[start_scores(own_q(storage, task, TILING, GROUP), storage, iteration, TILING)]
    )

    logits = masked_logits(scores, bias, shape, modifiers, task, walk, TILING, STARTS_TASK=True)
    state = fp8_softmax.initial_state(TILING)
    tile_max = layouts.row_max(logits)
    new_max, offset = fp8_softmax.new_max_and_offset(state, tile_max, modifiers, task)
    p, state, correction = fp8_softmax.update(state, logits, new_max, offset, modifiers, task)
    packed_p = fp8_operands.pack_fours(p)

    pipeline.wait_until_full(storage.k_ring, iteration + 1)
    pipeline.wait_until_full(storage.v_ring, iteration)
    return state, correction, packed_p


@gluon.jit
def _iterate(
    accumulator: Tile,
    packed_p: Tile,
    state: LiftedState,
    correction: Tile,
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
    """Corrects the accumulator, adds the previous P times its V, and computes a tile's P."""
    bias = load_bias(modifiers, tile_indices(shape, task, walk.tile, TILING), walks.is_full(walk))

    # The iteration before has waited for both slots.
    scores = start_scores(own_q(storage, task, TILING, GROUP), storage, iteration, TILING)
    pv = fp8_operands.start_pv(packed_p, slot_at(storage.v, iteration - 1))
    has_next = task.work.head != NO_MORE_WORK if STARTS_TASK else 1
    _prepare_next_iteration(storage, iteration, has_next)

    # Products end in order, so with one still running, S is ready.
    scores = warpgroup_mma_wait(1, deps=[scores])
    logits = masked_logits(scores, bias, shape, modifiers, task, walk, TILING, STARTS_TASK)
    tile_max = layouts.row_max(logits)
    new_max, offset = fp8_softmax.new_max_and_offset(state, tile_max, modifiers, task)
    offset = compiler_hints.end_basic_block(offset, storage.v_ring, iteration - 1)

    pv = layouts.with_16_bit_layout(warpgroup_mma_wait(0, deps=[pv]))
    accumulator = accumulator * layouts.per_row(correction, TILING.v_width) + pv
    p, state, correction = fp8_softmax.update(state, logits, new_max, offset, modifiers, task)
    return accumulator, fp8_operands.pack_fours(p), state, correction


@gluon.jit
def _prepare_next_iteration(storage: ForwardStorage, iteration: Scalar, has_next: Scalar) -> None:
    """Releases the slots of the iteration before, and waits for those of the next, if any."""
    gl.static_assert(storage.q_ring.full.shape[0] > 1, "the next one may be of the next work tile")
    pipeline.release(storage.k_ring, iteration - 1)
    pipeline.release(storage.v_ring, iteration - 2, only_if=iteration > 1)
    pipeline.wait_until_full(storage.k_ring, iteration + has_next)
    pipeline.wait_until_full(storage.v_ring, iteration - 1 + has_next)
