"""Register layouts of a warpgroup's 64 rows, and their products and stores."""

from typing import Any

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import warpgroup_mma

from hipdnn_triton.common.hopper.registers import as_pairs
from hipdnn_triton.common.views import View, store_tile

WARPGROUP_ROWS = gl.constexpr(64)


@gluon.constexpr_function
def accumulator_layout(columns: int, operand_bits: int = 16) -> Any:
    """The bits change its name, and not where any value is."""
    return gl.NVMMADistributedLayout([3, 0], [4, 1], [16, columns, 256 // operand_bits])


@gluon.constexpr_function
def _store_layout(columns: int, bits: int) -> Any:
    """Like the accumulator's, but with 8 neighbouring bytes in each thread."""
    column_bits = [1 << bit for bit in range(columns.bit_length() - 1)]
    lane_bits = {32: [2, 4], 16: [8, 4], 8: [8, 16]}[bits]
    return gl.DistributedLinearLayout(
        reg_bases=[[0, bit] for bit in column_bits if bit not in lane_bits] + [[8, 0]],
        lane_bases=[[0, bit] for bit in lane_bits] + [[1, 0], [2, 0], [4, 0]],
        warp_bases=[[16, 0], [32, 0]],
        block_bases=[],
        shape=[64, columns],
    )


@gluon.jit
def zeros(COLUMNS: gl.constexpr, BITS: gl.constexpr = 16) -> gl.tensor:
    return gl.zeros([WARPGROUP_ROWS, COLUMNS], gl.float32, accumulator_layout(COLUMNS, BITS))


@gluon.jit
def as_usual(products: gl.tensor) -> gl.tensor:
    """Of operands of any type."""
    return gl.convert_layout(products, accumulator_layout(products.shape[1]), assert_trivial=True)


@gluon.jit
def row_indices(first_row: gl.tensor, COLUMNS: gl.constexpr) -> gl.tensor:
    """Showing the compiler that the low bits are the offsets' lets rows share dropout's work."""
    offsets = gl.arange(0, WARPGROUP_ROWS, gl.SliceLayout(1, accumulator_layout(COLUMNS)))
    return first_row & -WARPGROUP_ROWS | offsets


@gluon.jit
def paired(rows: gl.tensor) -> gl.tensor:
    """The same indices, so written that a thread's two plainly differ in bit 3 alone."""
    upper, _ = gl.split(rows.reshape(4, 2, 8).permute(0, 2, 1))
    both = gl.join(upper & ~8, upper | 8).permute(0, 2, 1).reshape(WARPGROUP_ROWS)
    return gl.convert_layout(both, rows.type.layout, assert_trivial=True)


@gluon.jit
def column_offsets(COLUMNS: gl.constexpr) -> gl.tensor:
    return gl.arange(0, COLUMNS, gl.SliceLayout(0, accumulator_layout(COLUMNS)))


@gluon.jit
def per_row(values: gl.tensor, COLUMNS: gl.constexpr) -> gl.tensor:
    """One value for each row, ready to broadcast over an accumulator."""
    LAYOUT: gl.constexpr = gl.SliceLayout(1, accumulator_layout(COLUMNS))
    return gl.convert_layout(values, LAYOUT, assert_trivial=True)[:, None]


@gluon.jit
def row_max(values: gl.tensor) -> gl.tensor:
    """In four chains for each thread and row. Triton makes one, and each link waits."""
    by_thread = gl.reshape(values, [WARPGROUP_ROWS, values.shape[1] // 16, 2, 4, 2])
    largest = gl.max(gl.max(gl.max(gl.max(by_thread, 1), 1), 2), 1)
    return gl.convert_layout(largest, gl.SliceLayout(1, values.type.layout), assert_trivial=True)


@gluon.jit
def left_operand(values: gl.tensor, DTYPE: gl.constexpr, RESULT_COLUMNS: gl.constexpr) -> gl.tensor:
    """An accumulator as the left side of the next product. No data moves between threads."""
    LAYOUT: gl.constexpr = gl.DotOperandLayout(0, accumulator_layout(RESULT_COLUMNS), 2)
    return gl.convert_layout(values.to(DTYPE), LAYOUT, assert_trivial=True)


@gluon.jit
def packed(values: gl.tensor, DTYPE: gl.constexpr) -> gl.tensor:
    """As words of two. Carried round a loop singly, they would be split and joined at each step."""
    even, odd = gl.split(values.reshape(values.shape[0], values.shape[1] // 2, 2))
    PAIR: gl.constexpr = "bf16x2" if DTYPE.is_bf16() else "f16x2"
    CONVERT: gl.constexpr = "cvt.rn." + PAIR + ".f32 $0, $2, $1;"
    return gl.inline_asm_elementwise(CONVERT, "=r,f,f", [even, odd], gl.int32, True, pack=1)


@gluon.jit
def unpacked(words: gl.tensor, DTYPE: gl.constexpr, RESULT_COLUMNS: gl.constexpr) -> gl.tensor:
    """A left operand, in the words' own registers."""
    twice = gl.join(words, words).reshape(words.shape[0], 2 * words.shape[1])
    return as_pairs(left_operand(twice, gl.int32, RESULT_COLUMNS), DTYPE)


@gluon.jit
def start_product(
    a: gl.shared_memory_descriptor, b: gl.shared_memory_descriptor, DEPTH: gl.constexpr
) -> Any:
    """Start `a @ b.T` over the first `DEPTH` columns, which are all or three quarters of them."""
    result = zeros(b.shape[0], b.dtype.primitive_bitwidth)
    if a.shape[1] == DEPTH:
        return warpgroup_mma(a, b.permute((1, 0)), result, use_acc=False, is_async=True)
    else:
        PART: gl.constexpr = DEPTH // 3
        for part in gl.static_range(3):
            left, right = a.slice(part * PART, PART, dim=1), b.slice(part * PART, PART, dim=1)
            result = warpgroup_mma(
                left, right.permute((1, 0)), result, use_acc=part > 0, is_async=True
            )
        return result


@gluon.jit
def store_rows(
    view: View,
    batch: gl.tensor,
    head: gl.tensor,
    first_row: gl.tensor,
    row_count: gl.tensor,
    values: gl.tensor,
) -> None:
    """Store an accumulator. Threads first trade narrow values, to write whole 32-byte sectors."""
    DTYPE: gl.constexpr = view.base.dtype.element_ty
    LAYOUT: gl.constexpr = _store_layout(values.shape[1], DTYPE.primitive_bitwidth)
    rows = first_row + gl.arange(0, WARPGROUP_ROWS, gl.SliceLayout(1, LAYOUT))
    columns = gl.arange(0, values.shape[1], gl.SliceLayout(0, LAYOUT))
    values = gl.convert_layout(values.to(DTYPE), LAYOUT)
    store_tile(view, batch, head, rows, columns, row_count, values)
