"""Ping-pong scheduling: two consumer warpgroups use the tensor cores in turn.

While one multiplies, the other does its scalar arithmetic. Each waits on a named barrier of its
own, which completes when all 256 threads of the two have come to it.
"""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl

_FIRST_BARRIER = gl.constexpr(14)  # The last two of the hardware's 16. Triton counts up from 0.


@gluon.jit
def wait(GROUP: gl.constexpr) -> None:
    """Waits until the other warpgroup has handed the tensor cores over."""
    BARRIER: gl.constexpr = _FIRST_BARRIER + GROUP
    gl.inline_asm_elementwise(
        "bar.sync $1, 256;", "=r,n", [BARRIER], gl.int32, is_pure=False, pack=1
    )


@gluon.jit
def hand_over(GROUP: gl.constexpr) -> None:
    """Lets the other warpgroup go on, and does not wait."""
    OTHERS_BARRIER: gl.constexpr = _FIRST_BARRIER + 1 - GROUP
    gl.inline_asm_elementwise(
        "bar.arrive $1, 256;", "=r,n", [OTHERS_BARRIER], gl.int32, is_pure=False, pack=1
    )
