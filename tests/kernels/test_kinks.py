"""Gradients at ties, kinks and guards are PyTorch's, and a branch not taken gives exactly 0."""

import math

import pytest
import torch
import torch.nn.functional as F

from hipdnn_py import Graph, ReductionMode
from hipdnn_py.pytorch import as_function
from tests.kernels.attention.test_score_modifiers import value_and_derivative
from tests.support.memory import DEVICE
from tests.support.special_values import CASES, all_pairs
from tests.support.twin import REDUCTIONS

KINKS = [-2.0, -1.0, 0.0, 0.1, 1.0, 2.0, 6.0, 7.0]
# Comparisons have no gradient, and the backward modes are gradients themselves.
DIFFERENTIABLE = [name for name in CASES if not name.startswith(("cmp", "logical"))]
DIFFERENTIABLE = [name for name in DIFFERENTIABLE if not name.endswith("_backward")]

# Each has a kink or a guard before or after a function whose slope is infinite or NaN there.
# Beside it is the gradient at -1, 0 and 4.
GUARDS = {
    "max, sqrt": (lambda g, x: g.sqrt(g.max(x, 0.0)), [0, math.inf, 0.25]),
    "min, sqrt": (lambda g, x: g.sqrt(g.sub(1, g.min(g.sub(1, x), 1))), [0, math.inf, 0.25]),
    "relu, sqrt": (lambda g, x: g.sqrt(g.relu(x)), [0, 0, 0.25]),
    "select, sqrt": (lambda g, x: g.sqrt(g.binary_select(x, 0.0, g.cmp_gt(x, 0.0))), [0, 0, 0.25]),
    "two guards": (lambda g, x: g.sqrt(g.add(g.relu(x), g.mul(g.relu(x), 3.0))), [0, 0, 0.5]),
    "sqrt, select": (lambda g, x: g.binary_select(g.sqrt(x), x, g.cmp_gt(x, 0.0)), [1, 1, 0.25]),
    "log, tanh, select": (
        lambda g, x: g.binary_select(g.tanh(g.log(g.div(x, 4.0))), 0.0, g.cmp_gt(x, 0.0)),
        [0, 0, 0.25],
    ),
    "reciprocal, min": (lambda g, x: g.min(g.reciprocal(x), 1.0), [-1, 0, -1 / 16]),
    "no guard": (lambda g, x: g.mul(g.sqrt(g.abs(x)), g.sqrt(g.abs(x))), [-1, math.nan, 1]),
}


def gradients(declare, *buffers):
    """Of the sum of the result, by each buffer."""
    graph = Graph(io_data_type=buffers[0].dtype)
    leaves = [buffer.to(DEVICE, copy=True).requires_grad_() for buffer in buffers]
    tensors = [graph.tensor_like(leaf) for leaf in leaves]
    output = declare(graph, *tensors).set_output(True)
    graph.build(DEVICE)
    result = as_function(graph, tensors, output)(*leaves)
    return [gradient.cpu() for gradient in torch.autograd.grad(result.sum(), leaves)]


def gradients_in_pytorch(function, *buffers):
    leaves = [buffer.clone().requires_grad_() for buffer in buffers]
    return torch.autograd.grad(function(*leaves).sum(), leaves, materialize_grads=True)


def assert_same(found, expected):
    torch.testing.assert_close(found, expected, rtol=1e-5, atol=1e-5, equal_nan=True)


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_every_mode_as_a_function(backend, name):
    case, pairs = CASES[name], all_pairs(torch.tensor(KINKS))
    found = gradients(lambda g, a, b: g.add(case.ours(g, a, b), b), *pairs)
    assert_same(found, gradients_in_pytorch(lambda a, b: case.pytorch(a, b) + b, *pairs))


def test_clips_and_ties_in_a_score_modifier(tier):
    names = ["abs", "max", "min", "mod", "relu", "clipped relu", "leaky relu", "elu", "softplus"]
    weights = {name: 1.5**number for number, name in enumerate(names)}

    def score_mod(graph, x, declare):
        total, other = 0.0, graph.sub(graph.mul(x, 3.0), 2.0)  # They tie at 1.
        for name, weight in weights.items():
            total = graph.add(total, graph.mul(CASES[name].ours(graph, x, other), weight))
        return total

    def in_pytorch(x):
        return sum(CASES[name].pytorch(x, x * 3 - 2) * weight for name, weight in weights.items())

    points = torch.tensor(KINKS)
    _, slope = value_and_derivative(tier, score_mod, points)
    assert_same([slope], gradients_in_pytorch(in_pytorch, points))


@pytest.mark.parametrize("name", GUARDS)
def test_a_guard_in_a_function(backend, name):
    declare, expected = GUARDS[name]
    assert_same(gradients(declare, torch.tensor([-1.0, 0, 4])), [torch.tensor(expected)])


@pytest.mark.parametrize("name", GUARDS)
def test_a_guard_in_a_score_modifier(tier, name):
    declare, expected = GUARDS[name]
    points = torch.tensor([-1.0, 0, 4])
    _, slope = value_and_derivative(tier, lambda g, x, **_: declare(g, x), points)
    assert_same(slope, torch.tensor(expected))


def test_a_guard_holds_through_a_reduction(backend):
    def normalized(graph, x):
        norm = graph.sqrt(graph.reduction(graph.mul(x, x), mode=ReductionMode.ADD).set_dim([2, 1]))
        return graph.binary_select(graph.div(x, norm), 0.0, graph.cmp_gt(norm, 0.0))

    x = torch.tensor([[0.0, 0.0], [3.0, 4.0]])
    (expected,) = gradients_in_pytorch(F.normalize, x)
    assert_same(gradients(normalized, x), [expected * torch.tensor([[0], [1]])])


@pytest.mark.parametrize("mode", REDUCTIONS, ids=lambda mode: mode.name)
def test_every_reduction(backend, mode):
    rows = [[0.0, 0, 0], [2, 2, -2], [0, 3, 5], [0, 0, 4], [-1, -1, -1], [-4, 0, 0]]
    x = torch.tensor(rows)
    found = gradients(lambda g, x: g.reduction(x, mode=mode).set_dim([len(rows), 1]), x)
    assert_same(found, gradients_in_pytorch(lambda x: REDUCTIONS[mode](x, 1), x))


def test_what_a_maximum_passes_over_gets_exactly_0(backend):
    def declare(graph, x):
        return graph.reduction(graph.sqrt(x), mode=ReductionMode.MAX).set_dim([1])

    assert gradients(declare, torch.tensor([0.0, 4.0]))[0].tolist() == [0, 0.25]


def test_an_explicit_relu_backward_passes_the_loss_at_its_upper_clip(tier):
    graph = Graph(io_data_type=torch.float32)
    x = torch.tensor([0.0, 3, 6, 7], device=DEVICE)
    dx = graph.relu_backward(1.0, source := graph.tensor_like(x), upper_clip=6).set_output(True)
    tier.build(graph)
    assert graph.execute({source: x})[dx].tolist() == [0, 1, 1, 0]
