"""Scalars that the threads of one warp agree on, with no barrier and no shared memory.

Triton has none: to reduce a tile, all of a block's warps must meet. Where the warps may come to
different answers, a branch on one may hold only arithmetic and shuffles.
"""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl


@gluon.jit
def any_in_warp(conditions: gl.tensor) -> gl.tensor:
    """Assembly cannot take a tile and give a scalar, so three pieces share one predicate."""
    BEGIN: gl.constexpr = "{ .reg .pred any; setp.ne.b32 any, 0, 0;"
    ADD: gl.constexpr = "setp.ne.or.b32 any, $1, 0, any;"
    END: gl.constexpr = "vote.sync.any.pred any, any, -1; selp.b32 $0, 1, 0, any; }"
    gl.inline_asm_elementwise(BEGIN, "=r", [], gl.int32, is_pure=False, pack=1)
    flags = conditions.to(gl.int32)
    gl.inline_asm_elementwise(ADD, "=r,r", [flags], gl.int32, is_pure=False, pack=1)
    return gl.inline_asm_elementwise(END, "=r", [], gl.int32, is_pure=False, pack=1) != 0


@gluon.jit
def lane() -> gl.tensor:
    """A thread's number in its warp. Triton takes it for a scalar, so it must end in a `ballot`."""
    return gl.inline_asm_elementwise("mov.u32 $0, %laneid;", "=r", [], gl.int32, False, pack=1)


@gluon.jit
def ballot(condition: gl.tensor) -> gl.tensor:
    """A word with each lane's condition as a bit."""
    VOTE: gl.constexpr = "{ .reg .pred p; setp.ne.b32 p, $1, 0; vote.sync.ballot.b32 $0, p, -1; }"
    flag = condition.to(gl.int32)
    return gl.inline_asm_elementwise(VOTE, "=r,r", [flag], gl.uint32, is_pure=False, pack=1)
