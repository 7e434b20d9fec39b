"""Handing out work to resident blocks.

The loading warp takes work, and posts it for the math warpgroups. The mailbox has one slot for
each slot of some ring, whose barriers guard it too.
"""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import mbarrier

from hipdnn_triton.attention import geometry
from hipdnn_triton.attention.geometry import Shape, Work
from hipdnn_triton.attention.order import work_on
from hipdnn_triton.common.hopper import compiler_hints, pipeline
from hipdnn_triton.common.hopper.pipeline import Ring, slot_at

NO_MORE_WORK = gl.constexpr(-1)  # As a head.
_FIELDS = gl.constexpr(8)  # Room for those of `Work`.


@gluon.jit
def new_mailbox(SLOTS: gl.constexpr) -> gl.shared_memory_descriptor:
    LAYOUT: gl.constexpr = gl.SwizzledSharedLayout(1, 1, 1, [0])
    return gl.allocate_shared_memory(gl.int32, [SLOTS * _FIELDS, 1], LAYOUT)


@gluon.jit
def next_position(position: gl.tensor, total: gl.tensor, counter: gl.tensor) -> gl.tensor:
    """Blocks take work as they come free. The counter is not touched if each has only one job."""
    if total > gl.num_programs(0):
        position = gl.atomic_add(counter, 1, sem="relaxed")
    return position + gl.num_programs(0)


@gluon.jit
def post(mailbox: gl.shared_memory_descriptor, count: gl.tensor, work: Work) -> None:
    LAYOUT: gl.constexpr = gl.BlockedLayout([1], [32], [1], [0])
    for field in gl.static_range(len(work)):
        slot_at(mailbox, count * _FIELDS + field).store(gl.full([1], work[field], gl.int32, LAYOUT))


@gluon.jit
def post_end(mailbox: gl.shared_memory_descriptor, ring: Ring, count: gl.tensor) -> None:
    pipeline.wait_until_empty(ring, count)
    post(mailbox, count, Work(0, NO_MORE_WORK, 0, 0, 0, 0))
    mbarrier.arrive(slot_at(ring.full, count))


@gluon.jit
def _read(mailbox: gl.shared_memory_descriptor, index: gl.tensor) -> gl.tensor:
    value = gl.max(slot_at(mailbox, index).load(gl.BlockedLayout([1], [32], [4], [0])), 0)
    return compiler_hints.uniform(value)


@gluon.jit
def receive(
    mailbox: gl.shared_memory_descriptor, ring: Ring, count: gl.tensor, shape: Shape
) -> Work:
    pipeline.wait_until_full(ring, count)
    first = count * _FIELDS
    batch, head, tile = _read(mailbox, first), _read(mailbox, first + 1), _read(mailbox, first + 2)
    if shape.queries.table is not None:
        queries, keys = _read(mailbox, first + 3), _read(mailbox, first + 4)
        return Work(batch, head, tile, queries, keys, _read(mailbox, first + 5))
    else:  # Kernel arguments take no registers.
        return work_on(shape, batch, head, tile)


@gluon.jit
def block_is_kept(
    shape: Shape, batch: gl.tensor, head: gl.tensor, row: gl.tensor, column: gl.tensor
) -> gl.tensor:
    kept = geometry.block_is_kept(shape, batch, head, row, column)
    if shape.block_mask.base is not None:
        kept = compiler_hints.uniform(kept.to(gl.int32)) != 0
    return kept
