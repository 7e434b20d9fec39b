"""A compiled model means what the eager one does."""

import copy
import gc
import operator
import weakref
from unittest import mock

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from hipdnn_py.pytorch.compiler import region, region_build
from hipdnn_py.pytorch.compiler.aten.table import aten
from hipdnn_py.pytorch.compiler.program import Program
from hipdnn_py.pytorch.compiler.settings import Settings
from tests.pytorch.compiler.watching import Watched, assert_as_eager, randn
from tests.support.memory import DEVICE

pytestmark = pytest.mark.slow


def convolutional():
    layers = [nn.Conv2d(3, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2)]
    return nn.Sequential(*layers, nn.Conv2d(16, 8, 1), nn.GroupNorm(2, 8), nn.SiLU()).to(DEVICE)


# Types and layouts


def test_type_promotion(backend):
    def function(half, whole, scalar, flag):
        mixed = half * scalar + whole, whole / 2, flag + flag, whole * 2.5, half > 0.1
        return (
            *mixed,
            flag & True,
            flag | False,
            flag ^ True,
            2**half,
            whole % -3,
            half.clamp_max(1),
        )

    half = torch.tensor([0.1, -2, 3.5], dtype=torch.float16, device=DEVICE)
    whole, flag = torch.tensor([3, -7, 2049], device=DEVICE), half > 0
    assert (
        assert_as_eager(function, half, whole, torch.tensor(1.5, device=DEVICE), flag).left_out
        == {}
    )


def test_a_scalar_on_the_host_is_read_at_each_call(backend):
    watched, x = Watched(lambda x, scale: x * scale), randn(5)
    for scale in (2.0, 3.0):
        assert torch.equal(watched(x, torch.tensor(scale)), x * scale)
    assert not watched.left_out


def test_autocast(backend):
    model, x = (
        nn.Sequential(nn.Linear(16, 32), nn.GELU(), nn.LayerNorm(32)).to(DEVICE),
        randn(4, 16),
    )
    with torch.autocast(DEVICE, torch.bfloat16):
        watched = assert_as_eager(model, x.requires_grad_(), tolerance=0.02)
    assert not watched.left_out


@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
def test_results_and_gradients_have_pytorchs_strides(backend, memory_format):
    model = convolutional().to(memory_format=memory_format)
    assert_as_eager(model, randn(2, 3, 8, 8).to(memory_format=memory_format).requires_grad_())


def test_images_keep_their_channels_last_into_the_backward_graph(fusing):
    watched = assert_as_eager(convolutional(), randn(2, 3, 8, 8))
    images = [
        tensor
        for built in watched.builds
        for tensor in built.schedule.tensors.values()
        if tensor.dims == (2, 16, 8, 8) and not tensor.is_virtual
    ]
    assert len(watched.builds) == 2 and images
    assert all(tensor.strides[1] == 1 for tensor in images)


def test_an_op_of_pytorchs_gets_a_saved_tensor_in_its_own_layout():
    def function(x, w):
        y = functional.conv2d(x, w)
        return y.cumprod(2), y.as_strided((5,), (3,)).sin()

    watched = assert_as_eager(function, randn(1, 8, 4, 4, grad=True), randn(8, 8, 1, 1, grad=True))
    assert "aten.cumprod.default" in watched.left_out


@pytest.mark.parametrize(
    "view", [lambda x: x[1:, 1:], lambda x: x.T, lambda x: x[:1].expand(6, 7), lambda x: x[::2, 1]]
)
def test_inputs_that_are_views(backend, view):
    assert_as_eager(lambda x: (x.softmax(0), x.flatten() * 2), view(randn(6, 7)))


def test_the_same_layout_at_another_alignment(backend):
    watched, memory = Watched(lambda x: x @ x), randn(300)
    for start in (0, 1, 4):
        x = memory[start : start + 256].view(16, 16)
        torch.testing.assert_close(watched(x), x @ x)
    assert len(watched.programs) == 1


def test_empty_tensors():
    def function(x, nothing):
        return (
            torch.cat([nothing, x]).exp(),
            nothing + 1,
            nothing.sum(),
            x[:0].clone(),
            torch.empty(3).fill_(2),
        )

    assert_as_eager(function, randn(2, 3, grad=True), randn(0, 3, grad=True))


@pytest.mark.parametrize("weighted", [False, True])
def test_the_fused_rms_norm_of_gpus(weighted):
    """On the CPU PyTorch takes it apart before we see it, so this writes its graph by hand."""
    x, dy, weight = randn(3, 8, grad=True), randn(3, 8), randn(8, grad=True)
    graph, mode = torch.fx.Graph(), torch._subclasses.FakeTensorMode()

    def noted(node, example):
        node.meta["val"] = torch.utils._pytree.tree_map_only(
            torch.Tensor, mode.from_tensor, example
        )
        return node

    def call(op, arguments, examples):
        node = noted(graph.call_function(op, arguments), examples)
        picks = [graph.call_function(operator.getitem, (node, at)) for at in range(2)]
        return [*map(noted, picks, examples)]

    inputs = [one.detach() for one in (x, dy, weight)]
    of_x, of_dy, of_weight = (
        noted(graph.placeholder(f"input{at}"), one) for at, one in enumerate(inputs)
    )
    of_weight = of_weight if weighted else None
    y, inverse = call(aten._fused_rms_norm.default, (of_x, [8], of_weight, None), (dy, randn(3, 1)))
    arguments = of_dy, of_x, [8], inverse, of_weight, [True, weighted]
    gradients = call(
        aten._fused_rms_norm_backward.default, arguments, (dy, inputs[2] if weighted else None)
    )
    graph.output([y, *gradients[: 1 + weighted]])

    program = Program(torch.fx.GraphModule({}, graph), Settings())
    expected = functional.rms_norm(x, [8], weight if weighted else None)
    expected = [expected, *torch.autograd.grad(expected, [x, weight][: 1 + weighted], dy)]
    torch.testing.assert_close(list(program(inputs)), expected)
    assert not program.partition.objections


# Mutation and aliasing


def test_running_statistics_are_updated_in_place(backend):
    model = convolutional()
    ours = copy.deepcopy(model)
    watched = Watched(ours)
    for _ in range(2):
        x = randn(2, 3, 8, 8)
        model(x), watched(x)
    torch.testing.assert_close(ours.state_dict(), model.state_dict())
    assert not watched.left_out and not any(built.copied_back for built in watched.builds)
    torch.testing.assert_close(torch.compile(ours.eval(), backend="hipdnn")(x), model.eval()(x))


def swap(a, b):
    old = a.clone()
    a.copy_(b)
    b.copy_(old)
    return a + b


def transposed_into_itself(a, b):
    a.copy_(a.T + b)
    return a.sum(0)


def changed_before_a_product(a, b):
    product = a @ b
    a.mul_(2)
    return product @ a.cumsum(0), a


def through_a_view(a, b):
    a[1].add_(b[2])
    a.diagonal().zero_()
    return a[1:], b.T


@pytest.mark.parametrize(
    "function", [swap, transposed_into_itself, changed_before_a_product, through_a_view]
)
def test_inputs_that_change(backend, function):
    assert_as_eager(function, randn(20, 20), randn(20, 20))


def test_inputs_that_overlap(backend):
    def function(a, b):
        a.mul_(2)
        return a + b

    memory = randn(10)
    expected = function((other := memory.clone())[:9], other[1:])
    torch.testing.assert_close(
        [Watched(function)(memory[:9], memory[1:]), memory], [expected, other]
    )


def test_results_alias_what_they_do_in_eager():
    def function(x):
        y = x.exp()
        return x[1], y, y.T, x.clone(), y.clone(), x.float()

    x = randn(3, 4)
    row, y, transposed, *copies, same = Watched(function)(x)
    assert row.data_ptr() == x[1].data_ptr() and transposed.data_ptr() == y.data_ptr()
    assert same.data_ptr() == x.data_ptr()
    assert len({one.data_ptr() for one in (x, y, *copies)}) == 4


def test_a_result_of_rank_0_can_be_changed_in_place():
    x = randn(3, grad=True)
    loss = Watched(lambda x: x.sum())(x)
    loss /= 2
    loss.backward()
    assert x.grad.tolist() == [0.5] * 3


@pytest.mark.parametrize(
    "write",
    [
        lambda cache, new, at: cache.index_copy_(0, at, new),
        lambda cache, new, at: cache.__setitem__(at, new),
        lambda cache, new, at: cache.__setitem__(slice(2, 3), new),
        lambda cache, new, at: cache.__setitem__(2, new[0]),
    ],
)
def test_a_cache_is_written_without_a_copy_of_it(write):
    def function(cache, new, at):
        before = cache.sum()
        write(cache, new * 2, at)
        return before, cache.sum(1)

    watched = assert_as_eager(function, randn(9, 4), randn(1, 4), torch.tensor([2], device=DEVICE))
    assert not any(one.part.mutations for one in watched.regions)
    assert "aten.copy_.default" not in watched.left_out


def write_and_read(cache, new, at):
    cache.index_copy_(1, at, new * 2)
    return cache.sum(1), cache.cumsum(1)[0]


@pytest.mark.parametrize("places", [[4], [6, 0, 2]], ids=str)
@pytest.mark.parametrize("has_gaps", [False, True])
def test_a_cache_is_written_by_a_kernel_of_ours(backend, places, has_gaps):
    def function(cache, other, new, at):
        other.index_copy_(1, at, new * 2)  # The same values, which must still go to both.
        return write_and_read(cache, new, at)

    caches = [randn(3, 9, 10)[..., 1::2] if has_gaps else randn(3, 9, 5) for _ in range(2)]
    inputs = *caches, randn(3, len(places), 5), torch.tensor(places, device=DEVICE)
    expected_caches, watched = [cache.clone() for cache in caches], Watched(function)
    torch.testing.assert_close(watched(*inputs), function(*expected_caches, *inputs[2:]))
    torch.testing.assert_close(caches, expected_caches)
    assert list(watched.left_out) == ["aten.cumsum.default"]


@pytest.mark.parametrize(("place", "nearest"), [(-1, 0), (9, 8), (2**40, 8)])
def test_a_write_outside_a_cache_shows_as_nan(backend, place, nearest):
    cache = randn(3, 9, 5)
    sums, _ = Watched(write_and_read)(cache, randn(3, 1, 5), torch.tensor([place], device=DEVICE))
    assert sums.isnan().all()
    assert cache.isnan().any(2).any(0).nonzero().tolist() == [[nearest]]


def test_a_cache_whose_old_values_are_still_needed():
    def function(cache, new, at):
        old = cache.clone()
        cache[at] = new
        return (cache.cumsum(0) + old).sum(1)

    assert_as_eager(function, randn(9, 4), randn(1, 4), torch.tensor([2], device=DEVICE))


# Randomness and determinism


def test_dropout_follows_pytorchs_seed(backend):
    watched = Watched(lambda x: (functional.dropout(x, 0.25), functional.dropout(x, 0.25)))
    x = torch.ones(40, 100, device=DEVICE, requires_grad=True)
    torch.manual_seed(5)
    (first, second), (later, _) = watched(x), watched(x)
    torch.manual_seed(5)
    assert torch.equal(watched(x)[0], first)
    assert not torch.equal(first, second) and not torch.equal(first, later)
    assert first.unique().tolist() == [0, pytest.approx(4 / 3)]
    assert (first == 0).float().mean().item() == pytest.approx(0.25, abs=0.03)
    assert torch.equal(torch.autograd.grad(first.sum(), x)[0], first)
    assert [*watched.left_out] == ["aten.randint.default"]


def test_views_that_only_an_inference_graph_keeps():
    def function(x, weight):
        return torch.ops.aten._unsafe_view((x @ weight).detach(), [2, 3, 5]).sin()

    watched = assert_as_eager(function, randn(6, 4), randn(4, 5))
    assert torch.ops.aten._unsafe_view.default in watched.taken and len(watched.regions) == 1


def test_dropouts_mask_is_the_same_outside_a_region():
    seed, op = torch.tensor([77], device=DEVICE), torch.ops.hipdnn.dropout_mask
    assert torch.equal(Watched(lambda seed: op(seed, [5, 60], 0.5))(seed), op(seed, [5, 60], 0.5))


def test_checkpointing_draws_the_same_masks_again():
    def block(scale, x):
        attended = functional.scaled_dot_product_attention(x, x, x, dropout_p=0.5)
        return functional.dropout(attended, 0.5) * scale

    # The gradient by the scale needs the dropped values, which are also the result.
    scale, x = torch.ones(1, 2, 9, 8, device=DEVICE, requires_grad=True), randn(1, 2, 9, 8)
    watched = Watched(lambda *inputs: checkpoint(block, *inputs, use_reentrant=False))
    y = watched(scale, x)
    assert torch.equal(torch.autograd.grad(y.sum(), scale)[0], y) and (y == 0).any()
    recomputed = {node.target for one in watched.programs[-1].regions for node in one.part.nodes}
    assert {torch.ops.hipdnn.attention.default, torch.ops.hipdnn.dropout_mask.default} <= recomputed


def test_deterministic_mode_reaches_the_kernels(backend):
    def function(table, indices, q):
        return functional.embedding(indices, table), functional.scaled_dot_product_attention(
            q, q, q
        )

    inputs = (
        randn(9, 8, grad=True),
        torch.tensor([1, 1, 4], device=DEVICE),
        randn(1, 1, 5, 16, grad=True),
    )
    torch.use_deterministic_algorithms(True)
    try:
        problems = [group.problem for group in assert_as_eager(function, *inputs).groups]
    finally:
        torch.use_deterministic_algorithms(False)
    flags = [
        getattr(one, name)
        for one in problems
        for name in ("deterministic", "is_deterministic")
        if hasattr(one, name)
    ]
    assert flags == [True, True]


def test_a_bad_index_gives_nan(backend):
    table, indices = randn(4, 3), torch.tensor([1, 4, -5], device=DEVICE)
    rows = Watched(lambda table, indices: table[indices, indices % 3])(table, indices)
    assert rows.isnan().tolist() == [False, True, True]
    assert Watched(functional.cross_entropy)(table[:3], indices).isnan()


# Dynamic shapes


def test_a_new_length_builds_nothing(backend):
    layer = nn.TransformerEncoderLayer(32, 2, 48, dropout=0, batch_first=True).to(DEVICE)
    watched = Watched(layer, dynamic=True)
    with mock.patch.object(region, "RegionPlan", side_effect=region.RegionPlan) as building:
        for length in (21, 23, 27):
            assert_as_eager(layer, randn(2, length, 32, grad=True), watched=watched)
    assert building.call_count == len(watched.regions) == 2 and not watched.left_out


def test_sizes_as_numbers_and_in_formulas():
    def function(x):
        n = x.shape[0]
        joined = torch.cat([x[1:], x[: n // 2]]) / n
        return joined.cumsum(0).reshape(-1) + torch.arange(joined.numel(), device=DEVICE), n * 2

    watched = Watched(function, dynamic=True)
    for length in (9, 12, 40):
        assert_as_eager(function, randn(length, 3, grad=True), watched=watched)
    assert "aten.cat.default" not in watched.left_out


def test_sizes_that_depend_on_the_data():
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        watched = assert_as_eager(lambda x: x.sin()[x > 0].exp().sum() * 2, randn(20, grad=True))
    assert "depends on the data" in watched.left_out["aten.exp.default"]
    assert aten.sin.default in watched.taken


# Never a wall


def test_ops_that_we_lack_have_regions_around_them():
    def function(x, z):
        return (x.exp().sort().values * torch.fft.rfft(z).abs()[:4]).tanh()

    watched = assert_as_eager(function, randn(4), randn(8))
    assert len(watched.regions) == 2
    assert watched.left_out["aten.sort.default"] == "we have no such op"
    assert "complex64" in watched.left_out["aten.abs.default"]


def test_a_region_that_does_not_build_runs_as_pytorchs():
    with (
        mock.patch.object(region_build, "Schedule", side_effect=KeyError("a fault")),
        pytest.warns(RuntimeWarning, match="hipdnn leaves .*a fault"),
    ):
        assert_as_eager(convolutional(), randn(2, 3, 8, 8, grad=True))


def test_a_backward_region_that_does_not_build_gets_pytorchs_layouts():
    model, x = convolutional(), randn(2, 3, 8, 8, grad=True)
    y = Watched(model)(x)
    with (
        mock.patch.object(region_build, "Schedule", side_effect=KeyError("a fault")),
        pytest.warns(RuntimeWarning, match="hipdnn leaves"),
    ):
        found = torch.autograd.grad(y.square().sum(), x)
    torch.testing.assert_close(found, torch.autograd.grad(model(x).square().sum(), x))


def test_attention_that_has_no_kernel_stays_pytorchs(monkeypatch):
    monkeypatch.setenv("HIPDNN_PY_BACKEND", "triton")
    x = randn(1, 1, 3, 1000)
    watched = assert_as_eager(functional.scaled_dot_product_attention, x, x, x, tolerance=1e-4)
    assert torch.ops.hipdnn.attention.default not in watched.taken


def test_transforms_of_torch_func():
    def loss(x):
        return functional.scaled_dot_product_attention(x, x, x).sum()

    assert_as_eager(torch.vmap(torch.func.grad(loss)), randn(2, 1, 3, 8))


# Memory


def test_the_backward_graph_frees_saved_tensors_as_it_goes():
    model = nn.Sequential(*(part for _ in range(6) for part in (nn.Linear(8, 8), nn.Tanh()))).to(
        DEVICE
    )
    watched, saved, alive = Watched(model), [], []

    def note(tensor):
        if tensor.shape == (5, 8):
            saved.append(weakref.ref(tensor.untyped_storage()))
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        loss = watched(randn(5, 8)).sum()
    usual = torch.empty_strided

    def allocate(*arguments, **options):
        alive.append(sum(one() is not None for one in saved))
        return usual(*arguments, **options)

    gc.collect()
    with (
        mock.patch("torch.empty_strided", allocate),
        mock.patch("hipdnn_py.common.torch_internals._empty_strided_cuda", None),
    ):
        loss.backward()
    assert alive[0] >= 6 and alive[-1] <= 2
