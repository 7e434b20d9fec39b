"""A chain of four pointwise ops, beside a copy of the same bytes."""

import functools
from collections.abc import Callable, Iterator, Sequence

import attrs
import torch

from hipdnn_py import Graph, Tensor
from hipdnn_py.tools.bench.contest import Row, Run, check_close, contest
from hipdnn_py.tools.bench.graphs import our_run


@attrs.frozen
class Workload:
    dtype: str
    input_bytes: int = 2**30

    @property
    def label(self) -> str:
        return f"gelu(2 x + 1) / 3 on {self.input_bytes >> 20} MiB of {self.dtype}"


SUITES = {"standard": [Workload("bfloat16"), Workload("float32")]}


def _in_pytorch(x: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.gelu(x * 2 + 1) / 3


PEERS: dict[str, Callable[[torch.Tensor], Run]] = {
    "copy": lambda x: x.clone,
    "pytorch": lambda x: lambda: _in_pytorch(x),
}


def _declare(graph: Graph, x: Tensor) -> Tensor:
    return graph.div(graph.gelu(graph.add(graph.mul(x, 2.0), 1.0)), 3.0)


def measure(suite: str, workload: Workload, peers: Sequence[str]) -> Iterator[Row]:
    dtype = getattr(torch, workload.dtype)
    x = torch.randn(workload.input_bytes // dtype.itemsize, dtype=dtype, device="cuda")
    sample = slice(None, None, 1001)

    def check(who: str, found: torch.Tensor) -> None:
        expected = x[sample].double()
        check_close(found[sample], expected if who == "copy" else _in_pytorch(expected), who)

    prepared = {name: functools.partial(PEERS[name], x) for name in peers}
    results = contest(our_run(_declare, x, io_type=dtype), prepared, check, work=2 * x.nbytes / 1e9)
    yield Row(suite, workload, "GB/s", *results)
