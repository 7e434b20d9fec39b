"""Triton kernels in tiers: portable for any GPU, faster for Hopper, and batch-invariant."""

import functools
import pkgutil
from collections.abc import Callable

from hipdnn_py.common.garbage import uncollected
from hipdnn_py.dispatch.engine import Engine
from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir.attention import (
    AttentionBackward,
    AttentionBackwardTangent,
    AttentionForward,
    AttentionTangent,
)
from hipdnn_py.ir.problems import (
    Convolution,
    Gathering,
    GroupedMatmul,
    Matmul,
    Overwriting,
    Pointwise,
    Problem,
    Quantize,
    Reduction,
    Rows,
    Scattering,
)
from hipdnn_triton.common.engine import Planner, TritonEngine
from hipdnn_triton.runtime import fingerprints
from hipdnn_triton.runtime.launch import KeyRecord

# By problem, each engine's name, priority and planner. Those at 0 are for batch invariance.
_PLANNERS: dict[type[Problem], list[tuple[str, int, str]]] = {
    AttentionForward: [
        ("hopper_sdpa_decode", 35, "attention.hopper.planners:HopperDecodePlanner"),
        ("portable_sdpa_decode", 30, "attention.portable.planners:DecodePlanner"),
        ("portable_sdpa_short_fwd", 25, "attention.portable.planners:ShortForwardPlanner"),
        ("portable_sdpa_small_fwd", 22, "attention.portable.planners:SmallForwardPlanner"),
        ("hopper_sdpa_fwd", 20, "attention.hopper.planners:HopperForwardPlanner"),
        ("portable_sdpa_fwd", 10, "attention.portable.planners:PortableForwardPlanner"),
        ("invariant_sdpa_fwd", 0, "invariant.attention:InvariantAttentionPlanner"),
    ],
    AttentionBackward: [
        ("portable_sdpa_short_bwd", 25, "attention.portable.planners:ShortBackwardPlanner"),
        ("hopper_sdpa_fp8_bwd", 22, "attention.hopper.planners:HopperFp8BackwardPlanner"),
        ("hopper_sdpa_bwd", 20, "attention.hopper.planners:HopperBackwardPlanner"),
        ("portable_sdpa_bwd", 10, "attention.portable.planners:PortableBackwardPlanner"),
    ],
    AttentionTangent: [("portable_sdpa_tangent", 10, "attention.tangents.planners:TangentPlanner")],
    AttentionBackwardTangent: [
        ("portable_sdpa_bwd_tangent", 10, "attention.tangents.planners:BackwardTangentPlanner")
    ],
    Matmul: [
        ("portable_small_matmul", 22, "matmul.small:SmallMatmulPlanner"),
        ("hopper_matmul", 20, "matmul.hopper.planner:HopperMatmulPlanner"),
        ("hopper_matmul_in_parts", 15, "matmul.hopper.in_parts:InPartsMatmulPlanner"),
        ("portable_matmul", 10, "matmul.portable:PortableMatmulPlanner"),
        ("invariant_matmul", 0, "invariant.products:InvariantMatmulPlanner"),
    ],
    GroupedMatmul: [
        ("hopper_grouped_matmul", 20, "grouped.hopper.planner:HopperGroupedPlanner"),
        ("hopper_mixed_grouped_matmul", 15, "grouped.hopper.planner:HopperMixedGroupedPlanner"),
        ("portable_grouped_matmul", 10, "grouped.portable:PortableGroupedPlanner"),
        ("invariant_grouped_matmul", 0, "invariant.products:InvariantGroupedPlanner"),
    ],
    Convolution: [
        ("portable_small_matmul_as_conv", 27, "conv.as_matmul:AsSmallMatmulPlanner"),
        ("hopper_matmul_as_conv", 25, "conv.as_matmul:AsHopperMatmulPlanner"),
        ("portable_conv_few_filters", 22, "conv.portable.planner:FewFiltersConvPlanner"),
        ("hopper_conv", 20, "conv.hopper.planner:HopperConvPlanner"),
        ("portable_matmul_as_conv", 15, "conv.as_matmul:AsPortableMatmulPlanner"),
        ("portable_conv", 10, "conv.portable.planner:PortableConvPlanner"),
    ],
    Pointwise: [("portable_pointwise", 10, "pointwise.elementwise:PointwisePlanner")],
    Reduction: [
        ("portable_reduction", 10, "pointwise.reduction:ReductionPlanner"),
        ("invariant_reduction", 0, "invariant.rows:reduction_planner"),
    ],
    Rows: [
        ("portable_rows", 10, "rows.planner:RowsPlanner"),
        ("invariant_rows", 0, "invariant.rows:InvariantRowsPlanner"),
    ],
    Gathering: [("portable_gather", 10, "scatter.planners:GatherPlanner")],
    Scattering: [("portable_scatter_add", 10, "scatter.planners:ScatterPlanner")],
    Overwriting: [("portable_overwrite", 10, "scatter.planners:OverwritePlanner")],
    Quantize: [("portable_quantize", 10, "pointwise.quantize:QuantizePlanner")],
}

_imported = functools.cache(uncollected()(pkgutil.resolve_name))


def _imported_late(planner: str) -> Callable[[Problem, Target], Planner[Problem, KeyRecord]]:
    """Triton reads each kernel's source at import, which would slow down every first build."""
    return lambda problem, target: _imported(f"{__name__}.{planner}")(problem, target)


ENGINES: list[Engine] = [
    TritonEngine(name, problem_type, _imported_late(planner), priority=priority)
    for problem_type, engines in _PLANNERS.items()
    for name, priority, planner in engines
]
fingerprint = fingerprints.of_backend
