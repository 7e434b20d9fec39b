"""One plan for every length, beside a build for the exact length and beside a repeated length."""

import functools
import itertools
import math
import resource
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import attrs
import torch

from hipdnn_py import Graph, Size, Tensor
from hipdnn_py.pytorch import scaled_dot_product_attention
from hipdnn_py.tools.bench.contest import OURS, Measurement, Row, Run, check_close, contest

_WIDTH, _HEADS, _HEAD_DIM, _HIDDEN = 4096, 32, 128, 14336  # Llama 3 8B's.
_HINT = 2048
_CALLS = 400  # Each has another length, and they are more than a plan keeps.
_SETTLING, _LENGTHS = 1000, 5000


@attrs.frozen
class Block:
    tokens: int

    @property
    def label(self) -> str:
        return f"a transformer block, {self.tokens} tokens"


@attrs.frozen
class Decoding:
    label: str
    is_drop_in: bool


SUITES: dict[str, list[Block] | list[Decoding]] = {
    "standard": [Block(tokens) for tokens in (77, 333, 1000, 1777, 2500, 4099, 7001)],
    "host": [Decoding("execute", False), Decoding("the drop-in attention", True)],
    "memory": [Decoding(f"{_LENGTHS:,} lengths through the drop-in", True)],
}
PEERS = ("fixed",)  # A build for the exact length, or in `host` the same length at each call.


def _random(*dims: int) -> torch.Tensor:
    return torch.randn(dims, dtype=torch.bfloat16, device="cuda") / math.sqrt(dims[0])


@functools.cache
def _block(tokens: int) -> Graph:
    graph = Graph(io_data_type=torch.bfloat16)
    x, gain = graph.tensor([1, tokens, _WIDTH], name="x"), graph.tensor([_WIDTH], name="gain")

    def project(given: Tensor, name: str, width: int) -> Tensor:
        product: Tensor = given @ graph.tensor([given.shape[-1], width], name=name)
        return product

    def heads(name: str) -> Tensor:
        split = graph.reshape(project(normed, name, _WIDTH), [1, tokens, _HEADS, _HEAD_DIM])
        return graph.transpose(split, [0, 2, 1, 3])

    normed = graph.rmsnorm(x, gain)[0]
    attended = graph.sdpa(heads("q"), heads("k"), heads("v"), causal_mask=True)[0]
    x += project(graph.reshape(graph.transpose(attended, [0, 2, 1, 3]), x.shape), "o", _WIDTH)
    normed = graph.rmsnorm(x, gain)[0]
    gated = graph.silu(project(normed, "gate", _HIDDEN)) * project(normed, "up", _HIDDEN)
    (x + project(gated, "down", _WIDTH)).set_output(True)
    graph.build()
    return graph


def _result(graph: Graph, pack: dict[str, torch.Tensor]) -> torch.Tensor:
    return next(iter(graph.execute(pack).values()))


def _blocks(workload: Block, peers: Sequence[str]) -> tuple[dict[str, Measurement], dict[str, str]]:
    pack = {name: _random(_WIDTH, _WIDTH) for name in "qkvo"}
    pack |= {name: _random(_WIDTH, _HIDDEN) for name in ("gate", "up")}
    pack |= {"down": _random(_HIDDEN, _WIDTH), "gain": _random(1, _WIDTH)[0]}
    pack["x"] = _random(1, workload.tokens, _WIDTH)
    ours, exact = (
        functools.partial(_result, _block(tokens), pack)
        for tokens in (Size("tokens", _HINT), workload.tokens)
    )
    expected = exact()
    return contest(
        ours,
        dict.fromkeys(peers, lambda: exact),
        lambda who, found: check_close(found, expected, who),
        work=workload.tokens / 1e3,
    )


def _decoder(workload: Decoding, longest: int) -> Callable[[int], Run]:
    """Gives one step of decoding at a length. It is so small that the host sets its time."""
    q, cache = _random(1, 2, 1, 64), _random(1, 2, longest, 64)
    if workload.is_drop_in:
        attend: Callable[..., torch.Tensor] = scaled_dot_product_attention
        return lambda n: functools.partial(attend, q, cache[:, :, :n], cache[:, :, :n])
    graph = Graph(io_data_type=q.dtype)
    k = graph.tensor([1, 2, Size("keys"), 64], cache.stride(), name="k")
    graph.sdpa(graph.tensor_like(q, "q"), k, k)[0].set_output(True)
    graph.build()
    return lambda n: functools.partial(_result, graph, {"q": q, "k": cache[:, :, :n]})


def _host(
    workload: Decoding, peers: Sequence[str]
) -> tuple[dict[str, Measurement], dict[str, str]]:
    lengths = range(_SETTLING, _SETTLING + _CALLS)
    steps = [*map(_decoder(workload, lengths[-1]), lengths)]

    def run(some: Sequence[Run]) -> torch.Tensor:
        for step in some:
            result = step()
        return result

    expected = steps[-1]()
    return contest(
        functools.partial(run, steps),
        dict.fromkeys(peers, lambda: functools.partial(run, steps[-1:] * _CALLS)),
        lambda who, found: check_close(found, expected, who),
        work=_CALLS / 1e3,
    )


def _memory(workload: Decoding) -> Measurement:
    """Its MiB are those that the process gains on the host, once the first lengths have passed."""

    def resident_mib() -> float:
        return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20

    longest = _SETTLING + _LENGTHS
    steps = map(_decoder(workload, longest), range(1, longest + 1))
    for step in itertools.islice(steps, _SETTLING):
        step()
    before, start = resident_mib(), time.perf_counter()
    for step in steps:
        step()
    seconds = time.perf_counter() - start
    return Measurement(seconds * 1e3, _LENGTHS / 1e3 / seconds, resident_mib() - before)


def measure(suite: str, workload: Block | Decoding, peers: Sequence[str]) -> Iterator[Row]:
    if isinstance(workload, Block):
        yield Row(suite, workload, "tokens/ms", *_blocks(workload, peers))
    elif suite == "host":
        yield Row(suite, workload, "calls/ms", *_host(workload, peers))
    else:
        yield Row(suite, workload, "calls/ms", {OURS: _memory(workload)}, {})
