"""A consumer warpgroup's *task*, its 64 rows of a work tile, and that task's logits."""

from typing import NamedTuple

from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from hipdnn_triton.attention import geometry, tile_ranges
from hipdnn_triton.attention.geometry import ProblemShape, ScoreIndices, WorkTile
from hipdnn_triton.attention.hopper import layouts, walks, wgmma, work_tiles
from hipdnn_triton.attention.hopper.forward.storage import ForwardStorage
from hipdnn_triton.attention.hopper.layouts import WARPGROUP_ROWS
from hipdnn_triton.attention.hopper.walks import BACKWARDS, Walk
from hipdnn_triton.attention.modifiers import HeadState, Modifiers, head_state, modified_scores
from hipdnn_triton.attention.score_tensors import ScoreView, score_pointers
from hipdnn_triton.attention.softmax import INFINITY
from hipdnn_triton.attention.tile_ranges import TileRange
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.common.hopper import compiler_hints
from hipdnn_triton.common.hopper.pipeline import slot_at

_PAST_ALL_ROWS = gl.constexpr(2**29)
_CACHE_LINE_BITS = gl.constexpr(1024)


class ForwardTask(NamedTuple):
    number: Scalar  # How many work tiles the block had before this one.
    work: WorkTile
    first_row: Scalar
    tiles: TileRange
    head_state: HeadState


@gluon.jit
def _safe_head(work: WorkTile) -> Scalar:
    """The work tile that ends the queue has head -1, which must not get into an address."""
    return gl.maximum(work.head, 0)


@gluon.jit
def key_tiles(shape: ProblemShape, work: WorkTile, TILING: gl.constexpr) -> TileRange:
    """There is always one, wholly masked if need be, so that the pipeline has no gap."""
    tiles = tile_ranges.column_tiles(shape, work, TILING.rows, TILING.columns)
    end = gl.maximum(tiles.end, 1)
    return TileRange(
        first=gl.minimum(tiles.first, end - 1),
        first_unmasked=tiles.first_unmasked,
        end_unmasked=tiles.end_unmasked,
        end=end,
    )


@gluon.jit
def first_walk(shape: ProblemShape, work: WorkTile, tiles: TileRange, TILING: gl.constexpr) -> Walk:
    """Tiles go from last to first. If the block mask hides all, it stops at a hidden one."""
    walk = walks.start(shape, work, _safe_head(work), tiles, TILING, BACKWARDS)
    return Walk(gl.maximum(walk.tile, tiles.first), walk.kept, walk.full)


@gluon.jit
def next_walk(
    walk: Walk, shape: ProblemShape, work: WorkTile, tiles: TileRange, TILING: gl.constexpr
) -> Walk:
    return walks.step(walk, shape, work, _safe_head(work), tiles, TILING, BACKWARDS)


@gluon.jit
def receive_task(
    storage: ForwardStorage,
    shape: ProblemShape,
    modifiers: Modifiers,
    number: Scalar,
    TILING: gl.constexpr,
    GROUP: gl.constexpr,
) -> ForwardTask:
    """Waits until the producer has posted the work tile, and its Q has arrived."""
    work = work_tiles.receive(storage.queue, storage.q_ring, number, shape)
    return ForwardTask(
        number=number,
        work=work,
        first_row=work.row_tile * TILING.rows + GROUP * WARPGROUP_ROWS,
        head_state=head_state(modifiers, work.batch, _safe_head(work)),
        tiles=key_tiles(shape, work, TILING),
    )


@gluon.jit
def task_before_first(shape: ProblemShape, modifiers: Modifiers) -> ForwardTask:
    """It has no tiles, and its rows are past any sequence's end, so it stores nothing."""
    zero = gl.cast(0, gl.int32)
    return ForwardTask(
        number=zero - 1,
        work=geometry.work_tile(shape, zero, zero, zero),
        first_row=zero + _PAST_ALL_ROWS,
        head_state=head_state(modifiers, zero, zero),
        tiles=TileRange(zero, zero, zero, zero),
    )


@gluon.jit
def tile_indices(
    shape: ProblemShape, task: ForwardTask, tile: Scalar, TILING: gl.constexpr
) -> ScoreIndices:
    queries = layouts.row_indices(task.first_row, TILING.columns)
    keys = tile * TILING.columns + layouts.column_offsets(TILING.columns)
    return geometry.score_indices(shape, task.work, _safe_head(task.work), queries, keys)


@gluon.jit
def prefetch_bias(
    bias: ScoreView, shape: ProblemShape, task: ForwardTask, tile: Scalar, TILING: gl.constexpr
) -> None:
    """Into the L2 cache: a load from further away outlasts the product that should hide it."""
    if bias.query_stride is not None and bias.key_stride is not None:
        PER_LINE: gl.constexpr = _CACHE_LINE_BITS // bias.base.dtype.element_ty.primitive_bitwidth
        LINES: gl.constexpr = (TILING.columns + PER_LINE - 1) // PER_LINE
        LAYOUT: gl.constexpr = gl.BlockedLayout([1, 1], [16, 2], [4, 1], [1, 0])  # A line a thread.
        queries = task.first_row + gl.arange(0, WARPGROUP_ROWS, gl.SliceLayout(1, LAYOUT))
        lines = gl.arange(0, LINES, gl.SliceLayout(0, LAYOUT))
        keys = gl.maximum(tile, task.tiles.first) * TILING.columns + lines * PER_LINE
        indices = geometry.score_indices(shape, task.work, _safe_head(task.work), queries, keys)
        pointers, inside = score_pointers(bias, indices)
        pointers = gl.where(inside, pointers, bias.base)
        gl.inline_asm_elementwise(
            "prefetch.global.L2 [$1];", "=r,l", [pointers], gl.int32, is_pure=False, pack=1
        )


@gluon.jit
def own_q(
    storage: ForwardStorage, task: ForwardTask, TILING: gl.constexpr, GROUP: gl.constexpr
) -> gl.shared_memory_descriptor:
    return slot_at(storage.q, task.number * TILING.consumers + GROUP)


@gluon.jit
def start_scores(q: Tile, storage: ForwardStorage, iteration: Scalar, TILING: gl.constexpr) -> Tile:
    """Starts S = Q K^T. The caller has waited until K's slot is full."""
    return wgmma.start_product(q, slot_at(storage.k, iteration), TILING.qk_depth)


@gluon.jit
def masked_logits(
    scores: Tile,
    bias: Tile,
    shape: ProblemShape,
    modifiers: Modifiers,
    task: ForwardTask,
    walk: Walk,
    TILING: gl.constexpr,
    STARTS_TASK: gl.constexpr,
) -> Tile:
    tile, is_full = walk.tile, walks.is_full(walk)
    indices = tile_indices(shape, task, tile, TILING)
    scores = layouts.with_16_bit_layout(scores)
    logits, _ = modified_scores(scores, bias, modifiers, task.head_state, indices, is_full)

    # A late scale must be positive. A negative descale is rare, so its sign shares the mask's path.
    sign = 1.0
    if modifiers.scale.early is None:
        sign = gl.where(task.head_state.descale < 0, -1.0, 1.0)
    if work_tiles.needs_mask(shape, task.tiles, tile, is_full) | (sign < 0):
        head, queries = _safe_head(task.work), layouts.row_indices(task.first_row, TILING.columns)
        is_visible = work_tiles.visible(shape, task.work, head, queries, tile, is_full, TILING)
        if modifiers.scale.early is not None:
            logits = compiler_hints.kept_in_branch(logits)
        logits = gl.where(is_visible, logits * sign, -INFINITY)

    if STARTS_TASK:  # This tile is visited even if the block mask hides it.
        logits = gl.where(walks.is_kept(walk), logits, -INFINITY)
    return logits
