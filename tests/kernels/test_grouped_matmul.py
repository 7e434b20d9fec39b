"""The grouped matmul's segments, types and epilogues, against float64."""

import itertools
import math

import attrs
import pytest
import torch

from hipdnn_py import Graph, HipdnnError, MoeGroupedMatmulMode, OffsetKind, Size
from tests.support import narrow
from tests.support.against_pytorch import check, run
from tests.support.harness import on_hopper
from tests.support.memory import DEVICE, randn
from tests.support.twin import Twin, order_of

BF16, FP16, FP32, FP64 = torch.bfloat16, torch.float16, torch.float32, torch.float64
# For 150 rows. The first leaves rows over at either end, and each has an expert with none.
OFFSETS = [[3, 70, 70, 140], [0, 0, 1, 150], [150], [0], [*range(0, 150, 4), 149, 149]]


def integers(values, dtype=torch.int32):
    return torch.tensor(values, dtype=dtype, device=DEVICE)


def by_expert(offsets, rows, kind=OffsetKind.STARTS):
    """A matrix of [experts, rows, 1], which is 1 where the row is the expert's."""
    bounds = {"STARTS": [*offsets, rows], "ENDS": [0, *offsets], "BOUNDS": offsets}[kind.name]
    row = torch.arange(rows, device=DEVICE)
    return torch.stack([(a <= row) & (row < b) for a, b in itertools.pairwise(bounds)])[..., None]


def forward(token, weight, offsets, kind=OffsetKind.STARTS):
    return ((token * by_expert(offsets, token.shape[1], kind)) @ weight).sum(0, keepdim=True)


def backward(doutput, token, offsets, kind=OffsetKind.STARTS):
    return (token * by_expert(offsets, token.shape[1], kind)).mT @ doutput


def product(
    twin, a, b, offsets, kind=OffsetKind.STARTS, dtype=BF16, oracle=forward, slack=2.0**-19
):
    method = (
        twin.graph.moe_grouped_matmul if oracle is forward else twin.graph.moe_grouped_matmul_bwd
    )
    given = offsets if hasattr(offsets, "tensor") else twin.given(integers(offsets))
    tensor = method(a.tensor, b.tensor, given.tensor, offset_kind=kind)
    values = given.value.int().tolist()
    return twin.contracted(tensor, lambda x, y: oracle(x, y, values, kind), a, b, dtype, slack)


@pytest.mark.sweep(4)
@pytest.mark.parametrize("kind", OffsetKind)
@pytest.mark.parametrize("offsets", OFFSETS, ids=lambda offsets: str(offsets[:4]))
@pytest.mark.parametrize("letter", "rc")
def test_both_directions(tier, offsets, kind, letter):
    experts = len(offsets)
    if kind is OffsetKind.BOUNDS:
        offsets = [offsets[0] // 2, *offsets]

    def layout(twin, *dims):
        return twin.input(dims, order=order_of(letter, 3))

    twin = Twin()
    c = product(twin, twin.input([1, 150, 72]), layout(twin, experts, 72, 40), offsets, kind)
    twin.output(c, gap=8)
    twin.check(tier)

    twin = Twin()
    operands = twin.input([1, 150, 40]), twin.input([1, 150, 72])
    twin.output(product(twin, *operands, offsets, kind, FP32, backward), order=order_of(letter, 3))
    twin.check(tier)


@pytest.mark.sweep(1)
@pytest.mark.parametrize("tiling", ["16x128", "128x256", "32x32"])
def test_many_tiles_in_several_panels(triton_tier, tiling):
    tier = type(triton_tier)("portable")
    for oracle, a_dims, b_dims in (
        (forward, [1, 2500, 16], [3, 16, 272]),
        (backward, [1, 50, 272], [1, 50, 2200]),
    ):
        twin = Twin()
        twin.output(
            product(twin, twin.input(a_dims), twin.input(b_dims), [1, 20, 33], oracle=oracle)
        )
        graph = twin.graph
        graph.create_execution_plans(DEVICE, "triton", tier=tier.name)
        graph.pin(graph.candidates()[0], tile=[*map(int, tiling.split("x")), 32], warps=[8])
        assert tiling in twin.check(tier).kernels[-1].identifier


@pytest.mark.sweep(2)
@pytest.mark.parametrize("dtype", [FP16, FP32, FP64, torch.float8_e4m3fn], ids=str)
def test_types(tier, dtype):
    twin, result_type = Twin(), FP64 if dtype is FP64 else FP32
    slack = {FP64: 2.0**-48, torch.float8_e4m3fn: 2.0**-13}.get(dtype, 2.0**-19)
    a, b = twin.input([1, 150, 48], dtype), twin.input([4, 48, 24], dtype, order=[0, 2, 1])
    twin.output(product(twin, a, b, OFFSETS[0], dtype=result_type, slack=slack))
    twin.check(tier)


def test_mxfp4_weights_are_decoded_in_the_kernel(tier, fusing):
    twin = Twin()
    weight = twin.random_codes([4, 128, 24], narrow.FP4, dense_axis=1)
    scales = twin.random_codes([4, 4, 24], narrow.E8M0, dense_axis=1)
    weight = twin.dequantize(weight, scales, [32, 1])
    twin.output(product(twin, twin.input([1, 150, 128]), weight, OFFSETS[0]))
    text = twin.check(tier).explain()
    assert text.count("runs on") == 1 and "with bf16 products" in text


def block_scaled(twin, dims, value_type=narrow.FP4):
    experts, k, n = dims
    values = twin.random_codes(dims, value_type, dense_axis=1)
    scales = twin.random_codes([experts, k // 32, n], narrow.E8M0, dense_axis=1)
    return twin.dequantize(values, scales, [32, 1])


@on_hopper
@pytest.mark.sweep
@pytest.mark.parametrize("tokens_in_tile", [8, 16, 32, 64, 128, 256])
@pytest.mark.parametrize("value_type", [narrow.FP4, narrow.E4M3], ids=str)
@pytest.mark.parametrize("n", [1000, 333])  # TMA cannot store the second.
@pytest.mark.parametrize("has_residual", [False, True])
def test_block_scaled_weights_on_hopper(tier, tokens_in_tile, value_type, n, has_residual):
    """Each block takes several tiles. Rows are left over at either end, and one expert has none."""
    twin, offsets = Twin(), [3, 700, 700, 701, 2900, 5000]
    weight, token = block_scaled(twin, [5, 608, n], value_type), twin.input([1, 5300, 608])
    result = product(twin, token, weight, offsets, OffsetKind.BOUNDS, FP32)
    other = twin.input([1, 5300, n] if has_residual else [n])
    twin.output(twin.op("add", result, other, dtype=BF16))
    graph = twin.check(attrs.evolve(tier, tiling=f"swapped_{tokens_in_tile}x128"))
    assert "runs on hopper_mixed_grouped_matmul" in graph.explain()


def test_block_scaled_weights_keep_a_nan_in_its_row_and_show_wrong_offsets(tier):
    twin = Twin()
    token, offsets = twin.input([1, 40, 64]), twin.given(integers([2, 10, 30]))
    result = product(twin, token, block_scaled(twin, [3, 64, 24]), offsets)
    twin.output(result)
    tier.build(twin.graph)
    twin.pack[token.tensor][0, [1, 10]] = math.nan
    has_nan = twin.graph.execute(twin.pack)[result.tensor][0].isnan().any(1)
    assert has_nan.nonzero().flatten().tolist() == [10]
    twin.pack[offsets.tensor][1] = 31
    assert twin.graph.execute(twin.pack)[result.tensor].isnan().all()


@pytest.mark.parametrize("is_joined", [True, False])
def test_swiglu_is_an_epilogue(tier, fusing, is_joined):
    twin = Twin()
    token, offsets = twin.input([1, 150, 72]), twin.given(integers(OFFSETS[0]))
    if is_joined:
        both = product(twin, token, twin.input([4, 72, 160], order=[0, 2, 1]), offsets)
        halves = ([slice(None), slice(None), slice(first, first + 80)] for first in (0, 80))
        gate, up = (twin.view("slice", both, half) for half in halves)
    else:
        gate, up = (product(twin, token, twin.input([4, 72, 80]), offsets) for _ in range(2))
    twin.output(twin.op("mul", twin.op("swish", gate), up, dtype=BF16))
    text = twin.check(tier).explain()
    assert text.count("runs on") == 1 and "twice" in text


def test_matmuls_with_other_offsets_are_not_joined(tier, fusing):
    twin = Twin()
    token = twin.input([1, 150, 16])
    gate, up = (product(twin, token, twin.input([4, 16, 16]), one) for one in OFFSETS[:2])
    twin.output(twin.op("mul", gate, up))
    assert "twice" not in twin.check(tier).explain()


def both_directions(graph, token, weight, offsets):
    output = graph.moe_grouped_matmul(token, weight, offsets)
    return output, graph.moe_grouped_matmul_bwd(token, token, offsets)


def test_one_experts_nan_reaches_no_other(tier):
    token, weight = randn(1, 40, 16), randn(3, 16, 16)
    token[0, :2], token[0, 12], weight[2] = math.nan, math.inf, math.nan
    _, (output, dweight) = run(tier, both_directions, token, weight, integers([2, 10, 30]))
    is_finite = output[0].isfinite().all(1).tolist()
    assert is_finite == [row < 30 and row != 12 for row in range(40)] and not output[0, :2].any()
    assert dweight.isfinite().flatten(1).all(1).tolist() == [True, False, True]


@pytest.mark.sweep(2)
@pytest.mark.parametrize("offsets", [[0, 9, 8], [-1, 2, 3], [0, 5, 41], [0, 1, 2**32 + 2]], ids=str)
def test_wrong_offsets_give_nan(tier, offsets):
    buffers = randn(1, 40, 16), randn(3, 16, 16), integers(offsets, torch.int64)
    assert all(one.isnan().all() for one in run(tier, both_directions, *buffers)[1])
    with pytest.raises(HipdnnError, match=r"offset \d is -?\d+; it must be from \d to 40"):
        run(tier, both_directions, *buffers, check_lengths=True)


def routing(tokens, top_k, experts):
    """The offsets, and each row's token and choice."""
    chosen = torch.rand(tokens, experts, device=DEVICE).topk(top_k).indices.flatten()
    by_row, order = chosen.sort()
    offsets = torch.searchsorted(by_row, torch.arange(experts, device=DEVICE))
    return offsets.int(), *((one.int().view(1, -1, 1)) for one in (order // top_k, order % top_k))


def test_a_whole_layer_with_its_gradients(tier):
    offsets, index, choice = routing(tokens=21, top_k=2, experts=5)

    def ours(graph, x, up, down, scores, offsets, index, choice):
        hidden = graph.moe_grouped_matmul(x, up, offsets, index, mode=MoeGroupedMatmulMode.GATHER)
        options = {"mode": MoeGroupedMatmulMode.COMBINE, "top_k": 2, "top_k_scores": scores}
        return graph.moe_grouped_matmul(graph.silu(hidden), down, offsets, index, choice, **options)

    def theirs(x, up, down, scores, offsets, index, choice):
        index, choice, offsets = index.flatten().long(), choice.flatten().long(), offsets.tolist()
        rows = forward(torch.nn.functional.silu(forward(x[:, index], up, offsets)), down, offsets)
        return torch.zeros_like(x).index_add(1, index, rows * scores[:, index, choice, None])

    floats = [randn(*dims, dtype=FP32) for dims in ([1, 21, 8], [5, 12, 8], [5, 12, 8], [1, 21, 2])]
    check(tier, ours, theirs, floats[0], floats[1].mT, *floats[2:], offsets, index, choice)


def test_scatter_and_the_gradients_of_the_weights_gradient(tier):
    offsets, index, choice = routing(tokens=9, top_k=3, experts=4)

    def ours(graph, x, dy, offsets, index, choice):
        dweight = graph.moe_grouped_matmul_bwd(dy, x, offsets)
        options = {"mode": MoeGroupedMatmulMode.SCATTER, "top_k": 3}
        return graph.moe_grouped_matmul(x, dweight, offsets, index, choice, **options)

    def theirs(x, dy, offsets, index, choice):
        rows = forward(x, backward(dy, x, offsets.tolist()), offsets.tolist())
        return rows[:, (index * 3 + choice).flatten().argsort()]

    floats = randn(1, 27, 8, dtype=FP32), randn(1, 27, 5, dtype=FP32)
    check(tier, ours, theirs, *floats, offsets, index, choice)


def test_a_choice_past_top_k_is_not_taken_for_another_token(tier):
    def declare(graph, *tensors):
        return graph.moe_grouped_matmul(*tensors, mode=MoeGroupedMatmulMode.SCATTER, top_k=2)

    routes = (integers(one).view(1, 4, 1) for one in ([0, 0, 0, 1], [0, 1, 2, 1]))
    _, (output,) = run(tier, declare, randn(1, 4, 8), randn(1, 8, 8), integers([0]), *routes)
    assert output.isnan().all()


def test_any_number_of_rows_runs_on_one_graph(tier):
    graph = Graph(io_data_type=FP32)
    tensors = graph.tensor([1, Size("rows"), 8]), graph.tensor([3, 8, 8])
    tensors += (graph.tensor([3, 1, 1], data_type=torch.int32),)
    results = [one.set_output(True) for one in both_directions(graph, *tensors)]
    tier.build(graph)
    for rows in (50, 1, 300, 0):
        token, weight, offsets = (
            randn(1, rows, 8, dtype=FP32),
            randn(3, 8, 8, dtype=FP32),
            [0, rows // 3, rows],
        )
        buffers = token, weight, integers(offsets).view(3, 1, 1)
        found = graph.execute(dict(zip(tensors, buffers, strict=True)))
        expected = forward(token, weight, offsets), backward(token, token, offsets)
        torch.testing.assert_close([found[one] for one in results], expected, atol=1e-4, rtol=1e-5)


@pytest.mark.gpu
def test_a_cuda_graph_replays_with_new_offsets(tier):
    token, weight, offsets = randn(1, 150, 64), randn(4, 64, 64), integers(OFFSETS[0])
    graph = Graph(io_data_type=BF16)
    pack = {graph.tensor_like(one): one for one in (token, weight, offsets)}
    output = graph.moe_grouped_matmul(*pack).set_output(True)
    tier.build(graph)
    graph.execute(pack)
    with torch.cuda.graph(captured := torch.cuda.CUDAGraph()):
        found = graph.execute(pack)[output]
    offsets.copy_(integers(OFFSETS[1]))
    captured.replay()
    expected = forward(token.double(), weight.double(), OFFSETS[1])
    torch.testing.assert_close(found.double(), expected, atol=1e-3, rtol=2**-8)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"token": [6, 8]}, r"it needs \[1, rows, width\]"),
        ({"weight": [2, 8, 4]}, r"weight needs \[3, 8, N\]"),
        ({"first_token_offset": [3, 1]}, r"it needs \[E\] or \[E, 1, 1\]"),
        ({"token_index": [1, 6, 1]}, "the mode NONE takes no token_index"),
        ({"mode": "GATHER"}, "the mode GATHER needs token_index"),
        ({"mode": "SCATTER", "token_index": [1, 6, 1], "token_ks": [1, 6, 1]}, "top_k is 0"),
    ],
)
def test_what_does_not_fit_is_named(changes, message):
    graph = Graph(io_data_type=BF16)
    given = {"token": [1, 6, 8], "weight": [3, 8, 4], "first_token_offset": [3]} | changes
    mode = MoeGroupedMatmulMode[given.pop("mode", "NONE")]
    tensors = {
        port: graph.tensor(dims, data_type=BF16 if port in ("token", "weight") else torch.int32)
        for port, dims in given.items()
    }
    with pytest.raises(HipdnnError, match=message):
        graph.moe_grouped_matmul(**tensors, mode=mode).set_output(True)
        graph.build()
