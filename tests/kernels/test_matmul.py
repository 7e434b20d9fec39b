"""Matmul's types, layouts and sizes, against float64."""

import itertools
from unittest import mock

import pytest
import torch

from hipdnn_py import Graph, Size
from tests.support import narrow
from tests.support.memory import DEVICE
from tests.support.twin import Twin, order_of

BF16, FP16, FP32, FP64 = torch.bfloat16, torch.float16, torch.float32, torch.float64
E4M3, E5M2 = torch.float8_e4m3fn, torch.float8_e5m2


def product_of(a_dims, b_dims, types=(BF16,) * 3, layouts="rcr", gap=0, shift=0, **options):
    twin, rank = Twin(), len(a_dims)
    a, b = (
        twin.input(dims, dtype, order=order_of(letter, rank), gap=gap, shift=shift)
        for dims, dtype, letter in zip((a_dims, b_dims), types, layouts, strict=False)
    )
    c = twin.matmul(a, b, types[2], **options)
    twin.output(c, order=order_of(layouts[2], rank), gap=gap or 8, shift=shift)
    return twin


def runs_on(graph, tier):
    return f"runs on {tier.name}_matmul" in graph.explain()


@pytest.mark.sweep
@pytest.mark.parametrize("layouts", [*map("".join, itertools.product("rc", repeat=3))])
@pytest.mark.parametrize("sizes", [(136, 72, 200), (8, 264, 72)], ids=str)
def test_every_layout(tier, layouts, sizes):
    m, n, k = sizes
    graph = product_of([m, k], [k, n], layouts=layouts).check(tier)
    assert runs_on(graph, tier)
    assert tier.name == "reference" or graph.kernels[0].identifier.startswith(f"bf16_{layouts}_")


@pytest.mark.parametrize(
    ("types", "products", "suits_hopper"),
    [
        ((FP16, FP16, FP16), "fp16", True),
        ((BF16, BF16, FP32), "bf16", True),
        ((FP32, FP32, FP32), "fp32", False),
        ((FP64, FP64, FP64), "fp64", False),
        ((FP16, BF16, FP32), "tf32", False),
        ((FP32, BF16, BF16), "fp32", False),
        ((BF16, torch.int8, BF16), "bf16", True),
        ((torch.uint8, FP16, FP32), "fp16", True),
        ((BF16, E4M3, BF16), "bf16", True),
        ((E5M2, FP16, FP16), "fp16", True),
        ((E4M3, E4M3, BF16), "fp16", True),
        ((E5M2, E4M3, FP32), "fp16", True),
        ((BF16, BF16, E4M3), "bf16", True),
        ((torch.float8_e5m2fnuz, torch.float8_e4m3fnuz, FP32), "fp16", False),
        ((BF16, torch.float8_e4m3fnuz, torch.float8_e4m3fnuz), "bf16", False),
    ],
    ids=str,
)
def test_types(tier, types, products, suits_hopper, fusing):
    slack = {"slack": 2.0**-48} if types[0] is FP64 else {}
    if tier.name == "hopper" and {*types[:2]} <= {E4M3, E5M2}:
        slack = {"slack": 2.0**-13}  # What FP8 tensor cores keep of a sum.
    graph = product_of([70, 272], [272, 88], types, **slack).check(tier)
    assert f"with {products} products" in graph.explain()
    assert runs_on(graph, tier) or not suits_hopper


@pytest.mark.parametrize("dtype", [torch.int8, torch.uint8, torch.int32], ids=str)
def test_integers_are_exact(tier, dtype):
    product_of([70, 2064], [2064, 40], (dtype, torch.int8, torch.int32), slack=0).check(tier)


def integer_product(tier, op, a, b, dtype, **options):
    graph = Graph(io_data_type=dtype)
    pack = {graph.tensor_like(buffer): buffer for buffer in (a.to(DEVICE), b.to(DEVICE))}
    result = getattr(graph, op)(*pack, **options).set_output(True)
    tier.build(graph)
    return graph.execute(pack)[result].cpu()


def any_integers(dims, dtype):
    limits = torch.iinfo(dtype)
    values = torch.randint(limits.min, limits.max, dims, dtype=dtype)
    values.view(-1)[:2] = torch.tensor([limits.min, limits.max])
    return values


@pytest.mark.parametrize(
    ("a", "b", "dtype", "expected"),
    [
        ([2**53 + 1], [1], torch.int64, 2**53 + 1),
        ([2**30 + 1, -(2**30)], [2**30 + 1, 2**30 + 2], torch.int32, 1),
        ([2**30, 5], [4, 1], torch.int32, 2**31 - 1),
    ],
    ids=["int64", "int32 that cancels", "int32 that saturates"],
)
def test_wide_integers_are_exact(tier, a, b, dtype, expected):
    a, b = torch.tensor([a], dtype=dtype), torch.tensor([b], dtype=dtype)
    assert integer_product(tier, "matmul", a, b.T, dtype).item() == expected


@pytest.mark.parametrize(
    "types",
    [(torch.int64, torch.int64), (torch.int32, torch.int32), (torch.int8, torch.int64)],
    ids=str,
)
def test_int64_results_are_pytorchs_to_the_bit(tier, types):
    a, b = any_integers([5, 19], types[0]), any_integers([19, 3], types[1])
    assert torch.equal(integer_product(tier, "matmul", a, b, torch.int64), a.long() @ b.long())


def test_a_convolution_of_wide_integers_is_exact(tier):
    x, w = any_integers([1, 2, 4, 4], torch.int32), any_integers([2, 2, 3, 3], torch.int32)
    found = integer_product(tier, "conv_fprop", x, w, torch.int64, padding=1)
    assert torch.equal(found, torch.nn.functional.conv2d(x.long(), w.long(), padding=1))


def test_int8_sums_past_float32s_digits(tier):
    twin = Twin()
    full = twin.given(torch.full([1, 2064], 127, dtype=torch.int8, device=DEVICE))
    odd = twin.given(torch.tensor([[0] + [127] * 2063], dtype=torch.int8, device=DEVICE).mT)
    twin.output(twin.matmul(full, odd, torch.int32, slack=0))
    twin.check(tier)


@pytest.mark.sweep
@pytest.mark.parametrize("dtype", [BF16, FP16], ids=str)
@pytest.mark.parametrize(("k", "dense_axis"), [(96, 0), (77, 0), (96, 1)])
def test_packed_int4_weights(tier, dtype, k, dense_axis):
    twin = Twin()
    weights = twin.random_codes([k, 72], narrow.INT4, dense_axis)
    twin.output(twin.matmul(twin.input([20, k], dtype), weights, FP32))
    assert runs_on(twin.check(tier), tier) or (k, dense_axis) != (96, 0)


@pytest.mark.sweep
@pytest.mark.parametrize("sizes", list(itertools.product((1, 24), (1, 40), (1, 72))), ids=str)
@pytest.mark.parametrize("layouts", ["rcr", "crc"])
def test_axes_of_size_one(tier, sizes, layouts):
    m, n, k = sizes
    product_of([m, k], [k, n], layouts=layouts).check(tier)


@pytest.mark.parametrize(
    ("a_batch", "b_batch"),
    [
        ([3], [3]),
        ([3], [1]),
        ([1], [3]),
        ([2, 1], [1, 3]),
        ([2, 6], [2, 2]),
        ([2, 1, 3], [4, 2, 1]),
    ],
    ids=str,
)
def test_batches(tier, a_batch, b_batch):
    product_of([*a_batch, 24, 40], [*b_batch, 40, 16]).check(tier)


def test_a_batch_that_shares_its_weights_becomes_rows(tier):
    twin = Twin()
    c = twin.matmul(twin.input([5, 7, 1, 64]), twin.input([1, 1, 64, 40]))
    twin.output(twin.op("add", c, twin.input([40]), dtype=BF16))
    twin.check(tier)


def test_expanded_operands(tier):
    twin = Twin()
    row, matrix = (torch.randn(dims, device=DEVICE).bfloat16() for dims in ([2, 1, 64], [64, 40]))
    twin.output(
        twin.matmul(twin.given(row.expand(2, 24, 64)), twin.given(matrix.expand(2, 64, 40)))
    )
    twin.output(twin.matmul(twin.input([2, 24, 64]), twin.given(matrix.expand(2, 64, 40))))
    twin.check(tier)


@pytest.mark.parametrize("shift", [1, 2, 3])
def test_misaligned_buffers_after_aligned_ones(tier, shift):
    graph = product_of([40, 64], [64, 48]).check(tier)
    shifted = product_of([40, 64], [64, 48], shift=shift)
    expected = shifted.check(tier) and [*shifted.pack.values()][-1].clone()
    buffers = [*shifted.pack.values()]
    buffers[-1].zero_()
    graph.execute(dict(enumerate(buffers)))
    assert torch.equal(buffers[-1], expected)


def test_float32_is_exact_unless_tf32_is_allowed(tier, fusing):
    numbers = torch.arange(2116.0, device=DEVICE).view(46, 46)
    for allow_tf32, slack in ((False, 0), (True, 2.0**-11)):
        twin = Twin()
        identity = twin.given(torch.eye(46, device=DEVICE))
        twin.output(twin.matmul(identity, twin.given(numbers), FP32, slack, allow_tf32=allow_tf32))
        assert ("tf32 products" in twin.check(tier).explain()) == allow_tf32


def each_candidate(twin, tier):
    tier.build(twin.graph)
    keys = [key for key in twin.graph.candidates() if key.algorithm.tier == tier.name]
    for key in keys:
        twin.graph.pin(key)
        twin.graph.build_plans()
        place = 1 if key.algorithm.scheduler == "streamk" else 0  # Its flags are reset first.
        assert twin.check().kernels[place] == key
    return keys


@pytest.mark.gpu
@pytest.mark.parametrize("sizes", [(2200, 4104, 328), (520, 392, 4104), (12, 3000, 2056)], ids=str)
def test_every_candidate_over_many_tiles(triton_tier, sizes):
    m, n, k = sizes
    twin = Twin()
    c = twin.matmul(twin.input([2, m, k]), twin.input([2, k, n], order=(0, 2, 1)), FP32)
    twin.output(twin.op("add", c, twin.input([n]), dtype=BF16), gap=8)
    assert len(each_candidate(twin, triton_tier)) > 3


@pytest.mark.parametrize("dtype", [BF16, torch.int8], ids=str)
def test_split_k_runs_the_epilogue_on_the_whole_sum(triton_tier, dtype, many_sms):
    twin = Twin()
    c = twin.matmul(
        twin.input([2, 20, 12304], dtype), twin.input([2, 12304, 24], dtype, order=(0, 2, 1)), FP32
    )
    twin.output(twin.op("relu", twin.op("add", c, twin.input([24]))))
    main, last = twin.check(triton_tier).kernels
    assert main.signature.split_k > 1
    assert "reduce_add" in last.identifier


@pytest.mark.gpu
@pytest.mark.parametrize("b_type", [torch.float8_e4m3fn, BF16], ids=str)
def test_many_work_tiles_that_end_within_the_ring_of_stages(triton_tier, b_type):
    types, slack = (torch.float8_e4m3fn, b_type, FP32), 2.0**-13
    product_of([9000, 640], [640, 1024], types, slack=slack).check(triton_tier)


@pytest.mark.parametrize("rows", [48, 80, 208, 1000])
def test_a_size_gets_the_kernel_of_its_exact_length(rows):
    pytest.importorskip("triton")

    def first_choice(m):
        graph = Graph(io_data_type=BF16)
        (graph.tensor([m, 4096]) @ graph.tensor([4096, 4096])).set_output(True)
        graph.create_execution_plans(backend="triton", target="sm_90")
        return graph.candidates()[0]

    with mock.patch("hipdnn_triton.common.support.INTERPRETED", False):
        exact, varying = first_choice(rows), first_choice(Size("rows", rows))
    assert exact.algorithm.tier == "hopper" and varying == exact


@pytest.mark.gpu
def test_odd_sizes(tier):
    product_of([1000, 1001], [1001, 999], (FP16,) * 3, "rrr").check(tier)


@pytest.mark.gpu
def test_large_odd_operands_are_copied_for_the_fast_kernel(triton_tier):
    graph = product_of([1201, 1001], [1001, 1199], layouts="rrr").check(triton_tier)
    assert runs_on(graph, triton_tier)
    assert "B is copied first" in graph.explain()


@pytest.mark.gpu
def test_odd_strides(tier):
    twin = Twin()
    a, b = twin.input([1024, 2048], order=(1, 0)), twin.input([2048, 1953], gap=7920 - 1953)
    twin.output(twin.matmul(a, b))
    twin.check(tier)


@pytest.mark.gpu
def test_a_batch_past_a_grids_second_axis(tier):
    product_of([65536, 4, 16], [65536, 16, 8]).check(tier)


@pytest.mark.gpu
def test_offsets_past_32_bits(triton_tier):
    twin = Twin()
    c = twin.matmul(twin.input([130, 64], gap=2**24 - 64), twin.input([64, 72]))
    twin.output(c, torch.empty_strided((130, 72), (2**24, 1), dtype=BF16, device=DEVICE))
    twin.check(triton_tier)


@pytest.mark.gpu
def test_fp8_error_does_not_grow_with_k(triton_tier):
    twin = Twin()
    a, b = (twin.given((torch.rand(1408, 16384, device=DEVICE) / 2 + 0.5).to(E4M3)) for _ in "ab")
    twin.output(twin.matmul(a, twin.view("transpose", b, (1, 0)), FP32, slack=2.0**-10))
    twin.check(triton_tier)
