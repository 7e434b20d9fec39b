"""The arithmetic between the backward kernel's products: P from S, and dS from P and dP.

The accumulators leave few registers for it, so values are loaded and computed just in time.
"""

import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from hipdnn_triton.attention import geometry, masks, softmax
from hipdnn_triton.attention.backward.row_terms import first_row_term
from hipdnn_triton.attention.geometry import ProblemShape
from hipdnn_triton.attention.hopper import bias_tiles, layouts, walks, work_tiles
from hipdnn_triton.attention.hopper.backward.records import (
    BackwardStorage,
    BackwardTask,
    Residuals,
    own_rows,
)
from hipdnn_triton.attention.hopper.walks import Walk
from hipdnn_triton.attention.modifiers import Modifiers, load_bias, masked, score_gradients
from hipdnn_triton.attention.softmax import INFINITY
from hipdnn_triton.attention.tile_ranges import TileRange
from hipdnn_triton.codegen.scalar_functions import LOG2_E
from hipdnn_triton.common import philox
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.common.hopper import compiler_hints
from hipdnn_triton.common.hopper.pipeline import slot_at

# As the end of a task's unmasked tiles, this sends every tile down the masked tiles' slower path,
# and tells that path to apply the residuals. So the usual path has no branch or register for them.
_HAS_RESIDUALS = gl.constexpr(-1)


@gluon.jit
def mark_residuals(tiles: TileRange, residuals: Residuals) -> TileRange:
    are_needed = compiler_hints.uniform(gl.load(residuals.are_needed)) != 0
    return TileRange(
        first=tiles.first,
        first_unmasked=tiles.first_unmasked,
        end_unmasked=gl.where(are_needed, _HAS_RESIDUALS, tiles.end_unmasked),
        end=tiles.end,
    )


@gluon.jit
def read_row_terms(
    slots: gl.shared_memory_descriptor,
    shape: ProblemShape,
    task: BackwardTask,
    iteration: Scalar,
    TILING: gl.constexpr,
    GROUP: gl.constexpr,
) -> Tile:
    """The stats or the deltas of a tile's queries, ready to broadcast."""
    LAYOUT: gl.constexpr = layouts.accumulator_layout(TILING.columns)
    if shape.transposed:
        return slot_at(slots, iteration).load(gl.SliceLayout(0, LAYOUT))[None, :]
    else:
        return own_rows(slot_at(slots, task.number), GROUP).load(gl.SliceLayout(1, LAYOUT))[:, None]


@gluon.jit
def _load_residuals(
    shape: ProblemShape, task: BackwardTask, tile: Scalar, TILING: gl.constexpr
) -> Tile:
    """Ready to broadcast. No part of their addresses may take registers from the usual path."""
    head = compiler_hints.recomputed_here(task.head)
    start = task.residuals + first_row_term(shape, task.work, head)
    if shape.transposed:
        by_thread, constant = masks.split_column_offsets(layouts.column_offsets(TILING.columns))
        return gl.load(start + tile * TILING.columns + by_thread + constant)[None, :]
    else:
        return gl.load(start + layouts.row_indices(task.first_row, TILING.columns))[:, None]


@gluon.jit
def draw_dropout_early(
    storage: BackwardStorage,
    shape: ProblemShape,
    modifiers: Modifiers,
    task: BackwardTask,
    tile: Scalar,
    TILING: gl.constexpr,
) -> None:
    """Runs Philox during the products. `with_options` asks again, and the compiler reuses this."""
    if modifiers.dropout.seed is not None:
        rows = layouts.paired_rows(layouts.row_indices(task.first_row, TILING.columns))
        columns = tile * TILING.columns + layouts.column_offsets(TILING.columns)
        indices = geometry.score_indices(shape, task.work, task.head, rows, columns)
        words = philox.random_words(task.head_state.dropout_stream, indices.queries, indices.keys)
        as_floats = words.to(gl.float32, bitcast=True)
        compiler_hints.end_basic_block(as_floats, storage.stationary_ring, task.number)


@gluon.jit
def plain_p(
    scores: Tile,
    storage: BackwardStorage,
    shape: ProblemShape,
    modifiers: Modifiers,
    task: BackwardTask,
    walk: Walk,
    iteration: Scalar,
    TILING: gl.constexpr,
    GROUP: gl.constexpr,
) -> Tile:
    """P, where the only modifiers are the scale and a mask function."""
    rows = layouts.row_indices(task.first_row, TILING.columns)
    tile, is_full = walk.tile, walks.is_full(walk)
    needs_mask = work_tiles.needs_mask(shape, task.tiles, tile, is_full)
    if modifiers.mask_mod.function is not None:
        needs_mask |= ~is_full
    # Each branch reads the stats as it uses them. One read up here would hold a register for each
    # of a thread's columns across the branch, and the loop would spill.
    if needs_mask:
        stats = read_row_terms(storage.stats, shape, task, iteration, TILING, GROUP)
        logits = softmax.scaled_early(scores, modifiers.scale, task.head_state.descale)
        p = softmax.recomputed_p(logits, stats, 0.0)
        if task.tiles.end_unmasked == _HAS_RESIDUALS:
            p *= gl.exp2(-_load_residuals(shape, task, tile, TILING))
        if modifiers.mask_mod.function is not None and not is_full:
            first_column = compiler_hints.recomputed_here(tile) * TILING.columns
            columns = first_column + layouts.column_offsets(TILING.columns)
            indices = geometry.score_indices(shape, task.work, task.head, rows, columns)
            p = masked(p, modifiers.mask_mod, (), indices)
            p = gl.where(p == -INFINITY, 0.0, p)
        is_visible = work_tiles.visible(shape, task.work, task.head, rows, tile, is_full, TILING)
        p = gl.where(is_visible, p, 0.0)
    else:  # No stats are large here, so one multiply-add gives the exponent well enough.
        # The hint keeps the compiler from merging the two reads again.
        iteration_here = compiler_hints.recomputed_here(iteration)
        stats = read_row_terms(storage.stats, shape, task, iteration_here, TILING, GROUP)
        scale = modifiers.scale.early * task.head_state.descale
        p = gl.exp2(scores * (scale * LOG2_E) - stats * LOG2_E)
    return p


@gluon.jit
def with_options(
    scores: Tile,
    dp: Tile,
    storage: BackwardStorage,
    shape: ProblemShape,
    modifiers: Modifiers,
    task: BackwardTask,
    walk: Walk,
    iteration: Scalar,
    TILING: gl.constexpr,
    GROUP: gl.constexpr,
) -> tl.tuple:
    """P after dropout, and dS, under any modifiers."""
    tile, is_full = walk.tile, walks.is_full(walk)
    # Without these two hints the compiler carries an address for each score's bias, and spills.
    rows = layouts.paired_rows(layouts.row_indices(task.first_row, TILING.columns))
    tile_here = compiler_hints.recomputed_here(tile)
    columns = tile_here * TILING.columns + layouts.column_offsets(TILING.columns)
    indices = geometry.score_indices(shape, task.work, task.head, rows, columns)

    # Residuals are applied last, on the rare path, unless a user's function may not be linear.
    IS_LINEAR: gl.constexpr = modifiers.score_mod_bprop.function is None
    residuals = 0.0 if IS_LINEAR else _load_residuals(shape, task, tile, TILING)
    if storage.bias.dtype.is_floating():  # TMA has loaded it.
        slot = slot_at(storage.bias, iteration)
        bias = bias_tiles.read(slot, modifiers, is_full, shape.transposed, GROUP)
    else:
        bias = load_bias(modifiers, indices, is_full)
    # These come after the bias, so that they hold no registers during its branch.
    delta = read_row_terms(storage.delta, shape, task, iteration, TILING, GROUP)
    stats = read_row_terms(storage.stats, shape, task, iteration, TILING, GROUP)
    p, _dlogits, ds = score_gradients(
        scores, dp, stats, residuals, delta, modifiers, task.head_state, indices, is_full, bias
    )
    if work_tiles.needs_mask(shape, task.tiles, tile, is_full):
        if IS_LINEAR and task.tiles.end_unmasked == _HAS_RESIDUALS:
            factor = gl.exp2(-_load_residuals(shape, task, tile, TILING))
            p, ds = p * factor, ds * factor
        is_visible = work_tiles.visible(
            shape, task.work, task.head, rows, tile_here, is_full, TILING
        )
        p, ds = gl.where(is_visible, p, 0.0), gl.where(is_visible, ds, 0.0)
    return p, ds
