"""Float32 products keep float32's accuracy and special values, though Hopper does them in parts."""

import math

import pytest
import torch

from hipdnn_py import Graph
from tests.support.memory import DEVICE, randn

FP32 = torch.float32


@pytest.fixture(params=["a matmul", "the parts alone"])
def product(request, triton_tier):
    def by_graph(a, b):
        graph = Graph(io_data_type=FP32)
        pack = {graph.tensor_like(one): one for one in (a, b)}
        result = graph.matmul(*pack).set_output(True)
        triton_tier.build(graph)
        return graph.execute(pack)[result]

    def by_parts(a, b):
        from tests.support.tile_products import in_parts

        return sum(map(in_parts, a.split(64, 1), b.split(64)))

    return by_graph if request.param == "a matmul" else by_parts


def test_a_product_with_one_is_exact(product):
    a = randn(64, 64, dtype=FP32) * 2.0 ** torch.randint(-60, 60, (64, 64), device=DEVICE)
    a[0, 0] = torch.finfo(FP32).max
    identity = torch.eye(64, device=DEVICE)
    assert torch.equal(product(a, identity), a) and torch.equal(product(identity, a), a)


def test_a_long_sum_of_like_signs_does_not_drift(product):
    a, b = randn(64, 1024, dtype=FP32).abs(), randn(1024, 64, dtype=FP32).abs()
    errors = product(a, b) / (a.double() @ b.double()) - 1
    assert errors.abs().max() < 2**-19 and errors.mean().abs() < 2**-21


def test_infinities_and_nans(product):
    a, b = randn(64, 64, dtype=FP32), randn(64, 64, dtype=FP32)
    a[0, 0], a[1, 1], a[2, :2], b[0, 5], b[0, 6] = math.inf, math.nan, -math.inf, 0, 1
    a[3, 3] = torch.tensor(0x7F800001, dtype=torch.int32).view(FP32)  # A NaN with only low bits.
    expected = (a.double() @ b.double()).float()
    torch.testing.assert_close(product(a, b), expected, equal_nan=True)
