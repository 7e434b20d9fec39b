"""The Hopper grouped matmul's arguments."""

import attrs
import triton.language as tl

from hipdnn_py.ir.problems import GroupedMatmul
from hipdnn_triton.codegen.chains import write_hook
from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.gemm.hopper import operands
from hipdnn_triton.gemm.hopper.arguments import (
    COMPILER_OPTIONS,
    hopper_config,
    matrix_descriptor,
    staged_arguments,
    with_layouts,
)
from hipdnn_triton.gemm.hopper.epilogue import Epilogue
from hipdnn_triton.gemm.hopper.mixed_arguments import block_scales, with_mixed_input
from hipdnn_triton.gemm.hopper.tilings import staged_with
from hipdnn_triton.gemm.planner import KernelCall
from hipdnn_triton.gemm.signatures import GemmTiling
from hipdnn_triton.grouped.hopper.kernel import grouped_matmul_hopper, locate_in_segment
from hipdnn_triton.grouped.hopper.mixed_kernel import (
    grouped_matmul_mixed_hopper,
    locate_in_transpose,
)
from hipdnn_triton.grouped.hopper.planner import dense_along_rows, inner_axis_for
from hipdnn_triton.grouped.hopper.segments import segment_descriptor
from hipdnn_triton.grouped.scheduler import GroupedScheduler
from hipdnn_triton.runtime.compat import compile_time


def kernel_call(
    problem: GroupedMatmul, tiling: GemmTiling, scheduler: GroupedScheduler, blocks: int
) -> KernelCall:
    a, b, cut_sums = problem.a.bare_tensor, problem.b.bare_tensor, problem.segments.cut_sums
    assert a is not None and b is not None
    second_b = problem.second_b.bare_tensor if problem.second_b else None
    staged = staged_with(problem, tiling, inner_axis_for(problem))
    epilogue, c = staged.epilogue, staged.first
    config = with_layouts(hopper_config(problem, tiling, staged), a, b, c)
    b_descriptor = segment_descriptor if cut_sums else matrix_descriptor
    c_descriptor = matrix_descriptor if cut_sums else segment_descriptor
    b_box = config.tile_k, config.b_box_n
    c_box = config.consumer_m, config.subtile_n
    return KernelCall(
        kernel=grouped_matmul_hopper,
        blocks=blocks,
        arguments={
            "a": segment_descriptor(a, config.consumer_m, config.tile_k),
            "b": b_descriptor(b, *b_box),
            "second_b": b_descriptor(second_b, *b_box) if second_b else None,
            **staged_arguments(staged, lambda one: c_descriptor(one, *c_box)),
            "epilogue": Epilogue(
                ops=write_hook(epilogue, c.data_type if c else None),
                locate=Hook(tl.constexpr(locate_in_segment), (scheduler.n, scheduler.cut_sums)),
            ),
            "scheduler": scheduler,
            "CONFIG": compile_time(config),
        },
        options=COMPILER_OPTIONS,
    )


def mixed_kernel_call(
    transpose: GroupedMatmul, tiling: GemmTiling, scheduler: GroupedScheduler, blocks: int
) -> KernelCall:
    weights = operands.as_operand(transpose.a, transpose.operand_type)
    tokens = transpose.b.bare_tensor
    assert weights is not None and tokens is not None
    staged = staged_with(transpose, tiling, dense_along_rows)
    epilogue, c = staged.epilogue, staged.first
    config = with_layouts(hopper_config(transpose, tiling, staged), weights.tensor, tokens, c)
    config = with_mixed_input(config, weights, tokens.data_type)
    c_box = config.consumer_m, config.subtile_n
    return KernelCall(
        kernel=grouped_matmul_mixed_hopper,
        blocks=blocks,
        arguments={
            "weights": matrix_descriptor(weights.tensor, config.consumer_m, config.tile_k),
            "tokens": matrix_descriptor(tokens, config.tile_k, config.tile_n),
            **staged_arguments(staged, lambda one: segment_descriptor(one, *c_box)),
            "scales": block_scales(weights, transpose.a.dims, config),
            "epilogue": Epilogue(
                ops=write_hook(epilogue, c.data_type if c else None),
                locate=Hook(tl.constexpr(locate_in_transpose), (scheduler.n,)),
            ),
            "scheduler": scheduler,
            "TILES": compile_time(attrs.evolve(config, tile_m=config.tile_n, tile_n=config.tile_m)),
            "CONFIG": compile_time(config),
        },
        options=COMPILER_OPTIONS,
    )
