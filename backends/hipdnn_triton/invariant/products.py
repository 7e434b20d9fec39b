"""Matmuls. K is never split, and the tile follows from the types and the epilogue alone."""

from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir.problems import Contraction
from hipdnn_triton.gemm.planner import SplitTiling
from hipdnn_triton.gemm.portable import portable_tilings
from hipdnn_triton.gemm.signatures import GemmTiling
from hipdnn_triton.grouped.portable import PortableGroupedPlanner
from hipdnn_triton.invariant.rows import InvariantRowsPlanner
from hipdnn_triton.matmul.portable import PortableMatmulPlanner

_MOST_TILE_ROWS = 64  # The same tile must serve one row and thousands.


def _tilings(problem: Contraction, target: Target) -> list[SplitTiling[GemmTiling]]:
    """The later ones are for GPUs with little shared memory."""
    found = (tiling for tiling, _ in portable_tilings(problem, target))
    return [SplitTiling(tiling, split_k=1) for tiling in found if tiling.tile[0] <= _MOST_TILE_ROWS]


class InvariantMatmulPlanner(PortableMatmulPlanner):
    most_candidates = 1
    rows_planner = InvariantRowsPlanner

    def tilings(self) -> list[SplitTiling[GemmTiling]]:
        return _tilings(self.problem, self.target)

    def why_no_split(self) -> str:
        return "batch invariance"


class InvariantGroupedPlanner(PortableGroupedPlanner):
    most_candidates = 1

    def tilings(self) -> list[SplitTiling[GemmTiling]]:
        return _tilings(self.problem, self.target)
