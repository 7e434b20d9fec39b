"""Which scores are visible: by the band and the lengths, and by the block mask."""

import triton
import triton.language as tl

from hipdnn_py.ir.attention import MASK_BLOCK
from hipdnn_triton.attention.geometry import ProblemShape, WorkTile, score_matrix
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.common.views import View, head_pointer

_MASK_BLOCK = tl.constexpr(MASK_BLOCK)
# In the accumulator of an MMA, these bits of a column's number come from the thread's id. Each
# register of a thread has the other bits as constants.
_THREAD_BITS = tl.constexpr(0b110)


@triton.jit
def split_column_offsets(column_offsets: Tile) -> tl.tuple:
    """The part that is the same for all registers of a thread, and the constant rest."""
    return column_offsets & _THREAD_BITS, column_offsets & ~_THREAD_BITS


@triton.jit
def visible(
    shape: ProblemShape, work: WorkTile, rows: Tile, first_column: Scalar, column_offsets: Tile
) -> Tile:
    """The mask of the band and the lengths, for `rows` by `first_column + column_offsets`."""
    matrix = score_matrix(shape, work)
    rows, column_offsets = rows[:, None], column_offsets[None, :]
    last_column = matrix.columns - 1
    if shape.band.right is not None:
        last_column = tl.minimum(rows + matrix.diagonal + shape.band.right, last_column)
    last_column = tl.where(rows < matrix.rows, last_column, -1)

    # All that varies goes into a limit for each row. A score then costs one comparison of that
    # limit with a constant, and no register.
    by_thread, constant = split_column_offsets(column_offsets)
    mask = constant <= last_column - first_column - by_thread
    if shape.band.left is not None:
        mask &= constant >= rows + matrix.diagonal - shape.band.left - first_column - by_thread
    return mask


@triton.jit
def block_mask_keeps(
    shape: ProblemShape, batch: Scalar, head: Scalar, row: Scalar, column: Scalar
) -> Scalar:
    """The block mask's bit for one score, and so for any tile that holds that score."""
    if shape.block_mask.base is not None:
        return _bit_of(shape.block_mask, shape, batch, head, row, column)
    else:
        return tl.cast(1, tl.int1)


@triton.jit
def is_full(
    shape: ProblemShape, batch: Scalar, head: Scalar, row: Scalar, column: Scalar
) -> Scalar:
    """The same of the full blocks' mask."""
    if shape.full_block_mask.base is not None:
        return _bit_of(shape.full_block_mask, shape, batch, head, row, column)
    else:
        return tl.cast(0, tl.int1)


@triton.jit
def _bit_of(
    bits: View, shape: ProblemShape, batch: Scalar, head: Scalar, row: Scalar, column: Scalar
) -> Scalar:
    query_block = tl.cast(row, tl.int64) // _MASK_BLOCK
    key_block = tl.cast(column, tl.int64) // _MASK_BLOCK
    if shape.transposed:
        query_block, key_block = key_block, query_block
    # A byte holds the bits of eight blocks of keys, the first in its lowest bit.
    offset = key_block // 8
    if bits.column_stride is not None:
        offset *= bits.column_stride
    offset += query_block * bits.row_stride
    byte = tl.load(head_pointer(bits, batch, head) + offset)
    return (byte.to(tl.int32) >> (key_block % 8).to(tl.int32)) & 1 != 0
