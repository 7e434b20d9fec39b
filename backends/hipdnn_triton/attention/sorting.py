"""Sorting the blocks of scores by what a dense mask or a mask function leaves of them.

The main kernels then skip the *empty* blocks, and apply no mask to the *full* ones. The result is
the two block masks that a user could also give.
"""

import math
from typing import NamedTuple

import torch
import triton
import triton.language as tl

from hipdnn_py.ir.attention import MASK_BLOCK, Attention
from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.attention import geometry, masks
from hipdnn_triton.attention.geometry import ProblemShape
from hipdnn_triton.attention.modifiers import masked
from hipdnn_triton.attention.score_tensors import ScoreView, load_scores
from hipdnn_triton.attention.signatures import RowTiling
from hipdnn_triton.attention.softmax import INFINITY
from hipdnn_triton.attention.step_builder import StepBuilder
from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.field_types import Address, Scalar
from hipdnn_triton.common.views import View
from hipdnn_triton.runtime.arguments import Integer, Pointer

_BLOCK = tl.constexpr(MASK_BLOCK)
_BATCH, _HEADS, _QUERIES, _KEYS = _AXES = range(-4, 0)


class SortingGrid(NamedTuple):
    """The dims of the block masks. A byte has eight blocks of keys."""

    batch: Scalar
    heads: Scalar
    query_blocks: Scalar
    bytes: Scalar


def add_sorting(builder: StepBuilder) -> None:
    """It must come before the kernels that use its results ask for their shape."""
    problem, arguments = builder.problem, builder.arguments
    # A bias may hold -inf. If each head has its own, looking for that costs as much as using it.
    bias = problem.bias if problem.bias and problem.bias.dims[_HEADS] < problem.heads else None
    axes = _varying_axes(problem, bias)
    if _KEYS not in axes or problem.has_variable_lengths or problem.full_block_mask:
        return
    if problem.block_mask:
        axes |= {_QUERIES, *_axes_of(problem.block_mask)}
    sizes = (
        problem.batch,
        problem.heads,
        cdiv(problem.queries, MASK_BLOCK),
        cdiv(problem.keys, 8 * MASK_BLOCK),
    )
    grid = SortingGrid._make(
        size if axis in axes else 1 for axis, size in zip(_AXES, sizes, strict=True)
    )
    kept, full = (
        Pointer(builder.scratch.reserve((math.prod(grid),), torch.uint8)) for _ in range(2)
    )
    tiling = RowTiling(
        rows=MASK_BLOCK if _QUERIES in axes else 1, warps=8 if _QUERIES in axes else 1
    )
    builder.add_small_kernel(
        sdpa_sort_blocks,
        "sort_blocks",
        tiling,
        math.prod(grid),
        kept=kept,
        full=full,
        grid=grid,
        shape=arguments.unmasked_shape()._replace(block_mask=arguments.block_mask),
        mask_mod=arguments.modifiers.mask_mod,
        dense_masks=arguments.modifiers.masks,
        bias=arguments.score_view(bias),
        ROWS=tl.constexpr(tiling.rows),
    )
    # No stride states a divisor, so that a new length compiles nothing.
    batch_stride, head_stride, row_stride = (
        Integer(math.prod(grid[axis + 1 :]) if axis in axes else 0, 64) for axis in _AXES[:3]
    )
    arguments.block_mask = View(kept, None, batch_stride, head_stride, row_stride)
    if problem.mask_mod or problem.masks:
        arguments.full_block_mask = arguments.block_mask._replace(base=full)


def _axes_of(tensor: TensorSpec | None) -> set[int]:
    return {axis for axis in _AXES if tensor.dims[axis] > 1} if tensor else set()


def _varying_axes(problem: Attention, bias: TensorSpec | None) -> set[int]:
    """Those of the scores along which the masks can differ."""
    axes = set[int]().union(*map(_axes_of, (bias, *problem.masks)))
    if chain := problem.mask_mod:  # Its last instruction selects by the mask.
        axes |= chain.axes_behind()[chain.instructions[-1].operands[0]]
    return axes


@triton.jit
def sdpa_sort_blocks(
    kept: Address,
    full: Address,
    grid: SortingGrid,
    shape: ProblemShape,
    mask_mod: Hook,
    dense_masks: tl.tuple,
    bias: ScoreView,
    ROWS: tl.constexpr,
) -> None:
    """A program fills one byte of each result. If all queries have one mask, one row tells it."""
    byte, row_block = tl.program_id(0) % grid.bytes, tl.program_id(0) // grid.bytes
    first_row, head = row_block % grid.query_blocks * _BLOCK, row_block // grid.query_blocks
    work = geometry.work_tile(shape, head // grid.heads, head % grid.heads, 0)
    rows, kept_bits, full_bits = first_row + tl.arange(0, ROWS), 0, 0
    for bit in range(tl.minimum(tl.cdiv(work.key_count, _BLOCK) - 8 * byte, 8)):
        first_key = (8 * byte + bit) * _BLOCK
        if masks.block_mask_keeps(shape, work.batch, work.head, first_row, first_key):
            keys = first_key + tl.arange(0, _BLOCK)
            indices = geometry.score_indices(shape, work, work.head, rows, keys)
            exists = (indices.queries < work.query_count) & (indices.keys < work.key_count)
            logits = masked(tl.zeros([ROWS, _BLOCK], tl.float32), mask_mod, dense_masks, indices)
            full_bits |= tl.min((~exists | (logits == 0)).to(tl.int32)) << bit
            if bias.base is not None:
                logits += load_scores(bias, indices).to(tl.float32)
            kept_bits |= tl.max((exists & (logits != -INFINITY)).to(tl.int32)) << bit
    tl.store(kept + tl.program_id(0), tl.cast(kept_bits, tl.uint8))
    tl.store(full + tl.program_id(0), tl.cast(full_bits, tl.uint8))
