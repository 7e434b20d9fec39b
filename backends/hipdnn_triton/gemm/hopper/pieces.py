"""The work of one block of a persistent GEMM, as *pieces*: a work tile and some of its K.

Usually block b takes the whole work tiles b, b + blocks, b + 2 * blocks and so on. A last wave
that is not full then leaves SMs idle.

*Stream-K* avoids that. The K tiles of the last work tiles, from half a wave to a wave and a half of
them, lie in one line. That is cut into a *share* for each block, which takes its pieces from the
last to the first. So most blocks start a work tile together and end another together, and share
their loads in the L2 cache.

    work tiles    |     0     |     1     |     2     |     3     |
    blocks        |       0       |       1       |       2       |
"""

from typing import NamedTuple

from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from hipdnn_triton.common.field_types import Scalar
from hipdnn_triton.gemm.scheduler import TileScheduler, WorkTile, work_tile_at


class Shares(NamedTuple):
    whole_waves: Scalar  # Before the work tiles that are shared out.
    length: Scalar  # Of a share, in K tiles.
    first: Scalar  # This block's share, on the line of K tiles.
    end: Scalar


class Piece(NamedTuple):
    work: WorkTile
    k_tiles: Scalar


@gluon.jit
def shares_of(scheduler: TileScheduler) -> Shares:
    block, blocks = gl.program_id(0), gl.num_programs(0)
    whole_waves = gl.maximum(scheduler.work_tiles - blocks // 2 - 1, 0) // blocks
    line = (scheduler.work_tiles - whole_waves * blocks) * scheduler.k_tiles
    length = (line + blocks - 1) // blocks
    return Shares(whole_waves, length, block * length, gl.minimum((block + 1) * length, line))


@gluon.jit
def count_pieces(scheduler: TileScheduler, CONFIG: gl.constexpr) -> Scalar:
    if CONFIG.is_stream_k:
        shares = shares_of(scheduler)
        shared = (shares.end - 1) // scheduler.k_tiles - shares.first // scheduler.k_tiles + 1
        return shares.whole_waves + gl.where(shares.first < shares.end, shared, 0)
    else:
        block, blocks = gl.program_id(0), gl.num_programs(0)
        return (scheduler.work_tiles - block + blocks - 1) // blocks


@gluon.jit
def piece_at(scheduler: TileScheduler, number: Scalar, CONFIG: gl.constexpr) -> Piece:
    """With `Bands`, `k_tiles` is that of the longest."""
    index, k_tiles = gl.program_id(0) + number * gl.num_programs(0), scheduler.k_tiles
    if CONFIG.is_stream_k:
        shares, first_k_tile = shares_of(scheduler), 0
        if number >= shares.whole_waves:
            on_line = (shares.end - 1) // k_tiles - (number - shares.whole_waves)
            index = shares.whole_waves * gl.num_programs(0) + on_line
            first_k_tile = gl.maximum(shares.first - on_line * k_tiles, 0)
            k_tiles = gl.minimum(shares.end - on_line * k_tiles, k_tiles) - first_k_tile
        work = work_tile_at(scheduler, index, CONFIG)
        return Piece(WorkTile(work.batch, work.first_row, work.first_column, first_k_tile), k_tiles)
    else:
        return Piece(work_tile_at(scheduler, index, CONFIG), k_tiles)
