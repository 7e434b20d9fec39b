"""What the forward kernel needs to multiply in FP8.

FP8 products want both operands dense along the sum, so a pass first transposes V, tile by tile. It
also puts the keys in the order in which threads hold their weights, so that none change hands.
"""

from typing import Any

import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import warpgroup_mma

from hipdnn_triton.attention import softmax
from hipdnn_triton.attention.geometry import Shape, Work
from hipdnn_triton.attention.hopper import layouts
from hipdnn_triton.attention.hopper.sources import Place
from hipdnn_triton.attention.lengths import GRANULE, first_granule_of
from hipdnn_triton.attention.order import Order, total_of, work_at
from hipdnn_triton.attention.softmax import Scale
from hipdnn_triton.codegen.scalar_functions import LOG2_E
from hipdnn_triton.common.views import View, load_tile, store_tile

# Exponents: of a tile's largest weight, the most that is added, and one too coarse to add to.
_TOP, _MOST_LIFT, _BLURRED = gl.constexpr(8.0), gl.constexpr(32.0), gl.constexpr(2.0**18)


@triton.jit
def sdpa_transpose_v(
    v: View, transposed: View, shape: Shape, order: Order, WIDTH: tl.constexpr
) -> None:
    if tl.program_id(0) >= total_of(order):
        return
    work = work_at(order, shape, tl.program_id(0))
    places, columns = tl.arange(0, GRANULE), tl.arange(0, WIDTH)
    keys = work.tile * GRANULE + (places & ~14 | places >> 1 & 6 | places << 2 & 8)
    values = load_tile(v, work.batch, work.head, keys, columns, work.keys)
    granule = first_granule_of(shape.keys, work.batch) + work.tile
    store_tile(transposed, granule, work.head, columns, places, WIDTH, values.T)


@gluon.jit
def place_of_v(shape: Shape, work: Work, tile: gl.tensor) -> Place:
    """A sequence with no keys has no tile, and gets zeros from outside."""
    granule = gl.where(work.keys > 0, first_granule_of(shape.keys, work.batch) + tile, -1)
    return Place(granule, work.head // shape.heads_per_v, 0, 0)


@gluon.jit
def offset_of(
    tile_max: gl.tensor, row_max: gl.tensor, scale: Scale, descale: gl.tensor
) -> gl.tensor:
    """What lifts a tile's weights to fill FP8's range, however small their share."""
    per_logit = softmax.late_scale(scale, descale) * LOG2_E
    lift = gl.minimum((row_max - tile_max) * per_logit + _TOP, _MOST_LIFT)
    lift = gl.where(gl.abs(row_max * per_logit) < _BLURRED, lift, 0.0)
    return lift - softmax.shift_of(row_max, scale, descale)


@gluon.jit
def packed(weights: gl.tensor) -> gl.tensor:
    """As words of four. Carried round a loop as bytes, each would get a register of its own."""
    ROWS: gl.constexpr = weights.shape[0]
    KEYS: gl.constexpr = weights.shape[1]
    by_thread = weights.reshape(ROWS, KEYS // 16, 2, 4, 2).permute(0, 1, 3, 2, 4)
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
def start_output(words: gl.tensor, transposed_v: gl.shared_memory_descriptor) -> Any:
    """Of one tile only: the tensor cores keep about 14 bits of a sum of FP8 products."""
    empty = layouts.zeros(transposed_v.shape[0], 8)
    twice = gl.join(words, words)
    spread = gl.join(twice, twice).reshape(words.shape[0], 4 * words.shape[1])
    spread = gl.convert_layout(spread, gl.DotOperandLayout(0, empty.type.layout, 4), True)
    p = gl.inline_asm_elementwise("mov.b32 $0, $1;", "=r,r,r,r,r", [spread], gl.float8e4nv, True, 4)
    return warpgroup_mma(p, transposed_v.permute((1, 0)), empty, use_acc=False, is_async=True)
