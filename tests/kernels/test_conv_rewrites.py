"""Convolutions that a pass turns into ones that suit the kernels better."""

import pytest
import torch

from hipdnn_py.ir.problems import Convolution
from hipdnn_py.passes.fusion import few_filters, folding, patches, scattered_results
from tests.support.conv_oracle import channels_last, dims_of
from tests.support.memory import DEVICE
from tests.support.twin import Twin


@pytest.mark.sweep(6)
@pytest.mark.parametrize("direction", ["fprop", "wgrad"])
@pytest.mark.parametrize("is_channels_last", [True, False])
@pytest.mark.parametrize(
    ("channels", "image", "taps", "stride", "padding"),
    [
        (3, [21, 30], [7, 7], 2, 3),
        (3, [16, 64], [8, 8], 8, 0),
        (1, [70], [10], 5, 0),
        (4, [9, 15], [3, 3], 1, 1),
        (3, [4, 12, 26], [2, 3, 6], 3, 0),
        (9, [8, 17], [3, 2], 1, 0),
    ],
)
def test_few_channels_are_folded(
    tier, fusing, monkeypatch, direction, is_channels_last, channels, image, taps, stride, padding
):
    monkeypatch.setattr(folding, "MANY_PRODUCTS", 0)
    options = {"stride": [stride] * len(image), "padding": [padding] * len(image)}
    batch, twin = 64 if DEVICE == "cuda" else 2, Twin()
    a, b, result = dims_of(direction, [batch, channels, *image], [24, channels, *taps], options)
    order = channels_last(len(a)) if is_channels_last else None
    a, b = (twin.input(dims, order=order) for dims in (a, b))
    twin.output(twin.conv(direction, a, b, result, torch.bfloat16, **options), order=order)
    groups = twin.check(tier).plan.schedule.groups
    windows = [one.problem.window for one in groups if isinstance(one.problem, Convolution)]
    assert [window.axes[-1].filter_size for window in windows] == [1]


@pytest.mark.sweep(2)
@pytest.mark.parametrize("is_channels_last", [False, True])
@pytest.mark.parametrize(
    ("image", "taps", "stride", "padding"),
    [
        ([40], [5], [5], 0),
        ([12, 8], [4, 2], [4, 2], 0),
        ([4, 6, 9], [2, 1, 3], [2, 1, 3], 0),
        ([45], [10], [5], 0),
        ([20], [4], [4], 4),
        ([12, 7], [6, 3], [2, 1], 2),
        ([23, 17], [7, 7], [7, 7], 0),
        ([13, 7], [6, 3], [2, 1], 2),
    ],
    ids=str,
)
def test_the_dgrad_of_whole_patches_is_one_product(
    tier, fusing, monkeypatch, is_channels_last, image, taps, stride, padding
):
    monkeypatch.setattr(patches, "MANY_PRODUCTS", 0)
    twin, options = Twin(), {"stride": stride, "padding": padding}
    dy, w, x = dims_of("dgrad", [4, 3, *image], [112, 3, *taps], options)
    order = channels_last(len(x)) if is_channels_last else None
    dy, w = (twin.input(dims, order=order) for dims in (dy, w))
    twin.output(twin.conv("dgrad", dy, w, x, torch.bfloat16, **options), order=order)
    groups = twin.check(tier).plan.schedule.groups
    [window] = [one.problem.window for one in groups if isinstance(one.problem, Convolution)]
    assert window.is_matmul


@pytest.mark.sweep(2)
@pytest.mark.parametrize("is_folded", [False, True])
@pytest.mark.parametrize(
    ("image", "taps", "options"),
    [
        ([9, 14], [3, 3], {"padding": 1}),
        ([30], [4], {"pre_padding": 5, "dilation": 2}),
        ([5, 6, 10], [3, 1, 2], {}),
    ],
    ids=str,
)
def test_a_wgrad_with_few_filters_gathers_dy(
    tier, fusing, monkeypatch, is_folded, image, taps, options
):
    for module in [few_filters, folding][: 1 + is_folded]:
        monkeypatch.setattr(module, "MANY_PRODUCTS", 0)
    twin = Twin()
    dy, x, w = dims_of("wgrad", [4, 24, *image], [3, 24, *taps], options)
    twin.output(twin.conv("wgrad", twin.input(dy), twin.input(x), w, torch.bfloat16, **options))
    groups = twin.check(tier).plan.schedule.groups
    [window] = [one.problem.window for one in groups if isinstance(one.problem, Convolution)]
    assert window.filters == 24


@pytest.mark.sweep(2)
@pytest.mark.parametrize("direction", ["dgrad", "wgrad"])
def test_a_scattered_result_is_stored_with_its_channels_last(tier, fusing, monkeypatch, direction):
    monkeypatch.setattr(scattered_results, "_FEWEST_ELEMENTS", 0)
    twin, options = Twin(), {"stride": 2, "padding": 1}
    batch = 64 if DEVICE == "cuda" else 2
    a, b, dims = dims_of(direction, [batch, 32, 8, 12], [16, 32, 3, 3], options)
    result = twin.conv(direction, twin.input(a), twin.input(b), dims, torch.float32, **options)
    twin.output(twin.op("relu", result, dtype=torch.bfloat16))
    groups = twin.check(tier).plan.schedule.groups
    [convolution] = [one.problem for one in groups if isinstance(one.problem, Convolution)]
    assert [write.tensor.strides[1] for write in convolution.epilogue.writes] == [1]


@pytest.mark.sweep(2)
@pytest.mark.parametrize("image", [[40], [6, 8], [2, 4, 5]], ids=str)
@pytest.mark.parametrize("batch", [2, 5])
def test_a_1x1_wgrad_with_channels_first_is_a_matmul_for_each_image(tier, fusing, batch, image):
    twin, (dy, x, w) = Twin(), ([batch, 12, *image], [batch, 9, *image], [12, 9, *[1] * len(image)])
    twin.output(twin.conv("wgrad", twin.input(dy), twin.input(x), w, torch.bfloat16))
    groups = twin.check(tier).plan.schedule.groups
    assert [type(one.problem).__name__ for one in groups] == ["Matmul", "Reduction"]


@pytest.mark.sweep(2)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(
    ("batch", "length", "taps", "stride"), [(3, 203, 10, 5), (1, 66, 3, 1), (2, 110, 2, 7)]
)
def test_the_wgrad_of_a_waveform_is_a_matmul_for_each_image(
    tier, fusing, dtype, batch, length, taps, stride
):
    twin, options = Twin(), {"stride": stride}
    dy, x, w = dims_of("wgrad", [batch, 1, length], [20, 1, taps], options)
    dy, x = twin.input(dy, dtype), twin.input(x, dtype, gap=3)
    twin.output(twin.conv("wgrad", dy, x, w, dtype, **options))
    groups = twin.check(tier).plan.schedule.groups
    assert type(groups[0].problem).__name__ == "Matmul"
