"""Random expressions, written once for a graph and for PyTorch, and two orders of gradients."""

import random
from types import SimpleNamespace

import pytest
import torch

from hipdnn_py import Graph, ReductionMode, get_registry

ACTIVATIONS = ["gelu", "relu", "sigmoid", "tanh"]
ALONG_AN_AXIS = ["log_softmax", "prod", "softmax", "sum"]
SLICES = [slice(None), slice(1, None), slice(-1), slice(0, None, 2), slice(1, None, 3)]

PYTORCH = SimpleNamespace(
    gelu=torch.nn.functional.gelu,
    sum=lambda x, axis: x.sum(axis, keepdim=True),
    prod=lambda x, axis: x.prod(axis, keepdim=True),
    **{
        name: getattr(torch, name) for name in ("relu", "sigmoid", "tanh", "softmax", "log_softmax")
    },
)


def functions_of(graph):
    return SimpleNamespace(
        sum=lambda x, axis: graph.reduction(x, mode=ReductionMode.ADD, axis=axis),
        prod=lambda x, axis: graph.reduction(x, mode=ReductionMode.MUL, axis=axis),
        **{name: getattr(graph, name) for name in (*ACTIVATIONS, "softmax", "log_softmax")},
    )


def broadcast(first, second):
    return all(a == b or 1 in (a, b) for a, b in zip(first[::-1], second[::-1], strict=False))


def can_multiply(a, b):
    return len(b) > 1 and a[-1] == b[-2] and broadcast(a[:-2], b[:-2])


def next_result(draw, functions, pool):
    a = draw.choice(pool)
    rank, kind = len(a.shape), draw.randrange(7)
    if kind == 0:
        return getattr(functions, draw.choice(ACTIVATIONS))(a)
    if kind == 1 and rank > 1:
        return a @ draw.choice([a.mT, *(b for b in pool if can_multiply(a.shape, b.shape))])
    if kind == 2 and rank:
        sizes = a.shape[: draw.randint(1, rank)]
        return a[tuple(draw.choice([*SLICES, *range(-size, size)]) for size in sizes)]
    if kind == 3 and rank:
        return getattr(functions, draw.choice(ALONG_AN_AXIS))(a, draw.randrange(rank))
    if kind == 4 and rank < 4:
        return a[..., None]
    b = draw.choice([b for b in pool if broadcast(a.shape, b.shape)])
    return draw.choice(
        [lambda: a * b, lambda: a - b, lambda: a / (2 + b * b), lambda: a * (b > 0)]
    )()


def results(seed, functions, inputs, gradients):
    draw, pool = random.Random(seed), list(inputs)
    for _ in range(draw.randint(2, 9)):
        pool.append(next_result(draw, functions, pool))
    outputs = [pool[-1] * 1, pool[-2] * 1]
    first = gradients(outputs, inputs)
    return [*outputs, *first, *gradients([one * one for one in first], inputs)]


def gradients_in_pytorch(outputs, inputs):
    total = sum(output.sum() for output in outputs) + 0 * inputs[-1]
    return torch.autograd.grad(total, inputs, create_graph=True, materialize_grads=True)


@pytest.mark.parametrize("fuses", [False, True])
@pytest.mark.parametrize("seed", range(30))
def test_random_expression(seed, fuses, monkeypatch):
    monkeypatch.setattr(get_registry("reference"), "fuses", fuses)
    buffers = [torch.randn(dims, dtype=torch.float64) for dims in ([2, 3, 4], [4, 3], [4], [])]
    graph = Graph(io_data_type=torch.float64)
    tensors = [graph.tensor_like(buffer) for buffer in buffers]
    ours = [
        t.set_output(True) for t in results(seed, functions_of(graph), tensors, graph.gradients)
    ]
    graph.build(backend="reference")
    found = graph.execute(dict(zip(tensors, buffers, strict=True)))

    leaves = [buffer.clone().requires_grad_() for buffer in buffers]
    expected = results(seed, PYTORCH, leaves, gradients_in_pytorch)
    torch.testing.assert_close([found[tensor] for tensor in ours], expected)
