"""Compiled models under DDP, FSDP2 and tensor parallelism, on CPU ranks that talk over loopback."""

import concurrent.futures
import copy
import datetime
import warnings

import pytest
import torch
from torch import distributed, nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

from tests.pytorch.compiler.test_backend import Block
from tests.pytorch.compiler.watching import Watched
from tests.support.processes import process_pool

RANKS = 2


def train(model, batches):
    optimizer = torch.optim.SGD(model.parameters(), 0.5, foreach=False)
    for batch in batches:
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
    return [one.full_tensor() if isinstance(one, DTensor) else one for one in model.parameters()]


def compiled_in_place(module):
    module.forward = watched = Watched(module.forward)
    return watched


def with_ddp(model, _):
    """Its buckets are so small that Dynamo cuts the graph between them."""
    distributed._DEFAULT_FIRST_BUCKET_BYTES = 1000
    ddp = nn.parallel.DistributedDataParallel(model, bucket_cap_mb=0.01)
    return ddp, [compiled_in_place(ddp)]


def with_fsdp(model, mesh):
    watched = [compiled_in_place(block) for block in model]
    for module in (*model, model):
        fully_shard(module, mesh=mesh)
    return model, watched


def with_tensor_parallelism(model, mesh):
    for block in model:
        styles = {"gate": ColwiseParallel(), "up": ColwiseParallel(), "down": RowwiseParallel()}
        parallelize_module(block, mesh, styles)
    return model, [compiled_in_place(model)]


def run_rank(rank, meeting_place):
    warnings.filterwarnings("error", "hipdnn leaves")
    distributed.init_process_group(
        "gloo", meeting_place.as_uri(), datetime.timedelta(minutes=3), world_size=RANKS, rank=rank
    )
    torch.manual_seed(0)
    mesh, model = init_device_mesh("cpu", (RANKS,)), nn.Sequential(Block(), Block())
    batches = torch.randn(3, 2 * RANKS, 5, 32)
    expected = train(copy.deepcopy(model), batches)
    for spread in (with_ddp, with_fsdp, with_tensor_parallelism):
        torch.compiler.reset()
        parallel, watched = spread(copy.deepcopy(model), mesh)
        own = batches if spread is with_tensor_parallelism else batches.chunk(RANKS, 1)[rank]
        torch.testing.assert_close(train(parallel, own), expected)
        assert torch.ops.aten.mm.default in watched[0].taken
        assert all("c10d" in op for one in watched for op in one.left_out), spread
    distributed.destroy_process_group()


@pytest.mark.slow
def test_three_steps_end_with_the_weights_of_one_process(monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    with process_pool(RANKS) as pool:
        jobs = [pool.submit(run_rank, rank, tmp_path / "store") for rank in range(RANKS)]
        for job in concurrent.futures.as_completed(jobs):
            job.result()
