"""The drop-in attention function beside PyTorch's own: in a training step, and on the host."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence

import attrs
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention as stock

from hipdnn_py.pytorch import scaled_dot_product_attention as ours
from hipdnn_py.tools.bench.contest import Row, Run, check_close, contest
from hipdnn_py.tools.bench.llama import Attention, Llama, trainer

_VOCABULARY, _CALLS = 8192, 200
_STEPS = 4  # In a row, so that the clock that the last contender left counts for little.


@attrs.frozen
class Training:
    layers: int
    heads: int
    head_dim: int
    tokens: int

    @property
    def label(self) -> str:
        return f"{self.layers} layers, H{self.heads} D{self.head_dim} S{self.tokens}"


@attrs.frozen
class Calling:
    with_gradients: bool

    @property
    def label(self) -> str:
        return "B1 H2 S128 D64 causal" + (", recorded by autograd" if self.with_gradients else "")


SUITES = {"training": [Training(4, 16, 128, 8192)], "host": [Calling(False), Calling(True)]}
PEERS: dict[str, Callable[[], contextlib.AbstractContextManager[object]]] = {
    "default": contextlib.nullcontext,
    "cudnn": lambda: sdpa_kernel(SDPBackend.CUDNN_ATTENTION),
    "flash": lambda: sdpa_kernel(SDPBackend.FLASH_ATTENTION),
}


def _training(workload: Training) -> Callable[[Attention], torch.Tensor]:
    """At a rate of 0, so that all contenders have the same weights. It returns a gradient."""
    with torch.device("cuda"):
        model = Llama(workload.layers, workload.heads, workload.head_dim, _VOCABULARY)
        tokens = torch.randint(_VOCABULARY, (1, workload.tokens + 1))
    step = trainer(model, rate=0.0)

    def run(attention: Attention) -> torch.Tensor:
        for _ in range(_STEPS):
            step(tokens, attention)
        assert model.embedding.weight.grad is not None
        return model.embedding.weight.grad

    return run


def _calling(workload: Calling) -> Callable[[Attention], torch.Tensor]:
    q = torch.randn(1, 2, 128, 64, dtype=torch.bfloat16, device="cuda")
    q.requires_grad_(workload.with_gradients)

    def run(attention: Attention) -> torch.Tensor:
        for _ in range(_CALLS):
            o = attention(q, q, q, is_causal=True)
        return o.detach()

    return run


def measure(suite: str, workload: Training | Calling, peers: Sequence[str]) -> Iterator[Row]:
    if isinstance(workload, Training):
        run, unit, work = _training(workload), "tokens/s", float(_STEPS * workload.tokens)
    else:  # The GPU is quicker than the host, so it sees each launch as it comes.
        run, unit, work = _calling(workload), "calls/s", _CALLS

    def peer(name: str) -> Run:
        def attend() -> torch.Tensor:
            with PEERS[name]():
                return run(stock)

        return attend

    expected = run(stock).clone()
    results = contest(
        lambda: run(ours),
        {name: functools.partial(peer, name) for name in peers},
        lambda who, found: check_close(found, expected, who),
        work,
    )
    yield Row(suite, workload, unit, *results)
