"""The matmul for any GPU, type, strides and prologue."""

from collections.abc import Iterator, Sequence

import attrs
import triton
import triton.language as tl

from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import TORCH_TYPES, DataType
from hipdnn_py.errors import require
from hipdnn_py.ir.problems import Contraction, Matmul, ProductType
from hipdnn_triton.codegen.chains import Run, write_hook
from hipdnn_triton.codegen.writer import Hook, triton_type
from hipdnn_triton.common import formats
from hipdnn_triton.common.axes import run_along
from hipdnn_triton.matmul import jobs
from hipdnn_triton.matmul.contraction import Call, Cost
from hipdnn_triton.matmul.jobs import Shape
from hipdnn_triton.matmul.keys import Algorithm
from hipdnn_triton.matmul.planning import MatmulEngine
from hipdnn_triton.runtime import compat

# Rows, columns, the bytes of K in a step, warps and stages. The last ones fit any GPU.
_TENSOR_CORE_TILES = (
    *((128, 256, 128, 8, 3), (128, 128, 128, 8, 3), (128, 64, 128, 4, 4), (64, 128, 128, 4, 4)),
    *((64, 64, 128, 4, 4), (16, 128, 256, 4, 3), (128, 16, 256, 4, 3), (32, 32, 128, 4, 2)),
)
_WIDE_TYPE_TILES = (
    (128, 128, 64, 8, 3),
    (64, 64, 128, 4, 3),
    (16, 64, 128, 4, 3),
    (32, 32, 128, 4, 2),
)
# The multiply-adds that a processor does in a cycle.
_RATES = {
    ProductType.INT8: 4096,
    ProductType.FP16: 2048,
    ProductType.BF16: 2048,
    ProductType.TF32: 1024,
    ProductType.FP32: 96,
    ProductType.FP64: 64,
}
_LOADED_BYTES_PER_CYCLE = 32
_MOST_SUMS_OF_A_WARP = 4096


@attrs.frozen
class Tile:
    rows: int
    columns: int
    depth: int
    precision: str
    widens_to_double: bool


def precision_of(problem: Contraction) -> tuple[str, bool]:
    """The last two fields of a `Tile`."""
    types = {tensor.data_type for tensor in (*problem.a.inputs, *problem.b.inputs)}
    widens = problem.product_type is ProductType.FP64 and types != {DataType.DOUBLE}
    return "tf32" if problem.product_type is ProductType.TF32 else "ieee", widens


def options_of(algorithm: Algorithm) -> dict[str, int]:
    return {"num_warps": algorithm.warps[0], "num_stages": algorithm.stages}


def check_algorithm(problem: Contraction, algorithm: Algorithm) -> None:
    how = algorithm.tier, algorithm.scheduler, algorithm.swapped, algorithm.persistent
    require(
        how == ("portable", "cooperative", False, False),
        "this kernel is portable and cooperative, and neither swapped nor persistent",
    )
    sides, (rows, columns, depth) = (16, 32, 64, 128, 256), algorithm.tile
    depths = sides[problem.product_type is ProductType.INT8 :]
    require(
        {rows, columns} <= {*sides} and depth in depths,
        f"tile is {algorithm.tile}; M and N must be among {sides}, and K among {depths}",
    )
    (warps,) = algorithm.warps
    require(
        warps in (1, 2, 4, 8, 16) and rows * columns <= warps * _MOST_SUMS_OF_A_WARP,
        f"warps is {warps}; it must be a power of two up to 16, with one for every "
        f"{_MOST_SUMS_OF_A_WARP} sums",
    )
    require(1 <= algorithm.stages <= 8, f"stages is {algorithm.stages}; it must be 1 to 8")


def algorithms_of(
    problem: Contraction, more_tiles: Sequence[tuple[int, ...]] = ()
) -> Iterator[tuple[Algorithm, Cost]]:
    rate, item_bytes = _RATES[problem.product_type], TORCH_TYPES[problem.operand_type].itemsize
    has_prologue = bool(problem.a.instructions or problem.b.instructions)
    on_tensor_cores = problem.operand_type is not DataType.DOUBLE and rate > 128
    tiles = _TENSOR_CORE_TILES if on_tensor_cores else _WIDE_TYPE_TILES
    for rows, columns, depth_bytes, warps, stages in (*tiles, *more_tiles):
        # A prologue, or wide sums, would not fit the registers beside the largest tile.
        if (has_prologue or item_bytes > 2) and rows * columns * max(item_bytes, 4) > 2**16:
            continue
        depth = max(depth_bytes // item_bytes, 16)
        loading = (rows + columns) * depth * item_bytes / _LOADED_BYTES_PER_CYCLE
        per_step = max(rows * columns * depth / rate, loading) + 50
        algorithm = Algorithm(
            "portable", (rows, columns, depth), (warps,), stages, "cooperative", False, False
        )
        yield algorithm, Cost(per_step, 2000 + rows * columns / 8, 1 if warps == 8 else 2)


@triton.jit
def multiply_add(
    left: tl.tensor, right: tl.tensor, sums: tl.tensor, TILE: tl.constexpr
) -> tl.tensor:
    if TILE.precision == "tf32":
        left, right = formats.to_tf32(left), formats.to_tf32(right)
    if TILE.widens_to_double:  # Triton fails on this product if it can see the narrow loads.
        left, right = tl.sum(left[:, :, None], 2), tl.sum(right[:, :, None], 2)
    left, right = compat.multiplicand(left), compat.multiplicand(right)
    return tl.dot(left, right, sums, input_precision=TILE.precision, out_dtype=sums.dtype)


@triton.jit
def matmul_portable(
    a: Hook, b: Hook, epilogue: Hook, shape: Shape, TILE: tl.constexpr, SUM: tl.constexpr
) -> None:
    job = jobs.job_at(shape, tl.program_id(0), TILE)
    rows = run_along(job.first_row, shape.rows, TILE.rows, 0)
    columns = run_along(job.first_column, shape.columns, TILE.columns, 1)
    a_batch = jobs.batch_of_operand(job, shape.a_repeats)
    b_batch = jobs.batch_of_operand(job, shape.b_repeats)
    sums = tl.zeros([TILE.rows, TILE.columns], SUM)
    for step in range(job.first_step, job.first_step + shape.steps):
        across = run_along(step * TILE.depth, shape.depth, TILE.depth, 1)
        down = run_along(step * TILE.depth, shape.depth, TILE.depth, 0)
        left = a.function(0, a_batch + (rows, across), a.inputs)
        right = b.function(0, b_batch + (down, columns), b.inputs)
        sums = multiply_add(left, right, sums, TILE)
    epilogue.function(sums, job.batch + (rows, columns), epilogue.inputs)


class PortableMatmul(MatmulEngine):
    name = "portable_matmul"
    priority = 10

    def algorithms(self, problem: Matmul) -> Iterator[tuple[Algorithm, Cost]]:
        return algorithms_of(problem)

    def check_algorithm(self, problem: Matmul, algorithm: Algorithm) -> None:
        check_algorithm(problem, algorithm)

    def _launch(self, problem: Matmul, algorithm: Algorithm, shape: Shape, target: Target) -> Call:
        def runs(rows: int, columns: int) -> dict[int, Run]:
            return {rank - 2: Run(rows, 0), rank - 1: Run(columns, 1)}

        rank, (m, n, k) = len(problem.a.dims), algorithm.tile
        arguments = {
            "a": write_hook(problem.a, problem.operand_type, padded=True, runs=runs(m, k)),
            "b": write_hook(problem.b, problem.operand_type, padded=True, runs=runs(k, n)),
            "epilogue": write_hook(problem.epilogue, runs=runs(m, n)),
            "shape": shape,
            "TILE": compat.compile_time(Tile(*algorithm.tile, *precision_of(problem))),
            "SUM": tl.constexpr(triton_type(problem.accumulator_type)),
        }
        return matmul_portable, shape.jobs, arguments, options_of(algorithm)
