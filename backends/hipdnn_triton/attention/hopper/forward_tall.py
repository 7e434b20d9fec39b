"""The forward schedule for three warpgroups, in FP8 and with no block mask.

Each has the registers for only one thing at a time, and the other two fill its waits.
"""

import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import warpgroup_mma_wait

from hipdnn_triton.attention import geometry
from hipdnn_triton.attention.geometry import Shape, TileRange, Work
from hipdnn_triton.attention.hopper import fp8, layouts
from hipdnn_triton.attention.hopper.forward_parts import (
    Job,
    Shared,
    masked_logits,
    no_rows,
    receive,
    start_scores,
    store_output,
    weights_of,
    with_maxima,
)
from hipdnn_triton.attention.hopper.layouts import WARPGROUP_ROWS
from hipdnn_triton.attention.hopper.mailbox import NO_MORE_WORK
from hipdnn_triton.attention.modifiers import Modifiers
from hipdnn_triton.attention.softmax import RowOutputs
from hipdnn_triton.common.hopper import pipeline
from hipdnn_triton.common.hopper.pipeline import slot_at
from hipdnn_triton.common.views import View


@gluon.jit
def attend_tall(
    o: View,
    row_outputs: RowOutputs,
    shared: Shared,
    shape: Shape,
    modifiers: Modifiers,
    TILE: gl.constexpr,
    GROUP: gl.constexpr,
) -> None:
    steps = 0
    job = receive(shared, shape, modifiers, 0, TILE, GROUP)
    while job.work.head != NO_MORE_WORK:
        output, rows = layouts.zeros(TILE.v_width), no_rows(TILE)
        job, steps = _past_hidden_tiles(job, steps, shared, shape, TILE, GROUP)
        for tile in range(job.tiles.end - 1, job.tiles.first - 1, -1):
            pipeline.wait_until_full(shared.k_ring, steps)
            products = warpgroup_mma_wait(0, deps=[start_scores(shared, job, steps, TILE, GROUP)])
            pipeline.release(shared.k_ring, steps)
            logits = masked_logits(products, 0.0, shape, modifiers, job, tile, TILE, False)
            seen = with_maxima(rows, logits, shared, modifiers, job, TILE)
            weights, rows, correction = weights_of(
                logits, rows, seen, shared, shape, modifiers, job, tile, TILE
            )
            p = fp8.packed(weights)
            pipeline.wait_until_full(shared.v_ring, steps)
            added = warpgroup_mma_wait(0, deps=[fp8.start_output(p, slot_at(shared.v, steps))])
            pipeline.release(shared.v_ring, steps)
            output = output * layouts.per_row(correction, TILE.v_width) + layouts.as_usual(added)
            steps += 1
        pipeline.release(shared.q_ring, job.number)
        store_output(o, row_outputs, output, rows, shared, modifiers, job, TILE)
        job = receive(shared, shape, modifiers, job.number + 1, TILE, GROUP)


@gluon.jit
def _past_hidden_tiles(
    job: Job,
    steps: gl.tensor,
    shared: Shared,
    shape: Shape,
    TILE: gl.constexpr,
    GROUP: gl.constexpr,
) -> tl.tuple:
    """Hand back the block's last tiles where these 64 rows see none of them, and keep the rest."""
    work, row_tile = job.work, job.work.tile * TILE.groups + GROUP
    share = Work(work.batch, work.head, row_tile, work.queries, work.keys, work.first_granule)
    own = geometry.column_tiles(shape, share, WARPGROUP_ROWS, TILE.columns)
    end = gl.maximum(own.end, job.tiles.first)
    for _ in range(end, job.tiles.end):
        pipeline.wait_until_full(shared.k_ring, steps)
        pipeline.release(shared.k_ring, steps)
        pipeline.wait_until_full(shared.v_ring, steps)
        pipeline.release(shared.v_ring, steps)
        steps += 1
    tiles = TileRange(job.tiles.first, own.first_whole, own.end_whole, end)
    return Job(job.number, work, job.first_row, tiles, job.head_state), steps
