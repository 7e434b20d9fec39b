"""What both tiers of matmul do before their kernel: order the axes, and check the limits."""

import attrs

from hipdnn_py.dispatch.engine import supported_if
from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir.chain import Chain, merged_axes
from hipdnn_py.ir.problems import Matmul
from hipdnn_py.ir.sizes import Size, maximum
from hipdnn_triton.common.axes import MAX_NARROW_INDEX, size_argument
from hipdnn_triton.common.support import check_triton_runs
from hipdnn_triton.gemm.planner import GemmPlanner
from hipdnn_triton.gemm.scheduler import GemmSize, TileScheduler, make_scheduler
from hipdnn_triton.gemm.signatures import GemmTiling
from hipdnn_triton.matmul.signatures import MatmulSignature, matmul_signature

_SMALLEST_TILE = 16
_THIN_SIDE, _SHORT_SIDE, _MANY_ROWS = 48, 256, 2**15


class MatmulPlanner(GemmPlanner[Matmul, Matmul, GemmTiling]):
    tiling_type = GemmTiling

    def __init__(self, problem: Matmul, target: Target) -> None:
        super().__init__(problem, target)
        self.normalized = _normalized(self.problem)

    def check(self) -> None:
        check_triton_runs(self.target)
        size = gemm_size_of(self.normalized)
        longest = maximum(*size.batch, size.m, size.n, size.k)
        tiles = size.work_tiles(_SMALLEST_TILE, _SMALLEST_TILE)
        supported_if(
            maximum(longest, tiles) <= MAX_NARROW_INDEX,
            f"it has an axis of {longest} and {tiles} tiles of 16 x 16; each must be below 2^31",
        )

    def signature(self, split_k: int = 1) -> MatmulSignature:
        return matmul_signature(self.problem, split_k)

    def gemm_size(self, problem: Matmul, tiling: GemmTiling) -> GemmSize:
        return gemm_size_of(problem)


def is_thin(problem: Matmul) -> bool:
    """Whether it streams many short rows past a small B, as a mobile network's first layers do."""
    size = gemm_size_of(problem)
    if isinstance(size.n, Size) or isinstance(size.k, Size):
        return False
    has_thin_side = min(size.n, size.k) <= _THIN_SIDE
    return has_thin_side and max(size.n, size.k) <= _SHORT_SIDE and size.m >= _MANY_ROWS


def gemm_size_of(problem: Matmul) -> GemmSize:
    *batch, m, n = problem.epilogue.dims
    n *= (
        problem.epilogue.argument_count
    )  # A tile has as many columns of a second B as of the first.
    return GemmSize(batch=tuple(batch), m=m, n=n, k=problem.a.dims[-1])


def _normalized(problem: Matmul) -> Matmul:
    """With at least one batch axis. Those along which B repeats join M, if the strides allow."""
    a, b, c = problem.a, problem.b, problem.epilogue
    row_axis, column_axis = len(c.dims) - 2, len(c.dims) - 1
    sharing_b = [axis for axis in range(row_axis) if b.dims[axis] == 1]
    groups = merged_axes([*sharing_b, row_axis], c, a)
    rows = groups[-1] if groups else []
    batch = [[axis] for axis in range(row_axis) if c.dims[axis] > 1 and axis not in rows] or [[]]
    b_axes = [*batch, [row_axis], [column_axis]]
    return attrs.evolve(
        problem,
        a=a.regrouped([*batch, rows, [column_axis]]),
        b=b.regrouped(b_axes),
        second_b=problem.second_b and problem.second_b.regrouped(b_axes),
        epilogue=c.regrouped([*batch, rows, [column_axis]]),
    )


def matmul_scheduler(problem: Matmul, tiling: GemmTiling, split_k: int) -> TileScheduler:
    """The problem is as the kernel sees it."""
    a, b, c = problem.a, problem.b, problem.epilogue
    k_choices = size_argument([a], -1), size_argument([b], -2)
    return make_scheduler(gemm_size_of(problem), tiling.kernel_tile, split_k)._replace(
        a_repeats=_repeats(a, c),
        b_repeats=_repeats(b, c),
        # These are the same sizes, with the divisibility that allows vector accesses.
        m=size_argument([a, c], -2),
        n=size_argument([b, c], -1),
        k=max(k_choices, key=lambda size: size.multiple_of),
    )


def _repeats(operand: Chain, c: Chain) -> tuple[int, ...]:
    return tuple(size // own for size, own in zip(c.dims[:-2], operand.dims[:-2], strict=True))
