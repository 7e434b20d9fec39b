"""Filling registers and reading them as another type, with no instruction to spare."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl


@gluon.jit
def as_pairs(words: gl.tensor, DTYPE: gl.constexpr) -> gl.tensor:
    """Reads 32-bit words as pairs of 16-bit values, in a tile of the same shape.

    Each two neighbours in `words` must be equal. The first becomes that word's low half, and the
    second its high half.
    """
    return gl.inline_asm_elementwise(
        "mov.b32 $0, $1;", "=r,r,r", [words], DTYPE.value, is_pure=True, pack=2
    )


@gluon.jit
def side_by_side(left: gl.tensor, right: gl.tensor, LAYOUT: gl.constexpr) -> gl.tensor:
    """Two accumulators as one of twice the columns. No value leaves its register."""
    both = gl.join(left, right).permute(0, 2, 1).reshape(left.shape[0], 2 * left.shape[1])
    return gl.convert_layout(both, LAYOUT, assert_trivial=True)


@gluon.jit
def load_repeated(
    tile: gl.shared_memory_descriptor, COLUMNS: gl.constexpr, LAYOUT: gl.constexpr
) -> gl.tensor:
    """Loads a tile with each of its columns repeated, so that there are `COLUMNS`."""
    ROWS: gl.constexpr = tile.shape[0]
    REPEATS: gl.constexpr = COLUMNS // tile.shape[1]
    # This serves only for its layout, in which each thread loads just the values that it needs.
    like = gl.zeros([ROWS, COLUMNS], tile.dtype, LAYOUT).reshape(ROWS, tile.shape[1], REPEATS)
    values = tile.load(gl.SliceLayout(2, like.type.layout))
    repeated, _ = gl.broadcast(values[:, :, None], like)
    return gl.convert_layout(repeated.reshape(ROWS, COLUMNS), LAYOUT)
