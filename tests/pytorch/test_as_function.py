"""Graphs as PyTorch functions, whose gradients are derived from the forward graph."""

import copy
import functools
import os
import pickle

import pytest
import torch
from torch.nn import functional

from hipdnn_py import ConvolutionMode, DataType, Graph, HipdnnError, PointwiseMode, ReductionMode
from hipdnn_py.ir.scalar.modes import MODES
from hipdnn_py.pytorch import as_function, layers
from tests.pytorch.test_attention import BF16, assert_same, leaves, with_gradients
from tests.support.memory import DEVICE, randn
from tests.support.processes import python

FP64 = torch.float64


def function_of(declare, inputs, backend=None):
    dtype = inputs[0].dtype
    graph = Graph(io_data_type=dtype, intermediate_data_type=dtype)
    tensors = [graph.tensor_like(buffer) for buffer in inputs]
    output = declare(graph, *tensors).set_output(True)
    graph.build(backend=backend)
    return as_function(graph, tensors, output)


def check_numerically(declare, inputs, backend=None):
    function = function_of(declare, inputs, backend)
    assert torch.autograd.gradcheck(function, inputs, fast_mode=True, check_batched_grad=False)
    if backend == "reference" and function(*inputs).requires_grad:
        assert torch.autograd.gradgradcheck(function, inputs, fast_mode=True)


@pytest.mark.parametrize("mode", MODES, ids=lambda mode: mode.name)
def test_every_pointwise_mode(mode):
    count = len(mode.operands)
    inputs = leaves((3, 4), (4,), (3, 1), dtype=FP64)[:count]
    if mode.name in ("LOG", "SQRT", "RSQRT", "POW"):
        inputs[0] = inputs[0].detach().abs().requires_grad_()
    options = dict.fromkeys(mode.options, 0.3) | {"relu_upper_clip": None}
    if mode is PointwiseMode.GEN_INDEX:
        options["axis"] = 1
    check_numerically(lambda g, *x: g.pointwise(*x, mode=mode, **options), inputs, "reference")


@pytest.mark.parametrize("mode", list(ReductionMode)[1:], ids=lambda mode: mode.name)
def test_every_reduction(mode):
    (x,) = leaves((3, 4, 2), dtype=FP64)
    if mode is ReductionMode.MUL:
        x.data[0, 1, 0] = x.data[1, 1:3, 0] = 0
    check_numerically(lambda g, x: g.reduction(x, mode=mode).set_dim([3, 1, 2]), [x], "reference")


CONVOLVED = {"stride": 2, "pre_padding": 1, "convolution_mode": ConvolutionMode.CONVOLUTION}
X, W, Y = (2, 4, 7, 6), (6, 2, 3, 2), (2, 6, 3, 3)
GRAPHS = {
    "matmul": (lambda g, a, b: g.matmul(a, b), (2, 3, 4), (2, 4, 5)),
    "shared weights": (
        lambda g, a, b: g.matmul(a, g.transpose(b, [0, 2, 1])),
        (2, 3, 4),
        (1, 5, 4),
    ),
    "runs of matrices": (lambda g, a, b: g.matmul(a, b), (6, 1, 3, 4), (2, 3, 4, 5)),
    "fprop": (lambda g, x, w: g.conv_fprop(x, w, **CONVOLVED), X, W),
    "dgrad": (lambda g, y, w: g.conv_dgrad(y, w, **CONVOLVED).set_dim(X), Y, W),
    "wgrad": (lambda g, y, x: g.conv_wgrad(y, x, **CONVOLVED).set_dim(W), Y, X),
    "views": (lambda g, x: g.exp(g.reshape(g.transpose(x, [2, 0, -2]), [4, -1])), (2, 3, 4)),
    "slice": (lambda g, x: g.slice(x, [slice(1, 2), slice(3, -2, 3), slice(2)]), (3, 14, 5)),
    "one input twice": (lambda g, x: g.mul(g.matmul(x, x), x), (3, 3)),
    "normalization": (
        lambda g, x, gain: g.mul(
            g.div(x, g.reduction(x, mode=ReductionMode.NORM2).set_dim([3, 1])), gain
        ),
        *((3, 8), (8,)),
    ),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_gradients(backend, name):
    declare, *dims = GRAPHS[name]
    check_numerically(declare, leaves(*dims, dtype=FP64), os.environ["HIPDNN_PY_BACKEND"])


def test_a_gradient_penalty(backend):
    def penalty(layer, x, w, bias):
        (slope,) = torch.autograd.grad(layer(x, w, bias).sum(), x, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), (x, w, bias))

    inputs = leaves((5, 8), (3, 8), (3,), dtype=FP64)
    found = penalty(function_of(linear, inputs), *inputs)
    torch.testing.assert_close(found, penalty(linear_in_pytorch, *inputs))


def linear(graph, x, w, bias):
    return graph.gelu(graph.bias(graph.matmul(x, graph.transpose(w, [1, 0])), bias))


def linear_in_pytorch(x, w, bias):
    return functional.gelu(functional.linear(x, w, bias))


def backward_explained(function, wanted):
    steps = layers.with_gradient(layers.NO_STEPS, wanted, [True])
    return layers.built(function.text, steps, ()).plan.explain(with_source=False)


def test_a_linear_layer_stays_fused_and_in_16_bits(backend, fusing):
    inputs = leaves((24, 32), (16, 32), (16,), dtype=BF16)
    function = function_of(linear, inputs)
    assert_same(function, linear_in_pytorch, inputs)
    assert len(layers.built(function.text, layers.NO_STEPS, (True,) * 3).plan.steps) == 1
    assert backward_explained(function, [True] * 3).count("with bf16 products") == 2
    assert len(layers.built(function.text, layers.NO_STEPS, (False,) * 3).outputs) == 1
    assert "matmul" not in backward_explained(function, [False, False, True])


def test_autocast_narrows_the_products(backend):
    inputs = leaves((24, 32), (32, 16))
    function = function_of(lambda graph, x, w: graph.relu(graph.matmul(x, w)), inputs)
    with torch.autocast(DEVICE, BF16):
        found = with_gradients(function, inputs)
        expected = with_gradients(lambda x, w: torch.relu(x @ w), inputs)
    assert {one.dtype for one in found} == {torch.float32}
    torch.testing.assert_close([one.to(BF16) for one in found], [one.to(BF16) for one in expected])


def test_a_layer_with_attention(backend):
    def heads(graph, x):
        return graph.transpose(graph.reshape(x, [2, 9, 2, 16]), [0, 2, 1, 3])

    def declare(graph, x, w, bias, gain):
        q = heads(graph, graph.matmul(x, w))
        modify = lambda inner, scores: inner.mul(scores, gain)  # noqa: E731
        return graph.sdpa(q, q, heads(graph, x), causal_mask=True, bias=bias, score_mod=modify)[0]

    def by_hand(x, w, bias, gain):
        q, v = (t.view(2, 9, 2, 16).transpose(1, 2) for t in (x @ w, x))
        mask = bias + torch.ones_like(bias).tril().log()
        return (q @ q.mT / 4 * gain + mask).softmax(3) @ v

    inputs = [*leaves((2, 9, 32), (1, 32, 32), (9, 9)), randn(2, 1, 1, dtype=torch.float32) / 30]
    assert_same(function_of(declare, inputs), by_hand, inputs)


def test_several_outputs_and_other_strides():
    graph = Graph(io_data_type=torch.float32)
    x = graph.tensor([3, 4])
    first = graph.exp(x).set_output(True)
    outputs = first, graph.sin(first).set_output(True), graph.cmp_gt(x, 0.0).set_output(True)
    outputs[2].set_data_type(DataType.BOOLEAN)
    graph.build(DEVICE)
    function = as_function(graph, [x], outputs)
    graph.neg(x)
    assert_same(lambda x: function(x.mT)[1], lambda x: x.mT.exp().sin(), leaves((4, 3)))
    assert_same(
        lambda x: sum(function(x)), lambda x: x.exp() + x.exp().sin() + (x > 0), leaves((3, 4))
    )


@pytest.mark.parametrize("compiles", [False, True])
def test_an_unused_output_adds_nothing_to_the_gradient(backend, compiles):
    graph = Graph(io_data_type=torch.float32)
    x = graph.tensor([1, 1])
    outputs = graph.sqrt(graph.matmul(x, x)), graph.neg(x), graph.sqrt(x)
    for output in outputs:
        output.set_output(True)
    graph.build(DEVICE)
    function = as_function(graph, [x], outputs)

    def gradient(at, value):
        def one_output(x):
            return function(x)[at]

        x = torch.full([1, 1], value, device=DEVICE, requires_grad=True)
        run = torch.compile(one_output, backend="aot_eager") if compiles else one_output
        return torch.autograd.grad(run(x), x)[0].item()

    assert [gradient(1, 0.0), gradient(2, 4.0), gradient(0, -3.0)] == [-1, 0.25, -1]


def test_frozen_quantized_weights():
    def declare(graph, x, w):
        return graph.matmul(
            x,
            graph.block_scale_dequantize(
                *graph.block_scale_quantize(w, block_size=32), block_size=32
            ),
        )

    x, w = leaves((4, 32), (32, 32))
    function, w.data = function_of(declare, [x, w]), w.round()
    assert_same(function, torch.matmul, [x, w.detach()])
    with pytest.raises(HipdnnError, match="no gradient passes through block scaling"):
        function(x, w)


@pytest.mark.parametrize(
    ("inputs", "outputs", "cause"),
    [
        ("a", "c", "'b' is an input of the graph, and is not listed"),
        ("abc", "c", "'c' is no input"),
        ("ab", "v", "call set_output"),
        ("aba", "c", "listed twice"),
    ],
)
def test_bad_lists(inputs, outputs, cause):
    graph = Graph(io_data_type=torch.float32)
    named = {name: graph.tensor([2], name=name) for name in "ab"}
    named["v"] = graph.add(*named.values())
    named["c"] = graph.neg(named["v"]).set_name("c").set_output(True)
    with pytest.raises(HipdnnError, match=cause):
        as_function(graph, [named[n] for n in inputs], [named[n] for n in outputs])


@pytest.mark.slow
def test_opcheck_and_compile():
    inputs = leaves((24, 32), (16, 32), (16,))
    function = function_of(linear, inputs)
    torch.library.opcheck(
        torch.ops.hipdnn.graph, (function.text, layers.NO_STEPS, inputs, [True] * 3, [])
    )
    torch.compiler.reset()
    compiled = torch.compile(lambda *given: function(*given) * 2, fullgraph=True)
    doubled = functools.partial(with_gradients, lambda *given: function(*given) * 2)
    torch.testing.assert_close(with_gradients(compiled, inputs), doubled(inputs))


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_layer_can_be_copied_and_pickled(copied):
    inputs = leaves((24, 32), (16, 32), (16,))
    assert_same(copied(function_of(linear, inputs)), linear_in_pytorch, inputs)


@pytest.mark.slow
def test_a_layer_runs_in_another_process(tmp_path):
    class Model(torch.nn.Module):
        def forward(self, *given):
            return function(*given)

    inputs = tuple(leaves((24, 32), (16, 32), (16,)))
    function = function_of(linear, inputs)
    torch.export.save(torch.export.export(Model(), inputs), tmp_path / "model.pt2")
    torch.save((function, inputs), tmp_path / "saved.pt")
    script = """
import sys, torch, hipdnn_py.pytorch
exported = torch.export.load(f"{sys.argv[1]}/model.pt2").module()
pickled, inputs = torch.load(f"{sys.argv[1]}/saved.pt", weights_only=False)
layers = exported, pickled
gradients = [torch.autograd.grad(layer(*inputs).sum(), inputs) for layer in layers]
torch.save(([layer(*inputs) for layer in layers], gradients), f"{sys.argv[1]}/found.pt")
"""
    finished = python("-c", script, str(tmp_path))
    assert finished.returncode == 0, finished.stderr
    results, gradients = torch.load(tmp_path / "found.pt")
    expected = function(*inputs)
    torch.testing.assert_close(results, [expected] * 2)
    torch.testing.assert_close(gradients, [torch.autograd.grad(expected.sum(), inputs)] * 2)
