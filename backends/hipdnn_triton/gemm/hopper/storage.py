"""The stages in shared memory, and how the producer fills them.

Shared memory holds a tile as its tensor does, by rows or by columns, with TMA's swizzle. The
`count` of a K tile is its number among all that the block loads, over all its work tiles. It gives
the stage and the phase of that stage's barriers.
"""

from typing import NamedTuple

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import mbarrier, tma

from hipdnn_triton.common.field_types import Scalar
from hipdnn_triton.common.hopper import pipeline
from hipdnn_triton.common.hopper.compat import tma_load
from hipdnn_triton.common.hopper.pipeline import Ring, slot_at


class SharedStorage(NamedTuple):
    a: gl.shared_memory_descriptor  # For each stage, a tile for each consumer of the work tile.
    b: gl.shared_memory_descriptor  # For each stage, one tile, without its tail.
    b_tail: gl.shared_memory_descriptor
    ring: Ring
    inputs_loaded: gl.shared_memory_descriptor  # A barrier for each consumer's staged inputs.


@gluon.jit
def allocate_tiles(
    tensor: tma.tensor_descriptor, COUNT: gl.constexpr
) -> gl.shared_memory_descriptor:
    """Room for `COUNT` of a descriptor's boxes, each as a matrix."""
    WIDTH: gl.constexpr = tensor.block_type.shape[-1]
    SHAPE: gl.constexpr = [COUNT, tensor.block_type.numel // WIDTH, WIDTH]
    BITS: gl.constexpr = tensor.dtype.primitive_bitwidth
    LAYOUT: gl.constexpr = gl.NVMMASharedLayout(tensor.layout.swizzle_byte_width, BITS, rank=2)
    return gl.allocate_shared_memory(tensor.dtype, SHAPE, LAYOUT)


@gluon.jit
def _allocate_b(
    b: tma.tensor_descriptor, N: gl.constexpr, CONFIG: gl.constexpr
) -> gl.shared_memory_descriptor:
    """With a second B, a stage's tile holds a box of each, side by side along N."""
    K: gl.constexpr = CONFIG.tile_k
    SHAPE: gl.constexpr = [CONFIG.stages, N, K] if CONFIG.b_is_transposed else [CONFIG.stages, K, N]
    BITS: gl.constexpr = b.dtype.primitive_bitwidth
    LAYOUT: gl.constexpr = gl.NVMMASharedLayout(b.layout.swizzle_byte_width, BITS, rank=2)
    if CONFIG.diagonal_block:
        return allocate_tiles(b, CONFIG.stages)
    else:
        return gl.allocate_shared_memory(b.dtype, SHAPE, LAYOUT)


@gluon.jit
def allocate_storage(
    a: tma.tensor_descriptor,
    b: tma.tensor_descriptor,
    PRODUCERS: gl.constexpr,
    CONFIG: gl.constexpr,
) -> SharedStorage:
    return SharedStorage(
        a=allocate_tiles(a, CONFIG.stages * CONFIG.consumers_per_tile),
        b=_allocate_b(b, CONFIG.tile_n - CONFIG.tail_n, CONFIG),
        b_tail=_allocate_b(b, CONFIG.b_box_n, CONFIG),  # If it is never touched, it takes no room.
        ring=pipeline.new_ring(CONFIG.stages, CONFIG.consumers_per_tile, WRITERS=PRODUCERS),
        inputs_loaded=pipeline.barriers(pipeline.CONSUMERS, 1, IS_USED=CONFIG.staged_inputs > 0),
    )


@gluon.jit
def a_tile(
    storage: SharedStorage, stage: Scalar, MEMBER: gl.constexpr, CONFIG: gl.constexpr
) -> gl.shared_memory_descriptor:
    """The rows of A that one consumer multiplies. `MEMBER` is its number within the work tile."""
    return storage.a.index(stage * CONFIG.consumers_per_tile + MEMBER)


@gluon.jit
def acquire_stage(
    a: tma.tensor_descriptor,
    b: tma.tensor_descriptor,
    storage: SharedStorage,
    count: Scalar,
    CONFIG: gl.constexpr,
) -> gl.tuple:
    """Waits until the next stage is empty. Gives it with the barrier that its loads must signal."""
    pipeline.wait_until_empty(storage.ring, count)
    full = slot_at(storage.ring.full, count)
    stage = pipeline.slot_index(storage.b, count)
    A_BYTES: gl.constexpr = CONFIG.consumers_per_tile * a.block_type.nbytes
    mbarrier.expect(full, A_BYTES + CONFIG.tile_n // CONFIG.b_box_n * b.block_type.nbytes)
    return stage, full


@gluon.jit
def load_b(
    b: tma.tensor_descriptor,
    second_b: tma.tensor_descriptor,
    start: gl.tuple,
    n: Scalar,
    full: gl.shared_memory_descriptor,
    storage: SharedStorage,
    stage: Scalar,
    CONFIG: gl.constexpr,
) -> None:
    BOX: gl.constexpr = CONFIG.b_box_n
    N_AXIS: gl.constexpr = 0 if CONFIG.b_is_transposed else 1
    tile = storage.b.index(stage)
    if CONFIG.tile_n == BOX:
        tma_load(b, start, full, tile)
    elif second_b is not None:
        tma_load(b, start, full, tile.slice(0, BOX, N_AXIS))
        tma_load(second_b, start, full, tile.slice(BOX, BOX, N_AXIS))
    else:
        AT: gl.constexpr = len(start) - 2 + N_AXIS
        for offset in gl.static_range(0, CONFIG.tile_n, BOX):
            corner = start[:AT] + (box_inside(start[AT], offset, n),) + start[AT + 1 :]
            if offset < tile.shape[N_AXIS]:
                tma_load(b, corner, full, tile.slice(offset, BOX, N_AXIS))
            else:
                tma_load(b, corner, full, storage.b_tail.index(stage))


@gluon.jit
def box_inside(first: Scalar, offset: Scalar, size: Scalar) -> Scalar:
    """Where to load a box of a tile from. One that lies past the end repeats the tile's first.

    Its products are never stored, and TMA would take far longer to fill it with zeros.
    """
    return gl.where(first + offset < size, first + offset, first)


@gluon.jit
def tma_coordinates(
    batch: gl.tuple, row: Scalar, column: Scalar, TRANSPOSED: gl.constexpr
) -> gl.tuple:
    """Where a tile starts, in the order of a `matrix_descriptor`'s axes."""
    outer: gl.tuple = ()
    for number in gl.static_range(len(batch)):
        index, _ = batch[number]
        outer = outer + (index,)
    if TRANSPOSED:
        return outer + (column, row)
    else:
        return outer + (row, column)
