"""`to_json` and `from_json`."""

import copy
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import hipdnn_py as hipdnn
from hipdnn_py import Graph, HipdnnError
from hipdnn_py.ops.base import NODE_CLASSES
from tests.support.memory import DEVICE
from tests.support.paths import DATA
from tests.support.saved_graphs import EXAMPLES, example, outputs_of, results_of

VERSION_1 = DATA / "graph_format_1"
each_example = pytest.mark.parametrize("name", EXAMPLES)
# Sums may run in another order. Outputs of other types are held to the bit.
TOLERANCES = {torch.float32: 1e-5, torch.float16: 2e-3}


def saved(name):
    return json.loads((VERSION_1 / f"{name}.json").read_bytes())


@each_example
def test_round_trip(name):
    text = example(name).to_json()
    json.loads(text, parse_constant=pytest.fail)  # Strict JSON has no Infinity.
    assert Graph.from_json(text).to_json() == text
    assert results_of(Graph.from_json(text)) == results_of(example(name))


@each_example
def test_a_copy_of_a_built_graph(name):
    graph = example(name)
    expected = results_of(graph)
    assert results_of(copy.deepcopy(graph)) == results_of(copy.copy(graph)) == expected


def test_a_pickle_keeps_the_pins():
    graph = example("matmul")
    graph.create_execution_plans("cpu")
    graph.pin(graph.candidates()[0])
    loaded = pickle.loads(pickle.dumps(graph))
    assert results_of(loaded) == results_of(graph)
    assert "pinned" in loaded.explain()


@each_example
def test_version_1_still_loads(name):
    loaded = Graph.from_json((VERSION_1 / f"{name}.json").read_bytes())
    assert loaded.name == name
    assert results_of(loaded) == results_of(example(name))


@pytest.mark.parametrize("path", sorted(VERSION_1.glob("*.json")), ids=lambda path: path.stem)
def test_version_1_computes_what_it_did(tier, path):
    """`outputs` holds what the Triton backend computed in the release that saved the files."""
    graph = Graph.from_json(path.read_bytes())
    tier.build(graph)
    outputs = outputs_of(graph, DEVICE)
    stored = json.loads((VERSION_1 / "outputs" / path.name).read_bytes())
    assert {str(uid) for uid in outputs} == stored.keys()
    for uid, found in outputs.items():
        expected = stored[str(uid)]
        assert found.dtype is getattr(torch, expected["dtype"])
        assert list(found.shape) == expected["dims"]
        if found.itemsize == 1:
            found = found.contiguous().view(torch.uint8)
        values = torch.tensor(expected["values"], dtype=found.dtype)
        tolerance = TOLERANCES.get(found.dtype, 0)
        torch.testing.assert_close(found.flatten(), values, rtol=tolerance, atol=tolerance)


def test_version_1_has_a_file_of_every_op():
    ops = {node["op"] for name in EXAMPLES for node in saved(name)["nodes"]}
    assert ops == NODE_CLASSES.keys()


def test_a_loaded_graph_runs_by_name_and_takes_more_nodes():
    graph = Graph.from_json(example("reduction").to_json())
    doubled = graph.mul(graph.find_tensor("Reduction_0::Y"), 2).set_output(True)
    graph.build("cpu")
    x = torch.randn(3, 4)
    assert torch.equal(graph.execute({"x": x})[doubled], 2 * x.abs().amax(0, keepdim=True))
    assert graph.find_tensor(0) is graph.find_tensor("x")
    with pytest.raises(HipdnnError, match="0 tensors have the uid or name 'y'"):
        graph.find_tensor("y")


def test_a_loaded_score_modifier_can_be_called():
    graph = Graph.from_json(example("sdpa_fwd").to_json())
    first = graph.nodes[0].attributes
    again, _ = graph.sdpa(first.q, first.k, first.v, first, name="again", o=None, stats=None)
    again.set_output(True)
    results = results_of(graph)
    assert results[again.uid] == results[first.o.uid]


def test_numpy_numbers_are_saved_as_numbers():
    graph = Graph(io_data_type=torch.float32)
    x = graph.tensor(np.array([1, 2, 4]), uid=np.int64(5))
    graph.elu(graph.conv_fprop(x, x, padding=np.int32(1)), elu_alpha=np.float32(0.5))
    graph.build("cpu")
    nodes = json.loads(graph.to_json())["nodes"]
    assert (nodes[0]["pre_padding"], nodes[1]["elu_alpha"]) == (1, 0.5)


def test_flags_and_numbers_that_stand_in_for_each_other_are_saved_so_that_they_load():
    graph = Graph(name=None, io_data_type=torch.float32, strict_hipdnn=0)
    x = graph.tensor([2, 3], uid=True, is_virtual=np.False_)
    graph.elu(graph.gen_index(x, True).set_is_virtual(1), elu_alpha=True)
    text = graph.to_json()
    assert Graph.from_json(text).to_json() == text


def test_an_invalid_graph_is_not_saved():
    graph = Graph(io_data_type=torch.float32)
    graph.matmul(graph.tensor([2, 3]), graph.tensor([2, 3]))
    with pytest.raises(HipdnnError, match="a's columns"):
        graph.to_json()


@pytest.mark.parametrize(
    "as_saved",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: json.dumps(json.loads(text), sort_keys=True, ensure_ascii=False).encode(),
    ],
)
@pytest.mark.parametrize("name", ["sdpa_bwd", "pointwise"])
def test_how_an_editor_saves_it_changes_nothing(name, as_saved):
    text = example(name).to_json()
    assert Graph.from_json(as_saved(text)).to_json() == text


def edited(name, *path_and_value):
    *path, key, value = path_and_value
    whole = record = saved(name)
    for step in path:
        record = record[step]
    record[key] = value
    return json.dumps(whole)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (lambda: "", "no JSON"),
        (lambda: example("matmul").to_json()[:-9], "no JSON: .* line"),
        (lambda: b"\xff\xfa\x00", "no JSON"),
        (lambda: Path("graph.json"), "text or bytes, not a PosixPath"),
        (lambda: "[1]", "to_json did not write it"),
        (lambda: '{"version": 1, "version": 1}', "'version' twice"),
        (lambda: " " * (2**24 + 1), "limit of 16 MiB"),
        (lambda: "[" * 17 + "]" * 17, "limit of 16"),
        (lambda: "[" * 10**6, "limit of 16"),
        (lambda: edited("matmul", "version", 3), "version 3.*upgrade"),
        (lambda: edited("matmul", "version", "1"), "its version is '1'"),
        (
            lambda: edited("matmul", "nodes", 0, "op", "LSTM"),
            "node 0: its op is 'LSTM'",
        ),
        (lambda: edited("matmul", "nodes", 0, "alpha", 2), "unknown field 'alpha'"),
        (lambda: edited("matmul", "tensors", 0, "device", "cpu"), "unknown field 'device'"),
        (lambda: edited("matmul", "graph", "strict_hipdnn", "no"), "graph: strict_hipdnn: .* bool"),
        (lambda: edited("matmul", "tensors", 0, "uid", 2.5), "tensor 0: uid: it is 2.5"),
        (lambda: edited("sdpa_fwd", "nodes", 0, "score_mod", {}), "lacks the field 'scores'"),
        (lambda: edited("matmul", "nodes", 0, "a", -1), "node 0: a: it is -1"),
        (lambda: edited("matmul", "tensors", 1, "data_type", "FP7"), "tensor 1: data_type: .*FP7"),
        (lambda: edited("matmul", "tensors", 0, "dim", [2, 3, 9]), "a's columns"),
        (lambda: edited("matmul", "tensors", 0, "dim", [2] * 100_000), "100,000 axes; the limit"),
        (lambda: edited("matmul", "tensors", 0, "stride", ["a"] * 100_000), "must be sequences"),
        (lambda: edited("reshape", "nodes", 0, "dim", [2] * 100_000), "100,000 axes; the limit"),
        (lambda: edited("transpose", "nodes", 0, "permutation", [0] * 100_000), "each axis"),
        (lambda: edited("convolution_fprop", "nodes", 0, "stride", [1] * 100_000), "2 spatial"),
        (lambda: edited("sdpa_fwd", "nodes", 0, "window", [1] * 100_000), "must be .left, right"),
        (lambda: edited("pointwise", "tensors", 1, "value", None), "tensor 1: value: it is null"),
        (lambda: edited("pointwise", "tensors", 1, "value", "n/a"), "must be a number"),
        (lambda: edited("matmul", "tensors", 0, "ragged_offset", 0), "listed before it"),
        (lambda: edited("sdpa_fwd", "nodes", 0, "score_mod", "__import__('os')"), "type dict"),
        (
            lambda: edited("sdpa_fwd", "nodes", 0, "score_mod", "nodes", 0, "op", "MATMUL"),
            "can be LOOKUP, POINTWISE",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_names_its_fault(text, cause):
    with pytest.raises(HipdnnError, match=cause) as raised:
        Graph.from_json(text())
    assert len(raised.value.err_msg) <= 1000


def places_in(value, path=()):
    members = value.items() if isinstance(value, dict) else enumerate(value)
    for key, member in members:
        yield (*path, key)
        if isinstance(member, dict | list):
            yield from places_in(member, (*path, key))


WILD = (
    *(
        None,
        True,
        False,
        -1,
        0,
        1,
        2,
        3,
        7,
        2**31,
        2**64,
        10**400,
        0.5,
        "",
        "nan",
        "INT32",
        "BOOLEAN",
    ),
    *("FP4_E2M1", "NOT_SET", "GEN_INDEX", [], [0], [1], [1] * 99, [[]], ["a"], [[1, 2, "a"]], {}),
)
FIELDS = (
    *("is_virtual", "is_pass_by_value", "value", "ragged_offset", "uid", "is_open_ended", "axis"),
    *("input_1", "window", "seq_len_kv", "page_table_k", "compute_data_type", "max_seq_len_kv"),
)


@settings(max_examples=600)
@given(st.data())
def test_any_edit_loads_or_is_refused(data):
    name = data.draw(st.sampled_from(list(EXAMPLES)))
    *path, key = data.draw(st.sampled_from(list(places_in(saved(name)))))
    if isinstance(key, str) and data.draw(st.booleans()):
        key = data.draw(st.sampled_from(FIELDS))
    try:
        graph = Graph.from_json(edited(name, *path, key, data.draw(st.sampled_from(WILD))))
        graph.build("cpu", "reference")
    except HipdnnError as refusal:
        assert refusal.code is not hipdnn.ErrorCode.OK and refusal.err_msg
    else:
        assert Graph.from_json(graph.to_json()).to_json() == graph.to_json()
