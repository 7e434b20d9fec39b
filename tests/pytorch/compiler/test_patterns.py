"""What the backend recognises among several ops: attention, RoPE, GELU, and what to save."""

import math

import pytest
import torch
from torch.nn import functional

from hipdnn_py.ir.attention import AttentionForward
from hipdnn_py.ir.problems import Matmul
from hipdnn_py.pytorch.compiler.nodes import tensor_of
from tests.pytorch.compiler.watching import Watched, assert_as_eager, randn
from tests.support.memory import DEVICE

pytestmark = pytest.mark.slow


def attentions(watched):
    return [one.problem for one in watched.groups if isinstance(one.problem, AttentionForward)]


def operands():
    """Q, K, V and a mask, in which one query sees no key."""
    hidden = torch.rand(2, 1, 5, 5, device=DEVICE) < 0.3
    hidden[0, 0, 3] = True
    return *(randn(2, 3, 5, 8, grad=True) for _ in "qkv"), hidden


def test_a_gate_that_is_chunked_from_one_linear_layer(fusing):
    def gated(x, weight):
        gate, up = functional.linear(x, weight).chunk(2, -1)
        return functional.silu(gate) * up

    (group,) = assert_as_eager(gated, randn(2, 24, 8), randn(32, 8)).groups
    assert group.problem.second_b


def test_a_norm_is_applied_only_to_the_token_that_is_used(fusing):
    def head(x, scale, weight):
        return functional.layer_norm(x, [16], scale)[:, 0] @ weight

    watched = assert_as_eager(head, randn(2, 30, 16), randn(16), randn(16, 4))
    [schedule] = (built.schedule for built in watched.builds)
    assert all(math.prod(schedule.tensors[uid].dims) <= 60 for uid in schedule.written_at)


class SelfAttention(torch.nn.Module):
    def __init__(self, has_bias, change_q=lambda q: q):
        super().__init__()
        self.layers = torch.nn.ModuleList(torch.nn.Linear(8, n, has_bias) for n in (16, 8, 8))
        self.change_q = change_q

    def forward(self, x):
        q, k, v = (layer(x).view(len(x), 4, -1, 8).transpose(1, 2) for layer in self.layers)
        return functional.scaled_dot_product_attention(self.change_q(q), k, v, enable_gqa=True)


@pytest.mark.parametrize(
    ("model", "batch", "columns"),
    [
        (SelfAttention(has_bias=True), 512, [32]),
        (SelfAttention(has_bias=False), 512, [32]),
        (SelfAttention(has_bias=True, change_q=torch.sin), 512, [16, 16]),
        (SelfAttention(has_bias=True), 3, [16, 8, 8]),
    ],
)
def test_the_projections_of_attention_are_joined(fusing, model, batch, columns):
    watched = assert_as_eager(model.to(DEVICE), randn(batch, 4, 8, grad=True))
    forward = watched.builds[0].schedule.groups
    products = [one.problem for one in forward if isinstance(one.problem, Matmul)]
    assert [product.epilogue.dims[-1] for product in products] == columns


def plain(q, k, v, hidden):
    return (q @ k.transpose(-2, -1) / math.sqrt(8)).softmax(-1) @ v


def as_transformers_has_it(q, k, v, hidden):
    bias = torch.where(hidden, torch.finfo(q.dtype).min, 0)
    scores = torch.matmul(q, k.transpose(2, 3)) * 0.3 + bias
    weights = functional.softmax(scores, dim=-1, dtype=torch.float32).to(q.dtype)
    return torch.matmul(functional.dropout(weights, p=0.1, training=False), v)


def with_a_learnt_bias(q, k, v, hidden):
    return torch.softmax(q @ k.mT + v[0, :, :, :5], 3) @ v


def filled_with_a_number(q, k, v, hidden):
    return (q @ k.mT).masked_fill(hidden, -1e9).softmax(dim=-1) @ v


def in_three_axes(q, k, v, hidden):
    return torch.bmm(torch.bmm(q[0], k[0].mT).softmax(-1), v[0])


@pytest.mark.parametrize(
    "function",
    [plain, as_transformers_has_it, with_a_learnt_bias, filled_with_a_number, in_three_axes],
)
def test_attention_that_is_spelt_out(function):
    assert len(attentions(assert_as_eager(function, *operands()))) == 1


@pytest.mark.parametrize(
    "hide", [torch.Tensor.masked_fill, lambda s, hidden, fill: s + torch.where(hidden, fill, 0)]
)
def test_a_query_that_sees_no_key_still_gives_nan(hide):
    def function(q, k, v, hidden):
        return hide(q @ k.mT, hidden, -math.inf).softmax(-1) @ v

    inputs = [one.detach() for one in operands()]
    assert function(*inputs).isnan().any() and attentions(assert_as_eager(function, *inputs))


def over_the_queries(q, k, v, hidden):
    return (q @ k.mT).softmax(-2) @ v


def with_its_weights_returned(q, k, v, hidden):
    weights = (q @ k.mT).softmax(-1)
    return weights @ v, weights


def with_weights_on_the_right(q, k, v, hidden):
    return v.mT @ (q @ k.mT).softmax(-1)


def with_a_scale_after_the_bias(q, k, v, hidden):
    return ((q @ k.mT + hidden.float()) * 2).softmax(-1) @ v


def with_a_mask_that_is_added_as_numbers(q, k, v, hidden):
    return (q @ k.mT + hidden).softmax(-1) @ v


def with_rounded_weights(q, k, v, hidden):
    return (q @ k.mT).softmax(-1).to(torch.bfloat16).to(q.dtype) @ v


def with_a_key_that_changes_meanwhile(q, k, v, hidden):
    key = k.detach() * 1
    scores = q.detach() @ key.mT
    key.mul_(2)
    return scores.softmax(-1) @ v


def with_a_bias_that_adds_an_axis(q, k, v, hidden):
    return (q[0] @ k[0].mT + hidden.float()).softmax(-1) @ v[0]


@pytest.mark.parametrize(
    "function",
    [
        *(over_the_queries, with_its_weights_returned, with_weights_on_the_right),
        *(with_a_scale_after_the_bias, with_a_mask_that_is_added_as_numbers, with_rounded_weights),
        *(with_a_key_that_changes_meanwhile, with_a_bias_that_adds_an_axis),
    ],
)
def test_what_only_looks_like_attention(function):
    tolerance = 0.01 if function is with_rounded_weights else 1e-5
    assert not attentions(assert_as_eager(function, *operands(), tolerance=tolerance))


def repeated(x):
    batch, heads, length, dim = x.shape
    return x[:, :, None, :, :].expand(batch, heads, 2, length, dim).reshape(batch, -1, length, dim)


def tiled(x):
    batch, heads, length, dim = x.shape
    return x[:, None].expand(batch, 2, heads, length, dim).reshape(batch, -1, length, dim)


@pytest.mark.parametrize(("copied", "heads"), [(repeated, 2), (tiled, 4)])
def test_heads_that_are_repeated_are_shared_instead(copied, heads):
    def function(q, k, v):
        return functional.scaled_dot_product_attention(q, copied(k), copied(v), is_causal=True)

    watched = assert_as_eager(function, *(randn(2, count, 5, 8, grad=True) for count in (4, 2, 2)))
    assert [problem.k.dims[1] for problem in attentions(watched)] == [heads]


def test_the_heads_of_a_cache_that_was_just_changed_are_shared():
    def function(q, k, v):
        k[:, :, 3], v[:, :, 3] = 1, 2
        return functional.scaled_dot_product_attention(q, repeated(k), repeated(v))

    watched = assert_as_eager(function, *(randn(2, count, 5, 8) for count in (4, 2, 2)))
    assert [problem.k.dims[1] for problem in attentions(watched)] == [2]


@pytest.mark.parametrize(("sign", "is_rope"), [(-1, True), (1, False)])
def test_rope_joins_its_projection(fusing, sign, is_rope):
    def function(x, w, cos, sin):
        q = (x @ w).view(2, 6, 2, 8).transpose(1, 2)
        halves = (-q[..., 4:], q[..., :4]) if sign < 0 else (q[..., 4:], -q[..., :4])
        return q * cos + torch.cat(halves, dim=-1) * sin

    inputs = randn(2, 6, 16, grad=True), randn(16, 16, grad=True), randn(6, 8), randn(6, 8)
    product = next(
        g.problem
        for g in assert_as_eager(function, *inputs).groups
        if isinstance(g.problem, Matmul)
    )
    assert bool(product.epilogue.pair_gap) == is_rope


def spelt_out_gelu(x, cubic=0.044715):
    return 0.5 * x * (1.0 + torch.tanh(math.sqrt(2.0 / math.pi) * (x + cubic * torch.pow(x, 3.0))))


@pytest.mark.parametrize(("cubic", "is_gelu"), [(0.044715, True), (0.05, False)])
def test_gpt2s_gelu(cubic, is_gelu):
    function = (lambda x: spelt_out_gelu(x)) if is_gelu else (lambda x: spelt_out_gelu(x, cubic))
    watched = assert_as_eager(
        function, randn(5, 8, grad=True), watched=Watched(function, dynamic=False)
    )
    assert (torch.ops.aten.gelu.default in watched.taken) == is_gelu


def saved_sizes(watched):
    """Of what the forward graph keeps, in bytes."""
    inputs = watched.regions[-1].part.inputs
    return [tensor_of(one).nbytes for one in inputs if not one.name.startswith("tangents")]


def test_a_loss_keeps_only_the_narrow_logits(fusing):
    """Their rows are padded too, so that the matmuls of the backward pass need no copy."""

    def loss(x, weight, labels):
        return functional.cross_entropy(functional.linear(x, weight).float(), labels)

    x, weight = (randn(rows, 16).bfloat16().requires_grad_() for rows in (64, 301))
    labels = torch.randint(301, (64,), device=DEVICE)
    watched = assert_as_eager(loss, x, weight, labels, tolerance=2**-7)
    assert [size for size in saved_sizes(watched) if size >= 64 * 301] == [64 * 301 * 2]
    products = [one.problem for one in watched.groups if isinstance(one.problem, Matmul)]
    strides = {stride for one in products for t in one.a.tensors for stride in t.strides}
    assert 304 in strides and 301 not in strides


def test_a_batch_norms_result_is_computed_again(fusing):
    layers = torch.nn.BatchNorm1d(8), torch.nn.SiLU(), torch.nn.Dropout(0.0)
    x = randn(100, 8, grad=True)
    watched = assert_as_eager(torch.nn.Sequential(*layers).to(DEVICE), x)
    assert saved_sizes(watched).count(x.nbytes) == 1
