"""With `batch_invariant=True`, a row has the same bits alone, in a batch, and when decoded."""

import math

import pytest
import torch

from hipdnn_py import Graph, HipdnnError, ReductionMode, Size
from tests.support.memory import DEVICE, integers, randn

pytestmark = pytest.mark.usefixtures("_quick_interpreter")

FP32 = torch.float32


@pytest.fixture(autouse=True)
def _products_as_on_tensor_cores(monkeypatch):
    """They treat all rows of a tile alike, and NumPy's float32 product does not."""
    if DEVICE == "cpu":
        from triton.runtime import interpreter

        def dot(builder, a, b, sums, *_):
            product = a.data.astype("float64") @ b.data.astype("float64")
            return interpreter.TensorHandle(
                (product + sums.data).astype("float32"), sums.dtype.scalar
            )

        monkeypatch.setattr(interpreter.InterpreterBuilder, "create_dot", dot)


@pytest.fixture
def run(many_sms):
    """Results are float32, so that no rounding hides a difference."""

    def run(declare, *buffers, is_invariant=True):
        graph = Graph(batch_invariant=is_invariant)
        pack = {graph.tensor_like(buffer): buffer for buffer in buffers}
        result = declare(graph, *pack).set_output(True).set_data_type(FP32)
        graph.build(backend="triton", target=many_sms)
        return graph.execute(pack)[result]

    return run


def assert_rows_keep_their_bits(run, declare, x, *others):
    whole = run(declare, x, *others)
    for rows in (slice(0, 1), slice(len(x) - 3, None)):
        assert torch.equal(run(declare, x[rows], *others), whole[rows])
    usual = run(declare, x, *others, is_invariant=False)
    torch.testing.assert_close(whole, usual, rtol=1e-4, atol=1e-3)


@pytest.mark.sweep(1)
@pytest.mark.parametrize("dtype", [torch.bfloat16, FP32], ids=str)
def test_matmul(run, dtype):
    x, weight = randn(600, 1024, dtype=dtype), randn(1024, 64, dtype=dtype)
    assert_rows_keep_their_bits(run, Graph.matmul, x, weight)


def test_without_it_a_long_row_changes_with_the_batch(run):
    x = randn(70 if DEVICE == "cpu" else 700, 100_000, dtype=FP32)  # They fill the target.
    alone, whole = (run(NORMS["sum"], one, is_invariant=False) for one in (x[:2], x))
    assert not torch.equal(alone, whole[:2])


NORMS = {
    "layer": lambda graph, x: graph.layernorm(x)[0],
    "rms": lambda graph, x: graph.rmsnorm(x)[0],
    "softmax": lambda graph, x: graph.softmax(x, axis=1),
    "sum": lambda graph, x: graph.reduction(x, mode=ReductionMode.ADD, axis=1),
}


@pytest.mark.sweep(5)
@pytest.mark.parametrize("is_by_columns", [False, True])
@pytest.mark.parametrize("length", [7, 1000, 20_001])
@pytest.mark.parametrize("name", NORMS)
def test_norms_and_reductions(run, name, length, is_by_columns):
    x = randn(length, 9, dtype=FP32).T if is_by_columns else randn(9, length, dtype=FP32)
    assert_rows_keep_their_bits(run, NORMS[name], x)


def test_sums_keep_their_accuracy_and_their_special_values(run):
    x = randn(8, 300, dtype=FP32) * torch.tensor([1e-38, 1e-20, 1, 1e36, *[1] * 4])[:, None].to(
        DEVICE
    )
    x[4, 7], x[5, 9], x[6, :2], x[7] = math.inf, math.nan, x.new_tensor([math.inf, -math.inf]), 0
    found, expected = run(NORMS["sum"], x), x.double().sum(1, keepdim=True).float()
    torch.testing.assert_close(found, expected, rtol=1e-5, atol=0, equal_nan=True)


def test_an_experts_row_does_not_depend_on_the_other_tokens(run):
    token, weight = randn(1, 200, 256), randn(3, 256, 32)
    whole = run(Graph.moe_grouped_matmul, token, weight, integers([0, 33, 150]).view(3))
    alone = run(Graph.moe_grouped_matmul, token[:, 99:100], weight, integers([0, 0, 1]).view(3))
    assert torch.equal(alone, whole[:, 99:100])


@pytest.mark.sweep(1)
@pytest.mark.parametrize("window", [None, (150, 0)])
def test_decoding_gives_the_bits_of_the_prefill(run, window):
    def attention(graph, q, k, v, queries=None, keys=None, table=None):
        lengths = {"seq_len_q": queries, "seq_len_kv": keys}
        pages = {"page_table_k": table, "page_table_v": table}
        return graph.sdpa(
            q, k, v, causal_mask_bottom_right=True, window=window, **lengths, **pages
        )[0]

    q, k, v = randn(2, 2, 320, 32), randn(2, 1, 320, 32), randn(2, 1, 320, 32)
    prefilled = run(attention, q, k, v)
    for first, end in ((0, 1), (299, 300), (200, 290)):
        chunk = run(attention, q[1:, :, first:end], k[1:, :, :end], v[1:, :, :end])
        assert torch.equal(chunk, prefilled[1:, :, first:end])

    tokens = torch.stack([q[0, :, 70:71], q[1, :, 311:312]])
    pools = (one.reshape(40, 1, 16, 32) for one in (k, v))
    table = torch.arange(40, dtype=torch.int32, device=DEVICE).view(2, 1, 20, 1)
    decoded = run(attention, tokens, *pools, integers([1, 1]), integers([71, 312]), table)
    assert torch.equal(decoded, torch.stack([prefilled[0, :, 70:71], prefilled[1, :, 311:312]]))


def layer(rows):
    graph = Graph(io_data_type=torch.bfloat16, batch_invariant=True)
    x = graph.rmsnorm(graph.tensor([rows, 4096]))[0] @ graph.tensor([4096, 4096])
    q, cache = graph.reshape(x, [1, 32, rows, 128]), graph.tensor([1, 8, 9000, 128])
    graph.sdpa(q, cache, cache, causal_mask_bottom_right=True)[0].set_output(True)
    return graph


def test_hopper_gets_the_same_tiles_for_any_number_of_rows():
    def tilings(rows):
        graph = Graph.from_json(layer(rows).to_json())
        graph.create_execution_plans(target="sm_90")
        return [key.algorithm for key in graph.candidates()]

    assert len(tilings(1)) == 3
    assert tilings(1) == tilings(17) == tilings(8192) == tilings(Size("rows"))


def test_what_cannot_keep_the_promise_is_refused():
    with pytest.raises(HipdnnError, match="the reference backend has no batch-invariant kernels"):
        layer(1).build(backend="reference")
    with pytest.raises(HipdnnError, match="a tier of its own"):
        layer(1).build(backend="triton", tier="portable")
    graph = Graph(io_data_type=FP32, batch_invariant=True)
    graph.conv_fprop(graph.tensor([1, 4, 8, 8]), graph.tensor([4, 4, 3, 3])).set_output(True)
    with pytest.raises(HipdnnError, match="no batch-invariant engine for this op"):
        graph.build(backend="triton")
    graph = Graph(io_data_type=torch.float64, batch_invariant=True)
    NORMS["sum"](graph, graph.tensor([4, 8])).set_output(True)
    with pytest.raises(HipdnnError, match="no float64 sum"):
        graph.build(backend="triton")
