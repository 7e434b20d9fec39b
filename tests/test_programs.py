"""The samples, the README's example and the command line, as users run them."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch

ROOT = Path(__file__).parents[1]


def python(*arguments):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True
    )


def test_attention_sample():
    run = python(ROOT / "samples" / "attention.py")
    assert run.returncode == 0, run.stderr
    assert ("TFLOP/s" if torch.cuda.is_available() else "No GPU") in run.stdout


def test_score_modifier_sample():
    run = python(ROOT / "samples" / "score_modifiers.py")
    assert (run.returncode, run.stdout.count("are within")) == (0, 3), run.stderr


@pytest.mark.parametrize(
    ("sample", "last_line"),
    [
        *(
            (name, "Relative error")
            for name in ("fused_layers", "fusion", "generation", "mx", "resnet")
        ),
        ("tuning", "Pinned the winner"),
    ],
)
def test_other_samples(sample, last_line, cache):
    if sample == "tuning":
        pytest.importorskip("triton")
    run = python(ROOT / "samples" / f"{sample}.py")
    assert run.returncode == 0, run.stderr
    assert run.stdout.splitlines()[-1].startswith(last_line)


def test_readme_example():
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)
    run = python("-c", example)
    assert "attention forward" in run.stdout, run.stderr


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_the_benchmark_says_that_it_needs_a_gpu():
    run = python("-m", "hipdnn_py", "bench", "attention")
    assert (run.returncode, run.stderr.strip()[:25]) == (1, "The benchmark needs a GPU")


def test_benchmark_report(monkeypatch):
    from hipdnn_py.bench import contest, report
    from hipdnn_py.bench.attention.workloads import Workload

    monkeypatch.setattr(report, "_machine", lambda: {"GPU": "none"})
    speeds = {"hipdnn_py": 600, "cudnn": 500, "flash": 300}
    found = {name: contest.Measurement(1.0, tflops, 64) for name, tflops in speeds.items()}
    rows = [
        contest.Row("standard", Workload(1, 2, 3, 4, True), "TFLOP/s", found, {"flex": "broke"})
    ]
    assert json.loads(report.as_json(rows))["rows"][0]["ratio"] == 1.2
    table = report.as_tables(rows)
    assert "600 (64)" in table
    assert "geometric mean 1.20" in table
    assert "flex, B1 H2 S3 D4 causal: broke" in table
