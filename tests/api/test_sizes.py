"""Graphs whose dims are known only at execute."""

import concurrent.futures
import copy
import json
import random

import pytest
import torch

from hipdnn_py import Graph, HipdnnError, Size
from tests.support import sized_models
from tests.support.memory import DEVICE
from tests.support.sized_models import MODELS, Model, with_size

# On both sides of where tiles, alignments, splits and engines change.
_EDGES = [1, 2, 3, 8, 16, 17, 31, 32, 33, 64, 65]
_EDGES_ON_A_GPU = [*_EDGES, 127, 128, 129, 256, 257, 1000, 1024, 2049]


def assert_same(results, expected, n):
    """Another tiling adds in another order, so the two may differ by a few roundings."""
    for result, wanted in zip(results, expected, strict=True):
        limit = 4e-3 * max(wanted.float().abs().max().item(), 1e-3)
        torch.testing.assert_close(result, wanted, rtol=0, atol=limit, msg=lambda m: f"{n=}: {m}")


def static_results(declare, n, build, buffers):
    static = Model(declare, n)
    build(static.graph)
    return static.run(buffers)


@pytest.mark.parametrize("declare", MODELS)
@pytest.mark.sweep(3)
def test_a_sequence_of_sizes_gives_what_static_builds_give(declare, tier):
    draw = random.Random(declare.__name__)
    if tier.name == "reference" or DEVICE == "cpu":
        sizes = [*draw.sample(_EDGES, 3), draw.randrange(17, 40)]
    else:
        sizes = [*draw.sample(_EDGES_ON_A_GPU, 3), draw.randrange(130, 900)]
    model = with_size(declare, hint=sizes[-1] + 1)
    tier.build(model.graph)
    for n in sizes:
        buffers = model.buffers(n)
        assert_same(model.run(buffers), static_results(declare, n, tier.build, buffers), n)


def scaled(n=None, **limits):
    graph, n = Graph(io_data_type=torch.float32), n or Size("n", 8, **limits)
    x, y = graph.tensor([n, 4], name="x"), graph.tensor([2 * n + 1, 4], name="y")
    (x * y[1::2]).set_name("z").set_output(True)
    graph.build(DEVICE)
    return graph


def ones(*dims):
    return torch.ones(dims, device=DEVICE)


def only(results):
    (result,) = results.values()
    return result


def test_new_sizes_build_nothing_once_their_variant_exists(backend):
    graph = scaled()
    variants = graph.variants
    for n in range(2, 40):
        assert only(graph.execute({"x": ones(n, 4), "y": ones(2 * n + 1, 4)})).equal(ones(n, 4))
    assert graph.variants == variants


def test_every_variant_can_be_built_ahead(backend):
    graph = scaled(max=300)
    graph.build_variants()
    variants = set(graph.variants)
    for n in (0, 1, 2, 299, 300):
        assert only(graph.execute({"x": ones(n, 4), "y": ones(2 * n + 1, 4)})).shape == (n, 4)
    assert set(graph.variants) == variants


def test_building_ahead_needs_a_max():
    with pytest.raises(HipdnnError, match="give each size a narrower min and max"):
        scaled().build_variants()


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        ((5, 4), (12, 4), r"'y' has dims \[12, 4\].*\[2\*n \+ 1, 4\], but tensor 'x' makes n 5"),
        ((5, 3), (11, 4), r"'x' has dims \[5, 3\]"),
        ((5,), (11, 4), r"'x' has dims \[5\]; it was declared as \[n, 4\]"),
        ((2, 4), (5, 4), "size 'n' is 2; it was declared to be at least 3"),
        ((31, 4), (63, 4), "size 'n' is 31; it was declared to be at most 30"),
    ],
)
def test_a_wrong_pack_is_named_and_touches_nothing(x, y, cause):
    z = ones(x[0], 4) * 7
    with pytest.raises(HipdnnError, match=cause):
        scaled(min=3, max=30).execute({"x": ones(*x), "y": ones(*y), "z": z})
    assert (z == 7).all()


def test_a_size_that_no_input_gives_is_stated():
    graph = Graph(io_data_type=torch.float32)
    x = graph.tensor([10], name="x")
    (x[: Size("kept", 4)] * 2).set_output(True)
    graph.build(DEVICE)
    for kept in (3, 7, 12):
        assert only(graph.execute({x: ones(10)}, sizes={"kept": kept})).shape == (min(kept, 10),)
    with pytest.raises(HipdnnError, match="no input's dims give size 'kept'"):
        graph.execute({x: ones(10)})
    with pytest.raises(HipdnnError, match="no size named 'other'"):
        graph.execute({x: ones(10)}, sizes={"other": 1})


def test_sizes_at_which_the_graph_is_not_valid_are_refused():
    graph = Graph(io_data_type=torch.float32)
    x = graph.tensor([Size("n", 8)])
    (graph.reshape(x, [-1, 4]) * 2).set_output(True)
    graph.build(DEVICE)
    assert only(graph.execute({x: ones(12)})).shape == (3, 4)
    with pytest.raises(HipdnnError, match=r"with n = 10: .*do not fill"):
        graph.execute({x: ones(10)})


def test_two_sizes_and_their_product():
    graph = Graph(io_data_type=torch.float32)
    batch, tokens = Size("batch", 2), Size("tokens", 5)
    x, flat = graph.tensor([batch, tokens, 4]), graph.tensor([batch * tokens, 4])
    (graph.reshape(x, [-1, 4]) + flat).set_output(True)
    graph.build(DEVICE)
    for b, t in (3, 3), (1, 7), (4, 1), (2, 9):
        values = torch.randn(b, t, 4, device=DEVICE)
        assert only(graph.execute({x: values, flat: ones(b * t, 4)})).equal(values.view(-1, 4) + 1)


@pytest.mark.parametrize("use", [lambda n: n > 3, int, range, lambda n: n / 2])
def test_python_cannot_decide_by_a_size(use):
    with pytest.raises(HipdnnError, match="size 'n' has no value until execute"):
        use(Size("n"))


def test_the_default_scale_follows_a_head_dim_that_is_a_size(backend):
    graph = Graph(io_data_type=torch.float32)
    q = graph.tensor([1, 1, 5, Size("head dim", 16)])
    graph.sdpa(q, q, q)[0].set_output(True)
    graph.build(DEVICE)
    for head_dim in (16, 24):
        values = torch.randn(1, 1, 5, head_dim, device=DEVICE)
        expected = (values @ values.mT / head_dim**0.5).softmax(3) @ values
        torch.testing.assert_close(only(graph.execute({q: values})), expected, atol=5e-3, rtol=0)


def test_one_name_has_one_range():
    graph = Graph(io_data_type=torch.float32)
    (graph.tensor([Size("n", 4)]) + graph.tensor([Size("n", 5)])).set_output(True)
    with pytest.raises(HipdnnError, match="two sizes are named 'n'"):
        graph.build(DEVICE)


def test_a_name_stays_text(backend):
    name = "'); raise SystemExit #\n"
    graph = scaled(Size(name, 3))
    assert only(graph.execute({"x": ones(5, 4), "y": ones(11, 4)})).shape == (5, 4)


def test_the_workspace_follows_the_sizes(backend):
    model = with_size(sized_models.linear)
    model.graph.build(DEVICE)
    needed = model.graph.get_workspace_size({"n": 40})
    assert model.graph.get_workspace_size() < needed
    pack = model.pack(model.buffers(40))
    model.graph.execute(pack, torch.empty(needed, dtype=torch.uint8, device=DEVICE))
    with pytest.raises(HipdnnError, match="workspace"):
        model.graph.execute(pack, torch.empty(needed // 2, dtype=torch.uint8, device=DEVICE))


@pytest.mark.parametrize("declare", MODELS)
@pytest.mark.sweep(4)
def test_a_saved_graph_keeps_its_sizes(declare):
    model = with_size(declare, min=2, max=99)
    text = model.graph.to_json()
    assert json.loads(text)["sizes"] == [{"name": "n", "hint": 20, "min": 2, "max": 99}]
    loaded = Graph.from_json(text)
    assert loaded.to_json() == text == copy.deepcopy(model.graph).to_json()
    for graph in (model.graph, loaded):
        graph.build(DEVICE, "reference")
    pack = model.pack(model.buffers(7))
    by_uid = {model.graph.plan.declared[tensor].uid: buffer for tensor, buffer in pack.items()}
    assert_same(loaded.execute(by_uid).values(), model.graph.execute(pack).values(), 7)


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        (["m"], "'m' where no such"),
        ([1, 2], "does not give one number"),
        (["n", 0, ["//"]], "divides by 0"),
        (["n", *["n", ["+"]] * 200], "over 256 parts"),
    ],
)
def test_a_broken_formula_is_named(formula, cause):
    file = json.loads(scaled().to_json())
    file["tensors"][0]["dim"][0] = {"formula": formula}
    with pytest.raises(HipdnnError, match=cause):
        Graph.from_json(json.dumps(file))


def test_an_engine_that_knows_no_sizes_gets_integers(monkeypatch):
    from hipdnn_reference.engine import ReferenceEngine

    monkeypatch.setattr(ReferenceEngine, "takes_sizes", False)
    graph = scaled()
    graph.build(DEVICE, "reference")
    assert only(graph.execute({"x": ones(5, 4), "y": ones(11, 4)})).shape == (5, 4)
    assert [guards.partition(",")[0] for guards in graph.variants] == ["n == 5", "n == 8"]


def test_threads_share_a_graph():
    model = with_size(sized_models.linear)
    model.graph.build(DEVICE)
    sizes = [1, 2, 17, 40, 64, 65] * 4
    buffers = {n: model.buffers(n) for n in sizes}
    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        found = list(pool.map(lambda n: model.run(buffers[n]), sizes))
    for n, results in zip(sizes, found, strict=True):
        assert_same(results, model.run(buffers[n]), n)


@pytest.mark.gpu
def test_captured_calls_keep_their_own_sizes():
    model = with_size(sized_models.transformer_block, hint=300)
    model.graph.build(DEVICE)
    buffers = {n: model.buffers(n) for n in (290, 310)}
    captured = torch.cuda.CUDAGraph()
    with torch.cuda.graph(captured):
        results = {n: model.run(buffers[n]) for n in buffers}
    for n in range(257, 500):  # More than a plan keeps.
        model.run(model.buffers(n))
    for some in buffers.values():
        some[0].neg_()
    captured.replay()
    for n in buffers:
        assert_same(results[n], model.run(buffers[n]), n)


def test_a_misaligned_buffer_and_work_in_place(backend):
    graph = scaled()
    for n in (5, 9):
        x = torch.randn(4 * n + 1, device=DEVICE)[1:].view(n, 4)
        expected = 2 * x
        graph.execute({"x": x, "y": 2 * ones(2 * n + 1, 4), "z": x})
        assert x.equal(expected)


def test_lengths_are_checked_against_the_size_of_each_call():
    model = with_size(sized_models.padded_attention)
    model.graph.build(DEVICE)
    for n in (9, 30):
        lengths, *others = model.buffers(n)
        model.graph.execute(model.pack([lengths.fill_(n), *others]), check_lengths=True)
        with pytest.raises(HipdnnError, match=f"{n + 1}"):
            model.graph.execute(model.pack([lengths + 1, *others]), check_lengths=True)


def test_tuning_and_pins_are_for_the_hints(backend, cache):
    tuned, pinned = with_size(sized_models.pointwise), with_size(sized_models.pointwise)
    tuned.graph.build(DEVICE, tune=True)
    pinned.graph.pin(kernel := pinned.graph.candidates()[-1])
    pinned.graph.build(DEVICE)
    for n in (1, 33):
        assert_same(tuned.run(tuned.buffers(n)), pinned.run(pinned.buffers(n)), n)
    assert kernel in pinned.graph.kernels


def test_explain_and_pictures_name_the_sizes():
    graph = scaled()
    assert "n = 8" in graph.explain() and "[2*n + 1, 4]" in graph.explain(ir=True)
    assert "2*n + 1" in graph.to_dot()
