"""Loading tiles by TMA. Rows and columns outside a sequence arrive as zeros, and are not read.

With one length, the descriptor's own bounds do that. With variable lengths, its row axis has 2^30
rows and a sequence is addressed so as to end where that axis ends. A second axis, in steps of 16
bytes, moves the address to the sequence's real end. A third takes the 2^30 rows off again: its
stride is chosen so that the two add up to a multiple of 2^64 bytes.

A paged tile comes in *pieces* of some rows of one page, each addressed like a sequence.
"""

import math
from typing import Any, NamedTuple

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import mbarrier, tma

from hipdnn_triton.attention.pages import Pages, page_of
from hipdnn_triton.attention.step_builder import StepBuilder
from hipdnn_triton.common.hopper import pipeline
from hipdnn_triton.common.hopper.compat import reinterpret, tma_load
from hipdnn_triton.common.hopper.descriptors import SWIZZLE_BYTES, descriptor
from hipdnn_triton.common.hopper.pipeline import Ring, slot_at
from hipdnn_triton.runtime.arguments import Descriptor

_AXIS_END = gl.constexpr(2**30)


class Source(NamedTuple):
    """What goes with a descriptor."""

    query_heads_per_head: Any
    starts: Any = None
    row_stride: Any = None  # In the unit of `starts`.
    pages: Pages = Pages()
    page_stride: Any = None


class Place(NamedTuple):
    """The coordinates of a head's row 0. In a paged tensor, `outer` is the sequence."""

    outer: Any
    head: Any
    row: Any
    length: Any


def source_of(step: StepBuilder, port: str) -> Source:
    tensor, starts = step.problem.tensors[port], step.view(port).starts
    page_stride, _, row_stride, _ = (s // tensor.start_unit for s in tensor.effective_strides)
    per_head = step.problem.heads // tensor.dims[1]
    if port in step.problem.page_tables:
        return Source(per_head, None, row_stride, step.pages(port), page_stride)
    return Source(per_head, starts, starts and row_stride)


def tile_descriptor(step: StepBuilder, port: str, rows: int, columns: int) -> Descriptor:
    tensor = step.problem.tensors[port]
    dims, strides = list(tensor.dims), list(tensor.effective_strides)
    if step.problem.has_variable_lengths:
        dims = [2**31 - 1, 2**31 - 1, dims[1], _AXIS_END.value, dims[3]]
        strides = [2**34 - strides[2], tensor.start_unit, *strides[1:]]
    if port in step.problem.page_tables:
        rows, columns = math.gcd(rows, tensor.dims[2]), SWIZZLE_BYTES // tensor.torch_type.itemsize
    return descriptor(tensor, dims, strides, [*[1] * (len(dims) - 2), rows, columns])


@gluon.jit
def new_tiles(tiles: tma.tensor_descriptor, COUNT: gl.constexpr) -> gl.shared_memory_descriptor:
    """Shared memory for `COUNT` of a descriptor's tiles."""
    return new_slots(tiles, COUNT, tiles.block_type.shape[-2], tiles.block_type.shape[-1])


@gluon.jit
def new_slots(
    tiles: tma.tensor_descriptor, COUNT: gl.constexpr, ROWS: gl.constexpr, COLUMNS: gl.constexpr
) -> gl.shared_memory_descriptor:
    BITS: gl.constexpr = tiles.dtype.primitive_bitwidth
    LAYOUT: gl.constexpr = gl.NVMMASharedLayout(tiles.layout.swizzle_byte_width, BITS, rank=2)
    return gl.allocate_shared_memory(tiles.dtype, [COUNT, ROWS, COLUMNS], LAYOUT)


@gluon.jit
def place_of(source: Source, batch: gl.tensor, query_head: gl.tensor, length: gl.tensor) -> Place:
    outer, row = batch, 0
    if source.starts is not None:
        outer = gl.load(source.starts + batch).to(gl.int32) + length * source.row_stride
        row = _AXIS_END - length
    return Place(outer, query_head // source.query_heads_per_head, row, length)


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
    source: Source,
    place: Place,
    first_row: gl.tensor,
) -> None:
    """Load the next tile of a ring whose slots hold one tile each."""
    if source.pages.size is not None:
        _push_pieces(ring, slots, count, tiles, source, place, place.row + first_row)
    else:
        pipeline.wait_until_empty(ring, count)
        mbarrier.expect(slot_at(ring.full, count), tiles.block_type.nbytes)
        fetch(tiles, place, first_row, slot_at(slots, count), slot_at(ring.full, count))


@gluon.jit
def _push_pieces(
    ring: Ring,
    slots: gl.shared_memory_descriptor,
    count: gl.tensor,
    tiles: tma.tensor_descriptor,
    source: Source,
    place: Place,
    first_key: gl.tensor,
) -> None:
    """Shared memory holds a tile as columns of pieces."""
    ROWS: gl.constexpr = tiles.block_type.shape[-2]
    COLUMNS: gl.constexpr = tiles.block_type.shape[-1]
    DOWN: gl.constexpr = slots.shape[1] // ROWS
    ACROSS: gl.constexpr = slots.shape[2] // COLUMNS
    SHAPE: gl.constexpr = [slots.shape[0] * ACROSS * DOWN, ROWS, COLUMNS]
    pieces = reinterpret(slots, slots.dtype, SHAPE, slots.layout)
    pages: gl.tuple = ()
    for down in gl.static_range(DOWN):
        pages = pages + (page_of(source.pages, place.outer, first_key + down * ROWS, place.length),)
    pipeline.wait_until_empty(ring, count)
    full, first = slot_at(ring.full, count), pipeline.slot_index(slots, count) * ACROSS * DOWN
    mbarrier.expect(full, ACROSS * DOWN * tiles.block_type.nbytes)
    for down in gl.static_range(DOWN):
        key = first_key + down * ROWS
        rows = gl.minimum(gl.maximum(place.length - key, 0), ROWS)
        end = (
            pages[down] * source.page_stride + (key % source.pages.size + rows) * source.row_stride
        )
        for across in gl.static_range(ACROSS):
            corner = [_AXIS_END, end, place.head, _AXIS_END - rows, across * COLUMNS]
            tma_load(tiles, corner, full, pieces.index(first + across * DOWN + down))
