"""What both tiers of convolution do before their kernel: order the axes, and check the limits."""

import abc
from collections.abc import Iterator

from hipdnn_py.dispatch.engine import supported_if
from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir.problems import Convolution
from hipdnn_py.ir.sizes import maximum
from hipdnn_py.ir.window import Direction, SpatialAxis
from hipdnn_triton.common.axes import MAX_NARROW_INDEX
from hipdnn_triton.common.support import check_triton_runs
from hipdnn_triton.conv.geometry import STRIP, ImplicitSize
from hipdnn_triton.conv.signatures import ConvSignature, ConvTiling, conv_signature
from hipdnn_triton.gemm.cost_model import Cost
from hipdnn_triton.gemm.planner import GemmPlanner
from hipdnn_triton.gemm.scheduler import GemmSize


class ConvPlanner(GemmPlanner[Convolution, Convolution, ConvTiling]):
    tiling_type = ConvTiling

    def __init__(self, problem: Convolution, target: Target) -> None:
        super().__init__(problem, target)
        # Channels go last. A new first axis of size 1 is the GEMM's batch.
        spatial = [[axis] for axis in range(2, len(problem.a.dims))]
        self.normalized = self.problem.regrouped([[], [0], *spatial, [1]])
        self.window = problem.window

    @abc.abstractmethod
    def unchecked_tilings(self) -> Iterator[tuple[ConvTiling, Cost]]:
        """Those too whose indices would not fit 32 bits."""

    @abc.abstractmethod
    def implicit_size(self, tiling: ConvTiling) -> ImplicitSize: ...

    def check(self) -> None:
        check_triton_runs(self.target)
        window = self.window
        reach = maximum(*map(_index_bound, window.axes))
        supported_if(reach <= MAX_NARROW_INDEX, f"its indices reach {reach}; the limit is 2^31")
        supported_if(
            any(self.costed_tilings()),
            f"it has {window.pixels} output pixels and {window.filter_positions} filter positions "
            f"in {window.groups} groups; each size of its implicit GEMM, and its count of tiles, "
            "must be below 2^31",
        )

    def signature(self, split_k: int = 1) -> ConvSignature:
        return conv_signature(self.problem, split_k)

    def costed_tilings(self) -> Iterator[tuple[ConvTiling, Cost]]:
        for tiling, cost in self.unchecked_tilings():
            size = self.gemm_size(self.normalized, tiling)
            tile_m, tile_n, _ = tiling.tile
            if maximum(size.m, size.n, size.k, size.work_tiles(tile_m, tile_n)) <= MAX_NARROW_INDEX:
                yield tiling, cost

    def gemm_size(self, problem: Convolution, tiling: ConvTiling) -> GemmSize:
        pixels, columns, patch = self.implicit_size(tiling)
        tensor_rank = len(self.window.axes) + 2
        batch = problem.epilogue.dims[:-tensor_rank]
        if self.window.direction is Direction.WGRAD:
            return GemmSize(batch=batch, m=patch, n=columns, k=pixels)
        return GemmSize(batch=batch, m=pixels, n=columns, k=patch)


def _index_bound(axis: SpatialAxis) -> int:
    """No kernel computes a larger index along this axis, even for the overhang of a tile."""
    filter_reach = (axis.filter_size + axis.stride) * axis.dilation
    return axis.padding + axis.image + filter_reach + (axis.output + STRIP) * axis.stride
