# Written by `python -m hipdnn_py.tools.stub`. Edit the ops, and not this file.
# mypy: disable-error-code="override, assignment"
# ruff: noqa: E501
import builtins
import collections.abc
from typing import Any, Literal, overload

import torch
from typing_extensions import Self

import hipdnn_py.cudnn
import hipdnn_py.cudnn.enums
import hipdnn_py.cudnn.handles
import hipdnn_py.cudnn.nodes
import hipdnn_py.cudnn.plans
from hipdnn_py.cudnn import experimental as experimental
from hipdnn_py.cudnn import yarn as yarn
from hipdnn_py.cudnn.enums import attention_implementation as attention_implementation
from hipdnn_py.cudnn.enums import behavior_note as behavior_note
from hipdnn_py.cudnn.enums import build_plan_policy as build_plan_policy
from hipdnn_py.cudnn.enums import convolution_mode as convolution_mode
from hipdnn_py.cudnn.enums import data_type as data_type
from hipdnn_py.cudnn.enums import diagonal_alignment as diagonal_alignment
from hipdnn_py.cudnn.enums import heur_mode as heur_mode
from hipdnn_py.cudnn.enums import knob_type as knob_type
from hipdnn_py.cudnn.enums import moe_grouped_matmul_mode as moe_grouped_matmul_mode
from hipdnn_py.cudnn.enums import norm_forward_phase as norm_forward_phase
from hipdnn_py.cudnn.enums import numerical_note as numerical_note
from hipdnn_py.cudnn.enums import reduction_mode as reduction_mode
from hipdnn_py.cudnn.enums import reshape_mode as reshape_mode
from hipdnn_py.cudnn.enums import scalar_type as scalar_type
from hipdnn_py.cudnn.enums import tensor_reordering as tensor_reordering
from hipdnn_py.cudnn.errors import cudnnGraphNotSupportedError as cudnnGraphNotSupportedError
from hipdnn_py.cudnn.errors import get_last_error_string as get_last_error_string
from hipdnn_py.cudnn.handles import Handle as Handle
from hipdnn_py.cudnn.handles import create_device_properties as create_device_properties
from hipdnn_py.cudnn.handles import create_handle as create_handle
from hipdnn_py.cudnn.handles import create_kernel_cache as create_kernel_cache
from hipdnn_py.cudnn.handles import destroy_handle as destroy_handle
from hipdnn_py.cudnn.handles import get_stream as get_stream
from hipdnn_py.cudnn.handles import set_stream as set_stream
from hipdnn_py.cudnn.helpers import graph as graph
from hipdnn_py.cudnn.helpers import graph_cache as graph_cache
from hipdnn_py.cudnn.helpers import jit as jit
from hipdnn_py.cudnn.lifecycle import pygraph as _pygraph
from hipdnn_py.cudnn.nodes import Node as Node
from hipdnn_py.cudnn.nodes import NodeType as NodeType
from hipdnn_py.cudnn.plans import PlanConfig as PlanConfig
from hipdnn_py.cudnn.plans import knob as knob
from hipdnn_py.cudnn.tensors import tensor as _tensor
from hipdnn_py.cudnn.wrapper import Graph as Graph

__version__: str
__all__ = [
    "Graph",
    "Handle",
    "Node",
    "NodeType",
    "PlanConfig",
    "Tensor",
    "attention_implementation",
    "backend_version",
    "backend_version_string",
    "behavior_note",
    "build_plan_policy",
    "convolution_mode",
    "create_device_properties",
    "create_handle",
    "create_kernel_cache",
    "cudnnGraphNotSupportedError",
    "data_type",
    "destroy_handle",
    "diagonal_alignment",
    "get_last_error_string",
    "get_stream",
    "graph",
    "graph_cache",
    "heur_mode",
    "jit",
    "knob",
    "knob_type",
    "moe_grouped_matmul_mode",
    "norm_forward_phase",
    "numerical_note",
    "pygraph",
    "reduction_mode",
    "reshape_mode",
    "scalar_type",
    "sdpa_torch",
    "set_stream",
    "tensor",
    "tensor_reordering",
]

def backend_version() -> int:
    """The version of cuDNN that we answer to. It is new enough to open the gates in scripts."""

def backend_version_string() -> str:
    """`backend_version` as "major.minor.patch"."""

class pygraph(_pygraph):
    """A graph in cuDNN's API. Each step of its lifecycle first runs any earlier one that is due.

    Args:
        name: The graph's name.
        io_data_type: The type of the inputs and outputs that have none of their own.
        intermediate_data_type: The same for virtual tensors. Unset, it is `FLOAT`.
        compute_data_type: The least precise type that ops may compute in. Unset, it is `FLOAT`.
        handle: Gives the device and the stream. With none, they are PyTorch's current ones.
        sm_count: The most SMs that kernels are planned for.
        sm_version: The architecture, such as 90. For another than the device's, the graph can
            be built and serialized, but not executed.
        kernel_cache: It and the two flags only leave the sizes out of `key`.
        device_property: Gives the device, `sm_count` and `sm_version`."""
    def abs(
        self,
        input: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.abs`. For each element, computes `abs`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    @overload
    def adalayernorm(
        self,
        norm_forward_phase: hipdnn_py.cudnn.enums.norm_forward_phase,
        input: hipdnn_py.cudnn.tensor,
        scale: hipdnn_py.cudnn.tensor | None,
        bias: hipdnn_py.cudnn.tensor | None = None,
        epsilon: hipdnn_py.cudnn.tensor | float | None = None,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> list[hipdnn_py.cudnn.tensor]:
        """cuDNN's form of `hipdnn_py.Graph.adalayernorm`. A layer norm in which each sample, along axis 0, has its own scale and bias.

        Args:
            norm_forward_phase: `TRAINING` returns the statistics too. Otherwise they are None.
            input: The tensor to normalize.
            scale: The factor of the normalized values.
            bias: What is added last. It has the dims of `scale`.
            epsilon: What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    @overload
    def adalayernorm(
        self,
        input: hipdnn_py.cudnn.tensor,
        scale: hipdnn_py.cudnn.tensor | None = None,
        bias: hipdnn_py.cudnn.tensor | None = None,
        epsilon: hipdnn_py.cudnn.tensor | float | None = None,
        norm_forward_phase: hipdnn_py.cudnn.enums.norm_forward_phase = hipdnn_py.cudnn.enums.norm_forward_phase.NOT_SET,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> list[hipdnn_py.cudnn.tensor]:
        """cuDNN's form of `hipdnn_py.Graph.adalayernorm`. A layer norm in which each sample, along axis 0, has its own scale and bias.

        Args:
            norm_forward_phase: `TRAINING` returns the statistics too. Otherwise they are None.
            input: The tensor to normalize.
            scale: The factor of the normalized values.
            bias: What is added last. It has the dims of `scale`.
            epsilon: What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def adalayernorm_backward(
        self,
        grad: hipdnn_py.cudnn.tensor,
        input: hipdnn_py.cudnn.tensor,
        scale: hipdnn_py.cudnn.tensor | None = None,
        mean: hipdnn_py.cudnn.tensor | None = None,
        inv_variance: hipdnn_py.cudnn.tensor | None = None,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> list[hipdnn_py.cudnn.tensor]:
        """cuDNN's form of `hipdnn_py.Graph.adalayernorm_backward`. Returns the gradients of an adaptive layer norm's input, scale and bias.

        Args:
            grad: The gradient of the norm's result.
            input: The tensor to normalize.
            scale: The factor of the normalized values.
            mean: From the forward node. Give both statistics, or neither.
            inv_variance: From the forward node. Left out, the statistics are computed again.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def add(
        self,
        a: hipdnn_py.cudnn.tensor,
        b: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.add`. For each element, computes `add`, as PyTorch does.

        Args:
            a: An operand. Operands broadcast as in NumPy, and a number is a constant.
            b: The second operand.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def add_square(
        self,
        a: hipdnn_py.cudnn.tensor,
        b: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.add_square`. For each element, computes `a + b * b`.

        Args:
            a: An operand. Operands broadcast as in NumPy, and a number is a constant.
            b: The second operand.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def batchnorm(
        self,
        input: hipdnn_py.cudnn.tensor,
        scale: hipdnn_py.cudnn.tensor,
        bias: hipdnn_py.cudnn.tensor,
        in_running_mean: hipdnn_py.cudnn.tensor | None = None,
        in_running_var: hipdnn_py.cudnn.tensor | None = None,
        epsilon: hipdnn_py.cudnn.tensor | float | None = None,
        momentum: hipdnn_py.cudnn.tensor | float | None = None,
        peer_stats: collections.abc.Sequence[hipdnn_py.cudnn.tensor] = (),
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> list[hipdnn_py.cudnn.tensor]:
        """cuDNN's form of `hipdnn_py.Graph.batchnorm`. Normalizes each channel, which is axis 1, by its statistics over the batch.

        Args:
            input: The tensor to normalize.
            scale: The factor of the normalized values.
            bias: What is added last. It has the dims of `scale`.
            in_running_mean: The running mean before this step.
            in_running_var: The running variance before this step.
            epsilon: What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set.
            momentum: The weight of this batch in the running statistics.
            peer_stats: hipDNN's buffers for statistics across GPUs, which are not implemented.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def batchnorm_backward(
        self,
        grad: hipdnn_py.cudnn.tensor,
        input: hipdnn_py.cudnn.tensor,
        scale: hipdnn_py.cudnn.tensor | None = None,
        mean: hipdnn_py.cudnn.tensor | None = None,
        inv_variance: hipdnn_py.cudnn.tensor | None = None,
        peer_stats: collections.abc.Sequence[hipdnn_py.cudnn.tensor] = (),
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> list[hipdnn_py.cudnn.tensor]:
        """cuDNN's form of `hipdnn_py.Graph.batchnorm_backward`. Returns the gradients of a batch norm's input, scale and bias.

        Args:
            grad: The gradient of the norm's result.
            input: The tensor to normalize.
            scale: The factor of the normalized values.
            mean: From the forward node. Give both statistics, or neither.
            inv_variance: From the forward node. Left out, the statistics are computed again.
            peer_stats: hipDNN's buffers for statistics across GPUs, which are not implemented.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def batchnorm_inference(
        self,
        input: hipdnn_py.cudnn.tensor,
        mean: hipdnn_py.cudnn.tensor,
        inv_variance: hipdnn_py.cudnn.tensor,
        scale: hipdnn_py.cudnn.tensor,
        bias: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.batchnorm_inference`. Applies a batch norm with a given mean and inverse variance.

        Args:
            input: The tensor to normalize.
            mean: Each channel's running mean.
            inv_variance: Each channel's `1 / sqrt(variance + epsilon)`. So this op takes no epsilon.
            scale: The factor of the normalized values.
            bias: What is added last.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def bias(
        self,
        input: hipdnn_py.cudnn.tensor,
        bias: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.bias`. For each element, computes `input + bias`.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            bias: The second operand.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def binary_select(
        self,
        input0: hipdnn_py.cudnn.tensor,
        input1: hipdnn_py.cudnn.tensor,
        mask: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.binary_select`. For each element, computes `input0` where `mask` is true, and otherwise `input1`.

        Args:
            input0: The second operand.
            input1: The third operand.
            mask: An operand. Operands broadcast as in NumPy, and a number is a constant.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def block_scale_dequantize(
        self,
        input: hipdnn_py.cudnn.tensor,
        descale: hipdnn_py.cudnn.tensor,
        block_size: collections.abc.Sequence[int] | int,
        is_negative_scale: bool = False,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.block_scale_dequantize`. Multiplies each element by its block's scale. It fuses into a matmul that reads it.

        Args:
            input: The narrow values.
            descale: A scale for each block, with or without padding.
            block_size: The size of a block on each of the last axes, such as `[1, 32]`.
            is_negative_scale: It has nothing to change here.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def block_scale_quantize(
        self,
        input: hipdnn_py.cudnn.tensor,
        block_size: int | None,
        axis: int | None = None,
        transpose: bool = False,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> list[hipdnn_py.cudnn.tensor]:
        """cuDNN's form of `hipdnn_py.Graph.block_scale_quantize`. Returns narrow values, and a scale for each block of them. By default, that is MXFP8.

        Args:
            input: The values to quantize.
            block_size: How many consecutive elements share a scale: 32 for MX, and 16 for NVFP4.
            axis: The axis along which the blocks lie, which defaults to the last.
            transpose: Whether both results are dense along `axis`, in place of following `x`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def build(
        self,
        modes: collections.abc.Sequence[hipdnn_py.cudnn.enums.heur_mode] | None = None,
        *,
        heuristics: collections.abc.Sequence[hipdnn_py.cudnn.enums.heur_mode] | None = None,
    ) -> None:
        """Runs all the steps. With no modes, the plans wait until something needs one."""
    def build_operation_graph(self) -> None:
        """Validates, and gives each tensor without a uid the lowest free one, from 1."""
    def build_plan_at_index(self, index: int) -> None:
        """Compiles this plan, and makes it the one that `execute` runs."""
    def build_plans(
        self,
        policy: hipdnn_py.cudnn.enums.build_plan_policy = hipdnn_py.cudnn.enums.build_plan_policy.HEURISTICS_CHOICE,
    ) -> None:
        """Compiles the first plan that builds, which `execute` then runs, or all of them."""
    def ceil(
        self,
        input: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.ceil`. For each element, computes `ceil`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def check_support(self) -> None:
        """Raises `cudnnGraphNotSupportedError` unless some plan can run the graph."""
    def cmp_eq(
        self,
        input: hipdnn_py.cudnn.tensor,
        comparison: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.cmp_eq`. For each element, computes `input == comparison`.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            comparison: The second operand.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def cmp_ge(
        self,
        input: hipdnn_py.cudnn.tensor,
        comparison: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.cmp_ge`. For each element, computes `input >= comparison`.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            comparison: The second operand.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def cmp_gt(
        self,
        input: hipdnn_py.cudnn.tensor,
        comparison: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.cmp_gt`. For each element, computes `input > comparison`.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            comparison: The second operand.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def cmp_le(
        self,
        input: hipdnn_py.cudnn.tensor,
        comparison: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.cmp_le`. For each element, computes `input <= comparison`.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            comparison: The second operand.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def cmp_lt(
        self,
        input: hipdnn_py.cudnn.tensor,
        comparison: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.cmp_lt`. For each element, computes `input < comparison`.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            comparison: The second operand.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def cmp_neq(
        self,
        input: hipdnn_py.cudnn.tensor,
        comparison: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.cmp_neq`. For each element, computes `input != comparison`.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            comparison: The second operand.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def concatenate(
        self,
        inputs: collections.abc.Sequence[hipdnn_py.cudnn.tensor],
        axis: int,
        in_place_index: int | None = None,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.concatenate`. Joins tensors along an axis, as `torch.cat` does.

        Args:
            inputs: The tensors to join. They have the same dims, except on the axis.
            axis: The axis along which they follow each other.
            in_place_index: It is not implemented.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    @overload
    def conv_dgrad(
        self,
        loss: hipdnn_py.cudnn.tensor,
        filter: hipdnn_py.cudnn.tensor,
        padding: collections.abc.Sequence[int] | int = (),
        stride: collections.abc.Sequence[int] | int = (),
        dilation: collections.abc.Sequence[int] | int = (),
        convolution_mode: hipdnn_py.cudnn.enums.convolution_mode = hipdnn_py.cudnn.enums.convolution_mode.CROSS_CORRELATION,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.conv_dgrad`. Returns the gradient of a convolution's image. With strides or groups, set its dims.

        Args:
            loss: The gradient of the forward convolution's output.
            filter: Its filters.
            padding: Sets both paddings at once.
            stride: The distance in the image between outputs, which defaults to 1.
            dilation: The distance in the image between a filter's elements, which defaults to 1.
            convolution_mode: `CROSS_CORRELATION` is PyTorch's, and `CONVOLUTION` reverses the filters.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    @overload
    def conv_dgrad(
        self,
        loss: hipdnn_py.cudnn.tensor,
        filter: hipdnn_py.cudnn.tensor,
        pre_padding: collections.abc.Sequence[int] | int = (),
        post_padding: collections.abc.Sequence[int] | int = (),
        stride: collections.abc.Sequence[int] | int = (),
        dilation: collections.abc.Sequence[int] | int = (),
        convolution_mode: hipdnn_py.cudnn.enums.convolution_mode = hipdnn_py.cudnn.enums.convolution_mode.CROSS_CORRELATION,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.conv_dgrad`. Returns the gradient of a convolution's image. With strides or groups, set its dims.

        Args:
            loss: The gradient of the forward convolution's output.
            filter: Its filters.
            padding: Sets both paddings at once.
            stride: The distance in the image between outputs, which defaults to 1.
            dilation: The distance in the image between a filter's elements, which defaults to 1.
            convolution_mode: `CROSS_CORRELATION` is PyTorch's, and `CONVOLUTION` reverses the filters.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    @overload
    def conv_fprop(
        self,
        image: hipdnn_py.cudnn.tensor,
        weight: hipdnn_py.cudnn.tensor,
        padding: collections.abc.Sequence[int] | int = (),
        stride: collections.abc.Sequence[int] | int = (),
        dilation: collections.abc.Sequence[int] | int = (),
        convolution_mode: hipdnn_py.cudnn.enums.convolution_mode = hipdnn_py.cudnn.enums.convolution_mode.CROSS_CORRELATION,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.conv_fprop`. Convolves a batch of images, of one or more spatial axes, with filters.

        Args:
            image: The image, `[N, C, *image]`.
            weight: The filters, `[K, C / groups, *filter]`. The channels of `x` and `w` give the groups.
            padding: Sets both paddings at once.
            stride: The distance in the image between outputs, which defaults to 1.
            dilation: The distance in the image between a filter's elements, which defaults to 1.
            convolution_mode: `CROSS_CORRELATION` is PyTorch's, and `CONVOLUTION` reverses the filters.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    @overload
    def conv_fprop(
        self,
        image: hipdnn_py.cudnn.tensor,
        weight: hipdnn_py.cudnn.tensor,
        pre_padding: collections.abc.Sequence[int] | int = (),
        post_padding: collections.abc.Sequence[int] | int = (),
        stride: collections.abc.Sequence[int] | int = (),
        dilation: collections.abc.Sequence[int] | int = (),
        convolution_mode: hipdnn_py.cudnn.enums.convolution_mode = hipdnn_py.cudnn.enums.convolution_mode.CROSS_CORRELATION,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.conv_fprop`. Convolves a batch of images, of one or more spatial axes, with filters.

        Args:
            image: The image, `[N, C, *image]`.
            weight: The filters, `[K, C / groups, *filter]`. The channels of `x` and `w` give the groups.
            padding: Sets both paddings at once.
            stride: The distance in the image between outputs, which defaults to 1.
            dilation: The distance in the image between a filter's elements, which defaults to 1.
            convolution_mode: `CROSS_CORRELATION` is PyTorch's, and `CONVOLUTION` reverses the filters.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    @overload
    def conv_wgrad(
        self,
        image: hipdnn_py.cudnn.tensor,
        loss: hipdnn_py.cudnn.tensor,
        padding: collections.abc.Sequence[int] | int = (),
        stride: collections.abc.Sequence[int] | int = (),
        dilation: collections.abc.Sequence[int] | int = (),
        convolution_mode: hipdnn_py.cudnn.enums.convolution_mode = hipdnn_py.cudnn.enums.convolution_mode.CROSS_CORRELATION,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.conv_wgrad`. Returns the gradient of a convolution's filters. With strides or groups, set its dims.

        Args:
            image: The forward convolution's image.
            loss: The gradient of its output.
            padding: Sets both paddings at once.
            stride: The distance in the image between outputs, which defaults to 1.
            dilation: The distance in the image between a filter's elements, which defaults to 1.
            convolution_mode: `CROSS_CORRELATION` is PyTorch's, and `CONVOLUTION` reverses the filters.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    @overload
    def conv_wgrad(
        self,
        image: hipdnn_py.cudnn.tensor,
        loss: hipdnn_py.cudnn.tensor,
        pre_padding: collections.abc.Sequence[int] | int = (),
        post_padding: collections.abc.Sequence[int] | int = (),
        stride: collections.abc.Sequence[int] | int = (),
        dilation: collections.abc.Sequence[int] | int = (),
        convolution_mode: hipdnn_py.cudnn.enums.convolution_mode = hipdnn_py.cudnn.enums.convolution_mode.CROSS_CORRELATION,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.conv_wgrad`. Returns the gradient of a convolution's filters. With strides or groups, set its dims.

        Args:
            image: The forward convolution's image.
            loss: The gradient of its output.
            padding: Sets both paddings at once.
            stride: The distance in the image between outputs, which defaults to 1.
            dilation: The distance in the image between a filter's elements, which defaults to 1.
            convolution_mode: `CROSS_CORRELATION` is PyTorch's, and `CONVOLUTION` reverses the filters.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def cos(
        self,
        input: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.cos`. For each element, computes `cos`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def create_execution_plan(
        self, engine_id: int, knobs: collections.abc.Mapping[hipdnn_py.cudnn.enums.knob_type, int]
    ) -> None:
        """Adds one plan: this engine, with these values for its knobs."""
    def create_execution_plans(
        self,
        modes: collections.abc.Sequence[hipdnn_py.cudnn.enums.heur_mode] | None = None,
        *,
        heuristics: collections.abc.Sequence[hipdnn_py.cudnn.enums.heur_mode] | None = None,
    ) -> None:
        """Makes a plan of each engine. Every mode gives the same plans.

        Args:
            modes: The heuristic modes.
            heuristics: The name that version 1.35 has for `modes`."""
    def custom_reduction(self, *arguments: object, **named: object) -> None:
        """Raises `cudnnGraphNotSupportedError`, since we do not have this op."""
    def deselect_behavior_notes(
        self, notes: collections.abc.Sequence[hipdnn_py.cudnn.enums.behavior_note]
    ) -> Self:
        """Bars the plans that have one of these notes."""
    def deselect_engines(self, names: collections.abc.Sequence[str]) -> Self:
        """Bars the plans whose name contains one of these."""
    def deselect_numeric_notes(
        self, notes: collections.abc.Sequence[hipdnn_py.cudnn.enums.numerical_note]
    ) -> Self:
        """Bars the plans that have one of these notes."""
    def deselect_workspace_greater_than(self, size: int) -> Self:
        """Bars the plans that need more bytes. That shows when a plan is built."""
    def deserialize(self, handle_: Any = None, pyobj: Any = None) -> None:
        """From `serialize`, ready to execute; or from the text of `repr`, ready to build."""
    def div(
        self,
        a: hipdnn_py.cudnn.tensor,
        b: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.div`. For each element, computes `div`, as PyTorch does.

        Args:
            a: An operand. Operands broadcast as in NumPy, and a number is a constant.
            b: The second operand.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def elu(
        self,
        input: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.elu`. For each element, computes `elu`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def elu_backward(
        self,
        loss: hipdnn_py.cudnn.tensor,
        input: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.elu_backward`. For each element, computes `loss` times the derivative of `elu` at `input`.

        Args:
            loss: An operand. Operands broadcast as in NumPy, and a number is a constant.
            input: The second operand.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def erf(
        self,
        input: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.erf`. For each element, computes `erf`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def execute(
        self,
        tensor_dict: collections.abc.Mapping[Any, Any]
        | collections.abc.Sequence[object]
        | None = None,
        workspace: object = None,
        handle: hipdnn_py.cudnn.handles.Handle | None = None,
        override_uids: collections.abc.Sequence[int] | None = None,
        override_shapes: collections.abc.Sequence[collections.abc.Sequence[int]] | None = None,
        override_strides: collections.abc.Sequence[collections.abc.Sequence[int]] | None = None,
        tensor_uids: collections.abc.Sequence[int] | None = None,
        *,
        tensor_to_device_buffer: collections.abc.Mapping[Any, Any] | None = None,
    ) -> None:
        """Runs the graph. Each buffer is read from its address, as its tensor was declared.

        Args:
            tensor_dict: Maps tensors, uids or names to tensors with data, or to addresses.
            workspace: A buffer or address with `get_workspace_size()` bytes, or None to allocate.
            handle: Gives the stream, in place of the graph's own handle.
            override_uids: The tensors that get other dims and strides for this call.
            override_shapes: Their dims. One plan serves many, so new ones seldom build anything.
            override_strides: Their strides.
            tensor_uids: With these, `tensor_dict` is a list of their buffers.
            tensor_to_device_buffer: The name that version 1.23 has for `tensor_dict`."""
    def execute_plan_at_index(
        self,
        tensor_dict: collections.abc.Mapping[Any, Any]
        | collections.abc.Sequence[object]
        | None = None,
        workspace: object = None,
        index: int = 0,
        handle: hipdnn_py.cudnn.handles.Handle | None = None,
        override_uids: collections.abc.Sequence[int] | None = None,
        override_shapes: collections.abc.Sequence[collections.abc.Sequence[int]] | None = None,
        override_strides: collections.abc.Sequence[collections.abc.Sequence[int]] | None = None,
        *,
        tensor_uids: collections.abc.Sequence[int] | None = None,
        tensor_to_device_buffer: collections.abc.Mapping[Any, Any] | None = None,
    ) -> None:
        """As `execute`, with another of the built plans."""
    def exp(
        self,
        input: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.exp`. For each element, computes `exp`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def find_tensor(self, name_or_uid: str | int) -> hipdnn_py.cudnn.tensor | None:
        """The tensor of this name or uid. Raises a `ValueError` if several have the name."""
    def floor(
        self,
        input: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.floor`. For each element, computes `floor`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def floor_div(
        self,
        a: hipdnn_py.cudnn.tensor,
        b: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.floor_div`. For each element, computes `a // b`, which is exact on integers. An integer over 0 gives 0.

        Args:
            a: An operand. Operands broadcast as in NumPy, and a number is a constant.
            b: The second operand.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def gdn(self, *arguments: object, **named: object) -> None:
        """Raises `cudnnGraphNotSupportedError`, since we do not have this op."""
    def gdn2(self, *arguments: object, **named: object) -> None:
        """Raises `cudnnGraphNotSupportedError`, since we do not have this op."""
    def gdn2_bwd(self, *arguments: object, **named: object) -> None:
        """Raises `cudnnGraphNotSupportedError`, since we do not have this op."""
    def gdn2_summary(self, *arguments: object, **named: object) -> None:
        """Raises `cudnnGraphNotSupportedError`, since we do not have this op."""
    def gdn2_summary_bwd(self, *arguments: object, **named: object) -> None:
        """Raises `cudnnGraphNotSupportedError`, since we do not have this op."""
    def gdn_bwd(self, *arguments: object, **named: object) -> None:
        """Raises `cudnnGraphNotSupportedError`, since we do not have this op."""
    def gdn_summary(self, *arguments: object, **named: object) -> None:
        """Raises `cudnnGraphNotSupportedError`, since we do not have this op."""
    def gdn_summary_bwd(self, *arguments: object, **named: object) -> None:
        """Raises `cudnnGraphNotSupportedError`, since we do not have this op."""
    def gdp(self, *arguments: object, **named: object) -> None:
        """Raises `cudnnGraphNotSupportedError`, since we do not have this op."""
    def gdp_bwd(self, *arguments: object, **named: object) -> None:
        """Raises `cudnnGraphNotSupportedError`, since we do not have this op."""
    def gdp_summary(self, *arguments: object, **named: object) -> None:
        """Raises `cudnnGraphNotSupportedError`, since we do not have this op."""
    def gdp_summary_bwd(self, *arguments: object, **named: object) -> None:
        """Raises `cudnnGraphNotSupportedError`, since we do not have this op."""
    def gelu(
        self,
        input: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.gelu`. For each element, computes `gelu`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def gelu_approx_tanh(
        self,
        input: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.gelu_approx_tanh`. For each element, computes GELU's approximation by tanh.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def gelu_approx_tanh_backward(
        self,
        loss: hipdnn_py.cudnn.tensor,
        input: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.gelu_approx_tanh_backward`. For each element, computes `loss` times the derivative of `gelu_approx_tanh` at `input`.

        Args:
            loss: An operand. Operands broadcast as in NumPy, and a number is a constant.
            input: The second operand.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def gelu_backward(
        self,
        loss: hipdnn_py.cudnn.tensor,
        input: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.gelu_backward`. For each element, computes `loss` times the derivative of `gelu` at `input`.

        Args:
            loss: An operand. Operands broadcast as in NumPy, and a number is a constant.
            input: The second operand.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def gen_index(
        self,
        input: hipdnn_py.cudnn.tensor,
        axis: int | None,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.gen_index`. For each element, computes its own index along `axis`. Only the shape of `input` is used.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            axis: The axis whose index `GEN_INDEX` gives.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def genstats(
        self,
        input: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> list[hipdnn_py.cudnn.tensor]:
        """cuDNN's form of `hipdnn_py.Graph.genstats`. Returns each channel's sum and sum of squares.

        Args:
            input: A batch, with its channels on axis 1.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def get_behavior_notes(self) -> list[hipdnn_py.cudnn.enums.behavior_note]:
        """Those of the first plan."""
    def get_behavior_notes_for_plan_at_index(
        self, index: int
    ) -> list[hipdnn_py.cudnn.enums.behavior_note]:
        """`RUNTIME_COMPILATION`, and on NVIDIA's GPUs `SUPPORTS_CUDA_GRAPH_NATIVE_API`."""
    def get_engine_and_knobs_at_index(self, index: int) -> hipdnn_py.cudnn.plans.PlanConfig:
        """What `create_execution_plan` takes to make this plan again."""
    def get_engine_count(self) -> int:
        """They are the heuristic under each choice of numerics, and then each candidate kernel."""
    def get_execution_plan_count(self) -> int:
        """How many plans have been created."""
    def get_inputs(self) -> list[hipdnn_py.cudnn.tensor]:
        """The tensors that no op writes."""
    def get_knobs_for_engine(self, engine_id: int) -> list[hipdnn_py.cudnn.plans.knob]:
        """A heuristic engine has `KERNEL_CFG`, which pins a candidate. The others have none."""
    def get_node(self, name: str) -> hipdnn_py.cudnn.nodes.Node | None:
        """The first op of this name."""
    def get_outputs(self) -> list[hipdnn_py.cudnn.tensor]:
        """The results that have buffers."""
    def get_plan_name_at_index(self, index: int) -> str:
        """`heuristic` with its numerics, or the identifier of the plan's kernel."""
    def get_workspace_size(
        self,
        handle: hipdnn_py.cudnn.handles.Handle | None = None,
        override_uids: collections.abc.Sequence[int] | None = None,
        override_shapes: collections.abc.Sequence[collections.abc.Sequence[int]] | None = None,
        override_strides: collections.abc.Sequence[collections.abc.Sequence[int]] | None = None,
    ) -> int:
        """The bytes of workspace that `execute` needs, if it gets these arguments."""
    def get_workspace_size_plan_at_index(
        self,
        index: int,
        handle: hipdnn_py.cudnn.handles.Handle | None = None,
        override_uids: collections.abc.Sequence[int] | None = None,
        override_shapes: collections.abc.Sequence[collections.abc.Sequence[int]] | None = None,
        override_strides: collections.abc.Sequence[collections.abc.Sequence[int]] | None = None,
    ) -> int:
        """The same for another of the built plans."""
    def identity(
        self,
        input: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.identity`. For each element, computes a copy, which may have another type and other strides.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def inspect(self) -> dict[str, object]:
        """The nodes and the tensors, as plain lists and dicts."""
    @overload
    def instancenorm(
        self,
        norm_forward_phase: hipdnn_py.cudnn.enums.norm_forward_phase,
        input: hipdnn_py.cudnn.tensor,
        scale: hipdnn_py.cudnn.tensor | None,
        bias: hipdnn_py.cudnn.tensor | None,
        epsilon: hipdnn_py.cudnn.tensor | float | None,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        adaptive: bool = False,
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> list[hipdnn_py.cudnn.tensor]:
        """cuDNN's form of `hipdnn_py.Graph.instancenorm`. Normalizes each channel of each image, which are axes 1 and 0, over the other axes.

        Args:
            norm_forward_phase: `TRAINING` returns the statistics too. Otherwise they are None.
            input: The tensor to normalize.
            scale: The factor of the normalized values.
            bias: What is added last. It has the dims of `scale`.
            epsilon: What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            adaptive: Whether each sample has its own scale.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    @overload
    def instancenorm(
        self,
        input: hipdnn_py.cudnn.tensor,
        scale: hipdnn_py.cudnn.tensor | None = None,
        bias: hipdnn_py.cudnn.tensor | None = None,
        epsilon: hipdnn_py.cudnn.tensor | float | None = None,
        norm_forward_phase: hipdnn_py.cudnn.enums.norm_forward_phase = hipdnn_py.cudnn.enums.norm_forward_phase.NOT_SET,
        adaptive: bool = False,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> list[hipdnn_py.cudnn.tensor]:
        """cuDNN's form of `hipdnn_py.Graph.instancenorm`. Normalizes each channel of each image, which are axes 1 and 0, over the other axes.

        Args:
            norm_forward_phase: `TRAINING` returns the statistics too. Otherwise they are None.
            input: The tensor to normalize.
            scale: The factor of the normalized values.
            bias: What is added last. It has the dims of `scale`.
            epsilon: What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            adaptive: Whether each sample has its own scale.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def instancenorm_backward(
        self,
        grad: hipdnn_py.cudnn.tensor,
        input: hipdnn_py.cudnn.tensor,
        scale: hipdnn_py.cudnn.tensor | None = None,
        mean: hipdnn_py.cudnn.tensor | None = None,
        inv_variance: hipdnn_py.cudnn.tensor | None = None,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        adaptive: bool = False,
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> list[hipdnn_py.cudnn.tensor]:
        """cuDNN's form of `hipdnn_py.Graph.instancenorm_backward`. Returns the gradients of an instance norm's input, scale and bias.

        Args:
            grad: The gradient of the norm's result.
            input: The tensor to normalize.
            scale: The factor of the normalized values.
            mean: From the forward node. Give both statistics, or neither.
            inv_variance: From the forward node. Left out, the statistics are computed again.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            adaptive: Whether each sample has its own scale.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def kda(self, *arguments: object, **named: object) -> None:
        """Raises `cudnnGraphNotSupportedError`, since we do not have this op."""
    def kda_bwd(self, *arguments: object, **named: object) -> None:
        """Raises `cudnnGraphNotSupportedError`, since we do not have this op."""
    def kda_summary(self, *arguments: object, **named: object) -> None:
        """Raises `cudnnGraphNotSupportedError`, since we do not have this op."""
    def kda_summary_bwd(self, *arguments: object, **named: object) -> None:
        """Raises `cudnnGraphNotSupportedError`, since we do not have this op."""
    def key(self) -> int:
        """A hash of all but the names, and under dynamic shapes of all but the sizes too."""
    @overload
    def layernorm(
        self,
        norm_forward_phase: hipdnn_py.cudnn.enums.norm_forward_phase,
        input: hipdnn_py.cudnn.tensor,
        scale: hipdnn_py.cudnn.tensor | None,
        bias: hipdnn_py.cudnn.tensor | None,
        epsilon: hipdnn_py.cudnn.tensor | float | None,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        adaptive: bool = False,
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> list[hipdnn_py.cudnn.tensor]:
        """cuDNN's form of `hipdnn_py.Graph.layernorm`. Gives each row a mean of 0 and a variance of 1, and then applies a scale and a bias.

        Args:
            norm_forward_phase: `TRAINING` returns the statistics too. Otherwise they are None.
            input: The tensor to normalize.
            scale: The factor of the normalized values.
            bias: What is added last. It has the dims of `scale`.
            epsilon: What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            adaptive: Whether each sample has its own scale.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    @overload
    def layernorm(
        self,
        input: hipdnn_py.cudnn.tensor,
        scale: hipdnn_py.cudnn.tensor | None = None,
        bias: hipdnn_py.cudnn.tensor | None = None,
        epsilon: hipdnn_py.cudnn.tensor | float | None = None,
        norm_forward_phase: hipdnn_py.cudnn.enums.norm_forward_phase = hipdnn_py.cudnn.enums.norm_forward_phase.NOT_SET,
        adaptive: bool = False,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> list[hipdnn_py.cudnn.tensor]:
        """cuDNN's form of `hipdnn_py.Graph.layernorm`. Gives each row a mean of 0 and a variance of 1, and then applies a scale and a bias.

        Args:
            norm_forward_phase: `TRAINING` returns the statistics too. Otherwise they are None.
            input: The tensor to normalize.
            scale: The factor of the normalized values.
            bias: What is added last. It has the dims of `scale`.
            epsilon: What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            adaptive: Whether each sample has its own scale.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def layernorm_backward(
        self,
        grad: hipdnn_py.cudnn.tensor,
        input: hipdnn_py.cudnn.tensor,
        scale: hipdnn_py.cudnn.tensor | None = None,
        mean: hipdnn_py.cudnn.tensor | None = None,
        inv_variance: hipdnn_py.cudnn.tensor | None = None,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        adaptive: bool = False,
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> list[hipdnn_py.cudnn.tensor]:
        """cuDNN's form of `hipdnn_py.Graph.layernorm_backward`. Returns the gradients of a layer norm's input, scale and bias.

        Args:
            grad: The gradient of the norm's result.
            input: The tensor to normalize.
            scale: The factor of the normalized values.
            mean: From the forward node. Give both statistics, or neither.
            inv_variance: From the forward node. Left out, the statistics are computed again.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            adaptive: Whether each sample has its own scale.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def leaky_relu(
        self,
        input: hipdnn_py.cudnn.tensor,
        negative_slope: float | None,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.leaky_relu`. For each element, computes `leaky_relu`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            negative_slope: Another name for `relu_lower_clip_slope`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def leaky_relu_backward(
        self,
        loss: hipdnn_py.cudnn.tensor,
        input: hipdnn_py.cudnn.tensor,
        negative_slope: float | None,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.leaky_relu_backward`. For each element, computes `loss` times the derivative of `leaky_relu` at `input`.

        Args:
            loss: An operand. Operands broadcast as in NumPy, and a number is a constant.
            input: The second operand.
            negative_slope: Another name for `relu_lower_clip_slope`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def log(
        self,
        input: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.log`. For each element, computes `log`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def logical_and(
        self,
        a: hipdnn_py.cudnn.tensor,
        b: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.logical_and`. For each element, computes `logical_and`, as PyTorch does.

        Args:
            a: An operand. Operands broadcast as in NumPy, and a number is a constant.
            b: The second operand.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def logical_not(
        self,
        input: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.logical_not`. For each element, computes `logical_not`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def logical_or(
        self,
        a: hipdnn_py.cudnn.tensor,
        b: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.logical_or`. For each element, computes `logical_or`, as PyTorch does.

        Args:
            a: An operand. Operands broadcast as in NumPy, and a number is a constant.
            b: The second operand.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def mamba2(self, *arguments: object, **named: object) -> None:
        """Raises `cudnnGraphNotSupportedError`, since we do not have this op."""
    def mamba2_bwd(self, *arguments: object, **named: object) -> None:
        """Raises `cudnnGraphNotSupportedError`, since we do not have this op."""
    def mamba2_summary(self, *arguments: object, **named: object) -> None:
        """Raises `cudnnGraphNotSupportedError`, since we do not have this op."""
    def mamba2_summary_bwd(self, *arguments: object, **named: object) -> None:
        """Raises `cudnnGraphNotSupportedError`, since we do not have this op."""
    def matmul(
        self,
        A: hipdnn_py.cudnn.tensor,
        B: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        padding: float = 0.0,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.matmul`. Multiplies two matrices, or two batches of them, as `a @ b` does.

        Args:
            A: The left operand, `[..., M, K]`.
            B: The right operand, `[..., K, N]`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            padding: It has nothing to change here.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def max(
        self,
        input0: hipdnn_py.cudnn.tensor,
        input1: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.max`. For each element, computes the larger of `input0` and `input1`.

        Args:
            input0: An operand. Operands broadcast as in NumPy, and a number is a constant.
            input1: The second operand.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def min(
        self,
        input0: hipdnn_py.cudnn.tensor,
        input1: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.min`. For each element, computes the smaller of `input0` and `input1`.

        Args:
            input0: An operand. Operands broadcast as in NumPy, and a number is a constant.
            input1: The second operand.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def mod(
        self,
        input0: hipdnn_py.cudnn.tensor,
        input1: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.mod`. For each element, computes the remainder of `input0 / input1`, with the sign of `input0`.

        Args:
            input0: An operand. Operands broadcast as in NumPy, and a number is a constant.
            input1: The second operand.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def moe_grouped_matmul(
        self,
        token: hipdnn_py.cudnn.tensor,
        weight: hipdnn_py.cudnn.tensor,
        first_token_offset: hipdnn_py.cudnn.tensor,
        token_index: hipdnn_py.cudnn.tensor | None = None,
        token_ks: hipdnn_py.cudnn.tensor | None = None,
        mode: hipdnn_py.cudnn.enums.moe_grouped_matmul_mode = hipdnn_py.cudnn.enums.moe_grouped_matmul_mode.NONE,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        top_k: int = 0,
        name: str = "",
        top_k_scores: hipdnn_py.cudnn.tensor | None = None,
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.moe_grouped_matmul`. Multiplies each expert's run of rows by that expert's matrix.

        Args:
            token: `[1, rows, K]`.
            weight: A matrix for each expert, `[E, K, N]`.
            first_token_offset: INT32 or INT64, `[E]` or `[E, 1, 1]`: the row at which each expert starts. Offsets that fall, or lie outside the rows, make the result NaN.
            token_index: `[1, rows, 1]`: the token that each row belongs to.
            token_ks: `[1, rows, 1]`: which of its token's `top_k` choices each row is.
            mode: GATHER first takes the rows of `token` that `token_index` names. SCATTER puts each result in row `token_index * top_k + token_ks`. COMBINE then weighs each token's rows by `top_k_scores`, and adds them up.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            top_k: How many experts each token goes to. SCATTER and COMBINE need it.
            name: The node's name, for messages, pins and `explain`.
            top_k_scores: `[1, tokens, top_k]`: the weight of each choice.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def moe_grouped_matmul_bwd(
        self,
        doutput: hipdnn_py.cudnn.tensor,
        token: hipdnn_py.cudnn.tensor,
        first_token_offset: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.moe_grouped_matmul_bwd`. Gives the gradient of each expert's matrix, which is zeros for an expert with no rows.

        Args:
            doutput: The gradient of the result, `[1, rows, N]`.
            token: `[1, rows, K]`.
            first_token_offset: INT32 or INT64, `[E]` or `[E, 1, 1]`: the row at which each expert starts. Offsets that fall, or lie outside the rows, make the result NaN.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def mul(
        self,
        a: hipdnn_py.cudnn.tensor,
        b: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.mul`. For each element, computes `mul`, as PyTorch does.

        Args:
            a: An operand. Operands broadcast as in NumPy, and a number is a constant.
            b: The second operand.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def neg(
        self,
        input: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.neg`. For each element, computes `neg`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    @property
    def nodes(self) -> list[hipdnn_py.cudnn.nodes.Node]:
        """The ops, in the order in which they were added."""
    @property
    def plans(self) -> list[hipdnn_py.cudnn.plans.PlanConfig]:
        """The engine and the knobs of each plan that has been created."""
    def populate_cuda_graph(
        self,
        handle: hipdnn_py.cudnn.handles.Handle,
        variant_pack: collections.abc.Mapping[Any, Any],
        workspace: object,
        cuda_graph: int,
    ) -> None:
        """Adds the plan's kernels to an empty `cudaGraph_t`, as a chain. Nothing runs yet.

        Args:
            handle: A handle for the graph's device.
            variant_pack: As for `execute`. The values of pass-by-value tensors are copied.
            workspace: A buffer or address with `get_workspace_size()` bytes.
            cuda_graph: The address of the `cudaGraph_t`."""
    def pow(
        self,
        input0: hipdnn_py.cudnn.tensor,
        input1: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.pow`. For each element, computes `pow`, as PyTorch does.

        Args:
            input0: An operand. Operands broadcast as in NumPy, and a number is a constant.
            input1: The second operand.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def query_tensor_attributes_of_uid(self, uid: int) -> hipdnn_py.cudnn.tensor:
        """The tensor that has this uid."""
    def reciprocal(
        self,
        input: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.reciprocal`. For each element, computes `reciprocal`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def reduction(
        self,
        input: hipdnn_py.cudnn.tensor,
        mode: hipdnn_py.cudnn.enums.reduction_mode,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.reduction`. Combines the elements along some axes, which stay in the result with size 1.

        Args:
            input: The terms.
            mode: How the terms are combined, such as `ReductionMode.ADD`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def relu(
        self,
        input: hipdnn_py.cudnn.tensor,
        negative_slope: float | None = None,
        lower_clip: float | None = None,
        upper_clip: float | None = None,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.relu`. For each element, computes `relu`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            negative_slope: Another name for `relu_lower_clip_slope`.
            lower_clip: Another name for `relu_lower_clip`.
            upper_clip: Another name for `relu_upper_clip`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def relu_backward(
        self,
        loss: hipdnn_py.cudnn.tensor,
        input: hipdnn_py.cudnn.tensor,
        negative_slope: float | None = None,
        lower_clip: float | None = None,
        upper_clip: float | None = None,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.relu_backward`. For each element, computes `loss` times the derivative of `relu` at `input`.

        Args:
            loss: An operand. Operands broadcast as in NumPy, and a number is a constant.
            input: The second operand.
            negative_slope: Another name for `relu_lower_clip_slope`.
            lower_clip: Another name for `relu_lower_clip`.
            upper_clip: Another name for `relu_upper_clip`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def reshape(
        self,
        input: hipdnn_py.cudnn.tensor,
        name: str = "",
        reshape_mode: hipdnn_py.cudnn.enums.reshape_mode = hipdnn_py.cudnn.enums.reshape_mode.VIEW_ONLY,
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.reshape`. Gives a tensor other dims. Its elements keep their row-major order, whatever its strides.

        Args:
            input: The tensor to view.
            name: The node's name, for messages, pins and `explain`.
            reshape_mode: `VIEW_ONLY` keeps the elements' order in memory, and `LOGICAL` their row-major order.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    @overload
    def rmsnorm(
        self,
        norm_forward_phase: hipdnn_py.cudnn.enums.norm_forward_phase,
        input: hipdnn_py.cudnn.tensor,
        scale: hipdnn_py.cudnn.tensor | None,
        bias: hipdnn_py.cudnn.tensor | None = None,
        epsilon: hipdnn_py.cudnn.tensor | float | None = None,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        adaptive: bool = False,
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> list[hipdnn_py.cudnn.tensor]:
        """cuDNN's form of `hipdnn_py.Graph.rmsnorm`. Divides each row by the root of its mean square, and then applies a scale.

        Args:
            norm_forward_phase: `TRAINING` returns the statistics too. Otherwise they are None.
            input: The tensor to normalize.
            scale: The factor of the normalized values.
            bias: What is added last. It has the dims of `scale`.
            epsilon: What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            adaptive: Whether each sample has its own scale.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    @overload
    def rmsnorm(
        self,
        input: hipdnn_py.cudnn.tensor,
        scale: hipdnn_py.cudnn.tensor | None = None,
        bias: hipdnn_py.cudnn.tensor | None = None,
        epsilon: hipdnn_py.cudnn.tensor | float | None = None,
        norm_forward_phase: hipdnn_py.cudnn.enums.norm_forward_phase = hipdnn_py.cudnn.enums.norm_forward_phase.NOT_SET,
        adaptive: bool = False,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> list[hipdnn_py.cudnn.tensor]:
        """cuDNN's form of `hipdnn_py.Graph.rmsnorm`. Divides each row by the root of its mean square, and then applies a scale.

        Args:
            norm_forward_phase: `TRAINING` returns the statistics too. Otherwise they are None.
            input: The tensor to normalize.
            scale: The factor of the normalized values.
            bias: What is added last. It has the dims of `scale`.
            epsilon: What is added to the variance, as a number or a tensor of one element. It is 1e-5 unless set.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            adaptive: Whether each sample has its own scale.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def rmsnorm_backward(
        self,
        grad: hipdnn_py.cudnn.tensor,
        input: hipdnn_py.cudnn.tensor,
        scale: hipdnn_py.cudnn.tensor | None = None,
        inv_variance: hipdnn_py.cudnn.tensor | None = None,
        has_dbias: bool = True,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        adaptive: bool = False,
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> list[hipdnn_py.cudnn.tensor]:
        """cuDNN's form of `hipdnn_py.Graph.rmsnorm_backward`. Returns the gradients of an RMS norm's input, scale and bias.

        Args:
            grad: The gradient of the norm's result.
            input: The tensor to normalize.
            scale: The factor of the normalized values.
            inv_variance: From the forward node. Left out, the statistics are computed again.
            has_dbias: Whether to return a bias's gradient.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            adaptive: Whether each sample has its own scale.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def rope(
        self,
        input: hipdnn_py.cudnn.tensor,
        freqs: hipdnn_py.cudnn.tensor,
        output_scale: float = 1.0,
        rope_dim: int = 0,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.rope`. Turns pairs of elements of each head by angles that depend on the token's position.

        Args:
            input: The queries or the keys, with the head dim last. For the backward node, their gradient.
            freqs: The angle of each pair, in radians. Its other axes broadcast to those of `x`. On its last axis, only the first `rope_dim / 2` entries are read.
            output_scale: A factor of the whole result, the elements that do not turn included.
            rope_dim: How many elements of a head turn. Left at 0, all from `rope_offset` on do.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def rope_backward(
        self,
        dY: hipdnn_py.cudnn.tensor,
        freqs: hipdnn_py.cudnn.tensor,
        output_scale: float = 1.0,
        rope_dim: int = 0,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.rope_backward`. Turns them back, which gives the gradient of the input of `rope` from that of its result.

        Args:
            dY: The queries or the keys, with the head dim last. For the backward node, their gradient.
            freqs: The angle of each pair, in radians. Its other axes broadcast to those of `x`. On its last axis, only the first `rope_dim / 2` entries are read.
            output_scale: A factor of the whole result, the elements that do not turn included.
            rope_dim: How many elements of a head turn. Left at 0, all from `rope_offset` on do.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def rsqrt(
        self,
        input: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.rsqrt`. For each element, computes `rsqrt`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def scale(
        self,
        input: hipdnn_py.cudnn.tensor,
        scale: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.scale`. For each element, computes `input * scale`.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            scale: The second operand.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def scaled_dot_product_flash_attention(
        self,
        q: hipdnn_py.cudnn.tensor,
        k: hipdnn_py.cudnn.tensor,
        v: hipdnn_py.cudnn.tensor,
        is_inference: bool | None = None,
        attn_scale: hipdnn_py.cudnn.tensor | float | None = None,
        bias: hipdnn_py.cudnn.tensor | None = None,
        block_mask: hipdnn_py.cudnn.tensor | None = None,
        use_alibi_mask: bool = False,
        use_padding_mask: bool = False,
        seq_len_q: hipdnn_py.cudnn.tensor | None = None,
        seq_len_kv: hipdnn_py.cudnn.tensor | None = None,
        use_causal_mask: bool = False,
        use_causal_mask_bottom_right: bool = False,
        sliding_window_length: int | None = None,
        diagonal_alignment: hipdnn_py.cudnn.enums.diagonal_alignment = hipdnn_py.cudnn.enums.diagonal_alignment.TOP_LEFT,
        diagonal_band_left_bound: int | None = None,
        diagonal_band_right_bound: int | None = None,
        dropout: tuple[hipdnn_py.cudnn.tensor | float, ...] | None = None,
        rng_dump: hipdnn_py.cudnn.tensor | None = None,
        paged_attention_k_table: hipdnn_py.cudnn.tensor | None = None,
        paged_attention_v_table: hipdnn_py.cudnn.tensor | None = None,
        paged_attention_max_seq_len_kv: int | None = None,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        score_mod: collections.abc.Callable[..., hipdnn_py.cudnn.tensor] | None = None,
        generate_stats: bool | None = None,
        implementation: hipdnn_py.cudnn.enums.attention_implementation = hipdnn_py.cudnn.enums.attention_implementation.AUTO,
        score_max: hipdnn_py.cudnn.tensor | None = None,
        score_sum_exp: hipdnn_py.cudnn.tensor | None = None,
        sink_token: hipdnn_py.cudnn.tensor | None = None,
        unfuse_fma: bool = False,
        cu_seq_len_q: hipdnn_py.cudnn.tensor | None = None,
        cu_seq_len_kv: hipdnn_py.cudnn.tensor | None = None,
        max_total_seq_len_q: int | None = None,
        max_total_seq_len_kv: int | None = None,
        stats_use_log2: bool = False,
        kv_mask: hipdnn_py.cudnn.tensor | None = None,
        descale_k: hipdnn_py.cudnn.tensor | float | None = None,
        descale_v: hipdnn_py.cudnn.tensor | float | None = None,
        softmax_precision: hipdnn_py.cudnn.enums.data_type | None = None,
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> list[hipdnn_py.cudnn.tensor]:
        """cuDNN's form of `hipdnn_py.Graph.sdpa`. Attention: `softmax(scale * Q @ K.mT) @ V`. Returns O, and the stats or None.

        Args:
            q: The queries, `[B, Hq, Sq, D]`. Strides express other layouts, such as BSHD.
            k: The keys, `[B, Hk, Skv, D]`. `Hk` must divide `Hq`.
            v: The values, `[B, Hv, Skv, Dv]`. `Hv` must divide `Hq`.
            is_inference: The opposite of `generate_stats`.
            attn_scale: The factor of the scores, as a number or a host scalar. Unset, `1 / sqrt(D)`.
            bias: It is added to the scaled scores, to which it broadcasts. A boolean one is a mask.
            block_mask: A bit for each block of 128 by 128 scores, in `UINT8`. A 0 skips the block.
            use_alibi_mask: Whether to add ALiBi's bias, with the standard slopes.
            use_padding_mask: Whether to demand sequence lengths. They apply whenever they are given.
            seq_len_q: How many queries each sequence has, `INT32 [B, 1, 1, 1]`.
            seq_len_kv: How many keys each sequence has, `INT32 [B, 1, 1, 1]`.
            use_causal_mask: Whether to hide the keys after the diagonal.
            use_causal_mask_bottom_right: The same, with the diagonal aligned to the bottom right.
            sliding_window_length: Another name for `diagonal_band_left_bound`.
            diagonal_alignment: The corner of the scores from which the diagonal starts.
            diagonal_band_left_bound: A query sees so many keys up to the diagonal, which counts as one.
            diagonal_band_right_bound: A query sees so many keys after the diagonal.
            dropout: The arguments of `set_dropout`: (probability, seed, offset) or (mask, scale).
            rng_dump: A tensor to receive the mask of random dropout, with 1 for a kept weight.
            paged_attention_k_table: Another name for `page_table_k`.
            paged_attention_v_table: Another name for `page_table_v`.
            paged_attention_max_seq_len_kv: Another name for `max_seq_len_kv`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            score_mod: A function of `(graph, scores)` that adds pointwise nodes and returns new scores.
            generate_stats: Whether to compute `stats`.
            implementation: It has nothing to change here.
            score_max: A tensor to receive each row's largest logit.
            score_sum_exp: Another name for `sum_exp`.
            sink_token: For each head, a logit that joins each row's sum: `FLOAT [1, Hq, 1, 1]`.
            unfuse_fma: Another name for `unfuse_fma_hint`.
            cu_seq_len_q: For sequences packed into one batch entry, `B + 1` prefix sums of the queries.
            cu_seq_len_kv: The same for the keys.
            max_total_seq_len_q: A promised bound on the count of queries, which shrinks the workspace.
            max_total_seq_len_kv: The same for the keys.
            stats_use_log2: Whether stats are in base 2.
            kv_mask: `[B or 1, 1, 1, Skv]`. False hides a key; a float is added.
            descale_k: The same for K.
            descale_v: The same for V.
            softmax_precision: It has nothing to change here.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def scaled_dot_product_flash_attention_backward(
        self,
        q: hipdnn_py.cudnn.tensor,
        k: hipdnn_py.cudnn.tensor,
        v: hipdnn_py.cudnn.tensor,
        o: hipdnn_py.cudnn.tensor,
        dO: hipdnn_py.cudnn.tensor,
        stats: hipdnn_py.cudnn.tensor,
        attn_scale: hipdnn_py.cudnn.tensor | float | None = None,
        bias: hipdnn_py.cudnn.tensor | None = None,
        dBias: hipdnn_py.cudnn.tensor | None = None,
        use_alibi_mask: bool = False,
        use_padding_mask: bool = False,
        seq_len_q: hipdnn_py.cudnn.tensor | None = None,
        seq_len_kv: hipdnn_py.cudnn.tensor | None = None,
        max_total_seq_len_q: int | None = None,
        max_total_seq_len_kv: int | None = None,
        use_causal_mask: bool = False,
        use_causal_mask_bottom_right: bool = False,
        sliding_window_length: int | None = None,
        diagonal_alignment: hipdnn_py.cudnn.enums.diagonal_alignment = hipdnn_py.cudnn.enums.diagonal_alignment.TOP_LEFT,
        diagonal_band_left_bound: int | None = None,
        diagonal_band_right_bound: int | None = None,
        dropout: tuple[hipdnn_py.cudnn.tensor | float, ...] | None = None,
        rng_dump: hipdnn_py.cudnn.tensor | None = None,
        use_deterministic_algorithm: bool = False,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        score_mod: collections.abc.Callable[..., hipdnn_py.cudnn.tensor] | None = None,
        score_mod_bprop: collections.abc.Callable[..., hipdnn_py.cudnn.tensor] | None = None,
        sink_token: hipdnn_py.cudnn.tensor | None = None,
        dSink_token: hipdnn_py.cudnn.tensor | None = None,
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> list[hipdnn_py.cudnn.tensor]:
        """cuDNN's form of `hipdnn_py.Graph.sdpa_backward`. Returns attention's gradients dQ, dK and dV. Give it the options of the forward pass.

        Args:
            q: The queries, `[B, Hq, Sq, D]`. Strides express other layouts, such as BSHD.
            k: The keys, `[B, Hk, Skv, D]`. `Hk` must divide `Hq`.
            v: The values, `[B, Hv, Skv, Dv]`. `Hv` must divide `Hq`.
            o: The result of the forward pass.
            dO: The gradient of `o`.
            stats: The stats of the forward pass.
            attn_scale: The factor of the scores, as a number or a host scalar. Unset, `1 / sqrt(D)`.
            bias: It is added to the scaled scores, to which it broadcasts. A boolean one is a mask.
            dBias: A tensor to receive the gradient of `bias`.
            use_alibi_mask: Whether to add ALiBi's bias, with the standard slopes.
            use_padding_mask: Whether to demand sequence lengths. They apply whenever they are given.
            seq_len_q: How many queries each sequence has, `INT32 [B, 1, 1, 1]`.
            seq_len_kv: How many keys each sequence has, `INT32 [B, 1, 1, 1]`.
            max_total_seq_len_q: A promised bound on the count of queries, which shrinks the workspace.
            max_total_seq_len_kv: The same for the keys.
            use_causal_mask: Whether to hide the keys after the diagonal.
            use_causal_mask_bottom_right: The same, with the diagonal aligned to the bottom right.
            sliding_window_length: Another name for `diagonal_band_left_bound`.
            diagonal_alignment: The corner of the scores from which the diagonal starts.
            diagonal_band_left_bound: A query sees so many keys up to the diagonal, which counts as one.
            diagonal_band_right_bound: A query sees so many keys after the diagonal.
            dropout: The arguments of `set_dropout`: (probability, seed, offset) or (mask, scale).
            rng_dump: A tensor to receive the mask of random dropout, with 1 for a kept weight.
            use_deterministic_algorithm: Whether dQ must have the same bits on every run, which is slower.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            score_mod: A function of `(graph, scores)` that adds pointwise nodes and returns new scores.
            score_mod_bprop: A function of `(graph, dscores)`, in place of `score_mod`'s derivative.
            sink_token: For each head, a logit that joins each row's sum: `FLOAT [1, Hq, 1, 1]`.
            dSink_token: A tensor to receive the gradient of `sink_token`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def sdpa(
        self,
        q: hipdnn_py.cudnn.tensor,
        k: hipdnn_py.cudnn.tensor,
        v: hipdnn_py.cudnn.tensor,
        is_inference: bool | None = None,
        attn_scale: hipdnn_py.cudnn.tensor | float | None = None,
        bias: hipdnn_py.cudnn.tensor | None = None,
        block_mask: hipdnn_py.cudnn.tensor | None = None,
        use_alibi_mask: bool = False,
        use_padding_mask: bool = False,
        seq_len_q: hipdnn_py.cudnn.tensor | None = None,
        seq_len_kv: hipdnn_py.cudnn.tensor | None = None,
        use_causal_mask: bool = False,
        use_causal_mask_bottom_right: bool = False,
        sliding_window_length: int | None = None,
        diagonal_alignment: hipdnn_py.cudnn.enums.diagonal_alignment = hipdnn_py.cudnn.enums.diagonal_alignment.TOP_LEFT,
        diagonal_band_left_bound: int | None = None,
        diagonal_band_right_bound: int | None = None,
        dropout: tuple[hipdnn_py.cudnn.tensor | float, ...] | None = None,
        rng_dump: hipdnn_py.cudnn.tensor | None = None,
        paged_attention_k_table: hipdnn_py.cudnn.tensor | None = None,
        paged_attention_v_table: hipdnn_py.cudnn.tensor | None = None,
        paged_attention_max_seq_len_kv: int | None = None,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        score_mod: collections.abc.Callable[..., hipdnn_py.cudnn.tensor] | None = None,
        generate_stats: bool | None = None,
        implementation: hipdnn_py.cudnn.enums.attention_implementation = hipdnn_py.cudnn.enums.attention_implementation.AUTO,
        score_max: hipdnn_py.cudnn.tensor | None = None,
        score_sum_exp: hipdnn_py.cudnn.tensor | None = None,
        sink_token: hipdnn_py.cudnn.tensor | None = None,
        unfuse_fma: bool = False,
        cu_seq_len_q: hipdnn_py.cudnn.tensor | None = None,
        cu_seq_len_kv: hipdnn_py.cudnn.tensor | None = None,
        max_total_seq_len_q: int | None = None,
        max_total_seq_len_kv: int | None = None,
        stats_use_log2: bool = False,
        kv_mask: hipdnn_py.cudnn.tensor | None = None,
        descale_k: hipdnn_py.cudnn.tensor | float | None = None,
        descale_v: hipdnn_py.cudnn.tensor | float | None = None,
        softmax_precision: hipdnn_py.cudnn.enums.data_type | None = None,
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> list[hipdnn_py.cudnn.tensor]:
        """cuDNN's form of `hipdnn_py.Graph.sdpa`. Attention: `softmax(scale * Q @ K.mT) @ V`. Returns O, and the stats or None.

        Args:
            q: The queries, `[B, Hq, Sq, D]`. Strides express other layouts, such as BSHD.
            k: The keys, `[B, Hk, Skv, D]`. `Hk` must divide `Hq`.
            v: The values, `[B, Hv, Skv, Dv]`. `Hv` must divide `Hq`.
            is_inference: The opposite of `generate_stats`.
            attn_scale: The factor of the scores, as a number or a host scalar. Unset, `1 / sqrt(D)`.
            bias: It is added to the scaled scores, to which it broadcasts. A boolean one is a mask.
            block_mask: A bit for each block of 128 by 128 scores, in `UINT8`. A 0 skips the block.
            use_alibi_mask: Whether to add ALiBi's bias, with the standard slopes.
            use_padding_mask: Whether to demand sequence lengths. They apply whenever they are given.
            seq_len_q: How many queries each sequence has, `INT32 [B, 1, 1, 1]`.
            seq_len_kv: How many keys each sequence has, `INT32 [B, 1, 1, 1]`.
            use_causal_mask: Whether to hide the keys after the diagonal.
            use_causal_mask_bottom_right: The same, with the diagonal aligned to the bottom right.
            sliding_window_length: Another name for `diagonal_band_left_bound`.
            diagonal_alignment: The corner of the scores from which the diagonal starts.
            diagonal_band_left_bound: A query sees so many keys up to the diagonal, which counts as one.
            diagonal_band_right_bound: A query sees so many keys after the diagonal.
            dropout: The arguments of `set_dropout`: (probability, seed, offset) or (mask, scale).
            rng_dump: A tensor to receive the mask of random dropout, with 1 for a kept weight.
            paged_attention_k_table: Another name for `page_table_k`.
            paged_attention_v_table: Another name for `page_table_v`.
            paged_attention_max_seq_len_kv: Another name for `max_seq_len_kv`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            score_mod: A function of `(graph, scores)` that adds pointwise nodes and returns new scores.
            generate_stats: Whether to compute `stats`.
            implementation: It has nothing to change here.
            score_max: A tensor to receive each row's largest logit.
            score_sum_exp: Another name for `sum_exp`.
            sink_token: For each head, a logit that joins each row's sum: `FLOAT [1, Hq, 1, 1]`.
            unfuse_fma: Another name for `unfuse_fma_hint`.
            cu_seq_len_q: For sequences packed into one batch entry, `B + 1` prefix sums of the queries.
            cu_seq_len_kv: The same for the keys.
            max_total_seq_len_q: A promised bound on the count of queries, which shrinks the workspace.
            max_total_seq_len_kv: The same for the keys.
            stats_use_log2: Whether stats are in base 2.
            kv_mask: `[B or 1, 1, 1, Skv]`. False hides a key; a float is added.
            descale_k: The same for K.
            descale_v: The same for V.
            softmax_precision: It has nothing to change here.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def sdpa_backward(
        self,
        q: hipdnn_py.cudnn.tensor,
        k: hipdnn_py.cudnn.tensor,
        v: hipdnn_py.cudnn.tensor,
        o: hipdnn_py.cudnn.tensor,
        dO: hipdnn_py.cudnn.tensor,
        stats: hipdnn_py.cudnn.tensor,
        attn_scale: hipdnn_py.cudnn.tensor | float | None = None,
        bias: hipdnn_py.cudnn.tensor | None = None,
        dBias: hipdnn_py.cudnn.tensor | None = None,
        use_alibi_mask: bool = False,
        use_padding_mask: bool = False,
        seq_len_q: hipdnn_py.cudnn.tensor | None = None,
        seq_len_kv: hipdnn_py.cudnn.tensor | None = None,
        max_total_seq_len_q: int | None = None,
        max_total_seq_len_kv: int | None = None,
        use_causal_mask: bool = False,
        use_causal_mask_bottom_right: bool = False,
        sliding_window_length: int | None = None,
        diagonal_alignment: hipdnn_py.cudnn.enums.diagonal_alignment = hipdnn_py.cudnn.enums.diagonal_alignment.TOP_LEFT,
        diagonal_band_left_bound: int | None = None,
        diagonal_band_right_bound: int | None = None,
        dropout: tuple[hipdnn_py.cudnn.tensor | float, ...] | None = None,
        rng_dump: hipdnn_py.cudnn.tensor | None = None,
        use_deterministic_algorithm: bool = False,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        score_mod: collections.abc.Callable[..., hipdnn_py.cudnn.tensor] | None = None,
        score_mod_bprop: collections.abc.Callable[..., hipdnn_py.cudnn.tensor] | None = None,
        sink_token: hipdnn_py.cudnn.tensor | None = None,
        dSink_token: hipdnn_py.cudnn.tensor | None = None,
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> list[hipdnn_py.cudnn.tensor]:
        """cuDNN's form of `hipdnn_py.Graph.sdpa_backward`. Returns attention's gradients dQ, dK and dV. Give it the options of the forward pass.

        Args:
            q: The queries, `[B, Hq, Sq, D]`. Strides express other layouts, such as BSHD.
            k: The keys, `[B, Hk, Skv, D]`. `Hk` must divide `Hq`.
            v: The values, `[B, Hv, Skv, Dv]`. `Hv` must divide `Hq`.
            o: The result of the forward pass.
            dO: The gradient of `o`.
            stats: The stats of the forward pass.
            attn_scale: The factor of the scores, as a number or a host scalar. Unset, `1 / sqrt(D)`.
            bias: It is added to the scaled scores, to which it broadcasts. A boolean one is a mask.
            dBias: A tensor to receive the gradient of `bias`.
            use_alibi_mask: Whether to add ALiBi's bias, with the standard slopes.
            use_padding_mask: Whether to demand sequence lengths. They apply whenever they are given.
            seq_len_q: How many queries each sequence has, `INT32 [B, 1, 1, 1]`.
            seq_len_kv: How many keys each sequence has, `INT32 [B, 1, 1, 1]`.
            max_total_seq_len_q: A promised bound on the count of queries, which shrinks the workspace.
            max_total_seq_len_kv: The same for the keys.
            use_causal_mask: Whether to hide the keys after the diagonal.
            use_causal_mask_bottom_right: The same, with the diagonal aligned to the bottom right.
            sliding_window_length: Another name for `diagonal_band_left_bound`.
            diagonal_alignment: The corner of the scores from which the diagonal starts.
            diagonal_band_left_bound: A query sees so many keys up to the diagonal, which counts as one.
            diagonal_band_right_bound: A query sees so many keys after the diagonal.
            dropout: The arguments of `set_dropout`: (probability, seed, offset) or (mask, scale).
            rng_dump: A tensor to receive the mask of random dropout, with 1 for a kept weight.
            use_deterministic_algorithm: Whether dQ must have the same bits on every run, which is slower.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            score_mod: A function of `(graph, scores)` that adds pointwise nodes and returns new scores.
            score_mod_bprop: A function of `(graph, dscores)`, in place of `score_mod`'s derivative.
            sink_token: For each head, a logit that joins each row's sum: `FLOAT [1, Hq, 1, 1]`.
            dSink_token: A tensor to receive the gradient of `sink_token`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def sdpa_fp8(
        self,
        q: hipdnn_py.cudnn.tensor,
        k: hipdnn_py.cudnn.tensor,
        v: hipdnn_py.cudnn.tensor,
        descale_q: hipdnn_py.cudnn.tensor | float | None,
        descale_k: hipdnn_py.cudnn.tensor | float | None,
        descale_v: hipdnn_py.cudnn.tensor | float | None,
        descale_s: hipdnn_py.cudnn.tensor | float | None,
        scale_s: hipdnn_py.cudnn.tensor | float | None,
        scale_o: hipdnn_py.cudnn.tensor | float | None,
        is_inference: bool | None = None,
        attn_scale: hipdnn_py.cudnn.tensor | float | None = None,
        bias: hipdnn_py.cudnn.tensor | None = None,
        use_alibi_mask: bool = False,
        use_padding_mask: bool = False,
        seq_len_q: hipdnn_py.cudnn.tensor | None = None,
        seq_len_kv: hipdnn_py.cudnn.tensor | None = None,
        use_causal_mask: bool = False,
        use_causal_mask_bottom_right: bool = False,
        sliding_window: int | None = None,
        diagonal_alignment: hipdnn_py.cudnn.enums.diagonal_alignment = hipdnn_py.cudnn.enums.diagonal_alignment.TOP_LEFT,
        left_bound: int | None = None,
        right_bound: int | None = None,
        dropout: tuple[hipdnn_py.cudnn.tensor | float, ...] | None = None,
        rng_dump: hipdnn_py.cudnn.tensor | None = None,
        paged_attention_k_table: hipdnn_py.cudnn.tensor | None = None,
        paged_attention_v_table: hipdnn_py.cudnn.tensor | None = None,
        paged_attention_max_seq_len_kv: int | None = None,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        fn: collections.abc.Callable[..., hipdnn_py.cudnn.tensor] | None = None,
        generate_stats: bool | None = None,
        score_max: hipdnn_py.cudnn.tensor | None = None,
        score_sum_exp: hipdnn_py.cudnn.tensor | None = None,
        sink_token: hipdnn_py.cudnn.tensor | None = None,
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> list[hipdnn_py.cudnn.tensor]:
        """cuDNN's form of `hipdnn_py.Graph.sdpa`. Attention: `softmax(scale * Q @ K.mT) @ V`. Returns O, and the stats or None.

        Args:
            q: The queries, `[B, Hq, Sq, D]`. Strides express other layouts, such as BSHD.
            k: The keys, `[B, Hk, Skv, D]`. `Hk` must divide `Hq`.
            v: The values, `[B, Hv, Skv, Dv]`. `Hv` must divide `Hq`.
            descale_q: For FP8, the factor that gives Q its true magnitude.
            descale_k: The same for K.
            descale_v: The same for V.
            descale_s: For FP8, the inverse of `scale_s`.
            scale_s: For FP8, a factor of the weights.
            scale_o: For FP8, a factor that O gets before it is stored.
            is_inference: The opposite of `generate_stats`.
            attn_scale: The factor of the scores, as a number or a host scalar. Unset, `1 / sqrt(D)`.
            bias: It is added to the scaled scores, to which it broadcasts. A boolean one is a mask.
            use_alibi_mask: Whether to add ALiBi's bias, with the standard slopes.
            use_padding_mask: Whether to demand sequence lengths. They apply whenever they are given.
            seq_len_q: How many queries each sequence has, `INT32 [B, 1, 1, 1]`.
            seq_len_kv: How many keys each sequence has, `INT32 [B, 1, 1, 1]`.
            use_causal_mask: Whether to hide the keys after the diagonal.
            use_causal_mask_bottom_right: The same, with the diagonal aligned to the bottom right.
            sliding_window: Another name for `diagonal_band_left_bound`.
            diagonal_alignment: The corner of the scores from which the diagonal starts.
            left_bound: A query sees so many keys up to the diagonal, which counts as one.
            right_bound: A query sees so many keys after the diagonal.
            dropout: The arguments of `set_dropout`: (probability, seed, offset) or (mask, scale).
            rng_dump: A tensor to receive the mask of random dropout, with 1 for a kept weight.
            paged_attention_k_table: Another name for `page_table_k`.
            paged_attention_v_table: Another name for `page_table_v`.
            paged_attention_max_seq_len_kv: Another name for `max_seq_len_kv`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            fn: A function of `(graph, scores)` that adds pointwise nodes and returns new scores.
            generate_stats: Whether to compute `stats`.
            score_max: A tensor to receive each row's largest logit.
            score_sum_exp: Another name for `sum_exp`.
            sink_token: For each head, a logit that joins each row's sum: `FLOAT [1, Hq, 1, 1]`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def sdpa_fp8_backward(
        self,
        q: hipdnn_py.cudnn.tensor,
        k: hipdnn_py.cudnn.tensor,
        v: hipdnn_py.cudnn.tensor,
        o: hipdnn_py.cudnn.tensor,
        dO: hipdnn_py.cudnn.tensor,
        stats: hipdnn_py.cudnn.tensor,
        descale_q: hipdnn_py.cudnn.tensor | float | None,
        descale_k: hipdnn_py.cudnn.tensor | float | None,
        descale_v: hipdnn_py.cudnn.tensor | float | None,
        descale_o: hipdnn_py.cudnn.tensor | float | None,
        descale_dO: hipdnn_py.cudnn.tensor | float | None,
        descale_s: hipdnn_py.cudnn.tensor | float | None,
        descale_dP: hipdnn_py.cudnn.tensor | float | None,
        scale_s: hipdnn_py.cudnn.tensor | float | None,
        scale_dQ: hipdnn_py.cudnn.tensor | float | None,
        scale_dK: hipdnn_py.cudnn.tensor | float | None,
        scale_dV: hipdnn_py.cudnn.tensor | float | None,
        scale_dP: hipdnn_py.cudnn.tensor | float | None,
        attn_scale: hipdnn_py.cudnn.tensor | float | None = None,
        use_padding_mask: bool = False,
        seq_len_q: hipdnn_py.cudnn.tensor | None = None,
        seq_len_kv: hipdnn_py.cudnn.tensor | None = None,
        use_causal_mask: bool = False,
        use_causal_mask_bottom_right: bool = False,
        diagonal_alignment: hipdnn_py.cudnn.enums.diagonal_alignment = hipdnn_py.cudnn.enums.diagonal_alignment.TOP_LEFT,
        left_bound: int | None = None,
        right_bound: int | None = None,
        use_deterministic_algorithm: bool = False,
        dropout: tuple[hipdnn_py.cudnn.tensor | float, ...] | None = None,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        sink_token: hipdnn_py.cudnn.tensor | None = None,
        dSink_token: hipdnn_py.cudnn.tensor | None = None,
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> list[hipdnn_py.cudnn.tensor]:
        """cuDNN's form of `hipdnn_py.Graph.sdpa_backward`. Returns attention's gradients dQ, dK and dV. Give it the options of the forward pass.

        Args:
            q: The queries, `[B, Hq, Sq, D]`. Strides express other layouts, such as BSHD.
            k: The keys, `[B, Hk, Skv, D]`. `Hk` must divide `Hq`.
            v: The values, `[B, Hv, Skv, Dv]`. `Hv` must divide `Hq`.
            o: The result of the forward pass.
            dO: The gradient of `o`.
            stats: The stats of the forward pass.
            descale_q: For FP8, the factor that gives Q its true magnitude.
            descale_k: The same for K.
            descale_v: The same for V.
            descale_o: The same for O.
            descale_dO: The same for dO.
            descale_s: Its inverse.
            descale_dP: Its inverse.
            scale_s: For FP8, a factor of the weights, and so of dV.
            scale_dQ: For FP8, a factor that dQ gets before it is stored.
            scale_dK: The same for dK.
            scale_dV: The same for dV.
            scale_dP: For FP8, a factor of the scores' gradient, and so of dQ and dK.
            attn_scale: The factor of the scores, as a number or a host scalar. Unset, `1 / sqrt(D)`.
            use_padding_mask: Whether to demand sequence lengths. They apply whenever they are given.
            seq_len_q: How many queries each sequence has, `INT32 [B, 1, 1, 1]`.
            seq_len_kv: How many keys each sequence has, `INT32 [B, 1, 1, 1]`.
            use_causal_mask: Whether to hide the keys after the diagonal.
            use_causal_mask_bottom_right: The same, with the diagonal aligned to the bottom right.
            diagonal_alignment: The corner of the scores from which the diagonal starts.
            left_bound: A query sees so many keys up to the diagonal, which counts as one.
            right_bound: A query sees so many keys after the diagonal.
            use_deterministic_algorithm: Whether dQ must have the same bits on every run, which is slower.
            dropout: The arguments of `set_dropout`: (probability, seed, offset) or (mask, scale).
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            sink_token: For each head, a logit that joins each row's sum: `FLOAT [1, Hq, 1, 1]`.
            dSink_token: A tensor to receive the gradient of `sink_token`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def sdpa_mxfp8(self, *arguments: object, **named: object) -> None:
        """Raises `cudnnGraphNotSupportedError`, since we do not have this op."""
    def sdpa_mxfp8_backward(self, *arguments: object, **named: object) -> None:
        """Raises `cudnnGraphNotSupportedError`, since we do not have this op."""
    def select_behavior_notes(
        self, notes: collections.abc.Sequence[hipdnn_py.cudnn.enums.behavior_note]
    ) -> Self:
        """Keeps only the plans that have all these notes."""
    def select_numeric_notes(
        self, notes: collections.abc.Sequence[hipdnn_py.cudnn.enums.numerical_note]
    ) -> Self:
        """Keeps only the plans that have all these notes."""
    def select_plan(self, index: int) -> Self:
        """Makes this the only plan that the next build tries."""
    @property
    def selected_engine(self) -> None:
        """None, which in cuDNN says that no engine written in Python has taken the graph."""
    def serialize(self, *, as_bytes: bool = False, include_kernels: bool = True) -> Any:
        """The bytes of the graph and of its built plan, by default as a list of integers.

        Args:
            as_bytes: Whether to return `bytes`.
            include_kernels: Whether to add the machine code, without which `deserialize` compiles."""
    def sigmoid(
        self,
        input: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.sigmoid`. For each element, computes `sigmoid`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def sigmoid_backward(
        self,
        loss: hipdnn_py.cudnn.tensor,
        input: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.sigmoid_backward`. For each element, computes `loss` times the derivative of `sigmoid` at `input`.

        Args:
            loss: An operand. Operands broadcast as in NumPy, and a number is a constant.
            input: The second operand.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def sin(
        self,
        input: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.sin`. For each element, computes `sin`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def slice(
        self,
        input: hipdnn_py.cudnn.tensor,
        slices: collections.abc.Sequence[builtins.slice] = (),
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.slice`. Takes a part of a tensor. Indexing, as in `x[:, 1:]`, does the same.

        Args:
            input: The tensor to view.
            slices: A Python slice, with a positive step, for each axis. Later axes are kept whole.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def softplus(
        self,
        input: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.softplus`. For each element, computes `softplus`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def softplus_backward(
        self,
        loss: hipdnn_py.cudnn.tensor,
        input: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.softplus_backward`. For each element, computes `loss` times the derivative of `softplus` at `input`.

        Args:
            loss: An operand. Operands broadcast as in NumPy, and a number is a constant.
            input: The second operand.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def sqrt(
        self,
        input: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.sqrt`. For each element, computes `sqrt`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def sub(
        self,
        a: hipdnn_py.cudnn.tensor,
        b: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.sub`. For each element, computes `sub`, as PyTorch does.

        Args:
            a: An operand. Operands broadcast as in NumPy, and a number is a constant.
            b: The second operand.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def swish(
        self,
        input: hipdnn_py.cudnn.tensor,
        swish_beta: float | None = None,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.swish`. For each element, computes `input * sigmoid(swish_beta * input)`.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            swish_beta: The factor of the input inside swish's sigmoid, which is 1 unless set.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def swish_backward(
        self,
        loss: hipdnn_py.cudnn.tensor,
        input: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        swish_beta: float | None = None,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.swish_backward`. For each element, computes `loss` times the derivative of `swish` at `input`.

        Args:
            loss: An operand. Operands broadcast as in NumPy, and a number is a constant.
            input: The second operand.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            swish_beta: The factor of the input inside swish's sigmoid, which is 1 unless set.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def tan(
        self,
        input: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.tan`. For each element, computes `tan`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def tanh(
        self,
        input: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.tanh`. For each element, computes `tanh`, as PyTorch does.

        Args:
            input: An operand. Operands broadcast as in NumPy, and a number is a constant.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def tanh_backward(
        self,
        loss: hipdnn_py.cudnn.tensor,
        input: hipdnn_py.cudnn.tensor,
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.tanh_backward`. For each element, computes `loss` times the derivative of `tanh` at `input`.

        Args:
            loss: An operand. Operands broadcast as in NumPy, and a number is a constant.
            input: The second operand.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def tensor(
        self,
        dim: collections.abc.Sequence[int],
        stride: collections.abc.Sequence[int] | None = None,
        data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        is_virtual: bool = False,
        is_pass_by_value: bool = False,
        ragged_offset: hipdnn_py.cudnn.tensor | None = None,
        reordering_type: hipdnn_py.cudnn.enums.tensor_reordering = hipdnn_py.cudnn.enums.tensor_reordering.NONE,
        name: str = "",
        uid: int | None = -1,
        ragged_offset_multiplier: int = 1,
    ) -> hipdnn_py.cudnn.tensor:
        """Declares a tensor. By default it is row-major, and the build chooses its uid."""
    def tensor_like(self, input: object, name: str = "") -> hipdnn_py.cudnn.tensor:
        """Declares a tensor like another. Beside a GPU, one like a CPU buffer is pass-by-value."""
    def tensor_scalar(
        self, value: float, scalar_type: hipdnn_py.cudnn.enums.scalar_type, name: str = ""
    ) -> hipdnn_py.cudnn.tensor:
        """Declares a number that needs no buffer."""
    @property
    def tensors(self) -> dict[str, hipdnn_py.cudnn.tensor]:
        """The tensors that the ops read and write, by name."""
    def transpose(
        self,
        input: hipdnn_py.cudnn.tensor,
        permutation: collections.abc.Sequence[int],
        compute_data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
        name: str = "",
        *,
        out_dims: collections.abc.Sequence[int]
        | collections.abc.Mapping[str, collections.abc.Sequence[int]]
        | None = None,
    ) -> hipdnn_py.cudnn.tensor:
        """cuDNN's form of `hipdnn_py.Graph.transpose`. Puts the axes of a tensor in another order, as `torch.permute` does.

        Args:
            input: The tensor to view.
            permutation: Axis i of the result is axis `permutation[i]` of `x`.
            compute_data_type: The least precise type that it may compute in, in place of the graph's.
            name: The node's name, for messages, pins and `explain`.
            out_dims: The dims of its result, or of each by name. They are row-major."""
    def update_cuda_graph(
        self,
        handle: hipdnn_py.cudnn.handles.Handle,
        variant_pack: collections.abc.Mapping[Any, Any],
        workspace: object,
        cuda_graph: int,
    ) -> None:
        """Gives other buffers to the kernels that `populate_cuda_graph` has added."""
    def validate(self) -> None:
        """Checks the graph, and infers the dims, strides and types that are unset."""

@overload
def sdpa_torch(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    *,
    scale: float | None = None,
    is_causal: bool = False,
    causal_bottom_right: bool = False,
    window_left: int = -1,
    window_right: int = -1,
    sinks: torch.Tensor | None = None,
    seq_len_q: torch.Tensor | None = None,
    seq_len_kv: torch.Tensor | None = None,
    cu_seqlens_q: torch.Tensor | None = None,
    cu_seqlens_kv: torch.Tensor | None = None,
    max_seqlen_q: int = 0,
    max_seqlen_kv: int = 0,
    return_lse: Literal[True],
    block_table: torch.Tensor | None = None,
    batch_invariant: bool = False,
    bias: torch.Tensor | None = None,
    kv_mask: torch.Tensor | None = None,
) -> tuple[torch.Tensor, torch.Tensor]:
    """Attention on `[B, H, S, D]` tensors, or on packed `[tokens, H, D]` ones.

    Args:
        scale: The factor of the scores. It defaults to `1 / sqrt(D)`.
        is_causal: Whether to hide the keys after the diagonal.
        causal_bottom_right: Whether the diagonal starts at the bottom right.
        window_left: A query sees so many keys up to the diagonal, which counts as one. -1 is all.
        window_right: It sees so many after the diagonal.
        sinks: A logit for each head, which joins the sum of each of its rows.
        seq_len_q: How many queries each sequence has.
        seq_len_kv: How many keys.
        cu_seqlens_q: For packed queries, where each sequence starts, and then their total.
        cu_seqlens_kv: The same for the keys.
        max_seqlen_q: It has nothing to change here, where work follows the real lengths.
        max_seqlen_kv: Nor has this.
        return_lse: Whether to return each row's log-sum-exp too, in a last axis of size 1.
        block_table: Each sequence's pages. The key and the value are then `[pages, rows, H, D]`.
        batch_invariant: Whether a row must get the same bits in any batch, which is slower.
        bias: It is added to the scaled scores.
        kv_mask: In place of a bias, `[B or 1, 1, 1, keys]`. False hides a key; a float is added."""

@overload
def sdpa_torch(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    *,
    scale: float | None = None,
    is_causal: bool = False,
    causal_bottom_right: bool = False,
    window_left: int = -1,
    window_right: int = -1,
    sinks: torch.Tensor | None = None,
    seq_len_q: torch.Tensor | None = None,
    seq_len_kv: torch.Tensor | None = None,
    cu_seqlens_q: torch.Tensor | None = None,
    cu_seqlens_kv: torch.Tensor | None = None,
    max_seqlen_q: int = 0,
    max_seqlen_kv: int = 0,
    return_lse: Literal[False] = False,
    block_table: torch.Tensor | None = None,
    batch_invariant: bool = False,
    bias: torch.Tensor | None = None,
    kv_mask: torch.Tensor | None = None,
) -> torch.Tensor:
    """Attention on `[B, H, S, D]` tensors, or on packed `[tokens, H, D]` ones.

    Args:
        scale: The factor of the scores. It defaults to `1 / sqrt(D)`.
        is_causal: Whether to hide the keys after the diagonal.
        causal_bottom_right: Whether the diagonal starts at the bottom right.
        window_left: A query sees so many keys up to the diagonal, which counts as one. -1 is all.
        window_right: It sees so many after the diagonal.
        sinks: A logit for each head, which joins the sum of each of its rows.
        seq_len_q: How many queries each sequence has.
        seq_len_kv: How many keys.
        cu_seqlens_q: For packed queries, where each sequence starts, and then their total.
        cu_seqlens_kv: The same for the keys.
        max_seqlen_q: It has nothing to change here, where work follows the real lengths.
        max_seqlen_kv: Nor has this.
        return_lse: Whether to return each row's log-sum-exp too, in a last axis of size 1.
        block_table: Each sequence's pages. The key and the value are then `[pages, rows, H, D]`.
        batch_invariant: Whether a row must get the same bits in any batch, which is slower.
        bias: It is added to the scaled scores.
        kv_mask: In place of a bias, `[B or 1, 1, 1, keys]`. False hides a key; a float is added."""

@overload
def sdpa_torch(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    *,
    scale: float | None = None,
    is_causal: bool = False,
    causal_bottom_right: bool = False,
    window_left: int = -1,
    window_right: int = -1,
    sinks: torch.Tensor | None = None,
    seq_len_q: torch.Tensor | None = None,
    seq_len_kv: torch.Tensor | None = None,
    cu_seqlens_q: torch.Tensor | None = None,
    cu_seqlens_kv: torch.Tensor | None = None,
    max_seqlen_q: int = 0,
    max_seqlen_kv: int = 0,
    return_lse: bool = False,
    block_table: torch.Tensor | None = None,
    batch_invariant: bool = False,
    bias: torch.Tensor | None = None,
    kv_mask: torch.Tensor | None = None,
) -> torch.Tensor | tuple[torch.Tensor, torch.Tensor]:
    """Attention on `[B, H, S, D]` tensors, or on packed `[tokens, H, D]` ones.

    Args:
        scale: The factor of the scores. It defaults to `1 / sqrt(D)`.
        is_causal: Whether to hide the keys after the diagonal.
        causal_bottom_right: Whether the diagonal starts at the bottom right.
        window_left: A query sees so many keys up to the diagonal, which counts as one. -1 is all.
        window_right: It sees so many after the diagonal.
        sinks: A logit for each head, which joins the sum of each of its rows.
        seq_len_q: How many queries each sequence has.
        seq_len_kv: How many keys.
        cu_seqlens_q: For packed queries, where each sequence starts, and then their total.
        cu_seqlens_kv: The same for the keys.
        max_seqlen_q: It has nothing to change here, where work follows the real lengths.
        max_seqlen_kv: Nor has this.
        return_lse: Whether to return each row's log-sum-exp too, in a last axis of size 1.
        block_table: Each sequence's pages. The key and the value are then `[pages, rows, H, D]`.
        batch_invariant: Whether a row must get the same bits in any batch, which is slower.
        bias: It is added to the scaled scores.
        kv_mask: In place of a bias, `[B or 1, 1, 1, keys]`. False hides a key; a float is added."""

class tensor(_tensor):
    """A tensor of a `pygraph`. Its getters also give what validation inferred.

    Attributes:
        name: What messages and the `Graph` wrapper call it.
        data_type: The type of its elements.
        dim: The size of each axis.
        stride: For each axis, the distance in elements from one index to the next.
        uid: A number that can be its key in `execute`.
        is_virtual: Whether it is an intermediate result, which has no buffer.
        is_pass_by_value: Whether it is one number on the host.
        alignment: A promise that its buffer starts on a multiple of so many bytes.
        ragged_offset: For attention, a tensor that says where in the buffer each sequence starts.
        ragged_offset_multiplier: The elements that one step of `ragged_offset` stands for.
        reordering_type: How its buffer is tiled. `F8_128x4` works for block scales.
        vector_count: Only 1 is implemented.
        vector_dimension: The axis of the vectors."""

    name: str
    """What messages and the `Graph` wrapper call it."""
    data_type: hipdnn_py.cudnn.enums.data_type
    """The type of its elements."""
    dim: list[int]
    """The size of each axis."""
    stride: list[int]
    """For each axis, the distance in elements from one index to the next."""
    uid: int | None
    """A number that can be its key in `execute`."""
    is_virtual: bool
    """Whether it is an intermediate result, which has no buffer."""
    is_pass_by_value: bool
    """Whether it is one number on the host."""
    alignment: int
    """A promise that its buffer starts on a multiple of so many bytes."""
    ragged_offset: tensor | None
    """For attention, a tensor that says where in the buffer each sequence starts."""
    ragged_offset_multiplier: int
    """The elements that one step of `ragged_offset` stands for."""
    reordering_type: hipdnn_py.cudnn.enums.tensor_reordering
    """How its buffer is tiled. `F8_128x4` works for block scales."""
    vector_count: int
    """Only 1 is implemented."""
    vector_dimension: int
    """The axis of the vectors."""
    def get_alignment(self) -> int:
        """Returns `alignment`. A promise that its buffer starts on a multiple of so many bytes."""
    def get_data_type(self) -> hipdnn_py.cudnn.enums.data_type:
        """The type that was set, or else inferred."""
    def get_dim(self) -> list[int]:
        """The dims that were set, or else inferred."""
    def get_has_compile_time_constant(self) -> bool:
        """Whether `tensor_scalar` made it as a `COMPILE_TIME_CONST`."""
    def get_is_pass_by_value(self) -> bool:
        """Returns `is_pass_by_value`. Whether it is one number on the host."""
    def get_is_virtual(self) -> bool:
        """Returns `is_virtual`. Whether it is an intermediate result, which has no buffer."""
    def get_name(self) -> str:
        """Returns `name`. What messages and the `Graph` wrapper call it."""
    def get_ragged_offset(self) -> tensor | None:
        """Returns `ragged_offset`. For attention, a tensor that says where in the buffer each sequence starts."""
    def get_ragged_offset_multiplier(self) -> int:
        """Returns `ragged_offset_multiplier`. The elements that one step of `ragged_offset` stands for."""
    def get_reordering_type(self) -> hipdnn_py.cudnn.enums.tensor_reordering:
        """Returns `reordering_type`. How its buffer is tiled. `F8_128x4` works for block scales."""
    def get_stride(self) -> list[int]:
        """The strides that were set, or else inferred."""
    def get_uid(self) -> int:
        """Returns `uid`, or 0 if it has none yet."""
    def get_vector_count(self) -> int:
        """Returns `vector_count`. Only 1 is implemented."""
    def get_vector_dimension(self) -> int:
        """Returns `vector_dimension`. The axis of the vectors."""
    def set_alignment(self, value: int) -> Self:
        """Sets `alignment`, and returns self. A promise that its buffer starts on a multiple of so many bytes."""
    def set_data_type(
        self,
        data_type: hipdnn_py.cudnn.enums.data_type
        | torch.dtype = hipdnn_py.cudnn.enums.data_type.NOT_SET,
    ) -> Self:
        """Sets `data_type`, and returns self."""
    def set_dim(self, value: collections.abc.Iterable[int]) -> Self:
        """Sets `dim`, and returns self. The size of each axis."""
    def set_is_pass_by_value(self, value: bool) -> Self:
        """Sets `is_pass_by_value`, and returns self. Whether it is one number on the host."""
    def set_is_virtual(self, value: bool) -> Self:
        """Sets `is_virtual`, and returns self. Whether it is an intermediate result, which has no buffer."""
    def set_name(self, value: str) -> Self:
        """Sets `name`, and returns self. What messages and the `Graph` wrapper call it."""
    def set_output(self, is_output: bool) -> Self:
        """Gives an op's result a buffer in `execute`, or makes it virtual again."""
    def set_ragged_offset(self, value: tensor | None) -> Self:
        """Sets `ragged_offset`, and returns self. For attention, a tensor that says where in the buffer each sequence starts."""
    def set_ragged_offset_multiplier(self, value: int) -> Self:
        """Sets `ragged_offset_multiplier`, and returns self. The elements that one step of `ragged_offset` stands for."""
    def set_reordering_type(self, value: hipdnn_py.cudnn.enums.tensor_reordering) -> Self:
        """Sets `reordering_type`, and returns self. How its buffer is tiled. `F8_128x4` works for block scales."""
    def set_stride(self, value: collections.abc.Iterable[int]) -> Self:
        """Sets `stride`, and returns self. For each axis, the distance in elements from one index to the next."""
    def set_uid(self, value: int | None) -> Self:
        """Sets `uid`, and returns self. A number that can be its key in `execute`."""
    def set_vector_count(self, value: int) -> Self:
        """Sets `vector_count`, and returns self. Only 1 is implemented."""
    def set_vector_count_and_dimension(self, count: int, dimension: int) -> Self:
        """Sets both fields, and returns self."""
    def set_vector_dimension(self, value: int) -> Self:
        """Sets `vector_dimension`, and returns self. The axis of the vectors."""

Tensor = tensor
