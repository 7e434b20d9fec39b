"""Measuring attention: check each contender, then time them side by side."""

import sys
from collections.abc import Iterator, Sequence

import torch

from hipdnn_py.bench import contenders, timing
from hipdnn_py.bench.contenders import OURS, Pass, Tensors
from hipdnn_py.bench.report import Measurement, Row
from hipdnn_py.bench.workloads import SUITES, Workload
from hipdnn_py.errors import ErrorCode, require

# Relative, in the Frobenius norm. Right bfloat16 results are near a third of this.
_MAX_ERROR = 1e-2


def measure(suites: Sequence[str], peers: Sequence[str]) -> Iterator[Row]:
    jobs = [(suite, workload) for suite in suites for workload in SUITES[suite]]
    for number, (suite, workload) in enumerate(jobs, 1):
        print(f"[{number}/{len(jobs)}] {workload.label}", file=sys.stderr, flush=True)
        inputs = workload.random_inputs()
        for backward in (False, True):
            yield _measure_pass(suite, workload, inputs, backward, peers)


def _measure_pass(
    suite: str, workload: Workload, inputs: Tensors, backward: bool, peers: Sequence[str]
) -> Row:
    expected = contenders.graph_pass(workload, _last_head(inputs), backward, "reference")()
    runs = {OURS: contenders.graph_pass(workload, inputs, backward, "triton")}
    _check(runs[OURS], expected, f"{OURS} on {workload.label}")
    failures = {}
    for peer in peers:
        try:
            run = contenders.peer_pass(peer, workload, inputs, backward)
            _check(run, expected, peer)
            runs[peer] = run
        except RuntimeError as failure:
            failures[peer] = str(failure).partition("\n")[0]
    measurements = {
        name: Measurement(
            milliseconds=seconds * 1e3,
            tflops=workload.operations(backward) / seconds / 1e12,
            peak_mib=timing.peak_bytes(runs[name]) / 2**20,
        )
        for name, seconds in timing.median_seconds(runs).items()
    }
    return Row(suite, "backward" if backward else "forward", workload, measurements, failures)


def _last_head(tensors: Tensors) -> list[torch.Tensor]:
    return [tensor[-1:, -1:].detach() for tensor in tensors]


def _check(run: Pass, expected: Tensors, who: str) -> None:
    for found, wanted in zip(_last_head(run()), expected, strict=True):
        error = float((found.float() - wanted.float()).norm() / wanted.float().norm())
        message = f"{who} differs from the reference by {error:.2g}"
        require(error < _MAX_ERROR, message, ErrorCode.HIPDNN_BACKEND_ERROR)
