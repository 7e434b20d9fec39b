"""The forward kernel's shared memory."""

from typing import NamedTuple

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import tma

from hipdnn_triton.attention.hopper import tma_tiles
from hipdnn_triton.common.hopper import pipeline, work_queue
from hipdnn_triton.common.hopper.pipeline import Ring


class ForwardStorage(NamedTuple):
    q: gl.shared_memory_descriptor  # In each slot, a tile for each consumer warpgroup.
    k: gl.shared_memory_descriptor
    v: gl.shared_memory_descriptor  # In FP8 its tiles are transposed.
    bias: gl.shared_memory_descriptor  # It shares K's ring.
    o: gl.shared_memory_descriptor  # A tile for each consumer warpgroup.
    queue: gl.shared_memory_descriptor
    q_ring: Ring  # It advances with each work tile, and guards the queue too.
    k_ring: Ring  # These two advance with each iteration.
    v_ring: Ring


@gluon.constexpr_function
def has_one_ring(v_type: gl.dtype, tiling: gl.constexpr) -> bool:
    """Whether V's ring is K's. That suits a schedule that uses both tiles in one iteration."""
    return v_type.is_fp8() and tiling.consumers == 3


@gluon.jit
def allocate_storage(
    q: tma.tensor_descriptor,
    k: tma.tensor_descriptor,
    v: tma.tensor_descriptor,
    bias: tma.tensor_descriptor,
    o: tma.tensor_descriptor,
    TILING: gl.constexpr,
) -> ForwardStorage:
    V_ROWS: gl.constexpr = TILING.v_width if v.dtype.is_fp8() else TILING.columns
    V_COLUMNS: gl.constexpr = TILING.columns if v.dtype.is_fp8() else TILING.v_width
    if has_one_ring(v.dtype, TILING):
        k_ring = pipeline.new_ring(TILING.stages, TILING.consumers, WRITERS=2)  # K's load and V's.
        v_ring = k_ring
    else:
        k_ring = pipeline.new_ring(TILING.stages, TILING.consumers)
        v_ring = pipeline.new_ring(TILING.v_stages, TILING.consumers)
    return ForwardStorage(
        q=tma_tiles.allocate_tiles(q, TILING.job_stages * TILING.consumers),
        k=tma_tiles.allocate_slots(k, TILING.stages, TILING.columns, TILING.qk_width),
        v=tma_tiles.allocate_slots(v, TILING.v_stages, V_ROWS, V_COLUMNS),
        bias=tma_tiles.allocate_tiles(bias, TILING.stages),
        o=tma_tiles.allocate_tiles(o, TILING.consumers),
        queue=work_queue.allocate(TILING.job_stages),
        q_ring=pipeline.new_ring(TILING.job_stages, TILING.consumers),
        k_ring=k_ring,
        v_ring=v_ring,
    )
