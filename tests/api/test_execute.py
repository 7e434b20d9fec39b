"""What `execute` accepts, and that what it refuses leaves every buffer alone."""

import numpy as np
import pytest
import torch

from hipdnn_py import ErrorCode, Graph, HipdnnError
from tests.support.memory import DEVICE, randn
from tests.support.processes import python
from tests.support.tensor_kinds import Doubling, Labelled, Opaque, awaited


class Built:
    def __init__(self, device=DEVICE):
        self.graph = graph = Graph(io_data_type=torch.float32)
        self.pack = {name: randn(1, 2, 8, 16, dtype=torch.float32).to(device) for name in "qkv"}
        self.q, self.k, self.v = (graph.tensor_like(t, name) for name, t in self.pack.items())
        self.o, self.stats = graph.sdpa(self.q.set_uid(7), self.k, self.v, generate_stats=True)
        self.o.set_output(True).set_name("o")
        graph.build(backend="reference")

    def assert_refuses(self, changes, fragment, workspace=None):
        pack = self.pack | {"o": torch.zeros_like(self.pack["q"])} | changes
        pack = {key: value for key, value in pack.items() if value is not None}
        buffers = [t for t in pack.values() if isinstance(t, torch.Tensor) and not t.is_meta]
        before = [buffer.clone() for buffer in buffers]
        with pytest.raises(HipdnnError, match=fragment) as raised:
            self.graph.execute(pack, workspace)
        assert raised.value.code is ErrorCode.INVALID_VARIANT_PACK
        assert all(map(torch.equal, buffers, before))

    def run_once(self):
        """With the keys that `assert_refuses` uses, so that their form is remembered."""
        self.graph.execute(self.pack | {"o": torch.zeros_like(self.pack["q"])})
        return self


def test_keys_are_tensors_uids_or_names():
    built = Built()
    q, k, v = built.pack.values()
    given = torch.empty_like(q)
    results = built.graph.execute({7: q, "k": k, built.v: v, "o": given})
    assert results == {built.o: given}
    assert torch.equal(given, built.graph.execute(built.pack)[built.o])


def test_dlpack_buffers_are_written_in_place():
    built = Built("cpu")
    pack = {name: buffer.numpy() for name, buffer in built.pack.items()}
    pack["o"] = pack["q"] * 0
    built.graph.execute(pack)
    assert torch.equal(torch.from_numpy(pack["o"]), built.graph.execute(built.pack)[built.o])


def test_the_stride_of_a_unit_axis_is_free():
    built = Built()
    odd = built.pack["q"].as_strided((1, 2, 8, 16), (3, 128, 16, 1)).requires_grad_()
    found = built.graph.execute(built.pack | {"q": odd})[built.o]
    assert torch.equal(found, built.graph.execute(built.pack)[built.o])


def test_changing_a_tensor_does_not_reach_the_plan():
    built = Built()
    built.q.set_dim([9, 9, 9, 9])
    assert built.graph.execute(built.pack)[built.o].shape == (1, 2, 8, 16)


@pytest.mark.parametrize("port", ["k", "o"])
@pytest.mark.parametrize(
    ("change", "fragment"),
    [
        (lambda t: t.half(), "has type torch.float16"),
        (lambda t: t[:, :, :4], r"has dims \[1, 2, 4, 16\]"),
        (lambda t: t.mT.contiguous().mT, "has strides"),
        (lambda t: t.to("meta"), "is on meta"),
        (lambda t: t.data_ptr(), "is of type int"),
        (lambda t: t._neg_view(), "is sparse, nested or lazily negated"),
    ],
)
@pytest.mark.parametrize("has_run", [False, True])
def test_a_buffer_unlike_its_declaration(port, change, fragment, has_run):
    built = Built().run_once() if has_run else Built()
    built.assert_refuses({port: change(built.pack["k"].clone())}, f"tensor '{port}' {fragment}")


class Negation:
    """With an intermediate in the workspace, on the default backend."""

    def __init__(self, device=DEVICE):
        self.graph = graph = Graph(io_data_type=torch.float32)
        x, self.identity = graph.tensor([4, 4], name="x"), torch.eye(4, device=device)
        eye = graph.tensor_like(self.identity, "eye")
        graph.neg(graph.matmul(graph.matmul(x, eye), eye)).set_output(True).set_name("y")
        graph.build()

    def run(self, x, y, workspace=None):
        self.graph.execute({"x": x, "eye": self.identity, "y": y}, workspace)


def squares(count):
    return [randn(4, 4, dtype=torch.float32) for _ in range(count)]


@pytest.mark.parametrize("wrap", [awaited, torch.nn.Parameter, lambda t: t.as_subclass(Labelled)])
def test_subclasses_that_hold_their_values(backend, wrap):
    negation = Negation()
    for _ in range(2):
        x, y = squares(2)
        negation.run(wrap(x), wrap(y))
        assert torch.equal(y, -x)


def freed(tensor):
    tensor.untyped_storage().resize_(0)
    return tensor


@pytest.mark.parametrize(
    ("change", "fragment"),
    [
        (lambda t: t.as_subclass(Doubling), "is a Doubling"),
        (Opaque, "is a Opaque"),
        (freed, "has no memory"),
        (lambda t: torch._efficientzerotensor(t.shape, device=t.device), "has no memory"),
    ],
)
def test_a_tensor_whose_values_are_not_at_its_address(change, fragment):
    negation, (x, y) = Negation(), squares(2)
    negation.run(x, y)
    with pytest.raises(HipdnnError, match=f"tensor 'x' {fragment}"):
        negation.run(change(x.clone()), y)
    with pytest.raises(HipdnnError, match=f"tensor 'y' {fragment}"):
        negation.run(x, change(y))
    with pytest.raises(HipdnnError, match=f"the workspace {fragment}"):
        negation.run(x, y, change(torch.empty(4096, device=DEVICE)))


def test_a_read_only_array_is_only_read():
    negation, y = Negation("cpu"), np.zeros((4, 4), np.float32)
    frozen = np.frombuffer(bytes(np.ones(4096, np.float32)), np.float32)
    x = frozen[:16].reshape(4, 4)
    with pytest.raises(HipdnnError, match="'y' is read-only"):
        negation.run(y, x)
    with pytest.raises(HipdnnError, match="the workspace is read-only"):
        negation.run(y, y.copy(), frozen)
    negation.run(x, y)
    assert (frozen == 1).all() and (y == -1).all()


@pytest.mark.parametrize("written", ["y", "workspace"])
def test_autograd_knows_what_was_written(backend, written):
    negation, (x, y, weight) = Negation(), squares(3)
    buffers = {"y": y, "workspace": torch.ones(1024, 4, device=DEVICE)}
    weight.requires_grad_()
    for _ in range(2):
        of_input, of_written = (weight * x).sum(), (weight * buffers[written][:4]).sum()
        negation.run(x, **buffers)
        assert torch.equal(torch.autograd.grad(of_input, weight)[0], x)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            of_written.backward()


def test_outputs_made_in_inference_mode(backend):
    with torch.inference_mode():
        x, y = squares(2)
        Negation().run(x, y)
    assert torch.equal(y, -x)


WITHOUT_DYNAMO = """
import torch
del torch._C._dynamo.guards.TensorGuards, torch._C._dynamo.guards._empty_strided_cuda
import hipdnn_py

graph = hipdnn_py.Graph(io_data_type=torch.float32)
x = graph.tensor([2])
y = graph.neg(x).set_output(True)
graph.build("cpu")
print([graph.execute({x: torch.full([2], n)})[y].tolist() for n in (1.0, 2.0)])
"""


@pytest.mark.slow
def test_the_private_names_of_dynamo_are_not_needed():
    run = python("-c", WITHOUT_DYNAMO)
    assert run.stdout.strip() == "[[-1.0, -1.0], [-2.0, -2.0]]", run.stderr


def test_a_buffer_changed_in_place_between_runs():
    built = Built().run_once()
    built.pack["k"].transpose_(2, 3)
    built.assert_refuses({}, r"'k' has dims \[1, 2, 16, 8\]")


def test_each_run_takes_its_own_buffers():
    built, other = Built(), Built()
    built.graph.execute(built.pack)
    expected = other.graph.execute(other.pack)[other.o]
    for pack in other.pack, dict(reversed(other.pack.items())), other.pack | {"o": None}:
        assert torch.equal(built.graph.execute(pack)[built.o], expected)


@pytest.mark.gpu
def test_mixed_devices():
    built = Built().run_once()
    built.assert_refuses({"k": built.pack["k"].cpu()}, "'k' is on cpu")
    graph = Graph()
    q = graph.tensor_like(built.pack["q"], "q")
    graph.sdpa(q, graph.tensor_like(built.pack["k"].cpu(), "k"), q)
    with pytest.raises(HipdnnError, match="'q' on cuda:0, 'k' on cpu"):
        graph.build()


def test_bad_keys():
    built = Built()
    q = built.pack["q"]
    built.assert_refuses({"v": None}, "input tensor 'v' is missing")
    built.assert_refuses({"out": q}, "'out', which is no uid or name")
    built.assert_refuses({Graph.tensor([1], name="stray"): q}, "'stray', which no node")
    built.assert_refuses({q: q}, "key of type Tensor")
    built.assert_refuses({built.stats: q}, "set_output")
    built.assert_refuses({built.q: q}, "'q' is in the pack twice")


def test_an_ambiguous_name():
    built = Built()
    built.v.set_name("k")
    built.graph.build(backend="reference")
    built.assert_refuses({}, "several tensors are named 'k'")


def test_an_output_must_not_overlap_an_input():
    built = Built().run_once()
    memory = randn(400, dtype=torch.float32)
    q, o = memory[:256].view(1, 2, 8, 16), memory[144:].view(1, 2, 8, 16)
    built.assert_refuses({"q": q, "o": o}, "'q' and tensor 'o' overlap")


def test_buffers_that_passed_apart_are_checked_again_together():
    built = Built()
    memory = randn(512, dtype=torch.float32)
    first, second = memory.view(2, 1, 2, 8, 16)
    for q, o in (first, second), (second, first), (first, second):
        built.graph.execute(built.pack | {"q": q, "o": o})
    built.assert_refuses({"q": first, "o": first}, "overlap")


def test_bad_workspaces():
    built = Built()
    size = built.graph.get_workspace_size()
    memory = torch.empty(2 * size, dtype=torch.uint8, device=DEVICE)
    built.assert_refuses({}, f"has {size - 1} bytes; it needs {size}", memory[: size - 1])
    built.assert_refuses({}, "contiguous", memory[::2])
    built.assert_refuses({}, "workspace is on meta", memory.to("meta"))
    built.assert_refuses({}, "overlap", built.pack["q"])


@pytest.mark.parametrize(
    ("value", "fragment"), [(None, "missing"), (torch.ones(2), "one element"), ("1", "type str")]
)
def test_bad_host_scalars(value, fragment):
    graph = Graph(io_data_type=torch.float32)
    x = torch.ones(1, 1, 2, 2)
    q, scale = graph.tensor_like(x), graph.tensor([1], is_pass_by_value=True)
    graph.sdpa(q, q, q, attn_scale=scale)
    graph.build()
    with pytest.raises(HipdnnError, match=fragment):
        graph.execute({q: x, scale: value})


@pytest.mark.parametrize(("is_output", "what"), [(True, "tensor 'huge'"), (False, "the workspace")])
def test_running_out_of_memory_names_what_for(is_output, what, fusing):
    graph, x = Graph(io_data_type=torch.float32), torch.ones(1, 1, device=DEVICE)
    column = graph.tensor([2**23, 1], [0, 0], name="column")
    huge = graph.matmul(column, graph.transpose(column, [1, 0])).set_name("huge")
    graph.matmul(huge.set_output(is_output), column).set_output(True)
    graph.build(backend="reference")
    kind = torch.OutOfMemoryError if DEVICE == "cuda" else RuntimeError
    with pytest.raises(kind, match=f"cannot allocate 281,474,97.* bytes for {what}; nothing ran"):
        graph.execute({column: x.expand(2**23, 1)})


def test_a_failed_build_leaves_the_earlier_one():
    built = Built()
    expected = built.graph.execute(built.pack)[built.o]
    with pytest.raises(HipdnnError, match="no backend 'absent'"):
        built.graph.build(backend="absent")
    assert torch.equal(built.graph.execute(built.pack)[built.o], expected)
