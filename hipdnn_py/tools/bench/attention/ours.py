"""A workload through our own graphs."""

from collections.abc import Sequence
from typing import Any

import torch

from hipdnn_py import Graph
from hipdnn_py.ir import layout
from hipdnn_py.tools.bench.attention.workloads import Inputs, Pass, Workload


def graph_pass(workload: Workload, inputs: Inputs, backward: bool, backend: str = "triton") -> Pass:
    forward = forward_pass(workload, inputs, backend)
    if not backward:
        return lambda: forward()[:1]
    o, stats = forward()
    arguments = _arguments(workload, inputs) | {"o": o, "do": inputs.do, "stats": stats}
    arguments["deterministic_algorithm"] = workload.deterministic
    return _built("sdpa_backward", workload, backend, inputs[:3], **arguments)


def forward_pass(workload: Workload, inputs: Inputs, backend: str = "triton") -> Pass:
    """It returns O and the stats."""
    arguments = _arguments(workload, inputs)
    return _built("sdpa", workload, backend, [inputs.do], generate_stats=True, **arguments)


def _arguments(workload: Workload, inputs: Inputs) -> dict[str, object]:
    options: dict[str, object] = {
        "q": inputs.q,
        "k": inputs.k,
        "v": inputs.v,
        "bias": inputs.bias,
        "causal_mask": workload.causal,
        "sliding_window_length": workload.window,
        "alibi_mask": workload.alibi,
    }
    if workload.dropout:
        options["dropout"] = (workload.dropout, 1, 0)
    if cap := workload.soft_cap:
        options["score_mod"] = lambda g, scores: g.mul(g.tanh(g.div(scores, cap)), cap)
    if workload.packed:
        starts = torch.tensor(workload.starts, dtype=torch.int32, device="cuda")
        options |= {"cu_seq_len_q": starts, "cu_seq_len_kv": starts}
    return options


def _built(
    op: str,
    workload: Workload,
    backend: str,
    laid_out_like: Sequence[torch.Tensor],
    **arguments: Any,
) -> Pass:
    graph, pack = Graph(io_data_type=arguments["q"].dtype), {}
    for name, value in arguments.items():
        if isinstance(value, torch.Tensor):
            arguments[name] = graph.tensor_like(value)
            pack[arguments[name]] = value
    outputs = [output.set_output(True) for output in getattr(graph, op)(**arguments)]
    for output, like in zip(outputs, laid_out_like, strict=False):
        output.set_stride(layout.packed_like(like.shape, like.stride()))
    graph.build(backend=backend, tier=workload.tier if backend == "triton" else None)

    def run() -> list[torch.Tensor]:
        results = graph.execute(pack)
        return [results[output] for output in outputs]

    return run
