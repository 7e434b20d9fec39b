"""Softmax and its logarithm."""

import math

import pytest
import torch

from hipdnn_py import Graph
from tests.pytorch.test_as_function import check_numerically
from tests.pytorch.test_attention import leaves
from tests.support.memory import DEVICE, randn

each_op = pytest.mark.parametrize("op", ["softmax", "log_softmax"])


def run(tier, declare, x):
    graph = Graph(io_data_type=x.dtype)
    tensor = graph.tensor_like(x)
    y = declare(graph, tensor).set_output(True)
    tier.build(graph)
    return graph.execute({tensor: x})[y]


@each_op
@pytest.mark.sweep(4)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_each_axis_and_type(tier, op, axis, dtype):
    x = 3 * randn(33, 1, 5, dtype=dtype).permute(2, 1, 0)
    found = run(tier, lambda graph, x: getattr(graph, op)(x, axis), x)
    torch.testing.assert_close(found, getattr(torch, op)(x.double(), axis).to(dtype))


@each_op
def test_infinite_logits(tier, op):
    rows = [[-math.inf, 2, -math.inf], [-math.inf] * 3, [math.inf, 0, 1], [-200, 0, 200]]
    x = torch.tensor(rows, device=DEVICE)
    found = run(tier, lambda graph, x: getattr(graph, op)(x), x)
    torch.testing.assert_close(found, getattr(torch, op)(x, -1), equal_nan=True)


def test_huge_logits_from_a_fused_product(tier):
    x = torch.tensor([0.3, 0.9, -0.7], device=DEVICE)
    assert run(tier, lambda graph, x: graph.softmax(x * 1e14), x).tolist() == [0, 1, 0]


@each_op
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_gradients(op, axis):
    inputs = leaves((3, 1, 4), dtype=torch.float64)
    check_numerically(lambda graph, x: getattr(graph, op)(x, axis), inputs, "reference")


def test_an_axis_that_is_not_there():
    graph = Graph(io_data_type=torch.float32)
    graph.softmax(graph.tensor([2, 3], name="x"), axis=2)
    assert "axis is 2, but tensor 'x' has dims [2, 3]" in graph.validate().err_msg
