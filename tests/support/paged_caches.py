"""Attention's forward pass over paged caches. Whatever holds no key is NaN, or a wild number."""

import torch

from tests.support.harness import Passes
from tests.support.memory import DEVICE, laid_out


def paged(values, lengths, size, layout="bhsd"):
    """From [B, H, longest, D], a cache with its pages in random order, and its table."""
    batch, heads, longest, width = values.shape
    per_sequence = -(-longest // size)
    order = torch.randperm(batch * per_sequence + 2)[2:].view(batch, per_sequence)
    cache = torch.full((order.numel() + 2, heads, size, width), torch.nan, device=DEVICE)
    table = torch.randint(-(2**31), 2**31, (batch, per_sequence))
    for sequence, length in enumerate(lengths):
        keys = torch.arange(length)
        rows = values[sequence, :, :length].transpose(0, 1).float()
        cache[order[sequence, keys // size], :, keys % size] = rows
        table[sequence, keys // size] = order[sequence, keys // size]
    table = table.to(DEVICE, torch.int32)[:, None, :, None]
    return laid_out(cache.to(values.dtype), layout), table


def forward(tier, case, inputs, extras=None, pages=(None, None), **options):
    """The results by name. `pages` are the sizes of K's and V's."""
    passes = Passes(case, inputs, extras or {})
    for port, values, size in zip("kv", inputs[1:], pages, strict=False):
        if size:
            cache, table = paged(values, case.sequences[1].lengths, size, case.layout)
            options |= {port: cache, f"page_table_{port}": table}
    tier.prepare("sdpa", **passes.forward | options)()
    return passes.results(forward_only=True)
