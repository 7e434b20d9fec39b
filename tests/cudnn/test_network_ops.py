"""`hipdnn_py.cudnn`: norms, concatenation and RoPE, called as cuDNN's users call them."""

import pytest
import torch
from torch.nn import functional

import hipdnn_py.cudnn as cudnn
from tests.cudnn.scripts import Small
from tests.support.against_pytorch import channels_last
from tests.support.memory import randn

TRAINING, INFERENCE = cudnn.norm_forward_phase.TRAINING, cudnn.norm_forward_phase.INFERENCE
EPSILON = 0.25


def floats(*dims):
    return channels_last(randn(*dims, dtype=torch.float32))


def epsilon_of(small):
    tensor = small.graph.tensor([1] * 4, [1] * 4, is_pass_by_value=True)
    small.pack[tensor] = torch.full([1] * 4, EPSILON)
    return tensor


def results_of(small, tensors):
    return [*map(small.output, tensors[:-1]), small.result(tensors[-1])]


# Each has the dims of x and of the scale, and the axes of the statistics.
NORMS = {
    "layernorm": ((6, 8, 1, 1), (1, 8, 1, 1), (1, 2, 3)),
    "adalayernorm": ((2, 3, 8, 1), (2, 1, 8, 1), (2, 3)),
    "rmsnorm": ((6, 8, 1, 1), (1, 8, 1, 1), (1, 2, 3)),
    "instancenorm": ((2, 4, 3, 3), (1, 4, 1, 1), (2, 3)),
}


@pytest.mark.parametrize("name", NORMS)
def test_a_norm_and_its_backward_node(name):
    dims, scale_dims, axes = NORMS[name]
    x, scale, bias = leaves = [floats(*one).requires_grad_() for one in (dims, *[scale_dims] * 2)]
    centred = x if name == "rmsnorm" else x - x.mean(axes, keepdim=True)
    expected = (
        centred * (centred.square().mean(axes, keepdim=True) + EPSILON).rsqrt() * scale + bias
    )

    small = Small()
    operands = [small.given(leaf.detach()) for leaf in leaves]
    tensors = getattr(small.graph, name)(TRAINING, *operands, epsilon=epsilon_of(small))
    y, *statistics = results_of(small, tensors)
    torch.testing.assert_close(y, expected.detach())

    small, dy = Small(), floats(*dims)
    operands = map(small.given, (dy, x.detach(), scale.detach(), *statistics))
    options = {"has_dbias": True} if name == "rmsnorm" else {}
    found = results_of(small, getattr(small.graph, f"{name}_backward")(*operands, **options))
    torch.testing.assert_close(found, list(torch.autograd.grad(expected, leaves, dy)))


def test_inference_gives_no_statistics_and_needs_an_epsilon():
    small = Small()
    x, scale = small.given(floats(6, 8, 1, 1)), small.given(floats(1, 8, 1, 1))
    assert small.graph.layernorm(INFERENCE, x, scale, scale, epsilon_of(small))[1:] == [None, None]
    with pytest.raises(RuntimeError, match="epsilon is not set"):
        small.graph.rmsnorm(INFERENCE, x, scale)


def test_batch_norm_with_running_statistics():
    x, (scale, bias, mean, variance) = floats(3, 4, 2, 2), floats(4, 4, 1, 1).abs().split(1)
    small = Small()
    operands = map(small.given, (x, scale, bias, mean, variance))
    tensors = small.graph.batchnorm(*operands, epsilon_of(small), epsilon_of(small))
    y, _, _, *running = results_of(small, tensors)
    flat = [one.flatten().clone() for one in (mean, variance, scale, bias)]
    torch.testing.assert_close(y, functional.batch_norm(x, *flat, True, EPSILON, EPSILON))
    torch.testing.assert_close([one.flatten() for one in running], flat[:2])


def test_genstats_and_concatenate():
    small, a, b = Small(), floats(2, 3, 2, 2), floats(2, 5, 2, 2)
    joined = small.graph.concatenate([small.given(a), small.given(b)], axis=1)
    both = torch.cat([a, b], 1)
    expected = [terms.sum((0, 2, 3), keepdim=True) for terms in (both, both.square())]
    torch.testing.assert_close(results_of(small, small.graph.genstats(joined)), expected)


def test_rope_turns_the_end_of_each_head():
    small, x = Small(), randn(2, 3, 5, 8, dtype=torch.float32)
    freqs = randn(5, 1, 1, 4, dtype=torch.float32)
    y = small.graph.rope(small.given(x), small.given(freqs), rope_dim=4)
    rest, first, second = x.split([4, 2, 2], -1)
    cos, sin = freqs[:, 0, 0, :2].cos(), freqs[:, 0, 0, :2].sin()
    expected = torch.cat([rest, first * cos - second * sin, second * cos + first * sin], -1)
    torch.testing.assert_close(small.result(y), expected)
