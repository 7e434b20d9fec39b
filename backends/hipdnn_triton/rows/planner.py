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
from hipdnn_py.ir.sizes import minimum
from hipdnn_triton.codegen.chains import write_hook, write_split_hook
from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.pointwise.planner import MemoryBoundPlanner, chain_extent, memory_order
from hipdnn_triton.pointwise.signatures import PointwiseSignature, pointwise_signature
from hipdnn_triton.rows import long_rows, tilings
from hipdnn_triton.rows.combiners import make_combiner, state_size
from hipdnn_triton.rows.long_rows import Partials
from hipdnn_triton.rows.odd_starts import with_flat_axis
from hipdnn_triton.rows.on_chip import rows_on_chip
from hipdnn_triton.rows.region import Region
from hipdnn_triton.rows.tilings import RowsShape, RowsTiling
from hipdnn_triton.runtime.arguments import Argument, Pointer, Scratch, ScratchTensor
from hipdnn_triton.runtime.compat import compile_time
from hipdnn_triton.runtime.launch import Launch

# The tiles of the kernel that merges parts. Few choices mean that few sizes compile.
_OF_MERGING = [
    RowsTiling(rows=rows, columns=parts, warps=warps, parts=1, unroll=1, stages=1)
    for rows, parts, warps in ((4, 32, 4), (1, 128, 1), (1, 512, 2), (1, tilings.MOST_PARTS, 4))
]
# Partial column sums are few, so narrow tiles spread them over more SMs.
_OF_PARTIAL_SUMS = RowsTiling(rows=32, columns=32, warps=8, parts=1, unroll=4, stages=1)


class RowsPlanner(MemoryBoundPlanner[Rows, RowsTiling]):
    keeps_order = False  # With it, the order of a sum follows neither strides nor addresses.

    def __init__(self, problem: Rows, target: Target) -> None:
        super().__init__(problem, target)
        body, row_epilogue = problem.body, problem.row_epilogue
        column_epilogues = [problem.column_epilogue] if problem.column_epilogue else []
        order = memory_order(body, body.tensors)
        kept = merged_axes(order, row_epilogue, body) or [[]]
        along_row = [axis for axis in order if row_epilogue.dims[axis] == 1]
        along_row = sorted(along_row) if self.keeps_order else along_row
        reduced = merged_axes(along_row, body, *column_epilogues) or [[]]

        self.chain = body.regrouped([*kept, *reduced])
        self._row_epilogue = row_epilogue.regrouped(kept)
        self._column_epilogues = [one.regrouped([[], *reduced]) for one in column_epilogues]
        self._kept_rank = len(kept)
        rows = math.prod(row_epilogue.dims)
        rows_are_dense = row_epilogue.dims[order[-1]] > 1 and not column_epilogues
        self.shape = RowsShape(
            rows=rows,
            columns=math.prod(body.dims) // rows,
            rows_are_dense=rows_are_dense and not self.keeps_order,
            totals=len(problem.totals),
            column_sums=len(problem.column_types),
            passes=problem.passes,
            full_inputs=sum(tensor.dims == body.dims for tensor in body.inputs),
            keeps_order=self.keeps_order,
        )
        may_align_steps = self.shape.is_long and not (rows_are_dense or self.keeps_order)
        is_flat = may_align_steps and len(kept) == 1
        self._with_flat_axis = with_flat_axis(self.chain) if is_flat else None

    def signature(self) -> PointwiseSignature:
        problem = self.problem
        op = "_".join(["rows", *(total.combine.name.lower() for total in problem.totals)])
        chains = problem.body, problem.row_epilogue, *self._column_epilogues
        return pointwise_signature(op, *chains)

    def tilings(self) -> list[RowsTiling]:
        return tilings.tilings(self.shape, self.target.sm_count)

    def launches(self, tiling: RowsTiling, scratch: Scratch) -> list[Launch]:
        row_tiles = cdiv(self.shape.rows, tiling.rows)
        if tiling.parts > 1:
            return self._in_parts(tiling, row_tiles, scratch)
        if not self.shape.fits_on_chip:
            return [self._walking(long_rows.rows_in_passes, tiling, row_tiles)]
        return self._on_chip(tiling, row_tiles, scratch)

    def _on_chip(self, tiling: RowsTiling, blocks: int, scratch: Scratch) -> list[Launch]:
        if self.shape.column_sums:
            blocks = minimum(
                blocks, tilings.blocks_per_sm(self.shape, tiling) * self.target.sm_count
            )
        dims = (blocks, *self.chain.dims[self._kept_rank :])
        sums = [scratch.reserve(dims, TORCH_TYPES[kind]) for kind in self.problem.column_types]
        main = self._launch(
            rows_on_chip,
            tiling,
            blocks,
            column_sums=tuple(map(Pointer, sums)),
            FILLS_TILES=tl.constexpr(tiling.unroll * tiling.columns == self.shape.columns),
        )
        if not sums:
            return [main]
        if self.target.arch.startswith("sm_"):  # So that all the blocks run at once.
            most = tilings.registers(self.shape, tiling)
            main = attrs.evolve(main, options={**main.options, "maxnreg": most})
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
        blocks = cdiv(self.shape.columns, _OF_PARTIAL_SUMS.rows)
        return planner._walking(long_rows.rows_in_passes, _OF_PARTIAL_SUMS, blocks)

    def _in_parts(self, tiling: RowsTiling, row_tiles: int, scratch: Scratch) -> list[Launch]:
        partials, blocks = self.partials(tiling.parts, scratch), row_tiles * tiling.parts
        launches = []
        for number in range(self.problem.passes):
            arguments: dict[str, Argument] = {"partials": partials, "PASS": tl.constexpr(number)}
            launches.append(self._walking(long_rows.rows_part, tiling, blocks, **arguments))
            if number <= max(self.problem.phases):
                launches.append(self.merging(partials, number))
        return launches

    def partials(self, parts: int, scratch: Scratch) -> Partials:
        rows, totals = self.shape.rows, self.problem.totals

        def reserve(total: Total, *dims: int) -> Pointer:
            return Pointer(scratch.reserve(dims, TORCH_TYPES[total.data_type]))

        return Partials(
            parts=parts,
            counts=Pointer(scratch.reserve((parts,), torch.int64)),
            states=tuple(
                tuple(reserve(total, rows, parts) for _ in range(state_size(total.combine)))
                for total in totals
            ),
            totals=tuple(reserve(total, rows) for total in totals),
        )

    def merging(self, partials: Partials, pass_number: int) -> Launch:
        tiling = next(one for one in _OF_MERGING if one.columns >= partials.parts)
        return self._launch(
            long_rows.rows_merge,
            tiling,
            cdiv(self.shape.rows, tiling.rows),
            partials=partials,
            PASS=tl.constexpr(pass_number),
            IS_LAST=tl.constexpr(pass_number == max(self.problem.phases)),
        )

    def _walking(
        self, kernel: JITFunction, tiling: RowsTiling, blocks: int, **arguments: Argument
    ) -> Launch:
        has_odd_starts = tl.constexpr(self._with_flat_axis is not None)
        return self._launch(kernel, tiling, blocks, ODD_STARTS=has_odd_starts, **arguments)

    def _launch(
        self, kernel: JITFunction, tiling: RowsTiling, blocks: int, **arguments: Argument
    ) -> Launch:
        # Without the count of parts, so that another count compiles nothing.
        arguments["TILING"] = compile_time(attrs.evolve(tiling, parts=0))
        return self.launch(kernel, tiling, blocks, {"region": self.region, **arguments})

    @functools.cached_property
    def region(self) -> Region:
        problem, chain = self.problem, self.chain
        types = [*(total.data_type for total in problem.totals), *problem.column_types]
        epilogue = self._row_epilogue
        return Region(
            body=write_split_hook(self._with_flat_axis or chain, types),
            row_epilogue=write_hook(epilogue) if epilogue.writes else Hook(),
            rows=chain_extent(chain, range(self._kept_rank)),
            columns=chain_extent(chain, range(self._kept_rank, len(chain.dims))),
            combiners=tuple(
                make_combiner(*total, phase, self.keeps_order)
                for total, phase in zip(problem.totals, problem.phases, strict=True)
            ),
            passes=tl.constexpr(problem.passes),
        )
