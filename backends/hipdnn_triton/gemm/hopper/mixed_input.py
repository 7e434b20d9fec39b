"""Mixed-input GEMM: an A of 8 bits or fewer, times a B of 16 bits.

wgmma can take A from registers. So a consumer loads A from the stage, decodes it to B's type,
applies its block scales, and hands the registers to wgmma.
"""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import warpgroup_mma, warpgroup_mma_wait

from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.common.hopper.registers import load_repeated
from hipdnn_triton.gemm.hopper import four_bits
from hipdnn_triton.gemm.hopper.scales import ScaleStorage

_SLICE_K = gl.constexpr(128)  # One slice of a K tile is decoded while the one before is multiplied.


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
    SLICES: gl.constexpr = max(CONFIG.tile_k // _SLICE_K, 1)
    total = gl.zeros_like(accumulator) if CONFIG.rebiases_scales else accumulator
    LAYOUT: gl.constexpr = gl.DotOperandLayout(operand_index=0, parent=total.type.layout, k_width=2)
    if CONFIG.is_preshuffled:
        a = four_bits.as_words(a)
    # wgmma reads its A from registers until it is done, so each wait names that A to keep it alive.
    previous = total
    for number in gl.static_range(SLICES):
        values = _load_and_decode(_k_slice(a, number, SLICES, K_AXIS=1), b.dtype, LAYOUT, CONFIG)
        if CONFIG.scales_per_k_tile > 0:
            scales = scale_storage.scales.index(stage).slice(MEMBER * ROWS, ROWS)
            scales_slice = _k_slice(scales, number, SLICES, K_AXIS=1)
            values *= load_repeated(scales_slice, values.shape[1], LAYOUT)
        total = warpgroup_mma(values, _k_slice(b, number, SLICES, K_AXIS=0), total, is_async=True)
        if number > 0:
            total, _ = warpgroup_mma_wait(1, deps=[total, previous])
        previous = values
    total, _ = warpgroup_mma_wait(0, deps=[total, previous])
    if CONFIG.rebiases_scales:
        units = scale_storage.units.index(stage).slice(MEMBER * ROWS, ROWS)
        total = accumulator + total * units.load(gl.SliceLayout(1, total.type.layout))[:, None]
    return total
