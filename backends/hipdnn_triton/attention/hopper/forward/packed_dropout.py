"""Random dropout on P after it is packed, two weights to an instruction.

It drops what `dropout.dropped` would. With dropout the forward pass is bound by its count of
instructions, so each one that this file saves shows in the time.
"""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from hipdnn_triton.attention.dropout import Dropout
from hipdnn_triton.attention.hopper import layouts, wgmma
from hipdnn_triton.attention.hopper.forward.task import ForwardTask
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.common.philox import SHARED_BIT, random_words

# Selectors for `prmt`. Each half of its result is filled with the top bit of a half of one source.
_FROM_LOW_HALVES = gl.constexpr(0xDD99)
_FROM_HIGH_HALVES = gl.constexpr(0xFFBB)
_IN_BOTH_HALVES = gl.constexpr(0x10001)
_THREAD_BITS = gl.constexpr(0b110)  # Those of a column's index that say which thread holds it.


@gluon.jit
def dropped(
    packed_p: Tile, dropout: Dropout, task: ForwardTask, tile: Scalar, COLUMNS: gl.constexpr
) -> Tile:
    queries = layouts.paired_rows(layouts.row_indices(task.first_row, COLUMNS))[:, None]
    offsets = layouts.column_offsets(COLUMNS)[None, :]
    # A key enters Philox XORed with the stream's second word. The bits that all of a thread's keys
    # share go into that word once, and what is left of each key is then a constant.
    common_bits = (tile * COLUMNS | offsets & _THREAD_BITS).to(gl.uint32)
    for_queries, for_keys, round_key = task.head_state.dropout_stream
    stream = for_queries, for_keys ^ common_bits, round_key
    words = random_words(stream, queries, offsets & ~_THREAD_BITS)

    even, odd = wgmma.split_pairs(_top_bits_if_under(words, dropout.threshold))
    selectors = gl.where(offsets & SHARED_BIT == 0, _FROM_LOW_HALVES, _FROM_HIGH_HALVES)
    selectors, _ = wgmma.split_pairs(gl.broadcast(selectors, words)[0])
    PERMUTE: gl.constexpr = "prmt.b32 $0, $1, $2, $3;"
    dropped_halves = gl.inline_asm_elementwise(
        PERMUTE, "=r,r,r,r", [even, odd, selectors], gl.int32, is_pure=True, pack=1
    )
    return packed_p & ~dropped_halves


@gluon.jit
def _top_bits_if_under(words: Tile, threshold: Scalar) -> Tile:
    """Each half's top bit says whether it is under the threshold. It is a subtraction's borrow."""
    thresholds = threshold.to(gl.uint32) * _IN_BOTH_HALVES
    negated = (-threshold & 0xFFFF).to(gl.uint32) * _IN_BOTH_HALVES
    differences = gl.inline_asm_elementwise(
        "add.u16x2 $0, $1, $2;", "=r,r,r", [words, negated], gl.uint32, is_pure=True, pack=1
    )
    return (~words & thresholds) | (differences & (~words | thresholds))
