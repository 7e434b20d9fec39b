"""The Hopper GEMM's tilings: for each M x N tile, its K, its stages and its cost.

The problem and the tiles are as the kernel sees them, so after any swap.
"""

import math
from collections.abc import Iterator, Mapping, Sequence

import attrs

from hipdnn_py.dtypes import OCP_FP8_TYPES, PACKED_TYPES
from hipdnn_py.ir.layout import round_up
from hipdnn_py.ir.problems import Contraction, Convolution
from hipdnn_py.ir.scalar.modes import PointwiseMode, Result
from hipdnn_py.ir.sizes import Size
from hipdnn_py.ir.window import Direction
from hipdnn_triton.gemm.cost_model import Cost
from hipdnn_triton.gemm.hopper import operands, staging
from hipdnn_triton.gemm.hopper.staging import InnerAxis, Staged
from hipdnn_triton.gemm.signatures import (
    GemmTiling,
    fewest_tile_columns,
    main_tensor,
    pairs_results,
)

# By schedule, the M and N of each tile.
TileTable = Mapping[str, Sequence[tuple[int, int]]]
# M, N and K, past which TMA fills a tile with zeros. None for one that is unknown.
Extents = tuple[int | None, int | None, int | None]

NARROW_N = 32  # Up to here, loading A takes longer than multiplying it.
MMA_N = 8  # With so few columns, a mixed-input GEMM is faster by mma than by wgmma.
_SHARED_BYTES = 226 * 2**10  # Beside the barriers.
_FEWEST_STAGES, _MOST_STAGES = 3, 8
_SHORT_TILE_KS = (64, 32, 16)
_LONGEST_SHORT_K = 512  # Past it, one K tile that overhangs matters little.
_SWIZZLED_COLUMNS = 64  # Of a B that lies by rows. TMA fills a stage in whole multiples of them.
_MOST_K_IN_FLIGHT = 1024  # More only delays the first K tile. It costs MXFP4 at 16 rows 9%.
_MOST_FP8_ACCUMULATORS = 64 * 128  # Of one consumer, which keeps two sets of them.

# For the cost model, of one SM.
_MULTIPLY_ADDS_PER_CYCLE = 2048  # Of 16-bit operands.
_WGMMA_ROWS = 64
_SHARED_BYTES_PER_CYCLE = 148  # That TMA writes and wgmma reads.
_FILLED_BYTES_PER_CYCLE = 11  # The zeros for what a box has outside its tensor come this slowly.
_CYCLES_PER_ROW, _CYCLES_PER_SHORT_ROW = 1, 3  # To load one. It is short in a K tile under 64.
_PER_NARROW_BOX = 4  # The slowdown of a B that lies by rows, if they are half a cache line long.
_LATENCY_CYCLES = 1400  # Of a load. The other stages must last so long.
_DECODED_PER_CYCLE = 24
_RESULTS_PER_CYCLE = 20  # That an epilogue with no ops stores.
_SUMS_PER_CYCLE = 12  # That Stream-K sends or receives.
_EPILOGUE_CYCLES = 280  # Whatever the tile's size is.
_LANES_PER_CYCLE_OF_ONE, _LANES_PER_CYCLE_OF_TWO = 70, 110  # In the epilogue, by its consumers.
# Instructions for each result. A sum or a product counts as one.
_PER_FUNCTION = 10  # Such as `exp` or a GELU.
_PER_ACCESS_BY_POINTER, _PER_STAGED_ACCESS = 12, 2
_FOR_STATISTICS = 6
_ROWS_PER_VECTOR = 50  # An op on a broadcast vector costs as much as one on so many rows.
_LOOP_CYCLES = 16  # For each K tile.


def hopper_tilings(
    problem: Contraction,
    tiles: TileTable,
    inner_axis: InnerAxis,
    extents: Extents = (None, None, None),
    *,
    swapped: bool = False,
    longest_k: int = 256,
) -> Iterator[tuple[GemmTiling, Cost]]:
    sizing = _Sizing(problem, inner_axis, extents)
    for schedule, sizes in tiles.items():
        is_ping_pong = schedule == "pingpong"
        warps = 4 if is_ping_pong else 8  # Those that share one work tile.
        with_k = [(m, n, k) for m, n in sizes for k in sizing.tile_ks(n, longest_k)]
        for m, n, k in with_k:
            if not sizing.allows(m, n, schedule):
                continue
            staged = sizing.staged(m, n, k, is_ping_pong)
            tiling = GemmTiling(
                tier="hopper",
                tile=(n, m, k) if swapped else (m, n, k),
                warps=(1, warps, 1) if swapped else (warps, 1, 1),
                stages=sizing.stages(m, n, k, is_ping_pong, staged),
                scheduler=schedule,
                swapped=swapped,
                persistent=True,
            )
            cost = sizing.cost(m, n, k, is_ping_pong, staged)
            exchange = m * n / _SUMS_PER_CYCLE if tiling.is_stream_k else None
            yield tiling, attrs.evolve(cost, exchange=exchange)


def tail_columns(tile_n: int) -> int:
    return tile_n - (1 << tile_n.bit_length() - 1)


def box_columns(tile_n: int, n: int | None) -> int:
    """The width of one TMA load of B.

    A tail is one box. Else it is under `tile_n` if narrower boxes would lie wholly past the end of
    N, since the kernel then need not wait for their zeros. See `box_inside`.
    """
    if tail := tail_columns(tile_n):
        return tail
    overhang = -n % tile_n if isinstance(n, int) else 0
    if overhang < _SWIZZLED_COLUMNS:
        return tile_n
    return math.gcd(overhang // _SWIZZLED_COLUMNS * _SWIZZLED_COLUMNS, tile_n)


def _b_is_by_rows(problem: Contraction) -> bool:
    """Whether B is dense along N. A convolution's last axis is the channels, which fprop sums."""
    is_fprop = isinstance(problem, Convolution) and problem.window.direction is Direction.FPROP
    return (main_tensor(problem.b).effective_strides[-1] == 1) != is_fprop


def staged_with(problem: Contraction, tiling: GemmTiling, inner_axis: InnerAxis) -> Staged:
    is_ping_pong = tiling.scheduler == "pingpong"
    return _Sizing(problem, inner_axis).staged(*tiling.kernel_tile, is_ping_pong)


def _instructions_per_result(staged: Staged, rows: int) -> float:
    """A rough count, beyond those that store one result."""
    epilogue, count = staged.epilogue, 0.0
    own_axes = epilogue.axes_behind()[len(epilogue.reads) + epilogue.argument_count :]
    for one, axes in zip(epilogue.instructions, own_axes, strict=True):
        is_function = one.mode.result is Result.FLOAT
        own = _PER_FUNCTION if is_function else one.mode is not PointwiseMode.IDENTITY
        # A thread has only a few rows, so a value for each column is far from free.
        count += own * (1 if len(axes) > 1 else _ROWS_PER_VECTOR / rows)
    by_pointer = [tensor for tensor in epilogue.tensors if all(tensor.effective_strides[-2:])]
    more_staged = max(len(staged.results) + len(staged.inputs) - 1, 0)
    return count + _PER_ACCESS_BY_POINTER * len(by_pointer) + _PER_STAGED_ACCESS * more_staged


class _Sizing:
    """What the operands' types make of a tile."""

    def __init__(
        self, problem: Contraction, inner_axis: InnerAxis, extents: Extents = (None, None, None)
    ) -> None:
        a, b = operands.as_operand(problem.a, problem.operand_type), main_tensor(problem.b)
        assert a is not None
        self._m_varies = isinstance(extents[0], Size)
        self._a, self._extents = a, [None if isinstance(one, Size) else one for one in extents]
        self._a_bytes = 0.5 if a.tensor.data_type in PACKED_TYPES else a.tensor.torch_type.itemsize
        self._b_bytes = b.torch_type.itemsize
        self._b_is_by_rows = _b_is_by_rows(problem)
        self._is_fp8 = b.data_type in OCP_FP8_TYPES
        self._is_mixed_input = operands.is_mixed_input(problem)
        self._has_statistics = bool(problem.statistics)
        self._pairs_results = pairs_results(problem)
        self._accumulators = problem.epilogue.argument_count
        self._with_inputs, self._without_inputs = (
            staging.staged(problem.epilogue, inner_axis, wanted) for wanted in (True, False)
        )
        self._fewest_columns = fewest_tile_columns(problem, _SWIZZLED_COLUMNS)

    def allows(self, m: int, n: int, schedule: str) -> bool:
        is_ping_pong = schedule == "pingpong"
        if n < self._fewest_columns:
            return False
        # This tile gains only where A is decoded. A B that lies by rows would load 16 bytes a row.
        if n == MMA_N and (self._b_is_by_rows or not self._is_mixed_input):
            return False
        if tail_columns(n):
            is_plain = self._a_bytes == self._b_bytes == 2 and not self._is_mixed_input
            is_needed = (self._extents[1] or n) > n - tail_columns(n)
            return is_plain and is_needed and not self._pairs_results and not self._has_statistics
        # Mixed inputs and statistics need each block to take whole work tiles.
        if schedule == "streamk" and (self._is_mixed_input or self._has_statistics):
            return False
        # FP8 and mixed inputs have arithmetic in the mainloop. It overlaps the other consumer's
        # wgmma only if the two are in their mainloops together, which ping-pong forbids.
        is_one_wgmma_each = not is_ping_pong and m == 2 * _WGMMA_ROWS
        if self._is_fp8:
            return is_one_wgmma_each and m // 2 * n <= _MOST_FP8_ACCUMULATORS
        return is_one_wgmma_each or not self._is_mixed_input

    def tile_ks(self, n: int, longest: int) -> list[int]:
        """The usual one, and each shorter one that overhangs less."""
        found, extent = [min(self._usual_tile_k(n), longest)], self._extents[2]
        is_plain = self._a_bytes == self._b_bytes == 2 and self._accumulators == 1
        if is_plain and extent and extent <= _LONGEST_SHORT_K:
            for k in _SHORT_TILE_KS:
                if round_up(extent, k) < round_up(extent, found[-1]):
                    found.append(k)
        return found

    def _usual_tile_k(self, n: int) -> int:
        if self._b_bytes == 1:
            return 128  # The longest that an FP8 accumulator may stay on the tensor cores.
        if n <= NARROW_N:
            # Memory gives long runs of a row faster. MXFP4 at 16 rows is 15% slower with 128,
            # and 9% slower with 512.
            return 256 if self._is_mixed_input else 128
        if n <= 64 and self._a_bytes < 1:
            # A consumer waits for its products after each K tile. MXFP4 is 7% slower with 128.
            return 256
        return 128 if self._is_mixed_input and n <= 128 else 64

    def staged(self, m: int, n: int, k: int, is_ping_pong: bool) -> Staged:
        """The inputs too, if the operands keep enough stages."""
        has_room = self.stages(m, n, k, is_ping_pong, self._with_inputs) >= _FEWEST_STAGES
        return self._with_inputs if has_room else self._without_inputs

    def stages(self, m: int, n: int, k: int, is_ping_pong: bool, staged: Staged) -> int:
        consumer_m, columns = m if is_ping_pong else m // 2, n // self._accumulators
        # With split-K, the kernel stages float32 sums instead.
        for_sums = consumer_m * min(4 * n, 2 * staging.ROW_BYTES)
        staging_bytes = 2 * max(staged.size(consumer_m, columns), for_sums)
        scale_bytes = 2 * m * self._a.scales_per_k_tile(k)
        stage_bytes = self._loaded_bytes(m, n, k) + scale_bytes
        fitting = int((_SHARED_BYTES - staging_bytes) // stage_bytes)
        return min(fitting, _MOST_STAGES, _MOST_K_IN_FLIGHT // k)

    def cost(self, m: int, n: int, k: int, is_ping_pong: bool, staged: Staged) -> Cost:
        multiplying = m * n * k * (self._b_bytes / 2) / _MULTIPLY_ADDS_PER_CYCLE
        reads_of_a = 2 if tail_columns(n) else 1
        read_by_wgmma = m // _WGMMA_ROWS * self._loaded_bytes(reads_of_a * _WGMMA_ROWS, n, k)
        moving = (self._loaded_bytes(m, n, k) + read_by_wgmma) / _SHARED_BYTES_PER_CYCLE
        per_row = _CYCLES_PER_SHORT_ROW if k < _SHORT_TILE_KS[0] else _CYCLES_PER_ROW
        b_rows = n * _PER_NARROW_BOX if self._b_is_by_rows and n % _SWIZZLED_COLUMNS else n
        loading = (m + b_rows) * per_row + self._filled_bytes(m, n, k) / _FILLED_BYTES_PER_CYCLE
        waiting = _LATENCY_CYCLES / max(self.stages(m, n, k, is_ping_pong, staged) - 1, 1)
        decoding = m * k / _DECODED_PER_CYCLE * (1 + n / 256) if self._is_mixed_input else 0
        instructions = _instructions_per_result(staged, rows=m if is_ping_pong else m // 2)
        instructions += _FOR_STATISTICS * self._has_statistics
        lanes = _LANES_PER_CYCLE_OF_ONE if is_ping_pong else _LANES_PER_CYCLE_OF_TWO
        per_result = 1 / _RESULTS_PER_CYCLE + instructions / lanes
        per_missing_row = k * self._a_bytes / _FILLED_BYTES_PER_CYCLE
        return Cost(
            loading_by_rows=(loading + _LOOP_CYCLES, per_missing_row) if self._m_varies else None,
            per_k_tile=max(multiplying, moving, loading, waiting, decoding) + _LOOP_CYCLES,
            is_bound_by_loads=max(moving, loading) > multiplying,
            epilogue=_EPILOGUE_CYCLES + m * n / self._accumulators * per_result,
            # Beside the other consumer's mainloop, stores by pointer take several times as long.
            overlaps_epilogue=is_ping_pong and bool(staged.results),
        )

    def _loaded_bytes(self, m: float, n: float, k: float) -> float:
        return (m * self._a_bytes + n * self._b_bytes) * k

    def _filled_bytes(self, *tile: int) -> float:
        """The mean over all K tiles of all work tiles."""
        box = list(tile)
        if self._accumulators == 1:
            box[1] = box_columns(tile[1], self._extents[1])
        m, n, k = map(_mean_loaded_length, tile, box, self._extents)
        return self._loaded_bytes(*tile) - self._loaded_bytes(m, n, k)


def _mean_loaded_length(side: int, box_side: int, extent: int | None) -> float:
    """How much of a tile's side TMA reads from memory, and does not fill with zeros."""
    if not extent:
        return side
    zeros = round_up(extent, box_side) - extent
    return side * (1 - zeros / round_up(extent, side))
