"""Float32 products keep float32's accuracy and special values, though Hopper does them in parts."""

import functools
import math

import pytest
import torch

from hipdnn_py import Graph
from tests.support.against_pytorch import check
from tests.support.harness import on_hopper
from tests.support.memory import DEVICE, randn

FP32 = torch.float32


@pytest.fixture(params=["a matmul", "operands split first", "the parts alone"])
def product(request, triton_tier, monkeypatch):
    if request.param == "operands split first":
        if triton_tier.name != "hopper":
            pytest.skip("only the Hopper tier splits operands first")
        monkeypatch.setattr("hipdnn_triton.matmul.hopper.in_parts._SHORTEST_SIDE", 1)
        monkeypatch.setattr("hipdnn_triton.matmul.hopper.in_parts._FEWEST_MULTIPLY_ADDS", 1)

    def by_graph(a, b):
        graph = Graph(io_data_type=FP32)
        pack = {graph.tensor_like(one): one for one in (a, b)}
        result = graph.matmul(*pack).set_output(True)
        triton_tier.build(graph)
        return graph.execute(pack)[result]

    def by_parts(a, b):
        from tests.support.tile_products import in_parts

        return sum(map(in_parts, a.split(64, 1), b.split(64)))

    return by_parts if request.param == "the parts alone" else by_graph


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


def _plain(_, a, b):
    return a @ b


def _fused(library, a, b):
    return library.tanh((a * 0.5) @ library.abs(b)) + 1


def _gated(library, a, b, second_b):
    return library.sigmoid(a @ b) * (a @ second_b)


@on_hopper
@pytest.mark.parametrize(
    ("layer", "a_dims", "b_dims"),
    [
        (_plain, (2000, 777), [(777, 1001)]),
        (_plain, (300, 20001), [(20001, 260)]),  # K is split.
        (_plain, (2, 3, 500, 700), [(2, 1, 700, 300)]),
        (_fused, (3, 700, 600), [(600, 520)]),
        (_gated, (1500, 900), [(900, 520)] * 2),
    ],
)
def test_large_operands_are_split_first(tier, layer, a_dims, b_dims):
    operands = [randn(*dims, dtype=FP32) * a_dims[-1] ** -0.25 for dims in (a_dims, *b_dims)]
    graph = check(tier, layer, functools.partial(layer, torch), *operands)
    assert "runs on hopper_matmul_in_parts" in graph.explain()
