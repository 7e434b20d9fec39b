"""The Hopper matmul's arguments. The problem is as the kernel sees it, so after any swap."""

import attrs
import triton.language as tl

from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import PACKED_TYPES, DataType
from hipdnn_py.ir.chain import Chain
from hipdnn_py.ir.layout import cdiv, round_up
from hipdnn_py.ir.problems import Matmul
from hipdnn_py.ir.sizes import minimum
from hipdnn_triton.codegen.chains import write_hook, write_read_hook
from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.axes import size_argument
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
from hipdnn_triton.gemm.hopper.operands import Operand
from hipdnn_triton.gemm.hopper.rope import take_tables, turned_in_registers
from hipdnn_triton.gemm.hopper.scales import BlockScales
from hipdnn_triton.gemm.hopper.tilings import box_columns, staged_with
from hipdnn_triton.gemm.planner import KernelCall
from hipdnn_triton.gemm.scheduler import TileScheduler
from hipdnn_triton.gemm.signatures import GemmTiling, pairs_results
from hipdnn_triton.matmul.hopper.kernel import locate_in_matrix, matmul_hopper
from hipdnn_triton.matmul.planner import matmul_scheduler
from hipdnn_triton.runtime.compat import compile_time

_WIDEST_REBIASED_N = 32  # Rebiasing needs a second accumulator, which must fit the registers.
_SCALES_AT_ONCE = 16  # In one row. Loading more together costs MXFP4 at 16 rows 6%.
_MOST_SCALE_LOOKAHEAD = 4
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
        config = _with_mixed_input(config, a, b.data_type)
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
            "scales": _block_scales(a, problem.a.dims, config),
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


def _with_mixed_input(config: HopperConfig, a: Operand, b_type: DataType) -> HopperConfig:
    a_type = a.tensor.data_type
    config = attrs.evolve(config, narrow_format=a_type.name if a_type in PACKED_TYPES else "BYTES")
    if a.scales is None:
        return config
    per_k_tile = a.scales_per_k_tile(config.tile_k)
    is_fp4_by_bf16 = a_type is DataType.FP4_E2M1 and b_type is DataType.BFLOAT16
    return attrs.evolve(
        config,
        is_preshuffled=a.is_preshuffled,
        scales_per_k_tile=per_k_tile,
        scale_lookahead=min(max(_SCALES_AT_ONCE // per_k_tile, 1), _MOST_SCALE_LOOKAHEAD),
        rebiases_scales=is_fp4_by_bf16 and config.tile_n <= _WIDEST_REBIASED_N,
    )


def _block_scales(a: Operand, dims: tuple[int, ...], config: HopperConfig) -> BlockScales:
    """The kernel's blocks divide its K tile. A longer block of the user's repeats its scale."""
    if a.scales is None:
        return BlockScales(Hook())
    block = config.tile_k // config.scales_per_k_tile
    repeats = max(a.scales.block[-1] // block, 1)
    read = attrs.evolve(a.scales, block=(*a.scales.block[:-1], repeats))
    chain = Chain((*dims[:-1], cdiv(dims[-1], block)), (read,), results=(1,))
    return BlockScales(
        hook=write_hook(chain, DataType.FLOAT, padded=True), per_row=size_argument([chain], -1)
    )
