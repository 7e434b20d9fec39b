"""Dropout, by the user's mask or by random bits.

The bits are a pure function of the seed, the offset and a score's indices, so the backward pass
draws the same ones again. They come from Philox, a counter-based generator. One long run of it
gives each head a *stream*, and one short run for every four scores gives 16 bits to each. Users
may rely on these bits, which docs/guides/attention.md defines.
"""

from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.attention.geometry import ScoreIndices
from hipdnn_triton.attention.score_tensors import ScoreView, load_scores
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.common.views import View, read, store_tile

DUMP_TILE = tl.constexpr(64)

# Philox's published multipliers, and what each round adds to its keys.
_MULTIPLIER_4X32_A = tl.constexpr(0xD2511F53)
_MULTIPLIER_4X32_B = tl.constexpr(0xCD9E8D57)
_MULTIPLIER_2X32 = tl.constexpr(0xD256D193)
_KEY_STEP_A = tl.constexpr(0x9E3779B9)
_KEY_STEP_B = tl.constexpr(0xBB67AE85)

# Scores whose query and key differ only in this bit share a counter. An MMA's accumulator holds
# all four in one thread, transposed or not, and the compiler runs the generator once for them.
SHARED_BIT = tl.constexpr(8)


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
def _high_and_low(value: Tile) -> tl.tuple:
    return (value >> 32).to(tl.uint32), value.to(tl.uint32)


@triton.jit
def head_stream(dropout: Dropout, batch: Scalar, head: Scalar) -> tl.tuple:
    """Three words of Philox-4x32-10, which set one head's random bits apart from all others."""
    c2, c3 = tl.cast(batch, tl.uint32), tl.cast(head, tl.uint32)
    c0, c1 = c2, c3  # With no seed the result is never used.
    if dropout.seed is not None:
        c1, c0 = _high_and_low(read(dropout.offset).to(tl.int64))
        k1, k0 = _high_and_low(read(dropout.seed).to(tl.int64))
        for _ in tl.static_range(10):
            high0, low0 = _high_and_low(c0.to(tl.uint64) * _MULTIPLIER_4X32_A)
            high2, low2 = _high_and_low(c2.to(tl.uint64) * _MULTIPLIER_4X32_B)
            c0, c1, c2, c3 = high2 ^ c1 ^ k0, low2, high0 ^ c3 ^ k1, low0
            k0, k1 = k0 + _KEY_STEP_A, k1 + _KEY_STEP_B
    return c0, c1, c2


@triton.jit
def random_words(stream: tl.tuple, queries: Tile, keys: Tile) -> Tile:
    """Philox-2x32-7. The query's shared bit picks one of the two words that a counter gives."""
    first = (queries & ~SHARED_BIT).to(tl.uint32) ^ stream[0]
    second = (keys & ~SHARED_BIT).to(tl.uint32) ^ stream[1]
    round_key = stream[2]
    for _ in tl.static_range(7):
        high, low = _high_and_low(first.to(tl.uint64) * _MULTIPLIER_2X32)
        first, second = high ^ round_key ^ second, low
        round_key += _KEY_STEP_A
    return tl.where(queries & SHARED_BIT == 0, first, second)


@triton.jit
def _is_kept(dropout: Dropout, stream: tl.tuple, queries: Tile, keys: Tile) -> Tile:
    words = random_words(stream, queries, keys)
    # The key's shared bit picks half of the word. In the upper half it needs no mask to compare.
    bits_on_top = tl.where(keys & SHARED_BIT == 0, words << 16, words)
    return bits_on_top >= dropout.threshold.to(tl.uint32) << 16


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
