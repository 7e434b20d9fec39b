"""The host's side of variable lengths: the tables to reserve, and the kernels that fill them."""

import math
from typing import TypeVar

import torch

from hipdnn_py.dtypes import FP8_TYPES
from hipdnn_py.ir import layout
from hipdnn_py.ir.attention import Attention, Side
from hipdnn_py.ir.sizes import minimum
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.attention.planning import most_row_blocks, schedules_keys
from hipdnn_triton.attention.score_tensors import ScoreView
from hipdnn_triton.attention.sequences.checking import (
    RaggedStarts,
    SideInputs,
    StridedStarts,
    StridedVector,
)
from hipdnn_triton.attention.sequences.padding import PaddedResult
from hipdnn_triton.common.segment_table import SegmentTable
from hipdnn_triton.common.views import View, fp8_view_of, view_of
from hipdnn_triton.runtime.arguments import Argument, Capacity, Integer, Pointer, Scratch

ViewT = TypeVar("ViewT", View, ScoreView)

# What the rows of each result hold where there is no token.
_PADDING = {
    "forward": {"o": 0.0, "stats": -math.inf, "max": -math.inf, "sum_exp": 0.0},
    "tangent": {"o_tangent": 0.0, "stats_tangent": 0.0},
    **{name: {"dq": 0.0, "dk": 0.0, "dv": 0.0} for name in ("backward", "backward tangent")},
}


class SequenceTables:
    """Each tensor that is `located` gets a table of where its sequences start."""

    def __init__(self, problem: Attention, scratch: Scratch) -> None:
        self._problem = problem
        self._scratch = scratch
        self.queries = self._segment_table(problem.query_side, is_scheduled=True)
        self.keys = self._segment_table(problem.key_side, is_scheduled=schedules_keys(problem))
        self.decoded_queries = 0  # Sequences with no more queries are left to the decode kernel.
        if problem.has_variable_lengths:
            self.bad_flags = self._reserve(torch.int32)
            self.clamped_query_lengths = self._reserve(torch.int32)
            self._clamped_key_lengths = self._reserve(torch.int32)
        self._strided: list[StridedStarts] = []
        self._ragged_queries: list[RaggedStarts] = []
        self._ragged_keys: list[RaggedStarts] = []
        self._starts: dict[tuple[TensorSpec, bool], Pointer] = {}

    def located(self, view: View, tensor: TensorSpec, holds_queries: bool) -> View:
        """The view of a tensor of queries or of keys, with the table of its starts."""
        if not self._problem.has_variable_lengths:
            return view
        if (tensor, holds_queries) not in self._starts:
            self._starts[tensor, holds_queries] = self._add_starts(tensor, holds_queries)
        return _with_starts(view, self._starts[tensor, holds_queries], tensor.start_unit)

    def located_scores(self, view: ScoreView, tensor: TensorSpec, unit: int) -> ScoreView:
        """The same for a tensor that goes with the scores, if it has an axis of packed tokens."""
        packs_queries, packs_keys = self._problem.packed_axes(tensor)
        if not (packs_queries or packs_keys):
            return view
        sequence_stride, _, query_stride, key_stride = tensor.effective_strides
        starts = self._add_strided_starts(
            unit,
            sequence_stride,
            query_stride=query_stride if packs_queries else 0,
            key_stride=key_stride if packs_keys else 0,
        )
        return _with_starts(view, starts, unit)

    def padded_results(self) -> tuple[PaddedResult, ...]:
        problem = self._problem
        padding = _PADDING[problem.direction]
        return tuple(
            self._padded_result(tensor, port in problem.query_tensors, padding[port])
            for port, tensor in problem.tensors.items()
            if port in padding
        )

    def schedule_arguments(self) -> dict[str, Argument]:
        """The arguments of `sdpa_schedule`, once every tensor has been located."""
        return {
            "batch": self._problem.batch,
            "query_inputs": _side_inputs(
                self._problem.query_side,
                self._ragged_queries,
                self.clamped_query_lengths,
                unscheduled_length=self.decoded_queries,
            ),
            "key_inputs": _side_inputs(
                self._problem.key_side,
                self._ragged_keys,
                self._clamped_key_lengths,
                unscheduled_length=0,
            ),
            "strided": tuple(self._strided),
            "query_table": self.queries,
            "key_table": self.keys,
            "bad_flags": self.bad_flags,
        }

    def _reserve(self, dtype: torch.dtype, entries: int | None = None) -> Pointer:
        """By default, with an entry for each sequence and one more."""
        return Pointer(self._scratch.reserve((entries or self._problem.batch + 1,), dtype))

    def _segment_table(self, side: Side, is_scheduled: bool) -> SegmentTable:
        if not self._problem.has_variable_lengths:
            return SegmentTable(fixed_length=side.rows)
        row_blocks = most_row_blocks(side, self._problem)
        return SegmentTable(
            owners=self._reserve(torch.int32, row_blocks) if is_scheduled else None,
            lengths=self._reserve(torch.int32),
            first_row_blocks=self._reserve(torch.int32),
        )

    def _add_starts(self, tensor: TensorSpec, holds_queries: bool) -> Pointer:
        sequence_stride, _, row_stride, _ = tensor.effective_strides
        if tensor.ragged_offset is None:
            return self._add_strided_starts(
                tensor.start_unit,
                sequence_stride,
                query_stride=row_stride if holds_queries else 0,
                key_stride=0 if holds_queries else row_stride,
            )
        starts = self._reserve(torch.int64)
        ragged = self._ragged_queries if holds_queries else self._ragged_keys
        ragged.append(
            RaggedStarts(
                starts=starts,
                offsets=strided_vector(tensor.ragged_offset),
                multiplier=Integer(tensor.ragged_multiplier, 64),
                unit=tensor.start_unit,
                capacity=Capacity(tensor.uid),
                row_span=_row_span(tensor),
                row_stride=Integer(row_stride, 64),
            )
        )
        return starts

    def _add_strided_starts(
        self, unit: int, sequence_stride: int, query_stride: int, key_stride: int
    ) -> Pointer:
        starts = self._reserve(torch.int64)
        self._strided.append(
            StridedStarts(
                starts=starts,
                sequence_stride=Integer(sequence_stride // unit, 64),
                query_stride=Integer(query_stride // unit, 64),
                key_stride=Integer(key_stride // unit, 64),
            )
        )
        return starts

    def _padded_result(self, tensor: TensorSpec, holds_queries: bool, value: float) -> PaddedResult:
        side = self._problem.query_side if holds_queries else self._problem.key_side
        view = view_of(tensor, tile_columns=0)
        if tensor.data_type in FP8_TYPES:
            view = fp8_view_of(tensor, tile_columns=0)
        span = Integer(layout.span(tensor.dims, tensor.strides), 64)
        return PaddedResult(
            view=self.located(view, tensor, holds_queries),
            heads=tensor.dims[1],
            lengths=self.clamped_query_lengths if holds_queries else self._clamped_key_lengths,
            padding_value=None if tensor.is_open_ended else value,
            rows_per_sequence=None if side.starts or tensor.ragged_offset else side.rows,
            capacity=Capacity(tensor.uid) if tensor.ragged_offset else span,
            row_span=_row_span(tensor),
        )


def _with_starts(view: ViewT, starts: Pointer, unit: int) -> ViewT:
    """Starts count units of elements, so that the compiler knows how they are aligned."""
    return view._replace(starts=starts, batch_stride=Integer(unit, 64, multiple_of=unit))


def _row_span(tensor: TensorSpec) -> Integer:
    _, heads, _, columns = tensor.dims
    _, head_stride, _, column_stride = tensor.strides
    return Integer(layout.span((heads, columns), (head_stride, column_stride)), 64)


def unchecked_table(side: Side) -> SegmentTable:
    """For a side with no prefix sums. A kernel can read this before the checks have ended."""
    lengths, stride = strided_vector(side.lengths)
    longest = minimum(side.rows, side.max_length)
    return SegmentTable(fixed_length=longest, stated_lengths=lengths, stated_stride=stride)


def strided_vector(tensor: TensorSpec | None) -> StridedVector:
    if tensor is None:
        return StridedVector()
    return StridedVector(base=Pointer(tensor), stride=Integer(tensor.strides[0], 64))


def _side_inputs(
    side: Side, ragged: list[RaggedStarts], clamped_lengths: Pointer, unscheduled_length: int
) -> SideInputs:
    return SideInputs(
        lengths=strided_vector(side.lengths),
        prefix_sums=strided_vector(side.starts),
        rows=min(side.rows, 2**31 - 1),
        max_length=side.max_length,
        max_total=Integer(side.max_total, 64),
        unscheduled_length=unscheduled_length,
        ragged=tuple(ragged),
        clamped_lengths=clamped_lengths,
    )
