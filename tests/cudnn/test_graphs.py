"""`hipdnn_py.cudnn`: conventions, views and block scales, and execution by address."""

import contextlib
import itertools
import random

import numpy as np
import pytest
import torch

import hipdnn_py.cudnn as cudnn
from hipdnn_py import Graph
from tests.cudnn.attention_scripts import script_for
from tests.cudnn.scripts import MODES, Small
from tests.support.memory import DEVICE, integers, randn
from tests.support.tensor_kinds import Doubling, awaited

TYPES = cudnn.data_type


def floats(*dims):
    return randn(*dims, dtype=torch.float32)


def test_attention_is_unscaled_and_names_its_results():
    small, q = Small(), floats(1, 2, 4, 8)
    o, stats = small.graph.sdpa(*[small.given(q)] * 3, is_inference=True, name="attend")
    assert (stats, o.get_name(), o.get_uid()) == (None, "attend::O", 0)
    torch.testing.assert_close(small.result(o), (q @ q.mT).softmax(-1) @ q)
    assert sorted(tensor.get_uid() for tensor in small.pack) == [1, 2]


@pytest.mark.parametrize("scale_is_on_device", [False, True])
def test_without_bprop_nothing_is_differentiated(backend, scale_is_on_device):
    small = Small()
    q, k, v, do = floats(4, 1, 1, 5, 8)
    p = (q @ k.mT * 0.5 * 3).softmax(-1)
    o, stats = p @ v, (q @ k.mT * 1.5).logsumexp(-1, keepdim=True)
    three = small.graph.tensor_scalar(3.0, cudnn.scalar_type.COMPILE_TIME_CONST)
    dq, _, _ = small.graph.sdpa_backward(
        *map(small.given, (q, k, v, o, do, stats)),
        attn_scale=small.given(q.new_full([1] * 4, 0.5)) if scale_is_on_device else 0.5,
        score_mod=lambda graph, scores: graph.mul(scores, three),
    )
    ds = p * (do @ v.mT - (o * do).sum(-1, keepdim=True))
    torch.testing.assert_close(small.result(dq), 0.5 * ds @ k, atol=1e-4, rtol=1e-4)


def test_a_causal_mask_as_cudnn_users_write_it(backend):
    def causal(graph, scores):
        row, column = (graph.gen_index(scores, axis).set_data_type(TYPES.INT32) for axis in (2, 3))
        is_kept = graph.cmp_ge(row, column, compute_data_type=TYPES.BOOLEAN)
        return graph.binary_select(scores, hidden, is_kept.set_data_type(TYPES.BOOLEAN))

    small, q = Small(), floats(1, 1, 6, 8)
    hidden = small.graph.tensor([1] * 4, [1] * 4, is_pass_by_value=True)
    small.pack[hidden] = torch.full([1] * 4, -torch.inf)
    o, _ = small.graph.sdpa(*[small.given(q)] * 3, generate_stats=False, score_mod=causal)
    expected = torch.nn.functional.scaled_dot_product_attention(q, q, q, is_causal=True, scale=1)
    torch.testing.assert_close(small.result(o), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "exactly one of"),
        ({"generate_stats": True, "is_inference": False}, "exactly one of"),
        (
            {"generate_stats": True, "use_causal_mask": True, "diagonal_band_right_bound": 0},
            "both set",
        ),
        ({"generate_stats": True, "diagonal_band_left_bound": -1}, "at least 1"),
    ],
)
def test_attention_options_that_clash(options, message):
    small = Small()
    with pytest.raises(RuntimeError, match=message):
        small.graph.sdpa(*[small.given(floats(1, 1, 4, 8))] * 3, **options)


def test_kinds_of_exception():
    small = Small()
    x = small.given(floats(1, 2, 3))
    with pytest.raises(cudnn.cudnnGraphNotSupportedError, match="no sdpa_mxfp8 op"):
        small.graph.sdpa_mxfp8(x, x, x)
    assert "sdpa_mxfp8" in cudnn.get_last_error_string()
    with pytest.raises(TypeError, match="graph tensor"):
        small.graph.relu([1.0, 2.0])
    view = small.graph.reshape(x)
    with pytest.raises(ValueError, match="set the dims"):
        small.graph.validate()
    view.set_dim([1, 2, 3]).set_data_type(TYPES.INT8x4)
    with pytest.raises(cudnn.cudnnGraphNotSupportedError, match="INT8x4"):
        small.graph.validate()
    small.graph.matmul(view.set_data_type(TYPES.FLOAT), x)
    with pytest.raises(RuntimeError, match="a's columns"):
        small.graph.validate()
    assert "a's columns" in repr(small.graph)


def test_results_are_channels_last():
    small, x = Small(), floats(2, 3, 4, 5)
    graph, modes = small.graph, cudnn.reduction_mode
    y = graph.conv_fprop(small.given(x), small.given(floats(6, 3, 1, 1)), [0, 0], [1, 1], [1, 1])
    uneven = graph.conv_fprop(small.given(x), small.given(x), [0, 0], [1, 0], [1, 1], [1, 1])
    total = graph.reduction(small.given(x), modes.ADD).set_dim([2, 3, 1, 5])
    torch.testing.assert_close(small.result(graph.reduction(small.given(x), modes.NORM2)), x.abs())
    assert [t.get_stride() for t in (y, uneven, total)] == [
        [120, 1, 30, 6],
        [4, 1, 2, 2],
        [15, 1, 15, 3],
    ]
    assert y.get_data_type() is TYPES.FLOAT


@pytest.mark.parametrize(
    ("dims", "strides"),
    [([2, 4, 3], [12, 1, 4]), ([6, 4], [4, 1]), ([4, 1, 6], [1, 9, 4]), ([2, 3, 4], None)],
)
def test_a_view_only_reshape_keeps_memory_order(dims, strides):
    small, x = Small(), floats(3, 4, 2).permute(2, 0, 1)
    view = small.graph.reshape(small.given(x)).set_dim(dims).set_stride(strides or [])
    found = small.result(small.graph.neg(view))
    assert torch.equal(found, -x.as_strided(dims, strides or [12, 1, 3]))


def test_other_views():
    small, x = Small(), floats(4, 6).mT
    graph, given = small.graph, small.given(x)
    logical = graph.reshape(given, reshape_mode=cudnn.reshape_mode.LOGICAL).set_dim([3, 8])
    part = graph.slice(graph.transpose(logical, [1, 0]), [slice(1, 8, 2)])
    assert torch.equal(small.result(graph.identity(part)), x.reshape(3, 8).mT[1::2])
    graph.reshape(graph.slice(given, [slice(0, 4)])).set_dim([2, 8])
    with pytest.raises(cudnn.cudnnGraphNotSupportedError, match="covers other memory"):
        graph.validate()


def in_tiles(scales):
    """From [rows, blocks], the bytes of `F8_128x4`."""
    across = -(-scales.shape[1] // 4)
    row, block = (
        index.to(DEVICE)
        for index in torch.meshgrid(*map(torch.arange, scales.shape), indexing="ij")
    )
    at = 512 * (row // 128 * across + block // 4) + row % 32 * 16 + row % 128 // 32 * 4 + block % 4
    stored = scales.new_zeros(512 * across * -(-len(scales) // 128))
    return stored.index_put_((at,), scales)


@pytest.mark.parametrize("kind", [torch.float8_e8m0fnu, torch.float8_e4m3fn], ids=str)
@pytest.mark.parametrize("axis", [1, 2])
def test_tiled_scales(backend, kind, axis):
    x = floats(1, 130, 160) * 2.0 ** torch.randint(-9, 9, (130, 1), device=DEVICE)
    x[0, 0, :32], x[0, 1, 0] = 0, torch.nan
    x, results = x if axis == 2 else x.mT, []
    for reordering in (cudnn.tensor_reordering.NONE, cudnn.tensor_reordering.F8_128x4):
        small = Small()
        y, scale = small.graph.block_scale_quantize(small.given(x), 32, axis)
        scale.set_output(True).set_data_type(kind).set_reordering_type(reordering)
        small.pack[scale] = stored = torch.full([2048], 7, dtype=torch.uint8, device=DEVICE)
        values, reader = small.result(y, torch.float8_e4m3fn), Small()
        reader.pack[again := reader.graph.tensor_like(scale)] = stored
        sizes = [1, 32] if axis == 2 else [32, 1]
        wide = reader.graph.block_scale_dequantize(reader.given(values), again, sizes)
        results.append((stored, reader.result(wide)))
    (plain, expected), (tiled, found) = results
    assert torch.equal(tiled, in_tiles(plain[:650].view(130, 5)))
    torch.testing.assert_close(found, expected, atol=0, rtol=0, equal_nan=True)


class Scaling:
    """y = x * factor, with the factor on the host."""

    def __init__(self, **settings):
        self.graph = graph = Small(**settings).graph
        self.x = graph.tensor([2, 4], [4, 1], name="x", uid=0)
        self.factor = graph.tensor([1, 1], [1, 1], is_pass_by_value=True)
        self.y = graph.mul(self.x, self.factor).set_output(True)
        graph.build(MODES)

    def run(self, x, y, factor=None, **options):
        factor = torch.tensor([2.0]) if factor is None else factor
        pack = {0: x, self.y: y, self.factor: factor, None: 1, 99: "surplus"}
        assert self.graph.execute(pack, 0, **options) is None


def test_a_buffer_is_read_as_declared(backend):
    scaling, memory, factor = Scaling(), floats(40), np.array([3], np.float32)
    before = memory.clone()
    scaling.run(memory[1:9].view(torch.uint8), memory[20:].view(4, 5).mT)
    assert torch.equal(memory[20:28], 2 * before[1:9]) and torch.equal(memory[28:], before[28:])
    for factor[0] in (3, 5):
        scaling.run(memory.data_ptr(), memory[32:].data_ptr(), factor.ctypes.data)
        assert torch.equal(memory[32:], before[:8] * float(factor[0]))
    scaling.run(memory[:8], memory[:8], factor)
    assert torch.equal(memory[:8], 5 * before[:8])


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (lambda y: None, r"'x' \(uid 0\) is missing"),
        (lambda y: floats(9)[2:], "room for 28 bytes; it needs 32"),
        (lambda y: floats(9)[:7], "room for 28 bytes; it needs 32"),
        (lambda y: floats(1).expand(2, 4), "room for 4 bytes"),
        (lambda y: floats(2, 8)[:, :4], "reach the gaps"),
        (lambda y: floats(8).int(), "has type torch.int32; it was declared as FLOAT"),
        (lambda y: randn(16), "has type torch.bfloat16"),
        (lambda y: floats(8)._neg_view(), "lazily negated"),
        (lambda y: floats(8).as_subclass(Doubling), "is a Doubling"),
        (lambda y: torch.empty(8, device="meta"), "is on meta"),
        (lambda y: 0, "has the address 0"),
        (lambda y: floats(9).view(torch.uint8)[1:], "multiple of 4 bytes"),
        (lambda y: y[1:], "overlap in memory"),
        (lambda y: [1.0], "of type list"),
    ],
)
def test_a_buffer_that_cannot_be_right(x, message):
    y = floats(9)
    before = y.clone()
    with pytest.raises(ValueError, match=message):
        Scaling().run(x(y), y)
    assert torch.equal(y, before)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t[:4], "room for 16 bytes"),
        (lambda t: t.view(2, 4)[:, ::3], "reach the gaps"),
        (lambda t: t.view(torch.int32), "has type torch.int32"),
        (lambda t: t._neg_view(), "lazily negated"),
    ],
)
def test_another_output_at_a_known_address_is_checked(change, message):
    scaling, x, y = Scaling(), floats(8), floats(8)
    for _ in range(2):  # The second run is remembered in a shorter way.
        scaling.run(x, y)
    y.zero_()
    with pytest.raises(ValueError, match=message):
        scaling.run(x, change(y))
    assert not y.any()


def test_a_host_scalar_of_another_type_is_refused():
    for factor in (torch.tensor([2.0], dtype=torch.float64), np.array([2], np.int32)):
        with pytest.raises(ValueError, match="declared as FLOAT"):
            Scaling().run(floats(8), floats(8), factor)


def test_a_buffer_with_gaps_must_have_every_declared_element():
    draw, memory, outcomes = random.Random(0), floats(256), set()

    def view():
        dims = [draw.randint(1, 4) for _ in range(2)]
        return memory.as_strided(dims, [draw.choice((0, 1, 2, 4, 8, 9)) for _ in dims])

    def elements(tensor):
        return {*torch.arange(256).as_strided(tensor.shape, tensor.stride()).flatten().tolist()}

    for _ in range(40):
        small, declared = Small(), view()
        x = small.given(declared)
        y = small.graph.neg(x).set_stride([declared.shape[1], 1])
        result = small.result(y)
        for buffer in (view() for _ in range(10)):
            try:
                small.graph.execute({x: buffer, y: result}, None)
            except ValueError:
                outcomes.add("refused")
            else:
                outcomes.add("taken")
                assert elements(declared) <= elements(buffer)
    assert outcomes == {"refused", "taken"}


@pytest.mark.parametrize("wrap", [torch.utils.dlpack.to_dlpack, awaited])
def test_wrapped_buffers(backend, wrap):
    scaling = Scaling()
    for _ in range(2):
        x, y = floats(2, 8)
        scaling.run(wrap(x), wrap(y), wrap(torch.tensor([3.0])))
        assert torch.equal(y, 3 * x)


def test_a_used_capsule_is_refused():
    scaling, capsule = Scaling(), torch.utils.dlpack.to_dlpack(floats(8))
    scaling.run(capsule, floats(8))
    with pytest.raises(ValueError, match=r"'x' \(uid 0\) is a DLPack capsule that has been used"):
        scaling.run(capsule, floats(8))


def test_a_read_only_output_is_refused():
    y = np.zeros(8, np.float32)
    y.flags.writeable = False
    with pytest.raises(ValueError, match="is read-only"):
        Scaling().run(floats(8), y)
    assert not y.any()


def test_autograd_knows_what_was_written(backend):
    scaling, x, y, weight = Scaling(), floats(8), floats(8), floats(8).requires_grad_()
    for _ in range(2):
        of_input, of_output = weight @ x, weight @ y
        scaling.run(x, y)
        assert torch.equal(torch.autograd.grad(of_input, weight)[0], x)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            of_output.backward()


@pytest.mark.parametrize("as_given", [lambda t: t, torch.Tensor.data_ptr])
def test_nothing_around_ragged_sequences_is_touched(backend, as_given):
    small, tokens, memory = Small(), floats(5, 8), torch.full((9, 8), 7.0, device=DEVICE)
    graph, lengths = small.graph, small.given(integers([2, 3]))
    q = graph.tensor([2, 1, 4, 8], [32, 8, 8, 1], ragged_offset=small.given(integers([0, 16, 40])))
    o, _ = graph.sdpa(q, q, q, True, use_padding_mask=True, seq_len_q=lengths, seq_len_kv=lengths)
    o.set_output(True).set_stride(q.get_stride()).set_ragged_offset(
        small.given(integers([8, 24, 48]))
    )
    graph.build(MODES)
    graph.execute(small.pack | {q: as_given(tokens), o: as_given(memory)}, None)
    expected = torch.cat([(one @ one.mT).softmax(-1) @ one for one in tokens.split([2, 3])])
    torch.testing.assert_close(memory[1:6], expected)
    assert (memory[[0, 6, 7, 8]] == 7).all()


class Ragged:
    """Self-attention with a head dim of 8, whose sequences lie one after another."""

    def __init__(self, lengths, heads=1):
        small = Small()
        self.graph, self.pack, row = small.graph, small.pack, heads * 8
        starts = small.given(integers([row * n for n in itertools.accumulate(lengths, initial=0)]))
        counts = small.given(integers(lengths))
        strides = [row, 8, row, 1]
        self.q = q = self.graph.tensor([len(lengths), heads, 4, 8], strides, ragged_offset=starts)
        self.o, _ = self.graph.sdpa(q, q, q, True, seq_len_q=counts, seq_len_kv=counts)
        self.o.set_output(True).set_stride(strides).set_ragged_offset(starts)
        self.graph.build(MODES)


def test_a_ragged_output_ends_where_its_torch_tensor_does(backend):
    ragged, memory = Ragged([2, 3]), torch.full((5, 8), 7.0, device=DEVICE)
    with contextlib.suppress(ValueError):  # The reference reads the offsets, and refuses them.
        ragged.graph.execute(ragged.pack | {ragged.q: floats(5, 8), ragged.o: memory[:2]}, None)
    assert (memory[2:] == 7).all()


def test_a_ragged_override_takes_the_strides_of_its_buffer(backend):
    ragged, q, o = Ragged([2, 6], heads=2), floats(8, 2, 8), floats(8, 2, 8)
    ragged.graph.execute(
        ragged.pack | {ragged.q: q, ragged.o: o},
        None,
        override_uids=[ragged.q.get_uid(), ragged.o.get_uid()],
        override_shapes=[[2, 2, 6, 8]] * 2,
        override_strides=[q.stride(), o.stride()],
    )
    sequences = q.transpose(0, 1).split([2, 6], 1)
    expected = torch.cat([(one @ one.mT).softmax(-1) @ one for one in sequences], 1)
    torch.testing.assert_close(o.transpose(0, 1), expected)


def test_fp8_attention_needs_no_pages_for_their_limit():
    q, one = floats(1, 1, 4, 16).to(torch.float8_e4m3fn), floats(1, 1, 1, 1).fill_(1)
    results = []
    for limit in (None, 2):
        small = Small()
        operands = [small.given(q)] * 3 + [small.given(one)] * 6
        o, *_ = small.graph.sdpa_fp8(*operands, True, paged_attention_max_seq_len_kv=limit)
        results.append(small.result(o, torch.bfloat16))
    assert torch.equal(*results)


def test_a_small_workspace_is_refused():
    small = Small()
    x = small.given(floats(1, 4, 4))
    small.result(small.graph.matmul(small.graph.matmul(x, x), x))
    with pytest.raises(ValueError, match="the workspace has room for 4 bytes"):
        small.graph.execute(small.pack, floats(999)[:1])


def test_new_overrides_share_a_plan(backend, monkeypatch):
    scaling, builds, build = Scaling(is_override_shape_enabled=True), [], Graph.build_plans
    monkeypatch.setattr(Graph, "build_plans", lambda graph: builds.append(build(graph)))
    for rows in range(20, 40):
        x, y = floats(rows, 16), floats(rows, 16)
        layouts = {"override_shapes": [[rows, 16]] * 2, "override_strides": [[16, 1]] * 2}
        scaling.run(x, y, override_uids=[0, scaling.y.get_uid()], **layouts)
        assert torch.equal(y, 2 * x)
    assert len(builds) <= 2


def test_shape_overrides(backend):
    scaling, x, y = Scaling(is_override_shape_enabled=True), floats(5, 3), floats(3, 5).mT
    uids = [0, scaling.y.get_uid()]
    scaling.run(
        x, y, override_uids=uids, override_shapes=[[5, 3]] * 2, override_strides=[[3, 1], [1, 5]]
    )
    assert torch.equal(y, 2 * x) and scaling.y.get_dim() == [2, 4]
    with pytest.raises(RuntimeError, match="uids of no tensor"):
        scaling.run(x, y, override_uids=[50], override_shapes=[[1]], override_strides=[[1]])
    with pytest.raises(RuntimeError, match="same length"):
        scaling.run(x, y, override_uids=uids)


def test_handles():
    handle, x, y = cudnn.create_handle(), floats(8), floats(8)
    stream = torch.cuda.Stream().cuda_stream if DEVICE == "cuda" else 5
    cudnn.set_stream(handle=handle, stream=stream)
    assert cudnn.get_stream(handle) == stream
    scaling = Scaling(handle=handle)
    cudnn.set_stream(handle, 0)
    scaling.run(x, y)
    assert torch.equal(y, 2 * x)
    cudnn.destroy_handle(handle)
    with pytest.raises(RuntimeError, match="no live handle"):
        scaling.run(x, y)


@pytest.mark.gpu
def test_work_goes_to_the_stream_of_the_handle():
    handle, side, x, y = cudnn.create_handle(), torch.cuda.Stream(), floats(8), floats(8)
    scaling = Scaling()
    cudnn.set_stream(handle, side.cuda_stream)
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        torch.cuda._sleep(10**8)
        x.fill_(4)
    scaling.run(x, y, handle=handle)
    side.synchronize()
    assert y.tolist() == [8] * 8


@pytest.mark.parametrize("seed", range(8))
def test_serialized_graphs_give_the_same_results(seed):
    script = script_for(cudnn, seed)
    expected, graph = script.run(), script.graph
    ready, unbuilt = cudnn.pygraph(), cudnn.pygraph()
    ready.deserialize(cudnn.create_handle(), graph.serialize())
    unbuilt.deserialize(repr(graph))
    unbuilt.build(MODES)
    last = [*script.pack][-1]
    for loaded in (ready, unbuilt):
        script.pack[last].zero_()
        loaded.execute({tensor.get_uid(): buffer for tensor, buffer in script.pack.items()}, None)
        script.assert_close({name: read() for name, read in script.results.items()}, expected)
        assert loaded.query_tensor_attributes_of_uid(last.get_uid()).get_dim() == last.get_dim()
        assert loaded.key() == graph.key()


def test_nvidias_bytes_are_refused():
    with pytest.raises(RuntimeError, match="no JSON"):
        cudnn.pygraph().deserialize([123, 105, 7, 200])
