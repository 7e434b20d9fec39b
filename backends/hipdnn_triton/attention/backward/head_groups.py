"""Summing dK and dV over the query heads that share a head of K or V.

A block sums some of those heads in registers. If that is not all of them, blocks write float32
partial sums, and a last kernel adds those in a fixed order.
"""

import itertools
import math

import attrs
import torch
import triton
import triton.language as tl

from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir.attention import Attention
from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.sizes import ranked
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.attention.geometry import ProblemShape, WorkTile, work_tile_at
from hipdnn_triton.attention.kernel_arguments import output_scaling
from hipdnn_triton.attention.planning import is_triangular, most_row_blocks
from hipdnn_triton.attention.scaling import OutputScaling, scaled_gradient
from hipdnn_triton.attention.signatures import RowTiling, padded_width
from hipdnn_triton.attention.step_builder import StepBuilder
from hipdnn_triton.common import early_start
from hipdnn_triton.common.field_types import Scalar
from hipdnn_triton.common.segment_scheduler import SegmentScheduler, count_work_tiles
from hipdnn_triton.common.segment_table import ROW_BLOCK
from hipdnn_triton.common.views import View, load_tile, store_tile, view_of

# The fixed cost of a block, and of its partial sums, in queries that could be processed instead.
_BLOCK_COST = 128
_PARTIAL_SUM_COST = 384
_ELEMENTS_PER_SUMMING_BLOCK = 2048


class HeadGroups:
    def __init__(self, builder: StepBuilder) -> None:
        problem = builder.problem
        self._builder = builder
        self.heads_per_block = _heads_per_block(problem, builder.target)
        self.count = problem.heads // self.heads_per_block
        self._partial_sums = {
            port: self._reserve_partial_sums(head_dim=problem.tensors[port].dims[3])
            for port in ("dk", "dv")
            if problem.tensors[port].dims[1] != self.count
        }

    def has_partial_sums(self, port: str) -> bool:
        return port in self._partial_sums

    def destination(self, port: str, tile_columns: int) -> View:
        """Where blocks write dK or dV: a tensor with a head for each group."""
        arguments = self._builder.arguments
        if port not in self._partial_sums:
            return arguments.view(port, tile_columns)
        view = view_of(self._partial_sums[port], tile_columns)
        if not self._builder.problem.has_variable_lengths:
            return view
        # The sequences lie one after another, each in whole row blocks.
        per_row_block = attrs.evolve(view.row_stride, value=view.row_stride.value * ROW_BLOCK.value)
        return view._replace(
            starts=arguments.tables.keys.first_row_blocks, batch_stride=per_row_block
        )

    def scaling(self, port: str) -> OutputScaling:
        """For the blocks that write to `destination`. Partial sums get their factors later."""
        return OutputScaling() if port in self._partial_sums else self._final_scaling(port)

    def _final_scaling(self, port: str) -> OutputScaling:
        return output_scaling(getattr(self._builder.problem.scaling, port))

    def add_final_sums(self) -> None:
        """One launch serves dK and dV, if they have as many heads."""
        builder, arguments = self._builder, self._builder.arguments
        dims = {port: builder.problem.tensors[port].dims for port in self._partial_sums}
        for heads, group in itertools.groupby(dims, key=lambda port: dims[port][1]):
            ports = list(group)
            width = padded_width(max(dims[port][3] for port in ports), at_least=16)
            tiling = RowTiling(rows=_ELEMENTS_PER_SUMMING_BLOCK // width, warps=4)
            work_tiles = arguments.work_tiles(tiling.rows, of_keys=True, heads=heads)
            summing = builder.small_launch(
                sdpa_backward_sum_heads,
                "_".join(["bwd_sum", *ports]),
                tiling,
                work_tiles.at_most * len(ports),
                partial_sums=tuple(self.destination(port, width) for port in ports),
                totals=tuple(arguments.view(port, width) for port in ports),
                scalings=tuple(map(self._final_scaling, ports)),
                groups_per_head=self.count // heads,
                shape=arguments.unmasked_shape(),
                scheduler=work_tiles.scheduler,
                ROWS=tl.constexpr(tiling.rows),
                WIDTH=tl.constexpr(width),
            )
            builder.add_early(summing)

    def _reserve_partial_sums(self, head_dim: int) -> TensorSpec:
        problem = self._builder.problem
        batch, rows = problem.batch, problem.keys
        if problem.has_variable_lengths:
            batch, rows = 1, most_row_blocks(problem.key_side, problem) * ROW_BLOCK.value
        return self._builder.scratch.reserve((batch, self.count, rows, head_dim), torch.float32)


def _heads_per_block(problem: Attention, target: Target) -> int:
    """As many as possible, unless that leaves SMs idle."""
    sharing_heads = math.gcd(problem.heads_per_k, problem.heads_per_v)
    queries = cdiv(problem.query_side.max_total, problem.batch)
    is_halved = is_triangular(problem)

    def time(heads: int, row_blocks: int, queries: int) -> float:
        overhead = _BLOCK_COST + (_PARTIAL_SUM_COST if heads < sharing_heads else 0)
        longest_block = heads * queries
        waves = row_blocks // heads / target.sm_count
        if is_halved:  # The mean block is half as long, and short ones fill the gaps.
            return max(longest_block + overhead, waves * (longest_block / 2 + overhead))
        return math.ceil(waves) * (longest_block + overhead)

    def times(*numbers: int) -> dict[int, float]:
        return {heads: time(heads, *numbers) for heads in divisors}

    divisors = [heads for heads in range(sharing_heads, 0, -1) if sharing_heads % heads == 0]
    if sharing_heads == 1:
        return 1
    return ranked(times, problem.heads * most_row_blocks(problem.key_side, problem), queries)[0]


@triton.jit
def sdpa_backward_sum_heads(
    partial_sums: tl.tuple,
    totals: tl.tuple,
    scalings: tl.tuple,
    groups_per_head: Scalar,
    shape: ProblemShape,
    scheduler: SegmentScheduler,
    ROWS: tl.constexpr,
    WIDTH: tl.constexpr,
) -> None:
    """Neighbouring blocks take the same tile of each gradient."""
    early_start.wait_for_kernel_before()
    GRADIENTS: tl.constexpr = totals.__len__()
    position = tl.program_id(0) // GRADIENTS
    if position < count_work_tiles(scheduler):
        work = work_tile_at(scheduler, shape, position)
        for number in tl.static_range(GRADIENTS):
            if tl.program_id(0) % GRADIENTS == number:
                _sum_tile(
                    partial_sums[number], totals[number], scalings[number], groups_per_head, work,
                    ROWS, WIDTH,
                )  # fmt: skip


@triton.jit
def _sum_tile(
    partial_sums: View,
    total: View,
    scaling: OutputScaling,
    groups_per_head: Scalar,
    work: WorkTile,
    ROWS: tl.constexpr,
    WIDTH: tl.constexpr,
) -> None:
    rows, columns = work.row_tile * ROWS + tl.arange(0, ROWS), tl.arange(0, WIDTH)
    accumulator = tl.zeros([ROWS, WIDTH], tl.float32)
    for member in range(groups_per_head):
        group = work.head * groups_per_head + member
        accumulator += load_tile(partial_sums, work.batch, group, rows, columns, work.key_count)
    accumulator = scaled_gradient(accumulator, scaling, rows < work.key_count)
    store_tile(total, work.batch, work.head, rows, columns, work.key_count, accumulator)
