"""Tile choices and launches for the portable kernels."""

from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import torch
import triton.language as tl

from hipdnn_py.dispatch.engine import supported_if
from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import question
from hipdnn_py.nodes.sdpa.problem import Attention, AttentionBackward, AttentionForward
from hipdnn_py.tensor import TensorSpec
from hipdnn_triton.arguments import Scratch
from hipdnn_triton.attention import planning
from hipdnn_triton.attention.geometry import shape_of
from hipdnn_triton.attention.head_groups import plan_head_groups
from hipdnn_triton.attention.keys import Tiling, padded_width, signature_of
from hipdnn_triton.attention.order import Order
from hipdnn_triton.attention.portable import backward, forward
from hipdnn_triton.compat import compile_time
from hipdnn_triton.launch import Launch, TritonStep, first_that_fits
from hipdnn_triton.views import view_of

_MAX_HEAD_DIM = 512
_SMALLEST_TILE = 16  # What `tl.dot` takes.

# By the widest padded head dim: the rows that a block owns, the rows that it takes at each step,
# warps and pipeline stages. They keep the accumulators in registers.
_Table = Mapping[int, tuple[int, int, int, int]]
_FORWARD: _Table = {
    64: (128, 64, 4, 3),
    128: (128, 64, 8, 3),
    256: (128, 64, 8, 2),
    512: (32, 32, 8, 2),
}
_DQ: _Table = {64: (128, 64, 8, 3), 128: (128, 64, 8, 3), 256: (128, 32, 8, 2), 512: (32, 32, 8, 1)}
_DKDV: _Table = {64: (64, 64, 4, 3), 128: (128, 32, 8, 3), 256: (32, 64, 8, 2), 512: (16, 32, 8, 1)}
# Float32 runs on the plain arithmetic units, which hold both operands in registers too.
_FLOAT32: _Table = {
    64: (32, 32, 4, 2),
    128: (32, 32, 8, 2),
    256: (16, 16, 4, 1),
    512: (16, 16, 8, 1),
}


class _PortableEngine:
    priority = 10

    @question
    def check_support(self, problem: Attention, target: Target) -> None:
        planning.check_triton_can_run(problem, target)
        head_dim = max(problem.qk_dim, problem.v_dim)
        supported_if(
            head_dim <= _MAX_HEAD_DIM, f"the head dim is {head_dim}; the limit is {_MAX_HEAD_DIM}"
        )


class PortableForward(_PortableEngine):
    name = "portable_sdpa_fwd"
    problem_type = AttentionForward

    def build(self, problem: AttentionForward, target: Target) -> TritonStep:
        def launch(tiling: Tiling) -> Launch:
            order = planning.query_tile_order(problem, tiling.queries)
            arguments = {"stats": view_of(None), "scale": planning.forward_scale(problem)}
            kernel = forward.sdpa_forward_portable
            return _launch(kernel, "fwd", problem, problem.tensors, tiling, order, arguments)

        return TritonStep(
            [first_that_fits(map(launch, _tilings(problem, _FORWARD)), target)], 0, target
        )


class PortableBackward(_PortableEngine):
    name = "portable_sdpa_bwd"
    problem_type = AttentionBackward

    def build(self, problem: AttentionBackward, target: Target) -> TritonStep:
        scratch = Scratch()
        delta = scratch.reserve(problem.stats.dims, torch.float32)
        groups = plan_head_groups(problem, target, scratch)
        tensors = {**problem.tensors, "delta": delta, "dk": groups.dk, "dv": groups.dv}
        arguments = {
            "scale": planning.scale_argument(problem),
            "heads_per_block": groups.heads_per_block,
        }

        def dq_launch(tiling: Tiling) -> Launch:
            order = planning.query_tile_order(problem, tiling.queries)
            kernel = backward.sdpa_backward_dq_portable
            return _launch(kernel, "bwd_dq", problem, tensors, tiling, order, arguments)

        def dkdv_launch(transposed: Tiling) -> Launch:
            tiling = attrs.evolve(transposed, queries=transposed.keys, keys=transposed.queries)
            order = planning.key_tile_order(problem, tiling.keys, groups.heads_per_block)
            kernel = backward.sdpa_backward_dkdv_portable
            return _launch(kernel, "bwd_dkdv", problem, tensors, tiling, order, arguments)

        launches = [
            first_that_fits(map(dq_launch, _tilings(problem, _DQ)), target),
            first_that_fits(map(dkdv_launch, _tilings(problem, _DKDV)), target),
            *groups.final_launches,
        ]
        return TritonStep(launches, scratch.size, target)


def _operand_type(problem: Attention) -> Any:
    """What the products are computed from: the inputs' type, or float32 if they differ."""
    types = {spec.data_type for spec in problem.operands.values()}
    narrow = {DataType.HALF: tl.float16, DataType.BFLOAT16: tl.bfloat16}
    return narrow.get(types.pop(), tl.float32) if len(types) == 1 else tl.float32


def _tilings(problem: Attention, table: _Table) -> Iterator[Tiling]:
    """The preferred tiling, then ones that need less and less shared memory."""
    qk_width, v_width = (padded_width(d, _SMALLEST_TILE) for d in (problem.qk_dim, problem.v_dim))
    if _operand_type(problem) == tl.float32:
        table = _FLOAT32
    owned, walked, warps, stages = table[max(qk_width, v_width, 64)]
    while True:
        yield Tiling("portable", owned, walked, qk_width, v_width, warps, stages)
        if stages > 2:
            stages -= 1
        elif max(owned, walked) > _SMALLEST_TILE:
            owned, walked = max(owned // 2, _SMALLEST_TILE), max(walked // 2, _SMALLEST_TILE)
            warps = 4
        elif stages > 1:
            stages = 1
        else:
            return


def _launch(
    kernel: Any,
    name: str,
    problem: Attention,
    tensors: Mapping[str, TensorSpec],
    tiling: Tiling,
    order: Order,
    arguments: Mapping[str, Any],
) -> Launch:
    widths = {
        **dict.fromkeys(("q", "k", "dq", "dk"), tiling.qk_width),
        **dict.fromkeys(("v", "o", "do", "dv"), tiling.v_width),
    }
    arguments = {
        **arguments,
        **{port: view_of(spec, widths.get(port, 1)) for port, spec in tensors.items()},
        "shape": shape_of(problem, transposed=kernel is backward.sdpa_backward_dkdv_portable),
        "order": order,
        "TILE": compile_time(tiling),
        "OPERAND": tl.constexpr(_operand_type(problem)),
    }
    options = {"num_warps": tiling.warps, "num_stages": tiling.stages}
    return Launch(kernel, signature_of(name, problem), tiling, order.total, arguments, options)
