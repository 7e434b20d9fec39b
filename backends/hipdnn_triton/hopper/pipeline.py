"""How the loading warp hands tiles to the math warpgroups.

Both sides count the items that have passed through a ring. The count gives slot and phase.
"""

from typing import Any, NamedTuple

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import mbarrier

GROUPS = gl.constexpr(2)  # Math warpgroups in a block.
_FIRST_TURN_BARRIER = gl.constexpr(14)  # Of the hardware's 16. Triton takes them from 0 up.


class Ring(NamedTuple):
    """For each slot, a barrier that says it is full and one that says it is free."""

    full: Any
    free: Any


@gluon.jit
def barriers(COUNT: gl.constexpr, ARRIVALS: gl.constexpr) -> gl.shared_memory_descriptor:
    result = gl.allocate_shared_memory(gl.int64, [COUNT, 1], mbarrier.MBarrierLayout())
    for index in gl.static_range(COUNT):
        mbarrier.init(result.index(index), count=ARRIVALS)
    return result


@gluon.jit
def new_ring(SLOTS: gl.constexpr, READERS: gl.constexpr) -> Ring:
    return Ring(barriers(SLOTS, 1), barriers(SLOTS, READERS))


@gluon.jit
def slot_of(slots: gl.shared_memory_descriptor, count: gl.tensor) -> gl.tensor:
    return (gl.cast(count, gl.uint32) % slots.shape[0]).to(gl.int32)


@gluon.jit
def lap_of(slots: gl.shared_memory_descriptor, count: gl.tensor) -> gl.tensor:
    return (gl.cast(count, gl.uint32) // slots.shape[0] & 1).to(gl.int32)


@gluon.jit
def at(slots: gl.shared_memory_descriptor, count: gl.tensor) -> gl.shared_memory_descriptor:
    return slots.index(slot_of(slots, count))


@gluon.jit
def wait_until_free(ring: Ring, count: gl.tensor) -> None:
    mbarrier.wait(at(ring.free, count), lap_of(ring.free, count) ^ 1)


@gluon.jit
def wait_until_full(ring: Ring, count: gl.tensor) -> None:
    mbarrier.wait(at(ring.full, count), lap_of(ring.full, count))


@gluon.jit
def release(ring: Ring, count: gl.tensor) -> None:
    mbarrier.arrive(at(ring.free, count))


@gluon.jit
def wait_for_turn(GROUP: gl.constexpr) -> None:
    """Warpgroups that take turns at the tensor cores do their arithmetic in each other's shade."""
    BARRIER: gl.constexpr = _FIRST_TURN_BARRIER + GROUP
    gl.inline_asm_elementwise("bar.sync $1, 256;", "=r,n", [BARRIER], gl.int32, False, 1)


@gluon.jit
def pass_turn(GROUP: gl.constexpr) -> None:
    BARRIER: gl.constexpr = _FIRST_TURN_BARRIER + 1 - GROUP
    gl.inline_asm_elementwise("bar.arrive $1, 256;", "=r,n", [BARRIER], gl.int32, False, 1)


@gluon.jit
def end_basic_block(values: gl.tensor, ring: Ring, full_count: gl.tensor) -> gl.tensor:
    """Have `values` computed before anything that follows.

    ptxas hoists a wait for the tensor cores above arithmetic that should overlap them. It cannot
    cross a loop, and waiting on a slot known to be full is a loop that ends at once.
    """
    values = gl.inline_asm_elementwise("", "=f,0", [values], gl.float32, is_pure=False, pack=1)
    wait_until_full(ring, full_count)
    return values


@gluon.jit
def kept_in_branch(values: gl.tensor) -> gl.tensor:
    """ptxas would predicate a short branch's instructions, which then take slots at every step."""
    values = gl.inline_asm_elementwise("", "=f,0", [values], gl.float32, is_pure=False, pack=1)
    gl.inline_asm_elementwise("bar.warp.sync -1;", "=r", [], gl.int32, is_pure=False, pack=1)
    return values


@gluon.jit
def recomputed_here(value: gl.tensor) -> gl.tensor:
    """Keep what derives from `value` inside the loop, where hoisting it would spill registers."""
    return gl.inline_asm_elementwise("", "=r,0", [value], gl.int32, is_pure=False, pack=1)


@gluon.jit
def uniform(value: gl.tensor) -> gl.tensor:
    """Tell ptxas that all threads agree, so that addresses stay in uniform registers."""
    SHUFFLE: gl.constexpr = "shfl.sync.idx.b32 $0, $1, 0, 31, -1;"
    return gl.inline_asm_elementwise(SHUFFLE, "=r,r", [value], gl.int32, is_pure=False, pack=1)
