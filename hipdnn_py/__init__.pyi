# Written by `python -m hipdnn_py.tools.stub`. Edit the ops, and not this file.
# mypy: disable-error-code="override"
import builtins
from collections.abc import Callable, Sequence
from typing import Literal, overload

import torch
from typing_extensions import Self

__version__: str

from hipdnn_py.dispatch.key import KernelKey as KernelKey
from hipdnn_py.dispatch.registry import get_registry as get_registry
from hipdnn_py.dispatch.target import Target as Target
from hipdnn_py.dtypes import DataType as DataType
from hipdnn_py.errors import Error as Error
from hipdnn_py.errors import ErrorCode as ErrorCode
from hipdnn_py.errors import HipdnnError as HipdnnError
from hipdnn_py.graph import Graph as _Graph
from hipdnn_py.ir.scalar.modes import PointwiseMode as PointwiseMode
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
from hipdnn_py.ops.convolution import ConvDgradAttributes as _ConvDgradAttributes
from hipdnn_py.ops.convolution import ConvFpropAttributes as _ConvFpropAttributes
from hipdnn_py.ops.convolution import ConvFpropAttributes as _ConvolutionFpropAttributes
from hipdnn_py.ops.convolution import ConvolutionDgradNode as ConvolutionDgradNode
from hipdnn_py.ops.convolution import ConvolutionFpropNode as ConvolutionFpropNode
from hipdnn_py.ops.convolution import ConvolutionMode as ConvolutionMode
from hipdnn_py.ops.convolution import ConvolutionWgradNode as ConvolutionWgradNode
from hipdnn_py.ops.convolution import ConvWgradAttributes as _ConvWgradAttributes
from hipdnn_py.ops.matmul import MatmulAttributes as _MatmulAttributes
from hipdnn_py.ops.matmul import MatmulNode as MatmulNode
from hipdnn_py.ops.pointwise import PointwiseAttributes as _PointwiseAttributes
from hipdnn_py.ops.pointwise import PointwiseNode as PointwiseNode
from hipdnn_py.ops.reduction import ReductionAttributes as _ReductionAttributes
from hipdnn_py.ops.reduction import ReductionMode as ReductionMode
from hipdnn_py.ops.reduction import ReductionNode as ReductionNode
from hipdnn_py.ops.views import ReshapeAttributes as _ReshapeAttributes
from hipdnn_py.ops.views import ReshapeNode as ReshapeNode
from hipdnn_py.ops.views import SliceAttributes as _SliceAttributes
from hipdnn_py.ops.views import SliceNode as SliceNode
from hipdnn_py.ops.views import TransposeAttributes as _TransposeAttributes
from hipdnn_py.ops.views import TransposeNode as TransposeNode
from hipdnn_py.tensor import TensorAttributes as Tensor
from hipdnn_py.tensor import TensorAttributes as TensorAttributes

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

class BlockScaleDequantizeAttributes(_BlockScaleDequantizeAttributes):
    def get_name(self) -> str: ...
    def set_name(self, value: str) -> Self: ...
    def get_compute_data_type(self) -> DataType: ...
    def set_compute_data_type(self, value: DataType | torch.dtype) -> Self: ...
    def get_x(self) -> TensorAttributes | None: ...
    def set_x(self, value: TensorAttributes | None) -> Self: ...
    def get_scale(self) -> TensorAttributes | None: ...
    def set_scale(self, value: TensorAttributes | None) -> Self: ...
    def get_y(self) -> TensorAttributes | None: ...
    def set_y(self, value: TensorAttributes | None) -> Self: ...
    def get_block_size(self) -> Sequence[int] | int: ...
    def set_block_size(self, value: Sequence[int] | int) -> Self: ...
    def get_is_negative_scale(self) -> bool: ...
    def set_is_negative_scale(self, value: bool) -> Self: ...

class BlockScaleQuantizeAttributes(_BlockScaleQuantizeAttributes):
    def get_name(self) -> str: ...
    def set_name(self, value: str) -> Self: ...
    def get_compute_data_type(self) -> DataType: ...
    def set_compute_data_type(self, value: DataType | torch.dtype) -> Self: ...
    def get_x(self) -> TensorAttributes | None: ...
    def set_x(self, value: TensorAttributes | None) -> Self: ...
    def get_y(self) -> TensorAttributes | None: ...
    def set_y(self, value: TensorAttributes | None) -> Self: ...
    def get_scale(self) -> TensorAttributes | None: ...
    def set_scale(self, value: TensorAttributes | None) -> Self: ...
    def get_block_size(self) -> int | None: ...
    def set_block_size(self, value: int | None) -> Self: ...
    def get_axis(self) -> int | None: ...
    def set_axis(self, value: int | None) -> Self: ...
    def get_transpose(self) -> bool: ...
    def set_transpose(self, value: bool) -> Self: ...
    def get_round_scale_down(self) -> bool: ...
    def set_round_scale_down(self, value: bool) -> Self: ...

class ConvDgradAttributes(_ConvDgradAttributes):
    padding: Sequence[int] | int
    def get_name(self) -> str: ...
    def set_name(self, value: str) -> Self: ...
    def get_compute_data_type(self) -> DataType: ...
    def set_compute_data_type(self, value: DataType | torch.dtype) -> Self: ...
    def get_pre_padding(self) -> Sequence[int] | int: ...
    def set_pre_padding(self, value: Sequence[int] | int) -> Self: ...
    def get_post_padding(self) -> Sequence[int] | int: ...
    def set_post_padding(self, value: Sequence[int] | int) -> Self: ...
    def get_stride(self) -> Sequence[int] | int: ...
    def set_stride(self, value: Sequence[int] | int) -> Self: ...
    def get_dilation(self) -> Sequence[int] | int: ...
    def set_dilation(self, value: Sequence[int] | int) -> Self: ...
    def get_convolution_mode(self) -> ConvolutionMode: ...
    def set_convolution_mode(self, value: ConvolutionMode) -> Self: ...
    def get_allow_tf32(self) -> bool: ...
    def set_allow_tf32(self, value: bool) -> Self: ...
    def get_dy(self) -> TensorAttributes | None: ...
    def set_dy(self, value: TensorAttributes | None) -> Self: ...
    def get_w(self) -> TensorAttributes | None: ...
    def set_w(self, value: TensorAttributes | None) -> Self: ...
    def get_dx(self) -> TensorAttributes | None: ...
    def set_dx(self, value: TensorAttributes | None) -> Self: ...
    def get_padding(self) -> Sequence[int] | int: ...
    def set_padding(self, value: Sequence[int] | int) -> Self: ...

class ConvFpropAttributes(_ConvFpropAttributes):
    padding: Sequence[int] | int
    def get_name(self) -> str: ...
    def set_name(self, value: str) -> Self: ...
    def get_compute_data_type(self) -> DataType: ...
    def set_compute_data_type(self, value: DataType | torch.dtype) -> Self: ...
    def get_pre_padding(self) -> Sequence[int] | int: ...
    def set_pre_padding(self, value: Sequence[int] | int) -> Self: ...
    def get_post_padding(self) -> Sequence[int] | int: ...
    def set_post_padding(self, value: Sequence[int] | int) -> Self: ...
    def get_stride(self) -> Sequence[int] | int: ...
    def set_stride(self, value: Sequence[int] | int) -> Self: ...
    def get_dilation(self) -> Sequence[int] | int: ...
    def set_dilation(self, value: Sequence[int] | int) -> Self: ...
    def get_convolution_mode(self) -> ConvolutionMode: ...
    def set_convolution_mode(self, value: ConvolutionMode) -> Self: ...
    def get_allow_tf32(self) -> bool: ...
    def set_allow_tf32(self, value: bool) -> Self: ...
    def get_x(self) -> TensorAttributes | None: ...
    def set_x(self, value: TensorAttributes | None) -> Self: ...
    def get_w(self) -> TensorAttributes | None: ...
    def set_w(self, value: TensorAttributes | None) -> Self: ...
    def get_y(self) -> TensorAttributes | None: ...
    def set_y(self, value: TensorAttributes | None) -> Self: ...
    def get_padding(self) -> Sequence[int] | int: ...
    def set_padding(self, value: Sequence[int] | int) -> Self: ...

class ConvWgradAttributes(_ConvWgradAttributes):
    padding: Sequence[int] | int
    def get_name(self) -> str: ...
    def set_name(self, value: str) -> Self: ...
    def get_compute_data_type(self) -> DataType: ...
    def set_compute_data_type(self, value: DataType | torch.dtype) -> Self: ...
    def get_pre_padding(self) -> Sequence[int] | int: ...
    def set_pre_padding(self, value: Sequence[int] | int) -> Self: ...
    def get_post_padding(self) -> Sequence[int] | int: ...
    def set_post_padding(self, value: Sequence[int] | int) -> Self: ...
    def get_stride(self) -> Sequence[int] | int: ...
    def set_stride(self, value: Sequence[int] | int) -> Self: ...
    def get_dilation(self) -> Sequence[int] | int: ...
    def set_dilation(self, value: Sequence[int] | int) -> Self: ...
    def get_convolution_mode(self) -> ConvolutionMode: ...
    def set_convolution_mode(self, value: ConvolutionMode) -> Self: ...
    def get_allow_tf32(self) -> bool: ...
    def set_allow_tf32(self, value: bool) -> Self: ...
    def get_x(self) -> TensorAttributes | None: ...
    def set_x(self, value: TensorAttributes | None) -> Self: ...
    def get_dy(self) -> TensorAttributes | None: ...
    def set_dy(self, value: TensorAttributes | None) -> Self: ...
    def get_dw(self) -> TensorAttributes | None: ...
    def set_dw(self, value: TensorAttributes | None) -> Self: ...
    def get_padding(self) -> Sequence[int] | int: ...
    def set_padding(self, value: Sequence[int] | int) -> Self: ...

class ConvolutionFpropAttributes(_ConvolutionFpropAttributes):
    padding: Sequence[int] | int
    def get_name(self) -> str: ...
    def set_name(self, value: str) -> Self: ...
    def get_compute_data_type(self) -> DataType: ...
    def set_compute_data_type(self, value: DataType | torch.dtype) -> Self: ...
    def get_pre_padding(self) -> Sequence[int] | int: ...
    def set_pre_padding(self, value: Sequence[int] | int) -> Self: ...
    def get_post_padding(self) -> Sequence[int] | int: ...
    def set_post_padding(self, value: Sequence[int] | int) -> Self: ...
    def get_stride(self) -> Sequence[int] | int: ...
    def set_stride(self, value: Sequence[int] | int) -> Self: ...
    def get_dilation(self) -> Sequence[int] | int: ...
    def set_dilation(self, value: Sequence[int] | int) -> Self: ...
    def get_convolution_mode(self) -> ConvolutionMode: ...
    def set_convolution_mode(self, value: ConvolutionMode) -> Self: ...
    def get_allow_tf32(self) -> bool: ...
    def set_allow_tf32(self, value: bool) -> Self: ...
    def get_x(self) -> TensorAttributes | None: ...
    def set_x(self, value: TensorAttributes | None) -> Self: ...
    def get_w(self) -> TensorAttributes | None: ...
    def set_w(self, value: TensorAttributes | None) -> Self: ...
    def get_y(self) -> TensorAttributes | None: ...
    def set_y(self, value: TensorAttributes | None) -> Self: ...
    def get_padding(self) -> Sequence[int] | int: ...
    def set_padding(self, value: Sequence[int] | int) -> Self: ...

class Graph(_Graph):
    def get_name(self) -> str: ...
    def set_name(self, value: str) -> Self: ...
    def get_io_data_type(self) -> DataType: ...
    def set_io_data_type(self, value: DataType | torch.dtype) -> Self: ...
    def get_intermediate_data_type(self) -> DataType: ...
    def set_intermediate_data_type(self, value: DataType | torch.dtype) -> Self: ...
    def get_compute_data_type(self) -> DataType: ...
    def set_compute_data_type(self, value: DataType | torch.dtype) -> Self: ...
    def get_strict_hipdnn(self) -> bool: ...
    def set_strict_hipdnn(self, value: bool) -> Self: ...
    def binary_select(
        self,
        input0: TensorAttributes | float,
        input1: TensorAttributes | float,
        mask: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """`input0` where the mask is true, else `input1`."""
    def gen_index(
        self,
        input: TensorAttributes,
        axis: int,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """A tensor of the input's shape, in which each element is its own index on `axis`."""
    def leaky_relu(
        self,
        input: TensorAttributes | float,
        negative_slope: float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
        relu_lower_clip: float | None = None,
        relu_upper_clip: float | None = None,
        relu_lower_clip_slope: float | None = None,
        lower_clip: float | None = None,
        upper_clip: float | None = None,
    ) -> TensorAttributes:
        """`input` where it is positive, else that times the slope."""
    def leaky_relu_backward(
        self,
        loss: TensorAttributes | float,
        input: TensorAttributes | float,
        negative_slope: float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
        relu_lower_clip: float | None = None,
        relu_upper_clip: float | None = None,
        relu_lower_clip_slope: float | None = None,
        lower_clip: float | None = None,
        upper_clip: float | None = None,
    ) -> TensorAttributes:
        """The gradient of `leaky_relu`, where `input` is the forward input."""
    def bias(
        self,
        input: TensorAttributes | float,
        bias: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """The same as `add`."""
    def scale(
        self,
        input: TensorAttributes | float,
        scale: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """The same as `mul`."""
    def silu(
        self,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
        swish_beta: float | None = None,
    ) -> TensorAttributes:
        """PyTorch's name for `swish`."""
    def abs(
        self,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise ABS of input."""
    def add(
        self,
        a: TensorAttributes | float,
        b: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise ADD of a, b."""
    def add_square(
        self,
        a: TensorAttributes | float,
        b: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise ADD_SQUARE of a, b."""
    def ceil(
        self,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise CEIL of input."""
    def cmp_eq(
        self,
        input: TensorAttributes | float,
        comparison: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise CMP_EQ of input, comparison."""
    def cmp_ge(
        self,
        input: TensorAttributes | float,
        comparison: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise CMP_GE of input, comparison."""
    def cmp_gt(
        self,
        input: TensorAttributes | float,
        comparison: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise CMP_GT of input, comparison."""
    def cmp_le(
        self,
        input: TensorAttributes | float,
        comparison: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise CMP_LE of input, comparison."""
    def cmp_lt(
        self,
        input: TensorAttributes | float,
        comparison: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise CMP_LT of input, comparison."""
    def cmp_neq(
        self,
        input: TensorAttributes | float,
        comparison: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise CMP_NEQ of input, comparison."""
    def cos(
        self,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise COS of input."""
    def div(
        self,
        a: TensorAttributes | float,
        b: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise DIV of a, b."""
    def elu_backward(
        self,
        loss: TensorAttributes | float,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
        elu_alpha: float | None = None,
    ) -> TensorAttributes:
        """Pointwise ELU_BWD of loss, input."""
    def elu(
        self,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
        elu_alpha: float | None = None,
    ) -> TensorAttributes:
        """Pointwise ELU_FWD of input."""
    def erf(
        self,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise ERF of input."""
    def exp(
        self,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise EXP of input."""
    def floor(
        self,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise FLOOR of input."""
    def gelu_approx_tanh_backward(
        self,
        loss: TensorAttributes | float,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise GELU_APPROX_TANH_BWD of loss, input."""
    def gelu_approx_tanh(
        self,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise GELU_APPROX_TANH_FWD of input."""
    def gelu_backward(
        self,
        loss: TensorAttributes | float,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise GELU_BWD of loss, input."""
    def gelu(
        self,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise GELU_FWD of input."""
    def identity(
        self,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise IDENTITY of input."""
    def log(
        self,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise LOG of input."""
    def logical_and(
        self,
        a: TensorAttributes | float,
        b: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise LOGICAL_AND of a, b."""
    def logical_not(
        self,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise LOGICAL_NOT of input."""
    def logical_or(
        self,
        a: TensorAttributes | float,
        b: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise LOGICAL_OR of a, b."""
    def max(
        self,
        input0: TensorAttributes | float,
        input1: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise MAX of input0, input1."""
    def min(
        self,
        input0: TensorAttributes | float,
        input1: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise MIN of input0, input1."""
    def mod(
        self,
        input0: TensorAttributes | float,
        input1: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise MOD of input0, input1."""
    def mul(
        self,
        a: TensorAttributes | float,
        b: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise MUL of a, b."""
    def neg(
        self,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise NEG of input."""
    def pow(
        self,
        input0: TensorAttributes | float,
        input1: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise POW of input0, input1."""
    def reciprocal(
        self,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise RECIPROCAL of input."""
    def relu_backward(
        self,
        loss: TensorAttributes | float,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
        relu_lower_clip: float | None = None,
        relu_upper_clip: float | None = None,
        relu_lower_clip_slope: float | None = None,
        lower_clip: float | None = None,
        upper_clip: float | None = None,
        negative_slope: float | None = None,
    ) -> TensorAttributes:
        """Pointwise RELU_BWD of loss, input."""
    def relu(
        self,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
        relu_lower_clip: float | None = None,
        relu_upper_clip: float | None = None,
        relu_lower_clip_slope: float | None = None,
        lower_clip: float | None = None,
        upper_clip: float | None = None,
        negative_slope: float | None = None,
    ) -> TensorAttributes:
        """Pointwise RELU_FWD of input."""
    def rsqrt(
        self,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise RSQRT of input."""
    def sigmoid_backward(
        self,
        loss: TensorAttributes | float,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise SIGMOID_BWD of loss, input."""
    def sigmoid(
        self,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise SIGMOID_FWD of input."""
    def sin(
        self,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise SIN of input."""
    def softplus_backward(
        self,
        loss: TensorAttributes | float,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
        softplus_beta: float | None = None,
    ) -> TensorAttributes:
        """Pointwise SOFTPLUS_BWD of loss, input."""
    def softplus(
        self,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
        softplus_beta: float | None = None,
    ) -> TensorAttributes:
        """Pointwise SOFTPLUS_FWD of input."""
    def sqrt(
        self,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise SQRT of input."""
    def sub(
        self,
        a: TensorAttributes | float,
        b: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise SUB of a, b."""
    def swish_backward(
        self,
        loss: TensorAttributes | float,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
        swish_beta: float | None = None,
    ) -> TensorAttributes:
        """Pointwise SWISH_BWD of loss, input."""
    def swish(
        self,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
        swish_beta: float | None = None,
    ) -> TensorAttributes:
        """Pointwise SWISH_FWD of input."""
    def tan(
        self,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise TAN of input."""
    def tanh_backward(
        self,
        loss: TensorAttributes | float,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise TANH_BWD of loss, input."""
    def tanh(
        self,
        input: TensorAttributes | float,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        output_0: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Pointwise TANH_FWD of input."""
    def reduction(
        self,
        x: TensorAttributes,
        y: TensorAttributes | ReductionAttributes | None = None,
        attributes: ReductionAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        mode: ReductionMode = ReductionMode.NOT_SET,
        axis: int | Sequence[int] | None = None,
        is_deterministic: bool = False,
    ) -> TensorAttributes:
        """Reduces along `axis`, which stays with size 1. Or else set the result's dims."""
    def sdpa_backward(
        self,
        q: TensorAttributes,
        k: TensorAttributes,
        v: TensorAttributes,
        o: TensorAttributes,
        do: TensorAttributes,
        stats: TensorAttributes,
        attributes: SdpaBackwardAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        attn_scale: TensorAttributes | float | None = None,
        attn_scale_value: float | None = None,
        causal_mask: bool = False,
        causal_mask_bottom_right: bool = False,
        diagonal_alignment: DiagonalAlignment = DiagonalAlignment.TOP_LEFT,
        diagonal_band_left_bound: int | None = None,
        diagonal_band_right_bound: int | None = None,
        window: Sequence[int | None] | None = None,
        bias: TensorAttributes | None = None,
        attn_mask: TensorAttributes | None = None,
        block_mask: TensorAttributes | None = None,
        alibi_mask: bool = False,
        alibi_slopes: TensorAttributes | None = None,
        score_mod: Callable[..., TensorAttributes] | None = None,
        sink_token: TensorAttributes | None = None,
        padding_mask: bool = False,
        seq_len_q: TensorAttributes | None = None,
        seq_len_kv: TensorAttributes | None = None,
        cu_seq_len_q: TensorAttributes | None = None,
        cu_seq_len_kv: TensorAttributes | None = None,
        max_total_seq_len_q: int | None = None,
        max_total_seq_len_kv: int | None = None,
        dropout_probability: float | None = None,
        seed: TensorAttributes | float | None = None,
        offset: TensorAttributes | float | None = None,
        dropout_mask: TensorAttributes | None = None,
        dropout_scale: TensorAttributes | float | None = None,
        rng_dump: TensorAttributes | None = None,
        dq: TensorAttributes | None = None,
        dk: TensorAttributes | None = None,
        dv: TensorAttributes | None = None,
        dstats: TensorAttributes | None = None,
        dbias: TensorAttributes | None = None,
        dsink_token: TensorAttributes | None = None,
        dropout_scale_inv: TensorAttributes | None = None,
        score_mod_bprop: Callable[..., TensorAttributes] | None = None,
        deterministic_algorithm: bool = False,
        left_bound: int | None = None,
        right_bound: int | None = None,
        sliding_window_length: int | None = None,
        cu_seqlens_q: TensorAttributes | None = None,
        cu_seqlens_kv: TensorAttributes | None = None,
        dropout: tuple[object, ...] | None = None,
    ) -> tuple[TensorAttributes, TensorAttributes, TensorAttributes]:
        """Attention's gradients dQ, dK and dV."""
    @overload
    def sdpa(
        self,
        q: TensorAttributes,
        k: TensorAttributes,
        v: TensorAttributes,
        attributes: SdpaAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        attn_scale: TensorAttributes | float | None = None,
        attn_scale_value: float | None = None,
        causal_mask: bool = False,
        causal_mask_bottom_right: bool = False,
        diagonal_alignment: DiagonalAlignment = DiagonalAlignment.TOP_LEFT,
        diagonal_band_left_bound: int | None = None,
        diagonal_band_right_bound: int | None = None,
        window: Sequence[int | None] | None = None,
        bias: TensorAttributes | None = None,
        attn_mask: TensorAttributes | None = None,
        block_mask: TensorAttributes | None = None,
        alibi_mask: bool = False,
        alibi_slopes: TensorAttributes | None = None,
        score_mod: Callable[..., TensorAttributes] | None = None,
        sink_token: TensorAttributes | None = None,
        padding_mask: bool = False,
        seq_len_q: TensorAttributes | None = None,
        seq_len_kv: TensorAttributes | None = None,
        cu_seq_len_q: TensorAttributes | None = None,
        cu_seq_len_kv: TensorAttributes | None = None,
        max_total_seq_len_q: int | None = None,
        max_total_seq_len_kv: int | None = None,
        dropout_probability: float | None = None,
        seed: TensorAttributes | float | None = None,
        offset: TensorAttributes | float | None = None,
        dropout_mask: TensorAttributes | None = None,
        dropout_scale: TensorAttributes | float | None = None,
        rng_dump: TensorAttributes | None = None,
        o: TensorAttributes | None = None,
        stats: TensorAttributes | None = None,
        generate_stats: Literal[True],
        max: TensorAttributes | None = None,
        sum_exp: TensorAttributes | None = None,
        page_table_k: TensorAttributes | None = None,
        page_table_v: TensorAttributes | None = None,
        max_seq_len_kv: int | None = None,
        descale_q: TensorAttributes | float | None = None,
        descale_k: TensorAttributes | float | None = None,
        descale_v: TensorAttributes | float | None = None,
        descale_s: TensorAttributes | float | None = None,
        scale_s: TensorAttributes | float | None = None,
        scale_o: TensorAttributes | float | None = None,
        amax_s: TensorAttributes | None = None,
        amax_o: TensorAttributes | None = None,
        mma_core_mode: DataType | torch.dtype = DataType.NOT_SET,
        implementation: AttentionImplementation = AttentionImplementation.AUTO,
        unfuse_fma_hint: bool = False,
        left_bound: int | None = None,
        right_bound: int | None = None,
        sliding_window_length: int | None = None,
        cu_seqlens_q: TensorAttributes | None = None,
        cu_seqlens_kv: TensorAttributes | None = None,
        paged_attention_k_table: TensorAttributes | None = None,
        paged_attention_v_table: TensorAttributes | None = None,
        paged_attention_max_seq_len_kv: int | None = None,
        logit_max: TensorAttributes | None = None,
        score_sum_exp: TensorAttributes | None = None,
        unfuse_fma: bool = False,
        dropout: tuple[object, ...] | None = None,
    ) -> tuple[TensorAttributes, TensorAttributes]:
        """Attention. Returns O, and the stats if `generate_stats` is set."""
    @overload
    def sdpa(
        self,
        q: TensorAttributes,
        k: TensorAttributes,
        v: TensorAttributes,
        attributes: SdpaAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        attn_scale: TensorAttributes | float | None = None,
        attn_scale_value: float | None = None,
        causal_mask: bool = False,
        causal_mask_bottom_right: bool = False,
        diagonal_alignment: DiagonalAlignment = DiagonalAlignment.TOP_LEFT,
        diagonal_band_left_bound: int | None = None,
        diagonal_band_right_bound: int | None = None,
        window: Sequence[int | None] | None = None,
        bias: TensorAttributes | None = None,
        attn_mask: TensorAttributes | None = None,
        block_mask: TensorAttributes | None = None,
        alibi_mask: bool = False,
        alibi_slopes: TensorAttributes | None = None,
        score_mod: Callable[..., TensorAttributes] | None = None,
        sink_token: TensorAttributes | None = None,
        padding_mask: bool = False,
        seq_len_q: TensorAttributes | None = None,
        seq_len_kv: TensorAttributes | None = None,
        cu_seq_len_q: TensorAttributes | None = None,
        cu_seq_len_kv: TensorAttributes | None = None,
        max_total_seq_len_q: int | None = None,
        max_total_seq_len_kv: int | None = None,
        dropout_probability: float | None = None,
        seed: TensorAttributes | float | None = None,
        offset: TensorAttributes | float | None = None,
        dropout_mask: TensorAttributes | None = None,
        dropout_scale: TensorAttributes | float | None = None,
        rng_dump: TensorAttributes | None = None,
        o: TensorAttributes | None = None,
        stats: TensorAttributes | None = None,
        generate_stats: bool | None = None,
        max: TensorAttributes | None = None,
        sum_exp: TensorAttributes | None = None,
        page_table_k: TensorAttributes | None = None,
        page_table_v: TensorAttributes | None = None,
        max_seq_len_kv: int | None = None,
        descale_q: TensorAttributes | float | None = None,
        descale_k: TensorAttributes | float | None = None,
        descale_v: TensorAttributes | float | None = None,
        descale_s: TensorAttributes | float | None = None,
        scale_s: TensorAttributes | float | None = None,
        scale_o: TensorAttributes | float | None = None,
        amax_s: TensorAttributes | None = None,
        amax_o: TensorAttributes | None = None,
        mma_core_mode: DataType | torch.dtype = DataType.NOT_SET,
        implementation: AttentionImplementation = AttentionImplementation.AUTO,
        unfuse_fma_hint: bool = False,
        left_bound: int | None = None,
        right_bound: int | None = None,
        sliding_window_length: int | None = None,
        cu_seqlens_q: TensorAttributes | None = None,
        cu_seqlens_kv: TensorAttributes | None = None,
        paged_attention_k_table: TensorAttributes | None = None,
        paged_attention_v_table: TensorAttributes | None = None,
        paged_attention_max_seq_len_kv: int | None = None,
        logit_max: TensorAttributes | None = None,
        score_sum_exp: TensorAttributes | None = None,
        unfuse_fma: bool = False,
        dropout: tuple[object, ...] | None = None,
    ) -> tuple[TensorAttributes, TensorAttributes | None]:
        """Attention. Returns O, and the stats if `generate_stats` is set."""
    def block_scale_quantize(
        self,
        x: TensorAttributes,
        attributes: BlockScaleQuantizeAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        y: TensorAttributes | None = None,
        scale: TensorAttributes | None = None,
        block_size: int | None = None,
        axis: int | None = None,
        transpose: bool = False,
        round_scale_down: bool = False,
    ) -> tuple[TensorAttributes, TensorAttributes]:
        """The narrow values and their scales: MXFP8, unless you set their types."""
    def block_scale_dequantize(
        self,
        x: TensorAttributes,
        scale: TensorAttributes,
        attributes: BlockScaleDequantizeAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        y: TensorAttributes | None = None,
        block_size: Sequence[int] | int = (),
        is_negative_scale: bool = False,
    ) -> TensorAttributes:
        """Each element times its block's scale."""
    def conv_fprop(
        self,
        x: TensorAttributes,
        w: TensorAttributes,
        attributes: ConvFpropAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        pre_padding: Sequence[int] | int = (),
        post_padding: Sequence[int] | int = (),
        stride: Sequence[int] | int = (),
        dilation: Sequence[int] | int = (),
        convolution_mode: ConvolutionMode = ConvolutionMode.CROSS_CORRELATION,
        allow_tf32: bool = False,
        y: TensorAttributes | None = None,
        padding: Sequence[int] | int = (),
    ) -> TensorAttributes:
        """Convolves `[N, C, image...]` with `[K, C / groups, taps...]`."""
    def conv_dgrad(
        self,
        dy: TensorAttributes,
        w: TensorAttributes,
        attributes: ConvDgradAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        pre_padding: Sequence[int] | int = (),
        post_padding: Sequence[int] | int = (),
        stride: Sequence[int] | int = (),
        dilation: Sequence[int] | int = (),
        convolution_mode: ConvolutionMode = ConvolutionMode.CROSS_CORRELATION,
        allow_tf32: bool = False,
        dx: TensorAttributes | None = None,
        padding: Sequence[int] | int = (),
    ) -> TensorAttributes:
        """The image's gradient. Set its dims if there are strides or groups."""
    def conv_wgrad(
        self,
        dy: TensorAttributes,
        x: TensorAttributes,
        attributes: ConvWgradAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        pre_padding: Sequence[int] | int = (),
        post_padding: Sequence[int] | int = (),
        stride: Sequence[int] | int = (),
        dilation: Sequence[int] | int = (),
        convolution_mode: ConvolutionMode = ConvolutionMode.CROSS_CORRELATION,
        allow_tf32: bool = False,
        dw: TensorAttributes | None = None,
        padding: Sequence[int] | int = (),
    ) -> TensorAttributes:
        """The filters' gradient. Set its dims if there are strides or groups."""
    def gradients(
        self,
        outputs: TensorAttributes | Sequence[TensorAttributes],
        inputs: TensorAttributes | Sequence[TensorAttributes],
        grad_outputs: TensorAttributes | Sequence[TensorAttributes] = (),
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        grad_inputs: Sequence[TensorAttributes] = (),
        is_deterministic: bool = False,
    ) -> list[TensorAttributes]:
        """For each input, the gradient of the sum of `outputs`, weighted by `grad_outputs`."""
    def matmul(
        self,
        a: TensorAttributes,
        b: TensorAttributes,
        attributes: MatmulAttributes | None = None,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        c: TensorAttributes | None = None,
        allow_tf32: bool = False,
    ) -> TensorAttributes:
        """`[..., M, K]` times `[..., K, N]`."""
    def softmax(
        self,
        x: TensorAttributes,
        axis: int = -1,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        y: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """`exp(x)` over its sum along an axis."""
    def log_softmax(
        self,
        x: TensorAttributes,
        axis: int = -1,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        y: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """The logarithm of `softmax`, which stays finite where that would round to 0."""
    def reshape(
        self,
        x: TensorAttributes,
        dim: Sequence[int] | ReshapeAttributes = (),
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        y: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """The same elements in the same row-major order, under other dims."""
    def transpose(
        self,
        x: TensorAttributes,
        permutation: Sequence[int] | TransposeAttributes,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        y: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """Axis i of the result is axis `permutation[i]` of x."""
    def slice(
        self,
        x: TensorAttributes,
        slices: Sequence[builtins.slice] | SliceAttributes,
        *,
        name: str = "",
        compute_data_type: DataType | torch.dtype = DataType.NOT_SET,
        y: TensorAttributes | None = None,
    ) -> TensorAttributes:
        """One Python slice for each of the first axes."""

class GraphAttributes(_GraphAttributes):
    def get_name(self) -> str: ...
    def set_name(self, value: str) -> Self: ...
    def get_io_data_type(self) -> DataType: ...
    def set_io_data_type(self, value: DataType | torch.dtype) -> Self: ...
    def get_intermediate_data_type(self) -> DataType: ...
    def set_intermediate_data_type(self, value: DataType | torch.dtype) -> Self: ...
    def get_compute_data_type(self) -> DataType: ...
    def set_compute_data_type(self, value: DataType | torch.dtype) -> Self: ...
    def get_strict_hipdnn(self) -> bool: ...
    def set_strict_hipdnn(self, value: bool) -> Self: ...

class MatmulAttributes(_MatmulAttributes):
    def get_name(self) -> str: ...
    def set_name(self, value: str) -> Self: ...
    def get_compute_data_type(self) -> DataType: ...
    def set_compute_data_type(self, value: DataType | torch.dtype) -> Self: ...
    def get_a(self) -> TensorAttributes | None: ...
    def set_a(self, value: TensorAttributes | None) -> Self: ...
    def get_b(self) -> TensorAttributes | None: ...
    def set_b(self, value: TensorAttributes | None) -> Self: ...
    def get_c(self) -> TensorAttributes | None: ...
    def set_c(self, value: TensorAttributes | None) -> Self: ...
    def get_allow_tf32(self) -> bool: ...
    def set_allow_tf32(self, value: bool) -> Self: ...

class PointwiseAttributes(_PointwiseAttributes):
    lower_clip: float | None
    upper_clip: float | None
    negative_slope: float | None
    def get_name(self) -> str: ...
    def set_name(self, value: str) -> Self: ...
    def get_compute_data_type(self) -> DataType: ...
    def set_compute_data_type(self, value: DataType | torch.dtype) -> Self: ...
    def get_input_0(self) -> TensorAttributes | None: ...
    def set_input_0(self, value: TensorAttributes | None) -> Self: ...
    def get_input_1(self) -> TensorAttributes | None: ...
    def set_input_1(self, value: TensorAttributes | None) -> Self: ...
    def get_input_2(self) -> TensorAttributes | None: ...
    def set_input_2(self, value: TensorAttributes | None) -> Self: ...
    def get_output_0(self) -> TensorAttributes | None: ...
    def set_output_0(self, value: TensorAttributes | None) -> Self: ...
    def get_mode(self) -> PointwiseMode: ...
    def set_mode(self, value: PointwiseMode) -> Self: ...
    def get_relu_lower_clip(self) -> float | None: ...
    def set_relu_lower_clip(self, value: float | None) -> Self: ...
    def get_relu_upper_clip(self) -> float | None: ...
    def set_relu_upper_clip(self, value: float | None) -> Self: ...
    def get_relu_lower_clip_slope(self) -> float | None: ...
    def set_relu_lower_clip_slope(self, value: float | None) -> Self: ...
    def get_swish_beta(self) -> float | None: ...
    def set_swish_beta(self, value: float | None) -> Self: ...
    def get_elu_alpha(self) -> float | None: ...
    def set_elu_alpha(self, value: float | None) -> Self: ...
    def get_softplus_beta(self) -> float | None: ...
    def set_softplus_beta(self, value: float | None) -> Self: ...
    def get_axis(self) -> int | None: ...
    def set_axis(self, value: int | None) -> Self: ...
    def get_lower_clip(self) -> float | None: ...
    def set_lower_clip(self, value: float | None) -> Self: ...
    def get_upper_clip(self) -> float | None: ...
    def set_upper_clip(self, value: float | None) -> Self: ...
    def get_negative_slope(self) -> float | None: ...
    def set_negative_slope(self, value: float | None) -> Self: ...

class ReductionAttributes(_ReductionAttributes):
    def get_name(self) -> str: ...
    def set_name(self, value: str) -> Self: ...
    def get_compute_data_type(self) -> DataType: ...
    def set_compute_data_type(self, value: DataType | torch.dtype) -> Self: ...
    def get_x(self) -> TensorAttributes | None: ...
    def set_x(self, value: TensorAttributes | None) -> Self: ...
    def get_y(self) -> TensorAttributes | None: ...
    def set_y(self, value: TensorAttributes | None) -> Self: ...
    def get_mode(self) -> ReductionMode: ...
    def set_mode(self, value: ReductionMode) -> Self: ...
    def get_axis(self) -> int | Sequence[int] | None: ...
    def set_axis(self, value: int | Sequence[int] | None) -> Self: ...
    def get_is_deterministic(self) -> bool: ...
    def set_is_deterministic(self, value: bool) -> Self: ...

class ReshapeAttributes(_ReshapeAttributes):
    def get_name(self) -> str: ...
    def set_name(self, value: str) -> Self: ...
    def get_compute_data_type(self) -> DataType: ...
    def set_compute_data_type(self, value: DataType | torch.dtype) -> Self: ...
    def get_x(self) -> TensorAttributes | None: ...
    def set_x(self, value: TensorAttributes | None) -> Self: ...
    def get_y(self) -> TensorAttributes | None: ...
    def set_y(self, value: TensorAttributes | None) -> Self: ...
    def get_dim(self) -> Sequence[int]: ...
    def set_dim(self, value: Sequence[int]) -> Self: ...

class SdpaAttributes(_SdpaAttributes):
    left_bound: int | None
    right_bound: int | None
    sliding_window_length: int | None
    cu_seqlens_q: TensorAttributes | None
    cu_seqlens_kv: TensorAttributes | None
    paged_attention_k_table: TensorAttributes | None
    paged_attention_v_table: TensorAttributes | None
    paged_attention_max_seq_len_kv: int | None
    logit_max: TensorAttributes | None
    score_sum_exp: TensorAttributes | None
    unfuse_fma: bool
    def get_name(self) -> str: ...
    def set_name(self, value: str) -> Self: ...
    def get_compute_data_type(self) -> DataType: ...
    def set_compute_data_type(self, value: DataType | torch.dtype) -> Self: ...
    def get_q(self) -> TensorAttributes | None: ...
    def set_q(self, value: TensorAttributes | None) -> Self: ...
    def get_k(self) -> TensorAttributes | None: ...
    def set_k(self, value: TensorAttributes | None) -> Self: ...
    def get_v(self) -> TensorAttributes | None: ...
    def set_v(self, value: TensorAttributes | None) -> Self: ...
    def get_attn_scale(self) -> TensorAttributes | float | None: ...
    def set_attn_scale(self, value: TensorAttributes | float | None) -> Self: ...
    def get_attn_scale_value(self) -> float | None: ...
    def set_attn_scale_value(self, value: float | None) -> Self: ...
    def get_causal_mask(self) -> bool: ...
    def set_causal_mask(self, value: bool) -> Self: ...
    def get_causal_mask_bottom_right(self) -> bool: ...
    def set_causal_mask_bottom_right(self, value: bool) -> Self: ...
    def get_diagonal_alignment(self) -> DiagonalAlignment: ...
    def set_diagonal_alignment(self, value: DiagonalAlignment) -> Self: ...
    def get_diagonal_band_left_bound(self) -> int | None: ...
    def set_diagonal_band_left_bound(self, value: int | None) -> Self: ...
    def get_diagonal_band_right_bound(self) -> int | None: ...
    def set_diagonal_band_right_bound(self, value: int | None) -> Self: ...
    def get_window(self) -> Sequence[int | None] | None: ...
    def set_window(self, value: Sequence[int | None] | None) -> Self: ...
    def get_bias(self) -> TensorAttributes | None: ...
    def set_bias(self, value: TensorAttributes | None) -> Self: ...
    def get_attn_mask(self) -> TensorAttributes | None: ...
    def set_attn_mask(self, value: TensorAttributes | None) -> Self: ...
    def get_block_mask(self) -> TensorAttributes | None: ...
    def set_block_mask(self, value: TensorAttributes | None) -> Self: ...
    def get_alibi_mask(self) -> bool: ...
    def set_alibi_mask(self, value: bool) -> Self: ...
    def get_alibi_slopes(self) -> TensorAttributes | None: ...
    def set_alibi_slopes(self, value: TensorAttributes | None) -> Self: ...
    def get_score_mod(self) -> Callable[..., TensorAttributes] | None: ...
    def set_score_mod(self, value: Callable[..., TensorAttributes] | None) -> Self: ...
    def get_sink_token(self) -> TensorAttributes | None: ...
    def set_sink_token(self, value: TensorAttributes | None) -> Self: ...
    def get_padding_mask(self) -> bool: ...
    def set_padding_mask(self, value: bool) -> Self: ...
    def get_seq_len_q(self) -> TensorAttributes | None: ...
    def set_seq_len_q(self, value: TensorAttributes | None) -> Self: ...
    def get_seq_len_kv(self) -> TensorAttributes | None: ...
    def set_seq_len_kv(self, value: TensorAttributes | None) -> Self: ...
    def get_cu_seq_len_q(self) -> TensorAttributes | None: ...
    def set_cu_seq_len_q(self, value: TensorAttributes | None) -> Self: ...
    def get_cu_seq_len_kv(self) -> TensorAttributes | None: ...
    def set_cu_seq_len_kv(self, value: TensorAttributes | None) -> Self: ...
    def get_max_total_seq_len_q(self) -> int | None: ...
    def set_max_total_seq_len_q(self, value: int | None) -> Self: ...
    def get_max_total_seq_len_kv(self) -> int | None: ...
    def set_max_total_seq_len_kv(self, value: int | None) -> Self: ...
    def get_dropout_probability(self) -> float | None: ...
    def set_dropout_probability(self, value: float | None) -> Self: ...
    def get_seed(self) -> TensorAttributes | float | None: ...
    def set_seed(self, value: TensorAttributes | float | None) -> Self: ...
    def get_offset(self) -> TensorAttributes | float | None: ...
    def set_offset(self, value: TensorAttributes | float | None) -> Self: ...
    def get_dropout_mask(self) -> TensorAttributes | None: ...
    def set_dropout_mask(self, value: TensorAttributes | None) -> Self: ...
    def get_dropout_scale(self) -> TensorAttributes | float | None: ...
    def set_dropout_scale(self, value: TensorAttributes | float | None) -> Self: ...
    def get_rng_dump(self) -> TensorAttributes | None: ...
    def set_rng_dump(self, value: TensorAttributes | None) -> Self: ...
    def get_o(self) -> TensorAttributes | None: ...
    def set_o(self, value: TensorAttributes | None) -> Self: ...
    def get_stats(self) -> TensorAttributes | None: ...
    def set_stats(self, value: TensorAttributes | None) -> Self: ...
    def get_generate_stats(self) -> bool | None: ...
    def set_generate_stats(self, value: bool | None) -> Self: ...
    def get_max(self) -> TensorAttributes | None: ...
    def set_max(self, value: TensorAttributes | None) -> Self: ...
    def get_sum_exp(self) -> TensorAttributes | None: ...
    def set_sum_exp(self, value: TensorAttributes | None) -> Self: ...
    def get_page_table_k(self) -> TensorAttributes | None: ...
    def set_page_table_k(self, value: TensorAttributes | None) -> Self: ...
    def get_page_table_v(self) -> TensorAttributes | None: ...
    def set_page_table_v(self, value: TensorAttributes | None) -> Self: ...
    def get_max_seq_len_kv(self) -> int | None: ...
    def set_max_seq_len_kv(self, value: int | None) -> Self: ...
    def get_descale_q(self) -> TensorAttributes | float | None: ...
    def set_descale_q(self, value: TensorAttributes | float | None) -> Self: ...
    def get_descale_k(self) -> TensorAttributes | float | None: ...
    def set_descale_k(self, value: TensorAttributes | float | None) -> Self: ...
    def get_descale_v(self) -> TensorAttributes | float | None: ...
    def set_descale_v(self, value: TensorAttributes | float | None) -> Self: ...
    def get_descale_s(self) -> TensorAttributes | float | None: ...
    def set_descale_s(self, value: TensorAttributes | float | None) -> Self: ...
    def get_scale_s(self) -> TensorAttributes | float | None: ...
    def set_scale_s(self, value: TensorAttributes | float | None) -> Self: ...
    def get_scale_o(self) -> TensorAttributes | float | None: ...
    def set_scale_o(self, value: TensorAttributes | float | None) -> Self: ...
    def get_amax_s(self) -> TensorAttributes | None: ...
    def set_amax_s(self, value: TensorAttributes | None) -> Self: ...
    def get_amax_o(self) -> TensorAttributes | None: ...
    def set_amax_o(self, value: TensorAttributes | None) -> Self: ...
    def get_mma_core_mode(self) -> DataType: ...
    def set_mma_core_mode(self, value: DataType | torch.dtype) -> Self: ...
    def get_implementation(self) -> AttentionImplementation: ...
    def set_implementation(self, value: AttentionImplementation) -> Self: ...
    def get_unfuse_fma_hint(self) -> bool: ...
    def set_unfuse_fma_hint(self, value: bool) -> Self: ...
    def get_left_bound(self) -> int | None: ...
    def set_left_bound(self, value: int | None) -> Self: ...
    def get_right_bound(self) -> int | None: ...
    def set_right_bound(self, value: int | None) -> Self: ...
    def get_sliding_window_length(self) -> int | None: ...
    def set_sliding_window_length(self, value: int | None) -> Self: ...
    def get_cu_seqlens_q(self) -> TensorAttributes | None: ...
    def set_cu_seqlens_q(self, value: TensorAttributes | None) -> Self: ...
    def get_cu_seqlens_kv(self) -> TensorAttributes | None: ...
    def set_cu_seqlens_kv(self, value: TensorAttributes | None) -> Self: ...
    def get_paged_attention_k_table(self) -> TensorAttributes | None: ...
    def set_paged_attention_k_table(self, value: TensorAttributes | None) -> Self: ...
    def get_paged_attention_v_table(self) -> TensorAttributes | None: ...
    def set_paged_attention_v_table(self, value: TensorAttributes | None) -> Self: ...
    def get_paged_attention_max_seq_len_kv(self) -> int | None: ...
    def set_paged_attention_max_seq_len_kv(self, value: int | None) -> Self: ...
    def get_logit_max(self) -> TensorAttributes | None: ...
    def set_logit_max(self, value: TensorAttributes | None) -> Self: ...
    def get_score_sum_exp(self) -> TensorAttributes | None: ...
    def set_score_sum_exp(self, value: TensorAttributes | None) -> Self: ...
    def get_unfuse_fma(self) -> bool: ...
    def set_unfuse_fma(self, value: bool) -> Self: ...

class SdpaBackwardAttributes(_SdpaBackwardAttributes):
    left_bound: int | None
    right_bound: int | None
    sliding_window_length: int | None
    cu_seqlens_q: TensorAttributes | None
    cu_seqlens_kv: TensorAttributes | None
    def get_name(self) -> str: ...
    def set_name(self, value: str) -> Self: ...
    def get_compute_data_type(self) -> DataType: ...
    def set_compute_data_type(self, value: DataType | torch.dtype) -> Self: ...
    def get_q(self) -> TensorAttributes | None: ...
    def set_q(self, value: TensorAttributes | None) -> Self: ...
    def get_k(self) -> TensorAttributes | None: ...
    def set_k(self, value: TensorAttributes | None) -> Self: ...
    def get_v(self) -> TensorAttributes | None: ...
    def set_v(self, value: TensorAttributes | None) -> Self: ...
    def get_attn_scale(self) -> TensorAttributes | float | None: ...
    def set_attn_scale(self, value: TensorAttributes | float | None) -> Self: ...
    def get_attn_scale_value(self) -> float | None: ...
    def set_attn_scale_value(self, value: float | None) -> Self: ...
    def get_causal_mask(self) -> bool: ...
    def set_causal_mask(self, value: bool) -> Self: ...
    def get_causal_mask_bottom_right(self) -> bool: ...
    def set_causal_mask_bottom_right(self, value: bool) -> Self: ...
    def get_diagonal_alignment(self) -> DiagonalAlignment: ...
    def set_diagonal_alignment(self, value: DiagonalAlignment) -> Self: ...
    def get_diagonal_band_left_bound(self) -> int | None: ...
    def set_diagonal_band_left_bound(self, value: int | None) -> Self: ...
    def get_diagonal_band_right_bound(self) -> int | None: ...
    def set_diagonal_band_right_bound(self, value: int | None) -> Self: ...
    def get_window(self) -> Sequence[int | None] | None: ...
    def set_window(self, value: Sequence[int | None] | None) -> Self: ...
    def get_bias(self) -> TensorAttributes | None: ...
    def set_bias(self, value: TensorAttributes | None) -> Self: ...
    def get_attn_mask(self) -> TensorAttributes | None: ...
    def set_attn_mask(self, value: TensorAttributes | None) -> Self: ...
    def get_block_mask(self) -> TensorAttributes | None: ...
    def set_block_mask(self, value: TensorAttributes | None) -> Self: ...
    def get_alibi_mask(self) -> bool: ...
    def set_alibi_mask(self, value: bool) -> Self: ...
    def get_alibi_slopes(self) -> TensorAttributes | None: ...
    def set_alibi_slopes(self, value: TensorAttributes | None) -> Self: ...
    def get_score_mod(self) -> Callable[..., TensorAttributes] | None: ...
    def set_score_mod(self, value: Callable[..., TensorAttributes] | None) -> Self: ...
    def get_sink_token(self) -> TensorAttributes | None: ...
    def set_sink_token(self, value: TensorAttributes | None) -> Self: ...
    def get_padding_mask(self) -> bool: ...
    def set_padding_mask(self, value: bool) -> Self: ...
    def get_seq_len_q(self) -> TensorAttributes | None: ...
    def set_seq_len_q(self, value: TensorAttributes | None) -> Self: ...
    def get_seq_len_kv(self) -> TensorAttributes | None: ...
    def set_seq_len_kv(self, value: TensorAttributes | None) -> Self: ...
    def get_cu_seq_len_q(self) -> TensorAttributes | None: ...
    def set_cu_seq_len_q(self, value: TensorAttributes | None) -> Self: ...
    def get_cu_seq_len_kv(self) -> TensorAttributes | None: ...
    def set_cu_seq_len_kv(self, value: TensorAttributes | None) -> Self: ...
    def get_max_total_seq_len_q(self) -> int | None: ...
    def set_max_total_seq_len_q(self, value: int | None) -> Self: ...
    def get_max_total_seq_len_kv(self) -> int | None: ...
    def set_max_total_seq_len_kv(self, value: int | None) -> Self: ...
    def get_dropout_probability(self) -> float | None: ...
    def set_dropout_probability(self, value: float | None) -> Self: ...
    def get_seed(self) -> TensorAttributes | float | None: ...
    def set_seed(self, value: TensorAttributes | float | None) -> Self: ...
    def get_offset(self) -> TensorAttributes | float | None: ...
    def set_offset(self, value: TensorAttributes | float | None) -> Self: ...
    def get_dropout_mask(self) -> TensorAttributes | None: ...
    def set_dropout_mask(self, value: TensorAttributes | None) -> Self: ...
    def get_dropout_scale(self) -> TensorAttributes | float | None: ...
    def set_dropout_scale(self, value: TensorAttributes | float | None) -> Self: ...
    def get_rng_dump(self) -> TensorAttributes | None: ...
    def set_rng_dump(self, value: TensorAttributes | None) -> Self: ...
    def get_o(self) -> TensorAttributes | None: ...
    def set_o(self, value: TensorAttributes | None) -> Self: ...
    def get_do(self) -> TensorAttributes | None: ...
    def set_do(self, value: TensorAttributes | None) -> Self: ...
    def get_stats(self) -> TensorAttributes | None: ...
    def set_stats(self, value: TensorAttributes | None) -> Self: ...
    def get_dq(self) -> TensorAttributes | None: ...
    def set_dq(self, value: TensorAttributes | None) -> Self: ...
    def get_dk(self) -> TensorAttributes | None: ...
    def set_dk(self, value: TensorAttributes | None) -> Self: ...
    def get_dv(self) -> TensorAttributes | None: ...
    def set_dv(self, value: TensorAttributes | None) -> Self: ...
    def get_dstats(self) -> TensorAttributes | None: ...
    def set_dstats(self, value: TensorAttributes | None) -> Self: ...
    def get_dbias(self) -> TensorAttributes | None: ...
    def set_dbias(self, value: TensorAttributes | None) -> Self: ...
    def get_dsink_token(self) -> TensorAttributes | None: ...
    def set_dsink_token(self, value: TensorAttributes | None) -> Self: ...
    def get_dropout_scale_inv(self) -> TensorAttributes | None: ...
    def set_dropout_scale_inv(self, value: TensorAttributes | None) -> Self: ...
    def get_score_mod_bprop(self) -> Callable[..., TensorAttributes] | None: ...
    def set_score_mod_bprop(self, value: Callable[..., TensorAttributes] | None) -> Self: ...
    def get_deterministic_algorithm(self) -> bool: ...
    def set_deterministic_algorithm(self, value: bool) -> Self: ...
    def get_left_bound(self) -> int | None: ...
    def set_left_bound(self, value: int | None) -> Self: ...
    def get_right_bound(self) -> int | None: ...
    def set_right_bound(self, value: int | None) -> Self: ...
    def get_sliding_window_length(self) -> int | None: ...
    def set_sliding_window_length(self, value: int | None) -> Self: ...
    def get_cu_seqlens_q(self) -> TensorAttributes | None: ...
    def set_cu_seqlens_q(self, value: TensorAttributes | None) -> Self: ...
    def get_cu_seqlens_kv(self) -> TensorAttributes | None: ...
    def set_cu_seqlens_kv(self, value: TensorAttributes | None) -> Self: ...

class SliceAttributes(_SliceAttributes):
    def get_name(self) -> str: ...
    def set_name(self, value: str) -> Self: ...
    def get_compute_data_type(self) -> DataType: ...
    def set_compute_data_type(self, value: DataType | torch.dtype) -> Self: ...
    def get_x(self) -> TensorAttributes | None: ...
    def set_x(self, value: TensorAttributes | None) -> Self: ...
    def get_y(self) -> TensorAttributes | None: ...
    def set_y(self, value: TensorAttributes | None) -> Self: ...
    def get_slices(self) -> Sequence[builtins.slice]: ...
    def set_slices(self, value: Sequence[builtins.slice]) -> Self: ...

class TransposeAttributes(_TransposeAttributes):
    def get_name(self) -> str: ...
    def set_name(self, value: str) -> Self: ...
    def get_compute_data_type(self) -> DataType: ...
    def set_compute_data_type(self, value: DataType | torch.dtype) -> Self: ...
    def get_x(self) -> TensorAttributes | None: ...
    def set_x(self, value: TensorAttributes | None) -> Self: ...
    def get_y(self) -> TensorAttributes | None: ...
    def set_y(self, value: TensorAttributes | None) -> Self: ...
    def get_permutation(self) -> Sequence[int]: ...
    def set_permutation(self, value: Sequence[int]) -> Self: ...
