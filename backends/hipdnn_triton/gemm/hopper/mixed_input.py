"""Mixed-input GEMM: an A of 8 bits or fewer, times a B of 16 bits.

wgmma can take A from registers. So a consumer loads A from the stage, decodes it to B's type,
applies its block scales, and hands the registers to wgmma.

Each register of that operand holds two 16-bit neighbours along K, and in a 4-bit type those two
come from one byte. So the 4-bit decoders turn one byte into one register, both halves at once.
"""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import warpgroup_mma, warpgroup_mma_wait

from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.common.hopper.registers import as_pairs
from hipdnn_triton.gemm.hopper.scales import ScaleStorage

_SLICE_K = gl.constexpr(128)  # One slice of a K tile is decoded while the one before is multiplied.
# A byte times this is the byte beside a copy 12 bits up. That puts its low nibble at the foot of
# the register's low half, and its high nibble at the foot of the high half.
_SPREAD_NIBBLES = gl.constexpr(0x1001)
_BOTH_HALVES = gl.constexpr(0x10001)  # A 16-bit pattern times this fills both halves.


@gluon.jit
def _load_repeated(
    tile: gl.shared_memory_descriptor, COLUMNS: gl.constexpr, LAYOUT: gl.constexpr
) -> Tile:
    """Loads a tile with each of its columns repeated, so that there are `COLUMNS`."""
    ROWS: gl.constexpr = tile.shape[0]
    REPEATS: gl.constexpr = COLUMNS // tile.shape[1]
    # This serves only for its layout, in which each thread loads just the values that it needs.
    like = gl.zeros([ROWS, COLUMNS], tile.dtype, LAYOUT).reshape(ROWS, tile.shape[1], REPEATS)
    values = tile.load(gl.SliceLayout(2, like.type.layout))
    repeated, _ = gl.broadcast(values[:, :, None], like)
    return gl.convert_layout(repeated.reshape(ROWS, COLUMNS), LAYOUT)


@gluon.jit
def _rotate_left(words: Tile, BITS: gl.constexpr) -> Tile:
    """In place of a shift, which ptxas would make a product. The multipliers are busier."""
    return gl.inline_asm_elementwise(
        "shf.l.wrap.b32 $0, $1, $1, $2;", "=r,r,n", [words, BITS], gl.uint32, is_pure=True, pack=1
    )


@gluon.jit
def _decode_int4(packed: Tile, DTYPE: gl.constexpr) -> Tile:
    """Puts each nibble into the mantissa of a power of two whose last place is 1."""
    MANTISSA_BITS: gl.constexpr = DTYPE.fp_mantissa_width
    POWER_OF_TWO: gl.constexpr = (DTYPE.exponent_bias + MANTISSA_BITS) << MANTISSA_BITS
    nibbles = (packed * _SPREAD_NIBBLES) & (0xF * _BOTH_HALVES)
    # One XOR sets the exponent and flips the nibble's sign bit, which adds 8 to its value.
    offset_values = as_pairs(nibbles ^ ((POWER_OF_TWO | 8) * _BOTH_HALVES), DTYPE)
    return offset_values - (2.0**MANTISSA_BITS + 8)


@gluon.jit
def _decode_e2m1(packed: Tile, DTYPE: gl.constexpr) -> Tile:
    """Moves each nibble's fields to their places in a 16-bit float.

    The exponent keeps E2M1's bias of 1, so the result is too small by 2^(bias - 1). That holds for
    subnormals too.
    """
    SHIFT: gl.constexpr = DTYPE.fp_mantissa_width - 1  # To the top bit of the mantissa.
    nibbles = packed * (_SPREAD_NIBBLES << SHIFT)
    magnitudes = nibbles & ((0x7 * _BOTH_HALVES) << SHIFT)
    signs = _rotate_left(nibbles, 12 - SHIFT) & (0x8000 * _BOTH_HALVES)  # From bit 3 + SHIFT to 15.
    return as_pairs(magnitudes | signs, DTYPE)


@gluon.jit
def _load_and_decode(
    tile: gl.shared_memory_descriptor,
    DTYPE: gl.constexpr,
    LAYOUT: gl.constexpr,
    CONFIG: gl.constexpr,
) -> Tile:
    if CONFIG.narrow_format == "BYTES":
        values = tile.load(LAYOUT).to(DTYPE)
    else:
        packed = _load_repeated(tile, 2 * tile.shape[1], LAYOUT).to(gl.uint32)
        if CONFIG.narrow_format == "INT4":
            values = _decode_int4(packed, DTYPE)
        else:
            values = _decode_e2m1(packed, DTYPE)
            if not CONFIG.rebiases_scales:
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
    # wgmma reads its A from registers until it is done, so each wait names that A to keep it alive.
    previous = total
    for number in gl.static_range(SLICES):
        values = _load_and_decode(_k_slice(a, number, SLICES, K_AXIS=1), b.dtype, LAYOUT, CONFIG)
        if CONFIG.scales_per_k_tile > 0:
            scales = scale_storage.scales.index(stage).slice(MEMBER * ROWS, ROWS)
            scales_slice = _k_slice(scales, number, SLICES, K_AXIS=1)
            values *= _load_repeated(scales_slice, values.shape[1], LAYOUT)
        total = warpgroup_mma(values, _k_slice(b, number, SLICES, K_AXIS=0), total, is_async=True)
        if number > 0:
            total, _ = warpgroup_mma_wait(1, deps=[total, previous])
        previous = values
    total, _ = warpgroup_mma_wait(0, deps=[total, previous])
    if CONFIG.rebiases_scales:
        units = scale_storage.units.index(stage).slice(MEMBER * ROWS, ROWS)
        total = accumulator + total * units.load(gl.SliceLayout(1, total.type.layout))[:, None]
    return total
