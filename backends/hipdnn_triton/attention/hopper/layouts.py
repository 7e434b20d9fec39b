"""How a warpgroup's 64 rows lie in its registers.

wgmma fixes the layout of an accumulator. Each of the four warps has 16 rows. A thread holds two of
them, 8 apart, and in each of those two neighbouring columns out of every 8. So four threads share
a row. `assert_trivial` marks the conversions that only rename a layout, and move no data.
"""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from hipdnn_triton.common.field_types import Scalar, Tile

WARPGROUP_ROWS = gl.constexpr(64)


@gluon.constexpr_function
def accumulator_layout(columns: int, operand_bits: int = 16) -> gl.NVMMADistributedLayout:
    """Gluon wants the operands' width in the layout, though no value's place depends on it."""
    return gl.NVMMADistributedLayout(
        version=[3, 0], warps_per_cta=[4, 1], instr_shape=[16, columns, 256 // operand_bits]
    )


@gluon.jit
def zeros(COLUMNS: gl.constexpr, OPERAND_BITS: gl.constexpr = 16) -> Tile:
    LAYOUT: gl.constexpr = accumulator_layout(COLUMNS, OPERAND_BITS)
    return gl.zeros([WARPGROUP_ROWS, COLUMNS], gl.float32, LAYOUT)


@gluon.jit
def with_16_bit_layout(accumulator: Tile) -> Tile:
    """Lets the result of an FP8 product meet the values that the rest of a kernel makes."""
    LAYOUT: gl.constexpr = accumulator_layout(accumulator.shape[1])
    return gl.convert_layout(accumulator, LAYOUT, assert_trivial=True)


@gluon.jit
def row_indices(first_row: Scalar, COLUMNS: gl.constexpr) -> Tile:
    offsets = gl.arange(0, WARPGROUP_ROWS, gl.SliceLayout(1, accumulator_layout(COLUMNS)))
    # This is `first_row + offsets`, since `first_row` is a multiple of 64. Written so, it shows the
    # compiler that a thread's two rows differ in one bit, and they then share dropout's work.
    return (first_row & -WARPGROUP_ROWS) | offsets


@gluon.jit
def paired_rows(rows: Tile) -> Tile:
    """The same indices, with a thread's second row rebuilt from its first by setting bit 3."""
    first, _ = gl.split(rows.reshape(4, 2, 8).permute(0, 2, 1))
    both = gl.join(first & ~8, first | 8).permute(0, 2, 1).reshape(WARPGROUP_ROWS)
    return gl.convert_layout(both, rows.type.layout, assert_trivial=True)


@gluon.jit
def column_offsets(COLUMNS: gl.constexpr) -> Tile:
    return gl.arange(0, COLUMNS, gl.SliceLayout(0, accumulator_layout(COLUMNS)))


@gluon.jit
def per_row(values: Tile, COLUMNS: gl.constexpr) -> Tile:
    """One value for each row, ready to broadcast over an accumulator."""
    LAYOUT: gl.constexpr = gl.SliceLayout(1, accumulator_layout(COLUMNS))
    return gl.convert_layout(values, LAYOUT, assert_trivial=True)[:, None]


@gluon.jit
def per_thread(values: Tile, like: Tile) -> Tile:
    """One value for each row, ready to broadcast over the results of `sum_within_threads`."""
    LAYOUT: gl.constexpr = gl.SliceLayout(1, like.type.layout)
    return gl.convert_layout(values, LAYOUT, assert_trivial=True)[:, None]


@gluon.jit
def row_max(values: Tile) -> Tile:
    LAYOUT: gl.constexpr = gl.SliceLayout(1, values.type.layout)
    return gl.convert_layout(gl.max(max_within_threads(values), 1), LAYOUT, assert_trivial=True)


@gluon.jit
def max_within_threads(values: Tile) -> Tile:
    """`gl.max` is one chain of instructions, each waiting for the last. This runs two a row."""
    return gl.max(gl.max(_by_thread(values), 1), 2)


@gluon.jit
def sum_within_threads(values: Tile) -> Tile:
    """Four sums for each row, one in each thread that holds a part of it."""
    return gl.sum(gl.sum(_by_thread(values), 1), 2)


@gluon.jit
def _by_thread(values: Tile) -> Tile:
    """The axes after the rows are groups of 8 columns, the four threads, and pairs."""
    return gl.reshape(values, [values.shape[0], values.shape[1] // 8, 4, 2])
