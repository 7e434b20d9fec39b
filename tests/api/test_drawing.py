"""Pictures of graphs, and the log of a build."""

import logging
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
import torch

from hipdnn_py import Graph, Tensor
from tests.support.saved_graphs import EXAMPLES, example

NAMES = ('a "b" \\', "<b>&amp;</b>", "\\N \\l {x|y}", "é\n\x00\ud800", '"]; evil [label="')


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


def test_shapes_and_groups_though_names_repeat():
    graph, result = layer()
    result.set_output(True)
    found = texts(graph._repr_svg_())
    assert [text for text in found if text.startswith("group")] == ["group 1"] * 2 + ["group 2"] * 2
    assert {"pointwise relu_fwd", "bf16 [16, 16]", "c: fp32 [8, 16]"} <= set(found)
    dot = graph.to_dot()
    assert re.findall(r"cluster_(\d).*dashed; (.*) }", dot) == [("1", "b0; b1"), ("2", "b2; b3")]
    assert dot.count("->") == 8


def test_drawing_changes_nothing():
    graph, result = layer()
    graph.to_svg()
    assert (result.dim, result.has_uid()) == ([], False)
    assert result.set_output(True).fill_from_context(graph).data_type.name == "BFLOAT16"


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_op_is_drawn(name):
    graph = example(name)
    assert {name, *(node.name for node in graph._nodes)} <= set(texts(graph.to_svg()))
    assert graph.to_json() == example(name).to_json()


def test_a_faulty_graph_is_drawn_with_its_fault():
    assert texts(Graph().to_svg()) == [None]
    graph, loop = Graph(io_data_type=torch.float32), Tensor(is_virtual=True)
    graph.neg(graph.add(loop, graph.tensor([2]), name="first"), output_0=loop)
    title, *others = texts(graph.to_svg())
    assert "cycle" in title and "first" in others


@pytest.mark.parametrize("name", NAMES, ids=ascii)
def test_names_stay_text(name):
    graph, _ = layer(name)
    assert texts(graph.to_svg()).count(shown(name)) == 6
    outside_quotes = re.sub(r'"(\\.|[^"\\])*"', "", graph.to_dot())
    assert outside_quotes == re.sub(r'"[^"]*"', "", layer()[0].to_dot())


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
@pytest.mark.parametrize("name", NAMES, ids=ascii)
def test_graphviz_shows_names_as_they_are(name):
    drawn = subprocess.check_output(
        ["dot", "-Tsvg"], input=layer(name)[0].to_dot(), encoding="utf-8"
    )
    assert texts(drawn).count(shown(name)) == 6


def test_the_log_tells_what_a_build_decided(caplog):
    graph, result = layer()
    result.set_output(True)
    with caplog.at_level(logging.INFO, "hipdnn_py"):
        graph.build("cpu")
    (message,) = caplog.messages
    assert message.startswith("built graph 'fc' in") and message.endswith(graph.explain())
