"""Attention on FP8 tensors, and the factors that go with them."""

import pytest
import torch

from tests.support import paged_caches
from tests.support.attention_case import Case
from tests.support.harness import on_hopper, with_three_warpgroups
from tests.support.memory import DEVICE, Sequences, randn

E4M3, E5M2, BF16 = torch.float8_e4m3fn, torch.float8_e5m2, torch.bfloat16
DESCALES = {"descale_q": 0.5, "descale_k": 0.75, "descale_v": 0.3}


def scalar(value):
    return torch.tensor(value, dtype=torch.float32, device=DEVICE).view(1, 1, 1, 1)


def check(tier, case, types=(E4M3, E4M3, E4M3, BF16), pages=(None, None), **factors):
    factors = DESCALES | factors
    inputs = [(2 * t).to(dtype) for t, dtype in zip(case.random_inputs(), types, strict=True)]
    extras, amaxes = case.random_extras(), {"amax_s": scalar(9e9), "amax_o": scalar(9e9)}
    options = amaxes | {name: scalar(value) for name, value in factors.items()}
    results = paged_caches.forward(tier, case, inputs, extras, pages, **options)

    q, k, v = (t.double() * factors[f"descale_{p}"] for t, p in zip(inputs, "qkv", strict=False))
    v *= factors.get("scale_s", 1) * factors.get("descale_s", 1)
    ones = torch.eye(case.keys, dtype=v.dtype, device=DEVICE).expand(*v.shape[:3], -1)
    weights = case.exact((q, k, ones, q.new_zeros(*q.shape[:3], case.keys)), extras)["o"]
    exact = case.exact((q, k, v, inputs[3].double()), extras)
    v = v.repeat_interleave(q.shape[1] // v.shape[1], 1)
    # Each weight is rounded once, and so is O. Sums of FP8 products keep 13 bits.
    on_fp8_cores = tier.name == "hopper" and max(t.itemsize for t in inputs[:3]) == 1
    spread = (weights.square() @ v.square()).sqrt()
    bound = 4 * spread * (2**-5 if on_fp8_cores else 2**-8) + 1e-6
    assert (amaxes["amax_o"] - exact["o"].abs().max()).abs() <= bound.max()
    torch.testing.assert_close(amaxes["amax_s"].sum().double(), weights.max(), rtol=2**-7, atol=0)
    info, scale = torch.finfo(types[3]), factors.get("scale_o", 1)
    o = (exact["o"] * scale).clamp(info.min, info.max)
    rounding = o.abs().clamp(min=info.tiny) * info.eps / 2
    assert ((results["o"].double() - o).abs() <= bound * scale * (1 + info.eps) + rounding).all()
    stats = results["stats"].double()
    rows = exact["stats"].masked_fill(stats.isneginf() & (weights.sum(3, True) == 0), -torch.inf)
    torch.testing.assert_close(stats, rows, rtol=2**-10, atol=2**-7 if on_fp8_cores else 1e-4)


@pytest.mark.sweep
@pytest.mark.parametrize(
    "types",
    [
        (E4M3, E4M3, E4M3, BF16),
        (E4M3, E4M3, E4M3, E4M3),
        (E5M2, E5M2, E5M2, E5M2),
        (E4M3, E5M2, E5M2, torch.float16),
        (BF16, E4M3, E4M3, BF16),
        (torch.float16, E5M2, E4M3, torch.float16),
    ],
    ids=lambda types: "-".join(str(dtype)[-6:] for dtype in types),
)
@pytest.mark.parametrize("queries", [2, 150])
@pytest.mark.parametrize("size", [None, 16])
def test_types(tier, many_sms, types, queries, size):
    case = Case(queries, 400, 2, (4, 2, 2), right=0, bottom_right=True)
    if size:
        case = case.with_sequences(Sequences("packed", [queries, 1]), Sequences("batch", [400, 57]))
    check(tier, case, types, (size, size), scale_o=20.0)


@pytest.mark.parametrize("queries", [2, 70])
@pytest.mark.parametrize("tier", ["reference", "portable"], indirect=True)
def test_fnuz(tier, many_sms, queries):
    e4m3, e5m2 = torch.float8_e4m3fnuz, torch.float8_e5m2fnuz
    case = Case(queries, 200, 1, (2, 1, 1), right=0, bottom_right=True)
    check(tier, case, (e4m3, e5m2, e4m3, e4m3), scale_o=20.0)


@pytest.mark.parametrize(
    "fields",
    [
        {"head_dims": (128, 128), "layout": "bshd"},
        {"head_dims": (96, 48), "right": 0},
        {"head_dims": (256, 256)},
        {"left": 20, "right": 3, "sink": True},
        {"alibi": "standard", "heads": (4, 1, 2)},
        {"score_mod": "soft cap", "bias": "1h1s"},
        {"bias": "1hss", "block_mask": "1hss"},
        {"block_mask": "bhss"},
    ],
    ids=lambda fields: "-".join(map(str, fields.values())),
)
def test_options(tier, fields):
    check(tier, Case(260, 300, 2, **fields))


@on_hopper
@pytest.mark.parametrize(
    ("case", "types"),
    [
        (Case(193, 100, 1, head_dims=(128, 128), layout="bshd"), (E4M3,) * 4),
        (Case(1000, 900, 8, (8, 2, 4), head_dims=(128, 128), right=0), (E4M3, E4M3, E4M3, BF16)),
        (Case(700, 200, 9, (6, 6, 6), right=0, bottom_right=True), (E5M2, E4M3, E5M2, BF16)),
        (Case(400, 900, 2, head_dims=(96, 48), left=200, right=3, sink=True), (E4M3,) * 4),
    ],
)
def test_three_warpgroups(tier, case, types):
    check(with_three_warpgroups(tier), case, types, descale_k=-0.75)


@pytest.mark.parametrize("form", ["batch", "packed", "ragged"])
def test_sequences(tier, form):
    sides = Sequences(form, [140, 0, 77, 3], spare=2), Sequences(form, [129, 50, 0, 300], spare=5)
    check(tier, Case(head_dims=(128, 128)).with_sequences(*sides), (E4M3,) * 4)


@pytest.mark.parametrize(
    "factors",
    [{"descale_q": 0.0}, {"descale_k": -0.75}, {"scale_s": 448.0, "descale_s": 1 / 224}],
    ids=lambda factors: next(iter(factors)),
)
def test_any_factor(tier, factors):
    check(tier, Case(130, 300), **factors)


def test_an_fp8_result_saturates(tier):
    check(tier, Case(), (E4M3,) * 4, scale_o=1e4)


def test_factors_as_numbers(tier):
    q, k, v = (randn(1, 2, 70, 64).to(E4M3) for _ in range(3))
    results = [randn(1, 2, 70, 64), randn(1, 2, 70, 64)]
    for o, given in zip(results, (float, scalar), strict=True):
        factors = {name: given(value) for name, value in DESCALES.items()}
        tier.prepare("sdpa", q=q, k=k, v=v, o=o, **factors)()
    assert torch.equal(*results)


def error_over(tier, keys, queries, peak, level=0, scale=1.0):
    """All scores are 448 times `level`, but for one that is `peak` higher."""
    q, k = (torch.zeros(1, 1, rows, 128, device=DEVICE) for rows in (queries, keys))
    q[..., 0], k[:, :, -1, 0] = 1, peak
    q[..., 1], k[..., 1] = level, 448
    v = (torch.rand(1, 1, keys, 128, device=DEVICE) / 2 + 0.5).to(E4M3)
    o = torch.empty_like(q)
    tier.prepare("sdpa", q=q.to(E4M3), k=k.to(E4M3), v=v, o=o, attn_scale=scale)()
    return float((o - (scale * k[..., :1].double().mT).softmax(3) @ v.double()).abs().max())


@pytest.mark.gpu
@pytest.mark.parametrize("queries", [1, 128])
def test_accuracy_does_not_decay_with_length(triton_tier, queries):
    short, long = (error_over(triton_tier, keys, queries, 0) for keys in (1024, 131072))
    assert long <= max(short, 1e-5) and short < 1e-3


@pytest.mark.gpu
def test_many_small_weights_beside_a_large_one_are_not_lost(triton_tier):
    assert error_over(triton_tier, 131072, 128, 13) < 1e-3


@on_hopper
def test_three_warpgroups_are_as_accurate(tier):
    tier = with_three_warpgroups(tier)
    assert error_over(tier, 131072, 128, 0) <= max(error_over(tier, 1024, 128, 0), 1e-5)
    assert error_over(tier, 131072, 128, 13) < 1e-3


@on_hopper
@pytest.mark.parametrize("warpgroups", [2, 3])
@pytest.mark.parametrize("level", [-2, 2])
def test_logits_far_from_zero(tier, warpgroups, level):
    if warpgroups == 3:
        tier = with_three_warpgroups(tier)
    assert error_over(tier, 1000, 200, 13, level) < 1e-3


@on_hopper
@pytest.mark.parametrize("warpgroups", [2, 3])
def test_huge_logits_keep_their_weight_within_fp8(tier, warpgroups):
    if warpgroups == 3:
        tier = with_three_warpgroups(tier)
    for power in (4, 8, 12, 14, 15, 16, 17, 20, 30, 60):
        for level in (-2, 2):
            # V is at most 1, and its one weight is rounded to three bits.
            assert error_over(tier, 1000, 200, 13, level, scale=1.3 * 2**power) <= 2**-4
