"""DTensors and context-parallel attention, on CPU ranks that talk over loopback, and on NCCL."""

import concurrent.futures
import functools

import pytest
import torch
import torch.distributed as distributed
from torch.nn import functional

from hipdnn_py.pytorch import context_parallel_attention, gather_sequence, shard_sequence
from hipdnn_py.pytorch.context_parallel import start_exchange
from tests.pytorch.ranks import run_rank
from tests.pytorch.test_attention import BF16, assert_same, leaves
from tests.support.paths import ROOT
from tests.support.processes import process_pool, python
from tests.support.sweeps import in_sweeps


def torchrun(ranks, script):
    options = "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"
    run = python("-m", "torch.distributed.run", *options, f"--nproc-per-node={ranks}", script)
    assert run.returncode == 0, run.stderr
    return run.stdout


@pytest.fixture
def _on_the_cpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")


@pytest.mark.slow
@pytest.mark.usefixtures("_on_the_cpu")
@pytest.mark.parametrize("ranks", [in_sweeps(2), 4])
def test_sharded_attention(ranks, tmp_path):
    with process_pool(ranks) as pool:
        jobs = [pool.submit(run_rank, rank, ranks, tmp_path / "store") for rank in range(ranks)]
        for job in concurrent.futures.as_completed(jobs):
            job.result()


@pytest.mark.slow
@pytest.mark.usefixtures("_on_the_cpu")
def test_the_sample():
    assert "Relative error" in torchrun(2, ROOT / "samples" / "context_parallel.py")


@pytest.fixture
def _one_nccl_rank(monkeypatch):
    monkeypatch.setenv("NCCL_SOCKET_IFNAME", "lo")
    distributed.init_process_group("nccl", store=distributed.HashStore(), rank=0, world_size=1)
    yield
    distributed.destroy_process_group()


@pytest.mark.gpu
@pytest.mark.usefixtures("_one_nccl_rank")
def test_the_ring_with_nccl():
    def ring(*whole, is_causal):
        shares = [shard_sequence(tensor, 2) for tensor in whole]
        o = context_parallel_attention(*shares, is_causal=is_causal)
        assert torch.equal(gather_sequence(o, 2), o)
        return o

    for is_causal in (False, True):
        pair = ring, functional.scaled_dot_product_attention
        inputs = leaves(*[(2, 4, 256, 64)] * 3, dtype=BF16)
        assert_same(*(functools.partial(one, is_causal=is_causal) for one in pair), inputs)


@pytest.mark.gpu
@pytest.mark.usefixtures("_one_nccl_rank")
def test_a_step_of_the_ring_with_nccl():
    """A ring of one sends nothing, so here the rank sends to itself."""
    distributed.all_reduce(torch.zeros(1, device="cuda"))  # Makes the communicator.
    k, v = (tensor.detach().mT for tensor in leaves(*[(2, 4, 64, 256)] * 2, dtype=BF16))
    received = [*start_exchange([k, v], 0, 0, None)]
    torch.testing.assert_close(received, [k, v], rtol=0, atol=0)
