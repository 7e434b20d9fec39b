"""Views cost no launch of their own."""

import pytest
import torch
from torch.nn import functional

from tests.support.against_pytorch import check, run
from tests.support.memory import randn

pytestmark = pytest.mark.usefixtures("fusing")


def launches(graph):
    return len(graph.plan.steps)


def test_an_epilogue_reaches_through_a_reshape(tier):
    def ours(graph, a, b, bias):
        return graph.gelu(graph.reshape(a @ b, [2, 12, 3, 16]) + bias)

    def theirs(a, b, bias):
        return functional.gelu((a @ b).view(2, 12, 3, 16) + bias)

    buffers = randn(24, 32), randn(32, 48), randn(3, 16)
    assert launches(check(tier, ours, theirs, *buffers, gradients=False)) == 1


def test_an_output_behind_two_views_is_written(tier):
    def ours(graph, a, b):
        return graph.tanh(graph.reshape(graph.reshape(a @ b, [2, 12, 48]), [2, 12, 3, 16]))

    def theirs(a, b):
        return (a @ b).view(2, 12, 3, 16).tanh()

    assert launches(check(tier, ours, theirs, randn(24, 32), randn(32, 48), gradients=False)) == 1


def test_maps_on_both_sides_of_a_view_are_one_launch(tier):
    def ours(graph, x):
        return graph.tanh(graph.slice(graph.transpose(x * 2.0, [1, 0]), [slice(1, None, 2)]))

    graph = check(tier, ours, lambda x: (x * 2).T[1::2].tanh(), randn(8, 9), gradients=False)
    assert launches(graph) == 1


def test_the_gradient_of_a_slice_is_one_launch(tier):
    def declare(graph, x, dy):
        return graph.gradients(graph.slice(x, [slice(1, None, 2), slice(2, 5)]), [x], dy)

    x, dy = randn(7, 8), randn(3, 3)
    graph, [found] = run(tier, declare, x, dy)
    expected = torch.zeros_like(x)
    expected[1::2, 2:5] = dy
    assert torch.equal(found, expected)
    assert launches(graph) == 1


@pytest.mark.parametrize("is_transposed", [False, True])
def test_a_weight_s_gradient_is_written_in_its_layout(tier, is_transposed):
    def declare(graph, x, w, dy):
        return graph.gradients(x @ (w.mT if is_transposed else w), [w], dy)

    x, w, dy = randn(2, 12, 32), randn(32, 32), randn(2, 12, 32)
    graph, [found] = run(tier, declare, x, w, dy)
    expected = x.flatten(0, 1).double().T @ dy.flatten(0, 1).double()
    torch.testing.assert_close(found, (expected.T if is_transposed else expected).to(w.dtype))
    assert found.stride() == w.stride()
    assert launches(graph) == 1


def test_a_slice_of_rope_stores_none_of_its_parts(tier):
    def declare(graph, x, cos, sin):
        return graph.neg(graph.slice(graph.rope(x, cos=cos, sin=sin), [slice(1, 3)]))

    x, cos, sin = randn(4, 5, 8), randn(5, 4), randn(5, 4)
    graph, _ = run(tier, declare, x, cos, sin)
    assert launches(graph) == 2
