"""The work queue of a persistent kernel, whose blocks take work tiles as they come free.

A block's producer warp takes the next position from a counter in global memory. It posts a few
integers that describe the work in shared memory, and the consumer warpgroups read them there. The
queue has no barriers of its own: it has a slot for each slot of some ring, which guards both.
"""

import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from hipdnn_triton.common.field_types import Address, Scalar
from hipdnn_triton.common.hopper import compiler_hints
from hipdnn_triton.common.hopper.pipeline import slot_at

FIELDS_PER_SLOT = gl.constexpr(8)


@gluon.jit
def allocate(SLOTS: gl.constexpr) -> gl.shared_memory_descriptor:
    UNSWIZZLED: gl.constexpr = gl.SwizzledSharedLayout(1, 1, 1, [0])
    return gl.allocate_shared_memory(gl.int32, [SLOTS * FIELDS_PER_SLOT, 1], UNSWIZZLED)


@gluon.jit
def next_position(position: Scalar, total: Scalar, counter: Address) -> Scalar:
    """Each block's first position is its own number, so the counter counts those after them.

    The counter is not touched, and need not exist, if there is a block for each work tile.
    """
    if total > gl.num_programs(0):
        position = gl.atomic_add(counter, 1, sem="relaxed")
    return position + gl.num_programs(0)


@gluon.jit
def post(queue: gl.shared_memory_descriptor, count: Scalar, fields: tl.tuple) -> None:
    """For the producer, once the ring's slot is empty. `count` is how many it posted before."""
    ONE_WARP: gl.constexpr = gl.BlockedLayout([1], [32], [1], [0])
    for field in gl.static_range(len(fields)):
        entry = slot_at(queue, count * FIELDS_PER_SLOT + field)
        entry.store(gl.full([1], fields[field], gl.int32, ONE_WARP))


@gluon.jit
def read(queue: gl.shared_memory_descriptor, count: Scalar, FIELD: gl.constexpr) -> Scalar:
    """For a consumer, once the ring's slot is full."""
    ONE_WARPGROUP: gl.constexpr = gl.BlockedLayout([1], [32], [4], [0])
    entry = slot_at(queue, count * FIELDS_PER_SLOT + FIELD).load(ONE_WARPGROUP)
    return compiler_hints.uniform(gl.max(entry, 0))  # The maximum of one element is a scalar.
