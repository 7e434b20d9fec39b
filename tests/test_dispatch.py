"""How engines are found and chosen."""

import sys
import warnings
from types import SimpleNamespace

import attrs
import pytest
import torch

from hipdnn_py import Error, ErrorCode, Graph, HipdnnError
from hipdnn_py.dispatch.registry import Registry, registry_of


@attrs.frozen
class FakeEngine:
    name: str
    priority: int
    refusal: str = ""
    compiles: bool = True
    problem_type: type = str

    def check_support(self, problem, target):
        return Error(ErrorCode.GRAPH_NOT_SUPPORTED, self.refusal) if self.refusal else Error()

    def build(self, problem, target):
        if not self.compiles:
            raise HipdnnError(ErrorCode.GRAPH_EXECUTION_PLAN_CREATION_FAILED, "no compiler")
        return SimpleNamespace()


def attention_graph(dtype=torch.float32, head_dim=16, **context):
    graph = Graph(io_data_type=dtype, **context)
    x = graph.tensor([1, 1, 8, head_dim])
    graph.sdpa(x, x, x)[0].set_output(True)
    return graph


def test_priority_then_registration_order():
    engines = [
        FakeEngine("slow", 1),
        FakeEngine("first", 2),
        FakeEngine("second", 2),
        FakeEngine("picky", 3, refusal="too odd"),
        FakeEngine("other op", 4, problem_type=int),
    ]
    choice = Registry("fake", engines).build("problem", None)
    assert (choice.engine.name, choice.passed_over) == ("first", ("picky: too odd",))


def test_a_refusal_gives_every_reason():
    registry = Registry("fake", [FakeEngine("a", 1, "too big"), FakeEngine("b", 2, "too odd")])
    with pytest.raises(HipdnnError, match="b: too odd; a: too big"):
        registry.check_support("problem", None)


def test_a_failed_compile_gives_way_with_one_warning():
    registry = Registry("fake", [FakeEngine("fast", 2, compiles=False), FakeEngine("slow", 1)])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert [registry.build("problem", None).engine.name for _ in range(3)] == ["slow"] * 3
    assert [str(w.message) for w in caught] == ["fast gives way to the slower slow: no compiler"]


def test_the_environment_names_the_default_backend(monkeypatch):
    monkeypatch.setenv("HIPDNN_PY_BACKEND", "nonesuch")
    with pytest.raises(HipdnnError, match="no backend 'nonesuch'"):
        attention_graph().build("cpu")
    attention_graph().build("cpu", backend="reference")


def test_a_backend_from_another_package(tmp_path, monkeypatch):
    (tmp_path / "my_backend.py").write_text("from hipdnn_reference import ENGINES\n")
    metadata = tmp_path / "my_backend-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: my_backend\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[hipdnn_py.backends]\nmine = my_backend\n")
    monkeypatch.syspath_prepend(tmp_path)
    graph = attention_graph()
    graph.build("cpu", backend="mine")
    assert graph.explain().startswith("mine backend on cpu")
    assert registry_of("mine")._engines == sys.modules["my_backend"].ENGINES


@pytest.mark.parametrize(
    ("graph", "reason"),
    [
        (attention_graph(torch.float64), "q has type DOUBLE"),
        (attention_graph(compute_data_type=torch.float16), "compute has type HALF"),
        (attention_graph(head_dim=513), "the head dim is 513; the limit is 512"),
    ],
    ids=["type", "compute type", "head dim"],
)
def test_triton_refuses_with_the_reason_and_never_falls_back(graph, reason):
    pytest.importorskip("triton")
    graph.create_execution_plans(backend="triton")
    error = graph.check_support()
    assert error.code is ErrorCode.GRAPH_NOT_SUPPORTED
    assert reason in error.err_msg
