"""A dense mask or a mask function as bits, which exist for the blocks that it hides only in part.

A Hopper thread then loads a few words for a tile, and not a byte for each score. So the kernel
keeps the tiles and the registers that it has with no mask, whatever the mask's strides are.

A block has four words for each of its rows, and a word has 32 columns, the first in its lowest bit.
A kernel whose rows are keys reads a transposed copy.
"""

import triton
import triton.language as tl

from hipdnn_py.ir.attention import MASK_BLOCK
from hipdnn_triton.attention.geometry import ProblemShape
from hipdnn_triton.attention.masks import split_column_offsets
from hipdnn_triton.common.field_types import Address, Scalar, Tile
from hipdnn_triton.common.views import head_pointer

_BLOCK = tl.constexpr(MASK_BLOCK)
WORDS_PER_ROW = tl.constexpr(MASK_BLOCK // 32)
WORDS_PER_BLOCK = tl.constexpr(MASK_BLOCK * MASK_BLOCK // 32)


@triton.jit
def store_block(words: Address, is_kept: Tile) -> None:
    bits = is_kept.to(tl.int32).reshape(WORDS_PER_BLOCK, 32) << tl.arange(0, 32)[None, :]
    tl.store(words + tl.arange(0, WORDS_PER_BLOCK), tl.sum(bits, 1))


@triton.jit
def keeps(
    shape: ProblemShape,
    batch: Scalar,
    head: Scalar,
    first_row: Scalar,
    rows: Tile,
    first_column: Scalar,
    column_offsets: Tile,
    is_full: Scalar,
) -> Tile:
    """For `rows` by `first_column + column_offsets`, which lie in one block."""
    query_block, key_block = first_row // _BLOCK, first_column // _BLOCK
    if shape.transposed:
        query_block, key_block = key_block, query_block
    block = head_pointer(shape.packed_mask, batch, head) + key_block * WORDS_PER_BLOCK
    block += query_block * shape.packed_mask.row_stride
    words = block + rows % _BLOCK * WORDS_PER_ROW + first_column % _BLOCK // 32

    # A register's word and bit are constants, once the thread's part is shifted out.
    by_thread, constant = split_column_offsets(column_offsets[None, :])
    word = tl.load(words, ~is_full, -1)[:, None]
    for number in tl.static_range(1, column_offsets.shape[0] // 32):
        next_word = tl.load(words + number, ~is_full, -1)[:, None]
        word = tl.where(constant // 32 == number, next_word, word)
    return (word >> by_thread) & (1 << constant % 32) != 0
