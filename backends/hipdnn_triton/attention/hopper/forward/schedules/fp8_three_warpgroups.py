"""The FP8 schedule for three warpgroups, for long sequences with no block mask.

Each has the registers for only one thing at a time, so its loop is the plain one: S, softmax, P V.
While it waits for a product, the other two keep the SM busy. It deals with its barriers during
those waits: a tile's slot is awaited one iteration early, and released one iteration late.
"""

import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import warpgroup_mma_wait

from hipdnn_triton.attention import tile_ranges
from hipdnn_triton.attention.geometry import ProblemShape, WorkTile
from hipdnn_triton.attention.hopper import layouts, walks
from hipdnn_triton.attention.hopper.forward import fp8_operands, fp8_softmax
from hipdnn_triton.attention.hopper.forward.storage import ForwardStorage
from hipdnn_triton.attention.hopper.forward.task import (
    ForwardTask,
    masked_logits,
    next_walk,
    own_q,
    receive_task,
    start_scores,
)
from hipdnn_triton.attention.hopper.layouts import WARPGROUP_ROWS
from hipdnn_triton.attention.hopper.results import Result
from hipdnn_triton.attention.hopper.walks import BACKWARDS
from hipdnn_triton.attention.hopper.work_tiles import NO_MORE_WORK
from hipdnn_triton.attention.modifiers import Modifiers
from hipdnn_triton.attention.softmax import RowOutputs
from hipdnn_triton.attention.tile_ranges import TileRange
from hipdnn_triton.common.field_types import Scalar
from hipdnn_triton.common.hopper import pipeline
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
    ring, iteration = storage.k_ring, 0  # It is V's ring too.
    task = receive_task(storage, shape, modifiers, 0, TILING, GROUP)
    while task.work.head != NO_MORE_WORK:
        accumulator = layouts.zeros(TILING.v_width)
        state = fp8_softmax.initial_state(TILING)
        task, iteration = _skip_hidden_tiles(task, iteration, storage, shape, TILING, GROUP)
        walk = walks.start(shape, task.work, task.work.head, task.tiles, TILING, BACKWARDS)
        pipeline.wait_until_full(ring, iteration, walks.goes_on(walk, task.tiles, BACKWARDS))
        while walks.goes_on(walk, task.tiles, BACKWARDS):
            scores = start_scores(own_q(storage, task, TILING, GROUP), storage, iteration, TILING)
            pipeline.release(ring, iteration - 1, only_if=iteration > 0)
            scores = warpgroup_mma_wait(0, deps=[scores])

            logits = masked_logits(
                scores, 0.0, shape, modifiers, task, walk, TILING, STARTS_TASK=False
            )
            # The other warpgroups fill the waits of this one chain, which has fewer instructions.
            tile_max = gl.max(logits, 1)
            new_max, offset = fp8_softmax.new_max_and_offset(state, tile_max, modifiers, task)
            p, state, correction = fp8_softmax.update(
                state, logits, new_max, offset, modifiers, task
            )
            packed_p = fp8_operands.pack_fours(p)

            pv = fp8_operands.start_pv(packed_p, slot_at(storage.v, iteration))
            iteration += 1
            walk = next_walk(walk, shape, task.work, task.tiles, TILING)
            pipeline.wait_until_full(ring, iteration, walks.goes_on(walk, task.tiles, BACKWARDS))
            pv = warpgroup_mma_wait(0, deps=[pv])
            accumulator *= layouts.per_row(correction, TILING.v_width)
            accumulator += layouts.with_16_bit_layout(pv)
        pipeline.release(storage.q_ring, task.number)
        fp8_softmax.epilogue(
            o, storage.o.index(GROUP), row_outputs, accumulator, state, modifiers, task, TILING
        )
        task = receive_task(storage, shape, modifiers, task.number + 1, TILING, GROUP)


@gluon.jit
def _skip_hidden_tiles(
    task: ForwardTask,
    iteration: Scalar,
    storage: ForwardStorage,
    shape: ProblemShape,
    TILING: gl.constexpr,
    GROUP: gl.constexpr,
) -> tl.tuple:
    """Passes over the block's last tiles of keys, where these 64 rows see none of them."""
    work = task.work
    own_rows = WorkTile(
        batch=work.batch,
        head=work.head,
        row_tile=work.row_tile * TILING.consumers + GROUP,
        query_count=work.query_count,
        key_count=work.key_count,
        first_row_block=work.first_row_block,
    )
    own_tiles = tile_ranges.column_tiles(shape, own_rows, WARPGROUP_ROWS, TILING.columns)
    end = gl.maximum(own_tiles.end, task.tiles.first)
    for _ in range(end, task.tiles.end):
        pipeline.release(storage.k_ring, iteration - 1, only_if=iteration > 0)
        pipeline.wait_until_full(storage.k_ring, iteration)
        iteration += 1
    tiles = TileRange(task.tiles.first, own_tiles.first_unmasked, own_tiles.end_unmasked, end)
    return ForwardTask(task.number, work, task.first_row, tiles, task.head_state), iteration
