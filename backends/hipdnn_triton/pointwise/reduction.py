"""A chain, a reduction and an epilogue as one kernel.

The rows of a tile are the axes that are kept, and its columns are those that are reduced. A block
loops over the columns with a whole tile as its accumulator, and reduces across threads once, at
the end.

With too few rows to fill the GPU, several blocks each take a *part* of the columns, and a second
launch reduces their partial results. Nothing is atomic, so every run gives the same bits.
"""

import math

import attrs
import triton
import triton.language as tl

from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import TORCH_TYPES
from hipdnn_py.ir.chain import merged_axes, reading, storing
from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.problems import Reduction
from hipdnn_py.ir.sizes import maximum, minimum
from hipdnn_triton.codegen.chains import write_hook
from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common import early_start
from hipdnn_triton.common.axes import Extent, along, unravel
from hipdnn_triton.common.field_types import Scalar
from hipdnn_triton.pointwise.planner import (
    MemoryBoundPlanner,
    chain_extent,
    memory_order,
    tile_length,
)
from hipdnn_triton.pointwise.signatures import (
    PointwiseSignature,
    ReductionTiling,
    pointwise_signature,
)
from hipdnn_triton.rows import combiners
from hipdnn_triton.rows.combiners import Combiner, make_combiner
from hipdnn_triton.runtime.arguments import Scratch
from hipdnn_triton.runtime.compat import compile_time
from hipdnn_triton.runtime.launch import Launch

_BLOCKS_PER_SM = 8  # What splitting the columns aims for.
_MOST_UNSPLIT_TILES = 16  # A block that takes no more is done before a second launch would be.
_FEWEST_TILES_PER_PART = 4
_CONTIGUOUS_ROWS = 128  # In a tile, where it is the rows that lie side by side in memory.


@triton.jit
def fused_reduction(
    terms: Hook,
    epilogue: Hook,
    rows: Extent,
    columns: Extent,
    parts: Scalar,
    combiner: Combiner,
    TILING: tl.constexpr,
) -> None:
    early_start.wait_for_kernel_before()
    block = tl.program_id(0).to(columns.size.dtype)
    row_tiles = tl.cdiv(rows.size, TILING.rows)
    row_indices = block % row_tiles * TILING.rows + tl.arange(0, TILING.rows)
    row_axes = unravel(row_indices[:, None], rows)
    part = block // row_tiles
    state = combiners.empty_state(combiner, TILING.rows, TILING.columns)
    for column_tile in range(part, tl.cdiv(columns.size, TILING.columns), parts):
        indices = (column_tile * TILING.columns + tl.arange(0, TILING.columns))[None, :]
        values = terms.function(0, row_axes + unravel(indices, columns), terms.inputs)
        values = combiners.or_identity(combiner, values, indices < columns.size)
        state = combiners.joined(combiner, state, (values,), None, None)
    result = combiners.merged(combiner, state, None, None)[0]
    epilogue.function(result, row_axes + (along(part, parts),), epilogue.inputs)


class ReductionPlanner(MemoryBoundPlanner[Reduction, ReductionTiling]):
    def __init__(self, problem: Reduction, target: Target) -> None:
        super().__init__(problem, target)
        terms, epilogue = problem.terms, problem.epilogue
        order = memory_order(terms, terms.tensors)
        kept = merged_axes(order, epilogue, terms) or [[]]
        reduced = merged_axes((axis for axis in order if epilogue.dims[axis] == 1), terms) or [[]]
        self.chain = terms.regrouped([*kept, *reduced])
        self._epilogue = epilogue.regrouped([*kept, []])  # Its last axis counts the parts.
        self._kept_rank = len(kept)
        self._rows = math.prod(epilogue.dims)
        self._columns = math.prod(terms.dims) // self._rows
        self._rows_are_contiguous = epilogue.dims[order[-1]] > 1

    def signature(self) -> PointwiseSignature:
        problem = self.problem
        op = f"reduce_{problem.combine.name.lower()}"
        return pointwise_signature(op, problem.terms, problem.epilogue)

    def tilings(self) -> list[ReductionTiling]:
        tilings = [
            self._tiling(elements=2048, warps=4),
            self._tiling(elements=4096, warps=8),
            self._tiling(elements=1024, warps=4),
        ]
        return list(dict.fromkeys(tilings))

    def _tiling(self, *, elements: int, warps: int) -> ReductionTiling:
        columns = tile_length(self._columns, elements, across=self._rows)
        if self._rows_are_contiguous:
            columns = min(columns, elements // tile_length(self._rows, _CONTIGUOUS_ROWS))
        column_tiles = cdiv(self._columns, columns)
        rows = tile_length(self._rows, elements // columns, across=column_tiles)
        parts = 1
        if column_tiles > _MOST_UNSPLIT_TILES:
            to_fill_gpu = _BLOCKS_PER_SM * self.target.sm_count // cdiv(self._rows, rows)
            parts = maximum(minimum(to_fill_gpu, column_tiles // _FEWEST_TILES_PER_PART), 1)
        return ReductionTiling(rows=rows, columns=columns, warps=warps, parts=parts)

    def launches(self, tiling: ReductionTiling, scratch: Scratch) -> list[Launch]:
        problem, chain, kept_rank = self.problem, self.chain, self._kept_rank
        dtype = TORCH_TYPES[problem.accumulator_type]
        epilogue = self._epilogue
        later_launches = []
        if tiling.parts > 1:
            partials = scratch.reserve((*chain.dims[:kept_rank], tiling.parts), dtype)
            remainder = attrs.evolve(problem, terms=reading(partials), epilogue=epilogue)
            later_launches = ReductionPlanner(remainder, self.target).unsplit_launches(scratch)
            epilogue = storing(partials)
        arguments = {
            "terms": write_hook(chain, problem.accumulator_type),
            "epilogue": write_hook(epilogue),
            "rows": chain_extent(chain, range(kept_rank)),
            "columns": chain_extent(chain, range(kept_rank, len(chain.dims))),
            "parts": tiling.parts,
            # Without the count of parts, so that another count compiles nothing.
            "TILING": compile_time(attrs.evolve(tiling, parts=0)),
            "combiner": make_combiner(problem.combine, problem.accumulator_type),
        }
        blocks = cdiv(self._rows, tiling.rows) * tiling.parts
        launch = self.launch(fused_reduction, tiling, blocks, arguments)
        return [early_start.started_early(launch, self.target), *later_launches]

    def unsplit_launches(self, scratch: Scratch) -> list[Launch]:
        """For the partial results of an earlier launch, which are too few to split again."""
        return self.launches(attrs.evolve(self.tilings()[0], parts=1), scratch)
