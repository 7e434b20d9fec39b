"""Dropout: a pure function of seed, offset and indices, as docs/guides/attention.md defines it."""

from typing import Any, NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.attention.geometry import Tile
from hipdnn_triton.attention.score_tensors import ScoreView, load_scores
from hipdnn_triton.common.views import View, read, store_tile

DUMP_TILE = tl.constexpr(64)


class Dropout(NamedTuple):
    scale: Any = None  # None for no dropout.
    mask: ScoreView = ScoreView()  # The user's. Without one, the rest make a random mask.
    seed: Any = None
    offset: Any = None
    threshold: Any = None


@triton.jit
def scale_of(dropout: Dropout) -> tl.tensor:
    if dropout.scale is not None:
        return read(dropout.scale).to(tl.float32)
    else:
        return tl.cast(1.0, tl.float32)


@triton.jit
def _halves(value: tl.tensor) -> tl.tuple:
    return (value >> 32).to(tl.uint32), value.to(tl.uint32)


@triton.jit
def stream_of(dropout: Dropout, batch: tl.tensor, head: tl.tensor) -> tl.tuple:
    """Three words of Philox-4x32-10 that set one head's random bits apart from all others."""
    c2, c3 = tl.cast(batch, tl.uint32), tl.cast(head, tl.uint32)
    c0, c1 = c2, c3
    if dropout.seed is not None:
        c1, c0 = _halves(read(dropout.offset).to(tl.int64))
        k1, k0 = _halves(read(dropout.seed).to(tl.int64))
        for _ in tl.static_range(10):
            high0, low0 = _halves(c0.to(tl.uint64) * 0xD2511F53)
            high2, low2 = _halves(c2.to(tl.uint64) * 0xCD9E8D57)
            c0, c1, c2, c3 = high2 ^ c1 ^ k0, low2, high0 ^ c3 ^ k1, low0
            k0, k1 = k0 + 0x9E3779B9, k1 + 0xBB67AE85
    return c0, c1, c2


@triton.jit
def words_of(stream: tl.tuple, queries: tl.tensor, keys: tl.tensor) -> tl.tensor:
    """Philox-2x32-7. Each score has half of its word.

    The four scores that share a counter are in one thread of an MMA layout, transposed or not,
    and the compiler computes it once for them.
    """
    first = (queries & ~8).to(tl.uint32) ^ stream[0]
    second = (keys & ~8).to(tl.uint32) ^ stream[1]
    round_key = stream[2]
    for _ in tl.static_range(7):
        high, low = _halves(first.to(tl.uint64) * 0xD256D193)
        first, second, round_key = high ^ round_key ^ second, low, round_key + 0x9E3779B9
    return tl.where(queries & 8 == 0, first, second)


@triton.jit
def _is_kept(dropout: Dropout, stream: tl.tuple, queries: tl.tensor, keys: tl.tensor) -> tl.tensor:
    word = words_of(stream, queries, keys)
    return tl.where(keys & 8 == 0, word << 16, word) >= dropout.threshold.to(tl.uint32) << 16


@triton.jit
def dropped(weights: tl.tensor, dropout: Dropout, stream: tl.tuple, tile: Tile) -> tl.tensor:
    """Masked, but not yet scaled."""
    if dropout.mask.base is not None:
        weights *= load_scores(dropout.mask, tile).to(tl.float32)
    elif dropout.seed is not None:
        # Given a literal zero, the compiler would select after rounding, and unpack pairs for it.
        zero = dropout.threshold.to(tl.float32) * 0.0
        weights = tl.where(_is_kept(dropout, stream, tile.queries, tile.keys), weights, zero)
    return weights


@triton.jit
def sdpa_dump_dropout(dump: View, dropout: Dropout, heads: tl.tensor, queries: tl.tensor) -> None:
    tiles = tl.cdiv(queries, DUMP_TILE)
    batch, head = tl.program_id(0) // tiles // heads, tl.program_id(0) // tiles % heads
    rows = tl.program_id(0) % tiles * DUMP_TILE + tl.arange(0, DUMP_TILE)
    stream = stream_of(dropout, batch, head)
    for first in range(0, dump.columns, DUMP_TILE):
        columns = first + tl.arange(0, DUMP_TILE)
        kept = _is_kept(dropout, stream, rows[:, None], columns[None, :])
        store_tile(dump, batch, head, rows, columns, queries, kept.to(tl.float32))
