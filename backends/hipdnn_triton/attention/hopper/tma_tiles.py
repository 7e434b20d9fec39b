"""Loading tiles by TMA. Rows and columns outside a sequence arrive as zeros, and are not read.

With one length, the descriptor's own bounds do that. With variable lengths, one descriptor must
serve sequences that all end at different rows, so it has five axes:

| axis | size | its use |
|---|---|---|
| 0 | 2^31 - 1 | Always at 2^30. Its stride cancels 2^30 rows of axis 3, modulo 2^64 bytes. |
| 1 | 2^31 - 1 | In steps of 16 bytes, it moves the address to the end of the sequence. |
| 2 | heads | The head. |
| 3 | 2^30 | The row, counted so that the sequence ends where this axis ends. |
| 4 | head dim | The column. |

A paged tile comes in *pieces* of some rows of one page, each addressed like a sequence.
"""

import math
from typing import NamedTuple

import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import mbarrier, tma

from hipdnn_py.ir.attention import Attention
from hipdnn_triton.attention.hopper.layouts import WARPGROUP_ROWS
from hipdnn_triton.attention.sequences.pages import PageTable, look_up_pages
from hipdnn_triton.attention.step_builder import StepBuilder
from hipdnn_triton.common.field_types import Address, Scalar
from hipdnn_triton.common.hopper import pipeline
from hipdnn_triton.common.hopper.compat import reinterpret, tma_load
from hipdnn_triton.common.hopper.descriptors import (
    LARGEST_AXIS,
    ROW_AXIS_END,
    SWIZZLE_BYTES,
    cancelling_stride,
    descriptor,
)
from hipdnn_triton.common.hopper.pipeline import Ring, slot_at
from hipdnn_triton.common.views import View
from hipdnn_triton.runtime.arguments import Argument, Descriptor, Integer


class Addressing(NamedTuple):
    """What a kernel needs, beside a tensor's descriptor, to find a head in it."""

    query_heads_per_head: Scalar
    starts: Address = None
    row_stride: Scalar = None  # This and the page stride are in steps of 16 bytes.
    page_table: PageTable = PageTable()
    page_stride: Scalar = None
    first_column: Scalar = None  # Where a launch takes only a part of the head dim.


class HeadOrigin(NamedTuple):
    """The TMA coordinates of a head's first element."""

    outer: Scalar  # The sequence's number, or with starts its end on axis 1.
    head: Scalar
    row: Scalar
    length: Scalar
    column: Scalar


def addressing(builder: StepBuilder, port: str) -> Addressing:
    problem = builder.problem
    tensor, starts = problem.tensors[port], builder.arguments.view(port).starts
    page_stride, _, row_stride, _ = tensor.effective_strides
    query_heads_per_head = problem.heads // tensor.dims[1]
    if port in problem.page_tables:
        return Addressing(
            query_heads_per_head,
            row_stride=row_stride // tensor.start_unit,
            page_table=builder.arguments.page_table(port),
            page_stride=page_stride // tensor.start_unit,
        )
    if starts is not None:
        return Addressing(query_heads_per_head, starts, row_stride // tensor.start_unit)
    return Addressing(query_heads_per_head)


def result_arguments(
    builder: StepBuilder,
    name: str,
    port: str,
    view: View,
    width: int,
    by_tma: bool,
    first_column: Integer | None = None,
) -> dict[str, Argument]:
    """The members of a `Result`, whose descriptor must be an argument of its own."""
    found, tiles = Addressing(tl.constexpr(1)), None
    if by_tma:
        found = addressing(builder, port)._replace(query_heads_per_head=tl.constexpr(1))
        tiles = tile_descriptor(builder.problem, port, WARPGROUP_ROWS.value, width)
    found = found._replace(first_column=first_column)
    return {f"{name}_view": view, f"{name}_addressing": found, f"{name}_tiles": tiles}


def tile_descriptor(problem: Attention, port: str, rows: int, columns: int) -> Descriptor:
    tensor = problem.tensors[port]
    dims, strides = list(tensor.dims), list(tensor.effective_strides)
    if problem.has_variable_lengths:
        _, heads, _, head_dim = dims
        _, head_stride, row_stride, column_stride = strides
        dims = [LARGEST_AXIS, LARGEST_AXIS, heads, ROW_AXIS_END.value, head_dim]
        cancelling = cancelling_stride(row_stride)
        strides = [cancelling, tensor.start_unit, head_stride, row_stride, column_stride]
    if port in problem.page_tables:
        page_size = tensor.dims[2]
        rows, columns = math.gcd(rows, page_size), SWIZZLE_BYTES // tensor.torch_type.itemsize
    box = [1] * (len(dims) - 2) + [rows, columns]
    return descriptor(tensor, dims, strides, box)


@gluon.jit
def allocate_tiles(
    tensor: tma.tensor_descriptor, COUNT: gl.constexpr
) -> gl.shared_memory_descriptor:
    """Shared memory for `COUNT` tiles of the size that the descriptor moves, if there is one."""
    if tensor is None:  # Memory that is never touched takes no room.
        UNSWIZZLED: gl.constexpr = gl.SwizzledSharedLayout(1, 1, 1, [0])
        return gl.allocate_shared_memory(gl.int32, [COUNT, 1], UNSWIZZLED)
    else:
        BOX: gl.constexpr = tensor.block_type.shape
        return allocate_slots(tensor, COUNT, BOX[-2], BOX[-1])


@gluon.jit
def allocate_slots(
    tensor: tma.tensor_descriptor, COUNT: gl.constexpr, ROWS: gl.constexpr, COLUMNS: gl.constexpr
) -> gl.shared_memory_descriptor:
    BITS: gl.constexpr = tensor.dtype.primitive_bitwidth
    LAYOUT: gl.constexpr = gl.NVMMASharedLayout(tensor.layout.swizzle_byte_width, BITS, rank=2)
    return gl.allocate_shared_memory(tensor.dtype, [COUNT, ROWS, COLUMNS], LAYOUT)


@gluon.jit
def head_origin(
    addressing: Addressing, batch: Scalar, query_head: Scalar, length: Scalar
) -> HeadOrigin:
    outer, row = batch, 0
    if addressing.starts is not None:
        outer = gl.load(addressing.starts + batch).to(gl.int32) + length * addressing.row_stride
        row = ROW_AXIS_END - length
    head = query_head // addressing.query_heads_per_head
    column = 0 if addressing.first_column is None else addressing.first_column
    return HeadOrigin(outer=outer, head=head, row=row, length=length, column=column)


@gluon.jit
def start_load(
    tensor: tma.tensor_descriptor,
    origin: HeadOrigin,
    first_row: Scalar,
    destination: gl.shared_memory_descriptor,
    barrier: gl.shared_memory_descriptor,
) -> None:
    """The caller has told `barrier` how many bytes to expect."""
    tma_load(tensor, corner(tensor, origin, first_row), barrier, destination)


@gluon.jit
def corner(tensor: tma.tensor_descriptor, origin: HeadOrigin, first_row: Scalar) -> gl.tuple:
    """The coordinates of the tile that starts at this row."""
    in_sequence = origin.outer, origin.head, origin.row + first_row, origin.column
    if len(tensor.block_type.shape) == 5:
        return (ROW_AXIS_END,) + in_sequence
    else:
        return in_sequence


@gluon.jit
def fill_slot(
    ring: Ring,
    slots: gl.shared_memory_descriptor,
    count: Scalar,
    tensor: tma.tensor_descriptor,
    addressing: Addressing,
    origin: HeadOrigin,
    first_row: Scalar,
    MORE_BYTES: gl.constexpr = 0,
) -> None:
    """Waits until the next slot of a ring is empty, and starts to load one tile into it.

    The caller then loads `MORE_BYTES` under the same barrier. With pages there are none.
    """
    if addressing.page_table.page_size is not None:
        _fill_slot_by_pieces(ring, slots, count, tensor, addressing, origin, origin.row + first_row)
    else:
        pipeline.wait_until_empty(ring, count)
        mbarrier.expect(slot_at(ring.full, count), tensor.block_type.nbytes + MORE_BYTES)
        start_load(tensor, origin, first_row, slot_at(slots, count), slot_at(ring.full, count))


@gluon.jit
def _fill_slot_by_pieces(
    ring: Ring,
    slots: gl.shared_memory_descriptor,
    count: Scalar,
    tensor: tma.tensor_descriptor,
    addressing: Addressing,
    origin: HeadOrigin,
    first_key: Scalar,
) -> None:
    """A swizzled tile lies in shared memory as strips 128 bytes wide, so a piece is that wide."""
    ROWS: gl.constexpr = tensor.block_type.shape[-2]
    COLUMNS: gl.constexpr = tensor.block_type.shape[-1]
    PIECES_DOWN: gl.constexpr = slots.shape[1] // ROWS
    PIECES_ACROSS: gl.constexpr = slots.shape[2] // COLUMNS
    ALL_PIECES: gl.constexpr = [slots.shape[0] * PIECES_ACROSS * PIECES_DOWN, ROWS, COLUMNS]
    pieces = reinterpret(slots, slots.dtype, ALL_PIECES, slots.layout)

    # The look-ups come before the wait, which then hides their latency.
    pages: gl.tuple = ()
    for down in gl.static_range(PIECES_DOWN):
        key = first_key + down * ROWS
        pages = pages + (look_up_pages(addressing.page_table, origin.outer, key, origin.length),)

    pipeline.wait_until_empty(ring, count)
    barrier = slot_at(ring.full, count)
    first_piece = pipeline.slot_index(slots, count) * PIECES_ACROSS * PIECES_DOWN
    mbarrier.expect(barrier, PIECES_ACROSS * PIECES_DOWN * tensor.block_type.nbytes)
    for down in gl.static_range(PIECES_DOWN):
        key = first_key + down * ROWS
        rows = gl.minimum(gl.maximum(origin.length - key, 0), ROWS)
        page_start = pages[down] * addressing.page_stride
        end = page_start + (key % addressing.page_table.page_size + rows) * addressing.row_stride
        for across in gl.static_range(PIECES_ACROSS):
            start = [
                ROW_AXIS_END,
                end,
                origin.head,
                ROW_AXIS_END - rows,
                origin.column + across * COLUMNS,
            ]
            piece = pieces.index(first_piece + across * PIECES_DOWN + down)
            tma_load(tensor, start, barrier, piece)
