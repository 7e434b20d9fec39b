"""Matmuls that run faster on portable kernels than on Hopper's.

A *tiny* one takes a few microseconds, of which the Hopper kernel's start would be one. A *thin* one
streams many short rows past a small B, and TMA is slow on those. It has a kernel of its own, in
which B is *resident*: a block loads its columns of B once, and then loops over tiles of rows.
"""

import math
from collections.abc import Iterator

import attrs
import triton
import triton.language as tl

from hipdnn_py.dispatch.engine import supported_if
from hipdnn_py.errors import require
from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.problems import Matmul
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.sizes import is_tracing, minimum
from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.axes import run_along
from hipdnn_triton.common.support import check_is_hopper
from hipdnn_triton.gemm import portable
from hipdnn_triton.gemm.cost_model import Cost
from hipdnn_triton.gemm.planner import KernelCall
from hipdnn_triton.gemm.scheduler import TileScheduler, work_tile_at
from hipdnn_triton.gemm.signatures import GemmTiling, pairs_results
from hipdnn_triton.matmul.planner import gemm_size_of, is_thin
from hipdnn_triton.matmul.portable import PortableMatmulPlanner

_LONGEST_TINY_K, _MOST_TINY_RESULTS = 128, 2**21
_TINY_PRESETS = [
    portable.Preset(m=side, n=side, k_bytes=256, warps=4, stages=1) for side in (32, 64)
]
_ROWS, _LONGEST_TILE_K, _SMALLEST_SIDE, _STAGES = 64, 64, 16, 3
_MOST_COLUMNS, _MOST_COLUMNS_WITH_OPS = 256, 64  # Fused ops need registers beside the accumulator.
_SMALLEST_RESIDENT_B = 32, 128  # Up to this N and K, small blocks run at the memory's speed.


@triton.jit
def matmul_resident(
    a: Hook,
    b: Hook,
    epilogue: Hook,
    scheduler: TileScheduler,
    tiles_across: tl.tensor,
    K_TILES: tl.constexpr,
    CONFIG: tl.constexpr,
) -> None:
    """There is one matrix, and the count of blocks is a multiple of `tiles_across`."""
    batch = work_tile_at(scheduler, 0, CONFIG).batch
    first_column = tl.program_id(0) % tiles_across * CONFIG.tile_n
    columns = run_along(first_column, scheduler.n, CONFIG.tile_n, TILE_AXIS=1)
    b_tiles: tl.tuple = ()
    for k_tile in tl.static_range(K_TILES):
        b_rows = run_along(k_tile * CONFIG.tile_k, scheduler.k, CONFIG.tile_k, TILE_AXIS=0)
        b_tiles = b_tiles + (b.function(0, batch + (b_rows, columns), b.inputs),)

    for index in range(tl.program_id(0), scheduler.work_tiles, tl.num_programs(0)):
        first_row = index // tiles_across * CONFIG.tile_m
        rows = run_along(first_row, scheduler.m, CONFIG.tile_m, TILE_AXIS=0)
        accumulator = tl.zeros([CONFIG.tile_m, CONFIG.tile_n], CONFIG.accumulator_type)
        for k_tile in tl.static_range(K_TILES):
            a_columns = run_along(k_tile * CONFIG.tile_k, scheduler.k, CONFIG.tile_k, TILE_AXIS=1)
            a_tile = a.function(0, batch + (rows, a_columns), a.inputs)
            accumulator = portable.multiply_add(a_tile, b_tiles[k_tile], accumulator, CONFIG)
        epilogue.function(accumulator, batch + (rows, columns), epilogue.inputs)


class SmallMatmulPlanner(PortableMatmulPlanner):
    def check(self) -> None:
        check_is_hopper(self.target)
        super().check()
        problem = self.normalized
        supported_if(is_thin(problem) or _is_tiny(problem), "it is for thin or tiny problems")

    def costed_tilings(self) -> Iterator[tuple[GemmTiling, Cost]]:
        if _suits_resident_b(self.normalized):
            # It is this engine's only tiling, so its cost decides nothing.
            return iter([(self._resident_tiling(), Cost(per_k_tile=1, epilogue=0))])
        if is_thin(self.normalized) or pairs_results(self.normalized):
            return super().costed_tilings()
        k = self.normalized.a.dims[-1]
        found = portable.portable_tilings(self.normalized, self.target, _TINY_PRESETS, terms=k)
        # A lopsided tile gives each thread more to load, and here only that latency counts.
        return (one for one in found if min(one[0].tile[:2]) > _SMALLEST_SIDE)

    def _resident_tiling(self) -> GemmTiling:
        size, epilogue = gemm_size_of(self.normalized), self.normalized.epilogue
        has_ops = any(one.mode is not PointwiseMode.IDENTITY for one in epilogue.instructions)
        n = _side(size.n, _MOST_COLUMNS_WITH_OPS if has_ops else _MOST_COLUMNS)
        return GemmTiling(
            tier="portable",
            tile=(_ROWS, n, _side(size.k, _LONGEST_TILE_K)),
            warps=(4,),
            stages=_STAGES,
            scheduler="resident",
        )

    def why_no_split(self) -> str:
        return "a resident B" if _suits_resident_b(self.normalized) else super().why_no_split()

    def check_pinned(self, tiling: GemmTiling) -> None:
        if tiling.scheduler != "resident":
            super().check_pinned(tiling)
            return
        own = [one for one, _ in self.costed_tilings()]
        require(tiling in own, "the resident kernel is for thin problems, in its own tiles")

    def kernel_call(self, problem: Matmul, tiling: GemmTiling, split_k: int) -> KernelCall:
        usual = super().kernel_call(problem, tiling, split_k)
        if tiling.scheduler != "resident":
            return usual
        size, (_, tile_n, tile_k) = gemm_size_of(problem), tiling.tile
        across, k_tiles = cdiv(size.n, tile_n), cdiv(size.k, tile_k)
        arguments = {name: one for name, one in usual.arguments.items() if name != "second_b"}
        arguments |= {"tiles_across": across, "K_TILES": tl.constexpr(k_tiles)}
        blocks_per_sm = _blocks_per_sm(tile_n, k_tiles)
        filling = max(blocks_per_sm * self.target.sm_count // across, 1) * across
        blocks = minimum(usual.blocks, filling)
        return attrs.evolve(usual, kernel=matmul_resident, blocks=blocks, arguments=arguments)


def _blocks_per_sm(tile_n: int, k_tiles: int) -> int:
    """As many as fit. A long K fills the shared memory, and a wide tile the registers."""
    if k_tiles > 1:
        return 1 if k_tiles > 3 else 2
    return {256: 2, 128: 3}.get(tile_n, 4)


def _side(extent: int, longest: int) -> int:
    return min(max(triton.next_power_of_2(extent), _SMALLEST_SIDE), longest)


def _is_tiny(problem: Matmul) -> bool:
    """A problem with a `Size` never counts: it would gain too little for one more kernel."""
    if is_tracing() or not problem.product_type.is_16_bit:
        return False
    results = math.prod(problem.epilogue.dims)
    return problem.a.dims[-1] <= _LONGEST_TINY_K and results <= _MOST_TINY_RESULTS


def _suits_resident_b(problem: Matmul) -> bool:
    if not (is_thin(problem) and problem.product_type.is_16_bit) or pairs_results(problem):
        return False
    size, (n, k) = gemm_size_of(problem), _SMALLEST_RESIDENT_B
    return math.prod(size.batch) == 1 and (size.n > n or size.k > k)
