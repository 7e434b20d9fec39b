"""The attention functions of `hipdnn_py.pytorch`, against PyTorch's own."""

import concurrent.futures
import functools
from unittest import mock

import pytest
import torch
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from hipdnn_py import DiagonalAlignment, HipdnnError
from hipdnn_py.flash_attn import flash_attn_varlen_func
from hipdnn_py.pytorch import packed_attention, plans
from hipdnn_py.pytorch import scaled_dot_product_attention as attention
from hipdnn_py.pytorch.families import Family
from hipdnn_py.tools.bench import llama
from tests.support import attention_oracle
from tests.support.memory import DEVICE, randn

FP32, FP16, BF16 = torch.float32, torch.float16, torch.bfloat16


def leaves(*all_dims, dtype=FP32):
    return [randn(*dims, dtype=dtype).requires_grad_() for dims in all_dims]


def with_gradients(function, inputs, seed=None):
    """`seed` makes dO from O."""
    result = function(*inputs)
    weights = torch.linspace(-1, 1, result.numel(), device=DEVICE).sin().view(result.shape)
    varied = [tensor for tensor in inputs if tensor.requires_grad]
    seed = weights.to(BF16).to(result) if seed is None else seed.to(result)
    return [result, *torch.autograd.grad(result, varied, seed)]


def assert_same(ours, theirs, inputs, seed=None):
    doubles = [
        t.detach().double().requires_grad_(t.requires_grad) if t.is_floating_point() else t
        for t in inputs
    ]
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        expected = with_gradients(theirs, doubles, seed)
    for found, exact in zip(with_gradients(ours, inputs, seed), expected, strict=True):
        assert found.shape == exact.shape
        limit = 4 * max(torch.finfo(inputs[0].dtype).eps, 1e-6)
        assert (found - exact).norm() <= limit * exact.norm() + 1e-6


def assert_as_pytorch(inputs, seed=None, **options):
    pair = attention, functional.scaled_dot_product_attention
    assert_same(*(functools.partial(one, **options) for one in pair), inputs, seed)


@pytest.mark.parametrize(
    ("dims", "options"),
    [
        ([(2, 3, 9, 8)] * 3, {"is_causal": True}),
        ([(2, 3, 5, 8), (2, 3, 9, 8), (2, 3, 9, 4)], {"is_causal": True, "scale": 0.3}),
        ([(5, 8), (9, 8), (9, 4), (9,)], {}),
        ([(3, 5, 8), (3, 9, 8), (9, 8), (5, 9)], {}),
        ([(2, 2, 3, 5, 8), (2, 1, 3, 9, 8), (3, 9, 8), (2, 1, 1, 5, 9)], {}),
        ([(2, 2, 3, 5, 8), (2, 2, 3, 9, 8), (2, 2, 3, 9, 8), (3, 1, 9)], {}),
        ([(1, 1, 5, 8), (2, 3, 9, 8), (2, 1, 9, 8), (2, 3, 5, 9)], {}),
        ([(2, 6, 5, 8), (2, 2, 9, 8), (2, 3, 9, 8)], {"enable_gqa": True}),
        ([(2, 6, 5, 8), (1, 2, 9, 8), (2, 9, 8), (6, 5, 1)], {"enable_gqa": True}),
    ],
    ids=str,
)
def test_ranks_broadcasting_and_a_float_mask(backend, dims, options):
    assert_as_pytorch(leaves(*dims), **options)


@pytest.mark.parametrize("dtype", [FP32, torch.bool])
def test_a_mask_of_another_type(backend, dtype):
    inputs, is_seen = leaves(*[(2, 4, 32, 16)] * 3, dtype=FP16), torch.ones(32, 32).tril().bool()
    mask = (is_seen if dtype is torch.bool else is_seen.float().log()).to(DEVICE)
    causal = functools.partial(functional.scaled_dot_product_attention, is_causal=True)
    assert_same(functools.partial(attention, attn_mask=mask), causal, inputs)


@pytest.mark.parametrize("kind", ["expanded", "permuted", "sliced"])
def test_any_layout_of_the_incoming_gradient(backend, kind):
    seed = {
        "expanded": randn(1, dtype=FP16).expand(2, 4, 32, 128),
        "permuted": randn(2, 32, 4, 128, dtype=FP16).transpose(1, 2),
        "sliced": randn(2, 4, 32, 131, dtype=FP16)[..., 1:129],
    }[kind]
    inputs = leaves((2, 4, 32, 128), *[(2, 1, 32, 128)] * 2, dtype=FP16)
    assert_as_pytorch(inputs, seed, enable_gqa=True)


def test_the_plan_cache_tells_calls_apart(backend):
    q, k, v, pair, wide = leaves(*[(2, 4, 64, 64)] * 3, (2, 4, 64, 2, 64), (2 * 4 * 64 * 64 + 1,))
    assert_as_pytorch([q, k, v])
    assert_as_pytorch([q, *pair.unbind(3)])
    assert_as_pytorch([q, wide[1:].view(k.shape), v])
    assert_as_pytorch([q, k, v], scale=0.5)
    for dtype in (BF16, FP16):
        assert_as_pytorch([tensor.to(dtype) for tensor in (q, k, v)])


def test_threads_share_a_plan_that_serves_new_lengths_too():
    def attend(length):
        q = torch.ones(1, 1, length, 8, device=DEVICE)
        return attention(q, q, q * length, window=(9, 9))

    lengths = [3, 4, 5] * 8
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        for length, result in zip(lengths, pool.map(attend, lengths), strict=True):
            torch.testing.assert_close(result, torch.full_like(result, length))
    with mock.patch.object(Family, "_run_after_search", side_effect=AssertionError):
        attend(6)


@pytest.mark.parametrize(("batch", "queries", "keys"), [(0, 3952, 16), (2, 0, 16), (2, 5, 0)])
def test_nothing_to_attend_to(batch, queries, keys, monkeypatch):
    monkeypatch.setattr("hipdnn_py.Graph.build", None)
    inputs = leaves((batch, 10, queries, 64), *[(batch, 10, keys, 64)] * 2, dtype=FP16)
    results = with_gradients(attention, inputs)
    assert [r.shape for r in results] == [t.shape for t in (inputs[0], *inputs)]
    assert not any(result.any() for result in results)


def test_with_no_keys_the_lse_is_the_sink():
    *inputs, sinks = leaves((2, 3, 5, 8), (2, 3, 0, 8), (2, 3, 0, 8), (3,))
    _, lse = attention(*inputs, sinks=sinks, return_lse=True)
    assert torch.equal(lse, sinks[:, None].expand(2, 3, 5))
    assert torch.autograd.grad(lse.sum(), sinks)[0].tolist() == [10, 10, 10]


@pytest.mark.parametrize(
    ("dims", "options", "cause"),
    [
        ([(1, 1, 5, 8), (1, 1, 5, 8), (1, 1, 5, 0)], {"return_lse": True}, "at least 1"),
        ([(8,)] * 3, {}, "at least 2 dims"),
        ([(1, 4, 5, 8), (1, 2, 5, 8), (1, 2, 5, 8)], {}, "set enable_gqa"),
        ([(1, 4, 5, 8), (1, 3, 5, 8), (1, 3, 5, 8)], {"enable_gqa": True}, "divide"),
        ([(1, 1, 5, 8), (1, 1, 5, 4), (1, 1, 5, 8)], {}, "head dim"),
        ([(1, 1, 5, 8)] * 3 + [(5, 6)], {}, "must broadcast"),
        ([(1, 1, 5, 8)] * 3, {"dropout_p": 1.5}, "from 0 to 1"),
        ([(1, 1, 5, 8)] * 3, {"window": (-5, 0)}, "window is"),
        ([(1, 1, 5, 8)] * 3, {"soft_cap": -1}, "must be positive"),
        ([(1, 1, 5, 8)] * 3, {"alignment": 1}, "DiagonalAlignment"),
        ([(1, 1, 5, 8)] * 3, {"scale": torch.ones((), requires_grad=True)}, "no gradient"),
    ],
)
def test_bad_arguments(dims, options, cause):
    with pytest.raises((HipdnnError, RuntimeError), match=cause):
        attention(*leaves(*dims), **options)


def test_autocast(backend):
    inputs = leaves(*[(1, 2, 9, 16)] * 3, (9, 9))
    with torch.autocast(DEVICE, BF16):
        found, *gradients = with_gradients(attention, inputs)
    assert (found.dtype, {gradient.dtype for gradient in gradients}) == (BF16, {FP32})
    assert torch.equal(found, attention(*(tensor.to(BF16) for tensor in inputs)))


def with_extras(q, k, v, sinks, gains, cap=3.0):
    def modify(graph, scores):
        return graph.add(graph.mul(scores, gains), graph.mod(graph.gen_index(scores, axis=3), 2))

    o, lse = attention(
        q, k, v, is_causal=True, window=(6, None), alignment=DiagonalAlignment.BOTTOM_RIGHT,
        alibi=True, soft_cap=cap, sinks=sinks, score_mod=modify, return_lse=True,
    )  # fmt: skip
    return o + lse[..., None]


def extras_by_hand(q, k, v, sinks, gains, cap=3.0):
    past = torch.arange(k.shape[2]) - torch.arange(q.shape[2])[:, None] - k.shape[2] + q.shape[2]
    past, slopes = past.to(DEVICE), attention_oracle.standard_slopes(q.shape[1]).to(DEVICE)
    scores = cap * torch.tanh(q @ k.mT * q.shape[3] ** -0.5 / cap) * gains
    scores = scores + torch.arange(k.shape[2], device=DEVICE) % 2 + slopes[:, None, None] * past
    scores = scores.masked_fill((past > 0) | (past < -6), -torch.inf)
    scores = torch.cat([scores, sinks[:, None, None].expand(*q.shape[:3], 1)], 3)
    return scores.softmax(3)[..., :-1] @ v + scores.logsumexp(3, keepdim=True)


def inputs_with_extras(queries=10):
    tensors = leaves((2, 3, queries, 16), *[(2, 3, queries + 4, 16)] * 2, (3,))
    return [*tensors, randn(3, 1, 1, dtype=FP32)]


def test_every_extra(backend):
    for cap in (3.0, 1.5):
        pair = (functools.partial(one, cap=cap) for one in (with_extras, extras_by_hand))
        assert_same(*pair, inputs_with_extras())


@pytest.mark.parametrize("function", [packed_attention, flash_attn_varlen_func])
def test_the_gradient_of_packed_sequences_is_not_copied(function):
    starts = torch.tensor([0, 3, 8], dtype=torch.int32, device=DEVICE)
    q = randn(8, 2, 16).requires_grad_()
    o = function(q, q, q, starts, starts, *(() if function is packed_attention else (5, 5)))
    do = torch.randn_like(o)
    with mock.patch.object(plans, "backward", wraps=plans.backward) as backward:
        o.backward(do)
    _, _, given_do, _ = backward.call_args.args[2]
    assert given_do.data_ptr() == do.data_ptr()


def test_packed_sequences(backend):
    starts = [
        torch.tensor(s, dtype=torch.int32, device=DEVICE) for s in ([0, 3, 3, 8], [0, 5, 6, 15])
    ]

    def by_hand(q, k, v):
        parts = []
        for rows, keys in ((slice(0, 3), slice(0, 5)), (slice(3, 8), slice(6, 15))):
            heads = [t.transpose(0, 1) for t in (q[rows], k[keys], v[keys])]
            sizes = heads[0].shape[1], heads[1].shape[1]
            mask = torch.ones(sizes, dtype=torch.bool, device=DEVICE).tril(sizes[1] - sizes[0])
            parts.append(functional.scaled_dot_product_attention(*heads, mask, enable_gqa=True))
        return torch.cat(parts, 1).transpose(0, 1)

    inputs = leaves((8, 4, 16), (15, 2, 16), (15, 2, 16))
    assert_same(lambda *qkv: packed_attention(*qkv, *starts, is_causal=True), by_hand, inputs)


def test_dropout_follows_the_seed_and_survives_a_checkpoint(backend):
    inputs, dropping = leaves(*[(1, 2, 64, 64)] * 3), functools.partial(attention, dropout_p=0.3)
    runs = []
    for function in (dropping, functools.partial(checkpoint, dropping, use_reentrant=False)):
        torch.manual_seed(5)
        runs.append(with_gradients(function, inputs))
    assert all(map(torch.equal, *runs))
    assert not torch.equal(runs[0][0], dropping(*inputs))


@pytest.mark.gpu
def test_deterministic_algorithms_are_honoured(request):
    inputs = leaves(*[(2, 4, 2048, 64)] * 3, dtype=BF16)
    request.addfinalizer(lambda: torch.use_deterministic_algorithms(False))
    with_gradients(attention, inputs)
    torch.use_deterministic_algorithms(True)
    first, *others = (with_gradients(attention, inputs) for _ in range(10))
    assert all(all(map(torch.equal, first, other)) for other in others)


def test_the_lse_alone_does_not_depend_on_v(backend):
    q, k, v = leaves(*[(1, 2, 5, 8)] * 3)
    v.data[0, 0, 1] = torch.inf
    assert_same(
        lambda q, k: attention(q, k, v, scale=1.0, return_lse=True)[1],
        lambda q, k: (q @ k.mT).logsumexp(3),
        [q, k],
    )


def in_layout(layout, length=20):
    if layout == "bhsd":
        return leaves(*[(1, 12, length, 128)] * 3, dtype=BF16)
    views = (randn(1, length, 12, 128).transpose(1, 2) for _ in range(3))
    return [view.requires_grad_() for view in views]


@pytest.mark.parametrize("layout", ["bhsd", "bshd"])
def test_opcheck(layout):
    inputs = plans.Inputs(*in_layout(layout), *leaves((20, 20), (1, 12, 1, 1)))
    options = plans.Options(right=0, program="mul =0 =tensor\nmul =1 =float", floats=[0.5])
    arguments = *inputs, [randn(12, 1, 1)], *options
    torch.library.opcheck(torch.ops.hipdnn.attention, arguments)
    arguments = [value.detach() if torch.is_tensor(value) else value for value in arguments]
    o, stats = torch.ops.hipdnn.attention(*arguments)
    backward = *arguments, o, stats, torch.randn_like(o), None, [True, False]
    torch.library.opcheck(torch.ops.hipdnn.attention_backward, backward)


@pytest.fixture
def graphs():
    """Counts what Dynamo compiles."""
    torch.compiler.reset()
    counters = torch._dynamo.utils.counters
    counters.clear()
    return lambda: counters["stats"]["unique_graphs"]


@pytest.mark.parametrize("layout", ["bhsd", "bshd"])
def test_compile_keeps_values_and_strides_at_any_length(graphs, layout):
    causal = functools.partial(attention, is_causal=True)
    compiled = torch.compile(causal, fullgraph=True, dynamic=True)
    for length in (20, 33, 70):
        inputs = in_layout(layout, length)
        pairs = zip(with_gradients(compiled, inputs), with_gradients(causal, inputs), strict=True)
        for found, expected in pairs:
            torch.testing.assert_close(found, expected, check_stride=True)
    assert graphs() == 1


def test_in_place_of_the_function_of_pytorch(graphs, monkeypatch):
    (q,) = leaves((1, 2, 5, 8))
    expected = attention(q, q, q)
    monkeypatch.setattr(functional, "scaled_dot_product_attention", attention)

    def attend(q):
        return functional.scaled_dot_product_attention(q, q, q)

    for function in (attend, torch.compile(attend, fullgraph=True, backend="eager")):
        assert torch.equal(function(q), expected)


@pytest.mark.slow
def test_compile_takes_every_extra(graphs):
    compiled = torch.compile(with_extras, fullgraph=True, dynamic=True, backend="aot_eager")
    for queries, cap in ((10, 3.0), (17, 3.0), (17, 1.5)):
        pair = (functools.partial(one, cap=cap) for one in (compiled, extras_by_hand))
        assert_same(*pair, inputs_with_extras(queries))


def test_compile_takes_packing_dropout_autocast_and_other_ranks(graphs):
    def attend(x, starts):
        with torch.autocast(DEVICE, BF16):
            packed = packed_attention(x, x, x, starts, starts, dropout_p=0.2)
            return attention(packed, x, x, x[:, :, :2] > 0)

    inputs, runs = [*leaves((9, 2, 16)), torch.tensor([0, 4, 9], device=DEVICE)], []
    for function in (attend, torch.compile(attend, fullgraph=True, backend="aot_eager")):
        torch.manual_seed(1)
        runs.append(with_gradients(function, inputs))
    torch.testing.assert_close(*runs, rtol=2**-6, atol=2**-6)


@pytest.mark.gpu
@pytest.mark.parametrize("dropout", [0.0, 0.5])
def test_cuda_graphs(dropout):
    attend = functools.partial(attention, is_causal=True, dropout_p=dropout)
    samples, inputs = (leaves(*[(2, 4, 300, 64)] * 3, dtype=BF16) for _ in range(2))
    graphed = torch.cuda.make_graphed_callables(lambda *qkv: attend(*qkv), tuple(samples))
    torch.manual_seed(3)
    replayed = [result.clone() for result in with_gradients(graphed, inputs)]
    assert torch.equal(graphed(*inputs), replayed[0]) == (not dropout)
    torch.manual_seed(3)
    torch.testing.assert_close(replayed, with_gradients(attend, inputs))


@pytest.mark.gpu
def test_a_model_learns_as_with_the_stock_attention():
    """Each sequence repeats a random stretch of its own, which only attention can predict."""

    def losses(function):
        torch.manual_seed(0)
        step = llama.trainer(llama.Llama(2, 4, 64, vocabulary=64).to(DEVICE), rate=1e-3)
        batches = torch.randint(64, (200, 32, 16), device=DEVICE).repeat(1, 1, 17)[..., :257]
        return torch.stack([step(tokens, function) for tokens in batches]).view(20, 10).mean(1)

    ours, stock = losses(attention), losses(functional.scaled_dot_product_attention)
    print(ours, stock)
    assert stock[-1] < stock[0] / 4
    torch.testing.assert_close(ours, stock, rtol=0.05, atol=0)
