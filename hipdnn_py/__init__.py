"""A graph frontend in the manner of hipDNN and cuDNN frontend, on Triton kernels.

The names in `__all__` are the public API. The modules behind them may change.
"""

from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.dispatch.registry import get_registry
from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import Error, ErrorCode, HipdnnError
from hipdnn_py.graph import Graph
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ops.attention.attributes import (
    AttentionImplementation,
    DiagonalAlignment,
    SdpaAttributes,
    SdpaBackwardAttributes,
)
from hipdnn_py.ops.attention.backward import SdpaBwdNode
from hipdnn_py.ops.attention.forward import SdpaFwdNode
from hipdnn_py.ops.attributes import GraphAttributes
from hipdnn_py.ops.base import NodeType
from hipdnn_py.ops.block_scale import (
    BlockScaleDequantizeAttributes,
    BlockScaleDequantizeNode,
    BlockScaleQuantizeAttributes,
    BlockScaleQuantizeNode,
    mx_scale_dims,
)
from hipdnn_py.ops.convolution import (
    ConvDgradAttributes,
    ConvFpropAttributes,
    ConvolutionDgradNode,
    ConvolutionFpropNode,
    ConvolutionMode,
    ConvolutionWgradNode,
    ConvWgradAttributes,
)
from hipdnn_py.ops.matmul import MatmulAttributes, MatmulNode
from hipdnn_py.ops.pointwise import PointwiseAttributes, PointwiseNode
from hipdnn_py.ops.reduction import ReductionAttributes, ReductionMode, ReductionNode
from hipdnn_py.ops.views import (
    ReshapeAttributes,
    ReshapeNode,
    SliceAttributes,
    SliceNode,
    TransposeAttributes,
    TransposeNode,
)
from hipdnn_py.tensor import TensorAttributes

__version__ = "0.2.0"

# Their names in hipDNN's Python bindings.
Tensor = TensorAttributes
ConvolutionFpropAttributes = ConvFpropAttributes

__all__ = [
    "AttentionImplementation",
    "BlockScaleDequantizeAttributes",
    "BlockScaleDequantizeNode",
    "BlockScaleQuantizeAttributes",
    "BlockScaleQuantizeNode",
    "ConvDgradAttributes",
    "ConvFpropAttributes",
    "ConvWgradAttributes",
    "ConvolutionDgradNode",
    "ConvolutionFpropAttributes",
    "ConvolutionFpropNode",
    "ConvolutionMode",
    "ConvolutionWgradNode",
    "DataType",
    "DiagonalAlignment",
    "Error",
    "ErrorCode",
    "Graph",
    "GraphAttributes",
    "HipdnnError",
    "KernelKey",
    "MatmulAttributes",
    "MatmulNode",
    "NodeType",
    "PointwiseAttributes",
    "PointwiseMode",
    "PointwiseNode",
    "ReductionAttributes",
    "ReductionMode",
    "ReductionNode",
    "ReshapeAttributes",
    "ReshapeNode",
    "SdpaAttributes",
    "SdpaBackwardAttributes",
    "SdpaBwdNode",
    "SdpaFwdNode",
    "SliceAttributes",
    "SliceNode",
    "Target",
    "Tensor",
    "TensorAttributes",
    "TransposeAttributes",
    "TransposeNode",
    "get_registry",
    "mx_scale_dims",
]
