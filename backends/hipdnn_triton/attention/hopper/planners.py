"""Which problems the Hopper kernels take."""

from hipdnn_py.dispatch.engine import supported_if
from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import FNUZ_TYPES, DataType
from hipdnn_py.ir.attention import Attention, AttentionBackward, AttentionForward
from hipdnn_py.ir.sizes import is_tracing
from hipdnn_py.ir.values import FULL_ALIGNMENT, TensorSpec
from hipdnn_triton.attention import planning
from hipdnn_triton.attention.hopper import tilings
from hipdnn_triton.attention.hopper.decode.tilings import tiling_for
from hipdnn_triton.attention.hopper.tilings import HopperTiling
from hipdnn_triton.attention.portable.planners import DecodePlanner
from hipdnn_triton.attention.portable.tilings import MAX_HEAD_DIM, widths
from hipdnn_triton.attention.signatures import (
    AttentionSignature,
    AttentionTiling,
    attention_signature,
)
from hipdnn_triton.common.engine import Planner
from hipdnn_triton.common.support import check_is_hopper, gluon_module
from hipdnn_triton.runtime.launch import TritonStep

_MAX_FORWARD_HEAD_DIM, _MAX_BACKWARD_HEAD_DIM = 512, 256
_MAX_FP8_HEAD_DIM = 128
_NARROWEST_DECODE = 64  # The rows of a wgmma, which are the columns of V there.
_FEWEST_DECODED_BYTES, _WIDE_HEAD = 2**25, 256
_DECODE_OPTIONS = ("varlen", "paged", "sink")
_FP8_BACKWARD_OPTIONS = ("varlen", "scaled", "sink")
_PAGE_UNIT = 8  # The rows over which a swizzle repeats.


class HopperForwardPlanner(Planner[AttentionForward, HopperTiling]):
    def check(self) -> None:
        _check(self.problem, self.target, _MAX_FORWARD_HEAD_DIM)

    def signature(self) -> AttentionSignature:
        return attention_signature("fwd", self.problem)

    def tilings(self) -> list[HopperTiling]:
        return tilings.forward(self.problem)

    def step(self, tiling: HopperTiling) -> TritonStep:
        launches = gluon_module("attention.hopper.forward.launches")
        return launches.forward_step(self.problem, self.target, tiling)


class HopperDecodePlanner(DecodePlanner):
    def check(self) -> None:
        problem = self.problem
        super().check()
        _check(problem, self.target, MAX_HEAD_DIM)
        supported_if(problem.q.torch_type.itemsize == 2, "it is for HALF and BFLOAT16")
        qk_width, v_width = widths(problem)
        supported_if(
            qk_width == v_width >= _NARROWEST_DECODE,
            "K and V must fill tiles of one width, from 64",
        )
        # It starts a microsecond later, and for each new size the host must encode descriptors.
        is_large = not is_tracing() and problem.k.span_bytes >= _FEWEST_DECODED_BYTES
        supported_if(is_large or qk_width > _WIDE_HEAD, "it is for large caches or wide heads")
        _check_options(problem, _DECODE_OPTIONS)

    def tilings(self) -> list[AttentionTiling]:
        return [tiling_for(self.problem)]

    def step(self, tiling: AttentionTiling) -> TritonStep:
        launches = gluon_module("attention.hopper.decode.launches")
        return launches.decode_step(self.problem, self.target, tiling)


class HopperBackwardPlanner(Planner[AttentionBackward, HopperTiling]):
    """Where the gradients take several launches, the first is the one that is tuned."""

    def check(self) -> None:
        _check(self.problem, self.target, _MAX_BACKWARD_HEAD_DIM)
        supported_if(not planning.is_all_fp8(self.problem), "it is for HALF and BFLOAT16")
        supported_if("scaled" not in self.problem.options, "it takes none of FP8's factors")

    def signature(self) -> AttentionSignature:
        first = tilings.gradients_by_launch(self.problem)[0]
        return attention_signature(tilings.backward_kernel_name(first), self.problem)

    def tilings(self) -> list[HopperTiling]:
        return tilings.backward(self.problem, tilings.gradients_by_launch(self.problem)[0])

    def step(self, tiling: HopperTiling) -> TritonStep:
        first, *others = tilings.gradients_by_launch(self.problem)
        chosen = {first: tiling}
        for gradients in others:
            chosen[gradients] = tilings.backward(self.problem, gradients)[0]
        launches = gluon_module("attention.hopper.backward.launches")
        return launches.backward_step(self.problem, self.target, chosen)


class HopperFp8BackwardPlanner(Planner[AttentionBackward, HopperTiling]):
    def check(self) -> None:
        problem = self.problem
        supported_if(planning.is_all_fp8(problem), "it is for Q, K, V and dO in FP8")
        _check(problem, self.target, _MAX_FP8_HEAD_DIM)
        supported_if(not problem.deterministic, "it sums dQ in any order")
        _check_options(problem, _FP8_BACKWARD_OPTIONS)
        for port in ("dk", "dv"):  # Threads would trade narrow values through shared memory.
            is_wide = problem.tensors[port].data_type is DataType.FLOAT
            supported_if(
                is_wide or tilings.can_store_by_tma(port, problem), f"TMA cannot store {port}"
            )

    def signature(self) -> AttentionSignature:
        return attention_signature("bwd_fp8", self.problem)

    def tilings(self) -> list[HopperTiling]:
        return [tilings.fp8_backward(self.problem)]

    def step(self, tiling: HopperTiling) -> TritonStep:
        launches = gluon_module("attention.hopper.backward.fp8.launches")
        return launches.backward_step(self.problem, self.target, tiling)


def _check_options(problem: Attention, taken: tuple[str, ...]) -> None:
    others = [name for name in problem.options if name not in taken]
    supported_if(not others, f"it does not take {', '.join(others)}")


def _check(problem: Attention, target: Target, max_head_dim: int) -> None:
    check_is_hopper(target)
    planning.check_limits(problem, target, max_head_dim)
    q_type, is_fp8 = problem.q.data_type, planning.is_all_fp8(problem)
    supported_if(q_type is not DataType.FLOAT, "q has type FLOAT, not HALF, BFLOAT16 or FP8")
    types = {tensor.data_type for tensor in problem.tensors.values()}
    supported_if(types.isdisjoint(FNUZ_TYPES), "it takes no FNUZ type")
    if is_fp8:
        _check_fp8(problem)
    for port, tensor in problem.operands.items():
        supported_if(
            is_fp8 or tensor.data_type is q_type,
            f"{port} has type {tensor.data_type.name}, and q has {q_type.name}",
        )
        _check_tma_can_load(port, tensor, problem)


def _check_fp8(problem: Attention) -> None:
    head_dim = max(problem.qk_dim, problem.v_dim)
    supported_if(head_dim <= _MAX_FP8_HEAD_DIM, f"in FP8, head dims end at {_MAX_FP8_HEAD_DIM}")
    supported_if(not problem.page_tables, "in FP8 it takes no pages")
    supported_if(
        tilings.values_per_score(problem) == 0,
        "in FP8 it has no registers for dropout, or for a tensor with a value for each score",
    )


def _check_tma_can_load(port: str, tensor: TensorSpec, problem: Attention) -> None:
    supported_if(
        tilings.has_tma_strides(tensor),
        f"{port} has strides {list(tensor.strides)}; TMA needs a last stride of 1, and the "
        "others multiples of 16 bytes",
    )
    supported_if(
        port not in problem.page_tables or tensor.dims[2] % _PAGE_UNIT == 0,
        f"{port} has pages of {tensor.dims[2]}, which is no multiple of {_PAGE_UNIT}",
    )
    supported_if(tensor.alignment == FULL_ALIGNMENT, f"{port} is not aligned to 16 bytes")
    supported_if(tilings.is_in_reach(tensor, problem), f"{port} spans more than 2^33 elements")
