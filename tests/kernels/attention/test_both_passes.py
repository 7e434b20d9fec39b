"""Both passes against float64, on every tier."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import hipdnn_py as hipdnn
from tests.support.attention_case import Case
from tests.support.harness import Passes, Tier, graph_of, on_hopper, with_three_warpgroups
from tests.support.memory import DEVICE, randn

MASKS = {
    "none": {},
    "causal": {"right": 0},
    "causal_bottom_right": {"right": 0, "bottom_right": True},
    "window": {"left": 150, "right": 20},
    "window_bottom_right": {"left": 40, "right": 0, "bottom_right": True},
    "diagonal": {"left": 0, "right": 0},
    "left_only": {"left": 17},
}


@pytest.mark.sweep
@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize(("queries", "keys"), [(256, 256), (130, 499), (515, 131)])
@pytest.mark.parametrize("head_dim", [64, 128])
def test_masks(tier, head_dim, queries, keys, mask):
    tier.check(Case(queries, keys, heads=(1, 1, 1), head_dims=(head_dim, head_dim), **MASKS[mask]))


@pytest.mark.sweep
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32], ids=str)
@pytest.mark.parametrize("layout", ["bhsd", "bshd", "sbhd", "bhds", "padded"])
def test_types_and_layouts(tier, layout, dtype):
    tier.check(Case(70, 140, batch=2, dtype=dtype, layout=layout, right=0, bottom_right=True))


@pytest.mark.sweep
@pytest.mark.parametrize("heads", [(4, 2, 2), (6, 1, 1), (4, 1, 2), (6, 3, 2), (2, 2, 1)], ids=str)
@pytest.mark.parametrize("head_dim", [64, 128])
def test_shared_heads(tier, head_dim, heads):
    tier.check(Case(66, 130, 2, heads, (head_dim, head_dim), layout="bshd", right=0))


@pytest.mark.sweep
@pytest.mark.parametrize(
    "head_dims",
    [(1, 1), (8, 24), (31, 31), (72, 72), (80, 80), (96, 96), (192, 128), (64, 128), (256, 256)],
    ids=str,
)
@pytest.mark.parametrize("queries", [1, 130])
def test_head_dims_touch_only_their_own_memory(tier, queries, head_dims):
    tier.check(Case(queries, 130, head_dims=head_dims, layout="padded"))


@pytest.mark.sweep
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32], ids=str)
@pytest.mark.parametrize("head_dims", [(256, 256), (512, 512), (576, 512), (513, 570)], ids=str)
def test_wide_heads(tier, head_dims, dtype):
    tier.check(Case(70, 70, heads=(1, 1, 1), head_dims=head_dims, dtype=dtype, right=0))


@pytest.mark.gpu
@pytest.mark.parametrize("head_dim", [40, 64, 128, 160])
@pytest.mark.parametrize("bounds", [{}, {"right": 0}, {"left": 70, "right": 9}], ids=str)
def test_a_small_problem_has_tiles_of_its_own(head_dim, bounds):
    keys = 333 if head_dim <= 128 else 77
    case = Case(300, keys, heads=(8, 2, 2), head_dims=(head_dim, head_dim), **bounds)
    graph, _ = graph_of("sdpa", **Passes(case, case.random_inputs(), {}).forward)
    Tier("portable").build(graph)
    assert "runs on portable_sdpa_small_fwd" in graph.explain()
    Tier("portable").check(case)


@pytest.mark.sweep(1)
@pytest.mark.parametrize("head_dims", [(160, 160), (64, 200), (256, 24), (40, 40)], ids=str)
@pytest.mark.parametrize("keys", [77, 50])
@pytest.mark.parametrize("tier", ["portable"], indirect=True)
def test_short_sequences_in_tiles_and_parts(tier, keys, head_dims):
    case = Case(60, keys, head_dims=head_dims, layout="padded", right=30)
    graph, _ = graph_of("sdpa_backward", **Passes(case, case.random_inputs(), {}).backward)
    tier.build(graph)
    assert "runs on portable_sdpa_short_bwd" in graph.explain()
    tier.check(case)


@on_hopper
@pytest.mark.parametrize("head_dims", [(160, 160), (192, 128)], ids=str)
def test_overlapping_launches_end_together(tier, head_dims):
    """The sums over shared heads come last, and read what the earlier launches wrote."""
    tier.check(Case(3000, 100, 1, (4, 1, 1), head_dims))
    tier.check(Case(100, 3000, 3, (12, 2, 2), head_dims, deterministic=True))


@pytest.mark.gpu
def test_sequences_take_a_large_shared_bias_together(tier):
    tier.check(Case(1500, 1400, 3, (8, 4, 4), bias="1hss"))
    tier.check(Case(1500, 1400, 3, (8, 4, 4), bias="1hss", right=0))


@on_hopper
@pytest.mark.parametrize("bounds", [{}, {"right": 0}], ids=str)
def test_two_tiles_of_keys_become_four(tier, monkeypatch, bounds):
    monkeypatch.setattr("hipdnn_triton.attention.hopper.tilings._KEYS_IN_TWO_TILES", 256)
    case = Case(197, 197, 40, (6, 6, 6), layout="bshd", **bounds)
    graph, _ = graph_of("sdpa", **Passes(case, case.random_inputs(), {}).forward)
    tier.build(graph)
    assert "hopper_128x64" in graph.explain()
    tier.check(case)


@on_hopper
@pytest.mark.parametrize("head_dims", [(512, 512), (320, 320), (64, 448)], ids=str)
def test_a_wide_v_takes_two_launches(tier, head_dims):
    tier.check(Case(300, 200, heads=(40, 40, 40), head_dims=head_dims, right=0))


@pytest.mark.sweep(1)
@pytest.mark.parametrize("unit", ["FROM_REGISTERS", "TENSOR_MEMORY", "CDNA"])
@pytest.mark.parametrize("head_dim", [64, 128, 256])
@pytest.mark.parametrize("tier", ["portable"], indirect=True)
def test_the_tiles_of_other_gpus(tier, monkeypatch, unit, head_dim):
    from hipdnn_triton.attention.portable import tilings

    monkeypatch.setattr(tilings, "matrix_unit", lambda _: tilings.MatrixUnit[unit])
    tier.check(Case(150, 170, heads=(2, 1, 1), head_dims=(head_dim, head_dim), left=90, right=0))


@pytest.mark.parametrize(("queries", "keys"), [(1, 1), (1, 300), (300, 1), (127, 129), (129, 127)])
def test_lengths(tier, queries, keys):
    tier.check(Case(queries, keys))
    tier.check(Case(queries, keys, right=0, bottom_right=True))


@pytest.mark.sweep
@pytest.mark.gpu
@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize("head_dim", [64, 128])
def test_many_more_tiles_than_processors(tier, head_dim, mask):
    dims = (head_dim, head_dim)
    tier.check(Case(1100, 900, 9, (16, 4, 4), dims, layout="bshd", **MASKS[mask]))
    tier.check(Case(100, 50, 150, (8, 8, 8), dims, **MASKS[mask]))


@pytest.mark.gpu
@pytest.mark.parametrize("head_dim", [64, 128])
def test_long_sequences(tier, head_dim):
    tier.check(Case(5000, 5000, 1, (4, 2, 2), (head_dim, head_dim), right=0))


@on_hopper
@pytest.mark.parametrize(
    "case",
    [
        Case(193, 100, 1, layout="bshd"),
        Case(1000, 900, 8, (8, 2, 4), right=0, dtype=torch.float16),
        Case(700, 200, 9, (6, 6, 6), right=0, bottom_right=True),
        Case(400, 900, 2, head_dims=(40, 56), left=200, right=3, sink=True),
    ],
)
def test_three_warpgroups(tier, case):
    inputs, extras = case.random_inputs(), case.random_extras()
    passes = Passes(case, inputs, extras)
    with_three_warpgroups(tier).prepare("sdpa", **passes.forward)()
    tier.prepare("sdpa_backward", **passes.backward)()
    case.assert_right(passes.results(), inputs, extras)


@st.composite
def cases(draw):
    groups = draw(st.sampled_from([(1, 1, 1), (2, 1, 1), (4, 2, 1), (3, 3, 3)]))
    bound = st.none() | st.integers(0, 300)
    return Case(
        queries=draw(st.integers(1, 300)),
        keys=draw(st.integers(1, 300)),
        batch=draw(st.integers(1, 2)),
        heads=groups,
        head_dims=draw(st.sampled_from([(64, 64), (128, 128)])),
        layout=draw(st.sampled_from(["bhsd", "bshd", "padded"])),
        left=draw(bound),
        right=draw(bound),
        bottom_right=draw(st.booleans()),
    )


@settings.get_profile("sweep")
@given(cases())
def test_random_cases(tier, case):
    torch.manual_seed(0)
    tier.check(case)


def test_operands_of_different_types(tier):
    case = Case(40, 70, dtype=torch.float32)
    q, k, v, do = case.random_inputs()
    tier.check(case, [q, k.half(), v.bfloat16(), do])


@pytest.mark.parametrize("form", ["constant", "number", "host tensor"])
def test_scale_as_a_tensor(tier, form):
    inputs = Case().random_inputs()
    graph = hipdnn.Graph(io_data_type=torch.bfloat16)
    q, k, v, do = tensors = [graph.tensor_like(buffer) for buffer in inputs]
    scale = {
        "constant": hipdnn.TensorAttributes().set_value(0.3),
        "number": graph.tensor([1], data_type=torch.float32).set_as_runtime_parameter(),
        "host tensor": graph.tensor_like(torch.ones(1, 1, 1, 1)),
    }[form]
    o, stats = graph.sdpa(q, k, v, attn_scale=scale, causal_mask=True, generate_stats=True)
    gradients = graph.sdpa_backward(q, k, v, o, do, stats, attn_scale=scale, causal_mask=True)
    outputs = dict(zip(("o", "dq", "dk", "dv"), (o, *gradients), strict=True))
    for output in outputs.values():
        output.set_output(True)
    tier.build(graph)
    for value in [0.3] if form == "constant" else [0.3, -0.1, 0.0]:
        pack = dict(zip(tensors, inputs, strict=True))
        if form != "constant":
            pack[scale] = value if form == "number" else torch.full((1, 1, 1, 1), value)
        results = graph.execute(pack)
        found = {name: results[tensor] for name, tensor in outputs.items()}
        Case(right=0, scale=value).assert_right(found, inputs)


@pytest.mark.parametrize("options", [{}, {"unfuse_fma": True}], ids=str)
def test_forward_without_stats(tier, options):
    inputs = Case().random_inputs()
    graph = hipdnn.Graph(io_data_type=torch.bfloat16)
    pack = {graph.tensor_like(buffer): buffer for buffer in inputs[:3]}
    o, stats = graph.sdpa(*pack, **options)
    o.set_output(True)
    tier.build(graph)
    assert stats is None
    Case().assert_right({"o": graph.execute(pack)[o]}, inputs)


def test_virtual_o_and_stats_pass_from_forward_to_backward(tier):
    case = Case(heads=(4, 2, 2), right=0)
    inputs = case.random_inputs()
    graph = hipdnn.Graph(io_data_type=torch.bfloat16)
    q, k, v, do = tensors = [graph.tensor_like(buffer) for buffer in inputs]
    o, stats = graph.sdpa(q, k, v, causal_mask=True, generate_stats=True)
    gradients = graph.sdpa_backward(q, k, v, o, do, stats, causal_mask=True)
    for gradient in gradients:
        gradient.set_output(True)
    tier.build(graph)
    # An odd address, and bytes that read as NaN.
    memory = torch.full((graph.get_workspace_size() + 1,), 255, dtype=torch.uint8, device=DEVICE)
    results = graph.execute(dict(zip(tensors, inputs, strict=True)), memory[1:])
    assert list(results) == list(gradients)
    case.assert_right(dict(zip(("dq", "dk", "dv"), results.values(), strict=True)), inputs)


def test_gradients_into_one_interleaved_buffer(tier):
    case = Case()
    q, k, v = randn(1, 130, 3, 2, 64).permute(2, 0, 3, 1, 4)
    inputs = [q, k, v, randn(1, 2, 130, 64)]
    forward = tier.attend(inputs)
    graph = hipdnn.Graph(io_data_type=torch.bfloat16)
    pack = {graph.tensor_like(t): t for t in (q, k, v, forward["o"], inputs[3], forward["stats"])}
    buffers = torch.full_like(q._base, torch.nan).permute(2, 0, 3, 1, 4)
    for gradient, buffer in zip(graph.sdpa_backward(*pack), buffers, strict=True):
        pack[gradient.set_output(True).set_stride(buffer.stride())] = buffer
    tier.build(graph)
    graph.execute(pack)
    case.assert_right(dict(zip(("dq", "dk", "dv"), buffers, strict=True)), inputs)
