"""A consumer warpgroup of the FP8 backward kernel: its loop, and the order of its products.

In FP8, S and dP are too short for the other warpgroup to compute its P and dS beside them. So a
warpgroup has one turn at the tensor cores in each iteration, for the three gradients of one tile
and then the S and dP of the next. It computes P and dS during the other's turn.
"""

from typing import NamedTuple

import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import tma, warpgroup_mma, warpgroup_mma_wait

from hipdnn_triton.attention.backward.row_terms import first_row_term
from hipdnn_triton.attention.geometry import ProblemShape, WorkTile
from hipdnn_triton.attention.hopper import layouts, results, wgmma, work_tiles
from hipdnn_triton.attention.hopper.backward import dq_accumulator, p_and_ds
from hipdnn_triton.attention.hopper.backward.fp8.records import Fp8Outputs, Fp8Storage
from hipdnn_triton.attention.hopper.backward.records import (
    BackwardTask,
    Residuals,
    own_rows,
    streamed_tiles,
)
from hipdnn_triton.attention.hopper.layouts import WARPGROUP_ROWS
from hipdnn_triton.attention.hopper.results import Result
from hipdnn_triton.attention.hopper.walks import Walk
from hipdnn_triton.attention.hopper.work_tiles import NO_MORE_WORK
from hipdnn_triton.attention.modifiers import Modifiers, head_state
from hipdnn_triton.attention.scaling import OutputScaling, scaled_gradient
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.common.hopper import compiler_hints, ping_pong, pipeline
from hipdnn_triton.common.hopper.pipeline import CONSUMERS, slot_at
from hipdnn_triton.runtime.triton_internals import RELEASE

# From this release on, the loop spills registers unless dP is kept behind the code before it.
_HOLDS_DP_BACK = gl.constexpr(RELEASE >= (3, 9))


class Carried(NamedTuple):
    """What the loop carries. The last three are words that each hold two values in bfloat16."""

    dk: Tile
    dv: Tile
    p: Tile
    ds: Tile
    largest_ds: Tile  # The magnitudes that each thread has seen.


@gluon.jit
def consumer(
    outputs: Fp8Outputs,
    residuals: Residuals,
    storage: Fp8Storage,
    shape: ProblemShape,
    heads_per_block: Scalar,
    modifiers: Modifiers,
    TILING: gl.constexpr,
    GROUP: gl.constexpr,
) -> None:
    if GROUP == 1:  # Warpgroup 0 goes first.
        ping_pong.hand_over(GROUP, CONSUMERS)
    no_words = gl.zeros_like(wgmma.pack_pairs(layouts.zeros(TILING.columns), gl.bfloat16))
    received, iteration, largest_ds = 0, 0, gl.zeros_like(_largest_in_threads(no_words))
    work = work_tiles.receive(storage.queue, storage.stationary_ring, received, shape)
    while work.head != NO_MORE_WORK:
        tiles = p_and_ds.mark_residuals(streamed_tiles(shape, work, TILING), residuals)
        first_row = work.row_tile * TILING.rows + GROUP * WARPGROUP_ROWS
        dk, dv = layouts.zeros(TILING.qk_width), layouts.zeros(TILING.v_width)
        first_head = work.head * heads_per_block
        end_head = gl.where(tiles.first < tiles.end, first_head + heads_per_block, first_head)
        for head in range(first_head, end_head):
            state = head_state(modifiers, work.batch, head)
            task = BackwardTask(received, work, head, first_row, tiles, state, residuals.base)
            carried = _iterate(
                Carried(dk, dv, no_words, no_words, largest_ds), outputs, storage, shape, modifiers,
                task, tiles.first, iteration, TILING, GROUP, IS_FIRST=True, IS_LAST=False,
            )  # fmt: skip
            for tile in range(tiles.first + 1, tiles.end):
                iteration += 1
                carried = _iterate(
                    carried, outputs, storage, shape, modifiers,
                    task, tile, iteration, TILING, GROUP, IS_FIRST=False, IS_LAST=False,
                )  # fmt: skip
            iteration += 1
            carried = _iterate(
                carried, outputs, storage, shape, modifiers,
                task, tiles.end, iteration, TILING, GROUP, IS_FIRST=False, IS_LAST=True,
            )  # fmt: skip
            dk, dv, largest_ds = carried.dk, carried.dv, carried.largest_ds
        pipeline.release(storage.stationary_ring, received)
        _store(outputs.dk, outputs.dk_scaling, dk * modifiers.scale.early, storage, work, GROUP)
        _store(outputs.dv, outputs.dv_scaling, dv, storage, work, GROUP)
        received += 1
        work = work_tiles.receive(storage.queue, storage.stationary_ring, received, shape)

    if modifiers.amax_ds is not None:  # A bfloat16 is the upper half of a float32.
        bits = gl.maximum(largest_ds & 0x7FFF0000, largest_ds << 16 & 0x7FFF0000)
        gl.atomic_max(modifiers.amax_ds, gl.max(gl.max(bits, 1), 0), sem="relaxed")
    if GROUP == 0:  # Take the last hand-over, so that no barrier is left half passed.
        ping_pong.wait(GROUP)
    tma.store_wait(0)  # Shared memory must outlive the stores that read it.


@gluon.jit
def _iterate(
    carried: Carried,
    outputs: Fp8Outputs,
    storage: Fp8Storage,
    shape: ProblemShape,
    modifiers: Modifiers,
    task: BackwardTask,
    tile: Scalar,
    iteration: Scalar,
    TILING: gl.constexpr,
    GROUP: gl.constexpr,
    IS_FIRST: gl.constexpr,
    IS_LAST: gl.constexpr,
) -> Carried:
    """Adds the gradients of the tile before, unless first. Computes P and dS, unless last."""
    dk, dv, packed_p, packed_ds, largest_ds = carried
    slot = compiler_hints.recomputed_here(pipeline.slot_index(storage.k, task.number))
    if not IS_FIRST:
        before = iteration - 1
        p = wgmma.pairs_as_left_operand(packed_p, gl.bfloat16, TILING.v_width)
        ds = wgmma.pairs_as_left_operand(packed_ds, gl.bfloat16, TILING.qk_width)
        pipeline.wait_until_full(storage.wide_ring, before)
        ping_pong.wait(GROUP)
        dv = warpgroup_mma(p, slot_at(storage.wide_do, before), dv, is_async=True)
        dk = warpgroup_mma(ds, slot_at(storage.wide_q, before), dk, is_async=True)
        dq = dq_accumulator.start_product(
            storage.wide_k.index(slot), storage, before, TILING, GROUP
        )
        if IS_LAST:
            ping_pong.hand_over(GROUP, CONSUMERS)
        # S takes the registers of P and dS, which are in use until their products end.
        dv, dk, p, ds = warpgroup_mma_wait(1, deps=[dv, dk, p, ds])
    if not IS_LAST:
        pipeline.wait_until_full(storage.narrow_ring, iteration)
        k, v = own_rows(storage.k.index(slot), GROUP), own_rows(storage.v.index(slot), GROUP)
        scores = wgmma.start_product(k, slot_at(storage.q, iteration), TILING.qk_depth)
        if not IS_FIRST:  # dP must wait for dQ's registers, and the tensor cores should not.
            ping_pong.hand_over(GROUP, CONSUMERS)
    if not IS_FIRST:
        pipeline.release(storage.wide_ring, before)
        dq = warpgroup_mma_wait(0 if IS_LAST else 1, deps=[dq])
        first_query = first_row_term(shape, task.work, task.head) + (tile - 1) * TILING.columns
        dq_accumulator.add(outputs.dq_accumulator, first_query, dq, storage, TILING, GROUP)
    if not IS_LAST:
        if _HOLDS_DP_BACK:
            compiler_hints.keep_order()
        dp = wgmma.start_product(v, slot_at(storage.do, iteration), TILING.v_depth)
        packed_p, packed_ds = _p_and_ds(
            scores, dp, storage, shape, modifiers, task, tile, iteration, TILING, GROUP
        )
        if modifiers.amax_ds is not None:
            largest_ds = _larger(largest_ds, _largest_in_threads(packed_ds))
    return Carried(dk, dv, packed_p, packed_ds, largest_ds)


@gluon.jit
def _p_and_ds(
    scores: Tile,
    dp: Tile,
    storage: Fp8Storage,
    shape: ProblemShape,
    modifiers: Modifiers,
    task: BackwardTask,
    tile: Scalar,
    iteration: Scalar,
    TILING: gl.constexpr,
    GROUP: gl.constexpr,
) -> tl.tuple:
    """Both in pairs, from products that are still running. It also shares dS."""
    scores = layouts.with_16_bit_layout(warpgroup_mma_wait(1, deps=[scores]))
    tile = compiler_hints.recomputed_here(tile)  # Or the first tile's mask would serve all heads.
    walk = Walk(tile, kept=gl.cast(1, gl.uint32), full=gl.cast(0, gl.uint32))
    p = p_and_ds.plain_p(scores, storage, shape, modifiers, task, walk, iteration, TILING, GROUP)
    p = compiler_hints.end_basic_block(p, storage.stationary_ring, task.number)
    dp = layouts.with_16_bit_layout(warpgroup_mma_wait(0, deps=[dp]))
    delta = p_and_ds.read_row_terms(storage.delta, shape, task, iteration, TILING, GROUP)
    packed_ds = wgmma.pack_pairs(p * (dp - delta), gl.bfloat16)
    ds = wgmma.pairs_as_left_operand(packed_ds, gl.bfloat16, TILING.qk_width)
    dq_accumulator.share_ds(ds, storage, iteration, GROUP)
    pipeline.release(storage.narrow_ring, iteration)
    return wgmma.pack_pairs(p, gl.bfloat16), packed_ds


@gluon.jit
def _larger(a: Tile, b: Tile) -> Tile:
    """In magnitude, for each half of a word. A NaN wins, and the sign means nothing."""
    MAX: gl.constexpr = "max.NaN.xorsign.abs.bf16x2 $0, $1, $2;"
    return gl.inline_asm_elementwise(MAX, "=r,r,r", [a, b], gl.int32, is_pure=True, pack=1)


@gluon.jit
def _largest_in_threads(words: Tile) -> Tile:
    """The axes after the rows are groups of 8 columns, and the four threads that share a row."""
    return gl.reduce(words.reshape(words.shape[0], words.shape[1] // 4, 4), 1, _larger)


@gluon.jit
def _store(
    result: Result,
    scaling: OutputScaling,
    gradient: Tile,
    storage: Fp8Storage,
    work: WorkTile,
    GROUP: gl.constexpr,
) -> None:
    first_row = (work.row_tile * CONSUMERS + GROUP) * WARPGROUP_ROWS
    exists = layouts.row_indices(first_row, gradient.shape[1]) < work.key_count
    gradient = scaled_gradient(gradient, scaling, exists)
    staging = dq_accumulator.as_staging(storage, result, GROUP)
    results.store_rows(result, staging, work.batch, work.head, first_row, work.key_count, gradient)
