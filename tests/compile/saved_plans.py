"""What `test_saved_plans.py` runs in a process that has the fake GPU."""

import concurrent.futures
import contextlib
import ctypes
import functools
import io
import warnings
from unittest import mock

import attrs
import pytest
import torch

from hipdnn_py import Graph, HipdnnError, cudnn
from hipdnn_py.dispatch.target import find_target
from tests.compile.fake_gpu import STREAM, TARGET, FakeGpu
from tests.support import families, sized_models

gpu = functools.cache(FakeGpu)


@contextlib.contextmanager
def _without_a_backend():
    with (
        mock.patch("hipdnn_py.dispatch.dispatcher.get_registry", side_effect=AssertionError),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("error", RuntimeWarning)
        yield


def _saved(graph):
    graph.save_plan(file := io.BytesIO())
    return file


def _with_outputs_and_workspace(graph, pack, sizes=None):
    """So that two runs have the same addresses."""
    whole = {tensor.uid: buffer for tensor, buffer in (pack | graph.execute(pack)).items()}
    size = graph.get_workspace_size(sizes)
    return whole, torch.empty(size, dtype=torch.uint8) if size else None


def _in_a_new_thread(function, *arguments):
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def host_scalars(f, graph):
    kinds = {torch.float32: 1e38, torch.float64: 0.1, torch.int64: -(2**40)}
    scalars = [f.given(torch.tensor([value], dtype=dtype)) for dtype, value in kinds.items()]
    x = f.normal(70, dtype=torch.float64)
    return [x * scalar.set_is_pass_by_value(True) for scalar in scalars]


def decode(f, graph):
    q, cache = f.normal(2, 4, 1, 64), f.normal(2, 2, 3000, 64)
    return graph.sdpa(q, cache, cache)[:1]


def ragged(f, graph):
    x = f.normal(2, 1, 40, 24).set_ragged_offset(f.integers([0, 24 * 9, 24 * 49]))
    lengths = dict.fromkeys(("seq_len_q", "seq_len_kv"), f.integers([9, 40]))
    return graph.sdpa(x, x, x, **lengths)[:1]


def check_family(declare):
    """It is built with no GPU, and then launches just what a build on the GPU launches."""
    fake, family = gpu(), families.Family(declare)
    graph = family.graph
    graph.build(target="sm_90")
    file = _saved(graph)
    graph.build(target=TARGET)
    arguments = _with_outputs_and_workspace(graph, family.pack)
    expected = fake.launches_of(graph.execute, *arguments)
    assert len(expected) == len(graph.kernels) and expected[0].stream == STREAM

    with _without_a_backend():
        loaded = Graph.load_plan(file, target=TARGET)
        assert _in_a_new_thread(fake.launches_of, loaded.execute, *arguments) == expected
        assert fake.launches_of(loaded.execute, *arguments) == expected
        assert loaded.kernels == graph.kernels
        assert loaded.explain(source=True) == graph.explain(source=True)
        assert _saved(loaded).getvalue() == file.getvalue()


def check_sizes(declare, most, lengths):
    fake, model = gpu(), sized_models.with_size(declare, min=1, max=most)
    model.graph.build(target=TARGET)
    file = _saved(model.graph)
    with _without_a_backend():
        loaded = Graph.load_plan(file, target=TARGET)
    for n in lengths:
        pack = model.pack(model.buffers(n))
        arguments = _with_outputs_and_workspace(model.graph, pack, {"n": n})
        with _without_a_backend():
            workspace = torch.empty(loaded.get_workspace_size({"n": n}), dtype=torch.uint8)
            arguments = arguments[0], workspace if workspace.numel() else None
            found = fake.launches_of(loaded.execute, *arguments)
        assert found in [*_launches_of_each_variant(model.graph, n, *arguments)], n
    with _without_a_backend():
        loaded.build_variants()


def _launches_of_each_variant(graph, n, pack, workspace):
    """Several variants may serve one length."""
    for variant in graph._sized._variants.found:
        if variant.holds({"n": n}):
            with contextlib.suppress(HipdnnError):  # It needs more workspace than the loaded one.
                yield gpu().launches_of(variant.built.at({"n": n}).execute, pack, workspace, False)


def check_a_size_that_was_not_saved():
    fake, model = gpu(), sized_models.with_size(sized_models.pointwise)
    model.graph.build(target=TARGET)
    loaded = Graph.load_plan(_saved(model.graph), target=TARGET)
    arguments = _with_outputs_and_workspace(model.graph, model.pack(model.buffers(1)), {"n": 1})
    with _without_a_backend(), pytest.raises(AssertionError):
        loaded.execute(*arguments)
    found, expected = (fake.launches_of(one.execute, *arguments) for one in (loaded, model.graph))
    assert found == expected


def check_fewer_sms():
    fake, family = gpu(), families.Family(lambda f, g: [f.normal(4096, 64) @ f.normal(64, 4096)])
    family.graph.build(target="sm_90")
    smaller = attrs.evolve(TARGET, sm_count=114)
    loaded = Graph.load_plan(_saved(family.graph), target=smaller)
    pack = {tensor.uid: buffer for tensor, buffer in family.pack.items()}
    [launch] = fake.launches_of(loaded.execute, pack)
    assert launch.grid_block_shared[0] == 114


def check_other_passes():
    """A release's number need not change with its code."""
    gpu()
    graph = families.Family(lambda f, g: [g.relu(f.normal(99))]).graph
    graph.build(target="sm_90")
    with mock.patch("hipdnn_py.runtime.saved_plan._digest_of", return_value="other"):
        file = _saved(graph)
    with pytest.warns(RuntimeWarning, match="saved by other code"):
        assert Graph.load_plan(file, target=TARGET).plan.steps[0].launches


def _cudnn_script(**placement):
    """A product that is split along K, and so has two launches and a workspace."""
    graph = cudnn.pygraph(io_data_type=torch.bfloat16, **placement)
    a = graph.tensor([1, 16, 8192], [16 * 8192, 8192, 1], uid=1)
    b = graph.tensor([1, 8192, 72], [8192 * 72, 1, 8192], uid=2)
    scale = graph.tensor([1, 1, 1], [1, 1, 1], torch.float32, is_pass_by_value=True, uid=3)
    graph.mul(graph.matmul(a, b), scale).set_output(True).set_uid(4)
    graph.build([cudnn.heur_mode.A])
    return graph


def _cudnn_buffers(graph, scale):
    sizes = {1: 16 * 8192, 2: 8192 * 72, 4: 16 * 72}
    pack = {uid: torch.empty(size, dtype=torch.bfloat16) for uid, size in sizes.items()}
    workspace = torch.empty(graph.get_workspace_size(), dtype=torch.uint8)
    return pack | {3: torch.tensor([scale])}, workspace


def check_deviceless_build():
    fake = gpu()
    properties = cudnn.create_device_properties('{"deviceVer": 900, "multiProcessorCount": 132}')
    with mock.patch("hipdnn_py.cudnn.plans.find_target", return_value=find_target("cpu")):
        elsewhere = _cudnn_script(device_property=properties)
        data, arguments = elsewhere.serialize(), _cudnn_buffers(elsewhere, 2.0)
        with pytest.raises(RuntimeError, match="built for sm_90, which is not here"):
            elsewhere.execute(*arguments)
    expected = fake.launches_of(_cudnn_script().execute, *arguments)
    with _without_a_backend():
        (graph := cudnn.pygraph()).deserialize(cudnn.create_handle(), data)
        assert fake.launches_of(graph.execute, *arguments) == expected


def check_cuda_graphs():
    fake, graph, handle = gpu(), _cudnn_script(), cudnn.create_handle()
    assert cudnn.behavior_note.SUPPORTS_CUDA_GRAPH_NATIVE_API in graph.get_behavior_notes()
    cuda_graph, empty = ctypes.pointer(ctypes.c_void_p()), ctypes.pointer(ctypes.c_void_p())
    address, address_of_empty = (ctypes.addressof(one.contents) for one in (cuda_graph, empty))

    for fill, scale in (graph.populate_cuda_graph, 2.0), (graph.update_cuda_graph, 3.0):
        pack, workspace = _cudnn_buffers(graph, scale)
        addresses = {uid: buffer.data_ptr() for uid, buffer in pack.items()}
        fill(handle, addresses, workspace.data_ptr(), address)
        expected = fake.launches_of(graph.execute, pack, workspace)
        assert len(expected) == 2
        # A node has no stream, and starts only once the one before it has ended.
        nodes = [one._replace(stream=None, starts_early=False) for one in expected]
        assert fake.launches_in(cuda_graph) == nodes

    with pytest.raises(RuntimeError, match="must be empty"):
        graph.populate_cuda_graph(handle, pack, workspace, address)
    with pytest.raises(RuntimeError, match="other kernels"):
        graph.update_cuda_graph(handle, pack, workspace, address_of_empty)
    with pytest.raises(RuntimeError, match="needs a workspace"):
        graph.populate_cuda_graph(handle, pack, None, address_of_empty)
    with pytest.raises(ValueError, match=r"uid 2\) is missing"):
        graph.populate_cuda_graph(handle, pack | {2: None}, workspace, address_of_empty)
    assert fake.launches_in(empty) == []


def save_for(arch, path):
    graph = families.Family(decode).graph
    graph.build(target=arch)
    graph.save_plan(path)
    return [key.identifier for key in graph.kernels]
