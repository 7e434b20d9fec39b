"""Triton kernels in two tiers: portable ones for any GPU, and faster ones for Hopper."""

from hipdnn_py.dispatch.engine import Engine
from hipdnn_py.ir.problems import Pointwise, Quantize, Reduction
from hipdnn_triton.attention.hopper.engines import HopperBackward, HopperForward
from hipdnn_triton.attention.portable.engines import (
    PortableBackward,
    PortableDecode,
    PortableForward,
)
from hipdnn_triton.common.engine import TritonEngine
from hipdnn_triton.conv.as_matmul import ConvolutionAsMatmul
from hipdnn_triton.conv.hopper.engine import HopperConvolution
from hipdnn_triton.conv.portable.engine import PortableConvolution
from hipdnn_triton.matmul.hopper.engine import HopperMatmul
from hipdnn_triton.matmul.portable import PortableMatmul
from hipdnn_triton.pointwise.elementwise import PointwisePlanner
from hipdnn_triton.pointwise.quantize import QuantizePlanner
from hipdnn_triton.pointwise.reduction import ReductionPlanner

ENGINES: list[Engine] = [
    # Attention
    HopperForward(),
    HopperBackward(),
    PortableForward(),
    PortableBackward(),
    PortableDecode(),
    # Matmul
    *(HopperMatmul(), PortableMatmul()),
    *(ConvolutionAsMatmul(HopperMatmul()), ConvolutionAsMatmul(PortableMatmul())),
    *(HopperConvolution(), PortableConvolution()),
    # Kernels that are bound by memory
    TritonEngine("portable_pointwise", Pointwise, PointwisePlanner, priority=10),
    TritonEngine("portable_reduction", Reduction, ReductionPlanner, priority=10),
    TritonEngine("portable_quantize", Quantize, QuantizePlanner, priority=10),
]
