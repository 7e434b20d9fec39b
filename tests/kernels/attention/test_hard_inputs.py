"""Small inputs of kinds that random normal data misses."""

import concurrent.futures

import numpy as np
import pytest
import torch

import hipdnn_py as hipdnn
from tests.support.attention_case import Case
from tests.support.memory import DEVICE, randn
from tests.support.paths import DATA
from tests.support.sweeps import in_sweeps


def forward_graph(tier, buffers, **options):
    graph = hipdnn.Graph(io_data_type=buffers[0].dtype)
    tensors = [graph.tensor_like(t, name) for t, name in zip(buffers, "qkv", strict=False)]
    o, _ = graph.sdpa(*tensors, **options)
    o.set_output(True)
    tier.build(graph)
    return lambda inputs: graph.execute(dict(zip(tensors, inputs, strict=False)))[o]


def test_rows_and_keys_that_see_nothing_give_zeros(tier):
    results = tier.check(Case(300, 20, right=0, bottom_right=True))
    assert not results["o"][:, :, :280].any()
    assert not results["dq"][:, :, :280].any()
    assert results["stats"][:, :, :280].isneginf().all()
    results = tier.check(Case(20, 300, right=0))
    assert not results["dk"][:, :, 20:].any()
    assert not results["dv"][:, :, 20:].any()


@pytest.mark.parametrize("length", [64, 65, 127, 192, in_sweeps(704), in_sweeps(1000)])
def test_very_negative_stats_with_a_partial_key_tile(tier, length):
    case = Case(length, length, heads=(1, 1, 1))
    q, k, v, do = case.random_inputs()
    q, k = q * 0.1, k * 0.1
    q[..., 0], k[..., 0] = 1, -960
    tier.check(case, [q, k, v, do])


@pytest.mark.sweep
@pytest.mark.parametrize("scale", [0.25, 0.3])
@pytest.mark.parametrize("logit_root", [133120, -133120, 3000, 9000, 20000, 1e15])
def test_huge_logits(tier, logit_root, scale):
    q, k, v, do = Case(1, 1, heads=(1, 1, 1), head_dims=(16, 16)).random_inputs()
    q, k = torch.zeros_like(q), torch.zeros_like(k)
    q[..., 0], k[..., 0] = abs(logit_root), logit_root
    results = tier.attend([q, k, v, do], attn_scale=scale)
    assert torch.equal(results["o"], v)
    assert torch.equal(results["dv"], do)
    assert all(result.isfinite().all() for result in results.values())


def test_a_huge_logit_among_ordinary_ones(tier):
    q, k, v, do = Case(3, 400, heads=(1, 1, 1)).random_inputs()
    q[..., 0], k[..., 0] = 0, 0
    q[:, :, 1, 0], k[:, :, 200, 0] = 133120, 133120
    results = tier.attend([q, k, v, do])
    assert torch.equal(results["o"][:, :, 1], v[:, :, 200])
    assert all(result.isfinite().all() for result in results.values())


@pytest.mark.sweep(1)
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("head_dim", [64, 128])
def test_logits_that_rise_or_fall_along_the_keys(triton_tier, dtype, head_dim):
    """Rows climb at every rate, so that their softmaxes rescale at different tiles, or never."""
    case = Case(128, 640, heads=(1, 1, 1), head_dims=(head_dim, head_dim), dtype=dtype)
    inputs = q, k, _, _ = case.random_inputs()
    q[..., 0], k[..., 0] = torch.linspace(-4, 4, 128) ** 3, torch.linspace(-16, 16, 640)
    triton_tier.check(case, inputs)


def test_no_bit_of_a_row_depends_on_another_row(triton_tier):
    inputs = q, k, _, _ = Case(16, 384, heads=(1, 1, 1)).random_inputs()
    q[..., 0], k[:, :, :128, 0] = 0, 8
    calm = triton_tier.attend(inputs)["o"]
    q[:, :, 9, 0] = 50
    assert torch.equal(triton_tier.attend(inputs)["o"][:, :, :9], calm[:, :, :9])


@pytest.mark.sweep
@pytest.mark.parametrize("level", [-200, -100, 100, 200])
@pytest.mark.parametrize("deterministic", [False, True])
def test_gradients_do_not_mind_the_level_of_the_logits(triton_tier, level, deterministic):
    case = Case(256, 256, heads=(1, 1, 1), dtype=torch.float16, deterministic=deterministic)
    inputs = q, k, _, _ = case.random_inputs()
    errors = []
    for added in (0, level):
        q[..., 0], k[..., 0] = 8, added
        found, exact = triton_tier.attend(inputs, case), case.exact(inputs, {})
        errors.append([(found[n] - exact[n])[..., 1:].norm() for n in ("dq", "dk", "dv")])
    assert all(raised < 1.1 * usual for usual, raised in zip(*errors, strict=True))


@pytest.mark.parametrize("scale", [0.0, -0.125])
def test_zero_or_negative_scale_under_a_mask(tier, scale):
    case = Case(heads=(1, 1, 1), right=0, scale=scale)
    inputs = case.random_inputs()
    o = tier.check(case, inputs)["o"]
    if scale == 0:
        means = inputs[2].float().cumsum(2) / torch.arange(1, 131, device=DEVICE)[:, None]
        torch.testing.assert_close(o, means.bfloat16())


@pytest.mark.parametrize(
    ("options", "first_key"),
    [
        ({"causal_mask": True, "diagonal_band_left_bound": 4}, 7),
        ({"sliding_window_length": 4, "diagonal_band_right_bound": 0}, 7),
        ({"window": (4, 0)}, 6),
        ({"window": (4, 4), "causal_mask": True}, 6),
    ],
    ids=str,
)
def test_window_width(tier, options, first_key):
    zeros = torch.zeros(1, 1, 16, 16, dtype=torch.float16, device=DEVICE)
    inputs = [zeros, zeros, torch.eye(16).to(zeros)[None, None]]
    expected = torch.zeros_like(zeros[0, 0, 0])
    expected[first_key:11] = 1 / (11 - first_key)
    assert torch.equal(forward_graph(tier, inputs, **options)(inputs)[0, 0, 10], expected)


def test_bounds_wider_than_an_index(tier):
    inputs = Case().random_inputs()
    Case().assert_right(tier.attend(inputs, window=(2**31 - 1, 2**70)), inputs)


@pytest.mark.parametrize("view", ["expanded", "permuted", "sliced", "broadcast heads"])
def test_any_view_of_do(tier, view):
    case = Case(32, 32, 2, (4, 1, 1), (128, 128), torch.float16)
    do = {
        "expanded": randn(1, dtype=torch.float16).expand(2, 4, 32, 128),
        "permuted": randn(2, 32, 4, 128, dtype=torch.float16).transpose(1, 2),
        "sliced": randn(2, 4, 32, 200, dtype=torch.float16)[..., 8:136],
        "broadcast heads": randn(2, 1, 32, 128, dtype=torch.float16).expand(2, 4, 32, 128),
    }[view]
    tier.check(case, [*case.random_inputs()[:3], do])


@pytest.mark.parametrize("dtype", [in_sweeps(torch.float32), torch.bfloat16], ids=str)
def test_misaligned_buffers_after_aligned_ones(tier, dtype):
    case = Case(64, 64, 2, dtype=dtype)
    inputs = case.random_inputs()
    graph = hipdnn.Graph(io_data_type=dtype)
    q, k, v, do = tensors = [graph.tensor_like(buffer) for buffer in inputs]
    o, stats = graph.sdpa(q, k, v, generate_stats=True)
    outputs = [t.set_output(True) for t in (o, *graph.sdpa_backward(q, k, v, o, do, stats))]
    tier.build(graph)

    def shifted(buffer, offset):
        memory = buffer.new_full((buffer.numel() + offset,), torch.nan)
        return memory[offset:].view(buffer.shape).copy_(buffer)

    for input_offset, output_offset in [(0, 0), (1, 1), (2, 2), (3, 3), (0, 1), (0, 0)]:
        pack = {t: shifted(buffer, input_offset) for t, buffer in zip(tensors, inputs, strict=True)}
        pack |= {t: shifted(inputs[0] * torch.nan, output_offset) for t in outputs}
        results = graph.execute(pack)
        case.assert_right(dict(zip(("o", "dq", "dk", "dv"), results.values(), strict=True)), inputs)


def test_one_shape_in_several_forms(tier):
    case = Case(64, 64, 2, (4, 4, 4))
    q, _, _, do = case.random_inputs()
    interleaved = randn(2, 4, 64, 2, 64)
    tier.check(case)
    tier.check(case, [q, interleaved[:, :, :, 0], interleaved[:, :, :, 1], do])
    tier.check(Case(64, 64, 2, (4, 4, 4), dtype=torch.float16))
    tier.check(Case(64, 64, 2, (4, 4, 4), scale=0.05))


def test_offsets_past_32_bits(tier):
    """4 GB of address space, of which the CPU touches only a few pages."""
    case = Case(heads=(1, 1, 1))
    q, k, v, do = inputs = case.random_inputs()
    memory = torch.empty(130, 2**24, dtype=torch.bfloat16, device=DEVICE)
    far_k, far_v, far_dk, far_dv = memory[None, None, :, :256].split(64, dim=3)
    forward = tier.check(case, [q, far_k.copy_(k), far_v.copy_(v), do])

    graph = hipdnn.Graph(io_data_type=torch.bfloat16)
    pack = {graph.tensor_like(t): t for t in (q, k, v, forward["o"], do, forward["stats"])}
    for gradient, buffer in zip(graph.sdpa_backward(*pack)[1:], (far_dk, far_dv), strict=True):
        pack[gradient.set_output(True).set_stride(buffer.stride())] = buffer.fill_(torch.nan)
    tier.build(graph)
    graph.execute(pack)
    case.assert_right({"dk": far_dk, "dv": far_dv}, inputs)


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize(("batch", "heads", "length"), [(1, 65536, 10), (65536, 1, 4)])
def test_more_heads_or_batch_than_a_grid_axis(tier, batch, heads, length, dtype):
    tier.check(Case(length, length, batch, (heads,) * 3, (16, 16), dtype))


@pytest.mark.gpu
def test_runs_on_the_current_stream(tier):
    inputs, new_q = Case().random_inputs(), randn(1, 2, 130, 64)
    run = forward_graph(tier, inputs)
    run(inputs)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        inputs[0].copy_(new_q)
        o = run(inputs)
    torch.cuda.synchronize()
    Case().assert_right({"o": o}, inputs)


@pytest.mark.gpu
@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_follows_the_device_of_its_tensors():
    inputs = [buffer.to("cuda:1") for buffer in Case().random_inputs()]
    graph = hipdnn.Graph(io_data_type=torch.bfloat16)
    pack = {graph.tensor_like(buffer): buffer for buffer in inputs[:3]}
    o = graph.sdpa(*pack)[0].set_output(True)
    graph.build()
    Case().assert_right({"o": graph.execute(pack)[o]}, inputs)


@pytest.mark.gpu
def test_cuda_graph_replays_see_new_inputs(tier):
    case = Case(1024, 1024, 4, (8, 2, 2), right=0)
    inputs = case.random_inputs()
    graph = hipdnn.Graph(io_data_type=torch.bfloat16)
    q, k, v, do = tensors = [graph.tensor_like(buffer) for buffer in inputs]
    o, stats = graph.sdpa(q, k, v, causal_mask=True, generate_stats=True)
    for output in (o, *graph.sdpa_backward(q, k, v, o, do, stats, causal_mask=True)):
        output.set_output(True)
    tier.build(graph)
    if tier.name == "reference":  # cuBLAS must start outside a capture.
        graph.execute(dict(zip(tensors, inputs, strict=True)))
    recording = torch.cuda.CUDAGraph()
    with torch.cuda.graph(recording):
        results = graph.execute(dict(zip(tensors, inputs, strict=True)))
    for _ in range(2):
        for buffer in inputs:
            buffer.normal_()
        recording.replay()
        case.assert_right(dict(zip(("o", "dq", "dk", "dv"), results.values(), strict=True)), inputs)


def test_threads_share_one_graph(tier):
    case = Case(1024, 1024, 4, (8, 8, 8), right=0) if DEVICE == "cuda" else Case(40, 40, right=0)
    all_inputs = [case.random_inputs() for _ in range(4)]
    run = forward_graph(tier, all_inputs[0], causal_mask=True)
    expected = [run(inputs).cpu() for inputs in all_inputs]

    def run_on_own_stream(inputs):
        with torch.cuda.stream(torch.cuda.Stream() if DEVICE == "cuda" else None):
            return [o.cpu() for o in [run(inputs) for _ in range(5)]]

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        for results, wanted in zip(pool.map(run_on_own_stream, all_inputs), expected, strict=True):
            assert all(torch.equal(o, wanted) for o in results)


@pytest.mark.parametrize(
    "dtype", [torch.float16, torch.bfloat16, in_sweeps(torch.float32)], ids=str
)
def test_activations_of_a_pretrained_model(tier, dtype):
    heads = np.load(DATA / "distilgpt2_heads.npz")
    q, k, v = (torch.from_numpy(heads[name])[None].to(DEVICE, dtype) for name in "qkv")
    tier.check(Case(right=0), [q, k, v, randn(*v.shape, dtype=dtype)])
