"""Common slips get a message that says what to write in their place."""

import pytest
import torch

from hipdnn_py import Graph, HipdnnError, ReductionMode
from hipdnn_py.pytorch import packed_attention, scaled_dot_product_attention

Q = torch.randn(1, 4, 3, 8)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"scale": 0.3}, "did you mean 'attn_scale'"),
        ({"window": 4}, r"must be \(left, right\)"),
        ({"dropout": 0.1}, r"\(probability, seed, offset\)"),
    ],
)
def test_options_of_the_graph_s_attention(options, advice):
    graph = Graph()
    with pytest.raises((TypeError, HipdnnError), match=advice):
        graph.sdpa(*[graph.tensor_like(Q)] * 3, **options)


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda: scaled_dot_product_attention(Q, Q[:, :2], Q[:, :2]), "set enable_gqa"),
        (lambda: scaled_dot_product_attention(Q, Q, Q, window=4), r"must be \(left, right\)"),
        (lambda: packed_attention(Q[0], Q[0], Q[0], [0, 4], [0, 4]), "must be a torch tensor"),
    ],
)
def test_options_of_the_pytorch_functions(call, advice):
    with pytest.raises(HipdnnError, match=advice):
        call()


def test_a_soft_cap_of_0_is_none():
    plain = scaled_dot_product_attention(Q, Q, Q)
    assert torch.equal(scaled_dot_product_attention(Q, Q, Q, soft_cap=0.0), plain)


def test_silu():
    graph = Graph(io_data_type=torch.float32)
    y = graph.silu(graph.tensor_like(Q, "x")).set_output(True)
    graph.build()
    torch.testing.assert_close(graph.execute({"x": Q})[y], torch.nn.functional.silu(Q))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"axis": 2}, "axis is 2, but"),
        ({"axis": (1, -1)}, "names an axis twice"),
        ({"axis": 0, "y": Graph.tensor([2, 1])}, "axis gives [1, 3]"),
        ({}, "give axis"),
    ],
)
def test_the_axes_of_a_reduction(options, cause):
    graph = Graph(io_data_type=torch.float32)
    graph.reduction(graph.tensor([2, 3]), mode=ReductionMode.ADD, **options)
    assert cause in graph.validate().err_msg
