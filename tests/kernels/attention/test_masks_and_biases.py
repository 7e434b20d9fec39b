"""Masks, biases and score modifiers on inputs that random normal data misses."""

import attrs
import pytest
import torch

from tests.support.attention_case import Case
from tests.support.harness import Passes, graph_of, on_hopper
from tests.support.memory import DEVICE, integers, randn
from tests.support.sweeps import in_sweeps


def test_rows_and_keys_that_a_mask_hides_give_zeros(tier):
    mask = torch.zeros(8, 8, dtype=torch.bool, device=DEVICE)
    mask[:4, :4] = True
    for dtype in (torch.float32, torch.bfloat16):
        results = tier.check(Case(8, 8, head_dims=(8, 8), dtype=dtype), attn_mask=mask)
        assert not any(results[name][:, :, 4:].any() for name in ("o", "dq", "dk", "dv"))
        assert results["stats"][:, :, 4:].isneginf().all()


@pytest.mark.parametrize("dtype", [in_sweeps(torch.float32), torch.bfloat16], ids=str)
def test_the_lowest_float_as_a_mask(tier, dtype):
    case = Case(441, 441, heads=(1, 1, 1), dtype=dtype)
    q, k, v, do = case.random_inputs()
    bias = torch.zeros(441, 441, dtype=dtype, device=DEVICE)
    bias[:, :128] = bias[392] = torch.finfo(dtype).min
    bias[100] = -torch.inf
    results = tier.attend([q, k, v, do], case, {"bias": bias})
    assert all(result.isfinite().all() for name, result in results.items() if name != "stats")
    torch.testing.assert_close(results["o"][:, :, 392], v.float().mean(2).to(dtype))
    assert not results["o"][:, :, 100].any()
    # Such a row is padding, which a loss leaves out. Then every gradient is right.
    do[:, :, 392] = 0
    tier.check(case, [q, k, v, do], bias=bias)


@pytest.mark.parametrize("form", ["float32 bias", "boolean bias", "attn_mask"])
def test_a_mask_whose_type_is_not_the_queries(tier, form):
    case = Case(32, 32, 2, (4, 4, 4), (16, 16), torch.float16)
    inputs, causal = case.random_inputs(), torch.ones(32, 32, device=DEVICE).tril()
    mask = causal.log() if form == "float32 bias" else causal.bool()
    results = tier.attend(inputs, case, {form.split()[-1]: mask})
    attrs.evolve(case, right=0).assert_right(results, inputs)


@pytest.mark.parametrize("length", [64, 65, 192])
def test_very_negative_stats_under_a_mask(tier, length):
    case = Case(length, length, heads=(1, 1, 1))
    q, k, v, do = case.random_inputs()
    q, k = q * 0.1, k * 0.1
    q[..., 0], k[..., 0] = 1, -960
    tier.check(case, [q, k, v, do], attn_mask=randn(length, length) < torch.inf)


def test_a_score_modifier_that_overflows_where_it_is_hidden(tier):
    case = Case(1025, 1025, heads=(1, 1, 1), right=0, score_mod="relative")
    q, k, v, do = case.random_inputs()
    tier.check(case, [q, k, v, torch.full_like(do, 1 / do.numel())])


def test_a_bias_sliced_from_a_table_full_of_nan(tier):
    table = torch.full((2, 80, 160), torch.nan, dtype=torch.bfloat16, device=DEVICE)
    for first, keys in [(0, 136), (8, 131), (3, 136)]:
        bias = table.clone()[:, :70, first : first + keys].copy_(randn(2, 70, keys))
        tier.check(Case(70, keys), bias=bias)


def test_hidden_blocks_are_skipped(triton_tier):
    """A kernel that only masked them would multiply their NaN by zero."""
    case = Case(256, 384, heads=(1, 1, 1))
    q, k, v, do = inputs = case.random_inputs()
    blocks = {"block_mask": integers([0b101, 0b001], torch.uint8).view(1, 1, 2, 1)}
    hidden = torch.arange(128, 256, device=DEVICE)
    dirty = [q, k.index_fill(2, hidden, torch.nan), v.index_fill(2, hidden, torch.nan), do]
    case.assert_right(triton_tier.attend(dirty, case, blocks), inputs, blocks)


def test_score_mod_bprop_replaces_the_derivative(tier):
    case = Case(40, 70, score_mod="stripes", dtype=torch.float32)
    inputs = case.random_inputs()
    passes = Passes(case, inputs, {})
    tier.prepare("sdpa", **passes.forward)()
    tier.prepare(
        "sdpa_backward",
        **passes.backward,
        score_mod_bprop=lambda graph, ds, declare: graph.mul(ds, 2.0),
    )()
    found, automatic = passes.results(), tier.check(case, inputs)
    # The modifier's own derivatives are 0.5 in the first head and 2 in the second.
    factors = torch.tensor([4.0, 1.0], device=DEVICE).view(2, 1, 1)
    for name in ("dq", "dk"):
        torch.testing.assert_close(found[name], automatic[name] * factors)


@pytest.mark.sweep(2)
@pytest.mark.parametrize("form", ["attn_mask", "bias", "mask_mod", "padding"])
def test_blocks_that_a_mask_empties_are_not_read(triton_tier, form):
    """Two documents, with a block of keys between them that no query sees, and that holds NaN."""
    case = Case(200, 384, heads=(2, 1, 1), head_dims=(16, 16))
    q, k, v, do = case.random_inputs()
    query, key = torch.arange(200, device=DEVICE)[:, None], torch.arange(384, device=DEVICE)
    mask = torch.where(query < 128, key < 128, key >= 300)
    mask = (key // 128 != 1)[None] if form == "padding" else mask

    def mask_mod(graph, scores, declare):
        return declare(mask)[graph.gen_index(scores, 2), graph.gen_index(scores, 3)]

    given = {"bias": {"bias": mask.float().log()}, "mask_mod": {"mask_mod": mask_mod}}
    poisoned = (one.index_fill(2, key[128:256], torch.nan) for one in (k, v))
    results = triton_tier.attend([q, *poisoned, do], case, **given.get(form, {"attn_mask": mask}))
    case.assert_right(results, [q, k, v, do], {"attn_mask": mask})


def check_both_passes(tier, case, extras, is_deterministic):
    inputs = case.random_inputs()
    passes = Passes(case, inputs, extras)
    tier.prepare("sdpa", **passes.forward)()
    tier.prepare(
        "sdpa_backward", **passes.backward | {"deterministic_algorithm": is_deterministic}
    )()
    case.assert_right(passes.results(), inputs, extras)


@pytest.mark.sweep(2)
@pytest.mark.parametrize("shape", ["by score", "by key", "by head"])
@pytest.mark.parametrize("head_dim", [64, 128])
@pytest.mark.parametrize("is_deterministic", [False, True])
def test_blocks_that_a_mask_hides_in_part(triton_tier, shape, head_dim, is_deterministic):
    """Hopper's kernels read these as bits, in both orientations."""
    queries, keys = (300, 1100) if DEVICE == "cuda" else (130, 140)
    case = Case(queries, keys, 2, (2, 2, 2), (head_dim, head_dim))
    dims = 2, 2 if shape == "by head" else 1, 1 if shape == "by key" else queries, keys
    mask = torch.rand(dims, device=DEVICE) < 0.5
    mask[0, ..., :128], mask[1, ..., 128:256] = True, False
    check_both_passes(triton_tier, case, {"attn_mask": mask}, is_deterministic)


@pytest.mark.parametrize("offset", [0, in_sweeps(1)])
def test_one_score_makes_a_block_partial(triton_tier, offset):
    """A mask whose rows are aligned is sorted four scores at a time."""
    case = Case(130, 400, heads=(1, 1, 1), head_dims=(16, 16))
    mask = torch.zeros(offset + 130 * 400, dtype=torch.bool, device=DEVICE)[offset:].view(130, 400)
    mask[:, :128] = mask[128:, 384:] = True
    mask[127, 127], mask[5, 258], mask[129, 129], mask[129, 399] = False, True, True, False
    inputs = case.random_inputs()
    case.assert_right(triton_tier.attend(inputs, case, attn_mask=mask), inputs, {"attn_mask": mask})


@on_hopper
@pytest.mark.parametrize("head_dim", [64, 128, 192])
@pytest.mark.parametrize("is_deterministic", [False, True])
def test_a_mask_function_that_is_packed_into_bits(tier, head_dim, is_deterministic):
    case = Case(700, 1100, 2, (4, 2, 2), (head_dim, min(head_dim, 128)))
    documents = torch.randint(1100, (2, 4, 1), device=DEVICE).le(torch.arange(1100, device=DEVICE))
    documents, tokens = documents.sum(1), torch.arange(1100, device=DEVICE)
    mask = documents[:, None, :700, None] == documents[:, None, None]
    mask &= tokens[:700, None] + 300 >= tokens

    def mask_mod(graph, scores, declare):
        batch, query, key = (graph.gen_index(scores, axis) for axis in (0, 2, 3))
        table = declare(documents)
        return table[batch, query].eq(table[batch, key]) & (query + 300 >= key)

    inputs = case.random_inputs()
    passes = Passes(case, inputs, {})
    graph, _ = graph_of("sdpa", **passes.forward, mask_mod=mask_mod)
    tier.build(graph)
    assert "pack_function" in graph.explain()
    tier.prepare("sdpa", **passes.forward, mask_mod=mask_mod)()
    options = {"mask_mod": mask_mod, "deterministic_algorithm": is_deterministic}
    tier.prepare("sdpa_backward", **passes.backward | options)()
    case.assert_right(passes.results(), inputs, {"attn_mask": mask})


@pytest.mark.sweep(1)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32], ids=str)
@pytest.mark.parametrize("head_dim", [64, 128])
@pytest.mark.parametrize("is_deterministic", [False, True])
def test_an_additive_mask_with_blocks_of_zeros(triton_tier, dtype, head_dim, is_deterministic):
    """Kernels read no bias in those. A single other number must make them read it."""
    queries, keys = (700, 1104) if DEVICE == "cuda" else (130, 264)
    case = Case(queries, keys, 2, (2, 2, 2), (head_dim, head_dim))
    kinds = torch.randint(3, (2, 1, 6, 9), device=DEVICE)
    kinds[..., 0] = 0
    kinds = kinds.repeat_interleave(128, 2).repeat_interleave(128, 3)[..., :queries, :keys]
    bias = torch.where(kinds == 1, -torch.inf, randn(*kinds.shape) * (kinds == 2)).to(dtype)
    bias[1, 0, 127, 127] = 6
    check_both_passes(triton_tier, case, {"bias": bias}, is_deterministic)


@pytest.mark.sweep(2)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32], ids=str)
@pytest.mark.parametrize("key", [126, 127])
def test_one_score_makes_a_block_of_an_additive_mask_partial(triton_tier, dtype, key):
    """Its rows are aligned, so it is sorted by words. The score is in either half of one."""
    case = Case(130, 392, heads=(2, 1, 1), head_dims=(16, 16))
    bias = torch.full((1, 1, 130, 392), -torch.inf, dtype=dtype, device=DEVICE)
    bias[..., :128], bias[..., 128:, 384:] = 0.0, -0.0
    bias[..., 127, key], bias[..., 5, 128 + key], bias[..., 129, key + 264] = 4, 4, 4
    inputs = case.random_inputs()
    case.assert_right(triton_tier.attend(inputs, case, {"bias": bias}), inputs, {"bias": bias})


@on_hopper
@pytest.mark.parametrize(
    ("dtype", "level"),
    [(torch.float16, 40), (torch.bfloat16, 40), (torch.bfloat16, 300), (torch.bfloat16, 2**34)],
    ids=str,
)
def test_maxima_that_grow_where_an_additive_mask_is_zero(tier, dtype, level):
    """Such tiles have a quicker formula, which holds only while the logits are small."""
    case = Case(256, 640, dtype=dtype, scale=0.3)
    q, k, v, _ = inputs = case.random_inputs()
    peaks = [7, 140, 300]  # The tiles go from last to first, so two come after the maximum grew.
    q[..., 0], k[..., 0], k[:, :, peaks] = 0, 0, 0
    q[:, :, ::5, 0] = k[:, :, peaks, 0] = (level / case.scale) ** 0.5
    bias = torch.zeros(1, 1, 256, 640, dtype=dtype, device=DEVICE)
    results = tier.attend(inputs, case, {"bias": bias})
    case.assert_right({name: results[name] for name in ("o", "stats")}, inputs, {"bias": bias})
    expected = v[:, :, peaks].float().mean(2, keepdim=True).expand(-1, -1, 52, -1)
    torch.testing.assert_close(results["o"][:, :, ::5], expected.to(dtype))
