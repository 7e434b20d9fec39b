"""Dropout's random bits, which docs/guides/attention.md defines. Users may rely on them.

They come from Philox, a counter-based generator. One long run of it gives each head a *stream*, and
one short run for every four elements gives 16 bits to each.
"""

import triton
import triton.language as tl

from hipdnn_triton.common.field_types import Scalar, Tile

# Philox's published multipliers, and what each round adds to its keys.
_MULTIPLIER_4X32_A = tl.constexpr(0xD2511F53)
_MULTIPLIER_4X32_B = tl.constexpr(0xCD9E8D57)
_MULTIPLIER_2X32 = tl.constexpr(0xD256D193)
_KEY_STEP_A = tl.constexpr(0x9E3779B9)
_KEY_STEP_B = tl.constexpr(0xBB67AE85)

# Elements whose row and column differ only in this bit share a counter. An MMA's accumulator holds
# all four in one thread, transposed or not, and the compiler runs the generator once for them.
SHARED_BIT = tl.constexpr(8)


@triton.jit
def _high_and_low(value: Tile) -> tl.tuple:
    return (value >> 32).to(tl.uint32), value.to(tl.uint32)


@triton.jit
def stream_of(seed: Scalar, offset: Scalar, batch: Scalar, head: Scalar) -> tl.tuple:
    """Three words of Philox-4x32-10, which set one head's random bits apart from all others."""
    c2, c3 = tl.cast(batch, tl.uint32), tl.cast(head, tl.uint32)
    c1, c0 = _high_and_low(offset.to(tl.int64))
    k1, k0 = _high_and_low(seed.to(tl.int64))
    for _ in tl.static_range(10):
        high0, low0 = _high_and_low(c0.to(tl.uint64) * _MULTIPLIER_4X32_A)
        high2, low2 = _high_and_low(c2.to(tl.uint64) * _MULTIPLIER_4X32_B)
        c0, c1, c2, c3 = high2 ^ c1 ^ k0, low2, high0 ^ c3 ^ k1, low0
        k0, k1 = k0 + _KEY_STEP_A, k1 + _KEY_STEP_B
    return c0, c1, c2


@triton.jit
def random_words(stream: tl.tuple, rows: Tile, columns: Tile) -> Tile:
    """Philox-2x32-7. The row's shared bit picks one of the two words that a counter gives."""
    first = (rows & ~SHARED_BIT).to(tl.uint32) ^ stream[0]
    second = (columns & ~SHARED_BIT).to(tl.uint32) ^ stream[1]
    round_key = stream[2]
    for _ in tl.static_range(7):
        high, low = _high_and_low(first.to(tl.uint64) * _MULTIPLIER_2X32)
        first, second = high ^ round_key ^ second, low
        round_key += _KEY_STEP_A
    return tl.where(rows & SHARED_BIT == 0, first, second)


@triton.jit
def bits_on_top(stream: tl.tuple, rows: Tile, columns: Tile) -> Tile:
    """A word whose upper half has each element's 16 bits, so that a comparison needs no mask."""
    words = random_words(stream, rows, columns)
    return tl.where(columns & SHARED_BIT == 0, words << 16, words)
