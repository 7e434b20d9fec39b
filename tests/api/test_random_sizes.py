"""Random graphs over two sizes, each run at sizes that it was not built for."""

import random

import pytest
import torch

from hipdnn_py import Graph, ReductionMode, Size
from hipdnn_py.ir.sizes import at_sizes
from tests.support.memory import DEVICE


def declared(seed, a, b):
    """The same graph for any `a` and `b`, since no draw depends on them."""
    draw, graph, inputs = random.Random(seed), Graph(io_data_type=torch.float32), []

    def fresh(*dims):
        inputs.append(graph.tensor(dims))
        return inputs[-1]

    def along(x, axis, size):
        return [size if at == axis else other for at, other in enumerate(x.shape)]

    def reduced(x, axis, mode):
        return graph.reduction(x, mode=mode).set_dim(along(x, axis, 1))

    def sliced(x, axis):
        part = draw.choice([slice(None, None, 2), slice(-3, None), slice(0, 5), slice(-1, None)])
        return x[(*[slice(None)] * axis, part)]

    steps = [
        lambda x, axis: graph.tanh(x) * fresh(*along(x, axis, 1)),
        lambda x, axis: x + graph.gen_index(x, axis=axis) / x.shape[axis],
        lambda x, axis: x - reduced(x, axis, draw.choice([ReductionMode.AVG, ReductionMode.MAX])),
        lambda x, axis: graph.softmax(x, axis=axis) + x,
        lambda x, axis: graph.rmsnorm(x, fresh(x.shape[2]))[0],
        lambda x, axis: graph.matmul(
            x, fresh(x.shape[2], draw.choice([a, b, 8])), allow_tf32=False
        ),
        lambda x, axis: graph.transpose(x, draw.sample(range(3), 3)),
        lambda x, axis: graph.reshape(x, [x.shape[1], x.shape[0], -1]),
        lambda x, axis: graph.concatenate([x, fresh(*along(x, axis, draw.choice([a, 3])))], axis),
        sliced,
    ]
    x = fresh(*draw.sample([a, b, 4], 3))
    for _ in range(4):
        x = draw.choice(steps)(x, draw.randrange(3))
    y, variables = graph.sin(x), inputs.copy()
    outputs = [y, *graph.gradients(y, variables, fresh(*y.shape))]
    return graph, inputs, [output.set_output(True) for output in outputs]


@pytest.mark.parametrize("seed", range(150))
@pytest.mark.sweep(6)
def test_a_random_graph_agrees_with_the_reference_at_each_size(seed, triton_tier):
    draw = random.Random(seed)
    graph, inputs, outputs = declared(seed, Size("a", draw.randint(2, 9)), Size("b", 6))
    triton_tier.build(graph)
    for _ in range(5):
        sizes = {"a": draw.randint(1, 9), "b": draw.choice([2, 4, 6, 7, 8, 17])}
        buffers = [torch.randn(at_sizes(tensor.dim, sizes), device=DEVICE) for tensor in inputs]
        found = graph.execute(dict(zip(inputs, buffers, strict=True)))

        static, static_inputs, static_outputs = declared(seed, **sizes)
        static.build(DEVICE, "reference")
        expected = static.execute(dict(zip(static_inputs, buffers, strict=True)))
        for output, static_output in zip(outputs, static_outputs, strict=True):
            torch.testing.assert_close(found[output], expected[static_output], atol=2e-3, rtol=2e-3)
