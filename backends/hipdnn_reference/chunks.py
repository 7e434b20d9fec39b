"""Cutting attention into dense pieces: sequences, and few enough rows to keep memory linear."""

from collections.abc import Iterator, Mapping

import attrs
import torch

from hipdnn_py.dispatch.engine import Buffers
from hipdnn_py.ir import layout
from hipdnn_py.ir.attention import Attention
from hipdnn_py.ir.sequences import Extents, page_entries, read_extents
from hipdnn_py.ir.values import TensorSpec

_SCORES_AT_ONCE = 2**24


@attrs.frozen
class Chunk:
    """Some rows of one sequence, or of all if they have one length. Its tensors are views."""

    problem: Attention
    buffers: Buffers
    extents: tuple[Extents, Extents]
    batch: range
    rows: range

    @property
    def queries(self) -> int:
        return self.extents[0].lengths[self.batch.start]

    @property
    def keys(self) -> int:
        return self.extents[1].lengths[self.batch.start]

    def index(self, axis: int) -> torch.Tensor:
        """The scores' indices on an axis from -4 to -1, shaped to broadcast."""
        span = (self.batch, range(self.problem.heads), self.rows, range(self.keys))[axis]
        device = self.buffers[self.problem.q.uid].device
        return torch.arange(span.start, span.stop, device=device).view(-1, *[1] * (-axis - 1))

    def query_rows(self, tensor: TensorSpec) -> torch.Tensor:
        return self._sequence_rows(tensor, self.extents[0])[:, :, self.rows.start : self.rows.stop]

    def key_rows(self, tensor: TensorSpec) -> torch.Tensor:
        return self._sequence_rows(tensor, self.extents[1])

    def keys_or_values(self, port: str) -> torch.Tensor:
        """In float64, with one head for each query head."""
        tensor, table = self.problem.tensors[port], self.problem.page_tables.get(port)
        rows = self.key_rows(tensor) if table is None else self._from_pages(tensor, table)
        return torch.repeat_interleave(rows.double(), self.problem.heads // tensor.dims[1], dim=1)

    def _from_pages(self, tensor: TensorSpec, table: TensorSpec) -> torch.Tensor:
        """Keys that no query sees are zeros, since their page numbers may be anything."""
        cache, (_, heads, size, columns) = self.buffers[tensor.uid], tensor.dims
        rows = torch.zeros(self.keys, heads, columns, dtype=torch.float64, device=cache.device)
        if visible := self.problem.band.visible_keys(self.queries, self.keys):
            count = layout.cdiv(visible.stop, size)
            entries = page_entries(table, self.batch.start, count, self.buffers)
            keys = self.index(-1)[visible.start : visible.stop]
            rows[keys] = cache[entries[keys // size], :, keys % size].double()
        return rows.transpose(0, 1)[None]

    def score_block(self, tensor: TensorSpec, buffer: torch.Tensor | None = None) -> torch.Tensor:
        """Axes that broadcast keep their size of 1."""
        view = (self.buffers[tensor.uid] if buffer is None else buffer).view(tensor.dims)
        packed = zip(self.extents, self.problem.packed_axes(tensor), strict=True)
        row, column = (
            side.first_tokens[self.batch.start] * is_packed for side, is_packed in packed
        )
        spans = {
            0: (self.batch.start, len(self.batch)),
            2: (row + self.rows.start, len(self.rows)),
            3: (column, self.keys),
        }
        for axis, span in spans.items():
            view = view.narrow(axis, *span) if tensor.dims[axis] > 1 else view
        return view

    def _sequence_rows(self, tensor: TensorSpec, side: Extents) -> torch.Tensor:
        buffer: torch.Tensor = self.buffers[tensor.uid]
        first, strides = self.batch.start, tensor.effective_strides
        offset = first * strides[0] + side.first_tokens[first] * strides[2]
        if tensor.ragged_offset is not None:
            offset = side.ragged_offsets[tensor][first]
        dims = (len(self.batch), tensor.dims[1], side.lengths[first], tensor.dims[3])
        return buffer.as_strided(dims, strides, buffer.storage_offset() + offset * bool(dims[2]))


def split_into_chunks(problem: Attention, buffers: Buffers) -> Iterator[list[Chunk]]:
    """The chunks of each sequence in turn. Bad lengths raise at the call, before any write."""
    extents = read_extents(problem, buffers)
    everything = range(problem.batch)
    groups = [range(b, b + 1) for b in everything] if problem.has_variable_lengths else [everything]

    def split(batch: range) -> list[Chunk]:
        queries, keys = (side.lengths[batch.start] for side in extents)
        size = max(1, _SCORES_AT_ONCE // (len(batch) * problem.heads * max(keys, 1)))
        starts = range(0, queries or 1, size)  # With no queries, its keys still get gradients.
        spans = (range(start, min(start + size, queries)) for start in starts)
        return [Chunk(problem, buffers, extents, batch, rows) for rows in spans]

    return map(split, groups)


def fill_rows(values: Mapping[TensorSpec, float], buffers: Buffers) -> None:
    """Fill every row that these tensors' buffers have room for."""
    for tensor, value in values.items():
        buffer = buffers[tensor.uid]
        if tensor.is_open_ended:
            continue
        if tensor.ragged_offset is not None:
            _, heads, _, columns = tensor.dims
            _, head_stride, row_stride, column_stride = tensor.strides
            room = layout.span(buffer.shape, buffer.stride())
            room -= layout.span((heads, columns), (head_stride, column_stride))
            rows = max(room // max(row_stride, 1) + 1, 0)
            for head in range(heads):  # In some layouts one head's rows run on into the next's.
                start = buffer.storage_offset() + head * head_stride * bool(rows)
                buffer.as_strided((rows, columns), (row_stride, column_stride), start).fill_(value)
        else:
            buffer.fill_(value)
