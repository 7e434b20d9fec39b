"""A workload through our own graphs."""

from collections.abc import Sequence
from typing import Any

import torch

from hipdnn_py import Graph
from hipdnn_py.ir import layout
from hipdnn_py.tools.bench.attention.workloads import Inputs, Pass, Workload


def graph_pass(workload: Workload, inputs: Inputs, backward: bool, backend: str = "triton") -> Pass:
    q, k, v, do, bias = inputs
    arguments = {"q": q, "k": k, "v": v, "bias": bias, **_options(workload)}
    build_options = {"backend": backend, "tier": workload.tier if backend == "triton" else None}
    forward = _built("sdpa", build_options, [do], generate_stats=True, **arguments)
    if not backward:
        return lambda: forward()[:1]
    o, stats = forward()
    arguments["deterministic_algorithm"] = workload.deterministic
    return _built("sdpa_backward", build_options, [q, k, v], o=o, do=do, stats=stats, **arguments)


def _options(workload: Workload) -> dict[str, object]:
    options: dict[str, object] = {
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
    op: str, build_options: dict[str, Any], laid_out_like: Sequence[torch.Tensor], **arguments: Any
) -> Pass:
    graph, pack = Graph(io_data_type=arguments["q"].dtype), {}
    for name, value in arguments.items():
        if isinstance(value, torch.Tensor):
            arguments[name] = graph.tensor_like(value)
            pack[arguments[name]] = value
    outputs = [output.set_output(True) for output in getattr(graph, op)(**arguments)]
    for output, like in zip(outputs, laid_out_like, strict=False):
        output.set_stride(layout.packed_like(like.shape, like.stride()))
    graph.build(**build_options)

    def run() -> list[torch.Tensor]:
        results = graph.execute(pack)
        return [results[output] for output in outputs]

    return run
