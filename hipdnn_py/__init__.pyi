# Written by `python -m hipdnn_py.tools.stub`. Edit the ops, and not this file.
# mypy: disable-error-code="override, assignment"
# ruff: noqa: E501
import builtins
import collections.abc
import os
import typing
from typing import Any, Literal, overload

import torch
import torch.autograd
from typing_extensions import Self

import hipdnn_py
import hipdnn_py.dispatch.key
import hipdnn_py.dispatch.target
import hipdnn_py.dtypes
import hipdnn_py.errors
import hipdnn_py.ir.scalar.modes
import hipdnn_py.ir.segments
import hipdnn_py.ops.attention.attributes
import hipdnn_py.ops.attention.tangents
import hipdnn_py.ops.convolution
import hipdnn_py.ops.gradients
import hipdnn_py.ops.grouped_matmul
import hipdnn_py.ops.norms.base
import hipdnn_py.ops.pooling.resample
import hipdnn_py.ops.reduction
import hipdnn_py.ops.softmax
import hipdnn_py.runtime.plan
from hipdnn_py.dispatch.engine import AdjustableEngine as AdjustableEngine
from hipdnn_py.dispatch.engine import Engine as Engine
from hipdnn_py.dispatch.engine import Step as Step
from hipdnn_py.dispatch.key import KernelKey as KernelKey
from hipdnn_py.dispatch.registry import Registry as Registry
from hipdnn_py.dispatch.registry import get_registry as get_registry
from hipdnn_py.dispatch.target import Target as Target
from hipdnn_py.dtypes import DataType as DataType
from hipdnn_py.errors import Error as Error
from hipdnn_py.errors import ErrorCode as ErrorCode
from hipdnn_py.errors import HipdnnError as HipdnnError
from hipdnn_py.graph import Graph as _Graph
from hipdnn_py.ir.scalar.modes import PointwiseMode as PointwiseMode
from hipdnn_py.ir.segments import OffsetKind as OffsetKind
from hipdnn_py.ir.sizes.size import Size as Size
from hipdnn_py.ops.attention.attributes import AttentionImplementation as AttentionImplementation
from hipdnn_py.ops.attention.attributes import DiagonalAlignment as DiagonalAlignment
from hipdnn_py.ops.attention.attributes import SdpaAttributes as _SdpaAttributes
from hipdnn_py.ops.attention.attributes import SdpaBackwardAttributes as _SdpaBackwardAttributes
from hipdnn_py.ops.attention.backward import SdpaBwdNode as SdpaBwdNode
from hipdnn_py.ops.attention.forward import SdpaFwdNode as SdpaFwdNode
from hipdnn_py.ops.attributes import GraphAttributes as _GraphAttributes
from hipdnn_py.ops.base import NodeType as NodeType
from hipdnn_py.ops.block_scale import (
    BlockScaleDequantizeAttributes as _BlockScaleDequantizeAttributes,
)
from hipdnn_py.ops.block_scale import BlockScaleDequantizeNode as BlockScaleDequantizeNode
from hipdnn_py.ops.block_scale import BlockScaleQuantizeAttributes as _BlockScaleQuantizeAttributes
from hipdnn_py.ops.block_scale import BlockScaleQuantizeNode as BlockScaleQuantizeNode
from hipdnn_py.ops.block_scale import mx_scale_dims as mx_scale_dims
from hipdnn_py.ops.concatenate import ConcatenateAttributes as _ConcatenateAttributes
from hipdnn_py.ops.convolution import ConvDgradAttributes as _ConvDgradAttributes
from hipdnn_py.ops.convolution import ConvFpropAttributes as _ConvFpropAttributes
from hipdnn_py.ops.convolution import ConvolutionDgradNode as ConvolutionDgradNode
from hipdnn_py.ops.convolution import ConvolutionFpropNode as ConvolutionFpropNode
from hipdnn_py.ops.convolution import ConvolutionMode as ConvolutionMode
from hipdnn_py.ops.convolution import ConvolutionWgradNode as ConvolutionWgradNode
from hipdnn_py.ops.convolution import ConvWgradAttributes as _ConvWgradAttributes
from hipdnn_py.ops.cross_entropy import CrossEntropyAttributes as _CrossEntropyAttributes
from hipdnn_py.ops.dropout import DropoutAttributes as _DropoutAttributes
from hipdnn_py.ops.gather import EmbeddingAttributes as _EmbeddingAttributes
from hipdnn_py.ops.gather import GatherAttributes as _GatherAttributes
from hipdnn_py.ops.gather import ScatterAddAttributes as _ScatterAddAttributes
from hipdnn_py.ops.grouped_matmul import MoeGroupedMatmulAttributes as _MoeGroupedMatmulAttributes
from hipdnn_py.ops.grouped_matmul import (
    MoeGroupedMatmulBwdAttributes as _MoeGroupedMatmulBwdAttributes,
)
from hipdnn_py.ops.grouped_matmul import MoeGroupedMatmulMode as MoeGroupedMatmulMode
from hipdnn_py.ops.matmul import MatmulAttributes as _MatmulAttributes
from hipdnn_py.ops.matmul import MatmulNode as MatmulNode
from hipdnn_py.ops.norms.base import NormFwdPhase as NormFwdPhase
from hipdnn_py.ops.norms.batch import BatchnormAttributes as _BatchnormAttributes
from hipdnn_py.ops.norms.batch import BatchnormBackwardAttributes as _BatchnormBackwardAttributes
from hipdnn_py.ops.norms.batch import BatchnormBackwardNode as BatchnormBackwardNode
from hipdnn_py.ops.norms.batch import BatchnormInferenceAttributes as _BatchnormInferenceAttributes
from hipdnn_py.ops.norms.batch import (
    BatchnormInferenceAttributesVarianceExt as _BatchnormInferenceAttributesVarianceExt,
)
from hipdnn_py.ops.norms.batch import BatchnormInferenceNode as BatchnormInferenceNode
from hipdnn_py.ops.norms.batch import BatchnormNode as BatchnormNode
from hipdnn_py.ops.norms.genstats import GenstatsAttributes as _GenstatsAttributes
from hipdnn_py.ops.norms.group import GroupnormAttributes as _GroupnormAttributes
from hipdnn_py.ops.norms.instance import InstancenormAttributes as _InstancenormAttributes
from hipdnn_py.ops.norms.instance import (
    InstancenormBackwardAttributes as _InstancenormBackwardAttributes,
)
from hipdnn_py.ops.norms.layer import LayernormAttributes as _LayernormAttributes
from hipdnn_py.ops.norms.layer import LayernormBackwardAttributes as _LayernormBackwardAttributes
from hipdnn_py.ops.norms.layer import LayernormBackwardNode as LayernormBackwardNode
from hipdnn_py.ops.norms.layer import LayerNormNode as LayerNormNode
from hipdnn_py.ops.norms.rms import RMSNormAttributes as _RMSNormAttributes
from hipdnn_py.ops.norms.rms import RMSNormBackwardAttributes as _RMSNormBackwardAttributes
from hipdnn_py.ops.norms.rms import RMSNormBackwardNode as RMSNormBackwardNode
from hipdnn_py.ops.norms.rms import RMSNormNode as RMSNormNode
from hipdnn_py.ops.pad import PadAttributes as _PadAttributes
from hipdnn_py.ops.pointwise import PointwiseAttributes as _PointwiseAttributes
from hipdnn_py.ops.pointwise import PointwiseNode as PointwiseNode
from hipdnn_py.ops.pooling.pool import AvgPoolAttributes as _AvgPoolAttributes
from hipdnn_py.ops.pooling.pool import MaxPoolAttributes as _MaxPoolAttributes
from hipdnn_py.ops.pooling.resample import PaddingMode as PaddingMode
from hipdnn_py.ops.pooling.resample import ResampleBwdAttributes as _ResampleBwdAttributes
from hipdnn_py.ops.pooling.resample import ResampleFwdAttributes as _ResampleFwdAttributes
from hipdnn_py.ops.pooling.resample import ResampleMode as ResampleMode
from hipdnn_py.ops.reduction import ReductionAttributes as _ReductionAttributes
from hipdnn_py.ops.reduction import ReductionMode as ReductionMode
from hipdnn_py.ops.reduction import ReductionNode as ReductionNode
from hipdnn_py.ops.rope import RopeAttributes as _RopeAttributes
from hipdnn_py.ops.views import ReshapeAttributes as _ReshapeAttributes
from hipdnn_py.ops.views import ReshapeNode as ReshapeNode
from hipdnn_py.ops.views import SliceAttributes as _SliceAttributes
from hipdnn_py.ops.views import SliceNode as SliceNode
from hipdnn_py.ops.views import TransposeAttributes as _TransposeAttributes
from hipdnn_py.ops.views import TransposeNode as TransposeNode
from hipdnn_py.preshuffling import preshuffle as preshuffle
from hipdnn_py.tensor import TensorAttributes as _TensorAttributes

__version__: str
__all__ = [
    "AdjustableEngine",
    "AttentionImplementation",
    "AvgPoolAttributes",
    "BatchnormAttributes",
    "BatchnormBackwardAttributes",
    "BatchnormBackwardNode",
    "BatchnormInferenceAttributes",
    "BatchnormInferenceAttributesVarianceExt",
    "BatchnormInferenceNode",
    "BatchnormNode",
    "BlockScaleDequantizeAttributes",
    "BlockScaleDequantizeNode",
    "BlockScaleQuantizeAttributes",
    "BlockScaleQuantizeNode",
    "ConcatenateAttributes",
    "ConvDgradAttributes",
    "ConvFpropAttributes",
    "ConvWgradAttributes",
    "ConvolutionDgradNode",
    "ConvolutionFpropAttributes",
    "ConvolutionFpropNode",
    "ConvolutionMode",
    "ConvolutionWgradNode",
    "CrossEntropyAttributes",
    "DataType",
    "DiagonalAlignment",
    "DropoutAttributes",
    "EmbeddingAttributes",
    "Engine",
    "Error",
    "ErrorCode",
    "GatherAttributes",
    "GenstatsAttributes",
    "Graph",
    "GraphAttributes",
    "GroupnormAttributes",
    "HipdnnError",
    "InstancenormAttributes",
    "InstancenormBackwardAttributes",
    "KernelKey",
    "LayerNormNode",
    "LayernormAttributes",
    "LayernormBackwardAttributes",
    "LayernormBackwardNode",
    "MatmulAttributes",
    "MatmulNode",
    "MaxPoolAttributes",
    "MoeGroupedMatmulAttributes",
    "MoeGroupedMatmulBwdAttributes",
    "MoeGroupedMatmulMode",
    "NodeType",
    "NormFwdPhase",
    "OffsetKind",
    "PadAttributes",
    "PaddingMode",
    "PointwiseAttributes",
    "PointwiseMode",
    "PointwiseNode",
    "RMSNormAttributes",
    "RMSNormBackwardAttributes",
    "RMSNormBackwardNode",
    "RMSNormNode",
    "ReductionAttributes",
    "ReductionMode",
    "ReductionNode",
    "Registry",
    "ResampleBwdAttributes",
    "ResampleFwdAttributes",
    "ResampleMode",
    "ReshapeAttributes",
    "ReshapeNode",
    "RopeAttributes",
    "ScatterAddAttributes",
    "SdpaAttributes",
    "SdpaBackwardAttributes",
    "SdpaBwdNode",
    "SdpaFwdNode",
    "Size",
    "SliceAttributes",
    "SliceNode",
    "Step",
    "Target",
    "Tensor",
    "TensorAttributes",
    "TransposeAttributes",
    "TransposeNode",
    "get_registry",
    "mx_scale_dims",
    "preshuffle",
]

class AvgPoolAttributes(_AvgPoolAttributes):
    """The ports and options of `Graph.avg_pool`.

    Attributes:
        count_include_pad: Whether the padding counts as zeros in the average."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    window: int | collections.abc.Sequence[int]
    """The window's size on each spatial axis, which are axes 2 and up."""
    stride: int | collections.abc.Sequence[int]
    """How far it moves. Left out, that is its own size."""
    pre_padding: int | collections.abc.Sequence[int]
    """How far it may reach before the start of each axis."""
    post_padding: int | collections.abc.Sequence[int]
    """How far it may reach past the end."""
    x: hipdnn_py.TensorAttributes | None
    """A batch of images, `[N, C, ...]`, with 1 to 3 spatial axes."""
    y: hipdnn_py.TensorAttributes | None
    """The result."""
    ceil_mode: bool
    """Whether a last window counts that overhangs the end."""
    count_include_pad: bool
    """Whether the padding counts as zeros in the average."""
    padding: int | collections.abc.Sequence[int]
    """Sets `pre_padding` and `post_padding` to the same."""
    def get_ceil_mode(self) -> bool:
        """Returns `ceil_mode`. Whether a last window counts that overhangs the end."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_count_include_pad(self) -> bool:
        """Returns `count_include_pad`. Whether the padding counts as zeros in the average."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_padding(self) -> int | collections.abc.Sequence[int]:
        """Returns `padding`. Sets `pre_padding` and `post_padding` to the same."""
    def get_post_padding(self) -> int | collections.abc.Sequence[int]:
        """Returns `post_padding`. How far it may reach past the end."""
    def get_pre_padding(self) -> int | collections.abc.Sequence[int]:
        """Returns `pre_padding`. How far it may reach before the start of each axis."""
    def get_stride(self) -> int | collections.abc.Sequence[int]:
        """Returns `stride`. How far it moves. Left out, that is its own size."""
    def get_window(self) -> int | collections.abc.Sequence[int]:
        """Returns `window`. The window's size on each spatial axis, which are axes 2 and up."""
    def get_x(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `x`. A batch of images, `[N, C, ...]`, with 1 to 3 spatial axes."""
    def get_y(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `y`. The result."""
    def set_ceil_mode(self, value: bool) -> Self:
        """Sets `ceil_mode`, and returns self. Whether a last window counts that overhangs the end."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_count_include_pad(self, value: bool) -> Self:
        """Sets `count_include_pad`, and returns self. Whether the padding counts as zeros in the average."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_padding(self, padding: int | collections.abc.Sequence[int]) -> Self:
        """Sets `pre_padding` and `post_padding` to the same, and returns self."""
    def set_post_padding(self, value: int | collections.abc.Sequence[int]) -> Self:
        """Sets `post_padding`, and returns self. How far it may reach past the end."""
    def set_pre_padding(self, value: int | collections.abc.Sequence[int]) -> Self:
        """Sets `pre_padding`, and returns self. How far it may reach before the start of each axis."""
    def set_stride(self, value: int | collections.abc.Sequence[int]) -> Self:
        """Sets `stride`, and returns self. How far it moves. Left out, that is its own size."""
    def set_window(self, value: int | collections.abc.Sequence[int]) -> Self:
        """Sets `window`, and returns self. The window's size on each spatial axis, which are axes 2 and up."""
    def set_x(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `x`, and returns self. A batch of images, `[N, C, ...]`, with 1 to 3 spatial axes."""
    def set_y(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `y`, and returns self. The result."""

class BatchnormAttributes(_BatchnormAttributes):
    """The ports and options of `Graph.batchnorm`.

    Attributes:
        mean: Each channel's mean over the batch.
        prev_running_mean: The running mean before this step.
        prev_running_variance: The running variance before this step.
        momentum: The weight of this batch in the running statistics.
        next_running_mean: The running mean after this step. It may share the buffer of the old one.
        next_running_variance: The same for the variance. As in PyTorch, it takes the unbiased one.
        peer_stats: hipDNN's buffers for statistics across GPUs, which are not implemented."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    x: hipdnn_py.TensorAttributes | None
    """The tensor to normalize."""
    scale: hipdnn_py.TensorAttributes | None
    """The factor of the normalized values."""
    epsilon: hipdnn_py.TensorAttributes | None
    """What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    bias: hipdnn_py.TensorAttributes | None
    """What is added last. It has the dims of `scale`."""
    y: hipdnn_py.TensorAttributes | None
    """The result."""
    inv_variance: hipdnn_py.TensorAttributes | None
    """`1 / sqrt(variance + epsilon)`, with size 1 on the normalized axes."""
    mean: hipdnn_py.TensorAttributes | None
    """Each channel's mean over the batch."""
    prev_running_mean: hipdnn_py.TensorAttributes | None
    """The running mean before this step."""
    prev_running_variance: hipdnn_py.TensorAttributes | None
    """The running variance before this step."""
    momentum: hipdnn_py.TensorAttributes | None
    """The weight of this batch in the running statistics."""
    next_running_mean: hipdnn_py.TensorAttributes | None
    """The running mean after this step. It may share the buffer of the old one."""
    next_running_variance: hipdnn_py.TensorAttributes | None
    """The same for the variance. As in PyTorch, it takes the unbiased one."""
    peer_stats: collections.abc.Sequence[hipdnn_py.TensorAttributes]
    """hipDNN's buffers for statistics across GPUs, which are not implemented."""
    def get_bias(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `bias`. What is added last. It has the dims of `scale`."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_epsilon(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `epsilon`. What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    def get_inv_variance(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `inv_variance`. `1 / sqrt(variance + epsilon)`, with size 1 on the normalized axes."""
    def get_mean(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `mean`. Each channel's mean over the batch."""
    def get_momentum(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `momentum`. The weight of this batch in the running statistics."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_next_running_mean(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `next_running_mean`. The running mean after this step. It may share the buffer of the old one."""
    def get_next_running_variance(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `next_running_variance`. The same for the variance. As in PyTorch, it takes the unbiased one."""
    def get_peer_stats(self) -> collections.abc.Sequence[hipdnn_py.TensorAttributes]:
        """Returns `peer_stats`. hipDNN's buffers for statistics across GPUs, which are not implemented."""
    def get_prev_running_mean(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `prev_running_mean`. The running mean before this step."""
    def get_prev_running_variance(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `prev_running_variance`. The running variance before this step."""
    def get_scale(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `scale`. The factor of the normalized values."""
    def get_x(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `x`. The tensor to normalize."""
    def get_y(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `y`. The result."""
    def set_bias(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `bias`, and returns self. What is added last. It has the dims of `scale`."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_epsilon(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `epsilon`, and returns self. What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    def set_inv_variance(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `inv_variance`, and returns self. `1 / sqrt(variance + epsilon)`, with size 1 on the normalized axes."""
    def set_mean(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `mean`, and returns self. Each channel's mean over the batch."""
    def set_momentum(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `momentum`, and returns self. The weight of this batch in the running statistics."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_next_running_mean(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `next_running_mean`, and returns self. The running mean after this step. It may share the buffer of the old one."""
    def set_next_running_variance(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `next_running_variance`, and returns self. The same for the variance. As in PyTorch, it takes the unbiased one."""
    def set_peer_stats(self, value: collections.abc.Sequence[hipdnn_py.TensorAttributes]) -> Self:
        """Sets `peer_stats`, and returns self. hipDNN's buffers for statistics across GPUs, which are not implemented."""
    def set_prev_running_mean(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `prev_running_mean`, and returns self. The running mean before this step."""
    def set_prev_running_variance(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `prev_running_variance`, and returns self. The running variance before this step."""
    def set_previous_running_stats(
        self,
        mean: hipdnn_py.TensorAttributes,
        variance: hipdnn_py.TensorAttributes,
        momentum: hipdnn_py.TensorAttributes | float,
    ) -> Self:
        """Sets the three inputs that the running statistics need, and returns self."""
    def set_scale(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `scale`, and returns self. The factor of the normalized values."""
    def set_x(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `x`, and returns self. The tensor to normalize."""
    def set_y(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `y`, and returns self. The result."""

class BatchnormBackwardAttributes(_BatchnormBackwardAttributes):
    """The ports and options of `Graph.batchnorm_backward`.

    Attributes:
        peer_stats: hipDNN's buffers for statistics across GPUs, which are not implemented."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    x: hipdnn_py.TensorAttributes | None
    """The tensor to normalize."""
    scale: hipdnn_py.TensorAttributes | None
    """The factor of the normalized values."""
    epsilon: hipdnn_py.TensorAttributes | None
    """What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    dy: hipdnn_py.TensorAttributes | None
    """The gradient of the norm's result."""
    inv_variance: hipdnn_py.TensorAttributes | None
    """From the forward node. Left out, the statistics are computed again."""
    dx: hipdnn_py.TensorAttributes | None
    """The gradient of `x`."""
    dscale: hipdnn_py.TensorAttributes | None
    """The gradient of `scale`."""
    dbias: hipdnn_py.TensorAttributes | None
    """The gradient of the bias."""
    mean: hipdnn_py.TensorAttributes | None
    """From the forward node. Give both statistics, or neither."""
    peer_stats: collections.abc.Sequence[hipdnn_py.TensorAttributes]
    """hipDNN's buffers for statistics across GPUs, which are not implemented."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_dbias(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dbias`. The gradient of the bias."""
    def get_dscale(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dscale`. The gradient of `scale`."""
    def get_dx(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dx`. The gradient of `x`."""
    def get_dy(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dy`. The gradient of the norm's result."""
    def get_epsilon(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `epsilon`. What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    def get_inv_variance(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `inv_variance`. From the forward node. Left out, the statistics are computed again."""
    def get_mean(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `mean`. From the forward node. Give both statistics, or neither."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_peer_stats(self) -> collections.abc.Sequence[hipdnn_py.TensorAttributes]:
        """Returns `peer_stats`. hipDNN's buffers for statistics across GPUs, which are not implemented."""
    def get_scale(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `scale`. The factor of the normalized values."""
    def get_x(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `x`. The tensor to normalize."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_dbias(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dbias`, and returns self. The gradient of the bias."""
    def set_dscale(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dscale`, and returns self. The gradient of `scale`."""
    def set_dx(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dx`, and returns self. The gradient of `x`."""
    def set_dy(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dy`, and returns self. The gradient of the norm's result."""
    def set_epsilon(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `epsilon`, and returns self. What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    def set_inv_variance(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `inv_variance`, and returns self. From the forward node. Left out, the statistics are computed again."""
    def set_mean(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `mean`, and returns self. From the forward node. Give both statistics, or neither."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_peer_stats(self, value: collections.abc.Sequence[hipdnn_py.TensorAttributes]) -> Self:
        """Sets `peer_stats`, and returns self. hipDNN's buffers for statistics across GPUs, which are not implemented."""
    def set_saved_mean_and_inv_variance(
        self, mean: hipdnn_py.TensorAttributes, inv_variance: hipdnn_py.TensorAttributes
    ) -> Self:
        """Sets both statistics, and returns self."""
    def set_scale(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `scale`, and returns self. The factor of the normalized values."""
    def set_x(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `x`, and returns self. The tensor to normalize."""

class BatchnormInferenceAttributes(_BatchnormInferenceAttributes):
    """The ports and options of `Graph.batchnorm_inference`.

    Attributes:
        inv_variance: Each channel's `1 / sqrt(variance + epsilon)`. So this op takes no epsilon."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    x: hipdnn_py.TensorAttributes | None
    """The tensor to normalize."""
    scale: hipdnn_py.TensorAttributes | None
    """The factor of the normalized values."""
    epsilon: hipdnn_py.TensorAttributes | None
    """What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    mean: hipdnn_py.TensorAttributes | None
    """Each channel's running mean."""
    bias: hipdnn_py.TensorAttributes | None
    """What is added last."""
    y: hipdnn_py.TensorAttributes | None
    """The result."""
    inv_variance: hipdnn_py.TensorAttributes | None
    """Each channel's `1 / sqrt(variance + epsilon)`. So this op takes no epsilon."""
    def get_bias(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `bias`. What is added last."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_epsilon(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `epsilon`. What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    def get_inv_variance(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `inv_variance`. Each channel's `1 / sqrt(variance + epsilon)`. So this op takes no epsilon."""
    def get_mean(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `mean`. Each channel's running mean."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_scale(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `scale`. The factor of the normalized values."""
    def get_x(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `x`. The tensor to normalize."""
    def get_y(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `y`. The result."""
    def set_bias(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `bias`, and returns self. What is added last."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_epsilon(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `epsilon`, and returns self. What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    def set_inv_variance(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `inv_variance`, and returns self. Each channel's `1 / sqrt(variance + epsilon)`. So this op takes no epsilon."""
    def set_mean(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `mean`, and returns self. Each channel's running mean."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_scale(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `scale`, and returns self. The factor of the normalized values."""
    def set_x(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `x`, and returns self. The tensor to normalize."""
    def set_y(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `y`, and returns self. The result."""

class BatchnormInferenceAttributesVarianceExt(_BatchnormInferenceAttributesVarianceExt):
    """The ports and options of `Graph.batchnorm_inference_variance_ext`.

    Attributes:
        variance: Each channel's running variance."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    x: hipdnn_py.TensorAttributes | None
    """The tensor to normalize."""
    scale: hipdnn_py.TensorAttributes | None
    """The factor of the normalized values."""
    epsilon: hipdnn_py.TensorAttributes | None
    """What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    mean: hipdnn_py.TensorAttributes | None
    """Each channel's running mean."""
    bias: hipdnn_py.TensorAttributes | None
    """What is added last."""
    y: hipdnn_py.TensorAttributes | None
    """The result."""
    variance: hipdnn_py.TensorAttributes | None
    """Each channel's running variance."""
    def get_bias(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `bias`. What is added last."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_epsilon(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `epsilon`. What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    def get_mean(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `mean`. Each channel's running mean."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_scale(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `scale`. The factor of the normalized values."""
    def get_variance(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `variance`. Each channel's running variance."""
    def get_x(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `x`. The tensor to normalize."""
    def get_y(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `y`. The result."""
    def set_bias(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `bias`, and returns self. What is added last."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_epsilon(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `epsilon`, and returns self. What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    def set_mean(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `mean`, and returns self. Each channel's running mean."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_scale(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `scale`, and returns self. The factor of the normalized values."""
    def set_variance(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `variance`, and returns self. Each channel's running variance."""
    def set_x(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `x`, and returns self. The tensor to normalize."""
    def set_y(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `y`, and returns self. The result."""

class BlockScaleDequantizeAttributes(_BlockScaleDequantizeAttributes):
    """The ports and options of `Graph.block_scale_dequantize`.

    Attributes:
        x: The narrow values.
        scale: A scale for each block, with or without padding.
        y: The scaled values.
        block_size: The size of a block on each of the last axes, such as `[1, 32]`.
        is_negative_scale: Whether to multiply by `2^-scale`, in place of `scale`.
        is_preshuffled: Whether `x` has 4-bit values in the order that `preshuffle` gives them."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    x: hipdnn_py.TensorAttributes | None
    """The narrow values."""
    scale: hipdnn_py.TensorAttributes | None
    """A scale for each block, with or without padding."""
    y: hipdnn_py.TensorAttributes | None
    """The scaled values."""
    block_size: collections.abc.Sequence[int] | int
    """The size of a block on each of the last axes, such as `[1, 32]`."""
    is_negative_scale: bool
    """Whether to multiply by `2^-scale`, in place of `scale`."""
    is_preshuffled: bool
    """Whether `x` has 4-bit values in the order that `preshuffle` gives them."""
    def get_block_size(self) -> collections.abc.Sequence[int] | int:
        """Returns `block_size`. The size of a block on each of the last axes, such as `[1, 32]`."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_is_negative_scale(self) -> bool:
        """Returns `is_negative_scale`. Whether to multiply by `2^-scale`, in place of `scale`."""
    def get_is_preshuffled(self) -> bool:
        """Returns `is_preshuffled`. Whether `x` has 4-bit values in the order that `preshuffle` gives them."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_scale(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `scale`. A scale for each block, with or without padding."""
    def get_x(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `x`. The narrow values."""
    def get_y(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `y`. The scaled values."""
    def set_block_size(self, value: collections.abc.Sequence[int] | int) -> Self:
        """Sets `block_size`, and returns self. The size of a block on each of the last axes, such as `[1, 32]`."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_is_negative_scale(self, value: bool) -> Self:
        """Sets `is_negative_scale`, and returns self. Whether to multiply by `2^-scale`, in place of `scale`."""
    def set_is_preshuffled(self, value: bool) -> Self:
        """Sets `is_preshuffled`, and returns self. Whether `x` has 4-bit values in the order that `preshuffle` gives them."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_scale(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `scale`, and returns self. A scale for each block, with or without padding."""
    def set_x(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `x`, and returns self. The narrow values."""
    def set_y(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `y`, and returns self. The scaled values."""

class BlockScaleQuantizeAttributes(_BlockScaleQuantizeAttributes):
    """The ports and options of `Graph.block_scale_quantize`.

    Attributes:
        x: The values to quantize.
        y: The narrow values. They are `FP8_E4M3` unless you set their type.
        scale: A scale for each block, padded as `mx_scale_dims` says. It is `FP8_E8M0` unless set.
        block_size: How many consecutive elements share a scale: 32 for MX, and 16 for NVFP4.
        axis: The axis along which the blocks lie, which defaults to the last.
        transpose: Whether both results are dense along `axis`, in place of following `x`.
        round_scale_down: Whether scales follow the OCP rule, under which large values may clip."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    x: hipdnn_py.TensorAttributes | None
    """The values to quantize."""
    y: hipdnn_py.TensorAttributes | None
    """The narrow values. They are `FP8_E4M3` unless you set their type."""
    scale: hipdnn_py.TensorAttributes | None
    """A scale for each block, padded as `mx_scale_dims` says. It is `FP8_E8M0` unless set."""
    block_size: int | None
    """How many consecutive elements share a scale: 32 for MX, and 16 for NVFP4."""
    axis: int | None
    """The axis along which the blocks lie, which defaults to the last."""
    transpose: bool
    """Whether both results are dense along `axis`, in place of following `x`."""
    round_scale_down: bool
    """Whether scales follow the OCP rule, under which large values may clip."""
    def get_axis(self) -> int | None:
        """Returns `axis`. The axis along which the blocks lie, which defaults to the last."""
    def get_block_size(self) -> int | None:
        """Returns `block_size`. How many consecutive elements share a scale: 32 for MX, and 16 for NVFP4."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_round_scale_down(self) -> bool:
        """Returns `round_scale_down`. Whether scales follow the OCP rule, under which large values may clip."""
    def get_scale(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `scale`. A scale for each block, padded as `mx_scale_dims` says. It is `FP8_E8M0` unless set."""
    def get_transpose(self) -> bool:
        """Returns `transpose`. Whether both results are dense along `axis`, in place of following `x`."""
    def get_x(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `x`. The values to quantize."""
    def get_y(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `y`. The narrow values. They are `FP8_E4M3` unless you set their type."""
    def set_axis(self, value: int | None) -> Self:
        """Sets `axis`, and returns self. The axis along which the blocks lie, which defaults to the last."""
    def set_block_size(self, value: int | None) -> Self:
        """Sets `block_size`, and returns self. How many consecutive elements share a scale: 32 for MX, and 16 for NVFP4."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_round_scale_down(self, value: bool) -> Self:
        """Sets `round_scale_down`, and returns self. Whether scales follow the OCP rule, under which large values may clip."""
    def set_scale(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `scale`, and returns self. A scale for each block, padded as `mx_scale_dims` says. It is `FP8_E8M0` unless set."""
    def set_transpose(self, value: bool) -> Self:
        """Sets `transpose`, and returns self. Whether both results are dense along `axis`, in place of following `x`."""
    def set_x(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `x`, and returns self. The values to quantize."""
    def set_y(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `y`, and returns self. The narrow values. They are `FP8_E4M3` unless you set their type."""

class ConcatenateAttributes(_ConcatenateAttributes):
    """The ports and options of `Graph.concatenate`.

    Attributes:
        inputs: The tensors to join. They have the same dims, except on the axis.
        y: The result.
        axis: The axis along which they follow each other."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    inputs: collections.abc.Sequence[hipdnn_py.TensorAttributes]
    """The tensors to join. They have the same dims, except on the axis."""
    y: hipdnn_py.TensorAttributes | None
    """The result."""
    axis: int
    """The axis along which they follow each other."""
    def get_axis(self) -> int:
        """Returns `axis`. The axis along which they follow each other."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_inputs(self) -> collections.abc.Sequence[hipdnn_py.TensorAttributes]:
        """Returns `inputs`. The tensors to join. They have the same dims, except on the axis."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_y(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `y`. The result."""
    def set_axis(self, value: int) -> Self:
        """Sets `axis`, and returns self. The axis along which they follow each other."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_inputs(self, value: collections.abc.Sequence[hipdnn_py.TensorAttributes]) -> Self:
        """Sets `inputs`, and returns self. The tensors to join. They have the same dims, except on the axis."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_y(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `y`, and returns self. The result."""

class ConvDgradAttributes(_ConvDgradAttributes):
    """The ports and options of `Graph.conv_dgrad`.

    Attributes:
        dy: The gradient of the forward convolution's output.
        w: Its filters.
        dx: The gradient of its image."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    pre_padding: collections.abc.Sequence[int] | int
    """The zeros before the image: a count for each spatial axis, or one for all."""
    post_padding: collections.abc.Sequence[int] | int
    """The zeros after the image. Both default to 0."""
    stride: collections.abc.Sequence[int] | int
    """The distance in the image between outputs, which defaults to 1."""
    dilation: collections.abc.Sequence[int] | int
    """The distance in the image between a filter's elements, which defaults to 1."""
    convolution_mode: hipdnn_py.ops.convolution.ConvolutionMode
    """`CROSS_CORRELATION` is PyTorch's, and `CONVOLUTION` reverses the filters."""
    allow_tf32: bool
    """Whether float32 operands may be rounded to TF32, which is much faster."""
    dy: hipdnn_py.TensorAttributes | None
    """The gradient of the forward convolution's output."""
    w: hipdnn_py.TensorAttributes | None
    """Its filters."""
    dx: hipdnn_py.TensorAttributes | None
    """The gradient of its image."""
    padding: collections.abc.Sequence[int] | int
    """Sets both paddings at once."""
    def get_allow_tf32(self) -> bool:
        """Returns `allow_tf32`. Whether float32 operands may be rounded to TF32, which is much faster."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_convolution_mode(self) -> hipdnn_py.ops.convolution.ConvolutionMode:
        """Returns `convolution_mode`. `CROSS_CORRELATION` is PyTorch's, and `CONVOLUTION` reverses the filters."""
    def get_dilation(self) -> collections.abc.Sequence[int] | int:
        """Returns `dilation`. The distance in the image between a filter's elements, which defaults to 1."""
    def get_dx(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dx`. The gradient of its image."""
    def get_dy(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dy`. The gradient of the forward convolution's output."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_padding(self) -> collections.abc.Sequence[int] | int:
        """Returns `padding`. Sets both paddings at once."""
    def get_post_padding(self) -> collections.abc.Sequence[int] | int:
        """Returns `post_padding`. The zeros after the image. Both default to 0."""
    def get_pre_padding(self) -> collections.abc.Sequence[int] | int:
        """Returns `pre_padding`. The zeros before the image: a count for each spatial axis, or one for all."""
    def get_stride(self) -> collections.abc.Sequence[int] | int:
        """Returns `stride`. The distance in the image between outputs, which defaults to 1."""
    def get_w(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `w`. Its filters."""
    def set_allow_tf32(self, value: bool) -> Self:
        """Sets `allow_tf32`, and returns self. Whether float32 operands may be rounded to TF32, which is much faster."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_convolution_mode(self, value: hipdnn_py.ops.convolution.ConvolutionMode) -> Self:
        """Sets `convolution_mode`, and returns self. `CROSS_CORRELATION` is PyTorch's, and `CONVOLUTION` reverses the filters."""
    def set_dilation(self, value: collections.abc.Sequence[int] | int) -> Self:
        """Sets `dilation`, and returns self. The distance in the image between a filter's elements, which defaults to 1."""
    def set_dx(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dx`, and returns self. The gradient of its image."""
    def set_dy(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dy`, and returns self. The gradient of the forward convolution's output."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_padding(self, padding: collections.abc.Sequence[int] | int) -> Self:
        """Sets `pre_padding` and `post_padding`, and returns self."""
    def set_post_padding(self, value: collections.abc.Sequence[int] | int) -> Self:
        """Sets `post_padding`, and returns self. The zeros after the image. Both default to 0."""
    def set_pre_padding(self, value: collections.abc.Sequence[int] | int) -> Self:
        """Sets `pre_padding`, and returns self. The zeros before the image: a count for each spatial axis, or one for all."""
    def set_stride(self, value: collections.abc.Sequence[int] | int) -> Self:
        """Sets `stride`, and returns self. The distance in the image between outputs, which defaults to 1."""
    def set_w(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `w`, and returns self. Its filters."""

class ConvFpropAttributes(_ConvFpropAttributes):
    """The ports and options of `Graph.conv_fprop`.

    Attributes:
        x: The image, `[N, C, *image]`.
        w: The filters, `[K, C / groups, *filter]`. The channels of `x` and `w` give the groups.
        y: The output, `[N, K, *output]`."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    pre_padding: collections.abc.Sequence[int] | int
    """The zeros before the image: a count for each spatial axis, or one for all."""
    post_padding: collections.abc.Sequence[int] | int
    """The zeros after the image. Both default to 0."""
    stride: collections.abc.Sequence[int] | int
    """The distance in the image between outputs, which defaults to 1."""
    dilation: collections.abc.Sequence[int] | int
    """The distance in the image between a filter's elements, which defaults to 1."""
    convolution_mode: hipdnn_py.ops.convolution.ConvolutionMode
    """`CROSS_CORRELATION` is PyTorch's, and `CONVOLUTION` reverses the filters."""
    allow_tf32: bool
    """Whether float32 operands may be rounded to TF32, which is much faster."""
    x: hipdnn_py.TensorAttributes | None
    """The image, `[N, C, *image]`."""
    w: hipdnn_py.TensorAttributes | None
    """The filters, `[K, C / groups, *filter]`. The channels of `x` and `w` give the groups."""
    y: hipdnn_py.TensorAttributes | None
    """The output, `[N, K, *output]`."""
    padding: collections.abc.Sequence[int] | int
    """Sets both paddings at once."""
    def get_allow_tf32(self) -> bool:
        """Returns `allow_tf32`. Whether float32 operands may be rounded to TF32, which is much faster."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_convolution_mode(self) -> hipdnn_py.ops.convolution.ConvolutionMode:
        """Returns `convolution_mode`. `CROSS_CORRELATION` is PyTorch's, and `CONVOLUTION` reverses the filters."""
    def get_dilation(self) -> collections.abc.Sequence[int] | int:
        """Returns `dilation`. The distance in the image between a filter's elements, which defaults to 1."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_padding(self) -> collections.abc.Sequence[int] | int:
        """Returns `padding`. Sets both paddings at once."""
    def get_post_padding(self) -> collections.abc.Sequence[int] | int:
        """Returns `post_padding`. The zeros after the image. Both default to 0."""
    def get_pre_padding(self) -> collections.abc.Sequence[int] | int:
        """Returns `pre_padding`. The zeros before the image: a count for each spatial axis, or one for all."""
    def get_stride(self) -> collections.abc.Sequence[int] | int:
        """Returns `stride`. The distance in the image between outputs, which defaults to 1."""
    def get_w(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `w`. The filters, `[K, C / groups, *filter]`. The channels of `x` and `w` give the groups."""
    def get_x(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `x`. The image, `[N, C, *image]`."""
    def get_y(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `y`. The output, `[N, K, *output]`."""
    def set_allow_tf32(self, value: bool) -> Self:
        """Sets `allow_tf32`, and returns self. Whether float32 operands may be rounded to TF32, which is much faster."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_convolution_mode(self, value: hipdnn_py.ops.convolution.ConvolutionMode) -> Self:
        """Sets `convolution_mode`, and returns self. `CROSS_CORRELATION` is PyTorch's, and `CONVOLUTION` reverses the filters."""
    def set_dilation(self, value: collections.abc.Sequence[int] | int) -> Self:
        """Sets `dilation`, and returns self. The distance in the image between a filter's elements, which defaults to 1."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_padding(self, padding: collections.abc.Sequence[int] | int) -> Self:
        """Sets `pre_padding` and `post_padding`, and returns self."""
    def set_post_padding(self, value: collections.abc.Sequence[int] | int) -> Self:
        """Sets `post_padding`, and returns self. The zeros after the image. Both default to 0."""
    def set_pre_padding(self, value: collections.abc.Sequence[int] | int) -> Self:
        """Sets `pre_padding`, and returns self. The zeros before the image: a count for each spatial axis, or one for all."""
    def set_stride(self, value: collections.abc.Sequence[int] | int) -> Self:
        """Sets `stride`, and returns self. The distance in the image between outputs, which defaults to 1."""
    def set_w(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `w`, and returns self. The filters, `[K, C / groups, *filter]`. The channels of `x` and `w` give the groups."""
    def set_x(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `x`, and returns self. The image, `[N, C, *image]`."""
    def set_y(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `y`, and returns self. The output, `[N, K, *output]`."""

class ConvWgradAttributes(_ConvWgradAttributes):
    """The ports and options of `Graph.conv_wgrad`.

    Attributes:
        x: The forward convolution's image.
        dy: The gradient of its output.
        dw: The gradient of its filters."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    pre_padding: collections.abc.Sequence[int] | int
    """The zeros before the image: a count for each spatial axis, or one for all."""
    post_padding: collections.abc.Sequence[int] | int
    """The zeros after the image. Both default to 0."""
    stride: collections.abc.Sequence[int] | int
    """The distance in the image between outputs, which defaults to 1."""
    dilation: collections.abc.Sequence[int] | int
    """The distance in the image between a filter's elements, which defaults to 1."""
    convolution_mode: hipdnn_py.ops.convolution.ConvolutionMode
    """`CROSS_CORRELATION` is PyTorch's, and `CONVOLUTION` reverses the filters."""
    allow_tf32: bool
    """Whether float32 operands may be rounded to TF32, which is much faster."""
    x: hipdnn_py.TensorAttributes | None
    """The forward convolution's image."""
    dy: hipdnn_py.TensorAttributes | None
    """The gradient of its output."""
    dw: hipdnn_py.TensorAttributes | None
    """The gradient of its filters."""
    padding: collections.abc.Sequence[int] | int
    """Sets both paddings at once."""
    def get_allow_tf32(self) -> bool:
        """Returns `allow_tf32`. Whether float32 operands may be rounded to TF32, which is much faster."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_convolution_mode(self) -> hipdnn_py.ops.convolution.ConvolutionMode:
        """Returns `convolution_mode`. `CROSS_CORRELATION` is PyTorch's, and `CONVOLUTION` reverses the filters."""
    def get_dilation(self) -> collections.abc.Sequence[int] | int:
        """Returns `dilation`. The distance in the image between a filter's elements, which defaults to 1."""
    def get_dw(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dw`. The gradient of its filters."""
    def get_dy(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dy`. The gradient of its output."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_padding(self) -> collections.abc.Sequence[int] | int:
        """Returns `padding`. Sets both paddings at once."""
    def get_post_padding(self) -> collections.abc.Sequence[int] | int:
        """Returns `post_padding`. The zeros after the image. Both default to 0."""
    def get_pre_padding(self) -> collections.abc.Sequence[int] | int:
        """Returns `pre_padding`. The zeros before the image: a count for each spatial axis, or one for all."""
    def get_stride(self) -> collections.abc.Sequence[int] | int:
        """Returns `stride`. The distance in the image between outputs, which defaults to 1."""
    def get_x(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `x`. The forward convolution's image."""
    def set_allow_tf32(self, value: bool) -> Self:
        """Sets `allow_tf32`, and returns self. Whether float32 operands may be rounded to TF32, which is much faster."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_convolution_mode(self, value: hipdnn_py.ops.convolution.ConvolutionMode) -> Self:
        """Sets `convolution_mode`, and returns self. `CROSS_CORRELATION` is PyTorch's, and `CONVOLUTION` reverses the filters."""
    def set_dilation(self, value: collections.abc.Sequence[int] | int) -> Self:
        """Sets `dilation`, and returns self. The distance in the image between a filter's elements, which defaults to 1."""
    def set_dw(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dw`, and returns self. The gradient of its filters."""
    def set_dy(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dy`, and returns self. The gradient of its output."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_padding(self, padding: collections.abc.Sequence[int] | int) -> Self:
        """Sets `pre_padding` and `post_padding`, and returns self."""
    def set_post_padding(self, value: collections.abc.Sequence[int] | int) -> Self:
        """Sets `post_padding`, and returns self. The zeros after the image. Both default to 0."""
    def set_pre_padding(self, value: collections.abc.Sequence[int] | int) -> Self:
        """Sets `pre_padding`, and returns self. The zeros before the image: a count for each spatial axis, or one for all."""
    def set_stride(self, value: collections.abc.Sequence[int] | int) -> Self:
        """Sets `stride`, and returns self. The distance in the image between outputs, which defaults to 1."""
    def set_x(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `x`, and returns self. The forward convolution's image."""

class CrossEntropyAttributes(_CrossEntropyAttributes):
    """The ports and options of `Graph.cross_entropy`.

    Attributes:
        logits: A score for each class, in each row.
        labels: Each row's class, as INT32 or INT64, with the dims of the logits less their axis of
            classes. A label that is no class, and is not ignored, makes the loss NaN.
        weight: A weight for each class.
        loss: The result.
        axis: The axis of the classes. PyTorch's function always takes axis 1.
        ignore_index: Rows with this label have no loss and no gradient.
        label_smoothing: The share of each target that is spread over all classes.
        reduction: "none" gives each row's loss, and "sum" their sum. "mean" divides that by the
            total weight of the labels."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    logits: hipdnn_py.TensorAttributes | None
    """A score for each class, in each row."""
    labels: hipdnn_py.TensorAttributes | None
    """Each row's class, as INT32 or INT64, with the dims of the logits less their axis of classes. A label that is no class, and is not ignored, makes the loss NaN."""
    weight: hipdnn_py.TensorAttributes | None
    """A weight for each class."""
    loss: hipdnn_py.TensorAttributes | None
    """The result."""
    axis: int
    """The axis of the classes. PyTorch's function always takes axis 1."""
    ignore_index: int
    """Rows with this label have no loss and no gradient."""
    label_smoothing: float
    """The share of each target that is spread over all classes."""
    reduction: str
    """"none" gives each row's loss, and "sum" their sum. "mean" divides that by the total weight of the labels."""
    def get_axis(self) -> int:
        """Returns `axis`. The axis of the classes. PyTorch's function always takes axis 1."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_ignore_index(self) -> int:
        """Returns `ignore_index`. Rows with this label have no loss and no gradient."""
    def get_label_smoothing(self) -> float:
        """Returns `label_smoothing`. The share of each target that is spread over all classes."""
    def get_labels(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `labels`. Each row's class, as INT32 or INT64, with the dims of the logits less their axis of classes. A label that is no class, and is not ignored, makes the loss NaN."""
    def get_logits(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `logits`. A score for each class, in each row."""
    def get_loss(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `loss`. The result."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_reduction(self) -> str:
        """Returns `reduction`. "none" gives each row's loss, and "sum" their sum. "mean" divides that by the total weight of the labels."""
    def get_weight(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `weight`. A weight for each class."""
    def set_axis(self, value: int) -> Self:
        """Sets `axis`, and returns self. The axis of the classes. PyTorch's function always takes axis 1."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_ignore_index(self, value: int) -> Self:
        """Sets `ignore_index`, and returns self. Rows with this label have no loss and no gradient."""
    def set_label_smoothing(self, value: float) -> Self:
        """Sets `label_smoothing`, and returns self. The share of each target that is spread over all classes."""
    def set_labels(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `labels`, and returns self. Each row's class, as INT32 or INT64, with the dims of the logits less their axis of classes. A label that is no class, and is not ignored, makes the loss NaN."""
    def set_logits(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `logits`, and returns self. A score for each class, in each row."""
    def set_loss(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `loss`, and returns self. The result."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_reduction(self, value: str) -> Self:
        """Sets `reduction`, and returns self. "none" gives each row's loss, and "sum" their sum. "mean" divides that by the total weight of the labels."""
    def set_weight(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `weight`, and returns self. A weight for each class."""

class DropoutAttributes(_DropoutAttributes):
    """The ports and options of `Graph.dropout`.

    Attributes:
        x: The values to drop from.
        seed: An integer, or a tensor of one. The mask follows from it, the offset and the dims.
        offset: The same. It is 0 unless set. Give each node and each step its own.
        y: The result.
        probability: The chance that an element is dropped."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    x: hipdnn_py.TensorAttributes | None
    """The values to drop from."""
    seed: hipdnn_py.TensorAttributes | None
    """An integer, or a tensor of one. The mask follows from it, the offset and the dims."""
    offset: hipdnn_py.TensorAttributes | None
    """The same. It is 0 unless set. Give each node and each step its own."""
    y: hipdnn_py.TensorAttributes | None
    """The result."""
    probability: float
    """The chance that an element is dropped."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_offset(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `offset`. The same. It is 0 unless set. Give each node and each step its own."""
    def get_probability(self) -> float:
        """Returns `probability`. The chance that an element is dropped."""
    def get_seed(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `seed`. An integer, or a tensor of one. The mask follows from it, the offset and the dims."""
    def get_x(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `x`. The values to drop from."""
    def get_y(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `y`. The result."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_offset(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `offset`, and returns self. The same. It is 0 unless set. Give each node and each step its own."""
    def set_probability(self, value: float) -> Self:
        """Sets `probability`, and returns self. The chance that an element is dropped."""
    def set_seed(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `seed`, and returns self. An integer, or a tensor of one. The mask follows from it, the offset and the dims."""
    def set_x(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `x`, and returns self. The values to drop from."""
    def set_y(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `y`, and returns self. The result."""

class EmbeddingAttributes(_EmbeddingAttributes):
    """The ports of `Graph.embedding`.

    Attributes:
        x: The tensor that the indices point into.
        indices: INT32 or INT64. One that is negative or too large makes what depends on it NaN.
        y: The result."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    x: hipdnn_py.TensorAttributes | None
    """The tensor that the indices point into."""
    indices: hipdnn_py.TensorAttributes | None
    """INT32 or INT64. One that is negative or too large makes what depends on it NaN."""
    y: hipdnn_py.TensorAttributes | None
    """The result."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_indices(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `indices`. INT32 or INT64. One that is negative or too large makes what depends on it NaN."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_x(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `x`. The tensor that the indices point into."""
    def get_y(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `y`. The result."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_indices(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `indices`, and returns self. INT32 or INT64. One that is negative or too large makes what depends on it NaN."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_x(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `x`, and returns self. The tensor that the indices point into."""
    def set_y(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `y`, and returns self. The result."""

class GatherAttributes(_GatherAttributes):
    """The ports and options of `Graph.gather`.

    Attributes:
        axis: The axis of `x` that the indices count along."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    x: hipdnn_py.TensorAttributes | None
    """The tensor that the indices point into."""
    indices: hipdnn_py.TensorAttributes | None
    """INT32 or INT64. One that is negative or too large makes what depends on it NaN."""
    y: hipdnn_py.TensorAttributes | None
    """The result."""
    axis: int
    """The axis of `x` that the indices count along."""
    def get_axis(self) -> int:
        """Returns `axis`. The axis of `x` that the indices count along."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_indices(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `indices`. INT32 or INT64. One that is negative or too large makes what depends on it NaN."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_x(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `x`. The tensor that the indices point into."""
    def get_y(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `y`. The result."""
    def set_axis(self, value: int) -> Self:
        """Sets `axis`, and returns self. The axis of `x` that the indices count along."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_indices(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `indices`, and returns self. INT32 or INT64. One that is negative or too large makes what depends on it NaN."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_x(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `x`, and returns self. The tensor that the indices point into."""
    def set_y(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `y`, and returns self. The result."""

class GenstatsAttributes(_GenstatsAttributes):
    """The ports of `Graph.genstats`.

    Attributes:
        x: A batch, with its channels on axis 1.
        sum: Each channel's sum, `[1, C, 1, ...]`.
        sq_sum: Each channel's sum of squares."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    x: hipdnn_py.TensorAttributes | None
    """A batch, with its channels on axis 1."""
    sum: hipdnn_py.TensorAttributes | None
    """Each channel's sum, `[1, C, 1, ...]`."""
    sq_sum: hipdnn_py.TensorAttributes | None
    """Each channel's sum of squares."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_sq_sum(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `sq_sum`. Each channel's sum of squares."""
    def get_sum(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `sum`. Each channel's sum, `[1, C, 1, ...]`."""
    def get_x(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `x`. A batch, with its channels on axis 1."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_sq_sum(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `sq_sum`, and returns self. Each channel's sum of squares."""
    def set_sum(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `sum`, and returns self. Each channel's sum, `[1, C, 1, ...]`."""
    def set_x(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `x`, and returns self. A batch, with its channels on axis 1."""

class Graph(_Graph):
    """A computation on tensors: declare it, `build` it once, and `execute` it as often as you like.

    Each op is a method that adds a node and returns its results. They are virtual, which means that
    they have no buffer, until you call `set_output(True)` on them. A built graph keeps its meaning:
    edits of its tensors wait for the next build.

    Args:
        name: The title of its picture.
        io_data_type: The type of the inputs and outputs that have none of their own.
        intermediate_data_type: The same for virtual tensors. Unset, each op chooses, as in PyTorch.
        compute_data_type: The least precise type that nodes may compute in.
        strict_hipdnn: Whether to refuse the graphs and options that hipDNN refuses.
        batch_invariant: Whether a row must get the same bits in any batch, which is slower."""

    name: str
    """The title of its picture."""
    io_data_type: hipdnn_py.dtypes.DataType
    """The type of the inputs and outputs that have none of their own."""
    intermediate_data_type: hipdnn_py.dtypes.DataType
    """The same for virtual tensors. Unset, each op chooses, as in PyTorch."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that nodes may compute in."""
    strict_hipdnn: bool
    """Whether to refuse the graphs and options that hipDNN refuses."""
    batch_invariant: bool
    """Whether a row must get the same bits in any batch, which is slower."""
    def abs(
        self,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `abs`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def adalayernorm(
        self,
        x: hipdnn_py.TensorAttributes,
        scale: hipdnn_py.TensorAttributes | hipdnn_py.LayernormAttributes | None = None,
        bias: hipdnn_py.TensorAttributes | hipdnn_py.LayernormAttributes | None = None,
        attributes: hipdnn_py.LayernormAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        epsilon: hipdnn_py.TensorAttributes | float | None = None,
        y: hipdnn_py.TensorAttributes | None = None,
        inv_variance: hipdnn_py.TensorAttributes | None = None,
        forward_phase: hipdnn_py.ops.norms.base.NormFwdPhase = hipdnn_py.ops.norms.base.NormFwdPhase.NOT_SET,
        mean: hipdnn_py.TensorAttributes | None = None,
        normalized_dim_count: int = 0,
    ) -> tuple[
        hipdnn_py.TensorAttributes,
        hipdnn_py.TensorAttributes | None,
        hipdnn_py.TensorAttributes | None,
    ]:
        """A layer norm in which each sample, along axis 0, has its own scale and bias.

        Args:
            x: The tensor to normalize.
            scale: The factor of the normalized values.
            bias: What is added last. It has the dims of `scale`.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            epsilon: What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set.
            y: The result.
            inv_variance: `1 / sqrt(variance + epsilon)`, with size 1 on the normalized axes.
            forward_phase: `TRAINING` returns the statistics too. Otherwise they are None.
            mean: The mean, with size 1 on the normalized axes.
            normalized_dim_count: How many of the last axes are normalized. Left at 0, they are the axes on which `scale` is not 1, or with no scale the last one."""
    def adalayernorm_backward(
        self,
        dy: hipdnn_py.TensorAttributes,
        x: hipdnn_py.TensorAttributes,
        scale: hipdnn_py.TensorAttributes,
        attributes: hipdnn_py.LayernormBackwardAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        epsilon: hipdnn_py.TensorAttributes | float | None = None,
        inv_variance: hipdnn_py.TensorAttributes | None = None,
        dx: hipdnn_py.TensorAttributes | None = None,
        dscale: hipdnn_py.TensorAttributes | None = None,
        dbias: hipdnn_py.TensorAttributes | None = None,
        mean: hipdnn_py.TensorAttributes | None = None,
        normalized_dim_count: int = 0,
    ) -> tuple[hipdnn_py.TensorAttributes, hipdnn_py.TensorAttributes, hipdnn_py.TensorAttributes]:
        """Returns the gradients of an adaptive layer norm's input, scale and bias.

        Args:
            dy: The gradient of the norm's result.
            x: The tensor to normalize.
            scale: The factor of the normalized values.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            epsilon: What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set.
            inv_variance: From the forward node. Left out, the statistics are computed again.
            dx: The gradient of `x`.
            dscale: The gradient of `scale`.
            dbias: The gradient of the bias.
            mean: From the forward node. Give both statistics, or neither.
            normalized_dim_count: As for the forward node."""
    def add(
        self,
        a: hipdnn_py.TensorAttributes | float,
        b: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `add`, as PyTorch does.

        Args:
            a: An operand. Operands broadcast as in NumPy, and a number is a constant.
            b: The second operand.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def add_square(
        self,
        a: hipdnn_py.TensorAttributes | float,
        b: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `a + b * b`.

        Args:
            a: An operand. Operands broadcast as in NumPy, and a number is a constant.
            b: The second operand.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def avg_pool(
        self,
        x: hipdnn_py.TensorAttributes,
        window: int | collections.abc.Sequence[int] | hipdnn_py.AvgPoolAttributes = (),
        attributes: hipdnn_py.AvgPoolAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        stride: int | collections.abc.Sequence[int] = (),
        pre_padding: int | collections.abc.Sequence[int] = 0,
        post_padding: int | collections.abc.Sequence[int] = 0,
        y: hipdnn_py.TensorAttributes | None = None,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        padding: int | collections.abc.Sequence[int] = 0,
    ) -> hipdnn_py.TensorAttributes:
        """Returns the mean of each window.

        Args:
            x: A batch of images, `[N, C, ...]`, with 1 to 3 spatial axes.
            window: The window's size on each spatial axis, which are axes 2 and up.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            stride: How far it moves. Left out, that is its own size.
            pre_padding: How far it may reach before the start of each axis.
            post_padding: How far it may reach past the end.
            y: The result.
            ceil_mode: Whether a last window counts that overhangs the end.
            count_include_pad: Whether the padding counts as zeros in the average.
            padding: Sets `pre_padding` and `post_padding` to the same."""
    def batchnorm(
        self,
        x: hipdnn_py.TensorAttributes,
        scale: hipdnn_py.TensorAttributes | hipdnn_py.BatchnormAttributes | None = None,
        bias: hipdnn_py.TensorAttributes | hipdnn_py.BatchnormAttributes | None = None,
        attributes: hipdnn_py.BatchnormAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        epsilon: hipdnn_py.TensorAttributes | float | None = None,
        y: hipdnn_py.TensorAttributes | None = None,
        inv_variance: hipdnn_py.TensorAttributes | None = None,
        mean: hipdnn_py.TensorAttributes | None = None,
        prev_running_mean: hipdnn_py.TensorAttributes | None = None,
        prev_running_variance: hipdnn_py.TensorAttributes | None = None,
        momentum: hipdnn_py.TensorAttributes | float | None = None,
        next_running_mean: hipdnn_py.TensorAttributes | None = None,
        next_running_variance: hipdnn_py.TensorAttributes | None = None,
        peer_stats: collections.abc.Sequence[hipdnn_py.TensorAttributes] = (),
    ) -> tuple[
        hipdnn_py.TensorAttributes,
        hipdnn_py.TensorAttributes | None,
        hipdnn_py.TensorAttributes | None,
        hipdnn_py.TensorAttributes | None,
        hipdnn_py.TensorAttributes | None,
    ]:
        """Normalizes each channel, which is axis 1, by its statistics over the batch.

        Returns the result, the mean, the inverse variance, and the next running mean and variance. The
        last two are None unless you give the previous ones and a momentum.

        Args:
            x: The tensor to normalize.
            scale: The factor of the normalized values.
            bias: What is added last. It has the dims of `scale`.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            epsilon: What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set.
            y: The result.
            inv_variance: `1 / sqrt(variance + epsilon)`, with size 1 on the normalized axes.
            mean: Each channel's mean over the batch.
            prev_running_mean: The running mean before this step.
            prev_running_variance: The running variance before this step.
            momentum: The weight of this batch in the running statistics.
            next_running_mean: The running mean after this step. It may share the buffer of the old one.
            next_running_variance: The same for the variance. As in PyTorch, it takes the unbiased one.
            peer_stats: hipDNN's buffers for statistics across GPUs, which are not implemented."""
    def batchnorm_backward(
        self,
        dy: hipdnn_py.TensorAttributes,
        x: hipdnn_py.TensorAttributes,
        scale: hipdnn_py.TensorAttributes,
        attributes: hipdnn_py.BatchnormBackwardAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        epsilon: hipdnn_py.TensorAttributes | float | None = None,
        inv_variance: hipdnn_py.TensorAttributes | None = None,
        dx: hipdnn_py.TensorAttributes | None = None,
        dscale: hipdnn_py.TensorAttributes | None = None,
        dbias: hipdnn_py.TensorAttributes | None = None,
        mean: hipdnn_py.TensorAttributes | None = None,
        peer_stats: collections.abc.Sequence[hipdnn_py.TensorAttributes] = (),
    ) -> tuple[hipdnn_py.TensorAttributes, hipdnn_py.TensorAttributes, hipdnn_py.TensorAttributes]:
        """Returns the gradients of a batch norm's input, scale and bias.

        Args:
            dy: The gradient of the norm's result.
            x: The tensor to normalize.
            scale: The factor of the normalized values.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            epsilon: What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set.
            inv_variance: From the forward node. Left out, the statistics are computed again.
            dx: The gradient of `x`.
            dscale: The gradient of `scale`.
            dbias: The gradient of the bias.
            mean: From the forward node. Give both statistics, or neither.
            peer_stats: hipDNN's buffers for statistics across GPUs, which are not implemented."""
    def batchnorm_inference(
        self,
        x: hipdnn_py.TensorAttributes,
        mean: hipdnn_py.TensorAttributes,
        inv_variance: hipdnn_py.TensorAttributes,
        scale: hipdnn_py.TensorAttributes,
        bias: hipdnn_py.TensorAttributes,
        attributes: hipdnn_py.BatchnormInferenceAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        epsilon: hipdnn_py.TensorAttributes | float | None = None,
        y: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """Applies a batch norm with a given mean and inverse variance.

        Args:
            x: The tensor to normalize.
            mean: Each channel's running mean.
            inv_variance: Each channel's `1 / sqrt(variance + epsilon)`. So this op takes no epsilon.
            scale: The factor of the normalized values.
            bias: What is added last.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            epsilon: What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set.
            y: The result."""
    def batchnorm_inference_variance_ext(
        self,
        x: hipdnn_py.TensorAttributes,
        mean: hipdnn_py.TensorAttributes,
        variance: hipdnn_py.TensorAttributes,
        scale: hipdnn_py.TensorAttributes,
        bias: hipdnn_py.TensorAttributes,
        epsilon: hipdnn_py.TensorAttributes
        | float
        | hipdnn_py.BatchnormInferenceAttributesVarianceExt
        | None = None,
        attributes: hipdnn_py.BatchnormInferenceAttributesVarianceExt | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        y: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """Applies a batch norm with a given mean and variance, as PyTorch does in `eval` mode.

        Args:
            x: The tensor to normalize.
            mean: Each channel's running mean.
            variance: Each channel's running variance.
            scale: The factor of the normalized values.
            bias: What is added last.
            epsilon: What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            y: The result."""
    def bias(
        self,
        input: hipdnn_py.TensorAttributes | float,
        bias: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `input + bias`.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            bias: The second operand.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def binary_select(
        self,
        input0: hipdnn_py.TensorAttributes | float,
        input1: hipdnn_py.TensorAttributes | float,
        mask: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `input0` where `mask` is true, and otherwise `input1`.

        Args:
            input0: The second operand.
            input1: The third operand.
            mask: An operand. Operands broadcast as in NumPy, and a number is a constant.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def block_scale_dequantize(
        self,
        x: hipdnn_py.TensorAttributes,
        scale: hipdnn_py.TensorAttributes,
        attributes: hipdnn_py.BlockScaleDequantizeAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        y: hipdnn_py.TensorAttributes | None = None,
        block_size: collections.abc.Sequence[int] | int = (),
        is_negative_scale: bool = False,
        is_preshuffled: bool = False,
    ) -> hipdnn_py.TensorAttributes:
        """Multiplies each element by its block's scale. It fuses into a matmul that reads it.

        Args:
            x: The narrow values.
            scale: A scale for each block, with or without padding.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            y: The scaled values.
            block_size: The size of a block on each of the last axes, such as `[1, 32]`.
            is_negative_scale: Whether to multiply by `2^-scale`, in place of `scale`.
            is_preshuffled: Whether `x` has 4-bit values in the order that `preshuffle` gives them."""
    def block_scale_quantize(
        self,
        x: hipdnn_py.TensorAttributes,
        attributes: hipdnn_py.BlockScaleQuantizeAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        y: hipdnn_py.TensorAttributes | None = None,
        scale: hipdnn_py.TensorAttributes | None = None,
        block_size: int | None = None,
        axis: int | None = None,
        transpose: bool = False,
        round_scale_down: bool = False,
    ) -> tuple[hipdnn_py.TensorAttributes, hipdnn_py.TensorAttributes]:
        """Returns narrow values, and a scale for each block of them. By default, that is MXFP8.

        Args:
            x: The values to quantize.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            y: The narrow values. They are `FP8_E4M3` unless you set their type.
            scale: A scale for each block, padded as `mx_scale_dims` says. It is `FP8_E8M0` unless set.
            block_size: How many consecutive elements share a scale: 32 for MX, and 16 for NVFP4.
            axis: The axis along which the blocks lie, which defaults to the last.
            transpose: Whether both results are dense along `axis`, in place of following `x`.
            round_scale_down: Whether scales follow the OCP rule, under which large values may clip."""
    def build(
        self,
        device: torch.device | str | int | None = None,
        backend: str | None = None,
        tune: bool = False,
        *,
        target: hipdnn_py.dispatch.target.Target | str | None = None,
        tier: str | None = None,
    ) -> None:
        """Runs every step from `validate` to `build_plans`. If one fails, an earlier build stays.

        Args:
            device: Defaults to that of the `tensor_like` buffers, else the current GPU or the CPU.
            backend: "triton" or "reference". Defaults to Triton on a GPU.
            tune: Time the candidates for each kernel, and remember the winners.
            target: In place of a device, an architecture such as "sm_90". The graph then compiles
                with no GPU and can be inspected, but not executed.
            tier: "portable" or "hopper", to use no other tier for the ops that it has kernels for."""
    def build_operation_graph(self) -> None:
        """Validates the graph, gives every tensor a uid, and freezes the result."""
    def build_plans(self, *, tune: bool = False) -> None:
        """Chooses and compiles the kernels. `tune` times the candidates, and keeps the fastest."""
    def build_variants(self) -> None:
        """Builds for all values of its sizes, from `min` to `max`. No `execute` then compiles."""
    def candidates(self, node: str | None = None) -> list[hipdnn_py.dispatch.key.KernelKey]:
        """The kernels that could run the graph, or the node of this name. Compiles nothing."""
    def ceil(
        self,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `ceil`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def check_support(self) -> hipdnn_py.errors.Error:
        """Says whether the backend can run the graph, and if not, why. Compiles nothing."""
    def cmp_eq(
        self,
        input: hipdnn_py.TensorAttributes | float,
        comparison: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `input == comparison`.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            comparison: The second operand.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def cmp_ge(
        self,
        input: hipdnn_py.TensorAttributes | float,
        comparison: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `input >= comparison`.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            comparison: The second operand.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def cmp_gt(
        self,
        input: hipdnn_py.TensorAttributes | float,
        comparison: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `input > comparison`.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            comparison: The second operand.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def cmp_le(
        self,
        input: hipdnn_py.TensorAttributes | float,
        comparison: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `input <= comparison`.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            comparison: The second operand.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def cmp_lt(
        self,
        input: hipdnn_py.TensorAttributes | float,
        comparison: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `input < comparison`.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            comparison: The second operand.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def cmp_neq(
        self,
        input: hipdnn_py.TensorAttributes | float,
        comparison: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `input != comparison`.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            comparison: The second operand.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def concatenate(
        self,
        inputs: collections.abc.Sequence[hipdnn_py.TensorAttributes],
        axis: int | hipdnn_py.ConcatenateAttributes = 0,
        attributes: hipdnn_py.ConcatenateAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        y: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """Joins tensors along an axis, as `torch.cat` does.

        Args:
            inputs: The tensors to join. They have the same dims, except on the axis.
            axis: The axis along which they follow each other.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            y: The result."""
    def conv_dgrad(
        self,
        dy: hipdnn_py.TensorAttributes,
        w: hipdnn_py.TensorAttributes,
        attributes: hipdnn_py.ConvDgradAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        pre_padding: collections.abc.Sequence[int] | int = (),
        post_padding: collections.abc.Sequence[int] | int = (),
        stride: collections.abc.Sequence[int] | int = (),
        dilation: collections.abc.Sequence[int] | int = (),
        convolution_mode: hipdnn_py.ops.convolution.ConvolutionMode = hipdnn_py.ops.convolution.ConvolutionMode.CROSS_CORRELATION,
        allow_tf32: bool = False,
        dx: hipdnn_py.TensorAttributes | None = None,
        padding: collections.abc.Sequence[int] | int = (),
    ) -> hipdnn_py.TensorAttributes:
        """Returns the gradient of a convolution's image. With strides or groups, set its dims.

        Args:
            dy: The gradient of the forward convolution's output.
            w: Its filters.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            pre_padding: The zeros before the image: a count for each spatial axis, or one for all.
            post_padding: The zeros after the image. Both default to 0.
            stride: The distance in the image between outputs, which defaults to 1.
            dilation: The distance in the image between a filter's elements, which defaults to 1.
            convolution_mode: `CROSS_CORRELATION` is PyTorch's, and `CONVOLUTION` reverses the filters.
            allow_tf32: Whether float32 operands may be rounded to TF32, which is much faster.
            dx: The gradient of its image.
            padding: Sets both paddings at once."""
    def conv_fprop(
        self,
        x: hipdnn_py.TensorAttributes,
        w: hipdnn_py.TensorAttributes,
        attributes: hipdnn_py.ConvFpropAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        pre_padding: collections.abc.Sequence[int] | int = (),
        post_padding: collections.abc.Sequence[int] | int = (),
        stride: collections.abc.Sequence[int] | int = (),
        dilation: collections.abc.Sequence[int] | int = (),
        convolution_mode: hipdnn_py.ops.convolution.ConvolutionMode = hipdnn_py.ops.convolution.ConvolutionMode.CROSS_CORRELATION,
        allow_tf32: bool = False,
        y: hipdnn_py.TensorAttributes | None = None,
        padding: collections.abc.Sequence[int] | int = (),
    ) -> hipdnn_py.TensorAttributes:
        """Convolves a batch of images, of one or more spatial axes, with filters.

        Args:
            x: The image, `[N, C, *image]`.
            w: The filters, `[K, C / groups, *filter]`. The channels of `x` and `w` give the groups.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            pre_padding: The zeros before the image: a count for each spatial axis, or one for all.
            post_padding: The zeros after the image. Both default to 0.
            stride: The distance in the image between outputs, which defaults to 1.
            dilation: The distance in the image between a filter's elements, which defaults to 1.
            convolution_mode: `CROSS_CORRELATION` is PyTorch's, and `CONVOLUTION` reverses the filters.
            allow_tf32: Whether float32 operands may be rounded to TF32, which is much faster.
            y: The output, `[N, K, *output]`.
            padding: Sets both paddings at once."""
    def conv_wgrad(
        self,
        dy: hipdnn_py.TensorAttributes,
        x: hipdnn_py.TensorAttributes,
        attributes: hipdnn_py.ConvWgradAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        pre_padding: collections.abc.Sequence[int] | int = (),
        post_padding: collections.abc.Sequence[int] | int = (),
        stride: collections.abc.Sequence[int] | int = (),
        dilation: collections.abc.Sequence[int] | int = (),
        convolution_mode: hipdnn_py.ops.convolution.ConvolutionMode = hipdnn_py.ops.convolution.ConvolutionMode.CROSS_CORRELATION,
        allow_tf32: bool = False,
        dw: hipdnn_py.TensorAttributes | None = None,
        padding: collections.abc.Sequence[int] | int = (),
    ) -> hipdnn_py.TensorAttributes:
        """Returns the gradient of a convolution's filters. With strides or groups, set its dims.

        Args:
            dy: The gradient of its output.
            x: The forward convolution's image.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            pre_padding: The zeros before the image: a count for each spatial axis, or one for all.
            post_padding: The zeros after the image. Both default to 0.
            stride: The distance in the image between outputs, which defaults to 1.
            dilation: The distance in the image between a filter's elements, which defaults to 1.
            convolution_mode: `CROSS_CORRELATION` is PyTorch's, and `CONVOLUTION` reverses the filters.
            allow_tf32: Whether float32 operands may be rounded to TF32, which is much faster.
            dw: The gradient of its filters.
            padding: Sets both paddings at once."""
    def cos(
        self,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `cos`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def create_execution_plans(
        self,
        device: torch.device | str | int | None = None,
        backend: str | None = None,
        *,
        target: hipdnn_py.dispatch.target.Target | str | None = None,
        tier: str | None = None,
    ) -> None:
        """Chooses the device and the backend. `build` describes the arguments."""
    def cross_entropy(
        self,
        logits: hipdnn_py.TensorAttributes,
        labels: hipdnn_py.TensorAttributes,
        attributes: hipdnn_py.CrossEntropyAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        weight: hipdnn_py.TensorAttributes | None = None,
        loss: hipdnn_py.TensorAttributes | None = None,
        axis: int = -1,
        ignore_index: int = -100,
        label_smoothing: float = 0.0,
        reduction: str = "mean",
    ) -> hipdnn_py.TensorAttributes:
        """Returns the negative logarithm of the softmax at each row's label, as PyTorch does.

        Args:
            logits: A score for each class, in each row.
            labels: Each row's class, as INT32 or INT64, with the dims of the logits less their axis of classes. A label that is no class, and is not ignored, makes the loss NaN.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            weight: A weight for each class.
            loss: The result.
            axis: The axis of the classes. PyTorch's function always takes axis 1.
            ignore_index: Rows with this label have no loss and no gradient.
            label_smoothing: The share of each target that is spread over all classes.
            reduction: "none" gives each row's loss, and "sum" their sum. "mean" divides that by the total weight of the labels."""
    def div(
        self,
        a: hipdnn_py.TensorAttributes | float,
        b: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `div`, as PyTorch does.

        Args:
            a: An operand. Operands broadcast as in NumPy, and a number is a constant.
            b: The second operand.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def dropout(
        self,
        x: hipdnn_py.TensorAttributes,
        probability: float | hipdnn_py.DropoutAttributes = 0.5,
        attributes: hipdnn_py.DropoutAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        seed: hipdnn_py.TensorAttributes | float | None = None,
        offset: hipdnn_py.TensorAttributes | float | None = None,
        y: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """Sets elements to 0 at random, and scales the others up so that the mean stays.

        No mask is stored, since the gradient draws the same one again.

        Args:
            x: The values to drop from.
            probability: The chance that an element is dropped.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            seed: An integer, or a tensor of one. The mask follows from it, the offset and the dims.
            offset: The same. It is 0 unless set. Give each node and each step its own.
            y: The result."""
    def elu(
        self,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
        elu_alpha: float | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `elu`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result.
            elu_alpha: ELU's factor for negative inputs, which is 1 unless set."""
    def elu_backward(
        self,
        loss: hipdnn_py.TensorAttributes | float,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
        elu_alpha: float | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `loss` times the derivative of `elu` at `input`.

        Args:
            loss: An operand. Operands broadcast as in NumPy, and a number is a constant.
            input: The second operand.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result.
            elu_alpha: ELU's factor for negative inputs, which is 1 unless set."""
    def embedding(
        self,
        x: hipdnn_py.TensorAttributes,
        indices: hipdnn_py.TensorAttributes,
        attributes: hipdnn_py.EmbeddingAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        y: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """Looks up a row of the table `x`, which is `[entries, width]`, for each index.

        Args:
            x: The tensor that the indices point into.
            indices: INT32 or INT64. One that is negative or too large makes what depends on it NaN.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            y: The result."""
    def erf(
        self,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `erf`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def execute(
        self,
        pack: collections.abc.Mapping[Any, Any],
        workspace: object = None,
        *,
        check_lengths: bool = False,
        sizes: collections.abc.Mapping[str, int] | None = None,
    ) -> dict[hipdnn_py.TensorAttributes, torch.Tensor]:
        """Runs the built graph on the current stream, and returns each output's buffer.

        Args:
            pack: Maps each input, or its uid or name, to a torch tensor or DLPack object with the
                declared type, dims and strides. Outputs that it leaves out are allocated.
            workspace: A buffer of `get_workspace_size()` bytes. Left out, it is allocated.
            check_lengths: First read sequence lengths, offsets, labels and indices back from the
                device, and raise if one is wrong.
            sizes: By name, the value of each `Size` that no input's dims give."""
    def exp(
        self,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `exp`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def explain(self, *, source: bool = False, ir: bool = False) -> str:
        """Says what was fused, which kernels run it, and why a faster engine was passed over.

        Args:
            source: Add the code that was generated for the pointwise nodes.
            ir: Add the IR that the backend got, after its passes."""
    def fill_missing_properties(self, other: GraphAttributes) -> Self:
        """Takes over from `other` whatever is still unset."""
    def find_tensor(self, key: int | str) -> hipdnn_py.TensorAttributes:
        """The one tensor that has this uid or name."""
    def floor(
        self,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `floor`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def floor_div(
        self,
        a: hipdnn_py.TensorAttributes | float,
        b: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `a // b`, which is exact on integers. An integer over 0 gives 0.

        Args:
            a: An operand. Operands broadcast as in NumPy, and a number is a constant.
            b: The second operand.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def gather(
        self,
        x: hipdnn_py.TensorAttributes,
        indices: hipdnn_py.TensorAttributes,
        axis: int | hipdnn_py.GatherAttributes = 0,
        attributes: hipdnn_py.GatherAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        y: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """Takes the elements of `x` at the `indices` along an axis, as `torch.take_along_dim` does.

        The two have one rank, and broadcast on the other axes. So `[1, K, 1]` indices select K slices.

        Args:
            x: The tensor that the indices point into.
            indices: INT32 or INT64. One that is negative or too large makes what depends on it NaN.
            axis: The axis of `x` that the indices count along.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            y: The result."""
    def gelu(
        self,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `gelu`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def gelu_approx_tanh(
        self,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes GELU's approximation by tanh.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def gelu_approx_tanh_backward(
        self,
        loss: hipdnn_py.TensorAttributes | float,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `loss` times the derivative of `gelu_approx_tanh` at `input`.

        Args:
            loss: An operand. Operands broadcast as in NumPy, and a number is a constant.
            input: The second operand.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def gelu_backward(
        self,
        loss: hipdnn_py.TensorAttributes | float,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `loss` times the derivative of `gelu` at `input`.

        Args:
            loss: An operand. Operands broadcast as in NumPy, and a number is a constant.
            input: The second operand.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def gen_index(
        self,
        input: hipdnn_py.TensorAttributes | float,
        axis: int | None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes its own index along `axis`. Only the shape of `input` is used.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            axis: The axis whose index `GEN_INDEX` gives.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def genstats(
        self,
        x: hipdnn_py.TensorAttributes,
        attributes: hipdnn_py.GenstatsAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        sum: hipdnn_py.TensorAttributes | None = None,
        sq_sum: hipdnn_py.TensorAttributes | None = None,
    ) -> tuple[hipdnn_py.TensorAttributes, hipdnn_py.TensorAttributes]:
        """Returns each channel's sum and sum of squares.

        A variance from these two loses its digits where the mean is large. `batchnorm` does not.

        Args:
            x: A batch, with its channels on axis 1.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            sum: Each channel's sum, `[1, C, 1, ...]`.
            sq_sum: Each channel's sum of squares."""
    def get_batch_invariant(self) -> bool:
        """Returns `batch_invariant`. Whether a row must get the same bits in any batch, which is slower."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that nodes may compute in."""
    def get_intermediate_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `intermediate_data_type`. The same for virtual tensors. Unset, each op chooses, as in PyTorch."""
    def get_io_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `io_data_type`. The type of the inputs and outputs that have none of their own."""
    def get_name(self) -> str:
        """Returns `name`. The title of its picture."""
    def get_strict_hipdnn(self) -> bool:
        """Returns `strict_hipdnn`. Whether to refuse the graphs and options that hipDNN refuses."""
    def get_workspace_size(self, sizes: collections.abc.Mapping[str, int] | None = None) -> int:
        """The bytes of temporary memory that `execute` needs.

        Args:
            sizes: By name, the value of each `Size`. One that is left out has its hint."""
    def gradients(
        self,
        outputs: hipdnn_py.TensorAttributes | collections.abc.Sequence[hipdnn_py.TensorAttributes],
        inputs: hipdnn_py.TensorAttributes | collections.abc.Sequence[hipdnn_py.TensorAttributes],
        grad_outputs: hipdnn_py.TensorAttributes
        | collections.abc.Sequence[hipdnn_py.TensorAttributes]
        | hipdnn_py.ops.gradients.GradientsAttributes = (),
        attributes: hipdnn_py.ops.gradients.GradientsAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        grad_inputs: collections.abc.Sequence[hipdnn_py.TensorAttributes] = (),
        is_deterministic: bool = False,
    ) -> list[hipdnn_py.TensorAttributes]:
        """Returns the gradient of the weighted sum of `outputs` by each of `inputs`.

        It follows `torch.autograd.grad`. The results fuse like any others, and have gradients too.

        Args:
            outputs: The tensors to differentiate.
            inputs: The tensors to differentiate them by.
            grad_outputs: For each output, the weights of its elements. Left out, they are all 1.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            grad_inputs: For each input, its gradient.
            is_deterministic: Whether attention's gradients must have the same bits on every run."""
    def groupnorm(
        self,
        x: hipdnn_py.TensorAttributes,
        scale: hipdnn_py.TensorAttributes | hipdnn_py.GroupnormAttributes | None = None,
        bias: hipdnn_py.TensorAttributes | hipdnn_py.GroupnormAttributes | None = None,
        attributes: hipdnn_py.GroupnormAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        epsilon: hipdnn_py.TensorAttributes | float | None = None,
        y: hipdnn_py.TensorAttributes | None = None,
        inv_variance: hipdnn_py.TensorAttributes | None = None,
        forward_phase: hipdnn_py.ops.norms.base.NormFwdPhase = hipdnn_py.ops.norms.base.NormFwdPhase.NOT_SET,
        mean: hipdnn_py.TensorAttributes | None = None,
        groups: int = 1,
    ) -> tuple[
        hipdnn_py.TensorAttributes,
        hipdnn_py.TensorAttributes | None,
        hipdnn_py.TensorAttributes | None,
    ]:
        """Normalizes each group of channels of each image. The scale and the bias go by channel.

        Returns the result, the mean and the inverse variance.

        Args:
            x: The tensor to normalize.
            scale: The factor of the normalized values.
            bias: What is added last. It has the dims of `scale`.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            epsilon: What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set.
            y: The result.
            inv_variance: `1 / sqrt(variance + epsilon)`, with size 1 on the normalized axes.
            forward_phase: `TRAINING` returns the statistics too. Otherwise they are None.
            mean: The mean, with size 1 on the normalized axes.
            groups: Into how many equal groups the channels fall. It is the size of the statistics' axis 1."""
    def identity(
        self,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes a copy, which may have another type and other strides.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def instancenorm(
        self,
        x: hipdnn_py.TensorAttributes,
        scale: hipdnn_py.TensorAttributes | hipdnn_py.InstancenormAttributes | None = None,
        bias: hipdnn_py.TensorAttributes | hipdnn_py.InstancenormAttributes | None = None,
        attributes: hipdnn_py.InstancenormAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        epsilon: hipdnn_py.TensorAttributes | float | None = None,
        y: hipdnn_py.TensorAttributes | None = None,
        inv_variance: hipdnn_py.TensorAttributes | None = None,
        forward_phase: hipdnn_py.ops.norms.base.NormFwdPhase = hipdnn_py.ops.norms.base.NormFwdPhase.NOT_SET,
        mean: hipdnn_py.TensorAttributes | None = None,
    ) -> tuple[
        hipdnn_py.TensorAttributes,
        hipdnn_py.TensorAttributes | None,
        hipdnn_py.TensorAttributes | None,
    ]:
        """Normalizes each channel of each image, which are axes 1 and 0, over the other axes.

        Each image may have its own scale and bias. Returns the result, the mean and the inverse
        variance.

        Args:
            x: The tensor to normalize.
            scale: The factor of the normalized values.
            bias: What is added last. It has the dims of `scale`.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            epsilon: What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set.
            y: The result.
            inv_variance: `1 / sqrt(variance + epsilon)`, with size 1 on the normalized axes.
            forward_phase: `TRAINING` returns the statistics too. Otherwise they are None.
            mean: The mean, with size 1 on the normalized axes."""
    def instancenorm_backward(
        self,
        dy: hipdnn_py.TensorAttributes,
        x: hipdnn_py.TensorAttributes,
        scale: hipdnn_py.TensorAttributes,
        attributes: hipdnn_py.InstancenormBackwardAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        epsilon: hipdnn_py.TensorAttributes | float | None = None,
        inv_variance: hipdnn_py.TensorAttributes | None = None,
        dx: hipdnn_py.TensorAttributes | None = None,
        dscale: hipdnn_py.TensorAttributes | None = None,
        dbias: hipdnn_py.TensorAttributes | None = None,
        mean: hipdnn_py.TensorAttributes | None = None,
    ) -> tuple[hipdnn_py.TensorAttributes, hipdnn_py.TensorAttributes, hipdnn_py.TensorAttributes]:
        """Returns the gradients of an instance norm's input, scale and bias.

        Args:
            dy: The gradient of the norm's result.
            x: The tensor to normalize.
            scale: The factor of the normalized values.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            epsilon: What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set.
            inv_variance: From the forward node. Left out, the statistics are computed again.
            dx: The gradient of `x`.
            dscale: The gradient of `scale`.
            dbias: The gradient of the bias.
            mean: From the forward node. Give both statistics, or neither."""
    @property
    def kernels(self) -> list[hipdnn_py.dispatch.key.KernelKey]:
        """The key of each kernel that `execute` launches, in order."""
    def layernorm(
        self,
        x: hipdnn_py.TensorAttributes,
        scale: hipdnn_py.TensorAttributes | hipdnn_py.LayernormAttributes | None = None,
        bias: hipdnn_py.TensorAttributes | hipdnn_py.LayernormAttributes | None = None,
        attributes: hipdnn_py.LayernormAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        epsilon: hipdnn_py.TensorAttributes | float | None = None,
        y: hipdnn_py.TensorAttributes | None = None,
        inv_variance: hipdnn_py.TensorAttributes | None = None,
        forward_phase: hipdnn_py.ops.norms.base.NormFwdPhase = hipdnn_py.ops.norms.base.NormFwdPhase.NOT_SET,
        mean: hipdnn_py.TensorAttributes | None = None,
        normalized_dim_count: int = 0,
    ) -> tuple[
        hipdnn_py.TensorAttributes,
        hipdnn_py.TensorAttributes | None,
        hipdnn_py.TensorAttributes | None,
    ]:
        """Gives each row a mean of 0 and a variance of 1, and then applies a scale and a bias.

        Returns the result, the mean and the inverse variance.

        Args:
            x: The tensor to normalize.
            scale: The factor of the normalized values.
            bias: What is added last. It has the dims of `scale`.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            epsilon: What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set.
            y: The result.
            inv_variance: `1 / sqrt(variance + epsilon)`, with size 1 on the normalized axes.
            forward_phase: `TRAINING` returns the statistics too. Otherwise they are None.
            mean: The mean, with size 1 on the normalized axes.
            normalized_dim_count: How many of the last axes are normalized. Left at 0, they are the axes on which `scale` is not 1, or with no scale the last one."""
    def layernorm_backward(
        self,
        dy: hipdnn_py.TensorAttributes,
        x: hipdnn_py.TensorAttributes,
        scale: hipdnn_py.TensorAttributes,
        attributes: hipdnn_py.LayernormBackwardAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        epsilon: hipdnn_py.TensorAttributes | float | None = None,
        inv_variance: hipdnn_py.TensorAttributes | None = None,
        dx: hipdnn_py.TensorAttributes | None = None,
        dscale: hipdnn_py.TensorAttributes | None = None,
        dbias: hipdnn_py.TensorAttributes | None = None,
        mean: hipdnn_py.TensorAttributes | None = None,
        normalized_dim_count: int = 0,
    ) -> tuple[hipdnn_py.TensorAttributes, hipdnn_py.TensorAttributes, hipdnn_py.TensorAttributes]:
        """Returns the gradients of a layer norm's input, scale and bias.

        Args:
            dy: The gradient of the norm's result.
            x: The tensor to normalize.
            scale: The factor of the normalized values.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            epsilon: What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set.
            inv_variance: From the forward node. Left out, the statistics are computed again.
            dx: The gradient of `x`.
            dscale: The gradient of `scale`.
            dbias: The gradient of the bias.
            mean: From the forward node. Give both statistics, or neither.
            normalized_dim_count: As for the forward node."""
    def leaky_relu(
        self,
        input: hipdnn_py.TensorAttributes | float,
        negative_slope: float | None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
        relu_lower_clip: float | None = None,
        relu_upper_clip: float | None = None,
        relu_lower_clip_slope: float | None = None,
        lower_clip: float | None = None,
        upper_clip: float | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `leaky_relu`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            negative_slope: Another name for `relu_lower_clip_slope`.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result.
            relu_lower_clip: ReLU's knee, which is 0 unless set.
            relu_upper_clip: The most that ReLU returns.
            relu_lower_clip_slope: ReLU's slope below its knee, which is 0 unless set.
            lower_clip: Another name for `relu_lower_clip`.
            upper_clip: Another name for `relu_upper_clip`."""
    def leaky_relu_backward(
        self,
        loss: hipdnn_py.TensorAttributes | float,
        input: hipdnn_py.TensorAttributes | float,
        negative_slope: float | None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
        relu_lower_clip: float | None = None,
        relu_upper_clip: float | None = None,
        relu_lower_clip_slope: float | None = None,
        lower_clip: float | None = None,
        upper_clip: float | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `loss` times the derivative of `leaky_relu` at `input`.

        Args:
            loss: An operand. Operands broadcast as in NumPy, and a number is a constant.
            input: The second operand.
            negative_slope: Another name for `relu_lower_clip_slope`.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result.
            relu_lower_clip: ReLU's knee, which is 0 unless set.
            relu_upper_clip: The most that ReLU returns.
            relu_lower_clip_slope: ReLU's slope below its knee, which is 0 unless set.
            lower_clip: Another name for `relu_lower_clip`.
            upper_clip: Another name for `relu_upper_clip`."""
    def log(
        self,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `log`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def log_softmax(
        self,
        x: hipdnn_py.TensorAttributes,
        axis: int | hipdnn_py.ops.softmax.SoftmaxAttributes = -1,
        attributes: hipdnn_py.ops.softmax.SoftmaxAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        y: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """Returns the logarithm of `softmax`, which stays finite where that would round to 0.

        Args:
            x: The logits.
            axis: The axis along which the weights sum to 1.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            y: The result, with the dims of `x`."""
    def logical_and(
        self,
        a: hipdnn_py.TensorAttributes | float,
        b: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `logical_and`, as PyTorch does.

        Args:
            a: An operand. Operands broadcast as in NumPy, and a number is a constant.
            b: The second operand.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def logical_not(
        self,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `logical_not`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def logical_or(
        self,
        a: hipdnn_py.TensorAttributes | float,
        b: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `logical_or`, as PyTorch does.

        Args:
            a: An operand. Operands broadcast as in NumPy, and a number is a constant.
            b: The second operand.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def matmul(
        self,
        a: hipdnn_py.TensorAttributes,
        b: hipdnn_py.TensorAttributes,
        attributes: hipdnn_py.MatmulAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        c: hipdnn_py.TensorAttributes | None = None,
        allow_tf32: bool = False,
    ) -> hipdnn_py.TensorAttributes:
        """Multiplies two matrices, or two batches of them, as `a @ b` does.

        Batch axes broadcast. If one size divides the other, each matrix of the smaller batch serves a
        run of consecutive ones in the larger.

        Args:
            a: The left operand, `[..., M, K]`.
            b: The right operand, `[..., K, N]`.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            c: The product, `[..., M, N]`.
            allow_tf32: Whether float32 operands may be rounded to TF32, which is much faster."""
    def max(
        self,
        input0: hipdnn_py.TensorAttributes | float,
        input1: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes the larger of `input0` and `input1`.

        Args:
            input0: An operand. Operands broadcast as in NumPy, and a number is a constant.
            input1: The second operand.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def max_pool(
        self,
        x: hipdnn_py.TensorAttributes,
        window: int | collections.abc.Sequence[int] | hipdnn_py.MaxPoolAttributes = (),
        attributes: hipdnn_py.MaxPoolAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        stride: int | collections.abc.Sequence[int] = (),
        pre_padding: int | collections.abc.Sequence[int] = 0,
        post_padding: int | collections.abc.Sequence[int] = 0,
        y: hipdnn_py.TensorAttributes | None = None,
        ceil_mode: bool = False,
        dilation: int | collections.abc.Sequence[int] = 1,
        padding: int | collections.abc.Sequence[int] = 0,
    ) -> hipdnn_py.TensorAttributes:
        """Returns the largest element of each window. Of equal ones, the first gets the gradient.

        Args:
            x: A batch of images, `[N, C, ...]`, with 1 to 3 spatial axes.
            window: The window's size on each spatial axis, which are axes 2 and up.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            stride: How far it moves. Left out, that is its own size.
            pre_padding: How far it may reach before the start of each axis.
            post_padding: How far it may reach past the end.
            y: The result.
            ceil_mode: Whether a last window counts that overhangs the end.
            dilation: The distance between the elements that a window takes.
            padding: Sets `pre_padding` and `post_padding` to the same."""
    def min(
        self,
        input0: hipdnn_py.TensorAttributes | float,
        input1: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes the smaller of `input0` and `input1`.

        Args:
            input0: An operand. Operands broadcast as in NumPy, and a number is a constant.
            input1: The second operand.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def mod(
        self,
        input0: hipdnn_py.TensorAttributes | float,
        input1: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes the remainder of `input0 / input1`, with the sign of `input0`.

        Args:
            input0: An operand. Operands broadcast as in NumPy, and a number is a constant.
            input1: The second operand.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def moe_grouped_matmul(
        self,
        token: hipdnn_py.TensorAttributes,
        weight: hipdnn_py.TensorAttributes,
        first_token_offset: hipdnn_py.TensorAttributes,
        token_index: hipdnn_py.TensorAttributes
        | hipdnn_py.MoeGroupedMatmulAttributes
        | None = None,
        token_ks: hipdnn_py.TensorAttributes | hipdnn_py.MoeGroupedMatmulAttributes | None = None,
        attributes: hipdnn_py.MoeGroupedMatmulAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        offset_kind: hipdnn_py.ir.segments.OffsetKind = hipdnn_py.ir.segments.OffsetKind.STARTS,
        allow_tf32: bool = False,
        top_k_scores: hipdnn_py.TensorAttributes | None = None,
        output: hipdnn_py.TensorAttributes | None = None,
        mode: hipdnn_py.ops.grouped_matmul.MoeGroupedMatmulMode = hipdnn_py.ops.grouped_matmul.MoeGroupedMatmulMode.NONE,
        top_k: int = 0,
    ) -> hipdnn_py.TensorAttributes:
        """Multiplies each expert's run of rows by that expert's matrix.

        The offsets stay on the device. A row that belongs to no expert gives zeros.

        Args:
            token: `[1, rows, K]`.
            weight: A matrix for each expert, `[E, K, N]`.
            first_token_offset: INT32 or INT64, `[E]` or `[E, 1, 1]`: the row at which each expert starts. Offsets that fall, or lie outside the rows, make the result NaN.
            token_index: `[1, rows, 1]`: the token that each row belongs to.
            token_ks: `[1, rows, 1]`: which of its token's `top_k` choices each row is.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            offset_kind: `ENDS` are where the experts end instead, as in PyTorch. `BOUNDS` are the starts and then the last end, so there are `E + 1`.
            allow_tf32: Whether float32 operands may be rounded to TF32, which is much faster.
            top_k_scores: `[1, tokens, top_k]`: the weight of each choice.
            output: `[1, rows, N]`, or `[1, tokens, N]` in the mode COMBINE.
            mode: GATHER first takes the rows of `token` that `token_index` names. SCATTER puts each result in row `token_index * top_k + token_ks`. COMBINE then weighs each token's rows by `top_k_scores`, and adds them up.
            top_k: How many experts each token goes to. SCATTER and COMBINE need it."""
    def moe_grouped_matmul_bwd(
        self,
        doutput: hipdnn_py.TensorAttributes,
        token: hipdnn_py.TensorAttributes,
        first_token_offset: hipdnn_py.TensorAttributes,
        attributes: hipdnn_py.MoeGroupedMatmulBwdAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        offset_kind: hipdnn_py.ir.segments.OffsetKind = hipdnn_py.ir.segments.OffsetKind.STARTS,
        allow_tf32: bool = False,
        dweight: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """Gives the gradient of each expert's matrix, which is zeros for an expert with no rows.

        Args:
            doutput: The gradient of the result, `[1, rows, N]`.
            token: `[1, rows, K]`.
            first_token_offset: INT32 or INT64, `[E]` or `[E, 1, 1]`: the row at which each expert starts. Offsets that fall, or lie outside the rows, make the result NaN.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            offset_kind: `ENDS` are where the experts end instead, as in PyTorch. `BOUNDS` are the starts and then the last end, so there are `E + 1`.
            allow_tf32: Whether float32 operands may be rounded to TF32, which is much faster.
            dweight: That of the weights, `[E, K, N]`. By default it is dense along K."""
    def mul(
        self,
        a: hipdnn_py.TensorAttributes | float,
        b: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `mul`, as PyTorch does.

        Args:
            a: An operand. Operands broadcast as in NumPy, and a number is a constant.
            b: The second operand.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def neg(
        self,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `neg`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def pad(
        self,
        x: hipdnn_py.TensorAttributes,
        pre_padding: collections.abc.Sequence[int] | hipdnn_py.PadAttributes = (),
        post_padding: collections.abc.Sequence[int] | hipdnn_py.PadAttributes = (),
        attributes: hipdnn_py.PadAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        y: hipdnn_py.TensorAttributes | None = None,
        value: float = 0,
    ) -> hipdnn_py.TensorAttributes:
        """Adds elements of one value at the ends of some axes.

        Args:
            x: The tensor to pad.
            pre_padding: For each of the last axes, how many elements come before those of `x`. A negative number cuts so many off.
            post_padding: The same after them.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            y: The result.
            value: The value of the new elements, which is rounded to the type of `x`."""
    def pin(
        self,
        kernel: hipdnn_py.dispatch.key.KernelKey | str,
        node: str | None = None,
        **changes: object,
    ) -> None:
        """Makes the next build use this kernel, in place of its own choice.

        Args:
            kernel: One of the `candidates`, or its identifier.
            node: The name of the node to use it for. Left out, it is used wherever it can be.
            **changes: New values for fields of the kernel's algorithm, or for its `split_k`."""
    @property
    def plan(self) -> hipdnn_py.runtime.plan.Plan[hipdnn_py.TensorAttributes]:
        """What the build made, for libraries that launch it themselves. Its members may change."""
    def pointwise(
        self,
        input_0: hipdnn_py.TensorAttributes | float | hipdnn_py.PointwiseAttributes | None = None,
        input_1: hipdnn_py.TensorAttributes | float | hipdnn_py.PointwiseAttributes | None = None,
        input_2: hipdnn_py.TensorAttributes | float | hipdnn_py.PointwiseAttributes | None = None,
        attributes: hipdnn_py.PointwiseAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
        mode: hipdnn_py.ir.scalar.modes.PointwiseMode = hipdnn_py.ir.scalar.modes.PointwiseMode.NOT_SET,
        relu_lower_clip: float | None = None,
        relu_upper_clip: float | None = None,
        relu_lower_clip_slope: float | None = None,
        swish_beta: float | None = None,
        elu_alpha: float | None = None,
        softplus_beta: float | None = None,
        axis: int | None = None,
        lower_clip: float | None = None,
        upper_clip: float | None = None,
        negative_slope: float | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """Computes a `mode` for each element. Each mode also has a method, such as `add` or `relu`.

        Args:
            input_0: An operand. Operands broadcast as in NumPy, and a number is a constant.
            input_1: The second operand.
            input_2: The third operand.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result.
            mode: What to compute from each element of the operands.
            relu_lower_clip: ReLU's knee, which is 0 unless set.
            relu_upper_clip: The most that ReLU returns.
            relu_lower_clip_slope: ReLU's slope below its knee, which is 0 unless set.
            swish_beta: The factor of the input inside swish's sigmoid, which is 1 unless set.
            elu_alpha: ELU's factor for negative inputs, which is 1 unless set.
            softplus_beta: The sharpness of softplus, which is 1 unless set.
            axis: The axis whose index `GEN_INDEX` gives.
            lower_clip: Another name for `relu_lower_clip`.
            upper_clip: Another name for `relu_upper_clip`.
            negative_slope: Another name for `relu_lower_clip_slope`."""
    def pow(
        self,
        input0: hipdnn_py.TensorAttributes | float,
        input1: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `pow`, as PyTorch does.

        Args:
            input0: An operand. Operands broadcast as in NumPy, and a number is a constant.
            input1: The second operand.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def reciprocal(
        self,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `reciprocal`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def reduction(
        self,
        x: hipdnn_py.TensorAttributes,
        y: hipdnn_py.TensorAttributes | hipdnn_py.ReductionAttributes | None = None,
        attributes: hipdnn_py.ReductionAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        mode: hipdnn_py.ops.reduction.ReductionMode = hipdnn_py.ops.reduction.ReductionMode.NOT_SET,
        axis: int | collections.abc.Sequence[int] | None = None,
        is_deterministic: bool = False,
    ) -> hipdnn_py.TensorAttributes:
        """Combines the elements along some axes, which stay in the result with size 1.

        Args:
            x: The terms.
            y: The result. It has the dims of `x`, with 1 on the reduced axes.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            mode: How the terms are combined, such as `ReductionMode.ADD`.
            axis: The axis or axes to reduce. Left out, they are those where you give `y` size 1.
            is_deterministic: A demand for the same bits on every run, which every engine here meets."""
    def relu(
        self,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
        relu_lower_clip: float | None = None,
        relu_upper_clip: float | None = None,
        relu_lower_clip_slope: float | None = None,
        lower_clip: float | None = None,
        upper_clip: float | None = None,
        negative_slope: float | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `relu`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result.
            relu_lower_clip: ReLU's knee, which is 0 unless set.
            relu_upper_clip: The most that ReLU returns.
            relu_lower_clip_slope: ReLU's slope below its knee, which is 0 unless set.
            lower_clip: Another name for `relu_lower_clip`.
            upper_clip: Another name for `relu_upper_clip`.
            negative_slope: Another name for `relu_lower_clip_slope`."""
    def relu_backward(
        self,
        loss: hipdnn_py.TensorAttributes | float,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
        relu_lower_clip: float | None = None,
        relu_upper_clip: float | None = None,
        relu_lower_clip_slope: float | None = None,
        lower_clip: float | None = None,
        upper_clip: float | None = None,
        negative_slope: float | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `loss` times the derivative of `relu` at `input`.

        Args:
            loss: An operand. Operands broadcast as in NumPy, and a number is a constant.
            input: The second operand.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result.
            relu_lower_clip: ReLU's knee, which is 0 unless set.
            relu_upper_clip: The most that ReLU returns.
            relu_lower_clip_slope: ReLU's slope below its knee, which is 0 unless set.
            lower_clip: Another name for `relu_lower_clip`.
            upper_clip: Another name for `relu_upper_clip`.
            negative_slope: Another name for `relu_lower_clip_slope`."""
    def resample(
        self,
        x: hipdnn_py.TensorAttributes,
        attributes: hipdnn_py.ResampleFwdAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        window: int | collections.abc.Sequence[int] = (),
        stride: int | collections.abc.Sequence[int] = (),
        pre_padding: int | collections.abc.Sequence[int] = 0,
        post_padding: int | collections.abc.Sequence[int] = 0,
        resample_mode: hipdnn_py.ops.pooling.resample.ResampleMode = hipdnn_py.ops.pooling.resample.ResampleMode.NOT_SET,
        padding_mode: hipdnn_py.ops.pooling.resample.PaddingMode = hipdnn_py.ops.pooling.resample.PaddingMode.NOT_SET,
        y: hipdnn_py.TensorAttributes | None = None,
        index: hipdnn_py.TensorAttributes | None = None,
        generate_index: bool = False,
    ) -> tuple[hipdnn_py.TensorAttributes, hipdnn_py.TensorAttributes | None]:
        """hipDNN's form of `max_pool` and `avg_pool`. Returns the result, and each maximum's index.

        Args:
            x: A batch of images, `[N, C, ...]`, with 1 to 3 spatial axes.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            window: The window's size on each spatial axis, which are axes 2 and up.
            stride: How far it moves. Left out, that is its own size.
            pre_padding: How far it may reach before the start of each axis.
            post_padding: How far it may reach past the end.
            resample_mode: A maximum, or one of two averages.
            padding_mode: Unless set, -inf for a maximum and 0 for an average.
            y: The result.
            index: Where in its window each maximum lies, counted in row-major order.
            generate_index: Whether to return `index`. Otherwise it is None."""
    def resample_bwd(
        self,
        dy: hipdnn_py.TensorAttributes,
        attributes: hipdnn_py.ResampleBwdAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        window: int | collections.abc.Sequence[int] = (),
        stride: int | collections.abc.Sequence[int] = (),
        pre_padding: int | collections.abc.Sequence[int] = 0,
        post_padding: int | collections.abc.Sequence[int] = 0,
        resample_mode: hipdnn_py.ops.pooling.resample.ResampleMode = hipdnn_py.ops.pooling.resample.ResampleMode.NOT_SET,
        padding_mode: hipdnn_py.ops.pooling.resample.PaddingMode = hipdnn_py.ops.pooling.resample.PaddingMode.NOT_SET,
        index: hipdnn_py.TensorAttributes | None = None,
        dx: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """Returns the gradient of a pooling's input.

        Args:
            dy: The gradient of the pooling's result.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            window: The window's size on each spatial axis, which are axes 2 and up.
            stride: How far it moves. Left out, that is its own size.
            pre_padding: How far it may reach before the start of each axis.
            post_padding: How far it may reach past the end.
            resample_mode: A maximum, or one of two averages.
            padding_mode: Unless set, -inf for a maximum and 0 for an average.
            index: For a maximum, the forward node's `index`.
            dx: The gradient of its input. Unless you set its dims, they are the smallest that fit."""
    def resample_fwd(
        self,
        x: hipdnn_py.TensorAttributes,
        attributes: hipdnn_py.ResampleFwdAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        window: int | collections.abc.Sequence[int] = (),
        stride: int | collections.abc.Sequence[int] = (),
        pre_padding: int | collections.abc.Sequence[int] = 0,
        post_padding: int | collections.abc.Sequence[int] = 0,
        resample_mode: hipdnn_py.ops.pooling.resample.ResampleMode = hipdnn_py.ops.pooling.resample.ResampleMode.NOT_SET,
        padding_mode: hipdnn_py.ops.pooling.resample.PaddingMode = hipdnn_py.ops.pooling.resample.PaddingMode.NOT_SET,
        y: hipdnn_py.TensorAttributes | None = None,
        index: hipdnn_py.TensorAttributes | None = None,
        generate_index: bool = False,
    ) -> hipdnn_py.TensorAttributes:
        """The same as `resample`, but it returns only the result.

        Args:
            x: A batch of images, `[N, C, ...]`, with 1 to 3 spatial axes.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            window: The window's size on each spatial axis, which are axes 2 and up.
            stride: How far it moves. Left out, that is its own size.
            pre_padding: How far it may reach before the start of each axis.
            post_padding: How far it may reach past the end.
            resample_mode: A maximum, or one of two averages.
            padding_mode: Unless set, -inf for a maximum and 0 for an average.
            y: The result.
            index: Where in its window each maximum lies, counted in row-major order.
            generate_index: Whether to return `index`. Otherwise it is None."""
    def reshape(
        self,
        x: hipdnn_py.TensorAttributes,
        dim: collections.abc.Sequence[int] | hipdnn_py.ReshapeAttributes = (),
        attributes: hipdnn_py.ReshapeAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        y: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """Gives a tensor other dims. Its elements keep their row-major order, whatever its strides.

        Args:
            x: The tensor to view.
            dim: The new dims, of which one may be -1. Left out, they are the ones that you set on `y`.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            y: The view. It is a copy if it is an output, or if no strides can express it."""
    def rmsnorm(
        self,
        x: hipdnn_py.TensorAttributes,
        scale: hipdnn_py.TensorAttributes | hipdnn_py.RMSNormAttributes | None = None,
        attributes: hipdnn_py.RMSNormAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        epsilon: hipdnn_py.TensorAttributes | float | None = None,
        bias: hipdnn_py.TensorAttributes | None = None,
        y: hipdnn_py.TensorAttributes | None = None,
        inv_variance: hipdnn_py.TensorAttributes | None = None,
        forward_phase: hipdnn_py.ops.norms.base.NormFwdPhase = hipdnn_py.ops.norms.base.NormFwdPhase.NOT_SET,
        normalized_dim_count: int = 0,
        inv_rms: hipdnn_py.TensorAttributes | None = None,
    ) -> tuple[hipdnn_py.TensorAttributes, hipdnn_py.TensorAttributes | None]:
        """Divides each row by the root of its mean square, and then applies a scale.

        A row runs along the axes on which the scale is not 1. Returns the result and that divisor's
        inverse.

        Args:
            x: The tensor to normalize.
            scale: The factor of the normalized values.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            epsilon: What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set.
            bias: What is added last. It has the dims of `scale`.
            y: The result.
            inv_variance: `1 / sqrt(variance + epsilon)`, with size 1 on the normalized axes.
            forward_phase: `TRAINING` returns the statistics too. Otherwise they are None.
            normalized_dim_count: As for a layer norm.
            inv_rms: Another name for `inv_variance`."""
    def rmsnorm_backward(
        self,
        dy: hipdnn_py.TensorAttributes,
        x: hipdnn_py.TensorAttributes,
        scale: hipdnn_py.TensorAttributes,
        inv_variance: hipdnn_py.TensorAttributes
        | hipdnn_py.RMSNormBackwardAttributes
        | None = None,
        attributes: hipdnn_py.RMSNormBackwardAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        epsilon: hipdnn_py.TensorAttributes | float | None = None,
        dx: hipdnn_py.TensorAttributes | None = None,
        dscale: hipdnn_py.TensorAttributes | None = None,
        dbias: hipdnn_py.TensorAttributes | None = None,
        compute_dbias: bool = False,
        normalized_dim_count: int = 0,
        inv_rms: hipdnn_py.TensorAttributes | None = None,
    ) -> tuple[
        hipdnn_py.TensorAttributes, hipdnn_py.TensorAttributes, hipdnn_py.TensorAttributes | None
    ]:
        """Returns the gradients of an RMS norm's input, scale and bias.

        Args:
            dy: The gradient of the norm's result.
            x: The tensor to normalize.
            scale: The factor of the normalized values.
            inv_variance: From the forward node. Left out, the statistics are computed again.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            epsilon: What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set.
            dx: The gradient of `x`.
            dscale: The gradient of `scale`.
            dbias: The gradient of the bias.
            compute_dbias: Whether to return the gradient of a bias too. Otherwise it is None.
            normalized_dim_count: As for the forward node.
            inv_rms: Another name for `inv_variance`."""
    def rope(
        self,
        x: hipdnn_py.TensorAttributes,
        freqs: hipdnn_py.TensorAttributes | hipdnn_py.RopeAttributes | None = None,
        attributes: hipdnn_py.RopeAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        cos: hipdnn_py.TensorAttributes | None = None,
        sin: hipdnn_py.TensorAttributes | None = None,
        y: hipdnn_py.TensorAttributes | None = None,
        rope_dim: int = 0,
        rope_offset: int = 0,
        interleaved: bool = False,
        output_scale: float = 1.0,
    ) -> hipdnn_py.TensorAttributes:
        """Turns pairs of elements of each head by angles that depend on the token's position.

        Args:
            x: The queries or the keys, with the head dim last. For the backward node, their gradient.
            freqs: The angle of each pair, in radians. Its other axes broadcast to those of `x`. On its last axis, only the first `rope_dim / 2` entries are read.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            cos: The cosines of those angles, in place of `freqs`. That saves a small launch.
            sin: Their sines.
            y: The result.
            rope_dim: How many elements of a head turn. Left at 0, all from `rope_offset` on do.
            rope_offset: The first element that turns.
            interleaved: Whether neighbours make a pair. Otherwise the two halves do, as in Llama.
            output_scale: A factor of the whole result, the elements that do not turn included."""
    def rope_backward(
        self,
        x: hipdnn_py.TensorAttributes,
        freqs: hipdnn_py.TensorAttributes | hipdnn_py.RopeAttributes | None = None,
        attributes: hipdnn_py.RopeAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        cos: hipdnn_py.TensorAttributes | None = None,
        sin: hipdnn_py.TensorAttributes | None = None,
        y: hipdnn_py.TensorAttributes | None = None,
        rope_dim: int = 0,
        rope_offset: int = 0,
        interleaved: bool = False,
        output_scale: float = 1.0,
    ) -> hipdnn_py.TensorAttributes:
        """Turns them back, which gives the gradient of the input of `rope` from that of its result.

        Args:
            x: The queries or the keys, with the head dim last. For the backward node, their gradient.
            freqs: The angle of each pair, in radians. Its other axes broadcast to those of `x`. On its last axis, only the first `rope_dim / 2` entries are read.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            cos: The cosines of those angles, in place of `freqs`. That saves a small launch.
            sin: Their sines.
            y: The result.
            rope_dim: How many elements of a head turn. Left at 0, all from `rope_offset` on do.
            rope_offset: The first element that turns.
            interleaved: Whether neighbours make a pair. Otherwise the two halves do, as in Llama.
            output_scale: A factor of the whole result, the elements that do not turn included."""
    def rsqrt(
        self,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `rsqrt`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def save_plan(self, file: str | os.PathLike[str] | typing.BinaryIO) -> None:
        """Saves the built graph with its machine code, so that `load_plan` compiles nothing.

        If every `Size` has a `max`, this first builds the variants for all of their values.

        Args:
            file: A path, which is replaced atomically, or a file that is open for writing bytes."""
    def scale(
        self,
        input: hipdnn_py.TensorAttributes | float,
        scale: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `input * scale`.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            scale: The second operand.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def scatter_add(
        self,
        x: hipdnn_py.TensorAttributes,
        indices: hipdnn_py.TensorAttributes,
        updates: hipdnn_py.TensorAttributes,
        axis: int | hipdnn_py.ScatterAddAttributes = 0,
        attributes: hipdnn_py.ScatterAddAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        y: hipdnn_py.TensorAttributes | None = None,
        is_deterministic: bool = False,
    ) -> hipdnn_py.TensorAttributes:
        """Returns `x` with each of the `updates` added at its index along an axis.

        Args:
            x: The tensor that the indices point into.
            indices: INT32 or INT64. One that is negative or too large makes what depends on it NaN.
            updates: What to add. It has the dims of `x`, except on the axis. The indices must broadcast to it.
            axis: The axis of `x` that the indices count along.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            y: The result.
            is_deterministic: Whether to add in a fixed order, which is slower."""
    @overload
    def sdpa(
        self,
        q: hipdnn_py.TensorAttributes,
        k: hipdnn_py.TensorAttributes,
        v: hipdnn_py.TensorAttributes,
        attributes: hipdnn_py.SdpaAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        attn_scale: hipdnn_py.TensorAttributes | float | None = None,
        attn_scale_value: float | None = None,
        causal_mask: bool = False,
        causal_mask_bottom_right: bool = False,
        diagonal_alignment: hipdnn_py.ops.attention.attributes.DiagonalAlignment = hipdnn_py.ops.attention.attributes.DiagonalAlignment.TOP_LEFT,
        diagonal_band_left_bound: int | None = None,
        diagonal_band_right_bound: int | None = None,
        window: collections.abc.Sequence[int | None] | None = None,
        bias: hipdnn_py.TensorAttributes | None = None,
        attn_mask: hipdnn_py.TensorAttributes | None = None,
        block_mask: hipdnn_py.TensorAttributes | None = None,
        full_block_mask: hipdnn_py.TensorAttributes | None = None,
        mask_mod: collections.abc.Callable[..., hipdnn_py.TensorAttributes] | None = None,
        alibi_mask: bool = False,
        alibi_slopes: hipdnn_py.TensorAttributes | None = None,
        score_mod: collections.abc.Callable[..., hipdnn_py.TensorAttributes] | None = None,
        sink_token: hipdnn_py.TensorAttributes | None = None,
        padding_mask: bool = False,
        seq_len_q: hipdnn_py.TensorAttributes | None = None,
        seq_len_kv: hipdnn_py.TensorAttributes | None = None,
        cu_seq_len_q: hipdnn_py.TensorAttributes | None = None,
        cu_seq_len_kv: hipdnn_py.TensorAttributes | None = None,
        max_total_seq_len_q: int | None = None,
        max_total_seq_len_kv: int | None = None,
        dropout_probability: float | None = None,
        seed: hipdnn_py.TensorAttributes | float | None = None,
        offset: hipdnn_py.TensorAttributes | float | None = None,
        dropout_mask: hipdnn_py.TensorAttributes | None = None,
        dropout_scale: hipdnn_py.TensorAttributes | float | None = None,
        rng_dump: hipdnn_py.TensorAttributes | None = None,
        o: hipdnn_py.TensorAttributes | None = None,
        stats: hipdnn_py.TensorAttributes | None = None,
        generate_stats: Literal[True],
        max: hipdnn_py.TensorAttributes | None = None,
        sum_exp: hipdnn_py.TensorAttributes | None = None,
        page_table_k: hipdnn_py.TensorAttributes | None = None,
        page_table_v: hipdnn_py.TensorAttributes | None = None,
        max_seq_len_kv: int | None = None,
        descale_q: hipdnn_py.TensorAttributes | float | None = None,
        descale_k: hipdnn_py.TensorAttributes | float | None = None,
        descale_v: hipdnn_py.TensorAttributes | float | None = None,
        descale_s: hipdnn_py.TensorAttributes | float | None = None,
        scale_s: hipdnn_py.TensorAttributes | float | None = None,
        scale_o: hipdnn_py.TensorAttributes | float | None = None,
        amax_s: hipdnn_py.TensorAttributes | None = None,
        amax_o: hipdnn_py.TensorAttributes | None = None,
        mma_core_mode: hipdnn_py.dtypes.DataType | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        implementation: hipdnn_py.ops.attention.attributes.AttentionImplementation = hipdnn_py.ops.attention.attributes.AttentionImplementation.AUTO,
        unfuse_fma_hint: bool = False,
        left_bound: int | None = None,
        right_bound: int | None = None,
        sliding_window_length: int | None = None,
        cu_seqlens_q: hipdnn_py.TensorAttributes | None = None,
        cu_seqlens_kv: hipdnn_py.TensorAttributes | None = None,
        paged_attention_k_table: hipdnn_py.TensorAttributes | None = None,
        paged_attention_v_table: hipdnn_py.TensorAttributes | None = None,
        paged_attention_max_seq_len_kv: int | None = None,
        logit_max: hipdnn_py.TensorAttributes | None = None,
        score_sum_exp: hipdnn_py.TensorAttributes | None = None,
        unfuse_fma: bool = False,
        dropout: tuple[hipdnn_py.TensorAttributes | float, ...] | None = None,
    ) -> tuple[hipdnn_py.TensorAttributes, hipdnn_py.TensorAttributes]:
        """Attention: `softmax(scale * Q @ K.mT) @ V`. Returns O, and the stats or None.

        The options combine freely. They apply in this order: the scale, `score_mod`, the bias, ALiBi,
        the masks, the softmax with its sink, and dropout.

        Args:
            q: The queries, `[B, Hq, Sq, D]`. Strides express other layouts, such as BSHD.
            k: The keys, `[B, Hk, Skv, D]`. `Hk` must divide `Hq`.
            v: The values, `[B, Hv, Skv, Dv]`. `Hv` must divide `Hq`.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            attn_scale: The factor of the scores, as a number or a host scalar. Unset, `1 / sqrt(D)`.
            attn_scale_value: Where `attn_scale` is kept if it is a number.
            causal_mask: Whether to hide the keys after the diagonal.
            causal_mask_bottom_right: The same, with the diagonal aligned to the bottom right.
            diagonal_alignment: The corner of the scores from which the diagonal starts.
            diagonal_band_left_bound: A query sees so many keys up to the diagonal, which counts as one.
            diagonal_band_right_bound: A query sees so many keys after the diagonal.
            window: A query sees `(left, right)` keys around the diagonal. `None` leaves a side open.
            bias: It is added to the scaled scores, to which it broadcasts. A boolean one is a mask.
            attn_mask: A boolean tensor that broadcasts to the scores. False hides a score.
            block_mask: A bit for each block of 128 by 128 scores, in `UINT8`. A 0 skips the block.
            full_block_mask: Bits like those. A 1 spares its block `attn_mask` and `mask_mod`.
            mask_mod: A function of `(graph, scores)` that returns a mask, from indices and tensors.
            alibi_mask: Whether to add ALiBi's bias, with the standard slopes.
            alibi_slopes: Other slopes for ALiBi, `[Hq]` or `[B, Hq]`.
            score_mod: A function of `(graph, scores)` that adds pointwise nodes and returns new scores.
            sink_token: For each head, a logit that joins each row's sum: `FLOAT [1, Hq, 1, 1]`.
            padding_mask: Whether to demand sequence lengths. They apply whenever they are given.
            seq_len_q: How many queries each sequence has, `INT32 [B, 1, 1, 1]`.
            seq_len_kv: How many keys each sequence has, `INT32 [B, 1, 1, 1]`.
            cu_seq_len_q: For sequences packed into one batch entry, `B + 1` prefix sums of the queries.
            cu_seq_len_kv: The same for the keys.
            max_total_seq_len_q: A promised bound on the count of queries, which shrinks the workspace.
            max_total_seq_len_kv: The same for the keys.
            dropout_probability: The chance that a weight is dropped.
            seed: The seed of random dropout, as an integer or a tensor of one element.
            offset: Its offset. Each other offset gives an unrelated mask.
            dropout_mask: In place of random dropout, a factor for each weight.
            dropout_scale: The factor of all weights that goes with `dropout_mask`.
            rng_dump: A tensor to receive the mask of random dropout, with 1 for a kept weight.
            o: The result, `[B, Hq, Sq, Dv]`.
            stats: Each row's log-sum-exp, `[B, Hq, Sq, 1]`, which the backward pass needs.
            generate_stats: Whether to compute `stats`.
            max: A tensor to receive each row's largest logit.
            sum_exp: A tensor to receive each row's sum of `exp(logit - max)`.
            page_table_k: Each sequence's pages, `INT32 [B, 1, pages, 1]`. K then has a page per entry.
            page_table_v: The same for V.
            max_seq_len_kv: The most keys that a paged sequence has.
            descale_q: For FP8, the factor that gives Q its true magnitude.
            descale_k: The same for K.
            descale_v: The same for V.
            descale_s: For FP8, the inverse of `scale_s`.
            scale_s: For FP8, a factor of the weights.
            scale_o: For FP8, a factor that O gets before it is stored.
            amax_s: A tensor to receive the largest weight.
            amax_o: A tensor to receive the largest magnitude of O, before `scale_o`.
            mma_core_mode: hipDNN's type for the products. A graph that sets it is refused.
            implementation: hipDNN's choice of lowering. `COMPOSITE` is refused.
            unfuse_fma_hint: Whether to scale the scores in a step of its own, outside the exponential.
            left_bound: Another name for `diagonal_band_left_bound`.
            right_bound: Another name for `diagonal_band_right_bound`.
            sliding_window_length: Another name for `diagonal_band_left_bound`.
            cu_seqlens_q: Another name for `cu_seq_len_q`.
            cu_seqlens_kv: Another name for `cu_seq_len_kv`.
            paged_attention_k_table: Another name for `page_table_k`.
            paged_attention_v_table: Another name for `page_table_v`.
            paged_attention_max_seq_len_kv: Another name for `max_seq_len_kv`.
            logit_max: Another name for `max`.
            score_sum_exp: Another name for `sum_exp`.
            unfuse_fma: Another name for `unfuse_fma_hint`.
            dropout: The arguments of `set_dropout`: (probability, seed, offset) or (mask, scale)."""
    @overload
    def sdpa(
        self,
        q: hipdnn_py.TensorAttributes,
        k: hipdnn_py.TensorAttributes,
        v: hipdnn_py.TensorAttributes,
        attributes: hipdnn_py.SdpaAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        attn_scale: hipdnn_py.TensorAttributes | float | None = None,
        attn_scale_value: float | None = None,
        causal_mask: bool = False,
        causal_mask_bottom_right: bool = False,
        diagonal_alignment: hipdnn_py.ops.attention.attributes.DiagonalAlignment = hipdnn_py.ops.attention.attributes.DiagonalAlignment.TOP_LEFT,
        diagonal_band_left_bound: int | None = None,
        diagonal_band_right_bound: int | None = None,
        window: collections.abc.Sequence[int | None] | None = None,
        bias: hipdnn_py.TensorAttributes | None = None,
        attn_mask: hipdnn_py.TensorAttributes | None = None,
        block_mask: hipdnn_py.TensorAttributes | None = None,
        full_block_mask: hipdnn_py.TensorAttributes | None = None,
        mask_mod: collections.abc.Callable[..., hipdnn_py.TensorAttributes] | None = None,
        alibi_mask: bool = False,
        alibi_slopes: hipdnn_py.TensorAttributes | None = None,
        score_mod: collections.abc.Callable[..., hipdnn_py.TensorAttributes] | None = None,
        sink_token: hipdnn_py.TensorAttributes | None = None,
        padding_mask: bool = False,
        seq_len_q: hipdnn_py.TensorAttributes | None = None,
        seq_len_kv: hipdnn_py.TensorAttributes | None = None,
        cu_seq_len_q: hipdnn_py.TensorAttributes | None = None,
        cu_seq_len_kv: hipdnn_py.TensorAttributes | None = None,
        max_total_seq_len_q: int | None = None,
        max_total_seq_len_kv: int | None = None,
        dropout_probability: float | None = None,
        seed: hipdnn_py.TensorAttributes | float | None = None,
        offset: hipdnn_py.TensorAttributes | float | None = None,
        dropout_mask: hipdnn_py.TensorAttributes | None = None,
        dropout_scale: hipdnn_py.TensorAttributes | float | None = None,
        rng_dump: hipdnn_py.TensorAttributes | None = None,
        o: hipdnn_py.TensorAttributes | None = None,
        stats: hipdnn_py.TensorAttributes | None = None,
        generate_stats: bool | None = None,
        max: hipdnn_py.TensorAttributes | None = None,
        sum_exp: hipdnn_py.TensorAttributes | None = None,
        page_table_k: hipdnn_py.TensorAttributes | None = None,
        page_table_v: hipdnn_py.TensorAttributes | None = None,
        max_seq_len_kv: int | None = None,
        descale_q: hipdnn_py.TensorAttributes | float | None = None,
        descale_k: hipdnn_py.TensorAttributes | float | None = None,
        descale_v: hipdnn_py.TensorAttributes | float | None = None,
        descale_s: hipdnn_py.TensorAttributes | float | None = None,
        scale_s: hipdnn_py.TensorAttributes | float | None = None,
        scale_o: hipdnn_py.TensorAttributes | float | None = None,
        amax_s: hipdnn_py.TensorAttributes | None = None,
        amax_o: hipdnn_py.TensorAttributes | None = None,
        mma_core_mode: hipdnn_py.dtypes.DataType | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        implementation: hipdnn_py.ops.attention.attributes.AttentionImplementation = hipdnn_py.ops.attention.attributes.AttentionImplementation.AUTO,
        unfuse_fma_hint: bool = False,
        left_bound: int | None = None,
        right_bound: int | None = None,
        sliding_window_length: int | None = None,
        cu_seqlens_q: hipdnn_py.TensorAttributes | None = None,
        cu_seqlens_kv: hipdnn_py.TensorAttributes | None = None,
        paged_attention_k_table: hipdnn_py.TensorAttributes | None = None,
        paged_attention_v_table: hipdnn_py.TensorAttributes | None = None,
        paged_attention_max_seq_len_kv: int | None = None,
        logit_max: hipdnn_py.TensorAttributes | None = None,
        score_sum_exp: hipdnn_py.TensorAttributes | None = None,
        unfuse_fma: bool = False,
        dropout: tuple[hipdnn_py.TensorAttributes | float, ...] | None = None,
    ) -> tuple[hipdnn_py.TensorAttributes, hipdnn_py.TensorAttributes | None]:
        """Attention: `softmax(scale * Q @ K.mT) @ V`. Returns O, and the stats or None.

        The options combine freely. They apply in this order: the scale, `score_mod`, the bias, ALiBi,
        the masks, the softmax with its sink, and dropout.

        Args:
            q: The queries, `[B, Hq, Sq, D]`. Strides express other layouts, such as BSHD.
            k: The keys, `[B, Hk, Skv, D]`. `Hk` must divide `Hq`.
            v: The values, `[B, Hv, Skv, Dv]`. `Hv` must divide `Hq`.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            attn_scale: The factor of the scores, as a number or a host scalar. Unset, `1 / sqrt(D)`.
            attn_scale_value: Where `attn_scale` is kept if it is a number.
            causal_mask: Whether to hide the keys after the diagonal.
            causal_mask_bottom_right: The same, with the diagonal aligned to the bottom right.
            diagonal_alignment: The corner of the scores from which the diagonal starts.
            diagonal_band_left_bound: A query sees so many keys up to the diagonal, which counts as one.
            diagonal_band_right_bound: A query sees so many keys after the diagonal.
            window: A query sees `(left, right)` keys around the diagonal. `None` leaves a side open.
            bias: It is added to the scaled scores, to which it broadcasts. A boolean one is a mask.
            attn_mask: A boolean tensor that broadcasts to the scores. False hides a score.
            block_mask: A bit for each block of 128 by 128 scores, in `UINT8`. A 0 skips the block.
            full_block_mask: Bits like those. A 1 spares its block `attn_mask` and `mask_mod`.
            mask_mod: A function of `(graph, scores)` that returns a mask, from indices and tensors.
            alibi_mask: Whether to add ALiBi's bias, with the standard slopes.
            alibi_slopes: Other slopes for ALiBi, `[Hq]` or `[B, Hq]`.
            score_mod: A function of `(graph, scores)` that adds pointwise nodes and returns new scores.
            sink_token: For each head, a logit that joins each row's sum: `FLOAT [1, Hq, 1, 1]`.
            padding_mask: Whether to demand sequence lengths. They apply whenever they are given.
            seq_len_q: How many queries each sequence has, `INT32 [B, 1, 1, 1]`.
            seq_len_kv: How many keys each sequence has, `INT32 [B, 1, 1, 1]`.
            cu_seq_len_q: For sequences packed into one batch entry, `B + 1` prefix sums of the queries.
            cu_seq_len_kv: The same for the keys.
            max_total_seq_len_q: A promised bound on the count of queries, which shrinks the workspace.
            max_total_seq_len_kv: The same for the keys.
            dropout_probability: The chance that a weight is dropped.
            seed: The seed of random dropout, as an integer or a tensor of one element.
            offset: Its offset. Each other offset gives an unrelated mask.
            dropout_mask: In place of random dropout, a factor for each weight.
            dropout_scale: The factor of all weights that goes with `dropout_mask`.
            rng_dump: A tensor to receive the mask of random dropout, with 1 for a kept weight.
            o: The result, `[B, Hq, Sq, Dv]`.
            stats: Each row's log-sum-exp, `[B, Hq, Sq, 1]`, which the backward pass needs.
            generate_stats: Whether to compute `stats`.
            max: A tensor to receive each row's largest logit.
            sum_exp: A tensor to receive each row's sum of `exp(logit - max)`.
            page_table_k: Each sequence's pages, `INT32 [B, 1, pages, 1]`. K then has a page per entry.
            page_table_v: The same for V.
            max_seq_len_kv: The most keys that a paged sequence has.
            descale_q: For FP8, the factor that gives Q its true magnitude.
            descale_k: The same for K.
            descale_v: The same for V.
            descale_s: For FP8, the inverse of `scale_s`.
            scale_s: For FP8, a factor of the weights.
            scale_o: For FP8, a factor that O gets before it is stored.
            amax_s: A tensor to receive the largest weight.
            amax_o: A tensor to receive the largest magnitude of O, before `scale_o`.
            mma_core_mode: hipDNN's type for the products. A graph that sets it is refused.
            implementation: hipDNN's choice of lowering. `COMPOSITE` is refused.
            unfuse_fma_hint: Whether to scale the scores in a step of its own, outside the exponential.
            left_bound: Another name for `diagonal_band_left_bound`.
            right_bound: Another name for `diagonal_band_right_bound`.
            sliding_window_length: Another name for `diagonal_band_left_bound`.
            cu_seqlens_q: Another name for `cu_seq_len_q`.
            cu_seqlens_kv: Another name for `cu_seq_len_kv`.
            paged_attention_k_table: Another name for `page_table_k`.
            paged_attention_v_table: Another name for `page_table_v`.
            paged_attention_max_seq_len_kv: Another name for `max_seq_len_kv`.
            logit_max: Another name for `max`.
            score_sum_exp: Another name for `sum_exp`.
            unfuse_fma: Another name for `unfuse_fma_hint`.
            dropout: The arguments of `set_dropout`: (probability, seed, offset) or (mask, scale)."""
    def sdpa_backward(
        self,
        q: hipdnn_py.TensorAttributes,
        k: hipdnn_py.TensorAttributes,
        v: hipdnn_py.TensorAttributes,
        o: hipdnn_py.TensorAttributes,
        do: hipdnn_py.TensorAttributes,
        stats: hipdnn_py.TensorAttributes,
        attributes: hipdnn_py.SdpaBackwardAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        attn_scale: hipdnn_py.TensorAttributes | float | None = None,
        attn_scale_value: float | None = None,
        causal_mask: bool = False,
        causal_mask_bottom_right: bool = False,
        diagonal_alignment: hipdnn_py.ops.attention.attributes.DiagonalAlignment = hipdnn_py.ops.attention.attributes.DiagonalAlignment.TOP_LEFT,
        diagonal_band_left_bound: int | None = None,
        diagonal_band_right_bound: int | None = None,
        window: collections.abc.Sequence[int | None] | None = None,
        bias: hipdnn_py.TensorAttributes | None = None,
        attn_mask: hipdnn_py.TensorAttributes | None = None,
        block_mask: hipdnn_py.TensorAttributes | None = None,
        full_block_mask: hipdnn_py.TensorAttributes | None = None,
        mask_mod: collections.abc.Callable[..., hipdnn_py.TensorAttributes] | None = None,
        alibi_mask: bool = False,
        alibi_slopes: hipdnn_py.TensorAttributes | None = None,
        score_mod: collections.abc.Callable[..., hipdnn_py.TensorAttributes] | None = None,
        sink_token: hipdnn_py.TensorAttributes | None = None,
        padding_mask: bool = False,
        seq_len_q: hipdnn_py.TensorAttributes | None = None,
        seq_len_kv: hipdnn_py.TensorAttributes | None = None,
        cu_seq_len_q: hipdnn_py.TensorAttributes | None = None,
        cu_seq_len_kv: hipdnn_py.TensorAttributes | None = None,
        max_total_seq_len_q: int | None = None,
        max_total_seq_len_kv: int | None = None,
        dropout_probability: float | None = None,
        seed: hipdnn_py.TensorAttributes | float | None = None,
        offset: hipdnn_py.TensorAttributes | float | None = None,
        dropout_mask: hipdnn_py.TensorAttributes | None = None,
        dropout_scale: hipdnn_py.TensorAttributes | float | None = None,
        rng_dump: hipdnn_py.TensorAttributes | None = None,
        dq: hipdnn_py.TensorAttributes | None = None,
        dk: hipdnn_py.TensorAttributes | None = None,
        dv: hipdnn_py.TensorAttributes | None = None,
        dstats: hipdnn_py.TensorAttributes | None = None,
        dbias: hipdnn_py.TensorAttributes | None = None,
        dsink_token: hipdnn_py.TensorAttributes | None = None,
        dalibi_slopes: hipdnn_py.TensorAttributes | None = None,
        captured: collections.abc.Sequence[hipdnn_py.TensorAttributes] = (),
        dcaptured: collections.abc.Sequence[hipdnn_py.TensorAttributes] = (),
        dropout_scale_inv: hipdnn_py.TensorAttributes | float | None = None,
        score_mod_bprop: collections.abc.Callable[..., hipdnn_py.TensorAttributes] | None = None,
        deterministic_algorithm: bool = False,
        descale_q: hipdnn_py.TensorAttributes | float | None = None,
        descale_k: hipdnn_py.TensorAttributes | float | None = None,
        descale_v: hipdnn_py.TensorAttributes | float | None = None,
        descale_o: hipdnn_py.TensorAttributes | float | None = None,
        descale_do: hipdnn_py.TensorAttributes | float | None = None,
        scale_s: hipdnn_py.TensorAttributes | float | None = None,
        descale_s: hipdnn_py.TensorAttributes | float | None = None,
        scale_dp: hipdnn_py.TensorAttributes | float | None = None,
        descale_dp: hipdnn_py.TensorAttributes | float | None = None,
        scale_dq: hipdnn_py.TensorAttributes | float | None = None,
        scale_dk: hipdnn_py.TensorAttributes | float | None = None,
        scale_dv: hipdnn_py.TensorAttributes | float | None = None,
        amax_dq: hipdnn_py.TensorAttributes | None = None,
        amax_dk: hipdnn_py.TensorAttributes | None = None,
        amax_dv: hipdnn_py.TensorAttributes | None = None,
        amax_dp: hipdnn_py.TensorAttributes | None = None,
        left_bound: int | None = None,
        right_bound: int | None = None,
        sliding_window_length: int | None = None,
        cu_seqlens_q: hipdnn_py.TensorAttributes | None = None,
        cu_seqlens_kv: hipdnn_py.TensorAttributes | None = None,
        dropout: tuple[hipdnn_py.TensorAttributes | float, ...] | None = None,
    ) -> tuple[hipdnn_py.TensorAttributes, hipdnn_py.TensorAttributes, hipdnn_py.TensorAttributes]:
        """Returns attention's gradients dQ, dK and dV. Give it the options of the forward pass.

        Args:
            q: The queries, `[B, Hq, Sq, D]`. Strides express other layouts, such as BSHD.
            k: The keys, `[B, Hk, Skv, D]`. `Hk` must divide `Hq`.
            v: The values, `[B, Hv, Skv, Dv]`. `Hv` must divide `Hq`.
            o: The result of the forward pass.
            do: The gradient of `o`.
            stats: The stats of the forward pass.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            attn_scale: The factor of the scores, as a number or a host scalar. Unset, `1 / sqrt(D)`.
            attn_scale_value: Where `attn_scale` is kept if it is a number.
            causal_mask: Whether to hide the keys after the diagonal.
            causal_mask_bottom_right: The same, with the diagonal aligned to the bottom right.
            diagonal_alignment: The corner of the scores from which the diagonal starts.
            diagonal_band_left_bound: A query sees so many keys up to the diagonal, which counts as one.
            diagonal_band_right_bound: A query sees so many keys after the diagonal.
            window: A query sees `(left, right)` keys around the diagonal. `None` leaves a side open.
            bias: It is added to the scaled scores, to which it broadcasts. A boolean one is a mask.
            attn_mask: A boolean tensor that broadcasts to the scores. False hides a score.
            block_mask: A bit for each block of 128 by 128 scores, in `UINT8`. A 0 skips the block.
            full_block_mask: Bits like those. A 1 spares its block `attn_mask` and `mask_mod`.
            mask_mod: A function of `(graph, scores)` that returns a mask, from indices and tensors.
            alibi_mask: Whether to add ALiBi's bias, with the standard slopes.
            alibi_slopes: Other slopes for ALiBi, `[Hq]` or `[B, Hq]`.
            score_mod: A function of `(graph, scores)` that adds pointwise nodes and returns new scores.
            sink_token: For each head, a logit that joins each row's sum: `FLOAT [1, Hq, 1, 1]`.
            padding_mask: Whether to demand sequence lengths. They apply whenever they are given.
            seq_len_q: How many queries each sequence has, `INT32 [B, 1, 1, 1]`.
            seq_len_kv: How many keys each sequence has, `INT32 [B, 1, 1, 1]`.
            cu_seq_len_q: For sequences packed into one batch entry, `B + 1` prefix sums of the queries.
            cu_seq_len_kv: The same for the keys.
            max_total_seq_len_q: A promised bound on the count of queries, which shrinks the workspace.
            max_total_seq_len_kv: The same for the keys.
            dropout_probability: The chance that a weight is dropped.
            seed: The seed of random dropout, as an integer or a tensor of one element.
            offset: Its offset. Each other offset gives an unrelated mask.
            dropout_mask: In place of random dropout, a factor for each weight.
            dropout_scale: The factor of all weights that goes with `dropout_mask`.
            rng_dump: A tensor to receive the mask of random dropout, with 1 for a kept weight.
            dq: The gradient of `q`.
            dk: The gradient of `k`.
            dv: The gradient of `v`.
            dstats: The gradient of `stats`, if the loss depends on them.
            dbias: A tensor to receive the gradient of `bias`.
            dsink_token: A tensor to receive the gradient of `sink_token`.
            dalibi_slopes: A tensor to receive the gradient of `alibi_slopes`.
            captured: Tensors that `score_mod` reads, and whose gradients are wanted.
            dcaptured: A tensor to receive each of those gradients.
            dropout_scale_inv: The inverse of `dropout_scale`, which cuDNN takes too.
            score_mod_bprop: A function of `(graph, dscores)`, in place of `score_mod`'s derivative.
            deterministic_algorithm: Whether dQ must have the same bits on every run, which is slower.
            descale_q: For FP8, the factor that gives Q its true magnitude.
            descale_k: The same for K.
            descale_v: The same for V.
            descale_o: The same for O.
            descale_do: The same for dO.
            scale_s: For FP8, a factor of the weights, and so of dV.
            descale_s: Its inverse.
            scale_dp: For FP8, a factor of the scores' gradient, and so of dQ and dK.
            descale_dp: Its inverse.
            scale_dq: For FP8, a factor that dQ gets before it is stored.
            scale_dk: The same for dK.
            scale_dv: The same for dV.
            amax_dq: A tensor to receive the largest magnitude of dQ, before `scale_dq`.
            amax_dk: The same for dK.
            amax_dv: The same for dV.
            amax_dp: The same for the gradient of the unscaled scores.
            left_bound: Another name for `diagonal_band_left_bound`.
            right_bound: Another name for `diagonal_band_right_bound`.
            sliding_window_length: Another name for `diagonal_band_left_bound`.
            cu_seqlens_q: Another name for `cu_seq_len_q`.
            cu_seqlens_kv: Another name for `cu_seq_len_kv`.
            dropout: The arguments of `set_dropout`: (probability, seed, offset) or (mask, scale)."""
    def sdpa_backward_tangent(
        self,
        q: hipdnn_py.TensorAttributes,
        k: hipdnn_py.TensorAttributes,
        v: hipdnn_py.TensorAttributes,
        o: hipdnn_py.TensorAttributes,
        do: hipdnn_py.TensorAttributes,
        stats: hipdnn_py.TensorAttributes,
        q_tangent: hipdnn_py.TensorAttributes,
        k_tangent: hipdnn_py.TensorAttributes,
        v_tangent: hipdnn_py.TensorAttributes,
        o_tangent: hipdnn_py.TensorAttributes,
        stats_tangent: hipdnn_py.TensorAttributes,
        attributes: hipdnn_py.ops.attention.tangents.SdpaBackwardTangentAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        attn_scale: hipdnn_py.TensorAttributes | float | None = None,
        attn_scale_value: float | None = None,
        causal_mask: bool = False,
        causal_mask_bottom_right: bool = False,
        diagonal_alignment: hipdnn_py.ops.attention.attributes.DiagonalAlignment = hipdnn_py.ops.attention.attributes.DiagonalAlignment.TOP_LEFT,
        diagonal_band_left_bound: int | None = None,
        diagonal_band_right_bound: int | None = None,
        window: collections.abc.Sequence[int | None] | None = None,
        bias: hipdnn_py.TensorAttributes | None = None,
        attn_mask: hipdnn_py.TensorAttributes | None = None,
        block_mask: hipdnn_py.TensorAttributes | None = None,
        full_block_mask: hipdnn_py.TensorAttributes | None = None,
        mask_mod: collections.abc.Callable[..., hipdnn_py.TensorAttributes] | None = None,
        alibi_mask: bool = False,
        alibi_slopes: hipdnn_py.TensorAttributes | None = None,
        score_mod: collections.abc.Callable[..., hipdnn_py.TensorAttributes] | None = None,
        sink_token: hipdnn_py.TensorAttributes | None = None,
        padding_mask: bool = False,
        seq_len_q: hipdnn_py.TensorAttributes | None = None,
        seq_len_kv: hipdnn_py.TensorAttributes | None = None,
        cu_seq_len_q: hipdnn_py.TensorAttributes | None = None,
        cu_seq_len_kv: hipdnn_py.TensorAttributes | None = None,
        max_total_seq_len_q: int | None = None,
        max_total_seq_len_kv: int | None = None,
        dropout_probability: float | None = None,
        seed: hipdnn_py.TensorAttributes | float | None = None,
        offset: hipdnn_py.TensorAttributes | float | None = None,
        dropout_mask: hipdnn_py.TensorAttributes | None = None,
        dropout_scale: hipdnn_py.TensorAttributes | float | None = None,
        rng_dump: hipdnn_py.TensorAttributes | None = None,
        bias_tangent: hipdnn_py.TensorAttributes | None = None,
        dstats: hipdnn_py.TensorAttributes | None = None,
        dq: hipdnn_py.TensorAttributes | None = None,
        dk: hipdnn_py.TensorAttributes | None = None,
        dv: hipdnn_py.TensorAttributes | None = None,
        dbias: hipdnn_py.TensorAttributes | None = None,
        left_bound: int | None = None,
        right_bound: int | None = None,
        sliding_window_length: int | None = None,
        cu_seqlens_q: hipdnn_py.TensorAttributes | None = None,
        cu_seqlens_kv: hipdnn_py.TensorAttributes | None = None,
        dropout: tuple[hipdnn_py.TensorAttributes | float, ...] | None = None,
    ) -> tuple[hipdnn_py.TensorAttributes, hipdnn_py.TensorAttributes, hipdnn_py.TensorAttributes]:
        """Returns how dQ, dK and dV change as Q, K and V move along their tangents.

        That is the Hessian of `sum(O * dO)` times those tangents. Give it the options of the forward
        pass. It takes no score modifier.

        Args:
            q: The queries, `[B, Hq, Sq, D]`. Strides express other layouts, such as BSHD.
            k: The keys, `[B, Hk, Skv, D]`. `Hk` must divide `Hq`.
            v: The values, `[B, Hv, Skv, Dv]`. `Hv` must divide `Hq`.
            o: The result of the forward pass.
            do: The gradient of `o`, which stays fixed.
            stats: The stats of the forward pass.
            q_tangent: The direction in which `q` moves.
            k_tangent: The same for `k`.
            v_tangent: The same for `v`.
            o_tangent: What `sdpa_tangent` gives for the same direction.
            stats_tangent: Its other result.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            attn_scale: The factor of the scores, as a number or a host scalar. Unset, `1 / sqrt(D)`.
            attn_scale_value: Where `attn_scale` is kept if it is a number.
            causal_mask: Whether to hide the keys after the diagonal.
            causal_mask_bottom_right: The same, with the diagonal aligned to the bottom right.
            diagonal_alignment: The corner of the scores from which the diagonal starts.
            diagonal_band_left_bound: A query sees so many keys up to the diagonal, which counts as one.
            diagonal_band_right_bound: A query sees so many keys after the diagonal.
            window: A query sees `(left, right)` keys around the diagonal. `None` leaves a side open.
            bias: It is added to the scaled scores, to which it broadcasts. A boolean one is a mask.
            attn_mask: A boolean tensor that broadcasts to the scores. False hides a score.
            block_mask: A bit for each block of 128 by 128 scores, in `UINT8`. A 0 skips the block.
            full_block_mask: Bits like those. A 1 spares its block `attn_mask` and `mask_mod`.
            mask_mod: A function of `(graph, scores)` that returns a mask, from indices and tensors.
            alibi_mask: Whether to add ALiBi's bias, with the standard slopes.
            alibi_slopes: Other slopes for ALiBi, `[Hq]` or `[B, Hq]`.
            score_mod: A function of `(graph, scores)` that adds pointwise nodes and returns new scores.
            sink_token: For each head, a logit that joins each row's sum: `FLOAT [1, Hq, 1, 1]`.
            padding_mask: Whether to demand sequence lengths. They apply whenever they are given.
            seq_len_q: How many queries each sequence has, `INT32 [B, 1, 1, 1]`.
            seq_len_kv: How many keys each sequence has, `INT32 [B, 1, 1, 1]`.
            cu_seq_len_q: For sequences packed into one batch entry, `B + 1` prefix sums of the queries.
            cu_seq_len_kv: The same for the keys.
            max_total_seq_len_q: A promised bound on the count of queries, which shrinks the workspace.
            max_total_seq_len_kv: The same for the keys.
            dropout_probability: The chance that a weight is dropped.
            seed: The seed of random dropout, as an integer or a tensor of one element.
            offset: Its offset. Each other offset gives an unrelated mask.
            dropout_mask: In place of random dropout, a factor for each weight.
            dropout_scale: The factor of all weights that goes with `dropout_mask`.
            rng_dump: A tensor to receive the mask of random dropout, with 1 for a kept weight.
            bias_tangent: The same for `bias`, if it moves.
            dstats: The gradient of `stats`, if the loss depends on them.
            dq: The derivative of the gradient of `q` in that direction.
            dk: The same for `k`.
            dv: The same for `v`.
            dbias: A tensor to receive the same for `bias`.
            left_bound: Another name for `diagonal_band_left_bound`.
            right_bound: Another name for `diagonal_band_right_bound`.
            sliding_window_length: Another name for `diagonal_band_left_bound`.
            cu_seqlens_q: Another name for `cu_seq_len_q`.
            cu_seqlens_kv: Another name for `cu_seq_len_kv`.
            dropout: The arguments of `set_dropout`: (probability, seed, offset) or (mask, scale)."""
    def sdpa_tangent(
        self,
        q: hipdnn_py.TensorAttributes,
        k: hipdnn_py.TensorAttributes,
        v: hipdnn_py.TensorAttributes,
        o: hipdnn_py.TensorAttributes,
        q_tangent: hipdnn_py.TensorAttributes,
        k_tangent: hipdnn_py.TensorAttributes,
        v_tangent: hipdnn_py.TensorAttributes,
        attributes: hipdnn_py.ops.attention.tangents.SdpaTangentAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        attn_scale: hipdnn_py.TensorAttributes | float | None = None,
        attn_scale_value: float | None = None,
        causal_mask: bool = False,
        causal_mask_bottom_right: bool = False,
        diagonal_alignment: hipdnn_py.ops.attention.attributes.DiagonalAlignment = hipdnn_py.ops.attention.attributes.DiagonalAlignment.TOP_LEFT,
        diagonal_band_left_bound: int | None = None,
        diagonal_band_right_bound: int | None = None,
        window: collections.abc.Sequence[int | None] | None = None,
        bias: hipdnn_py.TensorAttributes | None = None,
        attn_mask: hipdnn_py.TensorAttributes | None = None,
        block_mask: hipdnn_py.TensorAttributes | None = None,
        full_block_mask: hipdnn_py.TensorAttributes | None = None,
        mask_mod: collections.abc.Callable[..., hipdnn_py.TensorAttributes] | None = None,
        alibi_mask: bool = False,
        alibi_slopes: hipdnn_py.TensorAttributes | None = None,
        score_mod: collections.abc.Callable[..., hipdnn_py.TensorAttributes] | None = None,
        sink_token: hipdnn_py.TensorAttributes | None = None,
        padding_mask: bool = False,
        seq_len_q: hipdnn_py.TensorAttributes | None = None,
        seq_len_kv: hipdnn_py.TensorAttributes | None = None,
        cu_seq_len_q: hipdnn_py.TensorAttributes | None = None,
        cu_seq_len_kv: hipdnn_py.TensorAttributes | None = None,
        max_total_seq_len_q: int | None = None,
        max_total_seq_len_kv: int | None = None,
        dropout_probability: float | None = None,
        seed: hipdnn_py.TensorAttributes | float | None = None,
        offset: hipdnn_py.TensorAttributes | float | None = None,
        dropout_mask: hipdnn_py.TensorAttributes | None = None,
        dropout_scale: hipdnn_py.TensorAttributes | float | None = None,
        rng_dump: hipdnn_py.TensorAttributes | None = None,
        bias_tangent: hipdnn_py.TensorAttributes | None = None,
        o_tangent: hipdnn_py.TensorAttributes | None = None,
        stats_tangent: hipdnn_py.TensorAttributes | None = None,
        left_bound: int | None = None,
        right_bound: int | None = None,
        sliding_window_length: int | None = None,
        cu_seqlens_q: hipdnn_py.TensorAttributes | None = None,
        cu_seqlens_kv: hipdnn_py.TensorAttributes | None = None,
        dropout: tuple[hipdnn_py.TensorAttributes | float, ...] | None = None,
    ) -> tuple[hipdnn_py.TensorAttributes, hipdnn_py.TensorAttributes]:
        """Returns how O and the stats change as Q, K and V move along their tangents.

        Give it the options of the forward pass. It takes no score modifier.

        Args:
            q: The queries, `[B, Hq, Sq, D]`. Strides express other layouts, such as BSHD.
            k: The keys, `[B, Hk, Skv, D]`. `Hk` must divide `Hq`.
            v: The values, `[B, Hv, Skv, Dv]`. `Hv` must divide `Hq`.
            o: The result of the forward pass.
            q_tangent: The direction in which `q` moves.
            k_tangent: The same for `k`.
            v_tangent: The same for `v`.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            attn_scale: The factor of the scores, as a number or a host scalar. Unset, `1 / sqrt(D)`.
            attn_scale_value: Where `attn_scale` is kept if it is a number.
            causal_mask: Whether to hide the keys after the diagonal.
            causal_mask_bottom_right: The same, with the diagonal aligned to the bottom right.
            diagonal_alignment: The corner of the scores from which the diagonal starts.
            diagonal_band_left_bound: A query sees so many keys up to the diagonal, which counts as one.
            diagonal_band_right_bound: A query sees so many keys after the diagonal.
            window: A query sees `(left, right)` keys around the diagonal. `None` leaves a side open.
            bias: It is added to the scaled scores, to which it broadcasts. A boolean one is a mask.
            attn_mask: A boolean tensor that broadcasts to the scores. False hides a score.
            block_mask: A bit for each block of 128 by 128 scores, in `UINT8`. A 0 skips the block.
            full_block_mask: Bits like those. A 1 spares its block `attn_mask` and `mask_mod`.
            mask_mod: A function of `(graph, scores)` that returns a mask, from indices and tensors.
            alibi_mask: Whether to add ALiBi's bias, with the standard slopes.
            alibi_slopes: Other slopes for ALiBi, `[Hq]` or `[B, Hq]`.
            score_mod: A function of `(graph, scores)` that adds pointwise nodes and returns new scores.
            sink_token: For each head, a logit that joins each row's sum: `FLOAT [1, Hq, 1, 1]`.
            padding_mask: Whether to demand sequence lengths. They apply whenever they are given.
            seq_len_q: How many queries each sequence has, `INT32 [B, 1, 1, 1]`.
            seq_len_kv: How many keys each sequence has, `INT32 [B, 1, 1, 1]`.
            cu_seq_len_q: For sequences packed into one batch entry, `B + 1` prefix sums of the queries.
            cu_seq_len_kv: The same for the keys.
            max_total_seq_len_q: A promised bound on the count of queries, which shrinks the workspace.
            max_total_seq_len_kv: The same for the keys.
            dropout_probability: The chance that a weight is dropped.
            seed: The seed of random dropout, as an integer or a tensor of one element.
            offset: Its offset. Each other offset gives an unrelated mask.
            dropout_mask: In place of random dropout, a factor for each weight.
            dropout_scale: The factor of all weights that goes with `dropout_mask`.
            rng_dump: A tensor to receive the mask of random dropout, with 1 for a kept weight.
            bias_tangent: The same for `bias`, if it moves.
            o_tangent: The derivative of `o` in that direction.
            stats_tangent: The same for the stats.
            left_bound: Another name for `diagonal_band_left_bound`.
            right_bound: Another name for `diagonal_band_right_bound`.
            sliding_window_length: Another name for `diagonal_band_left_bound`.
            cu_seqlens_q: Another name for `cu_seq_len_q`.
            cu_seqlens_kv: Another name for `cu_seq_len_kv`.
            dropout: The arguments of `set_dropout`: (probability, seed, offset) or (mask, scale)."""
    def set_batch_invariant(self, value: bool) -> Self:
        """Sets `batch_invariant`, and returns self. Whether a row must get the same bits in any batch, which is slower."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that nodes may compute in."""
    def set_intermediate_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `intermediate_data_type`, and returns self. The same for virtual tensors. Unset, each op chooses, as in PyTorch."""
    def set_io_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `io_data_type`, and returns self. The type of the inputs and outputs that have none of their own."""
    def set_name(self, value: str | None) -> Self:
        """Sets `name`, and returns self. The title of its picture."""
    def set_strict_hipdnn(self, value: bool) -> Self:
        """Sets `strict_hipdnn`, and returns self. Whether to refuse the graphs and options that hipDNN refuses."""
    def sigmoid(
        self,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `sigmoid`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def sigmoid_backward(
        self,
        loss: hipdnn_py.TensorAttributes | float,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `loss` times the derivative of `sigmoid` at `input`.

        Args:
            loss: An operand. Operands broadcast as in NumPy, and a number is a constant.
            input: The second operand.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def silu(
        self,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
        swish_beta: float | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `silu`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result.
            swish_beta: The factor of the input inside swish's sigmoid, which is 1 unless set."""
    def sin(
        self,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `sin`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def slice(
        self,
        x: hipdnn_py.TensorAttributes,
        slices: collections.abc.Sequence[builtins.slice] | hipdnn_py.SliceAttributes,
        attributes: hipdnn_py.SliceAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        y: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """Takes a part of a tensor. Indexing, as in `x[:, 1:]`, does the same.

        Args:
            x: The tensor to view.
            slices: A Python slice, with a positive step, for each axis. Later axes are kept whole.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            y: The view. It is a copy if it is an output, or if no strides can express it."""
    def softmax(
        self,
        x: hipdnn_py.TensorAttributes,
        axis: int | hipdnn_py.ops.softmax.SoftmaxAttributes = -1,
        attributes: hipdnn_py.ops.softmax.SoftmaxAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        y: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """Returns `exp(x)` divided by its sum along an axis.

        Args:
            x: The logits.
            axis: The axis along which the weights sum to 1.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            y: The result, with the dims of `x`."""
    def softplus(
        self,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
        softplus_beta: float | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `softplus`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result.
            softplus_beta: The sharpness of softplus, which is 1 unless set."""
    def softplus_backward(
        self,
        loss: hipdnn_py.TensorAttributes | float,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
        softplus_beta: float | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `loss` times the derivative of `softplus` at `input`.

        Args:
            loss: An operand. Operands broadcast as in NumPy, and a number is a constant.
            input: The second operand.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result.
            softplus_beta: The sharpness of softplus, which is 1 unless set."""
    def sqrt(
        self,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `sqrt`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def sub(
        self,
        a: hipdnn_py.TensorAttributes | float,
        b: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `sub`, as PyTorch does.

        Args:
            a: An operand. Operands broadcast as in NumPy, and a number is a constant.
            b: The second operand.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def swish(
        self,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
        swish_beta: float | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `input * sigmoid(swish_beta * input)`.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result.
            swish_beta: The factor of the input inside swish's sigmoid, which is 1 unless set."""
    def swish_backward(
        self,
        loss: hipdnn_py.TensorAttributes | float,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
        swish_beta: float | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `loss` times the derivative of `swish` at `input`.

        Args:
            loss: An operand. Operands broadcast as in NumPy, and a number is a constant.
            input: The second operand.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result.
            swish_beta: The factor of the input inside swish's sigmoid, which is 1 unless set."""
    def tan(
        self,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `tan`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def tanh(
        self,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `tanh`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    def tanh_backward(
        self,
        loss: hipdnn_py.TensorAttributes | float,
        input: hipdnn_py.TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        output_0: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """For each element, computes `loss` times the derivative of `tanh` at `input`.

        Args:
            loss: An operand. Operands broadcast as in NumPy, and a number is a constant.
            input: The second operand.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            output_0: The result."""
    @staticmethod
    def tensor(
        dim: collections.abc.Sequence[int] | hipdnn_py.TensorAttributes | None = None,
        stride: collections.abc.Sequence[int] | None = None,
        data_type: hipdnn_py.dtypes.DataType | torch.dtype | None = None,
        *,
        name: str | None = None,
        uid: int | None = None,
        **fields: object,
    ) -> hipdnn_py.TensorAttributes:
        """Declares a tensor. It holds no data: `execute` takes a buffer for it.

        Args:
            dim: The size of each axis, or a tensor to copy.
            stride: In elements. Left out, the tensor is row-major.
            data_type: Left out, it is the graph's `io_data_type`.
            name: Messages use it, and it can be the tensor's key in `execute`.
            uid: A number that can be its key too. Left out, the build chooses one.
            **fields: The other fields of `Tensor`, such as `is_pass_by_value`."""
    @staticmethod
    def tensor_like(template: object, name: str = "") -> hipdnn_py.TensorAttributes:
        """Declares a tensor with the dims, strides, type and device of another.

        Args:
            template: A torch tensor, a DLPack object or a graph tensor. Its data is not kept.
            name: Messages use it, and it can be the tensor's key in `execute`."""
    @property
    def tensors(self) -> list[hipdnn_py.TensorAttributes]:
        """The tensors that its nodes read and write, in order of first use."""
    def to_dot(self) -> str:
        """A picture of the nodes, shapes and fusion groups, in Graphviz's language."""
    def to_json(self) -> str:
        """The graph as it was built, or else as it is now, validated and with every uid given."""
    def to_svg(self) -> str:
        """The same picture, ready to show. It needs Graphviz's `dot` program."""
    def transpose(
        self,
        x: hipdnn_py.TensorAttributes,
        permutation: collections.abc.Sequence[int] | hipdnn_py.TransposeAttributes,
        attributes: hipdnn_py.TransposeAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: hipdnn_py.dtypes.DataType
        | torch.dtype = hipdnn_py.dtypes.DataType.NOT_SET,
        y: hipdnn_py.TensorAttributes | None = None,
    ) -> hipdnn_py.TensorAttributes:
        """Puts the axes of a tensor in another order, as `torch.permute` does.

        Args:
            x: The tensor to view.
            permutation: Axis i of the result is axis `permutation[i]` of `x`.
            attributes: hipDNN's way to give the options. It is copied, and keywords win over it.
            name: The node's name, for messages, pins and `explain`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            y: The view. It is a copy if it is an output, or if no strides can express it."""
    def validate(self) -> hipdnn_py.errors.Error:
        """Checks the graph, and fills in the dims, strides and types that are unset."""
    @property
    def variants(self) -> list[str]:
        """For each plan that is built so far, the sizes that it serves."""

class GraphAttributes(_GraphAttributes):
    """The settings of a graph. Each node copies them as it is added.

    Attributes:
        name: The title of its picture.
        io_data_type: The type of the inputs and outputs that have none of their own.
        intermediate_data_type: The same for virtual tensors. Unset, each op chooses, as in PyTorch.
        compute_data_type: The least precise type that nodes may compute in.
        strict_hipdnn: Whether to refuse the graphs and options that hipDNN refuses.
        batch_invariant: Whether a row must get the same bits in any batch, which is slower."""

    name: str
    """The title of its picture."""
    io_data_type: hipdnn_py.dtypes.DataType
    """The type of the inputs and outputs that have none of their own."""
    intermediate_data_type: hipdnn_py.dtypes.DataType
    """The same for virtual tensors. Unset, each op chooses, as in PyTorch."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that nodes may compute in."""
    strict_hipdnn: bool
    """Whether to refuse the graphs and options that hipDNN refuses."""
    batch_invariant: bool
    """Whether a row must get the same bits in any batch, which is slower."""
    def fill_missing_properties(self, other: GraphAttributes) -> Self:
        """Takes over from `other` whatever is still unset."""
    def get_batch_invariant(self) -> bool:
        """Returns `batch_invariant`. Whether a row must get the same bits in any batch, which is slower."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that nodes may compute in."""
    def get_intermediate_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `intermediate_data_type`. The same for virtual tensors. Unset, each op chooses, as in PyTorch."""
    def get_io_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `io_data_type`. The type of the inputs and outputs that have none of their own."""
    def get_name(self) -> str:
        """Returns `name`. The title of its picture."""
    def get_strict_hipdnn(self) -> bool:
        """Returns `strict_hipdnn`. Whether to refuse the graphs and options that hipDNN refuses."""
    def set_batch_invariant(self, value: bool) -> Self:
        """Sets `batch_invariant`, and returns self. Whether a row must get the same bits in any batch, which is slower."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that nodes may compute in."""
    def set_intermediate_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `intermediate_data_type`, and returns self. The same for virtual tensors. Unset, each op chooses, as in PyTorch."""
    def set_io_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `io_data_type`, and returns self. The type of the inputs and outputs that have none of their own."""
    def set_name(self, value: str | None) -> Self:
        """Sets `name`, and returns self. The title of its picture."""
    def set_strict_hipdnn(self, value: bool) -> Self:
        """Sets `strict_hipdnn`, and returns self. Whether to refuse the graphs and options that hipDNN refuses."""

class GroupnormAttributes(_GroupnormAttributes):
    """The ports and options of `Graph.groupnorm`.

    Attributes:
        groups: Into how many equal groups the channels fall. It is the size of the statistics'
            axis 1."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    x: hipdnn_py.TensorAttributes | None
    """The tensor to normalize."""
    scale: hipdnn_py.TensorAttributes | None
    """The factor of the normalized values."""
    epsilon: hipdnn_py.TensorAttributes | None
    """What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    bias: hipdnn_py.TensorAttributes | None
    """What is added last. It has the dims of `scale`."""
    y: hipdnn_py.TensorAttributes | None
    """The result."""
    inv_variance: hipdnn_py.TensorAttributes | None
    """`1 / sqrt(variance + epsilon)`, with size 1 on the normalized axes."""
    forward_phase: hipdnn_py.ops.norms.base.NormFwdPhase
    """`TRAINING` returns the statistics too. Otherwise they are None."""
    mean: hipdnn_py.TensorAttributes | None
    """The mean, with size 1 on the normalized axes."""
    groups: int
    """Into how many equal groups the channels fall. It is the size of the statistics' axis 1."""
    def get_bias(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `bias`. What is added last. It has the dims of `scale`."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_epsilon(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `epsilon`. What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    def get_forward_phase(self) -> hipdnn_py.ops.norms.base.NormFwdPhase:
        """Returns `forward_phase`. `TRAINING` returns the statistics too. Otherwise they are None."""
    def get_groups(self) -> int:
        """Returns `groups`. Into how many equal groups the channels fall. It is the size of the statistics' axis 1."""
    def get_inv_variance(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `inv_variance`. `1 / sqrt(variance + epsilon)`, with size 1 on the normalized axes."""
    def get_mean(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `mean`. The mean, with size 1 on the normalized axes."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_scale(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `scale`. The factor of the normalized values."""
    def get_x(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `x`. The tensor to normalize."""
    def get_y(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `y`. The result."""
    def set_bias(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `bias`, and returns self. What is added last. It has the dims of `scale`."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_epsilon(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `epsilon`, and returns self. What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    def set_forward_phase(self, value: hipdnn_py.ops.norms.base.NormFwdPhase) -> Self:
        """Sets `forward_phase`, and returns self. `TRAINING` returns the statistics too. Otherwise they are None."""
    def set_groups(self, value: int) -> Self:
        """Sets `groups`, and returns self. Into how many equal groups the channels fall. It is the size of the statistics' axis 1."""
    def set_inv_variance(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `inv_variance`, and returns self. `1 / sqrt(variance + epsilon)`, with size 1 on the normalized axes."""
    def set_mean(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `mean`, and returns self. The mean, with size 1 on the normalized axes."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_scale(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `scale`, and returns self. The factor of the normalized values."""
    def set_x(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `x`, and returns self. The tensor to normalize."""
    def set_y(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `y`, and returns self. The result."""

class InstancenormAttributes(_InstancenormAttributes):
    """The ports and options of `Graph.instancenorm`."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    x: hipdnn_py.TensorAttributes | None
    """The tensor to normalize."""
    scale: hipdnn_py.TensorAttributes | None
    """The factor of the normalized values."""
    epsilon: hipdnn_py.TensorAttributes | None
    """What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    bias: hipdnn_py.TensorAttributes | None
    """What is added last. It has the dims of `scale`."""
    y: hipdnn_py.TensorAttributes | None
    """The result."""
    inv_variance: hipdnn_py.TensorAttributes | None
    """`1 / sqrt(variance + epsilon)`, with size 1 on the normalized axes."""
    forward_phase: hipdnn_py.ops.norms.base.NormFwdPhase
    """`TRAINING` returns the statistics too. Otherwise they are None."""
    mean: hipdnn_py.TensorAttributes | None
    """The mean, with size 1 on the normalized axes."""
    def get_bias(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `bias`. What is added last. It has the dims of `scale`."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_epsilon(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `epsilon`. What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    def get_forward_phase(self) -> hipdnn_py.ops.norms.base.NormFwdPhase:
        """Returns `forward_phase`. `TRAINING` returns the statistics too. Otherwise they are None."""
    def get_inv_variance(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `inv_variance`. `1 / sqrt(variance + epsilon)`, with size 1 on the normalized axes."""
    def get_mean(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `mean`. The mean, with size 1 on the normalized axes."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_scale(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `scale`. The factor of the normalized values."""
    def get_x(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `x`. The tensor to normalize."""
    def get_y(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `y`. The result."""
    def set_bias(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `bias`, and returns self. What is added last. It has the dims of `scale`."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_epsilon(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `epsilon`, and returns self. What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    def set_forward_phase(self, value: hipdnn_py.ops.norms.base.NormFwdPhase) -> Self:
        """Sets `forward_phase`, and returns self. `TRAINING` returns the statistics too. Otherwise they are None."""
    def set_inv_variance(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `inv_variance`, and returns self. `1 / sqrt(variance + epsilon)`, with size 1 on the normalized axes."""
    def set_mean(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `mean`, and returns self. The mean, with size 1 on the normalized axes."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_scale(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `scale`, and returns self. The factor of the normalized values."""
    def set_x(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `x`, and returns self. The tensor to normalize."""
    def set_y(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `y`, and returns self. The result."""

class InstancenormBackwardAttributes(_InstancenormBackwardAttributes):
    """The ports and options of `Graph.instancenorm_backward`."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    x: hipdnn_py.TensorAttributes | None
    """The tensor to normalize."""
    scale: hipdnn_py.TensorAttributes | None
    """The factor of the normalized values."""
    epsilon: hipdnn_py.TensorAttributes | None
    """What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    dy: hipdnn_py.TensorAttributes | None
    """The gradient of the norm's result."""
    inv_variance: hipdnn_py.TensorAttributes | None
    """From the forward node. Left out, the statistics are computed again."""
    dx: hipdnn_py.TensorAttributes | None
    """The gradient of `x`."""
    dscale: hipdnn_py.TensorAttributes | None
    """The gradient of `scale`."""
    dbias: hipdnn_py.TensorAttributes | None
    """The gradient of the bias."""
    mean: hipdnn_py.TensorAttributes | None
    """From the forward node. Give both statistics, or neither."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_dbias(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dbias`. The gradient of the bias."""
    def get_dscale(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dscale`. The gradient of `scale`."""
    def get_dx(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dx`. The gradient of `x`."""
    def get_dy(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dy`. The gradient of the norm's result."""
    def get_epsilon(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `epsilon`. What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    def get_inv_variance(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `inv_variance`. From the forward node. Left out, the statistics are computed again."""
    def get_mean(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `mean`. From the forward node. Give both statistics, or neither."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_scale(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `scale`. The factor of the normalized values."""
    def get_x(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `x`. The tensor to normalize."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_dbias(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dbias`, and returns self. The gradient of the bias."""
    def set_dscale(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dscale`, and returns self. The gradient of `scale`."""
    def set_dx(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dx`, and returns self. The gradient of `x`."""
    def set_dy(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dy`, and returns self. The gradient of the norm's result."""
    def set_epsilon(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `epsilon`, and returns self. What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    def set_inv_variance(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `inv_variance`, and returns self. From the forward node. Left out, the statistics are computed again."""
    def set_mean(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `mean`, and returns self. From the forward node. Give both statistics, or neither."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_saved_mean_and_inv_variance(
        self, mean: hipdnn_py.TensorAttributes, inv_variance: hipdnn_py.TensorAttributes
    ) -> Self:
        """Sets both statistics, and returns self."""
    def set_scale(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `scale`, and returns self. The factor of the normalized values."""
    def set_x(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `x`, and returns self. The tensor to normalize."""

class LayernormAttributes(_LayernormAttributes):
    """The ports and options of `Graph.layernorm` and `Graph.adalayernorm`.

    Attributes:
        normalized_dim_count: How many of the last axes are normalized. Left at 0, they are the axes
            on which `scale` is not 1, or with no scale the last one."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    x: hipdnn_py.TensorAttributes | None
    """The tensor to normalize."""
    scale: hipdnn_py.TensorAttributes | None
    """The factor of the normalized values."""
    epsilon: hipdnn_py.TensorAttributes | None
    """What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    bias: hipdnn_py.TensorAttributes | None
    """What is added last. It has the dims of `scale`."""
    y: hipdnn_py.TensorAttributes | None
    """The result."""
    inv_variance: hipdnn_py.TensorAttributes | None
    """`1 / sqrt(variance + epsilon)`, with size 1 on the normalized axes."""
    forward_phase: hipdnn_py.ops.norms.base.NormFwdPhase
    """`TRAINING` returns the statistics too. Otherwise they are None."""
    mean: hipdnn_py.TensorAttributes | None
    """The mean, with size 1 on the normalized axes."""
    normalized_dim_count: int
    """How many of the last axes are normalized. Left at 0, they are the axes on which `scale` is not 1, or with no scale the last one."""
    def get_bias(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `bias`. What is added last. It has the dims of `scale`."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_epsilon(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `epsilon`. What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    def get_forward_phase(self) -> hipdnn_py.ops.norms.base.NormFwdPhase:
        """Returns `forward_phase`. `TRAINING` returns the statistics too. Otherwise they are None."""
    def get_inv_variance(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `inv_variance`. `1 / sqrt(variance + epsilon)`, with size 1 on the normalized axes."""
    def get_mean(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `mean`. The mean, with size 1 on the normalized axes."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_normalized_dim_count(self) -> int:
        """Returns `normalized_dim_count`. How many of the last axes are normalized. Left at 0, they are the axes on which `scale` is not 1, or with no scale the last one."""
    def get_scale(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `scale`. The factor of the normalized values."""
    def get_x(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `x`. The tensor to normalize."""
    def get_y(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `y`. The result."""
    def set_bias(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `bias`, and returns self. What is added last. It has the dims of `scale`."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_epsilon(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `epsilon`, and returns self. What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    def set_forward_phase(self, value: hipdnn_py.ops.norms.base.NormFwdPhase) -> Self:
        """Sets `forward_phase`, and returns self. `TRAINING` returns the statistics too. Otherwise they are None."""
    def set_inv_variance(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `inv_variance`, and returns self. `1 / sqrt(variance + epsilon)`, with size 1 on the normalized axes."""
    def set_mean(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `mean`, and returns self. The mean, with size 1 on the normalized axes."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_normalized_dim_count(self, value: int) -> Self:
        """Sets `normalized_dim_count`, and returns self. How many of the last axes are normalized. Left at 0, they are the axes on which `scale` is not 1, or with no scale the last one."""
    def set_scale(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `scale`, and returns self. The factor of the normalized values."""
    def set_x(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `x`, and returns self. The tensor to normalize."""
    def set_y(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `y`, and returns self. The result."""

class LayernormBackwardAttributes(_LayernormBackwardAttributes):
    """The ports and options of `Graph.layernorm_backward` and `Graph.adalayernorm_backward`.

    Attributes:
        normalized_dim_count: As for the forward node."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    x: hipdnn_py.TensorAttributes | None
    """The tensor to normalize."""
    scale: hipdnn_py.TensorAttributes | None
    """The factor of the normalized values."""
    epsilon: hipdnn_py.TensorAttributes | None
    """What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    dy: hipdnn_py.TensorAttributes | None
    """The gradient of the norm's result."""
    inv_variance: hipdnn_py.TensorAttributes | None
    """From the forward node. Left out, the statistics are computed again."""
    dx: hipdnn_py.TensorAttributes | None
    """The gradient of `x`."""
    dscale: hipdnn_py.TensorAttributes | None
    """The gradient of `scale`."""
    dbias: hipdnn_py.TensorAttributes | None
    """The gradient of the bias."""
    mean: hipdnn_py.TensorAttributes | None
    """From the forward node. Give both statistics, or neither."""
    normalized_dim_count: int
    """As for the forward node."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_dbias(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dbias`. The gradient of the bias."""
    def get_dscale(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dscale`. The gradient of `scale`."""
    def get_dx(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dx`. The gradient of `x`."""
    def get_dy(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dy`. The gradient of the norm's result."""
    def get_epsilon(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `epsilon`. What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    def get_inv_variance(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `inv_variance`. From the forward node. Left out, the statistics are computed again."""
    def get_mean(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `mean`. From the forward node. Give both statistics, or neither."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_normalized_dim_count(self) -> int:
        """Returns `normalized_dim_count`. As for the forward node."""
    def get_scale(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `scale`. The factor of the normalized values."""
    def get_x(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `x`. The tensor to normalize."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_dbias(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dbias`, and returns self. The gradient of the bias."""
    def set_dscale(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dscale`, and returns self. The gradient of `scale`."""
    def set_dx(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dx`, and returns self. The gradient of `x`."""
    def set_dy(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dy`, and returns self. The gradient of the norm's result."""
    def set_epsilon(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `epsilon`, and returns self. What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    def set_inv_variance(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `inv_variance`, and returns self. From the forward node. Left out, the statistics are computed again."""
    def set_mean(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `mean`, and returns self. From the forward node. Give both statistics, or neither."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_normalized_dim_count(self, value: int) -> Self:
        """Sets `normalized_dim_count`, and returns self. As for the forward node."""
    def set_saved_mean_and_inv_variance(
        self, mean: hipdnn_py.TensorAttributes, inv_variance: hipdnn_py.TensorAttributes
    ) -> Self:
        """Sets both statistics, and returns self."""
    def set_scale(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `scale`, and returns self. The factor of the normalized values."""
    def set_x(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `x`, and returns self. The tensor to normalize."""

class MatmulAttributes(_MatmulAttributes):
    """The ports and options of `Graph.matmul`.

    Attributes:
        a: The left operand, `[..., M, K]`.
        b: The right operand, `[..., K, N]`.
        c: The product, `[..., M, N]`.
        allow_tf32: Whether float32 operands may be rounded to TF32, which is much faster."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    a: hipdnn_py.TensorAttributes | None
    """The left operand, `[..., M, K]`."""
    b: hipdnn_py.TensorAttributes | None
    """The right operand, `[..., K, N]`."""
    c: hipdnn_py.TensorAttributes | None
    """The product, `[..., M, N]`."""
    allow_tf32: bool
    """Whether float32 operands may be rounded to TF32, which is much faster."""
    def get_a(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `a`. The left operand, `[..., M, K]`."""
    def get_allow_tf32(self) -> bool:
        """Returns `allow_tf32`. Whether float32 operands may be rounded to TF32, which is much faster."""
    def get_b(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `b`. The right operand, `[..., K, N]`."""
    def get_c(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `c`. The product, `[..., M, N]`."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def set_a(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `a`, and returns self. The left operand, `[..., M, K]`."""
    def set_allow_tf32(self, value: bool) -> Self:
        """Sets `allow_tf32`, and returns self. Whether float32 operands may be rounded to TF32, which is much faster."""
    def set_b(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `b`, and returns self. The right operand, `[..., K, N]`."""
    def set_c(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `c`, and returns self. The product, `[..., M, N]`."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""

class MaxPoolAttributes(_MaxPoolAttributes):
    """The ports and options of `Graph.max_pool`.

    Attributes:
        dilation: The distance between the elements that a window takes."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    window: int | collections.abc.Sequence[int]
    """The window's size on each spatial axis, which are axes 2 and up."""
    stride: int | collections.abc.Sequence[int]
    """How far it moves. Left out, that is its own size."""
    pre_padding: int | collections.abc.Sequence[int]
    """How far it may reach before the start of each axis."""
    post_padding: int | collections.abc.Sequence[int]
    """How far it may reach past the end."""
    x: hipdnn_py.TensorAttributes | None
    """A batch of images, `[N, C, ...]`, with 1 to 3 spatial axes."""
    y: hipdnn_py.TensorAttributes | None
    """The result."""
    ceil_mode: bool
    """Whether a last window counts that overhangs the end."""
    dilation: int | collections.abc.Sequence[int]
    """The distance between the elements that a window takes."""
    padding: int | collections.abc.Sequence[int]
    """Sets `pre_padding` and `post_padding` to the same."""
    def get_ceil_mode(self) -> bool:
        """Returns `ceil_mode`. Whether a last window counts that overhangs the end."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_dilation(self) -> int | collections.abc.Sequence[int]:
        """Returns `dilation`. The distance between the elements that a window takes."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_padding(self) -> int | collections.abc.Sequence[int]:
        """Returns `padding`. Sets `pre_padding` and `post_padding` to the same."""
    def get_post_padding(self) -> int | collections.abc.Sequence[int]:
        """Returns `post_padding`. How far it may reach past the end."""
    def get_pre_padding(self) -> int | collections.abc.Sequence[int]:
        """Returns `pre_padding`. How far it may reach before the start of each axis."""
    def get_stride(self) -> int | collections.abc.Sequence[int]:
        """Returns `stride`. How far it moves. Left out, that is its own size."""
    def get_window(self) -> int | collections.abc.Sequence[int]:
        """Returns `window`. The window's size on each spatial axis, which are axes 2 and up."""
    def get_x(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `x`. A batch of images, `[N, C, ...]`, with 1 to 3 spatial axes."""
    def get_y(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `y`. The result."""
    def set_ceil_mode(self, value: bool) -> Self:
        """Sets `ceil_mode`, and returns self. Whether a last window counts that overhangs the end."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_dilation(self, value: int | collections.abc.Sequence[int]) -> Self:
        """Sets `dilation`, and returns self. The distance between the elements that a window takes."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_padding(self, padding: int | collections.abc.Sequence[int]) -> Self:
        """Sets `pre_padding` and `post_padding` to the same, and returns self."""
    def set_post_padding(self, value: int | collections.abc.Sequence[int]) -> Self:
        """Sets `post_padding`, and returns self. How far it may reach past the end."""
    def set_pre_padding(self, value: int | collections.abc.Sequence[int]) -> Self:
        """Sets `pre_padding`, and returns self. How far it may reach before the start of each axis."""
    def set_stride(self, value: int | collections.abc.Sequence[int]) -> Self:
        """Sets `stride`, and returns self. How far it moves. Left out, that is its own size."""
    def set_window(self, value: int | collections.abc.Sequence[int]) -> Self:
        """Sets `window`, and returns self. The window's size on each spatial axis, which are axes 2 and up."""
    def set_x(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `x`, and returns self. A batch of images, `[N, C, ...]`, with 1 to 3 spatial axes."""
    def set_y(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `y`, and returns self. The result."""

class MoeGroupedMatmulAttributes(_MoeGroupedMatmulAttributes):
    """The ports and options of `Graph.moe_grouped_matmul`.

    Attributes:
        weight: A matrix for each expert, `[E, K, N]`.
        token_index: `[1, rows, 1]`: the token that each row belongs to.
        token_ks: `[1, rows, 1]`: which of its token's `top_k` choices each row is.
        top_k_scores: `[1, tokens, top_k]`: the weight of each choice.
        output: `[1, rows, N]`, or `[1, tokens, N]` in the mode COMBINE.
        mode: GATHER first takes the rows of `token` that `token_index` names. SCATTER puts each
            result in row `token_index * top_k + token_ks`. COMBINE then weighs each token's rows by
            `top_k_scores`, and adds them up.
        top_k: How many experts each token goes to. SCATTER and COMBINE need it."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    token: hipdnn_py.TensorAttributes | None
    """`[1, rows, K]`."""
    first_token_offset: hipdnn_py.TensorAttributes | None
    """INT32 or INT64, `[E]` or `[E, 1, 1]`: the row at which each expert starts. Offsets that fall, or lie outside the rows, make the result NaN."""
    offset_kind: hipdnn_py.ir.segments.OffsetKind
    """`ENDS` are where the experts end instead, as in PyTorch. `BOUNDS` are the starts and then the last end, so there are `E + 1`."""
    allow_tf32: bool
    """Whether float32 operands may be rounded to TF32, which is much faster."""
    weight: hipdnn_py.TensorAttributes | None
    """A matrix for each expert, `[E, K, N]`."""
    token_index: hipdnn_py.TensorAttributes | None
    """`[1, rows, 1]`: the token that each row belongs to."""
    token_ks: hipdnn_py.TensorAttributes | None
    """`[1, rows, 1]`: which of its token's `top_k` choices each row is."""
    top_k_scores: hipdnn_py.TensorAttributes | None
    """`[1, tokens, top_k]`: the weight of each choice."""
    output: hipdnn_py.TensorAttributes | None
    """`[1, rows, N]`, or `[1, tokens, N]` in the mode COMBINE."""
    mode: hipdnn_py.ops.grouped_matmul.MoeGroupedMatmulMode
    """GATHER first takes the rows of `token` that `token_index` names. SCATTER puts each result in row `token_index * top_k + token_ks`. COMBINE then weighs each token's rows by `top_k_scores`, and adds them up."""
    top_k: int
    """How many experts each token goes to. SCATTER and COMBINE need it."""
    def get_allow_tf32(self) -> bool:
        """Returns `allow_tf32`. Whether float32 operands may be rounded to TF32, which is much faster."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_first_token_offset(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `first_token_offset`. INT32 or INT64, `[E]` or `[E, 1, 1]`: the row at which each expert starts. Offsets that fall, or lie outside the rows, make the result NaN."""
    def get_mode(self) -> hipdnn_py.ops.grouped_matmul.MoeGroupedMatmulMode:
        """Returns `mode`. GATHER first takes the rows of `token` that `token_index` names. SCATTER puts each result in row `token_index * top_k + token_ks`. COMBINE then weighs each token's rows by `top_k_scores`, and adds them up."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_offset_kind(self) -> hipdnn_py.ir.segments.OffsetKind:
        """Returns `offset_kind`. `ENDS` are where the experts end instead, as in PyTorch. `BOUNDS` are the starts and then the last end, so there are `E + 1`."""
    def get_output(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `output`. `[1, rows, N]`, or `[1, tokens, N]` in the mode COMBINE."""
    def get_token(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `token`. `[1, rows, K]`."""
    def get_token_index(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `token_index`. `[1, rows, 1]`: the token that each row belongs to."""
    def get_token_ks(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `token_ks`. `[1, rows, 1]`: which of its token's `top_k` choices each row is."""
    def get_top_k(self) -> int:
        """Returns `top_k`. How many experts each token goes to. SCATTER and COMBINE need it."""
    def get_top_k_scores(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `top_k_scores`. `[1, tokens, top_k]`: the weight of each choice."""
    def get_weight(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `weight`. A matrix for each expert, `[E, K, N]`."""
    def set_allow_tf32(self, value: bool) -> Self:
        """Sets `allow_tf32`, and returns self. Whether float32 operands may be rounded to TF32, which is much faster."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_first_token_offset(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `first_token_offset`, and returns self. INT32 or INT64, `[E]` or `[E, 1, 1]`: the row at which each expert starts. Offsets that fall, or lie outside the rows, make the result NaN."""
    def set_mode(self, value: hipdnn_py.ops.grouped_matmul.MoeGroupedMatmulMode) -> Self:
        """Sets `mode`, and returns self. GATHER first takes the rows of `token` that `token_index` names. SCATTER puts each result in row `token_index * top_k + token_ks`. COMBINE then weighs each token's rows by `top_k_scores`, and adds them up."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_offset_kind(self, value: hipdnn_py.ir.segments.OffsetKind) -> Self:
        """Sets `offset_kind`, and returns self. `ENDS` are where the experts end instead, as in PyTorch. `BOUNDS` are the starts and then the last end, so there are `E + 1`."""
    def set_output(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `output`, and returns self. `[1, rows, N]`, or `[1, tokens, N]` in the mode COMBINE."""
    def set_token(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `token`, and returns self. `[1, rows, K]`."""
    def set_token_index(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `token_index`, and returns self. `[1, rows, 1]`: the token that each row belongs to."""
    def set_token_ks(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `token_ks`, and returns self. `[1, rows, 1]`: which of its token's `top_k` choices each row is."""
    def set_top_k(self, value: int) -> Self:
        """Sets `top_k`, and returns self. How many experts each token goes to. SCATTER and COMBINE need it."""
    def set_top_k_scores(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `top_k_scores`, and returns self. `[1, tokens, top_k]`: the weight of each choice."""
    def set_weight(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `weight`, and returns self. A matrix for each expert, `[E, K, N]`."""

class MoeGroupedMatmulBwdAttributes(_MoeGroupedMatmulBwdAttributes):
    """The ports and options of `Graph.moe_grouped_matmul_bwd`.

    Attributes:
        doutput: The gradient of the result, `[1, rows, N]`.
        dweight: That of the weights, `[E, K, N]`. By default it is dense along K."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    token: hipdnn_py.TensorAttributes | None
    """`[1, rows, K]`."""
    first_token_offset: hipdnn_py.TensorAttributes | None
    """INT32 or INT64, `[E]` or `[E, 1, 1]`: the row at which each expert starts. Offsets that fall, or lie outside the rows, make the result NaN."""
    offset_kind: hipdnn_py.ir.segments.OffsetKind
    """`ENDS` are where the experts end instead, as in PyTorch. `BOUNDS` are the starts and then the last end, so there are `E + 1`."""
    allow_tf32: bool
    """Whether float32 operands may be rounded to TF32, which is much faster."""
    doutput: hipdnn_py.TensorAttributes | None
    """The gradient of the result, `[1, rows, N]`."""
    dweight: hipdnn_py.TensorAttributes | None
    """That of the weights, `[E, K, N]`. By default it is dense along K."""
    def get_allow_tf32(self) -> bool:
        """Returns `allow_tf32`. Whether float32 operands may be rounded to TF32, which is much faster."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_doutput(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `doutput`. The gradient of the result, `[1, rows, N]`."""
    def get_dweight(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dweight`. That of the weights, `[E, K, N]`. By default it is dense along K."""
    def get_first_token_offset(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `first_token_offset`. INT32 or INT64, `[E]` or `[E, 1, 1]`: the row at which each expert starts. Offsets that fall, or lie outside the rows, make the result NaN."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_offset_kind(self) -> hipdnn_py.ir.segments.OffsetKind:
        """Returns `offset_kind`. `ENDS` are where the experts end instead, as in PyTorch. `BOUNDS` are the starts and then the last end, so there are `E + 1`."""
    def get_token(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `token`. `[1, rows, K]`."""
    def set_allow_tf32(self, value: bool) -> Self:
        """Sets `allow_tf32`, and returns self. Whether float32 operands may be rounded to TF32, which is much faster."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_doutput(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `doutput`, and returns self. The gradient of the result, `[1, rows, N]`."""
    def set_dweight(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dweight`, and returns self. That of the weights, `[E, K, N]`. By default it is dense along K."""
    def set_first_token_offset(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `first_token_offset`, and returns self. INT32 or INT64, `[E]` or `[E, 1, 1]`: the row at which each expert starts. Offsets that fall, or lie outside the rows, make the result NaN."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_offset_kind(self, value: hipdnn_py.ir.segments.OffsetKind) -> Self:
        """Sets `offset_kind`, and returns self. `ENDS` are where the experts end instead, as in PyTorch. `BOUNDS` are the starts and then the last end, so there are `E + 1`."""
    def set_token(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `token`, and returns self. `[1, rows, K]`."""

class PadAttributes(_PadAttributes):
    """The ports and options of `Graph.pad`.

    Attributes:
        x: The tensor to pad.
        y: The result.
        pre_padding: For each of the last axes, how many elements come before those of `x`. A
            negative number cuts so many off.
        post_padding: The same after them.
        value: The value of the new elements, which is rounded to the type of `x`."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    x: hipdnn_py.TensorAttributes | None
    """The tensor to pad."""
    y: hipdnn_py.TensorAttributes | None
    """The result."""
    pre_padding: collections.abc.Sequence[int]
    """For each of the last axes, how many elements come before those of `x`. A negative number cuts so many off."""
    post_padding: collections.abc.Sequence[int]
    """The same after them."""
    value: float
    """The value of the new elements, which is rounded to the type of `x`."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_post_padding(self) -> collections.abc.Sequence[int]:
        """Returns `post_padding`. The same after them."""
    def get_pre_padding(self) -> collections.abc.Sequence[int]:
        """Returns `pre_padding`. For each of the last axes, how many elements come before those of `x`. A negative number cuts so many off."""
    def get_value(self) -> float:
        """Returns `value`. The value of the new elements, which is rounded to the type of `x`."""
    def get_x(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `x`. The tensor to pad."""
    def get_y(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `y`. The result."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_post_padding(self, value: collections.abc.Sequence[int]) -> Self:
        """Sets `post_padding`, and returns self. The same after them."""
    def set_pre_padding(self, value: collections.abc.Sequence[int]) -> Self:
        """Sets `pre_padding`, and returns self. For each of the last axes, how many elements come before those of `x`. A negative number cuts so many off."""
    def set_value(self, value: float) -> Self:
        """Sets `value`, and returns self. The value of the new elements, which is rounded to the type of `x`."""
    def set_x(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `x`, and returns self. The tensor to pad."""
    def set_y(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `y`, and returns self. The result."""

class PointwiseAttributes(_PointwiseAttributes):
    """The ports and options of `Graph.pointwise`.

    Attributes:
        input_0: An operand. Operands broadcast as in NumPy, and a number is a constant.
        input_1: The second operand.
        input_2: The third operand.
        output_0: The result.
        mode: What to compute from each element of the operands.
        relu_lower_clip: ReLU's knee, which is 0 unless set.
        relu_upper_clip: The most that ReLU returns.
        relu_lower_clip_slope: ReLU's slope below its knee, which is 0 unless set.
        swish_beta: The factor of the input inside swish's sigmoid, which is 1 unless set.
        elu_alpha: ELU's factor for negative inputs, which is 1 unless set.
        softplus_beta: The sharpness of softplus, which is 1 unless set.
        axis: The axis whose index `GEN_INDEX` gives."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    input_0: hipdnn_py.TensorAttributes | None
    """An operand. Operands broadcast as in NumPy, and a number is a constant."""
    input_1: hipdnn_py.TensorAttributes | None
    """The second operand."""
    input_2: hipdnn_py.TensorAttributes | None
    """The third operand."""
    output_0: hipdnn_py.TensorAttributes | None
    """The result."""
    mode: hipdnn_py.ir.scalar.modes.PointwiseMode
    """What to compute from each element of the operands."""
    relu_lower_clip: float | None
    """ReLU's knee, which is 0 unless set."""
    relu_upper_clip: float | None
    """The most that ReLU returns."""
    relu_lower_clip_slope: float | None
    """ReLU's slope below its knee, which is 0 unless set."""
    swish_beta: float | None
    """The factor of the input inside swish's sigmoid, which is 1 unless set."""
    elu_alpha: float | None
    """ELU's factor for negative inputs, which is 1 unless set."""
    softplus_beta: float | None
    """The sharpness of softplus, which is 1 unless set."""
    axis: int | None
    """The axis whose index `GEN_INDEX` gives."""
    lower_clip: float | None
    """Another name for `relu_lower_clip`."""
    upper_clip: float | None
    """Another name for `relu_upper_clip`."""
    negative_slope: float | None
    """Another name for `relu_lower_clip_slope`."""
    def get_axis(self) -> int | None:
        """Returns `axis`. The axis whose index `GEN_INDEX` gives."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_elu_alpha(self) -> float | None:
        """Returns `elu_alpha`. ELU's factor for negative inputs, which is 1 unless set."""
    def get_input_0(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `input_0`. An operand. Operands broadcast as in NumPy, and a number is a constant."""
    def get_input_1(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `input_1`. The second operand."""
    def get_input_2(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `input_2`. The third operand."""
    def get_lower_clip(self) -> float | None:
        """Returns `lower_clip`. Another name for `relu_lower_clip`."""
    def get_mode(self) -> hipdnn_py.ir.scalar.modes.PointwiseMode:
        """Returns `mode`. What to compute from each element of the operands."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_negative_slope(self) -> float | None:
        """Returns `negative_slope`. Another name for `relu_lower_clip_slope`."""
    def get_output_0(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `output_0`. The result."""
    def get_relu_lower_clip(self) -> float | None:
        """Returns `relu_lower_clip`. ReLU's knee, which is 0 unless set."""
    def get_relu_lower_clip_slope(self) -> float | None:
        """Returns `relu_lower_clip_slope`. ReLU's slope below its knee, which is 0 unless set."""
    def get_relu_upper_clip(self) -> float | None:
        """Returns `relu_upper_clip`. The most that ReLU returns."""
    def get_softplus_beta(self) -> float | None:
        """Returns `softplus_beta`. The sharpness of softplus, which is 1 unless set."""
    def get_swish_beta(self) -> float | None:
        """Returns `swish_beta`. The factor of the input inside swish's sigmoid, which is 1 unless set."""
    def get_upper_clip(self) -> float | None:
        """Returns `upper_clip`. Another name for `relu_upper_clip`."""
    def set_axis(self, value: int | None) -> Self:
        """Sets `axis`, and returns self. The axis whose index `GEN_INDEX` gives."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_elu_alpha(self, value: float | None) -> Self:
        """Sets `elu_alpha`, and returns self. ELU's factor for negative inputs, which is 1 unless set."""
    def set_input_0(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `input_0`, and returns self. An operand. Operands broadcast as in NumPy, and a number is a constant."""
    def set_input_1(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `input_1`, and returns self. The second operand."""
    def set_input_2(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `input_2`, and returns self. The third operand."""
    def set_lower_clip(self, value: float | None) -> Self:
        """Sets `lower_clip`, and returns self. Another name for `relu_lower_clip`."""
    def set_mode(self, value: hipdnn_py.ir.scalar.modes.PointwiseMode) -> Self:
        """Sets `mode`, and returns self. What to compute from each element of the operands."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_negative_slope(self, value: float | None) -> Self:
        """Sets `negative_slope`, and returns self. Another name for `relu_lower_clip_slope`."""
    def set_output_0(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `output_0`, and returns self. The result."""
    def set_relu_lower_clip(self, value: float | None) -> Self:
        """Sets `relu_lower_clip`, and returns self. ReLU's knee, which is 0 unless set."""
    def set_relu_lower_clip_slope(self, value: float | None) -> Self:
        """Sets `relu_lower_clip_slope`, and returns self. ReLU's slope below its knee, which is 0 unless set."""
    def set_relu_upper_clip(self, value: float | None) -> Self:
        """Sets `relu_upper_clip`, and returns self. The most that ReLU returns."""
    def set_softplus_beta(self, value: float | None) -> Self:
        """Sets `softplus_beta`, and returns self. The sharpness of softplus, which is 1 unless set."""
    def set_swish_beta(self, value: float | None) -> Self:
        """Sets `swish_beta`, and returns self. The factor of the input inside swish's sigmoid, which is 1 unless set."""
    def set_upper_clip(self, value: float | None) -> Self:
        """Sets `upper_clip`, and returns self. Another name for `relu_upper_clip`."""

class RMSNormAttributes(_RMSNormAttributes):
    """The ports and options of `Graph.rmsnorm`.

    Attributes:
        normalized_dim_count: As for a layer norm."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    x: hipdnn_py.TensorAttributes | None
    """The tensor to normalize."""
    scale: hipdnn_py.TensorAttributes | None
    """The factor of the normalized values."""
    epsilon: hipdnn_py.TensorAttributes | None
    """What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    bias: hipdnn_py.TensorAttributes | None
    """What is added last. It has the dims of `scale`."""
    y: hipdnn_py.TensorAttributes | None
    """The result."""
    inv_variance: hipdnn_py.TensorAttributes | None
    """`1 / sqrt(variance + epsilon)`, with size 1 on the normalized axes."""
    forward_phase: hipdnn_py.ops.norms.base.NormFwdPhase
    """`TRAINING` returns the statistics too. Otherwise they are None."""
    normalized_dim_count: int
    """As for a layer norm."""
    inv_rms: hipdnn_py.TensorAttributes | None
    """Another name for `inv_variance`."""
    def get_bias(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `bias`. What is added last. It has the dims of `scale`."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_epsilon(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `epsilon`. What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    def get_forward_phase(self) -> hipdnn_py.ops.norms.base.NormFwdPhase:
        """Returns `forward_phase`. `TRAINING` returns the statistics too. Otherwise they are None."""
    def get_inv_rms(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `inv_rms`. Another name for `inv_variance`."""
    def get_inv_variance(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `inv_variance`. `1 / sqrt(variance + epsilon)`, with size 1 on the normalized axes."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_normalized_dim_count(self) -> int:
        """Returns `normalized_dim_count`. As for a layer norm."""
    def get_scale(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `scale`. The factor of the normalized values."""
    def get_x(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `x`. The tensor to normalize."""
    def get_y(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `y`. The result."""
    def set_bias(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `bias`, and returns self. What is added last. It has the dims of `scale`."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_epsilon(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `epsilon`, and returns self. What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    def set_forward_phase(self, value: hipdnn_py.ops.norms.base.NormFwdPhase) -> Self:
        """Sets `forward_phase`, and returns self. `TRAINING` returns the statistics too. Otherwise they are None."""
    def set_inv_rms(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `inv_rms`, and returns self. Another name for `inv_variance`."""
    def set_inv_variance(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `inv_variance`, and returns self. `1 / sqrt(variance + epsilon)`, with size 1 on the normalized axes."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_normalized_dim_count(self, value: int) -> Self:
        """Sets `normalized_dim_count`, and returns self. As for a layer norm."""
    def set_scale(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `scale`, and returns self. The factor of the normalized values."""
    def set_x(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `x`, and returns self. The tensor to normalize."""
    def set_y(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `y`, and returns self. The result."""

class RMSNormBackwardAttributes(_RMSNormBackwardAttributes):
    """The ports and options of `Graph.rmsnorm_backward`.

    Attributes:
        compute_dbias: Whether to return the gradient of a bias too. Otherwise it is None.
        normalized_dim_count: As for the forward node."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    x: hipdnn_py.TensorAttributes | None
    """The tensor to normalize."""
    scale: hipdnn_py.TensorAttributes | None
    """The factor of the normalized values."""
    epsilon: hipdnn_py.TensorAttributes | None
    """What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    dy: hipdnn_py.TensorAttributes | None
    """The gradient of the norm's result."""
    inv_variance: hipdnn_py.TensorAttributes | None
    """From the forward node. Left out, the statistics are computed again."""
    dx: hipdnn_py.TensorAttributes | None
    """The gradient of `x`."""
    dscale: hipdnn_py.TensorAttributes | None
    """The gradient of `scale`."""
    dbias: hipdnn_py.TensorAttributes | None
    """The gradient of the bias."""
    compute_dbias: bool
    """Whether to return the gradient of a bias too. Otherwise it is None."""
    normalized_dim_count: int
    """As for the forward node."""
    inv_rms: hipdnn_py.TensorAttributes | None
    """Another name for `inv_variance`."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_compute_dbias(self) -> bool:
        """Returns `compute_dbias`. Whether to return the gradient of a bias too. Otherwise it is None."""
    def get_dbias(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dbias`. The gradient of the bias."""
    def get_dscale(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dscale`. The gradient of `scale`."""
    def get_dx(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dx`. The gradient of `x`."""
    def get_dy(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dy`. The gradient of the norm's result."""
    def get_epsilon(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `epsilon`. What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    def get_inv_rms(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `inv_rms`. Another name for `inv_variance`."""
    def get_inv_variance(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `inv_variance`. From the forward node. Left out, the statistics are computed again."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_normalized_dim_count(self) -> int:
        """Returns `normalized_dim_count`. As for the forward node."""
    def get_scale(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `scale`. The factor of the normalized values."""
    def get_x(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `x`. The tensor to normalize."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_compute_dbias(self, value: bool) -> Self:
        """Sets `compute_dbias`, and returns self. Whether to return the gradient of a bias too. Otherwise it is None."""
    def set_dbias(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dbias`, and returns self. The gradient of the bias."""
    def set_dscale(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dscale`, and returns self. The gradient of `scale`."""
    def set_dx(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dx`, and returns self. The gradient of `x`."""
    def set_dy(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dy`, and returns self. The gradient of the norm's result."""
    def set_epsilon(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `epsilon`, and returns self. What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set."""
    def set_inv_rms(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `inv_rms`, and returns self. Another name for `inv_variance`."""
    def set_inv_variance(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `inv_variance`, and returns self. From the forward node. Left out, the statistics are computed again."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_normalized_dim_count(self, value: int) -> Self:
        """Sets `normalized_dim_count`, and returns self. As for the forward node."""
    def set_scale(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `scale`, and returns self. The factor of the normalized values."""
    def set_x(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `x`, and returns self. The tensor to normalize."""

class ReductionAttributes(_ReductionAttributes):
    """The ports and options of `Graph.reduction`.

    Attributes:
        x: The terms.
        y: The result. It has the dims of `x`, with 1 on the reduced axes.
        mode: How the terms are combined, such as `ReductionMode.ADD`.
        axis: The axis or axes to reduce. Left out, they are those where you give `y` size 1.
        is_deterministic: A demand for the same bits on every run, which every engine here meets."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    x: hipdnn_py.TensorAttributes | None
    """The terms."""
    y: hipdnn_py.TensorAttributes | None
    """The result. It has the dims of `x`, with 1 on the reduced axes."""
    mode: hipdnn_py.ops.reduction.ReductionMode
    """How the terms are combined, such as `ReductionMode.ADD`."""
    axis: int | collections.abc.Sequence[int] | None
    """The axis or axes to reduce. Left out, they are those where you give `y` size 1."""
    is_deterministic: bool
    """A demand for the same bits on every run, which every engine here meets."""
    def get_axis(self) -> int | collections.abc.Sequence[int] | None:
        """Returns `axis`. The axis or axes to reduce. Left out, they are those where you give `y` size 1."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_is_deterministic(self) -> bool:
        """Returns `is_deterministic`. A demand for the same bits on every run, which every engine here meets."""
    def get_mode(self) -> hipdnn_py.ops.reduction.ReductionMode:
        """Returns `mode`. How the terms are combined, such as `ReductionMode.ADD`."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_x(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `x`. The terms."""
    def get_y(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `y`. The result. It has the dims of `x`, with 1 on the reduced axes."""
    def set_axis(self, value: int | collections.abc.Sequence[int] | None) -> Self:
        """Sets `axis`, and returns self. The axis or axes to reduce. Left out, they are those where you give `y` size 1."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_is_deterministic(self, value: bool) -> Self:
        """Sets `is_deterministic`, and returns self. A demand for the same bits on every run, which every engine here meets."""
    def set_mode(self, value: hipdnn_py.ops.reduction.ReductionMode) -> Self:
        """Sets `mode`, and returns self. How the terms are combined, such as `ReductionMode.ADD`."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_x(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `x`, and returns self. The terms."""
    def set_y(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `y`, and returns self. The result. It has the dims of `x`, with 1 on the reduced axes."""

class ResampleBwdAttributes(_ResampleBwdAttributes):
    """The ports and options of `Graph.resample_bwd`.

    Attributes:
        dy: The gradient of the pooling's result.
        index: For a maximum, the forward node's `index`.
        dx: The gradient of its input. Unless you set its dims, they are the smallest that fit."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    window: int | collections.abc.Sequence[int]
    """The window's size on each spatial axis, which are axes 2 and up."""
    stride: int | collections.abc.Sequence[int]
    """How far it moves. Left out, that is its own size."""
    pre_padding: int | collections.abc.Sequence[int]
    """How far it may reach before the start of each axis."""
    post_padding: int | collections.abc.Sequence[int]
    """How far it may reach past the end."""
    resample_mode: hipdnn_py.ops.pooling.resample.ResampleMode
    """A maximum, or one of two averages."""
    padding_mode: hipdnn_py.ops.pooling.resample.PaddingMode
    """Unless set, -inf for a maximum and 0 for an average."""
    dy: hipdnn_py.TensorAttributes | None
    """The gradient of the pooling's result."""
    index: hipdnn_py.TensorAttributes | None
    """For a maximum, the forward node's `index`."""
    dx: hipdnn_py.TensorAttributes | None
    """The gradient of its input. Unless you set its dims, they are the smallest that fit."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_dx(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dx`. The gradient of its input. Unless you set its dims, they are the smallest that fit."""
    def get_dy(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dy`. The gradient of the pooling's result."""
    def get_index(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `index`. For a maximum, the forward node's `index`."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_padding_mode(self) -> hipdnn_py.ops.pooling.resample.PaddingMode:
        """Returns `padding_mode`. Unless set, -inf for a maximum and 0 for an average."""
    def get_post_padding(self) -> int | collections.abc.Sequence[int]:
        """Returns `post_padding`. How far it may reach past the end."""
    def get_pre_padding(self) -> int | collections.abc.Sequence[int]:
        """Returns `pre_padding`. How far it may reach before the start of each axis."""
    def get_resample_mode(self) -> hipdnn_py.ops.pooling.resample.ResampleMode:
        """Returns `resample_mode`. A maximum, or one of two averages."""
    def get_stride(self) -> int | collections.abc.Sequence[int]:
        """Returns `stride`. How far it moves. Left out, that is its own size."""
    def get_window(self) -> int | collections.abc.Sequence[int]:
        """Returns `window`. The window's size on each spatial axis, which are axes 2 and up."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_dx(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dx`, and returns self. The gradient of its input. Unless you set its dims, they are the smallest that fit."""
    def set_dy(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dy`, and returns self. The gradient of the pooling's result."""
    def set_index(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `index`, and returns self. For a maximum, the forward node's `index`."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_padding_mode(self, value: hipdnn_py.ops.pooling.resample.PaddingMode) -> Self:
        """Sets `padding_mode`, and returns self. Unless set, -inf for a maximum and 0 for an average."""
    def set_post_padding(self, value: int | collections.abc.Sequence[int]) -> Self:
        """Sets `post_padding`, and returns self. How far it may reach past the end."""
    def set_pre_padding(self, value: int | collections.abc.Sequence[int]) -> Self:
        """Sets `pre_padding`, and returns self. How far it may reach before the start of each axis."""
    def set_resample_mode(self, value: hipdnn_py.ops.pooling.resample.ResampleMode) -> Self:
        """Sets `resample_mode`, and returns self. A maximum, or one of two averages."""
    def set_stride(self, value: int | collections.abc.Sequence[int]) -> Self:
        """Sets `stride`, and returns self. How far it moves. Left out, that is its own size."""
    def set_window(self, value: int | collections.abc.Sequence[int]) -> Self:
        """Sets `window`, and returns self. The window's size on each spatial axis, which are axes 2 and up."""

class ResampleFwdAttributes(_ResampleFwdAttributes):
    """The ports and options of `Graph.resample` and `Graph.resample_fwd`.

    Attributes:
        x: A batch of images, `[N, C, ...]`, with 1 to 3 spatial axes.
        y: The result.
        index: Where in its window each maximum lies, counted in row-major order.
        generate_index: Whether to return `index`. Otherwise it is None."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    window: int | collections.abc.Sequence[int]
    """The window's size on each spatial axis, which are axes 2 and up."""
    stride: int | collections.abc.Sequence[int]
    """How far it moves. Left out, that is its own size."""
    pre_padding: int | collections.abc.Sequence[int]
    """How far it may reach before the start of each axis."""
    post_padding: int | collections.abc.Sequence[int]
    """How far it may reach past the end."""
    resample_mode: hipdnn_py.ops.pooling.resample.ResampleMode
    """A maximum, or one of two averages."""
    padding_mode: hipdnn_py.ops.pooling.resample.PaddingMode
    """Unless set, -inf for a maximum and 0 for an average."""
    x: hipdnn_py.TensorAttributes | None
    """A batch of images, `[N, C, ...]`, with 1 to 3 spatial axes."""
    y: hipdnn_py.TensorAttributes | None
    """The result."""
    index: hipdnn_py.TensorAttributes | None
    """Where in its window each maximum lies, counted in row-major order."""
    generate_index: bool
    """Whether to return `index`. Otherwise it is None."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_generate_index(self) -> bool:
        """Returns `generate_index`. Whether to return `index`. Otherwise it is None."""
    def get_index(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `index`. Where in its window each maximum lies, counted in row-major order."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_padding_mode(self) -> hipdnn_py.ops.pooling.resample.PaddingMode:
        """Returns `padding_mode`. Unless set, -inf for a maximum and 0 for an average."""
    def get_post_padding(self) -> int | collections.abc.Sequence[int]:
        """Returns `post_padding`. How far it may reach past the end."""
    def get_pre_padding(self) -> int | collections.abc.Sequence[int]:
        """Returns `pre_padding`. How far it may reach before the start of each axis."""
    def get_resample_mode(self) -> hipdnn_py.ops.pooling.resample.ResampleMode:
        """Returns `resample_mode`. A maximum, or one of two averages."""
    def get_stride(self) -> int | collections.abc.Sequence[int]:
        """Returns `stride`. How far it moves. Left out, that is its own size."""
    def get_window(self) -> int | collections.abc.Sequence[int]:
        """Returns `window`. The window's size on each spatial axis, which are axes 2 and up."""
    def get_x(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `x`. A batch of images, `[N, C, ...]`, with 1 to 3 spatial axes."""
    def get_y(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `y`. The result."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_generate_index(self, value: bool) -> Self:
        """Sets `generate_index`, and returns self. Whether to return `index`. Otherwise it is None."""
    def set_index(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `index`, and returns self. Where in its window each maximum lies, counted in row-major order."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_padding_mode(self, value: hipdnn_py.ops.pooling.resample.PaddingMode) -> Self:
        """Sets `padding_mode`, and returns self. Unless set, -inf for a maximum and 0 for an average."""
    def set_post_padding(self, value: int | collections.abc.Sequence[int]) -> Self:
        """Sets `post_padding`, and returns self. How far it may reach past the end."""
    def set_pre_padding(self, value: int | collections.abc.Sequence[int]) -> Self:
        """Sets `pre_padding`, and returns self. How far it may reach before the start of each axis."""
    def set_resample_mode(self, value: hipdnn_py.ops.pooling.resample.ResampleMode) -> Self:
        """Sets `resample_mode`, and returns self. A maximum, or one of two averages."""
    def set_stride(self, value: int | collections.abc.Sequence[int]) -> Self:
        """Sets `stride`, and returns self. How far it moves. Left out, that is its own size."""
    def set_window(self, value: int | collections.abc.Sequence[int]) -> Self:
        """Sets `window`, and returns self. The window's size on each spatial axis, which are axes 2 and up."""
    def set_x(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `x`, and returns self. A batch of images, `[N, C, ...]`, with 1 to 3 spatial axes."""
    def set_y(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `y`, and returns self. The result."""

class ReshapeAttributes(_ReshapeAttributes):
    """The ports and options of `Graph.reshape`.

    Attributes:
        dim: The new dims, of which one may be -1. Left out, they are the ones that you set on `y`."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    x: hipdnn_py.TensorAttributes | None
    """The tensor to view."""
    y: hipdnn_py.TensorAttributes | None
    """The view. It is a copy if it is an output, or if no strides can express it."""
    dim: collections.abc.Sequence[int]
    """The new dims, of which one may be -1. Left out, they are the ones that you set on `y`."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_dim(self) -> collections.abc.Sequence[int]:
        """Returns `dim`. The new dims, of which one may be -1. Left out, they are the ones that you set on `y`."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_x(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `x`. The tensor to view."""
    def get_y(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `y`. The view. It is a copy if it is an output, or if no strides can express it."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_dim(self, value: collections.abc.Sequence[int]) -> Self:
        """Sets `dim`, and returns self. The new dims, of which one may be -1. Left out, they are the ones that you set on `y`."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_x(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `x`, and returns self. The tensor to view."""
    def set_y(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `y`, and returns self. The view. It is a copy if it is an output, or if no strides can express it."""

class RopeAttributes(_RopeAttributes):
    """The ports and options of `Graph.rope` and `Graph.rope_backward`.

    Attributes:
        x: The queries or the keys, with the head dim last. For the backward node, their gradient.
        freqs: The angle of each pair, in radians. Its other axes broadcast to those of `x`. On its
            last axis, only the first `rope_dim / 2` entries are read.
        cos: The cosines of those angles, in place of `freqs`. That saves a small launch.
        sin: Their sines.
        y: The result.
        rope_dim: How many elements of a head turn. Left at 0, all from `rope_offset` on do.
        rope_offset: The first element that turns.
        interleaved: Whether neighbours make a pair. Otherwise the two halves do, as in Llama.
        output_scale: A factor of the whole result, the elements that do not turn included."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    x: hipdnn_py.TensorAttributes | None
    """The queries or the keys, with the head dim last. For the backward node, their gradient."""
    freqs: hipdnn_py.TensorAttributes | None
    """The angle of each pair, in radians. Its other axes broadcast to those of `x`. On its last axis, only the first `rope_dim / 2` entries are read."""
    cos: hipdnn_py.TensorAttributes | None
    """The cosines of those angles, in place of `freqs`. That saves a small launch."""
    sin: hipdnn_py.TensorAttributes | None
    """Their sines."""
    y: hipdnn_py.TensorAttributes | None
    """The result."""
    rope_dim: int
    """How many elements of a head turn. Left at 0, all from `rope_offset` on do."""
    rope_offset: int
    """The first element that turns."""
    interleaved: bool
    """Whether neighbours make a pair. Otherwise the two halves do, as in Llama."""
    output_scale: float
    """A factor of the whole result, the elements that do not turn included."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_cos(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `cos`. The cosines of those angles, in place of `freqs`. That saves a small launch."""
    def get_freqs(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `freqs`. The angle of each pair, in radians. Its other axes broadcast to those of `x`. On its last axis, only the first `rope_dim / 2` entries are read."""
    def get_interleaved(self) -> bool:
        """Returns `interleaved`. Whether neighbours make a pair. Otherwise the two halves do, as in Llama."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_output_scale(self) -> float:
        """Returns `output_scale`. A factor of the whole result, the elements that do not turn included."""
    def get_rope_dim(self) -> int:
        """Returns `rope_dim`. How many elements of a head turn. Left at 0, all from `rope_offset` on do."""
    def get_rope_offset(self) -> int:
        """Returns `rope_offset`. The first element that turns."""
    def get_sin(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `sin`. Their sines."""
    def get_x(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `x`. The queries or the keys, with the head dim last. For the backward node, their gradient."""
    def get_y(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `y`. The result."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_cos(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `cos`, and returns self. The cosines of those angles, in place of `freqs`. That saves a small launch."""
    def set_freqs(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `freqs`, and returns self. The angle of each pair, in radians. Its other axes broadcast to those of `x`. On its last axis, only the first `rope_dim / 2` entries are read."""
    def set_interleaved(self, value: bool) -> Self:
        """Sets `interleaved`, and returns self. Whether neighbours make a pair. Otherwise the two halves do, as in Llama."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_output_scale(self, value: float) -> Self:
        """Sets `output_scale`, and returns self. A factor of the whole result, the elements that do not turn included."""
    def set_rope_dim(self, value: int) -> Self:
        """Sets `rope_dim`, and returns self. How many elements of a head turn. Left at 0, all from `rope_offset` on do."""
    def set_rope_offset(self, value: int) -> Self:
        """Sets `rope_offset`, and returns self. The first element that turns."""
    def set_sin(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `sin`, and returns self. Their sines."""
    def set_x(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `x`, and returns self. The queries or the keys, with the head dim last. For the backward node, their gradient."""
    def set_y(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `y`, and returns self. The result."""

class ScatterAddAttributes(_ScatterAddAttributes):
    """The ports and options of `Graph.scatter_add`.

    Attributes:
        updates: What to add. It has the dims of `x`, except on the axis. The indices must
            broadcast to it.
        is_deterministic: Whether to add in a fixed order, which is slower."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    x: hipdnn_py.TensorAttributes | None
    """The tensor that the indices point into."""
    indices: hipdnn_py.TensorAttributes | None
    """INT32 or INT64. One that is negative or too large makes what depends on it NaN."""
    y: hipdnn_py.TensorAttributes | None
    """The result."""
    axis: int
    """The axis of `x` that the indices count along."""
    updates: hipdnn_py.TensorAttributes | None
    """What to add. It has the dims of `x`, except on the axis. The indices must broadcast to it."""
    is_deterministic: bool
    """Whether to add in a fixed order, which is slower."""
    def get_axis(self) -> int:
        """Returns `axis`. The axis of `x` that the indices count along."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_indices(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `indices`. INT32 or INT64. One that is negative or too large makes what depends on it NaN."""
    def get_is_deterministic(self) -> bool:
        """Returns `is_deterministic`. Whether to add in a fixed order, which is slower."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_updates(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `updates`. What to add. It has the dims of `x`, except on the axis. The indices must broadcast to it."""
    def get_x(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `x`. The tensor that the indices point into."""
    def get_y(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `y`. The result."""
    def set_axis(self, value: int) -> Self:
        """Sets `axis`, and returns self. The axis of `x` that the indices count along."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_indices(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `indices`, and returns self. INT32 or INT64. One that is negative or too large makes what depends on it NaN."""
    def set_is_deterministic(self, value: bool) -> Self:
        """Sets `is_deterministic`, and returns self. Whether to add in a fixed order, which is slower."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_updates(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `updates`, and returns self. What to add. It has the dims of `x`, except on the axis. The indices must broadcast to it."""
    def set_x(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `x`, and returns self. The tensor that the indices point into."""
    def set_y(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `y`, and returns self. The result."""

class SdpaAttributes(_SdpaAttributes):
    """The ports and options of `Graph.sdpa`.

    Attributes:
        o: The result, `[B, Hq, Sq, Dv]`.
        stats: Each row's log-sum-exp, `[B, Hq, Sq, 1]`, which the backward pass needs.
        generate_stats: Whether to compute `stats`.
        max: A tensor to receive each row's largest logit.
        sum_exp: A tensor to receive each row's sum of `exp(logit - max)`.
        page_table_k: Each sequence's pages, `INT32 [B, 1, pages, 1]`. K then has a page per entry.
        page_table_v: The same for V.
        max_seq_len_kv: The most keys that a paged sequence has.
        descale_q: For FP8, the factor that gives Q its true magnitude.
        descale_k: The same for K.
        descale_v: The same for V.
        descale_s: For FP8, the inverse of `scale_s`.
        scale_s: For FP8, a factor of the weights.
        scale_o: For FP8, a factor that O gets before it is stored.
        amax_s: A tensor to receive the largest weight.
        amax_o: A tensor to receive the largest magnitude of O, before `scale_o`.
        mma_core_mode: hipDNN's type for the products. A graph that sets it is refused.
        implementation: hipDNN's choice of lowering. `COMPOSITE` is refused.
        unfuse_fma_hint: Whether to scale the scores in a step of its own, outside the exponential."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    q: hipdnn_py.TensorAttributes | None
    """The queries, `[B, Hq, Sq, D]`. Strides express other layouts, such as BSHD."""
    k: hipdnn_py.TensorAttributes | None
    """The keys, `[B, Hk, Skv, D]`. `Hk` must divide `Hq`."""
    v: hipdnn_py.TensorAttributes | None
    """The values, `[B, Hv, Skv, Dv]`. `Hv` must divide `Hq`."""
    attn_scale: hipdnn_py.TensorAttributes | None
    """The factor of the scores, as a number or a host scalar. Unset, `1 / sqrt(D)`."""
    attn_scale_value: float | None
    """Where `attn_scale` is kept if it is a number."""
    causal_mask: bool
    """Whether to hide the keys after the diagonal."""
    causal_mask_bottom_right: bool
    """The same, with the diagonal aligned to the bottom right."""
    diagonal_alignment: hipdnn_py.ops.attention.attributes.DiagonalAlignment
    """The corner of the scores from which the diagonal starts."""
    diagonal_band_left_bound: int | None
    """A query sees so many keys up to the diagonal, which counts as one."""
    diagonal_band_right_bound: int | None
    """A query sees so many keys after the diagonal."""
    window: collections.abc.Sequence[int | None] | None
    """A query sees `(left, right)` keys around the diagonal. `None` leaves a side open."""
    bias: hipdnn_py.TensorAttributes | None
    """It is added to the scaled scores, to which it broadcasts. A boolean one is a mask."""
    attn_mask: hipdnn_py.TensorAttributes | None
    """A boolean tensor that broadcasts to the scores. False hides a score."""
    block_mask: hipdnn_py.TensorAttributes | None
    """A bit for each block of 128 by 128 scores, in `UINT8`. A 0 skips the block."""
    full_block_mask: hipdnn_py.TensorAttributes | None
    """Bits like those. A 1 spares its block `attn_mask` and `mask_mod`."""
    mask_mod: collections.abc.Callable[..., hipdnn_py.TensorAttributes] | None
    """A function of `(graph, scores)` that returns a mask, from indices and tensors."""
    alibi_mask: bool
    """Whether to add ALiBi's bias, with the standard slopes."""
    alibi_slopes: hipdnn_py.TensorAttributes | None
    """Other slopes for ALiBi, `[Hq]` or `[B, Hq]`."""
    score_mod: collections.abc.Callable[..., hipdnn_py.TensorAttributes] | None
    """A function of `(graph, scores)` that adds pointwise nodes and returns new scores."""
    sink_token: hipdnn_py.TensorAttributes | None
    """For each head, a logit that joins each row's sum: `FLOAT [1, Hq, 1, 1]`."""
    padding_mask: bool
    """Whether to demand sequence lengths. They apply whenever they are given."""
    seq_len_q: hipdnn_py.TensorAttributes | None
    """How many queries each sequence has, `INT32 [B, 1, 1, 1]`."""
    seq_len_kv: hipdnn_py.TensorAttributes | None
    """How many keys each sequence has, `INT32 [B, 1, 1, 1]`."""
    cu_seq_len_q: hipdnn_py.TensorAttributes | None
    """For sequences packed into one batch entry, `B + 1` prefix sums of the queries."""
    cu_seq_len_kv: hipdnn_py.TensorAttributes | None
    """The same for the keys."""
    max_total_seq_len_q: int | None
    """A promised bound on the count of queries, which shrinks the workspace."""
    max_total_seq_len_kv: int | None
    """The same for the keys."""
    dropout_probability: float | None
    """The chance that a weight is dropped."""
    seed: hipdnn_py.TensorAttributes | None
    """The seed of random dropout, as an integer or a tensor of one element."""
    offset: hipdnn_py.TensorAttributes | None
    """Its offset. Each other offset gives an unrelated mask."""
    dropout_mask: hipdnn_py.TensorAttributes | None
    """In place of random dropout, a factor for each weight."""
    dropout_scale: hipdnn_py.TensorAttributes | None
    """The factor of all weights that goes with `dropout_mask`."""
    rng_dump: hipdnn_py.TensorAttributes | None
    """A tensor to receive the mask of random dropout, with 1 for a kept weight."""
    o: hipdnn_py.TensorAttributes | None
    """The result, `[B, Hq, Sq, Dv]`."""
    stats: hipdnn_py.TensorAttributes | None
    """Each row's log-sum-exp, `[B, Hq, Sq, 1]`, which the backward pass needs."""
    generate_stats: bool | None
    """Whether to compute `stats`."""
    max: hipdnn_py.TensorAttributes | None
    """A tensor to receive each row's largest logit."""
    sum_exp: hipdnn_py.TensorAttributes | None
    """A tensor to receive each row's sum of `exp(logit - max)`."""
    page_table_k: hipdnn_py.TensorAttributes | None
    """Each sequence's pages, `INT32 [B, 1, pages, 1]`. K then has a page per entry."""
    page_table_v: hipdnn_py.TensorAttributes | None
    """The same for V."""
    max_seq_len_kv: int | None
    """The most keys that a paged sequence has."""
    descale_q: hipdnn_py.TensorAttributes | None
    """For FP8, the factor that gives Q its true magnitude."""
    descale_k: hipdnn_py.TensorAttributes | None
    """The same for K."""
    descale_v: hipdnn_py.TensorAttributes | None
    """The same for V."""
    descale_s: hipdnn_py.TensorAttributes | None
    """For FP8, the inverse of `scale_s`."""
    scale_s: hipdnn_py.TensorAttributes | None
    """For FP8, a factor of the weights."""
    scale_o: hipdnn_py.TensorAttributes | None
    """For FP8, a factor that O gets before it is stored."""
    amax_s: hipdnn_py.TensorAttributes | None
    """A tensor to receive the largest weight."""
    amax_o: hipdnn_py.TensorAttributes | None
    """A tensor to receive the largest magnitude of O, before `scale_o`."""
    mma_core_mode: hipdnn_py.dtypes.DataType
    """hipDNN's type for the products. A graph that sets it is refused."""
    implementation: hipdnn_py.ops.attention.attributes.AttentionImplementation
    """hipDNN's choice of lowering. `COMPOSITE` is refused."""
    unfuse_fma_hint: bool
    """Whether to scale the scores in a step of its own, outside the exponential."""
    left_bound: int | None
    """Another name for `diagonal_band_left_bound`."""
    right_bound: int | None
    """Another name for `diagonal_band_right_bound`."""
    sliding_window_length: int | None
    """Another name for `diagonal_band_left_bound`."""
    cu_seqlens_q: hipdnn_py.TensorAttributes | None
    """Another name for `cu_seq_len_q`."""
    cu_seqlens_kv: hipdnn_py.TensorAttributes | None
    """Another name for `cu_seq_len_kv`."""
    paged_attention_k_table: hipdnn_py.TensorAttributes | None
    """Another name for `page_table_k`."""
    paged_attention_v_table: hipdnn_py.TensorAttributes | None
    """Another name for `page_table_v`."""
    paged_attention_max_seq_len_kv: int | None
    """Another name for `max_seq_len_kv`."""
    logit_max: hipdnn_py.TensorAttributes | None
    """Another name for `max`."""
    score_sum_exp: hipdnn_py.TensorAttributes | None
    """Another name for `sum_exp`."""
    unfuse_fma: bool
    """Another name for `unfuse_fma_hint`."""
    def get_alibi_mask(self) -> bool:
        """Returns `alibi_mask`. Whether to add ALiBi's bias, with the standard slopes."""
    def get_alibi_slopes(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `alibi_slopes`. Other slopes for ALiBi, `[Hq]` or `[B, Hq]`."""
    def get_amax_o(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `amax_o`. A tensor to receive the largest magnitude of O, before `scale_o`."""
    def get_amax_s(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `amax_s`. A tensor to receive the largest weight."""
    def get_attn_mask(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `attn_mask`. A boolean tensor that broadcasts to the scores. False hides a score."""
    def get_attn_scale(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `attn_scale`. The factor of the scores, as a number or a host scalar. Unset, `1 / sqrt(D)`."""
    def get_attn_scale_value(self) -> float | None:
        """Returns `attn_scale_value`. Where `attn_scale` is kept if it is a number."""
    def get_bias(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `bias`. It is added to the scaled scores, to which it broadcasts. A boolean one is a mask."""
    def get_block_mask(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `block_mask`. A bit for each block of 128 by 128 scores, in `UINT8`. A 0 skips the block."""
    def get_causal_mask(self) -> bool:
        """Returns `causal_mask`. Whether to hide the keys after the diagonal."""
    def get_causal_mask_bottom_right(self) -> bool:
        """Returns `causal_mask_bottom_right`. The same, with the diagonal aligned to the bottom right."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_cu_seq_len_kv(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `cu_seq_len_kv`. The same for the keys."""
    def get_cu_seq_len_q(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `cu_seq_len_q`. For sequences packed into one batch entry, `B + 1` prefix sums of the queries."""
    def get_cu_seqlens_kv(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `cu_seqlens_kv`. Another name for `cu_seq_len_kv`."""
    def get_cu_seqlens_q(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `cu_seqlens_q`. Another name for `cu_seq_len_q`."""
    def get_descale_k(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `descale_k`. The same for K."""
    def get_descale_q(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `descale_q`. For FP8, the factor that gives Q its true magnitude."""
    def get_descale_s(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `descale_s`. For FP8, the inverse of `scale_s`."""
    def get_descale_v(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `descale_v`. The same for V."""
    def get_diagonal_alignment(self) -> hipdnn_py.ops.attention.attributes.DiagonalAlignment:
        """Returns `diagonal_alignment`. The corner of the scores from which the diagonal starts."""
    def get_diagonal_band_left_bound(self) -> int | None:
        """Returns `diagonal_band_left_bound`. A query sees so many keys up to the diagonal, which counts as one."""
    def get_diagonal_band_right_bound(self) -> int | None:
        """Returns `diagonal_band_right_bound`. A query sees so many keys after the diagonal."""
    def get_dropout_mask(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dropout_mask`. In place of random dropout, a factor for each weight."""
    def get_dropout_probability(self) -> float | None:
        """Returns `dropout_probability`. The chance that a weight is dropped."""
    def get_dropout_scale(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dropout_scale`. The factor of all weights that goes with `dropout_mask`."""
    def get_full_block_mask(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `full_block_mask`. Bits like those. A 1 spares its block `attn_mask` and `mask_mod`."""
    def get_generate_stats(self) -> bool | None:
        """Returns `generate_stats`. Whether to compute `stats`."""
    def get_implementation(self) -> hipdnn_py.ops.attention.attributes.AttentionImplementation:
        """Returns `implementation`. hipDNN's choice of lowering. `COMPOSITE` is refused."""
    def get_k(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `k`. The keys, `[B, Hk, Skv, D]`. `Hk` must divide `Hq`."""
    def get_left_bound(self) -> int | None:
        """Returns `left_bound`. Another name for `diagonal_band_left_bound`."""
    def get_logit_max(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `logit_max`. Another name for `max`."""
    def get_mask_mod(self) -> collections.abc.Callable[..., hipdnn_py.TensorAttributes] | None:
        """Returns `mask_mod`. A function of `(graph, scores)` that returns a mask, from indices and tensors."""
    def get_max(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `max`. A tensor to receive each row's largest logit."""
    def get_max_seq_len_kv(self) -> int | None:
        """Returns `max_seq_len_kv`. The most keys that a paged sequence has."""
    def get_max_total_seq_len_kv(self) -> int | None:
        """Returns `max_total_seq_len_kv`. The same for the keys."""
    def get_max_total_seq_len_q(self) -> int | None:
        """Returns `max_total_seq_len_q`. A promised bound on the count of queries, which shrinks the workspace."""
    def get_mma_core_mode(self) -> hipdnn_py.dtypes.DataType:
        """Returns `mma_core_mode`. hipDNN's type for the products. A graph that sets it is refused."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_o(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `o`. The result, `[B, Hq, Sq, Dv]`."""
    def get_offset(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `offset`. Its offset. Each other offset gives an unrelated mask."""
    def get_padding_mask(self) -> bool:
        """Returns `padding_mask`. Whether to demand sequence lengths. They apply whenever they are given."""
    def get_page_table_k(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `page_table_k`. Each sequence's pages, `INT32 [B, 1, pages, 1]`. K then has a page per entry."""
    def get_page_table_v(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `page_table_v`. The same for V."""
    def get_paged_attention_k_table(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `paged_attention_k_table`. Another name for `page_table_k`."""
    def get_paged_attention_max_seq_len_kv(self) -> int | None:
        """Returns `paged_attention_max_seq_len_kv`. Another name for `max_seq_len_kv`."""
    def get_paged_attention_v_table(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `paged_attention_v_table`. Another name for `page_table_v`."""
    def get_q(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `q`. The queries, `[B, Hq, Sq, D]`. Strides express other layouts, such as BSHD."""
    def get_right_bound(self) -> int | None:
        """Returns `right_bound`. Another name for `diagonal_band_right_bound`."""
    def get_rng_dump(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `rng_dump`. A tensor to receive the mask of random dropout, with 1 for a kept weight."""
    def get_scale_o(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `scale_o`. For FP8, a factor that O gets before it is stored."""
    def get_scale_s(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `scale_s`. For FP8, a factor of the weights."""
    def get_score_mod(self) -> collections.abc.Callable[..., hipdnn_py.TensorAttributes] | None:
        """Returns `score_mod`. A function of `(graph, scores)` that adds pointwise nodes and returns new scores."""
    def get_score_sum_exp(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `score_sum_exp`. Another name for `sum_exp`."""
    def get_seed(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `seed`. The seed of random dropout, as an integer or a tensor of one element."""
    def get_seq_len_kv(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `seq_len_kv`. How many keys each sequence has, `INT32 [B, 1, 1, 1]`."""
    def get_seq_len_q(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `seq_len_q`. How many queries each sequence has, `INT32 [B, 1, 1, 1]`."""
    def get_sink_token(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `sink_token`. For each head, a logit that joins each row's sum: `FLOAT [1, Hq, 1, 1]`."""
    def get_sliding_window_length(self) -> int | None:
        """Returns `sliding_window_length`. Another name for `diagonal_band_left_bound`."""
    def get_stats(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `stats`. Each row's log-sum-exp, `[B, Hq, Sq, 1]`, which the backward pass needs."""
    def get_sum_exp(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `sum_exp`. A tensor to receive each row's sum of `exp(logit - max)`."""
    def get_unfuse_fma(self) -> bool:
        """Returns `unfuse_fma`. Another name for `unfuse_fma_hint`."""
    def get_unfuse_fma_hint(self) -> bool:
        """Returns `unfuse_fma_hint`. Whether to scale the scores in a step of its own, outside the exponential."""
    def get_v(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `v`. The values, `[B, Hv, Skv, Dv]`. `Hv` must divide `Hq`."""
    def get_window(self) -> collections.abc.Sequence[int | None] | None:
        """Returns `window`. A query sees `(left, right)` keys around the diagonal. `None` leaves a side open."""
    def set_alibi_mask(self, value: bool) -> Self:
        """Sets `alibi_mask`, and returns self. Whether to add ALiBi's bias, with the standard slopes."""
    def set_alibi_slopes(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `alibi_slopes`, and returns self. Other slopes for ALiBi, `[Hq]` or `[B, Hq]`."""
    def set_amax_o(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `amax_o`, and returns self. A tensor to receive the largest magnitude of O, before `scale_o`."""
    def set_amax_s(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `amax_s`, and returns self. A tensor to receive the largest weight."""
    def set_attn_mask(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `attn_mask`, and returns self. A boolean tensor that broadcasts to the scores. False hides a score."""
    def set_attn_scale(self, scale: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets the scale to a number or a pass-by-value tensor, and returns self."""
    def set_attn_scale_value(self, value: float | None) -> Self:
        """Sets `attn_scale_value`, and returns self. Where `attn_scale` is kept if it is a number."""
    def set_bias(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `bias`, and returns self. It is added to the scaled scores, to which it broadcasts. A boolean one is a mask."""
    def set_block_mask(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `block_mask`, and returns self. A bit for each block of 128 by 128 scores, in `UINT8`. A 0 skips the block."""
    def set_causal_mask(self, value: bool) -> Self:
        """Sets `causal_mask`, and returns self. Whether to hide the keys after the diagonal."""
    def set_causal_mask_bottom_right(self, value: bool) -> Self:
        """Sets `causal_mask_bottom_right`, and returns self. The same, with the diagonal aligned to the bottom right."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_cu_seq_len_kv(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `cu_seq_len_kv`, and returns self. The same for the keys."""
    def set_cu_seq_len_q(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `cu_seq_len_q`, and returns self. For sequences packed into one batch entry, `B + 1` prefix sums of the queries."""
    def set_cu_seqlens_kv(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `cu_seqlens_kv`, and returns self. Another name for `cu_seq_len_kv`."""
    def set_cu_seqlens_q(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `cu_seqlens_q`, and returns self. Another name for `cu_seq_len_q`."""
    def set_descale_k(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `descale_k`, and returns self. The same for K."""
    def set_descale_q(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `descale_q`, and returns self. For FP8, the factor that gives Q its true magnitude."""
    def set_descale_s(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `descale_s`, and returns self. For FP8, the inverse of `scale_s`."""
    def set_descale_v(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `descale_v`, and returns self. The same for V."""
    def set_diagonal_alignment(
        self, value: hipdnn_py.ops.attention.attributes.DiagonalAlignment
    ) -> Self:
        """Sets `diagonal_alignment`, and returns self. The corner of the scores from which the diagonal starts."""
    def set_diagonal_band_left_bound(self, value: int | None) -> Self:
        """Sets `diagonal_band_left_bound`, and returns self. A query sees so many keys up to the diagonal, which counts as one."""
    def set_diagonal_band_right_bound(self, value: int | None) -> Self:
        """Sets `diagonal_band_right_bound`, and returns self. A query sees so many keys after the diagonal."""
    def set_dropout(
        self,
        first: hipdnn_py.TensorAttributes | float | None,
        second: hipdnn_py.TensorAttributes | float | None,
        third: hipdnn_py.TensorAttributes | float | None = None,
    ) -> Self:
        """Takes (probability, seed, offset), (mask, scale) or (mask, scale, inverse scale)."""
    def set_dropout_mask(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dropout_mask`, and returns self. In place of random dropout, a factor for each weight."""
    def set_dropout_probability(self, value: float | None) -> Self:
        """Sets `dropout_probability`, and returns self. The chance that a weight is dropped."""
    def set_dropout_scale(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `dropout_scale`, and returns self. The factor of all weights that goes with `dropout_mask`."""
    def set_full_block_mask(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `full_block_mask`, and returns self. Bits like those. A 1 spares its block `attn_mask` and `mask_mod`."""
    def set_generate_stats(self, value: bool | None) -> Self:
        """Sets `generate_stats`, and returns self. Whether to compute `stats`."""
    def set_implementation(
        self, value: hipdnn_py.ops.attention.attributes.AttentionImplementation
    ) -> Self:
        """Sets `implementation`, and returns self. hipDNN's choice of lowering. `COMPOSITE` is refused."""
    def set_k(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `k`, and returns self. The keys, `[B, Hk, Skv, D]`. `Hk` must divide `Hq`."""
    def set_left_bound(self, value: int | None) -> Self:
        """Sets `left_bound`, and returns self. Another name for `diagonal_band_left_bound`."""
    def set_logit_max(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `logit_max`, and returns self. Another name for `max`."""
    def set_mask_mod(
        self, value: collections.abc.Callable[..., hipdnn_py.TensorAttributes] | None
    ) -> Self:
        """Sets `mask_mod`, and returns self. A function of `(graph, scores)` that returns a mask, from indices and tensors."""
    def set_max(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `max`, and returns self. A tensor to receive each row's largest logit."""
    def set_max_seq_len_kv(self, value: int | None) -> Self:
        """Sets `max_seq_len_kv`, and returns self. The most keys that a paged sequence has."""
    def set_max_total_seq_len_kv(self, value: int | None) -> Self:
        """Sets `max_total_seq_len_kv`, and returns self. The same for the keys."""
    def set_max_total_seq_len_q(self, value: int | None) -> Self:
        """Sets `max_total_seq_len_q`, and returns self. A promised bound on the count of queries, which shrinks the workspace."""
    def set_mma_core_mode(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `mma_core_mode`, and returns self. hipDNN's type for the products. A graph that sets it is refused."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_o(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `o`, and returns self. The result, `[B, Hq, Sq, Dv]`."""
    def set_offset(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `offset`, and returns self. Its offset. Each other offset gives an unrelated mask."""
    def set_padding_mask(self, value: bool) -> Self:
        """Sets `padding_mask`, and returns self. Whether to demand sequence lengths. They apply whenever they are given."""
    def set_page_table_k(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `page_table_k`, and returns self. Each sequence's pages, `INT32 [B, 1, pages, 1]`. K then has a page per entry."""
    def set_page_table_v(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `page_table_v`, and returns self. The same for V."""
    def set_paged_attention_k_table(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `paged_attention_k_table`, and returns self. Another name for `page_table_k`."""
    def set_paged_attention_max_seq_len_kv(self, value: int | None) -> Self:
        """Sets `paged_attention_max_seq_len_kv`, and returns self. Another name for `max_seq_len_kv`."""
    def set_paged_attention_v_table(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `paged_attention_v_table`, and returns self. Another name for `page_table_v`."""
    def set_q(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `q`, and returns self. The queries, `[B, Hq, Sq, D]`. Strides express other layouts, such as BSHD."""
    def set_right_bound(self, value: int | None) -> Self:
        """Sets `right_bound`, and returns self. Another name for `diagonal_band_right_bound`."""
    def set_rng_dump(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `rng_dump`, and returns self. A tensor to receive the mask of random dropout, with 1 for a kept weight."""
    def set_scale_o(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `scale_o`, and returns self. For FP8, a factor that O gets before it is stored."""
    def set_scale_s(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `scale_s`, and returns self. For FP8, a factor of the weights."""
    def set_score_mod(
        self, value: collections.abc.Callable[..., hipdnn_py.TensorAttributes] | None
    ) -> Self:
        """Sets `score_mod`, and returns self. A function of `(graph, scores)` that adds pointwise nodes and returns new scores."""
    def set_score_sum_exp(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `score_sum_exp`, and returns self. Another name for `sum_exp`."""
    def set_seed(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `seed`, and returns self. The seed of random dropout, as an integer or a tensor of one element."""
    def set_seq_len_kv(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `seq_len_kv`, and returns self. How many keys each sequence has, `INT32 [B, 1, 1, 1]`."""
    def set_seq_len_q(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `seq_len_q`, and returns self. How many queries each sequence has, `INT32 [B, 1, 1, 1]`."""
    def set_sink_token(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `sink_token`, and returns self. For each head, a logit that joins each row's sum: `FLOAT [1, Hq, 1, 1]`."""
    def set_sliding_window_length(self, value: int | None) -> Self:
        """Sets `sliding_window_length`, and returns self. Another name for `diagonal_band_left_bound`."""
    def set_stats(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `stats`, and returns self. Each row's log-sum-exp, `[B, Hq, Sq, 1]`, which the backward pass needs."""
    def set_sum_exp(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `sum_exp`, and returns self. A tensor to receive each row's sum of `exp(logit - max)`."""
    def set_unfuse_fma(self, value: bool) -> Self:
        """Sets `unfuse_fma`, and returns self. Another name for `unfuse_fma_hint`."""
    def set_unfuse_fma_hint(self, value: bool) -> Self:
        """Sets `unfuse_fma_hint`, and returns self. Whether to scale the scores in a step of its own, outside the exponential."""
    def set_v(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `v`, and returns self. The values, `[B, Hv, Skv, Dv]`. `Hv` must divide `Hq`."""
    def set_window(self, value: collections.abc.Sequence[int | None] | None) -> Self:
        """Sets `window`, and returns self. A query sees `(left, right)` keys around the diagonal. `None` leaves a side open."""

class SdpaBackwardAttributes(_SdpaBackwardAttributes):
    """The ports and options of `Graph.sdpa_backward`.

    Attributes:
        o: The result of the forward pass.
        do: The gradient of `o`.
        stats: The stats of the forward pass.
        dq: The gradient of `q`.
        dk: The gradient of `k`.
        dv: The gradient of `v`.
        dstats: The gradient of `stats`, if the loss depends on them.
        dbias: A tensor to receive the gradient of `bias`.
        dsink_token: A tensor to receive the gradient of `sink_token`.
        dalibi_slopes: A tensor to receive the gradient of `alibi_slopes`.
        captured: Tensors that `score_mod` reads, and whose gradients are wanted.
        dcaptured: A tensor to receive each of those gradients.
        dropout_scale_inv: The inverse of `dropout_scale`, which cuDNN takes too.
        score_mod_bprop: A function of `(graph, dscores)`, in place of `score_mod`'s derivative.
        deterministic_algorithm: Whether dQ must have the same bits on every run, which is slower.
        descale_q: For FP8, the factor that gives Q its true magnitude.
        descale_k: The same for K.
        descale_v: The same for V.
        descale_o: The same for O.
        descale_do: The same for dO.
        scale_s: For FP8, a factor of the weights, and so of dV.
        descale_s: Its inverse.
        scale_dp: For FP8, a factor of the scores' gradient, and so of dQ and dK.
        descale_dp: Its inverse.
        scale_dq: For FP8, a factor that dQ gets before it is stored.
        scale_dk: The same for dK.
        scale_dv: The same for dV.
        amax_dq: A tensor to receive the largest magnitude of dQ, before `scale_dq`.
        amax_dk: The same for dK.
        amax_dv: The same for dV.
        amax_dp: The same for the gradient of the unscaled scores."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    q: hipdnn_py.TensorAttributes | None
    """The queries, `[B, Hq, Sq, D]`. Strides express other layouts, such as BSHD."""
    k: hipdnn_py.TensorAttributes | None
    """The keys, `[B, Hk, Skv, D]`. `Hk` must divide `Hq`."""
    v: hipdnn_py.TensorAttributes | None
    """The values, `[B, Hv, Skv, Dv]`. `Hv` must divide `Hq`."""
    attn_scale: hipdnn_py.TensorAttributes | None
    """The factor of the scores, as a number or a host scalar. Unset, `1 / sqrt(D)`."""
    attn_scale_value: float | None
    """Where `attn_scale` is kept if it is a number."""
    causal_mask: bool
    """Whether to hide the keys after the diagonal."""
    causal_mask_bottom_right: bool
    """The same, with the diagonal aligned to the bottom right."""
    diagonal_alignment: hipdnn_py.ops.attention.attributes.DiagonalAlignment
    """The corner of the scores from which the diagonal starts."""
    diagonal_band_left_bound: int | None
    """A query sees so many keys up to the diagonal, which counts as one."""
    diagonal_band_right_bound: int | None
    """A query sees so many keys after the diagonal."""
    window: collections.abc.Sequence[int | None] | None
    """A query sees `(left, right)` keys around the diagonal. `None` leaves a side open."""
    bias: hipdnn_py.TensorAttributes | None
    """It is added to the scaled scores, to which it broadcasts. A boolean one is a mask."""
    attn_mask: hipdnn_py.TensorAttributes | None
    """A boolean tensor that broadcasts to the scores. False hides a score."""
    block_mask: hipdnn_py.TensorAttributes | None
    """A bit for each block of 128 by 128 scores, in `UINT8`. A 0 skips the block."""
    full_block_mask: hipdnn_py.TensorAttributes | None
    """Bits like those. A 1 spares its block `attn_mask` and `mask_mod`."""
    mask_mod: collections.abc.Callable[..., hipdnn_py.TensorAttributes] | None
    """A function of `(graph, scores)` that returns a mask, from indices and tensors."""
    alibi_mask: bool
    """Whether to add ALiBi's bias, with the standard slopes."""
    alibi_slopes: hipdnn_py.TensorAttributes | None
    """Other slopes for ALiBi, `[Hq]` or `[B, Hq]`."""
    score_mod: collections.abc.Callable[..., hipdnn_py.TensorAttributes] | None
    """A function of `(graph, scores)` that adds pointwise nodes and returns new scores."""
    sink_token: hipdnn_py.TensorAttributes | None
    """For each head, a logit that joins each row's sum: `FLOAT [1, Hq, 1, 1]`."""
    padding_mask: bool
    """Whether to demand sequence lengths. They apply whenever they are given."""
    seq_len_q: hipdnn_py.TensorAttributes | None
    """How many queries each sequence has, `INT32 [B, 1, 1, 1]`."""
    seq_len_kv: hipdnn_py.TensorAttributes | None
    """How many keys each sequence has, `INT32 [B, 1, 1, 1]`."""
    cu_seq_len_q: hipdnn_py.TensorAttributes | None
    """For sequences packed into one batch entry, `B + 1` prefix sums of the queries."""
    cu_seq_len_kv: hipdnn_py.TensorAttributes | None
    """The same for the keys."""
    max_total_seq_len_q: int | None
    """A promised bound on the count of queries, which shrinks the workspace."""
    max_total_seq_len_kv: int | None
    """The same for the keys."""
    dropout_probability: float | None
    """The chance that a weight is dropped."""
    seed: hipdnn_py.TensorAttributes | None
    """The seed of random dropout, as an integer or a tensor of one element."""
    offset: hipdnn_py.TensorAttributes | None
    """Its offset. Each other offset gives an unrelated mask."""
    dropout_mask: hipdnn_py.TensorAttributes | None
    """In place of random dropout, a factor for each weight."""
    dropout_scale: hipdnn_py.TensorAttributes | None
    """The factor of all weights that goes with `dropout_mask`."""
    rng_dump: hipdnn_py.TensorAttributes | None
    """A tensor to receive the mask of random dropout, with 1 for a kept weight."""
    o: hipdnn_py.TensorAttributes | None
    """The result of the forward pass."""
    do: hipdnn_py.TensorAttributes | None
    """The gradient of `o`."""
    stats: hipdnn_py.TensorAttributes | None
    """The stats of the forward pass."""
    dq: hipdnn_py.TensorAttributes | None
    """The gradient of `q`."""
    dk: hipdnn_py.TensorAttributes | None
    """The gradient of `k`."""
    dv: hipdnn_py.TensorAttributes | None
    """The gradient of `v`."""
    dstats: hipdnn_py.TensorAttributes | None
    """The gradient of `stats`, if the loss depends on them."""
    dbias: hipdnn_py.TensorAttributes | None
    """A tensor to receive the gradient of `bias`."""
    dsink_token: hipdnn_py.TensorAttributes | None
    """A tensor to receive the gradient of `sink_token`."""
    dalibi_slopes: hipdnn_py.TensorAttributes | None
    """A tensor to receive the gradient of `alibi_slopes`."""
    captured: collections.abc.Sequence[hipdnn_py.TensorAttributes]
    """Tensors that `score_mod` reads, and whose gradients are wanted."""
    dcaptured: collections.abc.Sequence[hipdnn_py.TensorAttributes]
    """A tensor to receive each of those gradients."""
    dropout_scale_inv: hipdnn_py.TensorAttributes | None
    """The inverse of `dropout_scale`, which cuDNN takes too."""
    score_mod_bprop: collections.abc.Callable[..., hipdnn_py.TensorAttributes] | None
    """A function of `(graph, dscores)`, in place of `score_mod`'s derivative."""
    deterministic_algorithm: bool
    """Whether dQ must have the same bits on every run, which is slower."""
    descale_q: hipdnn_py.TensorAttributes | None
    """For FP8, the factor that gives Q its true magnitude."""
    descale_k: hipdnn_py.TensorAttributes | None
    """The same for K."""
    descale_v: hipdnn_py.TensorAttributes | None
    """The same for V."""
    descale_o: hipdnn_py.TensorAttributes | None
    """The same for O."""
    descale_do: hipdnn_py.TensorAttributes | None
    """The same for dO."""
    scale_s: hipdnn_py.TensorAttributes | None
    """For FP8, a factor of the weights, and so of dV."""
    descale_s: hipdnn_py.TensorAttributes | None
    """Its inverse."""
    scale_dp: hipdnn_py.TensorAttributes | None
    """For FP8, a factor of the scores' gradient, and so of dQ and dK."""
    descale_dp: hipdnn_py.TensorAttributes | None
    """Its inverse."""
    scale_dq: hipdnn_py.TensorAttributes | None
    """For FP8, a factor that dQ gets before it is stored."""
    scale_dk: hipdnn_py.TensorAttributes | None
    """The same for dK."""
    scale_dv: hipdnn_py.TensorAttributes | None
    """The same for dV."""
    amax_dq: hipdnn_py.TensorAttributes | None
    """A tensor to receive the largest magnitude of dQ, before `scale_dq`."""
    amax_dk: hipdnn_py.TensorAttributes | None
    """The same for dK."""
    amax_dv: hipdnn_py.TensorAttributes | None
    """The same for dV."""
    amax_dp: hipdnn_py.TensorAttributes | None
    """The same for the gradient of the unscaled scores."""
    left_bound: int | None
    """Another name for `diagonal_band_left_bound`."""
    right_bound: int | None
    """Another name for `diagonal_band_right_bound`."""
    sliding_window_length: int | None
    """Another name for `diagonal_band_left_bound`."""
    cu_seqlens_q: hipdnn_py.TensorAttributes | None
    """Another name for `cu_seq_len_q`."""
    cu_seqlens_kv: hipdnn_py.TensorAttributes | None
    """Another name for `cu_seq_len_kv`."""
    def get_alibi_mask(self) -> bool:
        """Returns `alibi_mask`. Whether to add ALiBi's bias, with the standard slopes."""
    def get_alibi_slopes(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `alibi_slopes`. Other slopes for ALiBi, `[Hq]` or `[B, Hq]`."""
    def get_amax_dk(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `amax_dk`. The same for dK."""
    def get_amax_dp(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `amax_dp`. The same for the gradient of the unscaled scores."""
    def get_amax_dq(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `amax_dq`. A tensor to receive the largest magnitude of dQ, before `scale_dq`."""
    def get_amax_dv(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `amax_dv`. The same for dV."""
    def get_attn_mask(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `attn_mask`. A boolean tensor that broadcasts to the scores. False hides a score."""
    def get_attn_scale(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `attn_scale`. The factor of the scores, as a number or a host scalar. Unset, `1 / sqrt(D)`."""
    def get_attn_scale_value(self) -> float | None:
        """Returns `attn_scale_value`. Where `attn_scale` is kept if it is a number."""
    def get_bias(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `bias`. It is added to the scaled scores, to which it broadcasts. A boolean one is a mask."""
    def get_block_mask(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `block_mask`. A bit for each block of 128 by 128 scores, in `UINT8`. A 0 skips the block."""
    def get_captured(self) -> collections.abc.Sequence[hipdnn_py.TensorAttributes]:
        """Returns `captured`. Tensors that `score_mod` reads, and whose gradients are wanted."""
    def get_causal_mask(self) -> bool:
        """Returns `causal_mask`. Whether to hide the keys after the diagonal."""
    def get_causal_mask_bottom_right(self) -> bool:
        """Returns `causal_mask_bottom_right`. The same, with the diagonal aligned to the bottom right."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_cu_seq_len_kv(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `cu_seq_len_kv`. The same for the keys."""
    def get_cu_seq_len_q(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `cu_seq_len_q`. For sequences packed into one batch entry, `B + 1` prefix sums of the queries."""
    def get_cu_seqlens_kv(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `cu_seqlens_kv`. Another name for `cu_seq_len_kv`."""
    def get_cu_seqlens_q(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `cu_seqlens_q`. Another name for `cu_seq_len_q`."""
    def get_dalibi_slopes(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dalibi_slopes`. A tensor to receive the gradient of `alibi_slopes`."""
    def get_dbias(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dbias`. A tensor to receive the gradient of `bias`."""
    def get_dcaptured(self) -> collections.abc.Sequence[hipdnn_py.TensorAttributes]:
        """Returns `dcaptured`. A tensor to receive each of those gradients."""
    def get_descale_do(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `descale_do`. The same for dO."""
    def get_descale_dp(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `descale_dp`. Its inverse."""
    def get_descale_k(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `descale_k`. The same for K."""
    def get_descale_o(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `descale_o`. The same for O."""
    def get_descale_q(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `descale_q`. For FP8, the factor that gives Q its true magnitude."""
    def get_descale_s(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `descale_s`. Its inverse."""
    def get_descale_v(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `descale_v`. The same for V."""
    def get_deterministic_algorithm(self) -> bool:
        """Returns `deterministic_algorithm`. Whether dQ must have the same bits on every run, which is slower."""
    def get_diagonal_alignment(self) -> hipdnn_py.ops.attention.attributes.DiagonalAlignment:
        """Returns `diagonal_alignment`. The corner of the scores from which the diagonal starts."""
    def get_diagonal_band_left_bound(self) -> int | None:
        """Returns `diagonal_band_left_bound`. A query sees so many keys up to the diagonal, which counts as one."""
    def get_diagonal_band_right_bound(self) -> int | None:
        """Returns `diagonal_band_right_bound`. A query sees so many keys after the diagonal."""
    def get_dk(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dk`. The gradient of `k`."""
    def get_do(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `do`. The gradient of `o`."""
    def get_dq(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dq`. The gradient of `q`."""
    def get_dropout_mask(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dropout_mask`. In place of random dropout, a factor for each weight."""
    def get_dropout_probability(self) -> float | None:
        """Returns `dropout_probability`. The chance that a weight is dropped."""
    def get_dropout_scale(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dropout_scale`. The factor of all weights that goes with `dropout_mask`."""
    def get_dropout_scale_inv(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dropout_scale_inv`. The inverse of `dropout_scale`, which cuDNN takes too."""
    def get_dsink_token(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dsink_token`. A tensor to receive the gradient of `sink_token`."""
    def get_dstats(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dstats`. The gradient of `stats`, if the loss depends on them."""
    def get_dv(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `dv`. The gradient of `v`."""
    def get_full_block_mask(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `full_block_mask`. Bits like those. A 1 spares its block `attn_mask` and `mask_mod`."""
    def get_k(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `k`. The keys, `[B, Hk, Skv, D]`. `Hk` must divide `Hq`."""
    def get_left_bound(self) -> int | None:
        """Returns `left_bound`. Another name for `diagonal_band_left_bound`."""
    def get_mask_mod(self) -> collections.abc.Callable[..., hipdnn_py.TensorAttributes] | None:
        """Returns `mask_mod`. A function of `(graph, scores)` that returns a mask, from indices and tensors."""
    def get_max_total_seq_len_kv(self) -> int | None:
        """Returns `max_total_seq_len_kv`. The same for the keys."""
    def get_max_total_seq_len_q(self) -> int | None:
        """Returns `max_total_seq_len_q`. A promised bound on the count of queries, which shrinks the workspace."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_o(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `o`. The result of the forward pass."""
    def get_offset(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `offset`. Its offset. Each other offset gives an unrelated mask."""
    def get_padding_mask(self) -> bool:
        """Returns `padding_mask`. Whether to demand sequence lengths. They apply whenever they are given."""
    def get_q(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `q`. The queries, `[B, Hq, Sq, D]`. Strides express other layouts, such as BSHD."""
    def get_right_bound(self) -> int | None:
        """Returns `right_bound`. Another name for `diagonal_band_right_bound`."""
    def get_rng_dump(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `rng_dump`. A tensor to receive the mask of random dropout, with 1 for a kept weight."""
    def get_scale_dk(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `scale_dk`. The same for dK."""
    def get_scale_dp(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `scale_dp`. For FP8, a factor of the scores' gradient, and so of dQ and dK."""
    def get_scale_dq(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `scale_dq`. For FP8, a factor that dQ gets before it is stored."""
    def get_scale_dv(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `scale_dv`. The same for dV."""
    def get_scale_s(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `scale_s`. For FP8, a factor of the weights, and so of dV."""
    def get_score_mod(self) -> collections.abc.Callable[..., hipdnn_py.TensorAttributes] | None:
        """Returns `score_mod`. A function of `(graph, scores)` that adds pointwise nodes and returns new scores."""
    def get_score_mod_bprop(
        self,
    ) -> collections.abc.Callable[..., hipdnn_py.TensorAttributes] | None:
        """Returns `score_mod_bprop`. A function of `(graph, dscores)`, in place of `score_mod`'s derivative."""
    def get_seed(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `seed`. The seed of random dropout, as an integer or a tensor of one element."""
    def get_seq_len_kv(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `seq_len_kv`. How many keys each sequence has, `INT32 [B, 1, 1, 1]`."""
    def get_seq_len_q(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `seq_len_q`. How many queries each sequence has, `INT32 [B, 1, 1, 1]`."""
    def get_sink_token(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `sink_token`. For each head, a logit that joins each row's sum: `FLOAT [1, Hq, 1, 1]`."""
    def get_sliding_window_length(self) -> int | None:
        """Returns `sliding_window_length`. Another name for `diagonal_band_left_bound`."""
    def get_stats(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `stats`. The stats of the forward pass."""
    def get_v(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `v`. The values, `[B, Hv, Skv, Dv]`. `Hv` must divide `Hq`."""
    def get_window(self) -> collections.abc.Sequence[int | None] | None:
        """Returns `window`. A query sees `(left, right)` keys around the diagonal. `None` leaves a side open."""
    def set_alibi_mask(self, value: bool) -> Self:
        """Sets `alibi_mask`, and returns self. Whether to add ALiBi's bias, with the standard slopes."""
    def set_alibi_slopes(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `alibi_slopes`, and returns self. Other slopes for ALiBi, `[Hq]` or `[B, Hq]`."""
    def set_amax_dk(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `amax_dk`, and returns self. The same for dK."""
    def set_amax_dp(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `amax_dp`, and returns self. The same for the gradient of the unscaled scores."""
    def set_amax_dq(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `amax_dq`, and returns self. A tensor to receive the largest magnitude of dQ, before `scale_dq`."""
    def set_amax_dv(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `amax_dv`, and returns self. The same for dV."""
    def set_attn_mask(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `attn_mask`, and returns self. A boolean tensor that broadcasts to the scores. False hides a score."""
    def set_attn_scale(self, scale: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets the scale to a number or a pass-by-value tensor, and returns self."""
    def set_attn_scale_value(self, value: float | None) -> Self:
        """Sets `attn_scale_value`, and returns self. Where `attn_scale` is kept if it is a number."""
    def set_bias(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `bias`, and returns self. It is added to the scaled scores, to which it broadcasts. A boolean one is a mask."""
    def set_block_mask(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `block_mask`, and returns self. A bit for each block of 128 by 128 scores, in `UINT8`. A 0 skips the block."""
    def set_captured(self, value: collections.abc.Sequence[hipdnn_py.TensorAttributes]) -> Self:
        """Sets `captured`, and returns self. Tensors that `score_mod` reads, and whose gradients are wanted."""
    def set_causal_mask(self, value: bool) -> Self:
        """Sets `causal_mask`, and returns self. Whether to hide the keys after the diagonal."""
    def set_causal_mask_bottom_right(self, value: bool) -> Self:
        """Sets `causal_mask_bottom_right`, and returns self. The same, with the diagonal aligned to the bottom right."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_cu_seq_len_kv(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `cu_seq_len_kv`, and returns self. The same for the keys."""
    def set_cu_seq_len_q(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `cu_seq_len_q`, and returns self. For sequences packed into one batch entry, `B + 1` prefix sums of the queries."""
    def set_cu_seqlens_kv(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `cu_seqlens_kv`, and returns self. Another name for `cu_seq_len_kv`."""
    def set_cu_seqlens_q(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `cu_seqlens_q`, and returns self. Another name for `cu_seq_len_q`."""
    def set_dalibi_slopes(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dalibi_slopes`, and returns self. A tensor to receive the gradient of `alibi_slopes`."""
    def set_dbias(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dbias`, and returns self. A tensor to receive the gradient of `bias`."""
    def set_dcaptured(self, value: collections.abc.Sequence[hipdnn_py.TensorAttributes]) -> Self:
        """Sets `dcaptured`, and returns self. A tensor to receive each of those gradients."""
    def set_descale_do(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `descale_do`, and returns self. The same for dO."""
    def set_descale_dp(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `descale_dp`, and returns self. Its inverse."""
    def set_descale_k(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `descale_k`, and returns self. The same for K."""
    def set_descale_o(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `descale_o`, and returns self. The same for O."""
    def set_descale_q(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `descale_q`, and returns self. For FP8, the factor that gives Q its true magnitude."""
    def set_descale_s(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `descale_s`, and returns self. Its inverse."""
    def set_descale_v(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `descale_v`, and returns self. The same for V."""
    def set_deterministic_algorithm(self, value: bool) -> Self:
        """Sets `deterministic_algorithm`, and returns self. Whether dQ must have the same bits on every run, which is slower."""
    def set_diagonal_alignment(
        self, value: hipdnn_py.ops.attention.attributes.DiagonalAlignment
    ) -> Self:
        """Sets `diagonal_alignment`, and returns self. The corner of the scores from which the diagonal starts."""
    def set_diagonal_band_left_bound(self, value: int | None) -> Self:
        """Sets `diagonal_band_left_bound`, and returns self. A query sees so many keys up to the diagonal, which counts as one."""
    def set_diagonal_band_right_bound(self, value: int | None) -> Self:
        """Sets `diagonal_band_right_bound`, and returns self. A query sees so many keys after the diagonal."""
    def set_dk(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dk`, and returns self. The gradient of `k`."""
    def set_do(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `do`, and returns self. The gradient of `o`."""
    def set_dq(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dq`, and returns self. The gradient of `q`."""
    def set_dropout(
        self,
        first: hipdnn_py.TensorAttributes | float | None,
        second: hipdnn_py.TensorAttributes | float | None,
        third: hipdnn_py.TensorAttributes | float | None = None,
    ) -> Self:
        """Takes (probability, seed, offset), (mask, scale) or (mask, scale, inverse scale)."""
    def set_dropout_mask(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dropout_mask`, and returns self. In place of random dropout, a factor for each weight."""
    def set_dropout_probability(self, value: float | None) -> Self:
        """Sets `dropout_probability`, and returns self. The chance that a weight is dropped."""
    def set_dropout_scale(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `dropout_scale`, and returns self. The factor of all weights that goes with `dropout_mask`."""
    def set_dropout_scale_inv(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `dropout_scale_inv`, and returns self. The inverse of `dropout_scale`, which cuDNN takes too."""
    def set_dsink_token(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dsink_token`, and returns self. A tensor to receive the gradient of `sink_token`."""
    def set_dstats(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dstats`, and returns self. The gradient of `stats`, if the loss depends on them."""
    def set_dv(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `dv`, and returns self. The gradient of `v`."""
    def set_full_block_mask(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `full_block_mask`, and returns self. Bits like those. A 1 spares its block `attn_mask` and `mask_mod`."""
    def set_k(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `k`, and returns self. The keys, `[B, Hk, Skv, D]`. `Hk` must divide `Hq`."""
    def set_left_bound(self, value: int | None) -> Self:
        """Sets `left_bound`, and returns self. Another name for `diagonal_band_left_bound`."""
    def set_mask_mod(
        self, value: collections.abc.Callable[..., hipdnn_py.TensorAttributes] | None
    ) -> Self:
        """Sets `mask_mod`, and returns self. A function of `(graph, scores)` that returns a mask, from indices and tensors."""
    def set_max_total_seq_len_kv(self, value: int | None) -> Self:
        """Sets `max_total_seq_len_kv`, and returns self. The same for the keys."""
    def set_max_total_seq_len_q(self, value: int | None) -> Self:
        """Sets `max_total_seq_len_q`, and returns self. A promised bound on the count of queries, which shrinks the workspace."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_o(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `o`, and returns self. The result of the forward pass."""
    def set_offset(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `offset`, and returns self. Its offset. Each other offset gives an unrelated mask."""
    def set_padding_mask(self, value: bool) -> Self:
        """Sets `padding_mask`, and returns self. Whether to demand sequence lengths. They apply whenever they are given."""
    def set_q(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `q`, and returns self. The queries, `[B, Hq, Sq, D]`. Strides express other layouts, such as BSHD."""
    def set_right_bound(self, value: int | None) -> Self:
        """Sets `right_bound`, and returns self. Another name for `diagonal_band_right_bound`."""
    def set_rng_dump(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `rng_dump`, and returns self. A tensor to receive the mask of random dropout, with 1 for a kept weight."""
    def set_scale_dk(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `scale_dk`, and returns self. The same for dK."""
    def set_scale_dp(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `scale_dp`, and returns self. For FP8, a factor of the scores' gradient, and so of dQ and dK."""
    def set_scale_dq(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `scale_dq`, and returns self. For FP8, a factor that dQ gets before it is stored."""
    def set_scale_dv(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `scale_dv`, and returns self. The same for dV."""
    def set_scale_s(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `scale_s`, and returns self. For FP8, a factor of the weights, and so of dV."""
    def set_score_mod(
        self, value: collections.abc.Callable[..., hipdnn_py.TensorAttributes] | None
    ) -> Self:
        """Sets `score_mod`, and returns self. A function of `(graph, scores)` that adds pointwise nodes and returns new scores."""
    def set_score_mod_bprop(
        self, value: collections.abc.Callable[..., hipdnn_py.TensorAttributes] | None
    ) -> Self:
        """Sets `score_mod_bprop`, and returns self. A function of `(graph, dscores)`, in place of `score_mod`'s derivative."""
    def set_seed(self, value: hipdnn_py.TensorAttributes | float | None) -> Self:
        """Sets `seed`, and returns self. The seed of random dropout, as an integer or a tensor of one element."""
    def set_seq_len_kv(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `seq_len_kv`, and returns self. How many keys each sequence has, `INT32 [B, 1, 1, 1]`."""
    def set_seq_len_q(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `seq_len_q`, and returns self. How many queries each sequence has, `INT32 [B, 1, 1, 1]`."""
    def set_sink_token(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `sink_token`, and returns self. For each head, a logit that joins each row's sum: `FLOAT [1, Hq, 1, 1]`."""
    def set_sliding_window_length(self, value: int | None) -> Self:
        """Sets `sliding_window_length`, and returns self. Another name for `diagonal_band_left_bound`."""
    def set_stats(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `stats`, and returns self. The stats of the forward pass."""
    def set_v(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `v`, and returns self. The values, `[B, Hv, Skv, Dv]`. `Hv` must divide `Hq`."""
    def set_window(self, value: collections.abc.Sequence[int | None] | None) -> Self:
        """Sets `window`, and returns self. A query sees `(left, right)` keys around the diagonal. `None` leaves a side open."""

class SliceAttributes(_SliceAttributes):
    """The ports and options of `Graph.slice`.

    Attributes:
        slices: A Python slice, with a positive step, for each axis. Later axes are kept whole."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    x: hipdnn_py.TensorAttributes | None
    """The tensor to view."""
    y: hipdnn_py.TensorAttributes | None
    """The view. It is a copy if it is an output, or if no strides can express it."""
    slices: collections.abc.Sequence[builtins.slice]
    """A Python slice, with a positive step, for each axis. Later axes are kept whole."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_slices(self) -> collections.abc.Sequence[builtins.slice]:
        """Returns `slices`. A Python slice, with a positive step, for each axis. Later axes are kept whole."""
    def get_x(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `x`. The tensor to view."""
    def get_y(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `y`. The view. It is a copy if it is an output, or if no strides can express it."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_slices(self, value: collections.abc.Sequence[builtins.slice]) -> Self:
        """Sets `slices`, and returns self. A Python slice, with a positive step, for each axis. Later axes are kept whole."""
    def set_x(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `x`, and returns self. The tensor to view."""
    def set_y(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `y`, and returns self. The view. It is a copy if it is an output, or if no strides can express it."""

class TensorAttributes(_TensorAttributes):
    """One tensor of a graph: a description, with no data. `Tensor` is the same class.

    Arithmetic, comparisons, `@` and indexing mean what they do in PyTorch. They add nodes to the
    graph that last declared or used the tensor. Validation fills in the fields that are unset.

    Attributes:
        name: Messages use it, and it can be the tensor's key in `execute`.
        data_type: The type of its elements.
        dim: The size of each axis. A result's is empty until validation; `shape` knows it sooner.
        stride: For each axis, the distance in elements from one index to the next.
        uid: A number that can be its key in `execute`. The build gives one to each that has none.
        is_virtual: Whether it is an intermediate result, which has no buffer in `execute`.
        alignment: A promise that its buffer starts on a multiple of so many bytes.
        ragged_offset: For attention, a tensor that says where in the buffer each sequence starts.
        ragged_offset_multiplier: The ragged offsets count units of so many elements.
        is_pass_by_value: Whether it is one number on the host."""

    name: str
    """Messages use it, and it can be the tensor's key in `execute`."""
    data_type: hipdnn_py.dtypes.DataType
    """The type of its elements."""
    dim: list[int]
    """The size of each axis. A result's is empty until validation; `shape` knows it sooner."""
    stride: list[int]
    """For each axis, the distance in elements from one index to the next."""
    uid: int | None
    """A number that can be its key in `execute`. The build gives one to each that has none."""
    is_virtual: bool
    """Whether it is an intermediate result, which has no buffer in `execute`."""
    alignment: int
    """A promise that its buffer starts on a multiple of so many bytes."""
    ragged_offset: TensorAttributes | None
    """For attention, a tensor that says where in the buffer each sequence starts."""
    ragged_offset_multiplier: int
    """The ragged offsets count units of so many elements."""
    is_pass_by_value: bool
    """Whether it is one number on the host."""
    def check(self, *, may_be_empty: bool) -> None:
        """Raises what `validate` would answer."""
    def clear_uid(self) -> Self:
        """Lets the next build choose its uid."""
    def clear_value(self) -> Self:
        """Makes a constant or host scalar an ordinary tensor again."""
    @staticmethod
    def create(
        dims: collections.abc.Sequence[int], data_type: hipdnn_py.dtypes.DataType | torch.dtype
    ) -> TensorAttributes:
        """A new row-major tensor, which belongs to no graph yet."""
    @property
    def dtype(self) -> torch.dtype:
        """The type that it would have if the graph were built now. Later nodes may narrow it."""
    def eq(self, other: Self | float) -> Self:
        """A mask of where the elements are equal. `==` only tells tensors apart."""
    def fill_from_context(self, context: GraphAttributes) -> Self:
        """Takes the graph's default type, if it has none of its own."""
    def get_alignment(self) -> int:
        """Returns `alignment`. A promise that its buffer starts on a multiple of so many bytes."""
    def get_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `data_type`. The type of its elements."""
    def get_dim(self) -> list[int]:
        """Returns `dim`. The size of each axis. A result's is empty until validation; `shape` knows it sooner."""
    def get_has_compile_time_constant(self) -> bool:
        """Whether `set_value` made it a constant."""
    def get_is_pass_by_value(self) -> bool:
        """Returns `is_pass_by_value`. Whether it is one number on the host."""
    def get_is_runtime_pass_by_value(self) -> bool:
        """Whether it is a host scalar that comes with each `execute`."""
    def get_is_virtual(self) -> bool:
        """Returns `is_virtual`. Whether it is an intermediate result, which has no buffer in `execute`."""
    def get_name(self) -> str:
        """Returns `name`. Messages use it, and it can be the tensor's key in `execute`."""
    def get_ragged_offset(self) -> TensorAttributes | None:
        """Returns `ragged_offset`. For attention, a tensor that says where in the buffer each sequence starts."""
    def get_ragged_offset_multiplier(self) -> int:
        """Returns `ragged_offset_multiplier`. The ragged offsets count units of so many elements."""
    def get_stride(self) -> list[int]:
        """Returns `stride`. For each axis, the distance in elements from one index to the next."""
    def get_uid(self) -> int:
        """Returns `uid`, or 0 if it has none."""
    def get_volume(self) -> int:
        """The number of its elements."""
    def has_ragged_offset(self) -> bool:
        """Whether `ragged_offset` is set."""
    def has_ragged_offset_multiplier(self) -> bool:
        """Whether `ragged_offset_multiplier` is not 1."""
    def has_uid(self) -> bool:
        """Whether you or a build gave it a uid."""
    def infer_strides(self, order: collections.abc.Sequence[int] = ()) -> None:
        """If they are unset: dense, with axes that rank as in the strides `order`, or row-major."""
    def is_inferred(self, field: str) -> bool:
        """Whether a graph gave the field its value, and it has not been edited since."""
    @property
    def label(self) -> str:
        """What messages call it."""
    @property
    def mT(self) -> Self:
        """A view with the last two axes swapped."""
    def ne(self, other: Self | float) -> Self:
        """A mask of where the elements differ. `!=` only tells tensors apart."""
    def set_alignment(self, value: int) -> Self:
        """Sets `alignment`, and returns self. A promise that its buffer starts on a multiple of so many bytes."""
    def set_as_runtime_parameter(self) -> Self:
        """Makes it a host scalar whose value comes with each `execute`."""
    def set_data_type(self, data_type: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Chooses the type of its elements, in place of the graph's default. Returns self."""
    def set_dim(self, dim: collections.abc.Iterable[int]) -> Self:
        """Sets the size of each axis. Strides that were left out follow. Returns self."""
    def set_inferred(self, field: str, value: object) -> None:
        """Sets a field for a graph, so that a later validation may choose again."""
    def set_is_pass_by_value(self, value: bool) -> Self:
        """Sets `is_pass_by_value`, and returns self. Whether it is one number on the host."""
    def set_is_virtual(self, value: bool) -> Self:
        """Sets `is_virtual`, and returns self. Whether it is an intermediate result, which has no buffer in `execute`."""
    def set_name(self, value: str | None) -> Self:
        """Sets `name`, and returns self. Messages use it, and it can be the tensor's key in `execute`."""
    def set_output(self, is_output: bool) -> Self:
        """Gives an op's result a buffer that `execute` returns, or makes it virtual again."""
    def set_ragged_offset(self, value: TensorAttributes | None) -> Self:
        """Sets `ragged_offset`, and returns self. For attention, a tensor that says where in the buffer each sequence starts."""
    def set_ragged_offset_multiplier(self, value: int) -> Self:
        """Sets `ragged_offset_multiplier`, and returns self. The ragged offsets count units of so many elements."""
    def set_stride(self, value: collections.abc.Iterable[int]) -> Self:
        """Sets `stride`, and returns self. For each axis, the distance in elements from one index to the next."""
    def set_uid(self, value: int | None) -> Self:
        """Sets `uid`, and returns self. A number that can be its key in `execute`. The build gives one to each that has none."""
    def set_value(
        self,
        value: bool | int | float,
        data_type: hipdnn_py.dtypes.DataType | torch.dtype | None = None,
    ) -> Self:
        """Makes it a constant of one element, which needs no buffer."""
    @property
    def shape(self) -> torch.Size:
        """Its dims. A result's are known as soon as its node is added.

        If one is a `Size`, they come as a plain tuple."""
    def validate(self) -> hipdnn_py.errors.Error:
        """Checks the tensor alone, by hipDNN's rules."""

class TransposeAttributes(_TransposeAttributes):
    """The ports and options of `Graph.transpose`.

    Attributes:
        permutation: Axis i of the result is axis `permutation[i]` of `x`."""

    name: str
    """The node's name, for messages, pins and `explain`."""
    compute_data_type: hipdnn_py.dtypes.DataType
    """The least precise type that it may compute in, in place of the graph's."""
    x: hipdnn_py.TensorAttributes | None
    """The tensor to view."""
    y: hipdnn_py.TensorAttributes | None
    """The view. It is a copy if it is an output, or if no strides can express it."""
    permutation: collections.abc.Sequence[int]
    """Axis i of the result is axis `permutation[i]` of `x`."""
    def get_compute_data_type(self) -> hipdnn_py.dtypes.DataType:
        """Returns `compute_data_type`. The least precise type that it may compute in, in place of the graph's."""
    def get_name(self) -> str:
        """Returns `name`. The node's name, for messages, pins and `explain`."""
    def get_permutation(self) -> collections.abc.Sequence[int]:
        """Returns `permutation`. Axis i of the result is axis `permutation[i]` of `x`."""
    def get_x(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `x`. The tensor to view."""
    def get_y(self) -> hipdnn_py.TensorAttributes | None:
        """Returns `y`. The view. It is a copy if it is an output, or if no strides can express it."""
    def set_compute_data_type(self, value: hipdnn_py.dtypes.DataType | torch.dtype) -> Self:
        """Sets `compute_data_type`, and returns self. The least precise type that it may compute in, in place of the graph's."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. The node's name, for messages, pins and `explain`."""
    def set_permutation(self, value: collections.abc.Sequence[int]) -> Self:
        """Sets `permutation`, and returns self. Axis i of the result is axis `permutation[i]` of `x`."""
    def set_x(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `x`, and returns self. The tensor to view."""
    def set_y(self, value: hipdnn_py.TensorAttributes | None) -> Self:
        """Sets `y`, and returns self. The view. It is a copy if it is an output, or if no strides can express it."""

ConvolutionFpropAttributes = ConvFpropAttributes
Tensor = TensorAttributes
