"""The time to declare and build a graph, in new processes with a cache of their own."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import attrs
import torch

from hipdnn_py import Graph, Tensor
from hipdnn_py.dispatch.target import find_target
from hipdnn_py.tools.bench.contest import OURS, Measurement, Row, in_a_new_process
from hipdnn_py.tools.bench.graphs import cudnn_run

if TYPE_CHECKING:
    import cudnn

Build = Callable[[torch.Tensor], object]


@attrs.frozen
class Workload:
    label: str


SUITES = {"standard": [Workload("attention forward")], "many": [Workload("a transformer block")]}
_ROWS = (
    "empty cache, first in a process",
    "empty cache, another kernel",
    "from disk, first in a process",
    "from disk, another kernel",
    "a new length",
)


def _ours(like: torch.Tensor) -> Graph:
    graph = Graph(io_data_type=like.dtype)
    q, k, v = (graph.tensor_like(like) for _ in range(3))
    graph.sdpa(q, k, v, causal_mask=True)[0].set_output(True)
    graph.build(backend="triton")
    return graph


def _cudnn_graph(like: torch.Tensor) -> None:
    def declare(graph: "cudnn.pygraph", *qkv: "cudnn.tensor") -> "cudnn.tensor":
        o, _ = graph.sdpa(*qkv, use_causal_mask=True, generate_stats=False)
        return o.set_dim(like.shape).set_stride(like.stride())

    cudnn_run(declare, like, like, like, result_like=like)


PEERS: dict[str, Build] = {"cudnn_graph": _cudnn_graph}


def _timed(build: Build, length: int, head_dim: int) -> Measurement:
    like = torch.empty(4, 16, length, head_dim, dtype=torch.bfloat16, device="cuda")
    torch.cuda.reset_peak_memory_stats()
    before, start = torch.cuda.memory_allocated(), time.perf_counter()
    build(like)
    seconds, peak = time.perf_counter() - start, torch.cuda.max_memory_allocated() - before
    return Measurement(seconds * 1e3, 60 / seconds, peak / 2**20)


def _builds(build: Build, cache: str) -> list[Measurement]:
    os.environ |= dict.fromkeys(("TRITON_CACHE_DIR", "CUDA_CACHE_PATH"), cache)
    first, other = _timed(build, 4096, 128), _timed(build, 4096, 64)
    lengths = [_timed(build, length, 128) for length in range(1000, 4000, 333)]
    return [first, other, sorted(lengths, key=lambda one: one.rate)[len(lengths) // 2]]


def _save_plan(path: Path) -> None:
    _timed(lambda like: _ours(like).save_plan(path), 4096, 128)


def _load_plan(path: Path) -> Measurement:
    return _timed(lambda _: Graph.load_plan(path), 4096, 128)


def _block(like: torch.Tensor, target: str | None = None) -> Graph:
    """Both passes, which come to about 25 different kernels."""
    graph, (batch, heads, length, head_dim) = Graph(io_data_type=like.dtype), like.shape
    width, weights = heads * head_dim, list[Tensor]()

    def weight(*dims: int) -> Tensor:
        weights.append(graph.tensor(dims))
        return weights[-1]

    def split(tokens: Tensor) -> Tensor:
        return graph.transpose(
            graph.reshape(tokens, [batch, length, heads, head_dim]), [0, 2, 1, 3]
        )

    x = weight(batch * length, width)
    normed = graph.layernorm(x, weight(width), weight(width))[0]
    q, k, v = (split(normed @ weight(width, width)) for _ in range(3))
    attended = graph.transpose(graph.sdpa(q, k, v, causal_mask=True)[0], [0, 2, 1, 3])
    x += graph.reshape(attended, x.shape) @ weight(width, width)
    hidden = graph.gelu(graph.rmsnorm(x, weight(width))[0] @ weight(width, 4 * width))
    y = x + hidden @ weight(4 * width, width)
    for result in (y, *graph.gradients([y], weights, [graph.tensor(y.shape)])):
        result.set_output(True)
    graph.build(backend="triton", target=target)
    return graph


def _cold_block(cache: str, target: str | None = None) -> Measurement:
    os.environ["TRITON_CACHE_DIR"] = cache
    return _timed(lambda like: _block(like, target), 4096, 128)


def _slowest_kernel(cache: str) -> Measurement:
    """Triton's own time for it. On one core, the block's kernels compile one after another."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    import triton

    microseconds = []
    triton.knobs.compilation.listener = lambda *, times, **_: microseconds.append(times.total)
    # Built for a GPU by its name, it starts no C compiler that would share the core.
    _cold_block(cache, find_target("cuda").arch)
    slowest = max(microseconds[1:])  # The first shares the core with the planning of the others.
    return Measurement(slowest / 1e3, 60e6 / slowest, 0)


def _many_kernels(suite: str, workload: Workload) -> Row:
    found = {}
    for name, timed in ((OURS, _cold_block), ("its slowest kernel", _slowest_kernel)):
        with tempfile.TemporaryDirectory() as cache:
            found[name] = in_a_new_process(timed, cache)
    return Row(suite, workload, "builds/min", found, {})


def measure(suite: str, workload: Workload, peers: Sequence[str]) -> Iterator[Row]:
    if suite == "many":
        yield _many_kernels(suite, workload)
        return
    found, failures = {}, {}
    for name, build in {OURS: _ours, **{peer: PEERS[peer] for peer in peers}}.items():
        with tempfile.TemporaryDirectory() as cache:
            try:
                cold, warm = (in_a_new_process(_builds, build, cache) for _ in range(2))
                found[name] = [*cold[:2], *warm]
            except Exception as failure:
                if name == OURS:
                    raise
                failures[name] = str(failure).partition("\n")[0]
    for number, label in enumerate(_ROWS):
        measurements = {name: each[number] for name, each in found.items()}
        yield Row(suite, Workload(label), "builds/min", measurements, failures)
    with tempfile.TemporaryDirectory() as folder:
        in_a_new_process(_save_plan, path := Path(folder, "attention.plan"))
        loading = {OURS: in_a_new_process(_load_plan, path)}
    yield Row(suite, Workload("a saved plan, first in a process"), "builds/min", loading, {})
