"""Saving and loading plans. `tests/compile/test_saved_plans.py` checks their launches."""

import io
import random
import zipfile
from unittest import mock

import pytest
import torch

from hipdnn_py import Graph, HipdnnError, Size
from hipdnn_py.__main__ import main
from tests.support import families, sized_models
from tests.support.memory import DEVICE


def doubling():
    graph = Graph(io_data_type=torch.float32)
    x = graph.tensor([Size("n", 4, max=9)], name="x")
    (x * 2).set_name("y").set_output(True)
    return graph


def assert_doubles(graph):
    [y] = graph.execute({"x": torch.arange(3.0, device=DEVICE)}).values()
    assert y.tolist() == [0, 2, 4]


@pytest.fixture
def path(tmp_path):
    graph = doubling()
    graph.build(DEVICE)
    graph.save_plan(path := tmp_path / "layer.plan")
    return path


def test_a_loaded_plan_is_ready_to_execute(path):
    assert_doubles(Graph.load_plan(path))
    assert_doubles(Graph.load_plan(str(path), DEVICE))
    assert_doubles(Graph.load_plan(io.BytesIO(path.read_bytes())))


def test_a_graph_must_be_built_before_it_is_saved(tmp_path):
    with pytest.raises(HipdnnError, match="not built"):
        doubling().save_plan(tmp_path / "layer.plan")
    assert not [*tmp_path.iterdir()]


def test_a_failed_write_leaves_the_old_file(path):
    graph, before = Graph.load_plan(path), path.read_bytes()

    def half(file, data):
        with file.open("wb") as opened:
            opened.write(data[:50])
        raise OSError("No space left on device")

    with mock.patch("pathlib.Path.write_bytes", half), pytest.raises(OSError, match="No space"):
        graph.save_plan(path)
    assert path.read_bytes() == before and [*path.parent.iterdir()] == [path]


def test_a_plan_of_another_release_is_built_again(path):
    with zipfile.ZipFile(path) as archive:
        text = archive.read("graph.json")
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("graph.json", text)
        archive.writestr("release.txt", "9.0")
    with pytest.warns(RuntimeWarning, match=r"layer\.plan' was saved by release '9\.0'"):
        assert_doubles(Graph.load_plan(path))


def test_a_plan_for_another_architecture_is_built_again(tmp_path):
    graph = doubling()
    graph.build("meta", "reference")
    graph.save_plan(path := tmp_path / "layer.plan")
    with pytest.warns(RuntimeWarning, match="is for meta, and not for"):
        assert_doubles(Graph.load_plan(path))


def test_damage_is_refused_by_the_name_of_the_file(path):
    whole, seeded = path.read_bytes(), random.Random(0)
    text = Graph.load_plan(path).to_json()
    for data in [
        b"",
        text.encode(),
        *(whole[:end] for end in seeded.sample(range(len(whole)), 30)),
    ]:
        path.write_bytes(data)
        with pytest.raises(HipdnnError, match=r"layer\.plan' is damaged"):
            Graph.load_plan(path)

    for at in seeded.sample(range(len(whole)), 200):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        try:
            assert Graph.load_plan(path).to_json() == text  # The bit was one that nothing reads.
        except HipdnnError as failure:
            assert "layer.plan' is" in failure.err_msg


def test_bytes_are_no_file(path):
    with pytest.raises(HipdnnError, match="a path or a binary file"):
        Graph.load_plan(path.read_bytes())


def test_the_command_saves_a_plan(tmp_path, capsys):
    (tmp_path / "layer.json").write_text(doubling().to_json())
    main(["build", str(tmp_path / "layer.json")])
    assert "layer.plan" in capsys.readouterr().out
    assert_doubles(Graph.load_plan(tmp_path / "layer.plan"))


def test_the_command_does_not_replace_the_graph(tmp_path):
    (file := tmp_path / "layer.plan").write_text(text := doubling().to_json())
    with pytest.raises(SystemExit, match="would replace"):
        main(["build", str(file)])
    assert file.read_text() == text


def loaded_copy(graph):
    graph.save_plan(file := io.BytesIO())
    return Graph.load_plan(file)


def assert_same_results(graph, loaded, pack):
    with mock.patch("hipdnn_py.dispatch.dispatcher.get_registry", side_effect=AssertionError):
        found = loaded.execute({tensor.uid: buffer for tensor, buffer in pack.items()})
    for ours, expected in zip(found.values(), graph.execute(pack).values(), strict=True):
        # Some sums are made in any order.
        tolerance = 2**-7 * expected.float().abs().max().item()
        torch.testing.assert_close(ours.float(), expected.float(), rtol=0, atol=tolerance)


@pytest.mark.gpu
@pytest.mark.parametrize("declare", families.FAMILIES)
def test_loaded_kernels_give_the_same_results(declare):
    family = families.Family(declare)
    family.graph.build()
    assert_same_results(family.graph, loaded_copy(family.graph), family.pack)


@pytest.mark.gpu
@pytest.mark.parametrize("declare", [sized_models.decode, sized_models.transformer_block])
def test_loaded_kernels_serve_every_size(declare):
    model = sized_models.with_size(declare, min=1, max=600)
    model.graph.build()
    loaded = loaded_copy(model.graph)
    for n in (600, 1, 2, 65, 257):
        assert_same_results(model.graph, loaded, model.pack(model.buffers(n)))


@pytest.mark.gpu
def test_a_loaded_plan_replays_in_a_cuda_graph(path):
    graph, x = Graph.load_plan(path), torch.zeros(4, device="cuda")
    with torch.cuda.graph(captured := torch.cuda.CUDAGraph()):
        [y] = graph.execute({"x": x}).values()
    x += 3
    captured.replay()
    assert y.tolist() == [6] * 4
