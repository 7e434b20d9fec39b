"""`grouped_mm` against a loop over the experts."""

import itertools

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from hipdnn_py import HipdnnError
from hipdnn_py.pytorch import grouped, grouped_mm
from tests.support.memory import DEVICE, randn

FP32, FP64 = torch.float32, torch.float64
FORMS = {
    "rows": ((24, 8), (3, 8, 16)),
    "columns": ((3, 16, 8), (8, 24)),
    "sums": ((8, 24), (24, 16)),
}


def ends(*values):
    return torch.tensor(values or (8, 8, 19), dtype=torch.int32, device=DEVICE)


def by_loop(a, b, offs):
    parts = [slice(*pair) for pair in itertools.pairwise([0, *offs.tolist()])]
    if a.dim() == 3:
        return by_loop(b.mT, a.mT, offs).mT
    if b.dim() == 2:
        return torch.stack([a[:, part] @ b[part] for part in parts])
    rows = torch.cat([a[part] @ matrix for part, matrix in zip(parts, b, strict=True)])
    return torch.nn.functional.pad(rows, (0, 0, 0, len(a) - len(rows)))


@pytest.mark.parametrize("is_transposed", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_results_and_gradients(backend, form, is_transposed):
    a, b = (randn(*dims, dtype=FP32) for dims in FORMS[form])
    if is_transposed:
        a, b = a.mT.contiguous().mT, b.mT.contiguous().mT
    operands = a.requires_grad_(), b.requires_grad_()
    found, expected = grouped_mm(a, b, offs=ends()), by_loop(a, b, ends())
    torch.testing.assert_close(found, expected)
    seed = torch.randn_like(found)
    gradients = [torch.autograd.grad(one, operands, seed) for one in (found, expected)]
    torch.testing.assert_close(*gradients)
    assert form != "rows" or gradients[0][1].stride() == b.stride()


@pytest.mark.parametrize("form", FORMS)
def test_second_derivatives(form):
    operands = [randn(*dims, dtype=FP64).requires_grad_() for dims in FORMS[form]]
    function = lambda a, b: grouped_mm(a, b, offs=ends())  # noqa: E731
    assert torch.autograd.gradgradcheck(function, operands, fast_mode=True)


def test_it_is_a_well_formed_op():
    a, b = (randn(*dims, dtype=FP32).requires_grad_() for dims in FORMS["rows"])
    assert set(torch.library.opcheck(grouped.OP, (a, b, ends(), FP32)).values()) == {"SUCCESS"}


def test_more_rows_need_no_new_graph(backend):
    weight = randn(3, 8, 16, dtype=FP32)
    for rows in (24, 1, 0, 77):
        a, offs = randn(rows, 8, dtype=FP32), ends(0, rows // 2, rows)
        torch.testing.assert_close(grouped_mm(a, weight, offs=offs), by_loop(a, weight, offs))
    assert grouped.built.cache_info().misses == 1


def test_autocast_and_the_type_of_the_result():
    a, b = (randn(*dims, dtype=FP32) for dims in FORMS["rows"])
    with torch.autocast(DEVICE, torch.bfloat16):
        assert grouped_mm(a, b, offs=ends()).dtype is torch.bfloat16
        found = grouped_mm(a, b, offs=ends(), out_dtype=FP32)
    torch.testing.assert_close(found, by_loop(a.bfloat16().float(), b.bfloat16().float(), ends()))


def test_flops_are_counted():
    a, b = (randn(*dims).requires_grad_() for dims in FORMS["rows"])
    with FlopCounterMode(display=False) as counter:
        grouped_mm(a, b, offs=ends()).sum().backward()
    assert counter.get_total_flops() == 3 * 2 * 24 * 8 * 16


@pytest.mark.parametrize(
    ("b_dims", "offs", "message"),
    [
        ((3, 9, 4), ends(), "8 terms in each sum, and mat_b has 9"),
        ((2, 8, 4), ends(), "one offset for each expert"),
        ((3, 8, 4), None, "offs is of type NoneType"),
        ((3, 8, 4), ends().float(), "it must be INT32 or INT64"),
        ((8,), ends(), "mat_b has 1 dims"),
    ],
)
def test_what_does_not_fit_is_named(b_dims, offs, message):
    with pytest.raises(HipdnnError, match=message):
        grouped_mm(randn(24, 8), randn(*b_dims), offs=offs)
