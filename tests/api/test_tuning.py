"""Tuning: its choice, its checks, and its files."""

import concurrent.futures
import json
import shutil

import attrs
import pytest
import torch

import hipdnn_py as hipdnn
from hipdnn_py import ReductionMode
from hipdnn_py.dispatch import timing
from tests.support.attention_case import Case
from tests.support.harness import Passes, graph_of
from tests.support.memory import DEVICE, Sequences
from tests.support.paths import DATA
from tests.support.processes import process_pool
from tests.support.sweeps import in_sweeps
from tests.support.twin import Twin

pytest.importorskip("triton")
pytestmark = pytest.mark.usefixtures("cache", "_quick_interpreter")


@pytest.fixture
def last_wins(monkeypatch):
    def seconds(runs, device):
        return {key: -number for number, key in enumerate(runs)}

    monkeypatch.setattr(timing, "median_seconds", seconds)


def matmul(size=32, k=None):
    twin = Twin()
    residual = twin.input([size, size])
    c = twin.matmul(twin.input([size, k or size]), twin.input([k or size, size]), torch.float32)
    twin.output(twin.op("add", c, residual, dtype=torch.bfloat16), twin.pack[residual.tensor])
    return twin


def tuned(twin, target=None):
    twin.graph.build(backend="triton", tune=True, target=target)
    return twin.check()


def test_the_winner_is_remembered(last_wins, capsys, cache):
    graph = tuned(matmul())
    count = len(graph.candidates())
    assert graph.kernels == graph.candidates()[-1:]
    assert f"[{count}/{count}]" in capsys.readouterr().err
    again = tuned(matmul())
    assert (again.kernels, capsys.readouterr().err) == (graph.kernels, "")
    assert "tuned earlier" in again.explain()
    assert "tuned earlier" not in tuned(matmul(40)).explain()
    assert len([*cache.iterdir()]) == 2
    graph.build(backend="triton")
    assert graph.kernels == graph.candidates()[:1]


def test_tuning_leaves_the_users_buffers_alone(many_sms):
    twin = Twin()
    twin.output(twin.reduce(twin.input([120], torch.float32), ReductionMode.ADD, [0]))
    tuned(twin, many_sms)
    candidates = tuned(matmul(16, 1024), many_sms).candidates()
    assert any(key.signature.split_k > 1 for key in candidates)


@pytest.mark.sweep(1)
@pytest.mark.parametrize("form", ["batch", "packed", "ragged"])
def test_attention_is_tuned_on_valid_lengths(last_wins, form, recwarn):
    case = Case(right=0).with_sequences(*[Sequences(form, [70, 40])] * 2)
    inputs = case.random_inputs()
    passes = Passes(case, inputs, {})
    for op, arguments in (("sdpa", passes.forward), ("sdpa_backward", passes.backward)):
        graph, pack = graph_of(op, **arguments)
        graph.build(DEVICE, "triton", tune=True)
        assert graph.candidates()[-1] in graph.kernels
        graph.execute(pack)
    case.assert_right(passes.results(), inputs)
    assert not [found for found in recwarn if "disagrees" in str(found.message)]


def test_a_candidate_that_disagrees_never_wins(last_wins, request):
    registry = hipdnn.get_registry()
    (portable,) = (engine for engine in registry.engines if engine.name == "portable_matmul")

    class Idle:
        name, priority = "idle", 0
        problem_type, check_support = portable.problem_type, portable.check_support

        def candidates(self, problem, target):
            return [attrs.evolve(portable.candidates(problem, target)[0], backend="idle")]

        def build(self, problem, target, kernel):
            step = portable.build(problem, target, None)
            step.run_at = lambda sizes, buffers, scratch: None
            return step

    registry.register(idle := Idle())
    request.addfinalizer(lambda: registry.unregister(idle))
    with pytest.warns(RuntimeWarning, match="disagrees"):
        assert "idle" not in tuned(matmul()).explain()


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[: len(text) // 2],
        lambda text: b"",
        lambda text: b"\xff\x00" * 9,
        lambda text: b"[1]",
        lambda text: text.replace(b'"format": 2', b'"format": 99'),
        lambda text: text.replace(b'"stages": ', b'"stages": 1'),
        lambda text: json.dumps(json.loads(text) | {"kernel": {"signature": 3}}).encode(),
    ],
)
def test_a_damaged_entry_is_a_miss(last_wins, cache, damage):
    tuned(matmul(16))
    (entry,) = cache.iterdir()
    whole = entry.read_bytes()
    entry.write_bytes(damage(whole))
    assert "tuned earlier" not in tuned(matmul(16)).explain()
    assert entry.read_bytes() == whole


def test_a_cache_that_cannot_be_written_only_warns(last_wins, cache):
    cache.write_text("a file in the folder's place")
    with pytest.warns(RuntimeWarning, match="not remembered"):
        tuned(matmul(16))


def tune_and_check(seed):
    timing._MOST_ROUNDS = 1
    return tuned(matmul(256 if DEVICE == "cuda" else 16)).kernels[0]


@pytest.mark.parametrize("kind", ["threads", in_sweeps("processes")])
def test_many_tune_at_once(cache, kind, monkeypatch):
    monkeypatch.setattr(timing, "_MOST_ROUNDS", timing._MOST_ROUNDS)
    pool = concurrent.futures.ThreadPoolExecutor(8)
    if kind == "processes":
        pool = process_pool(8)
    with pool:
        winners = list(pool.map(tune_and_check, range(8)))
    assert len([*cache.iterdir()]) == 1
    assert tune_and_check(0) in winners


@pytest.mark.skipif(DEVICE == "cuda", reason="the stored results are the interpreter's")
@pytest.mark.parametrize("folder", ["tuning_format_1", "tuning_format_2"])
def test_stored_results_still_hold(cache, folder):
    shutil.copytree(DATA / folder, cache)
    attention, _ = graph_of("sdpa", **dict.fromkeys("qkv", torch.ones(1, 1, 16, 16)))
    twin = matmul()
    twin.output(twin.op("neg", twin.input([4096])))
    twin.output(twin.reduce(twin.input([64, 64]), ReductionMode.MAX, [0]))
    for graph in (attention, twin.graph):
        graph.build(backend="triton", tune=True)
        assert graph.explain().count("tuned earlier") == graph.explain().count("runs on")


@pytest.mark.skipif(DEVICE == "cuda", reason="the stored results are the interpreter's")
def test_results_in_linuxs_folder_are_found_on_any_system(last_wins, monkeypatch, tmp_path):
    monkeypatch.delenv("HIPDNN_PY_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: tmp_path / "Caches")
    shutil.copytree(DATA / "tuning_format_1", tmp_path / "hipdnn_py" / "tuning")
    assert "tuned earlier" in tuned(matmul()).explain()
    tuned(matmul(16))
    assert len([*(tmp_path / "Caches" / "tuning").iterdir()]) == 1


def test_stored_keys_are_written_as_they_were_read():
    paths = sorted(DATA.glob("tuning_format_*/*.json"))
    texts = [json.dumps(json.loads(path.read_bytes())["kernel"]) for path in paths]
    assert texts and [hipdnn.KernelKey.from_json(text).to_json() for text in texts] == texts


def test_problems_that_read_alike_have_results_of_their_own(last_wins, cache):
    for modify in (lambda g, s: g.mul(s, 2.0), lambda g, s: g.tanh(s), lambda g, s: g.mul(s, 3.0)):
        graph = hipdnn.Graph(io_data_type=torch.float32)
        q = graph.tensor([1, 1, 16, 16])
        graph.sdpa(q, q, q, score_mod=modify)[0].set_output(True)
        graph.build(backend="triton", tune=True)
    assert len([*cache.iterdir()]) == 2
    assert "tuned earlier" in graph.explain()  # Only a constant differs from the first.
