"""Epilogues that pair or reduce: gated layers, RoPE after a projection, and a norm's statistics."""

import attrs
import pytest
import torch
from torch.nn import functional

from hipdnn_py import Graph, ReductionMode
from tests.support.against_pytorch import channels_last, check, run
from tests.support.harness import Tier
from tests.support.memory import DEVICE, randn
from tests.support.twin import Twin

BF16, FP32 = torch.bfloat16, torch.float32
# On a GPU, several work tiles for each block, and an overhang on every side.
TOKENS, WIDTH, HIDDEN = (4500, 200, 1304) if DEVICE == "cuda" else (19, 24, 40)


pytestmark = pytest.mark.filterwarnings("error:.*gives way to the slower")


def weight(outputs, inputs, dense_axis="K"):
    values = randn(outputs, inputs) * inputs**-0.5
    return values.mT if dense_axis == "K" else values.mT.contiguous()


def groups_of(declare, *dims):
    """How the default passes fuse it, in bfloat16."""
    graph = Graph(io_data_type=BF16)
    declare(graph, *map(graph.tensor, dims)).set_output(True)
    graph.build_operation_graph()
    return [group.problem.describe() for group in graph._current().schedule().groups]


# Gated layers

GATES = {
    "two weights": (
        lambda graph, x, gate, up, bias: graph.silu(x @ gate + bias) * (x @ up),
        lambda x, gate, up, bias: functional.silu(x @ gate + bias) * (x @ up),
    ),
    "the gate last": (
        lambda graph, x, gate, up, bias: (x @ up + bias) * graph.gelu(x @ gate),
        lambda x, gate, up, bias: (x @ up + bias) * functional.gelu(x @ gate),
    ),
}


@pytest.mark.sweep(2)
@pytest.mark.parametrize("dense_axis", ["K", "N"])
@pytest.mark.parametrize("gate", GATES)
def test_a_gated_layer_is_one_launch(triton_tier, gate, dense_axis):
    weights = (weight(HIDDEN, WIDTH, dense_axis) for _ in range(2))
    inputs = randn(2, TOKENS, WIDTH), *weights, randn(HIDDEN)
    assert len(check(triton_tier, *GATES[gate], *inputs, gradients=False).kernels) == 1


@pytest.mark.sweep(1)
@pytest.mark.parametrize(
    "halves", [(slice(HIDDEN), slice(HIDDEN, None)), (slice(1, None, 2), slice(0, None, 2))]
)
def test_the_halves_of_one_weight_are_one_launch(triton_tier, halves):
    def gated(silu, x, both, bias):
        y = x @ both + bias
        return silu(y[:, halves[0]]) * y[:, halves[1]]

    inputs = randn(TOKENS, WIDTH), weight(2 * HIDDEN, WIDTH), randn(2 * HIDDEN)
    ours, theirs = lambda g, *t: gated(g.silu, *t), lambda *t: gated(functional.silu, *t)
    assert len(check(triton_tier, ours, theirs, *inputs, gradients=False).kernels) == 1


def test_a_gated_layer_has_its_gradients(triton_tier):
    inputs = randn(TOKENS, WIDTH), weight(HIDDEN, WIDTH), weight(HIDDEN, WIDTH), randn(HIDDEN)
    assert "twice" in check(triton_tier, *GATES["two weights"], *inputs).explain()


def test_matmuls_are_joined_only_where_they_meet_and_split_k_gains_nothing():
    def gated(graph, x, gate, up):
        return graph.silu(x @ gate) * (x @ up)

    def interleaved(graph, x, both):
        y = x @ both
        return y[:, ::2] * y[:, 1::2]

    def in_series(graph, x, first, second):
        return (x @ first) * (x @ (second @ (x @ first)))

    assert len(groups_of(gated, [4096, 8192], [8192, 512], [8192, 512])) == 1
    assert len(groups_of(gated, [64, 8192], [8192, 512], [8192, 512])) == 2
    assert len(groups_of(interleaved, [64, 64], [64, 64])) == 2  # Neither half would be dense.
    assert len(groups_of(in_series, [64, 64], [64, 64], [64, 64])) == 3


# RoPE


def rope_in_pytorch(x, cos, sin, interleaved):
    first, second = (x[..., ::2], x[..., 1::2]) if interleaved else x.chunk(2, -1)
    turned = [first * cos - second * sin, second * cos + first * sin]
    return torch.stack(turned, -1).flatten(-2) if interleaved else torch.cat(turned, -1)


@pytest.mark.sweep(4)
@pytest.mark.parametrize("interleaved", [False, True])
@pytest.mark.parametrize(
    ("head_dim", "is_flat", "angles_by_batch"),
    [(128, False, False), (64, True, False), (256, True, True), (8, False, True), (16, True, True)],
)
def test_a_projection_with_rope_is_one_launch(
    triton_tier, head_dim, is_flat, angles_by_batch, interleaved
):
    length, heads = TOKENS // 2, 3
    x = randn(2 * length, WIDTH) if is_flat else randn(2, length, WIDTH)
    angles = 3 * randn(2 if angles_by_batch else 1, 1, length, head_dim // 2)
    inputs = x, weight(heads * head_dim, WIDTH), randn(heads * head_dim), angles.cos(), angles.sin()

    def ours(graph, x, matrix, bias, cos, sin):
        q = graph.reshape(x @ matrix + bias, [2, length, heads, head_dim])
        return graph.rope(
            graph.transpose(q, [0, 2, 1, 3]), cos=cos, sin=sin, interleaved=interleaved
        )

    def theirs(x, matrix, bias, cos, sin):
        q = (x @ matrix + bias).view(2, length, heads, head_dim).transpose(1, 2)
        return rope_in_pytorch(q, cos, sin, interleaved)

    assert len(check(triton_tier, ours, theirs, *inputs, gradients=False).kernels) == 1


def test_rope_in_an_epilogue_takes_angles_and_has_gradients(triton_tier):
    def ours(graph, x, matrix, angles):
        return graph.rope_backward(graph.reshape(x @ matrix, [TOKENS, 2, 32]), angles)

    def theirs(x, matrix, angles):
        y = (x @ matrix).view(TOKENS, 2, 32)
        return rope_in_pytorch(y, angles.cos(), -angles.sin(), interleaved=False)

    inputs = randn(TOKENS, WIDTH), weight(64, WIDTH), randn(TOKENS, 1, 16)
    assert "turn" in check(triton_tier, ours, theirs, *inputs).explain()


@pytest.mark.parametrize(
    ("dims", "options"), [([8, 2, 96], {}), ([8, 3, 64], {"rope_dim": 32}), ([4, 3, 128], {})]
)
def test_other_ropes_stay_apart(dims, options):
    def declare(graph, x, matrix, cos):
        return graph.rope(graph.reshape(x @ matrix, dims), cos=cos, sin=cos, **options)

    groups = groups_of(declare, [8, 16], [16, 192], [dims[0], 1, dims[2] // 2])
    assert len(groups) == 2 and "turn" not in groups[0]


# Statistics

IMAGES = (37, 30, 29) if DEVICE == "cuda" else (2, 23, 23)


def conv_inputs(filters, size, channels=64 if DEVICE == "cuda" else 8):
    x, w = randn(IMAGES[0], channels, *IMAGES[1:]), randn(filters, channels, size, size)
    return channels_last(x), channels_last(w * (channels * size * size) ** -0.5)


@pytest.mark.sweep(2)
@pytest.mark.parametrize(("filters", "size"), [(72, 3), (520, 1), (32, 1), (256, 3)])
def test_a_convolution_gives_a_batch_norm_its_statistics(triton_tier, filters, size):
    def ours(graph, x, w):
        return graph.batchnorm(graph.conv_fprop(x, w, padding=size // 2))[0]

    def theirs(x, w):
        y = functional.conv2d(x, w, padding=size // 2)
        return functional.batch_norm(y, None, None, training=True)

    graph = check(triton_tier, ours, theirs, *conv_inputs(filters, size), gradients=False)
    assert "statistics: MEAN, DEVIATION" in graph.explain()
    if triton_tier.name == "hopper":  # The convolution, the merge of its parts, and the norm.
        assert len(graph.kernels) == 3


@pytest.mark.sweep(1)
@pytest.mark.parametrize("schedule", ["cooperative_128", "cooperative_256", "pingpong"])
def test_genstats_are_of_the_stored_result(triton_tier, schedule):
    def declare(graph, x, w):
        y = graph.conv_fprop(x, w, padding=1)
        return y, *graph.genstats(y)

    tier = attrs.evolve(triton_tier, tiling=schedule if triton_tier.name == "hopper" else "")
    graph, (y, total, squares) = run(tier, declare, *conv_inputs(136, 3))
    assert len(graph.plan.steps) == 1
    for found, terms in (total, y.double()), (squares, y.double().square()):
        expected = terms.sum((0, 2, 3), keepdim=True)
        torch.testing.assert_close(found.double(), expected, rtol=1e-5, atol=1e-3)


@pytest.mark.sweep(2)
@pytest.mark.parametrize(("scale", "shift"), [(1.0, 4096.0), (1e25, 0.0), (0.0, 3e9)])
def test_statistics_from_an_epilogue_neither_cancel_nor_overflow(triton_tier, scale, shift):
    def declare(graph, x, matrix):
        y = (x @ matrix * scale + shift).set_data_type(FP32)
        largest = graph.reduction(y, mode=ReductionMode.MAX, axis=0)
        return y, graph.batchnorm(y)[0].set_data_type(FP32), largest.set_data_type(FP32)

    graph, (y, found, largest) = run(triton_tier, declare, randn(1100, 32), weight(64, 32))
    assert "statistics: MAX, MEAN, DEVIATION" in graph.explain()
    expected = functional.batch_norm(y.double(), None, None, training=True)
    torch.testing.assert_close(found.double(), expected, rtol=0, atol=1e-3)
    assert torch.equal(largest, y.amax(0, keepdim=True))


# Inputs and results of the whole size, which the Hopper kernel stages


@pytest.mark.gpu
@pytest.mark.sweep(10)
@pytest.mark.parametrize(
    "tiling", ["pingpong_128x128", "pingpong_64x128", "cooperative_128x256", "cooperative_128x64"]
)
@pytest.mark.parametrize(("inputs", "results"), [(1, 1), (0, 2), (0, 3), (2, 1), (2, 2), (3, 4)])
@pytest.mark.parametrize(("dtype", "order"), [(BF16, None), (BF16, [1, 0]), (FP32, None)], ids=str)
def test_several_inputs_and_results(tiling, inputs, results, dtype, order):
    twin = Twin()
    y = twin.matmul(twin.input([TOKENS + 4, WIDTH]), twin.input([WIDTH, HIDDEN]), dtype)
    for _ in range(inputs):
        y = twin.op("add", y, twin.input(y.dims, dtype, order=order), dtype=dtype)
    for _ in range(results):
        y = twin.op("mul", y, twin.input([1, HIDDEN], dtype), dtype=dtype)
        twin.output(y, order=order)
    assert len(twin.check(Tier("hopper", tiling=tiling)).kernels) == 1


@pytest.mark.sweep(2)
@pytest.mark.parametrize("dtype", [BF16, FP32], ids=str)
def test_a_result_whose_rows_are_odd(triton_tier, dtype):
    twin, dims = Twin(), [TOKENS, HIDDEN + 1]
    y = twin.matmul(twin.input([TOKENS, WIDTH]), twin.input([WIDTH, dims[1]], order=[1, 0]), FP32)
    twin.output(twin.op("add", y, twin.input(dims), dtype=dtype))
    twin.check(triton_tier)
