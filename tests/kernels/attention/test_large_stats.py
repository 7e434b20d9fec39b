"""Gradients of rows whose logits are so large that float32 stats lose the log of their sum."""

import attrs
import pytest
import torch

from tests.support.attention_case import Case, RandomDropout
from tests.support.harness import Passes
from tests.support.memory import DEVICE, Sequences

LOWEST = torch.finfo(torch.float32).min


@pytest.mark.sweep
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("level", [-1e4, -1e7, -1e9, LOWEST, 1e9])
def test_keys_that_tie_share_the_gradient(tier, level, dtype):
    case = Case(1, 4, heads=(1, 1, 1), head_dims=(16, 16), dtype=dtype)
    q, k, v, do = case.random_inputs()
    inputs = [torch.zeros_like(q), torch.zeros_like(k), v, torch.ones_like(do)]
    bias = torch.full((1, 1, 1, 4), level, device=DEVICE)
    dv = tier.attend(inputs, case, {"bias": bias})["dv"]
    torch.testing.assert_close(dv, torch.full_like(dv, 0.25), atol=0, rtol=1e-6)


TWO_SEQUENCES = Sequences("packed", [140, 30])


@pytest.mark.parametrize(
    "case",
    [
        Case(140, 70, dbias=True),
        Case(140, 70, dtype=torch.float32, dstats=True),
        Case(140, 70, right=0, deterministic=True, dropout=RandomDropout(0.25)),
        Case(left=40).with_sequences(TWO_SEQUENCES, TWO_SEQUENCES),
    ],
    ids=["dbias", "dstats", "dropout", "packed"],
)
def test_rows_that_a_finite_mask_hides_among_others(tier, case):
    """In float32 such a mask swallows the scores, so the rows must match those with q = 0."""
    case = attrs.evolve(case, bias="1hss", bias_dtype=torch.float32)
    inputs, extras = case.random_inputs(), case.random_extras()
    hidden = [3, 20, 135]
    inputs[0][:, :, hidden] = 0
    extras["bias"][:, :, hidden] = 0
    masked = extras["bias"].clone()
    masked[:, :, hidden] = -1e9
    results = tier.attend(inputs, case, extras | {"bias": masked})
    del results["stats"]
    case.assert_right(results, inputs, extras)


@pytest.mark.parametrize("deterministic", [False, True])
def test_huge_products_that_tie(tier, deterministic):
    case = Case(130, 200, heads=(1, 1, 1), deterministic=deterministic)
    q, k, _, do = inputs = case.random_inputs()
    q[..., 0], k[..., 0] = 0, 0
    q[:, :, 129], k[:, :, [5, 70, 150, 199]] = 0, 0
    q[:, :, 129, 0], k[:, :, [5, 70, 150, 199], 0] = 2**17, 2**17
    do[:, :, :129] = 0
    dv = tier.attend(inputs, case)["dv"]
    assert torch.equal(dv[0, 0, [5, 70, 150, 199]], (do[0, 0, 129] / 4).expand(4, -1))
    assert dv.count_nonzero() == 4 * do.count_nonzero()


def test_a_sink_that_ties(tier):
    case = Case(1, 3, heads=(1, 1, 1), head_dims=(16, 16), dtype=torch.float32, sink=True)
    q, k, v, do = (torch.ones_like(tensor) for tensor in case.random_inputs())
    level = torch.full((1, 1, 1, 1), -1e9, device=DEVICE)
    results = tier.attend([q * 0, k, v, do], case, {"bias": level, "sink_token": level})
    torch.testing.assert_close(results["dv"], v / 4)
    assert results["dsink_token"].item() == pytest.approx(-0.25 * 16 * 0.75)


@pytest.mark.parametrize(("level", "others"), [(1000.0, 0.5), (2.0**30, 128.0)])
def test_stats_that_cover_more_keys_than_the_call_are_obeyed(tier, level, others):
    """As in a ring, where each call has a part of the keys."""
    case = Case(1, 1, heads=(1, 1, 1), head_dims=(16, 16), dtype=torch.float32)
    q, k, v, do = case.random_inputs()
    passes = Passes(case, [q * 0, k, v, do], {"bias": torch.full((1,), level, device=DEVICE)})
    tier.prepare("sdpa", **passes.forward)()
    passes.backward["stats"] += others
    tier.prepare("sdpa_backward", **passes.backward)()
    torch.testing.assert_close(passes.backward["dv"], do * torch.tensor(-others).exp())
