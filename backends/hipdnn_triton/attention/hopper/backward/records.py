"""What the backward kernel's producer and consumers share: arguments, shared memory and ranges."""

from typing import NamedTuple

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import tma

from hipdnn_triton.attention import geometry, tile_ranges
from hipdnn_triton.attention.geometry import ProblemShape, WorkTile
from hipdnn_triton.attention.hopper.bias_tiles import BiasAddressing
from hipdnn_triton.attention.hopper.layouts import WARPGROUP_ROWS
from hipdnn_triton.attention.hopper.results import Result
from hipdnn_triton.attention.hopper.tma_tiles import Addressing
from hipdnn_triton.attention.modifiers import HeadState
from hipdnn_triton.attention.tile_ranges import TileRange
from hipdnn_triton.common.field_types import Address, Scalar
from hipdnn_triton.common.hopper.pipeline import Ring


class Descriptors(NamedTuple):
    stationary_qk: tma.tensor_descriptor
    stationary_v: tma.tensor_descriptor
    streamed_qk: tma.tensor_descriptor
    streamed_v: tma.tensor_descriptor
    stats: tma.tensor_descriptor
    delta: tma.tensor_descriptor
    bias: tma.tensor_descriptor
    bias_addressing: BiasAddressing


class RoleAddressing(NamedTuple):
    stationary_qk: Addressing
    stationary_v: Addressing
    streamed_qk: Addressing
    streamed_v: Addressing


class GradientOutputs(NamedTuple):
    """Those that this launch computes."""

    stationary_gradient: Result
    dv: Result
    dq_accumulator: tma.tensor_descriptor


class Residuals(NamedTuple):
    """Of the stats. They are seldom needed, so they stay in global memory."""

    base: Address
    are_needed: Address


class BackwardStorage(NamedTuple):
    stationary_qk: gl.shared_memory_descriptor
    stationary_v: gl.shared_memory_descriptor
    streamed_qk: gl.shared_memory_descriptor
    streamed_v: gl.shared_memory_descriptor
    stats: gl.shared_memory_descriptor  # These two are loaded with Q, and share its ring.
    delta: gl.shared_memory_descriptor
    bias: gl.shared_memory_descriptor  # It shares the ring of `streamed_qk`.
    queue: gl.shared_memory_descriptor
    stationary_ring: Ring  # It advances with each work tile, and guards the queue too.
    qk_ring: Ring  # These two advance with each iteration.
    v_ring: Ring
    ds: gl.shared_memory_descriptor  # Where the warpgroups pool dS, for dQ.
    ds_full: gl.shared_memory_descriptor
    dq: gl.shared_memory_descriptor  # A square for each warpgroup, on its way to the accumulator.


class BackwardTask(NamedTuple):
    """A consumer warpgroup's 64 rows of a work tile, for one query head."""

    number: Scalar  # How many work tiles the block had before this one.
    work: WorkTile
    head: Scalar
    first_row: Scalar
    tiles: TileRange
    head_state: HeadState
    residuals: Address


@gluon.jit
def streamed_tiles(shape: ProblemShape, work: WorkTile, TILING: gl.constexpr) -> TileRange:
    tiles = tile_ranges.column_tiles(shape, work, TILING.rows, TILING.columns)
    # A row past the last key could have an infinite P, and carry it into dQ. So it needs the mask.
    has_all_rows = (work.row_tile + 1) * TILING.rows <= geometry.score_matrix(shape, work).rows
    return TileRange(
        first=tiles.first,
        first_unmasked=tiles.first_unmasked,
        end_unmasked=gl.where(has_all_rows, tiles.end_unmasked, 0),
        end=tiles.end,
    )


@gluon.jit
def own_rows(tile: gl.shared_memory_descriptor, GROUP: gl.constexpr) -> gl.shared_memory_descriptor:
    """This warpgroup's half of a tile."""
    return tile.slice(GROUP * WARPGROUP_ROWS, WARPGROUP_ROWS)
