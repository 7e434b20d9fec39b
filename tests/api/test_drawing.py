"""Pictures of graphs, and the log of a build."""

import logging
import re
import shutil
from xml.etree import ElementTree

import pytest
import torch

from hipdnn_py import Graph, HipdnnError, Tensor
from tests.support.saved_graphs import EXAMPLES, example

NAMES = (
    'a "b" \\',
    'a \\"b',
    "<b>&amp;</b>",
    "&#0; &nothing;",
    "\\N \\l {x|y}",
    "é\n\x00\ud800",
    '"]; evil [label="',
)
needs_dot = pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")


def layer(name="fc"):
    graph = Graph(name=name, io_data_type=torch.bfloat16)
    x, w = graph.tensor([8, 16], name=name), graph.tensor([16, 16], name="w")
    hidden = graph.relu(graph.matmul(x, w, name=name), name=name).set_data_type(torch.bfloat16)
    result = graph.add(graph.matmul(hidden, w, name=name), x, name=name)
    return graph, result


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg.encode()).findall(".//{*}text")]


def shown(name):
    return name.replace("\n", r"\n").replace("\x00", r"\x00").replace("\ud800", r"\ud800")


@needs_dot
def test_shapes_and_groups_though_names_repeat():
    graph, result = layer()
    result.set_output(True)
    svg = graph._repr_mimebundle_(include=None, exclude=None)["image/svg+xml"]
    found = texts(svg)
    assert [text for text in found if text.startswith("group")] == ["group 1"] * 2 + ["group 2"] * 2
    assert {"pointwise relu_fwd", "bf16 [16, 16]", "c: fp32 [8, 16]"} <= set(found)
    assert (svg.count('class="cluster"'), svg.count('class="edge"')) == (2, 8)
    members = re.findall(r"cluster(\d) {[^}]*node(\d)", graph.to_dot())
    assert members == [("1", "0"), ("1", "1"), ("2", "2"), ("2", "3")]


def test_drawing_changes_nothing():
    graph, result = layer()
    graph.to_dot()
    assert (result.dim, result.has_uid()) == ([], False)
    assert result.set_output(True).fill_from_context(graph).data_type.name == "BFLOAT16"


@needs_dot
@pytest.mark.parametrize("name", EXAMPLES)
def test_every_op_is_drawn(name):
    graph = example(name)
    assert {name, *(node.name for node in graph.nodes)} <= set(texts(graph.to_svg()))
    assert graph.to_json() == example(name).to_json()


@needs_dot
def test_a_faulty_graph_is_drawn_with_its_fault():
    assert texts(Graph().to_svg()) == ["INVALID_VALUE: the graph has no nodes"]
    graph, loop = Graph(io_data_type=torch.float32), Tensor(is_virtual=True)
    graph.neg(graph.add(loop, graph.tensor([2]), name="first"), output_0=loop)
    title, *others = texts(graph.to_svg())
    assert "cycle" in title and "first" in others


@needs_dot
@pytest.mark.parametrize("name", NAMES, ids=ascii)
def test_names_stay_text(name):
    graph, _ = layer(name)
    assert texts(graph.to_svg()).count(shown(name)) == 6
    outside_quotes = re.sub(r'"(\\.|[^"\\])*"', "", graph.to_dot())
    assert outside_quotes == re.sub(r'"[^"]*"', "", layer("f c")[0].to_dot())


def test_without_graphviz_a_notebook_shows_text(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    graph, result = layer()
    result.set_output(True)
    ((kind, text),) = graph._repr_mimebundle_().items()
    assert kind == "text/plain"
    assert "matmul | fc | c: fp32 [8, 16] | group 1" in text and "install graphviz" in text
    assert graph.to_dot().startswith("digraph")
    with pytest.raises(HipdnnError, match="needs Graphviz's `dot` program"):
        graph.to_svg()


@needs_dot
def test_a_notebook_shows_a_large_graph_as_text(monkeypatch):
    monkeypatch.setattr("hipdnn_py.drawing._MOST_NODES_IN_A_NOTEBOOK", 3)
    assert list(layer()[0]._repr_mimebundle_()) == ["text/plain"]


def test_the_log_tells_what_a_build_decided(caplog):
    graph, result = layer()
    result.set_output(True)
    with caplog.at_level(logging.INFO, "hipdnn_py"):
        graph.build("cpu")
    (message,) = caplog.messages
    assert message.startswith("built graph 'fc' in") and message.endswith(graph.explain())
