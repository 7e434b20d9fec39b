"""The norms: their results, their gradients, their hard inputs and their rules."""

import pytest
import torch
from torch.nn import functional

import hipdnn_py as hipdnn
from hipdnn_py import ErrorCode, Graph, NormFwdPhase
from tests.pytorch.test_as_function import check_numerically
from tests.pytorch.test_attention import leaves
from tests.support.against_pytorch import channels_last, check, run
from tests.support.memory import DEVICE, randn

BF16, FP32, FP64 = torch.bfloat16, torch.float32, torch.float64
TRAINING = NormFwdPhase.TRAINING


def adaptive(x, scale, bias):
    return functional.layer_norm(x, x.shape[-1:]) * scale + bias


def by_instance(x, scale, bias):
    return functional.instance_norm(x, None, None, scale, bias)


def by_batch(x, scale, bias):
    return functional.batch_norm(x, None, None, scale, bias, training=True)


# Each has our method and its options, PyTorch's function, and the dims of x and of the scale.
NORMS = {
    "layernorm": ({}, lambda x, *p: functional.layer_norm(x, [5, 8], *p), (3, 2, 5, 8), (5, 8)),
    "adalayernorm": ({}, adaptive, (3, 5, 24), (3, 1, 24)),
    "rmsnorm": ({}, lambda x, s, b: functional.rms_norm(x, [40], s, 1e-5) + b, (7, 40), (40,)),
    "instancenorm": ({}, by_instance, (2, 6, 9), (6,)),
    "batchnorm": ({}, by_batch, (3, 6, 4, 5), (6,)),
    "groupnorm": ({"groups": 2}, lambda x, *p: functional.group_norm(x, 2, *p), (2, 6, 3, 5), (6,)),
}
each_norm = pytest.mark.parametrize("name", NORMS)


def ours(name, **more):
    options = NORMS[name][0] | more
    return lambda graph, x, scale, bias: getattr(graph, name)(x, scale, bias=bias, **options)


def operands(name, dtype, layout=torch.clone):
    _, _, dims, scale_dims = NORMS[name]
    x = layout(3 * randn(*dims, dtype=dtype) + 2)
    return x, randn(*scale_dims, dtype=dtype), randn(*scale_dims, dtype=dtype)


@each_norm
@pytest.mark.sweep
@pytest.mark.parametrize("dtype", [BF16, FP32, FP64], ids=str)
@pytest.mark.parametrize("layout", [torch.clone, channels_last])
def test_results_and_derived_gradients(tier, name, dtype, layout):
    norm = ours(name)
    check(tier, lambda *given: norm(*given)[0], NORMS[name][1], *operands(name, dtype, layout))


@pytest.mark.sweep(3)
@pytest.mark.parametrize("name", [name for name in NORMS if name != "groupnorm"])
@pytest.mark.parametrize("is_saved", [True, False])
def test_backward_nodes(tier, name, is_saved):
    def declare(graph, x, scale, bias, dy):
        phase = {} if name == "batchnorm" else {"forward_phase": TRAINING}
        _, *statistics = ours(name, **phase)(graph, x, scale, bias)
        ports = ["inv_variance"] if name == "rmsnorm" else ["mean", "inv_variance"]
        options = dict(zip(ports, statistics, strict=False)) if is_saved else {}
        options |= {"compute_dbias": True} if name == "rmsnorm" else {}
        return getattr(graph, f"{name}_backward")(dy, x, scale, **options)

    def theirs(*given):
        *inputs, dy = given
        inputs = [one.detach().requires_grad_() for one in inputs]
        return torch.autograd.grad(NORMS[name][1](*inputs), inputs, dy)

    given = operands(name, FP32)
    check(tier, declare, theirs, *given, torch.randn_like(given[0]), gradients=False)


@each_norm
def test_second_derivatives(name):
    dims = {
        "layernorm": [(2, 3), (3,)],
        "rmsnorm": [(2, 3), (3,)],
        "adalayernorm": [(2, 3), (2, 3)],
    }
    x, scale = dims.get(name, [(2, 2, 2), (2,)])
    norm = ours(name)
    check_numerically(
        lambda *given: norm(*given)[0], leaves(x, scale, scale, dtype=FP64), "reference"
    )


def test_statistics_are_float32(tier):
    x = randn(4, 24) + 1
    _, (_, mean, inverse) = run(tier, lambda g, x: g.layernorm(x, forward_phase=TRAINING), x)
    variance, expected = torch.var_mean(x.float(), -1, correction=0, keepdim=True)
    torch.testing.assert_close([mean, inverse], [expected, (variance + 1e-5).rsqrt()])


def test_inference_and_genstats(tier):
    x, (mean, variance, scale, bias) = randn(2, 5, 7, dtype=FP32), randn(4, 5, dtype=FP32).abs()

    def declare(graph, x, mean, variance, scale, bias):
        inverse = graph.rsqrt(variance + 0.5)
        first = graph.batchnorm_inference(x, mean, inverse, scale, bias)
        second = graph.batchnorm_inference_variance_ext(x, mean, variance, scale, bias, 0.5)
        return first, second, *graph.genstats(x)

    y = functional.batch_norm(x, mean, variance, scale, bias, eps=0.5)
    sums = [terms.sum((0, 2), keepdim=True) for terms in (x, x * x)]
    torch.testing.assert_close(run(tier, declare, x, mean, variance, scale, bias)[1], [y, y, *sums])


@pytest.mark.parametrize("dims", [[1], [1, 1, 1]])
def test_running_statistics_in_place(tier, dims):
    graph, values = Graph(io_data_type=FP32), torch.tensor([1.0, 3], device=DEVICE).view(2, 1, 1)
    x, mean, variance = graph.tensor_like(values), graph.tensor(dims), graph.tensor(dims)
    attributes = hipdnn.BatchnormAttributes().set_previous_running_stats(mean, variance, 1.0)
    y, _, _, *running = graph.batchnorm(x, attributes, epsilon=0.0)
    buffers = [torch.full(dims, 7.0, device=DEVICE) for _ in running]
    pack = dict(zip([mean, variance, *running], buffers * 2, strict=True))
    for output in (y, *running):
        output.set_output(True)
    tier.build(graph)
    assert graph.execute(pack | {x: values})[y].flatten().tolist() == pytest.approx([-1, 1])
    assert [buffer.item() for buffer in buffers] == pytest.approx([2, 2])


def floats(*values):
    return torch.tensor(values, dtype=FP32, device=DEVICE)


@pytest.mark.parametrize(
    ("declare", "x", "expected"),
    [
        (Graph.layernorm, floats(4096, 4097, 4098, 4099), [-1.3416, -0.4472, 0.4472, 1.3416]),
        (Graph.layernorm, floats(1e25, -1e25), [1, -1]),
        (Graph.rmsnorm, floats(3e37, -3e37), [1, -1]),
        (lambda g, x: g.rmsnorm(x, epsilon=0), floats([3, 6], [4, 8]).T, [0.8485, 1.1314] * 2),
        (Graph.batchnorm, floats(3e9).expand(3, 1, 7, 7).contiguous(), [0] * 147),
        (Graph.groupnorm, channels_last(floats([[1e30, -1e30], [-1e30, 1e30]])), [1, -1, -1, 1]),
    ],
)
def test_hard_inputs(tier, declare, x, expected):
    _, (y,) = run(tier, lambda graph, x: declare(graph, x)[0], x)
    assert y.flatten().tolist() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("rows", [[[2, 2, 2]], [[1e25, -2e25, 4e25]]], ids=["equal", "huge"])
def test_gradients_at_hard_inputs(tier, rows):
    def declare(graph, x, dy):
        return graph.gradients(graph.layernorm(x)[0], x, dy)

    x, dy = floats(*rows), floats([1, -3, 0.5])
    exact = x.double().requires_grad_()
    (expected,) = torch.autograd.grad(functional.layer_norm(exact, [3]), exact, dy.double())
    torch.testing.assert_close(run(tier, declare, x, dy)[1][0], expected.float(), rtol=1e-5, atol=0)


def test_an_empty_batch(tier):
    def declare(graph, x, scale):
        return graph.layernorm(x, scale)[0], *graph.layernorm_backward(x, x, scale)

    _, (y, _, dscale, dbias) = run(tier, declare, randn(0, 4), randn(4))
    assert (y.shape, dscale.tolist(), dbias.tolist()) == ((0, 4), [0] * 4, [0] * 4)


@pytest.mark.parametrize(
    ("declare", "cause"),
    [
        (lambda g, x: g.layernorm(x, g.tensor([5])), "must broadcast to x's [2, 6, 4]"),
        (lambda g, x: g.layernorm(x, g.tensor([4]), g.tensor([6, 4])), "they must be the same"),
        (lambda g, x: g.layernorm(x, epsilon=g.tensor([2])), "it needs one element"),
        (lambda g, x: g.layernorm(x, epsilon=-1.0), "it cannot be negative"),
        (lambda g, x: g.layernorm(x, normalized_dim_count=4), "x allows up to 3"),
        (lambda g, x: g.layernorm(x[..., :0]), "nothing to take statistics of"),
        (lambda g, x: g.groupnorm(x, groups=4), "it must divide the 6 channels"),
        (lambda g, x: g.instancenorm(x[0]), "at least 3 axes"),
        (lambda g, x: g.batchnorm(x, g.tensor([4])), "it needs [1, 6, 1] or [6]"),
        (lambda g, x: g.batchnorm(x[:1, :, :1]), "over one value in each channel"),
        (lambda g, x: g.batchnorm(x, prev_running_mean=g.tensor([6])), "prev_running_variance"),
        (lambda g, x: g.layernorm_backward(x, x, x[0, 0], mean=x[..., :1]), "both, or neither"),
    ],
)
def test_what_is_refused(declare, cause):
    graph = Graph(io_data_type=FP32)
    declare(graph, graph.tensor([2, 6, 4]))
    assert cause in graph.validate().err_msg


def test_hipdnn_s_own_form_and_rules():
    def validated(attributes):
        graph = Graph(io_data_type=FP32, strict_hipdnn=True)
        x, scale = graph.tensor([2, 6]), graph.tensor([1, 6])
        results = graph.rmsnorm(x, scale, attributes.set_name("norm"))
        return graph.validate(), results

    attributes = hipdnn.RMSNormAttributes().set_epsilon(hipdnn.Tensor().set_value(1e-6))
    assert validated(attributes)[0].code is ErrorCode.ATTRIBUTE_NOT_SET
    assert validated(attributes.set_forward_phase(NormFwdPhase.INFERENCE))[1][1] is None
    error, (_, inverse) = validated(attributes.set_forward_phase(TRAINING))
    assert error.is_good() and (inverse.name, inverse.dim) == ("norm::INV_RMS", [2, 1])
