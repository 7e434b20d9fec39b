"""The launches of a row region."""

import functools
import math

import attrs
import torch
import triton.language as tl
from triton.runtime import JITFunction

from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import TORCH_TYPES
from hipdnn_py.ir.chain import Chain, Read, merged_axes
from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.primitives import Combine
from hipdnn_py.ir.problems import Rows, Total
from hipdnn_triton.codegen.chains import write_region_hook
from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.pointwise.planner import MemoryBoundPlanner, chain_extent, memory_order
from hipdnn_triton.pointwise.signatures import PointwiseSignature, pointwise_signature
from hipdnn_triton.rows import kernels, tilings
from hipdnn_triton.rows.combiners import make_combiner, state_size
from hipdnn_triton.rows.kernels import Partials, Region
from hipdnn_triton.rows.tilings import RowsShape, RowsTiling
from hipdnn_triton.runtime.arguments import Argument, Pointer, Scratch, ScratchTensor
from hipdnn_triton.runtime.compat import compile_time
from hipdnn_triton.runtime.launch import Launch

_REGISTERS_WITH_SUMS = 128  # For each thread.
_WARPS_PER_SM_WITH_COLUMN_SUMS = 65536 // (32 * _REGISTERS_WITH_SUMS)
# The two tiles of the kernel that merges parts. Few choices mean that few sizes compile.
_FEW_PARTS = RowsTiling(rows=16, columns=64, warps=4, parts=1, stages=1)
_MANY_PARTS = RowsTiling(rows=1, columns=tilings.MOST_PARTS, warps=4, parts=1, stages=1)
# Partial column sums are few, so narrow tiles spread them over more SMs.
_OF_PARTIAL_SUMS = RowsTiling(rows=32, columns=128, warps=8, parts=1, stages=1)


class RowsPlanner(MemoryBoundPlanner[Rows, RowsTiling]):
    def __init__(self, problem: Rows, target: Target) -> None:
        super().__init__(problem, target)
        body, row_epilogue = problem.body, problem.row_epilogue
        column_epilogues = [problem.column_epilogue] if problem.column_epilogue else []
        order = memory_order(body, body.tensors)
        kept = merged_axes(order, row_epilogue, body) or [[]]
        along_row = (axis for axis in order if row_epilogue.dims[axis] == 1)
        reduced = merged_axes(along_row, body, *column_epilogues) or [[]]

        self.chain = body.regrouped([*kept, *reduced])
        self._row_epilogue = row_epilogue.regrouped(kept)
        self._column_epilogues = [one.regrouped([[], *reduced]) for one in column_epilogues]
        self._kept_rank = len(kept)
        rows = math.prod(row_epilogue.dims)
        self._shape = RowsShape(
            rows=rows,
            columns=math.prod(body.dims) // rows,
            rows_are_dense=row_epilogue.dims[order[-1]] > 1 and not column_epilogues,
            has_column_sums=bool(column_epilogues),
        )

    def signature(self) -> PointwiseSignature:
        problem = self.problem
        op = "_".join(["rows", *(total.combine.name.lower() for total in problem.totals)])
        chains = problem.body, problem.row_epilogue, *self._column_epilogues
        return pointwise_signature(op, *chains)

    def tilings(self) -> list[RowsTiling]:
        return tilings.tilings(self._shape, self.target.sm_count)

    def launches(self, tiling: RowsTiling, scratch: Scratch) -> list[Launch]:
        row_tiles = cdiv(self._shape.rows, tiling.rows)
        if tiling.parts > 1:
            return self._in_parts(tiling, row_tiles, scratch)
        if tiling.columns < self._shape.columns:
            return [self._launch(kernels.rows_in_passes, tiling, row_tiles)]
        return self._on_chip(tiling, row_tiles, scratch)

    def _on_chip(self, tiling: RowsTiling, blocks: int, scratch: Scratch) -> list[Launch]:
        if self._shape.has_column_sums:
            per_sm = _WARPS_PER_SM_WITH_COLUMN_SUMS // tiling.warps
            blocks = min(blocks, per_sm * self.target.sm_count)
        dims = (blocks, *self.chain.dims[self._kept_rank :])
        sums = [scratch.reserve(dims, TORCH_TYPES[kind]) for kind in self.problem.column_types]
        main = self._launch(
            kernels.rows_on_chip,
            tiling,
            blocks,
            column_sums=tuple(map(Pointer, sums)),
            FILLS_TILE=tl.constexpr(tiling.columns == self._shape.columns),
        )
        if not sums:
            return [main]
        if self.target.arch.startswith("sm_"):  # So that all the blocks run at once.
            main = attrs.evolve(main, options={**main.options, "maxnreg": _REGISTERS_WITH_SUMS})
        return [main, self._adding_up(sums)]

    def _adding_up(self, partial_sums: list[ScratchTensor]) -> Launch:
        """The blocks' partial column sums are a row region too. Its rows run across blocks."""
        count, dims = len(partial_sums), partial_sums[0].dims
        reads = tuple(Read.broadcast(one, len(dims)) for one in partial_sums)
        body = Chain(dims, reads, results=tuple(range(count, 2 * count)), argument_count=count)
        problem = Rows(
            body=body,
            totals=tuple(Total(Combine.ADD, one.data_type) for one in partial_sums),
            row_epilogue=self._column_epilogues[0],
        )
        planner = RowsPlanner(problem, self.target)
        blocks = cdiv(self._shape.columns, _OF_PARTIAL_SUMS.rows)
        return planner._launch(kernels.rows_in_passes, _OF_PARTIAL_SUMS, blocks)

    def _in_parts(self, tiling: RowsTiling, row_tiles: int, scratch: Scratch) -> list[Launch]:
        rows, parts, problem = self._shape.rows, tiling.parts, self.problem

        def reserve(total: Total, *dims: int) -> Pointer:
            return Pointer(scratch.reserve(dims, TORCH_TYPES[total.data_type]))

        partials = Partials(
            parts=parts,
            counts=Pointer(scratch.reserve((parts,), torch.int64)),
            states=tuple(
                tuple(reserve(total, rows, parts) for _ in range(state_size(total.combine)))
                for total in problem.totals
            ),
            totals=tuple(reserve(total, rows) for total in problem.totals),
        )
        merging = _FEW_PARTS if parts <= _FEW_PARTS.columns else _MANY_PARTS
        launches, last_phase = [], max(problem.phases)
        for number in range(problem.passes):
            shared: dict[str, Argument] = {"partials": partials, "PASS": tl.constexpr(number)}
            launches.append(self._launch(kernels.rows_part, tiling, row_tiles * parts, **shared))
            if number <= last_phase:
                shared["IS_LAST"] = tl.constexpr(number == last_phase)
                blocks = cdiv(rows, merging.rows)
                launches.append(self._launch(kernels.rows_merge, merging, blocks, **shared))
        return launches

    def _launch(
        self, kernel: JITFunction, tiling: RowsTiling, blocks: int, **arguments: Argument
    ) -> Launch:
        # Without the count of parts, so that another count compiles nothing.
        arguments["TILING"] = compile_time(attrs.evolve(tiling, parts=0))
        return self.launch(kernel, tiling, blocks, {"region": self._region, **arguments})

    @functools.cached_property
    def _region(self) -> Region:
        problem, chain = self.problem, self.chain
        types = [*(total.data_type for total in problem.totals), *problem.column_types]
        epilogue = self._row_epilogue
        return Region(
            body=write_region_hook(chain, types),
            row_epilogue=write_region_hook(epilogue) if epilogue.writes else Hook(),
            rows=chain_extent(chain, range(self._kept_rank)),
            columns=chain_extent(chain, range(self._kept_rank, len(chain.dims))),
            combiners=tuple(
                make_combiner(*total, phase)
                for total, phase in zip(problem.totals, problem.phases, strict=True)
            ),
            total_count=tl.constexpr(len(problem.totals)),
            passes=tl.constexpr(problem.passes),
        )
