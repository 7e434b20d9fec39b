"""Where a tile lies in an index space of any rank.

An *axis* here is a pair: indices, shaped to broadcast over the tile, and which of them exist. It
has no field names, since Triton 3.6 drops those when it joins tuples.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import triton
import triton.language as tl

from hipdnn_py.ir.chain import Chain
from hipdnn_triton.runtime.arguments import Integer

# Up to here, an index that a tile's overhang is added to still fits 32 bits.
MAX_NARROW_INDEX = 2**31 - 2**20


class Extent(NamedTuple):
    """Some axes that one index runs through."""

    size: Any
    inner_sizes: Any  # Of all but the outermost, innermost first.


def multiple_of(value: int, at_most: int) -> int:
    """What to tell the compiler, in few enough variants that a new size seldom compiles."""
    unit = math.gcd(value, at_most)
    return unit if unit >= min(4, at_most) else 1


def size_argument(chains: Sequence[Chain], axis: int, bits: int = 32) -> Integer:
    """Along an axis of stride 1, a size known to be round allows wide accesses."""
    size = chains[0].dims[axis]
    strides = (tensor.effective_strides[axis] for chain in chains for tensor in chain.tensors)
    return Integer(size, bits, multiple_of(size, 16) if 1 in strides else 1)


def index_bits(chain: Chain) -> int:
    return 32 if math.prod(chain.dims) <= MAX_NARROW_INDEX else 64


def extent_of(sizes: Sequence[Integer]) -> Extent:
    size = math.prod(one.value for one in sizes)
    return Extent(Integer(size, sizes[-1].bits, sizes[-1].multiple_of), tuple(sizes[:0:-1]))


@triton.jit
def along(at: tl.tensor, size: tl.tensor) -> tl.tuple:
    return at, at < size


@triton.jit
def unravel(flat: tl.tensor, extent: Extent) -> tl.tuple:
    inside = flat < extent.size
    axes: tl.tuple = ()
    for number in tl.static_range(len(extent.inner_sizes)):
        axes = ((flat % extent.inner_sizes[number], inside),) + axes
        flat = flat // extent.inner_sizes[number]
    return ((flat, inside),) + axes


@triton.jit
def store(pointers: tl.tensor, values: tl.tensor, inside: tl.tensor) -> None:
    """`inside` has the tile's whole shape, which the others need not have."""
    tl.store(tl.broadcast(pointers, inside)[0], tl.broadcast(values, inside)[0], inside)


@triton.jit
def repeated(tile: tl.tensor, TIMES: tl.constexpr, AXIS: tl.constexpr) -> tl.tensor:
    ROWS: tl.constexpr = tile.shape[0]
    COLUMNS: tl.constexpr = tile.shape[1]
    if AXIS == 0:
        return tile[:, None, :].broadcast_to(ROWS, TIMES, COLUMNS).reshape(ROWS * TIMES, COLUMNS)
    else:
        return tile[:, :, None].broadcast_to(ROWS, COLUMNS, TIMES).reshape(ROWS, COLUMNS * TIMES)


@triton.jit
def unpacked(pairs: tl.tensor, AXIS: tl.constexpr) -> tl.tensor:
    """Each byte as two, with its low and then its high half in the low four bits."""
    halves = tl.join(pairs, pairs >> 4)
    if AXIS == 0:
        return halves.permute(0, 2, 1).reshape(2 * pairs.shape[0], pairs.shape[1])
    else:
        return halves.reshape(pairs.shape[0], 2 * pairs.shape[1])


@triton.jit
def run_along(
    first: tl.tensor, size: tl.tensor, LENGTH: tl.constexpr, AXIS: tl.constexpr
) -> tl.tuple:
    """An axis that also says where its indices start."""
    indices = tl.expand_dims(first + tl.arange(0, LENGTH), 1 - AXIS)
    return indices, indices < size, first
