"""What a graph means when its tensors are edited, shared, or given wrong values."""

import copy
import functools
import pickle

import pytest
import torch

from hipdnn_py import ConvFpropAttributes, DataType, Graph, HipdnnError, ReductionMode, Tensor
from hipdnn_py.pytorch import as_function
from tests.support.memory import DEVICE

BF16, FP16, FP32 = torch.bfloat16, torch.float16, torch.float32
t = Graph.tensor


def result_of(graph, **buffers):
    """Builds it again, and gives its one output."""
    graph.build("cpu")
    (result,) = graph.execute(buffers).values()
    return result


# Inference starts afresh


@pytest.mark.parametrize(
    "carried",
    [lambda graph: graph, copy.deepcopy, lambda graph: pickle.loads(pickle.dumps(graph))],
    ids=["itself", "a copy", "a pickle"],
)
def test_dims_are_inferred_again(carried):
    graph = Graph(io_data_type=FP32)
    magnitudes = graph.abs(t([4, 2], name="x"))
    graph.reduction(magnitudes, mode=ReductionMode.ADD).set_dim([1, 2]).set_output(True)
    assert result_of(graph, x=torch.ones(4, 2)).tolist() == [[4, 4]]
    graph = carried(graph)
    graph.find_tensor("x").set_dim([1, 2])
    assert result_of(graph, x=torch.ones(1, 2)).tolist() == [[1, 1]]


def test_strides_are_inferred_again():
    graph, values = Graph(io_data_type=FP32), torch.randn(3, 5)
    x = t([4, 2], name="x")
    y = graph.neg(graph.transpose(x, [1, 0])).set_output(True)
    graph.build("cpu")
    x.set_dim([3, 5])
    assert torch.equal(result_of(graph, x=values), -values.T)
    assert (x.stride, y.stride) == ([5, 1], [1, 5])
    x.set_stride([1, 3]).set_dim([2, 5])
    assert graph.validate().is_good()
    assert (x.stride, y.stride) == ([1, 3], [2, 1])


def test_types_are_inferred_again():
    graph = Graph()
    x = t([2], name="x")
    inner = graph.neg(x)
    y = graph.neg(inner).set_output(True)
    assert graph.set_io_data_type(FP16).validate().is_good()
    graph.set_io_data_type(torch.float64)
    values = torch.tensor([1e300, 1 + 1e-12], dtype=torch.float64)
    assert torch.equal(result_of(graph, x=values), values)
    x.set_data_type(torch.int32)
    assert result_of(graph, x=torch.tensor([2**24 + 1, 0]).int()).tolist() == [2**24 + 1, 0]
    x.set_data_type(FP32)
    assert result_of(graph, x=torch.tensor([0.5, 0])).tolist() == [0.5, 0]
    inner.set_output(True)
    assert graph.validate().is_good()
    assert inner.data_type is y.data_type is DataType.DOUBLE


def test_a_value_that_the_user_repeats_or_edits_in_place_is_kept():
    graph = Graph(io_data_type=BF16)
    x = t([4, 4])
    h = graph.gelu(x)
    assert graph.validate().is_good()
    h.set_data_type(h.data_type).stride[0] = 8
    graph.matmul(h, x)
    assert graph.validate().is_good()
    assert (h.data_type, h.stride) == (DataType.FLOAT, [8, 1])


def test_a_failed_validation_leaves_nothing_behind():
    graph = Graph(io_data_type=FP32)
    x = t([2, 3])
    y = graph.matmul(graph.neg(x), t([4, 5]))
    assert "a's columns" in graph.validate().err_msg
    x.set_dim([2, 4])
    assert "a's columns" not in graph.to_dot()
    assert graph.validate().is_good()
    assert y.dim == [2, 5]


def test_a_score_modifier_is_inferred_again():
    graph = Graph(io_data_type=FP32)
    q, gain = t([1, 1, 2, 4], name="q"), t([1], None, torch.int32, name="gain")

    def score_mod(inner, scores):
        return inner.mul(inner.gen_index(scores, 3), inner.neg(gain))

    graph.sdpa(q, q, q, score_mod=score_mod)[0].set_output(True)
    graph.build("cpu")
    q.set_dim([1, 1, 4, 4])
    gain.set_data_type(FP32)
    found = result_of(graph, q=torch.eye(4)[None, None], gain=torch.tensor([0.5]))
    torch.testing.assert_close(found[0, 0, 0], (-0.5 * torch.arange(4)).softmax(0))


# A built graph has one meaning


def scaling():
    graph, x, c = Graph(io_data_type=FP32), t([1], name="x"), Tensor().set_value(2.0)
    return graph, x, c, graph.mul(x, c).set_output(True)


def test_edits_wait_for_the_next_build():
    graph, x, c, y = scaling()
    graph.build("cpu")
    before, one = (graph.to_json(), graph.to_dot()), torch.ones(1)
    c.set_value(5.0)
    y.set_data_type(FP16).set_name("y")
    graph.set_name("edited")
    assert graph.validate().is_good()
    assert graph.execute({x: one})[y] == as_function(graph, [x], y)(one) == 2
    assert (graph.to_json(), graph.to_dot()) == before
    found = result_of(graph, x=one)
    assert (found, found.dtype) == (5, FP16)
    assert result_of(Graph.from_json(graph.to_json()), x=one) == 5


def test_a_failed_build_keeps_the_earlier_meaning():
    graph, x, c, y = scaling()
    graph.build("cpu")
    before = graph.to_json()
    c.set_value(5.0)
    with pytest.raises(HipdnnError, match="no backend"):
        graph.build("cpu", "none")
    assert (graph.execute({x: torch.ones(1)})[y], graph.to_json()) == (2, before)


def test_a_graph_that_is_not_built_follows_every_edit():
    graph, x, c, y = scaling()
    y.set_data_type(DataType.FP6_E2M3)
    graph.create_execution_plans("cpu")
    with pytest.raises(HipdnnError, match="not implemented"):
        graph.build("cpu")
    y.set_data_type(FP32)
    assert graph.check_support().is_good()
    c.set_value(3.0)
    assert as_function(graph, [x], y)(torch.ones(1)) == 3
    c.set_value(5.0)
    assert result_of(Graph.from_json(graph.to_json()), x=torch.ones(1)) == 5
    graph.build_plans()
    assert graph.execute({x: torch.ones(1)})[y] == 5


def test_the_lists_of_an_attributes_object_are_copied():
    graph, attributes = Graph(io_data_type=FP32), ConvFpropAttributes(stride=[1])
    y = graph.conv_fprop(t([1, 1, 9]), t([1, 1, 3]), attributes)
    attributes.stride[0] = 2
    assert graph.validate().is_good()
    assert y.dim == [1, 1, 7]


def test_each_score_modifier_of_a_loop_has_its_own_variable(tier):
    graph, values = Graph(io_data_type=FP32), torch.randn(1, 1, 4, 8, device=DEVICE)
    q, outputs = graph.tensor_like(values), {}
    for c in (0.5, 3.0):
        outputs[c], _ = graph.sdpa(q, q, q, score_mod=lambda g, s: g.mul(s, c))  # noqa: B023
        outputs[c].set_output(True)
    tier.build(graph)
    results = graph.execute({q: values})
    for gain, o in outputs.items():
        x = values.double()
        expected = (x @ x.mT * gain / 8**0.5).softmax(-1) @ x
        torch.testing.assert_close(results[o], expected.float())


def test_a_score_modifier_is_called_once():
    graph, calls = Graph(io_data_type=FP32), []
    q = t([1, 1, 4, 8])
    o, _ = graph.sdpa(q, q, q, score_mod=lambda g, s: calls.append(s.dim) or g.tanh(s))
    assert calls == [[1, 1, 4, 4]]
    o.set_output(True)
    graph.build("cpu")
    as_function(graph, [q], o)(torch.ones(q.dim, requires_grad=True)).sum().backward()
    pickle.loads(pickle.dumps(graph)).build("cpu")
    assert len(calls) == 1


# Refusals


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda g, x: g.abs("x"), "input_0 is of type str; it must be a graph tensor"),
        (lambda g, x: g.matmul(x, torch.ones(1, 1)), "b is of type Tensor"),
        (lambda g, x: g.abs(x, name=5), "name is of type int"),
        (lambda g, x: g.reshape(x, 8), "must be a sequence"),
        (lambda g, x: g.elu(x, elu_alpha=10**400), "too large for a float"),
        (lambda g, x: g.sdpa(x, x, x, score_mod=lambda inner, s: inner.abs("s")), "of type str"),
        (lambda g, x: x.set_name(5), "name is of type int"),
        (lambda g, x: x.set_uid("x"), "uid is of type str"),
        (lambda g, x: x.set_uid(1.5), "uid is of type float"),
        (lambda g, x: x.set_is_virtual("no"), "is_virtual is of type str"),
        (lambda g, x: x.set_is_pass_by_value(None), "is_pass_by_value is of type NoneType"),
        (lambda g, x: x.set_alignment("16"), "alignment is of type str"),
        (lambda g, x: x.set_ragged_offset(torch.ones(2)), "ragged_offset is of type Tensor"),
        (lambda g, x: x.set_ragged_offset_multiplier(0.5), "multiplier is of type float"),
        (lambda g, x: x.set_stride([1] * 33), "33 axes; the limit is 32"),
        (lambda g, x: g.tensor([2] * 100_000), "100,000 axes; the limit is 32"),
        (lambda g, x: g.tensor([1], name=5), "name is of type int"),
        (lambda g, x: g.set_name(5), "name is of type int"),
        (lambda g, x: g.set_strict_hipdnn("yes"), "strict_hipdnn is of type str"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refused_call_changes_nothing(call, cause):
    graph, x, _, y = scaling()
    graph.build("cpu")
    with pytest.raises(HipdnnError, match=cause) as raised:
        call(graph, x)
    assert len(raised.value.err_msg) < 200
    assert graph.execute({x: torch.ones(1)})[y] == 2
    assert result_of(graph, x=torch.ones(1)) == 2


def test_a_constant_must_fit_a_type_that_it_gets_later():
    graph, _, c, _ = scaling()
    c.set_value(2.5).set_data_type(torch.int32)
    assert "2.5 does not fit INT32" in graph.validate().err_msg


def test_a_huge_name_makes_no_huge_message():
    graph = Graph()
    graph.abs(t([1], name="x" * 10**5), name="n" * 10**5)
    message = graph.validate().err_msg
    assert "has no data type" in message and len(message) < 1000


# Tensors of several graphs


def negation(x, **settings):
    graph = Graph(**{"io_data_type": FP32} | settings)
    y = graph.neg(x).set_output(True)
    graph.build("cpu")
    return graph, y


def test_tensors_of_two_graphs_meet_in_a_third():
    a, b, one = t([1]), t([1]), torch.ones(1)
    (first, minus_a), (second, minus_b) = negation(a), negation(b)
    saved, old_uid = second.to_json(), b.uid
    third = Graph(io_data_type=FP32)
    total = functools.reduce(third.sub, [a, b, minus_a, minus_b]).set_output(True)
    third.build("cpu")
    pack = {tensor.uid: 2**at * one for at, tensor in enumerate([a, b, minus_a, minus_b])}
    assert third.execute(pack)[total] == 1 - 2 - 4 - 8
    assert first.execute({a.uid: one})[minus_a] == -1
    assert second.execute({b: one})[minus_b] == second.execute({old_uid: one})[minus_b] == -1
    assert second.to_json() == saved
    with pytest.raises(HipdnnError, match="no uid or name in this graph"):
        second.execute({b.uid: one})


def test_a_uid_that_the_user_sets_displaces_one_that_a_build_gave():
    x = t([1])
    graph, y = negation(x)
    z = graph.add(y, t([1], uid=x.uid)).set_output(True)
    graph.build("cpu")
    assert graph.execute({x: torch.ones(1), 0: torch.zeros(1)})[z] == -1


def test_an_input_takes_each_graphs_type_and_a_result_keeps_its_own():
    x = t([1])
    (first, in_fp16), (second, in_bf16) = (negation(x, io_data_type=d) for d in (FP16, BF16))
    assert first.execute({x: torch.ones(1, dtype=FP16)})[in_fp16] == -1
    assert second.execute({x: torch.ones(1, dtype=BF16)})[in_bf16] == -1
    third, y = negation(in_fp16)
    assert third.execute({in_fp16: torch.ones(1, dtype=FP16)})[y] == -1
