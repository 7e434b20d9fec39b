"""A result takes the memory of a tensor that is done with, and never of one that someone holds."""

import pytest
import torch
from torch.nn import functional

from hipdnn_py.ir.problems import Rows
from hipdnn_py.runtime import allocating, donors
from tests.pytorch.compiler.watching import Watched, assert_as_eager, randn
from tests.support.memory import DEVICE


@pytest.fixture(autouse=True)
def answers(monkeypatch):
    """Whether each donor was overwritten. Small tensors can be donors here too."""
    found, may_overwrite = [], allocating._may_overwrite

    def noted(tensor):
        found.append(may_overwrite(tensor))
        return found[-1]

    monkeypatch.setattr(donors, "_FEWEST_BYTES", 1)
    monkeypatch.setattr(allocating, "_may_overwrite", noted)
    return found


def loss_of(x, weight, offsets, labels):
    """The offsets' gradient is that of the logits, so fusion cannot keep it out of memory."""
    return functional.cross_entropy(x @ weight + offsets, labels)


def inputs():
    floats = (randn(*dims, grad=True) for dims in ((48, 32), (32, 200), (48, 200)))
    return *floats, torch.randint(200, (48,), device=DEVICE)


def test_the_gradient_of_logits_takes_their_place(answers):
    assert_as_eager(loss_of, *inputs())
    assert answers
    assert all(answers)


def test_a_retained_graph_keeps_its_saved_tensors(answers):
    *floats, labels = inputs()
    expected = torch.autograd.grad(loss_of(*floats, labels), floats)
    loss = Watched(loss_of)(*floats, labels)
    for is_retained in (True, True, False):
        answers.clear()
        found = torch.autograd.grad(loss, floats, retain_graph=is_retained)
        torch.testing.assert_close(found, expected)
        assert all(answers) != is_retained


@pytest.mark.parametrize("hold", [lambda one: one, torch.Tensor.detach, torch.flatten])
def test_what_a_hook_holds_stays_as_it_was(hold):
    held, watched = [], Watched(loss_of)

    def pack(tensor):
        held.append((hold(tensor), hold(tensor).clone()))
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(pack, lambda tensor: tensor):
        loss = watched(*inputs())
    loss.backward()
    assert any(tensor.numel() == 48 * 200 for tensor, _ in held)
    assert all(torch.equal(tensor, copy) for tensor, copy in held)


def test_layers_with_residuals_and_gates(answers):
    def layers(x, up, gate, down):
        for _ in range(2):
            x = x + (functional.gelu(x @ up) * (x @ gate).softmax(-1)) @ down
            x = x + functional.gelu(x @ up) @ down
        return x.tanh()

    weights = (randn(*dims).div(8).requires_grad_() for dims in ((64, 96), (64, 96), (96, 64)))
    assert_as_eager(layers, randn(300, 64, grad=True), *weights, tolerance=1e-4)
    assert any(answers)


def test_a_bias_gradient_in_the_same_kernel_does_not_rule_out_a_donor(answers, fusing):
    def layer(x, up, bias, down):
        return functional.gelu(functional.linear(x, up, bias)) @ down

    floats = (randn(*dims, grad=True) for dims in ((300, 32), (96, 32), (96,), (96, 40)))
    assert_as_eager(layer, *floats, tolerance=1e-4)
    assert any(answers)


@pytest.mark.parametrize("width", [40, 1152])
def test_both_results_of_a_row_region_take_donors(answers, backend, fusing, width):
    def layer(x, scale, gate, first, second):
        x = x + gate * (x @ first)
        return (functional.layer_norm(x, [width], scale) @ second).tanh()

    dims = (2, 35, width), (width,), (width,), (width, width), (width, 8)
    floats = (randn(*one).div(8).requires_grad_() for one in dims)
    watched = assert_as_eager(layer, *floats, tolerance=1e-4)
    rows = [one.problem for one in watched.groups if isinstance(one.problem, Rows)]
    assert any(len(one.body.writes) == 2 and one.column_types for one in rows)
    assert sum(answers) >= 2
