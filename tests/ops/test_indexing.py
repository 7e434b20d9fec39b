"""Gather, embedding, scatter-add and cross-entropy: the ops that take indices."""

import math

import pytest
import torch
from torch.nn import functional

from hipdnn_py import Graph, HipdnnError
from tests.support.against_pytorch import check, run
from tests.support.memory import DEVICE, randn

BF16, FP32 = torch.bfloat16, torch.float32
each_order = pytest.mark.parametrize("is_deterministic", [False, True])


def indices(size, *dims):
    return torch.randint(size, dims, device=DEVICE)


def given(values):
    return torch.tensor(values, device=DEVICE)


@each_order
def test_embedding(tier, is_deterministic):
    table, tokens = randn(11, 24), indices(11, 3, 25).int()
    check(
        tier,
        Graph.embedding,
        lambda table, at: table[at],
        table,
        tokens,
        is_deterministic=is_deterministic,
    )


@each_order
@pytest.mark.sweep(2)
@pytest.mark.parametrize(
    ("dims", "index_dims", "axis"),
    [((4, 5, 6), (4, 9, 6), 1), ((4, 5, 6), (1, 1, 8), -1), ((3, 1), (7, 5), 0), ((5,), (9,), 0)],
)
def test_gather(tier, dims, index_dims, axis, is_deterministic):
    check(
        tier,
        lambda graph, x, at: graph.gather(x, at, axis),
        lambda x, at: x.take_along_dim(at, axis),
        randn(*dims, dtype=FP32),
        indices(dims[axis], *index_dims),
        is_deterministic=is_deterministic,
    )


@each_order
@pytest.mark.sweep(2)
@pytest.mark.parametrize("index_dims", [(3, 70), (1, 70), (3, 1)])
def test_scatter_add(tier, index_dims, is_deterministic):
    def ours(graph, x, at, updates):
        return graph.scatter_add(x, at, 2 * updates, 1, is_deterministic=is_deterministic)

    def theirs(x, at, updates):
        return x.scatter_add(1, at.expand_as(updates), 2 * updates)

    check(
        tier,
        ours,
        theirs,
        randn(3, 5, dtype=FP32),
        indices(5, *index_dims),
        randn(3, 70, dtype=FP32),
    )


@pytest.mark.gpu
def test_a_fixed_order_gives_the_same_bits(tier):
    def declare(graph, x, at, updates):
        return graph.scatter_add(x, at, updates, is_deterministic=True)

    buffers = randn(7, 300, dtype=FP32), indices(7, 5000, 1), randn(5000, 300, dtype=FP32)
    assert torch.equal(run(tier, declare, *buffers)[1][0], run(tier, declare, *buffers)[1][0])


@pytest.mark.sweep(2)
@pytest.mark.parametrize("bad", [-1, 4, 2**32, -(2**63)])
def test_a_bad_index_gives_nan(tier, bad):
    def declare(graph, table, tokens):
        y = graph.embedding(table, tokens)
        return y, *graph.gradients(y, table)

    table = randn(4, 8, dtype=FP32)
    _, (y, dtable) = run(tier, declare, table, given([2, bad, 0]))
    assert torch.equal(y[::2], table[[2, 0]]) and y[1].isnan().all() and dtable.isnan().all()
    with pytest.raises(HipdnnError, match=rf"has {bad} at \[1\]; an index must be from 0 to 3"):
        run(tier, declare, table, given([2, bad, 0]), check_lengths=True)


def test_a_result_cannot_replace_the_source(tier):
    graph, buffer = Graph(io_data_type=FP32), randn(4, dtype=FP32)
    x, at = graph.tensor([4]), graph.tensor([4], data_type=torch.int64)
    y = (graph.gather(x, at) + x).set_output(True)
    tier.build(graph)
    if tier.name != "reference":
        with pytest.raises(HipdnnError, match="overlap in memory"):
            graph.execute({x: buffer, at: indices(4, 4), y: buffer})
    assert graph.execute({x: buffer, at: given([0, 1, 2, 3])})[y].tolist() == (2 * buffer).tolist()


@pytest.mark.sweep
@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("smoothing", [0.0, 0.2])
@pytest.mark.parametrize("has_weights", [False, True])
@pytest.mark.parametrize(("dims", "axis"), [((9, 37), -1), ((3, 7, 5), 1)])
def test_cross_entropy(tier, dims, axis, has_weights, smoothing, reduction):
    options = {"ignore_index": 2, "label_smoothing": smoothing, "reduction": reduction}

    def ours(graph, logits, labels):
        classes = logits[0, :, 0] if axis == 1 else logits[0]
        weight = graph.gen_index(classes, 0) + 0.5 if has_weights else None
        return graph.cross_entropy(logits, labels, axis=axis, weight=weight, **options)

    def theirs(logits, labels):
        weight = torch.arange(dims[1]).to(logits) + 0.5 if has_weights else None
        return functional.cross_entropy(logits, labels, weight, **options)

    check(tier, ours, theirs, 3 * randn(*dims, dtype=FP32), indices(dims[1], dims[0], *dims[2:]))


def loss_and_gradient(tier, logits, labels, *weight, check_lengths=False, **options):
    def declare(graph, logits, labels, weight=None):
        loss = graph.cross_entropy(logits, labels, weight=weight, **options)
        return loss, *graph.gradients(loss, logits)

    return run(tier, declare, logits, labels, *weight, check_lengths=check_lengths)[1]


def test_logits_of_minus_infinity_in_a_long_row(tier):
    logits = torch.full((1, 70_000), -math.inf, device=DEVICE)
    logits[0, 40_000] = 2
    loss, gradient = loss_and_gradient(tier, logits, given([40_000]))
    assert loss == 0 and not gradient.any()


def test_an_ignored_row_with_weights_and_smoothing(tier):
    logits, weight = given([[0, math.log(3)], [5, math.nan]]), given([1.0, 2])
    loss, gradient = loss_and_gradient(tier, logits, given([1, -100]), weight, label_smoothing=0.2)
    assert loss.item() == pytest.approx(0.3282, abs=1e-4) and gradient[1].tolist() == [0, 0]


def test_a_bad_label_gives_nan(tier):
    logits, labels = randn(3, 5), given([5, -100, 4])
    losses, gradient = loss_and_gradient(tier, logits, labels, reduction="none")
    assert losses.isnan().tolist() == gradient.isnan().all(1).tolist() == [True, False, False]
    assert losses.dtype is FP32
    with pytest.raises(HipdnnError, match=r"has 5 at \[0\]"):
        loss_and_gradient(tier, logits, labels, check_lengths=True)


@pytest.mark.parametrize(
    ("declare", "cause"),
    [
        (lambda g, x, at: g.embedding(x, x), "it must be INT32 or INT64"),
        (lambda g, x, at: g.embedding(x[0], at), "a table has two axes"),
        (lambda g, x, at: g.gather(x, at), "they need the same rank"),
        (lambda g, x, at: g.gather(x, at[None, :3]), "they must broadcast, except on axis 0"),
        (lambda g, x, at: g.gather(at, at).set_data_type(torch.int32), "only a float can show"),
        (lambda g, x, at: g.scatter_add(x, at[:, None], x[:, :2]), "differ only on axis 0"),
        (lambda g, x, at: g.cross_entropy(x, at[:3]), "the labels need [4]"),
        (lambda g, x, at: g.cross_entropy(x, at, weight=x[:, 0]), "it needs [6]"),
        (lambda g, x, at: g.cross_entropy(x, at, reduction="avg"), "reduction is 'avg'"),
        (lambda g, x, at: g.cross_entropy(x, at, label_smoothing=2), "from 0 to 1"),
    ],
)
def test_what_is_refused(declare, cause):
    graph = Graph(io_data_type=FP32)
    declare(graph, graph.tensor([4, 6]), graph.tensor([4], data_type=torch.int64))
    assert cause in graph.validate().err_msg
