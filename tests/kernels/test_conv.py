"""Convolution in all three directions, against float64."""

import math
import random

import pytest
import torch

from hipdnn_py import ConvolutionMode, DataType, HipdnnError
from tests.support import conv_oracle
from tests.support.conv_oracle import channels_last, dims_of
from tests.support.memory import DEVICE
from tests.support.sweeps import in_sweeps
from tests.support.twin import Twin

DIRECTIONS = ("fprop", "dgrad", "wgrad")


def convolution(direction, x, w, dtype=torch.bfloat16, **options):
    twin, (a, b, result) = Twin(), dims_of(direction, x, w, options)
    a, b = (twin.input(dims, dtype, order=channels_last(len(x))) for dims in (a, b))
    return twin, twin.conv(direction, a, b, result, dtype, **options)


def random_convolution(seed, wide=False):
    """`wide` ones are as the Hopper kernel needs them."""
    torch.manual_seed(seed)
    draw, twin = random.Random(seed), Twin()
    rank, direction = draw.choice((1, 2, 2, 3)), DIRECTIONS[seed % 3]
    filter_size = draw.choice(([1] * rank, [3] * rank, *[draw.choices((1, 2, 3, 4), k=rank)] * 2))
    options = {
        name: draw.choices(choices, k=rank) if draw.random() < 0.6 else [choices[0]] * rank
        for name, choices in {
            "pre_padding": (0, 1, 3),
            "post_padding": (0, 1, 2),
            "stride": (1, 2, 2, 3, 4),
            "dilation": (1, 2, 3),
        }.items()
    }
    image = [
        max(dilation * (size - 1) + 1 - pre - post, 1) + draw.randrange((40, 9, 4)[rank - 1])
        for size, pre, post, _, dilation in zip(filter_size, *options.values(), strict=True)
    ]
    options["convolution_mode"] = draw.choice(list(ConvolutionMode)[1:])
    groups = draw.choice((1, 1, 1, 2, 5, 19))
    sides = (1, 1, 2, 3, 4) if groups > 2 else (1, 3, 8, 16, 24, 35)
    channels, filters = (1, 1) if groups > 1 and draw.random() < 0.3 else draw.choices(sides, k=2)
    batch, dtype = draw.randint(1, 3), draw.choice((torch.bfloat16, torch.float16, torch.float32))
    if wide:
        groups, (channels, filters) = 1, draw.choices((56, 64, 104, 128, 264), k=2)
        batch, dtype = draw.choice((50, 64, 120)), draw.choice((torch.bfloat16, torch.float16))
        if direction == "dgrad":
            options["stride"] = [min(one, 3 if rank < 3 else 2) for one in options["stride"]]
            pairs = zip(options["stride"], options["dilation"], strict=True)
            options["dilation"] = [dilation if stride == 1 else 1 for stride, dilation in pairs]
    x, w = [batch, groups * channels, *image], [groups * filters, channels, *filter_size]

    def layout(is_operand=False):
        if wide and is_operand:
            return {"order": channels_last(rank + 2), "gap": draw.choice((0, 8))}
        orders = None, channels_last(rank + 2), draw.sample(range(rank + 2), rank + 2)
        return {"order": draw.choices(orders, (1, 3, 1))[0], "gap": draw.choice((0, 0, 0, 3))}

    def per_channel(like):
        return twin.input([1, like.dims[1], *[1] * rank], dtype)

    def operand(dims):
        pair = twin.input(dims, dtype, **layout(is_operand=True))
        has_prologue = not wide and draw.random() < 0.2
        return twin.op("add", pair, per_channel(pair), dtype=dtype) if has_prologue else pair

    a, b, dims = dims_of(direction, x, w, options)
    result = twin.conv(direction, operand(a), operand(b), dims, torch.float32, **options)
    if draw.random() < 0.4:
        biased = twin.op("add", result, per_channel(result))
        result = twin.op("max", biased, twin.input(dims, dtype, **layout()), dtype=dtype)
    twin.output(result, **layout())
    return twin


@pytest.mark.sweep(15)
@pytest.mark.parametrize("seed", range(90))
def test_random_convolution(tier, seed, fusing):
    assert len(random_convolution(seed).check(tier).kernels) <= 2


@pytest.mark.sweep(9)
@pytest.mark.gpu
@pytest.mark.parametrize("seed", range(36))
@pytest.mark.parametrize("triton_tier", ["hopper"], indirect=True)
def test_random_convolution_on_hopper(triton_tier, seed):
    twin = random_convolution(seed, wide=True)
    key = next(k for k in twin.check(triton_tier).candidates() if "hopper" in k.identifier)
    twin.graph.pin(key)
    assert twin.check(triton_tier).kernels[0] == key


@pytest.mark.gpu
@pytest.mark.parametrize("scheduler", ["cooperative", "pingpong"])
@pytest.mark.parametrize("triton_tier", ["hopper"], indirect=True)
@pytest.mark.parametrize(
    ("direction", "image", "taps", "stride", "padding"),
    [
        *((direction, [96, 120], [3, 3], [2, 2], 1) for direction in DIRECTIONS),
        ("fprop", [9000], [5], [3], 4),
        ("dgrad", [96, 120], [1, 1], [2, 2], 0),  # Three of the four subproblems are empty.
        ("dgrad", [95, 120], [4, 2], [2, 3], 2),  # TMA cannot store the odd height.
    ],
)
def test_strides_in_a_small_batch_on_hopper(
    triton_tier, scheduler, direction, image, taps, stride, padding
):
    x, w = [3, 72, *image], [96, 72, *taps]
    twin, result = convolution(direction, x, w, stride=stride, padding=padding)
    twin.output(result, order=channels_last(len(x)))
    key = next(one for one in twin.check(triton_tier).candidates() if "hopper" in one.identifier)
    tile, warps = ((128, 128, 64), 8) if scheduler == "cooperative" else ((64, 256, 64), 4)
    twin.graph.pin(key, scheduler=scheduler, tile=tile, warps=(warps, 1, 1), stages=4)
    assert twin.check(triton_tier).kernels[0].algorithm.scheduler == scheduler


@pytest.mark.gpu
@pytest.mark.parametrize("direction", DIRECTIONS[:2])
@pytest.mark.parametrize("taps", [1, 3])
@pytest.mark.parametrize(("channels", "tile_k"), [(16, 16), (24, 32)])
@pytest.mark.parametrize("triton_tier", ["hopper"], indirect=True)
def test_few_channels_take_a_short_k_tile(triton_tier, direction, taps, channels, tile_k):
    twin, result = convolution(direction, [4, channels, 64, 64], [channels, channels, taps, taps])
    twin.output(result, order=channels_last(4))
    algorithm = twin.check(triton_tier).kernels[0].algorithm
    assert (algorithm.tier, algorithm.tile[2]) == ("hopper", tile_k)


@pytest.mark.gpu
@pytest.mark.parametrize("direction", DIRECTIONS[:2])
@pytest.mark.parametrize(("channels", "filters"), [(24, 144), (96, 16), (8, 8), (40, 48)])
def test_a_thin_layer_takes_one_stage_or_a_resident_b(triton_tier, direction, channels, filters):
    twin, result = convolution(direction, [9, channels, 64, 60], [filters, channels, 1, 1])
    twin.output(result, order=channels_last(4))
    algorithm = twin.check(triton_tier).kernels[0].algorithm
    n, k = (filters, channels) if direction == "fprop" else (channels, filters)
    expected = ("resident", 3) if n > 32 or k > 128 else ("cooperative", 1)
    assert (algorithm.tier, algorithm.scheduler, algorithm.stages) == ("portable", *expected)


@pytest.mark.gpu
@pytest.mark.parametrize("filters", [1, 7, 8])
def test_a_few_filters_take_the_portable_kernel(triton_tier, filters):
    twin, result = convolution("fprop", [4, 128, 32, 32], [filters, 128, 3, 3], padding=1)
    twin.output(result, order=channels_last(4))
    algorithm = twin.check(triton_tier).kernels[0].algorithm
    assert algorithm.tier == ("portable" if filters < 8 else triton_tier.name)


def hopper_tilings(direction):
    """All of the kernel's, with their most stages. `candidates` offers only the likeliest."""
    cooperative = {"scheduler": "cooperative", "warps": (8, 1, 1)}
    ping_pong = {"scheduler": "pingpong", "warps": (4, 1, 1)}
    yield {**cooperative, "tile": (128, 256, 64), "stages": 4}
    yield {**cooperative, "tile": (128, 128, 64), "stages": 6}
    yield {**cooperative, "tile": (128, 64, 64), "stages": 8}
    yield {**ping_pong, "tile": (64, 256, 64), "stages": 4}
    if direction != "wgrad":
        yield {**ping_pong, "tile": (128, 128, 64), "stages": 5}
        yield {**ping_pong, "tile": (128, 64, 64), "stages": 6}
        yield {**ping_pong, "tile": (128, 16, 64), "stages": 8}
        yield {**cooperative, "tile": (256, 64, 64), "stages": 4}


@pytest.mark.gpu
@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("triton_tier", ["hopper"], indirect=True)
def test_every_tile_on_hopper(triton_tier, direction):
    twin, result = convolution(direction, [60, 72, 30, 22], [264, 72, 3, 2], padding=1)
    twin.output(result)
    graph = twin.check(triton_tier)
    key = next(key for key in graph.candidates() if key.algorithm.tier == "hopper")
    for tiling in hopper_tilings(direction):
        graph.pin(key, **tiling)
        algorithm = twin.check(triton_tier).kernels[0].algorithm
        assert {name: getattr(algorithm, name) for name in tiling} == tiling


@pytest.mark.sweep
@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize(
    ("w", "options", "specialization"),
    [
        ([24, 16, 1, 1], {}, "Filter1x1Stride1Pad0"),
        ([24, 8, 1, 1], {}, "Filter1x1Pad0"),
        ([24, 16, 1, 1], {"padding": 1}, "Default"),
        ([24, 16, 3, 3], {"padding": 1, "dilation": 2}, "Filter3x3"),
        ([24, 16, 3, 2], {}, "Default"),
    ],
)
def test_the_dispatcher_specializes(triton_tier, direction, w, options, specialization):
    twin, result = convolution(direction, [2, 16, 7, 6], w, **options)
    twin.output(result)
    key = twin.check(triton_tier).kernels[0]
    if key.algorithm.tier == "hopper" and specialization != "Filter1x1Stride1Pad0":
        specialization = "Default"  # Its boxes need no other.
    assert key.algorithm.specialization == specialization
    assert key.identifier.startswith(f"conv2d_{direction}_bf16_lll_{specialization}_")
    assert f"_s{key.algorithm.stages}_" in key.identifier


@pytest.mark.sweep
@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize(
    ("image", "filter_size", "options"),
    [
        ([9, 10], [3, 3], {"padding": 1}),
        ([9, 11], [2, 5], {"padding": 2, "stride": 2}),
        ([70], [15], {"pre_padding": 14, "dilation": 2}),
        ([50], [17], {"stride": 2, "convolution_mode": ConvolutionMode.CONVOLUTION}),
        ([3, 4, 5], [2, 1, 3], {"padding": 1}),
    ],
)
def test_depthwise(triton_tier, many_sms, direction, image, filter_size, options):
    twin, result = convolution(direction, [3, 40, *image], [40, 1, *filter_size], **options)
    twin.output(result, gap=1)
    assert twin.check(triton_tier).kernels[0].algorithm.scheduler == "direct"


@pytest.mark.sweep
@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize(
    ("x", "w"),
    [
        ([1, 1, 8], [1, 1, 3]),
        ([2, 1, 1, 8], [1, 1, 1, 3]),
        ([1, 1, 8, 1], [1, 1, 3, 1]),
        ([1, 1, 3], [1, 1, 3]),
        ([1, 2, 1], [2, 1, 1]),
        ([1, 1, 3], [2, 1, 3]),
    ],
    ids=str,
)
def test_sizes_of_one(triton_tier, direction, x, w):
    twin, result = convolution(direction, x, w)
    twin.output(twin.op("add", result, twin.input(result.dims, torch.bfloat16)))
    twin.check(triton_tier)


@pytest.mark.parametrize(("direction", "reached"), [("fprop", 1), ("dgrad", 9), ("wgrad", 1)])
def test_an_infinity_meets_no_weight_or_pixel_that_is_not_there(triton_tier, direction, reached):
    twin, result = convolution(direction, [1, 2, 19], [2, 1, 9])
    source = list(twin.pack.values())[direction == "wgrad"]
    source[0, 0, 0 if direction == "dgrad" else -1] = math.inf
    twin.output(result)
    triton_tier.build(twin.graph)
    assert (~twin.graph.execute(twin.pack)[result.tensor].isfinite()).sum() == reached


@pytest.mark.parametrize("direction", ["fprop", "dgrad"])
@pytest.mark.parametrize("w", [[12, 1, 3, 3], [20, 3, 3, 3]])
def test_filters_of_few_channels_with_their_first_axis_innermost(tier, direction, w):
    """That is how a large convolution gets them, after a copy."""
    twin, (a, _, dims) = Twin(), dims_of(direction, [2, 12, 20, 20], w, {})
    a = twin.input(a, torch.bfloat16, order=channels_last(4))
    w = twin.input(w, torch.bfloat16, order=[1, 2, 3, 0])
    twin.output(twin.conv(direction, a, w, dims, torch.bfloat16))
    twin.check(tier)


@pytest.mark.parametrize("direction", DIRECTIONS)
def test_every_candidate_is_right(triton_tier, many_sms, direction):
    twin, result = convolution(direction, [2, 24, 9, 11], [12, 4, 3, 3], stride=2, padding=1)
    twin.output(twin.op("relu", result))
    graph = twin.check(triton_tier)
    assert any(key.algorithm.groups_merged > 1 for key in graph.candidates())
    for key in graph.candidates():
        graph.pin(key)
        assert twin.check(triton_tier).kernels[0] == key


@pytest.mark.parametrize("direction", DIRECTIONS)
def test_an_algorithm_of_the_user_s_choice(triton_tier, direction):
    twin, result = convolution(direction, [2, 24, 9, 7], [12, 4, 3, 3], padding=1)
    twin.output(result)
    graph = twin.check(triton_tier)
    choice = {"tile": (32, 16, 16), "warps": (2,), "stages": 1, "groups_merged": 4}
    graph.pin(graph.kernels[0], **choice, specialization="Default", split_k=3)
    name = twin.check(triton_tier).kernels[0].identifier
    assert name.endswith("splitk3_Default_merge4_portable_cooperative_32x16x16_w2_s1_nopers")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"specialization": "Filter1x1Pad0"}, "choose Filter3x3 or Default"),
        ({"groups_merged": 7}, "there are 6 groups"),
        ({"tile": [48, 16, 16]}, "M and N must be among"),
        ({"tile": 64}, "tile must be like"),
        ({"tile": [256, 256, 32], "warps": [4]}, "one for every 4096 elements"),
        ({"stages": 0}, "1 to 8"),
        ({"split_k": 99}, "steps to share"),
        ({"persistent": True}, "nor persistent"),
        ({"scheduler": "direct"}, "for depthwise filters"),
        ({"colour": "red"}, "has no 'colour'"),
    ],
)
def test_an_algorithm_that_does_not_fit_is_refused(changes, cause):
    pytest.importorskip("triton")
    twin, result = convolution("fprop", [2, 24, 9, 7], [12, 4, 3, 3])
    twin.output(result)
    twin.graph.create_execution_plans(DEVICE, "triton")
    with pytest.raises(HipdnnError, match=cause):
        twin.graph.pin(twin.graph.candidates()[0], **changes)


@pytest.mark.parametrize("direction", ["fprop", in_sweeps("dgrad"), in_sweeps("wgrad")])
def test_a_long_reduction_is_split_and_repeats_its_bits(triton_tier, many_sms, direction):
    x, w = {
        "fprop": ([1, 1024, 5, 4], [16, 1024, 3, 3]),
        "dgrad": ([1, 16, 5, 4], [2048, 16, 3, 3]),
        "wgrad": ([8, 8, 80, 80], [16, 8, 3, 3]),
    }[direction]
    twin, result = convolution(direction, x, w, stride=2)
    output = twin.output(twin.op("relu", result)).tensor
    graph = twin.check(triton_tier)
    assert graph.kernels[0].signature.split_k > 1
    assert torch.equal(*(graph.execute(twin.pack)[output] for _ in range(2)))


@pytest.mark.parametrize("data_type", [DataType.INT8, DataType.FP8_E4M3, DataType.FP8_E5M2])
def test_eight_bit_forward(tier, data_type):
    twin, is_integer = Twin(), data_type is DataType.INT8
    x, w = (
        twin.input(dims, torch.int8) if is_integer else twin.random_codes(dims, data_type, 1)
        for dims in ([2, 32, 6, 5], [20, 16, 3, 3])
    )
    exactly = {"dtype": torch.int32, "slack": 0} if is_integer else {"dtype": torch.float32}
    twin.output(twin.conv("fprop", x, w, padding=1, **exactly))
    twin.check(tier)


@pytest.mark.parametrize("direction", DIRECTIONS)
def test_padding_stays_zero_after_a_prologue(tier, direction, fusing):
    twin = Twin()
    a, b, dims = dims_of(direction, [2, 8, 5, 1], [8, 8, 3, 3], {"padding": 2})
    a, b = (twin.op("exp", twin.input(one), dtype=torch.bfloat16) for one in (a, b))
    twin.output(twin.conv(direction, a, b, dims, padding=2))
    assert len(twin.check(tier).kernels) == 1


@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("channels", [1, 2])
def test_an_infinity_stays_in_its_group(tier, direction, channels):
    twin, result = convolution(direction, [1, 8 * channels, 5, 5], [8 * channels, channels, 3, 3])
    next(iter(twin.pack.values()))[0, 0, 1, 1] = math.inf
    twin.output(result)
    tier.build(twin.graph)
    found, expected = twin.graph.execute(twin.pack)[result.tensor], result.value
    if direction != "wgrad":
        found, expected = found.transpose(0, 1), expected.transpose(0, 1)
    assert not found[:channels].isfinite().all()
    torch.testing.assert_close(
        found[channels:].double(), expected[channels:], rtol=2**-7, atol=0.01
    )


def test_a_strided_dgrad_zeroes_the_pixels_that_the_filter_never_reaches(tier):
    twin, dx = convolution("dgrad", [1, 4, 8, 8], [4, 4, 3, 3], stride=2)
    assert not dx.value[..., -1].any() and not dx.value[..., -1, :].any()
    twin.output(dx, gap=1)
    twin.check(tier)


@pytest.mark.parametrize("direction", ["fprop", "wgrad"])
@pytest.mark.parametrize("shape", [(1, 1), (1, 2)])
def test_indices_of_a_result(tier, direction, shape):
    twin, result = convolution(direction, [2, 8, 3, 4], [8, 8, *shape], torch.float32)
    for axis in range(4):
        result = twin.op("add", result, twin.index(result, axis))
    twin.output(result)
    twin.check(tier)


@pytest.mark.gpu
@pytest.mark.parametrize("direction", DIRECTIONS)
def test_a_batch_past_the_limit_of_a_grid_axis(triton_tier, direction):
    twin, result = convolution(direction, [65537, 2, 4, 4], [2, 2, 3, 3], padding=1)
    twin.output(result)
    twin.check(triton_tier)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("x", "filter_size", "dtype"),
    [
        ([1, 16, 124, 1282, 722], [1, 3, 3], torch.bfloat16),
        ([1, 32, 512, 512, 256], [1, 1, 1], torch.float32),
    ],
)
def test_offsets_past_32_bits(triton_tier, x, filter_size, dtype):
    twin, image = Twin(), torch.randn(x, dtype=dtype, device=DEVICE)
    twin.pack[source := twin.graph.tensor_like(image)] = image
    w = twin.input([x[1], x[1], *filter_size], dtype)
    y = twin.graph.conv_fprop(source, w.tensor).set_data_type(dtype).set_output(True)
    triton_tier.build(twin.graph)
    ends = (slice(None), slice(None), [0, -1])
    expected = conv_oracle.convolve("fprop", None, {}, image[ends][..., -20:, :].double(), w.value)
    found = twin.graph.execute(twin.pack)[y][ends][..., -expected.shape[3] :, :]
    torch.testing.assert_close(found.double(), expected, rtol=torch.finfo(dtype).eps, atol=1e-4)


@pytest.mark.gpu
@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("taps", [1, 3])
@pytest.mark.parametrize("channels", [136, 320])
@pytest.mark.parametrize("triton_tier", ["hopper"], indirect=True)
def test_tiles_with_whole_boxes_past_the_last_channel(triton_tier, direction, taps, channels):
    x, w = [20, channels, 12, 10], [channels, channels, taps, taps]
    twin, result = convolution(direction, x, w, padding=taps // 2)
    twin.output(result, order=channels_last(4))
    key = next(one for one in twin.check(triton_tier).candidates() if "hopper" in one.identifier)
    for columns in (128, 256):
        tile = 128, columns, 64
        twin.graph.pin(key, scheduler="cooperative", tile=tile, warps=(8, 1, 1), stages=3)
        assert twin.check(triton_tier).kernels[0].algorithm.tile == tile


@pytest.mark.gpu
@pytest.mark.parametrize("triton_tier", ["hopper"], indirect=True)
@pytest.mark.parametrize(
    ("groups", "channels", "filters", "stride"), [(32, 4, 4, 1), (8, 16, 32, 2), (3, 64, 32, 1)]
)
def test_a_grouped_wgrad_on_hopper(triton_tier, groups, channels, filters, stride):
    x, w = [32, groups * channels, 10, 12], [groups * filters, channels, 3, 3]
    twin, result = convolution("wgrad", x, w, padding=1, stride=stride)
    twin.output(result)
    assert "hopper" in twin.check(triton_tier).kernels[0].identifier
