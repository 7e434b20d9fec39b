"""A 1 x 1 convolution at stride 1, with no padding, runs on a matmul's kernel."""

from collections.abc import Iterator

from hipdnn_py.dispatch.engine import supported_if
from hipdnn_py.dispatch.target import Target
from hipdnn_py.errors import require
from hipdnn_py.ir.chain import merged_axes
from hipdnn_py.ir.problems import Convolution, Matmul
from hipdnn_py.ir.window import Direction
from hipdnn_triton.conv.signatures import (
    ConvSignature,
    ConvTiling,
    conv_signature,
    conv_tiling,
    gemm_tiling,
)
from hipdnn_triton.gemm.cost_model import Cost
from hipdnn_triton.gemm.planner import GemmPlanner, KernelCall
from hipdnn_triton.gemm.scheduler import GemmSize
from hipdnn_triton.matmul.hopper.planner import HopperMatmulPlanner
from hipdnn_triton.matmul.planner import MatmulPlanner
from hipdnn_triton.matmul.portable import PortableMatmulPlanner
from hipdnn_triton.matmul.small import SmallMatmulPlanner

_SPECIALIZATION = "Filter1x1Stride1Pad0"


def _as_matmul(problem: Convolution) -> Matmul:
    """Every tensor has its channels on axis 1, and w has its filters on axis 0."""
    window = problem.window
    supported_if(
        window.is_matmul,
        "a matmul serves only filters of size 1, at stride 1, with no padding and no groups",
    )
    pixel_axes = [0, *range(2, len(problem.a.dims))]
    if window.direction is Direction.WGRAD:
        x, dy = problem.a, problem.b
        *batch, pixels = merged_axes(pixel_axes, x, dy) or [[]]
        supported_if(not batch, "its pixels are not evenly spaced, so they are no axis of a matmul")
        a = dy.regrouped([[1], pixels])
        b = x.regrouped([pixels, [1]])
        epilogue = problem.epilogue.regrouped([[0], [1]])
    else:
        *batch, pixels = merged_axes(pixel_axes, problem.a, problem.epilogue) or [[]]
        k_and_n = [[1], [0]] if window.direction is Direction.FPROP else [[0], [1]]
        a = problem.a.regrouped([*batch, pixels, [1]])
        b = problem.b.regrouped([[] for _ in batch] + k_and_n)
        epilogue = problem.epilogue.regrouped([*batch, pixels, [1]])
    return Matmul(
        a=a,
        b=b,
        product_type=problem.product_type,
        accumulator_type=problem.accumulator_type,
        epilogue=epilogue,
    )


class _AsMatmulPlanner(GemmPlanner[Convolution, Matmul, ConvTiling]):
    """Leaves all to a matmul's planner, and gives its kernels a convolution's keys."""

    tiling_type = ConvTiling
    matmul_planner: type[MatmulPlanner]

    def __init__(self, problem: Convolution, target: Target) -> None:
        super().__init__(problem, target)
        self._matmul = self.matmul_planner(_as_matmul(self.problem), target)
        self.normalized = self._matmul.normalized

    def check(self) -> None:
        self._matmul.check()

    def signature(self, split_k: int = 1) -> ConvSignature:
        return conv_signature(self.problem, split_k)

    def costed_tilings(self) -> Iterator[tuple[ConvTiling, Cost]]:
        for tiling, cost in self._matmul.costed_tilings():
            yield conv_tiling(tiling, specialization=_SPECIALIZATION), cost

    def why_no_split(self) -> str:
        return self._matmul.why_no_split()

    def check_pinned(self, tiling: ConvTiling) -> None:
        require(
            tiling.specialization == _SPECIALIZATION and tiling.groups_merged == 1,
            f"a matmul's kernel is always {_SPECIALIZATION}, and merges no groups",
        )
        self._matmul.check_pinned(gemm_tiling(tiling))

    def gemm_size(self, problem: Matmul, tiling: ConvTiling) -> GemmSize:
        return self._matmul.gemm_size(problem, tiling)

    def kernel_call(self, problem: Matmul, tiling: ConvTiling, split_k: int) -> KernelCall:
        return self._matmul.kernel_call(problem, tiling, split_k)


class AsSmallMatmulPlanner(_AsMatmulPlanner):
    matmul_planner = SmallMatmulPlanner


class AsHopperMatmulPlanner(_AsMatmulPlanner):
    matmul_planner = HopperMatmulPlanner


class AsPortableMatmulPlanner(_AsMatmulPlanner):
    matmul_planner = PortableMatmulPlanner
