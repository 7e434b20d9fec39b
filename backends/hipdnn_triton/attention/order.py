"""The order in which tiles of work are handed out."""

from typing import Any, NamedTuple

import triton
import triton.language as tl

# What the heads in flight may keep in the L2 cache: about half of a data-centre GPU's.
_CACHE_BUDGET_BYTES = 24 * 2**20


class Order(NamedTuple):
    """Heads go in groups that fit the cache. Within a group the longest tiles go first, so that
    the short ones fill the gaps at the end."""

    total: Any
    heads: Any  # In one batch entry.
    tiles_per_head: Any
    heads_per_group: Any
    last_tile_first: Any


class Work(NamedTuple):
    batch: Any
    head: Any
    tile: Any


def order_of(
    *, batch: int, heads: int, tiles: int, bytes_per_head: int, uneven: bool, last_tile_first: bool
) -> Order:
    group = min(max(_CACHE_BUDGET_BYTES // bytes_per_head, 1), batch * heads) if uneven else 1
    return Order(batch * heads * tiles, heads, tiles, group, int(last_tile_first))


@triton.jit
def work_at(order: Order, position: tl.tensor) -> Work:
    # Counting from the end puts the one incomplete group first, where imbalance costs nothing.
    from_end = (order.total - 1 - position).to(tl.uint32)
    tiles, group = order.tiles_per_head.to(tl.uint32), order.heads_per_group.to(tl.uint32)
    first_head = from_end // (group * tiles) * group
    in_group = from_end - first_head * tiles
    group = tl.minimum(group, order.total.to(tl.uint32) // tiles - first_head)
    head = first_head + in_group % group
    tile = tl.where(order.last_tile_first != 0, in_group // group, tiles - 1 - in_group // group)
    heads = order.heads.to(tl.uint32)
    return Work((head // heads).to(tl.int32), (head % heads).to(tl.int32), tile.to(tl.int32))
