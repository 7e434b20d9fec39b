"""The samples, each of which checks its own results. tests/pytorch runs the one for torchrun."""

import runpy

import pytest
import torch

from tests.support.paths import ROOT
from tests.support.processes import python

pytestmark = pytest.mark.slow

SAMPLES = ROOT / "samples"
TESTED_APART = ("attention", "context_parallel", "tuning")


def test_attention_as_the_readme_runs_it():
    run = python(SAMPLES / "attention.py")
    assert run.returncode == 0, run.stderr
    assert ("TFLOP/s" if torch.cuda.is_available() else "No GPU") in run.stdout


def test_tuning(cache, monkeypatch):
    """In a process of its own, since with no GPU it must turn on Triton's interpreter itself."""
    pytest.importorskip("triton")
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    run = python(SAMPLES / "tuning.py")
    assert run.returncode == 0, run.stderr
    assert run.stdout.splitlines()[-1].startswith("Pinned the winner")
    assert len(list(cache.iterdir())) == 1


@pytest.mark.parametrize(
    "name", [path.stem for path in sorted(SAMPLES.glob("*.py")) if path.stem not in TESTED_APART]
)
def test_sample(name, capsys):
    runpy.run_path(str(SAMPLES / f"{name}.py"), run_name="__main__")
    assert capsys.readouterr().out.splitlines()[-1].startswith("Relative error")
