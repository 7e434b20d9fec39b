"""Pointwise nodes, reductions and views as kernels of their own."""

import pytest
import torch

from hipdnn_py import Graph, ReductionMode
from tests.kernels.attention.test_score_modifiers import ACTIVATIONS, METHODS, POSITIVE_ONLY
from tests.support import narrow
from tests.support.memory import DEVICE
from tests.support.twin import REDUCTIONS, Twin

BF16, FP32, FP64 = torch.bfloat16, torch.float32, torch.float64
EXTREMES = [-1e4, -100, -13.24, 0, 13.24, 100, 1e4, torch.nan]


def run(tier, ops, *buffers, dtype=None, **settings):
    """The results of `ops(graph, *tensors)`, on the CPU."""
    graph = Graph(io_data_type=dtype or buffers[0].dtype, **settings)
    pack = {graph.tensor_like(buffer): buffer for buffer in (one.to(DEVICE) for one in buffers)}
    outputs = [output.set_output(True) for output in ops(graph, *pack)]
    tier.build(graph)
    results = graph.execute(pack)
    return [results[output].cpu() for output in outputs]


@pytest.mark.parametrize(("dtype", "tolerance"), [(FP32, 2e-6), (FP64, 1e-14)], ids=str)
def test_every_mode(tier, dtype, tolerance):
    x = torch.cat([torch.linspace(-6, 6, 60), torch.tensor([-0.1, -1e-3, 1e-9, 0.02, 0.11])])
    operands = [x.to(dtype), (x * 0.3 + 2.1).to(dtype), x.abs().to(dtype)]

    def chosen(method, x, other, positive):
        return (positive if method in POSITIVE_ONLY else x, other)[: METHODS[method][0]]

    def ops(graph, *tensors):
        return [getattr(graph, m)(*chosen(m, *tensors), **METHODS[m][2]) for m in METHODS]

    for method, found in zip(METHODS, run(tier, ops, *operands), strict=True):
        exact = chosen(method, *(one.to(FP64, copy=True).requires_grad_() for one in operands))
        expected = METHODS[method][1](*exact).detach().to(dtype)
        assert torch.allclose(found, expected, rtol=tolerance, atol=tolerance), method


@pytest.mark.parametrize("as_epilogue", [False, True])
def test_activations_at_the_extremes(tier, as_epilogue):
    points = torch.tensor(EXTREMES).half()[:, None]
    functions = {name: function for name, (function, _) in ACTIVATIONS.items()}

    def ops(graph, x, identity):
        x = graph.matmul(x, identity) if as_epilogue else graph.add(x, graph.mul(identity, 0.0))
        results = [getattr(graph, name)(x, **ACTIVATIONS[name][1]) for name in functions]
        return [*results, graph.relu(x), graph.max(x, 1.0), graph.max(1.0, x), graph.min(1.0, x)]

    x = points.double().expand(8, 8)
    one = torch.ones_like(x)
    expected = [f(x) for f in functions.values()] + [
        x.relu(),
        *[x.maximum(one)] * 2,
        x.minimum(one),
    ]
    if as_epilogue:
        buffers = points.repeat(1, 8), torch.eye(8).half()
    else:
        buffers = points, torch.ones(8).half()
    for found, wanted in zip(run(tier, ops, *buffers, dtype=FP32), expected, strict=True):
        torch.testing.assert_close(found, wanted.float(), equal_nan=True)


@pytest.mark.parametrize("divisor", [3.0, -41.0, 2 - 2**-23, 1e-30, 1e30, 0.0, torch.inf])
def test_division_by_a_number_is_correctly_rounded(tier, divisor):
    special = torch.tensor([0.0, -0.0, torch.inf, -torch.inf, torch.nan, 3e38])
    x = torch.cat([torch.randn(20001) * 1000, special])
    (found,) = run(tier, lambda g, x: [g.div(x, divisor)], x)
    expected = (x.double() / torch.tensor(divisor).double()).float()
    torch.testing.assert_close(found, expected, rtol=0, atol=0, equal_nan=True)


def test_integers_stay_exact(tier):
    big = torch.tensor([2**53 + 1, -(2**40) - 3, 7])
    found = run(
        tier,
        lambda g, x: [g.add(x, 1), g.mod(x, 5), g.cmp_eq(x, 2**53), g.max(x, 2**33), g.div(x, 2)],
        big,
        compute_data_type=FP64,
    )
    expected = [big + 1, big.fmod(5), 0 * big, big.clamp(min=2**33), (big.double() / 2).long()]
    assert [t.tolist() for t in found] == [t.tolist() for t in expected]


@pytest.mark.parametrize("dtype", [torch.int8, torch.uint8, torch.int32, torch.int64], ids=str)
def test_floats_become_integers_by_truncation_and_saturate(tier, dtype):
    x, limits = (
        torch.tensor([2.9, -0.9, 1e30, -1e30, torch.inf, torch.nan, 127.5]),
        torch.iinfo(dtype),
    )
    (found,) = run(tier, lambda g, x: [g.identity(x)], x, dtype=dtype)
    assert found.tolist() == [2, 0, limits.max, limits.min, limits.max, 0, 127]


@pytest.mark.parametrize(
    "data_type", [narrow.E4M3, narrow.E5M2, narrow.E4M3_FNUZ, narrow.E5M2_FNUZ], ids=str
)
def test_fp8_rounds_to_nearest_even_and_saturates(tier, data_type):
    sizes = torch.from_numpy(narrow.sizes_of(data_type)).float()
    ties = (sizes[1:] + sizes[:-1]) / 2
    x = torch.cat([sizes, ties, ties * (1 + 2**-23), ties * (1 - 2**-23), torch.tensor([1e9])])
    x = torch.cat([x, -x])
    (found,) = run(tier, lambda g, x: [g.identity(x)], x, dtype=data_type)
    assert (narrow.codes_in(found) == narrow.nearest_codes(x.numpy(), data_type)).all()


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fnuz, torch.float8_e5m2fnuz], ids=str)
def test_fnuz_has_no_infinity_and_one_nan(tier, dtype):
    x = torch.tensor([torch.inf, -torch.inf, torch.nan, -torch.nan, -0.0])
    (found,) = run(tier, lambda g, x: [g.identity(x)], x, dtype=dtype)
    assert narrow.codes_in(found).tolist() == [0x7F, 0xFF, 0x80, 0x80, 0]


@pytest.mark.parametrize("data_type", narrow.TORCH_TYPES, ids=str)
def test_every_byte_decodes(tier, data_type):
    codes = torch.arange(256).to(torch.uint8).view(narrow.TORCH_TYPES[data_type])
    (found,) = run(tier, lambda g, x: [g.identity(x)], codes, dtype=FP32)
    expected = torch.from_numpy(narrow.VALUES[data_type]).float()
    torch.testing.assert_close(found, expected, rtol=0, atol=0, equal_nan=True)


def test_scalars_keep_their_digits_in_double(tier):
    graph = Graph(io_data_type=FP64, intermediate_data_type=FP64)
    x, gain = graph.tensor([1]), graph.tensor([1], is_pass_by_value=True)
    y = graph.mul(graph.add(x, 0.1), gain).set_output(True)
    tier.build(graph)
    for value in (0.3, 0.0):
        found = graph.execute({x: torch.tensor(1.0, dtype=FP64, device=DEVICE), gain: value})[y]
        assert found.item() == 1.1 * value


def test_an_index_on_an_axis_that_is_broadcast_later_is_zero(tier):
    def ops(graph, row, whole):
        return [graph.add(graph.gen_index(row, 0), graph.add(graph.gen_index(row, 1), whole))]

    (found,) = run(tier, ops, torch.zeros(1, 3), torch.zeros(2, 3))
    assert found.tolist() == [[0, 1, 2]] * 2


def test_layouts_that_differ(tier):
    twin = Twin()
    a, b = twin.input([3, 70, 2, 66], order=(0, 2, 3, 1)), twin.input([70, 1, 66], gap=3, shift=1)
    twin.output(twin.op("sub", a, b, dtype=BF16), order=(2, 0, 1, 3), gap=1)
    twin.check(tier)


@pytest.mark.parametrize("mode", REDUCTIONS, ids=lambda mode: mode.name)
def test_every_reduction(tier, mode):
    twin = Twin()
    values = torch.randn(3, 5, 7, device=DEVICE)
    values[1, 2, 3] = 0
    x = twin.given(values)
    for axes in ([2], [0, 1], [0, 2]):
        twin.output(twin.reduce(x, mode, axes))
    twin.check(tier)


@pytest.mark.parametrize("mode", REDUCTIONS, ids=lambda mode: mode.name)
def test_a_reduction_passes_nan_on(tier, mode):
    x = torch.tensor([[-2, torch.nan, -3], [-2, -1, -3]])
    (found,) = run(tier, lambda g, x: [g.reduction(x, mode=mode).set_dim([2, 1])], x)
    torch.testing.assert_close(found[:, 0], REDUCTIONS[mode](x, 1), equal_nan=True)


@pytest.mark.parametrize("name", ["ADD", "MIN", "MAX", "MUL"])
def test_an_integer_reduction_is_exact(tier, name):
    x, mode = torch.tensor([[2**30 + 1, 2**29 + 1, 3], [-5, -6, -7]]), ReductionMode[name]
    (found,) = run(tier, lambda g, x: [g.reduction(x, mode=mode).set_dim([2, 1])], x)
    assert torch.equal(found[:, 0], REDUCTIONS[mode](x, 1))


@pytest.mark.parametrize(
    ("dims", "axes"), [([50001], [0]), ([9000, 5], [0]), ([2, 40000], [1])], ids=str
)
def test_a_long_reduction_is_cut_into_parts(triton_tier, many_sms, dims, axes):
    twin = Twin()
    x = twin.output(twin.op("neg", twin.input(dims)))
    twin.output(twin.op("add", twin.reduce(x, ReductionMode.NORM2, axes), 1.0))
    assert len(twin.check(triton_tier).kernels) == 2


def test_views_are_free_unless_they_must_be_copies(tier):
    twin = Twin()
    x = twin.view("reshape", twin.input([6, 40]), [2, 3, -1])
    x = twin.view(
        "slice", twin.view("transpose", x, [2, 0, 1]), [slice(1, None, 3), slice(-1, None)]
    )
    twin.output(twin.op("neg", x))
    assert len(twin.check(tier).kernels) == 1
    assert (x.tensor.dim, x.tensor.stride[::2]) == ([13, 1, 3], [3, 40])
    twin.output(twin.view("reshape", x, [3, 13]))
    twin.check(tier)


@pytest.mark.gpu
def test_more_elements_than_32_bits_count(triton_tier):
    x = torch.zeros(2**31 + 5, dtype=torch.int8, device=DEVICE)
    x[-1] = 3
    graph = Graph(io_data_type=torch.int8)
    y = graph.add(source := graph.tensor_like(x), 1).set_output(True)
    total = graph.reduction(y, mode=ReductionMode.ADD).set_dim([1]).set_data_type(torch.int64)
    total.set_output(True)
    triton_tier.build(graph)
    results = graph.execute({source: x})
    assert (results[y][-2:].tolist(), results[total].item()) == ([1, 4], 2**31 + 8)
