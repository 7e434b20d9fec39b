"""Hopper's tiles whose width is no power of two."""

import attrs
import pytest
import torch

from hipdnn_py import Graph
from tests.support.conv_oracle import channels_last, dims_of
from tests.support.harness import on_hopper
from tests.support.twin import Twin

BF16, FP32 = torch.bfloat16, torch.float32
BY_ROWS, BY_COLUMNS = (0, 1), (1, 0)
TILINGS = [
    *("cooperative_128x160x", "cooperative_128x192x", "pingpong_64x192x"),
    *("cooperative_swapped_160x128x", "pingpong_swapped_192x64x", "pingpong_128x96x"),
]


@on_hopper
@pytest.mark.parametrize("tiling", TILINGS)
@pytest.mark.parametrize("order", [BY_ROWS, BY_COLUMNS], ids=str)
@pytest.mark.parametrize("result_type", [BF16, FP32], ids=str)
def test_a_layer_with_a_bias_and_a_residual(tier, tiling, order, result_type):
    """Each block takes several work tiles, and the last tiles overhang by less and by more."""
    m, n, k = 7000, 1000, 584
    twin = Twin()
    c = twin.matmul(twin.input([m, k], order=order), twin.input([k, n], order=order), FP32)
    biased = twin.op("add", c, twin.input([n]))
    twin.output(twin.op("add", biased, twin.input([m, n]), dtype=result_type), gap=8)
    assert tiling in twin.check(attrs.evolve(tier, tiling=tiling)).kernels[0].identifier


@on_hopper
@pytest.mark.parametrize("tiling", TILINGS[::2])
def test_rows_that_tma_cannot_store(tier, tiling):
    twin = Twin()
    twin.output(twin.matmul(twin.input([300, 72]), twin.input([72, 333], order=BY_COLUMNS), BF16))
    assert tiling in twin.check(attrs.evolve(tier, tiling=tiling)).kernels[0].identifier


@on_hopper
@pytest.mark.parametrize("direction", ["fprop", "dgrad", "wgrad"])
@pytest.mark.parametrize("width", [160, 192])
@pytest.mark.parametrize("stride", [1, 2])
def test_a_convolution(tier, direction, width, stride):
    twin, options, order = Twin(), {"padding": 1, "stride": stride}, channels_last(4)
    a, b, dims = dims_of(direction, [64, 328, 24, 16], [200, 328, 3, 3], options)
    operands = twin.input(a, order=order), twin.input(b, order=order)
    twin.output(twin.conv(direction, *operands, dims, BF16, **options), order=order)
    pinned = attrs.evolve(tier, tiling=f"cooperative_128x{width}x")
    assert twin.check(pinned).kernels[0].algorithm.tile[1] == width


@on_hopper
@pytest.mark.parametrize("width", [192, 320])
def test_a_result_of_such_a_width_gets_a_tile_that_fits_it(tier, width):
    graph = Graph(io_data_type=BF16)
    (graph.tensor([50000, 2048]) @ graph.tensor([width, 2048]).mT).set_output(True)
    tier.build(graph)
    assert width % graph.kernels[0].algorithm.tile[1] == 0
