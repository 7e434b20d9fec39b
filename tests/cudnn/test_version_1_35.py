"""What scripts for the frontend's versions after 1.23 call."""

import math

import pytest
import torch
from torch.nn import functional

import hipdnn_py.cudnn as cudnn
from tests.cudnn.scripts import Small
from tests.kernels.test_grouped_matmul import backward, forward, integers, routing
from tests.support.memory import DEVICE, randn

FLOAT, TRAINING = cudnn.data_type.FLOAT, cudnn.norm_forward_phase.TRAINING
attention = functional.scaled_dot_product_attention


def floats(*dims):
    return randn(*dims, dtype=torch.float32)


def small_product():
    graph = cudnn.pygraph(io_data_type=FLOAT)
    a, b = graph.tensor([1, 3, 4], name="A"), graph.tensor([1, 4, 5], name="B")
    c = graph.relu(graph.matmul(a, b, name="product"), name="last").set_output(True).set_name("C")
    graph.deselect_numeric_notes([cudnn.numerical_note.DOWN_CONVERT_INPUTS])
    buffers = floats(1, 3, 4), floats(1, 4, 5), floats(1, 3, 5)
    return graph, (a, b, c), buffers, (buffers[0] @ buffers[1]).relu()


def test_execute_builds_and_takes_names():
    graph, _, buffers, expected = small_product()
    graph.execute(dict(zip("ABC", buffers, strict=True)))
    torch.testing.assert_close(buffers[2], expected)
    with pytest.raises(ValueError, match="0 tensors have the name 'D'"):
        graph.execute({"D": buffers[0]})


def test_a_list_of_buffers():
    graph, tensors, buffers, expected = small_product()
    graph.build(heuristics=[cudnn.heur_mode.A])
    uids = [one.get_uid() for one in tensors]
    graph.execute(buffers[::-1], handle=cudnn.create_handle(), tensor_uids=uids[::-1])
    torch.testing.assert_close(buffers[2], expected)
    with pytest.raises(ValueError, match="a different uid for each"):
        graph.execute(buffers, tensor_uids=uids[:1] * 3)


def test_torch_tensors_as_operands_stay_bound_unless_replaced():
    graph, (a, b, c, other) = cudnn.pygraph(io_data_type=FLOAT), floats(4, 2, 8)
    total = graph.add(a, b).set_output(True)
    graph.execute({total: c})
    assert torch.equal(c, a + b)
    graph.execute(tensor_to_device_buffer={total: c, graph.get_inputs()[1]: other})
    assert torch.equal(c, a + other)


def test_out_dims_are_row_major():
    small, x = Small(), floats(2, 3, 4, 5)
    total = small.graph.reduction(
        small.given(x), mode=cudnn.reduction_mode.ADD, out_dims=[2, 3, 4, 1]
    )
    assert small.result(total).is_contiguous()
    torch.testing.assert_close(small.pack[total], x.sum(3, keepdim=True))
    with pytest.raises(ValueError, match=r"the results are \['SUM', 'SQ_SUM'\]"):
        small.graph.genstats(total, out_dims={"Y": [1]})


def test_the_structure_can_be_read():
    graph, (a, b, c), *_ = small_product()
    assert [node.node_type.name for node in graph.nodes] == ["MATMUL", "POINTWISE"]
    assert graph.get_node("product").inputs == {"A": a, "B": b} and graph.find_tensor("C") is c
    assert (graph.get_inputs(), graph.get_outputs()) == ([a, b], [c])
    graph.validate()
    found = graph.inspect()
    assert found["tensors"].keys() == graph.tensors.keys() == {"A", "B", "product::C", "C"}
    assert found["tensors"]["C"]["dim"] == [1, 3, 5]
    assert found["nodes"][1]["inputs"] == {"IN_0": "product::C"}


def test_a_selected_plan_is_the_one_that_runs_and_is_saved():
    graph, tensors, buffers, expected = small_product()
    graph.create_execution_plans()
    assert [plan.engine_id for plan in graph.plans] == [*range(graph.get_engine_count())]
    with pytest.raises(cudnn.cudnnGraphNotSupportedError, match="has the note DOWN_CONVERT"):
        graph.select_plan(0).build_plans()
    data = graph.select_plan(1).serialize(as_bytes=True, include_kernels=False)
    assert graph.selected_engine is None and b"allow_tf32" not in data
    (loaded := cudnn.pygraph()).deserialize(data)
    loaded.execute(buffers, tensor_uids=[one.get_uid() for one in tensors])
    torch.testing.assert_close(buffers[2], expected)


def test_the_workspace_follows_overrides():
    graph, (a, _, c), *_ = small_product()
    graph.build()
    uids, shapes = [a.get_uid(), c.get_uid()], [[1, 3000, 4], [1, 3000, 5]]
    larger = graph.get_workspace_size(None, uids, shapes, [[12000, 4, 1], [15000, 5, 1]])
    assert larger > graph.get_workspace_size() or DEVICE == "cuda"


@pytest.mark.parametrize("backend", ["triton"], indirect=True)
def test_the_note_of_batch_invariance(backend):
    graph, tensors, buffers, expected = small_product()
    graph.select_numeric_notes([cudnn.numerical_note.BATCH_INVARIANT]).build([cudnn.heur_mode.A])
    assert b'"batch_invariant": true' in graph.serialize(as_bytes=True)
    graph.execute(dict(zip(tensors, buffers, strict=True)))
    torch.testing.assert_close(buffers[2], expected)


@pytest.mark.parametrize("name", ["gdn", "kda_bwd", "mamba2_summary", "custom_reduction"])
def test_what_is_absent_is_refused_by_name(name):
    with pytest.raises(cudnn.cudnnGraphNotSupportedError, match=f"has no {name} op"):
        getattr(cudnn.pygraph(), name)()


# Attention


@pytest.mark.parametrize("form", ["cu_seq_len", "seq_len"])
def test_packed_sequences_with_offsets_that_count_tokens(form):
    small, tokens, starts = Small(), floats(9, 2, 8), integers([0, 2, 9], torch.int64)
    offsets = small.given(starts.view(3, 1, 1, 1))
    q = small.graph.tensor(
        [2, 2, 7, 8], [112, 8, 16, 1], ragged_offset=offsets, ragged_offset_multiplier=16
    )
    lengths = small.given(starts if form == "cu_seq_len" else starts.diff().int())
    options = {f"{form}_q": lengths, f"{form}_kv": lengths, "max_total_seq_len_q": 9}
    o, _ = small.graph.sdpa(q, q, q, generate_stats=False, use_padding_mask=True, **options)
    o.set_output(True).set_stride(q.stride).set_ragged_offset(offsets).set_ragged_offset_multiplier(
        16
    )
    small.graph.execute(small.pack | {q: tokens, o: (found := torch.empty_like(tokens))})
    parts = (one.transpose(0, 1) for one in tokens.split([2, 7]))
    expected = torch.cat([attention(one, one, one, scale=1).transpose(0, 1) for one in parts])
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize("is_boolean", [True, False])
def test_a_key_mask_and_stats_in_base_2(is_boolean):
    small, (q, k, v), mask = Small(), floats(3, 2, 2, 8, 8), floats(2, 1, 1, 8)
    mask = mask < 1 if is_boolean else mask
    o, stats = small.graph.sdpa(q, k, v, generate_stats=True, kv_mask=mask, stats_use_log2=True)
    stats, o = small.output(stats), small.result(o)
    scores = (q @ k.mT).where(mask, -math.inf) if is_boolean else q @ k.mT + mask
    torch.testing.assert_close(o, scores.softmax(3) @ v)
    torch.testing.assert_close(stats, scores.logsumexp(3, keepdim=True) / math.log(2))


# Norms


def normalized(x, axes, centres):
    x = x - x.mean(axes, keepdim=True) if centres else x
    return x * (x.square().mean(axes, keepdim=True) + 0.25).rsqrt()


@pytest.mark.parametrize(
    ("name", "dims", "scale_dims", "axes"),
    [
        *((name, (3, 4, 8), None, (1, 2)) for name in ("layernorm", "rmsnorm")),
        *((name, (3, 4, 8), (3, 1, 8), (2,)) for name in ("layernorm", "rmsnorm")),
        ("layernorm", (3, 4, 8), (1, 4, 8), (2,)),
        ("instancenorm", (3, 4, 8), None, (2,)),
        ("instancenorm", (3, 4, 8), (3, 4, 1), (2,)),
    ],
)
def test_a_norm_with_no_scale_or_an_adaptive_one(name, dims, scale_dims, axes):
    x, dy = floats(*dims).requires_grad_(), floats(*dims)
    scale = floats(*scale_dims).requires_grad_() if scale_dims else None
    expected = normalized(x, axes, name != "rmsnorm") * (1 if scale is None else scale)
    leaves, adaptive = [one for one in (x, scale) if one is not None], scale is not None

    small = Small()
    epsilon = small.graph.tensor_scalar(0.25, cudnn.scalar_type.COMPILE_TIME_CONST)
    y, *statistics = getattr(small.graph, name)(
        x, scale, None, epsilon, norm_forward_phase=TRAINING, adaptive=adaptive
    )
    backward_node = getattr(small.graph, f"{name}_backward")
    gradients = backward_node(dy, x, scale, *statistics, adaptive=adaptive)
    assert adaptive or gradients[1:] == [None, None]
    found = [small.output(one) for one in gradients[: len(leaves)]]
    torch.testing.assert_close(small.result(y), expected)
    torch.testing.assert_close(found, list(torch.autograd.grad(expected, leaves, dy)))


def test_a_batch_norm_with_no_running_statistics():
    small, x, (scale, bias) = Small(), floats(4, 3, 2, 2), floats(2, 1, 3, 1, 1)
    epsilon = small.graph.tensor_scalar(0.25, cudnn.scalar_type.COMPILE_TIME_CONST)
    y, _, _, *running = small.graph.batchnorm(x, scale, bias, epsilon=epsilon)
    assert running == [None, None]
    torch.testing.assert_close(small.result(y), normalized(x, (0, 2, 3), True) * scale + bias)


# Experts


@pytest.mark.parametrize("offsets", [[0, 5, 5], [0, 5, 5, 12]], ids=["starts", "with the end"])
def test_the_grouped_matmul_and_its_backward_node(offsets):
    small, token, weight = Small(), floats(1, 12, 8).bfloat16(), floats(3, 4, 8).bfloat16().mT
    given = integers(offsets).view(-1, 1, 1)
    output = small.graph.moe_grouped_matmul(token, weight, given)
    dweight = small.graph.moe_grouped_matmul_bwd(token[..., :4], token, given)
    dweight = small.output(dweight.set_dim([3, 8, 4]))
    token, weight = token.float(), weight.float()
    torch.testing.assert_close(small.result(output), forward(token, weight, offsets[:3]))
    torch.testing.assert_close(dweight, backward(token[..., :4], token, offsets[:3]))
    assert dweight.stride() == (32, 1, 8)


def test_combining():
    small, (offsets, index, choice) = Small(), routing(tokens=6, top_k=2, experts=3)
    token, weight, scores = randn(1, 12, 8), randn(3, 8, 4), floats(1, 6, 2)
    options = {"mode": cudnn.moe_grouped_matmul_mode.COMBINE, "top_k": 2, "top_k_scores": scores}
    output = small.graph.moe_grouped_matmul(token, weight, offsets, index, choice, **options)
    rows = forward(token.float(), weight.float(), offsets.tolist())
    by_token = rows[:, (index * 2 + choice).flatten().argsort()].view(1, 6, 2, 4)
    torch.testing.assert_close(small.result(output), (by_token * scores[..., None]).sum(2))
