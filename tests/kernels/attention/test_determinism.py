"""Deterministic backward gives the same bits in every run."""

import pytest
import torch

from tests.support.attention_case import Case, RandomDropout
from tests.support.harness import Passes
from tests.support.memory import Sequences

PACKED = Sequences("packed", [700, 0, 1300, 64, 450])
CASES = {
    "plain": Case(1500, 1500, 4, (8, 8, 8), deterministic=True),
    "shared heads and a bias": Case(
        1100, 1100, 3, (8, 2, 1), (128, 128), right=0, bias="11ss", dbias=True, deterministic=True
    ),
    "packed": Case(
        heads=(8, 1, 1), head_dims=(192, 128), bias="111s", dbias=True, sink=True,
        dropout=RandomDropout(0.1), deterministic=True,
    ).with_sequences(PACKED, PACKED),
}  # fmt: skip


@pytest.mark.gpu
@pytest.mark.parametrize("name", CASES)
def test_a_hundred_runs_agree(triton_tier, name):
    case = CASES[name]
    inputs, extras = case.random_inputs(), case.random_extras()
    passes = Passes(case, inputs, extras)
    triton_tier.prepare("sdpa", **passes.forward)()
    run = triton_tier.prepare("sdpa_backward", **passes.backward)
    first = [result.clone() for result in run().values()]
    case.assert_right(passes.results(), inputs, extras)
    for _ in range(100):
        assert all(map(torch.equal, run().values(), first))
