"""Reading registers as another type, with no instruction."""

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
