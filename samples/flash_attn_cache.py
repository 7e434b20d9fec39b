"""Decodes token by token from a paged cache, with FlashAttention's functions."""

import torch

from hipdnn_py.flash_attn import flash_attn_func, flash_attn_with_kvcache

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
BATCH, PROMPT, TOKENS, PAGE = 2, 24, 32, 16

q = torch.randn(BATCH, TOKENS, 8, 64, dtype=torch.bfloat16, device=DEVICE)
k, v = torch.randn(2, BATCH, TOKENS, 2, 64, dtype=torch.bfloat16, device=DEVICE)
k_cache, v_cache = torch.empty(2, 4, PAGE, 2, 64, dtype=torch.bfloat16, device=DEVICE)
pages = torch.tensor([[3, 0], [1, 2]], dtype=torch.int32, device=DEVICE)
lengths = torch.zeros(BATCH, dtype=torch.int32, device=DEVICE)

# The prompt goes in at once, and each later token in a step of its own.
results, steps = [], [PROMPT, *[1] * (TOKENS - PROMPT)]
for queries, keys, values in zip(*(x.split(steps, 1) for x in (q, k, v)), strict=True):
    o = flash_attn_with_kvcache(
        queries,
        k_cache,
        v_cache,
        keys,
        values,
        cache_seqlens=lengths,
        block_table=pages,
        causal=True,
    )
    results.append(o)
    lengths += keys.shape[1]

expected = flash_attn_func(q, k, v, causal=True).float()
error = float((torch.cat(results, 1) - expected).norm() / expected.norm())
assert error < 1e-2
print(f"Relative error: {error:.1e}")
