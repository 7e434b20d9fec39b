"""The whole grid on a GPU, and a sample of every suite on any machine."""

import random

import attrs
import pytest
import torch

from tests.kernels.attention.grid import SUITES
from tests.support.harness import Tier

GRID = {
    f"{suite}-{number:03}-{str(dtype).removeprefix('torch.')}": attrs.evolve(case, dtype=dtype)
    for dtype in (torch.float16, torch.bfloat16, torch.float32)
    for suite, cases in SUITES.items()
    for number, case in enumerate(cases)
    if dtype is not torch.float32 or max(case.head_dims) <= 128
}


def sample_of(suite):
    """From its smaller half, since the interpreter is slow."""
    sizes = {
        name: case.batch * case.heads[0] * case.queries * case.keys * case.dtype.itemsize**3
        for name, case in GRID.items()
        if name.startswith(suite)
    }
    return random.Random(0).sample(sorted(sizes, key=sizes.get)[: len(sizes) // 2], 2)


def test_the_grid_is_whole():
    assert len(GRID) == 2 * 1392 + 1055


@pytest.mark.sweep(40)
@pytest.mark.gpu
@pytest.mark.parametrize("name", GRID)
def test_grid(nothing_is_small, name):
    is_hopper = torch.cuda.get_device_capability() == (9, 0)
    Tier("hopper" if is_hopper else "portable").check(GRID[name])


@pytest.mark.sweep(4)
@pytest.mark.parametrize("name", [name for suite in SUITES for name in sample_of(suite)])
def test_sample(tier, name):
    tier.check(GRID[name])
