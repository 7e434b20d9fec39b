"""The matmul for any GPU, type, strides and prologue.

It is the kernel of Triton's matmul tutorial: each block takes one tile of C and loops over K.
Generated hooks take the place of its loads and its store, and so fuse the pointwise ops.
"""

from collections.abc import Iterator

import triton
import triton.language as tl

from hipdnn_py.ir.chain import Chain
from hipdnn_py.ir.problems import Matmul
from hipdnn_triton.codegen.chains import Run, write_hook
from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.axes import run_along
from hipdnn_triton.gemm import portable
from hipdnn_triton.gemm.cost_model import Cost
from hipdnn_triton.gemm.planner import KernelCall
from hipdnn_triton.gemm.scheduler import TileScheduler, operand_batch, work_tile_at
from hipdnn_triton.gemm.signatures import GemmTiling, pairs_results
from hipdnn_triton.matmul.planner import MatmulPlanner, is_thin, matmul_scheduler
from hipdnn_triton.runtime.compat import compile_time

_NARROW_N = 16
# Small blocks hide each other's loads, so these need no pipeline.
_THIN_PRESETS = [portable.Preset(m=128, n=n, k_bytes=128, warps=4, stages=1) for n in (16, 32)]


@triton.jit
def matmul_portable(
    a: Hook, b: Hook, second_b: Hook, epilogue: Hook, scheduler: TileScheduler, CONFIG: tl.constexpr
) -> None:
    COLUMNS: tl.constexpr = CONFIG.tile_n // CONFIG.accumulators
    work = work_tile_at(scheduler, tl.program_id(0), CONFIG)
    rows = run_along(work.first_row, scheduler.m, CONFIG.tile_m, TILE_AXIS=0)
    columns = run_along(work.first_column // CONFIG.accumulators, scheduler.n, COLUMNS, TILE_AXIS=1)
    a_batch = operand_batch(work, scheduler.a_repeats)
    b_batch = operand_batch(work, scheduler.b_repeats)
    accumulator = tl.zeros([CONFIG.tile_m, COLUMNS], CONFIG.accumulator_type)
    second = accumulator
    for k_tile in range(work.first_k_tile, work.first_k_tile + scheduler.k_tiles):
        a_columns = run_along(k_tile * CONFIG.tile_k, scheduler.k, CONFIG.tile_k, TILE_AXIS=1)
        b_rows = run_along(k_tile * CONFIG.tile_k, scheduler.k, CONFIG.tile_k, TILE_AXIS=0)
        a_tile = a.function(0, a_batch + (rows, a_columns), a.inputs)
        b_tile = b.function(0, b_batch + (b_rows, columns), b.inputs)
        accumulator = portable.multiply_add(a_tile, b_tile, accumulator, CONFIG)
        if CONFIG.accumulators == 2:
            b_tile = second_b.function(0, b_batch + (b_rows, columns), second_b.inputs)
            second = portable.multiply_add(a_tile, b_tile, second, CONFIG)
    argument = accumulator if CONFIG.accumulators == 1 else (accumulator, second)
    epilogue.function(argument, work.batch + (rows, columns), epilogue.inputs)


class PortableMatmulPlanner(MatmulPlanner):
    def costed_tilings(self) -> Iterator[tuple[GemmTiling, Cost]]:
        problem = self.normalized
        more = _THIN_PRESETS if is_thin(problem) else ()
        found = portable.portable_tilings(problem, self.target, more, terms=problem.a.dims[-1])
        n = problem.epilogue.dims[-1]
        is_narrow = isinstance(n, int) and n <= _NARROW_N and not pairs_results(problem)
        # The cost model would often tie, but a wider tile loads nothing more than zeros.
        return (one for one in found if not is_narrow or one[0].tile[1] <= 2 * _NARROW_N)

    def check_pinned(self, tiling: GemmTiling) -> None:
        portable.check_pinned(self.normalized, tiling)

    def kernel_call(self, problem: Matmul, tiling: GemmTiling, split_k: int) -> KernelCall:
        rank = len(problem.a.dims)
        m, n, k = tiling.tile
        n //= problem.epilogue.argument_count

        def runs(rows: int, columns: int) -> dict[int, Run]:
            return {rank - 2: Run(rows, tile_axis=0), rank - 1: Run(columns, tile_axis=1)}

        def b_hook(chain: Chain) -> Hook:
            return write_hook(chain, problem.operand_type, padded=True, runs=runs(k, n))

        scheduler = matmul_scheduler(problem, tiling, split_k)
        return KernelCall(
            kernel=matmul_portable,
            blocks=scheduler.work_tiles,
            arguments={
                "a": write_hook(problem.a, problem.operand_type, padded=True, runs=runs(m, k)),
                "b": b_hook(problem.b),
                "second_b": b_hook(problem.second_b) if problem.second_b else Hook(),
                "epilogue": write_hook(problem.epilogue, runs=runs(m, n)),
                "scheduler": scheduler,
                "CONFIG": compile_time(portable.portable_config(problem, tiling)),
            },
            options=portable.compiler_options(tiling),
        )
