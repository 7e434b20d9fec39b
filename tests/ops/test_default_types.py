"""The types that results get when the user names none, and the values that follow from them."""

import operator
import random

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import hipdnn_py.cudnn as cudnn
from hipdnn_py import DataType, Graph, ReductionMode
from hipdnn_py.pytorch import as_function
from tests.support.memory import DEVICE

BF16, FP16, FP32, FP64 = torch.bfloat16, torch.float16, torch.float32, torch.float64
INT8, INT32, INT64 = torch.int8, torch.int32, torch.int64
t = Graph.tensor


def run(tier, ops, *buffers, **settings):
    """The result of `ops(graph, *tensors)`. The io type defaults to the first buffer's."""
    graph = Graph(**{"io_data_type": buffers[0].dtype} | settings)
    pack = {graph.tensor_like(buffer): buffer for buffer in (one.to(DEVICE) for one in buffers)}
    output = ops(graph, *pack).set_output(True)
    tier.build(graph)
    return graph.execute(pack)[output].cpu()


def total(graph, x):
    return graph.reduction(x, mode=ReductionMode.ADD).set_dim([1, 1])


def twice_negated(graph, x):
    return graph.neg(graph.neg(x))


# Scalar work


@pytest.mark.parametrize(
    ("values", "dtype", "through_float32"),
    [
        ([1e300, 1 + 1e-12], FP64, [torch.inf, 1.0]),
        ([16777217, -(2**31) + 1], INT32, [16777216, -(2**31)]),
        ([2**53 + 1], INT64, [2**53]),
    ],
    ids=["float64", "int32", "int64"],
)
def test_intermediates_keep_every_digit_unless_told_not_to(tier, values, dtype, through_float32):
    x = torch.tensor(values, dtype=dtype)
    assert run(tier, twice_negated, x).tolist() == values
    assert run(tier, twice_negated, x, intermediate_data_type=FP32).tolist() == through_float32


def test_a_float64_graph_has_no_float32_step(tier):
    def ops(graph, x):
        thirds = graph.div(graph.gen_index(x, 1), 3)
        chosen = graph.binary_select(0.1, 0.7, graph.cmp_gt(x, 0.0))
        product = graph.matmul(graph.add(thirds, chosen), graph.transpose(graph.sin(x), [1, 0]))
        return graph.neg(total(graph, product))

    x = torch.randn(3, 5, dtype=FP64)
    left = torch.arange(5, dtype=FP64) / 3 + torch.full_like(x, 0.1).where(x > 0, 0.7)
    assert run(tier, ops, x).item() == pytest.approx(-(left @ x.sin().T).sum().item(), abs=1e-13)


def test_float64_attention_keeps_its_digits_on_the_way_to_backward():
    graph, x = Graph(io_data_type=FP64), torch.randn(1, 1, 4, 8, dtype=FP64, requires_grad=True)
    q = graph.tensor_like(x)
    o, stats = graph.sdpa(q, q, q, generate_stats=True)
    dv = graph.sdpa_backward(q, q, q, o, q, stats)[2].set_output(True)
    graph.build("cpu")
    expected = (x @ x.mT / 8**0.5).softmax(-1).mT @ x
    torch.testing.assert_close(graph.execute({q: x})[dv], expected, rtol=1e-13, atol=1e-13)


def test_integers_are_exact_on_the_way_to_a_float(tier):
    a, b = torch.tensor([[16777217, 2**30]], dtype=INT32), torch.tensor([[16777216, 4]]).int()
    assert run(tier, Graph.sub, a, b, io_data_type=FP32)[0, 0] == 1
    assert run(tier, Graph.mul, a, b, io_data_type=FP32)[0, 1] == 2**32


def test_sums_of_integers_do_not_wrap(tier):
    x = torch.full([1, 8], 2**30 + 1, dtype=INT32)
    assert run(tier, lambda g, x: g.mod(total(g, x), 1000), x).item() == 8 * (2**30 + 1) % 1000


@pytest.mark.parametrize(
    ("ops", "expected"),
    [
        (lambda g: g.exp(t([4])), "FLOAT"),
        (lambda g: g.mul(t([4]), 0.1), "FLOAT"),
        (lambda g: g.add(t([4]), t([4], None, FP64)), "DOUBLE"),
        (lambda g: g.binary_select(t([4]), 0.0, t([4], None, FP64)), "FLOAT"),
        (lambda g: g.cmp_lt(t([4]), 0.5), "BOOLEAN"),
        (lambda g: g.logical_not(t([4])), "BOOLEAN"),
        (lambda g: g.gen_index(t([4]), 0), "INT32"),
        (lambda g: g.gen_index(t([2**31 + 1]), 0), "INT64"),
        (lambda g: g.add(t([4], None, INT8), t([4], None, INT8)), "INT32"),
        (lambda g: g.add(t([4], None, INT32), 1), "INT32"),
        (lambda g: g.add(t([4], None, INT32), 2**40), "INT64"),
        (lambda g: g.div(t([4], None, INT32), 2), "FLOAT"),
        (lambda g: g.add_square(0, g.gen_index(t([46341]), 0)), "INT32"),
        (lambda g: g.add_square(0, g.gen_index(t([46342]), 0)), "INT64"),
        (lambda g: g.mul(g.gen_index(t([4]), 0), t([4], None, INT32)), "INT64"),
        (lambda g: g.mul(g.gen_index(t([4]), 0), 2**62), "FLOAT"),
        (lambda g: g.pow(2, g.neg(g.gen_index(t([4]), 0))), "FLOAT"),
        (lambda g: g.leaky_relu(t([4], None, INT32), 0.5), "FLOAT"),
        (lambda g: g.relu(t([4], None, INT32), upper_clip=0.5), "FLOAT"),
        (lambda g: g.matmul(t([4, 4], None, INT8), t([4, 4], None, INT8)), "INT32"),
        (lambda g: g.matmul(t([4, 4], None, INT32), t([4, 4], None, INT8)), "INT64"),
        (lambda g: g.reduction(t([4], None, INT8), mode=ReductionMode.AVG).set_dim([1]), "FLOAT"),
    ],
)
def test_the_type_of_a_result(ops, expected):
    graph = Graph(io_data_type=BF16)
    result = ops(graph)
    assert graph.validate().is_good()
    assert result.data_type is DataType[expected]


# Indices and comparisons


@pytest.mark.parametrize("label", [1001, 1024])
def test_a_label_picks_one_element(tier, label):
    def ops(graph, z):
        return total(graph, graph.mul(z, graph.cmp_eq(graph.gen_index(z, 1), label)))

    assert run(tier, ops, torch.ones(1, 2000, dtype=BF16), intermediate_data_type=BF16).item() == 1


@pytest.mark.parametrize("stated", [DataType.NOT_SET, INT32], ids=str)
def test_what_follows_exactly_from_an_index_is_exact(tier, stated):
    def ops(graph, z):
        index = graph.transpose(graph.gen_index(z, 0).set_data_type(stated), [1, 0])
        count = total(graph, graph.cmp_ge(index, 999))
        return graph.mod(graph.add(graph.mul(index, 1103515245), count), 1009)

    found = run(tier, ops, torch.ones(2000, 1), intermediate_data_type=BF16)
    assert found.tolist() == [[(index * 1103515245 + 1001) % 1009 for index in range(2000)]]


EXACT_OPS = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "add_square": lambda a, b: a + b * b,
    "min": np.minimum,
    "max": np.maximum,
    "cmp_lt": lambda a, b: (a < b).astype(int).astype(object),
    "matmul": np.dot,
}


@pytest.mark.parametrize("seed", range(4))
def test_random_arithmetic_on_indices_never_wraps(seed):
    """Against Python's integers. A result may be a float only if its bounds pass 64 bits."""
    draw, z = random.Random(seed), torch.zeros(6, 6)
    for _ in range(15):
        graph = Graph(io_data_type=INT64, intermediate_data_type=BF16)
        source, exact = graph.tensor_like(z), {}
        for axis, index in enumerate(np.indices([6, 6]).astype(object)):
            factor = draw.choice([-(2**29), -46341, 3, 2**15, 2**28])
            exact[graph.mul(graph.gen_index(source, axis), factor)] = index * factor
        for name in draw.choices(list(EXACT_OPS), k=5):
            a, b = draw.choices(list(exact), k=2)
            exact[getattr(graph, name)(a, b)] = EXACT_OPS[name](exact[a], exact[b])
        assert graph.validate().is_good()
        whole = [tensor for tensor in exact if tensor.data_type is DataType.INT32]
        whole += [tensor for tensor in exact if tensor.data_type is DataType.INT64]
        outputs = {graph.identity(tensor).set_output(True): exact[tensor] for tensor in whole}
        graph.build("cpu", "reference")
        results = graph.execute({source: z})
        assert len(outputs) >= 2
        for output, values in outputs.items():
            assert results[output].tolist() == values.tolist()


def test_only_its_own_type_rounds_an_index(tier):
    z, indices = torch.ones(300, dtype=BF16), torch.arange(300)
    assert torch.equal(run(tier, lambda g, z: g.gen_index(z, 0), z), indices.int())
    assert run(tier, lambda g, z: g.gen_index(z, 0), z[:257]).dtype is BF16
    rounded = run(tier, lambda g, z: g.identity(g.gen_index(z, 0).set_data_type(BF16)), z.float())
    assert torch.equal(rounded, indices.bfloat16().float())


def test_indices_in_a_score_modifier_do_not_wrap(tier):
    def score_mod(graph, scores):
        hashed = graph.mod(graph.mul(graph.gen_index(scores, 3), 1103515245), 7)
        slope = graph.pow(2, graph.neg(graph.gen_index(scores, 2)))
        return graph.mul(hashed, slope)

    def ops(graph, q, v):
        return graph.sdpa(q, q, v, score_mod=score_mod)[0]

    q, v, at = torch.zeros(1, 1, 16, 16), torch.eye(16)[None, None], torch.arange(16)
    expected = (at * 1103515245 % 7 * 0.5 ** at[:, None]).softmax(-1)
    torch.testing.assert_close(run(tier, ops, q, v, intermediate_data_type=BF16)[0, 0], expected)


def test_computed_masks_biases_and_lengths_reach_attention(tier):
    def ops(graph, q, v, scores, length):
        rows, columns = graph.gen_index(scores, 0), graph.gen_index(scores, 1)
        options = {"bias": graph.sub(columns, rows), "attn_mask": graph.cmp_le(columns, rows)}
        return graph.sdpa(q, q, v, seq_len_kv=graph.add(length, 1), **options)[0]

    q, v, at = torch.zeros(1, 1, 8, 8), torch.eye(8)[None, None], torch.arange(8.0)
    found = run(tier, ops, q, v, torch.zeros(8, 8), torch.full([1, 1, 1, 1], 4, dtype=INT32))
    expected = (at - at[:, None]).where((at <= at[:, None]) & (at < 5), -torch.inf).softmax(-1)
    torch.testing.assert_close(found[0, 0], expected)


# Computed operands


def computed(graph, dtype=None):
    return graph.gelu(t([8, 8], None, dtype))


def scaled(graph, scale_type=DataType.FP8_E8M0):
    values, scales = t([8, 8], None, DataType.FP8_E4M3), t([8, 1], None, scale_type)
    return graph.block_scale_dequantize(values, scales, block_size=[1, 8])


def indices(graph, last):
    return graph.add(graph.gen_index(t([8, 8]), 0), last - 7)


@pytest.mark.parametrize(
    ("io_type", "operands", "products"),
    [
        (BF16, lambda g: (computed(g), t([8, 8])), "bf16"),
        (FP16, lambda g: (computed(g), computed(g)), "fp16"),
        (FP32, lambda g: (computed(g), t([8, 8], None, BF16)), "bf16"),
        (BF16, lambda g: (t([8, 8], None, FP16), computed(g)), "fp16"),
        (BF16, lambda g: (computed(g), t([8, 8], None, INT8)), "bf16"),
        (BF16, lambda g: (g.transpose(g.reshape(computed(g), [8, 8]), [1, 0]), t([8, 8])), "bf16"),
        (DataType.NOT_SET, lambda g: (computed(g, BF16), computed(g, BF16)), "bf16"),
        (FP32, lambda g: (computed(g), t([8, 8])), "fp32"),
        (BF16, lambda g: (computed(g), t([8, 8], None, FP32)), "fp32"),
        (BF16, lambda g: (computed(g).set_data_type(FP32), t([8, 8])), "fp32"),
        (BF16, lambda g: (g.transpose(t([8, 8], None, FP32), [1, 0]), t([8, 8])), "fp32"),
        (BF16, lambda g: (computed(g, FP64), t([8, 8])), "fp64"),
        (FP16, lambda g: (scaled(g), t([8, 8])), "fp16"),
        (FP16, lambda g: (scaled(g), scaled(g)), "bf16"),
        (BF16, lambda g: (scaled(g, FP32), scaled(g, FP32)), "bf16"),
        (BF16, lambda g: (g.cmp_gt(t([8, 8]), 0.0), t([8, 8])), "bf16"),
        (BF16, lambda g: (g.sub(t([8, 8], None, torch.uint8), 128), t([8, 8])), "bf16"),
        (INT8, lambda g: (g.max(t([8, 8]), 0), t([8, 8])), "int8"),
        (BF16, lambda g: (indices(g, 256), t([8, 8])), "bf16"),
        (BF16, lambda g: (indices(g, 257), t([8, 8])), "fp32"),
    ],
)
def test_the_products_of_computed_operands(io_type, operands, products, fusing):
    graph = Graph(io_data_type=io_type)
    graph.matmul(*operands(graph)).set_data_type(FP32).set_output(True)
    graph.build("cpu", "reference")
    assert f"with {products} products" in graph.explain()
    assert len(graph.kernels) <= 2  # No view became a copy.


@pytest.mark.parametrize("intermediate", [DataType.NOT_SET, FP32], ids=str)
def test_two_layers(tier, intermediate):
    def ops(graph, x, w1, w2):
        return graph.matmul(graph.gelu(graph.matmul(x, w1)), w2).set_data_type(FP32)

    x, w1, w2 = torch.randint(-2, 3, [3, 8, 8]).bfloat16()
    hidden = F.gelu(x.double() @ w1.double())
    expected = hidden.to(FP32 if intermediate is FP32 else BF16).double() @ w2.double()
    found = run(tier, ops, x, w1, w2, intermediate_data_type=intermediate)
    torch.testing.assert_close(found, expected.float(), rtol=1e-5, atol=1e-4)


def test_convolution_and_attention_take_16_bit_operands():
    graph = Graph(io_data_type=FP16)
    x, w = t([1, 8, 4, 4]), t([8, 8, 1, 1])
    convolved = graph.conv_fprop(x, w)
    image = graph.swish(convolved)
    q = graph.conv_fprop(image, w)
    o, stats = graph.sdpa(graph.transpose(q, [0, 1, 3, 2]), x, x, generate_stats=True)
    do = graph.neg(x)
    graph.sdpa_backward(q, x, x, o, do, stats)
    assert graph.validate().is_good()
    assert {tensor.data_type for tensor in (image, q, o, do)} == {DataType.HALF}
    assert {tensor.data_type for tensor in (convolved, stats)} == {DataType.FLOAT}


# What builds on the defaults


def test_gradients_through_default_types():
    buffers = [torch.randn(8, 8, dtype=BF16, requires_grad=True) for _ in range(3)]
    graph = Graph(io_data_type=BF16)
    x, w1, w2 = map(graph.tensor_like, buffers)
    is_kept = graph.cmp_ge(graph.gen_index(x, 1), 2)
    hidden = graph.mul(graph.gelu(graph.matmul(x, w1)), is_kept)
    y = graph.matmul(hidden, w2).set_output(True)
    graph.build("cpu")

    def gradients(layer, dtype):
        inputs = [buffer.to(dtype) for buffer in buffers]
        return torch.stack(torch.autograd.grad(layer(*inputs).square().sum(), inputs)).double()

    def plain(x, w1, w2):
        return (F.gelu(x @ w1) * (torch.arange(8) >= 2)) @ w2

    ours, exact = gradients(as_function(graph, [x, w1, w2], y), BF16), gradients(plain, FP64)
    assert (ours - exact).norm() <= 2 * (gradients(plain, BF16) - exact).norm()


def test_float64_gradients_with_no_intermediate_type():
    x = torch.randn(3, 3, dtype=FP64, requires_grad=True)
    graph = Graph(io_data_type=FP64)
    source = graph.tensor_like(x)
    y = graph.matmul(graph.mul(graph.tanh(source), graph.gen_index(source, 0)), source)
    y.set_output(True)
    graph.build("cpu")
    assert torch.autograd.gradcheck(as_function(graph, [source], y), x, atol=1e-8, rtol=1e-8)


@pytest.mark.parametrize("intermediate", ["NOT_SET", "BFLOAT16"])
def test_the_cudnn_layer_keeps_cudnns_rule(intermediate):
    types = cudnn.data_type
    graph = cudnn.pygraph(io_data_type=types.HALF, intermediate_data_type=types[intermediate])
    x = graph.tensor([1, 8, 8], [64, 8, 1])
    index = graph.gen_index(x, 1)
    mask = graph.cmp_gt(index, x)
    operand = graph.mul(x, mask)
    graph.matmul(operand, x).set_output(True)
    graph.validate()
    expected = types.FLOAT if intermediate == "NOT_SET" else types.BFLOAT16
    assert {tensor.get_data_type() for tensor in (index, mask, operand)} == {expected}
