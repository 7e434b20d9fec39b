"""FlashAttention's functions, against their definitions in float64."""

import functools
from unittest import mock

import pytest
import torch

from hipdnn_py import HipdnnError, flash_attn
from hipdnn_py.flash_attn import bert_padding, flash_attn_with_kvcache
from tests.pytorch.test_attention import FP32, assert_same, leaves
from tests.support.memory import DEVICE, randn


def integers(*values):
    return torch.tensor(values, dtype=torch.int32, device=DEVICE)


def one_sequence(
    q, k, v, causal=False, window_size=(-1, -1), softcap=0, alibi_slopes=None, attention_chunk=0
):
    """On `[tokens, heads, head dim]`. Returns O and the log-sum-exp."""
    q, k, v = (t.double().repeat_interleave(q.shape[1] // t.shape[1], 1) for t in (q, k, v))
    scores = torch.einsum("ihd,jhd->hij", q, k) / q.shape[2] ** 0.5
    scores = softcap * (scores / softcap).tanh() if softcap else scores
    j, d = torch.arange(len(k), device=DEVICE), torch.arange(len(k) - len(q), len(k), device=DEVICE)
    d, (left, right) = d[:, None], (window_size[0], 0 if causal else window_size[1])
    if alibi_slopes is not None:
        scores = scores - alibi_slopes[:, None, None] * (d - j).abs()
    is_hidden = ((left >= 0) & (j < d - left)) | ((right >= 0) & (j > d + right))
    if attention_chunk:
        is_hidden |= d // attention_chunk != j // attention_chunk
    scores = scores.masked_fill(is_hidden, -torch.inf)
    weights = scores.softmax(-1).masked_fill(is_hidden, 0)
    return torch.einsum("hij,jhd->ihd", weights, v), scores.logsumexp(-1).nan_to_num(
        0, 0, torch.inf
    )


OPTIONS = [
    {"causal": True},
    {"window_size": (2, 1), "softcap": 1.5},
    {"alibi_slopes": torch.tensor([0.5, 0.1, 0.2, 0.0], device=DEVICE)},
    {"attention_chunk": 3, "causal": True},
]


@pytest.mark.parametrize("options", OPTIONS, ids=lambda options: "-".join(options))
@pytest.mark.parametrize("keys", [4, 9])
def test_a_batch(options, keys):
    def theirs(*qkv, result=0):
        return torch.stack(
            [one_sequence(*one, **options)[result] for one in zip(*qkv, strict=True)]
        )

    inputs = leaves((2, 6, 4, 8), *[(2, keys, 2, 8)] * 2)
    assert_same(functools.partial(flash_attn.flash_attn_func, **options), theirs, inputs)
    o, lse, weights = flash_attn.flash_attn_func(*inputs, return_attn_probs=True, **options)
    torch.testing.assert_close(lse, theirs(*inputs, result=1).float())
    assert o.is_contiguous() and weights is None


@pytest.mark.sweep(1)
@pytest.mark.parametrize("options", OPTIONS, ids=lambda options: "-".join(options))
def test_packed_sequences(backend, options):
    def ours(*qkv):
        lengths = integers(0, 3, 3, 9), integers(0, 5, 7, 11), 6, 5
        return flash_attn.flash_attn_varlen_func(*qkv, *lengths, deterministic=True, **options)

    def theirs(q, k, v):
        parts = zip(q.split([3, 0, 6]), k.split([5, 2, 4]), v.split([5, 2, 4]), strict=True)
        return torch.cat([one_sequence(*one, **options)[0] for one in parts])

    assert_same(ours, theirs, leaves((9, 4, 8), *[(11, 2, 8)] * 2))


def test_the_packed_forms_and_padding():
    qkv, mask = randn(2, 5, 3, 2, 8, dtype=FP32), integers([1, 1, 1, 0, 0], [0, 1, 1, 1, 1])
    tail = 0.0, 0.3, True, (1, 0)
    expected = flash_attn.flash_attn_func(*qkv.unbind(2), *tail)
    assert torch.equal(flash_attn.flash_attn_qkvpacked_func(qkv, *tail), expected)
    assert torch.equal(
        flash_attn.flash_attn_kvpacked_func(qkv[:, :, 0], qkv[:, :, 1:], *tail), expected
    )

    tokens, indices, starts, longest, used = bert_padding.unpad_input(qkv, mask)
    assert (starts.tolist(), starts.dtype, longest, used.tolist()) == (
        [0, 3, 7],
        torch.int32,
        4,
        [3, 4],
    )
    o = flash_attn.flash_attn_varlen_qkvpacked_func(tokens, starts, longest, *tail)
    parts = tokens[:, 0], tokens[:, 1:], starts, starts, longest, longest
    assert torch.equal(flash_attn.flash_attn_varlen_kvpacked_func(*parts, *tail), o)
    padded = bert_padding.pad_input(o, indices, 2, 5)
    torch.testing.assert_close(padded[0, :3], expected[0, :3])
    assert not padded[mask == 0].any()

    lengths = integers([2, 1, 0, 0, 0], [5, 0, 0, 0, 0])
    _, indices, starts, longest = bert_padding.unpad_input_for_concatenated_sequences(qkv, lengths)
    assert (indices.tolist(), starts.tolist(), longest) == (
        [0, 1, 2, 5, 6, 7, 8, 9],
        [0, 2, 3, 8],
        5,
    )


def test_packed_queries_on_pages_and_used_lengths():
    q, (k, v) = randn(5, 2, 8, dtype=FP32), randn(2, 4, 3, 2, 8, dtype=FP32)
    lengths, table = (integers(0, 2, 5), integers(0, 4, 10), 3, 6), integers([3, 1], [0, 2])
    o = flash_attn.flash_attn_varlen_func(
        q, k, v, *lengths, block_table=table, seqused_k=integers(4, 5)
    )
    for rows, pages, count in ((slice(2), [3, 1], 4), (slice(2, 5), [0, 2], 5)):
        expected = one_sequence(q[rows], *(cache[pages].flatten(0, 1)[:count] for cache in (k, v)))
        torch.testing.assert_close(o[rows], expected[0].float())


def turned(x, positions, angles, is_interleaved):
    x, turns = x.double().clone(), torch.polar(torch.ones_like(angles), angles)[positions, None]
    pairs = angles.shape[1]
    a, b = (
        (slice(0, 2 * pairs, 2), slice(1, 2 * pairs, 2))
        if is_interleaved
        else (slice(pairs), slice(pairs, 2 * pairs))
    )
    result = torch.complex(x[..., a], x[..., b]) * turns
    x[..., a], x[..., b] = result.real, result.imag
    return x.float()


@pytest.mark.sweep(2)
@pytest.mark.parametrize("kind", ["plain", "indexed", "padded", "paged"])
@pytest.mark.parametrize(("causal", "is_interleaved"), [(True, True), (False, False)])
def test_a_cache(backend, kind, causal, is_interleaved):
    q, (k, v) = randn(2, 2, 4, 16, dtype=FP32), randn(2, 2, 2, 2, 16, dtype=FP32)
    lengths, angles = integers(5, 3), randn(12, 4, dtype=FP32)
    options, places = {
        "plain": ({}, [range(8), range(8, 16)]),
        "indexed": ({"cache_batch_idx": integers(2, 0)}, [range(16, 24), range(8)]),
        "padded": ({"cache_leftpad": integers(2, 0)}, [range(8), range(8, 16)]),
        "paged": (
            {"block_table": integers([5, 0], [2, 3])},
            [[20, 21, 22, 23, 0, 1, 2], range(8, 16)],
        ),
    }[kind]
    rows, expected = torch.full((2, 24, 2, 16), torch.nan, device=DEVICE), []
    after = rows.clone()
    for b, length in enumerate(lengths.tolist()):
        used = list(places[b])[2 if kind == "padded" and b == 0 else 0 : length + 2]
        rows[:, used[:-2]] = after[:, used[:-2]] = randn(2, len(used) - 2, 2, 16, dtype=FP32)
        after[0, used[-2:]] = turned(k[b], [length, length + 1], angles, is_interleaved)
        after[1, used[-2:]] = v[b]
        query = turned(q[b], [length, length + causal], angles, is_interleaved)
        expected.append(one_sequence(query, *after[:, used], causal))

    caches = rows.unflatten(1, (-1, 4 if kind == "paged" else 8))
    options |= {"causal": causal, "rotary_interleaved": is_interleaved, "return_softmax_lse": True}
    found = flash_attn_with_kvcache(
        q, *caches, k, v, angles.cos(), angles.sin(), lengths, **options
    )
    torch.testing.assert_close(rows, after, equal_nan=True)
    for result, parts in zip(found, zip(*expected, strict=True), strict=True):
        torch.testing.assert_close(result, torch.stack(parts).float())


def test_a_cache_with_one_length_or_none():
    q, (k, v) = randn(2, 1, 2, 8, dtype=FP32), randn(2, 2, 6, 2, 8, dtype=FP32)
    for length in (4, None):
        expected = flash_attn.flash_attn_func(q, k[:, :length], v[:, :length])
        torch.testing.assert_close(flash_attn_with_kvcache(q, k, v, cache_seqlens=length), expected)


@pytest.mark.parametrize("backend", ["triton"], indirect=True)
@pytest.mark.parametrize(("length", "page"), [(4, 1), (2, -1), (2, 3)])
def test_a_token_with_no_room_spoils_only_its_own_sequence(backend, length, page):
    q, caches = randn(2, 1, 1, 16, dtype=FP32), randn(2, 3, 2, 1, 16, dtype=FP32)
    after, table = caches.clone(), integers([1, page], [0, 0])
    after[:, 0, 0] = q[1, 0]
    o = flash_attn_with_kvcache(
        q, *caches, q, q, cache_seqlens=integers(length, 0), block_table=table
    )
    assert torch.equal(caches, after)
    assert o[0].isnan().all() and torch.allclose(o[1], q[1])


def test_refusals_leave_the_cache_alone():
    q, caches = randn(2, 1, 2, 8, dtype=FP32), torch.zeros(2, 2, 4, 2, 8, device=DEVICE)
    good = {"q": q, "k": q, "v": q, "cache_seqlens": 1}
    for change, cause in [
        ({"v": q[:, :, :1]}, "k and v must be"),
        ({"q": q[..., :4]}, "do not fit"),
        ({"cache_seqlens": None}, "need cache_seqlens"),
        ({"num_splits": 2}, "num_splits must be 0"),
        ({"cache_leftpad": integers(0, 0), "block_table": integers([0], [1])}, "paged cache"),
        ({"softcap": -1.0}, "must be positive"),
    ]:
        with pytest.raises(HipdnnError, match=cause):
            flash_attn_with_kvcache(k_cache=caches[0], v_cache=caches[1], **good | change)
        assert not caches.any()


def with_second_query(q, k, v, qv):
    scores = sum(torch.einsum("bihd,bjd->bhij", a, b[:, :, 0]) for a, b in ((q, k), (qv, v)))
    weights = (scores / (q.shape[3] + qv.shape[3]) ** 0.5).softmax(-1)
    return torch.einsum("bhij,bjd->bihd", weights, v[:, :, 0])


def test_a_second_query_and_its_gradient():
    inputs = leaves((2, 3, 4, 8), (2, 5, 1, 8), (2, 5, 1, 16), (2, 3, 4, 16))
    assert_same(
        lambda q, k, v, qv: flash_attn.flash_attn_func(q, k, v, qv=qv), with_second_query, inputs
    )


@pytest.mark.parametrize("is_v_first", [True, False])
def test_a_latent_cache(is_v_first):
    (q, qv), cache = randn(2, 1, 4, 24, dtype=FP32).split([8, 16], 3), randn(2, 9, 1, 24).float()
    v, k = cache.split([16, 8], 3) if is_v_first else cache.split([8, 16], 3)[::-1]
    with mock.patch.object(torch, "cat", side_effect=torch.cat) as joining:
        o = flash_attn_with_kvcache(q, k, v, cache_seqlens=7, qv=qv)
    expected = with_second_query(*(one.double() for one in (q, k[:, :7], v[:, :7], qv)))
    torch.testing.assert_close(o, expected.float())
    is_copied = any(call.args[0][0].data_ptr() == v.data_ptr() for call in joining.call_args_list)
    assert is_copied != is_v_first


@pytest.mark.sweep(1)
@pytest.mark.parametrize("form", ["batch", "packed", "cache"])
def test_fp8_with_a_factor_for_each_sequence_and_head(backend, form):
    q, k, v = (randn(2, 5, heads, 16).to(torch.float8_e4m3fn) for heads in (4, 2, 2))
    factors = {f"{name}_descale": torch.rand(2, 2, device=DEVICE) + 0.5 for name in "qkv"}
    options = {"causal": True, "softcap": 2.0}
    if form == "batch":
        o = flash_attn.flash_attn_func(q, k, v, **options, **factors)
    elif form == "packed":
        tokens, starts = (one.flatten(0, 1) for one in (q, k, v)), integers(0, 5, 10)
        o = flash_attn.flash_attn_varlen_func(*tokens, starts, starts, 5, 5, **options, **factors)
    else:
        caches = torch.zeros(2, 2, 8, 2, 16, dtype=q.dtype, device=DEVICE)
        o = flash_attn_with_kvcache(q, *caches, k, v, cache_seqlens=0, **options, **factors)
    true = (
        one.double() * factor.repeat_interleave(one.shape[2] // 2, 1)[:, None, :, None]
        for one, factor in zip((q, k, v), factors.values(), strict=True)
    )
    expected = torch.stack([one_sequence(*one, **options)[0] for one in zip(*true, strict=True)])
    assert o.dtype is torch.bfloat16
    assert (o.view_as(expected) - expected).norm() < 2**-7 * expected.norm()


@pytest.mark.parametrize(
    ("dtype", "extra", "message"),
    [
        (FP32, {"q_descale": (2, 2)}, "q_descale is for operands of type"),
        (FP32, {"qv": (2, 1, 2, 4)}, r"qv is \(\[2, 1, 2, 4\]"),
        (torch.float8_e4m3fn, {"v_descale": (2,)}, r"it must be \(\[2, 2\]"),
        (torch.float8_e4m3fn, {"qv": (2, 1, 2, 8)}, "qv cannot go with FP8"),
    ],
)
def test_a_wrong_extra_operand_leaves_the_cache_as_it_was(dtype, extra, message):
    new, caches = randn(2, 1, 2, 8).to(dtype), torch.zeros(2, 2, 4, 2, 8, device=DEVICE).to(dtype)
    extra = {name: randn(*dims, dtype=FP32) for name, dims in extra.items()}
    with pytest.raises(HipdnnError, match=message):
        flash_attn_with_kvcache(new, *caches, new, new, cache_seqlens=0, **extra)
    assert not caches.float().any()
