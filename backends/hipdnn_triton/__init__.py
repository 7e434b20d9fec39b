"""Triton kernels in two tiers: portable ones for any GPU, and faster ones for Hopper."""

from hipdnn_py.dispatch.engine import Engine
from hipdnn_triton.attention.hopper.engines import HopperBackward, HopperForward
from hipdnn_triton.attention.portable.engines import (
    PortableBackward,
    PortableDecode,
    PortableForward,
)
from hipdnn_triton.conv.as_matmul import ConvolutionAsMatmul
from hipdnn_triton.conv.hopper.engine import HopperConvolution
from hipdnn_triton.conv.portable.engine import PortableConvolution
from hipdnn_triton.matmul.hopper.engine import HopperMatmul
from hipdnn_triton.matmul.portable import PortableMatmul
from hipdnn_triton.pointwise.elementwise import PortablePointwise
from hipdnn_triton.pointwise.quantize import PortableQuantize
from hipdnn_triton.pointwise.reduction import PortableReduction

ENGINES: list[Engine] = [
    *(HopperForward(), HopperBackward(), PortableForward(), PortableBackward(), PortableDecode()),
    *(HopperMatmul(), PortableMatmul()),
    *(ConvolutionAsMatmul(HopperMatmul()), ConvolutionAsMatmul(PortableMatmul())),
    *(HopperConvolution(), PortableConvolution()),
    *(PortablePointwise(), PortableReduction(), PortableQuantize()),
]
