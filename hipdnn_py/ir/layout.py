"""Arithmetic on dims and strides. Strides count elements."""

import itertools
from collections.abc import Sequence
from types import SimpleNamespace

import numpy as np
from numpy.typing import NDArray

from hipdnn_py.ir.sizes import Dim, Dims

# Bytes. Scratch memory and virtual tensors start on a multiple of this.
WORKSPACE_ALIGNMENT = 256
# An array over the bytes that a tensor covers. It must never be read.
Footprint = NDArray[np.void]
# Layouts that people use are decided in a few steps; this only stops contrived ones.
_OVERLAP_SEARCH_STEPS = 100_000


def row_major(dims: Sequence[Dim]) -> list[Dim]:
    return packed_like(dims, [0] * len(dims))


def channels_last(rank: int) -> Dims:
    """An order for `packed_like`, in which axis 1 is innermost."""
    return (rank, 0, *range(rank - 2, 0, -1))


def packed_like(dims: Sequence[Dim], strides: Sequence[Dim], row_multiple: int = 1) -> list[Dim]:
    """Strides whose axes rank as in `strides`, with no gaps but what rounds up the innermost."""
    result, step = [0] * len(dims), 1
    for axis in sorted(range(len(dims)), key=lambda axis: (strides[axis], -axis)):
        result[axis], step = step, round_up(step * (dims[axis] or 1), row_multiple)
    return result


def cdiv(size: int, unit: int) -> int:
    return (size + unit - 1) // unit


def round_up(size: int, unit: int) -> int:
    return cdiv(size, unit) * unit


def largest_unit(size: int, at_most: int) -> int:
    """The largest power of two that divides it, up to one that is given. It fixes no size."""
    while size % at_most:
        at_most //= 2
    return at_most


def unit_stride_axis(dims: Sequence[int], strides: Sequence[int]) -> int | None:
    """Of several, the longest, and then the last."""
    found = [(size, axis) for axis, size in enumerate(dims) if strides[axis] == 1]
    return max(found)[1] if found else None


def broadcasts_to(dims: Sequence[Dim], target: Sequence[Dim]) -> bool:
    pairs = zip(reversed(dims), reversed(target), strict=False)
    return len(dims) <= len(target) and all(size in (1, needed) for size, needed in pairs)


def broadcast_dims(*all_dims: Sequence[Dim]) -> Dims:
    """The largest size on each axis, counted from the last, or 0 if any is. It checks nothing."""
    by_axis = itertools.zip_longest(*map(reversed, all_dims), fillvalue=1)
    return tuple(max(sizes) if all(sizes) else 0 for sizes in by_axis)[::-1]


def matmul_dims(a: Sequence[Dim], b: Sequence[Dim]) -> Dims:
    """Those of the product of operands with these dims."""
    return (*broadcast_dims(a[:-2], b[:-2]), *a[-2:-1], *b[-1:])


def span(dims: Sequence[int], strides: Sequence[int]) -> int:
    """How many elements lie from a tensor's first to its last, gaps included."""
    if 0 in dims:
        return 0
    return 1 + sum((size - 1) * stride for size, stride in zip(dims, strides, strict=True))


def effective_strides(dims: Sequence[Dim], strides: Sequence[Dim]) -> Dims:
    """Strides with 0 on axes of size 1, where the stated stride addresses nothing."""
    return tuple(0 if size in (0, 1) else step for size, step in zip(dims, strides, strict=True))


def footprint(
    address: int, dims: Sequence[int], strides: Sequence[int], item_bytes: int
) -> Footprint:
    interface = {
        "version": 3,
        "data": (address, True),
        "shape": tuple(dims),
        "strides": tuple(stride * item_bytes for stride in strides),
        "typestr": f"|V{item_bytes}",
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def overlap(first: Footprint, second: Footprint) -> bool:
    """Whether two footprints share a byte. Interleaved views of one buffer do not."""
    try:
        return bool(np.shares_memory(first, second, _OVERLAP_SEARCH_STEPS))  # type: ignore[arg-type]
    except np.exceptions.TooHardError:
        return True


def overlaps_itself(dims: Sequence[int], strides: Sequence[int]) -> bool:
    """Whether two indices reach one element."""
    if 0 in dims or _are_nested(dims, strides):
        return False
    elements = footprint(1, dims, strides, 1)
    # Two such indices can be shifted until they are 0 before the first axis where they differ.
    for _ in dims:
        if overlap(elements[:1], elements[1:]):
            return True
        elements = elements[0, ...]
    return False


def _are_nested(dims: Sequence[int], strides: Sequence[int]) -> bool:
    """Whether each axis steps over all that the shorter strides reach. It fixes no size."""
    reach = 0
    for stride, size in sorted((step, n) for n, step in zip(dims, strides, strict=True) if n > 1):
        if stride <= reach:
            return False
        reach += (size - 1) * stride
    return True


def keeps_pairs_whole(dims: Sequence[int], strides: Sequence[int]) -> bool:
    """Whether every row of 4-bit elements starts on a byte."""
    pairs = unit_stride_axis(dims, strides)
    others = (s for axis, s in enumerate(effective_strides(dims, strides)) if axis != pairs)
    return pairs is not None and not any(stride % 2 for stride in others)


def round_up_to_alignment(size: int) -> int:
    return round_up(size, WORKSPACE_ALIGNMENT)
