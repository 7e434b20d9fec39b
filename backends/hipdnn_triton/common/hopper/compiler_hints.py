"""Functions that change no value, and only steer the compiler.

Most rest on an empty piece of inline assembly that claims to have side effects. The compiler
can neither move it nor see through it.
"""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from hipdnn_triton.common.hopper import pipeline
from hipdnn_triton.common.hopper.pipeline import Ring


@gluon.jit
def end_basic_block(values: gl.tensor, ring: Ring, full_count: gl.tensor) -> gl.tensor:
    """Has `values` computed before anything that follows.

    ptxas hoists a wait for the tensor cores above arithmetic that should overlap them. It cannot
    cross a loop, and waiting on a slot known to be full is a loop that ends at once.
    """
    values = gl.inline_asm_elementwise("", "=f,0", [values], gl.float32, is_pure=False, pack=1)
    pipeline.wait_until_full(ring, full_count)
    return values


@gluon.jit
def keep_order() -> None:
    """The warp waits for itself, which keeps ptxas from mixing the code before and after."""
    gl.inline_asm_elementwise("bar.warp.sync -1;", "=r", [], gl.int32, is_pure=False, pack=1)


@gluon.jit
def kept_in_branch(values: gl.tensor) -> gl.tensor:
    """ptxas would predicate a short branch's instructions, which then take slots at every step."""
    values = gl.inline_asm_elementwise("", "=f,0", [values], gl.float32, is_pure=False, pack=1)
    keep_order()
    return values


@gluon.jit
def recomputed_here(value: gl.tensor) -> gl.tensor:
    """Keeps what derives from `value` inside the loop, where hoisting it would spill registers."""
    return gl.inline_asm_elementwise("", "=r,0", [value], gl.int32, is_pure=False, pack=1)


@gluon.jit
def uniform(value: gl.tensor) -> gl.tensor:
    """Tells ptxas that all threads agree, so that addresses stay in uniform registers."""
    FROM_LANE_0: gl.constexpr = "shfl.sync.idx.b32 $0, $1, 0, 31, -1;"
    return gl.inline_asm_elementwise(FROM_LANE_0, "=r,r", [value], gl.int32, is_pure=False, pack=1)
