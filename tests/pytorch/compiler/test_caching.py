"""Traced graphs that come from the cache on disk."""

from unittest import mock

import pytest
import torch
from torch import nn
from torch.nn import functional

from hipdnn_py.pytorch.compiler import region, saving
from tests.pytorch.compiler.watching import assert_as_eager, randn
from tests.support.memory import DEVICE

pytestmark = pytest.mark.slow


@pytest.fixture
def traces(tmp_path, monkeypatch):
    """Gets an entry each time that both passes are traced, and not read from the empty cache."""
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    calls, partition = [], saving.forward_and_backward

    def counted(*arguments, **options):
        calls.append(None)
        return partition(*arguments, **options)

    monkeypatch.setattr(saving, "forward_and_backward", counted)
    return calls


def as_in_a_new_process(function, **options):
    torch.compiler.reset()
    return torch.compile(function, backend="hipdnn", **options)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.convolution, self.norm = nn.Conv2d(4, 8, 3), nn.BatchNorm2d(8)

    def forward(self, images, counter):
        counter += torch.tensor([1.0, 2.0], device=DEVICE)
        x = functional.max_pool2d(self.norm(self.convolution(images)), 2)
        return functional.scaled_dot_product_attention(x, x[:, :, 1:], x[:, :, 1:]).cumsum(2)


def test_the_next_process_traces_nothing(traces):
    model, counts = Block().to(DEVICE), []
    for _ in range(2):
        inputs = randn(2, 4, 10, 18, grad=True), randn(2)
        assert_as_eager(model, *inputs, watched=as_in_a_new_process(model), tolerance=1e-4)
        counts.append(len(traces))
    assert counts == [1, 1]


def test_the_type_of_autocast_is_part_of_the_key(traces):
    for dtype in (torch.bfloat16, torch.float16):
        with torch.autocast(DEVICE, dtype):
            product = as_in_a_new_process(lambda x: x @ x)(randn(8, 8, grad=True))
        assert product.dtype is dtype


def test_inputs_that_share_memory_get_no_graph_of_separate_ones(traces):
    def function(a, b):
        a += 1
        return b * 2

    as_in_a_new_process(function)(randn(4), randn(4))
    whole = torch.zeros(5, device=DEVICE)
    assert as_in_a_new_process(function)(whole[:4], whole[1:]).tolist() == [2, 2, 2, 0]


def test_symbolic_dims_are_traced_again(traces):
    for _ in range(2):
        compiled = as_in_a_new_process(lambda x: x.sin().sum(0), dynamic=True)
        assert_as_eager(lambda x: x.sin().sum(0), randn(5, 3, grad=True), watched=compiled)
    assert len(traces) == 2


@pytest.mark.gpu
def test_kernels_from_disk_give_the_same_bits():
    layer = nn.TransformerEncoderLayer(128, 2, 256, dropout=0, batch_first=True)
    layer, x = layer.to(DEVICE, torch.bfloat16), randn(2, 64, 128).bfloat16()

    def step():
        y = as_in_a_new_process(layer)(x)
        return y, *torch.autograd.grad(y, layer.parameters(), x)

    expected = step()
    with mock.patch.object(region, "build_region", side_effect=AssertionError):
        assert all(map(torch.equal, step(), expected))
