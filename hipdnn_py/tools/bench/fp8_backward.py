"""Attention's backward pass with every tensor in FP8, and with cuDNN's factors and amaxes."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import attrs
import torch

from hipdnn_py import Graph, Tensor
from hipdnn_py.tools.bench.attention.ours import forward_pass, graph_pass
from hipdnn_py.tools.bench.attention.workloads import Inputs, Pass, Workload
from hipdnn_py.tools.bench.contest import OURS, Row, check_close, contest
from hipdnn_py.tools.bench.graphs import CudnnGraph

_FP8 = torch.float8_e4m3fn
# Each brings its tensor near the top of FP8's range. `dp` is cuDNN's name for the scores' gradient.
_SCALES = {"o": 32.0, "s": 256.0, "dp": 256.0, "dq": 32.0, "dk": 32.0, "dv": 32.0}
_GRADIENTS = ("dq", "dk", "dv")
# The gradients have three bits, and in cuDNN so have P and dS.
_OUR_ERROR, _PEER_ERROR = 5e-2, 2e-1

SUITES = {
    "standard": [
        Workload(16384 // length, 16, length, 128, causal)
        for length in (4096, 16384)
        for causal in (False, True)
    ]
}
Buffers = dict[str, torch.Tensor]


def _buffers(workload: Workload, inputs: Inputs) -> Buffers:
    """By port, in the order of cuDNN's arguments."""
    q, k, v, do, _ = inputs
    o, stats = forward_pass(workload, inputs)()

    tensors = {"q": q, "k": k, "v": v, "o": o * _SCALES["o"], "do": do}
    factors = {f"descale_{port}": 1 / _SCALES.get(port, 1) for port in (*tensors, "s", "dp")}
    factors |= {f"scale_{port}": _SCALES[port] for port in ("s", *_GRADIENTS, "dp")}
    return {
        **{port: one.to(_FP8) for port, one in tensors.items()},
        "stats": stats,
        **{port: stats.new_full([1] * 4, factor) for port, factor in factors.items()},
    }


def _ours(workload: Workload, buffers: Buffers) -> Pass:
    graph = Graph(io_data_type=_FP8)
    ports: dict[str, Any] = {port: graph.tensor_like(one) for port, one in buffers.items()}
    pack = {ports[port]: one for port, one in buffers.items()}
    ports |= {f"amax_{port}": Tensor() for port in (*_GRADIENTS, "dp")}
    gradients = graph.sdpa_backward(**ports, causal_mask=workload.causal)
    for gradient in gradients:
        gradient.set_output(True)
    graph.build()
    return lambda: [*map(graph.execute(pack).__getitem__, gradients)]


def _cudnn_graph(workload: Workload, inputs: Inputs, buffers: Buffers) -> Pass:
    peer = CudnnGraph("FP8_E4M3")
    results = peer.graph.sdpa_fp8_backward(
        *map(peer.input, buffers.values()),
        attn_scale=workload.head_dim**-0.5,
        use_causal_mask=workload.causal,
    )
    gradients = [torch.empty_like(buffers[port]) for port in "qkv"]
    amaxes = [torch.zeros_like(buffers["scale_s"]) for _ in results[3:]]
    outputs = {
        peer.output(*both): both[1] for both in zip(results, gradients + amaxes, strict=True)
    }
    peer.build()
    workspace = peer.new_workspace()

    def run() -> list[torch.Tensor]:
        peer.execute(outputs, workspace)
        return gradients

    return run


def _in_bfloat16(workload: Workload, inputs: Inputs, buffers: Buffers) -> Pass:
    """Our own backward pass, on the same values in bfloat16."""
    return graph_pass(workload, inputs, backward=True)


PEERS: dict[str, Callable[[Workload, Inputs, Buffers], Pass]] = {
    "cudnn_graph": _cudnn_graph,
    "dense_bf16": _in_bfloat16,
}


def measure(suite: str, workload: Workload, peers: Sequence[str]) -> Iterator[Row]:
    q, k, v, do = (one.to(_FP8).bfloat16() for one in workload.random_inputs()[:4])
    inputs = Inputs(q, k, v, do, bias=None)
    buffers = _buffers(workload, inputs)
    first_head = Inputs(q[:1, :1], k[:1, :1], v[:1, :1], do[:1, :1], bias=None)
    one_head = attrs.evolve(workload, batch=1, heads=1, kv_heads=1)
    expected = graph_pass(one_head, first_head, backward=True, backend="reference")()

    def check(who: str, gradients: Sequence[torch.Tensor]) -> None:
        for port, found, wanted in zip(_GRADIENTS, gradients, expected, strict=True):
            values = found[:1, :1].float() / (_SCALES[port] if found.dtype is _FP8 else 1)
            check_close(values, wanted, who, _OUR_ERROR if who == OURS else _PEER_ERROR)

    prepared = {name: functools.partial(PEERS[name], workload, inputs, buffers) for name in peers}
    work = workload.operations(backward=True) / 1e12
    yield Row(suite, workload, "TFLOP/s", *contest(_ours(workload, buffers), prepared, check, work))
