"""The host time of `execute` in a cuDNN script, under our module and under NVIDIA's."""

import functools
import importlib
from collections.abc import Callable, Iterator, Sequence

import attrs
import torch
from torch.nn.functional import scaled_dot_product_attention

from hipdnn_py import Graph
from hipdnn_py.tools.bench.contest import Row, Run, check_close, contest

_CALLS = 200


@attrs.frozen
class Workload:
    by_pointer: bool

    @property
    def label(self) -> str:
        return f"attention, B1 H2 S128 D64, {'pointers' if self.by_pointer else 'torch tensors'}"


def _repeated(execute: Callable[[], object], o: torch.Tensor) -> Run:
    """The GPU is quicker than the host, so it sees each launch as it comes."""

    def run() -> torch.Tensor:
        for _ in range(_CALLS):
            execute()
        return o

    return run


def _script(module: str, workload: Workload, buffers: Sequence[torch.Tensor]) -> Run:
    cudnn, o = importlib.import_module(module), torch.empty_like(buffers[0])
    handle = cudnn.create_handle()
    with cudnn.graph(handle, io_data_type=cudnn.data_type.BFLOAT16) as (graph, _):
        operands = [*map(graph.tensor_like, buffers)]
        result, _ = graph.sdpa(*operands, generate_stats=False, attn_scale=o.shape[-1] ** -0.5)
        result.set_output(True).set_dim(o.shape).set_stride(o.stride())
    graph.build([cudnn.heur_mode.A])
    workspace = torch.empty(graph.get_workspace_size(), dtype=torch.uint8, device="cuda")
    tensors = dict(zip([*operands, result], [*buffers, o], strict=True))
    pointers = {tensor.get_uid(): buffer.data_ptr() for tensor, buffer in tensors.items()}
    pack = pointers if workload.by_pointer else tensors
    return _repeated(lambda: graph.execute(pack, workspace, handle), o)


def _own_graph(workload: Workload, buffers: Sequence[torch.Tensor]) -> Run:
    graph, o = Graph(io_data_type=torch.bfloat16), torch.empty_like(buffers[0])
    q, k, v = map(graph.tensor_like, buffers)
    pack = dict(zip([q, k, v, graph.sdpa(q, k, v)[0].set_output(True)], [*buffers, o], strict=True))
    graph.build()
    return _repeated(lambda: graph.execute(pack), o)


SUITES = {"host": [Workload(by_pointer=False), Workload(by_pointer=True)]}
PEERS: dict[str, Callable[..., Run]] = {
    "cudnn_graph": functools.partial(_script, "cudnn"),
    "own_graph": _own_graph,
}


def measure(suite: str, workload: Workload, peers: Sequence[str]) -> Iterator[Row]:
    q, k, v = buffers = torch.randn(3, 1, 2, 128, 64, dtype=torch.bfloat16, device="cuda").unbind()
    expected = scaled_dot_product_attention(q.float(), k.float(), v.float())
    results = contest(
        _script("hipdnn_py.cudnn", workload, buffers),
        {name: functools.partial(PEERS[name], workload, buffers) for name in peers},
        lambda who, found: check_close(found, expected, who),
        _CALLS,
    )
    yield Row(suite, workload, "calls/s", *results)
