"""The operands of P V in FP8.

wgmma takes FP8 operands only if both are dense along the sum, so a small kernel first transposes
V, one row block at a time.

It also reorders the keys. Of every 16, an accumulator gives thread t the keys 2t, 2t + 1, 2t + 8
and 2t + 9, while an FP8 operand must have positions 4t to 4t + 3 there. The order of a sum is free,
so V's keys move to match, and P stays in the threads that computed it.
"""

import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import warpgroup_mma

from hipdnn_triton.attention.geometry import ProblemShape, WorkTile, work_tile_at
from hipdnn_triton.attention.hopper import layouts
from hipdnn_triton.attention.hopper.tma_tiles import HeadOrigin
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.common.segment_scheduler import SegmentScheduler, count_work_tiles
from hipdnn_triton.common.segment_table import ROW_BLOCK, first_row_block
from hipdnn_triton.common.views import View, load_tile, store_tile


@triton.jit
def _key_at(position: Tile) -> Tile:
    """The thread's number moves from bits 3 and 2 to bits 2 and 1, and bit 1 moves up to bit 3."""
    return (position & ~0b1110) | (position >> 1 & 0b0110) | (position << 2 & 0b1000)


@triton.jit
def sdpa_transpose_v(
    v: View, transposed: View, shape: ProblemShape, scheduler: SegmentScheduler, WIDTH: tl.constexpr
) -> None:
    """`transposed` is [row blocks, heads, `WIDTH`, 128]."""
    if tl.program_id(0) >= count_work_tiles(scheduler):
        return
    work = work_tile_at(scheduler, shape, tl.program_id(0))
    positions, columns = tl.arange(0, ROW_BLOCK), tl.arange(0, WIDTH)
    keys = work.row_tile * ROW_BLOCK + _key_at(positions)
    values = load_tile(v, work.batch, work.head, keys, columns, work.key_count)
    row_block = first_row_block(shape.keys, work.batch) + work.row_tile
    store_tile(transposed, row_block, work.head, columns, positions, WIDTH, values.T)


@gluon.jit
def transposed_v_origin(shape: ProblemShape, work: WorkTile, tile: Scalar) -> HeadOrigin:
    """A sequence with no keys has no row block. It asks for number -1, and TMA gives zeros."""
    row_block = gl.where(work.key_count > 0, first_row_block(shape.keys, work.batch) + tile, -1)
    return HeadOrigin(
        outer=row_block, head=work.head // shape.heads_per_v, row=0, length=0, column=0
    )


@gluon.jit
def pack_fours(p: Tile) -> Tile:
    """Rounds to FP8, and puts a thread's four of every 16 keys in one 32-bit word.

    A loop that carried bytes singly would give each a register of its own.
    """
    ROWS: gl.constexpr = p.shape[0]
    KEYS: gl.constexpr = p.shape[1]
    # The axes after the rows: groups of 16 keys, their halves, the four threads, and pairs.
    by_thread = p.reshape(ROWS, KEYS // 16, 2, 4, 2).permute(0, 1, 3, 2, 4)
    even, odd = gl.split(by_thread.reshape(ROWS, KEYS // 4, 2, 2))
    first, third = gl.split(even)
    second, fourth = gl.split(odd)
    return gl.inline_asm_elementwise(
        """{
        .reg .b16 low, high;
        cvt.rn.satfinite.e4m3x2.f32 low, $2, $1;
        cvt.rn.satfinite.e4m3x2.f32 high, $4, $3;
        mov.b32 $0, {low, high};
        }""",
        "=r,f,f,f,f",
        [first, second, third, fourth],
        gl.int32,
        is_pure=True,
        pack=1,
    )


@gluon.jit
def start_pv(packed_p: Tile, transposed_v: gl.shared_memory_descriptor) -> Tile:
    """Starts P V of one tile alone, since the tensor cores keep about 14 bits of an FP8 sum."""
    result = layouts.zeros(transposed_v.shape[0], OPERAND_BITS=8)
    # Gluon cannot read a word as four bytes. So each word stands in all four places, and a move
    # that takes four elements at once gives the same register the type FP8.
    twice = gl.join(packed_p, packed_p)
    four_times = gl.join(twice, twice).reshape(packed_p.shape[0], 4 * packed_p.shape[1])
    LAYOUT: gl.constexpr = gl.DotOperandLayout(
        operand_index=0, parent=result.type.layout, k_width=4
    )
    four_times = gl.convert_layout(four_times, LAYOUT, assert_trivial=True)
    p = gl.inline_asm_elementwise(
        "mov.b32 $0, $1;", "=r,r,r,r,r", [four_times], gl.float8e4nv, is_pure=True, pack=4
    )
    return warpgroup_mma(p, transposed_v.permute((1, 0)), result, use_acc=False, is_async=True)
