"""The kernel arguments that the Hopper matmul and the Hopper convolution make alike."""

import itertools
import math
from collections.abc import Callable

import attrs
import triton.language as tl

from hipdnn_py.dtypes import OCP_FP8_TYPES, PACKED_TYPES
from hipdnn_py.ir.problems import Contraction
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.codegen.writer import triton_type
from hipdnn_triton.common.hopper.descriptors import descriptor
from hipdnn_triton.gemm.hopper import operands
from hipdnn_triton.gemm.hopper.staging import Staged
from hipdnn_triton.gemm.hopper.tilings import tail_columns
from hipdnn_triton.gemm.signatures import GemmTiling
from hipdnn_triton.runtime.arguments import Descriptor

# `num_warps` counts only the first consumer. The three warpgroups start with equal shares of the
# registers, and then the producer's gives most of its share to the consumers.
COMPILER_OPTIONS = {"num_warps": 4, "maxnreg": 168}


@attrs.frozen(kw_only=True)
class HopperConfig:
    """All that is compiled into a Hopper GEMM, which takes it as `CONFIG`."""

    tile_m: int
    tile_n: int
    tile_k: int
    tail_n: int  # The columns of `tile_n` past a power of two. See `mainloop.py`.
    stages: int
    accumulator_type: tl.dtype
    consumers_per_tile: int  # 1 in the ping-pong schedule, and 2 in the others.
    is_stream_k: bool
    consumer_m: int  # The rows of one consumer's accumulator.
    b_box_n: int  # The columns of B that TMA loads at a time.
    subtile_n: int  # The columns that TMA stores at a time.
    ops_n: int  # Those that the fused ops take at a time. It is more only to hold whole pairs.
    pair_gap: int  # Of a quarter turn, or 0.
    accumulators: int  # With 2, the right half of a tile's columns is of a second B.

    # See `staging.py`.
    staged_results: int
    staged_inputs: int
    tiles_per_subtile: int
    staging_tiles: int

    # For results that TMA cannot store. A warp then takes runs of a row, and not 8 rows at once.
    by_rows: bool = False

    # Whether shared memory holds the tile by columns.
    a_is_transposed: bool = False
    b_is_transposed: bool = False
    c_is_transposed: bool = False

    # With groups, a tile's B is block-diagonal, and a stage has only its blocks of this size.
    diagonal_block: int = 0

    is_fp8: bool = False  # Whether wgmma reads FP8 operands.
    is_in_parts: bool = False  # Whether each three K tiles are the parts of a float32 one.

    # For an A that is decoded in registers. See `mixed_input.py` and `scales.py`.
    narrow_format: str = ""  # "FP4_E2M1", "INT4", or "BYTES" for any 8-bit type.
    is_preshuffled: bool = False
    scales_per_k_tile: int = 0  # In one row.
    scale_lookahead: int = 0  # The K tiles whose scales are loaded at once.
    rebiases_scales: bool = False


def hopper_config(problem: Contraction, tiling: GemmTiling, staged: Staged) -> HopperConfig:
    """For 16-bit operands that lie by rows."""
    tile_m, tile_n, tile_k = tiling.kernel_tile
    consumers_per_tile = math.prod(tiling.warps) // 4
    accumulators = problem.epilogue.argument_count
    subtile_n = staged.subtile_n(tile_n // accumulators)
    return HopperConfig(
        tile_m=tile_m,
        tile_n=tile_n,
        tile_k=tile_k,
        tail_n=tail_columns(tile_n),
        stages=tiling.stages,
        accumulator_type=triton_type(problem.accumulator_type),
        consumers_per_tile=consumers_per_tile,
        is_stream_k=tiling.is_stream_k,
        consumer_m=tile_m // consumers_per_tile,
        b_box_n=tile_n // accumulators,
        subtile_n=subtile_n,
        ops_n=max(subtile_n, 2 * problem.epilogue.pair_gap),
        pair_gap=problem.epilogue.pair_gap,
        accumulators=accumulators,
        staged_results=len(staged.results),
        staged_inputs=len(staged.inputs),
        tiles_per_subtile=staged.tiles_per_subtile(),
        staging_tiles=staged.tile_count(tile_n // accumulators),
    )


def with_layouts(
    config: HopperConfig, a: TensorSpec, b: TensorSpec, c: TensorSpec | None
) -> HopperConfig:
    return attrs.evolve(
        config,
        a_is_transposed=operands.is_transposed(a),
        b_is_transposed=operands.is_transposed(b),
        c_is_transposed=c is not None and operands.is_transposed(c),
        is_fp8=b.data_type in OCP_FP8_TYPES,
    )


def matrix_descriptor(tensor: TensorSpec, rows: int, columns: int) -> Descriptor:
    """For tiles of one matrix of a batch. A batch axis that repeats one matrix has stride 0."""
    dims, strides = list(tensor.dims), list(tensor.effective_strides)
    box = [1] * (len(dims) - 2) + [rows, columns]
    if operands.is_transposed(tensor):
        for sizes in (dims, strides, box):
            sizes[-2], sizes[-1] = sizes[-1], sizes[-2]
    if tensor.data_type in PACKED_TYPES:  # TMA moves it as bytes, which hold two values each.
        dims[-1] = (dims[-1] + 1) // 2
        box[-1] //= 2
        strides = [stride // 2 for stride in strides]
    strides[-1] = 1
    return descriptor(tensor, dims, strides, box)


def gives_statistics(config: HopperConfig, split_k: int) -> bool:
    """Whether the kernel can take the statistics of the result that TMA stores."""
    stays_staged = config.staged_results <= config.staging_tiles
    has_subtiles = config.ops_n == config.subtile_n >= 32
    return split_k == 1 and stays_staged and has_subtiles and not config.c_is_transposed


def staged_arguments(
    staged: Staged, descriptor_of: Callable[[TensorSpec], Descriptor]
) -> dict[str, Descriptor | None]:
    """The kernel's parameters for the fields of `StagedTensors`."""
    results = itertools.zip_longest(("c", "second_c", "third_c"), staged.results)
    inputs = itertools.zip_longest(("d", "second_d"), staged.inputs)
    return {name: descriptor_of(one) if one else None for name, one in (*results, *inputs)}
