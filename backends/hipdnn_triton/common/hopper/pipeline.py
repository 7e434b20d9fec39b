"""How the producer warp hands tiles to the consumer warpgroups, through shared memory.

A ring is a circular buffer of slots, each with two barriers. The producer waits until a slot is
empty and has TMA fill it. The consumers wait until it is full, read it, and release it. Each side
counts the tiles that it has seen, and that count gives both the slot and the barrier's phase.
"""

from typing import NamedTuple

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import mbarrier

CONSUMERS = gl.constexpr(2)  # Consumer warpgroups in a block, in all but one schedule.


class Ring(NamedTuple):
    """The barriers of a circular buffer: one of each kind for each slot."""

    full: gl.shared_memory_descriptor
    empty: gl.shared_memory_descriptor


@gluon.jit
def barriers(
    COUNT: gl.constexpr, ARRIVALS: gl.constexpr, IS_USED: gl.constexpr = True
) -> gl.shared_memory_descriptor:
    """One that the kernel never uses must not be initialized.

    Triton would give its memory to a tile. The GPU still counts it as a barrier, and writes its
    state over that tile when it switches to another process.
    """
    result = gl.allocate_shared_memory(gl.int64, [COUNT, 1], mbarrier.MBarrierLayout())
    if IS_USED:
        for index in gl.static_range(COUNT):
            mbarrier.init(result.index(index), count=ARRIVALS)
    return result


@gluon.jit
def new_ring(SLOTS: gl.constexpr, READERS: gl.constexpr, WRITERS: gl.constexpr = 1) -> Ring:
    """A slot is full once all its writers have arrived, and empty once all its readers have."""
    return Ring(full=barriers(SLOTS, WRITERS), empty=barriers(SLOTS, READERS))


@gluon.jit
def slot_index(slots: gl.shared_memory_descriptor, count: gl.tensor) -> gl.tensor:
    # An unsigned remainder takes fewer instructions than a signed one.
    return (gl.cast(count, gl.uint32) % slots.shape[0]).to(gl.int32)


@gluon.jit
def phase(slots: gl.shared_memory_descriptor, count: gl.tensor) -> gl.tensor:
    """0 or 1. It flips each time that the count has gone round the ring."""
    return (gl.cast(count, gl.uint32) // slots.shape[0] & 1).to(gl.int32)


@gluon.jit
def slot_at(slots: gl.shared_memory_descriptor, count: gl.tensor) -> gl.shared_memory_descriptor:
    return slots.index(slot_index(slots, count))


@gluon.jit
def wait_until_empty(ring: Ring, count: gl.tensor) -> None:
    # This waits for the phase before, so every slot counts as empty on the first round.
    mbarrier.wait(slot_at(ring.empty, count), phase(ring.empty, count) ^ 1)


@gluon.jit
def wait_until_full(ring: Ring, count: gl.tensor, only_if: gl.tensor = True) -> None:
    mbarrier.wait(slot_at(ring.full, count), phase(ring.full, count), pred=only_if)


@gluon.jit
def release(ring: Ring, count: gl.tensor, only_if: gl.tensor = True) -> None:
    """Lets TMA refill the slot, even while a load from it to registers is still under way.

    So first wait for a product that uses what was loaded, or else call `fence_async_shared`.
    """
    mbarrier.arrive(slot_at(ring.empty, count), pred=only_if)
