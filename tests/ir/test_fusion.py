"""What fuses with what, the workspace, and outputs that overwrite inputs."""

import pytest
import torch
import torch.nn.functional as F

import hipdnn_py as hipdnn
from hipdnn_py import Graph, HipdnnError, ReductionMode
from tests.support import narrow
from tests.support.memory import DEVICE, randn
from tests.support.twin import REDUCTIONS, Twin

BF16, FP32 = torch.bfloat16, torch.float32
pytestmark = pytest.mark.usefixtures("fusing")


def test_prologues_and_an_epilogue_with_many_inputs_and_outputs(tier):
    twin = Twin()
    a = twin.op("swish", twin.op("mul", twin.input([2, 40, 72]), twin.input([72])), dtype=BF16)
    b = twin.op(
        "exp", twin.input([1, 72, 24]), dtype=BF16
    )  # Not 0 at 0: the tail of K needs a mask.
    c = twin.output(twin.matmul(a, b, FP32), gap=4)
    biased = twin.op("add", c, twin.op("mul", twin.input([24]), 0.5))
    twin.output(twin.op("add", twin.op("gelu", biased), twin.input([2, 40, 24]), dtype=BF16), gap=8)
    twin.output(twin.op("cmp_gt", biased, twin.input([40, 1]), dtype=torch.bool))
    assert len(twin.check(tier).kernels) == 1


def test_an_epilogue_with_many_inputs_and_outputs_stays_on_the_fast_kernel(tier):
    twin = Twin()
    c = twin.matmul(twin.input([3, 136, 72]), twin.input([3, 72, 200]), FP32)
    for dims in ([200], [136, 1], [3, 1, 1], [3, 136, 200], [1]):
        c = twin.output(twin.op("add", c, twin.input(dims)), order=(0, 2, 1))
    twin.output(
        twin.op("binary_select", c, -1.0, twin.op("cmp_gt", twin.index(c, 1), twin.index(c, 2)))
    )
    graph = twin.check(tier)
    assert len(graph.kernels) == 1
    assert f"runs on {tier.name}_matmul" in graph.explain()


def test_a_pointwise_subgraph_is_one_kernel_with_its_reduction(tier):
    twin = Twin()
    left = twin.output(twin.op("exp", twin.input([6, 5, 33])))
    right = twin.output(twin.op("sin", twin.input([6, 5, 33], order=(2, 0, 1))))
    mixed = twin.op("mul", twin.op("add", left, right), twin.op("tanh", twin.input([5, 1])))
    mean = twin.reduce(mixed, ReductionMode.AVG, [0, 2])
    twin.output(twin.op("sigmoid", mean, dtype=BF16))
    assert len(twin.check(tier).kernels) == 1


def test_a_result_that_is_stored_between_two_of_its_readers(tier):
    twin = Twin()
    shared = twin.op("neg", twin.input([8, 8]))
    early = twin.op("abs", shared)
    twin.output(twin.view("slice", shared, [slice(1, None)]))
    twin.output(twin.op("add", twin.op("sin", shared), early))
    twin.output(twin.matmul(twin.op("sub", twin.op("tanh", shared), early), twin.input([8, 8])))
    twin.check(tier)


def test_a_norm_from_primitives_is_one_kernel(tier):
    twin = Twin()
    x = twin.op("add", twin.input([64, 256]), twin.input([64, 256]))
    mean = twin.reduce(twin.op("mul", x, x), ReductionMode.AVG, [1])
    twin.output(twin.op("mul", x, twin.op("rsqrt", twin.op("add", mean, 1e-5)), dtype=BF16))
    graph = twin.check(tier)
    assert len(graph.kernels) == 1
    assert graph.get_workspace_size() == 0


def planned(graph):
    graph.build("cpu", "reference")
    return graph.explain()


@pytest.mark.parametrize(("columns", "launches"), [(256, 2), (4096, 3)])
def test_a_prologue_that_would_be_repeated_runs_first(columns, launches):
    graph = Graph(io_data_type=BF16)
    a = graph.relu(graph.tensor([4096, 4096]))
    for _ in range(2):
        graph.matmul(a, graph.tensor([4096, columns])).set_output(True)
    assert ("A is computed first" in planned(graph)) == (launches == 3)
    assert "bf16 products" in graph.explain()
    assert len(graph.kernels) == launches
    assert graph.get_workspace_size() <= 2 * 4096**2 + 256


@pytest.mark.parametrize(("size", "is_copied"), [(64, False), (240, True)])
def test_filters_of_few_channels_are_copied_first_if_the_work_is_long(size, is_copied):
    graph = Graph(io_data_type=BF16)
    x, w = torch.randn(1, 1, size, size).to(BF16), torch.randn(16, 1, 9, 9).to(BF16)
    pack = {graph.tensor_like(buffer): buffer for buffer in (x, w)}
    y = graph.conv_fprop(*pack).set_output(True)
    assert ("to put its filters last" in planned(graph)) == is_copied
    torch.testing.assert_close(
        graph.execute(pack)[y], F.conv2d(x.float(), w.float()).to(BF16), rtol=2**-7, atol=1e-4
    )


@pytest.mark.parametrize(
    ("prologue", "products"),
    [
        (lambda g, x: g.relu(x), "bf16"),
        (lambda g, x: g.max(g.neg(x), x), "bf16"),
        (lambda g, x: g.mul(x, g.cmp_gt(x, 0.5)), "bf16"),
        (lambda g, x: g.leaky_relu(x, 0.1), "fp32"),
        (lambda g, x: g.max(x, 0.1), "fp32"),
        (lambda g, x: g.mul(x, x), "fp32"),
        (lambda g, x: g.mul(x, x).set_data_type(BF16), "bf16"),
    ],
)
def test_products_are_narrow_only_where_that_is_exact(prologue, products):
    graph = Graph(io_data_type=BF16, intermediate_data_type=torch.float32)
    x = graph.tensor([8, 8])
    graph.matmul(prologue(graph, x), x).set_output(True)
    assert f"{products} products" in planned(graph)


@pytest.mark.parametrize(
    "settings", [{}, {"intermediate_data_type": BF16}], ids=["default", "bf16"]
)
def test_a_transformer_block_is_one_plan(tier, settings):
    batch, length, heads, width = 2, 40, 2, 128
    buffers = {"x": randn(batch, length, width)}
    for name, dims in {
        "qkv": (1, 3),
        "out": (1, 1),
        "up": (1, 2),
        "gate": (1, 2),
        "down": (2, 1),
    }.items():
        buffers[name] = randn(1, dims[0] * width, dims[1] * width) / 12
    graph = Graph(io_data_type=BF16, **settings)
    t = {name: graph.tensor_like(buffer, name) for name, buffer in buffers.items()}
    qkv = graph.reshape(graph.matmul(t["x"], t["qkv"]), [batch, length, 3 * heads, -1])
    qkv = graph.transpose(qkv, [0, 2, 1, 3])
    q, k, v = (graph.slice(qkv, [slice(None), slice(n * heads, (n + 1) * heads)]) for n in range(3))
    o, _ = graph.sdpa(q, k, v, causal_mask=True)
    o = graph.reshape(graph.transpose(o, [0, 2, 1, 3]), [batch, length, width])
    h = graph.add(graph.matmul(o, t["out"]), t["x"])
    inner = graph.mul(graph.swish(graph.matmul(h, t["gate"])), graph.matmul(h, t["up"]))
    y = graph.add(graph.matmul(inner, t["down"]), h).set_output(True)
    tier.build(graph)
    assert graph.explain().count("runs on") == 5
    assert graph.explain().count("bf16 products") == 4

    def in_torch(x, qkv, out, up, gate, down):
        q, k, v = (x @ qkv).view(batch, length, 3 * heads, -1).transpose(1, 2).chunk(3, 1)
        o = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        h = o.transpose(1, 2).flatten(2) @ out + x
        return (F.silu(h @ gate) * (h @ up)) @ down + h

    exact = in_torch(**{name: buffer.double() for name, buffer in buffers.items()})
    found, plain = graph.execute(buffers)[y], in_torch(**buffers)
    assert (found - exact).norm() <= 2 * (plain - exact).norm()


@pytest.mark.parametrize(
    ("view", "argument"), [("transpose", [1, 0]), ("reshape", [2, 2, 3]), ("slice", [slice(1, 3)])]
)
def test_a_typed_view_of_an_expanded_tensor_is_a_copy(tier, view, argument):
    twin = Twin()
    seen = twin.view(view, twin.given(randn(1, 3).expand(4, 3)), argument)
    seen.tensor.set_data_type(torch.float32)
    twin.output(twin.op("neg", seen))
    twin.check(tier)


def test_a_reduction_of_one_term_applies_its_mode(tier):
    twin = Twin()
    x = twin.input([1, 5])
    for mode in REDUCTIONS:
        twin.output(twin.reduce(x, mode, [0]))
    twin.check(tier)


def test_a_result_is_written_as_its_view_needs_it(tier):
    twin = Twin()
    c = twin.matmul(twin.input([2, 24, 32]), twin.input([2, 32, 48]))
    heads = twin.view("transpose", twin.view("reshape", c, [2, 3, 8, 48]), [1, 0, 2, 3])
    c = twin.matmul(twin.output(twin.view("reshape", heads, [6, 8, 48])), twin.input([1, 48, 16]))
    swapped = twin.output(twin.view("transpose", c, [1, 0, 2]), gap=8)
    twin.output(twin.op("neg", swapped))
    assert twin.check(tier).explain().count("runs on") == 3


def test_the_workspace_reuses_memory(tier):
    twin = Twin()
    x, turn = twin.input([64, 64]), twin.given(torch.eye(64, device=DEVICE).roll(1, 0).bfloat16())
    first = x = twin.matmul(x, turn, slack=0)
    for _ in range(8):
        x = twin.matmul(x, turn, slack=0)
    twin.output(twin.op("sub", x, first))
    assert twin.check(tier).get_workspace_size() <= 3 * 64 * 64 * 2 + 256


def test_results_that_nothing_reads(tier):
    graph = Graph(io_data_type=FP32)
    x = graph.tensor([4, 32], name="x")
    graph.transpose(x, [1, 0])
    tier.build(graph)
    assert graph.kernels == []
    with pytest.raises(HipdnnError, match="the graph has no output; call set_output"):
        graph.execute({x: torch.ones(4, 32, device=DEVICE)})
    scale = graph.tensor([4, 1], data_type=narrow.E8M0)
    graph.block_scale_dequantize(x, scale, block_size=32)
    tier.build(graph)


@pytest.mark.slow
@pytest.mark.sweep(1)
@pytest.mark.parametrize("kind", ["chain", "ladder", "fan", "anchors"])
def test_ten_thousand_nodes(kind):
    graph = Graph(io_data_type=FP32)
    buffer = torch.eye(4)
    x = previous = start = graph.tensor_like(buffer)
    for number in range(10_000):
        if kind == "anchors":
            x = graph.matmul(x, start) if number % 2 else graph.transpose(x, [1, 0])
        elif kind == "fan":
            x = graph.abs(start).set_output(True)
        else:
            x, previous = graph.max(x, previous if kind == "ladder" else start), x
    x.set_output(True)
    graph.build()
    assert torch.equal(graph.execute({start: buffer})[x], buffer)
    assert len(graph.kernels) <= (5000 if kind == "anchors" else 200)


def test_explain_shows_the_generated_source(triton_tier):
    graph = Graph(io_data_type=FP32)
    x = graph.tensor([4, 4], name='")\nimport os  # x')
    graph.tanh(graph.matmul(x, x, name="a\nname"), name="import sys").set_output(True)
    triton_tier.build(graph)
    explained = graph.explain(source=True)
    assert "nodes 'a\\nname', 'import sys': matmul" in explained
    source = "".join(line for line in explained.splitlines() if line.startswith("  |"))
    assert "primitives.tanh" in source
    assert "import" not in source
    assert "|" not in graph.explain()


def test_a_window_of_bfloat16_is_not_rounded_again(triton_tier):
    graph = Graph(io_data_type=torch.bfloat16)
    graph.max_pool(graph.tensor([1, 8, 6, 6]), [3, 3], stride=2, padding=1).set_output(True)
    triton_tier.build(graph)
    source = graph.explain(source=True)
    assert "primitives.maximum" in source and "through_bfloat16" not in source


def test_a_residual_add_in_place(tier, many_sms):
    for k in (72, 4112):
        twin = Twin()
        residual = twin.input([40, 24])
        c = twin.matmul(twin.input([40, k]), twin.input([k, 24]), FP32)
        twin.output(twin.op("add", c, residual, dtype=BF16), twin.pack[residual.tensor])
        twin.check(tier)


def test_two_outputs_swap_their_inputs(tier):
    twin = Twin()
    a, b = twin.input([50, 70], FP32), twin.input([50, 70], FP32, order=(1, 0))
    twin.output(twin.op("identity", a), twin.pack[b.tensor])
    twin.output(twin.op("neg", b), twin.pack[a.tensor])
    twin.check(tier)


def test_an_update_in_place_with_its_sum(tier):
    twin = Twin()
    x = twin.input([30, 50], FP32)
    updated = twin.output(twin.op("mul", x, 0.5), twin.pack[x.tensor])
    twin.output(twin.reduce(updated, ReductionMode.ADD, [1]))
    assert len(twin.check(tier).kernels) == 1


def test_an_input_that_is_done_with_may_be_overwritten(tier):
    twin = Twin()
    x, w = twin.input([32, 32]), twin.input([32, 32])
    twin.output(twin.matmul(twin.matmul(x, w), w), twin.pack[x.tensor].mT)
    twin.check(tier)


@pytest.mark.parametrize(
    ("ops", "place", "cause"),
    [
        (lambda g, x: g.matmul(x, x), lambda t: t, "needs other elements"),
        (lambda g, x: g.add(g.matmul(x, x), x), lambda t: t, "needs other elements"),
        (lambda g, x: g.add(x, g.transpose(x, [1, 0])), lambda t: t, "needs other elements"),
        (lambda g, x: g.neg(x).set_stride([1, 8]), lambda t: t.mT, "needs other elements"),
        (lambda g, x: g.neg(x), lambda t: t._base[1:], "needs other elements"),
        (
            lambda g, x: [y := g.neg(x), g.matmul(y, x).set_output(True)][0],
            lambda t: t,
            "reads it after",
        ),
    ],
)
def test_an_unsafe_overwrite_is_refused(ops, place, cause):
    graph, memory = Graph(io_data_type=FP32), torch.randn(9, 8)
    x, before = graph.tensor([8, 8], name="x"), memory.clone()
    y = ops(graph, x).set_output(True).set_name("y")
    graph.build("cpu")
    with pytest.raises(HipdnnError, match=f"'x' and tensor 'y' overlap in memory, and .*{cause}"):
        graph.execute({x: memory[:8], y: place(memory[:8])})
    assert torch.equal(memory, before)


def test_lengths_that_the_graph_computes_are_checked():
    graph = Graph(io_data_type=FP32)
    q, given = graph.tensor([1, 1, 4, 8]), graph.tensor([1, 1, 1, 1], data_type=torch.int32)
    lengths = graph.add(given, 1).set_data_type(hipdnn.DataType.INT32)
    graph.sdpa(q, q, q, seq_len_q=lengths, seq_len_kv=given)[0].set_output(True)
    graph.build("cpu")
    pack = {q: torch.ones(1, 1, 4, 8), given: torch.full([1, 1, 1, 1], 4, dtype=torch.int32)}
    with pytest.raises(HipdnnError, match=r"node 'SdpaFwd_1'.*has length 5"):
        graph.execute(pack, check_lengths=True)


@pytest.mark.gpu
def test_a_fused_graph_replays_in_a_cuda_graph(triton_tier):
    twin = Twin()
    x = twin.input([136, 64])
    c = twin.matmul(twin.view("transpose", twin.matmul(x, twin.input([64, 72])), (1, 0)), x)
    buffer = torch.zeros(72, 1, device=DEVICE)
    twin.output(twin.reduce(c, ReductionMode.MAX, [1]), buffer)
    twin.check(triton_tier)
    expected, captured = buffer.clone(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(captured):
        twin.graph.execute(twin.pack)
    buffer.zero_()
    captured.replay()
    assert torch.equal(buffer, expected)
