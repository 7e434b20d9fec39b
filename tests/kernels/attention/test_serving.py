"""Paged caches and decode."""

import random

import attrs
import pytest
import torch

from hipdnn_py import HipdnnError
from tests.support import paged_caches
from tests.support.attention_case import Case, RandomDropout
from tests.support.harness import graph_of, on_hopper
from tests.support.memory import DEVICE, Ragged, Sequences, integers, randn

OPTIONS = {
    "left": (5, 200),
    "alibi": ("standard", "bh"),
    "bias": ("1h1s", "bhss", "11ss"),
    "attn_mask": ("b1ss",),
    "block_mask": ("1hss",),
    "sink": (True,),
    "max_and_sum": (True,),
    "score_mod": ("soft cap",),
    "dropout": (RandomDropout(0.2),),
}


def batch_of(queries, keys, form="batch", **fields):
    case = Case(**{"heads": (4, 2, 2), "right": 0, "bottom_right": True, **fields})
    return case.with_sequences(Sequences(form, queries), Sequences("batch", keys))


def check(tier, case, pages=(None, None)):
    inputs, extras = case.random_inputs(), case.random_extras()
    results = paged_caches.forward(tier, case, inputs, extras, pages)
    case.assert_right(results, inputs, extras)


def random_batch(seed):
    draw = random.Random(seed)
    longest = draw.choice((1, 1, 4, 150))
    queries = [draw.choice((0, 1, 1, longest, longest)) for _ in range(draw.randint(1, 4))]
    keys = [draw.choice((0, 1, 16, 77, 128, 300)) + count * draw.randint(0, 1) for count in queries]
    case = batch_of(
        queries,
        keys,
        draw.choice(("batch", "packed", "ragged")),
        heads=draw.choice(((2, 2, 2), (4, 1, 1), (6, 2, 2), (6, 1, 3), (5, 1, 1))),
        head_dims=draw.choice(((64, 64), (128, 128), (40, 72))),
        dtype=draw.choice((torch.bfloat16, torch.bfloat16, torch.float16, torch.float32)),
        layout=draw.choice(("bhsd", "bshd")),
        right=draw.choice((0, 0, None)),
        **{name: draw.choice(values) for name, values in OPTIONS.items() if draw.random() < 0.2},
    )
    size, other = draw.choices((1, 3, 4, 8, 16, 16, 24, 64, 256), k=2)
    return case, draw.choice((*[(size, size)] * 3, (size, other), (size, None), (None, size)))


@pytest.mark.sweep(8)
@pytest.mark.parametrize("seed", range(48))
def test_paged_equals_dense(tier, many_sms, seed):
    case, pages = random_batch(seed)
    inputs, extras = case.random_inputs(), case.random_extras()
    tables = paged_caches.forward(tier, case, inputs, extras, pages, max_seq_len_kv=case.keys)
    for results in (tables, paged_caches.forward(tier, case, inputs, extras)):
        case.assert_right(results, inputs, extras)


@pytest.mark.sweep
@pytest.mark.parametrize("heads", [(1, 1, 1), (7, 1, 1), (12, 4, 6), (80, 1, 1)], ids=str)
@pytest.mark.parametrize("queries", [1, 3])
def test_decode_splits_the_keys_for_any_group(triton_tier, many_sms, heads, queries):
    case = Case(queries, 1500, batch=2, heads=heads, right=0, bottom_right=True, sink=True)
    inputs = case.random_inputs()
    graph, _ = graph_of("sdpa", **dict(zip("qkv", inputs, strict=False)), o=inputs[3])
    triton_tier.build(graph)
    assert [key.signature.kernel for key in graph.kernels] == ["decode", "decode_combine"]
    check(triton_tier, case)


@pytest.mark.parametrize("is_paged", [False, True])
@pytest.mark.parametrize("v_is_k", [True, False])
def test_latent_attention_may_read_v_from_the_cache_of_k(triton_tier, many_sms, v_is_k, is_paged):
    q, o, cache = randn(2, 20, 1, 576), randn(2, 20, 1, 512), randn(2, 1, 208, 576)
    v = (cache if v_is_k else cache.flip(0))[..., :512]
    operands = {"k": cache, "v": v}
    if is_paged:  # Both are in one cache, and only their tables can differ.
        pages = cache.view(26, 1, 16, 576)
        table = torch.arange(26, dtype=torch.int32, device=q.device).view(2, 1, 13, 1)
        operands = {
            "k": pages,
            "v": pages[..., :512],
            "page_table_k": table,
            "page_table_v": table if v_is_k else table.flip(0),
            "seq_len_q": table.new_full((2, 1, 1, 1), 1),
            "seq_len_kv": table.new_full((2, 1, 1, 1), 208),
        }
    triton_tier.prepare("sdpa", q=q, o=o, **operands)()
    expected = (q.double() @ cache.double().mT / 24).softmax(-1) @ v.double()
    torch.testing.assert_close(o.double(), expected, atol=4e-3, rtol=2**-7)


@on_hopper
@pytest.mark.parametrize("pages", [(None, None), (16, 16), (64, 8), (24, None)], ids=str)
@pytest.mark.parametrize(
    ("heads", "head_dims"),
    [
        ((8, 2, 2), (128, 128)),
        ((40, 1, 1), (40, 56)),
        ((6, 1, 3), (256, 256)),
        ((10, 1, 1), (576, 512)),
    ],
    ids=str,
)
def test_the_hopper_decode_kernel_goes_round_its_ring(tier, pages, heads, head_dims):
    keys = [6500, 1, 0, 777, 64, 5000, 129]
    case = batch_of([2, 1, 1, 0, 2, 1, 2], keys, heads=heads, head_dims=head_dims, sink=True)
    check(attrs.evolve(tier, tiling="_hopper_"), attrs.evolve(case, left=6000), pages)


@pytest.mark.parametrize("name", OPTIONS)
def test_decode_with_each_option(triton_tier, many_sms, name):
    check(triton_tier, batch_of([2, 1, 2], [900, 40, 0], **{name: OPTIONS[name][-1]}))


def test_more_sequences_than_one_look_takes(triton_tier, many_sms):
    keys = [(7 * index) % 40 for index in range(260)]
    check(triton_tier, batch_of([1] * 260, keys, "packed", heads=(1, 1, 1)), (8, 8))


@pytest.mark.sweep(3)
@pytest.mark.parametrize("size", [16, 24, 128])
@pytest.mark.parametrize("head_dims", [(64, 64), (128, 128), (256, 256), (192, 128)], ids=str)
def test_prefill_and_decode_in_one_batch(tier, many_sms, size, head_dims):
    case = batch_of([1, 140, 1, 30], [700, 333, 5, 30], "packed", head_dims=head_dims)
    check(tier, case, (size, size))


def test_key_lengths_as_prefix_sums(tier):
    case = Case(heads=(2, 1, 1), right=0, bottom_right=True)
    sides = Sequences("packed", [1, 20, 1]), Sequences("packed", [90, 70, 100])
    check(tier, case.with_sequences(*sides), (16, 16))


def step_arguments(queries=1, size=4, lengths=(13, 6)):
    """Of one step over a cache that serves as both K and V."""
    cache, table = paged_caches.paged(randn(2, 2, 40, 64), lengths, size)
    return {
        "q": randn(2, 4, queries, 64),
        "o": randn(2, 4, queries, 64),
        **{"k": cache, "v": cache, "page_table_k": table, "page_table_v": table},
        **{"seq_len_q": integers([queries] * 2), "seq_len_kv": integers(lengths)},
    }


@pytest.mark.parametrize(("queries", "size"), [(1, 4), (70, 4), (70, 16)])
def test_unused_slots_and_entries_change_no_bit(tier, queries, size):
    arguments = step_arguments(queries, size)
    run = tier.prepare("sdpa", **arguments)
    run()
    with_nan = arguments["o"].clone()
    arguments["k"].nan_to_num_(0)
    arguments["page_table_k"][:, :, -(-13 // size) :] = 0
    run()
    assert torch.equal(with_nan, arguments["o"])


@pytest.mark.sweep
@pytest.mark.parametrize("page", [-1, 10**6, 2**31 - 1, -(2**31)])
@pytest.mark.parametrize("queries", [1, 70])
def test_a_bad_page_gives_nan_and_is_named(triton_tier, queries, page):
    arguments = step_arguments(queries, 8)
    arguments["k"].nan_to_num_(0)
    arguments["page_table_k"][0, 0, 1] = page
    run = triton_tier.prepare("sdpa", **arguments)
    run()
    assert arguments["o"][0].isnan().all() and arguments["o"][1].isfinite().all()
    with pytest.raises(HipdnnError, match=rf"entry \[0, 0, 1, 0\] of .*page_table_k.* is {page}"):
        run(check_lengths=True)


@pytest.mark.parametrize("queries", [1, 70])
def test_a_packed_page_table(tier, queries):
    arguments = step_arguments(queries, 8)
    arguments["k"].nan_to_num_(0)
    tier.prepare("sdpa", **arguments)()
    table, expected, starts = arguments["page_table_k"], arguments["o"].clone(), integers([1, 3, 4])
    entries = torch.cat([table[1, 0, 4:], table[0, 0, :2], table[1, 0, :1]])[None, None]
    packed = dict.fromkeys(("page_table_k", "page_table_v"), Ragged(entries, table.shape, starts))
    arguments["o"].zero_()
    run = tier.prepare("sdpa", **arguments | packed)
    run()
    assert torch.equal(arguments["o"], expected)
    for starts[0] in (3, -(2**31), 2**31 - 1):
        with pytest.raises(HipdnnError, match=r"entry 0 of .*offsets.* 2 entries from there"):
            run(check_lengths=True)
        if tier.name != "reference":
            run()
            assert arguments["o"][0].isnan().all() and torch.equal(arguments["o"][1], expected[1])


@pytest.mark.parametrize(("queries", "size"), [(1, 4), (20, 8)])
def test_pages_behind_a_window_are_not_judged(tier, queries, size):
    arguments = step_arguments(queries, size, lengths=(40, 37))
    arguments["k"].nan_to_num_(0)
    run = tier.prepare("sdpa", **arguments, window=(4, 0), causal_mask_bottom_right=True)
    run()
    expected, first_page = arguments["o"].clone(), (40 - queries - 4) // size
    arguments["page_table_k"][0, 0, :first_page] = -1
    run(check_lengths=True)
    assert torch.equal(arguments["o"], expected)
    arguments["page_table_k"][0, 0, first_page] = -1
    with pytest.raises(HipdnnError, match=rf"entry \[0, 0, {first_page}, 0\]"):
        run(check_lengths=True)


def test_a_bad_page_spoils_an_fp8_result_and_its_amax(triton_tier):
    arguments = step_arguments()
    arguments["page_table_k"][1, 0, 0] = -1
    o, amax = arguments.pop("o").to(torch.float8_e4m3fn), randn(1, 1, 1, 1, dtype=torch.float32)
    triton_tier.prepare("sdpa", **arguments, o=o, amax_o=amax)()
    assert o[0].float().isfinite().all() and o[1].float().isnan().all() and amax.isnan().all()


def test_a_length_past_the_table_is_named(tier):
    arguments = step_arguments()
    arguments["seq_len_kv"][1] = 41
    with pytest.raises(HipdnnError, match="has length 41, and must have 0 to 40"):
        tier.prepare("sdpa", **arguments)(check_lengths=True)


@pytest.mark.gpu
@pytest.mark.parametrize("queries", [1, 130])
def test_pages_past_32_bits(triton_tier, queries):
    small = randn(2, 8, 32, 128)
    large = torch.empty(65537, *small.shape[1:], dtype=small.dtype, device=DEVICE)
    large[-2:] = small
    q, results = randn(1, 8, queries, 128), []
    for cache in (small, large):
        table = integers([len(cache) - 1, len(cache) - 2]).view(1, 1, 2, 1)
        results.append(torch.empty_like(q))
        triton_tier.prepare(
            "sdpa", q=q, k=cache, v=cache, o=results[-1], page_table_k=table, page_table_v=table,
            seq_len_q=integers([queries]), seq_len_kv=integers([50]),
        )()  # fmt: skip
    assert torch.equal(*results)


@pytest.mark.gpu
@pytest.mark.parametrize("longest", [1, 200])
def test_a_captured_step_follows_its_lengths_and_tables(triton_tier, longest):
    full = batch_of([longest] * 3, [3000] * 3)
    q, k, v, _ = inputs = full.random_inputs()
    o, lengths = torch.empty_like(q), [integers([0] * 3) for _ in range(2)]
    stored = [paged_caches.paged(values, [0] * 3, 16) for values in (k, v)]
    (k_cache, k_table), (v_cache, v_table) = stored
    run = triton_tier.prepare(
        "sdpa", q=q, k=k_cache, v=v_cache, o=o, page_table_k=k_table, page_table_v=v_table,
        seq_len_q=lengths[0], seq_len_kv=lengths[1], causal_mask_bottom_right=True,
    )  # fmt: skip
    with torch.cuda.graph(captured := torch.cuda.CUDAGraph()):
        run()
    for sides in ([longest, 1, 1], [3000, 17, 900]), ([0, longest, 1], [5, 250, 3000]):
        for buffer, values in zip(lengths, sides, strict=True):
            buffer.copy_(integers(values))
        for buffers, values in zip(stored, (k, v), strict=True):
            for buffer, new in zip(buffers, paged_caches.paged(values, sides[1], 16), strict=True):
                buffer.copy_(new)
        captured.replay()
        batch_of(*sides).assert_right({"o": o}, inputs)
