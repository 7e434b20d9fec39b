"""Operators, indexing, shapes and types, against PyTorch's."""

import copy
import functools
import gc
import math
import pickle
import weakref
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from hipdnn_py import Graph, HipdnnError, ReductionMode
from hipdnn_py.pytorch import as_function, scaled_dot_product_attention
from tests.support.memory import DEVICE, randn

FP32, BF16 = torch.float32, torch.bfloat16

EXPRESSIONS = {
    "arithmetic": lambda x, w: (2 - x) * x / 3 + 1 / (abs(x) + 1) - -x,
    "powers": lambda x, w: x**2 + 2**x,
    "a number of NumPy's": lambda x, w: np.float32(0.5) * x,
    "comparisons": lambda x, w: x * ((x > 0) & ~(x >= 1) | (x < -1) | (-0.5 <= x) & x.ne(x)),  # noqa: SIM300
    "equality": lambda x, w: x * x.eq(x[:1]),
    "a product of unlike ranks": lambda x, w: x @ w,
    "the same, turned round": lambda x, w: w.mT @ x.mT,
    "slices": lambda x, w: (x @ w)[:, 1:, ::2] * 0.5,
    "integers": lambda x, w: x[1, -1] + 0,
    "new axes": lambda x, w: x[None, ..., None, 2] + 0,
    "an ellipsis": lambda x, w: x[..., :3][0] + 0,
}


@pytest.mark.parametrize("name", EXPRESSIONS)
def test_an_expression_means_what_it_does_in_pytorch(tier, name):
    buffers = randn(2, 3, 4, dtype=FP32), randn(4, 5, dtype=FP32)
    graph = Graph(io_data_type=FP32)
    tensors = [graph.tensor_like(buffer) for buffer in buffers]
    result, expected = EXPRESSIONS[name](*tensors), EXPRESSIONS[name](*buffers)
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    result.set_output(True)
    tier.build(graph)
    pack = {t: buffer for t, buffer in zip(tensors, buffers, strict=True) if t in graph.tensors}
    torch.testing.assert_close(graph.execute(pack)[result], expected)


WITH_RANK_OR_SIZE_0 = {
    "one element": lambda f, x, s: x[1, 2] * s + 1,
    "a scalar and a matrix": lambda f, x, s: x * s,
    "an empty output": lambda f, x, s: x[2:2] * s,
    "an empty view": lambda f, x, s: x[:, 4:].mT,
    "an empty sum": lambda f, x, s: f.sum(x[:0] + x[0], 0) + s,
    "an empty product": lambda f, x, s: f.prod(x[:, :0], 1),
    "an empty mean": lambda f, x, s: f.mean(x[:0], 0),
    "a matmul with no terms": lambda f, x, s: x[:, :0] @ x[:0] + 1,
    "a matmul with no batch": lambda f, x, s: x[None][:0] @ x.mT,
}


@pytest.mark.parametrize("name", WITH_RANK_OR_SIZE_0)
def test_rank_0_and_size_0(tier, name):
    graph, buffers = Graph(io_data_type=FP32), (randn(3, 4, dtype=FP32), randn(1, dtype=FP32)[0])
    modes = {"sum": ReductionMode.ADD, "prod": ReductionMode.MUL, "mean": ReductionMode.AVG}
    ours = {f: lambda x, axis, m=m: graph.reduction(x, mode=m, axis=axis) for f, m in modes.items()}
    theirs = {f: functools.partial(getattr(torch, f), keepdim=True) for f in modes}
    tensors = graph.tensor([3, 4]), graph.tensor([])
    result = WITH_RANK_OR_SIZE_0[name](SimpleNamespace(**ours), *tensors).set_output(True)
    expected = WITH_RANK_OR_SIZE_0[name](SimpleNamespace(**theirs), *buffers)
    assert result.shape == expected.shape

    loaded = Graph.from_json(graph.to_json())
    tier.build(loaded)
    pack = {t.uid: buffer for t, buffer in zip(tensors, buffers, strict=True) if t in graph.tensors}
    (found,) = loaded.execute(pack).values()
    torch.testing.assert_close(found, expected, equal_nan=True)


def test_empty_buffers_and_their_gradients(tier):
    graph, ones = Graph(io_data_type=FP32), torch.ones(4, 2, device=DEVICE)
    x, w = graph.tensor([0, 4]), graph.tensor([4, 2])
    dx, dw = (one.set_output(True) for one in graph.gradients(graph.softmax(x @ w), [x, w]))
    tier.build(graph)
    for _ in range(2):
        found = graph.execute({x: ones.new_empty(4, 0).mT, w: ones, dx: ones.new_empty(0, 4)})
        assert (found[dx].shape, found[dw].tolist()) == ((0, 4), [[0, 0]] * 4)


def results_of(tier, declare, *buffers):
    """Outputs start as NaN, so each must be written."""
    graph = Graph(io_data_type=FP32)
    tensors = [graph.tensor_like(buffer) for buffer in buffers]
    outputs = [output.set_output(True) for output in declare(graph, *tensors)]
    tier.build(graph)
    results = [torch.full(one.shape, math.nan, device=DEVICE).to(one.dtype) for one in outputs]
    graph.execute(dict(zip(tensors + outputs, [*buffers, *results], strict=True)))
    return results


def test_a_convolution_of_an_empty_batch(tier):
    def declare(graph, x, w):
        y = graph.conv_fprop(x, w, padding=1)
        explicit = graph.conv_dgrad(y, w, padding=1), graph.conv_wgrad(y, x, padding=1)
        return y, *explicit, *graph.gradients(y, [x, w])

    x, w = randn(0, 2, 5, dtype=FP32).requires_grad_(), randn(3, 2, 3, dtype=FP32).requires_grad_()
    y = torch.nn.functional.conv1d(x, w, padding=1)
    gradients = torch.autograd.grad(y.sum(), (x, w))
    torch.testing.assert_close(results_of(tier, declare, x, w), [y, *gradients, *gradients])


@pytest.mark.parametrize("has_sinks", [False, True])
@pytest.mark.parametrize(("batch", "queries", "keys"), [(0, 3, 4), (2, 0, 4), (2, 3, 0)])
def test_attention_with_no_scores(tier, batch, queries, keys, has_sinks):
    def declare(graph, q, k, dstats, sinks=None):
        o, stats = graph.sdpa(q, k, k, sink_token=sinks, generate_stats=True)
        dsinks = graph.tensor() if has_sinks else None
        options = {"dstats": dstats, "sink_token": sinks, "dsink_token": dsinks}
        gradients = graph.sdpa_backward(q, k, k, o, q, stats, **options)
        return [o, stats, *gradients] + ([dsinks] if has_sinks else [])

    q, k = randn(batch, 2, queries, 8, dtype=FP32), randn(batch, 2, keys, 8, dtype=FP32)
    dstats, sinks = randn(batch, 2, queries, 1, dtype=FP32), randn(1, 2, 1, 1, dtype=FP32)
    stats = sinks.expand_as(dstats) if has_sinks else torch.full_like(dstats, -math.inf)
    expected = [torch.zeros_like(q), stats, *map(torch.zeros_like, (q, k, k))]
    buffers = [q, k, dstats]
    if has_sinks:
        buffers.append(sinks)
        expected.append(dstats.sum((0, 2), keepdim=True))
    torch.testing.assert_close(results_of(tier, declare, *buffers), expected)


def test_block_scaling_of_an_empty_batch(tier):
    def declare(graph, x):
        y, scale = graph.block_scale_quantize(x, block_size=32)
        wide = graph.block_scale_dequantize(y, scale, block_size=[1, 32])
        return y, scale, wide, wide.mT @ x

    *empty, product = results_of(tier, declare, randn(0, 64, dtype=FP32))
    assert [one.shape for one in empty] == [(0, 64), (0, 8), (0, 64)]
    assert torch.equal(product, torch.zeros_like(product))


def test_a_layer_with_an_empty_batch(backend):
    buffers = [randn(*dims, dtype=FP32).requires_grad_() for dims in ((0, 4), (4, 2))]
    graph = Graph(io_data_type=FP32)
    x, w = map(graph.tensor_like, buffers)
    y = as_function(graph, [x, w], graph.gelu(x @ w).set_output(True))(*buffers)
    dx, dw = torch.autograd.grad(y.sum(), buffers)
    assert (y.shape, dx.shape, dw.tolist()) == ((0, 2), (0, 4), [[0, 0]] * 4)


def test_a_layer_of_rank_0():
    graph, value = Graph(io_data_type=FP32), torch.tensor(3.0, device=DEVICE, requires_grad=True)
    x = graph.tensor_like(value)
    layer = as_function(graph, [x], (x * x).set_output(True))
    torch.library.opcheck(torch.ops.hipdnn.graph, (layer.text, "", [value], [True], []))
    torch.testing.assert_close(torch.autograd.grad(layer(value), value), (2 * value,))
    assert layer(value).shape == ()


@pytest.mark.parametrize(
    ("settings", "declare", "cause"),
    [
        ({}, lambda g, x: g.reduction(x[:0], mode=ReductionMode.MAX, axis=0), "needs an element"),
        ({}, lambda g, x: g.conv_fprop(x[None, :0], x[None, :0]), "size must be positive"),
        ({}, lambda g, x: g.sdpa(*[x[None, None, :, :0]] * 3), "only if there is no query"),
        ({}, lambda g, x: g.reshape(x[:0], [0, -1]), "do not fill"),
        ({"strict_hipdnn": True}, lambda g, x: -g.tensor([0]), "each must be positive"),
        ({"strict_hipdnn": True}, lambda g, x: -g.tensor([]), "has no dims"),
    ],
)
def test_where_rank_0_and_size_0_are_refused(settings, declare, cause):
    graph = Graph(io_data_type=FP32, **settings)
    declare(graph, graph.tensor([4, 4]))
    assert cause in graph.validate().err_msg


def test_comparisons_as_attention_s_masks():
    graph = Graph(io_data_type=FP32)
    q, noise = graph.tensor([1, 1, 4, 8]), graph.tensor([1, 1, 4, 4])
    graph.sdpa(q, q, q, bias=noise > 0, attn_mask=noise < 2, dropout=(noise < 1, 2.0))
    graph.build("cpu")
    assert len(graph.kernels) == 4


def test_shapes_and_types_follow_edits_and_change_no_tensor():
    graph = Graph(io_data_type=BF16)
    x, w = graph.tensor([4, 8]), graph.tensor([8, 2])
    hidden = graph.gelu(x)
    assert (x.dtype, hidden.dtype, hidden.shape) == (BF16, FP32, (4, 8))
    y = hidden @ w
    assert (hidden.dtype, y.shape, y.dim) == (BF16, (4, 2), [])
    assert y.set_output(True).dtype is BF16
    graph.validate()
    x.set_dim([6, 8])
    assert y.shape == (6, 2)
    assert graph.reduction(y, mode=ReductionMode.ADD).set_dim([1, 2]).mT.shape == (2, 1)


def test_asking_for_a_shape_shows_a_fault_with_the_line_that_made_it():
    graph = Graph(io_data_type=FP32)
    x = graph.tensor([4, 8])
    y = x @ x
    line = test_asking_for_a_shape_shows_a_fault_with_the_line_that_made_it.__code__.co_firstlineno
    place = f"(added at {__file__}:{line + 3})"
    with pytest.raises(HipdnnError, match="a's columns") as refusal:
        y[0]
    assert refusal.value.err_msg.endswith(place)
    assert graph.validate().err_msg.endswith(place)


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda g, x: x * (x == 0), r"use a\.eq\(b\)"),
        (lambda g, x: g.binary_select(x, 0.0, x != 0), r"use a\.eq\(b\)"),
        (lambda g, x: 0 < x < 1, "no value until the graph runs"),
        (lambda g, x: max(x, 0), "no value until the graph runs"),
        (lambda g, x: g.gen_index(x, 0) & g.gen_index(x, 1), "call graph.logical_and"),
        (lambda g, x: x * torch.ones(4), "must be a graph tensor"),
        (lambda g, x: x[4], "index 4 is outside an axis of size 4"),
        (lambda g, x: x[0, 0, 0], "3 indices"),
        (lambda g, x: x[[0, 1]], "an index is of type list"),
        (lambda g, x: x[True], "an index is of type bool"),
        (lambda g, x: x[0].mT, "needs two axes"),
        (lambda g, x: Graph.tensor([4]) * 2, "belong to no graph"),
        (lambda g, x: x + (other := Graph()).tensor([4]) + other.tensor([4]), "several graphs"),
    ],
)
def test_mistakes_are_named(mistake, cause):
    graph = Graph(io_data_type=FP32)
    with pytest.raises(HipdnnError, match=cause):
        mistake(graph, graph.tensor([4, 4]))


@pytest.mark.parametrize(
    "copied",
    [
        copy.deepcopy,
        lambda g: pickle.loads(pickle.dumps(g)),
        lambda g: Graph.from_json(g.to_json()),
    ],
)
def test_the_tensors_of_a_copy_belong_to_the_copy(copied):
    graph = Graph(io_data_type=FP32)
    -graph.tensor([4], name="x")
    twin = copied(graph)
    doubled = twin.find_tensor("x") * 2
    assert doubled in twin.tensors
    assert len(graph.tensors) == 2


def test_a_tensor_does_not_keep_its_graph_alive():
    graph = Graph(io_data_type=FP32)
    result, reference = graph.tensor([4]) * 2, weakref.ref(graph)
    assert result.shape == (4,)
    del graph
    gc.collect()
    assert reference() is None


def banded(graph, scores, gain):
    distance = graph.gen_index(scores, 2) - graph.gen_index(scores, 3)
    return graph.binary_select(gain * scores / 2, -math.inf, (distance >= 0) & (distance < 3))


def banded_attention(q, gain):
    is_visible = torch.ones(6, 6, device=DEVICE).tril().triu(-2).bool()
    return (gain * (q @ q.mT / 4) / 2).masked_fill(~is_visible, -math.inf).softmax(-1) @ q


def test_operators_in_a_score_modifier():
    buffers = randn(1, 2, 6, 16, dtype=FP32), randn(2, 1, 1, dtype=FP32)
    graph = Graph(io_data_type=FP32)
    q, gain = map(graph.tensor_like, buffers)

    def score_mod(inner, scores):
        scaled, rows = gain * 1, inner.gen_index(scores, 2)
        assert (scaled.shape, scaled.dtype) == ((2, 1, 1), FP32)
        assert ((rows + 1).shape, (rows + 1).dtype) == ((1, 2, 6, 6), torch.int32)
        with pytest.raises(HipdnnError, match="an index must be a tensor or an int"):
            scores[1:]
        return banded(inner, scores, scaled)

    o = graph.sdpa(q, q, q, score_mod=score_mod)[0].set_output(True)
    assert o.shape == q.shape
    graph.build(backend="reference")
    found = graph.execute(dict(zip((q, gain), buffers, strict=True)))[o]
    torch.testing.assert_close(found, banded_attention(*buffers))


@pytest.mark.parametrize("is_compiled", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_operators_in_a_score_modifier_of_the_pytorch_function(is_compiled):
    q, gain = randn(1, 2, 6, 16, dtype=FP32), randn(2, 1, 1, dtype=FP32)

    def attention(q):
        return scaled_dot_product_attention(q, q, q, score_mod=lambda g, s: banded(g, s, gain))

    function = torch.compile(attention, backend="eager") if is_compiled else attention
    torch.testing.assert_close(function(q), banded_attention(q, gain))
