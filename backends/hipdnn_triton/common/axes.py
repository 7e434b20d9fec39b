"""Where a tile lies in an index space of any rank.

A kernel tells a generated hook where its tile lies by a tuple with one *axis* for each dim of the
tensor. An axis is a pair: the indices, shaped to broadcast over the tile, and a mask of those that
lie inside the tensor. It has no field names, since Triton 3.6 drops those when it joins tuples.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_py.ir.chain import Chain
from hipdnn_py.ir.index_maps import Unshuffling
from hipdnn_py.ir.layout import largest_unit
from hipdnn_py.ir.sizes import Size, maximum
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.runtime.arguments import Integer

# Up to here, an index that a tile's overhang is added to still fits 32 bits.
MAX_NARROW_INDEX = 2**31 - 2**20
_MANY_ELEMENTS = 2**16
_ROWS, _COLUMNS = tl.constexpr(Unshuffling.ROWS), tl.constexpr(Unshuffling.COLUMNS)


class Extent(NamedTuple):
    """Several dims that one flat index runs through."""

    size: Scalar  # Their product.
    inner_sizes: tuple[Scalar, ...]  # Of all but the outermost, innermost first.


def stored_elements(tensor: TensorSpec) -> int:
    return math.prod(n for n, stride in zip(tensor.dims, tensor.strides, strict=True) if stride)


def multiple_of(value: int, at_most: int, elements: int = _MANY_ELEMENTS) -> int:
    """The divisibility to tell the compiler, in so few variants that a new size seldom compiles.

    `elements` is of the largest tensor that would gain. A few are not worth a variant for a `Size`.
    """
    if isinstance(value, Size) and value.known_factor % at_most and elements < _MANY_ELEMENTS:
        value = value.known_factor
    unit = largest_unit(value, at_most)
    return unit if unit >= min(4, at_most) else 1


def size_argument(chains: Sequence[Chain], axis: int, bits: int = 32) -> Integer:
    """Along an axis of stride 1, a size that is known to be round allows vector accesses."""
    size = chains[0].dims[axis]
    dense = [t for chain in chains for t in chain.tensors if t.effective_strides[axis] == 1]
    if not dense:
        return Integer(size, bits)
    elements = maximum(*map(stored_elements, dense))
    return Integer(size, bits, multiple_of(size, 16, elements))


def index_bits(chain: Chain) -> int:
    """The parts of a long row may together overhang by far more than a tile."""
    return 32 if math.prod(chain.dims) <= 2**31 - 2**24 else 64


def make_extent(sizes: Sequence[Integer]) -> Extent:
    """The sizes are given outermost first."""
    return Extent(
        size=Integer(math.prod(one.value for one in sizes), sizes[-1].bits, sizes[-1].multiple_of),
        inner_sizes=tuple(reversed(sizes[1:])),
    )


@triton.jit
def along(indices: Tile, size: Scalar) -> tl.tuple:
    """The axis for these indices along a dim of this size."""
    return indices, indices < size


@triton.jit
def run_along(
    first: Scalar, size: Scalar, LENGTH: tl.constexpr, TILE_AXIS: tl.constexpr
) -> tl.tuple:
    """An axis of consecutive indices, with the first of them as a third member."""
    indices = tl.expand_dims(first + tl.arange(0, LENGTH), 1 - TILE_AXIS)
    return indices, indices < size, first


@triton.jit
def unravel(flat: tl.tensor, extent: Extent) -> tl.tuple:
    """An axis for each dim of the extent, as `numpy.unravel_index` gives them."""
    inside = flat < extent.size
    axes: tl.tuple = ()
    for number in tl.static_range(len(extent.inner_sizes)):
        axes = ((flat % extent.inner_sizes[number], inside),) + axes
        flat = flat // extent.inner_sizes[number]
    return ((flat, inside),) + axes


# Generated hooks call the rest.


@triton.jit
def sampled(
    indices: Tile,
    offset: Scalar,
    size: Scalar,
    STEP: tl.constexpr,
    SPACING: tl.constexpr,
    ROUNDS_DOWN: tl.constexpr = False,
) -> tl.tuple:
    """The source's indices under a `Sampling`, and which of them exist."""
    places = indices.to(offset.dtype) * STEP + offset
    sources = places // SPACING
    exists = (places >= 0) & (sources < size)
    if SPACING > 1 and not ROUNDS_DOWN:
        exists &= places % SPACING == 0
    return sources, exists


@triton.jit
def load(pointers: Tile, inside: Tile, fill: Scalar) -> Tile:
    """`inside` may vary along an axis that the pointers do not."""
    pointers, inside = tl.broadcast(pointers, inside)
    return tl.load(pointers, inside, fill)


@triton.jit
def store(pointers: Tile, values: Tile, inside: Tile, eviction_policy: tl.constexpr = None) -> None:
    """`inside` has the tile's whole shape, which the others need not have."""
    pointers, values = tl.broadcast(pointers, inside)[0], tl.broadcast(values, inside)[0]
    tl.store(pointers, values, inside, eviction_policy=eviction_policy)


@triton.jit
def add_to(pointers: Tile, values: Tile, inside: Tile) -> None:
    """As `store`."""
    pointers, inside = tl.broadcast(pointers, inside)
    tl.atomic_add(pointers, tl.broadcast(values, inside)[0], inside, sem="relaxed")


@triton.jit
def repeated(tile: Tile, TIMES: tl.constexpr, AXIS: tl.constexpr) -> Tile:
    """As `torch.repeat_interleave`."""
    ROWS: tl.constexpr = tile.shape[0]
    COLUMNS: tl.constexpr = tile.shape[1]
    if AXIS == 0:
        return tile[:, None, :].broadcast_to(ROWS, TIMES, COLUMNS).reshape(ROWS * TIMES, COLUMNS)
    else:
        return tile[:, :, None].broadcast_to(ROWS, COLUMNS, TIMES).reshape(ROWS, COLUMNS * TIMES)


@triton.jit
def unpacked(pairs: Tile, AXIS: tl.constexpr) -> Tile:
    """Each byte as two, with its low and then its high nibble in the low four bits."""
    nibbles = tl.join(pairs, pairs >> 4)
    if AXIS == 0:
        return nibbles.permute(0, 2, 1).reshape(2 * pairs.shape[0], pairs.shape[1])
    else:
        return nibbles.reshape(pairs.shape[0], 2 * pairs.shape[1])


@triton.jit
def shuffled_places(indices: Tile) -> Tile:
    """Where preshuffling has put these elements. See `Unshuffling`."""
    in_run = indices % (_ROWS * _COLUMNS)
    return indices - in_run + in_run % _COLUMNS * _ROWS + in_run // _COLUMNS


@triton.jit
def unshuffled(tile: Tile, AXIS: tl.constexpr) -> Tile:
    """The same for a tile that has whole runs along this axis."""
    RUNS: tl.constexpr = tile.shape[AXIS] // (_ROWS * _COLUMNS)
    if AXIS == 0:
        runs = tile.reshape(RUNS, _COLUMNS, _ROWS, tile.shape[1]).permute(0, 2, 1, 3)
    else:
        runs = tile.reshape(tile.shape[0], RUNS, _COLUMNS, _ROWS).permute(0, 1, 3, 2)
    return runs.reshape(tile.shape)


@triton.jit
def turned(tile: Tile, GAP: tl.constexpr) -> Tile:
    """Columns that are `GAP` apart make pairs, and each pair (a, b) becomes (-b, a)."""
    pairs = tile.reshape(tile.shape[0], tile.shape[1] // (2 * GAP), 2, GAP)
    first, second = tl.split(pairs.permute(0, 1, 3, 2))
    return tl.join(second * -1, first).permute(0, 1, 3, 2).reshape(tile.shape)
