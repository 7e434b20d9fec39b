"""Reading lengths, offsets and page tables on the host, and naming the entry that is wrong."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import torch

from hipdnn_py.errors import ErrorCode, require
from hipdnn_py.ir import layout
from hipdnn_py.ir.attention import Attention, Side
from hipdnn_py.ir.values import TensorSpec

Tensors = Mapping[int, torch.Tensor]  # By uid.


class Extents(NamedTuple):
    """One side of every sequence."""

    lengths: list[int]
    first_tokens: list[int]  # On the packed axis; zeros if there is none.
    ragged_offsets: dict[TensorSpec, list[int]]  # In elements.


def read_extents(problem: Attention, buffers: Tensors) -> tuple[Extents, Extents]:
    """The queries' and the keys'. Waits for the device."""
    query_side, key_side = problem.query_side, problem.key_side
    queries = _read_side(query_side, problem.query_tensors, problem.batch, buffers)
    keys = _read_side(key_side, problem.key_tensors, problem.batch, buffers)
    for port, table in problem.page_tables.items():
        visible = map(problem.band.visible_keys, queries.lengths, keys.lengths)
        _check_pages(problem.tensors[port], table, list(visible), buffers)
    return queries, keys


def _check_pages(
    cache: TensorSpec, table: TensorSpec, visible_keys: list[range], buffers: Tensors
) -> None:
    """Entries that no query needs are not judged: a server frees the pages behind a window."""
    count, _, size, _ = cache.dims
    need = f"{cache.name!r} has pages 0 to {count - 1}"
    for sequence, keys in enumerate(visible_keys):
        first, end = keys.start // size, layout.cdiv(keys.stop, size) if keys else 0
        pages = page_entries(table, sequence, end, buffers)
        for index, page in enumerate(pages[first:].tolist(), first):
            _check(0 <= page < count, table, [sequence, 0, index, 0], page, need)


def page_entries(table: TensorSpec, sequence: int, count: int, buffers: Tensors) -> torch.Tensor:
    """A sequence's first `count` entries."""
    buffer, source = buffers[table.uid], table.ragged_offset
    if source is None or not count:
        return buffer[sequence, 0, :count, 0] if count else buffer.new_empty(0)
    entry, stride = int(buffers[source.uid].flatten()[sequence]), table.strides[2]
    start, capacity = entry * table.ragged_multiplier, layout.span(buffer.shape, buffer.stride())
    need = f"{count} entries from there must lie within the {capacity} of {table.name!r}"
    _check(0 <= start < capacity - (count - 1) * stride, source, sequence, entry, need)
    return buffer.as_strided([count], [stride], buffer.storage_offset() + start)


def _check(condition: bool, tensor: TensorSpec, index: object, value: int, need: str) -> None:
    message = f"entry {index} of tensor {tensor.name!r} is {value}; {need}"
    require(condition, message, ErrorCode.INVALID_VARIANT_PACK)


def _read_side(
    side: Side, tensors: Mapping[str, TensorSpec], batch: int, buffers: Tensors
) -> Extents:
    starts, slots = [0] * batch, [side.rows] * batch
    if side.starts is not None:
        bounds = buffers[side.starts.uid].flatten().tolist()
        for index, (low, value) in enumerate(zip([0, *bounds], bounds, strict=False)):
            need = f"it must be from {low} to the token count, {side.rows}"
            _check(low <= value <= side.rows, side.starts, index, value, need)
        starts = bounds[:-1]
        slots = [end - start for start, end in zip(starts, bounds[1:], strict=True)]
    source = side.lengths or side.starts
    if source is None:
        return Extents(slots, starts, {})

    lengths = buffers[side.lengths.uid].flatten().tolist() if side.lengths else slots
    total = 0
    for index, (length, slot) in enumerate(zip(lengths, slots, strict=True)):
        longest, total = min(slot, side.max_length), total + length
        entry = (index, length) if side.lengths else (index + 1, starts[index] + length)
        need = f"sequence {index} has length {length}, and must have 0 to {longest}"
        _check(0 <= length <= longest, source, *entry, need)
        need = f"that makes {total} tokens, and max_total_seq_len is {side.max_total}"
        _check(total <= side.max_total, source, *entry, need)
    ragged = {
        tensor: _read_ragged(tensor, tensor.ragged_offset, lengths, buffers)
        for tensor in tensors.values()
        if tensor.ragged_offset is not None
    }
    return Extents(lengths, starts, ragged)


def _read_ragged(
    tensor: TensorSpec, source: TensorSpec, lengths: list[int], buffers: Tensors
) -> list[int]:
    buffer = buffers[tensor.uid]
    capacity = layout.span(buffer.shape, buffer.stride())
    entries = buffers[source.uid].flatten().tolist()
    offsets = [entry * tensor.ragged_multiplier for entry in entries]
    for index, length in enumerate(lengths):
        if not length:  # Its offset is not in use.
            continue
        offset, entry = offsets[index], (source, index, entries[index])
        unit = math.lcm(tensor.start_unit, tensor.ragged_multiplier) // tensor.ragged_multiplier
        need = f"it must be a multiple of {unit}, and not negative"
        _check(offset >= 0 and offset % tensor.start_unit == 0, *entry, need)
        need = f"{length} rows from there need more than the {capacity} elements of {tensor.name!r}"
        dims = (1, tensor.dims[1], length, tensor.dims[3])
        _check(offset + layout.span(dims, tensor.strides) <= capacity, *entry, need)
        if index + 1 < len(lengths) and lengths[index + 1]:
            end = offset + length * tensor.strides[2]
            need = f"sequence {index} reaches element {end}, and the next cannot start before that"
            _check(end <= offsets[index + 1], source, index + 1, entries[index + 1], need)
    return offsets


def even_extents(problem: Attention) -> dict[TensorSpec, list[int]]:
    """Valid lengths, offsets and page tables, which share the tokens equally."""
    values, bounds = {}, range(problem.batch + 1)
    sides = (problem.query_side, problem.query_tensors), (problem.key_side, problem.key_tensors)
    for side, tensors in sides:
        length = min(side.max_length, side.max_total // problem.batch)
        if side.lengths:
            values[side.lengths] = [length] * problem.batch
        if side.starts:
            values[side.starts] = [index * length for index in bounds]
        for tensor in tensors.values():
            if tensor.ragged_offset:
                step = layout.cdiv(length * tensor.strides[2], tensor.ragged_multiplier)
                values[tensor.ragged_offset] = [index * step for index in bounds]
    for port, table in problem.page_tables.items():
        pages = problem.tensors[port].dims[0]
        values[table] = [index % pages for index in range(math.prod(table.dims))]
        if table.ragged_offset:
            values[table.ragged_offset] = [
                i * table.strides[0] // table.ragged_multiplier for i in bounds
            ]
    return values
