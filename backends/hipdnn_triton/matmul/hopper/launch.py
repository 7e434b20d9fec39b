"""The Hopper matmul's arguments. The problem is as the kernel sees it, so after any swap."""

import attrs
import triton.language as tl

from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir.layout import round_up
from hipdnn_py.ir.problems import Matmul
from hipdnn_py.ir.sizes import minimum
from hipdnn_triton.codegen.chains import write_hook, write_read_hook
from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.products import PARTS
from hipdnn_triton.gemm.hopper import operands
from hipdnn_triton.gemm.hopper.arguments import (
    COMPILER_OPTIONS,
    HopperConfig,
    gives_statistics,
    hopper_config,
    matrix_descriptor,
    staged_arguments,
    with_layouts,
)
from hipdnn_triton.gemm.hopper.epilogue import Epilogue
from hipdnn_triton.gemm.hopper.mixed_arguments import block_scales, with_mixed_input
from hipdnn_triton.gemm.hopper.rope import take_tables, turned_in_registers
from hipdnn_triton.gemm.hopper.tilings import box_columns, staged_with
from hipdnn_triton.gemm.planner import KernelCall
from hipdnn_triton.gemm.scheduler import TileScheduler
from hipdnn_triton.gemm.signatures import GemmTiling, pairs_results
from hipdnn_triton.matmul.hopper.kernel import locate_in_matrix, matmul_hopper
from hipdnn_triton.matmul.planner import matmul_scheduler
from hipdnn_triton.runtime.compat import compile_time

_SHORTEST_RUN = 64  # Of a row. Taking it by rows then pays for the trip through shared memory.


def kernel_call(
    problem: Matmul, tiling: GemmTiling, split_k: int, target: Target, is_in_parts: bool = False
) -> KernelCall:
    a, b = operands.as_operand(problem.a, problem.operand_type), problem.b.bare_tensor
    assert a is not None and b is not None
    staged = staged_with(problem, tiling, operands.contiguous_axis)
    (epilogue, tables), c = take_tables(staged.epilogue), staged.first
    config = with_layouts(hopper_config(problem, tiling, staged), a.tensor, b, c)
    config = attrs.evolve(config, by_rows=c is None and _can_store_by_rows(problem, config))
    if operands.is_mixed_input(problem):
        config = with_mixed_input(config, a, b.data_type)
    scheduler = matmul_scheduler(problem, tiling, split_k)
    if is_in_parts:
        config, scheduler = (
            attrs.evolve(config, is_in_parts=True),
            _keeping_parts_together(scheduler),
        )
    second_b = problem.second_b.bare_tensor if problem.second_b else None
    if second_b is None:
        config = attrs.evolve(config, b_box_n=box_columns(config.tile_n, b.dims[-1]))
    b_box = config.tile_k, config.b_box_n
    c_box = config.consumer_m, config.subtile_n
    return KernelCall(
        kernel=matmul_hopper,
        blocks=minimum(scheduler.work_tiles, target.sm_count),
        arguments={
            "a": matrix_descriptor(a.tensor, config.consumer_m, config.tile_k),
            "b": matrix_descriptor(b, *b_box),
            "second_b": matrix_descriptor(second_b, *b_box) if second_b else None,
            **staged_arguments(staged, lambda one: matrix_descriptor(one, *c_box)),
            "scales": block_scales(a, problem.a.dims, config),
            "epilogue": Epilogue(
                ops=write_hook(epilogue, c.data_type if c else None, turn=turned_in_registers),
                locate=Hook(tl.constexpr(locate_in_matrix), (scheduler.m, scheduler.n)),
                tables=write_read_hook(tables) if tables else Hook(),
            ),
            "statistics": None,
            "scheduler": scheduler,
            "CONFIG": compile_time(config),
        },
        options=COMPILER_OPTIONS,
        staged=c if gives_statistics(config, split_k) else None,
    )


def _keeping_parts_together(scheduler: TileScheduler) -> TileScheduler:
    """A split of K must not come between the parts of one K tile."""
    return scheduler._replace(
        k_tiles=round_up(scheduler.k_tiles, PARTS.value),
        k_tiles_between_splits=round_up(scheduler.k_tiles_between_splits, PARTS.value),
    )


def _can_store_by_rows(problem: Matmul, config: HopperConfig) -> bool:
    """For results whose rows are not aligned for TMA, such as the logits of many vocabularies."""
    results = [write.tensor for write in problem.epilogue.writes]
    is_dense = all(
        one.effective_strides[-1] == 1 and one.torch_type.itemsize > 1 for one in results
    )
    return is_dense and config.ops_n >= _SHORTEST_RUN and not pairs_results(problem)
