"""Dropout's random mask, and that both passes use the same one."""

import pytest
import torch

from tests.support.attention_case import Case, RandomDropout
from tests.support.harness import Passes
from tests.support.memory import DEVICE, integers, randn


def dumped_mask(tier, dims, probability, seed, offset):
    q, k = (randn(*dims[:2], rows, 16) for rows in dims[2:])
    dump = torch.full(dims, torch.nan, device=DEVICE)
    options = {"dropout": (probability, seed, offset), "rng_dump": dump}
    tier.prepare("sdpa", q=q, k=k, v=k, o=torch.empty_like(q), **options)()
    return dump


def philox(counter, key, multipliers, rounds):
    """Salmon et al.'s generator, on lists of 32-bit words."""
    for _ in range(rounds):
        products = [
            divmod(m * word, 2**32) for m, word in zip(multipliers, counter[::2], strict=True)
        ]
        pairs = zip(reversed(products), counter[1::2], key, strict=True)
        counter = [word for (high, low), old, k in pairs for word in (high ^ old ^ k, low)]
        key = [(k + step) % 2**32 for k, step in zip(key, (0x9E3779B9, 0xBB67AE85), strict=False)]
    return counter


def test_the_mask_is_the_documented_one(tier):
    wide = (0xD2511F53, 0xCD9E8D57)
    assert philox([0] * 4, [0] * 2, wide, 10) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    seed, offset = 2**63 + 34534564645, 7876878876864
    mask = dumped_mask(tier, (2, 3, 70, 90), 0.3, seed, offset).cpu()
    for flat in range(0, mask.numel(), 37):
        batch, head, i, j = map(int, torch.unravel_index(torch.tensor(flat), mask.shape))
        counter, key = [*divmod(offset, 2**32)[::-1], batch, head], divmod(seed, 2**32)[::-1]
        a, b, c, _ = philox(counter, key, wide, 10)
        words = philox([i & ~8 ^ a, j & ~8 ^ b], [c], [0xD256D193], 7)
        bits = words[i >> 3 & 1] >> 16 * (j >> 3 & 1) & 0xFFFF
        assert mask[batch, head, i, j] == (bits >= round(0.3 * 65536))


def test_the_mask_has_the_right_rate_and_no_pattern():
    mask = RandomDropout(0.1).mask((4, 4, 256, 256)).double()
    five_sigma = 5 / mask.numel() ** 0.5
    noise = (mask - 0.9) / 0.3
    assert abs(noise.mean()) < five_sigma
    others = [noise.roll(shift, axis) for axis in range(4) for shift in (1, 2, 7, 9)]
    others += [noise.roll(shift, axis) for axis in (2, 3) for shift in (8, 16)]
    for seed, offset in [(2, 2), (1, 3), (1 + 2**32, 2), (1, 2 + 2**32)]:
        others.append((RandomDropout(0.1, seed, offset).mask(mask.shape) - 0.9) / 0.3)
    assert max(abs((noise * other).mean()) for other in others) < 1.5 * five_sigma


def test_seed_and_offset_by_value_or_on_the_device(tier):
    dims = (1, 2, 20, 40)
    expected = dumped_mask(tier, dims, 0.5, 5, 2**40)
    on_device = integers([5]), integers([2**40], torch.int64)
    assert torch.equal(dumped_mask(tier, dims, 0.5, *on_device), expected)
    assert torch.equal(dumped_mask(tier, dims, 0.5, *(t.cpu() for t in on_device)), expected)


@pytest.mark.parametrize("probability", [0.1, 0.5, 0.8])
def test_o_reveals_the_mask_that_backward_uses(tier, probability):
    case = Case(128, 128, head_dims=(128, 128), right=0, dropout=RandomDropout(probability))
    q, k, _, do = case.random_inputs()
    identity = torch.eye(128).to(q).expand(1, 2, -1, -1).contiguous()
    results = tier.check(case, [q, k, identity, do])
    assert torch.equal(results["o"] != 0, case.dropout.mask((1, 2, 128, 128)).tril().bool())


@pytest.mark.parametrize("probability", [0.0, 1.0])
def test_probabilities_at_the_ends(tier, probability):
    inputs = Case(40, 40).random_inputs()
    results = tier.attend(inputs, dropout=(probability, 1, 2))
    if probability:
        assert not any(results[name].any() for name in ("o", "dq", "dk", "dv"))
    else:
        Case().assert_right(results, inputs)


def test_a_given_mask_with_its_inverse_scale(tier):
    case = Case(40, 70, dropout="bhss")
    inputs, extras = case.random_inputs(), case.random_extras()
    passes = Passes(case, inputs, extras)
    tier.prepare("sdpa", **passes.forward)()
    inverse = torch.full((1, 1, 1, 1), 0.8, device=DEVICE)
    tier.prepare("sdpa_backward", **passes.backward, dropout_scale_inv=inverse)()
    case.assert_right(passes.results(), inputs, extras)


@pytest.mark.gpu
def test_the_counter_does_not_wrap(triton_tier):
    q = randn(1, 1, 1024, 16).expand(4097, -1, -1, -1).contiguous()
    o = torch.empty_like(q)
    triton_tier.prepare("sdpa", q=q, k=q, v=q, o=o, dropout=(0.5, 1, 0))()
    assert len(o.flatten(1)[:, :256].float().unique(dim=0)) == 4097
