"""Attention through our graphs and through PyTorch's backends, behind one interface."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

from hipdnn_py.bench.workloads import Workload
from hipdnn_py.graph import Graph

OURS = "hipdnn_py"

# One pass, ready to run. It returns O, or dQ, dK and dV.
Pass = Callable[[], Sequence[torch.Tensor]]
Tensors = Sequence[torch.Tensor]


def graph_pass(workload: Workload, inputs: Tensors, backward: bool, backend: str) -> Pass:
    q, k, v, do = inputs
    forward = _built("sdpa", (q, k, v), backend, causal_mask=workload.causal, generate_stats=True)
    if not backward:
        return lambda: forward()[:1]
    o, stats = forward()
    return _built("sdpa_backward", (q, k, v, o, do, stats), backend, causal_mask=workload.causal)


def peer_pass(peer: str, workload: Workload, inputs: Tensors, backward: bool) -> Pass:
    """Inputs require gradients in both passes, so that the peers too write their stats."""
    *qkv, do = (tensor.detach() for tensor in inputs)
    attend = functools.partial(PEERS[peer](workload), *(t.requires_grad_() for t in qkv))
    if not backward:
        return lambda: [attend()]
    o = attend()
    return lambda: torch.autograd.grad(o, qkv, do, retain_graph=True)


def _built(op: str, buffers: Tensors, backend: str, **options: Any) -> Pass:
    graph = Graph(io_data_type=buffers[0].dtype)
    pack = {graph.tensor_like(buffer): buffer for buffer in buffers}
    outputs = [output.set_output(True) for output in getattr(graph, op)(*pack, **options)]
    graph.build(backend=backend)

    def run() -> list[torch.Tensor]:
        results = graph.execute(pack)
        return [results[output] for output in outputs]

    return run


def _pytorch(backend: SDPBackend, workload: Workload) -> Callable[..., torch.Tensor]:
    def attend(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        with sdpa_kernel(backend):
            return torch.nn.functional.scaled_dot_product_attention(
                q, k, v, is_causal=workload.causal
            )

    return attend


def _flex(workload: Workload) -> Callable[..., Any]:
    # Past a few shapes, Dynamo would stop compiling and run the unfused form.
    torch.compiler.reset()
    torch._functorch.config.donated_buffer = False  # Or backward could run only once.
    block_mask = None
    if workload.causal:
        block_mask = torch.compile(create_block_mask, dynamic=False)(
            lambda batch, head, query, key: query >= key,
            None,
            None,
            workload.length,
            workload.length,
        )
    return functools.partial(torch.compile(flex_attention, dynamic=False), block_mask=block_mask)


PEERS: dict[str, Callable[[Workload], Callable[..., Any]]] = {
    "cudnn": functools.partial(_pytorch, SDPBackend.CUDNN_ATTENTION),
    "flash": functools.partial(_pytorch, SDPBackend.FLASH_ATTENTION),
    "flex": _flex,
}
