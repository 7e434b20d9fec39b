"""RoPE in the Hopper epilogue. A thread holds both elements of each pair.

A load in the accumulator's layout touches eight lines of the cache, so RoPE's tables would set the
epilogue's pace. They are loaded once for each pair, and the fused ops get them as arguments.
"""

import attrs
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from hipdnn_py.ir.chain import Chain, Read
from hipdnn_triton.common.axes import turned
from hipdnn_triton.common.field_types import Tile


def take_tables(epilogue: Chain) -> tuple[Chain, Chain | None]:
    """The epilogue with its tables as further arguments, and a chain that reads them by pair."""

    def is_table(read: Read) -> bool:
        size, block, gap = read.tensor.dims[-1], read.block[-1], epilogue.pair_gap
        is_by_pair = (block, size) == (1, gap) or (block, gap) == (2, 1)
        return is_by_pair and size > 1 and not read.samplings and read.tensor.dims[-2] > 1

    tables = [read for read in epilogue.reads if is_table(read)]
    if not tables:
        return epilogue, None
    by_pair = tuple(attrs.evolve(read, block=(*read.block[:-1], 1)) for read in tables)
    return epilogue.with_arguments(tables), Chain(epilogue.dims, by_pair)


@gluon.jit
def for_both_of_pair(table: Tile, like: Tile, GAP: gl.constexpr) -> Tile:
    """From one column for each pair, to the shape and the layout of the other tile."""
    runs = table.reshape(table.shape[0], table.shape[1] // GAP, GAP)
    return gl.convert_layout(
        gl.join(runs, runs).permute(0, 1, 3, 2).reshape(like.shape), like.type.layout
    )


@gluon.jit
def turned_in_registers(tile: Tile, GAP: gl.constexpr) -> Tile:
    """A quarter turn that keeps the layout."""
    return gl.convert_layout(turned(tile, GAP), tile.type.layout, assert_trivial=True)
