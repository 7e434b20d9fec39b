"""The limits of both tiers, and facts about a problem that their heuristics use."""

import math

import attrs

from hipdnn_py.dispatch.engine import require_types, supported_if
from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import OCP_FP8_TYPES, DataType
from hipdnn_py.ir.attention import Attention, AttentionBackward, AttentionGradients, Side
from hipdnn_py.ir.chain import Chain
from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.sizes import maximum, minimum
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.common.segment_table import ROW_BLOCK
from hipdnn_triton.common.support import check_triton_runs

# Indices are 32-bit, and a bound added to a row and a diagonal must still fit.
_MAX_LENGTH = 2**28
_MAX_ROWS = 2**31 - 1
_FEWEST_SHARING_HEADS = 4
_FEW_INSTRUCTIONS = 6
BATCH, HEADS, QUERIES, KEYS = SCORE_AXES = range(-4, 0)


def check_limits(problem: Attention, target: Target, max_head_dim: int) -> None:
    check_triton_runs(target)
    require_types(problem, (DataType.HALF, DataType.BFLOAT16, DataType.FLOAT), (DataType.FLOAT,))
    length = maximum(problem.queries, problem.keys)
    supported_if(length <= _MAX_LENGTH, f"a sequence has {length} tokens; the limit is 2^28")

    row_blocks = most_row_blocks(problem.query_side, problem)
    if schedules_keys(problem):
        row_blocks = maximum(row_blocks, most_row_blocks(problem.key_side, problem))
    rows = row_blocks * ROW_BLOCK.value * problem.heads
    supported_if(
        rows <= _MAX_ROWS,
        f"heads x tokens, with lengths rounded up to 128, is {rows}; the limit is 2^31 - 1",
    )

    if isinstance(problem, AttentionBackward) and "dcaptured" in problem.options:
        reason = "the gradients of ALiBi's slopes and of captured tensors are not deterministic"
        supported_if(not problem.deterministic, reason)

    head_dim = max(problem.qk_dim, problem.v_dim)
    supported_if(
        head_dim <= max_head_dim, f"the head dim is {head_dim}; the limit is {max_head_dim}"
    )


def is_all_fp8(problem: Attention) -> bool:
    """Whether Hopper could multiply the operands as FP8."""
    return all(tensor.data_type in OCP_FP8_TYPES for tensor in problem.operands.values())


def schedules_keys(problem: Attention) -> bool:
    """Whether some kernel may have a work tile for each tile of keys."""
    transposes_v = is_all_fp8(problem) and not problem.page_tables
    return isinstance(problem, AttentionGradients) or transposes_v


def sorted_bias(problem: Attention) -> TensorSpec | None:
    """A bias may hold -inf. With one for each head, looking costs as much as using it."""
    return problem.bias if problem.bias and problem.bias.dims[1] < problem.heads else None


def sorted_axes(problem: Attention) -> set[int]:
    """Those of the scores along which the masks can differ. Empty if no sorting would help."""
    axes = set[int]().union(*map(_axes_of, (sorted_bias(problem), *problem.masks)))
    if problem.mask_mod:
        axes |= _axes_of_function(problem.mask_mod)
    if KEYS not in axes or problem.has_variable_lengths or problem.full_block_mask:
        return set()
    return axes | {QUERIES, *_axes_of(problem.block_mask)} if problem.block_mask else axes


def bias_is_mask(problem: Attention) -> bool:
    """Whether the sorting calls a block full if its bias is all 0, so that no kernel reads that.

    Beside another mask, a full block is one that the other mask leaves whole.
    """
    is_alone = not (problem.masks or problem.mask_mod)
    return is_alone and QUERIES in _axes_of(sorted_bias(problem)) and bool(sorted_axes(problem))


def packs_dense_mask(problem: Attention) -> bool:
    """The bits must take less memory than the mask itself."""
    if len(problem.masks) != 1 or problem.mask_mod or is_all_fp8(problem):
        return False
    axes = sorted_axes(problem)
    return bool(axes) and axes == _axes_of(problem.masks[0])


def packed_function_axes(problem: Attention) -> set[int]:
    """Those of the bits that the mask function is packed into. Empty if it is not packed."""
    chain = problem.mask_mod
    if not chain or problem.masks or problem.has_variable_lengths or is_all_fp8(problem):
        return set()
    if not {QUERIES, KEYS} <= (axes := _axes_of_function(chain)) or not _is_worth_packing(chain):
        return set()
    axes |= sorted_axes(problem) | _axes_of(problem.block_mask) | _axes_of(problem.full_block_mask)
    if HEADS in axes or problem.heads < _FEWEST_SHARING_HEADS or _may_give_nan(chain):
        return set()
    # The bits grow with the square of the length, so they may take no more memory than Q does.
    row_of_q = problem.heads * problem.qk_dim * problem.q.torch_type.itemsize
    return axes if problem.keys <= 8 * row_of_q else set()


def has_packed_mask(problem: Attention) -> bool:
    """Whether the Hopper kernels read bits, in place of the dense mask or the mask function."""
    return packs_dense_mask(problem) or bool(packed_function_axes(problem))


def _axes_of_function(mask: Chain) -> set[int]:
    """Its last instruction selects by the mask."""
    return mask.axes_behind()[mask.instructions[-1].operands[0]]


def _is_worth_packing(mask: Chain) -> bool:
    """A few comparisons take a main kernel no longer than reading the bits would."""
    axes = mask.axes_behind()[-len(mask.instructions) :]
    return bool(mask.inputs) or sum({QUERIES, KEYS} <= one for one in axes) > _FEW_INSTRUCTIONS


def _may_give_nan(mask: Chain) -> bool:
    """A lookup outside its table does, which no bit could say. A score's own index stays inside."""
    lengths: list[int | None] = [None] * (mask.argument_count + len(mask.reads))
    for one in mask.instructions:
        lengths.append(None if one.axis is None else mask.dims[one.axis])
        for operand, size in zip(one.operands, one.table.dims if one.table else (), strict=False):
            if (length := lengths[operand]) is None or length > size:
                return True
    return False


def _axes_of(tensor: TensorSpec | None) -> set[int]:
    return {axis for axis in SCORE_AXES if tensor.dims[axis] > 1} if tensor else set()


def is_triangular(problem: Attention) -> bool:
    """Whether some work tiles have far more work than others."""
    band = problem.band
    if band.left is not None and band.right is not None:
        return 2 * (band.left + band.right) > problem.keys
    return band.hides_keys


def most_row_blocks(side: Side, problem: Attention) -> int:
    """Of all sequences together, whatever their lengths on the device."""
    if_all_are_longest = problem.batch * cdiv(side.max_length, ROW_BLOCK.value)
    if not problem.has_variable_lengths:
        return if_all_are_longest
    # Each sequence may end in a row block that is not full.
    by_total_length = side.max_total // ROW_BLOCK.value + problem.batch
    return minimum(if_all_are_longest, by_total_length)


def summed_by_atomics(problem: AttentionBackward) -> list[TensorSpec]:
    gradients = [problem.dalibi_slopes, *(gradient for _, gradient in problem.dcaptured)]
    return [gradient for gradient in gradients if gradient]


def as_one_row(dense: TensorSpec) -> TensorSpec:
    return attrs.evolve(dense, dims=(1, 1, 1, math.prod(dense.dims)), strides=(0, 0, 0, 1))
