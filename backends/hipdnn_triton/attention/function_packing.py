"""Packing a mask function into bits, in the blocks that it hides only in part.

The function then runs once for all heads, and the main kernels are those of a packed dense mask.
"""

import math
from collections.abc import Collection

import torch
import triton
import triton.language as tl

from hipdnn_triton.attention import masks, packed_mask
from hipdnn_triton.attention.block_grid import (
    BLOCK,
    BlockGrid,
    grid_along,
    own_blocks,
    reserve_result,
)
from hipdnn_triton.attention.geometry import ProblemShape, WorkTile, score_indices
from hipdnn_triton.attention.modifiers import masked
from hipdnn_triton.attention.planning import packed_function_axes
from hipdnn_triton.attention.signatures import RowTiling
from hipdnn_triton.attention.softmax import INFINITY
from hipdnn_triton.attention.step_builder import StepBuilder
from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.field_types import Address, Scalar, Tile

_WARPS = 16  # A thread for each word of a block.


def add_function_packing(builder: StepBuilder, copies: Collection[bool]) -> None:
    """It follows the sorting. `copies` tells of each whether it is transposed."""
    problem, arguments = builder.problem, builder.arguments
    if not (axes := packed_function_axes(problem)):
        return
    grid, words = grid_along(axes, problem), 8 * packed_mask.WORDS_PER_BLOCK.value
    for transposed in copies:
        packed = reserve_result(builder.scratch, grid, axes, words, torch.int32)
        builder.add_small_kernel(
            sdpa_pack_function,
            "pack_function",
            RowTiling(rows=BLOCK.value, warps=_WARPS),
            math.prod(grid),
            packed=packed.base,
            grid=grid,
            shape=arguments.shape(transposed=transposed),
            mask_mod=arguments.modifiers.mask_mod,
        )
        arguments.packed_masks[transposed] = packed


@triton.jit
def sdpa_pack_function(
    packed: Address, grid: BlockGrid, shape: ProblemShape, mask_mod: Hook
) -> None:
    work, first_query, first_key = own_blocks(grid, shape)
    # All eight blocks are looked up at once, since each load takes longer than packing a block.
    bits = tl.arange(0, 8)
    keys = first_key + bits * BLOCK
    row, column = _oriented(shape, first_query, tl.minimum(keys, work.key_count - 1))
    is_kept = masks.block_mask_keeps(shape, work.batch, work.head, row, column)
    is_partial = is_kept & ~masks.is_full(shape, work.batch, work.head, row, column)
    partial = tl.sum((is_partial & (keys < work.key_count)).to(tl.int32) << bits, 0)

    for bit in range(8):
        if partial >> bit & 1 != 0:
            first_row, first_column = _oriented(shape, first_query, first_key + bit * BLOCK)
            words = _words(shape, work, mask_mod, first_row, first_column)
            block = tl.program_id(0).to(tl.int64) * 8 + bit
            packed_mask.store_words(packed + block * packed_mask.WORDS_PER_BLOCK, words)


@triton.jit
def _oriented(shape: ProblemShape, query: Tile, key: Tile) -> tl.tuple:
    """As a row and a column."""
    if shape.transposed:
        return key, query
    else:
        return query, key


@triton.jit
def _words(
    shape: ProblemShape, work: WorkTile, mask_mod: Hook, first_row: Scalar, first_column: Scalar
) -> Tile:
    """Each thread computes all the bits of its word, so threads exchange nothing."""
    rows = first_row + tl.arange(0, BLOCK)
    columns = first_column + 32 * tl.arange(0, packed_mask.WORDS_PER_ROW)
    words = tl.zeros([BLOCK, packed_mask.WORDS_PER_ROW], tl.int32)
    for bit in tl.range(32, loop_unroll_factor=8):
        indices = score_indices(shape, work, work.head, rows, columns + bit)
        logits = masked(tl.zeros(words.shape, tl.float32), mask_mod, (), indices)
        words |= (logits != -INFINITY).to(tl.int32) << bit
    return words
