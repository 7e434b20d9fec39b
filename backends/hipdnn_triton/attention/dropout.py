"""Dropout, by the user's mask or by random bits.

The bits are a pure function of the seed, the offset and a score's indices, so the backward pass
draws the same ones again.
"""

from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.attention.geometry import ScoreIndices
from hipdnn_triton.attention.score_tensors import ScoreView, load_scores
from hipdnn_triton.common import philox
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.common.views import View, read, store_tile

DUMP_TILE = tl.constexpr(64)


class Dropout(NamedTuple):
    scale: Scalar = None  # What the kept elements are multiplied by. None for no dropout.
    mask: ScoreView = ScoreView()  # The user's. Without one, the other fields make a random one.
    seed: Scalar = None
    offset: Scalar = None
    threshold: Scalar = None  # A score is kept if its 16 bits are at least this.


@triton.jit
def keep_scale(dropout: Dropout) -> Scalar:
    if dropout.scale is not None:
        return read(dropout.scale).to(tl.float32)
    else:
        return tl.cast(1.0, tl.float32)


@triton.jit
def head_stream(dropout: Dropout, batch: Scalar, head: Scalar) -> tl.tuple:
    if dropout.seed is not None:
        return philox.stream_of(read(dropout.seed), read(dropout.offset), batch, head)
    else:  # It is never used.
        return tl.cast(batch, tl.uint32), tl.cast(head, tl.uint32), tl.cast(batch, tl.uint32)


@triton.jit
def _is_kept(dropout: Dropout, stream: tl.tuple, queries: Tile, keys: Tile) -> Tile:
    return philox.bits_on_top(stream, queries, keys) >= dropout.threshold.to(tl.uint32) << 16


@triton.jit
def dropped(p: Tile, dropout: Dropout, stream: tl.tuple, indices: ScoreIndices) -> Tile:
    """P with zeros where it is dropped. Kernels apply `keep_scale` later, to fewer elements."""
    if dropout.mask.base is not None:
        p *= load_scores(dropout.mask, indices).to(tl.float32)
    elif dropout.seed is not None:
        # Given a literal zero, the compiler would select after rounding, and unpack pairs for it.
        zero = dropout.threshold.to(tl.float32) * 0.0
        p = tl.where(_is_kept(dropout, stream, indices.queries, indices.keys), p, zero)
    return p


@triton.jit
def sdpa_dump_dropout(dump: View, dropout: Dropout, heads: Scalar, query_count: Scalar) -> None:
    """Writes the random mask, for users who ask to see it. A block takes a tile of queries."""
    row_tiles = tl.cdiv(query_count, DUMP_TILE)
    batch = tl.program_id(0) // row_tiles // heads
    head = tl.program_id(0) // row_tiles % heads
    rows = tl.program_id(0) % row_tiles * DUMP_TILE + tl.arange(0, DUMP_TILE)
    stream = head_stream(dropout, batch, head)
    for first_key in range(0, dump.columns, DUMP_TILE):
        columns = first_key + tl.arange(0, DUMP_TILE)
        is_kept = _is_kept(dropout, stream, rows[:, None], columns[None, :])
        store_tile(dump, batch, head, rows, columns, query_count, is_kept.to(tl.float32))
