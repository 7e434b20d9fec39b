"""Graph-level checks and the lifecycle."""

import pytest
import torch

import hipdnn_py as hipdnn
from hipdnn_py import DataType, ErrorCode, Graph, HipdnnError
from tests.support.processes import python

DIMS = [1, 2, 8, 16]


def new_graph(**context):
    graph = Graph(io_data_type=torch.float32, **context)
    return graph, *(graph.tensor(DIMS, name=name) for name in "qkv")


def assert_invalid(graph, fragment, code=ErrorCode.INVALID_VALUE):
    error = graph.validate()
    assert (error.code, error.is_bad()) == (code, True)
    assert fragment in error.get_message()
    with pytest.raises(HipdnnError) as raised:
        graph.build("cpu")
    assert (raised.value.code, raised.value.err_msg) == (code, error.err_msg)


def test_outputs_start_virtual_and_named():
    graph, q, k, v = new_graph()
    o, stats = graph.sdpa(q, k, v, generate_stats=True)
    dq, _, _ = graph.sdpa_backward(q, k, v, o, graph.tensor(DIMS), stats, name="grad")
    assert [t.name for t in (o, stats, dq)] == ["SdpaFwd_0::O", "SdpaFwd_0::STATS", "grad::dQ"]
    assert (o.is_virtual, o.dim) == (True, [])


def test_types_are_filled_in():
    graph = Graph(io_data_type=torch.bfloat16, intermediate_data_type=torch.float16)
    x = graph.tensor(DIMS)
    virtual, _ = graph.sdpa(x, x, x)
    real, stats = graph.sdpa(virtual, x, x, generate_stats=True)
    real.set_output(True)
    stats.set_output(True)
    assert graph.validate().is_good()
    found = [t.data_type for t in (x, virtual, real, stats)]
    assert found == [DataType.BFLOAT16, DataType.HALF, DataType.BFLOAT16, DataType.FLOAT]


def test_a_type_must_come_from_somewhere():
    graph = Graph()
    x = graph.tensor(DIMS, name="x")
    graph.sdpa(x, x, x)
    assert_invalid(graph, "'x' has no data type", ErrorCode.ATTRIBUTE_NOT_SET)
    assert graph.set_io_data_type(DataType.HALF).validate().is_good()


def test_attributes_are_copied():
    graph, q, k, v = new_graph()
    attributes = hipdnn.SdpaAttributes().set_causal_mask(True)
    graph.sdpa(q, k, v, attributes)
    attributes.set_causal_mask(False)
    graph.build("cpu")
    assert attributes.get_q() is None
    assert "causal" in graph.explain()


def test_misspelt_option():
    graph, q, k, v = new_graph()
    with pytest.raises(TypeError, match="did you mean 'causal_mask'"):
        graph.sdpa(q, k, v, casual_mask=True)


def test_duplicate_uid():
    graph, q, k, v = new_graph()
    graph.sdpa(q.set_uid(3), k, v.set_uid(3))
    assert_invalid(graph, "duplicate uid 3: both tensor 'q' and tensor 'v'")


def test_free_uids_are_the_lowest():
    graph, q, k, v = new_graph()
    o, _ = graph.sdpa(q, k.set_uid(1), v)
    graph.build_operation_graph()
    assert k.get_uid() == 1
    assert sorted(t.get_uid() for t in (q, k, v, o)) == [0, 1, 2, 3]


def test_cycle():
    graph, q, k, v = new_graph()
    o, _ = graph.sdpa(q, k, v, name="first")
    graph.sdpa(o, k, v, o=q, name="second")
    assert_invalid(graph, "cycle through 'first', 'second'")


def test_two_writers():
    graph, q, k, v = new_graph()
    graph.sdpa(q, k, v, o=graph.sdpa(q, k, v)[0])
    assert_invalid(graph, "written twice")


def test_virtual_input():
    graph, q, k, v = new_graph()
    graph.sdpa(q.set_is_virtual(True), k, v)
    assert_invalid(graph, "'q' is virtual, but no node produces it")


@pytest.mark.parametrize(("stride", "fragment"), [(-1, "negative"), (2**60, "2^48")])
def test_unaddressable_strides(stride, fragment):
    graph, q, k, v = new_graph()
    graph.sdpa(q, k.set_stride([1, 1, stride, 1]), v)
    assert_invalid(graph, fragment)


def test_only_strict_mode_refuses_a_disconnected_graph():
    for strict in (False, True):
        graph, q, k, v = new_graph(strict_hipdnn=strict)
        graph.sdpa(q, k, v)
        graph.sdpa(q, k, v)
        assert ("disconnected" in graph.validate().err_msg) == strict


def test_nodes_run_in_dependency_order():
    graph, q, k, v = new_graph()
    between = hipdnn.Tensor(is_virtual=True)
    o = graph.sdpa(between, k, v)[0].set_output(True)
    graph.sdpa(q, k, v, o=between)
    graph.build("cpu")
    x = torch.randn(DIMS)
    attend = torch.nn.functional.scaled_dot_product_attention
    torch.testing.assert_close(graph.execute({q: x, k: x, v: x})[o], attend(attend(x, x, x), x, x))


def test_each_step_by_hand():
    graph, q, k, v = new_graph()
    graph.sdpa(q, k, v)[0].set_output(True)
    assert graph.validate().is_good()
    graph.build_operation_graph()
    graph.create_execution_plans("cpu")
    assert graph.check_support().is_good()
    with pytest.raises(HipdnnError, match="not built"):
        graph.execute({})
    graph.build_plans()
    assert graph.get_workspace_size() == 0
    assert [key.backend for key in graph.kernels] == ["reference"]
    assert graph.kernels[0].identifier in graph.explain()


def test_a_new_node_needs_a_new_build():
    graph, q, k, v = new_graph()
    graph.sdpa(q, k, v)
    graph.build("cpu")
    graph.sdpa(q, k, v)
    with pytest.raises(HipdnnError, match="not built"):
        graph.explain()


@pytest.mark.parametrize(
    ("arguments", "fragment"),
    [
        ({"backend": "cuda"}, "no backend 'cuda'"),
        ({"device": "gpu"}, "'gpu' is not a device"),
        ({"device": "cuda:99"}, "there is no cuda:99"),
    ],
)
def test_bad_build_arguments(arguments, fragment):
    graph, q, k, v = new_graph()
    graph.sdpa(q, k, v)
    with pytest.raises(HipdnnError, match=fragment):
        graph.build(**arguments)


def test_empty_graph():
    with pytest.raises(HipdnnError, match="no nodes"):
        Graph().build()


@pytest.mark.parametrize(
    "option",
    [
        {"mma_core_mode": DataType.HALF},
        {"implementation": hipdnn.AttentionImplementation.COMPOSITE},
    ],
    ids=lambda option: next(iter(option)),
)
def test_unimplemented_options_are_refused_by_name(option):
    graph, q, k, v = new_graph()
    graph.sdpa(q, k, v, **option)
    assert graph.validate().is_good()
    error = graph.check_support()
    assert error.code is ErrorCode.GRAPH_NOT_SUPPORTED
    assert next(iter(option)) in error.err_msg
    with pytest.raises(HipdnnError, match="not implemented"):
        graph.build()


def test_the_reference_computes_in_double():
    x = torch.randn(DIMS, dtype=torch.float64)
    graph = Graph(io_data_type=torch.float64)
    q = graph.tensor_like(x)
    o = graph.sdpa(q, q, q)[0].set_output(True)
    graph.build()
    expected = (x @ x.mT / 4).softmax(-1) @ x
    torch.testing.assert_close(graph.execute({q: x})[o], expected, rtol=1e-13, atol=1e-13)


@pytest.mark.slow
def test_the_frontend_needs_no_triton():
    script = """
import sys
sys.modules["triton"] = None
import torch, hipdnn_py
x = torch.ones(1, 1, 2, 2)
graph = hipdnn_py.Graph(io_data_type=x.dtype)
q = graph.tensor_like(x)
o = graph.sdpa(q, q, q)[0].set_output(True)
graph.build()
assert torch.equal(graph.execute({q: x})[o], x)
graph.build(backend="triton")
"""
    assert "the triton backend cannot be imported" in python("-c", script).stderr
