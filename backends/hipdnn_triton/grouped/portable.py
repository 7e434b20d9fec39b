"""The grouped matmul for any GPU, type, strides and prologue.

It has a block for as many tiles as any offsets could give. Those that are not needed end at once.
"""

from collections.abc import Iterator

import triton
import triton.language as tl

from hipdnn_py.dtypes import DataType
from hipdnn_py.ir.chain import Chain
from hipdnn_py.ir.problems import GroupedMatmul
from hipdnn_triton.codegen.chains import Run, write_hook
from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.axes import along, run_along
from hipdnn_triton.common.field_types import Scalar
from hipdnn_triton.gemm import portable
from hipdnn_triton.gemm.cost_model import Cost
from hipdnn_triton.gemm.planner import KernelCall
from hipdnn_triton.gemm.signatures import GemmTiling
from hipdnn_triton.grouped.planner import GroupedPlanner
from hipdnn_triton.grouped.scheduler import (
    GroupedScheduler,
    count_tiles,
    grouped_tile_at,
    matrix_axis,
)
from hipdnn_triton.runtime.arguments import Scratch
from hipdnn_triton.runtime.compat import compile_time


@triton.jit
def _axis(
    first: Scalar, end: Scalar, LENGTH: tl.constexpr, TILE_AXIS: tl.constexpr, IS_CUT: tl.constexpr
) -> tl.tuple:
    """A segment may start anywhere, so the axis that the offsets cut is no `Run`."""
    run = run_along(first, end, LENGTH, TILE_AXIS)
    if IS_CUT:
        return along(run[0], end)
    else:
        return run


@triton.jit
def grouped_matmul_portable(
    a: Hook,
    b: Hook,
    second_b: Hook,
    epilogue: Hook,
    scheduler: GroupedScheduler,
    CONFIG: tl.constexpr,
) -> None:
    CUT_SUMS: tl.constexpr = scheduler.cut_sums
    COLUMNS: tl.constexpr = CONFIG.tile_n // CONFIG.accumulators
    if tl.program_id(0) >= count_tiles(scheduler, CONFIG):
        return
    tile = grouped_tile_at(scheduler, tl.program_id(0), CONFIG)
    rows = _axis(tile.first_row, tile.end_row, CONFIG.tile_m, TILE_AXIS=0, IS_CUT=not CUT_SUMS)
    columns = run_along(tile.first_column, scheduler.n, COLUMNS, TILE_AXIS=1)
    a_matrix = matrix_axis(scheduler, tile, BY_EXPERT=False)
    b_matrix = matrix_axis(scheduler, tile, BY_EXPERT=not CUT_SUMS)
    addend = tl.load(scheduler.table.addend).to(CONFIG.accumulator_type)
    accumulator = tl.zeros([CONFIG.tile_m, COLUMNS], CONFIG.accumulator_type) + addend
    second = accumulator
    for k_tile in range(tile.k_tiles):
        k = tile.first_k + k_tile * CONFIG.tile_k
        a_columns = _axis(k, tile.end_k, CONFIG.tile_k, TILE_AXIS=1, IS_CUT=CUT_SUMS)
        b_rows = _axis(k, tile.end_k, CONFIG.tile_k, TILE_AXIS=0, IS_CUT=CUT_SUMS)
        a_tile = a.function(0, (a_matrix, rows, a_columns), a.inputs)
        b_tile = b.function(0, (b_matrix, b_rows, columns), b.inputs)
        accumulator = portable.multiply_add(a_tile, b_tile, accumulator, CONFIG)
        if CONFIG.accumulators == 2:
            b_tile = second_b.function(0, (b_matrix, b_rows, columns), second_b.inputs)
            second = portable.multiply_add(a_tile, b_tile, second, CONFIG)
    argument = accumulator if CONFIG.accumulators == 1 else (accumulator, second)
    c_matrix = matrix_axis(scheduler, tile, BY_EXPERT=CUT_SUMS)
    epilogue.function(argument, (c_matrix, rows, columns), epilogue.inputs)


class PortableGroupedPlanner(GroupedPlanner):
    def costed_tilings(self) -> Iterator[tuple[GemmTiling, Cost]]:
        return portable.portable_tilings(self.problem, self.target)

    def check_pinned(self, tiling: GemmTiling) -> None:
        portable.check_pinned(self.problem, tiling)

    def kernel_call(self, problem: GroupedMatmul, tiling: GemmTiling, split_k: int) -> KernelCall:
        m, n, k = tiling.tile
        # Each is None on the axis that the offsets cut.
        rows, terms = (m, None) if problem.segments.cut_sums else (None, k)
        columns = n // problem.epilogue.argument_count

        def hook(chain: Chain, lengths: tuple[int | None, ...], to: DataType | None) -> Hook:
            runs = {1 + axis: Run(one, axis) for axis, one in enumerate(lengths) if one}
            return write_hook(chain, to, padded=to is not None, runs=runs)

        second_b, operand_type = problem.second_b, problem.operand_type
        return KernelCall(
            kernel=grouped_matmul_portable,
            blocks=self.most_tiles(m, n),
            arguments={
                "a": hook(problem.a, (rows, terms), operand_type),
                "b": hook(problem.b, (terms, columns), operand_type),
                "second_b": hook(second_b, (terms, columns), operand_type) if second_b else Hook(),
                "epilogue": hook(problem.epilogue, (rows, columns), None),
                "scheduler": self.scheduler(tiling, Scratch()),
                "CONFIG": compile_time(portable.portable_config(problem, tiling)),
            },
            options=portable.compiler_options(tiling),
        )
