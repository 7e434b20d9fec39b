"""The other libraries. Each gives the op as a function, or as a whole run, or else None."""

import importlib
from collections.abc import Callable

import torch

from hipdnn_py.tools.bench.graphs import CudnnGraph
from hipdnn_py.tools.bench.rows.workloads import EPSILON, LINEAR_LOSS, OPS, Buffers, Workload

Function = Callable[..., torch.Tensor | Buffers | tuple[torch.Tensor, ...]]
Passes = Callable[[], Buffers]  # It returns the results, and then any gradients.


def listed(results: torch.Tensor | Buffers | tuple[torch.Tensor, ...]) -> Buffers:
    return [results] if isinstance(results, torch.Tensor) else list(results)


def passes(function: Function, inputs: Buffers, gradients: Buffers) -> Passes:
    """With the `gradients` of the results, it runs the backward pass too."""
    if not gradients:
        return lambda: listed(function(*inputs))
    leaves = [one.detach().requires_grad_(one.is_floating_point()) for one in inputs]
    varied = [leaf for leaf in leaves if leaf.requires_grad]

    def run() -> Buffers:
        results = listed(function(*leaves))
        return [*results, *torch.autograd.grad(results, varied, gradients)]

    return run


def _eager(workload: Workload, inputs: Buffers, gradients: Buffers) -> Passes:
    return passes(OPS[workload.op].in_pytorch, inputs, gradients)


def _inductor(workload: Workload, inputs: Buffers, gradients: Buffers) -> Passes:
    torch.compiler.reset()  # After a few sizes it would give up on a function.
    return passes(torch.compile(OPS[workload.op].in_pytorch, dynamic=False), inputs, gradients)


# Liger's autograd functions, with the arguments that follow the inputs.
_LIGER = {
    "RMS norm": ("LigerRMSNormFunction", EPSILON, 0.0, "llama", False),
    "residual + RMS norm": ("LigerFusedAddRMSNormFunction", EPSILON),
    "layer norm": ("LigerLayerNormFunction", EPSILON),
    "softmax": ("LigerSoftmaxFunction",),
    "cross-entropy": ("LigerCrossEntropyFunction", None),
    LINEAR_LOSS: ("LigerFusedLinearCrossEntropyFunction",),
}


def _liger(workload: Workload, inputs: Buffers, gradients: Buffers) -> Passes | None:
    if workload.op not in _LIGER:
        return None
    name, *options = _LIGER[workload.op]
    apply = getattr(importlib.import_module("liger_kernel.ops"), str(name)).apply
    if workload.op.endswith("cross-entropy"):
        own_inputs = [one.clone() for one in inputs]  # It writes their gradient over the logits.
        return passes(lambda *given: apply(*given, *options)[0], own_inputs, gradients)
    return passes(lambda *given: apply(*given, *options), inputs, gradients)


def _cudnn_graph(workload: Workload, inputs: Buffers, gradients: Buffers) -> Passes | None:
    """NVIDIA's frontend, for the two norms that PyTorch does not hand to cuDNN."""
    op = {"RMS norm": "rmsnorm", "layer norm": "layernorm"}.get(workload.op)
    if op is None:
        return None
    rows, width = workload.dims
    x, *parameters = (one.view(-1, width, 1, 1) for one in inputs)
    outputs: Buffers = []
    runs = []

    def add(peer: CudnnGraph, results: list[object], buffers: Buffers) -> None:
        pack = {peer.output(t, buffer): buffer for t, buffer in zip(results, buffers, strict=False)}
        peer.build()
        runs.append((peer, pack, peer.new_workspace()))

    peer = CudnnGraph()
    phase = getattr(peer.cudnn.norm_forward_phase, "TRAINING" if gradients else "INFERENCE")
    epsilon = peer.input(torch.full([1, 1, 1, 1], EPSILON))
    results = getattr(peer.graph, op)(phase, *map(peer.input, [x, *parameters]), epsilon=epsilon)
    count = len(results) - 1 if gradients else 0
    statistics = [x.new_empty(rows, 1, 1, 1, dtype=torch.float32) for _ in range(count)]
    outputs.append(torch.empty_like(x))
    add(peer, results, [outputs[0], *statistics])
    if gradients:
        peer = CudnnGraph()
        operands = map(peer.input, [gradients[0].view_as(x), x, parameters[0], *statistics])
        options = {"has_dbias": False} if op == "rmsnorm" else {}
        outputs += map(torch.empty_like, [x, *parameters])
        add(peer, getattr(peer.graph, f"{op}_backward")(*operands, **options), outputs[1:])
    shaped = [one.view_as(like) for one, like in zip(outputs, [inputs[0], *inputs], strict=False)]

    def run() -> Buffers:
        for graph, pack, workspace in runs:
            graph.execute(pack, workspace)
        return shaped

    return run


PEERS: dict[str, Callable[[Workload, Buffers, Buffers], Passes | None]] = {
    "eager": _eager,
    "inductor": _inductor,
    "liger": _liger,
    "cudnn_graph": _cudnn_graph,
}
