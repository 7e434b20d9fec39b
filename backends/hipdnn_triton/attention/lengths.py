"""Sequence lengths, and the kernel that makes those on the device safe to use.

It clamps each length to what every tensor has room for, and tabulates where each sequence starts
in each tensor. Later kernels trust the tables, and cannot tell padded, packed and ragged apart.
Work and scratch memory are counted in granules of rows, so both follow the real lengths.
"""

from typing import Any, NamedTuple

import triton
import triton.language as tl

GRANULE = tl.constexpr(128)  # Every tile size divides it.
_SEQUENCES_AT_ONCE = tl.constexpr(256)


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


class Placed(NamedTuple):
    """A tensor whose starts follow from a sequence's number and first tokens."""

    starts: Any
    per_sequence: Any
    per_query: Any
    per_key: Any


class Ragged(NamedTuple):
    starts: Any
    offsets: Vector
    multiplier: Any
    unit: Any  # Of `starts`, in elements. An offset must be a multiple of it.
    capacity: Any
    row_span: Any  # From a row's first element to the last of the same row in the last head.
    row_stride: Any


class SideInputs(NamedTuple):
    lengths: Vector
    prefix_sums: Vector
    rows: Any
    max_length: Any
    max_total: Any
    short: Any  # Sequences up to this length get no granules.
    ragged: tuple[Ragged, ...]


@triton.jit
def sdpa_schedule(
    batch: tl.tensor,
    query_inputs: SideInputs,
    key_inputs: SideInputs,
    placed: tl.tuple,
    queries: Lengths,
    keys: Lengths,
) -> None:
    """One block does all of it."""
    query_totals = (tl.cast(0, tl.int64), tl.cast(0, tl.int32))
    key_totals = query_totals
    for first in range(0, batch, _SEQUENCES_AT_ONCE):
        sequence = first + tl.arange(0, _SEQUENCES_AT_ONCE)
        exists = sequence < batch
        first_query, length = _clamped_extent(query_inputs, sequence, exists)
        query_totals = _tabulate(queries, length, query_inputs, query_totals, sequence, exists)
        first_key, length = _clamped_extent(key_inputs, sequence, exists)
        key_totals = _tabulate(keys, length, key_inputs, key_totals, sequence, exists)
        for index in tl.static_range(len(placed)):
            start = sequence.to(tl.int64) * placed[index].per_sequence
            start += first_query * placed[index].per_query + first_key * placed[index].per_key
            tl.store(placed[index].starts + sequence, start, exists)
    tl.store(queries.first_granule + batch, query_totals[1])
    tl.store(keys.first_granule + batch, key_totals[1])


@triton.jit
def _entries(vector: Vector, index: tl.tensor, exists: tl.tensor) -> tl.tensor:
    return tl.load(vector.base + index.to(tl.int64) * vector.stride, exists, 0).to(tl.int64)


@triton.jit
def _clamp(value: tl.tensor, low: tl.tensor, high: tl.tensor) -> tl.tensor:
    return tl.minimum(tl.maximum(value, low), high)


@triton.jit
def _clamped_extent(side: SideInputs, sequence: tl.tensor, exists: tl.tensor) -> tl.tuple:
    """Each sequence's first token and its length."""
    first = tl.zeros(sequence.shape, tl.int64)
    length = first + side.rows
    if side.prefix_sums.base is not None:
        first = _clamp(_entries(side.prefix_sums, sequence, exists), 0, side.rows)
        length = _clamp(_entries(side.prefix_sums, sequence + 1, exists), first, side.rows) - first
    if side.lengths.base is not None:
        length = _clamp(_entries(side.lengths, sequence, exists), 0, length)
    for index in tl.static_range(len(side.ragged)):
        length = _place_ragged(side.ragged[index], length, sequence, exists)
    return first, tl.where(exists, tl.minimum(length, side.max_length), 0)


@triton.jit
def rows_that_fit(room: tl.tensor, row_stride: tl.tensor) -> tl.tensor:
    """How many rows can start from 0 to `room` elements on."""
    rows = tl.where(row_stride > 0, room // tl.maximum(row_stride, 1) + 1, 2**31 - 1)
    return tl.where(room >= 0, rows, 0)


@triton.jit
def _place_ragged(
    tensor: Ragged, length: tl.tensor, sequence: tl.tensor, exists: tl.tensor
) -> tl.tensor:
    """A sequence whose offset is no good becomes empty."""
    last_start = tl.cast(tensor.capacity, tl.int64) - tensor.row_span
    entry = _entries(tensor.offsets, sequence, exists)
    start = entry * tensor.multiplier
    is_good = (entry >= 0) & (entry <= tensor.capacity // tensor.multiplier)
    is_good &= start % tensor.unit == 0
    start = tl.where(is_good, start, 0)
    tl.store(tensor.starts + sequence, start // tensor.unit, exists)
    return tl.where(
        is_good, tl.minimum(length, rows_that_fit(last_start - start, tensor.row_stride)), 0
    )


@triton.jit
def _tabulate(
    out: Lengths,
    length: tl.tensor,
    side: SideInputs,
    totals: tl.tuple,
    sequence: tl.tensor,
    exists: tl.tensor,
) -> tl.tuple:
    """`totals` are the tokens and the granules of all earlier sequences."""
    tokens, granules = totals
    kept = tl.where(tokens + tl.cumsum(length, 0) <= side.max_total, length, 0).to(tl.int32)
    own = tl.where(kept > side.short, granules_in(kept), 0)
    first = granules + tl.cumsum(own, 0) - own
    tl.store(out.table + sequence, kept, exists)
    tl.store(out.first_granule + sequence, first, exists)
    if out.owner is not None:
        for granule in range(tl.max(own, 0)):
            tl.store(out.owner + first + granule, sequence, granule < own)
    return tokens + tl.sum(length, 0), granules + tl.sum(own, 0)
