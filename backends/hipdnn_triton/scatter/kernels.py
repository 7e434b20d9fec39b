"""The kernels of gathers and scatters.

Each walks a tile of the index space like a pointwise kernel. It then calls a hook with one axis
replaced by the indices that it loaded, so the hook reads or writes there.
"""

from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.axes import Extent, unravel
from hipdnn_triton.common.field_types import Constant, Scalar, Tile

NO_NEXT = tl.constexpr(-1)
_SEARCHED_AT_ONCE = tl.constexpr(64)


class Indexing(NamedTuple):
    indices: Hook
    rows: Extent
    columns: Extent
    size: Scalar  # Of the axis that the indices point into.
    axis: Constant


@triton.jit
def _tile_axes(indexing: Indexing, TILING: tl.constexpr) -> tl.tuple:
    block = tl.program_id(0).to(indexing.columns.size.dtype)
    column_tiles = tl.cdiv(indexing.columns.size, TILING.columns)
    rows = block // column_tiles * TILING.rows + tl.arange(0, TILING.rows)
    columns = block % column_tiles * TILING.columns + tl.arange(0, TILING.columns)
    return unravel(rows[:, None], indexing.rows) + unravel(columns[None, :], indexing.columns)


@triton.jit
def _with_axis(axes: tl.tuple, AXIS: tl.constexpr, indices: Tile, inside: Tile) -> tl.tuple:
    result: tl.tuple = ()
    for number in tl.static_range(len(axes)):
        result = result + ((indices, inside) if number == AXIS else axes[number],)
    return result


@triton.jit
def _at_indices(indexing: Indexing, axes: tl.tuple, is_wanted: Tile) -> tl.tuple:
    """The axes of the elements that the indices point to. A bad index is masked."""
    indices = indexing.indices.function(0, axes, indexing.indices.inputs)
    inside = is_wanted & (indices >= 0) & (indices < indexing.size)
    return _with_axis(axes, indexing.axis, tl.broadcast(indices, inside)[0], inside)


@triton.jit
def gather(indexing: Indexing, source: Hook, epilogue: Hook, TILING: tl.constexpr) -> None:
    axes = _tile_axes(indexing, TILING)
    values = source.function(0, _at_indices(indexing, axes, axes[indexing.axis][1]), source.inputs)
    epilogue.function(values, axes, epilogue.inputs)


@triton.jit
def scatter(indexing: Indexing, values: Hook, write: Hook, TILING: tl.constexpr) -> None:
    """`write` stores, or adds by atomics. Where indices repeat, their order is not fixed."""
    axes = _tile_axes(indexing, TILING)
    tile = values.function(0, axes, values.inputs)
    write.function(tile, _at_indices(indexing, axes, axes[indexing.axis][1]), write.inputs)


@triton.jit
def link_equal_indices(
    indexing: Indexing, store_next: Hook, store_is_first: Hook, TILING: tl.constexpr
) -> None:
    """Makes a list of the positions that share an index. Its rows are all the indices.

    It compares each index with all others along the axis, so its time is quadratic.
    """
    axes = _tile_axes(indexing, TILING)
    own = indexing.indices.function(0, axes, indexing.indices.inputs)
    position, exists = axes[indexing.axis]
    following = tl.full([TILING.rows, 1], 2**31 - 1, tl.int32)
    is_first = tl.full([TILING.rows, 1], 1, tl.int32)
    for start in range(0, indexing.size, _SEARCHED_AT_ONCE):
        others = (start + tl.arange(0, _SEARCHED_AT_ONCE)).to(tl.int32)[None, :]
        inside = exists & (others < indexing.size)
        other_axes = _with_axis(axes, indexing.axis, tl.broadcast(others, inside)[0], inside)
        is_equal = inside & (
            indexing.indices.function(0, other_axes, indexing.indices.inputs) == own
        )
        later = tl.where(is_equal & (others > position), others, 2**31 - 1)
        following = tl.minimum(following, tl.min(later, 1)[:, None])
        is_first &= tl.min(tl.where(is_equal & (others < position), 0, 1), 1)[:, None]
    following = tl.where(following == 2**31 - 1, NO_NEXT, following)
    store_next.function(following, axes, store_next.inputs)
    store_is_first.function(is_first, axes, store_is_first.inputs)


@triton.jit
def scatter_add_in_order(
    indexing: Indexing, terms: Hook, nexts: Hook, is_first: Hook, store: Hook, TILING: tl.constexpr
) -> None:
    """The first position of each list adds up the whole list, and stores the sum."""
    axes = _tile_axes(indexing, TILING)
    start, exists = axes[indexing.axis]
    whole_tile = axes[0][1] & axes[len(axes) - 1][1]
    leads = whole_tile & exists & (is_first.function(0, axes, is_first.inputs) != 0)
    position = tl.where(leads, start.to(tl.int32), NO_NEXT)
    total = tl.zeros(position.shape, terms.function(0, axes, terms.inputs).dtype)
    while tl.max(position) != NO_NEXT:
        is_active = position != NO_NEXT
        at_position = _with_axis(axes, indexing.axis, position, is_active)
        total += tl.where(is_active, terms.function(0, at_position, terms.inputs), 0)
        position = tl.where(is_active, nexts.function(0, at_position, nexts.inputs), NO_NEXT)
    store.function(total, _at_indices(indexing, axes, leads), store.inputs)
