"""Which grouped matmuls the Hopper kernel takes, and its tiles."""

from collections.abc import Iterator

from hipdnn_py.dispatch.engine import supported_if
from hipdnn_py.ir.problems import GroupedMatmul
from hipdnn_py.ir.sizes import minimum
from hipdnn_triton.common.support import check_is_hopper, gluon_module
from hipdnn_triton.gemm.cost_model import Cost
from hipdnn_triton.gemm.hopper import operands
from hipdnn_triton.gemm.hopper.staging import InnerAxis
from hipdnn_triton.gemm.hopper.tilings import TileTable, hopper_tilings
from hipdnn_triton.gemm.planner import KernelCall
from hipdnn_triton.gemm.signatures import GemmTiling
from hipdnn_triton.grouped.planner import GroupedPlanner
from hipdnn_triton.matmul.hopper.planner import check_operands
from hipdnn_triton.runtime.arguments import Scratch

_TILES: TileTable = {"cooperative": [(128, 256), (128, 128), (128, 64)]}
_LONGEST_CUT_AXIS = 2**30 - 2**10  # See `segment_descriptor`.


class HopperGroupedPlanner(GroupedPlanner):
    def check(self) -> None:
        check_is_hopper(self.target)
        super().check()
        problem = self.problem
        supported_if(not operands.is_mixed_input(problem), "it decodes no operand in registers")
        check_operands(problem, a_name="A", b_name="B")
        a, b = problem.a.bare_tensor, problem.b.bare_tensor
        assert a is not None and b is not None
        is_across = not operands.is_transposed(a)
        if problem.segments.cut_sums:
            is_across = operands.is_transposed(a) and not operands.is_transposed(b)
        supported_if(is_across, "an operand is dense along the axis that the offsets cut")
        supported_if(problem.length <= _LONGEST_CUT_AXIS, "the offsets cut an axis of 2^30 or more")

    def costed_tilings(self) -> Iterator[tuple[GemmTiling, Cost]]:
        return hopper_tilings(self.problem, _TILES, inner_axis_for(self.problem))

    def kernel_call(self, problem: GroupedMatmul, tiling: GemmTiling, split_k: int) -> KernelCall:
        blocks = minimum(self.most_tiles(*tiling.tile[:2]), self.target.sm_count)
        launch = gluon_module("grouped.hopper.launch")
        return launch.kernel_call(problem, tiling, self.scheduler(tiling, Scratch()), blocks)


def inner_axis_for(problem: GroupedMatmul) -> InnerAxis:
    """A result whose rows the offsets cut must be dense along its columns."""
    if problem.segments.cut_sums:
        return operands.contiguous_axis
    return lambda tensor: -1 if operands.contiguous_axis(tensor) == -1 else None
