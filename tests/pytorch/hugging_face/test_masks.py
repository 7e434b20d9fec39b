"""The masks that we give to Transformers, and what our attention makes of its arguments."""

import pytest
import torch

from hipdnn_py import HipdnnError
from hipdnn_py.pytorch import register_with_transformers
from hipdnn_py.pytorch.hugging_face import attention
from tests.support.memory import DEVICE

transformers = pytest.importorskip("transformers")
masking = pytest.importorskip("transformers.masking_utils")
register_with_transformers()

PATTERNS = [
    *("causal", "sliding_window_causal", "chunked_causal"),
    *("bidirectional", "bidirectional_sliding_window"),
]
USES = {
    "add": lambda mask: mask + 1,
    "index": lambda mask: mask[:, 0, -2:, 1:],
    "compare": lambda mask: mask == 0,
    "concatenate": lambda mask: torch.cat([mask, mask], dim=-1),
    "by keyword": lambda mask: torch.add(torch.ones((), device=DEVICE), other=mask),
    "convert": lambda mask: mask.to(torch.float64),
    "property": lambda mask: mask.mT,
}
EDITS = {
    "assign": lambda mask: mask.__setitem__((..., 0, 3), 0.0),
    "fill": lambda mask: mask.masked_fill_(torch.eye(8, device=DEVICE).bool(), -2.0),
    "through a view": lambda mask: mask[1, :, :, 5:].zero_(),
}


def mask_of(implementation, pattern="causal", is_padded=True, cached=0):
    config = transformers.LlamaConfig(sliding_window=3, attention_chunk_size=4, num_hidden_layers=1)
    config._attn_implementation = implementation
    cache = transformers.DynamicCache()
    cache.update(*torch.zeros(2, 2, 1, cached, 4), 0)
    real = torch.ones(2, 8, device=DEVICE)
    real[1, 7] = not is_padded
    create = getattr(masking, f"create_{pattern}_mask")
    return create(config, torch.zeros(2, 8 - cached, 4, device=DEVICE), real, cache=cache)


def operands(queries=8):
    return (torch.randn(2, 2, length, 16, device=DEVICE) for length in (queries, 8, 8))


def plain_attention(q, k, v, mask, sinks=None):
    scores = q.double() @ k.double().mT / 4 + mask
    if sinks is not None:
        scores = torch.cat([scores, sinks.expand(*scores.shape[:3], 1)], dim=-1)
    return (scores.softmax(-1)[..., :8] @ v.double()).transpose(1, 2).float()


def layer(**attributes):
    module = torch.nn.Module()
    vars(module).update(attributes)
    return module


@pytest.mark.parametrize("cached", [0, 3, 7])
@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_mask_is_eagers_to_the_model_and_to_us(pattern, cached):
    expected = mask_of("eager", pattern, cached=cached)
    assert torch.equal(mask_of("hipdnn", pattern, cached=cached), expected)
    q, k, v = operands(8 - cached)
    output, _ = attention(layer(), q, k, v, mask_of("hipdnn", pattern, cached=cached))
    torch.testing.assert_close(output, plain_attention(q, k, v, expected))


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_a_model_may_read_its_mask(use):
    assert torch.equal(use(mask_of("hipdnn")), use(mask_of("eager")))


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_a_model_may_edit_its_mask_in_place(edit):
    ours, expected = mask_of("hipdnn"), mask_of("eager").clone()
    edit(ours)
    edit(expected)
    q, k, v = operands()
    output, _ = attention(layer(), q, k, v, ours)
    torch.testing.assert_close(output, plain_attention(q, k, v, expected))


def test_a_mask_that_is_only_passed_on_is_never_written_out():
    mask = mask_of("hipdnn")
    passed_on = mask.to(mask.device).contiguous().detach()
    assert passed_on.shape == (2, 1, 8, 8)
    attention(layer(), *operands(), passed_on)
    assert mask.written_out is None


def test_a_mask_of_one_row_is_broadcast():
    q, k, v = operands()
    ours, expected = (
        mask_of(name, "sliding_window_causal", cached=7) for name in ("hipdnn", "eager")
    )
    output, _ = attention(layer(), q, k, v, ours)
    torch.testing.assert_close(output, plain_attention(q, k, v, expected))


@pytest.mark.parametrize("pattern", ["causal", "bidirectional"])
def test_the_mask_decides_causality_and_not_the_layer(pattern):
    q, k, v = operands()
    mask = mask_of("hipdnn", pattern, is_padded=False)
    output, _ = attention(layer(is_causal=pattern != "causal"), q, k, v, mask)
    future = torch.full((8, 8), -torch.inf, device=DEVICE).triu(1)
    expected = plain_attention(q, k, v, future if pattern == "causal" else 0)
    torch.testing.assert_close(output, expected)


@pytest.mark.parametrize("dims", [(2,), (2, 2, 8, 1)], ids=["each head", "each query"])
def test_sinks_are_used(backend, dims):
    leaves = [*operands(), torch.randn(dims, device=DEVICE)]
    q, k, v, sinks = (leaf.requires_grad_() for leaf in leaves)
    output, _ = attention(layer(), q, k, v, mask_of("hipdnn"), sinks=sinks)
    columns = sinks[:, None, None] if sinks.dim() == 1 else sinks
    expected = plain_attention(q, k, v, mask_of("eager"), columns)
    torch.testing.assert_close(output, expected)
    upstream = torch.randn_like(output)
    gradients = (torch.autograd.grad(result, leaves, upstream) for result in (output, expected))
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("name", ["head_mask", "block_indices", "indices", "sinks"])
def test_a_tensor_that_we_cannot_apply_is_refused(name):
    with pytest.raises(HipdnnError, match=name):
        attention(layer(), *operands(), None, **{name: torch.zeros(2, 2, device=DEVICE)})


def test_tensors_in_a_tuple_are_refused_too():
    with pytest.raises(HipdnnError, match="rotation"):
        attention(layer(), *operands(), None, rotation=(torch.ones(8), torch.ones(8)))
