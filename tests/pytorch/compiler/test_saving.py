"""What the forward pass keeps for the backward one, and the order in which that frees it."""

import pytest
import torch
from torch.nn import functional

from hipdnn_py.ir.problems import Matmul
from hipdnn_py.passes.fusion import ordering
from tests.pytorch.compiler.watching import Watched, assert_as_eager, randn


def saved_by(function, *inputs):
    """The type and the dims of each saved tensor."""
    found = []

    def pack(tensor):
        found.append((tensor.dtype, tuple(tensor.shape)))
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(pack, lambda tensor: tensor):
        function(*inputs)
    return found


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_norm_in_float32_saves_its_input_in_16_bits(dynamic):
    def layer(x, weight):
        return functional.layer_norm((x @ weight).float(), weight.shape[1:])

    inputs = [randn(*dims).bfloat16().requires_grad_() for dims in ((40, 16), (16, 48))]
    watched = assert_as_eager(
        layer, *inputs, tolerance=2e-2, watched=Watched(layer, dynamic=dynamic)
    )
    saved = saved_by(watched, *inputs)
    assert (torch.bfloat16, (40, 48)) in saved and (torch.float32, (40, 48)) not in saved


def test_max_pooling_saves_narrow_indices_and_no_image():
    def stem(x, weight):
        return functional.max_pool2d(functional.conv2d(x, weight), 3, stride=2, padding=1)

    inputs = randn(2, 3, 12, 10, grad=True), randn(8, 3, 1, 1, grad=True)
    saved = saved_by(assert_as_eager(stem, *inputs), *inputs)
    assert [one for one in saved if one[1][:2] == (2, 8)] == [(torch.int32, (2, 8, 6, 5))]


def test_the_gradient_that_frees_a_copy_of_the_weights_comes_first(monkeypatch, fusing):
    monkeypatch.setattr(ordering, "_FEWEST_BYTES_GAINED", 1)

    def head(x, weight):
        return functional.linear(x, weight.softmax(1) @ torch.eye(16, device=x.device))

    watched = assert_as_eager(head, randn(4, 16, grad=True), randn(500, 16, grad=True))
    backward = watched.builds[-1].schedule.groups
    results = [one.problem.epilogue.dims for one in backward if isinstance(one.problem, Matmul)]
    assert results[:2] == [(4, 16), (500, 16)]


def test_a_large_gradient_waits_until_the_layers_before_have_freed_memory(monkeypatch, fusing):
    monkeypatch.setattr(ordering, "_FEWEST_BYTES_GAINED", 1)

    def model(x, up, down, head):
        return functional.linear(functional.linear(functional.linear(x, up).sin(), down), head)

    weights = (randn(*dims, grad=True) for dims in ((64, 8), (16, 64), (900, 16)))
    watched = assert_as_eager(model, randn(40, 8), *weights, tolerance=1e-3)
    backward = watched.builds[-1].schedule.groups
    results = [one.problem.epilogue.dims for one in backward if isinstance(one.problem, Matmul)]
    assert results[-1] == (900, 16)
