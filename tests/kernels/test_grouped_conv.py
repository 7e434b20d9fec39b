"""The convolution kernels for groups of a few channels."""

import math

import attrs
import pytest
import torch

from hipdnn_py import ConvolutionMode, Graph
from tests.support.conv_oracle import channels_last, dims_of
from tests.support.harness import on_hopper
from tests.support.memory import DEVICE
from tests.support.twin import Twin


def grouped(direction, image, taps, groups, channels, filters, **options):
    x, w = [3, groups * channels, *image], [groups * filters, channels, *taps]
    twin, (a, b, dims) = Twin(), dims_of(direction, x, w, options)
    a, b = (twin.input(one, torch.bfloat16, order=channels_last(len(x))) for one in (a, b))
    return twin, twin.conv(direction, a, b, dims, torch.float32, **options)


def pin_strips(twin, **changes):
    """Problems as small as these take the implicit GEMM unless told."""
    twin.graph.create_execution_plans(DEVICE, "triton")
    keys = [one for one in twin.graph.candidates() if one.algorithm.scheduler == "strips"]
    if not keys and DEVICE == "cuda" and torch.cuda.get_device_capability() != (9, 0):
        pytest.skip("this GPU may not have the kernel")
    twin.graph.pin(keys[0], **changes)


@pytest.fixture(autouse=True)
def _every_candidate(monkeypatch):
    planner = pytest.importorskip("hipdnn_triton.conv.portable.planner")
    monkeypatch.setattr(planner.PortableConvPlanner, "most_candidates", 100)


@pytest.mark.sweep(2)
@pytest.mark.parametrize("direction", ["fprop", "dgrad"])
@pytest.mark.parametrize(
    ("image", "taps", "sizes", "options"),
    [
        ([9, 10], [3, 3], (10, 4, 4), {"padding": 1}),
        ([11, 7], [4, 2], (3, 16, 8), {"padding": 2, "stride": [2, 1]}),
        ([37], [3], (7, 3, 5), {"convolution_mode": ConvolutionMode.CONVOLUTION}),
        ([3, 4, 5], [2, 1, 3], (4, 8, 8), {"pre_padding": 1}),
    ],
    ids=str,
)
def test_against_float64(triton_tier, direction, image, taps, sizes, options):
    twin, result = grouped(direction, image, taps, *sizes, **options)
    twin.output(twin.op("relu", result, dtype=torch.bfloat16), order=channels_last(len(image) + 2))
    pin_strips(twin)
    assert twin.check(triton_tier).kernels[0].algorithm.scheduler == "strips"


@pytest.mark.sweep(1)
def test_strips_with_a_stride(triton_tier):
    twin, result = grouped("fprop", [9, 21], [3, 3], 6, 8, 8, padding=1, stride=2)
    twin.output(result, order=channels_last(4))
    pin_strips(twin)
    assert twin.check(triton_tier).kernels[0].algorithm.scheduler == "strips"


@on_hopper
@pytest.mark.sweep
@pytest.mark.parametrize("direction", ["fprop", "dgrad"])
@pytest.mark.parametrize("size", [16, 32, 64])
@pytest.mark.parametrize("tiling", ["cooperative_256x64", "cooperative_128x64", "pingpong"])
@pytest.mark.parametrize(
    ("image", "taps", "options"),
    [
        ([30, 29], [3, 3], {"padding": 1}),
        ([32, 64], [3, 3], {"padding": 1, "stride": 2}),
        ([200], [5], {"convolution_mode": ConvolutionMode.CONVOLUTION, "dilation": 2}),
        ([8, 8, 8], [1, 1, 1], {}),
    ],
    ids=str,
)
def test_each_group_has_its_own_wgmma(tier, direction, size, tiling, image, taps, options):
    twin, result = grouped(direction, image, taps, 192 // size, size, size, **options)
    twin.output(twin.op("relu", result, dtype=torch.bfloat16), order=channels_last(len(image) + 2))
    graph = twin.check(attrs.evolve(tier, tiling=f"hopper_{tiling}"))
    assert "runs on hopper_conv" in graph.explain()


@on_hopper
@pytest.mark.parametrize("direction", ["fprop", "dgrad"])
def test_an_infinity_stays_in_its_wgmma(tier, direction):
    twin, result = grouped(direction, [16, 16], [3, 3], 8, 16, 16, padding=1)
    next(iter(twin.pack.values()))[0, 21, 2, 3] = math.inf
    twin.output(result, order=channels_last(4))
    is_reached = torch.zeros_like(result.value, dtype=torch.bool)
    is_reached[0, 16:32, 1:4, 2:5] = True
    tier.build(twin.graph)
    assert "runs on hopper_conv" in twin.graph.explain()
    assert torch.equal(~twin.graph.execute(twin.pack)[result.tensor].isfinite(), is_reached)


@pytest.mark.sweep
@pytest.mark.parametrize(("direction", "split_k"), [("fprop", 1), ("dgrad", 1), ("fprop", 2)])
def test_an_infinity_stays_in_its_group(triton_tier, direction, split_k):
    twin, result = grouped(direction, [5, 6], [3, 3], groups=4, channels=4, filters=4, padding=1)
    next(iter(twin.pack.values()))[0, 5, 2, 3] = math.inf
    result = twin.op("add", result, twin.input([3, 1, 5, 6]))
    twin.output(result, order=channels_last(4))
    is_reached = torch.zeros_like(result.value, dtype=torch.bool)
    is_reached[0, 4:8, 1:4, 2:5] = True
    pin_strips(twin, split_k=split_k)
    triton_tier.build(twin.graph)
    found = twin.graph.execute(twin.pack)[result.tensor].double()
    assert torch.equal(~found.isfinite(), is_reached)
    torch.testing.assert_close(found[~is_reached], result.value[~is_reached], rtol=0, atol=1e-4)


@pytest.mark.parametrize(("side", "scheduler"), [(28, "strips"), (1, "cooperative")])
def test_it_is_chosen_where_the_strips_are_filled(side, scheduler):
    graph = Graph(io_data_type=torch.bfloat16)
    x = graph.tensor([2**17 // side**2, 192, side, side], [192 * side**2, 1, 192 * side, 192])
    graph.conv_fprop(x, graph.tensor([192, 8, 3, 3], [72, 1, 24, 8]), padding=1).set_output(True)
    graph.create_execution_plans(backend="triton", target="sm_90")
    assert graph.candidates()[0].algorithm.scheduler == scheduler
