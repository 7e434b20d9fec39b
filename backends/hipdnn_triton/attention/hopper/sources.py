"""Loading tiles by TMA. Rows and columns outside a sequence arrive as zeros, and are not read.

With one length, the descriptor's own bounds do that. With variable lengths, its row axis has 2^30
rows and a sequence is addressed so as to end where that axis ends. A second axis, in steps of 16
bytes, moves the address to the sequence's real end. A third takes the 2^30 rows off again: its
stride is chosen so that the two add up to a multiple of 2^64 bytes.
"""

from typing import Any, NamedTuple

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import mbarrier, tma

from hipdnn_triton.arguments import Descriptor
from hipdnn_triton.attention.step_builder import StepBuilder
from hipdnn_triton.hopper import pipeline
from hipdnn_triton.hopper.compat import tma_load
from hipdnn_triton.hopper.descriptors import descriptor
from hipdnn_triton.hopper.pipeline import Ring, at

_AXIS_END = gl.constexpr(2**30)


class Source(NamedTuple):
    """What goes with a descriptor."""

    query_heads_per_head: Any
    starts: Any = None
    row_stride: Any = None  # In the unit of `starts`.


class Place(NamedTuple):
    """The coordinates of a head's row 0."""

    outer: Any
    head: Any
    row: Any


def source_of(step: StepBuilder, port: str) -> Source:
    tensor, starts = step.problem.tensors[port], step.view(port).starts
    row_stride = tensor.effective_strides[2] // tensor.start_unit
    return Source(step.problem.heads // tensor.dims[1], starts, starts and row_stride)


def tile_descriptor(step: StepBuilder, port: str, rows: int, columns: int) -> Descriptor:
    tensor = step.problem.tensors[port]
    dims, strides = list(tensor.dims), list(tensor.effective_strides)
    if step.problem.has_variable_lengths:
        dims = [2**31 - 1, 2**31 - 1, dims[1], _AXIS_END.value, dims[3]]
        strides = [2**34 - strides[2], tensor.start_unit, *strides[1:]]
    return descriptor(tensor, dims, strides, [*[1] * (len(dims) - 2), rows, columns], 128)


@gluon.jit
def new_tiles(tiles: tma.tensor_descriptor, COUNT: gl.constexpr) -> gl.shared_memory_descriptor:
    """Shared memory for `COUNT` of a descriptor's tiles."""
    SHAPE: gl.constexpr = [COUNT, tiles.block_type.shape[-2], tiles.block_type.shape[-1]]
    return gl.allocate_shared_memory(tiles.dtype, SHAPE, gl.NVMMASharedLayout(128, 16, rank=2))


@gluon.jit
def place_of(source: Source, batch: gl.tensor, query_head: gl.tensor, length: gl.tensor) -> Place:
    outer, row = batch, 0
    if source.starts is not None:
        outer = gl.load(source.starts + batch).to(gl.int32) + length * source.row_stride
        row = _AXIS_END - length
    return Place(outer, query_head // source.query_heads_per_head, row)


@gluon.jit
def fetch(
    tiles: tma.tensor_descriptor,
    place: Place,
    first_row: gl.tensor,
    destination: gl.shared_memory_descriptor,
    barrier: gl.shared_memory_descriptor,
) -> None:
    row = place.row + first_row
    if len(tiles.block_type.shape) == 5:
        tma_load(tiles, [_AXIS_END, place.outer, place.head, row, 0], barrier, destination)
    else:
        tma_load(tiles, [place.outer, place.head, row, 0], barrier, destination)


@gluon.jit
def push(
    ring: Ring,
    slots: gl.shared_memory_descriptor,
    count: gl.tensor,
    tiles: tma.tensor_descriptor,
    place: Place,
    first_row: gl.tensor,
) -> None:
    """Load the next tile of a ring whose slots hold one tile each."""
    pipeline.wait_until_free(ring, count)
    mbarrier.expect(at(ring.full, count), tiles.block_type.nbytes)
    fetch(tiles, place, first_row, at(slots, count), at(ring.full, count))
