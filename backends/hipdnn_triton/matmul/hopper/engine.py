"""Which problems the Hopper matmul takes, and its tiles."""

from collections.abc import Iterator, Mapping, Sequence

from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import FP8_TYPES, PACKED_TYPES
from hipdnn_py.ir.problems import Contraction, Matmul
from hipdnn_triton.common.support import check_is_hopper, gluon_module
from hipdnn_triton.matmul import planning
from hipdnn_triton.matmul.contraction import Call, Cost
from hipdnn_triton.matmul.hopper import operands
from hipdnn_triton.matmul.jobs import Shape
from hipdnn_triton.matmul.keys import Algorithm, main_tensor
from hipdnn_triton.matmul.planning import MatmulEngine

_SHARED_BYTES = 226 * 2**10  # Beside the barriers.
_MOST_STAGES = 8
_MOST_DEPTH_IN_FLIGHT = 1024  # More only delays the first step.
_SHORT_SIDE = 32
_DECODED_DEPTH = 256
# Both warpgroups work on one tile, or each on its own while the other does its epilogue.
_TILES = {
    "cooperative": ((128, 256), (128, 128), (128, 64), (128, 32), (128, 16)),
    "pingpong": ((128, 128), (64, 256), (64, 128), (64, 64), (64, 16)),
}
# In a cycle of one processor: 16-bit multiply-adds, bytes from the L2 cache, and results stored.
_MULTIPLY_ADDS, _LOADED_BYTES, _RESULTS = 4096, 63, 20


def _is_swapped(problem: Matmul) -> bool:
    if operands.has_narrow_b(problem):
        return True
    rows, columns = problem.epilogue.dims[-2:]
    return rows <= _SHORT_SIDE < columns and not operands.is_decoded(problem)


def _depth(columns: int, b_bytes: int, decoded_bytes: float | None) -> int:
    if b_bytes == 1:  # FP8's sums must not stay on the tensor cores for longer.
        return 128
    if (
        columns <= _SHORT_SIDE
    ):  # A's bytes are the work, and memory gives long runs of a row faster.
        return _DECODED_DEPTH if decoded_bytes else 128
    return 128 if decoded_bytes and columns <= 128 else 64


def algorithms_of(
    problem: Contraction, tiles_by_scheduler: Mapping[str, Sequence[tuple[int, int]]], swapped: bool
) -> Iterator[tuple[Algorithm, Cost]]:
    """The problem and the tiles are as the kernel sees them."""
    left = operands.operand_of(problem.a, problem.operand_type)
    assert left is not None
    a, b = left.tensor, main_tensor(problem.b)
    a_bytes = 0.5 if a.data_type in PACKED_TYPES else a.torch_type.itemsize
    b_bytes, is_decoded = b.torch_type.itemsize, operands.is_decoded(problem)
    for scheduler, tiles in tiles_by_scheduler.items():
        for rows, columns in tiles:
            own_rows = rows // 2 if scheduler == "cooperative" else rows
            # FP8 has a second set of sums. Decoding overlaps the other warpgroup's products.
            if b.data_type in FP8_TYPES and own_rows * columns > 64 * 128:
                continue
            if (is_decoded or b.data_type in FP8_TYPES) and scheduler == "pingpong":
                continue
            depth = _depth(columns, b_bytes, a_bytes if is_decoded else None)
            loaded = (rows * a_bytes + columns * b_bytes) * depth
            scales = rows * left.scales_per_step(depth) * 2
            staging = 4 * own_rows * min(4 * columns, 128)
            fitting = int((_SHARED_BYTES - staging) // (loaded + scales))
            stages = min(fitting, _MOST_STAGES, _MOST_DEPTH_IN_FLIGHT // depth)
            multiplying = rows * max(columns, 64) * depth * b_bytes / 2 / _MULTIPLY_ADDS
            decoding = rows * depth / 24 * (1 + columns / 256) * is_decoded
            per_step = max(multiplying, loaded / _LOADED_BYTES, decoding) + 16
            storing = rows * columns / _RESULTS * (1 + len(problem.epilogue.op_names))
            tile = (columns, rows, depth) if swapped else (rows, columns, depth)
            warps = 8 if scheduler == "cooperative" else 4
            arrangement = (1, warps, 1) if swapped else (warps, 1, 1)
            algorithm = Algorithm("hopper", tile, arrangement, stages, scheduler, swapped, True)
            yield algorithm, Cost(per_step, storing, hides_fixed=scheduler == "pingpong")


class HopperMatmul(MatmulEngine):
    name = "hopper_matmul"
    priority = 20

    def check(self, problem: Matmul, target: Target) -> None:
        check_is_hopper(target)
        super().check(problem, target)
        if _is_swapped(problem):
            operands.check_operands(planning.transposed(problem), "BA")
        else:
            operands.check_operands(problem, "AB")

    def algorithms(self, given: Matmul) -> Iterator[tuple[Algorithm, Cost]]:
        swapped = _is_swapped(given)
        return algorithms_of(planning.transposed(given) if swapped else given, _TILES, swapped)

    def _launch(self, problem: Matmul, algorithm: Algorithm, shape: Shape, target: Target) -> Call:
        return gluon_module("matmul.hopper.launch").launch(problem, algorithm, shape, target)
