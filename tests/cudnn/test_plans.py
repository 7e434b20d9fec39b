"""`hipdnn_py.cudnn`: plans and their filters, the decorators, and the `Graph` wrapper."""

import ctypes

import pytest
import torch

import hipdnn_py.cudnn as cudnn
from hipdnn_py.runtime.binaries import driver
from tests.cudnn.attention_scripts import script_for
from tests.cudnn.scripts import MODES, Small
from tests.support.memory import DEVICE, randn

NOTES, NotSupported = cudnn.numerical_note, cudnn.cudnnGraphNotSupportedError
on_triton = pytest.mark.parametrize("backend", ["triton"], indirect=True)


def product(rows=40, **settings):
    small, (a, b) = Small(**settings), randn(2, 1, rows, rows, dtype=torch.float32)
    c = small.output(small.graph.matmul(small.given(a), small.given(b), name=f"of {rows}"))
    return small, c, a.double() @ b.double()


def planned(graph):
    graph.build()
    assert graph.get_execution_plan_count() == 0
    graph.create_execution_plans([cudnn.heur_mode.B, cudnn.heur_mode.FALLBACK])
    return graph


def chosen_nodes(graph):
    return graph._plans.executable(graph._plans.chosen).graph.nodes


@on_triton
def test_every_plan_runs(backend):
    small, c, expected = product()
    graph = planned(small.graph)
    graph.build_plans(cudnn.build_plan_policy.ALL)
    names = [*map(graph.get_plan_name_at_index, range(graph.get_execution_plan_count()))]
    assert (
        names[:2] == ["heuristic", "heuristic_exact"] and len(names) == graph.get_engine_count() > 3
    )
    for index, name in enumerate(names):
        size = graph.get_workspace_size_plan_at_index(index)
        graph.execute_plan_at_index(
            small.pack, torch.empty(size, dtype=torch.uint8, device=DEVICE), index
        )
        assert (c - expected).norm() < (1e-6 if "exact" in name else 2e-3) * expected.norm()
        c.zero_()
    notes = [cudnn.behavior_note.RUNTIME_COMPILATION]
    if DEVICE == "cuda" and torch.version.hip is None:
        notes.append(cudnn.behavior_note.SUPPORTS_CUDA_GRAPH_NATIVE_API)
    assert graph.get_behavior_notes() == notes
    with pytest.raises(RuntimeError, match="no plan 99"):
        graph.build_plan_at_index(99)


@on_triton
def test_a_chosen_engine_is_serialized(backend):
    graph, loaded = product()[0].graph, cudnn.pygraph()
    last = graph.get_engine_count() - 1
    assert graph.get_knobs_for_engine(last) == []
    with pytest.raises(NotSupported, match="no knob TILE_M"):
        graph.create_execution_plan(last, {cudnn.knob_type.TILE_M: 2})
    graph.create_execution_plan(last, {})
    graph.build_plan_at_index(0)
    loaded.deserialize(graph.serialize())
    (first, *_) = loaded._plans.executable(loaded._plans.chosen).graph.kernels
    assert first.identifier == graph.get_plan_name_at_index(0)


def test_plans_made_only_from_knobs(backend, fusing):
    small, c, expected = product()
    graph, kind = small.graph, cudnn.knob_type.KERNEL_CFG
    graph.build()
    for engine in range(graph.get_engine_count()):
        for knob in graph.get_knobs_for_engine(engine):
            with pytest.raises(NotSupported, match=f"must be 0 to {knob.max_value}"):
                graph.create_execution_plan(engine, {kind: knob.max_value + 1})
            for value in (knob.min_value, knob.max_value):
                graph.create_execution_plan(engine, {knob.type: value})
    graph.check_support()
    graph.build_plans(cudnn.build_plan_policy.ALL)
    names = [*map(graph.get_plan_name_at_index, range(graph.get_execution_plan_count()))]
    assert names[::2] == ["heuristic", "heuristic_exact"] and len({*names}) == 4
    for index, name in enumerate(names):
        c.zero_()
        graph.execute_plan_at_index(small.pack, None, index)
        assert (c - expected).norm() < (1e-6 if "exact" in name else 2e-3) * expected.norm()
        (first, *_) = graph._plans.executable(graph._plans.at(index)).graph.kernels
        assert name.startswith(("heuristic", first.identifier))


def test_deselecting_tf32_or_atomics_changes_the_plan():
    for make, note, option in (
        (lambda: product()[0], NOTES.DOWN_CONVERT_INPUTS, "allow_tf32"),
        (lambda: product()[0], NOTES.TENSOR_CORE, "allow_tf32"),
        (lambda: script_for(cudnn, 3), NOTES.NONDETERMINISTIC, "deterministic_algorithm"),
    ):
        values = set()
        for unwanted in ([], [note]):
            graph = planned(make().graph)
            graph.deselect_numeric_notes(unwanted)
            graph.check_support()
            graph.build_plans()
            values.add(getattr(chosen_nodes(graph)[0].attributes, option))
        assert values == {False, True}


@pytest.mark.parametrize(
    ("method", "argument", "reason"),
    [
        ("select_numeric_notes", [NOTES.WINOGRAD], "lacks the note WINOGRAD"),
        ("select_behavior_notes", [cudnn.behavior_note.CUBLASLT_DEPENDENCY], "lacks the note"),
        ("deselect_behavior_notes", [cudnn.behavior_note.RUNTIME_COMPILATION], "has the note"),
        ("deselect_engines", ["r"], "has 'r' in its name"),
        ("deselect_workspace_greater_than", -1, "the limit is -1"),
    ],
)
def test_a_filter_that_leaves_no_plan(method, argument, reason):
    graph = planned(product()[0].graph)
    getattr(graph, method)(argument)
    with pytest.raises(NotSupported, match=reason):
        graph.check_support()
        graph.build_plans()
    for building_again in (graph.get_workspace_size, lambda: graph.build([cudnn.heur_mode.A])):
        with pytest.raises(NotSupported, match=reason):
            building_again()


def test_keys():
    def key(rows, **settings):
        return product(rows, **settings)[0].graph.key()

    assert key(8) == key(8) != key(9)
    cache = cudnn.create_kernel_cache()
    cache.deserialize(cache.serialize())
    assert key(8, kernel_cache=cache) == key(9, is_dynamic_shape_enabled=True) != key(8)


def test_a_graph_for_a_gpu_that_has_no_kernels_is_refused():
    older = cudnn.create_device_properties('{"deviceVer": 700, "multiProcessorCount": 80}')
    assert cudnn.create_device_properties(older.serialize()) == older
    with pytest.raises(NotSupported, match="for sm_70"):
        product(device_property=older)[0].graph.build(MODES)


def test_bytes_that_hold_no_plan_are_built_again():
    """Release 0.1 serialized only the graph and the pinned kernel."""
    small, c, expected = product()
    small.graph.build(MODES)
    (graph := cudnn.pygraph()).deserialize([*repr(small.graph).encode(), 0])
    graph.execute({tensor.uid: buffer for tensor, buffer in small.pack.items()}, None)
    torch.testing.assert_close(c.double(), expected, rtol=0, atol=0.03)


def test_the_reference_backend_fills_no_cuda_graph(monkeypatch):
    monkeypatch.setenv("HIPDNN_PY_BACKEND", "reference")
    small = product()[0]
    small.graph.build(MODES)
    assert (
        cudnn.behavior_note.SUPPORTS_CUDA_GRAPH_NATIVE_API not in small.graph.get_behavior_notes()
    )
    with pytest.raises(NotSupported, match="reference backend"):
        small.graph.populate_cuda_graph(cudnn.create_handle(), small.pack, None, 1)


@pytest.mark.gpu
def test_a_populated_cuda_graph_runs_and_takes_new_buffers():
    small, c, expected = product()
    graph, handle = small.graph, cudnn.create_handle()
    graph.build(MODES)
    workspace = torch.empty(graph.get_workspace_size(), dtype=torch.uint8, device="cuda")
    driver.function("cuGraphCreate")(ctypes.byref(cuda_graph := ctypes.c_void_p()), 0)
    for fill in (graph.populate_cuda_graph, graph.update_cuda_graph):
        c = torch.zeros_like(c)
        pack = small.pack | {[*small.pack][-1]: c}
        fill(handle, pack, workspace, cuda_graph.value)
        ready, no_flags = ctypes.c_void_p(), ctypes.c_uint64()
        driver.function("cuGraphInstantiateWithFlags")(ctypes.byref(ready), cuda_graph, no_flags)
        driver.function("cuGraphLaunch")(ready, None)
        torch.testing.assert_close(c.double(), expected, rtol=0, atol=0.03)


def test_sm_count_limits_the_processors(many_sms, monkeypatch):
    if many_sms:  # A cuDNN script has no way to name a target.
        monkeypatch.setattr("hipdnn_py.cudnn.plans.find_target", lambda device: many_sms)
    graph = product(sm_count=5)[0].graph
    graph.build(MODES)
    assert graph._plans.executable(graph._plans.chosen).graph.plan.target.sm_count == 5


def test_decorators():
    declared = []

    @cudnn.jit(heur_modes=cudnn.heur_mode.A)
    @cudnn.graph_cache(key_fn=lambda x: x.shape, maxsize=2)
    def negation(x):
        declared.append(len(x))
        with cudnn.graph(cudnn.create_handle()) as (graph, _):
            given = graph.tensor_like(x)
            return graph, [given, graph.neg(given).set_output(True)]

    for size in (2, 3, 2, 4, 2):
        x, y = randn(2, size, dtype=torch.float16)
        graph, uids = negation(x)
        graph.execute(dict(zip(uids, (x, y), strict=True)), None)
        assert torch.equal(y, -x)
    assert declared == [2, 3, 4, 2]


def linear(**settings):
    x, w, bias = randn(1, 4, 8), randn(1, 8, 8), randn(1, 1, 8).requires_grad_()
    with cudnn.Graph(io_data_type=torch.bfloat16, handle="auto", **settings) as graph:
        hidden = graph.matmul(x, B=w, name="mm").set_output(True)
        graph.bias(graph.matmul(hidden, w), bias=bias).set_output(True).set_name("y")
    first = (x.double() @ w.double()).bfloat16()
    return graph, (x, w, bias), (first, (first.double() @ w.double() + bias).bfloat16())


def test_the_wrapper_by_position():
    graph, (x, w, bias), expected = linear(
        inputs=["bias.0::bias", "mm::0", "mm::B"], outputs=["mm::C", "y"]
    )
    torch.testing.assert_close(graph(bias, x, w), [*expected])
    graph.set_io_tuples([x, w, bias], ["bias.0::OUT_0", "mm::C"])
    torch.testing.assert_close(graph(x, w, bias)[::-1], [*expected])
    with pytest.raises(ValueError, match="3 inputs, and got 1"):
        graph(x)
    for outputs, message in ((["y"], "not listed"), (["y", "y"], "twice"), (["z"], "no tensor")):
        with pytest.raises(ValueError, match=message):
            graph.set_io_tuples([x, w, bias], outputs)


def test_the_wrapper_by_dict():
    graph, (x, w, bias), expected = linear()
    given = {"mm::A": x, "matmul.1::1": w, "bias.0::bias": bias}
    assert graph(given) is given
    torch.testing.assert_close((given["mm::C"], given["bias.0::OUT_0"]), expected)
    with pytest.raises(RuntimeError, match=r"lacks the inputs \['mm::0'\]"):
        graph({"mm::B": w, "bias.0::bias": bias})
    with pytest.raises(RuntimeError, match="does build_plans itself"):
        graph.build_plans()
    with pytest.raises(ValueError, match="already named 'mm'"):
        graph.relu(x, name="mm")
