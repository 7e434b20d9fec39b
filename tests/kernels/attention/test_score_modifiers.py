"""Every pointwise mode and its derivative, as a score modifier."""

import functools

import pytest
import torch
import torch.nn.functional as F

import hipdnn_py as hipdnn
from hipdnn_py import Graph, HipdnnError, PointwiseMode
from hipdnn_py.ir.scalar.modes import MODES
from tests.support.harness import graph_of
from tests.support.memory import DEVICE, randn


def backward_of(function):
    def gradient(x, loss):
        return torch.autograd.grad(function(x), x, loss, create_graph=True)[0]

    return lambda loss, x: gradient(x, loss)


def as_in_torch(names, prefix=""):
    return {prefix + name: getattr(torch, name) for name in names.split()}


def clipped_relu(x):
    return torch.where(x <= -0.5, -0.5 + 0.1 * (x + 0.5), x).clamp(max=1.5)


CLIPS = {"lower_clip": -0.5, "upper_clip": 1.5, "negative_slope": 0.1}
# By method: the same in PyTorch, and the options that it is called with.
ACTIVATIONS = {
    "elu": (lambda x: F.elu(x, 0.7), {"elu_alpha": 0.7}),
    "gelu": (F.gelu, {}),
    "gelu_approx_tanh": (lambda x: F.gelu(x, approximate="tanh"), {}),
    "relu": (clipped_relu, CLIPS),
    "sigmoid": (torch.sigmoid, {}),
    "softplus": (lambda x: F.softplus(x, 2), {"softplus_beta": 2}),
    "swish": (lambda x: x * torch.sigmoid(1.7 * x), {"swish_beta": 1.7}),
    "tanh": (torch.tanh, {}),
}
UNARY = {
    **as_in_torch("abs ceil cos erf exp floor log logical_not neg reciprocal rsqrt sin sqrt tan"),
    "identity": torch.clone,
}
BINARY = {
    **as_in_torch("add sub mul div pow logical_and logical_or"),
    **as_in_torch("eq ge gt le lt", prefix="cmp_"),
    "cmp_neq": torch.ne,
    "add_square": lambda a, b: a + b * b,
    "max": torch.maximum,
    "min": torch.minimum,
    "floor_div": lambda a, b: (a.detach() // b.detach()).where(a == a, a),
    "mod": torch.fmod,
}
METHODS = {
    **{name: (1, function, {}) for name, function in UNARY.items()},
    **{name: (2, function, {}) for name, function in BINARY.items()},
    **{name: (1, *rest) for name, rest in ACTIVATIONS.items()},
    **{f"{name}_backward": (2, backward_of(f), more) for name, (f, more) in ACTIVATIONS.items()},
}
POSITIVE_ONLY = ("log", "pow", "rsqrt", "sqrt")


def value_and_derivative(tier, score_mod, points, dtype=torch.float32, **backward):
    """With one key of 1, each query is its own score, and the stats are the modifier's result."""
    q = F.pad(points.to(DEVICE, dtype).view(1, 1, -1, 1), (0, 7))
    k = F.pad(q.new_ones(1, 1, 1, 1), (0, 7))
    stats, dq = q.new_empty(1, 1, len(points), 1, dtype=torch.float32), torch.empty_like(q)
    shared = {"q": q, "k": k, "v": k, "o": torch.empty_like(q), "stats": stats, "attn_scale": 1.0}
    tier.prepare("sdpa", **shared, score_mod=score_mod)()
    seeds = {"do": torch.zeros_like(q), "dstats": torch.ones_like(stats)}
    gradients = {"dq": dq, "dk": torch.empty_like(k), "dv": torch.empty_like(k)}
    tier.prepare("sdpa_backward", **shared, **seeds, **gradients, **backward, score_mod=score_mod)()
    return stats.flatten().cpu(), dq[..., 0].flatten().cpu()


def test_the_table_covers_every_mode():
    assert len(METHODS) + len(["BINARY_SELECT", "GEN_INDEX"]) == len(MODES)


@pytest.mark.parametrize("method", METHODS)
def test_mode_and_derivative(tier, method):
    """The second operand depends on the score too, so both partial derivatives count."""
    arity, function, options = METHODS[method]
    points = torch.cat([torch.linspace(-3, 3, 24), torch.tensor([-0.1, -1e-3, 0.02, 0.11])])
    points = points.abs() if method in POSITIVE_ONLY else points

    def score_mod(graph, x, declare):
        operands = (x, graph.add(graph.mul(x, 0.25), 1.0))[:arity]
        return getattr(graph, method)(*operands, **options)

    x = points.double().requires_grad_()
    expected = function(*(x, x * 0.25 + 1)[:arity]).double() + 0 * x
    expected = (expected, *torch.autograd.grad(expected.sum(), x))
    for found, wanted in zip(value_and_derivative(tier, score_mod, points), expected, strict=True):
        torch.testing.assert_close(found, wanted.float(), rtol=2e-5, atol=2e-6)


@pytest.mark.parametrize("method", ACTIVATIONS)
def test_activations_at_the_extremes(tier, method):
    function, options = ACTIVATIONS[method]
    points = torch.tensor([-1e4, -100, -13.24, 0, 13.24, 100, 1e4])
    found = value_and_derivative(
        tier, lambda graph, x, declare: getattr(graph, method)(x, **options), points
    )
    x = points.double().requires_grad_()
    expected = (function(x), *torch.autograd.grad(function(x).sum(), x))
    for result, wanted in zip(found, expected, strict=True):
        torch.testing.assert_close(result, wanted.float())


@pytest.mark.parametrize("cap", [1.0, 50.0, 1e3, 1e9])
def test_a_soft_cap_of_any_size_is_finer_than_16_bits(tier, cap):
    points = torch.linspace(-40, 40, 64).half()
    value, _ = value_and_derivative(
        tier, lambda g, x, declare: g.mul(g.tanh(g.div(x, cap)), cap), points, torch.float16
    )
    expected = cap * torch.tanh(points.double() / cap)
    torch.testing.assert_close(value, expected.float(), rtol=2**-14, atol=0)


def test_dividing_an_index_is_exact(tier):
    def block_number(graph, x, declare):
        return graph.floor(graph.div(graph.gen_index(x, 2), 41))

    value, _ = value_and_derivative(tier, block_number, torch.zeros(130))
    assert torch.equal(value, torch.arange(130.0) // 41)


def test_a_comparison_in_booleans_compares_numbers(tier):
    def is_late(graph, x, declare):
        return graph.cmp_gt(graph.gen_index(x, 2), 2, compute_data_type=torch.bool)

    assert value_and_derivative(tier, is_late, torch.zeros(5))[0].tolist() == [0, 0, 0, 1, 1]


def test_a_linear_bprop_may_read_the_forward_tensors(tier):
    seen, points = [], torch.linspace(-2, 2, 9)

    def score_mod(graph, x, declare):
        seen.append(graph.mul(x, x))
        return seen[-1]

    def linear(graph, ds, declare):
        return graph.binary_select(graph.mul(ds, seen[-1]), 0, graph.cmp_gt(seen[-1], 1))

    value, slope = value_and_derivative(tier, score_mod, points, score_mod_bprop=linear)
    torch.testing.assert_close((value, slope), (points**2, points**2 * (points.abs() > 1)))
    for method in ("min", "add"):

        def other(graph, ds, declare, method=method):
            return getattr(graph, method)(ds, seen[-1])

        with pytest.raises(hipdnn.HipdnnError, match="is not linear"):
            value_and_derivative(tier, score_mod, points, score_mod_bprop=other)


def test_a_host_scalar_comes_with_each_execute(tier):
    q = torch.ones(1, 1, 1, 16, device=DEVICE)
    graph = hipdnn.Graph(io_data_type=torch.float32)
    x, gain = graph.tensor_like(q), graph.tensor([1], name="gain").set_as_runtime_parameter()
    _, stats = graph.sdpa(x, x, x, generate_stats=True, score_mod=lambda g, s: g.mul(s, gain))
    stats.set_output(True)
    tier.build(graph)
    for value in (0.5, -3):
        assert graph.execute({x: q, "gain": value})[stats].item() == 4 * value


@pytest.mark.parametrize(
    ("score_mod", "cause"),
    [
        (lambda g, s, declare: 3.0, "must return a graph tensor"),
        (lambda g, s, declare: g.add(s, declare(torch.ones(3, 5))), "do not broadcast"),
        (lambda g, s, declare: g.add(s, declare(torch.ones(2, 1, 1, 1))), "must broadcast to"),
        (lambda g, s, declare: g.gen_index(s, 4), "axis is 4"),
        (lambda g, s, declare: g.tanh(s, swish_beta=2.0), "has no option swish_beta"),
        (lambda g, s, declare: g.pointwise(s, mode=PointwiseMode.ADD), "takes 2 inputs"),
        (lambda g, s, declare: g.tanh(s).set_output(True), "must be virtual"),
        (lambda g, s, declare: g.tanh(s, compute_data_type=torch.int32), "cannot compute in INT32"),
    ],
)
def test_a_wrong_score_modifier_is_refused(score_mod, cause):
    q = torch.ones(1, 1, 4, 8)
    graph, _ = graph_of("sdpa", q=q, k=q, v=q, score_mod=score_mod)
    assert cause in graph.validate().err_msg


def test_a_graph_derives_the_gradients_of_a_table_and_of_slopes(tier):
    q, table, slopes = (randn(*dims, dtype=torch.float32) for dims in ([1, 2, 9, 16], [2, 17], [2]))
    graph = Graph(io_data_type=torch.float32)
    tensors = x, entries, factors = [graph.tensor_like(one) for one in (q, table, slopes)]

    def score_mod(inner, scores):
        head, query, key = (inner.gen_index(scores, axis) for axis in (1, 2, 3))
        return scores * entries[head, (query - key) // 2]

    o, _ = graph.sdpa(x, x, x, score_mod=score_mod, alibi_slopes=factors)
    gradients = [one.set_output(True) for one in graph.gradients([o], [entries, factors], [x])]
    tier.build(graph)
    found = graph.execute(dict(zip(tensors, (q, table, slopes), strict=True)))

    q, *varied = (one.double().requires_grad_() for one in (q, table, slopes))
    distances = torch.arange(9, device=DEVICE)[:, None] - torch.arange(9, device=DEVICE)
    logits = (
        q @ q.mT / 4 * varied[0][:, distances // 2] - varied[1][:, None, None] * distances.abs()
    )
    expected = torch.autograd.grad(logits.softmax(-1) @ q, varied, q)
    for gradient, right in zip(gradients, expected, strict=True):
        torch.testing.assert_close(found[gradient], right.float(), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("option", "callback", "cause"),
    [
        ("mask_mod", lambda table, graph, scores: scores > 0, "only for their indices"),
        ("mask_mod", lambda table, graph, scores: graph.gen_index(scores, 2), "must return a mask"),
        ("score_mod", lambda table, graph, scores: table[0], "gets 1 indices"),
        ("score_mod", lambda table, graph, scores: table[0, scores], "must be an integer"),
        ("score_mod", lambda table, graph, scores: table[0, :], "a tensor or an int"),
        ("score_mod", lambda table, graph, scores: scores[0, 0, 0, 0], "a result of its own"),
    ],
)
def test_bad_masks_and_lookups(option, callback, cause):
    graph = Graph(io_data_type=torch.float32)
    x, table = graph.tensor([1, 2, 9, 16]), graph.tensor([2, 17])
    with pytest.raises(HipdnnError, match=cause):
        graph.sdpa(x, x, x, **{option: functools.partial(callback, table)})[0].set_output(True)
        graph.build("cpu")
