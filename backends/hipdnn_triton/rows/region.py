"""A row region as its kernels get it, and the steps that they all take.

A tile's columns run along a row, whatever the layout in memory. The whole region is one generated
hook, the *body*: from the totals, to the terms of every total. A kernel calls it once for each
pass, and takes only the terms of that pass. The compiler drops the rest, and the stand-ins for the
totals that are not known yet go with it.
"""

from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.codegen.chains import SplitHook
from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.axes import Extent
from hipdnn_triton.common.field_types import Constant, Scalar, Tile


class Region(NamedTuple):
    body: SplitHook
    row_epilogue: Hook  # Its function is None if it writes nothing.
    rows: Extent
    columns: Extent
    combiners: tl.tuple  # A `Combiner` for each total.
    passes: Constant  # The last one writes.


@triton.jit
def row_indices(row_tile: Scalar, ROWS: tl.constexpr) -> Tile:
    return (row_tile * ROWS + tl.arange(0, ROWS))[:, None]


@triton.jit
def unknown_totals(region: Region, ROWS: tl.constexpr) -> tl.tuple:
    totals: tl.tuple = ()
    for number in tl.static_range(len(region.combiners)):
        totals = totals + (tl.full([ROWS, 1], 1, region.combiners[number].dtype),)
    return totals


@triton.jit
def read_tiles(region: Region, tiles: tl.tuple, EVICTION: tl.constexpr) -> tl.tuple:
    """`tiles` has the axes of each. All loads are in flight before the first is needed."""
    loaded: tl.tuple = ()
    for tile in tl.static_range(len(tiles)):
        loaded = loaded + (
            region.body.read.function(tiles[tile], region.body.read.inputs, EVICTION),
        )
    return loaded


@triton.jit
def compute_tiles(
    region: Region,
    totals: tl.tuple,
    loaded: tl.tuple,
    tiles: tl.tuple,
    PASS: tl.constexpr,
    EVICTION: tl.constexpr,
) -> tl.tuple:
    """The body's results for each tile."""
    WRITES: tl.constexpr = region.passes - 1 == PASS
    results: tl.tuple = ()
    for tile in tl.static_range(len(tiles)):
        found = region.body.compute.function(
            totals, loaded[tile], tiles[tile], region.body.compute.inputs, WRITES, EVICTION
        )
        results = results + (found,)
    return results


@triton.jit
def terms_of(results: tl.tuple, NUMBER: tl.constexpr, TILING: tl.constexpr) -> tl.tuple:
    """One of the body's results, from each tile."""
    terms: tl.tuple = ()
    for tile in tl.static_range(len(results)):
        terms = terms + (tl.broadcast_to(results[tile][NUMBER], [TILING.rows, TILING.columns]),)
    return terms


@triton.jit
def finish_rows(region: Region, totals: tl.tuple, row_axes: tl.tuple) -> None:
    if region.row_epilogue.function is not None:
        argument = totals[0] if len(totals) == 1 else totals
        region.row_epilogue.function(argument, row_axes, region.row_epilogue.inputs)
