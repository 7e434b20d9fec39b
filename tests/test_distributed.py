"""DTensors and context-parallel attention, on CPU ranks that talk over loopback."""

import pytest

from test_programs import ROOT, python


def torchrun(ranks, script):
    options = "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"
    run = python("-m", "torch.distributed.run", *options, f"--nproc-per-node={ranks}", script)
    assert run.returncode == 0, run.stderr
    return run.stdout


@pytest.fixture(autouse=True)
def _on_the_cpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")


@pytest.mark.parametrize("ranks", [2, 4])
def test_sharded_attention(ranks):
    torchrun(ranks, ROOT / "tests" / "ranks.py")


def test_the_sample():
    assert "Relative error" in torchrun(2, ROOT / "samples" / "context_parallel.py")
