"""Summing dK and dV over the query heads that share a K or V head.

A block sums some of those heads in registers. If that is not all of them, blocks write float32
partial sums, and a last pass adds those in a fixed order.
"""

import math

import attrs
import torch
import triton
import triton.language as tl

from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir.attention import Attention
from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.attention.geometry import Shape
from hipdnn_triton.attention.keys import RowTiling, padded_width
from hipdnn_triton.attention.lengths import GRANULE
from hipdnn_triton.attention.order import Order, total_of, work_at
from hipdnn_triton.attention.planning import granules_at_most, is_triangular
from hipdnn_triton.attention.step_builder import StepBuilder
from hipdnn_triton.common.views import View, load_tile, store_tile, view_of

# The fixed cost of a block, and of its partial sums, in queries that could be processed instead.
_BLOCK_COST = 128
_PARTIAL_SUM_COST = 384


class HeadGroups:
    def __init__(self, step: StepBuilder) -> None:
        self._step, problem = step, step.problem
        self.heads_per_block = _heads_per_block(problem, step.target)
        self.block_heads = problem.heads // self.heads_per_block
        self._partials = {
            port: self._reserve_partials(problem.tensors[port].dims[3])
            for port in ("dk", "dv")
            if problem.tensors[port].dims[1] != self.block_heads
        }

    def destination(self, port: str, tile_columns: int) -> View:
        """Where blocks write dK or dV: a tensor of `block_heads` heads."""
        if port not in self._partials:
            return self._step.view(port, tile_columns)
        view = view_of(self._partials[port], tile_columns)
        if not self._step.problem.has_variable_lengths:
            return view
        granule = attrs.evolve(view.row_stride, value=view.row_stride.value * GRANULE.value)
        return view._replace(starts=self._step.tables.keys.first_granule, batch_stride=granule)

    def add_final_sums(self) -> None:
        step = self._step
        for port in self._partials:
            _, heads, _, head_dim = step.problem.tensors[port].dims
            width = padded_width(head_dim, at_least=16)
            tiling = RowTiling(rows=2048 // width, warps=4)
            jobs = step.jobs(tiling.rows, of_keys=True, heads=heads)
            step.add_pass(
                sdpa_backward_sum_heads,
                f"bwd_sum_{port}",
                tiling,
                jobs.at_most,
                partials=self.destination(port, width),
                total=step.view(port, width),
                partials_per_head=self.block_heads // heads,
                shape=step.bare_shape(),
                order=jobs.order,
                ROWS=tl.constexpr(tiling.rows),
                WIDTH=tl.constexpr(width),
            )

    def _reserve_partials(self, head_dim: int) -> TensorSpec:
        problem = self._step.problem
        batch, rows = problem.batch, problem.keys
        if problem.has_variable_lengths:
            batch, rows = 1, granules_at_most(problem.key_side, problem) * GRANULE.value
        return self._step.scratch.reserve((batch, self.block_heads, rows, head_dim), torch.float32)


def _heads_per_block(problem: Attention, target: Target) -> int:
    """As many as possible, unless that leaves SMs idle."""
    shared = math.gcd(problem.heads_per_k, problem.heads_per_v)
    queries = cdiv(problem.query_side.max_total, problem.batch)

    def estimated_time(heads: int) -> float:
        blocks = problem.heads // heads * granules_at_most(problem.key_side, problem)
        overhead = _BLOCK_COST + (_PARTIAL_SUM_COST if heads < shared else 0)
        longest, waves = heads * queries, blocks / target.sm_count
        if is_triangular(problem):
            return max(longest + overhead, waves * (longest / 2 + overhead))
        return math.ceil(waves) * (longest + overhead)

    return min((n for n in range(shared, 0, -1) if shared % n == 0), key=estimated_time)


@triton.jit
def sdpa_backward_sum_heads(
    partials: View,
    total: View,
    partials_per_head: tl.tensor,
    shape: Shape,
    order: Order,
    ROWS: tl.constexpr,
    WIDTH: tl.constexpr,
) -> None:
    if tl.program_id(0) < total_of(order):
        work = work_at(order, shape, tl.program_id(0))
        rows, columns = work.tile * ROWS + tl.arange(0, ROWS), tl.arange(0, WIDTH)
        result = tl.zeros([ROWS, WIDTH], tl.float32)
        for part in range(partials_per_head):
            head = work.head * partials_per_head + part
            result += load_tile(partials, work.batch, head, rows, columns, work.keys)
        store_tile(total, work.batch, work.head, rows, columns, work.keys, result)
