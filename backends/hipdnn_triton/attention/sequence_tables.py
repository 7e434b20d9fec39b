"""The host's side of variable lengths: the tables to make, and the padding to fill."""

import math
from typing import Any

import torch

from hipdnn_py.dtypes import FP8_TYPES
from hipdnn_py.ir import layout
from hipdnn_py.ir.attention import Attention, AttentionForward, Side
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.attention.lengths import Lengths, Vector
from hipdnn_triton.attention.padding import Padded
from hipdnn_triton.attention.planning import granules_at_most, tiles_keys
from hipdnn_triton.attention.schedule import Placed, Ragged, SideInputs
from hipdnn_triton.common.views import fp8_view_of, view_of
from hipdnn_triton.runtime.arguments import Capacity, Integer, Pointer, Scratch


class SequenceTables:
    def __init__(self, problem: Attention, scratch: Scratch) -> None:
        self._problem, self._scratch = problem, scratch
        self.queries = self._lengths(problem.query_side, is_tiled=True)
        self.keys = self._lengths(problem.key_side, tiles_keys(problem))
        self.short_queries = 0  # Sequences with no more are left to the decode kernel.
        if problem.has_variable_lengths:
            self.bad_flags = self._table(torch.int32)
            self.clamped_queries = self._table(torch.int32)
            self._clamped_keys = self._table(torch.int32)
        self._placed: list[Placed] = []
        self._ragged: dict[bool, list[Ragged]] = {True: [], False: []}  # By "holds queries".
        self._starts: dict[tuple[TensorSpec, bool], Pointer] = {}

    def located(self, view: Any, tensor: TensorSpec, holds_queries: bool) -> Any:
        """The view of a tensor of queries or of keys, with a table of its starts."""
        if not self._problem.has_variable_lengths:
            return view
        unit = tensor.start_unit
        if (tensor, holds_queries) not in self._starts:
            starts = self._starts[tensor, holds_queries] = self._table(torch.int64)
            per_sequence, _, per_row, _ = tensor.effective_strides
            if tensor.ragged_offset is None:
                per_token = (per_row, 0) if holds_queries else (0, per_row)
                self._place(starts, unit, per_sequence, *per_token)
            else:
                self._ragged[holds_queries].append(
                    Ragged(
                        starts,
                        vector_of(tensor.ragged_offset),
                        Integer(tensor.ragged_multiplier, 64),
                        unit,
                        Capacity(tensor.uid),
                        _row_span(tensor),
                        Integer(per_row, 64),
                    )
                )
        starts = self._starts[tensor, holds_queries]
        return view._replace(starts=starts, batch_stride=Integer(unit, 64, unit))

    def located_scores(self, view: Any, tensor: TensorSpec, unit: int) -> Any:
        """The same for a tensor that goes with the scores, if it has a packed axis."""
        packed_rows, packed_columns = self._problem.packed_axes(tensor)
        if not (packed_rows or packed_columns):
            return view
        starts = self._table(torch.int64)
        per_sequence, _, per_query, per_key = tensor.effective_strides
        self._place(starts, unit, per_sequence, per_query * packed_rows, per_key * packed_columns)
        return view._replace(starts=starts, batch_stride=Integer(unit, 64, unit))

    def padded_results(self) -> tuple[Padded, ...]:
        problem = self._problem
        empty = {"dq": 0.0, "dk": 0.0, "dv": 0.0}
        if isinstance(problem, AttentionForward):
            empty = {"o": 0.0, "stats": -math.inf, "max": -math.inf, "sum_exp": 0.0}
        return tuple(
            self._padded(tensor, port in problem.query_tensors, empty[port])
            for port, tensor in problem.tensors.items()
            if port in empty
        )

    def schedule_arguments(self) -> dict[str, Any]:
        """Call it after every tensor has been located."""
        return {
            "batch": self._problem.batch,
            "query_inputs": _side_inputs(
                self._problem.query_side,
                self.short_queries,
                self._ragged[True],
                self.clamped_queries,
            ),
            "key_inputs": _side_inputs(
                self._problem.key_side, 0, self._ragged[False], self._clamped_keys
            ),
            "placed": tuple(self._placed),
            "queries": self.queries,
            "keys": self.keys,
            "bad_flags": self.bad_flags,
        }

    def _table(self, dtype: torch.dtype, size: int | None = None) -> Pointer:
        return Pointer(self._scratch.reserve((size or self._problem.batch + 1,), dtype))

    def _lengths(self, side: Side, is_tiled: bool) -> Lengths:
        if not self._problem.has_variable_lengths:
            return Lengths(side.rows)
        granules = granules_at_most(side, self._problem)
        owner = self._table(torch.int32, granules) if is_tiled else None
        return Lengths(None, self._table(torch.int32), self._table(torch.int32), owner)

    def _place(self, starts: Pointer, unit: int, *strides: int) -> None:
        self._placed.append(Placed(starts, *(Integer(stride // unit, 64) for stride in strides)))

    def _padded(self, tensor: TensorSpec, holds_queries: bool, value: float) -> Padded:
        side = self._problem.query_side if holds_queries else self._problem.key_side
        capacity: Any = Integer(layout.span(tensor.dims, tensor.strides), 64)
        view = view_of(tensor, tile_columns=0)
        if tensor.data_type in FP8_TYPES:
            view = fp8_view_of(tensor, tile_columns=0)
        return Padded(
            self.located(view, tensor, holds_queries),
            tensor.dims[1],
            self.clamped_queries if holds_queries else self._clamped_keys,
            None if tensor.is_open_ended else value,
            None if side.starts or tensor.ragged_offset else side.rows,
            Capacity(tensor.uid) if tensor.ragged_offset else capacity,
            _row_span(tensor),
        )


def _row_span(tensor: TensorSpec) -> Integer:
    return Integer(layout.span(tensor.dims[1::2], tensor.strides[1::2]), 64)


def vector_of(tensor: TensorSpec | None) -> Vector:
    return Vector(Pointer(tensor), Integer(tensor.strides[0], 64)) if tensor else Vector()


def _side_inputs(side: Side, short: int, ragged: list[Ragged], clamped: Pointer) -> SideInputs:
    vectors = vector_of(side.lengths), vector_of(side.starts)
    limits = side.max_length, Integer(side.max_total, 64), short
    return SideInputs(*vectors, min(side.rows, 2**31 - 1), *limits, (*ragged,), clamped)
