"""Which problems the Hopper kernels take."""

import importlib
from typing import Any

from hipdnn_py import layout
from hipdnn_py.dispatch.engine import supported_if
from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import ErrorCode, HipdnnError, question
from hipdnn_py.nodes.sdpa.problem import Attention, AttentionBackward, AttentionForward
from hipdnn_py.tensor import FULL_ALIGNMENT, TensorSpec
from hipdnn_triton.attention import planning
from hipdnn_triton.compat import INTERPRETED
from hipdnn_triton.launch import TritonStep

_MAX_HEAD_DIM = 256
_MAX_TMA_STRIDE_BYTES = 2**40
_MAX_SPAN_WITH_LENGTHS = 2**33  # A sequence is found by a 32-bit count of 16-byte steps.


class _HopperEngine:
    priority = 20

    @question
    def check_support(self, problem: Attention, target: Target) -> None:
        supported_if(target.arch == "sm_90", f"it needs an sm_90 GPU, not {target.arch}")
        supported_if(not INTERPRETED, "the interpreter cannot run Gluon")
        planning.check_triton_can_run(problem, target)
        head_dim = max(problem.qk_dim, problem.v_dim)
        supported_if(
            head_dim <= _MAX_HEAD_DIM, f"the head dim is {head_dim}; the limit is {_MAX_HEAD_DIM}"
        )
        q_type = problem.q.data_type
        supported_if(
            q_type in (DataType.HALF, DataType.BFLOAT16),
            f"q has type {q_type.name}, not HALF or BFLOAT16",
        )
        for port, tensor in problem.operands.items():
            supported_if(
                tensor.data_type is q_type,
                f"{port} has type {tensor.data_type.name}, and q has {q_type.name}",
            )
            _check_tma_can_load(port, tensor, problem)


class HopperForward(_HopperEngine):
    name = "hopper_sdpa_fwd"
    problem_type = AttentionForward

    def build(self, problem: AttentionForward, target: Target) -> TritonStep:
        return _launches().forward_step(problem, target)


class HopperBackward(_HopperEngine):
    name = "hopper_sdpa_bwd"
    problem_type = AttentionBackward

    def build(self, problem: AttentionBackward, target: Target) -> TritonStep:
        return _launches().backward_step(problem, target)


def _launches() -> Any:
    """Imported late: Gluon is experimental, and a change to it must not stop the portable tier."""
    try:
        return importlib.import_module("hipdnn_triton.attention.hopper.launches")
    except (ImportError, AttributeError) as failure:
        message = f"this Triton's Gluon lacks something that the kernels use ({failure})"
        raise HipdnnError(ErrorCode.GRAPH_EXECUTION_PLAN_CREATION_FAILED, message) from failure


def _check_tma_can_load(port: str, tensor: TensorSpec, problem: Attention) -> None:
    *outer_strides, last_stride = tensor.effective_strides
    outer_bytes = [stride * tensor.torch_type.itemsize for stride in outer_strides]
    supported_if(
        last_stride == 1
        and all(
            size % FULL_ALIGNMENT == 0 and size < _MAX_TMA_STRIDE_BYTES for size in outer_bytes
        ),
        f"{port} has strides {list(tensor.strides)}; TMA needs a last stride of 1, and the "
        "others multiples of 16 bytes",
    )
    supported_if(tensor.alignment == FULL_ALIGNMENT, f"{port} is not aligned to 16 bytes")
    supported_if(
        not problem.has_variable_lengths
        or layout.span(tensor.dims, tensor.effective_strides) <= _MAX_SPAN_WITH_LENGTHS,
        f"{port} spans more than 2^33 elements",
    )
