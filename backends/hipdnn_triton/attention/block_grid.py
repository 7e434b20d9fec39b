"""The grid of the kernels that prepare masks. Each of its places is one byte of a block mask."""

import math
from collections.abc import Collection
from typing import NamedTuple

import torch
import triton
import triton.language as tl

from hipdnn_py.ir.attention import MASK_BLOCK, Attention
from hipdnn_py.ir.layout import cdiv
from hipdnn_triton.attention import geometry
from hipdnn_triton.attention.geometry import ProblemShape
from hipdnn_triton.attention.planning import SCORE_AXES
from hipdnn_triton.common.field_types import Scalar
from hipdnn_triton.common.views import View
from hipdnn_triton.runtime.arguments import Integer, Pointer, Scratch

BLOCK = tl.constexpr(MASK_BLOCK)
KEYS_PER_BYTE = tl.constexpr(8 * MASK_BLOCK)


class BlockGrid(NamedTuple):
    """The dims of the block masks. A byte has eight blocks of keys."""

    batch: Scalar
    heads: Scalar
    query_blocks: Scalar
    bytes: Scalar


def grid_along(axes: Collection[int], problem: Attention) -> BlockGrid:
    """It has size 1 on the other axes of the scores."""
    query_blocks, bytes = cdiv(problem.queries, MASK_BLOCK), cdiv(problem.keys, 8 * MASK_BLOCK)
    sizes = problem.batch, problem.heads, query_blocks, bytes
    return BlockGrid._make(
        size if axis in axes else 1 for axis, size in zip(SCORE_AXES, sizes, strict=True)
    )


def reserve_result(
    scratch: Scratch, grid: BlockGrid, axes: Collection[int], per_byte: int, dtype: torch.dtype
) -> View:
    # No stride states a divisor, so that a new length compiles nothing.
    strides = (
        Integer(math.prod(grid[axis + 1 :]) * per_byte if axis in axes else 0, 64)
        for axis in SCORE_AXES[:3]
    )
    memory = scratch.reserve((math.prod(grid) * per_byte,), dtype)
    return View(Pointer(memory), None, *strides)


@triton.jit
def blocks_at(position: Scalar, grid: BlockGrid, shape: ProblemShape) -> tl.tuple:
    """The work tile, the first query and the first key of the byte at this position."""
    byte, row_block = position % grid.bytes, position // grid.bytes
    query_block, head = row_block % grid.query_blocks, row_block // grid.query_blocks
    work = geometry.work_tile(shape, head // grid.heads, head % grid.heads, 0)
    return work, query_block * BLOCK, byte * KEYS_PER_BYTE
