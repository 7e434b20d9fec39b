"""The backward pass on FP8 tensors, against float64 on the values that they stand for."""

import pytest
import torch

import hipdnn_py.cudnn as cudnn
from hipdnn_py import Graph, HipdnnError, Tensor
from hipdnn_py.pytorch import fp8_attention
from tests.cudnn.scripts import Small
from tests.support.attention_case import Case
from tests.support.harness import Passes, graph_of, on_hopper
from tests.support.memory import DEVICE, Sequences, integers, randn

E4M3, E5M2, FP32 = torch.float8_e4m3fn, torch.float8_e5m2, torch.float32
SCALE = 0.2


def scalar(value):
    return torch.full([1] * 4, float(value), device=DEVICE)


def quantized(tensor, dtype=E4M3, by_power_of_two=False):
    """The stored values, their factor, and what they stand for."""
    descale = tensor.detach().abs().max().float() / torch.finfo(dtype).max
    descale = descale.log2().ceil().exp2() if by_power_of_two else descale
    stored = (tensor.detach().float() / descale).to(dtype)
    return stored, scalar(descale), stored.double() * descale


def exact(q, k, v, do, keys=None):
    """Of causal attention with two heads for each of K's: O, the stats, and the four gradients."""
    leaves = [one.detach().requires_grad_() for one in (q, k, v)]
    scores = leaves[0] @ leaves[1].repeat_interleave(2, 1).mT
    is_visible = torch.ones_like(scores, dtype=torch.bool).tril()
    is_visible[..., keys or k.shape[2] :] = False
    logits = (scores * SCALE).where(is_visible, -torch.inf)
    o = logits.softmax(3) @ leaves[2].repeat_interleave(2, 1)
    gradients = torch.autograd.grad(o, [*leaves, scores], do)
    return o.detach(), logits.detach().logsumexp(3, keepdim=True).float(), gradients


def assert_near(found, expected, share):
    assert (found.double() - expected).abs().max() <= share * expected.abs().max()


def example(keys=None, length=70, head_dim=16):
    """The buffers by port, and the gradients. O is exact, so that only the kernels can err."""
    sizes = {"q": (4, 3.0), "k": (2, 0.5), "v": (2, 700.0), "do": (4, 1e-4)}
    buffers, values = {}, []
    for port, (heads, size) in sizes.items():
        wide = randn(2, heads, length, head_dim, dtype=FP32) * size
        buffers[port], buffers[f"descale_{port}"], value = quantized(
            wide, E5M2 if port == "do" else E4M3
        )
        values.append(value)
    o, buffers["stats"], gradients = exact(*values, keys)
    return buffers | {"o": (o * 8).float(), "descale_o": scalar(1 / 8)}, gradients


@pytest.mark.parametrize("keys", [None, 50])
def test_gradients_and_their_amaxes(tier, keys):
    (buffers, expected), graph = example(keys), Graph(io_data_type=FP32)
    buffers |= {"scale_dk": scalar(3), "scale_s": scalar(448), "descale_s": scalar(1 / 448)}
    if keys:
        buffers["seq_len_kv"] = integers([keys, keys])
    ports = {port: graph.tensor(one.shape, None, one.dtype) for port, one in buffers.items()}
    amaxes = {f"amax_d{letter}": Tensor() for letter in "qkvp"}
    results = graph.sdpa_backward(**ports, **amaxes, attn_scale=SCALE, causal_mask=True)
    for result in results:
        result.set_output(True)
    tier.build(graph)
    found = graph.execute({ports[port]: one for port, one in buffers.items()})
    for result, factor, gradient in zip(results, (1, 3, 1), expected, strict=False):
        assert_near(found[result], gradient * factor, share=2**-7)  # P and dS are bfloat16.
    for amax, gradient in zip(amaxes.values(), expected, strict=True):
        assert_near(found[amax], gradient.abs().max(), share=2**-7)


@on_hopper
@pytest.mark.parametrize("head_dim", [64, 128])
@pytest.mark.parametrize("batch", [1, 20])  # With more, one block takes both heads that share a K.
def test_fp8_gradients_saturate_and_their_amaxes_do_not(tier, batch, head_dim):
    buffers, expected = example(length=500, head_dim=head_dim)
    buffers = {p: t if t.numel() == 1 else t.repeat(batch, 1, 1, 1) for p, t in buffers.items()}
    found = {f"amax_d{letter}": scalar(9e9) for letter in "qkvp"}
    for port, gradient in zip("qkv", expected, strict=False):
        found[f"d{port}"] = torch.empty_like(buffers[port])
        buffers[f"scale_d{port}"] = scalar(600 / gradient.abs().max())
    graph, pack = graph_of("sdpa_backward", **buffers, **found, attn_scale=SCALE, causal_mask=True)
    tier.build(graph)
    assert "hopper_sdpa_fp8_bwd" in graph.explain()
    graph.execute(pack)
    for port, gradient in zip("qkvp", expected, strict=True):
        assert_near(found[f"amax_d{port}"], gradient.abs().max(), share=2**-7)
    for port, gradient in zip("qkv", expected, strict=False):
        wanted = (gradient * buffers[f"scale_d{port}"]).clamp(-448, 448)
        error = (found[f"d{port}"][-2:].double() - wanted).abs()
        assert (error <= wanted.abs() * 2**-4 + 600 * 2**-7).all()


@on_hopper
@pytest.mark.parametrize(
    "case",
    [
        Case(1, 129),
        Case(130, 499, head_dims=(128, 128), layout="bshd"),
        Case(515, 131, 2, (6, 3, 2), (96, 48), right=0, bottom_right=True),
        Case(1100, 900, 9, (16, 4, 4), (128, 128), left=150, right=20, sink=True),
        Case(100, 700, 150, head_dims=(128, 128), right=0),
        Case(5000, 5000, 1, (2, 2, 2), (128, 128), right=0),
        *(
            Case(head_dims=(128, 128)).with_sequences(
                Sequences(form, [140, 0, 77, 3], spare=2), Sequences(form, [129, 50, 0, 300])
            )
            for form in ("batch", "packed")
        ),
    ],
)
def test_the_hopper_kernel_is_as_accurate_as_bfloat16(tier, case):
    types = {"q": E4M3, "k": E4M3, "v": E4M3, "do": E5M2}
    pairs = zip(case.random_inputs(), types.values(), strict=True)
    inputs, extras = [one.to(dtype).to(one.dtype) for one, dtype in pairs], case.random_extras()
    passes = Passes(case, inputs, extras)
    tier.prepare("sdpa", **passes.forward)()
    narrow = {port: passes.backward[port].to(dtype) for port, dtype in types.items()}
    graph, pack = graph_of("sdpa_backward", **passes.backward | narrow)
    tier.build(graph)
    assert "runs on hopper_sdpa_fp8_bwd" in graph.explain()
    graph.execute(pack)
    case.assert_right(passes.results(), inputs, extras)


def test_factors_as_numbers(tier):
    buffers, expected = example()
    arguments = {port: one.item() if one.numel() == 1 else one for port, one in buffers.items()}
    found = {f"d{port}": torch.empty_like(buffers[port], dtype=FP32) for port in "qkv"}
    tier.prepare("sdpa_backward", **arguments, **found, attn_scale=SCALE, causal_mask=True)()
    for result, gradient in zip(found.values(), expected, strict=False):
        assert_near(result, gradient, share=2**-7)


def test_cudnns_script_with_fp8_results():
    (buffers, expected), small = example(), Small()
    scales = [torch.finfo(E5M2).max / 2 / one.abs().max() for one in expected]
    names = ["q", "k", "v", "o", "do", "stats"]
    names += [f"descale_{port}" for port in names[:5]]
    factors = [1, 1 / scales[3], 1, *scales]
    results = small.graph.sdpa_fp8_backward(
        *(buffers[name] for name in names), *map(scalar, factors), SCALE, use_causal_mask=True
    )
    gradients = [small.output(one, E5M2) for one in results[:3]]
    amax_dp = small.result(results[-1])
    for found, scale, gradient in zip(gradients, scales, expected, strict=False):
        assert_near(found, gradient * scale, share=2**-3)  # Half a step of E5M2.
    assert_near(amax_dp, expected[3].abs().max(), share=2**-7)
    assert results[-1].get_name().endswith("::Amax_dP") and isinstance(results[0], cudnn.Tensor)


def test_what_it_lacks_is_named():
    graph = Graph(io_data_type=FP32)
    q, stats = graph.tensor([1, 1, 8, 16], data_type=E4M3), graph.tensor([1, 1, 8, 1])
    graph.sdpa_backward(q, q, q, q, q, stats, dstats=stats)[0].set_output(True)
    with pytest.raises(HipdnnError, match="FP8 or its factors beside dstats"):
        graph.build()


def test_the_pytorch_function_scales_by_itself(backend):
    for length in (70, 33):
        sizes = (4, 40.0), (2, 0.03), (2, 1e4)
        leaves = [(randn(2, heads, length, 16) * size).requires_grad_() for heads, size in sizes]
        o, do = fp8_attention(*leaves, is_causal=True, scale=SCALE), randn(2, 4, length, 16)
        rounded = (quantized(one, by_power_of_two=True)[2] for one in leaves)
        expected_o, _, expected = exact(*rounded, do.double())
        # Only the Hopper forward kernel rounds the weights to FP8.
        share = 2**-6 if DEVICE == "cpu" else 2**-4
        assert_near(o, expected_o, share)
        for found, gradient in zip(torch.autograd.grad(o, leaves, do), expected, strict=False):
            assert_near(found, gradient, share)


def test_the_pytorch_function_on_zeros(backend):
    zeros = torch.zeros(1, 1, 4, 16, device=DEVICE, requires_grad=True)
    o = fp8_attention(zeros, zeros, zeros)
    assert not o.any() and torch.autograd.grad(o.sum(), zeros)[0].eq(1).all()
