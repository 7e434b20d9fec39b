"""Norms and reductions. One block takes a whole row, and adds its lanes in fixed point."""

import attrs

from hipdnn_py.dispatch.engine import supported_if
from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import FLOAT_TYPES, DataType
from hipdnn_py.ir.primitives import Combine
from hipdnn_py.ir.problems import Reduction, Rows, Total
from hipdnn_triton.rows import tilings
from hipdnn_triton.rows.planner import RowsPlanner
from hipdnn_triton.rows.tilings import RowsTiling
from hipdnn_triton.runtime.arguments import Scratch
from hipdnn_triton.runtime.launch import Launch

# The compiler would fuse a product with a sum only where both happen to be in one kernel.
_UNFUSED_ARITHMETIC = {"enable_fp_fusion": False}


class InvariantRowsPlanner(RowsPlanner):
    keeps_order = True

    def check(self) -> None:
        super().check()
        for combine, data_type in self.problem.totals:
            is_exact = combine in (Combine.MIN, Combine.MAX) or data_type not in FLOAT_TYPES
            is_float32_sum = data_type is DataType.FLOAT and combine is not Combine.MUL
            supported_if(is_exact or is_float32_sum, "it takes no float product and no float64 sum")

    def tilings(self) -> list[RowsTiling]:
        return [tilings.by_length_alone(self.shape)]

    def launches(self, tiling: RowsTiling, scratch: Scratch) -> list[Launch]:
        return [
            attrs.evolve(launch, options=launch.options | _UNFUSED_ARITHMETIC)
            for launch in super().launches(tiling, scratch)
        ]


def reduction_planner(problem: Reduction, target: Target) -> InvariantRowsPlanner:
    """Whether a reduction counts as a row region depends on its sizes, so here all do."""
    total = Total(problem.combine, problem.accumulator_type)
    return InvariantRowsPlanner(Rows(problem.terms, (total,), problem.epilogue), target)
