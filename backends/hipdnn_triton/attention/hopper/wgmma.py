"""Starting a warpgroup's products, and making their operands from accumulators."""

import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import warpgroup_mma

from hipdnn_triton.attention.hopper.layouts import accumulator_layout, zeros
from hipdnn_triton.common.field_types import Tile
from hipdnn_triton.common.hopper.registers import as_pairs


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
def left_operand(values: Tile, DTYPE: gl.constexpr, RESULT_COLUMNS: gl.constexpr) -> Tile:
    """An accumulator as the left side of the next product. No data moves between threads."""
    LAYOUT: gl.constexpr = gl.DotOperandLayout(
        operand_index=0, parent=accumulator_layout(RESULT_COLUMNS), k_width=2
    )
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
