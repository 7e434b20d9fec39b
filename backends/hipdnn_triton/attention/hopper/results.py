"""Storing a warpgroup's 64 rows of O or of a gradient.

TMA does it from shared memory where it can. A thread then needs no address and no mask, and trades
no values with its neighbours, which would take about as long as an iteration.
"""

from typing import NamedTuple

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import fence_async_shared, tma

from hipdnn_triton.attention.hopper import tma_tiles
from hipdnn_triton.attention.hopper.layouts import WARPGROUP_ROWS
from hipdnn_triton.attention.hopper.tma_tiles import Addressing
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.common.hopper.compat import tma_store
from hipdnn_triton.common.views import View, store_tile


class Result(NamedTuple):
    view: View
    addressing: Addressing
    tiles: tma.tensor_descriptor  # None if threads store it themselves.


@gluon.jit
def store_rows(
    result: Result,
    staging: gl.shared_memory_descriptor,
    batch: Scalar,
    head: Scalar,
    first_row: Scalar,
    row_count: Scalar,
    values: Tile,
) -> None:
    """The caller must call `tma.store_wait` before it ends, and before it reuses `staging`."""
    values = values.to(result.view.base.dtype.element_ty)
    if result.tiles is not None:
        origin = tma_tiles.head_origin(result.addressing, batch, head, row_count)
        tma.store_wait(0)
        staging.store(values)
        fence_async_shared()
        tma_store(result.tiles, tma_tiles.corner(result.tiles, origin, first_row), staging)
    else:  # Threads first trade narrow values, to write whole 32-byte sectors.
        LAYOUT: gl.constexpr = _store_layout(values.shape[1], values.dtype.primitive_bitwidth)
        rows = first_row + gl.arange(0, WARPGROUP_ROWS, gl.SliceLayout(1, LAYOUT))
        columns = gl.arange(0, values.shape[1], gl.SliceLayout(0, LAYOUT))
        if result.addressing.first_column is not None:
            columns += result.addressing.first_column
        values = gl.convert_layout(values, LAYOUT)
        store_tile(result.view, batch, head, rows, columns, row_count, values)


@gluon.constexpr_function
def _store_layout(columns: int, bits: int) -> gl.DistributedLinearLayout:
    """Like the accumulator's, but with 8 neighbouring bytes in each thread.

    Each basis says how far one bit of a register's, a lane's or a warp's number moves an element.
    """
    column_steps = [2**bit for bit in range(columns.bit_length() - 1)]
    lane_steps = {32: [2, 4], 16: [8, 4], 8: [8, 16]}[bits]
    return gl.DistributedLinearLayout(
        reg_bases=[[0, step] for step in column_steps if step not in lane_steps] + [[8, 0]],
        lane_bases=[[0, step] for step in lane_steps] + [[1, 0], [2, 0], [4, 0]],
        warp_bases=[[16, 0], [32, 0]],
        block_bases=[],
        shape=[64, columns],
    )
