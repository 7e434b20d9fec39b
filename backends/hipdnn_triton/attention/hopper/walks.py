"""A *walk* over a work tile's tiles of columns, which skips those that a block mask hides.

The producer and the consumers each take the same walk. Each lane of a warp looks up one tile, and a
vote makes a word of their answers. So a step to the next tile usually loads nothing.
"""

from typing import NamedTuple

from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from hipdnn_triton.attention import masks
from hipdnn_triton.attention.geometry import ProblemShape, WorkTile
from hipdnn_triton.attention.tile_ranges import TileRange
from hipdnn_triton.common.field_types import Scalar
from hipdnn_triton.common.hopper import votes

FORWARDS, BACKWARDS = gl.constexpr(1), gl.constexpr(-1)
_LANES = gl.constexpr(32)


class Walk(NamedTuple):
    tile: Scalar
    # Bit 0 of each word is this tile's, and the others are of the tiles that follow it.
    kept: Scalar
    full: Scalar


@gluon.jit
def start(
    shape: ProblemShape,
    work: WorkTile,
    head: Scalar,
    tiles: TileRange,
    TILING: gl.constexpr,
    STEP: gl.constexpr,
) -> Walk:
    tile = tiles.first if STEP == FORWARDS else tiles.end - 1
    return _first_kept(tile, shape, work, head, tiles, TILING, STEP)


@gluon.jit
def step(
    walk: Walk,
    shape: ProblemShape,
    work: WorkTile,
    head: Scalar,
    tiles: TileRange,
    TILING: gl.constexpr,
    STEP: gl.constexpr,
) -> Walk:
    if shape.block_mask.base is None and shape.full_block_mask.base is None:
        return Walk(walk.tile + STEP, walk.kept, walk.full)
    else:
        following = Walk(walk.tile + STEP, walk.kept >> 1, walk.full >> 1)
        if following.kept != 0:
            following = _at_lowest_bit(following, STEP)
        else:
            following = _first_kept(following.tile, shape, work, head, tiles, TILING, STEP)
        return following


@gluon.jit
def goes_on(walk: Walk, tiles: TileRange, STEP: gl.constexpr) -> Scalar:
    return _is_before_end(walk.tile, tiles, STEP)


@gluon.jit
def is_kept(walk: Walk) -> Scalar:
    return walk.kept != 0


@gluon.jit
def is_full(walk: Walk) -> Scalar:
    """Whether the tile needs no dense mask and no mask function."""
    return walk.full & 1 != 0


@gluon.jit
def _is_before_end(tile: Scalar, tiles: TileRange, STEP: gl.constexpr) -> Scalar:
    return tile < tiles.end if STEP == FORWARDS else tile >= tiles.first


@gluon.jit
def _first_kept(
    tile: Scalar,
    shape: ProblemShape,
    work: WorkTile,
    head: Scalar,
    tiles: TileRange,
    TILING: gl.constexpr,
    STEP: gl.constexpr,
) -> Walk:
    """From this tile on."""
    none = gl.cast(0, gl.uint32)
    if shape.block_mask.base is None and shape.full_block_mask.base is None:
        return Walk(tile, none + 1, none)
    else:
        kept, full, first_row = none, none, work.row_tile * TILING.rows
        while (kept == 0) & _is_before_end(tile, tiles, STEP):
            own_tile = tile + STEP * votes.lane()
            exists = _is_before_end(own_tile, tiles, STEP)
            column = gl.where(exists, own_tile, tile) * TILING.columns
            keeps = masks.block_mask_keeps(shape, work.batch, head, first_row, column)
            kept = votes.ballot(exists & keeps)
            full = votes.ballot(masks.is_full(shape, work.batch, head, first_row, column))
            tile += gl.where(kept == 0, STEP * _LANES, 0)
        return _at_lowest_bit(Walk(tile, kept, full), STEP)


@gluon.jit
def _at_lowest_bit(walk: Walk, STEP: gl.constexpr) -> Walk:
    ZEROS_BELOW: gl.constexpr = "brev.b32 $0, $1; clz.b32 $0, $0;"
    hidden = gl.inline_asm_elementwise(ZEROS_BELOW, "=r,r", [walk.kept], gl.uint32, True, pack=1)
    hidden %= _LANES  # With no bit set, the walk has ended, and stays where it is.
    return Walk(walk.tile + STEP * hidden.to(gl.int32), walk.kept >> hidden, walk.full >> hidden)
