"""Tensors that are more than their memory, in each PyTorch function: right, or refused by name."""

import functools

import pytest
import torch
import torch.distributed as distributed
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn import functional
from torch.nn.attention.bias import causal_lower_right, causal_upper_left

from hipdnn_py import DiagonalAlignment, HipdnnError
from hipdnn_py.pytorch import context_parallel_attention, packed_attention
from hipdnn_py.pytorch import scaled_dot_product_attention as attention
from tests.pytorch.test_as_function import function_of
from tests.pytorch.test_attention import FP32, assert_same, leaves, with_gradients
from tests.support.memory import DEVICE, randn
from tests.support.tensor_kinds import Doubling, Labelled, Opaque, awaited

DIMS = 1, 2, 4, 8
stock = functional.scaled_dot_product_attention


def with_options(q, k, v):
    return attention(q, k, v, return_lse=True)[0]


def packed(q, k, v):
    starts = torch.tensor([0, DIMS[2]], dtype=torch.int32, device=DEVICE)
    o = packed_attention(*(tensor[0].transpose(0, 1) for tensor in (q, k, v)), starts, starts)
    return o.transpose(0, 1)[None]


@pytest.fixture(params=["plain", "with options", "packed", "graph", "ring"])
def attend(request, monkeypatch):
    """Each way to attention, as a function of Q, K and V."""
    if request.param == "graph":
        if "backend" in request.fixturenames:
            request.getfixturevalue("backend")
        return function_of(lambda graph, *qkv: graph.sdpa(*qkv)[0], leaves(*[DIMS] * 3))
    if request.param == "ring":
        monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
        distributed.init_process_group("gloo", store=distributed.HashStore(), rank=0, world_size=1)
        request.addfinalizer(distributed.destroy_process_group)
        return context_parallel_attention
    return {"plain": attention, "with options": with_options, "packed": packed}[request.param]


# The reference backend is made of PyTorch's ops, which would hide a fault here.
on_triton = pytest.mark.parametrize("backend", ["triton"], indirect=True)


def lazily_negated(tensor):
    """The same values, from memory that holds their negatives."""
    return torch.complex(tensor, -tensor).conj().imag


@on_triton
@pytest.mark.parametrize("wrap", [awaited, lazily_negated, lambda t: t.as_subclass(Labelled)])
def test_values_that_need_resolving(backend, attend, wrap, monkeypatch):
    """The interpreter resolves some itself, so look at what a launch on a GPU would get."""
    from hipdnn_triton.runtime.launch import TritonStep

    def run(step, buffers, scratch, usual=TritonStep.run):
        tensors = [buffer for buffer in buffers.values() if torch.is_tensor(buffer)]
        assert all(tensor.data_ptr() and not tensor.is_neg() for tensor in tensors)
        usual(step, buffers, scratch)

    def wrapped(q, k, v):
        o = attend(q, wrap(k), wrap(v)).as_subclass(torch.Tensor)
        o.register_hook(wrap)
        return o

    monkeypatch.setattr(TritonStep, "run", run)
    assert_same(wrapped, stock, leaves(*[DIMS] * 3))


@on_triton
def test_a_gradient_of_lazy_zeros(backend, attend):
    inputs = leaves(*[DIMS] * 3)
    gradients = torch.autograd.grad(attend(*inputs).sgn().sum(), inputs)
    assert not any(gradient.any() for gradient in gradients)


def freed(tensor):
    tensor.untyped_storage().resize_(0)
    return tensor


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t: t.as_subclass(Doubling), "is a Doubling"),
        (Opaque, "Opaque"),
        (lambda t: t.to_sparse(), "is sparse or nested"),
        (lambda t: torch.nested.as_nested_tensor([*t], layout=torch.jagged), "is sparse or nested"),
        (lambda t: t.cpu().numpy(), "is of type ndarray"),
        (lambda t: t.to(torch.complex64).conj(), "complex64"),
        (lambda t: t.to("meta"), "meta"),
        (lambda t: torch.stack([t, t]).to("meta")[1], "meta"),
        (freed, "has no memory"),
    ],
)
@pytest.mark.parametrize("attend", ["plain", "graph", "ring"], indirect=True)
def test_values_that_cannot_be_read(attend, change, cause):
    q, k, v = (randn(*DIMS, dtype=FP32) for _ in range(3))
    with pytest.raises((HipdnnError, TypeError), match=cause):
        attend(q, k, change(v))


@pytest.mark.parametrize("keyword", ["attn_mask", "sinks", "alibi", "score_mod"])
def test_an_unknown_subclass_as_an_option(keyword):
    q = randn(*DIMS, dtype=FP32)
    odd = randn(4 if keyword == "attn_mask" else 2, dtype=FP32).as_subclass(Doubling)
    option = (lambda graph, scores: graph.mul(scores, odd)) if keyword == "score_mod" else odd
    with pytest.raises(HipdnnError, match=f"{keyword}.* is a Doubling"):
        attention(q, q, q, **{keyword: option})


def test_a_causal_bias_by_hand(backend):
    q, k = (torch.zeros(rows, 4, device=DEVICE) for rows in (2, 4))
    o = attention(q, k, torch.eye(4, device=DEVICE), causal_upper_left(2, 4))
    assert o.tolist() == [[1, 0, 0, 0], [0.5, 0.5, 0, 0]]


@pytest.mark.parametrize(("bias", "last_seen"), [(causal_upper_left, 0), (causal_lower_right, 3)])
@pytest.mark.parametrize("alignment", DiagonalAlignment)
@pytest.mark.parametrize("window", [None, (1, None)])
def test_a_causal_bias_keeps_its_own_corner(bias, last_seen, alignment, window):
    ahead = (torch.arange(8) - torch.arange(5)[:, None]).to(DEVICE)
    mask = ahead <= last_seen
    if window:
        mask &= ahead >= (-1 if alignment is DiagonalAlignment.TOP_LEFT else 2)
    assert_same(
        functools.partial(attention, attn_mask=bias(5, 8), alignment=alignment, window=window),
        functools.partial(stock, attn_mask=mask),
        leaves((2, 2, 5, 8), *[(2, 2, 8, 8)] * 2),
    )


def test_a_causal_bias_when_compiled_and_under_autocast():
    q, k = randn(1, 2, 5, 16), randn(1, 2, 8, 16)
    expected = attention(q, k, k, is_causal=True, alignment=DiagonalAlignment.BOTTOM_RIGHT)
    torch.compiler.reset()
    for function in (attention, torch.compile(attention, backend="aot_eager", fullgraph=True)):
        with torch.autocast(DEVICE, torch.bfloat16):
            assert torch.equal(function(q.float(), k, k, causal_lower_right(5, 8)), expected)


def test_a_causal_bias_that_does_not_fit():
    q = randn(*DIMS)
    with pytest.raises(HipdnnError, match="for 2 queries and 4 keys; there are 4 and 4"):
        attention(q, q, q, causal_lower_right(2, 4))
    with pytest.raises(HipdnnError, match="is_causal is set too"):
        attention(q, q, q, causal_upper_left(4, 4), is_causal=True)
    with pytest.raises(HipdnnError, match="a copy or a view of a CausalBias"):
        attention(q, q, q, causal_upper_left(4, 4).clone())


def no_tangents():
    return pytest.raises(NotImplementedError, match="no forward-mode derivatives")


@pytest.mark.parametrize("attend", ["graph", "ring"], indirect=True)
def test_forward_mode_is_refused(attend):
    q, k, v = (randn(*DIMS, dtype=FP32) for _ in range(3))
    with no_tangents():
        torch.func.jvp(lambda v: attend(q, k, v), (v,), (torch.ones_like(v),))
    with no_tangents():
        torch.func.jacfwd(lambda v: attend(q, k, v))(v)
    with no_tangents():  # The tangent belongs to the outer transform.
        inner = torch.func.grad(lambda gain, v: (gain * attend(q, k, v)).sum())
        torch.func.jvp(lambda v: inner(q, v), (v,), (v,))
    o = attend(q, k, v.requires_grad_())
    with forward_ad.dual_level():
        with no_tangents():
            attend(q, forward_ad.make_dual(k, k), v)
        with no_tangents():
            torch.autograd.grad(o, v, forward_ad.make_dual(q, q))


def test_forward_mode_when_compiled():
    q = randn(*DIMS, dtype=FP32)
    torch.compiler.reset()

    @torch.compile(backend="aot_eager")
    def slope(v):
        return torch.func.jvp(lambda v: attention(q, q, v), (v,), (torch.ones_like(v),))[1]

    torch.testing.assert_close(slope(q.clone()), torch.ones_like(q))
    with forward_ad.dual_level():
        o = torch.compile(attention, backend="eager")(q, q, forward_ad.make_dual(q.clone(), q))
        torch.testing.assert_close(forward_ad.unpack_dual(o).tangent, stock(q, q, q))


def test_forward_mode_is_refused_in_a_traced_program():
    q, k, v = (randn(*DIMS, dtype=FP32) for _ in range(3))
    program = make_fx(lambda v: attention(q, k, v))(v)
    torch.testing.assert_close(program(v), stock(q, k, v))
    with no_tangents():
        torch.func.jvp(program, (v,), (torch.ones_like(v),))


def test_forward_mode_beside_attention_works():
    q = randn(*DIMS, dtype=FP32)
    _, slope = torch.func.jvp(lambda x: x * attention(q, q, q), (q.clone(),), (torch.ones_like(q),))
    torch.testing.assert_close(slope, stock(q, q, q))


@pytest.mark.slow
def test_compiled_autograd_after_an_eager_forward_pass(attend):
    inputs = leaves(*[DIMS] * 3)
    _, *expected = with_gradients(lambda *qkv: attend(*qkv).square().sum(), inputs, torch.ones(()))
    loss = attend(*inputs).square().sum()
    torch.compiler.reset()
    is_whole = attend is not context_parallel_attention  # The ring is never compiled.
    compiler = torch.compile(backend="aot_eager", fullgraph=is_whole)
    with torch._dynamo.compiled_autograd._enable(compiler):
        loss.backward()
    torch.testing.assert_close([tensor.grad for tensor in inputs], expected)
