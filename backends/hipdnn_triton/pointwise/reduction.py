"""A chain, a reduction and an epilogue as one kernel. Rows are kept, and columns are combined.

With too few rows to fill the GPU, the columns are cut into parts, and a second launch combines
those. Nothing is atomic, so every run gives the same bits.
"""

import math
from typing import Any

import attrs
import torch
import triton
import triton.language as tl

from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import TORCH_TYPES
from hipdnn_py.ir.chain import merged_axes
from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.primitives import Combine
from hipdnn_py.ir.problems import Reduction
from hipdnn_triton.codegen.chains import reading, storing, write_hook
from hipdnn_triton.codegen.writer import Hook, triton_type
from hipdnn_triton.common.axes import Extent, along, unravel
from hipdnn_triton.pointwise import tiles
from hipdnn_triton.pointwise.tiles import Planner, Signature, StreamingEngine, Tiling, power_of_two
from hipdnn_triton.runtime.arguments import Scratch
from hipdnn_triton.runtime.compat import compile_time
from hipdnn_triton.runtime.launch import Launch

_BLOCKS_PER_PROCESSOR = 8
_FEWEST_STEPS = 16  # A block that takes no more is done before a second launch would be.


@triton.jit
def _product(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return a * b


@triton.jit
def _combined(a: tl.tensor, b: tl.tensor, COMBINE: tl.constexpr) -> tl.tensor:
    if COMBINE == "ADD":
        return a + b
    elif COMBINE == "MUL":
        return a * b
    elif COMBINE == "MIN":
        return tl.minimum(a, b, tl.PropagateNan.ALL)
    else:
        return tl.maximum(a, b, tl.PropagateNan.ALL)


@triton.jit
def _of_each_row(values: tl.tensor, COMBINE: tl.constexpr) -> tl.tensor:
    if COMBINE == "ADD":
        return tl.sum(values, 1)
    elif COMBINE == "MUL":
        return tl.reduce(values, 1, _product)
    else:
        extreme = tl.min(values, 1) if COMBINE == "MIN" else tl.max(values, 1)
        nan = tl.sum(tl.where(values != values, values, 0), 1)  # Those two drop it.
        return tl.where(nan != nan, nan, extreme)


@triton.jit
def fused_reduction(
    terms: Hook,
    epilogue: Hook,
    rows: Extent,
    columns: Extent,
    parts: tl.tensor,
    TILE: tl.constexpr,
    COMBINE: tl.constexpr,
    NEUTRAL: tl.constexpr,
    SUM: tl.constexpr,
) -> None:
    block = tl.program_id(0).to(columns.size.dtype)
    row_tiles = tl.cdiv(rows.size, TILE.rows)
    kept = unravel((block % row_tiles * TILE.rows + tl.arange(0, TILE.rows))[:, None], rows)
    part = block // row_tiles
    totals = tl.full([TILE.rows, TILE.columns], NEUTRAL, SUM)
    for tile in range(part, tl.cdiv(columns.size, TILE.columns), parts):
        indices = (tile * TILE.columns + tl.arange(0, TILE.columns))[None, :]
        values = terms.function(0, kept + unravel(indices, columns), terms.inputs)
        totals = tl.where(indices < columns.size, _combined(totals, values, COMBINE), totals)
    total = _of_each_row(totals, COMBINE)[:, None]
    epilogue.function(total, kept + (along(part, parts),), epilogue.inputs)


@attrs.frozen
class PartedTiling(Tiling):
    parts: int

    @property
    def identifier(self) -> str:
        return f"{super().identifier}_p{self.parts}"


class ReductionPlanner(Planner):
    def __init__(self, problem: Reduction, target: Target) -> None:
        terms, epilogue = problem.terms, problem.epilogue
        order = tiles.memory_order(terms, terms.tensors)
        kept = merged_axes(order, epilogue, terms) or [[]]
        combined = merged_axes((axis for axis in order if epilogue.dims[axis] == 1), terms)
        self._problem, self._target, self._kept_rank = problem, target, len(kept)
        self._rows_are_inner = epilogue.dims[order[-1]] > 1
        self.chain = terms.regrouped([*kept, *(combined or [[]])])
        self._epilogue = epilogue.regrouped([*kept, []])
        self._rows = math.prod(epilogue.dims)
        self._columns = math.prod(terms.dims) // self._rows
        self.signature = Signature.of(f"reduce_{problem.combine.name.lower()}", terms, epilogue)

    def tilings(self) -> list[PartedTiling]:
        return [self._tiling(*choice) for choice in ((2048, 4), (4096, 8), (1024, 4))]

    def _tiling(self, elements: int, warps: int) -> PartedTiling:
        columns = power_of_two(self._columns, elements)
        if self._rows_are_inner:
            columns = min(columns, elements // power_of_two(self._rows, 128))
        rows = power_of_two(self._rows, elements // columns)
        steps = cdiv(self._columns, columns)
        wanted = _BLOCKS_PER_PROCESSOR * self._target.sm_count // cdiv(self._rows, rows)
        parts = min(wanted, steps // 4) if steps > _FEWEST_STEPS else 1
        return PartedTiling(rows, columns, warps, max(parts, 1))

    def launches(self, tiling: PartedTiling, scratch: Scratch) -> list[Launch]:
        problem, chain, kept = self._problem, self.chain, self._kept_rank
        dtype, epilogue, rest = TORCH_TYPES[problem.accumulator_type], self._epilogue, []
        if tiling.parts > 1:
            partial = scratch.reserve((*chain.dims[:kept], tiling.parts), dtype)
            remainder = attrs.evolve(problem, terms=reading(partial), epilogue=epilogue)
            second = ReductionPlanner(remainder, self._target)
            epilogue, rest = storing(partial), second.at_once(scratch)
        launch = self._launch(
            fused_reduction,
            tiling,
            cdiv(self._rows, tiling.rows) * tiling.parts,
            terms=write_hook(chain, problem.accumulator_type),
            epilogue=write_hook(epilogue),
            rows=tiles.extent(chain, range(kept)),
            columns=tiles.extent(chain, range(kept, len(chain.dims))),
            parts=tiling.parts,
            TILE=compile_time(attrs.evolve(tiling, parts=0)),
            COMBINE=tl.constexpr(problem.combine.name),
            NEUTRAL=tl.constexpr(_neutral(problem.combine, dtype)),
            SUM=tl.constexpr(triton_type(problem.accumulator_type)),
        )
        return [launch, *rest]

    def at_once(self, scratch: Scratch) -> list[Launch]:
        """For partial results, which are few."""
        return self.launches(attrs.evolve(self.tilings()[0], parts=1), scratch)


def _neutral(combine: Combine, dtype: torch.dtype) -> Any:
    if combine in (Combine.ADD, Combine.MUL):
        return int(combine is Combine.MUL)
    if dtype.is_floating_point:
        return math.inf if combine is Combine.MIN else -math.inf
    return torch.iinfo(dtype).max if combine is Combine.MIN else torch.iinfo(dtype).min


class PortableReduction(StreamingEngine):
    name = "portable_reduction"
    problem_type = Reduction

    def _plan(self, problem: Reduction, target: Target) -> Planner:
        return ReductionPlanner(problem, target)
