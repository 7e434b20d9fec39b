"""Layers and the drop-in attention at lengths that change."""

import io
import pickle

import pytest
import torch
import torch.nn.functional as F

from hipdnn_py import Graph, HipdnnError, Size
from hipdnn_py.pytorch import as_function, ops, scaled_dot_product_attention
from tests.support.memory import DEVICE, randn


def layer():
    graph, tokens = Graph(io_data_type=torch.float32), Size("tokens", 6)
    x, w = graph.tensor([2, tokens, 8], name="x"), graph.tensor([8, 16])
    mask = graph.tensor([2, tokens, 1], name="mask")
    y = graph.softmax(graph.tanh(x @ w) * mask, axis=1)[:, 1:]
    return as_function(graph, [x, w, mask], (y / tokens).set_output(True))


def in_pytorch(x, w, mask):
    return ((x @ w).tanh() * mask).softmax(1)[:, 1:] / x.shape[1]


def operands(tokens):
    dims = (2, tokens, 8), (8, 16), (2, tokens, 1)
    return [randn(*some, dtype=torch.float32).requires_grad_() for some in dims]


def assert_agrees(function, tokens, order=1):
    inputs, found = operands(tokens), []
    for candidate in (function, in_pytorch):
        results = [candidate(*inputs)]
        for _ in range(order):
            loss = results[-1].square().sum()
            results += torch.autograd.grad(loss, inputs, create_graph=order > 1)
        found.append(results)
    torch.testing.assert_close(*found, rtol=1e-3, atol=1e-5)


def test_a_layer_takes_any_length(backend):
    function = pickle.loads(pickle.dumps(layer()))
    for tokens in (6, 2, 9, 1, 8):
        assert_agrees(function, tokens)


def test_a_layer_has_second_derivatives_at_any_length():
    function = layer()
    for tokens in (3, 8):
        assert_agrees(function, tokens, order=2)


def test_a_layer_names_buffers_that_disagree():
    x, w, _ = operands(5)
    with pytest.raises(HipdnnError, match=r"'mask' has dims \[2, 4, 1\].*'x' makes tokens 5"):
        layer()(x, w, operands(4)[2])


def test_a_layer_needs_each_size_in_an_input():
    graph = Graph(io_data_type=torch.float32)
    x = graph.tensor([10])
    with pytest.raises(HipdnnError, match=r"no input's dims give the sizes \['kept'\]"):
        as_function(graph, [x], (x[: Size("kept", 4)] * 2).set_output(True))


@pytest.mark.slow
def test_a_compiled_layer_is_traced_once_for_many_lengths():
    torch.compiler.reset()
    function = torch.compile(layer(), backend="aot_eager", fullgraph=True, dynamic=True)
    assert_agrees(function, 5)
    with torch.compiler.set_stance("fail_on_recompile"):
        for tokens in (7, 11, 30):
            assert_agrees(function, tokens)


@pytest.mark.slow
def test_an_exported_layer_keeps_its_dynamic_dim():
    class Module(torch.nn.Module):
        def forward(self, x, w, mask):
            return function(x, w, mask)

    function, any_length = layer(), {1: torch.export.Dim.DYNAMIC}
    example = tuple(one.detach() for one in operands(5))
    program = torch.export.export(Module(), example, dynamic_shapes=(any_length, None, any_length))
    torch.export.save(program, file := io.BytesIO())
    inputs = [one.detach() for one in operands(12)]
    torch.testing.assert_close(torch.export.load(file).module()(*inputs), in_pytorch(*inputs))


def test_decoding_builds_a_few_plans_and_keeps_nothing_for_a_length(monkeypatch):
    ops.plain_family.cache_clear()
    builds, build = [], Graph.build
    monkeypatch.setattr(Graph, "build", lambda graph: builds.append(build(graph)))
    q, cache = randn(2, 4, 1, 16), randn(2, 4, 256, 16)
    for length in range(2, cache.shape[2]):
        k = cache[:, :, :length].contiguous()
        expected = F.scaled_dot_product_attention(q.float(), k.float(), k.float())
        result = scaled_dot_product_attention(q, k, k)
        torch.testing.assert_close(result.float(), expected, atol=2e-2, rtol=2e-2)
    assert len(builds) <= 6
    assert len(ops.plain_family(False, None, False, False)[0]._recent) <= len(builds)


@pytest.mark.parametrize("has_mask", [False, True])
def test_training_at_lengths_and_layouts_that_change(backend, has_mask):
    cases = [(2, 20, 20, False), (3, 21, 30, False), (2, 30, 21, True), (2, 2, 2, True)]
    for batch, queries, keys, is_bshd in cases * (1 if DEVICE == "cpu" else 2):
        scale = 1 if DEVICE == "cpu" else int(torch.randint(1, 30, ()))
        queries, keys = queries * scale, keys * scale
        assert_trains_as_in_float64(batch, queries, keys, is_bshd, has_mask)


@pytest.mark.gpu
def test_padded_training_with_short_batches_among_long_ones():
    for tokens in (200, 64, 33, 17, 2, 1, 65, 300):
        assert_trains_as_in_float64(3, tokens, tokens, is_bshd=True, has_mask=True)


def assert_trains_as_in_float64(batch, queries, keys, is_bshd, has_mask):
    inputs = [randn(batch, rows, 2, 64).transpose(1, 2) for rows in (queries, keys, keys)]
    inputs = [(one if is_bshd else one.contiguous()).requires_grad_() for one in inputs]
    mask = torch.rand(batch, 1, queries, keys, device=DEVICE) < 0.8
    mask[..., 0] = True
    options = {"attn_mask": mask} if has_mask else {"is_causal": True}
    result = scaled_dot_product_attention(*inputs, **options)
    exact = F.scaled_dot_product_attention(*(one.double() for one in inputs), **options)
    do = torch.randn_like(result)
    found = [result, *torch.autograd.grad(result, inputs, do)]
    expected = [exact.to(result.dtype), *torch.autograd.grad(exact, inputs, do.double())]
    torch.testing.assert_close(found, expected, atol=4e-2, rtol=2e-2)


@pytest.mark.parametrize(
    "wrong",
    [{"v": (2, 2, 8, 16)}, {"k": (2, 2, 9, 8)}, {"mask": (2, 1, 5, 8)}, {"mask": (3, 1, 5, 9)}],
)
def test_a_plan_that_exists_takes_no_dims_that_disagree(backend, wrong):
    dims = {"q": (2, 2, 5, 16), "k": (2, 2, 9, 16), "v": (2, 2, 9, 16), "mask": (2, 1, 5, 9)}
    scaled_dot_product_attention(*(randn(*some) for some in dims.values()))
    with pytest.raises(HipdnnError):
        scaled_dot_product_attention(*(randn(*some) for some in (dims | wrong).values()))
