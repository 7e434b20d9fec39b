"""The functions that have a backward pass."""

from collections.abc import Sequence

import torch

from hipdnn_py.flash_attn.conventions import Keywords, heads_first, unpacked
from hipdnn_py.flash_attn.extra_operands import ExtraOperands
from hipdnn_py.pytorch.pages import paged, per_sequence
from hipdnn_py.pytorch.plans import Inputs

Result = torch.Tensor | tuple[torch.Tensor, torch.Tensor, None]
_NO_WINDOW = (-1, -1)


def flash_attn_func(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    dropout_p: float = 0.0,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: Sequence[int] = _NO_WINDOW,
    softcap: float = 0.0,
    alibi_slopes: torch.Tensor | None = None,
    deterministic: bool = False,
    return_attn_probs: bool = False,
    *,
    attention_chunk: int = 0,
    qv: torch.Tensor | None = None,
    q_descale: torch.Tensor | None = None,
    k_descale: torch.Tensor | None = None,
    v_descale: torch.Tensor | None = None,
) -> Result:
    """Attention on a batch. Masks and ALiBi count from the bottom right of the scores.

    Args:
        q: `[batch, queries, heads, head dim]`, as the result is.
        k: `[batch, keys, heads, head dim]`. Its heads must divide those of `q`.
        v: As `k`, with any head dim.
        dropout_p: The chance that a weight is dropped.
        softmax_scale: The factor of the scores. It defaults to `1 / sqrt(head dim)`.
        causal: Whether to hide the keys after the diagonal.
        window_size: A query sees `(left, right)` keys around the diagonal. -1 leaves a side open.
        softcap: Scores become `softcap * tanh(score / softcap)`. 0 means no cap.
        alibi_slopes: `[heads]` or `[batch, heads]`.
        deterministic: Whether the backward pass must give the same bits on every run.
        return_attn_probs: Returns `(out, lse, None)`. The last stands for the weights.
        attention_chunk: A query sees only the keys in its own chunk of this many.
        qv: A second query, with the head dim of `v`. Its product with `v` is added to the scores,
            and the default scale counts both head dims.
        q_descale: Float32 `[batch, heads of k]`, for operands of type `float8_e4m3fn`. It gives
            `q` its true magnitude. With FP8 the result is bfloat16, and has no gradient.
        k_descale: The same for `k`.
        v_descale: The same for `v`.
    """
    keywords = Keywords(
        dropout_p,
        softmax_scale,
        causal,
        window_size,
        softcap,
        alibi_slopes,
        deterministic,
        attention_chunk,
    )
    operands = heads_first(4, q=q, k=k, v=v)
    extra = ExtraOperands(qv, q_descale, k_descale, v_descale)
    extra.check(q, k, v, sequences=q.shape[0])
    o, lse = keywords.attend(Inputs(*operands), extra, return_attn_probs)
    o = o.transpose(1, 2).contiguous()
    return o if lse is None else (o, lse, None)


def flash_attn_varlen_func(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    cu_seqlens_q: torch.Tensor,
    cu_seqlens_k: torch.Tensor,
    max_seqlen_q: int,
    max_seqlen_k: int,
    dropout_p: float = 0.0,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: Sequence[int] = _NO_WINDOW,
    softcap: float = 0.0,
    alibi_slopes: torch.Tensor | None = None,
    deterministic: bool = False,
    return_attn_probs: bool = False,
    block_table: torch.Tensor | None = None,
    *,
    seqused_q: torch.Tensor | None = None,
    seqused_k: torch.Tensor | None = None,
    attention_chunk: int = 0,
    qv: torch.Tensor | None = None,
    q_descale: torch.Tensor | None = None,
    k_descale: torch.Tensor | None = None,
    v_descale: torch.Tensor | None = None,
) -> Result:
    """Attention on sequences that lie end to end, with the options of `flash_attn_func`.

    Args:
        q: `[tokens, heads, head dim]`, as `k`, `v` and the result are.
        cu_seqlens_q: The token at which each sequence's queries start, and then their total.
        cu_seqlens_k: The same for the keys.
        max_seqlen_q: A bound on the lengths. Our kernels find their work on the GPU, and need none.
        max_seqlen_k: The same for the keys.
        block_table: Each sequence's pages. `k` and `v` are then `[pages, page, heads, head dim]`.
        seqused_q: How many of each sequence's queries are in use, if not all.
        seqused_k: The same for the keys.
    """
    keywords = Keywords(
        dropout_p,
        softmax_scale,
        causal,
        window_size,
        softcap,
        alibi_slopes,
        deterministic,
        attention_chunk,
    )
    operands = heads_first(3, q=q) + heads_first(3 if block_table is None else 4, k=k, v=v)
    extra = ExtraOperands(qv, q_descale, k_descale, v_descale)
    extra.check(q, k, v, sequences=cu_seqlens_q.numel() - 1)
    inputs = Inputs(*operands)._replace(
        cu_seq_len_q=cu_seqlens_q,
        cu_seq_len_kv=cu_seqlens_k,
        seq_len_q=per_sequence(seqused_q),
        seq_len_kv=per_sequence(seqused_k),
    )
    if block_table is not None:
        inputs = paged(inputs, block_table)
    o, lse = keywords.attend(inputs, extra, return_attn_probs)
    o = o.squeeze(0).transpose(0, 1).contiguous()
    return o if lse is None else (o, lse[0], None)


def flash_attn_qkvpacked_func(
    qkv: torch.Tensor,
    dropout_p: float = 0.0,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: Sequence[int] = _NO_WINDOW,
    softcap: float = 0.0,
    alibi_slopes: torch.Tensor | None = None,
    deterministic: bool = False,
    return_attn_probs: bool = False,
) -> Result:
    """`flash_attn_func` on `[batch, tokens, 3, heads, head dim]`."""
    options = dropout_p, softmax_scale, causal, window_size, softcap, alibi_slopes, deterministic
    q, k, v = unpacked("qkv", qkv, 3)
    return flash_attn_func(q, k, v, *options, return_attn_probs)


def flash_attn_kvpacked_func(
    q: torch.Tensor,
    kv: torch.Tensor,
    dropout_p: float = 0.0,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: Sequence[int] = _NO_WINDOW,
    softcap: float = 0.0,
    alibi_slopes: torch.Tensor | None = None,
    deterministic: bool = False,
    return_attn_probs: bool = False,
) -> Result:
    """`flash_attn_func`, with `kv` of `[batch, keys, 2, heads, head dim]`."""
    options = dropout_p, softmax_scale, causal, window_size, softcap, alibi_slopes, deterministic
    k, v = unpacked("kv", kv, 2)
    return flash_attn_func(q, k, v, *options, return_attn_probs)


def flash_attn_varlen_qkvpacked_func(
    qkv: torch.Tensor,
    cu_seqlens: torch.Tensor,
    max_seqlen: int,
    dropout_p: float = 0.0,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: Sequence[int] = _NO_WINDOW,
    softcap: float = 0.0,
    alibi_slopes: torch.Tensor | None = None,
    deterministic: bool = False,
    return_attn_probs: bool = False,
) -> Result:
    """`flash_attn_varlen_func` on `[tokens, 3, heads, head dim]`."""
    options = dropout_p, softmax_scale, causal, window_size, softcap, alibi_slopes, deterministic
    q, k, v = unpacked("qkv", qkv, 3)
    arguments = q, k, v, cu_seqlens, cu_seqlens, max_seqlen, max_seqlen, *options
    return flash_attn_varlen_func(*arguments, return_attn_probs)


def flash_attn_varlen_kvpacked_func(
    q: torch.Tensor,
    kv: torch.Tensor,
    cu_seqlens_q: torch.Tensor,
    cu_seqlens_k: torch.Tensor,
    max_seqlen_q: int,
    max_seqlen_k: int,
    dropout_p: float = 0.0,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: Sequence[int] = _NO_WINDOW,
    softcap: float = 0.0,
    alibi_slopes: torch.Tensor | None = None,
    deterministic: bool = False,
    return_attn_probs: bool = False,
) -> Result:
    """`flash_attn_varlen_func`, with `kv` of `[tokens, 2, heads, head dim]`."""
    options = dropout_p, softmax_scale, causal, window_size, softcap, alibi_slopes, deterministic
    k, v = unpacked("kv", kv, 2)
    arguments = q, k, v, cu_seqlens_q, cu_seqlens_k, max_seqlen_q, max_seqlen_k, *options
    return flash_attn_varlen_func(*arguments, return_attn_probs)
