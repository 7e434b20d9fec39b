"""How engines are found and chosen."""

import json
import sys
import warnings

import attrs
import pytest
import torch

import hipdnn_py as hipdnn
from hipdnn_py import Error, ErrorCode, Graph, HipdnnError, KernelKey
from hipdnn_py.dispatch.dispatcher import Dispatcher
from hipdnn_py.dispatch.registry import Registry
from hipdnn_py.ir.problems import Matmul
from tests.support.twin import Twin


@attrs.frozen
class FakeStep:
    kernels: tuple = ()
    scratch_bytes = 0
    generated_source = ""

    def run(self, buffers, scratch):
        pass


@attrs.frozen
class FakeEngine:
    name: str
    priority: int
    refusal: str = ""
    compiles: bool = True
    problem_type: type = str

    def check_support(self, problem, target):
        return Error(ErrorCode.GRAPH_NOT_SUPPORTED, self.refusal) if self.refusal else Error()

    def candidates(self, problem, target):
        return [KernelKey("fake", {"identifier": "op"}, {"identifier": self.name}, "any")]

    def build(self, problem, target, kernel):
        if not self.compiles:
            raise HipdnnError(ErrorCode.GRAPH_EXECUTION_PLAN_CREATION_FAILED, "no compiler")
        return FakeStep(tuple(self.candidates(problem, target)))


def attention_graph(dtype=torch.float32, head_dim=16, **context):
    graph = Graph(io_data_type=dtype, **context)
    x = graph.tensor([1, 1, 8, head_dim])
    graph.sdpa(x, x, x)[0].set_output(True)
    return graph


def dispatcher_of(*engines):
    class FakeDispatcher(Dispatcher):
        registry = Registry("fake", engines)

    return FakeDispatcher("fake", None)


def test_priority_then_registration_order():
    engines = [
        FakeEngine("slow", 1),
        FakeEngine("first", 2),
        FakeEngine("second", 2),
        FakeEngine("picky", 3, refusal="too odd"),
        FakeEngine("other op", 4, problem_type=int),
    ]
    choice = dispatcher_of(*engines).build("problem")
    assert (choice.engine_name, choice.passed_over) == ("first", ("picky: too odd",))


def test_a_refusal_gives_every_reason():
    dispatcher = dispatcher_of(FakeEngine("a", 1, "too big"), FakeEngine("b", 2, "too odd"))
    with pytest.raises(HipdnnError, match="b: too odd; a: too big"):
        dispatcher.check_support("problem")


def test_a_failed_compile_gives_way_with_one_warning():
    dispatcher = dispatcher_of(FakeEngine("fast", 2, compiles=False), FakeEngine("slow", 1))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert [dispatcher.build("problem").engine_name for _ in range(3)] == ["slow"] * 3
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
    assert [*hipdnn.get_registry("mine").engines] == sys.modules["my_backend"].ENGINES


@pytest.mark.parametrize(
    ("graph", "reason"),
    [
        (attention_graph(torch.float64), "q has type DOUBLE"),
        (attention_graph(compute_data_type=torch.float16), "compute has type HALF"),
        (attention_graph(head_dim=577), "the head dim is 577; the limit is 576"),
    ],
    ids=["type", "compute type", "head dim"],
)
def test_triton_refuses_with_the_reason_and_never_falls_back(graph, reason):
    pytest.importorskip("triton")
    graph.create_execution_plans(backend="triton")
    error = graph.check_support()
    assert error.code is ErrorCode.GRAPH_NOT_SUPPORTED
    assert reason in error.err_msg


def two_matmuls():
    pytest.importorskip("triton")
    twin = Twin()
    x, w = twin.input([40, 64]), twin.input([64, 64], order=(1, 0))
    first = twin.matmul(x, w, name="first")
    twin.output(twin.op("relu", twin.matmul(first, w, torch.float32, name="second")))
    twin.graph.create_execution_plans(backend="triton")
    return twin


def test_a_pin_holds_for_its_node_alone():
    twin = two_matmuls()
    graph = twin.graph
    graph.build_plans()
    default, last = graph.kernels, graph.candidates("second")[-1]
    assert default == [graph.candidates(node)[0] for node in ("first", "second")]
    assert graph.candidates() == graph.candidates("first") + graph.candidates("second")
    graph.pin(last.identifier, node="second")
    graph.build(backend="triton", tune=False)
    assert twin.check().kernels == [default[0], last]
    assert "pinned" in graph.explain()


def test_a_pin_never_falls_back():
    graph = two_matmuls().graph
    key = graph.candidates("first")[0]
    for arguments, cause in [
        ((key, "second"), "no candidate for node 'second'"),
        ((attrs.evolve(key, arch="sm_1"),), "no candidate for any node"),
        ((key, "third"), "no kernel runs a node named 'third'"),
        ((3,), "of type int"),
    ]:
        with pytest.raises(HipdnnError, match=cause):
            graph.pin(*arguments)
    graph.pin(key)
    with pytest.raises(HipdnnError, match="no candidate"):
        graph.build(backend="reference")


def test_keys_are_frozen_and_survive_json():
    keys = two_matmuls().graph.candidates() + attention_graph().candidates()
    assert [KernelKey.from_json(key.to_json()) for key in keys] == keys
    assert len({*keys}) == len({key.identifier for key in keys}) == len(keys)
    signature = keys[0].signature
    assert (signature.a_type, signature.layouts, signature.extra_tensors) == ("BFLOAT16", "rcr", 0)
    assert keys[0].identifier.endswith("persist" if keys[0].algorithm.persistent else "nopers")
    with pytest.raises(AttributeError):
        keys[0].arch = "sm_1"


@pytest.mark.parametrize("text", ["", "[]", '{"backend": "triton"}', b"\xff"])
def test_text_that_is_no_key(text):
    with pytest.raises(HipdnnError, match="no kernel key"):
        KernelKey.from_json(text)


def test_what_a_kernel_computes_is_in_its_identifier():
    pytest.importorskip("triton")

    def identifier(
        epilogue=lambda g, c: c, batches=(1, 1), a_type=None, dtype=torch.half, **options
    ):
        graph = Graph(io_data_type=dtype)
        a, b = (
            graph.tensor([batches[0], 64, 64], data_type=a_type),
            graph.tensor([batches[1], 64, 64]),
        )
        epilogue(graph, graph.matmul(a, b, **options)).set_output(True)
        graph.create_execution_plans(backend="triton")
        return graph.candidates()[0].signature.identifier

    found = [
        identifier(),
        identifier(batches=(4, 4)),
        identifier(batches=(4, 2)),
        identifier(a_type=torch.int8),
        identifier(dtype=torch.float32),
        identifier(dtype=torch.float32, allow_tf32=True),
        identifier(compute_data_type=torch.float64),
        identifier(lambda g, c: c.set_data_type(torch.float32)),
        identifier(lambda g, c: c.set_stride([4096, 1, 64])),
        identifier(lambda g, c: g.relu(c)),
        identifier(lambda g, c: g.leaky_relu(c, 0.1)),
        identifier(lambda g, c: g.add(c, c)),
        identifier(lambda g, c: g.add(c, g.tensor([64]))),
    ]
    assert found[0] == "fp16_rrr"
    assert len({*found}) == len(found)


def test_the_registry_lists_filters_and_exports():
    graph, registry = two_matmuls().graph, hipdnn.get_registry()
    graph.build_plans()
    plain, fused = graph.kernels
    assert {plain, fused} <= {*registry.kernels(a_type="BFLOAT16", arch=plain.arch)}
    assert plain in registry.kernels(epilogue="")
    assert fused not in registry.kernels(epilogue="")
    assert registry.kernels(lambda key: key == fused) == [fused]
    exported = json.loads(registry.to_json())
    assert {"name": "portable_matmul", "priority": 10} in exported["engines"]
    assert fused in [KernelKey.from_json(json.dumps(key)) for key in exported["kernels"]]


def test_an_engine_from_another_package(request):
    graph, registry = two_matmuls().graph, hipdnn.get_registry()
    registry.register(engine := FakeEngine("mine", 99, problem_type=Matmul))
    request.addfinalizer(lambda: registry.unregister(engine))
    graph.build_plans()
    assert [key.identifier for key in graph.kernels] == ["op_mine"] * 2
    for other, cause in ((engine, "already has"), (object(), "lacks name, priority")):
        with pytest.raises(HipdnnError, match=cause):
            registry.register(other)


def relu_of_a_product():
    graph = Graph(io_data_type=torch.float16)
    x = graph.tensor([64, 64], name="x")
    graph.relu(graph.matmul(x, x)).set_output(True)
    return graph


def test_a_tier_has_the_problems_that_it_has_engines_for():
    pytest.importorskip("triton")
    graph = relu_of_a_product()
    graph.create_execution_plans(target="sm_80", tier="portable")
    assert graph.check_support().is_good()
    graph.create_execution_plans(target="sm_80", tier="hopper")
    assert "needs an sm_90 GPU" in graph.check_support().err_msg


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": "sm90"}, "one of sm_75, sm_80"),
        ({"target": "sm_90", "device": "cpu"}, "a device or a target, not both"),
        ({"tier": "portable", "backend": "reference"}, "has no tier 'portable'"),
        ({"target": "sm_90", "backend": "reference", "tune": True}, "needs a real sm_90"),
    ],
    ids=str,
)
def test_a_wrong_target_or_tier_is_named(arguments, message):
    with pytest.raises(HipdnnError, match=message):
        relu_of_a_product().build(**arguments)


def test_a_graph_for_an_absent_gpu_does_not_execute():
    graph = relu_of_a_product()
    graph.build(target="sm_90", backend="reference")
    with pytest.raises(HipdnnError, match="built for target 'sm_90'"):
        graph.execute({"x": torch.empty(64, 64, dtype=torch.float16, device="meta")})
