"""Quantizing bit for bit, the padding of scales, and matmuls on block-scaled operands."""

import attrs
import numpy as np
import pytest
import torch

from hipdnn_py import DataType, Graph, HipdnnError, mx_scale_dims
from tests.support import narrow
from tests.support.harness import on_hopper
from tests.support.memory import DEVICE
from tests.support.narrow import E4M3, E5M2, E8M0, FP4, INT4
from tests.support.twin import Twin

BF16, FP16, FP32 = torch.bfloat16, torch.float16, torch.float32
# TensileLite's cases: M, N, K and batch, then the padded M, N and count of blocks.
PADDING = [
    (128, 256, 256, 1, 128, 256, 8), (64, 128, 512, 1, 64, 128, 16),
    (80, 64, 256, 1, 96, 64, 8), (1, 64, 256, 1, 32, 64, 8),
    (128, 50, 256, 1, 128, 64, 8), (128, 128, 300, 1, 128, 128, 16),
    (128, 128, 32, 1, 128, 128, 8), (80, 50, 300, 1, 96, 64, 16),
    (16, 48, 256, 1, 32, 64, 8), (48, 16, 256, 1, 64, 32, 8),
    (48, 48, 256, 1, 64, 64, 8), (112, 176, 256, 1, 128, 192, 8),
    (240, 112, 512, 1, 256, 128, 16), (17, 33, 256, 1, 32, 64, 8),
    (33, 17, 256, 1, 64, 32, 8), (63, 63, 256, 1, 64, 64, 8),
    (97, 129, 256, 1, 128, 160, 8), (3, 5, 256, 1, 32, 32, 8),
    (10, 34, 256, 1, 32, 64, 8), (50, 100, 256, 1, 64, 128, 8),
    (66, 2, 256, 1, 96, 32, 8), (7, 26, 256, 1, 32, 32, 8),
    (99, 50, 256, 1, 128, 64, 8), (80, 50, 300, 3, 96, 64, 16),
]  # fmt: skip
FORMATS = {
    "mxfp4": (32, FP4, E8M0),
    "mxfp8": (32, E4M3, E8M0),
    "mxfp8_e5m2": (32, E5M2, E8M0),
    "fnuz": (32, DataType.FP8_E4M3_FNUZ, E8M0),
    "nvfp4": (16, FP4, E4M3),
    "mxint8": (32, DataType.INT8, E8M0),
    "int4": (6, INT4, E4M3),
}


def quantized(tier, x, axis, block_size, value_type, scale_type, **options):
    graph = Graph()
    source = graph.tensor_like(x)
    y, scale = graph.block_scale_quantize(source, block_size=block_size, axis=axis, **options)
    y.set_data_type(value_type).set_output(True)
    scale.set_data_type(scale_type).set_output(True)
    tier.build(graph)
    results = graph.execute({source: x})
    for buffer in results.values():
        buffer.view({1: torch.uint8, 2: torch.int16, 4: torch.int32}[buffer.itemsize]).fill_(85)
    graph.execute({source: x, **results})
    return y, results[y], results[scale]


def assert_bit_exact(tier, x, axis, block_size, *types, round_scale_down=False, **options):
    y, values, scales = quantized(
        tier, x.to(DEVICE), axis, block_size, *types, round_scale_down=round_scale_down, **options
    )
    codes, scale_codes = narrow.quantize(
        x.float().numpy(), axis, block_size, *types, round_scale_down
    )
    if types[0] in (FP4, INT4):
        codes = narrow.codes_in(narrow.packed(codes, y.stride.index(1)))
    np.testing.assert_array_equal(narrow.codes_in(values), codes)
    assert scales.shape == mx_scale_dims(x.shape, axis, block_size)
    padding = [
        (0, padded - size) for padded, size in zip(scales.shape, scale_codes.shape, strict=True)
    ]
    np.testing.assert_array_equal(narrow.codes_in(scales), np.pad(scale_codes, padding))


def hard_values(block_size, value_type):
    """A block in each row: scales of every size, ties, exact maxima, zeros, infinities and NaN."""
    sizes = torch.from_numpy(narrow.sizes_of(value_type)).float()
    ties = (sizes[1:] + sizes[:-1]) / 2
    rows = ties[torch.randint(len(ties), (24, block_size))] * torch.randn(24, block_size).sign()
    rows[:, 0] = sizes[-1] * torch.tensor([1, 1 + 2**-23, 1 - 2**-23, 1.1]).repeat(6)
    spread = torch.randn(70, block_size) * torch.exp2(torch.linspace(-149, 125, 70))[:, None]
    special = torch.ones(5, block_size)
    special[0], special[1:, 1] = 0, torch.tensor([torch.inf, -torch.inf, torch.nan, 3.4e38])
    return torch.cat([rows, rows / 64, spread, special])


@pytest.mark.parametrize("name", FORMATS)
def test_quantize_is_bit_exact(tier, name):
    block_size, *types = FORMATS[name]
    assert_bit_exact(tier, hard_values(block_size, types[0]), 1, block_size, *types)


@pytest.mark.parametrize("name", ["mxfp4", "mxfp8", "mxfp8_e5m2"])
def test_the_ocp_rule_is_bit_exact(tier, name):
    block_size, *types = FORMATS[name]
    x = hard_values(block_size, types[0])
    assert_bit_exact(tier, x, 1, block_size, *types, round_scale_down=True)


@pytest.mark.parametrize(("round_scale_down", "expected"), [(False, 8), (True, 6)])
def test_seven_in_fp4(tier, round_scale_down, expected):
    x = torch.full([1, 32], 7.0, device=DEVICE)
    _, values, scales = quantized(tier, x, 1, 32, FP4, E8M0, round_scale_down=round_scale_down)
    assert narrow.VALUES[FP4][values[0, 0].item() % 16] * scales[0, 0].float().item() == expected


@pytest.mark.sweep
@pytest.mark.parametrize("name", ["mxfp4", "mxfp8"])
@pytest.mark.parametrize(("axis", "transpose"), [(2, False), (1, False), (1, True), (0, False)])
def test_any_axis_and_a_ragged_last_block(tier, name, axis, transpose):
    x = torch.randn([45 if at == axis else size for at, size in enumerate((3, 5, 7))]).bfloat16()
    assert_bit_exact(tier, x, axis, *FORMATS[name], transpose=transpose)


@pytest.mark.parametrize("dtype", [FP32, BF16, FP16], ids=str)
def test_a_float_scale_is_rounded_up(tier, dtype):
    x = torch.randn(40, 256, device=DEVICE) * torch.logspace(-6, 2, 40, device=DEVICE)[:, None]
    _, values, scales = quantized(tier, x, 1, 128, E4M3, dtype)
    wanted = (x.view(40, 2, 128).abs().amax(-1).double() / 448).float()
    scales = scales[:40, :2]
    assert ((scales >= wanted) & (scales.nextafter(0 * scales) < wanted)).all()
    expected = narrow.nearest_codes((x / scales.repeat_interleave(128, 1)).cpu().numpy(), E4M3)
    np.testing.assert_array_equal(narrow.codes_in(values), expected)


def test_mx_scale_dims():
    assert mx_scale_dims([3, 80, 300], -1, 32) == (3, 96, 16)
    assert mx_scale_dims([3, 300, 50], 1, 32) == (3, 16, 64)
    for arguments, cause in ((([4, 4], 2, 32), "axis is 2"), (([4, 4], 0, 0), "must be positive")):
        with pytest.raises(HipdnnError, match=cause):
            mx_scale_dims(*arguments)


def scaled(twin, dims, axis, name="mxfp4", padded=True, dtype=FP32):
    """An operand that is dense along `axis`. The padding of its scales is NaN."""
    block_size, value_type, scale_type = FORMATS[name]
    needed = list(dims)
    needed[axis] = -(-dims[axis] // block_size)
    codes = np.full(mx_scale_dims(dims, axis, block_size) if padded else needed, 255)
    one = 127 if scale_type is E8M0 else 56
    codes[tuple(map(slice, needed))] = torch.randint(one - 9, one + 4, needed).numpy()
    values, scales = twin.random_codes(dims, value_type, axis), twin.coded(codes, scale_type, axis)
    return twin.dequantize(values, scales, [1, block_size][:: 1 if axis == -1 else -1], dtype)


@pytest.mark.sweep(6)
@pytest.mark.parametrize(("m", "n", "k", "batch", "padded_m", "padded_n", "blocks"), PADDING)
def test_padded_scales(tier, m, n, k, batch, padded_m, padded_n, blocks, fusing):
    graph = Graph(io_data_type=BF16)
    a, b = graph.tensor([batch, m, k]), graph.tensor([batch, k, n], [k * n, 1, k])
    _, a_scale = graph.block_scale_quantize(a, block_size=32)
    _, b_scale = graph.block_scale_quantize(b, block_size=32, axis=1)
    assert graph.validate().is_good()
    assert (a_scale.dim, b_scale.dim) == ([batch, padded_m, blocks], [batch, blocks, padded_n])
    assert a_scale.stride == [padded_m * blocks, blocks, 1]
    assert b_scale.stride == [padded_n * blocks, 1, blocks]

    twin = Twin()
    twin.output(twin.matmul(scaled(twin, a.dim, -1), scaled(twin, b.dim, -2)))
    assert len(twin.check(tier).kernels) == 1


@pytest.mark.sweep
@pytest.mark.parametrize("name", ["mxfp4", "mxfp8", "nvfp4"])
@pytest.mark.parametrize("side", "ab")
@pytest.mark.parametrize("padded", [True, False])
def test_one_scaled_operand(tier, name, side, padded, fusing):
    twin = Twin()
    a = scaled(twin, [2, 136, 352], -1, name, padded) if side == "a" else twin.input([2, 20, 352])
    b = scaled(twin, [1, 352, 136], -2, name, padded) if side == "b" else twin.input([2, 352, 24])
    twin.output(twin.matmul(a, b, FP32), gap=4)
    graph = twin.check(tier)
    assert len(graph.kernels) == 1
    assert f"runs on {tier.name}_matmul" in graph.explain()
    assert "bf16 products" in graph.explain()


@pytest.mark.parametrize(("name", "dtype"), [("nvfp4", FP16), ("mxfp4", FP32)], ids=str)
def test_float16_activations(tier, name, dtype):
    twin = Twin()
    twin.output(
        twin.matmul(twin.input([9, 96], FP16), scaled(twin, [96, 40], -2, name, dtype=dtype), FP32)
    )
    twin.check(tier)


def test_a_last_block_that_is_not_full_on_the_fast_kernel(tier):
    twin = Twin()
    weights = scaled(twin, [320, 72], -2)
    values, scales = twin.pack
    twin.pack[values] = twin.pack[values][:151]
    for tensor in (values, weights.tensor):
        tensor.set_dim([301, 72])
    twin.pack[scales][10:].view(torch.uint8).fill_(255)
    weights = type(weights)(weights.tensor, weights.value[:301], weights.bound[:301])
    twin.output(twin.matmul(twin.input([20, 301], gap=3), weights, FP32))
    assert f"runs on {tier.name}_matmul" in twin.check(tier).explain()


@pytest.mark.parametrize("block", [[128, 1], [128, 128], [512, 1]], ids=str)
def test_int4_weights_with_16_bit_scales(tier, block):
    twin = Twin()
    scales = twin.input([-(-384 // block[0]), -(-136 // block[1])], FP16)
    weights = twin.dequantize(twin.random_codes([384, 136], INT4, -2), scales, block, FP16)
    twin.output(twin.matmul(twin.input([5, 384], FP16), weights, FP32))
    assert f"runs on {tier.name}_matmul" in twin.check(tier).explain()


@pytest.mark.parametrize("codes", [[8, 250, 255, 127], [8, 60, 126, 127], [8, 127, 128, 129]])
def test_extreme_scales_in_a_matmul(tier, codes):
    codes = np.array([codes * 2])
    twin = Twin()
    values = twin.coded(np.tile(np.arange(32)[:, None] % 16, 8), FP4, -2)
    weights = twin.dequantize(values, twin.coded(codes, E8M0, -2), [32, 1])
    c = twin.output(twin.matmul(twin.given(torch.eye(32, device=DEVICE).bfloat16()), weights, FP32))
    tier.build(twin.graph)
    found = twin.graph.execute(twin.pack)[c.tensor]
    torch.testing.assert_close(found.double(), c.value, rtol=0, atol=0, equal_nan=True)


def test_negative_scales_are_exponents(tier):
    graph = Graph(io_data_type=FP32)
    x, scale = graph.tensor([1, 4]), graph.tensor([1, 2])
    y = graph.block_scale_dequantize(x, scale, block_size=2, is_negative_scale=True).set_output(
        True
    )
    tier.build(graph)
    pack = {x: torch.ones(1, 4, device=DEVICE), scale: torch.tensor([[3.0, -1]], device=DEVICE)}
    assert graph.execute(pack)[y].tolist() == [[0.125, 0.125, 2, 2]]


def test_pytorchs_fp4_type_and_a_transposed_view(tier):
    twin, codes = Twin(), torch.randint(16, (24, 64)).numpy()
    buffer = narrow.packed(codes, 1).view(torch.float4_e2m1fn_x2)
    weights = twin.given(buffer, torch.from_numpy(narrow.VALUES[FP4][codes]))
    assert (weights.tensor.dim, weights.tensor.stride) == ([24, 64], [64, 1])
    weights = twin.view(
        "transpose", twin.view("slice", weights, [slice(1, None), slice(2, None)]), (1, 0)
    )
    twin.output(twin.matmul(twin.input([8, 62]), weights, FP32))
    twin.check(tier)


@pytest.mark.gpu
@pytest.mark.parametrize(("m", "both"), [(12, False), (700, False), (1100, True)])
def test_large_scaled_matmuls(triton_tier, m, both):
    twin = Twin()
    a = scaled(twin, [m, 2080], -1, "mxfp8") if both else twin.input([m, 2080])
    twin.output(twin.matmul(a, scaled(twin, [2080, 18000], -2)), gap=8)
    assert "on B: dequantize" in twin.check(triton_tier).explain()


@on_hopper
@pytest.mark.sweep
@pytest.mark.parametrize(("name", "dtype"), [("mxfp4", BF16), ("nvfp4", FP16), ("mxint8", BF16)])
@pytest.mark.parametrize(("rows", "tile"), [(1, 8), (8, 8), (13, 16), (60, 64)])
@pytest.mark.parametrize("result_order", [(0, 1), (1, 0)])
def test_few_rows_on_hopper(tier, name, dtype, rows, tile, result_order):
    """There are more work tiles than SMs, and more K tiles than stages."""
    twin = Twin()
    weights = scaled(twin, [1312, 17000], -2, name, dtype=FP16 if dtype is FP16 else FP32)
    twin.output(twin.matmul(twin.input([rows, 1312], dtype), weights, BF16), order=result_order)
    graph = twin.check(attrs.evolve(tier, tiling=f"swapped_{tile}x128"))
    assert "runs on hopper_matmul" in graph.explain()


@on_hopper
@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_weights_times_few_columns_on_hopper(tier, order):
    twin = Twin()
    x = twin.input([1312, 8], order=order)
    twin.output(twin.matmul(scaled(twin, [17000, 1312], -1), x, BF16))
    assert "runs on hopper_matmul" in twin.check(tier).explain()


@on_hopper
def test_few_rows_share_a_long_k_on_hopper(tier):
    twin = Twin()
    twin.output(twin.matmul(twin.input([3, 32800]), scaled(twin, [32800, 136], -2), BF16))
    main, _ = twin.check(attrs.evolve(tier, tiling="swapped_8x128")).kernels
    assert main.signature.split_k > 1
