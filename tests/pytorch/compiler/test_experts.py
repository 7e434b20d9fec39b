"""Grouped matmuls under the compile backend."""

import pytest
import torch
from torch.nn import functional

from hipdnn_py.ir.problems import GroupedMatmul
from hipdnn_py.pytorch import grouped_mm
from tests.pytorch.compiler.watching import Watched, assert_as_eager, randn
from tests.pytorch.test_grouped_mm import FORMS, by_loop, ends

pytestmark = pytest.mark.slow


def products(watched):
    return [one.problem for one in watched.groups if isinstance(one.problem, GroupedMatmul)]


@pytest.mark.parametrize("form", FORMS)
def test_ours_in_both_passes(form):
    operands = (randn(*dims, grad=True) for dims in FORMS[form])
    watched = assert_as_eager(lambda a, b, offs: grouped_mm(a, b, offs=offs), *operands, ends())
    assert len(products(watched)) == 3 and not watched.left_out


@pytest.mark.parametrize("form", FORMS)
def test_pytorchs(form):
    a, b = (randn(*dims).bfloat16() for dims in FORMS[form])
    watched, offs = (
        Watched(lambda a, b, offs: functional.grouped_mm(a, b, offs=offs)),
        ends(8, 8, 24),
    )
    torch.testing.assert_close(watched(a, b, offs), by_loop(a.float(), b.float(), offs).bfloat16())
    assert len(products(watched)) == 1


def test_swiglu_joins_the_product_at_any_number_of_rows(fusing):
    def gated(x, weight, offs):
        gate, up = grouped_mm(x, weight.mT, offs=offs).chunk(2, -1)
        return functional.silu(gate) * up

    watched, weight = Watched(gated, dynamic=True), randn(3, 32, 8)
    for rows in (24, 50):
        assert_as_eager(gated, randn(rows, 8), weight, ends(), watched=watched)
    assert len(watched.programs) == len(watched.groups) == 1 and products(watched)[0].second_b
