"""Which grouped matmuls the Hopper kernels take, and their tiles."""

from collections.abc import Iterator

from hipdnn_py.dispatch.engine import supported_if
from hipdnn_py.ir.problems import GroupedMatmul
from hipdnn_py.ir.sizes import minimum
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.common.support import check_is_hopper, gluon_module
from hipdnn_triton.gemm.cost_model import Cost
from hipdnn_triton.gemm.hopper import operands
from hipdnn_triton.gemm.hopper.staging import InnerAxis
from hipdnn_triton.gemm.hopper.tilings import TileTable, hopper_tilings
from hipdnn_triton.gemm.planner import KernelCall
from hipdnn_triton.gemm.signatures import GemmTiling, pairs_results
from hipdnn_triton.grouped.planner import GroupedPlanner
from hipdnn_triton.matmul.hopper.planner import as_transpose, check_operands
from hipdnn_triton.runtime.arguments import Scratch

_TILES: TileTable = {"cooperative": [(128, 256), (128, 128), (128, 64)]}
_MIXED_TILES: TileTable = {"cooperative": [(128, tokens) for tokens in (256, 128, 64, 32, 16, 8)]}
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
        _check_length(problem)

    def costed_tilings(self) -> Iterator[tuple[GemmTiling, Cost]]:
        return hopper_tilings(self.problem, _TILES, inner_axis_for(self.problem))

    def kernel_call(self, problem: GroupedMatmul, tiling: GemmTiling, split_k: int) -> KernelCall:
        blocks = minimum(self.most_tiles(*tiling.tile[:2]), self.target.sm_count)
        launch = gluon_module("grouped.hopper.launch")
        return launch.kernel_call(problem, tiling, self.scheduler(tiling, Scratch()), blocks)


class HopperMixedGroupedPlanner(GroupedPlanner):
    def check(self) -> None:
        check_is_hopper(self.target)
        super().check()
        problem, transpose = self.problem, as_transpose(self.problem)
        weights = operands.as_operand(transpose.a, problem.operand_type)
        supported_if(weights and weights.scales, "it is for weights with block scales")
        supported_if(not problem.segments.cut_sums, "it gives no gradient of the weights")
        supported_if(not pairs_results(problem), "it pairs no results")
        check_operands(transpose, a_name="B", b_name="A")
        tokens = transpose.b.bare_tensor
        assert tokens is not None and weights is not None
        supported_if(
            operands.is_transposed(tokens) and not operands.is_transposed(weights.tensor),
            "both operands must be dense along K",
        )
        _check_length(problem)

    def costed_tilings(self) -> Iterator[tuple[GemmTiling, Cost]]:
        transpose = as_transpose(self.problem)
        return hopper_tilings(transpose, _MIXED_TILES, dense_along_rows, swapped=True)

    def kernel_call(self, problem: GroupedMatmul, tiling: GemmTiling, split_k: int) -> KernelCall:
        blocks = minimum(self.most_tiles(*tiling.tile[:2]), self.target.sm_count)
        scheduler, launch = self.scheduler(tiling, Scratch()), gluon_module("grouped.hopper.launch")
        return launch.mixed_kernel_call(as_transpose(problem), tiling, scheduler, blocks)


def _check_length(problem: GroupedMatmul) -> None:
    supported_if(problem.length <= _LONGEST_CUT_AXIS, "the offsets cut an axis of 2^30 or more")


def dense_along_rows(result: TensorSpec) -> int | None:
    """The `InnerAxis` of a transposed result, whose columns the offsets cut."""
    return -2 if operands.contiguous_axis(result) == -2 else None


def inner_axis_for(problem: GroupedMatmul) -> InnerAxis:
    """A result whose rows the offsets cut must be dense along its columns."""
    if problem.segments.cut_sums:
        return operands.contiguous_axis
    return lambda tensor: -1 if operands.contiguous_axis(tensor) == -1 else None
