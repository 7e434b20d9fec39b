"""The order in which tiles of work are handed out."""

from typing import Any, NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.attention.geometry import Shape, Work
from hipdnn_triton.attention.lengths import GRANULE, Lengths, first_granule_of, length_of


class Order(NamedTuple):
    """Heads go in groups that fit the cache. Within a group the longest tiles go first, so that
    the short ones fill the gaps at the end. Sequences of varying length go one by one."""

    lengths: Lengths  # Of the side that is cut into tiles.
    batch: Any
    heads: Any
    tile_rows: Any
    rows_per_group: Any
    last_tile_first: Any


@triton.jit
def _tiles_in(order: Order, rows: tl.tensor) -> tl.tensor:
    return (rows + order.tile_rows - 1) // order.tile_rows


@triton.jit
def total_of(order: Order) -> tl.tensor:
    if order.lengths.table is not None:
        granules = first_granule_of(order.lengths, order.batch)
        return granules * (GRANULE // order.tile_rows) * order.heads
    else:
        return order.batch * order.heads * _tiles_in(order, order.lengths.fixed)


@triton.jit
def work_at(order: Order, shape: Shape, position: tl.tensor) -> Work:
    if order.lengths.table is not None:
        per_granule = GRANULE // order.tile_rows * order.heads
        batch = tl.load(order.lengths.owner + position // per_granule)
        first = first_granule_of(order.lengths, batch)
        rows = (first_granule_of(order.lengths, batch + 1) - first) * GRANULE
        head, tile = _head_and_tile(order, order.heads, rows, position - first * per_granule)
    else:
        head, tile = _head_and_tile(order, order.batch * order.heads, order.lengths.fixed, position)
        batch, head = head // order.heads, head % order.heads
    return work_on(shape, batch, head, tile)


@triton.jit
def work_on(shape: Shape, batch: tl.tensor, head: tl.tensor, tile: tl.tensor) -> Work:
    queries, keys = length_of(shape.queries, batch), length_of(shape.keys, batch)
    return Work(batch, head, tile, queries, keys, first_granule_of(shape.queries, batch))


@triton.jit
def _head_and_tile(
    order: Order, heads: tl.tensor, rows: tl.tensor, position: tl.tensor
) -> tl.tuple:
    tiles = _tiles_in(order, rows)
    group = tl.minimum(tl.maximum(order.rows_per_group // rows, 1), heads)
    # Counting from the end puts the one incomplete group first, where imbalance costs nothing.
    from_end = heads * tiles - 1 - position
    first_head = from_end // (group * tiles) * group
    in_group = from_end - first_head * tiles
    group = tl.minimum(group, heads - first_head)
    tile = tl.where(order.last_tile_first != 0, in_group // group, tiles - 1 - in_group // group)
    return first_head + in_group % group, tile
