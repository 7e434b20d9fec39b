"""`graph.gradients`, against PyTorch's autograd."""

import pytest
import torch
from torch.nn import functional

from hipdnn_py import Graph, ReductionMode
from tests.support.memory import randn

FP32 = torch.float32


def declared(*dims):
    graph, buffers = Graph(io_data_type=FP32), [randn(*one, dtype=FP32) for one in dims]
    tensors = [graph.tensor_like(buffer) for buffer in buffers]
    pack = dict(zip(tensors, buffers, strict=True))
    return graph, pack, tensors, [buffer.double().requires_grad_() for buffer in buffers]


def assert_gives(tier, graph, pack, results, expected):
    for result in results:
        result.set_output(True)
    tier.build(graph)
    found = graph.execute(pack)
    expected = [one.float() for one in expected]
    torch.testing.assert_close([found[one] for one in results], expected, rtol=1e-4, atol=1e-5)


def test_a_training_step_is_one_graph(tier):
    graph, pack, (x, w, bias, target), doubles = declared((2, 6, 8), (8, 5), (5,), (2, 6, 5))
    terms = graph.log_softmax(graph.gelu(x @ w + bias)) * target
    loss = graph.reduction(-terms, mode=ReductionMode.AVG, axis=(0, 1, -1))
    results = [loss, *graph.gradients(loss, [w, bias])]

    x, w, bias, target = doubles
    loss = (-functional.gelu(x @ w + bias).log_softmax(-1) * target).mean().view(1, 1, 1)
    assert_gives(tier, graph, pack, results, [loss, *torch.autograd.grad(loss.sum(), [w, bias])])


def test_weights_intermediates_and_inputs_that_do_not_matter(tier):
    graph, pack, (x, unused, seed), doubles = declared((3, 4), (2,), (4,))
    hidden = graph.sin(x)
    results = graph.gradients([hidden * x, hidden], [x, hidden, unused], [seed, seed])

    x, unused, seed = doubles
    hidden, seeds = x.sin(), [seed.expand(3, 4)] * 2
    expected = torch.autograd.grad([hidden * x, hidden], [x, hidden], seeds)
    assert_gives(tier, graph, pack, results, [*expected, torch.zeros_like(unused)])


def test_a_gradient_has_gradients(tier):
    graph, pack, (x,), (double,) = declared((5,))
    (first,) = graph.gradients(graph.sin(x) * x, x)
    results = graph.gradients(first, x)
    assert_gives(tier, graph, pack, results, [2 * double.cos() - double * double.sin()])


def test_through_attention(tier):
    graph, pack, tensors, doubles = declared(*[(1, 2, 9, 16)] * 4)
    o, _ = graph.sdpa(*tensors[:3], causal_mask=True)
    results = graph.gradients(o, tensors[:3], tensors[3])
    o = functional.scaled_dot_product_attention(*doubles[:3], is_causal=True)
    assert_gives(tier, graph, pack, results, torch.autograd.grad(o, doubles[:3], doubles[3]))


@pytest.mark.parametrize(
    ("declare", "cause"),
    [
        (lambda g, x: g.gradients(-x, []), "inputs_0 is not set"),
        (lambda g, x: g.gradients(x > 0, x), "only floats have gradients"),
        (lambda g, x: g.gradients([-x, x * x], x, x), "2 outputs, but 1 grad_outputs"),
        (lambda g, x: g.gradients(-x, x, g.tensor([3])), "must broadcast to [4]"),
        (lambda g, x: g.gradients(-x, g.tensor([1]).set_value(2.0)), "a scalar on the host"),
    ],
)
def test_bad_arguments(declare, cause):
    graph = Graph(io_data_type=FP32)
    declare(graph, graph.tensor([4]))
    assert cause in graph.validate().err_msg


def test_attention_whose_score_modifier_has_a_constant(tier):
    graph, pack, (q,), (x,) = declared((1, 1, 4, 8))
    o, _ = graph.sdpa(q, q, q, attn_scale=1.0, score_mod=lambda graph, scores: scores * 0.25)
    expected = torch.autograd.grad(((x @ x.mT * 0.25).softmax(-1) @ x).sum(), x)
    assert_gives(tier, graph, pack, graph.gradients(o, q), expected)


def test_the_list_of_gradients_is_the_caller_s():
    graph = Graph(io_data_type=torch.float32)
    x = graph.tensor([3])
    results = graph.gradients(graph.tanh(x), [x], graph.tensor([3]))
    results.append(graph.neg(x))
    assert graph.validate().is_good()
