"""Measuring attention: check each contender, then time them side by side."""

import functools
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence

import attrs
import torch
from torch.nn.attention import SDPBackend

from hipdnn_py.bench import timing
from hipdnn_py.bench.cudnn_peer import cudnn_graph_pass
from hipdnn_py.bench.ours import OURS, graph_pass
from hipdnn_py.bench.pytorch_peers import flex_pass, sdpa_pass
from hipdnn_py.bench.report import Measurement, Row
from hipdnn_py.bench.workloads import SUITES, Inputs, Pass, Workload
from hipdnn_py.errors import ErrorCode, require

Peer = Callable[[Workload, Inputs, bool], Pass | None]
PEERS: Mapping[str, Peer] = {
    "cudnn": functools.partial(sdpa_pass, SDPBackend.CUDNN_ATTENTION),
    "cudnn_graph": cudnn_graph_pass,
    "flash": functools.partial(sdpa_pass, SDPBackend.FLASH_ATTENTION),
    "flex": flex_pass,
}

# Relative, in the Frobenius norm. Right bfloat16 results are near a third of this.
_MAX_ERROR = 1e-2


def measure(suites: Sequence[str], peers: Sequence[str]) -> Iterator[Row]:
    jobs = [(suite, workload) for suite in suites for workload in SUITES[suite]]
    for number, (suite, workload) in enumerate(jobs, 1):
        print(f"[{number}/{len(jobs)}] {suite}: {workload.label}", file=sys.stderr, flush=True)
        inputs = workload.random_inputs()
        if workload.deterministic:
            yield _measure_pass(suite, workload, inputs, True, {"default": _our_default})
        else:
            for backward in (False, True):
                yield _measure_pass(suite, workload, inputs, backward, {p: PEERS[p] for p in peers})


def _our_default(workload: Workload, inputs: Inputs, backward: bool) -> Pass:
    return graph_pass(attrs.evolve(workload, deterministic=False), inputs, backward)


def _measure_pass(
    suite: str, workload: Workload, inputs: Inputs, backward: bool, peers: Mapping[str, Peer]
) -> Row:
    sample = Inputs._make(t if t is None else _sample_of(t, workload) for t in inputs)
    expected = graph_pass(attrs.evolve(workload, packed=()), sample, backward, "reference")()
    runs = {OURS: graph_pass(workload, inputs, backward)}
    _check(runs[OURS](), expected, workload, f"{OURS} on {workload.label}")
    failures = {}
    for name, peer in peers.items():
        try:
            if run := peer(workload, inputs, backward):
                results = run()
                if not workload.dropout:  # Each library draws its own mask.
                    _check(results, expected, workload, name)
                runs[name] = run
        except Exception as failure:  # Each has its own kinds of refusal, too.
            failures[name] = str(failure).partition("\n")[0]
    measurements = {
        name: Measurement(
            milliseconds=seconds * 1e3,
            tflops=workload.operations(backward) / seconds / 1e12,
            peak_mib=timing.peak_bytes(runs[name]) / 2**20,
        )
        for name, seconds in timing.median_seconds(runs).items()
    }
    return Row(suite, "backward" if backward else "forward", workload, measurements, failures)


def _sample_of(tensor: torch.Tensor, workload: Workload) -> torch.Tensor:
    """The first sequence and group of heads. ALiBi's slopes depend on all heads being there."""
    heads = tensor.shape[1] // (1 if workload.alibi else workload.kv_heads)
    return tensor[:1, :heads, : workload.lengths[0]].detach()


def _check(
    results: Sequence[torch.Tensor], expected: Sequence[torch.Tensor], workload: Workload, who: str
) -> None:
    for result, wanted in zip(results, expected, strict=True):
        found = _sample_of(result, workload).float()
        error = float((found - wanted).norm() / wanted.float().norm())
        message = f"{who} differs from the reference by {error:.2g}"
        require(error < _MAX_ERROR, message, ErrorCode.HIPDNN_BACKEND_ERROR)
