"""The portable GEMM's tilings and its `tl.dot`, for both matmul and convolution."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs
import triton
import triton.language as tl

from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import TORCH_TYPES, DataType
from hipdnn_py.errors import require
from hipdnn_py.ir.problems import Contraction, ProductType
from hipdnn_triton.codegen.writer import triton_type
from hipdnn_triton.common import formats, products
from hipdnn_triton.common.field_types import Tile
from hipdnn_triton.common.support import MatrixUnit, matrix_unit
from hipdnn_triton.gemm.cost_model import Cost
from hipdnn_triton.gemm.signatures import GemmTiling, fewest_tile_columns


class Preset(NamedTuple):
    """A tiling for operands of any width."""

    m: int
    n: int
    k_bytes: int
    warps: int
    stages: int


# The last preset of each table fits the shared memory of any GPU.
_TENSOR_CORE_PRESETS = (
    Preset(m=128, n=256, k_bytes=128, warps=8, stages=3),
    Preset(m=128, n=128, k_bytes=128, warps=8, stages=3),
    Preset(m=128, n=64, k_bytes=128, warps=4, stages=4),
    Preset(m=64, n=128, k_bytes=128, warps=4, stages=4),
    Preset(m=64, n=64, k_bytes=128, warps=4, stages=4),
    Preset(m=16, n=128, k_bytes=256, warps=4, stages=3),
    Preset(m=128, n=16, k_bytes=256, warps=4, stages=3),
    Preset(m=32, n=32, k_bytes=128, warps=4, stages=2),
)
_FP32_AND_FP64_PRESETS = (
    Preset(m=128, n=128, k_bytes=64, warps=8, stages=3),
    Preset(m=64, n=64, k_bytes=128, warps=4, stages=3),
    Preset(m=16, n=64, k_bytes=128, warps=4, stages=3),
    Preset(m=32, n=32, k_bytes=128, warps=4, stages=2),
)
_FP32_IN_PARTS_PRESETS = (  # See `common/products.py`.
    Preset(m=128, n=128, k_bytes=128, warps=8, stages=3),
    Preset(m=128, n=64, k_bytes=128, warps=4, stages=3),
    Preset(m=64, n=64, k_bytes=128, warps=4, stages=3),
    # Stages would hold an A with odd, dense columns unswizzled, and their banks would conflict.
    Preset(m=128, n=16, k_bytes=128, warps=4, stages=1),
    *_FP32_AND_FP64_PRESETS[2:],
)
_FOR_WIDE_HEADS = Preset(m=16, n=256, k_bytes=64, warps=4, stages=2)
_SMALLEST_SIDE, _SHORTEST_K_BYTES = 16, 32  # That `tl.dot` takes.
# Beside a prologue or operands of over 16 bits, the registers hold no larger accumulator.
_CROWDED_ACCUMULATOR_BYTES = 2**16
_MOST_ACCUMULATORS_PER_WARP = 4096

# For the cost model, of one SM.
_MULTIPLY_ADDS_PER_CYCLE = {
    ProductType.INT8: 4096,
    ProductType.FP16: 2048,
    ProductType.BF16: 2048,
    ProductType.TF32: 1024,
    ProductType.FP32: 96,
    ProductType.FP64: 64,
}
_MULTIPLY_ADDS_IN_PARTS = 200
_LOADED_BYTES_PER_CYCLE = 32
_RESULTS_PER_CYCLE = 8
_LOOP_CYCLES = 50  # For each K tile.
_BLOCK_START_CYCLES = 2000
_LATENCY_CYCLES = 800
_SMALL_TILE = 4096  # With no more results, four blocks fit an SM.


def portable_tilings(
    problem: Contraction,
    target: Target,
    more_presets: Sequence[Preset] = (),
    terms: int | None = None,
) -> Iterator[tuple[GemmTiling, Cost]]:
    """`terms` is K, if it is known."""
    item_bytes = TORCH_TYPES[problem.operand_type].itemsize
    has_prologue = bool(problem.a.instructions or problem.b.instructions)
    is_crowded = has_prologue or item_bytes > 2
    if matrix_unit(target) is MatrixUnit.FROM_REGISTERS:
        # There a second B takes registers as well, and so do the longer K tiles of 8-bit operands.
        is_crowded |= problem.epilogue.argument_count > 1 or item_bytes == 1
    is_wide = problem.product_type in (ProductType.FP32, ProductType.FP64)
    presets: Sequence[Preset] = _FP32_AND_FP64_PRESETS if is_wide else _TENSOR_CORE_PRESETS
    rate = _MULTIPLY_ADDS_PER_CYCLE[problem.product_type]
    if problem.product_type is ProductType.FP32 and target.arch == "sm_90":
        presets, rate = _FP32_IN_PARTS_PRESETS, _MULTIPLY_ADDS_IN_PARTS
    if problem.epilogue.pair_gap:
        more_presets = [_FOR_WIDE_HEADS._replace(n=max(2 * problem.epilogue.pair_gap, 32))]
    presets = [*presets, *more_presets]
    if isinstance(terms, int):
        presets = [*_for_one_k_tile(presets, terms, item_bytes), *presets]
    for m, n, k_bytes, warps, stages in dict.fromkeys(presets):
        if is_crowded and m * n * max(item_bytes, 4) > _CROWDED_ACCUMULATOR_BYTES:
            continue
        if n < fewest_tile_columns(problem, _SMALLEST_SIDE):
            continue
        k = max(k_bytes // item_bytes, _SMALLEST_SIDE)
        tiling = GemmTiling(
            tier="portable", tile=(m, n, k), warps=(warps,), stages=stages, scheduler="cooperative"
        )
        multiplying = m * n * k / rate
        loading = (m + n) * k * item_bytes / _LOADED_BYTES_PER_CYCLE
        cost = Cost(
            per_k_tile=max(multiplying, loading) + _LOOP_CYCLES,
            epilogue=_BLOCK_START_CYCLES + m * n / _RESULTS_PER_CYCLE,
            latency=_LATENCY_CYCLES,
            blocks_per_sm=1 if warps == 8 else 2 if m * n > _SMALL_TILE else 4,
        )
        yield tiling, cost


def _for_one_k_tile(presets: Sequence[Preset], terms: int, item_bytes: int) -> Iterator[Preset]:
    """With so short a K there is nothing to pipeline, and more blocks fit an SM with one stage."""
    k_bytes = max(triton.next_power_of_2(terms) * item_bytes, _SHORTEST_K_BYTES)
    for preset in presets:
        if k_bytes <= preset.k_bytes:
            yield preset._replace(k_bytes=k_bytes, stages=1)


def check_pinned(problem: Contraction, tiling: GemmTiling) -> None:
    """The portable kernels compile for many more tilings than they offer."""
    require(
        tiling.tier == "portable"
        and tiling.scheduler == "cooperative"
        and not (tiling.swapped or tiling.persistent),
        "this kernel is portable and cooperative, and neither swapped nor persistent",
    )
    m, n, k = tiling.tile
    sizes = (16, 32, 64, 128, 256)
    k_sizes = sizes[1:] if problem.product_type is ProductType.INT8 else sizes
    require(
        m in sizes and n in sizes and k in k_sizes,
        f"tile is {tiling.tile}; M and N must be among {sizes}, and K among {k_sizes}",
    )
    fewest = fewest_tile_columns(problem, _SMALLEST_SIDE)
    require(n >= fewest, f"tile is {tiling.tile}; to pair its results, N must be at least {fewest}")
    (warps,) = tiling.warps
    require(
        warps in (1, 2, 4, 8, 16) and m * n <= warps * _MOST_ACCUMULATORS_PER_WARP,
        f"warps is {warps}; it must be a power of two up to 16, with one for every "
        f"{_MOST_ACCUMULATORS_PER_WARP} elements of the tile",
    )
    require(1 <= tiling.stages <= 8, f"stages is {tiling.stages}; it must be 1 to 8")


def compiler_options(tiling: GemmTiling) -> dict[str, int]:
    return {"num_warps": tiling.warps[0], "num_stages": tiling.stages}


@attrs.frozen(kw_only=True)
class PortableConfig:
    """All that is compiled into a portable GEMM, which takes it as `CONFIG`."""

    tile_m: int
    tile_n: int
    tile_k: int
    accumulators: int  # With 2, each has half of the tile's columns, and a B of its own.
    accumulator_type: tl.dtype
    precision: str  # `tl.dot`'s `input_precision`.
    widens_to_double: bool  # Whether float64 products have an operand that is stored narrower.


def portable_config(problem: Contraction, tiling: GemmTiling) -> PortableConfig:
    tile_m, tile_n, tile_k = tiling.tile
    stored_types = {tensor.data_type for tensor in (*problem.a.inputs, *problem.b.inputs)}
    is_double = problem.product_type is ProductType.FP64
    return PortableConfig(
        tile_m=tile_m,
        tile_n=tile_n,
        tile_k=tile_k,
        accumulators=problem.epilogue.argument_count,
        accumulator_type=triton_type(problem.accumulator_type),
        precision="tf32" if problem.product_type is ProductType.TF32 else "ieee",
        widens_to_double=is_double and stored_types != {DataType.DOUBLE},
    )


@triton.jit
def multiply_add(a: Tile, b: Tile, accumulator: Tile, CONFIG: tl.constexpr) -> Tile:
    if CONFIG.precision == "tf32":
        a, b = formats.to_tf32(a), formats.to_tf32(b)
    if CONFIG.widens_to_double:
        # Triton fails on this product if it can see the narrow loads. A sum of one term hides them.
        a, b = tl.sum(a[:, :, None], 2), tl.sum(b[:, :, None], 2)
    if CONFIG.precision == "ieee" and accumulator.dtype.is_fp32():
        return products.dot(a, b, accumulator)
    else:
        return tl.dot(a, b, accumulator, CONFIG.precision, out_dtype=accumulator.dtype)
