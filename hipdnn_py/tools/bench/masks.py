"""Attention under masks beside compiled FlexAttention, and its higher derivatives."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import attrs
import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from hipdnn_py.dispatch import timing
from hipdnn_py.pytorch import flex_attention, packed_attention, scaled_dot_product_attention
from hipdnn_py.tools.bench.contest import Row, Run, check_close, contest

DEVICE = torch.device("cuda")
_HEADS, _HEAD_DIM = 16, 128
_DOCUMENTS, _BLOCK = 8, 128
# Autograd takes the host 1 ms, which is longer than some rows' kernels. These flushes last 2 ms.
_WITH_AUTOGRAD = timing.Method(flushes=32)

Mask = Callable[..., torch.Tensor]  # From the batch entry, the head, the query and the key.
Attention = Callable[..., torch.Tensor]
_DENSE: Attention = scaled_dot_product_attention
_FLEX: Attention = flex_attention


@attrs.frozen
class Workload:
    pattern: str
    length: int
    # "forward", "training" for both passes, "preparing" for the mask alone, or a derivative.
    work: str = "forward"
    is_additive: bool = False

    @property
    def label(self) -> str:
        return f"{'additive ' * self.is_additive}{self.pattern}, S{self.length}, {self.work}"


SUITES = {
    "flex": [
        Workload(pattern, length, work)
        for pattern in ("documents", "prefix", "block-sparse", "neighbourhood")
        for length in (4096, 16384)
        for work in ("forward", "training", "preparing")
    ],
    "dense": [
        Workload(pattern, 8192, work, is_additive)
        for pattern in ("causal", "padded", "documents")
        for is_additive in (False, True)
        for work in ("forward", "training")
    ],
    "derivatives": [Workload("causal", 4096, work) for work in ("jvp", "second")],
}
# Each peer's suite. "bounds" is our own attention, told the same pattern with no mask.
PEERS = {"flex": "flex", "bounds": "dense", "math": "derivatives"}


def _starts(length: int) -> torch.Tensor:
    """Of documents of unequal lengths, and then their end."""
    shares = torch.arange(_DOCUMENTS + 1, device=DEVICE) / _DOCUMENTS
    return (shares**1.5 * length).int()


def _mask(pattern: str, length: int) -> Mask:
    tokens, side = torch.arange(length, device=DEVICE), math.isqrt(length)
    documents = torch.searchsorted(_starts(length), tokens, right=True)
    count = -(-length // _BLOCK)
    blocks = (torch.rand(count, count, device=DEVICE) < 0.25).fill_diagonal_(True)
    masks: dict[str, Mask] = {
        "causal": lambda b, h, q, k: q >= k,
        "padded": lambda b, h, q, k: (k < length // 2) & (q >= 0),
        "documents": lambda b, h, q, k: (documents[q] == documents[k]) & (q >= k),
        "prefix": lambda b, h, q, k: (k < length // 4) | (q >= k),
        "block-sparse": lambda b, h, q, k: blocks[q // _BLOCK, k // _BLOCK],
        "neighbourhood": lambda b, h, q, k: (
            ((q // side - k // side).abs() <= 6) & ((q % side - k % side).abs() <= 6)
        ),
    }
    return masks[pattern]


def _with_bounds(pattern: str, length: int) -> Attention:
    if pattern == "causal":
        return functools.partial(_DENSE, is_causal=True)
    queries = keys = _starts(length)
    if pattern == "padded":
        queries, keys = (queries.new_tensor([0, end]) for end in (length, length // 2))

    def attend(*operands: torch.Tensor) -> torch.Tensor:
        # The gradient of `one[0]` would be a copy, which the peer should not pay for.
        q, k, v = (one.squeeze(0).transpose(0, 1) for one in operands)
        o = packed_attention(q, k, v, queries, keys, is_causal=pattern == "documents")
        return o.transpose(0, 1)[None]

    return attend


def _run(work: str, attend: Attention, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> Run:
    """It returns O, or a derivative that belongs to Q."""
    leaves = [one.detach().requires_grad_(work in ("training", "second")) for one in (q, k, v)]

    def run() -> torch.Tensor:
        if work == "jvp":
            return torch.func.jvp(attend, (q, k, v), (k, v, q))[1]  # type: ignore[no-any-return]
        result = attend(*leaves)
        if work != "forward":
            result = torch.autograd.grad(result, leaves, v, create_graph=work == "second")[0]
        return torch.autograd.grad(result, leaves, k)[0] if work == "second" else result

    return run


def _by_math(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, **options: Any) -> torch.Tensor:
    with sdpa_kernel(SDPBackend.MATH):
        return functional.scaled_dot_product_attention(q, k, v, **options)


def _attentions(suite: str, workload: Workload, mask: Mask) -> tuple[Attention, Attention]:
    """Ours, and the peer's."""
    from torch.nn.attention import flex_attention as stock

    length = workload.length
    if suite == "derivatives":
        ours = functools.partial(_DENSE, is_causal=True)
        return ours, functools.partial(_by_math, is_causal=True)
    if suite == "dense":
        dense = _written_out(mask, length)
        if workload.is_additive:
            dense = torch.where(dense, 0, -math.inf).bfloat16()
        ours = functools.partial(_DENSE, attn_mask=dense)
        return ours, _with_bounds(workload.pattern, length)
    torch.compiler.reset()
    compiled: Attention = torch.compile(stock.flex_attention, dynamic=False)
    of_blocks = mask, None, None, length, length, DEVICE
    if workload.work == "preparing":  # Each call then gets a mask that it has not seen.
        ours, make = functools.partial(_FLEX, mask_mod=mask), torch.compile(stock.create_block_mask)
        return ours, lambda *operands: compiled(*operands, block_mask=make(*of_blocks))
    blocks = stock.create_block_mask(*of_blocks)  # Compiling this can take minutes.
    ours = functools.partial(_FLEX, block_mask=blocks)
    return ours, functools.partial(compiled, block_mask=blocks)


def _written_out(mask: Mask, length: int) -> torch.Tensor:
    tokens = torch.arange(length, device=DEVICE)
    return mask(0, 0, tokens[:, None], tokens)


def measure(suite: str, workload: Workload, peers: Sequence[str]) -> Iterator[Row]:
    dims = 3, 1, workload.length, _HEADS, _HEAD_DIM
    q, k, v = torch.randn(dims, dtype=torch.bfloat16, device=DEVICE).transpose(2, 3)
    mask = _mask(workload.pattern, workload.length)
    visible, work = (
        _written_out(mask, workload.length),
        workload.work.replace("preparing", "forward"),
    )
    first_head = (one[:, :1].float() for one in (q, k, v))
    expected = _run(work, functools.partial(_by_math, attn_mask=visible), *first_head)()
    ours, theirs = _attentions(suite, workload, mask)
    results = contest(
        _run(work, ours, q, k, v),
        {name: lambda: _run(work, theirs, q, k, v) for name in peers if PEERS[name] == suite},
        lambda who, found: check_close(found[:, :1], expected, who),
        work=_HEADS * int(visible.sum()) / 1e9,
        method=_WITH_AUTOGRAD if work == "training" else timing.USUAL,
    )
    yield Row(suite, workload, "billion visible scores/s", *results)
