"""Packing a mask function into bits, in the blocks that it hides only in part.

The function then runs once for all heads, and the main kernels are those of a packed dense mask.
"""

import math
from collections.abc import Collection

import torch
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.sizes import maximum, minimum
from hipdnn_triton.attention import masks
from hipdnn_triton.attention.block_grid import (
    BLOCK,
    BlockGrid,
    blocks_at,
    grid_along,
    reserve_result,
)
from hipdnn_triton.attention.geometry import ProblemShape, score_indices
from hipdnn_triton.attention.modifiers import masked
from hipdnn_triton.attention.packed_mask import WORDS_PER_BLOCK, WORDS_PER_ROW
from hipdnn_triton.attention.planning import packed_function_axes
from hipdnn_triton.attention.signatures import RowTiling
from hipdnn_triton.attention.softmax import INFINITY
from hipdnn_triton.attention.step_builder import StepBuilder
from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.field_types import Address, Scalar
from hipdnn_triton.common.hopper import votes

# Most masks have fewer partial blocks than the GPU has SMs, so one block's time is the kernel's.
_WARPS = gl.constexpr(16)
_PROGRAMS_PER_SM = 2  # As many as the registers hold.
_BYTES_PER_ROW = gl.constexpr(4 * WORDS_PER_ROW.value)
_BYTE_POINTER = gl.constexpr(gl.pointer_type(gl.uint8))
_MOST_BLOCKS_PER_PROGRAM = 32


def add_function_packing(builder: StepBuilder, copies: Collection[bool]) -> None:
    """It follows the sorting. `copies` tells of each whether it is transposed."""
    problem, arguments = builder.problem, builder.arguments
    if not (axes := packed_function_axes(problem)):
        return
    grid, words = grid_along(axes, problem), 8 * WORDS_PER_BLOCK.value
    blocks, one_wave = 8 * math.prod(grid), _PROGRAMS_PER_SM * builder.target.sm_count
    programs = maximum(minimum(blocks, one_wave), cdiv(blocks, _MOST_BLOCKS_PER_PROGRAM))
    for transposed in copies:
        packed = reserve_result(builder.scratch, grid, axes, words, torch.int32)
        builder.add_small_kernel(
            sdpa_pack_function,
            "pack_function",
            RowTiling(rows=BLOCK.value, warps=_WARPS.value),
            programs,
            packed=packed.base,
            grid=grid,
            shape=arguments.shape(transposed=transposed),
            mask_mod=arguments.modifiers.mask_mod,
        )
        arguments.packed_masks[transposed] = packed


@gluon.jit
def sdpa_pack_function(
    packed: Address, grid: BlockGrid, shape: ProblemShape, mask_mod: Hook
) -> None:
    """Each lane of a warp looks up one block. Those lie far apart, since partial ones cluster."""
    count = 8 * grid.batch * grid.heads * grid.query_blocks * grid.bytes
    own_block = gl.program_id(0) + votes.lane() * gl.num_programs(0)
    work, row, column, exists = _block_at(gl.minimum(own_block, count - 1), grid, shape)
    is_kept = masks.block_mask_keeps(shape, work.batch, work.head, row, column)
    is_partial = is_kept & ~masks.is_full(shape, work.batch, work.head, row, column)
    partial = votes.ballot((own_block < count) & exists & is_partial)

    block = gl.program_id(0)
    while partial != 0:
        if partial & 1 != 0:
            _pack(packed, block, grid, shape, mask_mod)
        partial, block = partial >> 1, block + gl.num_programs(0)


@gluon.jit
def _block_at(block: Scalar, grid: BlockGrid, shape: ProblemShape) -> gl.tuple:
    """Its work tile, first row and first column, and whether it has any keys."""
    work, query, key = blocks_at(block // 8, grid, shape)
    key += block % 8 * BLOCK
    exists = key < work.key_count
    row, column = query, gl.where(exists, key, 0)
    if shape.transposed:
        row, column = column, row
    return work, row, column, exists


@gluon.jit
def _pack(
    packed: Address, block: Scalar, grid: BlockGrid, shape: ProblemShape, mask_mod: Hook
) -> None:
    """A thread computes one byte in each of four rows, which share what a column looks up."""
    LAYOUT: gl.constexpr = gl.BlockedLayout([1, 1], [2, _BYTES_PER_ROW], [_WARPS, 1], [1, 0])
    work, first_row, first_column, _ = _block_at(block, grid, shape)
    rows = gl.arange(0, BLOCK, gl.SliceLayout(1, LAYOUT))
    places = gl.arange(0, _BYTES_PER_ROW, gl.SliceLayout(0, LAYOUT))
    bits = gl.zeros([BLOCK, _BYTES_PER_ROW], gl.int32, LAYOUT)
    zeros = bits.to(gl.float32)
    for bit in gl.static_range(8):
        columns = first_column + 8 * places + bit
        indices = score_indices(shape, work, work.head, first_row + rows, columns)
        bits |= (masked(zeros, mask_mod, (), indices) != -INFINITY).to(gl.int32) << bit
    start = (packed + block.to(gl.int64) * WORDS_PER_BLOCK).to(_BYTE_POINTER)
    gl.store(start + rows[:, None] * _BYTES_PER_ROW + places[None, :], bits.to(gl.uint8))
