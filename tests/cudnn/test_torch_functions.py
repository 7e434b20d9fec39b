"""cuDNN's functions for PyTorch, against PyTorch's own."""

import math

import pytest
import torch
from torch.nn import functional

import hipdnn_py.cudnn as cudnn
from hipdnn_py import HipdnnError
from hipdnn_py.cudnn.experimental import ops
from tests.kernels.test_grouped_matmul import forward, integers, routing
from tests.support.memory import DEVICE, randn


def floats(*dims):
    return randn(*dims, dtype=torch.float32).requires_grad_()


def assert_alike(ours, theirs, *leaves):
    found, expected = ours(*leaves), theirs(*leaves)
    seed = torch.randn_like(expected)
    results = [(one, *torch.autograd.grad(one, leaves, seed)) for one in (found, expected)]
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


def attention(q, k, v, is_visible=None):
    return functional.scaled_dot_product_attention(q, k, v, is_visible, enable_gqa=True)


def test_a_window_counts_the_diagonal():
    distance = torch.arange(5, device=DEVICE)[:, None] + 4 - torch.arange(9, device=DEVICE)
    assert_alike(
        lambda *qkv: cudnn.sdpa_torch(
            *qkv, is_causal=True, causal_bottom_right=True, window_left=3
        ),
        lambda *qkv: attention(*qkv, (distance >= 0) & (distance < 3)),
        *(floats(2, heads, rows, 8) for heads, rows in ((4, 5), (2, 9), (2, 9))),
    )
    with pytest.raises(HipdnnError, match="window_left is 0"):
        cudnn.sdpa_torch(*floats(3, 1, 1, 2, 8), window_left=0)


def test_lengths_a_key_mask_and_the_log_sum_exp():
    (q, k, v), keys = floats(3, 2, 2, 6, 8), torch.arange(6, device=DEVICE).expand(2, 1, 1, 6)
    o, lse = cudnn.sdpa_torch(
        q, k, v, seq_len_kv=integers([6, 3]), kv_mask=keys != 1, return_lse=True
    )
    is_visible = (keys != 1) & (keys < integers([6, 3]).view(2, 1, 1, 1))
    scores = (q @ k.mT / math.sqrt(8)).where(is_visible, -math.inf)
    torch.testing.assert_close((o, lse), (scores.softmax(3) @ v, scores.logsumexp(3, keepdim=True)))


@pytest.mark.parametrize("backend", ["triton"], indirect=True)
@pytest.mark.parametrize("is_paged", [False, True])
@torch.no_grad()
def test_packed_queries(backend, is_paged):
    q, (k, v), starts = floats(5, 2, 16), floats(2, 16, 2, 16), integers([0, 2, 5])
    keys = {"key": k, "value": v, "cu_seqlens_kv": integers([0, 8, 16])}
    if is_paged:
        keys = {"key": k.view(4, 4, 2, 16), "value": v.view(4, 4, 2, 16)}
        keys |= {"block_table": integers([[0, 1], [2, 3]]), "seq_len_kv": integers([8, 8])}
    o, lse = cudnn.sdpa_torch(q, **keys, cu_seqlens_q=starts, return_lse=True, batch_invariant=True)
    parts = zip(q.split([2, 3]), k.split(8), v.split(8), strict=True)
    expected = [attention(*(one.transpose(0, 1) for one in part)).transpose(0, 1) for part in parts]
    torch.testing.assert_close(o, torch.cat(expected))
    assert lse.shape == (5, 2, 1)


def test_the_provider_takes_pytorchs_attention():
    import hipdnn_py.cudnn.torch  # noqa: F401

    q = floats(1, 2, 4, 8)
    torch.nn.attention.activate_flash_attention_impl("CUDNN")
    try:
        ours = functional.scaled_dot_product_attention(q, q, q)
    finally:
        torch.nn.attention.restore_flash_attention_impl()
    theirs = functional.scaled_dot_product_attention(q, q, q)
    torch.testing.assert_close(ours, theirs)
    assert ours.grad_fn.name() != theirs.grad_fn.name()


def test_norms():
    for rows in (3, 50):
        assert_alike(
            ops.rms_norm,
            lambda x, weight, bias: functional.rms_norm(x, [8], weight, 1e-5) + bias,
            *(floats(2, rows, 8), floats(8), floats(8)),
        )
    assert_alike(
        lambda x, weight: ops.layer_norm(x, (4, 8), weight, eps=0.1),
        lambda x, weight: functional.layer_norm(x, (4, 8), weight, eps=0.1),
        *(floats(3, 4, 8), floats(4, 8)),
    )


def test_swiglu():
    assert_alike(
        ops.swiglu_mlp,
        lambda x, gate, up, down: (functional.silu(x @ gate.T) * (x @ up.T)) @ down.T,
        *(floats(2, 3, 8), floats(12, 8), floats(12, 8), floats(8, 12)),
    )


def test_experts_gather_and_scatter():
    offsets, index, choice = routing(tokens=6, top_k=2, experts=3)
    bounds = torch.cat([offsets, integers([12])]).view(-1, 1, 1)

    def ours(x, weight):
        rows = ops.moe_grouped_matmul(x, weight, offsets.view(-1, 1, 1), index, mode="gather")
        return ops.moe_grouped_matmul(rows, weight, bounds, index, choice, "scatter", top_k=2)

    def theirs(x, weight):
        rows = forward(x[:, index.flatten()], weight, offsets.tolist())
        return forward(rows, weight, offsets.tolist())[:, (index * 2 + choice).flatten().argsort()]

    assert_alike(ours, theirs, floats(1, 6, 8), floats(3, 8, 8))


@pytest.mark.parametrize("factor", [1.0, 40.0])
def test_yarn_is_that_of_transformers(factor):
    transformers = pytest.importorskip("transformers")
    scaling = {"rope_type": "yarn", "factor": factor, "original_max_position_embeddings": 4096}
    config = transformers.LlamaConfig(head_dim=64, rope_parameters={"rope_theta": 1e4, **scaling})
    speeds, scale = transformers.modeling_rope_utils.ROPE_INIT_FUNCTIONS["yarn"](config, DEVICE)
    freqs, mscale = cudnn.yarn.compute_yarn_freqs(10, 64, scaling_factor=factor)
    assert freqs.shape == (10, 1, 1, 64) and mscale == pytest.approx(scale)
    torch.testing.assert_close(freqs[7, 0, 0, :32], 7 * speeds, atol=0, rtol=1e-6)
