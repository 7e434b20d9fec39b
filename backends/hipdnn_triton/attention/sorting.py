"""Sorting the blocks of scores by what a dense mask or a mask function leaves of them.

The main kernels then skip the *empty* blocks, and apply no mask to the *full* ones. The result is
the two block masks that a user could also give.
"""

import functools
import math
from collections.abc import Collection
from typing import NamedTuple

import torch
import triton
import triton.language as tl

from hipdnn_py.ir.sizes import is_tracing
from hipdnn_py.ir.values import FULL_ALIGNMENT
from hipdnn_triton.attention import geometry, mask_words, masks, packed_mask
from hipdnn_triton.attention.block_grid import (
    BLOCK,
    KEYS_PER_BYTE,
    BlockGrid,
    blocks_at,
    grid_along,
    reserve_result,
)
from hipdnn_triton.attention.geometry import ProblemShape, WorkTile
from hipdnn_triton.attention.mask_words import KEPT, MASKED, WORDS_PER_RUN, either
from hipdnn_triton.attention.modifiers import masked
from hipdnn_triton.attention.planning import (
    KEYS,
    QUERIES,
    bias_is_mask,
    packs_dense_mask,
    sorted_axes,
    sorted_bias,
)
from hipdnn_triton.attention.score_tensors import ScoreView, load_scores
from hipdnn_triton.attention.signatures import RowTiling
from hipdnn_triton.attention.softmax import INFINITY
from hipdnn_triton.attention.step_builder import StepBuilder
from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.field_types import Address, Scalar, Tile
from hipdnn_triton.common.views import View
from hipdnn_triton.runtime.arguments import Argument
from hipdnn_triton.runtime.compat import compile_time

_ROWS_AT_ONCE = 8
_ALIGNMENT = tl.constexpr(FULL_ALIGNMENT)


class SortedMasks(NamedTuple):
    dense: tuple[ScoreView, ...]
    bias: ScoreView


class SortingResults(NamedTuple):
    kept: Address
    full: Address
    packed: Address
    packed_transposed: Address


def add_sorting(builder: StepBuilder, packed_copies: Collection[bool] = ()) -> None:
    """It must come before the kernels that use its results ask for their shape.

    `packed_copies` are those of a packed mask that they can use. Each is transposed, or is not.
    """
    problem, arguments = builder.problem, builder.arguments
    if not (axes := sorted_axes(problem)):
        return
    grid = grid_along(axes, problem)
    result = functools.partial(reserve_result, builder.scratch, grid, axes)
    kept, full = result(1, torch.uint8), result(1, torch.uint8)
    packed = {
        transposed: result(8 * packed_mask.WORDS_PER_BLOCK.value, torch.int32)
        for transposed in (packed_copies if packs_dense_mask(problem) else ())
    }
    views = kept, full, packed.get(False, View()), packed.get(True, View())

    bias = sorted_bias(problem)
    by_query = QUERIES in axes
    tiling = RowTiling(rows=_ROWS_AT_ONCE if by_query else 1, warps=8 if by_query else 4)
    builder.add_small_kernel(
        sdpa_sort_blocks,
        "sort_blocks",
        tiling,
        math.prod(grid),
        results=SortingResults(*(view.base for view in views)),
        grid=grid,
        shape=arguments.unmasked_shape()._replace(block_mask=arguments.block_mask),
        mask_mod=arguments.modifiers.mask_mod,
        sorted_masks=SortedMasks(arguments.modifiers.masks, arguments.score_view(bias)),
        **_if_round(builder, by_query),
        ROWS=tl.constexpr(tiling.rows),
        WORD_FORMAT=compile_time(words) if (words := mask_words.word_format(problem)) else None,
    )
    arguments.block_mask, arguments.packed_masks = kept, packed
    if problem.mask_mod or problem.masks or bias_is_mask(problem):
        arguments.full_block_mask = full


def _if_round(builder: StepBuilder, by_query: bool) -> dict[str, Argument]:
    """The arguments of the kernel's path with wide loads.

    A mask whose length is symbolic is read byte by byte. Where its length and strides turn out to
    be multiples of 16, `remainders` is 0, and the kernel reads `round_masks` instead.
    """
    dense, arguments = builder.problem.masks, builder.arguments
    is_by_bytes = any(view.key_run == 1 for view in arguments.modifiers.masks)
    could_be_round = all(one.strides[KEYS] == 1 and one.dims[KEYS] > 1 for one in dense)
    if not (by_query and is_by_bytes and could_be_round and is_tracing()):
        return {"round_masks": (), "remainders": 0}
    numbers = [n for one in dense for n in (one.dims[KEYS], *one.effective_strides[:KEYS])]
    return {
        "round_masks": tuple(arguments.score_view(one, FULL_ALIGNMENT) for one in dense),
        "remainders": sum(number % FULL_ALIGNMENT for number in numbers),
    }


@triton.jit
def sdpa_sort_blocks(
    results: SortingResults,
    grid: BlockGrid,
    shape: ProblemShape,
    mask_mod: Hook,
    sorted_masks: SortedMasks,
    round_masks: tl.tuple,
    remainders: Scalar,
    ROWS: tl.constexpr,
    WORD_FORMAT: tl.constexpr,
) -> None:
    """A program fills one byte of each result. If all queries have one mask, one row tells it."""
    if round_masks.__len__() > 0 and remainders == 0:
        _sort(results, grid, shape, mask_mod, round_masks, sorted_masks.bias, ROWS, WORD_FORMAT)
    else:
        _sort(
            results, grid, shape, mask_mod, sorted_masks.dense, sorted_masks.bias, ROWS, WORD_FORMAT
        )


@triton.jit
def _sort(
    results: SortingResults,
    grid: BlockGrid,
    shape: ProblemShape,
    mask_mod: Hook,
    dense_masks: tl.tuple,
    bias: ScoreView,
    ROWS: tl.constexpr,
    WORD_FORMAT: tl.constexpr,
) -> None:
    work, first_row, first_key = blocks_at(tl.program_id(0), grid, shape)
    if WORD_FORMAT is not None and bias.key_run == WORD_FORMAT.keys * WORDS_PER_RUN:
        kinds = mask_words.kinds_of_blocks(work, bias, first_row, first_key, WORD_FORMAT)
    elif WORD_FORMAT is not None and bias.base is None and dense_masks[0].key_run == _ALIGNMENT:
        kinds = mask_words.kinds_of_blocks(work, dense_masks[0], first_row, first_key, WORD_FORMAT)
    else:
        kinds = _kinds_by_score(
            shape, work, mask_mod, dense_masks, bias, first_row, first_key, ROWS
        )
    bits = tl.arange(0, 8)
    block_keys = tl.minimum(first_key + bits * BLOCK, work.key_count - 1)
    is_kept = masks.block_mask_keeps(shape, work.batch, work.head, first_row, block_keys)
    kept = tl.sum((is_kept & (kinds & KEPT != 0)).to(tl.int32) << bits, 0)
    full = tl.sum((kinds & MASKED == 0).to(tl.int32) << bits, 0)
    tl.store(results.kept + tl.program_id(0), kept.to(tl.uint8))
    tl.store(results.full + tl.program_id(0), full.to(tl.uint8))

    if results.packed is not None or results.packed_transposed is not None:
        rows = first_row + tl.arange(0, BLOCK if ROWS > 1 else 1)
        for bit in range(8):
            if (kept & ~full) >> bit & 1 != 0:
                own_keys = first_key + bit * BLOCK + tl.arange(0, BLOCK)
                block = geometry.score_indices(shape, work, work.head, rows, own_keys)
                is_unmasked = load_scores(dense_masks[0], block) != 0
                _pack(results, tl.program_id(0).to(tl.int64) * 8 + bit, is_unmasked)


@triton.jit
def _kinds_by_score(
    shape: ProblemShape,
    work: WorkTile,
    mask_mod: Hook,
    dense_masks: tl.tuple,
    bias: ScoreView,
    first_row: Scalar,
    first_key: Scalar,
    ROWS: tl.constexpr,
) -> Tile:
    """All eight blocks go at once, a few long rows at a time. Threads meet only at the end."""
    keys = first_key + tl.arange(0, KEYS_PER_BYTE)
    kinds = tl.zeros([ROWS, KEYS_PER_BYTE], tl.int32)
    end_row = tl.minimum(first_row + (BLOCK if ROWS > 1 else 1), work.query_count)
    for row in tl.range(first_row, end_row, ROWS, num_stages=3):
        indices = geometry.score_indices(shape, work, work.head, row + tl.arange(0, ROWS), keys)
        logits = masked(tl.zeros(kinds.shape, tl.float32), mask_mod, dense_masks, indices)
        own = tl.where(logits == 0, 0, MASKED)
        if bias.base is not None:
            logits += load_scores(bias, indices).to(tl.float32)
            if mask_mod.function is None and dense_masks.__len__() == 0:  # See `bias_is_mask`.
                own = tl.where(logits == 0, 0, MASKED)
        own |= tl.where(logits != -INFINITY, KEPT, 0)
        kinds |= tl.where(indices.queries < work.query_count, own, 0)
    kinds = tl.where(keys < work.key_count, tl.reduce(kinds, 0, either), 0)
    return tl.reduce(kinds.reshape(8, BLOCK), 1, either)


@triton.jit
def _pack(results: SortingResults, block: Scalar, is_unmasked: Tile) -> None:
    first_word = block * packed_mask.WORDS_PER_BLOCK
    is_unmasked = is_unmasked.broadcast_to(BLOCK, BLOCK)
    if results.packed is not None:
        packed_mask.store_block(results.packed + first_word, is_unmasked)
    if results.packed_transposed is not None:
        packed_mask.store_block(results.packed_transposed + first_word, is_unmasked.T)
