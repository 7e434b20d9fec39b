"""What batch invariance costs: a graph that has it, beside the same graph without."""

import functools
from collections.abc import Iterator, Sequence

import attrs
import torch

from hipdnn_py import Graph, Tensor
from hipdnn_py.tools.bench.contest import Row, check_close, contest
from hipdnn_py.tools.bench.graphs import Declare, our_run

DEVICE = torch.device("cuda")
_WIDTH, _HEADS, _KEY_HEADS, _KEYS = 4096, 32, 8, 4096


@attrs.frozen
class Workload:
    op: str
    batch: int
    tokens: int  # That each sequence adds.

    @property
    def label(self) -> str:
        return f"{self.op}, B{self.batch} S{self.tokens}"


def _attention(graph: Graph, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return graph.sdpa(q, k, v, causal_mask_bottom_right=True)[0]


_OPS: dict[str, Declare] = {
    "matmul": lambda graph, x, weight: x @ weight.mT,
    "rmsnorm": lambda graph, x, scale: graph.rmsnorm(x, scale)[0],
    "attention": _attention,
}
SUITES = {
    "standard": [
        Workload(op, batch, tokens) for op in _OPS for batch, tokens in ((1, 1), (64, 1), (2, 4096))
    ]
}
PEERS = ["usual"]


def measure(suite: str, workload: Workload, peers: Sequence[str]) -> Iterator[Row]:
    batch, tokens, head_dim = workload.batch, workload.tokens, _WIDTH // _HEADS
    x, cache = (batch, tokens, _WIDTH), (batch, _KEY_HEADS, _KEYS, head_dim)
    all_dims: dict[str, list[tuple[int, ...]]] = {
        "matmul": [x, (_WIDTH, _WIDTH)],
        "rmsnorm": [x, (_WIDTH,)],
        "attention": [(batch, _HEADS, tokens, head_dim), cache, cache],
    }
    buffers = [torch.randn(dims, device=DEVICE).bfloat16() for dims in all_dims[workload.op]]
    run = functools.partial(our_run, _OPS[workload.op], *buffers)
    expected = run(backend="reference")()
    results = contest(
        run(batch_invariant=True),
        dict.fromkeys(peers, run),
        lambda who, found: check_close(found, expected, who),
        work=batch * tokens / 1e3,
    )
    yield Row(suite, workload, "thousand tokens/s", *results)
