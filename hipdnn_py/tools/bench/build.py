"""The time to declare and build attention forward, in new processes with a cache of their own."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import attrs
import torch

from hipdnn_py import Graph
from hipdnn_py.tools.bench.contest import OURS, Measurement, Row, in_a_new_process
from hipdnn_py.tools.bench.graphs import cudnn_run

if TYPE_CHECKING:
    import cudnn

Build = Callable[[torch.Tensor], object]


@attrs.frozen
class Workload:
    label: str


SUITES = {"standard": [Workload("attention forward")]}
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


def measure(suite: str, _: Workload, peers: Sequence[str]) -> Iterator[Row]:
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
