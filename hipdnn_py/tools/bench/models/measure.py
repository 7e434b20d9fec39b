"""Whole models under torch.compile's backend "hipdnn", beside eager PyTorch and Inductor."""

import functools
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence

import attrs
import torch

import hipdnn_py.pytorch  # noqa: F401 (It registers the backend.)
from hipdnn_py.errors import require
from hipdnn_py.tools.bench.contest import (
    MAX_ERROR,
    OURS,
    Measurement,
    Row,
    check_close,
    contest,
    error_of,
    in_a_new_process,
)
from hipdnn_py.tools.bench.models import workloads
from hipdnn_py.tools.bench.models.profiling import profile_of
from hipdnn_py.tools.bench.models.workloads import Step, Task, Workload

SUITES = {**workloads.SUITES, "compiling": workloads.SUITES["training"]}
PEERS = ["eager", "inductor"]
DEVICE = torch.device("cuda")


def _step(contender: str, workload: Workload, in_cuda_graphs: bool = False) -> Step | None:
    if contender == "eager":  # Either all contenders have CUDA graphs, or none has.
        return None if in_cuda_graphs else Step(workload, DEVICE)
    backend = "hipdnn" if contender == OURS else contender
    mode = "reduce-overhead" if in_cuda_graphs else None
    compiler = functools.partial(torch.compile, backend=backend, mode=mode, dynamic=False)
    return Step(workload, DEVICE, compiler)


def _checker(workload: Workload) -> Callable[[str, torch.Tensor], None]:
    """Against float32, with twice the error of eager."""
    if workload.has_dropout:  # Each contender has its own masks, so we are checked without.
        without = attrs.evolve(workload, has_dropout=False)
        step = _step(OURS, without)
        assert step
        _checker(without)(OURS, step())
        return lambda who, found: require(bool(found.isfinite().all()), f"{who} gives NaN")
    expected = Step(workload, DEVICE, dtype=torch.float32)()
    limit = 2 * error_of(Step(workload, DEVICE)(), expected) + MAX_ERROR
    return lambda who, found: check_close(found, expected, who, limit)


def _race(suite: str, workload: Workload, peers: Sequence[str]) -> Row:
    torch.compiler.reset()
    check, in_cuda_graphs = _checker(workload), workload.task is Task.DECODE
    # The profiler cannot tell who launched a kernel that is replayed.
    plain = _step(OURS, workload)
    ours = _step(OURS, workload, in_cuda_graphs) if in_cuda_graphs else plain
    assert plain and ours
    others = {peer: functools.partial(_step, peer, workload, in_cuda_graphs) for peer in peers}
    with torch.backends.cudnn.flags(enabled=True, benchmark=True):
        results = contest(ours, others, check, work=60)
    return Row(suite, workload, "steps/min", *results, remark=profile_of(plain))


def _first_step(contender: str, workload: Workload, cache: str) -> Measurement:
    os.environ |= dict.fromkeys(("TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"), cache)
    step, start = _step(contender, workload), time.perf_counter()
    assert step
    step()
    torch.cuda.synchronize()
    seconds = time.perf_counter() - start
    return Measurement(seconds * 1e3, 3600 / seconds, torch.cuda.max_memory_allocated() / 2**20)


def _compiling(suite: str, workload: Workload, peers: Sequence[str]) -> Iterator[Row]:
    """The first step of a process whose caches are empty, and then that of the next process."""
    found = {}
    for name in (OURS, *(peer for peer in peers if peer != "eager")):
        with tempfile.TemporaryDirectory() as cache:
            found[name] = [in_a_new_process(_first_step, name, workload, cache) for _ in range(2)]
    for position, state in enumerate(("cold", "from disk")):
        labelled = attrs.evolve(workload, model=f"{workload.model}, {state},")
        times = {name: both[position] for name, both in found.items()}
        yield Row(suite, labelled, "first steps/hour", times, {})


def measure(suite: str, workload: Workload, peers: Sequence[str]) -> Iterator[Row]:
    if suite == "compiling":
        yield from _compiling(suite, workload, peers)
    else:
        yield _race(suite, workload, peers)
