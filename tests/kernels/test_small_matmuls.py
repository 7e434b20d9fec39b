"""Thin and tiny matmuls, which a Hopper GPU too runs on portable kernels."""

import pytest
import torch

from hipdnn_py import Graph, Size
from tests.support.conv_oracle import channels_last, dims_of
from tests.support.memory import randn
from tests.support.twin import Twin

BF16, FP32 = torch.bfloat16, torch.float32
BY_ROWS, BY_COLUMNS = (0, 1), (1, 0)


@pytest.fixture
def few_rows_are_many(monkeypatch, triton_tier):
    """On any device. Returns enough rows for a block to take several tiles of them."""
    monkeypatch.setattr("hipdnn_triton.matmul.planner._MANY_ROWS", 1)
    monkeypatch.setattr("hipdnn_triton.matmul.small.check_is_hopper", lambda _: None)
    return 70001 if torch.cuda.is_available() else 333


@pytest.mark.sweep(2)
@pytest.mark.parametrize(("n", "k"), [(144, 40), (24, 144), (33, 5), (250, 48), (32, 256)])
@pytest.mark.parametrize("order", [BY_ROWS, BY_COLUMNS], ids=str)
def test_a_resident_b(triton_tier, few_rows_are_many, n, k, order):
    twin, m = Twin(), few_rows_are_many
    a = twin.op("relu", twin.input([m, k]), dtype=BF16)
    c = twin.matmul(a, twin.input([k, n], order=order), FP32)
    twin.output(twin.op("add", twin.op("add", c, twin.input([n])), twin.input([m, n]), dtype=BF16))
    assert twin.check(triton_tier).kernels[-1].algorithm.scheduler == "resident"


@pytest.mark.sweep(1)
@pytest.mark.parametrize("direction", ["fprop", "dgrad"])
def test_a_convolution(triton_tier, few_rows_are_many, direction):
    twin, order = Twin(), channels_last(4)
    a, b, dims = dims_of(direction, [few_rows_are_many // 35, 24, 7, 5], [200, 24, 1, 1], {})
    operands = twin.input(a, order=order), twin.input(b, order=order)
    twin.output(twin.conv(direction, *operands, dims, BF16), order=order)
    assert twin.check(triton_tier).kernels[0].algorithm.scheduler == "resident"


def test_rows_that_change(triton_tier, few_rows_are_many):
    graph, weights = Graph(io_data_type=BF16), randn(24, 150)
    a, b = graph.tensor([Size("rows"), 24]), graph.tensor_like(weights)
    c = graph.relu(a @ b).set_data_type(FP32).set_output(True)
    triton_tier.build(graph)
    for rows in (few_rows_are_many, 70, few_rows_are_many + 129):
        x = randn(rows, 24)
        expected = (x.double() @ weights.double()).relu().float()
        torch.testing.assert_close(graph.execute({a: x, b: weights})[c], expected)
        assert graph.kernels[0].algorithm.scheduler == "resident"


@pytest.mark.sweep(1)
@pytest.mark.parametrize("sizes", [(4, 96, 128), (1, 1, 1), (700, 333, 77)], ids=str)
@pytest.mark.parametrize("order", [BY_ROWS, BY_COLUMNS], ids=str)
def test_a_tiny_matmul(triton_tier, few_rows_are_many, monkeypatch, sizes, order):
    monkeypatch.setattr("hipdnn_triton.matmul.planner._MANY_ROWS", 2**15)
    monkeypatch.setattr("hipdnn_triton.matmul.small._LONGEST_TINY_K", 128)
    twin, (m, n, k) = Twin(), sizes
    c = twin.matmul(twin.input([m, k], order=order), twin.input([k, n], order=order), FP32)
    twin.output(twin.op("add", c, twin.input([n]), dtype=BF16))
    assert "runs on portable_small_matmul" in twin.check(triton_tier).explain()
