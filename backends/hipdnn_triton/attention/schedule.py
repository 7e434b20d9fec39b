"""The kernel that checks the user's lengths and offsets on the device, and tabulates them.

A sequence is *bad* if one of its entries is wrong. It becomes empty, so that no kernel leaves the
buffers, and `padding.py` fills its results with NaN. After a wrong prefix sum or offset, sequences
could overlap, so all later ones are bad too.
"""

from typing import Any, NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.attention.lengths import Lengths, Vector, granules_in

_SEQUENCES_AT_ONCE = tl.constexpr(256)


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
    """What the user gave of the queries, or of the keys."""

    lengths: Vector
    prefix_sums: Vector
    rows: Any
    max_length: Any
    max_total: Any
    short: Any  # Sequences up to this length get no granules.
    ragged: tuple[Ragged, ...]
    clamped_lengths: Any  # A table to write. Unlike that of `Lengths`, it empties no bad sequence.


class Extent(NamedTuple):
    """One side of some sequences."""

    first_token: tl.tensor
    length: tl.tensor
    has_wrong_length: tl.tensor
    has_wrong_start: tl.tensor


@triton.jit
def sdpa_schedule(
    batch: tl.tensor,
    query_inputs: SideInputs,
    key_inputs: SideInputs,
    placed: tl.tuple,
    queries: Lengths,
    keys: Lengths,
    bad_flags: tl.tensor,
) -> None:
    """One block does all of it. `bad_flags` gets one for each sequence, and then one for any."""
    query_tokens, key_tokens = tl.cast(0, tl.int64), tl.cast(0, tl.int64)
    query_granules, key_granules, wrong_starts, any_is_bad = 0, 0, 0, 0
    for first in range(0, batch, _SEQUENCES_AT_ONCE):
        sequence = first + tl.arange(0, _SEQUENCES_AT_ONCE)
        exists = sequence < batch
        query, key = _extent(query_inputs, sequence, batch), _extent(key_inputs, sequence, batch)

        has_wrong_start = (query.has_wrong_start | key.has_wrong_start).to(tl.int32)
        is_bad = wrong_starts + tl.cumsum(has_wrong_start, 0) > 0
        is_bad |= query.has_wrong_length | key.has_wrong_length
        query_length, key_length = (
            tl.where(is_bad, 0, query.length),
            tl.where(is_bad, 0, key.length),
        )
        is_bad |= query_tokens + tl.cumsum(query_length, 0) > query_inputs.max_total
        is_bad |= key_tokens + tl.cumsum(key_length, 0) > key_inputs.max_total
        is_bad &= exists
        tl.store(bad_flags + sequence, is_bad.to(tl.int32), exists)

        any_is_bad |= tl.max(is_bad.to(tl.int32), 0)
        wrong_starts += tl.sum(has_wrong_start, 0)
        query_tokens += tl.sum(query_length, 0)
        key_tokens += tl.sum(key_length, 0)
        query_length, key_length = (
            tl.where(is_bad, 0, query.length),
            tl.where(is_bad, 0, key.length),
        )
        query_granules += _tabulate(
            queries, query_length, query_inputs.short, query_granules, sequence, exists
        )
        key_granules += _tabulate(
            keys, key_length, key_inputs.short, key_granules, sequence, exists
        )
        for index in tl.static_range(len(placed)):
            start = sequence.to(tl.int64) * placed[index].per_sequence
            start += query.first_token * placed[index].per_query
            start += key.first_token * placed[index].per_key
            tl.store(placed[index].starts + sequence, start, exists)
    tl.store(queries.first_granule + batch, query_granules)
    tl.store(keys.first_granule + batch, key_granules)
    tl.store(bad_flags + batch, any_is_bad)


@triton.jit
def _entries(vector: Vector, index: tl.tensor, exists: tl.tensor) -> tl.tensor:
    return tl.load(vector.base + index.to(tl.int64) * vector.stride, exists, 0).to(tl.int64)


@triton.jit
def _clamp(value: tl.tensor, low: tl.tensor, high: tl.tensor) -> tl.tensor:
    return tl.minimum(tl.maximum(value, low), high)


@triton.jit
def _extent(side: SideInputs, sequence: tl.tensor, batch: tl.tensor) -> Extent:
    exists = sequence < batch
    first_token = tl.zeros(sequence.shape, tl.int64)
    slot = first_token + side.rows
    has_wrong_start = first_token != 0
    if side.prefix_sums.base is not None:
        start = _entries(side.prefix_sums, sequence, exists)
        end = _entries(side.prefix_sums, sequence + 1, exists)
        next_end = _entries(side.prefix_sums, sequence + 2, sequence + 1 < batch)
        has_wrong_start = (start < 0) | (end < start) | (end > side.rows)
        # Of two sums in the wrong order, either may be the wrong one.
        has_wrong_start |= (sequence + 1 < batch) & (next_end >= 0) & (next_end < end)
        first_token = _clamp(start, 0, side.rows)
        slot = _clamp(end, first_token, side.rows) - first_token

    stated = tl.where(exists, slot, 0)
    if side.lengths.base is not None:
        stated = _entries(side.lengths, sequence, exists)
    length = _clamp(stated, 0, tl.minimum(slot, side.max_length))
    tl.store(side.clamped_lengths + sequence, length.to(tl.int32), exists)
    has_wrong_length = length != stated

    if len(side.ragged) > 0:
        next_has_rows = sequence + 1 < batch
        if side.lengths.base is not None:
            next_has_rows = _entries(side.lengths, sequence + 1, next_has_rows) > 0
        trusted_length = tl.where(has_wrong_length, 0, length)
        for index in tl.static_range(len(side.ragged)):
            has_wrong_start |= _place_ragged(
                side.ragged[index], trusted_length, sequence, exists, next_has_rows
            )
    return Extent(first_token, length, has_wrong_length, has_wrong_start)


@triton.jit
def rows_that_fit(room: tl.tensor, row_stride: tl.tensor) -> tl.tensor:
    """How many rows can start from 0 to `room` elements on."""
    rows = tl.where(row_stride > 0, room // tl.maximum(row_stride, 1) + 1, 2**31 - 1)
    return tl.where(room >= 0, rows, 0)


@triton.jit
def _place_ragged(
    tensor: Ragged,
    length: tl.tensor,
    sequence: tl.tensor,
    exists: tl.tensor,
    next_has_rows: tl.tensor,
) -> tl.tensor:
    """Tabulate the starts, and say which are wrong. That of an empty sequence is not in use."""
    entry = _entries(tensor.offsets, sequence, exists)
    start = entry * tensor.multiplier
    largest_entry = tensor.capacity // tensor.multiplier
    is_inside = (entry >= 0) & (entry <= largest_entry) & (start % tensor.unit == 0)
    start = tl.where(is_inside, start, 0)
    tl.store(tensor.starts + sequence, start // tensor.unit, exists)

    last_start = tl.cast(tensor.capacity, tl.int64) - tensor.row_span
    fits = is_inside & (length <= rows_that_fit(last_start - start, tensor.row_stride))
    next_entry = _entries(tensor.offsets, sequence + 1, next_has_rows)
    reaches_next = next_has_rows & (next_entry >= 0) & (next_entry <= largest_entry)
    reaches_next &= next_entry * tensor.multiplier < start + length * tensor.row_stride
    return (length > 0) & (~fits | reaches_next)


@triton.jit
def _tabulate(
    out: Lengths,
    length: tl.tensor,
    short: tl.tensor,
    granules_before: tl.tensor,
    sequence: tl.tensor,
    exists: tl.tensor,
) -> tl.tensor:
    """Returns how many granules these sequences have."""
    length = length.to(tl.int32)
    granules = tl.where(length > short, granules_in(length), 0)
    first = granules_before + tl.cumsum(granules, 0) - granules
    tl.store(out.table + sequence, length, exists)
    tl.store(out.first_granule + sequence, first, exists)
    if out.owner is not None:
        for granule in range(tl.max(granules, 0)):
            tl.store(out.owner + first + granule, sequence, granule < granules)
    return tl.sum(granules, 0)
