"""A graph frontend in the manner of hipDNN and cuDNN frontend, on Triton kernels.

The names in `__all__` are the public API. The modules behind them may change.
"""

# ruff: noqa: F401
import inspect

from hipdnn_py.dispatch.engine import AdjustableEngine, Engine, Step
from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.dispatch.registry import Registry, get_registry
from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import Error, ErrorCode, HipdnnError
from hipdnn_py.graph import Graph
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.segments import OffsetKind
from hipdnn_py.ir.sizes import Size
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
from hipdnn_py.ops.concatenate import ConcatenateAttributes
from hipdnn_py.ops.convolution import (
    ConvDgradAttributes,
    ConvFpropAttributes,
    ConvolutionDgradNode,
    ConvolutionFpropNode,
    ConvolutionMode,
    ConvolutionWgradNode,
    ConvWgradAttributes,
)
from hipdnn_py.ops.cross_entropy import CrossEntropyAttributes
from hipdnn_py.ops.dropout import DropoutAttributes
from hipdnn_py.ops.gather import EmbeddingAttributes, GatherAttributes, ScatterAddAttributes
from hipdnn_py.ops.grouped_matmul import (
    MoeGroupedMatmulAttributes,
    MoeGroupedMatmulBwdAttributes,
    MoeGroupedMatmulMode,
)
from hipdnn_py.ops.matmul import MatmulAttributes, MatmulNode
from hipdnn_py.ops.norms.base import NormFwdPhase
from hipdnn_py.ops.norms.batch import (
    BatchnormAttributes,
    BatchnormBackwardAttributes,
    BatchnormBackwardNode,
    BatchnormInferenceAttributes,
    BatchnormInferenceAttributesVarianceExt,
    BatchnormInferenceNode,
    BatchnormNode,
)
from hipdnn_py.ops.norms.genstats import GenstatsAttributes
from hipdnn_py.ops.norms.group import GroupnormAttributes
from hipdnn_py.ops.norms.instance import InstancenormAttributes, InstancenormBackwardAttributes
from hipdnn_py.ops.norms.layer import (
    LayernormAttributes,
    LayernormBackwardAttributes,
    LayernormBackwardNode,
    LayerNormNode,
)
from hipdnn_py.ops.norms.rms import (
    RMSNormAttributes,
    RMSNormBackwardAttributes,
    RMSNormBackwardNode,
    RMSNormNode,
)
from hipdnn_py.ops.pad import PadAttributes
from hipdnn_py.ops.pointwise import PointwiseAttributes, PointwiseNode
from hipdnn_py.ops.pooling.pool import AvgPoolAttributes, MaxPoolAttributes
from hipdnn_py.ops.pooling.resample import (
    PaddingMode,
    ResampleBwdAttributes,
    ResampleFwdAttributes,
    ResampleMode,
)
from hipdnn_py.ops.reduction import ReductionAttributes, ReductionMode, ReductionNode
from hipdnn_py.ops.rope import RopeAttributes
from hipdnn_py.ops.views import (
    ReshapeAttributes,
    ReshapeNode,
    SliceAttributes,
    SliceNode,
    TransposeAttributes,
    TransposeNode,
)
from hipdnn_py.preshuffling import preshuffle
from hipdnn_py.tensor import TensorAttributes
from hipdnn_py.version import __version__

# Their names in hipDNN's Python bindings.
Tensor = TensorAttributes
ConvolutionFpropAttributes = ConvFpropAttributes

__all__ = sorted(
    name for name, value in globals().items() if name[0] != "_" and not inspect.ismodule(value)
)
