"""Stream-K: blocks share the K of some work tiles, and hand each other their partial sums."""

from typing import NamedTuple

import pytest
import torch
from torch.nn import functional

from hipdnn_py import Graph, HipdnnError
from tests.support.against_pytorch import channels_last, check, run
from tests.support.memory import randn

pytestmark = pytest.mark.gpu


class StreamK(NamedTuple):
    """A tier that pins the schedule, also where the cost model would not offer it."""

    columns: int

    def build(self, graph):
        graph.create_execution_plans(backend="triton")
        key = next(one for one in graph.candidates() if "hopper" in one.identifier)
        tile = 128, self.columns, 128 if key.signature.product_type == "int8" else 64
        graph.pin(key, scheduler="streamk", tile=tile, warps=(8, 1, 1), stages=3, split_k=1)
        graph.build(backend="triton")


@pytest.fixture(params=[256, 128])
def stream_k(request):
    return StreamK(request.param)


@pytest.mark.parametrize(
    ("m", "n", "k"),
    [
        (130, 264, 9000),  # Many blocks share each work tile.
        (100, 200, 136),  # Most blocks have no share.
        (3000, 776, 1000),
        (6272, 768, 520),
        (20000, 1304, 328),  # Whole waves come first.
        (132 * 128, 256, 256),  # Every share ends where a work tile does.
    ],
)
def test_each_way_that_shares_fall(stream_k, m, n, k):
    def layer(x, w, residual):
        return x @ w + residual

    operands = randn(m, k), randn(k, n) * k**-0.5, randn(m, n)
    check(stream_k, lambda _, *tensors: layer(*tensors), layer, *operands, gradients=False)


def test_a_gated_layer_in_a_batch(stream_k):
    def ours(graph, x, gate, up):
        return graph.silu(x @ gate) * (x @ up)

    def theirs(x, gate, up):
        return functional.silu(x @ gate) * (x @ up)

    operands = randn(3, 900, 1000), randn(3, 1000, 520) / 32, randn(3, 1000, 520) / 32
    check(stream_k, ours, theirs, *operands, gradients=False)


def test_integers_stay_exact(stream_k):
    a, b = (torch.randint(-128, 128, (700, 4096), dtype=torch.int8, device="cuda") for _ in "ab")
    _, [found] = run(stream_k, lambda _, a, b: (a @ b).set_data_type(torch.int32), a, b.mT)
    assert torch.equal(found.double(), a.double() @ b.double().mT)


@pytest.mark.parametrize("direction", ["fprop", "wgrad"])
def test_a_convolution(direction):
    x, dy = (channels_last(randn(40, 264, 7, 9)) for _ in range(2))
    w = channels_last(randn(264, 264, 3, 3) / 48)

    def ours(graph, x, other):
        if direction == "fprop":
            return graph.conv_fprop(x, other, padding=1)
        return graph.conv_wgrad(other, x, padding=1).set_dim(w.shape)

    def theirs(x, other):
        if direction == "fprop":
            return functional.conv2d(x, other, padding=1)
        return torch.nn.grad.conv2d_weight(x, w.shape, other, padding=1)

    check(StreamK(256), ours, theirs, x, w if direction == "fprop" else dy, gradients=False)


def test_runs_that_share_a_workspace_give_the_same_bits(stream_k):
    a, b, graph = randn(3000, 4096), randn(4096, 776), Graph(io_data_type=torch.bfloat16)
    a_tensor, b_tensor = graph.tensor_like(a), graph.tensor_like(b)
    c = (a_tensor @ b_tensor).set_output(True)
    stream_k.build(graph)
    workspace = torch.ones(graph.get_workspace_size(), dtype=torch.uint8, device="cuda")

    def alternating():
        return [graph.execute({a_tensor: one, b_tensor: b}, workspace)[c] for one in [a, -a] * 20]

    found = alternating()
    with torch.cuda.graph(captured := torch.cuda.CUDAGraph()):
        found += alternating()
    captured.replay()
    assert all(torch.equal(one, found[0] * (-1) ** number) for number, one in enumerate(found))


def test_it_takes_no_split_of_k(stream_k):
    graph, _ = run(stream_k, lambda _, a, b: a @ b, randn(300, 4096), randn(4096, 264))
    with pytest.raises(HipdnnError, match="Stream-K rules out split_k"):
        graph.pin(graph.candidates()[0], **dict(graph.kernels[-1].algorithm.fields), split_k=2)
