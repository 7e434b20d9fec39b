"""A chain of four pointwise ops, beside a copy of the same bytes."""

from collections.abc import Iterator, Sequence

import attrs
import torch

from hipdnn_py import Graph
from hipdnn_py.tools.bench.contest import Row, Run, check_close, contest, with_progress


@attrs.frozen
class Workload:
    dtype: str
    input_bytes: int = 2**30

    @property
    def label(self) -> str:
        return f"gelu(2 x + 1) / 3 on {self.input_bytes >> 20} MiB of {self.dtype}"


SUITES = {"standard": [Workload("bfloat16"), Workload("float32")]}
PEERS = ("copy", "pytorch")


def _in_pytorch(x: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.gelu(x * 2 + 1) / 3


def graph_of(buffer: torch.Tensor) -> tuple[Graph, Run]:
    graph = Graph(io_data_type=buffer.dtype)
    x = graph.tensor_like(buffer)
    result = graph.div(graph.gelu(graph.add(graph.mul(x, 2.0), 1.0)), 3.0).set_output(True)
    graph.build()
    return graph, lambda: graph.execute({x: buffer})[result]


def measure(suites: Sequence[str], peers: Sequence[str]) -> Iterator[Row]:
    for suite, workload in with_progress({suite: SUITES[suite] for suite in suites}):
        yield _measure(suite, workload, peers)


def _measure(suite: str, workload: Workload, peers: Sequence[str]) -> Row:
    dtype = getattr(torch, workload.dtype)
    x = torch.randn(workload.input_bytes // dtype.itemsize, dtype=dtype, device="cuda")
    sample = slice(None, None, 1001)

    def check(who: str, found: torch.Tensor) -> None:
        expected = x[sample].double()
        check_close(found[sample], expected if who == "copy" else _in_pytorch(expected), who)

    known = {"copy": lambda: x.clone, "pytorch": lambda: lambda: _in_pytorch(x)}
    results = contest(graph_of(x)[1], {p: known[p] for p in peers}, check, work=2 * x.nbytes / 1e9)
    return Row(suite, workload, "GB/s", *results)
