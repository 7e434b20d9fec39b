"""Attention under `torch.func`, in forward mode and with second derivatives, against float64."""

import functools

import pytest
import torch
from torch import func
from torch.autograd import functional as autograd_functional
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from hipdnn_py import HipdnnError
from hipdnn_py.pytorch import packed_attention
from hipdnn_py.pytorch import scaled_dot_product_attention as attention
from tests.support.memory import DEVICE, randn
from tests.support.sweeps import in_sweeps

FP32, FP64 = torch.float32, torch.float64


def stock(*arguments, **options):
    with sdpa_kernel(SDPBackend.MATH):
        return functional.scaled_dot_product_attention(*arguments, **options)


def operands(queries=5, keys=7, dtype=FP32):
    dims = (2, 4, queries, 8), (2, 2, keys, 8), (2, 2, keys, 4), (4, queries, keys)
    return tuple(randn(*one, dtype=dtype) for one in dims)


def loss_of(attend):
    return lambda *inputs: attend(*inputs).sin().sum()


def like(inputs):
    return tuple(tensor.flip(-1).cos() for tensor in inputs)


def every(inputs):
    return tuple(range(len(inputs)))


def forward_mode(attend, inputs):
    return func.jvp(attend, inputs, like(inputs))


def gradient_penalty(attend, inputs):
    inputs = [tensor.clone().requires_grad_() for tensor in inputs]
    gradients = torch.autograd.grad(loss_of(attend)(*inputs), inputs, create_graph=True)
    return torch.autograd.grad(sum(one.square().sum() for one in gradients), inputs)


def forward_over_reverse(attend, inputs):
    return func.jvp(func.grad(loss_of(attend), every(inputs)), inputs, like(inputs))


def reverse_over_forward(attend, inputs):
    def consistency(*inputs):
        o, slope = func.jvp(attend, inputs, like(inputs))
        return (o * slope).sum()

    return func.grad(consistency, every(inputs))(*inputs)


def hessian_by_three_backward_passes(attend, inputs):
    return autograd_functional.hvp(loss_of(attend), inputs, like(inputs))[1]


def per_sample_gradients(attend, inputs):
    q, *shared = inputs
    gradients = func.grad(loss_of(attend), every(inputs))
    return func.vmap(gradients, (2, *[None] * len(shared)))(torch.stack([q, -q, 2 * q], 2), *shared)


def of_a_few_numbers(transform):
    def derivative(attend, inputs):
        def scaled(gains):
            return loss_of(attend)(*(gain * one for gain, one in zip(gains, inputs, strict=False)))

        return transform(scaled)(inputs[0].new_ones(4))

    derivative.__name__ = transform.__name__
    return derivative


def jacrev_of_jacrev(function):
    return func.jacrev(func.jacrev(function))


def assert_as_stock(derivative, ours, theirs, inputs):
    """With twice the error of PyTorch's function in the same type."""

    def flat(*arguments):
        return torch.utils._pytree.tree_leaves(derivative(*arguments))

    exact = flat(theirs, tuple(one.double() for one in inputs))
    for found, plain, right in zip(flat(ours, inputs), flat(theirs, inputs), exact, strict=True):
        floor = 4 * max(torch.finfo(inputs[0].dtype).eps, 1e-6) * right.norm()
        assert found.shape == right.shape
        assert (found - right).norm() <= 2 * (plain - right).norm() + floor


SECOND = [gradient_penalty, forward_over_reverse, reverse_over_forward]
OTHERS = [hessian_by_three_backward_passes, per_sample_gradients]
OTHERS += map(of_a_few_numbers, (func.hessian, func.jacfwd, jacrev_of_jacrev))
WITH_GQA = [functools.partial(one, enable_gqa=True) for one in (attention, stock)]


@pytest.mark.parametrize("derivative", [forward_mode, *SECOND, *OTHERS])
@pytest.mark.parametrize("count", [3, 4], ids=["plain", "bias"])
def test_each_way_to_a_derivative(derivative, count):
    assert_as_stock(derivative, *WITH_GQA, operands()[:count])


@pytest.mark.parametrize("dtype", [FP32, in_sweeps(torch.bfloat16), in_sweeps(torch.float16)])
def test_the_kernels_over_several_tiles(backend, dtype):
    q, k, v, bias = operands(70, 45, dtype)
    inputs = q[:1], k[:1], v[:1], bias[:1]
    hidden = ~torch.ones(70, 45, dtype=torch.bool, device=DEVICE).tril()

    def theirs(q, k, v, bias):
        return stock(q, k, v, bias.masked_fill(hidden, -torch.inf), enable_gqa=True)

    ours = functools.partial(attention, is_causal=True, enable_gqa=True)
    assert_as_stock(forward_over_reverse, ours, theirs, inputs)


@pytest.mark.sweep(0)
def test_the_kernels_with_every_other_option(backend, monkeypatch):
    starts = torch.tensor([0, 3, 3, 40], dtype=torch.int32, device=DEVICE)
    inputs = randn(43, 4, 8, dtype=FP32), *(randn(43, 2, 8, dtype=FP32) for _ in range(2))
    options = {"dropout_p": 0.3, "alibi": True, "window": (9, 2), "sinks": randn(4, dtype=FP32)}

    def attend(*qkv):
        torch.manual_seed(0)
        o, lse = packed_attention(*qkv, starts, starts, return_lse=True, **options)
        return o[:40] * lse.T[:40, :, None]

    def gradients_at(step):
        moved = [one + step * tangent for one, tangent in zip(inputs, like(inputs), strict=True)]
        return func.grad(loss_of(attend), (0, 1, 2))(*moved)

    found = forward_over_reverse(attend, inputs)[1]
    for slope, after, before in zip(found, gradients_at(1e-3), gradients_at(-1e-3), strict=True):
        assert (slope - (after - before) / 2e-3).norm() < 2e-3 * slope.norm()


def test_against_finite_differences_with_every_other_option(monkeypatch):
    monkeypatch.setenv("HIPDNN_PY_BACKEND", "reference")
    inputs = [
        one[:1, :2, :3, :2].cpu().clone().requires_grad_() for one in operands(dtype=FP64)[:3]
    ]
    options = {"alibi": True, "window": (1, 0), "sinks": torch.randn(2), "return_lse": True}

    def attend(*qkv):
        torch.manual_seed(0)
        return attention(*qkv, dropout_p=0.3, **options)

    assert torch.autograd.gradcheck(attend, inputs, check_forward_ad=True, fast_mode=True)
    assert torch.autograd.gradgradcheck(attend, inputs, check_fwd_over_rev=True, fast_mode=True)


def test_a_row_under_a_huge_bias_and_one_that_sees_no_key(backend):
    q, k, v, _ = operands()
    bias = torch.zeros(5, 7, device=DEVICE).index_fill_(0, torch.tensor(1, device=DEVICE), -1e9)
    bias[3] = -torch.inf
    ours, theirs = (functools.partial(one, attn_mask=bias) for one in WITH_GQA)
    for derivative in (forward_mode, gradient_penalty):
        found, expected = (derivative(one, (q, k, v)) for one in (ours, theirs))
        torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)


def test_what_has_no_derivative_is_refused():
    q, k, v, _ = operands()
    sinks = torch.ones(4, device=DEVICE, requires_grad=True)
    attend = functools.partial(attention, key=k, value=v, enable_gqa=True)
    with pytest.raises(NotImplementedError, match="under a score modifier"):
        gradient_penalty(functools.partial(attend, soft_cap=2.0), [q])
    with pytest.raises(NotImplementedError, match="only first derivatives"):
        func.jvp(lambda sinks: attend(q, sinks=sinks), (sinks,), (sinks,))
    (dq,) = torch.autograd.grad(attend(q.requires_grad_(), sinks=sinks).sum(), q, create_graph=True)
    assert torch.autograd.grad(dq.sum(), q, retain_graph=True)[0].any()
    with pytest.raises(NotImplementedError, match="only first derivatives"):
        dq.sum().backward()

    def scaled(gain):
        return loss_of(attend)(gain * q.detach())

    with pytest.raises(NotImplementedError, match="no third derivatives"):
        func.grad(func.grad(func.grad(scaled)))(q.new_ones(()))
    with pytest.raises(NotImplementedError, match="no forward-mode derivative of another"):
        func.jacfwd(func.jacfwd(scaled))(q.new_ones(()))


def test_slopes_and_captured_tensors_get_gradients(backend):
    q, k, v, _ = operands(37, 40)
    inputs = randn(2, 4, dtype=FP32).abs() / 8, randn(4, 77, dtype=FP32), randn(40, dtype=FP32)
    distances = torch.arange(37, device=DEVICE)[:, None] - torch.arange(40, device=DEVICE)

    def ours(slopes, table, gains):
        def score_mod(graph, scores):
            head, query, key = (graph.gen_index(scores, axis) for axis in (1, 2, 3))
            return graph.tanh(scores * gains) + table[head, query - key] * gains

        return attention(q, k, v, enable_gqa=True, alibi=slopes, score_mod=score_mod)

    def theirs(slopes, table, gains):
        wide_q, wide_k, wide_v = (
            t.to(gains).repeat_interleave(4 // t.shape[1], 1) for t in (q, k, v)
        )
        logits = (wide_q @ wide_k.mT / 8**0.5 * gains).tanh() + table[:, distances] * gains
        return (logits - slopes[..., None, None] * (distances + 3).abs()).softmax(-1) @ wide_v

    def gradients(attend, inputs):
        inputs = [one.clone().requires_grad_() for one in inputs]
        return torch.autograd.grad(loss_of(attend)(*inputs), inputs)

    assert_as_stock(gradients, ours, theirs, inputs)


@pytest.mark.parametrize("backend", ["triton"], indirect=True)
def test_sums_by_atomics_are_refused_in_deterministic_mode(backend, request):
    request.addfinalizer(lambda: torch.use_deterministic_algorithms(False))
    q, slopes = operands()[0], torch.ones(4, device=DEVICE, requires_grad=True)
    o = attention(q, q, q, alibi=slopes)
    torch.use_deterministic_algorithms(True)
    with pytest.raises(HipdnnError, match="are not deterministic"):
        o.sum().backward()
