"""Triton kernels in tiers: portable for any GPU, faster for Hopper, and batch-invariant."""

from hipdnn_py.dispatch.engine import Engine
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
    Pointwise,
    Quantize,
    Reduction,
    Rows,
    Scattering,
)
from hipdnn_triton.attention.hopper.planners import HopperBackwardPlanner, HopperForwardPlanner
from hipdnn_triton.attention.portable.planners import (
    DecodePlanner,
    PortableBackwardPlanner,
    PortableForwardPlanner,
)
from hipdnn_triton.attention.tangents.planners import BackwardTangentPlanner, TangentPlanner
from hipdnn_triton.common.engine import TritonEngine
from hipdnn_triton.conv.as_matmul import AsHopperMatmulPlanner, AsPortableMatmulPlanner
from hipdnn_triton.conv.hopper.planner import HopperConvPlanner
from hipdnn_triton.conv.portable.planner import PortableConvPlanner
from hipdnn_triton.grouped.hopper.planner import HopperGroupedPlanner
from hipdnn_triton.grouped.portable import PortableGroupedPlanner
from hipdnn_triton.invariant.attention import InvariantAttentionPlanner
from hipdnn_triton.invariant.products import InvariantGroupedPlanner, InvariantMatmulPlanner
from hipdnn_triton.invariant.rows import InvariantRowsPlanner, reduction_planner
from hipdnn_triton.matmul.hopper.planner import HopperMatmulPlanner
from hipdnn_triton.matmul.portable import PortableMatmulPlanner
from hipdnn_triton.pointwise.elementwise import PointwisePlanner
from hipdnn_triton.pointwise.quantize import QuantizePlanner
from hipdnn_triton.pointwise.reduction import ReductionPlanner
from hipdnn_triton.rows.planner import RowsPlanner
from hipdnn_triton.scatter.planners import GatherPlanner, ScatterPlanner

ENGINES: list[Engine] = [
    # Attention
    TritonEngine("hopper_sdpa_fwd", AttentionForward, HopperForwardPlanner, priority=20),
    TritonEngine("hopper_sdpa_bwd", AttentionBackward, HopperBackwardPlanner, priority=20),
    TritonEngine("portable_sdpa_fwd", AttentionForward, PortableForwardPlanner, priority=10),
    TritonEngine("portable_sdpa_bwd", AttentionBackward, PortableBackwardPlanner, priority=10),
    TritonEngine("portable_sdpa_decode", AttentionForward, DecodePlanner, priority=30),
    TritonEngine("portable_sdpa_tangent", AttentionTangent, TangentPlanner, priority=10),
    TritonEngine(
        "portable_sdpa_bwd_tangent", AttentionBackwardTangent, BackwardTangentPlanner, priority=10
    ),
    # Matmul
    TritonEngine("hopper_matmul", Matmul, HopperMatmulPlanner, priority=20),
    TritonEngine("portable_matmul", Matmul, PortableMatmulPlanner, priority=10),
    TritonEngine("hopper_grouped_matmul", GroupedMatmul, HopperGroupedPlanner, priority=20),
    TritonEngine("portable_grouped_matmul", GroupedMatmul, PortableGroupedPlanner, priority=10),
    # Convolution
    TritonEngine("hopper_matmul_as_conv", Convolution, AsHopperMatmulPlanner, priority=25),
    TritonEngine("portable_matmul_as_conv", Convolution, AsPortableMatmulPlanner, priority=15),
    TritonEngine("hopper_conv", Convolution, HopperConvPlanner, priority=20),
    TritonEngine("portable_conv", Convolution, PortableConvPlanner, priority=10),
    # Kernels that are bound by memory
    TritonEngine("portable_pointwise", Pointwise, PointwisePlanner, priority=10),
    TritonEngine("portable_reduction", Reduction, ReductionPlanner, priority=10),
    TritonEngine("portable_rows", Rows, RowsPlanner, priority=10),
    TritonEngine("portable_gather", Gathering, GatherPlanner, priority=10),
    TritonEngine("portable_scatter_add", Scattering, ScatterPlanner, priority=10),
    TritonEngine("portable_quantize", Quantize, QuantizePlanner, priority=10),
    # Only for a batch-invariant graph
    TritonEngine("invariant_sdpa_fwd", AttentionForward, InvariantAttentionPlanner, priority=0),
    TritonEngine("invariant_matmul", Matmul, InvariantMatmulPlanner, priority=0),
    TritonEngine("invariant_grouped_matmul", GroupedMatmul, InvariantGroupedPlanner, priority=0),
    TritonEngine("invariant_reduction", Reduction, reduction_planner, priority=0),
    TritonEngine("invariant_rows", Rows, InvariantRowsPlanner, priority=0),
]
