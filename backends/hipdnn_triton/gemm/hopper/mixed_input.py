"""Mixed-input GEMM: an A of 8 bits or fewer, times a B of 16 bits.

wgmma can take A from registers. So a consumer loads A from the stage, decodes it to B's type,
applies its block scales, and hands the registers to wgmma. The narrowest tile uses the older
instruction mma instead, for which each warp loads all of B into its registers too.
"""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.ampere import mma_v2
from triton.experimental.gluon.language.nvidia.hopper import (
    fence_async_shared,
    warpgroup_mma,
    warpgroup_mma_wait,
)

from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.common.hopper.registers import load_repeated
from hipdnn_triton.gemm.hopper import four_bits
from hipdnn_triton.gemm.hopper.scales import ScaleStorage
from hipdnn_triton.gemm.hopper.tilings import MMA_N

_SLICE_K = gl.constexpr(128)  # One slice of a K tile is decoded while the one before is multiplied.
_MMA_N = gl.constexpr(MMA_N)
# This layout has each value in the same register as wgmma's has.
_MMA_LAYOUT = gl.constexpr(gl.NVMMADistributedLayout([2, 0], [4, 1], instr_shape=[16, 8]))


@gluon.jit
def _load_and_decode(
    tile: gl.shared_memory_descriptor,
    DTYPE: gl.constexpr,
    LAYOUT: gl.constexpr,
    CONFIG: gl.constexpr,
) -> Tile:
    if CONFIG.narrow_format == "BYTES":
        values = tile.load(LAYOUT).to(DTYPE)
    elif CONFIG.is_preshuffled:
        values = four_bits.decode_preshuffled(tile, DTYPE, LAYOUT, CONFIG.narrow_format)
    else:
        values = four_bits.decode_plain(tile, DTYPE, LAYOUT, CONFIG.narrow_format)
    if CONFIG.narrow_format == "FP4_E2M1" and not CONFIG.rebiases_scales:
        values *= 2.0 ** (DTYPE.exponent_bias - 1)
    return values


@gluon.jit
def _k_slice(
    tile: gl.shared_memory_descriptor,
    NUMBER: gl.constexpr,
    SLICES: gl.constexpr,
    K_AXIS: gl.constexpr,
) -> gl.shared_memory_descriptor:
    """A single column of scales serves every slice."""
    if SLICES == 1 or tile.shape[K_AXIS] == 1:
        return tile
    else:
        SIZE: gl.constexpr = max(tile.shape[K_AXIS] // SLICES, 1)
        return tile.slice(NUMBER * tile.shape[K_AXIS] // SLICES, SIZE, dim=K_AXIS)


@gluon.jit
def _a_slice(
    a: gl.shared_memory_descriptor,
    scales: gl.shared_memory_descriptor,
    DTYPE: gl.constexpr,
    RESULT_LAYOUT: gl.constexpr,
    NUMBER: gl.constexpr,
    SLICES: gl.constexpr,
    CONFIG: gl.constexpr,
) -> Tile:
    """Decoded and scaled, as the left operand of a product."""
    LAYOUT: gl.constexpr = gl.DotOperandLayout(operand_index=0, parent=RESULT_LAYOUT, k_width=2)
    values = _load_and_decode(_k_slice(a, NUMBER, SLICES, K_AXIS=1), DTYPE, LAYOUT, CONFIG)
    if scales is not None:
        scales_slice = _k_slice(scales, NUMBER, SLICES, K_AXIS=1)
        values *= load_repeated(scales_slice, values.shape[1], LAYOUT)
    return values


@gluon.jit
def _add_by_wgmma(
    a: gl.shared_memory_descriptor,
    scales: gl.shared_memory_descriptor,
    b: gl.shared_memory_descriptor,
    total: Tile,
    CONFIG: gl.constexpr,
) -> Tile:
    SLICES: gl.constexpr = max(CONFIG.tile_k // _SLICE_K, 1)
    RESULT_LAYOUT: gl.constexpr = total.type.layout
    # wgmma reads its A from registers until it is done, so each wait names that A to keep it alive.
    previous = total
    for number in gl.static_range(SLICES):
        values = _a_slice(a, scales, b.dtype, RESULT_LAYOUT, number, SLICES, CONFIG)
        total = warpgroup_mma(values, _k_slice(b, number, SLICES, K_AXIS=0), total, is_async=True)
        if number > 0:
            total, _ = warpgroup_mma_wait(1, deps=[total, previous])
        previous = values
    total, _ = warpgroup_mma_wait(0, deps=[total, previous])
    return total


@gluon.jit
def _add_by_mma(
    a: gl.shared_memory_descriptor,
    scales: gl.shared_memory_descriptor,
    b: gl.shared_memory_descriptor,
    accumulator: Tile,
    CONFIG: gl.constexpr,
) -> Tile:
    SLICES: gl.constexpr = max(CONFIG.tile_k // _SLICE_K, 1)
    B_LAYOUT: gl.constexpr = gl.DotOperandLayout(operand_index=1, parent=_MMA_LAYOUT, k_width=2)
    total = gl.convert_layout(accumulator, _MMA_LAYOUT, assert_trivial=True)
    for number in gl.static_range(SLICES):
        values = _a_slice(a, scales, b.dtype, _MMA_LAYOUT, number, SLICES, CONFIG)
        total = mma_v2(values, _k_slice(b, number, SLICES, K_AXIS=0).load(B_LAYOUT), total)
    fence_async_shared()  # The last loads may still be under way. See `pipeline.release`.
    return gl.convert_layout(total, accumulator.type.layout, assert_trivial=True)


@gluon.jit
def multiply_add(
    a: gl.shared_memory_descriptor,
    b: gl.shared_memory_descriptor,
    accumulator: Tile,
    scale_storage: ScaleStorage,
    stage: Scalar,
    MEMBER: gl.constexpr,
    CONFIG: gl.constexpr,
) -> Tile:
    """Adds one K tile's product to the accumulator. No wgmma is in flight when it returns."""
    ROWS: gl.constexpr = CONFIG.consumer_m
    if CONFIG.is_preshuffled:
        a = four_bits.as_words(a)
    scales = None
    if CONFIG.scales_per_k_tile > 0:
        scales = scale_storage.scales.index(stage).slice(MEMBER * ROWS, ROWS)
    total = gl.zeros_like(accumulator) if CONFIG.rebiases_scales else accumulator
    if CONFIG.tile_n == _MMA_N:
        total = _add_by_mma(a, scales, b, total, CONFIG)
    else:
        total = _add_by_wgmma(a, scales, b, total, CONFIG)
    if CONFIG.rebiases_scales:
        units = scale_storage.units.index(stage).slice(MEMBER * ROWS, ROWS)
        total = accumulator + total * units.load(gl.SliceLayout(1, total.type.layout))[:, None]
    return total
