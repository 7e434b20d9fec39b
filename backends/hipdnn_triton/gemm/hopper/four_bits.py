"""Decoding 4-bit elements into wgmma's A operand.

Each register of that operand holds two 16-bit neighbours along K. The decoders make both at once,
from *nibbles*: a word that has one element at the same place in each of its halves.

In plain order the two come from one byte, which takes a load and a product of its own. Preshuffled,
one word has the nibbles of four registers, and one load brings four words.
"""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from hipdnn_py.ir.index_maps import Unshuffling
from hipdnn_triton.common.field_types import Tile
from hipdnn_triton.common.hopper.compat import reinterpret
from hipdnn_triton.common.hopper.registers import as_pairs, load_repeated

# A byte times this is the byte beside a copy 12 bits up. That puts its low nibble at the foot of
# the register's low half, and its high nibble at the foot of the high half.
_SPREAD_NIBBLES = gl.constexpr(0x1001)
_BOTH_HALVES = gl.constexpr(0x10001)  # A 16-bit pattern times this fills both halves.
_SHUFFLED_RUN = gl.constexpr(Unshuffling.RUN)
_PER_WORD = gl.constexpr(8)


@gluon.jit
def decode_plain(
    tile: gl.shared_memory_descriptor,
    DTYPE: gl.constexpr,
    LAYOUT: gl.constexpr,
    FORMAT: gl.constexpr,
) -> Tile:
    """E2M1 keeps its exponent's bias of 1, so it is too small by 2^(bias - 1), subnormals too."""
    packed = load_repeated(tile, 2 * tile.shape[1], LAYOUT).to(gl.uint32)
    if FORMAT == "INT4":
        return _int4(packed * _SPREAD_NIBBLES, DTYPE)
    else:
        SHIFT: gl.constexpr = DTYPE.fp_mantissa_width - 1  # To the top bit of the mantissa.
        nibbles = packed * (_SPREAD_NIBBLES << SHIFT)
        magnitudes = nibbles & ((0x7 * _BOTH_HALVES) << SHIFT)
        # The signs go from bit 3 + SHIFT to bit 15.
        signs = _rotate_left(nibbles, 12 - SHIFT) & (0x8000 * _BOTH_HALVES)
        return as_pairs(magnitudes | signs, DTYPE)


@gluon.jit
def as_words(tile: gl.shared_memory_descriptor) -> gl.shared_memory_descriptor:
    """A view of a whole tile of bytes."""
    LAYOUT: gl.constexpr = gl.NVMMASharedLayout(tile.layout.swizzle_byte_width, 32, rank=2)
    return reinterpret(tile, gl.uint32, [tile.shape[0], tile.shape[1] // 4], LAYOUT)


@gluon.jit
def decode_preshuffled(
    tile: gl.shared_memory_descriptor,
    DTYPE: gl.constexpr,
    LAYOUT: gl.constexpr,
    FORMAT: gl.constexpr,
) -> Tile:
    """As `decode_plain`, from a tile of words."""
    words, registers = _load_words(tile, LAYOUT)
    # Registers 0 and 1 take the low byte of each half, and the other two the high one.
    words, place = words >> registers // 2 * 8, registers % 2 * 4
    if FORMAT == "INT4":
        return _int4(words >> place, DTYPE)
    else:
        SHIFT: gl.constexpr = DTYPE.fp_mantissa_width - 1
        nibbles = words & ((0xF * _BOTH_HALVES) << place)
        # One copy of each nibble brings its magnitude to its place, and another its sign.
        to_magnitude, to_sign = (1 << SHIFT) >> place, (1 << 12) >> place
        if SHIFT + 4 <= 12:  # The copies do not overlap, so one product makes both.
            both = nibbles * (to_magnitude + to_sign)
        else:
            both = nibbles * to_magnitude | nibbles * to_sign
        return as_pairs(both & ((0x8000 | 0x7 << SHIFT) * _BOTH_HALVES), DTYPE)


@gluon.jit
def _load_words(tile: gl.shared_memory_descriptor, LAYOUT: gl.constexpr) -> gl.tuple:
    """For each element, the word that holds it, and which of that word's registers it is in.

    Element k of a run is in register k // 8 of word k % 8 // 2. Nothing here but the load is an
    instruction, since each thread needs only its own words.
    """
    ROWS: gl.constexpr = tile.shape[0]
    COLUMNS: gl.constexpr = tile.shape[1] * _PER_WORD
    RUNS: gl.constexpr = [ROWS, COLUMNS // _SHUFFLED_RUN, 4, 4, 2]
    like = gl.zeros([ROWS, COLUMNS], gl.uint32, LAYOUT)
    by_word = like.reshape(RUNS).permute(0, 1, 3, 2, 4).reshape(ROWS, tile.shape[1], _PER_WORD)
    words = tile.load(gl.SliceLayout(2, by_word.type.layout))
    by_word, _ = gl.broadcast(words[:, :, None], by_word)
    in_order = by_word.reshape(RUNS).permute(0, 1, 3, 2, 4).reshape(ROWS, COLUMNS)
    columns = gl.arange(0, COLUMNS, gl.SliceLayout(0, LAYOUT))[None, :].to(gl.uint32)
    return gl.convert_layout(in_order, LAYOUT, assert_trivial=True), columns >> 3 & 3


@gluon.jit
def _int4(nibbles: Tile, DTYPE: gl.constexpr) -> Tile:
    """Puts the foot of each half into the mantissa of a power of two whose last place is 1."""
    MANTISSA_BITS: gl.constexpr = DTYPE.fp_mantissa_width
    POWER_OF_TWO: gl.constexpr = (DTYPE.exponent_bias + MANTISSA_BITS) << MANTISSA_BITS
    nibbles &= 0xF * _BOTH_HALVES
    # One XOR sets the exponent and flips the nibble's sign bit, which adds 8 to its value.
    offset_values = as_pairs(nibbles ^ ((POWER_OF_TWO | 8) * _BOTH_HALVES), DTYPE)
    return offset_values - (2.0**MANTISSA_BITS + 8)


@gluon.jit
def _rotate_left(words: Tile, BITS: gl.constexpr) -> Tile:
    """In place of a shift, which ptxas would make a product. The multipliers are busier."""
    return gl.inline_asm_elementwise(
        "shf.l.wrap.b32 $0, $1, $1, $2;", "=r,r,n", [words, BITS], gl.uint32, is_pure=True, pack=1
    )
