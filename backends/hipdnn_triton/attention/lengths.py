"""Sequence lengths, as the kernels read them.

`schedule.py` makes the tables. Kernels trust them, and cannot tell padded, packed and ragged apart.
Work and scratch memory are counted in granules of rows, so both follow the real lengths.
"""

from typing import Any, NamedTuple

import triton
import triton.language as tl

GRANULE = tl.constexpr(128)  # Every tile size divides it.


class Lengths(NamedTuple):
    """The queries' or the keys'. The tables are None if every sequence has the `fixed` length."""

    fixed: Any
    table: Any = None
    first_granule: Any = None  # One entry for each sequence, then the total.
    owner: Any = None  # For each granule, its sequence. None if this side is not cut into tiles.


@triton.jit
def length_of(lengths: Lengths, batch: tl.tensor) -> tl.tensor:
    if lengths.table is not None:
        return tl.load(lengths.table + batch)
    else:
        return lengths.fixed


@triton.jit
def first_granule_of(lengths: Lengths, batch: tl.tensor) -> tl.tensor:
    if lengths.table is not None:
        return tl.load(lengths.first_granule + batch)
    else:
        return batch * granules_in(lengths.fixed)


@triton.jit
def granules_in(length: tl.tensor) -> tl.tensor:
    return (length + GRANULE - 1) // GRANULE


class Vector(NamedTuple):
    base: Any = None
    stride: Any = None
