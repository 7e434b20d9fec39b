"""Ping-pong scheduling: a block's consumer warpgroups use the tensor cores in turn.

While one multiplies, the others do their scalar arithmetic. Each waits on a named barrier of its
own, which completes when the 256 threads of it and of the one before have come to it. These are the
last of the hardware's barriers, since Triton counts up from 0.
"""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl

_LAST_BARRIER = gl.constexpr(15)


@gluon.jit
def wait(GROUP: gl.constexpr) -> None:
    """Waits until the warpgroup before has handed the tensor cores over."""
    BARRIER: gl.constexpr = _LAST_BARRIER - GROUP
    gl.inline_asm_elementwise(
        "bar.sync $1, 256;", "=r,n", [BARRIER], gl.int32, is_pure=False, pack=1
    )


@gluon.jit
def hand_over(GROUP: gl.constexpr, GROUPS: gl.constexpr) -> None:
    """Lets the next warpgroup go on, and does not wait."""
    NEXT_BARRIER: gl.constexpr = _LAST_BARRIER - (GROUP + 1) % GROUPS
    gl.inline_asm_elementwise(
        "bar.arrive $1, 256;", "=r,n", [NEXT_BARRIER], gl.int32, is_pure=False, pack=1
    )
