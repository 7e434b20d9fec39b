"""Starting a warpgroup's products, and making their operands from accumulators."""

import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import warpgroup_mma

from hipdnn_triton.attention.hopper.layouts import accumulator_layout, zeros
from hipdnn_triton.common.field_types import Tile
from hipdnn_triton.common.hopper.registers import as_pairs, side_by_side


@gluon.jit
def start_product(
    a: gl.shared_memory_descriptor, b: gl.shared_memory_descriptor, K: gl.constexpr
) -> Tile:
    """Starts `a @ b.T` over the first `K` columns, which are all or three quarters of them.

    The result may be used only after `warpgroup_mma_wait`.
    """
    result = zeros(b.shape[0], b.dtype.primitive_bitwidth)
    if a.shape[1] == K:
        return warpgroup_mma(a, b.permute((1, 0)), result, use_acc=False, is_async=True)
    else:  # A slice must be a power of two wide.
        QUARTER: gl.constexpr = K // 3
        for part in gl.static_range(3):
            left = a.slice(part * QUARTER, QUARTER, dim=1)
            right = b.slice(part * QUARTER, QUARTER, dim=1)
            result = warpgroup_mma(
                left, right.permute((1, 0)), result, use_acc=part > 0, is_async=True
            )
        return result


@gluon.jit
def start_adding(a: Tile, b: gl.shared_memory_descriptor, total: Tile, N: gl.constexpr) -> tl.tuple:
    """Starts `total + a @ b` on the first `N` columns, which are all or three quarters of them.

    Returns the result's parts, each a product of its own. `joined` takes them once they have ended.
    """
    if total.shape[1] == N:
        return (warpgroup_mma(left_operand(a, b.dtype, N), b, total, is_async=True),)
    else:  # An accumulator must be a power of two wide.
        QUARTER: gl.constexpr = N // 3
        half, rest = _halves(total)
        quarter, _ = _halves(rest)
        for_half, for_quarter = b.slice(0, 2 * QUARTER, dim=1), b.slice(2 * QUARTER, QUARTER, dim=1)
        return (
            warpgroup_mma(left_operand(a, b.dtype, 2 * QUARTER), for_half, half, is_async=True),
            warpgroup_mma(left_operand(a, b.dtype, QUARTER), for_quarter, quarter, is_async=True),
        )


@gluon.jit
def joined(parts: tl.tuple) -> Tile:
    if len(parts) == 1:
        return parts[0]
    else:
        return _side_by_side(parts[0], _side_by_side(parts[1], gl.zeros_like(parts[1])))


@gluon.jit
def _halves(values: Tile) -> tl.tuple:
    HALF: gl.constexpr = values.shape[1] // 2
    left, right = gl.split(values.reshape(values.shape[0], 2, HALF).permute(0, 2, 1))
    return _as_accumulator(left), _as_accumulator(right)


@gluon.jit
def _side_by_side(left: Tile, right: Tile) -> Tile:
    return side_by_side(left, right, accumulator_layout(2 * left.shape[1]))


@gluon.jit
def _as_accumulator(values: Tile) -> Tile:
    return gl.convert_layout(values, accumulator_layout(values.shape[1]), assert_trivial=True)


@gluon.constexpr_function
def left_operand_layout(result_columns: int) -> gl.DotOperandLayout:
    return gl.DotOperandLayout(
        operand_index=0, parent=accumulator_layout(result_columns), k_width=2
    )


@gluon.jit
def left_operand(values: Tile, DTYPE: gl.constexpr, RESULT_COLUMNS: gl.constexpr) -> Tile:
    """An accumulator as the left side of the next product. No data moves between threads."""
    LAYOUT: gl.constexpr = left_operand_layout(RESULT_COLUMNS)
    return gl.convert_layout(values.to(DTYPE), LAYOUT, assert_trivial=True)


@gluon.jit
def split_pairs(values: Tile) -> tl.tuple:
    """The even columns, and the odd ones."""
    return gl.split(values.reshape(values.shape[0], values.shape[1] // 2, 2))


@gluon.jit
def pack_pairs(values: Tile, DTYPE: gl.constexpr) -> Tile:
    """Rounds to 16 bits, and puts two neighbours in each 32-bit word.

    A loop that carried 16-bit values singly would split and join them in every iteration.
    """
    even, odd = split_pairs(values)
    PAIR: gl.constexpr = "bf16x2" if DTYPE.is_bf16() else "f16x2"
    CONVERT: gl.constexpr = "cvt.rn." + PAIR + ".f32 $0, $2, $1;"
    return gl.inline_asm_elementwise(CONVERT, "=r,f,f", [even, odd], gl.int32, is_pure=True, pack=1)


@gluon.jit
def pairs_as_left_operand(words: Tile, DTYPE: gl.constexpr, RESULT_COLUMNS: gl.constexpr) -> Tile:
    """The result of `pack_pairs` as an operand, in the words' own registers."""
    twice = gl.join(words, words).reshape(words.shape[0], 2 * words.shape[1])
    return as_pairs(left_operand(twice, gl.int32, RESULT_COLUMNS), DTYPE)
