"""Matrices in shared memory, which holds them as their tensor does: by rows or by columns."""

from typing import Any

import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import tma


@gluon.constexpr_function
def sums_layout(columns: int, operand_bits: int) -> Any:
    widest = 256 if operand_bits == 16 else 128  # Triton has no int8 instruction of 256 columns.
    return gl.NVMMADistributedLayout(
        [3, 0], [4, 1], [16, min(columns, widest), 256 // operand_bits]
    )


@gluon.jit
def new_tiles(tensor: tma.tensor_descriptor, COUNT: gl.constexpr) -> gl.shared_memory_descriptor:
    WIDTH: gl.constexpr = tensor.block_type.shape[-1]
    SHAPE: gl.constexpr = [COUNT, tensor.block_type.numel // WIDTH, WIDTH]
    BITS: gl.constexpr = tensor.dtype.primitive_bitwidth
    LAYOUT: gl.constexpr = gl.NVMMASharedLayout(tensor.layout.swizzle_byte_width, BITS, rank=2)
    return gl.allocate_shared_memory(tensor.dtype, SHAPE, LAYOUT)


@gluon.jit
def upright(tile: gl.shared_memory_descriptor, TRANSPOSED: gl.constexpr) -> Any:
    if TRANSPOSED:
        return tile.permute((1, 0))
    else:
        return tile


@gluon.jit
def coordinates(
    batch: tl.tuple, row: gl.tensor, column: gl.tensor, TRANSPOSED: gl.constexpr
) -> tl.tuple:
    outer: tl.tuple = ()
    for number in gl.static_range(len(batch)):
        at, _ = batch[number]
        outer = outer + (at,)
    if TRANSPOSED:
        return outer + (column, row)
    else:
        return outer + (row, column)
