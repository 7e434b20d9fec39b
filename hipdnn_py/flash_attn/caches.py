"""Attention on a cache of keys and values, to which new ones are first appended."""

from collections.abc import Sequence

import torch

from hipdnn_py.errors import refuse, require
from hipdnn_py.flash_attn.conventions import Keywords, heads_first
from hipdnn_py.flash_attn.extra_operands import ExtraOperands
from hipdnn_py.pytorch.pages import append_to_pages, paged, per_sequence
from hipdnn_py.pytorch.plans import Inputs


@torch.no_grad()
def flash_attn_with_kvcache(
    q: torch.Tensor,
    k_cache: torch.Tensor,
    v_cache: torch.Tensor,
    k: torch.Tensor | None = None,
    v: torch.Tensor | None = None,
    rotary_cos: torch.Tensor | None = None,
    rotary_sin: torch.Tensor | None = None,
    cache_seqlens: int | torch.Tensor | None = None,
    cache_batch_idx: torch.Tensor | None = None,
    cache_leftpad: torch.Tensor | None = None,
    block_table: torch.Tensor | None = None,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: Sequence[int] = (-1, -1),
    softcap: float = 0.0,
    rotary_interleaved: bool = True,
    alibi_slopes: torch.Tensor | None = None,
    num_splits: int = 0,
    return_softmax_lse: bool = False,
    *,
    page_table: torch.Tensor | None = None,
    rotary_seqlens: torch.Tensor | None = None,
    attention_chunk: int = 0,
    qv: torch.Tensor | None = None,
    q_descale: torch.Tensor | None = None,
    k_descale: torch.Tensor | None = None,
    v_descale: torch.Tensor | None = None,
) -> torch.Tensor | tuple[torch.Tensor, torch.Tensor]:
    """Writes `k` and `v` into the caches, and attends to those. It has no backward pass.

    The options that are not listed are those of `flash_attn_func`.

    Args:
        q: `[batch, queries, heads, head dim]`.
        k_cache: `[batch, most keys, heads, head dim]`, or with a table `[pages, page, ...]`.
        v_cache: As `k_cache`.
        k: New keys, `[batch, tokens, heads, head dim]`, which go in at `cache_seqlens`.
        v: Their values.
        rotary_cos: `[positions, pairs]`. With it, RoPE turns `q` and the new keys.
        rotary_sin: As `rotary_cos`.
        cache_seqlens: How many keys each sequence has before the call. The default is all.
        cache_batch_idx: Each sequence's entry of the caches.
        cache_leftpad: The row of the cache at which each sequence starts.
        block_table: Each sequence's pages, `[batch, most pages]`. A page may have any size.
        rotary_interleaved: Whether RoPE pairs neighbours, and not the two halves.
        num_splits: It must be 0, since the kernel cuts the keys evenly by itself.
        return_softmax_lse: Whether to return the log-sum-exp too.
        page_table: FlashAttention 3's name for `block_table`.
        rotary_seqlens: The positions for RoPE, where they are not `cache_seqlens`.
    """
    require(num_splits == 0, "num_splits must be 0: the kernel cuts the keys evenly by itself")
    require(block_table is None or page_table is None, "give block_table or page_table, not both")
    is_paged = block_table is not None or page_table is not None
    require(cache_leftpad is None or not is_paged, "cache_leftpad cannot go with a paged cache")
    require(softcap >= 0, "softcap must be positive, or 0 for no cap")
    require((k is None) == (v is None), "give both k and v, or neither")
    require((rotary_cos is None) == (rotary_sin is None), "give both rotary_cos and rotary_sin")
    require(rotary_cos is None or k is not None, "rotary_cos needs new keys to turn")
    require(k is None or cache_seqlens is not None, "new keys need cache_seqlens")
    heads_first(4, q=q, k_cache=k_cache, v_cache=v_cache)
    extra = ExtraOperands(qv, q_descale, k_descale, v_descale)
    extra.check(q, k_cache, v_cache, sequences=q.shape[0])
    if k is not None:  # The graph would refuse this too, but only after the caches are written.
        fits = q.shape[3] == k_cache.shape[3] and q.shape[2] % k_cache.shape[2] == 0
        require(fits, f"q has dims {list(q.shape)}, which do not fit {list(k_cache.shape)}")
    table = _table(q, k_cache, page_table if block_table is None else block_table, cache_batch_idx)
    lengths = table.shape[1] * k_cache.shape[1] if cache_seqlens is None else cache_seqlens
    if not isinstance(lengths, torch.Tensor):
        lengths = table.new_full(q.shape[:1], lengths)
    require(lengths.shape == q.shape[:1], "cache_seqlens must have one entry for each sequence")

    new = []
    if k is not None and v is not None:
        if rotary_cos is not None and rotary_sin is not None:
            first = (lengths if rotary_seqlens is None else rotary_seqlens)[:, None]
            each_has_its_own = causal or max(window_size) >= 0 or attention_chunk
            of_queries = first + _steps(q) if each_has_its_own else first
            q = _turned(q, of_queries, rotary_cos, rotary_sin, rotary_interleaved)
            k = _turned(k, first + _steps(k), rotary_cos, rotary_sin, rotary_interleaved)
        new = [(k_cache, k), (v_cache, v)]
        for cache, tokens in new:
            needed = (q.shape[0], k.shape[1], *cache.shape[2:]), cache.dtype
            require((tokens.shape, tokens.dtype) == needed, f"k and v must be {needed}")
        append_to_pages(new, table, lengths[:, None] + _steps(k))
        lengths = lengths + k.shape[1]
    if cache_leftpad is not None:
        # As pages of one token, so that the padding is never read.
        table = table * k_cache.shape[1] + cache_leftpad[:, None] + _steps(k_cache)
        lengths = (lengths - cache_leftpad).where(
            (cache_leftpad >= 0) & (lengths <= k_cache.shape[1]), -1
        )
        k_cache, v_cache = (cache.flatten(0, 1)[:, None] for cache in (k_cache, v_cache))

    q, k_cache, v_cache = heads_first(4, q=q, k_cache=k_cache, v_cache=v_cache)
    queries = table.new_full((q.shape[0], 1, 1, 1), q.shape[2])
    inputs = Inputs(q, k_cache, v_cache, seq_len_q=queries, seq_len_kv=per_sequence(lengths.int()))
    if is_paged or cache_batch_idx is not None or cache_leftpad is not None:
        inputs = paged(inputs, table.int())
    else:
        inputs = inputs._replace(k=k_cache[: q.shape[0]], v=v_cache[: q.shape[0]])
    keywords = Keywords(
        0.0, softmax_scale, causal, window_size, softcap, alibi_slopes, False, attention_chunk
    )
    o, lse = keywords.attend(inputs, extra, return_softmax_lse)
    o = o.transpose(1, 2).contiguous()
    return o if lse is None else (o, lse)


def _table(
    q: torch.Tensor, cache: torch.Tensor, pages: torch.Tensor | None, entries: torch.Tensor | None
) -> torch.Tensor:
    """A cache that is not paged counts as one page for each sequence."""
    if pages is not None and entries is not None:
        refuse("cache_batch_idx cannot go with a paged cache")
    if pages is None and entries is None:
        require(len(cache) >= len(q), f"the cache has {len(cache)} sequences, and q {len(q)}")
        entries = torch.arange(len(q), dtype=torch.int32, device=q.device)
    table = pages if entries is None else entries[:, None]
    assert table is not None
    require(table.dim() == 2 and len(table) == len(q), "the table needs a row for each sequence")
    return table.int()


def _steps(tokens: torch.Tensor) -> torch.Tensor:
    return torch.arange(tokens.shape[1], dtype=torch.int32, device=tokens.device)


def _turned(
    x: torch.Tensor,
    positions: torch.Tensor,
    cos: torch.Tensor,
    sin: torch.Tensor,
    is_interleaved: bool,
) -> torch.Tensor:
    """The first elements of each head turn. A position that the tables lack gives NaN."""
    pairs, rows = cos.shape[1], positions.clamp(0, len(cos) - 1)
    require(2 * pairs <= x.shape[3], f"rotary_cos turns {2 * pairs} elements of {x.shape[3]}")
    cos = cos[rows].float().where((rows == positions)[..., None], torch.nan)[:, :, None]
    sin, axis = sin[rows][:, :, None], -1 if is_interleaved else -2
    a, b = torch.unflatten(
        x[..., : 2 * pairs].float(), 3, (pairs, 2) if is_interleaved else (2, pairs)
    ).unbind(axis)
    turned = torch.stack([a * cos - b * sin, a * sin + b * cos], axis).flatten(3)
    return torch.cat([turned.to(x.dtype), x[..., 2 * pairs :]], 3)
