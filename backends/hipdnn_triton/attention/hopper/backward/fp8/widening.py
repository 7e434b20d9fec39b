"""Copies of FP8 operands in bfloat16, for the products that stay in 16 bits.

S and dP are multiplied in FP8. Each gradient's product has P or dS on one side, and sums over
a whole sequence. In FP8 those would keep three bits, and the tensor cores about 14 bits of the sum.
So a small kernel first widens the other side, which is exact. A copy lies in scratch memory as
[row blocks, heads, 128, width], with zeros past the end of each sequence.
"""

import torch
import triton
import triton.language as tl
from triton.experimental import gluon

from hipdnn_triton.attention.hopper.tma_tiles import HeadOrigin
from hipdnn_triton.attention.planning import most_row_blocks
from hipdnn_triton.attention.portable.operands import widened
from hipdnn_triton.attention.signatures import RowTiling
from hipdnn_triton.attention.step_builder import StepBuilder
from hipdnn_triton.common.field_types import Scalar
from hipdnn_triton.common.hopper.descriptors import descriptor
from hipdnn_triton.common.segment_scheduler import (
    SegmentScheduler,
    coordinates_at,
    count_work_tiles,
)
from hipdnn_triton.common.segment_table import (
    ROW_BLOCK,
    SegmentTable,
    first_row_block,
    segment_length,
)
from hipdnn_triton.common.views import View, load_tile, store_tile, view_of
from hipdnn_triton.runtime.arguments import Descriptor


def add_widening(builder: StepBuilder, port: str, tile_rows: int, width: int) -> Descriptor:
    """Returns the descriptor of the copy."""
    problem, arguments, rows = builder.problem, builder.arguments, ROW_BLOCK.value
    heads, of_keys = problem.tensors[port].dims[1], port in problem.key_tensors
    row_blocks = most_row_blocks(problem.key_side if of_keys else problem.query_side, problem)
    copy = builder.scratch.reserve((row_blocks, heads, rows, width), torch.bfloat16)
    work_tiles = arguments.work_tiles(rows, of_keys=of_keys, heads=heads)
    builder.add_small_kernel(
        sdpa_widen,
        f"widen_{port}",
        RowTiling(rows=rows, warps=8),
        work_tiles.at_most,
        source=arguments.view(port, width),
        copy=view_of(copy, width),
        scheduler=work_tiles.in_plain_order,
        WIDTH=tl.constexpr(width),
    )
    return descriptor(copy, list(copy.dims), list(copy.strides), [1, 1, tile_rows, width])


@triton.jit
def sdpa_widen(source: View, copy: View, scheduler: SegmentScheduler, WIDTH: tl.constexpr) -> None:
    """This runs against the order of the main kernel, which so finds its first heads cached."""
    position = count_work_tiles(scheduler) - 1 - tl.program_id(0)
    if position >= 0:
        batch, head, row_tile = coordinates_at(scheduler, position)
        offsets, columns = tl.arange(0, ROW_BLOCK), tl.arange(0, WIDTH)
        rows, length = row_tile * ROW_BLOCK + offsets, segment_length(scheduler.table, batch)
        values = widened(load_tile(source, batch, head, rows, columns, length), tl.bfloat16)
        row_block = first_row_block(scheduler.table, batch) + row_tile
        store_tile(copy, row_block, head, offsets, columns, ROW_BLOCK, values)


@gluon.jit
def tile_origin(table: SegmentTable, batch: Scalar, head: Scalar, first_row: Scalar) -> HeadOrigin:
    """Where the tile that starts at this row of a sequence lies in a widened copy."""
    row_block = first_row_block(table, batch) + first_row // ROW_BLOCK
    return HeadOrigin(outer=row_block, head=head, row=first_row % ROW_BLOCK, length=0, column=0)
