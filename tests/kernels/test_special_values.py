"""Scalar functions give PyTorch's results at zeros, infinities, NaN, denormals and large integers.

Only a GPU shows its approximate and fused instructions. So that one run there tells all, many modes
share a kernel, and a failure lists every mismatch.
"""

import math

import pytest
import torch
import torch.nn.functional as F

from hipdnn_py import Graph, ReductionMode
from tests.kernels.attention.test_score_modifiers import METHODS, value_and_derivative
from tests.kernels.test_pointwise_nodes import BF16, FP32, FP64, run
from tests.support.memory import DEVICE
from tests.support.special_values import CASES, all_pairs, mismatches, special_values

# A softmax would lose these, so a score modifier returns their stand-ins.
STAND_INS = {1001.5: math.nan, 1002.5: math.inf, 1003.5: -math.inf, 1004.5: -0.0}


def assert_none(lines):
    if lines:
        pytest.fail("\n".join(["These differ from PyTorch:", *lines]), pytrace=False)


def in_groups(size):
    """The names of the cases, so many to a kernel."""
    names = list(CASES)
    return [names[first : first + size] for first in range(0, len(names), size)]


def mismatches_of(tier, graph, pack, results, a, b):
    for result in results.values():
        result.set_output(True)
    tier.build(graph)
    found = graph.execute(pack)
    return [line for name, y in results.items() for line in mismatches(name, found[y], a, b)]


def test_the_cases_cover_every_mode():
    assert CASES.keys() >= {*METHODS, "binary_select"}


@pytest.mark.parametrize("dtype", [FP32, FP64], ids=str)
def test_alone(tier, dtype):
    graph = Graph(io_data_type=dtype, intermediate_data_type=dtype)
    a, b = all_pairs(special_values(dtype))
    pack = {graph.tensor_like(a): a, graph.tensor_like(b): b}
    results = {name: case.ours(graph, *pack) for name, case in CASES.items()}
    assert_none(mismatches_of(tier, graph, pack, results, a, b))


@pytest.mark.parametrize("dtype", [FP32, FP64], ids=str)
def test_as_an_epilogue(tier, dtype, fusing):
    """The product is 1 everywhere, and multiplies the special values."""
    values = special_values(dtype)
    a, b = all_pairs(F.pad(values, (0, 64 - len(values))))
    quarters = torch.full((64, 16), 0.25, dtype=torch.bfloat16, device=DEVICE)
    lines = []
    for names in in_groups(24):
        graph = Graph(io_data_type=dtype, intermediate_data_type=dtype)
        pack = {graph.tensor_like(buffer): buffer for buffer in (quarters, quarters.mT, a, b)}
        left, right, x, y = pack
        x = graph.mul(graph.matmul(left, right), x)
        results = {name: CASES[name].ours(graph, x, y) for name in names}
        lines += mismatches_of(tier, graph, pack, results, a, b)
        assert len(graph.kernels) == 1
    assert_none(lines)


def with_stand_ins(graph, y):
    """The reference has y in float64, so these tests ask what it would round to."""
    largest = torch.finfo(FP32).max
    tests = [
        graph.cmp_neq(y, y),
        graph.cmp_gt(y, largest),
        graph.cmp_lt(y, -largest),
        graph.cmp_le(graph.reciprocal(graph.mul(y, 2.0**100)), -(2.0**50)),
    ]
    for stand_in, test in zip(STAND_INS, tests, strict=True):
        y = graph.binary_select(stand_in, y, test)
    return y


def mismatches_in_a_score_modifier(tier, names, dtype):
    """Each query has its operands and its case's number. With one key, the stats are its score."""
    values = special_values(FP32)
    pairs = [grid.flatten() for grid in all_pairs(special_values(FP32, few=True))]
    operands = [pairs if CASES[name].is_binary else (values, values) for name in names]
    a, b = (torch.cat(parts) for parts in zip(*operands, strict=True))
    numbers = torch.cat([torch.full_like(x, number) for number, (x, _) in enumerate(operands)])

    def score_mod(graph, scores, declare):
        x, y, chosen = (declare(column.view(1, 1, -1, 1)) for column in (a, b, numbers))
        result = graph.add(x, y)  # Never chosen, but every tensor must be read.
        for number, name in enumerate(names):
            is_chosen = graph.cmp_eq(chosen, number)
            result = graph.binary_select(CASES[name].ours(graph, x, y), result, is_chosen)
        return with_stand_ins(graph, result)

    q = torch.zeros(1, 1, len(a), 16, dtype=dtype, device=DEVICE)
    k, stats = q.new_zeros(1, 1, 1, 16), a.new_empty(1, 1, len(a), 1)
    tier.prepare("sdpa", q=q, k=k, v=k, o=torch.empty_like(q), stats=stats, score_mod=score_mod)()
    found = stats.flatten()
    for stand_in, value in STAND_INS.items():
        found = found.masked_fill(found == stand_in, value)
    least_ulps = 2**9 if dtype is torch.float16 else 0  # Beside 16-bit tensors, 2^-14 is allowed.
    for number, name in enumerate(names):
        yield from mismatches(name, *(t[numbers == number] for t in (found, a, b)), least_ulps)


@pytest.mark.parametrize("names", in_groups(8), ids=lambda names: f"from {names[0]}")
def test_in_a_score_modifier(tier, names):
    assert_none([*mismatches_in_a_score_modifier(tier, names, FP32)])


def test_in_a_score_modifier_beside_16_bits(triton_tier):
    """Hopper's kernels repeat the code for each score in a thread, so these are only a few."""
    names = ["ceil", "exp", "max", "neg", "rsqrt", "tanh", "a product less itself", "pow 2"]
    assert_none([*mismatches_in_a_score_modifier(triton_tier, names, torch.float16)])


def test_a_constant_in_a_score_modifier_keeps_the_sign_of_zero(tier):
    def score_mod(graph, x, declare):
        return graph.max(graph.div(x, -0.0), -5.0)

    assert value_and_derivative(tier, score_mod, torch.ones(1))[0].item() == -5


def test_whole_powers_are_exact(tier):
    def powers(graph, x, threes):
        return [graph.pow(x, 2), graph.pow(x, threes), graph.sqrt(graph.mul(x, x))]

    x = torch.arange(-200.0, 200)
    found = run(tier, powers, x, torch.full_like(x, 3))
    assert [y.tolist() for y in found] == [y.tolist() for y in (x * x, x * x * x, x.abs())]


def test_a_softmax_of_huge_scaled_logits(tier):
    """The product is computed twice, and must be rounded alike where its maximum is subtracted."""

    def weights(graph, x):
        logits = graph.mul(x, 1e14)
        largest = graph.reduction(logits, mode=ReductionMode.MAX).set_dim([1])
        return [graph.exp(graph.sub(logits, largest))]

    assert run(tier, weights, torch.tensor([0.3, 0.9, -0.7]))[0].tolist() == [0, 1, 0]


def test_the_gradient_of_huge_modified_scores(tier):
    """The backward pass subtracts the stats from a product that must be rounded as they were."""
    points = torch.linspace(0.3, 0.9, 130)
    _, slope = value_and_derivative(tier, lambda g, x, declare: g.mul(x, 1e14), points, BF16)
    torch.testing.assert_close(slope, torch.full_like(slope, 1e14))


def test_an_extreme_keeps_the_sign_of_zero(tier):
    def extremes(graph, x):
        modes = ReductionMode.MIN, ReductionMode.MAX
        return [graph.reduction(x, mode=mode).set_dim([1]) for mode in modes]

    assert all(y.signbit() for y in run(tier, extremes, torch.tensor([-0.0, -0.0])))


def test_a_fraction_from_integers_is_kept(tier):
    def ops(graph, x):
        halves = graph.pow(2, graph.neg(graph.gen_index(x, 0)))
        results = [halves, graph.leaky_relu(x, 0.5), graph.relu(x, lower_clip=0.5)]
        return [graph.mul(result, 4.0) for result in results]

    found = run(tier, ops, torch.tensor([-1, 0, 3], dtype=torch.int32))
    assert [y.tolist() for y in found] == [[4, 2, 1], [-2, 0, 12], [2, 2, 12]]


def remainder(a, b):
    """PyTorch raises for a divisor of 0 on the CPU, and may trap for -1."""
    return a.fmod(b.where((b != 0) & (b != -1), 1))


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64], ids=str)
def test_integers(tier, dtype):
    limits = torch.iinfo(dtype)
    sizes = [1, 2, 3, 5, 6, 19, 31, 2**24 + 1, limits.max // 3, limits.max]
    values = [0, limits.min, *sizes, *(-size for size in sizes)]
    a, b = all_pairs(torch.tensor(values, dtype=dtype, device=DEVICE))
    exact = [name for name in CASES if name.startswith(("cmp", "logical"))]
    exact += ["abs", "add", "add_square", "ceil", "floor", "identity", "max", "min", "mul", "neg"]
    cases = {name: CASES[name][:2] for name in [*exact, "pow", "pow 2", "pow 3", "relu", "sub"]}
    clips = {"lower_clip": -2, "upper_clip": 2**30 + 1}
    cases |= {
        "mod": (CASES["mod"].ours, remainder),
        "floor_div": (
            lambda g, a, b: a // b,
            lambda a, b: (
                (a // b.where(b.abs() != 1, 1).where(b != 0, 1)) * b.where((b >= -1) & (b <= 1), 1)
            ),
        ),
        "pow 5": (lambda g, a, b: g.pow(a, 5), lambda a, b: a**5),
        "clipped relu": (lambda g, a, b: g.relu(a, **clips), lambda a, b: a.clamp(*clips.values())),
        "relu_backward": (lambda g, a, b: g.relu_backward(a, b), lambda a, b: a * (b > 0)),
    }
    found = run(tier, lambda g, a, b: [ours(g, a, b) for ours, _ in cases.values()], a, b)
    lines = []
    for (name, (_, pytorch)), y in zip(cases.items(), found, strict=True):
        rows = torch.stack([a.cpu(), b.cpu(), y, pytorch(a, b).cpu()], -1)
        wrong = rows[rows[..., 2] != rows[..., 3]].tolist()
        lines += [f"{name}({x}, {y}) is {ours}, not {right}" for x, y, ours, right in wrong[:6]]
    assert_none(lines)
