"""Every family of kernels, under a sanitizer and in a long run from several threads."""

import concurrent.futures
import contextlib
import os
import random
import shutil
import subprocess
import sys

import pytest
import torch

from tests.support import families
from tests.support.memory import DEVICE

THREADS, SECONDS_TO_A_HANG = 4, 300
EXECUTIONS = 10_000 if DEVICE == "cuda" else 40


@pytest.mark.gpu
@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="needs compute-sanitizer")
def test_memcheck_is_clean():
    settings = {"PYTHONPATH": os.pathsep.join(sys.path), "PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
    # Triton 3.8 tries a call that Hopper's driver refuses, and then another. A call that fails for
    # good raises in Python.
    sanitizer = ["compute-sanitizer", "--tool=memcheck", "--report-api-errors=no"]
    command = [*sanitizer, sys.executable, "-m", families.__name__]
    run = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert run.returncode == 0 and "ERROR SUMMARY: 0 errors" in run.stdout, (
        run.stdout[-4000:] + run.stderr
    )


def drift_over(count, seed, stream, cases):
    """The largest of any element, over its tensor's largest. Only dQ's atomics may cause any."""
    with torch.cuda.stream(stream) if stream else contextlib.nullcontext():
        draw, drift = random.Random(seed), torch.zeros(2, device=DEVICE)
        for family, first in (draw.choice(cases) for _ in range(count)):
            for tensor, result in family.graph.execute(family.pack).items():
                error = (result.float() - first[tensor]).abs().max() / first[tensor].abs().max()
                at = int(tensor.name.endswith("dQ"))
                drift[at] = torch.maximum(drift[at], error)
        return drift.tolist()


@pytest.mark.slow
def test_soak():
    def first_results(family):
        return {t: result.float() for t, result in family.graph.execute(family.pack).items()}

    cases = [(family, first_results(family)) for family in families.built()]
    streams = [torch.cuda.Stream() if DEVICE == "cuda" else None for _ in range(THREADS)]
    if DEVICE == "cuda":
        torch.cuda.synchronize()
    pool, held = concurrent.futures.ThreadPoolExecutor(THREADS), []
    for half in range(2):
        count = EXECUTIONS // THREADS // 2
        jobs = [
            pool.submit(drift_over, count, half * THREADS + n, s, cases)
            for n, s in enumerate(streams)
        ]
        for job in jobs:
            exact, summed_by_atomics = job.result(SECONDS_TO_A_HANG)
            assert exact == 0 and summed_by_atomics <= 2**-7
        held.append(torch.cuda.memory_allocated() if DEVICE == "cuda" else 0)
    assert held[1] <= held[0]
