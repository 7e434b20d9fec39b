"""Reading registers as another type, with no instruction."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl


@gluon.jit
def as_pairs(words: gl.tensor, DTYPE: gl.constexpr) -> gl.tensor:
    """Neighbours hold the same word, whose halves become their values."""
    return gl.inline_asm_elementwise(
        "mov.b32 $0, $1;", "=r,r,r", [words], DTYPE.value, True, pack=2
    )
