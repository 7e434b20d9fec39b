"""`flex_attention` against PyTorch's own, and against float64 for the gradients."""

import pytest
import torch
from torch.nn.attention import flex_attention as stock

from hipdnn_py import HipdnnError
from hipdnn_py.pytorch import flex_attention
from tests.pytorch.compiler.watching import Watched
from tests.pytorch.test_attention import FP32, assert_same, leaves
from tests.support.memory import DEVICE, randn
from tests.support.sweeps import in_sweeps

pytestmark = pytest.mark.filterwarnings("ignore:flex_attention called without torch.compile")

DOCUMENTS = torch.arange(300, device=DEVICE) // 140
PREFIXES = torch.tensor([3, 150], device=DEVICE)
LIMIT = torch.tensor(4, device=DEVICE)


def spelt_out(q, k, v, score_mod=None, mask_mod=None):
    k, v = (one.repeat_interleave(q.shape[1] // one.shape[1], 1) for one in (k, v))
    scores = q @ k.mT / q.shape[3] ** 0.5
    indices = torch.meshgrid([torch.arange(n, device=DEVICE) for n in scores.shape], indexing="ij")
    scores = score_mod(scores, *indices) if score_mod else scores
    if mask_mod:
        scores = scores.masked_fill(~mask_mod(*indices), -torch.inf)
    return scores.softmax(-1).nan_to_num() @ v


SCORE_MODS = {
    "distance": lambda s, b, h, i, j: s + (i - j) * torch.exp2(-(h + 1) * 8.0 / 4),
    "cap": lambda s, b, h, i, j: 2 * torch.tanh(s / 2),
    "where": lambda s, b, h, i, j: torch.where((i >= j) | (j < LIMIT), s, -float("inf")),
    "integers": lambda s, b, h, i, j: s * ((i - j) // 3 % 4) + (i - 5) % (j - 9) / 2 - 7 // (j + 1),
    "methods": lambda s, b, h, i, j: s.clamp(max=0.5).masked_fill(i == j, 1) + (i - j).abs().sqrt(),
    "powers": lambda s, b, h, i, j: s + 2.0 ** -PREFIXES[b].clamp(0, 4) * i + torch.log1p(j) - 1,
    "types": lambda s, b, h, i, j: s + (i / 3).long() * (j > 2).float() + ((i > 1) + (j > 1)),
    "truncation": lambda s, b, h, i, j: s + torch.div(i - j, 2, rounding_mode="trunc"),
    "no score": lambda s, b, h, i, j: torch.zeros_like(s),
}
MASK_MODS = {
    "causal": lambda b, h, i, j: i >= j,
    "documents": lambda b, h, i, j: DOCUMENTS[i] == DOCUMENTS[j],
    "prefix": stock.or_masks(lambda b, h, i, j: j < PREFIXES[b], lambda b, h, i, j: i >= j),
    "grid": lambda b, h, i, j: ((i // 16 - j // 16).abs() <= h) & ~(i % 16 > j % 16) ^ (j == 0),
    "nothing": stock.noop_mask,
}


@pytest.mark.sweep(2)
@pytest.mark.parametrize("name", SCORE_MODS)
def test_score_mods(backend, name):
    q, k, v = randn(2, 4, 20, 16, dtype=FP32), *randn(2, 2, 2, 9, 16, dtype=FP32)
    found, expected = (
        function(q, k, v, SCORE_MODS[name], enable_gqa=True)
        for function in (flex_attention, stock.flex_attention)
    )
    torch.testing.assert_close(found, expected)


@pytest.mark.sweep(1)
@pytest.mark.parametrize("name", MASK_MODS)
@pytest.mark.parametrize("blocks", [128, 256, (64, 32), None], ids=str)
def test_masks(backend, name, blocks):
    mask_mod, inputs = MASK_MODS[name], leaves((2, 2, 140, 16), *[(2, 1, 270, 16)] * 2)
    mask = {"mask_mod": mask_mod}
    if blocks:
        mask = {"block_mask": stock.create_block_mask(mask_mod, 2, 2, 140, 270, DEVICE, blocks)}
    assert_same(
        lambda *qkv: flex_attention(*qkv, enable_gqa=True, **mask),
        lambda *qkv: spelt_out(*qkv, mask_mod=mask_mod),
        inputs,
    )


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["documents", "prefix", "grid"])
@pytest.mark.parametrize("block_size", [128, 256])
def test_masks_in_16_bits_with_gradients(name, block_size):
    """Hopper packs the first two into bits, for the partial blocks of the user's lists."""
    mask_mod, heads = MASK_MODS[name], 8 if name == "grid" else None
    blocks = stock.create_block_mask(mask_mod, 2, heads, 300, 290, DEVICE, block_size)
    q, k, v = (randn(2, 8, n, 64, dtype=torch.bfloat16).requires_grad_() for n in (300, 290, 290))
    exact = [one.detach().double().requires_grad_() for one in (q, k, v)]
    found, expected = flex_attention(q, k, v, block_mask=blocks), spelt_out(*exact, None, mask_mod)
    found = found, *torch.autograd.grad(found, (q, k, v), q)
    expected = expected, *torch.autograd.grad(expected, exact, exact[0])
    for one, other in zip(found, expected, strict=True):
        assert (one - other).norm() < 1e-2 * other.norm()


def test_the_lists_of_blocks_count_and_may_change_in_place():
    """Only the first block is listed. It is full, so the mask function does not apply there."""
    q, k, v = randn(1, 1, 100, 16, dtype=FP32), *randn(2, 1, 1, 256, 16, dtype=FP32)
    counts, columns = (torch.tensor(one, device=DEVICE).int() for one in ([[[1]]], [[[[0, 1]]]]))
    mask = stock.BlockMask.from_kv_blocks(
        0 * counts, columns.clone(), counts, columns, 128, MASK_MODS["causal"], (100, 256)
    )
    for keys in (slice(128), slice(128, None)):
        expected = spelt_out(q, k[:, :, keys], v[:, :, keys])
        torch.testing.assert_close(flex_attention(q, k, v, block_mask=mask), expected)
        columns.fill_(1)


def test_what_a_callback_closes_over_may_change():
    q = randn(1, 2, 9, 16, dtype=FP32)
    first, second = (randn(9, dtype=FP32) for _ in range(2))

    def score_mod(s, b, h, i, j):
        return s * rows[i] + columns[j] + torch.tanh(1 / ((i + 1) * number)).to(s.dtype) + shift

    for rows, columns, number, shift in [  # noqa: B007
        (first, first, 2, 0),
        (first, second, 2, 0),
        (second, first, 2, 0),
        (second, first, 3, 0),
        (second, DOCUMENTS, 0.0, LIMIT),
        (second, DOCUMENTS, -0.0, LIMIT),
    ]:
        expected = spelt_out(q, q, q, lambda s, *at: score_mod(s, *at) * at[3])
        found = flex_attention(q, q, q, lambda s, *at: score_mod(s, *at) * at[3])
        torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("backend", ["reference", in_sweeps("triton")], indirect=True)
def test_captured_tensors_get_gradients(backend):
    def calling(function):
        def attend(q, k, v, table, gains, shift):
            def score_mod(s, b, h, i, j):
                return s * gains[h] + table[h][i - j] + table[0, j] * shift

            return function(q, k, v, score_mod)

        return attend

    inputs = leaves(*[(2, 2, 40, 16)] * 3, (2, 80), (2,), (1,))
    inputs[-1] = inputs[-1].detach()[0].requires_grad_()

    def theirs(q, k, v, table, gains, shift):
        def score_mod(s, b, h, i, j):
            return s * gains[h] + table[h, i - j] + table[0, j] * shift

        return spelt_out(q, k, v, score_mod)

    assert_same(calling(flex_attention), theirs, inputs)


@pytest.mark.parametrize("dtype", [FP32, torch.int64])
def test_a_bad_index_gives_nan_unless_its_score_is_hidden(backend, dtype):
    q, table = randn(1, 1, 20, 16, dtype=FP32), torch.zeros(3, dtype=dtype, device=DEVICE)

    def score_mod(s, b, h, i, j):
        return s + table[i - j]

    o = flex_attention(q, q, q, score_mod, mask_mod=MASK_MODS["causal"])
    assert o[0, 0].isnan().all(1).tolist() == [False] * 3 + [True] * 17
    o = flex_attention(q, q, q, score_mod, mask_mod=lambda b, h, i, j: (i - j).abs() < 3)
    assert o.isfinite().all()


def test_the_other_results_dropout_and_a_shared_cache():
    q, k, v = randn(2, 2, 20, 16, dtype=FP32), *randn(2, 1, 2, 9, 16, dtype=FP32)
    request, scores = stock.AuxRequest(lse=True, max_scores=True), q @ k.mT * 0.3
    o, (lse, largest) = flex_attention(q, k, v, scale=0.3, return_aux=request)
    expected = scores.softmax(-1) @ v, scores.logsumexp(-1), scores.amax(-1)
    torch.testing.assert_close((o, lse, largest), expected)
    torch.testing.assert_close(flex_attention(q, k, v, scale=0.3, return_lse=True), expected[:2])
    weights = flex_attention(q, k, torch.eye(9).to(v).expand(1, 2, 9, 9), scale=0.3, dropout_p=0.5)
    torch.testing.assert_close(weights, 2 * scores.softmax(-1) * (weights != 0))
    assert 0.4 < (weights == 0).float().mean() < 0.6


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"score_mod": lambda s, b, h, i, j: s.erfinv()}, "the function erfinv"),
        ({"score_mod": lambda s, b, h, i, j: s if i > j else -s}, "the truth of a tensor"),
        ({"score_mod": lambda s, b, h, i, j: s + (i & j)}, "the bits of integers"),
        ({"score_mod": lambda s, b, h, i, j: s + DOCUMENTS}, "a whole Tensor"),
        ({"score_mod": lambda s, b, h, i, j: s + DOCUMENTS[s]}, "it must be an integer"),
        ({"score_mod": lambda s, b, h, i, j: s + DOCUMENTS.view(2, -1)[b].sum()}, "of a slice"),
        ({"score_mod": lambda s, b, h, i, j: s + DOCUMENTS.view(2, -1)[b]}, "of a slice"),
        ({"score_mod": lambda s, b, h, i, j: sum(DOCUMENTS.view(2, -1)[b])}, "a loop"),
        ({"score_mod": lambda s, b, h, i, j: s[0]}, "an index into one element"),
        ({"kernel_options": {"BLOCK_M": 64}}, "tune PyTorch's own kernels"),
        ({"block_mask": stock.create_block_mask(stock.noop_mask, 1, 1, 9, 9, DEVICE)}, "lengths"),
    ],
)
def test_refusals(options, cause):
    q = randn(1, 1, 5, 16, dtype=FP32)
    with pytest.raises(HipdnnError, match=cause):
        flex_attention(q, q, q, **options)


@pytest.mark.slow
@pytest.mark.parametrize("with_mask", [True, False])
def test_the_compile_backend_takes_pytorchs_own_calls(with_mask, monkeypatch):
    monkeypatch.setattr(stock, "_validate_device", lambda *_: None)  # It refuses CPU gradients.
    mask_mod = MASK_MODS["documents"] if with_mask else None
    mask = mask_mod and stock.create_block_mask(mask_mod, None, None, 150, 150, DEVICE)
    inputs = leaves(*[(1, 2, 150, 16)] * 3, (2, 300))

    def calling(function, **options):
        def attend(q, k, v, table):
            return function(q, k, v, lambda s, b, h, i, j: s + table[h, i - j], **options)

        return attend

    def with_lse(*arguments):
        o, aux = stock.flex_attention(*arguments, mask, return_aux=stock.AuxRequest(lse=True))
        return o * aux.lse[..., None]

    def ours(*arguments):
        o, lse = flex_attention(*arguments, mask, return_lse=True)
        return o * lse[..., None]

    torch.compiler.reset()
    watched = Watched(calling(with_lse), fullgraph=True)
    found, expected = (function(*inputs) for function in (watched, calling(ours)))
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(o.sum(), inputs) for o in (found, expected)))
    assert torch.ops.hipdnn.attention_backward.default in watched.taken
