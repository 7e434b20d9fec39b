"""How the loading warp hands tiles to the math warpgroups.

Both sides count the items that have passed through a ring. The count gives slot and phase.
"""

from typing import Any, NamedTuple

import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import mbarrier, tma

from hipdnn_triton.attention.hopper.compat import tma_load
from hipdnn_triton.attention.order import Work

GROUPS = gl.constexpr(2)  # Math warpgroups in a block.
NO_MORE_WORK = gl.constexpr(-1)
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
def new_tiles(
    descriptor: tma.tensor_descriptor, COUNT: gl.constexpr
) -> gl.shared_memory_descriptor:
    """Shared memory for `COUNT` of a descriptor's tiles."""
    SHAPE: gl.constexpr = [COUNT, descriptor.block_type.shape[2], descriptor.block_type.shape[3]]
    LAYOUT: gl.constexpr = gl.NVMMASharedLayout(128, 16, rank=2)
    return gl.allocate_shared_memory(descriptor.dtype, SHAPE, LAYOUT)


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
def fetch(
    descriptor: tma.tensor_descriptor,
    batch: gl.tensor,
    head: gl.tensor,
    first_row: gl.tensor,
    tile: gl.shared_memory_descriptor,
    barrier: gl.shared_memory_descriptor,
) -> None:
    """Start copying one tile. Rows and columns outside the tensor arrive as zeros."""
    tma_load(descriptor, [batch, head, first_row, 0], barrier, tile)


@gluon.jit
def push(
    ring: Ring,
    tiles: gl.shared_memory_descriptor,
    count: gl.tensor,
    descriptor: tma.tensor_descriptor,
    batch: gl.tensor,
    head: gl.tensor,
    first_row: gl.tensor,
) -> None:
    """Load the next tile of a ring whose slots hold one tile each."""
    wait_until_free(ring, count)
    mbarrier.expect(at(ring.full, count), descriptor.block_type.nbytes)
    fetch(descriptor, batch, head, first_row, at(tiles, count), at(ring.full, count))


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
def recomputed_here(value: gl.tensor) -> gl.tensor:
    """Keep what derives from `value` inside the loop, where hoisting it would spill registers."""
    return gl.inline_asm_elementwise("", "=r,0", [value], gl.int32, is_pure=False, pack=1)


# Blocks stay resident. The loading warp takes work, and posts it in a mailbox that has one slot
# for each slot of some ring, whose barriers guard it too.


@gluon.jit
def new_mailbox(SLOTS: gl.constexpr) -> tl.tuple:
    LAYOUT: gl.constexpr = gl.SwizzledSharedLayout(1, 1, 1, [0])
    return Work(
        gl.allocate_shared_memory(gl.int32, [SLOTS, 1], LAYOUT),
        gl.allocate_shared_memory(gl.int32, [SLOTS, 1], LAYOUT),
        gl.allocate_shared_memory(gl.int32, [SLOTS, 1], LAYOUT),
    )


@gluon.jit
def next_position(position: gl.tensor, counter: gl.tensor) -> gl.tensor:
    """Blocks take turns, or with a counter that starts at zero, take work as they come free."""
    if counter is not None:
        position = gl.atomic_add(counter, 1, sem="relaxed")
    return position + gl.num_programs(0)


@gluon.jit
def post(mailbox: Work, count: gl.tensor, work: Work) -> None:
    LAYOUT: gl.constexpr = gl.BlockedLayout([1], [32], [1], [0])
    for field in gl.static_range(len(work)):
        at(mailbox[field], count).store(gl.full([1], work[field], gl.int32, LAYOUT))


@gluon.jit
def post_end(mailbox: Work, ring: Ring, count: gl.tensor) -> None:
    wait_until_free(ring, count)
    post(mailbox, count, Work(0, 0, NO_MORE_WORK))
    mbarrier.arrive(at(ring.full, count))


@gluon.jit
def _read(slots: gl.shared_memory_descriptor, count: gl.tensor) -> gl.tensor:
    value = gl.max(at(slots, count).load(gl.BlockedLayout([1], [32], [4], [0])), 0)
    # The shuffle tells ptxas that all threads agree, so addresses stay in uniform registers.
    return gl.inline_asm_elementwise(
        "shfl.sync.idx.b32 $0, $1, 0, 31, -1;", "=r,r", [value], gl.int32, is_pure=False, pack=1
    )


@gluon.jit
def receive(mailbox: Work, ring: Ring, count: gl.tensor) -> Work:
    wait_until_full(ring, count)
    return Work(_read(mailbox.batch, count), _read(mailbox.head, count), _read(mailbox.tile, count))
