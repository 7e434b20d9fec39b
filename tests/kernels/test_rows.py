"""Row regions: each of their kernels, and how many launches a norm takes."""

import attrs
import pytest
import torch
from torch.nn import functional

from hipdnn_py import Graph, NormFwdPhase, ReductionMode
from hipdnn_py.pytorch import as_function
from tests.support.against_pytorch import as_list, check, run
from tests.support.memory import DEVICE, randn

FP32, FP64 = torch.float32, torch.float64

# Each has the dims, whether the rows are what is dense in memory, and the kernel that takes it.
SHAPES = {
    "very narrow": ((70, 3), False, "rows_on_chip"),
    "on the chip": ((5, 1000), False, "rows_on_chip"),
    "long": ((2, 17001), False, "rows_in_passes"),
    "few and very long": ((1, 70001), False, "rows_part"),
    "outer, on the chip": ((70, 33), True, "rows_on_chip"),
    "outer, long": ((70, 300), True, "rows_in_passes"),
    "outer, very long": ((40, 1500), True, "rows_part"),
}
each_shape = pytest.mark.parametrize("shape", SHAPES)


def rows_of(shape, dtype=FP32):
    (rows, columns), rows_are_dense, _ = SHAPES[shape]
    if rows_are_dense:
        return randn(columns, rows, dtype=dtype).T
    return randn(rows, columns, dtype=dtype)


def kernel_names(graph):
    return [launch.kernel.__name__ for step in graph.plan.steps for launch in step.launches]


def by_primitives(graph, x):
    def mean(terms):
        return graph.reduction(terms, mode=ReductionMode.AVG, axis=-1)

    centred = x - mean(x)
    return centred * graph.rsqrt(mean(centred * centred) + 1e-5)


def layer_norm(x):
    return functional.layer_norm(x, x.shape[-1:])


OPS = {
    "layer norm": (lambda graph, x: graph.layernorm(x)[0], layer_norm),
    "layer norm from primitives": (by_primitives, layer_norm),
    "RMS norm": (
        lambda graph, x: graph.rmsnorm(x)[0],
        lambda x: functional.rms_norm(x, x.shape[-1:], eps=1e-5),
    ),
    "log softmax": (lambda graph, x: graph.log_softmax(x), lambda x: x.log_softmax(-1)),
}


@pytest.mark.sweep
@each_shape
@pytest.mark.parametrize("op", OPS)
def test_each_kernel(triton_tier, many_sms, shape, op):
    graph = check(triton_tier, *OPS[op], 3 * rows_of(shape) + 100)
    assert kernel_names(graph)[0] == SHAPES[shape][2]


@pytest.mark.sweep(2)
@pytest.mark.parametrize("width", [96, 700, 5000, 16500, 16501])
@pytest.mark.parametrize("op", ["layer norm", "log softmax"])
def test_every_candidate(triton_tier, op, width):
    """A GPU's default tilings for many rows are among them. Odd rows start at odd addresses."""
    x = 3 * randn(300 if DEVICE == "cuda" else 3, width) + 10
    graph = check(triton_tier, *OPS[op], x, gradients=False)
    for key in graph.candidates()[1:]:
        check(attrs.evolve(triton_tier, tiling=key.identifier), *OPS[op], x, gradients=False)


@pytest.mark.sweep(2)
@pytest.mark.parametrize("shape", ["long", "outer, very long"])
@pytest.mark.parametrize("op", OPS)
def test_float64_keeps_its_digits(triton_tier, many_sms, shape, op):
    x, (ours, theirs) = 3 * rows_of(shape, FP64), OPS[op]
    _, [found] = run(triton_tier, ours, x)
    torch.testing.assert_close(found, theirs(x), rtol=1e-12, atol=1e-12)


@pytest.mark.sweep(3)
@pytest.mark.parametrize("shape", [name for name in SHAPES if name.startswith("outer")])
@pytest.mark.parametrize("op", OPS)
def test_a_special_value_stays_in_its_row(triton_tier, many_sms, shape, op):
    x, (ours, theirs) = rows_of(shape), OPS[op]
    x[0, 7], x[1, -1], x[2, 0], x[3, :20], x[4] = torch.nan, torch.inf, -torch.inf, -torch.inf, 2.5
    x[5] = -torch.inf
    if op == "log softmax":  # As a mask leaves a row that it hides.
        x[6] = torch.finfo(FP32).min
    _, [found] = run(triton_tier, ours, x)
    torch.testing.assert_close(found.cpu(), theirs(x.cpu().double()).float(), equal_nan=True)


@pytest.mark.parametrize(
    ("op", "statistics"), [("layer norm from primitives", "DEVIATION"), ("log softmax", "SUM_EXP")]
)
def test_a_long_row_is_read_twice(fusing, op, statistics):
    graph = Graph(io_data_type=FP32)
    OPS[op][0](graph, graph.tensor([4, 50000])).set_output(True)
    graph.build("cpu", "reference")
    [group] = graph.plan.schedule.groups
    assert statistics in group.problem.describe()
    assert group.problem.passes == 2


def test_a_norm_after_a_product_is_one_launch_on_its_rounded_result(fusing):
    graph = Graph(io_data_type=torch.bfloat16, intermediate_data_type=torch.bfloat16)
    y, _, _ = graph.layernorm(graph.tensor([64, 32]) @ graph.tensor([32, 256]))
    y.set_output(True)
    graph.build("cpu", "reference")
    product, norm = graph.plan.schedule.groups
    [stored] = product.chains[-1].writes
    assert stored.tensor.torch_type is torch.bfloat16
    assert "MEAN, DEVIATION" in norm.problem.describe()


@pytest.mark.parametrize("name", ["layernorm", "batchnorm", "groupnorm", "softmax"])
def test_training_keeps_the_input_and_a_few_numbers_for_each_row(name):
    graph, x = Graph(io_data_type=FP32), randn(64, 64, dtype=FP32).requires_grad_()
    tensor = graph.tensor_like(x)
    y = graph.silu(as_list(getattr(graph, name)(tensor))[0]).set_output(True)
    sizes = []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: sizes.append(t.numel()), lambda _: x):
        as_function(graph, [tensor], y)(x)
    assert x.numel() <= sum(sizes) <= x.numel() + 3 * 64


@pytest.mark.sweep(2)
@pytest.mark.parametrize("dims", [(300, 24), (3, 50, 1000), (1, 40), (9, 700), (3, 5000)])
def test_a_layer_norm_is_one_launch_and_its_gradients_two(triton_tier, dims):
    def forward(graph, x, scale, bias):
        return graph.layernorm(x, scale, bias, forward_phase=NormFwdPhase.TRAINING)

    def backward(graph, dy, x, scale, mean, inverse):
        return graph.layernorm_backward(dy, x, scale, mean=mean, inv_variance=inverse)

    x, dy = randn(2, *dims, dtype=FP32)
    scale, bias = randn(2, dims[-1], dtype=FP32)
    graph, (_, *statistics) = run(triton_tier, forward, x, scale, bias)
    assert len(graph.kernels) == 1
    graph, found = run(triton_tier, backward, dy, x, scale, *statistics)
    assert len(graph.kernels) <= 2
    leaves = [one.double().requires_grad_() for one in (x, scale, bias)]
    y = functional.layer_norm(leaves[0], dims[-1:], *leaves[1:])
    expected = [one.float() for one in torch.autograd.grad(y, leaves, dy.double())]
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.sweep(2)
@each_shape
def test_a_result_may_replace_its_input(triton_tier, many_sms, shape):
    graph, x = Graph(io_data_type=FP32), rows_of(shape)
    expected, tensor = layer_norm(x), graph.tensor_like(x)
    result = graph.layernorm(tensor)[0].set_output(True)
    triton_tier.build(graph)
    graph.execute({tensor: x, result: x})
    torch.testing.assert_close(x, expected)
