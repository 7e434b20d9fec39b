"""Pad, concatenate, RoPE and pooling, which read at shifted indices; and dropout."""

import math

import pytest
import torch
from torch.nn import functional

from hipdnn_py import Graph, PaddingMode, ResampleMode
from tests.pytorch.test_as_function import check_numerically
from tests.pytorch.test_attention import leaves
from tests.support.against_pytorch import channels_last, check, run
from tests.support.attention_case import RandomDropout
from tests.support.memory import DEVICE, randn

BF16, FP32, FP64 = torch.bfloat16, torch.float32, torch.float64


def given(values, dtype=FP32):
    return torch.tensor(values, dtype=dtype, device=DEVICE)


@pytest.mark.sweep(3)
@pytest.mark.parametrize(
    ("before", "after", "value"),
    [([2, 0], [1, 3], 0), ([-1, 4], [0, -2], 1.5), ([0, -2], [-2, -4], 0), ([1, 0], [-3, 0], 7)],
)
def test_pad(tier, before, after, value):
    ends = before[1], after[1], before[0], after[0]
    check(
        tier,
        lambda graph, x: graph.pad(x, before, after, value=value),
        lambda x: functional.pad(x, ends, value=value),
        randn(1, 3, 7),
    )


@pytest.mark.sweep(2)
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_concatenate(tier, axis):
    parts = [randn(5, 3, 4).narrow(axis, 0, size) for size in (3, 1, 2)]
    ours, theirs = (lambda g, *xs: g.concatenate(xs, axis)), (lambda *xs: torch.cat(xs, axis))
    check(tier, ours, theirs, *parts)


def test_moved_integers_and_zeros_keep_their_bits(tier):
    large, zeros = given([2**62 + 1, -3], torch.int64), given([-0.0, math.nan])

    def declare(graph, large, zeros):
        padded = graph.pad(large, [1], value=2**53 + 1)
        return graph.concatenate([padded, large[:0], large]), graph.concatenate([zeros, zeros])

    _, (integers, floats) = run(tier, declare, large, zeros)
    assert integers.tolist() == [2**53 + 1, *large.tolist() * 2]
    assert str(floats.tolist()) == "[-0.0, nan, -0.0, nan]"


def rotated(x, angles, rope_dim=0, rope_offset=0, interleaved=False, output_scale=1.0):
    count = rope_dim or x.shape[-1] - rope_offset
    before, part, after = x.split([rope_offset, count, x.shape[-1] - rope_offset - count], -1)
    a, b = (part[..., ::2], part[..., 1::2]) if interleaved else part.chunk(2, -1)
    cos, sin = angles[..., : count // 2].cos(), angles[..., : count // 2].sin()
    part = torch.stack([a * cos - b * sin, b * cos + a * sin], -1 if interleaved else -2)
    return torch.cat([before, part.flatten(-2), after], -1) * output_scale


@pytest.mark.sweep(3)
@pytest.mark.parametrize("interleaved", [False, True])
@pytest.mark.parametrize("options", [{}, {"rope_dim": 6, "rope_offset": 3, "output_scale": 0.5}])
def test_rope(tier, interleaved, options):
    options = options | {"interleaved": interleaved}
    x, angles = randn(2, 5, 3, 16, dtype=FP32).transpose(1, 2), randn(5, 8, dtype=FP32)
    check(
        tier, lambda g, *xs: g.rope(*xs, **options), lambda *xs: rotated(*xs, **options), x, angles
    )


def test_rope_backward_turns_back(tier):
    def ours(graph, x, angles):
        return graph.rope_backward(x, cos=graph.cos(angles), sin=graph.sin(angles))

    check(tier, ours, lambda x, a: rotated(x, -a), randn(3, 2, dtype=FP32), randn(3, 1, dtype=FP32))


def test_rope_s_angles_keep_their_digits(tier):
    _, (y,) = run(tier, Graph.rope, given([[1, 0]] * 2, BF16), given([[256], [257]]))
    expected = given([[-0.0398, -0.9992], [0.8193, -0.5734]], BF16)
    torch.testing.assert_close(y, expected)


def test_rope_reads_no_more_of_its_table_than_turns(tier):
    x, angles = given([1, 0, 5, math.inf]), given([math.pi / 2, math.nan])
    _, (y,) = run(tier, lambda graph, x, angles: graph.rope(x, angles, rope_dim=2), x, angles)
    assert y.tolist() == pytest.approx([0, 1, 5, math.inf], abs=1e-6)


POOLS = [
    ("max", (2, 3, 9, 8), {"window": 3, "stride": 2, "padding": 1}),
    ("max", (1, 2, 12), {"window": 3, "stride": 2, "padding": 1, "dilation": 2, "ceil_mode": True}),
    ("max", (1, 2, 4, 2, 5), {"window": 2}),
    ("avg", (2, 3, 8, 7), {"window": 3, "stride": 2, "padding": 1, "ceil_mode": True}),
    ("avg", (1, 2, 9), {"window": 4, "stride": 3, "padding": 2, "count_include_pad": False}),
    ("avg", (2, 3, 7, 6), {"window": [7, 6]}),
    ("avg", (1, 2, 5, 9, 8), {"window": [5, 6, 6], "stride": [1, 2, 3], "padding": [0, 1, 2]}),
]


@pytest.mark.sweep(3)
@pytest.mark.parametrize("layout", [torch.clone, channels_last])
@pytest.mark.parametrize(("kind", "dims", "options"), POOLS)
def test_pooling(tier, kind, dims, options, layout):
    theirs = getattr(functional, f"{kind}_pool{len(dims) - 2}d")
    rest = {key: value for key, value in options.items() if key != "window"}
    x = layout(randn(*dims, dtype=FP32).round())  # With many ties.
    ours = getattr(Graph, f"{kind}_pool")
    check(
        tier, lambda g, x: ours(g, x, **options), lambda x: theirs(x, options["window"], **rest), x
    )


def pooled_and_gradient(tier, pool, x):
    def declare(graph, x):
        y = pool(graph, x)
        return y, *graph.gradients(y, x)

    return [one.flatten().tolist() for one in run(tier, declare, given([[x]]))[1]]


def test_an_average_whose_last_window_overhangs(tier):
    def pool(graph, x):
        return graph.avg_pool(x, 3, stride=2, ceil_mode=True)

    y, dx = pooled_and_gradient(tier, pool, [1, 2, 3, 4, 5, 6])
    assert y == [2, 4, 5.5] and dx == pytest.approx([1 / 3, 1 / 3, 2 / 3, 1 / 3, 5 / 6, 1 / 2])


def test_a_maximum_of_infinities_and_nan(tier):
    x = [-math.inf, -math.inf, 1, math.nan, 2]
    y, dx = pooled_and_gradient(tier, lambda graph, x: graph.max_pool(x, 3, padding=1), x)
    assert (str(y), dx) == ("[-inf, nan]", [1, 0, 0, 1, 0])


@pytest.mark.sweep(1)
@pytest.mark.parametrize("mode", [mode for mode in ResampleMode if mode.name != "NOT_SET"])
def test_resample_and_its_backward_node(tier, mode):
    options = {"resample_mode": mode, "window": 3, "stride": 2, "pre_padding": 1, "post_padding": 1}
    is_maximum = mode is ResampleMode.MAXPOOL

    def ours(graph, x, dy):
        y, index = graph.resample(x, generate_index=is_maximum, **options)
        return y, graph.resample_fwd(x, **options), graph.resample_bwd(dy, index=index, **options)

    def theirs(x, dy):
        x, counts = x.detach().requires_grad_(), mode is ResampleMode.AVGPOOL_INCLUDE_PADDING
        y = functional.avg_pool1d(x, 3, 2, 1, count_include_pad=counts)
        y = functional.max_pool1d(x, 3, 2, 1) if is_maximum else y
        return y, y, *torch.autograd.grad(y, x, dy)

    check(
        tier, ours, theirs, randn(2, 3, 9, dtype=FP32), randn(2, 3, 5, dtype=FP32), gradients=False
    )


def test_a_maximum_padded_with_zeros():
    graph = Graph(io_data_type=FP32)
    x, options = graph.tensor([1, 1, 3]), {"padding_mode": PaddingMode.ZERO_PAD, "pre_padding": 1}
    y = graph.resample_fwd(x, resample_mode=ResampleMode.MAXPOOL, window=2, **options)
    y.set_output(True)
    graph.build(DEVICE)
    assert graph.execute({x: given([[[-1, -2, -3]]])})[y].flatten().tolist() == [0, -2]


@pytest.mark.parametrize(
    ("declare", "dims"),
    [
        (lambda g, x: g.max_pool(x * x, 2, stride=1) ** 2, [(1, 1, 4)]),
        (lambda g, x, angles: g.rope(x, angles) ** 2, [(2, 4), (2, 2)]),
        (lambda g, x, y: g.concatenate([x, g.pad(y, [1])]) ** 2, [(2,), (3,)]),
    ],
)
def test_second_derivatives(declare, dims):
    check_numerically(declare, leaves(*dims, dtype=FP64), "reference")


@pytest.mark.sweep(2)
@pytest.mark.parametrize("probability", [0.0, 0.3, 1.0])
def test_dropout_draws_the_mask_of_attention_s_first_head(tier, probability):
    x, seed = randn(30, 2, 10, dtype=FP32).movedim(0, -1), 2**40 + 3
    mask = RandomDropout(probability, seed, 7).mask((1, 1, 20, 30)).view_as(x).to(x)
    factors = mask / (1 - probability) if probability < 1 else 0 * mask

    def ours(graph, x, offset):
        return graph.dropout(x, probability, seed=seed, offset=offset)

    check(tier, ours, lambda x, _: x * factors, x, given([7], torch.int64))


@pytest.mark.parametrize(
    ("declare", "cause"),
    [
        (lambda g, x: g.pad(x, [1, 1, 1, 1]), "for up to 3 axes"),
        (lambda g, x: g.pad(x, [-9]), "cuts off more than it has"),
        (lambda g, x: g.pad(g.tensor([2], data_type=torch.uint8), [1], value=-1), "cannot hold"),
        (lambda g, x: g.concatenate([x, x[:1]], 1), "may differ only on axis 1"),
        (lambda g, x: g.concatenate([x], 3), "axis is 3"),
        (lambda g, x: g.rope(x), "either freqs, or both cos and sin"),
        (lambda g, x: g.rope(x, x, rope_dim=3), "an even number"),
        (lambda g, x: g.rope(x, x[..., :3]), "at least 4 entries"),
        (lambda g, x: g.max_pool(x), "window is not set"),
        (lambda g, x: g.max_pool(x, 9), "does not fit"),
        (lambda g, x: g.max_pool(x, 2, padding=2), "nothing but padding"),
        (lambda g, x: g.max_pool(g.tensor([1, 1, 99, 99]), 16), "up to 255 elements"),
        (lambda g, x: g.avg_pool(x[0], 2), "1 to 3 spatial axes"),
        (lambda g, x: g.avg_pool(x, [2, 2]), "for each of 1 axes"),
        (lambda g, x: g.resample_bwd(x, window=2, resample_mode=ResampleMode.MAXPOOL), "its index"),
        (lambda g, x: g.dropout(x), "seed is not set"),
        (lambda g, x: g.dropout(x, 1.5, seed=1), "from 0 to 1"),
        (lambda g, x: g.dropout(x, seed=0.5), "INT32 or INT64"),
    ],
)
def test_what_is_refused(declare, cause):
    graph = Graph(io_data_type=FP32)
    declare(graph, graph.tensor([2, 3, 8]))
    assert cause in graph.validate().err_msg
