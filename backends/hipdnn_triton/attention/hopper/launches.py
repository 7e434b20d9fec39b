"""Tile choices and launches for the Hopper kernels."""

import torch
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.nvidia.hopper import TensorDescriptor
from triton.runtime.jit import MockTensor

from hipdnn_py import layout
from hipdnn_py.dispatch.target import Target
from hipdnn_py.nodes.sdpa.problem import AttentionBackward, AttentionForward
from hipdnn_py.tensor import TensorSpec
from hipdnn_triton.arguments import Descriptor, Pointer, Scratch
from hipdnn_triton.attention import planning
from hipdnn_triton.attention.geometry import shape_of
from hipdnn_triton.attention.head_groups import plan_head_groups
from hipdnn_triton.attention.hopper import backward, backward_passes, forward
from hipdnn_triton.attention.keys import RowTiling, Tiling, padded_width, signature_of
from hipdnn_triton.attention.planning import cdiv
from hipdnn_triton.compat import compile_time
from hipdnn_triton.launch import Launch, TritonStep, first_that_fits
from hipdnn_triton.views import view_of


def forward_step(problem: AttentionForward, target: Target) -> TritonStep:
    qk_width, v_width = (padded_width(dim, at_least=64) for dim in (problem.qk_dim, problem.v_dim))
    tiling = Tiling("hopper", 128, 128, qk_width, v_width, 8, 2)
    order = planning.query_tile_order(problem, tiling.queries)
    scratch, launches, counter = Scratch(), [], None
    if order.total > target.processors:
        counter = Pointer(scratch.reserve((1,), torch.int32))
        signature = signature_of("fwd_reset", problem)
        kernel, arguments = forward.sdpa_forward_reset, {"counter": counter}
        launches.append(Launch(kernel, signature, RowTiling(1, 1), 1, arguments, {"num_warps": 1}))
    main = Launch(
        forward.sdpa_forward_hopper,
        signature_of("fwd", problem),
        tiling,
        min(order.total, target.processors),
        {
            "q": _tile_descriptor(problem.q, 64, qk_width),
            "k": _tile_descriptor(problem.k, tiling.keys, qk_width),
            "v": _tile_descriptor(problem.v, tiling.keys, v_width),
            "o": view_of(problem.o, v_width),
            "stats": view_of(problem.stats),
            "counter": counter,
            "shape": shape_of(problem),
            "order": order,
            "scale": planning.forward_scale(problem),
            "TILE": compile_time(tiling),
        },
        {"num_warps": 4, "maxnreg": 168},
    )
    return TritonStep([*launches, first_that_fits([main], target)], scratch.size, target)


def backward_step(problem: AttentionBackward, target: Target) -> TritonStep:
    width = padded_width(max(problem.qk_dim, problem.v_dim), at_least=64)
    tiling = Tiling("hopper", 8192 // width, 128, width, width, 8, 2)
    tiles = problem.batch * problem.heads * cdiv(problem.queries, tiling.queries)
    scratch = Scratch()
    dq_sums = scratch.reserve((tiles, tiling.queries, width), torch.float32)
    stats, delta = (scratch.reserve((tiles * tiling.queries,), torch.float32) for _ in range(2))
    groups = plan_head_groups(problem, target, scratch)
    order = planning.key_tile_order(problem, tiling.keys, groups.heads_per_block)
    common = {
        "dq_sums": Pointer(dq_sums),
        "counter": Pointer(scratch.reserve((1,), torch.int32)),
        "shape": shape_of(problem, transposed=True),
        "scale": planning.scale_argument(problem),
        "TILE": compile_time(tiling),
    }
    prepare = Launch(
        backward_passes.sdpa_backward_prepare,
        signature_of("bwd_prepare", problem),
        RowTiling(tiling.queries, 8),
        tiles,
        {
            **common,
            "o": view_of(problem.o, width),
            "do": view_of(problem.do, width),
            "stats": view_of(problem.stats),
            "padded_stats": Pointer(stats),
            "delta": Pointer(delta),
        },
        {"num_warps": 8},
    )
    main = Launch(
        backward.sdpa_backward_hopper,
        signature_of("bwd", problem),
        tiling,
        min(order.total, target.processors),
        {
            **common,
            "q": _tile_descriptor(problem.q, tiling.queries, width),
            "k": _tile_descriptor(problem.k, tiling.keys, width),
            "v": _tile_descriptor(problem.v, tiling.keys, width),
            "do": _tile_descriptor(problem.do, tiling.queries, width),
            "stats": _descriptor(stats, [tiling.queries], swizzle_bytes=0),
            "delta": _descriptor(delta, [tiling.queries], swizzle_bytes=0),
            "dk": view_of(groups.dk, width),
            "dv": view_of(groups.dv, width),
            "order": order,
            "heads_per_block": groups.heads_per_block,
        },
        {"num_warps": 4, "maxnreg": 168},
    )
    finish = Launch(
        backward_passes.sdpa_backward_finish,
        signature_of("bwd_finish", problem),
        RowTiling(64, 4),
        2 * tiles,
        {**common, "dq": view_of(problem.dq, width)},
        {"num_warps": 4},
    )
    launches = [prepare, first_that_fits([main], target), finish, *groups.final_launches]
    return TritonStep(launches, scratch.size, target)


def _tile_descriptor(tensor: TensorSpec, rows: int, columns: int) -> Descriptor:
    return _descriptor(tensor, [1, 1, rows, columns], swizzle_bytes=128)


def _descriptor(tensor: TensorSpec, box: list[int], swizzle_bytes: int) -> Descriptor:
    shared_layout = gl.NVMMASharedLayout(swizzle_bytes, 8 * tensor.torch_type.itemsize, len(box))
    strides = list(layout.effective_strides(tensor.dims, tensor.strides))
    base = MockTensor(tensor.torch_type)
    return Descriptor(
        tensor, TensorDescriptor(base, list(tensor.dims), strides, box, shared_layout)
    )
