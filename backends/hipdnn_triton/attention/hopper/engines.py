"""Which problems the Hopper kernels take."""

from hipdnn_py.dispatch.engine import supported_if
from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import returns_error
from hipdnn_py.ir import layout
from hipdnn_py.ir.attention import Attention, AttentionBackward, AttentionForward
from hipdnn_py.ir.values import FULL_ALIGNMENT, TensorSpec
from hipdnn_triton.attention import planning
from hipdnn_triton.attention.hopper import tilings
from hipdnn_triton.attention.keys import signature_of
from hipdnn_triton.common.support import check_is_hopper, gluon_module, suits_tma
from hipdnn_triton.runtime.launch import TritonStep, keys_of, narrowed_to

_MAX_HEAD_DIM, _MAX_FP8_HEAD_DIM = 256, 128
_PAGE_UNIT = 8  # The rows over which a swizzle repeats.
_MAX_SPAN_WITH_LENGTHS = 2**33  # A sequence is found by a 32-bit count of 16-byte steps.


class _HopperEngine:
    priority = 20

    @returns_error
    def check_support(self, problem: Attention, target: Target) -> None:
        check_is_hopper(target)
        planning.check_triton_can_run(problem, target)
        head_dim = max(problem.qk_dim, problem.v_dim)
        supported_if(
            head_dim <= _MAX_HEAD_DIM, f"the head dim is {head_dim}; the limit is {_MAX_HEAD_DIM}"
        )
        q_type, is_fp8 = problem.q.data_type, planning.is_all_fp8(problem)
        supported_if(q_type is not DataType.FLOAT, "q has type FLOAT, not HALF, BFLOAT16 or FP8")
        if is_fp8:
            _check_fp8(problem, head_dim)
        for port, tensor in problem.operands.items():
            supported_if(
                is_fp8 or tensor.data_type is q_type,
                f"{port} has type {tensor.data_type.name}, and q has {q_type.name}",
            )
            _check_tma_can_load(port, tensor, problem)


class HopperForward(_HopperEngine):
    name = "hopper_sdpa_fwd"
    problem_type = AttentionForward

    def candidates(self, problem: AttentionForward, target: Target) -> list[KernelKey]:
        return keys_of(signature_of("fwd", problem), tilings.forward(problem), target)

    def build(
        self, problem: AttentionForward, target: Target, kernel: KernelKey | None
    ) -> TritonStep:
        tiling = next(narrowed_to(kernel, tilings.forward(problem)))
        return gluon_module("attention.hopper.launches").forward_step(problem, target, tiling)


class HopperBackward(_HopperEngine):
    name = "hopper_sdpa_bwd"
    problem_type = AttentionBackward

    def candidates(self, problem: AttentionBackward, target: Target) -> list[KernelKey]:
        main = tilings.gradients_by_launch(problem)[0]
        signature = signature_of(f"bwd_{''.join(main)}", problem)
        return keys_of(signature, tilings.backward(problem, main), target)

    def build(
        self, problem: AttentionBackward, target: Target, kernel: KernelKey | None
    ) -> TritonStep:
        main, *others = tilings.gradients_by_launch(problem)
        chosen = {main: next(narrowed_to(kernel, tilings.backward(problem, main)))}
        chosen |= {gradients: tilings.backward(problem, gradients)[0] for gradients in others}
        return gluon_module("attention.hopper.launches").backward_step(problem, target, chosen)


def _check_fp8(problem: Attention, head_dim: int) -> None:
    supported_if(head_dim <= _MAX_FP8_HEAD_DIM, f"in FP8, head dims end at {_MAX_FP8_HEAD_DIM}")
    supported_if(not problem.page_tables, "in FP8 it takes no pages")
    supported_if(
        not (problem.dropout or tilings.values_per_score(problem)),
        "in FP8 it has no registers for dropout, or for a tensor with a value for each score",
    )


def _check_tma_can_load(port: str, tensor: TensorSpec, problem: Attention) -> None:
    *outer_strides, last_stride = tensor.effective_strides
    outer_bytes = [stride * tensor.torch_type.itemsize for stride in outer_strides]
    supported_if(
        last_stride == 1 and all(map(suits_tma, outer_bytes)),
        f"{port} has strides {list(tensor.strides)}; TMA needs a last stride of 1, and the "
        "others multiples of 16 bytes",
    )
    supported_if(
        port not in problem.page_tables or tensor.dims[2] % _PAGE_UNIT == 0,
        f"{port} has pages of {tensor.dims[2]}, which is no multiple of {_PAGE_UNIT}",
    )
    supported_if(tensor.alignment == FULL_ALIGNMENT, f"{port} is not aligned to 16 bytes")
    supported_if(
        not problem.has_variable_lengths
        or layout.span(tensor.dims, tensor.effective_strides) <= _MAX_SPAN_WITH_LENGTHS,
        f"{port} spans more than 2^33 elements",
    )
